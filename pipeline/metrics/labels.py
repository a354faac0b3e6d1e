"""Metrics of the choices, label by label."""

from functools import partial

import numpy as np

from studylock.pipeline.stats.counts import Counts, ratio
from studylock.pipeline.stats.metric import CHOOSING, Definition, of_counts, of_weights
from studylock.pipeline.stats.sample import NONE, Array, Sample
from studylock.pipeline.stats.weighted import Mean
from studylock.specs.scoring import Convention

MACRO = ("classes", "label")
_score = partial(of_counts, better="higher")


@_score("right decisions / decisions", form="share", rests_on="units")
def accuracy(counts: Counts, _: Convention) -> Array:
    return ratio(counts.hits.sum(-1), counts.support.sum(-1))


def _macro(top: Array, bottom: Array, counts: Counts, convention: Convention) -> Array:
    scores: Array = top / np.maximum(bottom, 1)
    if convention.classes == "all":
        return np.asarray(scores.mean(-1))
    present = counts.chosen + counts.support > 0
    weights = counts.support if convention.classes == "weighted" else present
    return ratio((scores * weights).sum(-1), weights.sum(-1))


@_score("the mean of each label's F1, where an undefined F1 is 0", *MACRO, biased=True)
def macro_f1(counts: Counts, convention: Convention) -> Array:
    return _macro(2 * counts.hits, counts.chosen + counts.support, counts, convention)


@_score("the mean of each label's precision, where an undefined one is 0", *MACRO, biased=True)
def macro_precision(counts: Counts, convention: Convention) -> Array:
    return _macro(counts.hits, counts.chosen, counts, convention)


@_score("the mean of each label's recall, where an undefined one is 0", *MACRO)
def macro_recall(counts: Counts, convention: Convention) -> Array:
    return _macro(counts.hits, counts.support, counts, convention)


@_score("the mean recall of the true labels")
def balanced_accuracy(counts: Counts, _: Convention) -> Array:
    return ratio(ratio(counts.hits, counts.support, 0).sum(-1), (counts.support > 0).sum(-1))


@_score("Matthews' correlation coefficient", limits=(-1, 1))
def mcc(counts: Counts, _: Convention) -> Array:
    size = counts.support.sum(-1)
    agreement = counts.hits.sum(-1) * size - (counts.chosen * counts.support).sum(-1)
    spreads = [size**2 - (each**2).sum(-1) for each in (counts.chosen, counts.support)]
    spreads[0] -= (size - counts.chosen.sum(-1)) ** 2  # no answer is a choice of its own
    return ratio(agreement, np.sqrt(spreads[0] * spreads[1]), 0)


@_score("Cohen's kappa between the truths and the choices", limits=(-1, 1))
def kappa(counts: Counts, _: Convention) -> Array:
    size, chance = counts.support.sum(-1), (counts.chosen * counts.support).sum(-1)
    return ratio(counts.hits.sum(-1) * size - chance, size**2 - chance)


def _of_label(formula: str, rests_on: str) -> Definition:
    return _score(formula, "zero_division", labels=1, rests_on=rests_on)


def _divided(top: Array, bottom: Array, convention: Convention) -> Array:
    return ratio(top, bottom, 0 if convention.zero_division == "0" else np.nan)


@_of_label("right choices of the label / choices of it", "chosen")
def precision(counts: Counts, convention: Convention, label: int) -> Array:
    return _divided(counts.hits[..., label], counts.chosen[..., label], convention)


@_of_label("right choices of the label / units that have it", "support")
def recall(counts: Counts, convention: Convention, label: int) -> Array:
    return _divided(counts.hits[..., label], counts.support[..., label], convention)


@_of_label("2 × precision × recall / (precision + recall)", "either")
def f1(counts: Counts, convention: Convention, label: int) -> Array:
    either = counts.chosen[..., label] + counts.support[..., label]
    return _divided(2 * counts.hits[..., label], either, convention)


@of_weights(
    "units that lack the label and were given another / units that lack it",
    *("choice", *CHOOSING),
    labels=1,
    rests_on="support",
    better="higher",
)
def specificity(sample: Sample, _: Convention, label: int) -> Mean:
    return Mean((sample.choice != label) & (sample.choice != NONE), sample.truth != label)
