"""The cluster bootstrap. Counts are summed once for each cluster, then multiplied by the draws."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from studylock.pipeline.scoring.recognition import Counts, ratio
from studylock.pipeline.scoring.sample import NONE, Array, Sample
from studylock.specs.scoring import Bootstrap

CHUNK_VALUES = 2_000_000
Statistic = Callable[[Counts], Array]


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
    chunk = max(1, CHUNK_VALUES // max(groups, 3 * labels))
    if sizes is not None:
        draws = _cell_draws(sizes, settings, chunk)
    elif chunk >= settings.replicates:
        draws = iter([_all_cluster_draws(groups, settings.replicates, settings.seed)])
    else:
        draws = _cluster_draws(groups, settings.replicates, settings.seed, chunk)
    parts = [[_score(table, weights, statistics, pooled) for table in tables] for weights in draws]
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
    return float(_score(table, weights, [statistic], pooled=False)[0][0])


def _grouped(samples: Sequence[Sample]) -> tuple[int, Array | None, list[Any]]:
    """The number of things to draw, their sizes if they are cells, and each sample's counts."""
    first, labels = samples[0], len(samples[0].labels)
    if first.subjects is not None:
        present = np.bincount(first.cluster) > 0
        if (groups := int(present.sum())) < len(first):
            group = (np.cumsum(present) - 1)[first.cluster]
            return groups, None, [_table(group, groups, s.truth, s.choice, labels) for s in samples]
    # Each unit is its own cluster, so all that matters is how many of each kind are drawn.
    shape = (labels, *[labels + 1] * len(samples))
    kinds = np.ravel_multi_index((first.truth, *(each.choice + 1 for each in samples)), shape)
    cells, sizes = np.unique(kinds, return_counts=True)
    truth, *choices = np.unravel_index(cells, shape)
    group = np.arange(len(cells))
    return len(cells), sizes, [_table(group, len(cells), truth, c - 1, labels) for c in choices]


def _table(group: Array, groups: int, truth: Array, choice: Array, labels: int) -> Any:
    """Hits, choices and support (rows) by group (columns)."""
    parts = [(truth, truth == choice), (choice, choice != NONE), (truth, np.ones(len(truth), bool))]
    if groups * labels <= CHUNK_VALUES // 20:
        flat = [
            np.bincount((code * groups + group)[keep], minlength=labels * groups)
            for code, keep in parts
        ]
        return np.concatenate(flat).reshape(-1, groups).astype(float)
    blocks = [
        sparse.csr_array((np.ones(keep.sum()), (code[keep], group[keep])), shape=(labels, groups))
        for code, keep in parts
    ]
    return sparse.vstack(blocks, format="csr")


def _score(
    table: Any, weights: Array, statistics: Sequence[Statistic], pooled: bool
) -> list[Array]:
    # Whole numbers add up exactly, so no thread count or BLAS library can move these sums.
    totals = table @ weights if pooled else sparse.csr_array(table).toarray()
    counts = Counts(*(part.T for part in np.split(totals, 3)))
    values = [statistic(counts) for statistic in statistics]
    if pooled:
        return values
    return [
        ratio((np.nan_to_num(v)[:, None] * weights).sum(0), ~np.isnan(v) @ weights) for v in values
    ]


def _cluster_draws(clusters: int, replicates: int, seed: int, chunk: int) -> Iterator[Array]:
    """How often each cluster (row) is drawn in each replicate. Chunks do not change the stream."""
    random = np.random.default_rng(seed)
    for start in range(0, replicates, chunk):
        size = min(chunk, replicates - start)
        drawn = random.integers(0, clusters, (size, clusters))
        drawn *= size
        drawn += np.arange(size)[:, None]
        yield (
            np.bincount(drawn.ravel(), minlength=clusters * size)
            .reshape(clusters, size)
            .astype(float)
        )


@lru_cache(maxsize=4)
def _all_cluster_draws(clusters: int, replicates: int, seed: int) -> Array:
    return next(_cluster_draws(clusters, replicates, seed, replicates))


def _cell_draws(sizes: Array, settings: Bootstrap, chunk: int) -> Iterator[Array]:
    random, units = np.random.default_rng(settings.seed), sizes.sum()
    for start in range(0, settings.replicates, chunk):
        drawn = random.multinomial(units, sizes / units, min(chunk, settings.replicates - start))
        yield np.ascontiguousarray(drawn.T, float)
