"""Metrics of probabilities. None repairs a vector."""

from typing import Any

import numpy as np

from studylock.pipeline.scoring.calibration import auroc, reliability, right, risk_coverage
from studylock.pipeline.scoring.metrics import Definition, defines
from studylock.pipeline.scoring.metrics.tallies import count
from studylock.pipeline.scoring.sample import Sample, mean, total
from studylock.specs.scoring import Convention

valid_vectors = count("valid probability vectors", lambda s: s.valid, "validity")
invalid_vectors = count("invalid probability vectors", lambda s: ~s.valid, "validity")
rounded_vectors = count(
    "invalid vectors that rounding to two decimals would explain",
    lambda s: ~s.valid & s.explained_by_rounding,
    "validity",
)
argmax_disagreements = count(
    "valid vectors whose argmax is not the native choice", lambda s: s.argmax != s.choice, "vector"
)


def _of_vectors(formula: str, *conventions: str, **traits: Any) -> Definition:
    return defines(formula, needs="vector", conventions=conventions, **traits)


def _of_confidence(formula: str, *conventions: str) -> Definition:
    conventions = (*conventions, "calibration_choice")
    return defines(formula, needs="confidence", conventions=conventions, limits=(0, 1))


@_of_vectors(
    "right argmaxes / valid vectors; the first label wins a tie", limits=(0, 1), form="share"
)
def argmax_accuracy(sample: Sample, _: Convention) -> float:
    return float(np.mean(sample.argmax == sample.truth))


@_of_vectors("the mean over units of the sum over labels of (p − [label is true])²")
def brier(sample: Sample, _: Convention) -> float:
    true = sample.true_probability
    return mean(np.maximum(sample.sum_of_squares - true**2, 0) + (1 - true) ** 2)


@_of_vectors("the mean of −log max(p of the true label, floor)", "floor", "base", "renormalise")
def nll(sample: Sample, convention: Convention) -> float:
    floor = convention.floor
    true = np.maximum(sample.true_probability, floor)
    if convention.renormalise:
        true = np.minimum(true, 1 - floor) / sample.vectors.clip(floor, 1 - floor).sum(1)
    if not true.all():
        return np.inf
    return 0.0 - mean(np.log(true)) / (
        1 if convention.base == "e" else np.log(int(convention.base))
    )


@_of_vectors(
    "valid vectors whose true label's probability is below the NLL's floor", "floor", form="count"
)
def nll_floored(sample: Sample, convention: Convention) -> int:
    return int(np.sum(sample.true_probability < convention.floor))


@_of_vectors(
    "the AUROC of the second label's probability; with more labels, the one-against-rest mean",
    limits=(0, 1),
)
def roc_auc(sample: Sample, _: Convention) -> float:
    vectors = sample.vectors
    labels = [1] if len(sample.labels) == 2 else range(len(sample.labels))
    return float(np.mean([auroc(vectors[:, label], sample.truth == label) for label in labels]))


@_of_confidence(
    "the sum over confidence bins of (bin size / n) × |accuracy − mean confidence|",
    *("bins", "closed", "edges"),
)
def ece(sample: Sample, convention: Convention) -> float:
    _, hits, confidence = reliability(sample, convention)
    return total(np.abs(hits - confidence)) / len(sample)


@_of_confidence("the area under the stepwise risk–coverage curve, over every observed confidence")
def aurc(sample: Sample, convention: Convention) -> float:
    _, coverage, risk = risk_coverage(sample, convention)
    return float((risk * np.diff(coverage, prepend=0)).sum())


@_of_confidence("the AUROC of confidence for telling right decisions from wrong")
def confidence_auroc(sample: Sample, convention: Convention) -> float:
    return auroc(sample.confidence, right(sample, convention))
