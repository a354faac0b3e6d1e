"""The default intervals, which need no random draws. docs/metrics.md gives their formulas."""

from math import exp, isfinite, log, sqrt

import numpy as np
from scipy.special import stdtrit

from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.operations import Operation, combined
from studylock.pipeline.stats.reweighing import Footing
from studylock.pipeline.stats.sample import Array
from studylock.pipeline.stats.statistic import Statistic

BIASED_UP_TO = 5  # units a label, for a mean of ratios such as macro-F1


def bounds(
    groups: Groups,
    statistic: Statistic,
    footing: Footing,
    sides: list[Array],
    level: float,
    operation: Operation,
) -> tuple[float, float] | str:
    """An interval, or why there is none. A side is its estimate, then its values left out."""
    if reason := _withheld(groups, statistic, footing, sides):
        return reason
    t = float(stdtrit(max(footing.effective_clusters - 1, 1), (1 + level) / 2))
    if not (limits := statistic.metric.limits):
        return "its metric states no `limits`"
    if not all(limits[0] - 1e-9 <= side[0] <= limits[1] + 1e-9 for side in sides):
        return "the score lies outside its metric's `limits`"
    floor, span, size, hidden = limits[0], float(limits[1] - limits[0]), 0.0, 0.0
    if isfinite(span):
        # What the sample cannot show: the variance of one more error, were it a whole cluster's.
        unseen = 1 / (footing.effective_units * footing.effective_clusters)
        size = min(_size((side - floor) / span, groups.sizes, footing, unseen) for side in sides)
        if statistic.metric.takes == "counts":
            size = min(size, footing.effective_units)
        hidden = max(unseen, 1 / size**2) * span**2
    if len(sides) > 1 and operation != "minus":
        return _of_ratio(sides, groups.sizes, t, hidden, shift=operation == "relative")

    estimate, lower, upper, variance = moments(combined("minus", *sides), groups.sizes)
    if not isfinite(span):
        if (half := t * sqrt(variance)) < 1e-12:
            return "no cluster moves the score"
        if len(sides) > 1:
            return lower - half, upper + half
        if floor == 0 and estimate > 0:  # a loss, with a long tail
            return lower * exp(-half / estimate), upper * exp(half / estimate)
        return max(lower - half, floor), min(upper + half, limits[1])
    if len(sides) > 1:
        half = t * sqrt(variance + 2 * hidden)
        return max(lower - half, -span), min(upper + half, span)
    low, high = wilson((lower - floor) / span, size, -t), wilson((upper - floor) / span, size, t)
    return min(floor + span * low, estimate), max(floor + span * high, estimate)


def _of_ratio(
    sides: list[Array], sizes: Array, t: float, hidden: float, shift: bool
) -> tuple[float, float] | str:
    """As a difference of logarithms."""
    if min(each.min() for each in sides) <= 0:
        return "a side of the ratio is not clear of 0"
    _, lower, upper, variance = moments(np.log(sides[0] / sides[1]), sizes)
    half = t * sqrt(variance + sum(hidden / each[0] ** 2 for each in sides))
    return exp(lower - half) - shift, exp(min(upper + half, log(1e300))) - shift


def moments(values: Array, sizes: Array) -> tuple[float, float, float, float]:
    """The estimate, the lower and the upper of it and the same less its bias, and its variance."""
    estimate, without, count = float(values[0]), values[1:], float(sizes.sum())
    mean = float((without * sizes).sum()) / count
    variance = (count - 1) / count * float(((without - mean) ** 2 * sizes).sum())
    unbiased = estimate - (count - 1) * (mean - estimate)
    return estimate, min(estimate, unbiased), max(estimate, unbiased), variance


def _withheld(
    groups: Groups, statistic: Statistic, footing: Footing, sides: list[Array]
) -> str | None:
    if not all(np.isfinite(each[0]) for each in sides):
        return "the score is not finite"
    if any(np.isnan(each).any() for each in sides) or footing.clusters < 2:
        others = " (the others alone give no score)" * bool(groups.sizes.sum() > 1)
        return f"it rests on one {groups.noun}{others}"
    if "classes" in statistic.metric.conventions:
        labels = statistic.among or groups.sides[0][0].sample.labels
        if footing.labels < len(labels) and statistic.convention.classes == "all":
            return "a label with no unit counts as 0, so the estimate itself is biased"
        units = round(footing.effective_units / footing.labels)
        if statistic.metric.biased and units <= BIASED_UP_TO:
            return f"with about {units} units a label, the estimate itself is biased"
    return None


def _size(shares: Array, sizes: Array, footing: Footing, unseen: float) -> float:
    """The number of independent units that would give a share this variance."""
    share, _, _, variance = moments(shares, sizes)
    spread = max(share * (1 - share), 0) + 1 / footing.effective_units
    return spread / (variance + unseen)


def wilson(share: float, size: float, t: float) -> float:
    share = min(max(share, 0), 1)
    spread = sqrt(share * (1 - share) / size + (t / size / 2) ** 2)
    return min(max((share + t * t / size / 2 + t * spread) / (1 + t * t / size), 0), 1)
