"""The default intervals, which need no random draws. docs/reference/statistics.md has them."""

from math import exp, inf, isfinite, log, nan, sqrt

import numpy as np
from scipy.special import stdtr, stdtrit

from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.operations import Operation, combined
from studylock.pipeline.stats.sample import Array
from studylock.pipeline.stats.sums import EffectiveSize

BIASED_UP_TO = 5  # units a label, for a mean of ratios such as macro-F1


def bounds(
    groups: Groups,
    bound: BoundMetric,
    size: EffectiveSize,
    sides: list[Array],
    level: float,
    operation: Operation,
) -> tuple[float, float] | str:
    """An interval, or why there is none. A side is its estimate, then its values left out."""
    if reason := _why_withheld(groups, bound, size, sides):
        return reason
    t = float(stdtrit(_freedom(bound, size, sides), (1 + level) / 2))
    floor, ceiling = bound.metric.limits
    span, (units, hidden) = float(ceiling - floor), _as_a_share(groups, bound, size, sides)
    if len(sides) > 1 and operation != "minus":
        return _ratio_bounds(
            sides, groups.sizes, t, hidden, shift=1 if operation == "relative" else 0
        )

    estimate, lower, upper, variance = moments(combined("minus", *sides), groups.sizes)
    if not isfinite(span):
        if (half := t * sqrt(variance)) < 1e-12:
            return "no cluster moves the score"
        if len(sides) > 1:
            return lower - half, upper + half
        if bound.metric.long_tailed and floor == 0 and estimate > 0:
            return _long_tailed_bounds(sides[0], groups.sizes, t)
        if bound.metric.long_tailed and estimate < ceiling < inf:  # as R² is 1 less a loss
            least, most = _long_tailed_bounds(ceiling - sides[0], groups.sizes, t)
            return ceiling - most, ceiling - least
        if floor == 0 and estimate > 0:  # a loss is skewed
            return lower * exp(-half / estimate), upper * exp(half / estimate)
        return max(lower - half, floor), min(upper + half, ceiling)
    if len(sides) > 1:
        half = t * sqrt(variance + 2 * hidden)
        return max(lower - half, -span), min(upper + half, span)
    low, high = wilson((lower - floor) / span, units, -t), wilson((upper - floor) / span, units, t)
    return min(floor + span * low, estimate), max(floor + span * high, estimate)


def p_value(groups: Groups, bound: BoundMetric, size: EffectiveSize, sides: list[Array]) -> float:
    """One less the level at which a difference's interval just reaches 0. NaN if it has none."""
    if _why_withheld(groups, bound, size, sides):
        return nan
    _, lower, upper, variance = moments(combined("minus", *sides), groups.sizes)
    error = sqrt(variance + 2 * _as_a_share(groups, bound, size, sides)[1])
    if (gap := max(lower, -upper)) < 1e-12:
        return 1
    return float(2 * stdtr(_freedom(bound, size, sides), -gap / error)) if error > 1e-12 else nan


def _freedom(bound: BoundMetric, size: EffectiveSize, sides: list[Array]) -> float:
    freedom = size.effective_clusters - 1
    if bound.metric.long_tailed:
        freedom = min(freedom, _freedom_of_variance(combined("minus", *sides)[1:]))
    return max(freedom, 1)


def _as_a_share(
    groups: Groups, bound: BoundMetric, size: EffectiveSize, sides: list[Array]
) -> tuple[float, float]:
    """For a metric with two limits: the independent units that it is worth, and what the sample
    cannot show, which is the variance of one more error, were it a whole cluster's."""
    floor, ceiling = bound.metric.limits
    if not isfinite(span := float(ceiling - floor)):
        return 0, 0
    unseen = 1 / (size.effective_units * size.effective_clusters)
    shares = ((side - floor) / span for side in sides)
    units = min(_equivalent_units(share, groups.sizes, size, unseen) for share in shares)
    if bound.metric.counts_labels:
        units = min(units, size.effective_units)
    return units, max(unseen, 1 / units**2) * span**2


def _long_tailed_bounds(losses: Array, sizes: Array, t: float) -> tuple[float, float]:
    """A sample that missed the tail has too low a loss, and too low a variance with it. So the
    upper bound allows for one more cluster as bad as the worst."""
    estimate, lower, upper, variance = moments(losses, sizes)
    worst = max(estimate - float(losses[1:].min()), 0)
    reach = t * sqrt(variance + worst**2) / (estimate + worst)
    low = max(lower, 0) * exp(-t * sqrt(variance) / estimate)
    return low, (upper + worst) * exp(min(reach, 600))


def _freedom_of_variance(left_out: Array) -> float:
    """Satterthwaite's degrees of freedom for a variance, which a long tail makes few."""
    squares = (left_out - left_out.mean()) ** 2
    return 2 * len(squares) * squares.mean() ** 2 / squares.var() if squares.var() > 0 else inf


def _ratio_bounds(
    sides: list[Array], sizes: Array, t: float, hidden: float, shift: int
) -> tuple[float, float] | str:
    """A ratio is taken as a difference of logarithms."""
    if min(side.min() for side in sides) <= 0:
        return "a side of the ratio is not clear of 0"
    _, lower, upper, variance = moments(np.log(sides[0] / sides[1]), sizes)
    half = t * sqrt(variance + sum(hidden / side[0] ** 2 for side in sides))
    return exp(lower - half) - shift, exp(min(upper + half, log(1e300))) - shift


def moments(values: Array, sizes: Array) -> tuple[float, float, float, float]:
    """The estimate; the lower and the higher of it and its bias-corrected value; its variance."""
    estimate, left_out, count = float(values[0]), values[1:], float(sizes.sum())
    mean = float((left_out * sizes).sum()) / count
    variance = (count - 1) / count * float(((left_out - mean) ** 2 * sizes).sum())
    unbiased = estimate - (count - 1) * (mean - estimate)
    return estimate, min(estimate, unbiased), max(estimate, unbiased), variance


def _why_withheld(
    groups: Groups, bound: BoundMetric, size: EffectiveSize, sides: list[Array]
) -> str | None:
    if not all(np.isfinite(side[0]) for side in sides):
        return "the score is not finite"
    if any(np.isnan(side).any() for side in sides) or size.clusters < 2:
        others = " (the others alone give no score)" if groups.sizes.sum() > 1 else ""
        return f"it rests on one {groups.noun}{others}"
    if "classes" in bound.metric.conventions:
        labels = bound.labels or groups.sides[0][0].sample.labels
        if size.labels < len(labels) and bound.convention.classes == "all":
            return "a label with no unit counts as 0, so the estimate itself is biased"
        units = round(size.effective_units / size.labels)
        if bound.metric.biased and units <= BIASED_UP_TO:
            return f"with about {units} units a label, the estimate itself is biased"
    floor, ceiling = bound.metric.limits
    if not all(floor - 1e-9 <= side[0] <= ceiling + 1e-9 for side in sides):
        return "the score lies outside its metric's `limits`"
    return None


def _equivalent_units(shares: Array, sizes: Array, size: EffectiveSize, unseen: float) -> float:
    """The number of independent units that would give a share this variance."""
    share, _, _, variance = moments(shares, sizes)
    spread = max(share * (1 - share), 0) + 1 / size.effective_units
    return spread / (variance + unseen)


def wilson(share: float, size: float, t: float) -> float:
    share = min(max(share, 0), 1)
    spread = sqrt(share * (1 - share) / size + (t / size / 2) ** 2)
    return min(max((share + t * t / size / 2 + t * spread) / (1 + t * t / size), 0), 1)
