"""The percentile bootstrap. Each group's statistics are multiplied by how often it is drawn."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from tqdm import tqdm

from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.resampling import Side
from studylock.pipeline.stats.sample import Array
from studylock.pipeline.stats.sums import CHUNK_VALUES
from studylock.specs import limits
from studylock.specs.scoring import Bootstrap

TOO_MUCH_WORK = "its draws would pass the limit on work, which the jackknife does not have"


def replicates(groups: Groups, sides: Sequence[Side], settings: Bootstrap) -> Array:
    """The values, of shape (side, metric, replicate). The sides share their draws."""
    count = len(groups.sizes)
    chunk = chunk_for(max(count, sides[0].runs[0].work))
    draws: Iterable[Array]
    if groups.are_cells:
        draws = _cell_draws(groups.sizes, settings, chunk)
    else:
        draw = _cached_draws if count * settings.replicates <= CHUNK_VALUES else _cluster_draws
        draws = draw(count, settings.replicates, settings.seed, chunk)
    chunks = -(-settings.replicates // chunk)
    draws = tqdm(draws, "bootstrap", chunks, leave=False, disable=None, delay=5)
    return np.concatenate([[side(weights) for side in sides] for weights in draws], axis=-1)


def chunk_for(values: int) -> int:
    """Few enough replicates at a time to stay in cache, and enough to be worth a pass."""
    return min(max(CHUNK_VALUES // values, 8), 1000)


def exceeds_work_limit(groups: Groups, sides: Sequence[Side], replicates: int) -> bool:
    """Whether resampling would take too long. Counts of labels are quick, whatever their size."""
    work = len(groups.sizes) + sum(side.work for side in sides)
    return not sides[0].counts_choices and work * replicates > limits.RESAMPLED_VALUES


def percentiles(values: Array, level: float) -> tuple[float, float] | str:
    """An interval, or why there is none."""
    if not np.isfinite(values).all():
        return "the score is undefined in some draws"
    tail = round((1 - level) / 2, 12)
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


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
def _cached_draws(clusters: int, replicates: int, seed: int, chunk: int) -> list[Array]:
    return list(_cluster_draws(clusters, replicates, seed, chunk))


def _cell_draws(sizes: Array, settings: Bootstrap, chunk: int) -> Iterator[Array]:
    # NumPy keeps RandomState's methods as they are. Generator.multinomial changed in 2.5.
    random, units = np.random.RandomState(np.random.PCG64(settings.seed)), sizes.sum()
    for start in range(0, settings.replicates, chunk):
        drawn = random.multinomial(units, sizes / units, min(chunk, settings.replicates - start))
        yield np.ascontiguousarray(drawn.T, float)
