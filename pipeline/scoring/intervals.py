"""A score's interval by the protocol's method, and whether it can be relied on."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from threadpoolctl import ThreadpoolController

from studylock.pipeline.scoring import bootstrap, jackknife
from studylock.pipeline.scoring.groups import Groups, Statistic, score
from studylock.pipeline.scoring.sample import Sample
from studylock.specs.scoring import Scoring

FEWEST_SUBJECTS = 5
_libraries = cache(ThreadpoolController)


class Interval(NamedTuple):
    low: float | None
    high: float | None
    problem: str | None = None
    """What follows "the interval". One that has a problem satisfies no rule."""


def intervals(
    samples: Sequence[Sample], statistics: Sequence[Statistic], scoring: Scoring
) -> list[Interval]:
    """Of one sample, or of the first minus the second on the same units."""
    groups, pooled = Groups.of(samples), statistics[0].convention.pooling == "pooled"
    noun = "unit" if groups.are_cells else "subject"
    if groups.sizes.sum() < 2:
        return [Interval(None, None, f"is withheld: one {noun} shows no spread")] * len(statistics)
    with _libraries().limit(limits=1):  # on a busy machine, BLAS threads wait more than they work
        if scoring.intervals.method == "jackknife":
            found = jackknife.bounds(groups, statistics, scoring.level, pooled)
        else:
            drawn = bootstrap.replicates(groups, statistics, scoring.bootstrap, pooled)
            found = [bootstrap.percentiles(v, scoring.level) for v in drawn[0] - drawn[1:].sum(0)]
    return [
        Interval(None, None, f"is withheld: {each}")
        if isinstance(each, str)
        else Interval(*each, _problem(groups, statistic, *each, noun))
        for statistic, each in zip(statistics, found, strict=True)
    ]


def _problem(
    groups: Groups, statistic: Statistic, low: float, high: float, noun: str
) -> str | None:
    count = jackknife.Footing.of(groups, statistic).clusters
    if count < FEWEST_SUBJECTS:
        return f"rests on only {count} {noun}{'s' * (count != 1)}, too few to tell"
    if high - low < 1e-12:
        return "has no width"
    values = [
        float(score(each.tables[0] @ each.sizes, [statistic])[0])
        if statistic.convention.pooling == "pooled"
        else bootstrap.mean_of_subjects(each, statistic)
        for each in groups.sides
    ]
    estimate = values[0] - sum(values[1:])
    return None if low - 1e-12 <= estimate <= high + 1e-12 else "excludes its estimate"
