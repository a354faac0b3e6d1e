"""Areas under curves that rank the decisions by a score. Equal scores are one step of a curve."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import scipy

from studylock.pipeline.stats.sample import Array, ratio
from studylock.pipeline.stats.weighted import Sloped


def ranks(scores: Array) -> Array:
    """Each score's place among the distinct scores, from 0 for the highest."""
    order = np.argsort(scores)[::-1]
    ordered, places = scores[order], np.zeros(len(scores), np.int32)
    places[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int32)
    return places


def auroc(scores: Array, positive: Array) -> float:
    return float(Roc(ranks(scores), positive))


class Ranking(Sloped):
    """`hits` and `misses` are the weights of the positives and the others, from the top down."""

    def __init__(self, ranks: Array, positive: Array, among: Array | None = None) -> None:
        steps = int(ranks.max(initial=-1)) + 1
        self._steps, self.positive = steps, positive
        self._among = np.broadcast_to(True, len(ranks)) if among is None else among
        self._cell = ranks + np.int32(steps) * ~positive
        self._cell[~self._among] = 2 * steps  # past the others
        self.work = 2 * steps + len(ranks)

    @abstractmethod
    def _area(self, hits: Array, misses: Array) -> Array: ...

    @abstractmethod
    def _slopes(self, hits: Array, misses: Array, area: float) -> tuple[Array, Array]:
        """How the area moves with the weight of a positive, and of another, at each step."""

    def _totals(self) -> tuple[Array, Array]:
        counts = np.bincount(self._cell, self.sample_weights, 2 * self._steps)
        if self.sample_weights is None:
            counts = counts.astype(np.int32)
        return counts[: self._steps], counts[self._steps : 2 * self._steps]

    @cached_property
    def _estimate(self) -> float:
        return float(self._area(*self._totals()))

    def __float__(self) -> float:
        return self._estimate

    def influence(self) -> Array:
        area = self._estimate
        with np.errstate(all="ignore"):
            slopes = self._slopes(*self._totals(), area)
        return np.asarray(np.concatenate([*slopes, [0]])[self._cell])

    def weighing(self, group: Array, groups: int) -> Callable[[Array], Array]:
        shape = (2 * self._steps + 1, groups)
        amounts = self.times_weights(np.ones(len(group)))
        table = scipy.sparse.csr_array((amounts, (self._cell, group)), shape)
        return lambda weights: self._area(*np.split((table @ weights)[:-1], 2))


class Roc(Ranking):
    """The chance that a positive outranks another, with ties counting a half."""

    def _area(self, hits: Array, misses: Array) -> Array:
        above = hits.cumsum(0) - hits / 2
        return ratio((misses * above).sum(0), hits.sum(0) * misses.sum(0))

    def _slopes(self, hits: Array, misses: Array, area: float) -> tuple[Array, Array]:
        above, below = hits.cumsum() - hits / 2, _from_below(misses) - misses / 2
        positives, others = hits.sum(), misses.sum()
        return (below / others - area) / positives, (above / positives - area) / others

    def loads(self) -> Iterator[Array]:
        return (part & self._among for part in (self.positive, ~self.positive))


class PrecisionRecall(Ranking):
    """The mean over the positives of the precision at their step."""

    def _area(self, hits: Array, misses: Array) -> Array:
        return ratio((hits * _share_so_far(hits, misses)).sum(0), hits.sum(0))

    def _slopes(self, hits: Array, misses: Array, area: float) -> tuple[Array, Array]:
        direct, up, down = _slopes_of_shares(hits, misses, hits, area)
        return direct + up, down

    def loads(self) -> Iterator[Array]:
        yield self.positive


class Trapezoids(PrecisionRecall):
    """The curve's points are joined by straight lines, from a precision of 1."""

    def _area(self, hits: Array, misses: Array) -> Array:
        return ratio((hits * self._heights(hits, misses)).sum(0), hits.sum(0))

    def _slopes(self, hits: Array, misses: Array, area: float) -> tuple[Array, Array]:
        masses = (hits + np.append(hits[1:], 0)) / 2
        _, up, down = _slopes_of_shares(hits, misses, masses, area)
        scale = masses.sum() / hits.sum()
        return (self._heights(hits, misses) - area) / hits.sum() + up * scale, down * scale

    def _heights(self, hits: Array, misses: Array) -> Array:
        precision = ratio(hits.cumsum(0), (hits + misses).cumsum(0), 1)
        before = np.concatenate([np.ones_like(precision[:1]), precision[:-1]])
        return np.asarray((before + precision) / 2)


class RiskCoverage(Ranking):
    """The mean over all decisions of the share of positives, which are errors, at their step."""

    def _area(self, hits: Array, misses: Array) -> Array:
        sizes = hits + misses
        return ratio((sizes * _share_so_far(hits, misses)).sum(0), sizes.sum(0))

    def _slopes(self, hits: Array, misses: Array, area: float) -> tuple[Array, Array]:
        direct, up, down = _slopes_of_shares(hits, misses, hits + misses, area)
        up += direct
        down += direct
        return up, down

    def loads(self) -> Iterator[Array]:
        yield self._among


def _share_so_far(hits: Array, misses: Array) -> Array:
    return ratio(hits.cumsum(0), (hits + misses).cumsum(0), 0)


def _from_below(values: Array) -> Array:
    return values[::-1].cumsum()[::-1]


def _slopes_of_shares(
    hits: Array, misses: Array, masses: Array, area: float
) -> tuple[Array, Array, Array]:
    """The slopes of a mean of the shares so far: through a step's own mass, and through the shares
    of the steps from it down, which a positive raises and another lowers."""
    share, whole = _share_so_far(hits, misses), masses.sum()
    pull = ratio(masses, (hits + misses).cumsum(), 0) / whole
    down = -_from_below(pull * share)
    pull *= 1 - share  # in place, since each array may have millions of steps
    share -= area
    share /= whole
    return share, _from_below(pull), down
