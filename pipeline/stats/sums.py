"""Metrics that are functions of sums. Each group is added up once, and then reweighed."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from studylock.pipeline.stats.groups import GroupedRun, Groups
from studylock.pipeline.stats.metric import BoundMetric, SparseCounts
from studylock.pipeline.stats.sample import Array, Sample, ratio, total

CHUNK_VALUES = 2_000_000


class EffectiveSize(NamedTuple):
    """How much a score rests on. Where some count more than others, Kish's effective numbers."""

    clusters: int = 0
    effective_clusters: float = 0
    effective_units: float = 0
    labels: int = 0

    @classmethod
    def least(cls, sizes: Iterable["EffectiveSize"]) -> "EffectiveSize":
        return cls(*map(min, zip(*sizes, strict=True)))

    @classmethod
    def of(cls, parts: Iterable[Array], group: Array) -> "EffectiveSize":
        """From how much each decision counts, in each part that a score cannot do without."""
        load, clusters = np.zeros(len(group)), []
        for part in parts:
            load += part / (part.sum() or 1)
            clusters.append(np.count_nonzero(np.bincount(group, part)))
        if not (whole := float(load.sum())):
            return cls()
        return cls(
            rarest_quarter(np.array(clusters)),
            whole**2 / (np.bincount(group, load) ** 2).sum(),
            whole**2 / (load**2).sum(),
        )


def rarest_quarter(counts: Array) -> int:
    """A mean over labels rests on the clusters of its rarest quarter of them."""
    return int(np.quantile(counts, 0.25, method="inverted_cdf"))


def totals(stats: Any) -> Array:
    """Each statistic's sum over all decisions, whatever their order."""
    if isinstance(stats, SparseCounts):
        if stats.amounts is None:
            return np.bincount(stats.columns, minlength=stats.width).astype(float)
        order = np.argsort(stats.amounts)
        return np.bincount(stats.columns[order], stats.amounts[order], stats.width)
    return np.array([total(column) for column in stats])


def weights_of(stats: Any, bound: BoundMetric, sample: Sample) -> Array:
    """How much each decision counts."""
    if bound.metric.denominator is None:
        weights = bound.sample_weights(sample)
        return np.broadcast_to(1, len(sample)) if weights is None else weights
    return np.asarray(stats[bound.metric.denominator])


def _by_group(stats: Any, group: Array, count: int) -> Any:
    """Statistics (rows) by group (columns). It is sparse unless many cells could be filled."""
    if not isinstance(stats, SparseCounts):
        return np.array([np.bincount(group, column, count) for column in stats])
    shape, groups = (stats.width, count), group[stats.rows]
    if len(groups) < stats.width * count / 4:
        amounts = np.ones(len(groups)) if stats.amounts is None else stats.amounts
        return scipy.sparse.csc_array((amounts, (stats.columns, groups)), shape)
    counts = np.bincount(stats.columns * count + groups, stats.amounts, stats.width * count)
    return counts.reshape(shape).astype(float)


class Sums:
    """One run's metrics, which share their `stats`. Each method gives a row for each metric."""

    def __init__(self, run: GroupedRun, groups: Groups, metrics: Sequence[BoundMetric]) -> None:
        self._group, self._groups, self._metrics = run.group, groups, metrics
        self._sample = run.sample
        self._stats = stats = metrics[0].stats(run.sample)
        self.table = _by_group(stats, run.group, len(groups.sizes))
        self.work: int = self.table.shape[0]
        """The numbers that each replicate has to go through, beside its groups' weights."""
        self._is_pooled = metrics[0].metric.pools_subjects(metrics[0].convention)
        if isinstance(stats, SparseCounts):
            self._is_whole = stats.amounts is None
        else:
            self._is_whole = all(column.dtype.kind != "f" for column in stats)

    def __call__(self, weights: Array) -> Array:
        """`weights` says how often each group (row) counts in each replicate."""
        if self._is_pooled:
            return self._values(self._weighed(weights))
        return np.array(
            [
                ratio(
                    (np.nan_to_num(scores)[:, None] * weights).sum(0), ~np.isnan(scores) @ weights
                )
                for scores in self._group_scores
            ]
        )

    def left_out(self) -> Array:
        """The estimate, then its value without one cluster of each group."""
        sizes = self._groups.sizes
        if self._is_pooled:
            whole = self._weighed(sizes[:, None])
            exact = whole if self._is_whole else totals(self._stats)[:, None]
            others = (self._values(whole - block) for block in self._blocks())
            return np.concatenate([self._values(exact), *others], axis=1)
        scores = np.pad(np.nan_to_num(self._group_scores), ((0, 0), (1, 0)))
        defined = np.pad(~np.isnan(self._group_scores), ((0, 0), (1, 0)))
        whole, count = scores[:, 1:] @ sizes, defined[:, 1:] @ sizes
        return ratio(whole[:, None] - scores, count[:, None] - defined)

    def effective_size(self, bound: BoundMetric) -> EffectiveSize:
        return EffectiveSize.of([weights_of(self._stats, bound, self._sample)], self._group)

    def _weighed(self, weights: Array) -> Array:
        # Whole numbers add up exactly. A thread count or a BLAS library could move other sums.
        if self._is_whole or not isinstance(self.table, np.ndarray):
            return np.asarray(self.table @ weights)
        return np.array([(statistic[:, None] * weights).sum(0) for statistic in self.table])

    def _values(self, sums: Array) -> Array:
        return np.array([bound.value(sums.T) for bound in self._metrics])

    @cached_property
    def _group_scores(self) -> Array:
        return np.concatenate([self._values(block) for block in self._blocks()], axis=1)

    def _blocks(self) -> Iterator[Array]:
        """A few groups at a time, so that many statistics need little memory."""
        step = max(8, CHUNK_VALUES // self.table.shape[0])
        for start in range(0, self.table.shape[1], step):
            block = self.table[:, start : start + step]
            yield block if isinstance(block, np.ndarray) else block.toarray()
