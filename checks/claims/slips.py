"""Common mistakes in scoring code, each modelled as a change to the decisions."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import linear_sum_assignment

from studylock.pipeline.metrics.answers import with_choices
from studylock.pipeline.metrics.probabilities import with_vectors
from studylock.pipeline.scores.samples import Samples
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.stats.sample import NONE, Sample

Slip = Callable[[Sample], Sample]
MOST_LABELS_TO_MATCH = 2_000
RENUMBERED = "the labels numbered in another order for the choices"


def _swapped(sample: Sample) -> Sample:
    answered = sample.take(sample.answered)
    return answered.with_columns(truth=answered.choice, choice=answered.truth)


def _from_choices(sample: Sample) -> Sample:
    answered = sample.take(sample.answered)
    return with_vectors(answered, np.equal.outer(answered.choice, range(len(sample.labels))) * 1.0)


def _renormalised(sample: Sample) -> Sample:
    if not sample.has("vectors"):
        return sample.without_rows()
    vectors = sample.vectors
    usable = (vectors >= 0).all(1) & (vectors.sum(1) > 0) & np.isfinite(vectors).all(1)
    return with_vectors(sample.take(usable), vectors[usable] / vectors[usable].sum(1)[:, None])


def _renumbered(order: Callable[[Sample], Iterable[int]]) -> Slip:
    return lambda sample: with_choices(sample, np.array([*order(sample), NONE])[sample.choice])


def _best_order(sample: Sample) -> list[int]:
    count, answered = len(sample.labels), sample.choice != NONE
    if count > MOST_LABELS_TO_MATCH:
        return list(range(count))
    confusion = np.zeros((count, count))
    np.add.at(confusion, (sample.choice[answered], sample.truth[answered]), 1)
    return list(linear_sum_assignment(confusion + np.eye(count) / 2 / count, maximize=True)[1])


SLIPS: list[tuple[str, Slip]] = [
    ("the truths and the choices swapped", _swapped),
    ("the choices in place of the probabilities", _from_choices),
    ("each vector divided by its sum", _renormalised),
    (RENUMBERED, _renumbered(_best_order)),
    (RENUMBERED, _renumbered(lambda sample: np.argsort(sample.labels))),
    (RENUMBERED, _renumbered(lambda sample: np.argsort(np.argsort(sample.labels)))),
]


class Slipped(Samples):
    def __init__(self, samples: Samples, slip: Slip) -> None:
        vars(self).update(vars(samples))  # so that nothing is fetched again
        self._slip = slip

    def of(self, target: Target) -> Sample:
        sample = super().of(target)
        return self._slip(sample) if len(sample) and sample.has("choice") else sample.without_rows()
