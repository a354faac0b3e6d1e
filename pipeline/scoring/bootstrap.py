"""The percentile bootstrap. Each group's counts are multiplied by how often it is drawn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from tqdm import tqdm

from studylock.pipeline.scoring.counts import ratio
from studylock.pipeline.scoring.groups import CHUNK_VALUES, Groups, Statistic, each_alone, score
from studylock.pipeline.scoring.sample import Array
from studylock.specs.scoring import Bootstrap

Weighing = Callable[[Array], list[Array]]
"""From how often each group (row) is drawn in each replicate, to each statistic's values."""


def replicates(
    groups: Groups, statistics: Sequence[Statistic], settings: Bootstrap, pooled: bool = True
) -> Array:
    """Of shape (sample, statistic, replicate). The samples share their units, and their draws."""
    rows, count = groups.tables[0].shape
    # Few enough replicates at a time to stay in cache, and enough to be worth a pass over a table.
    chunk = min(max(CHUNK_VALUES // max(count, rows), 8), 1000)
    draws: Iterable[Array]
    if groups.are_cells:
        draws = _cell_draws(groups.sizes, settings, chunk)
    else:
        draw = _kept_draws if count * settings.replicates <= CHUNK_VALUES else _cluster_draws
        draws = draw(count, settings.replicates, settings.seed, chunk)
    chunks = -(-settings.replicates // chunk)
    draws = tqdm(draws, "bootstrap", chunks, leave=False, disable=None, delay=5)
    scorers = [(_pooled if pooled else _averaged)(table, statistics) for table in groups.tables]
    return np.concatenate([[each(weights) for each in scorers] for weights in draws], axis=-1)


def percentiles(values: Array, level: float) -> tuple[float, float] | str:
    """An interval, or why there is none."""
    if np.isnan(values).any():
        return "the score is undefined in some draws"
    tail = round((1 - level) / 2, 12)
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


def mean_of_subjects(groups: Groups, statistic: Statistic) -> float:
    return float(_averaged(groups.tables[0], [statistic])(groups.sizes[:, None])[0][0])


def _pooled(table: Any, statistics: Sequence[Statistic]) -> Weighing:
    # Whole numbers add up exactly, so no thread count or BLAS library can move these sums.
    return lambda weights: score(table @ weights, statistics)


def _averaged(table: Any, statistics: Sequence[Statistic]) -> Weighing:
    """Each group is scored by itself, and counts as often as it is drawn."""
    values = each_alone(table, statistics)
    return lambda weights: [
        ratio((np.nan_to_num(v)[:, None] * weights).sum(0), ~np.isnan(v) @ weights) for v in values
    ]


def _cluster_draws(clusters: int, replicates: int, seed: int, chunk: int) -> Iterator[Array]:
    """How often each cluster (row) is drawn in each replicate. Chunks do not change the stream."""
    random = np.random.default_rng(seed)
    for start in range(0, replicates, chunk):
        size = min(chunk, replicates - start)
        drawn = random.integers(0, clusters, (size, clusters))
        drawn += clusters * np.arange(size)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        yield np.ascontiguousarray(counts.T, float)


@lru_cache(maxsize=4)
def _kept_draws(clusters: int, replicates: int, seed: int, chunk: int) -> list[Array]:
    return list(_cluster_draws(clusters, replicates, seed, chunk))


def _cell_draws(sizes: Array, settings: Bootstrap, chunk: int) -> Iterator[Array]:
    # NumPy keeps RandomState's methods as they are. Generator.multinomial changed in 2.5.
    random, units = np.random.RandomState(np.random.PCG64(settings.seed)), sizes.sum()
    for start in range(0, settings.replicates, chunk):
        drawn = random.multinomial(units, sizes / units, min(chunk, settings.replicates - start))
        yield np.ascontiguousarray(drawn.T, float)
