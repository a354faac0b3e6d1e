"""Metrics of per-label counts. The last axis is the label, so one call scores every replicate."""

from typing import NamedTuple

import numpy as np

from studylock.pipeline.scoring.sample import NONE, Array, Sample
from studylock.specs.scoring import Convention


class Counts(NamedTuple):
    hits: Array
    chosen: Array
    support: Array

    @classmethod
    def of(cls, sample: Sample) -> "Counts":
        columns = (sample.truth[sample.correct], sample.choice[sample.choice != NONE], sample.truth)
        return cls(*(np.bincount(c, minlength=len(sample.labels)).astype(float) for c in columns))


def ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    result: Array = np.divide(
        top, bottom, out=np.full(np.shape(top), otherwise, float), where=bottom > 0
    )
    return result


def accuracy(counts: Counts, *_: object) -> Array:
    return ratio(counts.hits.sum(-1), counts.support.sum(-1))


def macro_f1(counts: Counts, convention: Convention, *_: object) -> Array:
    both = counts.chosen + counts.support
    scores: Array = 2 * counts.hits / np.maximum(both, 1)
    if convention.classes == "all":
        return np.asarray(scores.mean(-1))
    weights = counts.support if convention.classes == "weighted" else both > 0
    return ratio((scores * weights).sum(-1), weights.sum(-1))


def balanced_accuracy(counts: Counts, *_: object) -> Array:
    return ratio(ratio(counts.hits, counts.support, 0).sum(-1), (counts.support > 0).sum(-1))


def mcc(counts: Counts, *_: object) -> Array:
    size = counts.support.sum(-1)
    agreement = counts.hits.sum(-1) * size - (counts.chosen * counts.support).sum(-1)
    spreads = [size**2 - (each**2).sum(-1) for each in (counts.chosen, counts.support)]
    spreads[0] -= (size - counts.chosen.sum(-1)) ** 2  # no answer is a choice of its own
    return ratio(agreement, np.sqrt(spreads[0] * spreads[1]), 0)


def precision(counts: Counts, _: Convention, label: int) -> Array:
    return ratio(counts.hits[..., label], counts.chosen[..., label])


def recall(counts: Counts, _: Convention, label: int) -> Array:
    return ratio(counts.hits[..., label], counts.support[..., label])


def f1(counts: Counts, _: Convention, label: int) -> Array:
    return ratio(
        2 * counts.hits[..., label], counts.chosen[..., label] + counts.support[..., label]
    )


def subject_counts(sample: Sample) -> tuple[Array, Array, Array]:
    """The clusters that are present, with each one's right decisions and all its decisions."""
    sizes = np.bincount(sample.cluster)
    hits = np.bincount(sample.cluster[sample.correct], minlength=len(sizes))
    present = np.flatnonzero(sizes)
    return present, hits[present], sizes[present]


def subject_accuracies(sample: Sample) -> Array:
    _, hits, sizes = subject_counts(sample)
    return ratio(hits, sizes)
