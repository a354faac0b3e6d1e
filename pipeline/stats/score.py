"""A metric's estimate: the mean of its value in each run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import isfinite, sqrt
from statistics import fmean, pstdev, stdev
from typing import Any

import numpy as np

from studylock.pipeline.stats.counts import Counts, counts_labels
from studylock.pipeline.stats.intervals import Span
from studylock.pipeline.stats.metric import BoundMetric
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
    by_run: dict[str, float] = field(default_factory=dict)
    """Filled where there are several runs. For a difference, its sides' runs must match."""
    out_of: int | None = None
    """A proportion's denominator."""
    leeway: tuple[Span, Span] | None = None

    def spread(self, kind: Spread = "sd") -> float | None:
        values = list(self.by_run.values())
        if len(values) < 2 or not all(map(isfinite, values)):
            return None
        sd = pstdev(values) if kind == "population_sd" else stdev(values)
        return sd / sqrt(len(values)) if kind == "se" else sd

    def row(self) -> dict[str, Any]:
        columns = ("estimate", "low", "high", "n", "interval_problem", "missing")
        return {name: getattr(self, name) for name in columns} | {"sd": self.spread()}


def estimate(bound: BoundMetric, sample: Sample) -> Score:
    values, denominators = zip(*(_of_run(bound, run) for run in sample.each_run), strict=True)
    out_of = denominators[0] if len(set(denominators)) == 1 else None
    size = _size(bound, sample)
    if bound.metric.denominator is not None and bound.metric.is_proportion and out_of is not None:
        size = out_of
    return _mean_of_runs(sample.runs, values, size, out_of)


def estimate_of_two(bound: BoundMetric, first: Sample, second: Sample) -> Score:
    """For a metric that `compares`. Run goes with run, and a lone run with each of the other's."""
    longer = max(first, second, key=lambda sample: len(sample.each_run))
    count = len(longer.each_run)
    pairs = zip((first.each_run * count)[:count], (second.each_run * count)[:count], strict=True)
    size = _size(bound, first)
    values = [float(bound.value(aligned(*runs))) for runs in pairs]
    return _mean_of_runs(longer.runs, values, size, size)


def run_by_run(scores: Sequence[Score], combine: Callable[[list[float]], Any]) -> dict[str, float]:
    """A score of one run goes with every run of the others. Other runs cannot be matched."""
    repeated = [score.by_run for score in scores if score.by_run]
    if not repeated or any(by_run.keys() != repeated[0].keys() for by_run in repeated):
        return {}
    return {
        run: float(combine([score.by_run.get(run, score.estimate or 0) for score in scores]))
        for run in repeated[0]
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
    if counts_labels(metric) and metric.labels and metric.is_proportion:
        out_of = getattr(Counts.of(sums), metric.rests_on)[bound.labels[0]]
    else:
        out_of = np.count_nonzero(weights_of(stats, bound, len(run)))
    return float(bound.value(sums)), int(out_of)


def _size(bound: BoundMetric, sample: Sample) -> int:
    """Where runs lack different decisions, that of the smallest."""
    if bound.metric.rests_on == "subjects":
        return int(np.count_nonzero(np.bincount(sample.cluster)))
    return int(np.bincount(sample.run).min()) if len(sample.runs) > 1 else len(sample)


def _mean_of_runs(runs: list[str], values: Sequence[float], n: int, out_of: int | None) -> Score:
    by_run = dict(zip(runs, values, strict=True)) if len(values) > 1 else {}
    return Score(fmean(values), n=n, by_run=by_run, out_of=out_of)
