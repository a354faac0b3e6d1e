"""What a sample has of each label, and of each subject."""

from typing import NamedTuple

import numpy as np

from studylock.pipeline.stats.sample import NONE, Array, Sample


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


def subject_counts(sample: Sample) -> tuple[Array, Array, Array]:
    """The clusters that are present, with each one's right decisions and all its decisions."""
    sizes = np.bincount(sample.cluster)
    hits = np.bincount(sample.cluster[sample.correct], minlength=len(sizes))
    present = np.flatnonzero(sizes)
    return present, hits[present], sizes[present]


def subject_accuracies(sample: Sample) -> Array:
    _, hits, sizes = subject_counts(sample)
    return ratio(hits, sizes)
