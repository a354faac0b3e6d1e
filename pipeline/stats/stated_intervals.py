"""An interval by the method that a claim or a rule names, in place of the protocol's."""

from collections.abc import Sequence
from math import ceil, floor, sqrt

import numpy as np
from scipy import special

from studylock.pipeline.stats import bootstrap
from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.intervals import Interval, Span, on_one_thread, withheld
from studylock.pipeline.stats.jackknife import wilson
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.operations import Operation, combined
from studylock.pipeline.stats.resampling import groups_for, sides_of
from studylock.pipeline.stats.sample import Array, Sample
from studylock.pipeline.stats.significance import delong_variance
from studylock.specs.scoring import Bootstrap

FALSE_ALARMS = 1e-4  # the chance that a right bound falls past either end of its leeway


def of_proportion(method: str, share: float, size: int, level: float) -> Span:
    tail, hits = (1 - level) / 2, round(share * size)
    z = float(special.ndtri(1 - tail))
    if method == "wilson":
        return wilson(share, size, -z), wilson(share, size, z)
    if method == "normal":
        half = z * sqrt(share * (1 - share) / size)
        return max(share - half, 0), min(share + half, 1)
    return (
        float(special.betaincinv(hits, size - hits + 1, tail)) if hits else 0,
        float(special.betaincinv(hits + 1, size - hits, 1 - tail)) if hits < size else 1,
    )


def of_delong(samples: Sequence[Sample], bound: BoundMetric, level: float) -> Span:
    curves = [bound.weighted(sample) for sample in samples]
    estimate = combined("minus", *map(float, curves))
    half = float(special.ndtri((1 + level) / 2)) * sqrt(delong_variance(curves))
    return max(estimate - half, 1 - len(curves)), min(estimate + half, 1)


def of_independent_units(span: Span, samples: Sequence[Sample]) -> Interval:
    """The textbook methods can be reproduced where they do not apply."""
    if np.isnan(span).any():
        return withheld("it rests on one unit")
    if Groups.of(samples).noun == "subject":
        return Interval(*span, "takes the units of one subject as independent")
    return Interval(*span, "has no width" if span[1] - span[0] < 1e-12 else None)


def of_other_draws(
    samples: Sequence[Sample], bound: BoundMetric, operation: Operation, draws: int, level: float
) -> Interval:
    """Our own bootstrap, and how far from it the percentiles of so many other draws could lie."""
    groups, settings = groups_for(samples, bound), Bootstrap()
    sides = sides_of(groups, [bound])
    if bootstrap.exceeds_work_limit(groups, sides, settings.replicates):
        return withheld(bootstrap.TOO_MUCH_WORK)
    with on_one_thread():
        [values] = combined(operation, *bootstrap.replicates(groups, sides, settings))
    values = values[np.isfinite(values)]  # as an author would, who got a number
    if len(values) < settings.replicates / 2:
        return withheld("the score is undefined in most draws")
    tail = (1 - level) / 2
    low, high = np.quantile(values, [tail, 1 - tail]).tolist()
    leeway = _leeway(values, tail, draws), _leeway(values, 1 - tail, draws)
    return Interval(low, high, "has no width" if high - low < 1e-12 else None, leeway)


def _leeway(values: Array, share: float, draws: int) -> Span:
    """The r-th of n draws stands at a share of their distribution that is Beta(r, n + 1 − r)."""
    # People take a percentile in several ways, which differ by up to a rank.
    ranks = max(floor(share * draws), 1), min(ceil(share * draws) + 1, draws)
    ends = []
    for rank, chance, sign in zip(ranks, (FALSE_ALARMS, 1 - FALSE_ALARMS), (-1, 1), strict=True):
        theirs = float(special.betaincinv(rank, draws + 1 - rank, chance)) - share
        ours = float(special.ndtri(chance)) * sqrt(share * (1 - share) / len(values))
        ends.append(min(max(share + sign * np.hypot(theirs, ours), 0), 1))
    low = np.quantile(values, ends[0], method="lower")
    return float(low), float(np.quantile(values, ends[1], method="higher"))
