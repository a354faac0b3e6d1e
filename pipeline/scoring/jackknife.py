"""The default intervals, which need no random draws. docs/metrics.md gives their formulas."""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from studylock.pipeline.scoring.groups import Groups, Statistic, blocks, each_alone, score
from studylock.pipeline.scoring.recognition import ratio
from studylock.pipeline.scoring.sample import Array

BIASED_UP_TO = 5  # units a label, for a mean of ratios such as macro-F1


class Basis(NamedTuple):
    """How much a score rests on. Where some count more than others, Kish's effective numbers."""

    clusters: int
    effective_clusters: float
    effective_units: float
    units_a_label: float
    absent_labels: int

    @classmethod
    def of(cls, groups: Groups, statistic: Statistic) -> "Basis":
        [table], sizes = groups.tables, groups.sizes
        totals = table @ sizes
        weights = statistic.weights(totals)
        load = weights @ table
        whole = float(load @ sizes)
        clusters = int(sizes[load > 0].sum())
        if not whole:
            return cls(0, 0, 0, 0, 0)
        units = whole**2 / float(weights**2 @ totals)
        hits, misses, _ = np.split(totals, 3)
        labels = int(np.count_nonzero(hits + misses))
        return cls(
            clusters, whole**2 / float(load**2 @ sizes), units, units / labels, len(hits) - labels
        )


def bounds(
    groups: Groups, statistics: Sequence[Statistic], level: float, pooled: bool
) -> list[tuple[float, float] | str]:
    """For each statistic, an interval or why there is none."""
    sides = [(_pooled if pooled else _averaged)(t, groups.sizes, statistics) for t in groups.tables]
    values = sides[0] - np.sum(sides[1:], axis=0)
    return [
        _interval(groups, statistic, float(each[0]), each[1:], level)
        for statistic, each in zip(statistics, values, strict=True)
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


def _interval(
    groups: Groups, statistic: Statistic, estimate: float, without: Array, level: float
) -> tuple[float, float] | str:
    basis = Basis(
        *map(min, zip(*(Basis.of(each, statistic) for each in groups.sides), strict=True))
    )
    if np.isnan(without).any() or basis.clusters < 2:
        return f"it rests on one {'unit' if groups.are_cells else 'subject'}"
    if "classes" in statistic.metric.conventions:
        if basis.absent_labels and statistic.rule.classes == "all":
            return "a label with no unit counts as 0, so the estimate itself is biased"
        if (units := round(basis.units_a_label)) <= BIASED_UP_TO:
            return f"with about {units} units a label, the estimate itself is biased"

    count = float(groups.sizes.sum())
    mean = float((without * groups.sizes).sum()) / count
    variance = (count - 1) / count * float(((without - mean) ** 2 * groups.sizes).sum())
    unbiased = estimate - (count - 1) * (mean - estimate)
    t = float(stdtrit(max(basis.effective_clusters - 1, 1), (1 + level) / 2))
    centres = min(estimate, unbiased), max(estimate, unbiased)
    if statistic.metric.limits is None:
        half = t * sqrt(variance)
        return (
            (centres[0] - half, centres[1] + half) if half > 1e-12 else "no cluster moves the score"
        )

    floor, span = statistic.metric.limits[0], float(np.ptp(statistic.metric.limits))
    # What the sample cannot show: the variance of one more error, were it a whole cluster's.
    unseen = 1 / (basis.effective_units * basis.effective_clusters)
    if len(groups.tables) > 1:
        half = t * sqrt(variance + 2 * unseen * span**2)
        return max(centres[0] - half, -span), min(centres[1] + half, span)
    share, lower, upper = (min(max((each - floor) / span, 0), 1) for each in (estimate, *centres))
    size = (share * (1 - share) + 1 / basis.effective_units) / (variance / span**2 + unseen)
    size = min(size, basis.effective_units)
    low, high = _wilson(lower, size, -t), _wilson(upper, size, t)
    return min(floor + span * low, estimate), max(floor + span * high, estimate)


def _wilson(share: float, size: float, t: float) -> float:
    spread = sqrt(share * (1 - share) / size + (t / size / 2) ** 2)
    return min(max((share + t * t / size / 2 + t * spread) / (1 + t * t / size), 0), 1)
