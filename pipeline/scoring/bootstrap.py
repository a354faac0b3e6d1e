"""The cluster bootstrap. Counts are summed once for each cluster, then multiplied by the draws."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from studylock.pipeline.scoring.recognition import Counts, ratio
from studylock.pipeline.scoring.sample import NONE, Array, Sample
from studylock.specs.scoring import Bootstrap

CHUNK_VALUES = 2_000_000
Statistic = Callable[[Counts], Array]
Weighing = Callable[[Array], list[Array]]
"""From how often each group (row) is drawn in each replicate, to each statistic's values."""
_libraries = cache(ThreadpoolController)


def replicates(
    samples: Sequence[Sample],
    statistics: Sequence[Statistic],
    settings: Bootstrap,
    pooled: bool = True,
) -> Array:
    """Of shape (sample, statistic, replicate). The samples share their units, and their draws."""
    labels = len(samples[0].labels)
    groups, sizes, tables = _grouped(samples)
    if (groups if sizes is None else sizes.sum()) < 2:  # one cluster shows no spread
        return np.full((len(samples), len(statistics), 1), np.nan)
    # Few enough replicates at a time to stay in cache, and enough to be worth a pass over a table.
    chunk = min(max(CHUNK_VALUES // max(groups, 3 * labels), 8), 1000)
    draws: Iterable[Array]
    if sizes is not None:
        draws = _cell_draws(sizes, settings, chunk)
    else:
        draw = _kept_draws if groups * settings.replicates <= CHUNK_VALUES else _cluster_draws
        draws = draw(groups, settings.replicates, settings.seed, chunk)
    chunks = -(-settings.replicates // chunk)
    draws = tqdm(draws, "bootstrap", chunks, leave=False, disable=None, delay=5)
    with _libraries().limit(limits=1):  # on a busy machine, BLAS threads wait more than they work
        scorers = [(_pooled if pooled else _averaged)(table, statistics) for table in tables]
        parts = [[score(weights) for score in scorers] for weights in draws]
    return np.concatenate(parts, axis=-1)


def interval(values: Array, settings: Bootstrap) -> tuple[float, float] | None:
    if np.isnan(values).any():
        return None
    tail = round((1 - settings.level) / 2, 12)
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


def mean_of_subjects(sample: Sample, statistic: Statistic) -> float:
    groups, sizes, [table] = _grouped([sample])
    weights = np.ones((groups, 1)) if sizes is None else sizes[:, None]
    return float(_averaged(table, [statistic])(weights)[0][0])


def _grouped(samples: Sequence[Sample]) -> tuple[int, Array | None, list[Any]]:
    """The number of things to draw, their sizes if they are cells, and each sample's counts."""
    first, labels = samples[0], len(samples[0].labels)
    if first.subjects is not None:
        present = np.bincount(first.cluster) > 0
        if (groups := int(present.sum())) < len(first):
            group: Array = (np.cumsum(present, dtype=np.int32) - 1)[first.cluster]
            return groups, None, [_table(group, groups, s.truth, s.choice, labels) for s in samples]
    # Each unit is its own cluster, so all that matters is how many of each kind are drawn.
    shape = (labels, *[labels + 1] * len(samples))
    kinds = np.ravel_multi_index((first.truth, *(each.choice + 1 for each in samples)), shape)
    cells, sizes = np.unique(kinds, return_counts=True)
    truth, *choices = np.unravel_index(cells, shape)
    group = np.arange(len(cells))
    return len(cells), sizes, [_table(group, len(cells), truth, c - 1, labels) for c in choices]


def _table(group: Array, groups: int, truth: Array, choice: Array, labels: int) -> Any:
    """Each label's hits, misses and false choices (rows) by group (columns)."""
    wrong = truth != choice
    false = wrong & (choice != NONE)
    rows = np.concatenate([np.where(wrong, truth + labels, truth), choice[false] + 2 * labels])
    columns, shape = np.concatenate([group, group[false]]), (3 * labels, groups)
    table = sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape)
    return table.toarray() if table.nnz > np.prod(shape) / 8 else table


def _score(totals: Array, statistics: Sequence[Statistic]) -> list[Array]:
    hits, misses, false = (part.T for part in np.split(totals, 3))
    counts = Counts(hits, hits + false, hits + misses)
    return [statistic(counts) for statistic in statistics]


def _pooled(table: Any, statistics: Sequence[Statistic]) -> Weighing:
    # Whole numbers add up exactly, so no thread count or BLAS library can move these sums.
    return lambda weights: _score(table @ weights, statistics)


def _averaged(table: Any, statistics: Sequence[Statistic]) -> Weighing:
    """Each group is scored by itself, and counts as often as it is drawn."""
    table, step = sparse.csc_array(table), max(8, CHUNK_VALUES // table.shape[0])
    blocks = (table[:, start : start + step].toarray() for start in range(0, table.shape[1], step))
    values = np.concatenate([_score(block, statistics) for block in blocks], axis=1)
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
    random, units = np.random.default_rng(settings.seed), sizes.sum()
    for start in range(0, settings.replicates, chunk):
        drawn = random.multinomial(units, sizes / units, min(chunk, settings.replicates - start))
        yield np.ascontiguousarray(drawn.T, float)
