"""Metrics of probabilities. None repairs a vector."""

from itertools import permutations

import numpy as np

from studylock.pipeline.metrics.tallies import count
from studylock.pipeline.stats.metric import defines, of_weights
from studylock.pipeline.stats.rankings import PrecisionRecall, Roc
from studylock.pipeline.stats.sample import Sample, ranks
from studylock.pipeline.stats.weighted import Average, Mean, Weighted
from studylock.specs.scoring import Convention

valid_vectors = count("valid probability vectors", lambda s: s.valid, "higher", "validity")
invalid_vectors = count("invalid probability vectors", lambda s: ~s.valid, "lower", "validity")
rounded_vectors = count(
    "invalid vectors that rounding to two decimals would explain",
    lambda s: ~s.valid & s.explained_by_rounding,
    "neither",
    "validity",
)
argmax_disagreements = count(
    "valid vectors whose argmax is not the native choice",
    lambda s: s.argmax != s.choice,
    "lower",
    "vector",
)


@of_weights(
    "right argmaxes / valid vectors; the first label wins a tie",
    "vector",
    form="share",
    better="higher",
)
def argmax_accuracy(sample: Sample, _: Convention) -> Mean:
    return Mean(sample.argmax == sample.truth)


@of_weights(
    "true labels among the k likeliest / valid vectors",
    "vector",
    "k",
    form="share",
    better="higher",
)
def top_k_accuracy(sample: Sample, convention: Convention) -> Mean:
    vectors = sample.ranking_scores
    true = np.take_along_axis(vectors, sample.truth[:, None], 1)
    # As in scikit-learn, where the later label wins a tie unless there are only two.
    order = np.arange(len(sample.labels)) - sample.truth[:, None]
    wins_a_tie = order > 0 if len(sample.labels) > 2 else order < 0
    return Mean(((vectors > true) | ((vectors == true) & wins_a_tie)).sum(1) < convention.k)


@of_weights(
    "the mean over units of the sum over labels of (p − [label is true])²",
    *("vector", "columns"),
    limits=(0, 2),
    better="lower",
)
def brier(sample: Sample, convention: Convention) -> Mean:
    if convention.columns == "one" and len(sample.labels) == 2:
        return Mean((sample.vectors[:, 1] - sample.truth) ** 2)
    true = sample.true_probability
    return Mean(np.maximum(sample.sum_of_squares - true**2, 0) + (1 - true) ** 2)


@of_weights(
    "the mean of −log max(p of the true label, floor)",
    *("vector", "floor", "base", "renormalise"),
    limits=(0, np.inf),
    better="lower",
)
def nll(sample: Sample, convention: Convention) -> Mean:
    floor = convention.floor
    true = np.maximum(sample.true_probability, floor)
    if convention.renormalise:
        true = np.minimum(true, 1 - floor) / sample.vectors.clip(floor, 1 - floor).sum(1)
    with np.errstate(divide="ignore"):
        losses = 0.0 - np.log(true)
    return Mean(losses if convention.base == "e" else losses / np.log(int(convention.base)))


@defines(
    "valid vectors whose true label's probability is below the NLL's floor",
    needs="vector",
    conventions=("floor",),
    form="count",
    better="neither",
)
def nll_floored(sample: Sample, convention: Convention) -> int:
    return int(np.sum(sample.true_probability < convention.floor))


def _ranked(sample: Sample, convention: Convention) -> list[int]:
    if convention.label:
        return [sample.labels.index(each) for each in convention.label]
    return [1] if len(sample.labels) == 2 else list(range(len(sample.labels)))


def _mean_of(curves: list[Weighted], sample: Sample) -> Weighted:
    return curves[0] if len(curves) == 1 else Average(curves, len(sample))


@of_weights(
    "the AUROC of the second label's probability, or of a log's `positive` one; with more labels, "
    "the one-against-rest mean",
    *("vector", "against", "label"),
    better="higher",
)
def roc_auc(sample: Sample, convention: Convention) -> Weighted:
    vectors, truth, labels = sample.ranking_scores, sample.truth, _ranked(sample, convention)
    if convention.against == "rest" or len(labels) == 1:
        return _mean_of([Roc(ranks(vectors[:, each]), truth == each) for each in labels], sample)
    ranked = {each: ranks(vectors[:, each]) for each in np.intersect1d(labels, truth).tolist()}
    curves: list[Weighted] = [
        Roc(ranked[a], truth == a, np.isin(truth, (a, b))) for a, b in permutations(ranked, 2)
    ]
    return _mean_of(curves or [Roc(ranks(vectors[:, 0]), truth == truth[0])], sample)


@of_weights(
    "the area under the stepwise precision–recall curve, as in scikit-learn; with more than two "
    "labels, the mean of each one's",
    *("vector", "label"),
    better="higher",
)
def average_precision(sample: Sample, convention: Convention) -> Weighted:
    vectors, labels = sample.ranking_scores, _ranked(sample, convention)
    return _mean_of(
        [PrecisionRecall(ranks(vectors[:, at]), sample.truth == at) for at in labels], sample
    )
