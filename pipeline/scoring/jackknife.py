"""The default intervals, which need no random draws. docs/metrics.md gives their formulas."""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from studylock.pipeline.scoring.counts import ratio
from studylock.pipeline.scoring.groups import Groups, Statistic, blocks, each_alone, score
from studylock.pipeline.scoring.sample import Array

BIASED_UP_TO = 5  # units a label, for a mean of ratios such as macro-F1


class Footing(NamedTuple):
    """How much a score rests on. Where some count more than others, Kish's effective numbers."""

    clusters: int = 0
    effective_clusters: float = 0
    effective_units: float = 0
    labels: int = 0

    @classmethod
    def of(cls, groups: Groups, statistic: Statistic) -> "Footing":
        """Of two sides, the lesser."""
        sides = (cls._of_side(table, groups, statistic) for table in groups.tables)
        return cls(*map(min, zip(*sides, strict=True)))

    @classmethod
    def _of_side(cls, table: Any, groups: Groups, statistic: Statistic) -> "Footing":
        totals, sizes, count = table @ groups.sizes, groups.sizes, table.shape[0] // 3
        weights = statistic.weights(totals)
        load = weights @ table
        if not (whole := float(load @ sizes)):
            return cls()
        clusters = int(sizes[load > 0].sum())
        each_label = ((table[:count] + table[count : 2 * count]) > 0) @ sizes
        if (
            statistic.weighs_labels_alike and not groups.are_cells
        ):  # a quarter of it may rest on few
            clusters = int(np.quantile(each_label[each_label > 0], 0.25, method="inverted_cdf"))
        effective = (whole**2 / float(each) for each in (load**2 @ sizes, weights**2 @ totals))
        return cls(clusters, next(effective), next(effective), int(np.count_nonzero(each_label)))


def bounds(
    groups: Groups, statistics: Sequence[Statistic], level: float, pooled: bool
) -> list[tuple[float, float] | str]:
    """For each statistic, an interval or why there is none."""
    sides = [(_pooled if pooled else _averaged)(t, groups.sizes, statistics) for t in groups.tables]
    return [
        _interval(groups, statistic, [side[index] for side in sides], level)
        for index, statistic in enumerate(statistics)
    ]


def _pooled(table: Any, sizes: Array, statistics: Sequence[Statistic]) -> Array:
    """For each statistic: its estimate, then its value without one cluster of each group."""
    totals = (table @ sizes)[:, None]
    parts = [score(totals - block, statistics) for block in blocks(table)]
    return np.concatenate([score(totals, statistics), *parts], axis=1)


def _averaged(table: Any, sizes: Array, statistics: Sequence[Statistic]) -> Array:
    alone = each_alone(table, statistics)
    own, counted = (
        np.pad(each, ((0, 0), (1, 0))) for each in (np.nan_to_num(alone), ~np.isnan(alone))
    )
    return ratio((own[:, 1:] @ sizes)[:, None] - own, (counted[:, 1:] @ sizes)[:, None] - counted)


def _moments(values: Array, sizes: Array) -> tuple[float, float, float]:
    """The estimate, the same less its bias, and its variance."""
    estimate, without, count = float(values[0]), values[1:], float(sizes.sum())
    mean = float((without * sizes).sum()) / count
    variance = (count - 1) / count * float(((without - mean) ** 2 * sizes).sum())
    return estimate, estimate - (count - 1) * (mean - estimate), variance


def _withheld(groups: Groups, statistic: Statistic, footing: Footing, values: Array) -> str | None:
    if np.isnan(values).any() or footing.clusters < 2:
        return f"it rests on one {'unit' if groups.are_cells else 'subject'}"
    if "classes" in statistic.metric.conventions:
        if (
            footing.labels < groups.tables[0].shape[0] // 3
            and statistic.convention.classes == "all"
        ):
            return "a label with no unit counts as 0, so the estimate itself is biased"
        if (units := round(footing.effective_units / footing.labels)) <= BIASED_UP_TO:
            return f"with about {units} units a label, the estimate itself is biased"
    return None


def _interval(
    groups: Groups, statistic: Statistic, sides: list[Array], level: float
) -> tuple[float, float] | str:
    footing, values = Footing.of(groups, statistic), sides[0] - np.sum(sides[1:], axis=0)
    if reason := _withheld(groups, statistic, footing, values):
        return reason
    estimate, unbiased, variance = _moments(values, groups.sizes)
    lower, upper = sorted((estimate, unbiased))
    t = float(stdtrit(max(footing.effective_clusters - 1, 1), (1 + level) / 2))
    if statistic.metric.limits is None:
        half = t * sqrt(variance)
        return (lower - half, upper + half) if half > 1e-12 else "no cluster moves the score"

    floor, span = statistic.metric.limits[0], float(np.ptp(statistic.metric.limits))
    # What the sample cannot show: the variance of one more error, were it a whole cluster's.
    unseen = 1 / (footing.effective_units * footing.effective_clusters)
    size = min(_size((side - floor) / span, groups.sizes, footing, unseen) for side in sides)
    if len(sides) > 1:
        half = t * sqrt(variance + 2 * max(unseen, 1 / size**2) * span**2)
        return max(lower - half, -span), min(upper + half, span)
    low, high = _wilson((lower - floor) / span, size, -t), _wilson((upper - floor) / span, size, t)
    return min(floor + span * low, estimate), max(floor + span * high, estimate)


def _size(shares: Array, sizes: Array, footing: Footing, unseen: float) -> float:
    """The number of independent units that would give a share this variance."""
    share, _, variance = _moments(shares, sizes)
    spread = max(share * (1 - share), 0) + 1 / footing.effective_units
    return min(spread / (variance + unseen), footing.effective_units)


def _wilson(share: float, size: float, t: float) -> float:
    share = min(max(share, 0), 1)
    spread = sqrt(share * (1 - share) / size + (t / size / 2) ** 2)
    return min(max((share + t * t / size / 2 + t * spread) / (1 + t * t / size), 0), 1)
