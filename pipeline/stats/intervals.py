"""A score's interval by the protocol's method, and whether it can be relied on."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from math import isfinite
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from studylock.pipeline.stats import bootstrap, jackknife
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.operations import Operation, combined
from studylock.pipeline.stats.resampling import groups_for, sides_of
from studylock.pipeline.stats.run_variation import Variation
from studylock.pipeline.stats.sample import Sample
from studylock.pipeline.stats.sums import EffectiveSize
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
    metrics: Sequence[BoundMetric],
    scoring: Scoring,
    operation: Operation = "minus",
    same_runs: bool = False,
) -> list[Interval]:
    """Each metric's interval on one sample, or on the first against the second.

    The samples are of one dataset, and the metrics share their `stats`.
    """
    groups = groups_for(samples, metrics[0])
    if groups.sizes.sum() < 2:
        return [withheld(f"one {groups.noun} shows no spread")] * len(metrics)
    spans: list[Span | str]
    with on_one_thread():
        sides = sides_of(groups, metrics)
        sizes = [
            EffectiveSize.least(side.effective_size(bound) for side in sides) for bound in metrics
        ]
        if scoring.intervals.method == "jackknife":
            values = [side.left_out() for side in sides]
            spans = [
                jackknife.bounds(groups, bound, size, left_out, scoring.level, operation)
                for bound, size, *left_out in zip(metrics, sizes, *values, strict=True)
            ]
        elif bootstrap.exceeds_work_limit(groups, sides, scoring.bootstrap.replicates):
            return [withheld(bootstrap.TOO_MUCH_WORK)] * len(metrics)
        else:
            values = [side(groups.sizes[:, None]) for side in sides]
            drawn = combined(operation, *bootstrap.replicates(groups, sides, scoring.bootstrap))
            spans = [bootstrap.percentiles(replicates, scoring.level) for replicates in drawn]
        if covers_runs(samples, scoring):
            by_metric = zip(*(side.left_out_by_run() for side in sides), strict=True)
            variations = (Variation.of(groups, both, same_runs, operation) for both in by_metric)
            spans = [
                span if isinstance(span, str) else _widened(span, variation, bound, scoring)
                for span, variation, bound in zip(spans, variations, metrics, strict=True)
            ]
    estimates = combined(operation, *(side[:, 0] for side in values))
    return [
        withheld(span)
        if isinstance(span, str)
        else Interval(*span, _problem(size.clusters, groups.noun, estimate, *span))
        for span, size, estimate in zip(spans, sizes, estimates, strict=True)
    ]


def covers_runs(samples: Sequence[Sample], scoring: Scoring) -> bool:
    """Whether a difference must allow for the luck of its runs."""
    repeated = any(len(sample.each_run) > 1 for sample in samples)
    return len(samples) == 2 and repeated and scoring.runs == "random"


def _widened(span: Span, variation: Variation, bound: BoundMetric, scoring: Scoring) -> Span | str:
    low, high = variation.bounds(scoring.level)
    if not (isfinite(low) and isfinite(high)):
        return "its runs' variation cannot be worked out"
    least, most = bound.metric.limits
    if variation.operation == "minus":
        low, high = max(low, least - most), min(high, most - least)
    return min(span[0], low), max(span[1], high)


def _problem(clusters: int, noun: str, estimate: float, low: float, high: float) -> str | None:
    if clusters < FEWEST_SUBJECTS:
        return f"rests on only {clusters} {noun if clusters == 1 else noun + 's'}, too few to tell"
    if high - low < 1e-12:
        return "has no width"
    return None if low - 1e-12 <= estimate <= high + 1e-12 else "excludes its estimate"
