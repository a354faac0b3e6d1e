"""Answers that another tool has graded, from 0 to 1. There is no truth to compare them with."""

from dataclasses import replace

import numpy as np

from studylock.pipeline.metrics import answers, labels, subjects
from studylock.pipeline.stats.metric import SHARE, Metric, Needs, of_mean, of_rows
from studylock.pipeline.stats.sample import Array, Sample, mean
from studylock.pipeline.tasks import metrics_in
from studylock.specs.scoring import Convention
from studylock.specs.tasks import Task


def _if_any_is_graded(sample: Sample, _: Convention) -> Sample:
    return sample.without_rows() if np.isnan(sample.score).all() else sample


GRADES = Needs(("score",), _if_any_is_graded)


@of_mean(
    "the mean grade, where an answer with none counts as 0",
    better="higher",
    limits=SHARE,
    needs=GRADES,
    title="Mean grade",
    sql="avg(coalesce(score, 0))",
)
def mean_score(sample: Sample, _: Convention) -> Array:
    return np.nan_to_num(sample.score)


@of_rows(
    "the mean over units of each one's mean grade, leaving out the answers with none",
    better="higher",
    limits=SHARE,
    needs=GRADES,
    spans_runs=True,
)
def mean_graded_score(sample: Sample, _: Convention) -> float:
    graded = sample.take(~np.isnan(sample.score))
    units = np.unique(graded.units, return_inverse=True)[1]
    return mean(np.bincount(units, graded.score) / np.bincount(units))


def _without_partial_credit(metric: Metric) -> Metric:
    """An answer is right or wrong only where every grade is 0 or 1."""

    def select(sample: Sample, convention: Convention) -> Sample:
        if ((sample.score > 0) & (sample.score < 1)).any():
            return sample.without_rows()
        return metric.needs.select(sample, convention)

    return replace(metric, needs=replace(metric.needs, select=select))


OF_RIGHT_AND_WRONG = {"accuracy": labels.accuracy} | metrics_in(answers, subjects)

# Stored evidence has these stand-ins: the truth is `right`, and so is the choice at full marks.
TASK = Task(
    fields={"score": "number"},
    labels=["right", "wrong"],
    stand_ins={
        "truth": "'right'",
        "choice": "CASE WHEN {score} = 1 THEN 'right' WHEN {score} < 1 THEN 'wrong' END",
    },
    metrics={"mean_score": mean_score, "mean_graded_score": mean_graded_score}
    | {name: _without_partial_credit(metric) for name, metric in OF_RIGHT_AND_WRONG.items()},
    headline=("accuracy", "mean_score"),
    merit="coalesce(score, 0)",
    merit_in_words="A graded answer is fixed if its grade rose, and broken if it fell.",
)
