"""A score when groups count more or less often than once, which is all that resampling does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from studylock.pipeline.stats.counts import Counts, ratio
from studylock.pipeline.stats.groups import Grouped, Groups
from studylock.pipeline.stats.sample import NONE, Array
from studylock.pipeline.stats.statistic import Statistic
from studylock.pipeline.stats.weighted import Weighted

CHUNK_VALUES = 2_000_000


class Footing(NamedTuple):
    """How much a score rests on. Where some count more than others, Kish's effective numbers."""

    clusters: int = 0
    effective_clusters: float = 0
    effective_units: float = 0
    labels: int = 0

    @classmethod
    def least(cls, footings: Iterable["Footing"]) -> "Footing":
        return cls(*map(min, zip(*footings, strict=True)))


def _rarest_quarter(counts: Array) -> int:
    """A mean over labels rests on the clusters of its rarest quarter of them."""
    return int(np.quantile(counts, 0.25, method="inverted_cdf"))


def _counted(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    """How often each cell is named. The table is sparse unless many of its cells could be."""
    if len(rows) < (cells := shape[0] * shape[1]) / 4:
        return sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape)
    return np.bincount(rows * shape[1] + columns, minlength=cells).reshape(shape).astype(float)


class OfCounts:
    """One run's metrics of counts. Its methods give a row for each statistic."""

    def __init__(self, run: Grouped, groups: Groups, statistics: Sequence[Statistic]) -> None:
        (sample, group), labels = run, len(run.sample.labels)
        wrong = sample.truth != sample.choice
        false = wrong & (sample.choice != NONE)
        rows = np.concatenate([sample.truth + labels * wrong, sample.choice[false] + 2 * labels])
        columns, shape = np.concatenate([group, group[false]]), (3 * labels, len(groups.sizes))
        self.table = _counted(rows, columns, shape)
        """Each label's hits, misses and false choices (rows) by group (columns)."""
        self._groups, self._statistics, self.work = groups, statistics, 3 * labels

    def __call__(self, weights: Array) -> Array:
        if self._statistics[0].is_pooled:
            # Whole numbers add up exactly, so no thread count or BLAS library can move these sums.
            return self._score(self.table @ weights)
        # Each group is scored by itself, and counts as often as it is drawn.
        return np.array(
            [
                ratio((np.nan_to_num(v)[:, None] * weights).sum(0), ~np.isnan(v) @ weights)
                for v in self._alone
            ]
        )

    def left_out(self) -> Array:
        """The estimate, then its value without one cluster of each group."""
        sizes = self._groups.sizes
        if self._statistics[0].is_pooled:
            totals = (self.table @ sizes)[:, None]
            parts = (self._score(totals - block) for block in self._blocks())
            return np.concatenate([self._score(totals), *parts], axis=1)
        own, counted = (
            np.pad(each, ((0, 0), (1, 0)))
            for each in (np.nan_to_num(self._alone), ~np.isnan(self._alone))
        )
        whole, count = (each[:, 1:] @ sizes for each in (own, counted))
        return ratio(whole[:, None] - own, count[:, None] - counted)

    def footing(self, statistic: Statistic) -> Footing:
        table, sizes, count = self.table, self._groups.sizes, self.table.shape[0] // 3
        totals = table @ sizes
        weights = statistic.weights(totals)
        load = weights @ table
        if not (whole := float(load @ sizes)):
            return Footing()
        each_label = ((table[:count] + table[count : 2 * count]) > 0) @ sizes
        each_label = each_label[list(statistic.among) or slice(None)]
        clusters = int(sizes[load > 0].sum())
        if statistic.weighs_labels_alike and not self._groups.are_cells:
            clusters = _rarest_quarter(each_label[each_label > 0])
        effective = (whole**2 / float(each) for each in (load**2 @ sizes, weights**2 @ totals))
        return Footing(
            clusters, next(effective), next(effective), int(np.count_nonzero(each_label))
        )

    @cached_property
    def _alone(self) -> Array:
        return np.concatenate([self._score(block) for block in self._blocks()], axis=1)

    def _score(self, totals: Array) -> Array:
        hits, misses, false = (part.T for part in np.split(totals, 3))
        counts = Counts(hits, hits + false, hits + misses)
        return np.array([statistic(counts) for statistic in self._statistics])

    def _blocks(self) -> Iterator[Array]:
        """A few columns at a time, so that many labels need little memory."""
        step = max(8, CHUNK_VALUES // self.table.shape[0])
        for start in range(0, self.table.shape[1], step):
            block = self.table[:, start : start + step]
            yield block if isinstance(block, np.ndarray) else block.toarray()


class OfWeights:
    """The same for one metric of weights."""

    def __init__(self, run: Grouped, groups: Groups, statistics: Sequence[Statistic]) -> None:
        [statistic] = statistics
        self._weighted: Weighted = statistic(run.sample)
        self._group, self._count, self.work = run.group, len(groups.sizes), self._weighted.work

    def __call__(self, weights: Array) -> Array:
        return self._weighing(weights)[None]

    @cached_property
    def _weighing(self) -> Callable[[Array], Array]:
        return self._weighted.weighing(self._group, self._count)

    def left_out(self) -> Array:
        without = self._weighted.left_out(self._group, self._count)
        return np.concatenate([[float(self._weighted)], without])[None]

    def footing(self, _: Statistic) -> Footing:
        load, clusters = np.zeros(len(self._group)), []
        for each in self._weighted.loads():
            load += each / (each.sum() or 1)
            clusters.append(np.count_nonzero(np.bincount(self._group, each)))
        if not (whole := float(load.sum())):
            return Footing()
        squares = ((each**2).sum() for each in (np.bincount(self._group, load), load))
        return Footing(_rarest_quarter(np.array(clusters)), *(whole**2 / s for s in squares))


class Side:
    """A condition's score: the mean of its runs'."""

    def __init__(self, runs: list[Grouped], groups: Groups, statistics: Sequence[Statistic]):
        self.of_counts = statistics[0].metric.takes == "counts"
        kind = OfCounts if self.of_counts else OfWeights
        self.runs = [kind(each, groups, statistics) for each in runs]
        self.work = sum(each.work for each in self.runs)

    @classmethod
    def each(cls, groups: Groups, statistics: Sequence[Statistic]) -> list["Side"]:
        return [cls(runs, groups, statistics) for runs in groups.sides]

    def __call__(self, weights: Array) -> Array:
        """From how often each group (row) counts in each replicate, to each statistic's values."""
        return self._mean(each(weights) for each in self.runs)

    def left_out(self) -> Array:
        return self._mean(each.left_out() for each in self.runs)

    def left_out_by_run(self) -> Array:
        """Of shape (statistic, run, 1 + group)."""
        return np.stack([run.left_out() for run in self.runs], axis=1)

    def footing(self, statistic: Statistic) -> Footing:
        return Footing.least(each.footing(statistic) for each in self.runs)

    def _mean(self, values: Iterator[Array]) -> Array:
        return np.asarray(sum(values, next(values)) / len(self.runs))
