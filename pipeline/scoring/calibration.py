"""Metrics of probabilities. Each takes a sample of valid vectors, and none repairs one."""

import numpy as np

from studylock.pipeline.scoring.sample import Array, Sample, mean, total
from studylock.specs.scoring import Convention


def right(sample: Sample, convention: Convention) -> Array:
    chosen = sample.argmax if convention.calibration_choice == "argmax" else sample.choice
    return np.equal(chosen, sample.truth)


def brier(sample: Sample, *_: object) -> float:
    true = sample.true_probability
    return mean(np.maximum(sample.sum_of_squares - true**2, 0) + (1 - true) ** 2)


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


def reliability(sample: Sample, convention: Convention) -> tuple[Array, Array, Array]:
    """For each bin, empty ones too: its size, its right decisions and its summed confidence."""
    bins = convention.bins
    # k / bins is the very double that "0.3" reads as; k * (1 / bins) may not be.
    edges = (
        np.arange(bins + 1) / bins if convention.edges == "exact" else np.linspace(0, 1, bins + 1)
    )
    side = "right" if convention.closed == "left" else "left"
    index = np.searchsorted(edges[1:-1], sample.confidence, side)  # type: ignore[call-overload]
    sizes = np.bincount(index, minlength=bins)
    hits = np.bincount(index[right(sample, convention)], minlength=bins)
    parts = np.split(np.sort(sample.confidence), np.cumsum(sizes)[:-1])
    return sizes, hits, np.array([part.sum() for part in parts])


def ece(sample: Sample, convention: Convention) -> float:
    _, hits, confidence = reliability(sample, convention)
    return total(np.abs(hits - confidence)) / len(sample)


def risk_coverage(sample: Sample, convention: Convention) -> tuple[Array, Array, Array]:
    """For each observed confidence, from the top down: it, the coverage and the risk."""
    thresholds, sizes = np.unique(sample.confidence, return_counts=True)
    wrong = np.sort(sample.confidence[~right(sample, convention)])
    errors = len(wrong) - np.searchsorted(wrong, thresholds)
    accepted = np.cumsum(sizes[::-1])
    return thresholds[::-1], accepted / len(sample), errors[::-1] / accepted


def aurc(sample: Sample, convention: Convention) -> float:
    _, coverage, risk = risk_coverage(sample, convention)
    return float((risk * np.diff(coverage, prepend=0)).sum())


def auroc(scores: Array, positive: Array) -> float:
    """The chance that a positive outranks a negative, with ties counting a half."""
    high, low = np.sort(scores[positive]), np.sort(scores[~positive])
    if not len(high) or not len(low):
        return np.nan
    doubled = np.searchsorted(low, high, "left").sum() + np.searchsorted(low, high, "right").sum()
    return float(doubled / (2 * len(high) * len(low)))


def confidence_auroc(sample: Sample, convention: Convention) -> float:
    return auroc(sample.confidence, right(sample, convention))


def roc_auc(sample: Sample, *_: object) -> float:
    vectors = sample.vectors
    labels = [1] if len(sample.labels) == 2 else range(len(sample.labels))
    return float(np.mean([auroc(vectors[:, label], sample.truth == label) for label in labels]))
