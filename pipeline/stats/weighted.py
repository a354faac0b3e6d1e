"""Metrics that are no function of sums. An interval needs only their value under any weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from studylock.pipeline.stats.groups import GroupedRun, Groups
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.sample import Array
from studylock.pipeline.stats.sums import EffectiveSize


class Weighted(ABC):
    work: int
    """The numbers that each replicate has to go through, beside its groups' weights."""

    @abstractmethod
    def __float__(self) -> float:
        """Its value where each decision counts once."""

    @abstractmethod
    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        """A function from how often each group (row) counts in each replicate, to its values."""

    @abstractmethod
    def left_out(self, group: Array, groups: int) -> Array:
        """Its value without each group."""

    @abstractmethod
    def loads(self) -> Iterator[Array]:
        """How much each decision counts, in each part that it cannot do without."""


class Average(Weighted):
    """The mean of several others, such as one curve for each label."""

    def __init__(self, parts: Sequence[Weighted]) -> None:
        self._parts, self.work = parts, sum(part.work for part in parts)

    def __float__(self) -> float:
        return float(np.mean([float(part) for part in self._parts]))

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        weighings = [part.weighing(group, groups) for part in self._parts]
        return lambda weights: np.mean([weigh(weights) for weigh in weighings], axis=0)

    def left_out(self, group: Array, groups: int) -> Array:
        values = (part.left_out(group, groups) for part in self._parts)
        return np.asarray(sum(values) / len(self._parts))

    def loads(self) -> Iterator[Array]:
        return (load for part in self._parts for load in part.loads())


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
        return EffectiveSize.of(self._weighted.loads(), self._group)
