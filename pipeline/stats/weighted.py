"""Metrics that are no function of sums. An interval needs only their value under any weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from studylock.pipeline.stats.groups import GroupedRun, Groups
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.sample import Array, ratio
from studylock.pipeline.stats.sums import EffectiveSize


class Weighted(ABC):
    work: int
    """The numbers that each replicate has to go through, beside its groups' weights."""
    sample_weights: Array | None = None

    def under(self, sample_weights: Array) -> "Weighted":
        other = copy(self)
        other.sample_weights = sample_weights
        return other

    def times_weights(self, values: Array) -> Array:
        return values if self.sample_weights is None else values * self.sample_weights

    @abstractmethod
    def __float__(self) -> float:
        """Its value where each group counts once."""

    @abstractmethod
    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        """A function from how often each group (row) counts in each replicate, to its values."""

    @abstractmethod
    def left_out(self, group: Array, groups: int) -> Array:
        """Its value without each group."""

    @abstractmethod
    def loads(self) -> Iterator[Array]:
        """How much each decision counts, in each part that it cannot do without."""


class Sloped(Weighted):
    """Leaving out each group in turn would take time in the square of the rows, so that goes by
    the value's slope instead. For the ROC curve of single units, it is exact."""

    @abstractmethod
    def influence(self) -> Array:
        """How the value moves with the weight of each decision."""

    def left_out(self, group: Array, groups: int) -> Array:
        loads = map(self.times_weights, self.loads())
        shares = [np.bincount(group, load, groups) / (load.sum() or 1) for load in loads]
        moves = np.bincount(group, self.times_weights(self.influence()), groups)
        return float(self) - ratio(moves, 1 - np.max(shares, axis=0))


class Average(Weighted):
    """The mean of several others, such as one curve for each label.

    With `supports`, each counts by the weight of the decisions that its mask picks.
    """

    def __init__(self, parts: Sequence[Weighted], supports: Sequence[Array] = ()) -> None:
        self._parts, self._supports = parts, supports
        self.work = sum(part.work for part in parts)

    def under(self, sample_weights: Array) -> Weighted:
        average = Average([part.under(sample_weights) for part in self._parts], self._supports)
        average.sample_weights = sample_weights
        return average

    def __float__(self) -> float:
        sizes = [self.times_weights(support).sum() for support in self._supports]
        return float(_mean([float(part) for part in self._parts], sizes))

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        weighings = [part.weighing(group, groups) for part in self._parts]
        sizes = self._sizes(group, groups)
        return lambda weights: _mean(
            [weigh(weights) for weigh in weighings], [size @ weights for size in sizes]
        )

    def left_out(self, group: Array, groups: int) -> Array:
        values = (part.left_out(group, groups) for part in self._parts)
        if self._supports:
            return _mean(list(values), [size.sum() - size for size in self._sizes(group, groups)])
        return np.asarray(sum(values) / len(self._parts))

    def loads(self) -> Iterator[Array]:
        return (load for part in self._parts for load in part.loads())

    def _sizes(self, group: Array, groups: int) -> list[Array]:
        return [np.bincount(group, self.times_weights(mask), groups) for mask in self._supports]


def _mean(values: Sequence[Any], sizes: Sequence[Any]) -> Array:
    """A part with no support counts for nothing, even where it is undefined."""
    if not len(sizes):
        return np.asarray(np.mean(values, axis=0))
    shares = np.asarray(sizes, float)
    return ratio((np.where(shares > 0, values, 0) * shares).sum(0), shares.sum(0))


class Stacked(Weighted):
    """One whose rows are several for each decision, as a curve of all labels' scores is."""

    def __init__(self, whole: Weighted, times: int) -> None:
        self._whole, self._times, self.work = whole, times, whole.work

    def under(self, sample_weights: Array) -> Weighted:
        stacked = Stacked(self._whole.under(sample_weights.repeat(self._times)), self._times)
        stacked.sample_weights = sample_weights
        return stacked

    def __float__(self) -> float:
        return float(self._whole)

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        return self._whole.weighing(group.repeat(self._times), groups)

    def left_out(self, group: Array, groups: int) -> Array:
        return self._whole.left_out(group.repeat(self._times), groups)

    def loads(self) -> Iterator[Array]:
        return (load.reshape(-1, self._times).sum(1) for load in self._whole.loads())


class WeightedRun:
    """What `Sums` offers, for one run and one metric that is `weighted`."""

    def __init__(self, run: GroupedRun, groups: Groups, metrics: Sequence[BoundMetric]) -> None:
        [bound] = metrics
        self._weighted: Weighted = bound.weighted(run.sample)
        self._group, self._count, self.work = run.group, len(groups.sizes), self._weighted.work

    def __call__(self, weights: Array) -> Array:
        return self._weighing(weights)[None]

    @cached_property
    def _weighing(self) -> Callable[[Array], Array]:
        return self._weighted.weighing(self._group, self._count)

    def left_out(self) -> Array:
        others = self._weighted.left_out(self._group, self._count)
        return np.concatenate([[float(self._weighted)], others])[None]

    def effective_size(self, _: BoundMetric) -> EffectiveSize:
        return EffectiveSize.of(
            map(self._weighted.times_weights, self._weighted.loads()), self._group
        )
