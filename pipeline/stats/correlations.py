"""Rank correlations under any weights. A whole weight gives what so many copies of a row would."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import scipy

from studylock.pipeline.stats.sample import Array, ratio
from studylock.pipeline.stats.weighted import Sloped

Terms = tuple[Array, Array, Array]


class _Ties:
    """The rows of each distinct value, from the lowest up. Weights have a row for each decision."""

    def __init__(self, values: Array) -> None:
        self.code = np.unique(values, return_inverse=True)[1]
        ones, rows = np.ones(len(values)), np.arange(len(values))
        self._table = scipy.sparse.csr_array((ones, (self.code, rows)))

    def apart(self, weights: Array) -> Array:
        """For each row, the weight of those with another value."""
        sizes = self._table @ weights
        return np.asarray((sizes.sum(0) - sizes)[self.code])

    def lead(self, weights: Array) -> Array:
        """For each row, the weight below it less the weight above: twice its centred rank."""
        sizes = self._table @ weights
        return np.asarray((2 * sizes.cumsum(0) - sizes - sizes.sum(0))[self.code])


def _sums(weights: Array, terms: Terms) -> list[Array]:
    return [(weights * term).sum(0) for term in terms]


def _correlation(weights: Array, terms: Terms) -> Array:
    covariance, first, second = _sums(weights, terms)
    return ratio(covariance, np.sqrt(first * second)).clip(-1, 1)


class RankCorrelation(Sloped):
    def __init__(self, first: Array, second: Array) -> None:
        self._x, self._y, self._size = _Ties(first), _Ties(second), len(first)
        self.work = 8 * len(first)

    @abstractmethod
    def _terms(self, weights: Array) -> Terms:
        """Each row's part in the covariance, and in each side's variance."""

    @abstractmethod
    def _slopes(self, weights: Array, terms: Terms) -> Terms:
        """How those three sums move with the weight of each row."""

    @cached_property
    def _whole(self) -> tuple[Array, Terms]:
        weights = self.times_weights(np.ones(self._size))[:, None]
        return weights, self._terms(weights)

    def __float__(self) -> float:
        return float(_correlation(*self._whole)[0])

    def influence(self) -> Array:
        (_, first, second), slopes = _sums(*self._whole), self._slopes(*self._whole)
        with np.errstate(all="ignore"):
            of_variances = float(self) / 2 * (slopes[1] / first + slopes[2] / second)
            return np.asarray(slopes[0] / np.sqrt(first * second) - of_variances)[:, 0]

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        def weigh(draws: Array) -> Array:
            weights = draws[group] * self.times_weights(np.ones(self._size))[:, None]
            return _correlation(weights, self._terms(weights))

        return weigh

    def loads(self) -> Iterator[Array]:
        yield np.ones(self._size)


class Spearman(RankCorrelation):
    """Pearson's correlation of the ranks, where tied values share their mean rank."""

    def _terms(self, weights: Array) -> Terms:
        x, y = self._x.lead(weights), self._y.lead(weights)
        return x * y, x * x, y * y

    def _slopes(self, weights: Array, terms: Terms) -> Terms:
        """A row's weight also moves the ranks of all others."""
        x, y = self._x.lead(weights), self._y.lead(weights)
        return (
            terms[0] - self._x.lead(weights * y) - self._y.lead(weights * x),
            terms[1] - 2 * self._x.lead(weights * x),
            terms[2] - 2 * self._y.lead(weights * y),
        )


class Kendall(RankCorrelation):
    """Tau-b: concordant less discordant pairs, over the pairs that are not tied."""

    def __init__(self, first: Array, second: Array) -> None:
        super().__init__(first, second)
        self._both = _Ties(self._x.code * len(first) + self._y.code)
        self._bits = int(self._y.code.max(initial=0)).bit_length()
        self.work *= 1 + self._bits

    def _terms(self, weights: Array) -> Terms:
        first, second = self._x.apart(weights), self._y.apart(weights)
        untied = first + second - self._both.apart(weights)
        return untied - 2 * self._discordant(weights), first, second

    def _discordant(self, weights: Array) -> Array:
        """For each row, the weight of those that x and y put on opposite sides of it.

        Two rows that differ in y first do so at one bit of its code. At each bit, a block holds
        the rows that agree on the higher bits, in the order of x and then of y.
        """
        order, discordant = np.argsort(self._both.code), np.zeros_like(weights)
        for bit in reversed(range(self._bits)):
            codes, ordered = self._y.code[order], weights[order]
            is_high = (codes >> bit & 1).astype(bool)
            starts = np.flatnonzero(np.diff(codes >> (bit + 1), prepend=-1))
            sizes = np.diff(starts, append=len(order))
            high = ordered * is_high[:, None]
            highs, lows = high.cumsum(0) - high, (ordered - high).cumsum(0)
            highs_before = highs - highs[starts].repeat(sizes, 0)
            lows_after = lows[starts + sizes - 1].repeat(sizes, 0) - lows
            discordant[order] += np.where(is_high[:, None], lows_after, highs_before)
            order = np.concatenate([order[~is_high], order[is_high]])
        return discordant

    def _slopes(self, weights: Array, terms: Terms) -> Terms:
        return 2 * terms[0], 2 * terms[1], 2 * terms[2]
