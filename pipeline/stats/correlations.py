"""Rank correlations under any weights. A whole weight gives what so many copies of a row would."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Final

import numpy as np
import scipy

from studylock.pipeline.stats.sample import Array, ratio
from studylock.pipeline.stats.weighted import Sloped

SIDES: Final = ("left", "right")


class _Ties:
    """The rows of each distinct value, from the lowest up. Weights have a row for each decision."""

    def __init__(self, values: Array) -> None:
        self.code = np.unique(values, return_inverse=True)[1]
        ones, rows = np.ones(len(values)), np.arange(len(values))
        self._table = scipy.sparse.csr_array((ones, (self.code, rows)))

    def at(self, weights: Array) -> Array:
        """For each row, the weight of those with its value."""
        return np.asarray((self._table @ weights)[self.code])

    def lead(self, weights: Array) -> Array:
        """For each row, the weight below it less the weight above: twice its centred rank."""
        sizes = self._table @ weights
        return np.asarray((2 * sizes.cumsum(0) - sizes - sizes.sum(0))[self.code])


class RankCorrelation(Sloped):
    def __init__(self, first: Array, second: Array) -> None:
        self._x, self._y, self._size = _Ties(first), _Ties(second), len(first)
        self.work = 8 * len(first)

    @abstractmethod
    def _terms(self, weights: Array) -> tuple[Array, Array, Array]:
        """Each row's part in the covariance, and in each side's variance."""

    @abstractmethod
    def _slopes(self, weights: Array) -> tuple[Array, Array, Array]:
        """How those three sums move with the weight of each row."""

    def _sums(self, weights: Array) -> list[Array]:
        return [(weights * term).sum(0) for term in self._terms(weights)]

    def _value(self, weights: Array) -> Array:
        covariance, first, second = self._sums(weights)
        # A side with one value has no variance, but for rounding.
        varies = np.minimum(first, second) > 1e-12 * np.maximum(first, second)
        return ratio(covariance, np.sqrt(abs(first * second)) * varies).clip(-1, 1)

    @cached_property
    def _whole(self) -> Array:
        return self.times_weights(np.ones(self._size))[:, None]

    def __float__(self) -> float:
        return float(self._value(self._whole)[0])

    def influence(self) -> Array:
        (_, first, second), slopes = self._sums(self._whole), self._slopes(self._whole)
        with np.errstate(all="ignore"):
            of_variances = float(self) / 2 * (slopes[1] / first + slopes[2] / second)
            return np.asarray(slopes[0] / np.sqrt(first * second) - of_variances)[:, 0]

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        return lambda weights: self._value(weights[group] * self._whole)

    def loads(self) -> Iterator[Array]:
        yield np.ones(self._size)


class Spearman(RankCorrelation):
    """Pearson's correlation of the ranks, where tied values share their mean rank."""

    def _terms(self, weights: Array) -> tuple[Array, Array, Array]:
        x, y = self._x.lead(weights), self._y.lead(weights)
        return x * y, x * x, y * y

    def _slopes(self, weights: Array) -> tuple[Array, Array, Array]:
        """A row's weight also moves the ranks of all others."""
        x, y = self._x.lead(weights), self._y.lead(weights)
        return (
            x * y - self._x.lead(weights * y) - self._y.lead(weights * x),
            x * x - 2 * self._x.lead(weights * x),
            y * y - 2 * self._y.lead(weights * y),
        )


class Kendall(RankCorrelation):
    """Tau-b: concordant less discordant pairs, over the pairs that are not tied."""

    def __init__(self, first: Array, second: Array) -> None:
        super().__init__(first, second)
        x, y = self._x.code, self._y.code
        # Two rows that differ in y first do so at one bit of its code. At each bit, a block holds
        # the rows that agree on the higher bits, in the order of x.
        self._levels = []
        for bit in range(int(y.max()).bit_length()):
            block = y >> (bit + 1)
            order = np.lexsort((x, block))
            blocks, ties = block[order], block[order] * len(x) + x[order]
            ends = [np.searchsorted(keys, keys, side) for keys in (blocks, ties) for side in SIDES]
            is_high = (y[order] >> bit & 1).astype(bool)[:, None]
            self._levels.append((order.astype(np.int32), is_high, np.array(ends, np.int32)))
        self.work *= 1 + len(self._levels)

    def _terms(self, weights: Array) -> tuple[Array, Array, Array]:
        concordance = np.zeros_like(weights)
        for order, is_high, (start, end, tie_start, tie_end) in self._levels:
            ordered = weights[order]
            for counted, sign in (is_high, -1), (~is_high, 1):
                sums = np.pad((ordered * counted).cumsum(0), ((1, 0), (0, 0)))
                lead = sums[tie_start] - sums[start] - (sums[end] - sums[tie_end])
                concordance[order] += sign * lead * ~counted
        whole = weights.sum(0)
        return concordance, whole - self._x.at(weights), whole - self._y.at(weights)

    def _slopes(self, weights: Array) -> tuple[Array, Array, Array]:
        concordance, first, second = self._terms(weights)
        return 2 * concordance, 2 * first, 2 * second
