"""Metrics of each subject's accuracy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from studylock.pipeline.metrics.answers import CHOOSING, count, scored_answers, where
from studylock.pipeline.metrics.sql import holds
from studylock.pipeline.stats.metric import SHARE, Metric, Needs, of_mean, sample_weights
from studylock.pipeline.stats.sample import Array, Sample, ratio
from studylock.specs.scoring import Convention


def _with_subjects(sample: Sample, convention: Convention) -> Sample:
    return scored_answers(sample, convention) if sample.subjects else sample.without_rows()


def _accuracies(sample: Sample, weights: Array | None = None) -> Array:
    """One for each subject that is present."""
    sizes = np.bincount(sample.cluster, weights)
    hits = np.bincount(
        sample.cluster, sample.correct if weights is None else sample.correct * weights
    )
    return np.asarray(hits[sizes > 0] / sizes[sizes > 0])


SUBJECTS = Needs(select=_with_subjects, wants="subjects")
TRAITS: dict[str, Any] = {"needs": SUBJECTS, "conventions": CHOOSING, "rests_on": "subjects"}


def _summary(formula: str, summarise: Callable[[Array], Any], **traits: Any) -> Metric:
    def value(sample: Sample, convention: Convention) -> Any:
        accuracies = _accuracies(sample, sample_weights(sample, convention))
        return summarise(accuracies) if len(accuracies) else np.nan

    traits |= TRAITS | {"limits": SHARE, "conventions": (*CHOOSING, "sample_weights")}
    return Metric(formula, value=value, **traits)


@of_mean(
    "the mean of each subject's accuracy", better="higher", limits=SHARE, always=True, **TRAITS
)
def subject_mean(sample: Sample, convention: Convention) -> tuple[Array, Array]:
    sizes = np.bincount(sample.cluster, sample_weights(sample, convention))[sample.cluster]
    return sample.correct, ratio(np.ones(len(sample)), sizes, 0)


subject_std = _summary(
    "the population standard deviation of subjects' accuracy", np.std, better="lower", always=True
)
subject_worst = _summary("the lowest accuracy of a subject", np.min, better="higher", always=True)
subject_best = _summary("the highest accuracy of a subject", np.max, better="higher")

_count = partial(count, sql_per="subject", needs=SUBJECTS, rests_on="subjects")
subjects_perfect = _count(
    "subjects with no error",
    lambda sample: _accuracies(sample) == 1,
    better="higher",
    always=True,
    sql_rows=lambda _: where(holds("accuracy = 1")),
)
subjects_gained = _count(
    "subjects on whom this model is more accurate than the other",
    lambda first, second: _accuracies(first) > _accuracies(second),
    better="higher",
    compares=True,
    sql_rows=lambda *_: where(holds("accuracy > other_accuracy")),
)
subjects_lost = _count(
    "subjects on whom this model is less accurate than the other",
    lambda first, second: _accuracies(first) < _accuracies(second),
    better="lower",
    compares=True,
    sql_rows=lambda *_: where(holds("accuracy < other_accuracy")),
)
