"""A score's interval by the protocol's method, and whether it can be relied on."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from math import inf, isfinite
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from studylock.pipeline.stats import bootstrap, jackknife
from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.operations import Operation, combined
from studylock.pipeline.stats.reweighing import Footing, Side
from studylock.pipeline.stats.run_variation import Variation
from studylock.pipeline.stats.sample import Sample
from studylock.pipeline.stats.statistic import Statistic
from studylock.specs.scoring import Scoring

FEWEST_SUBJECTS = 5
_libraries = cache(ThreadpoolController)
Span = tuple[float, float]


class Interval(NamedTuple):
    low: float | None
    high: float | None
    problem: str | None = None
    """What follows "the interval". One that has a problem satisfies no rule."""
    leeway: tuple[Span, Span] | None = None
    """Where someone else's draws could have put each bound."""


def withheld(reason: str) -> Interval:
    return Interval(None, None, f"is withheld: {reason}")


def on_one_thread() -> AbstractContextManager[Any]:
    """On a busy machine, BLAS threads wait more than they work."""
    limit: AbstractContextManager[Any] = _libraries().limit(limits=1)
    return limit


def intervals(
    samples: Sequence[Sample],
    statistics: Sequence[Statistic],
    scoring: Scoring,
    operation: Operation = "minus",
    same_runs: bool = False,
) -> list[Interval]:
    """Of one sample, or of the first against the second. Both are of one dataset."""
    groups = Groups.of(samples, statistics[0].metric.takes == "counts")
    if groups.sizes.sum() < 2:
        return [withheld(f"one {groups.noun} shows no spread")] * len(statistics)
    found: list[Span | str]
    with on_one_thread():
        sides = Side.each(groups, statistics)
        footings = [Footing.least(side.footing(each) for side in sides) for each in statistics]
        if scoring.intervals.method == "jackknife":
            values = [side.left_out() for side in sides]
            found = [
                jackknife.bounds(
                    groups, each, footing, [v[at] for v in values], scoring.level, operation
                )
                for at, (each, footing) in enumerate(zip(statistics, footings, strict=True))
            ]
        elif bootstrap.is_too_dear(groups, sides, scoring.bootstrap.replicates):
            return [withheld(bootstrap.TOO_DEAR)] * len(statistics)
        else:
            values = [side(groups.sizes[:, None]) for side in sides]
            drawn = combined(operation, *bootstrap.replicates(groups, sides, scoring.bootstrap))
            found = [bootstrap.percentiles(each, scoring.level) for each in drawn]
        if covers_runs(samples, scoring):
            by_run = zip(*(side.left_out_by_run() for side in sides), strict=True)
            variations = (Variation.of(groups, both, same_runs, operation) for both in by_run)
            found = [
                span if isinstance(span, str) else _widened(span, variation, statistic, scoring)
                for span, variation, statistic in zip(found, variations, statistics, strict=True)
            ]
    estimates = combined(operation, *(each[:, 0] for each in values))
    return [
        withheld(each)
        if isinstance(each, str)
        else Interval(*each, _problem(footing.clusters, groups.noun, estimate, *each))
        for each, footing, estimate in zip(found, footings, estimates, strict=True)
    ]


def covers_runs(samples: Sequence[Sample], scoring: Scoring) -> bool:
    repeated = any(len(sample.each_run) > 1 for sample in samples)
    return len(samples) == 2 and repeated and scoring.runs == "random"


def _widened(
    span: Span, variation: Variation, statistic: Statistic, scoring: Scoring
) -> Span | str:
    low, high = variation.bounds(scoring.level)
    if not (isfinite(low) and isfinite(high)):
        return "its runs' variation cannot be worked out"
    least, most = statistic.metric.limits or (-inf, inf)
    if variation.operation == "minus":
        low, high = max(low, least - most), min(high, most - least)
    return min(span[0], low), max(span[1], high)


def _problem(clusters: int, noun: str, estimate: float, low: float, high: float) -> str | None:
    if clusters < FEWEST_SUBJECTS:
        return f"rests on only {clusters} {noun}{'s' * (clusters != 1)}, too few to tell"
    if high - low < 1e-12:
        return "has no width"
    return None if low - 1e-12 <= estimate <= high + 1e-12 else "excludes its estimate"
