"""Metrics of per-label counts. These have intervals."""

import numpy as np

from studylock.pipeline.scoring.counts import Counts, ratio
from studylock.pipeline.scoring.metrics import of_counts
from studylock.pipeline.scoring.sample import Array
from studylock.specs.scoring import Convention


@of_counts("right decisions / decisions", form="share", rests_on="units")
def accuracy(counts: Counts, _: Convention) -> Array:
    return ratio(counts.hits.sum(-1), counts.support.sum(-1))


@of_counts("the mean of each label's F1, where an undefined F1 is 0", "classes")
def macro_f1(counts: Counts, convention: Convention) -> Array:
    both = counts.chosen + counts.support
    scores: Array = 2 * counts.hits / np.maximum(both, 1)
    if convention.classes == "all":
        return np.asarray(scores.mean(-1))
    weights = counts.support if convention.classes == "weighted" else both > 0
    return ratio((scores * weights).sum(-1), weights.sum(-1))


@of_counts("the mean recall of the true labels")
def balanced_accuracy(counts: Counts, _: Convention) -> Array:
    return ratio(ratio(counts.hits, counts.support, 0).sum(-1), (counts.support > 0).sum(-1))


@of_counts("Matthews' correlation coefficient", limits=(-1, 1))
def mcc(counts: Counts, _: Convention) -> Array:
    size = counts.support.sum(-1)
    agreement = counts.hits.sum(-1) * size - (counts.chosen * counts.support).sum(-1)
    spreads = [size**2 - (each**2).sum(-1) for each in (counts.chosen, counts.support)]
    spreads[0] -= (size - counts.chosen.sum(-1)) ** 2  # no answer is a choice of its own
    return ratio(agreement, np.sqrt(spreads[0] * spreads[1]), 0)


@of_counts("right choices of the label / choices of it", labels=1, rests_on="chosen")
def precision(counts: Counts, _: Convention, label: int) -> Array:
    return ratio(counts.hits[..., label], counts.chosen[..., label])


@of_counts("right choices of the label / units that have it", labels=1, rests_on="support")
def recall(counts: Counts, _: Convention, label: int) -> Array:
    return ratio(counts.hits[..., label], counts.support[..., label])


@of_counts("2 × precision × recall / (precision + recall)", labels=1, rests_on="either")
def f1(counts: Counts, _: Convention, label: int) -> Array:
    return ratio(
        2 * counts.hits[..., label], counts.chosen[..., label] + counts.support[..., label]
    )
