"""Metrics of the grades that another tool gave. As written here, they run from 0 to 1."""

from dataclasses import replace
from typing import Any

import numpy as np

from studylock.pipeline.metrics.scales import in_points, rescaled
from studylock.pipeline.metrics.sql import double
from studylock.pipeline.stats.metric import SHARE, Metric, Needs, of_mean
from studylock.pipeline.stats.sample import Array, Sample, ratio
from studylock.specs.scoring import Convention
from studylock.specs.tasks import Scale


def _if_any_is_graded(sample: Sample, _: Convention) -> Sample:
    return sample.without_rows() if np.isnan(sample.score).all() else sample


def _of_ungraded_units(sample: Sample) -> Array:
    unit = _units(sample)[1]
    return np.asarray(np.bincount(unit, ~np.isnan(sample.score))[unit] == 0)


GRADES = Needs(("score",), _if_any_is_graded, wants="grades")
GRADED_UNITS = replace(
    GRADES,
    select=lambda sample, _: sample.take(~_of_ungraded_units(sample)),
    lacks=_of_ungraded_units,
    noun="grade",
)


def on_scale(scale: Scale) -> dict[str, Metric]:
    traits: dict[str, Any] = {"better": "higher", "limits": scale, "needs": GRADES}
    traits |= {"adapt": rescaled, **in_points(scale)}

    @of_mean(
        "the mean grade, where an answer with none gets the lowest",
        conventions=("scale",),
        title="Mean grade",
        aliases=("avg score", "average score", "score?", "win rate?"),
        sql=f"avg(coalesce(score, {double(scale[0]) if scale[0] else 0}))",
        **traits,
    )
    def mean_score(sample: Sample, _: Convention) -> Array:
        return np.nan_to_num(sample.score, nan=scale[0])

    @of_mean(
        "the mean over units of each one's mean grade, leaving out the answers with none",
        conventions=("scale", "failures"),
        spans_runs=True,
        rests_on="units",
        **traits | {"needs": GRADED_UNITS},
    )
    def mean_graded_score(sample: Sample, _: Convention) -> tuple[Array, Array]:
        unit, is_graded = _units(sample)[1], ~np.isnan(sample.score)
        return np.nan_to_num(sample.score), ratio(is_graded, np.bincount(unit, is_graded)[unit], 0)

    return {"mean_score": mean_score, "mean_graded_score": mean_graded_score}


def _units(sample: Sample) -> tuple[Array, Array]:
    """Each unit's first row, and each row's unit."""
    _, first, unit = np.unique(sample.units, return_index=True, return_inverse=True)
    return first, unit


def _with_enough_runs(sample: Sample, convention: Convention) -> Sample:
    """In one fold of a repeated k-fold, a unit has only some of the runs."""
    fewest = np.bincount(_units(sample)[1]).min() if len(sample) else 0
    return sample if fewest >= (convention.k or 1) else sample.without_rows()


@of_mean(
    "the chance that one of k of a unit's runs is right, estimated without bias",
    better="higher",
    limits=SHARE,
    needs=Needs(select=_with_enough_runs, wants="at least k runs"),
    conventions=("k", "estimator"),
    spans_runs=True,
    rests_on="units",
    title="pass@k",
    aliases=("pass",),
)
def pass_at_k(sample: Sample, convention: Convention) -> tuple[Array, Array]:
    """Each unit counts in its first row."""
    (first, unit), k = _units(sample), convention.k or 1
    runs, right = np.bincount(unit), np.bincount(unit, sample.correct)
    passes: Array
    if convention.estimator == "first":
        passes = np.bincount(unit, sample.correct & (sample.run < k)) > 0
    elif convention.estimator == "independent":
        passes = 1 - (1 - right / runs) ** k
    else:
        # The chance that each of k draws misses. Binomial coefficients would overflow.
        misses = np.ones(len(runs))
        for drawn in range(k):
            misses *= ratio(np.maximum(runs - right - drawn, 0), runs - drawn)
        passes = 1 - misses
    counted = np.zeros(len(sample), bool)
    counted[first] = True
    return passes[unit], counted
