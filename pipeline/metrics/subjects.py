"""Metrics of each subject's accuracy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from studylock.pipeline.metrics.tallies import count, of_pair
from studylock.pipeline.stats.counts import subject_accuracies
from studylock.pipeline.stats.metric import CHOOSING, Better, Metric, of_weights
from studylock.pipeline.stats.sample import Sample
from studylock.pipeline.stats.weighted import Mean
from studylock.specs.scoring import Convention


def _summary(formula: str, summarise: Callable[..., Any], better: Better) -> Metric:
    return Metric(
        formula,
        lambda sample, _: summarise(subject_accuracies(sample)),
        "subject",
        limits=(0, 1),
        better=better,
    )


@of_weights("the mean of each subject's accuracy", "subject", *CHOOSING, better="higher")
def subject_mean(sample: Sample, _: Convention) -> Mean:
    return Mean(sample.correct, 1 / np.bincount(sample.cluster)[sample.cluster])


subject_std = _summary("the population standard deviation of subjects' accuracy", np.std, "lower")
subject_worst = _summary("the lowest accuracy of a subject", np.min, "higher")
subject_best = _summary("the highest accuracy of a subject", np.max, "higher")
subjects_perfect = count(
    "subjects with no error", lambda s: subject_accuracies(s) == 1, "higher", "subject"
)
subjects_gained = of_pair(
    "subjects on whom this model is more accurate than the other",
    lambda a, b: subject_accuracies(a) > subject_accuracies(b),
    "higher",
    "subject",
)
subjects_lost = of_pair(
    "subjects on whom this model is less accurate than the other",
    lambda a, b: subject_accuracies(a) < subject_accuracies(b),
    "lower",
    "subject",
)
