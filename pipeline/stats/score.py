"""A metric's estimate: the mean of its value in each run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite, sqrt
from statistics import fmean, pstdev, stdev
from typing import Any

import numpy as np

from studylock.pipeline.stats.counts import Counts
from studylock.pipeline.stats.intervals import Span
from studylock.pipeline.stats.jackknife import moments
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.operations import Operation, combined
from studylock.pipeline.stats.resampling import groups_for, sides_of
from studylock.pipeline.stats.sample import Sample, aligned
from studylock.pipeline.stats.sums import totals, weights_of
from studylock.specs.quantities import Spread


@dataclass(frozen=True)
class Score:
    estimate: float | None = None
    """None where it is undefined, as over no rows."""
    low: float | None = None
    high: float | None = None
    n: int = 0
    interval_problem: str | None = None
    """Why the interval is withheld, or cannot be relied on."""
    missing: int = 0
    """The decisions that it leaves out for lack of a value, without the protocol's leave."""
    parts: dict[str, float] = field(default_factory=dict)
    """What it is the mean of, if several: runs, folds or slices. A difference's must match."""
    over_units: tuple[float, int] | None = None
    """In their place: the standard deviation over units, and their number."""
    out_of: int | None = None
    """A proportion's denominator."""
    leeway: tuple[Span, Span] | None = None
    why_undefined: str | None = None

    def spread(self, kind: Spread = "sd") -> float | None:
        if kind == "half_width":
            return None if self.low is None or self.high is None else (self.high - self.low) / 2
        values, of_population = list(self.parts.values()), kind.startswith("population")
        if self.over_units:
            sd, count = self.over_units
            sd *= sqrt((count - 1) / count) if of_population else 1
        elif len(values) > 1 and all(map(isfinite, values)):
            sd, count = pstdev(values) if of_population else stdev(values), len(values)
        else:
            return None
        return sd / sqrt(count) if kind.endswith("se") else sd

    def row(self) -> dict[str, Any]:
        columns = ("estimate", "low", "high", "n", "interval_problem", "missing")
        return {name: getattr(self, name) for name in columns} | {"sd": self.spread()}


def estimate(bound: BoundMetric, sample: Sample) -> Score:
    values, denominators = zip(*(_of_run(bound, run) for run in sample.each_run), strict=True)
    out_of = denominators[0] if len(set(denominators)) == 1 else None
    size = _size(bound, sample)
    if bound.metric.denominator is not None and bound.metric.is_proportion and out_of is not None:
        size = out_of
    if bound.metric.has_interval and bound.sample_weights(sample) is not None:
        out_of = None  # a weighted share is no count of decisions
    return _mean_of_runs(sample.runs, values, size, out_of)


def estimate_of_two(bound: BoundMetric, first: Sample, second: Sample) -> Score:
    """For a metric that `compares`. Run goes with run, and a lone run with each of the other's."""
    longer = max(first, second, key=lambda sample: len(sample.each_run))
    count = len(longer.each_run)
    pairs = zip((first.each_run * count)[:count], (second.each_run * count)[:count], strict=True)
    size = _size(bound, first)
    values = [float(bound.value(aligned(*runs))) for runs in pairs]
    return _mean_of_runs(longer.runs, values, size, size)


def mean_among(bound: BoundMetric, whole: Sample, parts: Mapping[str, Sample]) -> Score:
    """The plain mean of each part's score. It is undefined if any part's is."""
    values = [estimate(bound, part).estimate or 0 for part in parts.values()]
    return _mean_of_runs(list(parts), values, _size(bound, whole), None)


def over_units(
    bound: BoundMetric, samples: Sequence[Sample], operation: Operation
) -> tuple[float, int] | None:
    """The jackknife's standard error as a deviation, which for a mean is that of its values."""
    groups = groups_for([replace(sample, subjects=None) for sample in samples], bound)
    if (count := int(groups.sizes.sum())) < 2:
        return None
    left_out = combined(operation, *(side.left_out()[0] for side in sides_of(groups, [bound])))
    sd = sqrt(moments(left_out, groups.sizes)[-1] * count)
    return (sd, count) if isfinite(sd) else None


def part_by_part(
    scores: Sequence[Score], combine: Callable[[list[float]], Any]
) -> dict[str, float]:
    """A score of one run goes with every run of the others. Other parts cannot be matched."""
    divided = [score.parts for score in scores if score.parts]
    if not divided or any(parts.keys() != divided[0].keys() for parts in divided):
        return {}
    return {
        name: float(combine([score.parts.get(name, score.estimate or 0) for score in scores]))
        for name in divided[0]
    }


def _of_run(bound: BoundMetric, run: Sample) -> tuple[float, int]:
    """Its value, and how many decisions that is out of."""
    metric = bound.metric
    if not metric.stats:
        return float(bound.weighted(run) if metric.weighted else bound.value(run)), len(run)
    if not metric.pools_subjects(bound.convention):
        groups = groups_for([run], bound)
        [side] = sides_of(groups, [bound])
        return float(side(groups.sizes[:, None])[0, 0]), len(run)
    stats = bound.stats(run)
    sums = totals(stats)
    if metric.counts_labels and metric.rests_on in ("support", "chosen"):
        out_of = getattr(Counts.of(sums), metric.rests_on)[list(bound.labels) or ...].sum()
    else:
        out_of = np.count_nonzero(weights_of(stats, bound, run))
    return float(bound.value(sums)), int(out_of)


def _size(bound: BoundMetric, sample: Sample) -> int:
    """Where runs lack different decisions, that of the smallest."""
    if bound.metric.rests_on == "subjects":
        return int(np.count_nonzero(np.bincount(sample.cluster)))
    return int(np.bincount(sample.run).min()) if len(sample.runs) > 1 else len(sample)


def _mean_of_runs(runs: list[str], values: Sequence[float], n: int, out_of: int | None) -> Score:
    parts = dict(zip(runs, values, strict=True)) if len(values) > 1 else {}
    return Score(fmean(values), n=n, parts=parts, out_of=out_of)
