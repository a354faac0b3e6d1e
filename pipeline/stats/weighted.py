"""A metric as a function of how much each decision counts. An interval needs no more than that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from studylock.pipeline.stats.counts import ratio
from studylock.pipeline.stats.sample import Array, total


class Weighted(ABC):
    size: int
    """The decisions that count."""
    work: int = 0
    """The numbers that each replicate has to go through, beside those of its groups."""

    @abstractmethod
    def __float__(self) -> float:
        """Its value where each decision counts once."""

    @abstractmethod
    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        """From how often each group (row) counts in each replicate, to its values."""

    @abstractmethod
    def left_out(self, group: Array, groups: int) -> Array:
        """Its value without each group."""

    @abstractmethod
    def loads(self) -> Iterator[Array]:
        """How much each decision counts, in each of the parts that it cannot do without."""


@dataclass
class Mean(Weighted):
    values: Array
    counted: Array | None = None
    """How much each value counts. By default, all alike."""

    def __post_init__(self) -> None:
        plain = self.counted is None
        self._load = np.broadcast_to(
            1.0 if self.counted is None else self.counted, len(self.values)
        )
        self._sums = np.asarray(self.values if plain else self.values * self._load, float)
        self.size = int(np.count_nonzero(self._load))

    def __float__(self) -> float:
        whole = len(self.values) if self.counted is None else total(self.counted)
        return total(self._sums) / whole if whole else np.nan

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        sums, loads = (each[:, None] for each in self._by_group(group, groups))
        return lambda weights: ratio((sums * weights).sum(0), (loads * weights).sum(0))

    def left_out(self, group: Array, groups: int) -> Array:
        sums, loads = self._by_group(group, groups)
        return ratio(sums.sum() - sums, loads.sum() - loads)

    def loads(self) -> Iterator[Array]:
        yield self._load

    def _by_group(self, group: Array, groups: int) -> tuple[Array, Array]:
        return np.bincount(group, self._sums, groups), np.bincount(group, self._load, groups)


class Average(Weighted):
    """Of several others, such as one curve for each label."""

    def __init__(self, parts: list[Weighted], size: int) -> None:
        self._parts, self.size, self.work = parts, size, sum(each.work for each in parts)

    def __float__(self) -> float:
        return float(np.mean([float(each) for each in self._parts]))

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        each = [part.weighing(group, groups) for part in self._parts]
        return lambda weights: np.mean([weigh(weights) for weigh in each], axis=0)

    def left_out(self, group: Array, groups: int) -> Array:
        found: Array = np.zeros(groups)
        for part in self._parts:
            found += part.left_out(group, groups)
        return found / len(self._parts)

    def loads(self) -> Iterator[Array]:
        return (load for part in self._parts for load in part.loads())
