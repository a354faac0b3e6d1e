"""Curves of confidence. Each takes a sample of valid vectors."""

import numpy as np
from scipy.special import expit

from studylock.pipeline.stats.sample import Array, Sample
from studylock.specs.scoring import Convention


def right(sample: Sample, convention: Convention) -> Array:
    chosen = sample.argmax if convention.calibration_choice == "argmax" else sample.choice
    return np.equal(chosen, sample.truth)


def edges_of(convention: Convention) -> Array:
    # k / bins is the very double that "0.3" reads as; k * (1 / bins) may not be.
    bins = convention.bins
    return (
        np.arange(bins + 1) / bins if convention.edges == "exact" else np.linspace(0, 1, bins + 1)
    )


def reliability(sample: Sample, convention: Convention) -> tuple[Array, Array, Array]:
    """For each bin, empty ones too: its size, its right decisions and its summed confidence."""
    bins, edges = convention.bins, edges_of(convention)
    side = "right" if convention.closed == "left" else "left"
    index = np.searchsorted(edges[1:-1], sample.confidence, side)  # type: ignore[call-overload]
    sizes = np.bincount(index, minlength=bins)
    hits = np.bincount(index[right(sample, convention)], minlength=bins)
    parts = np.split(np.sort(sample.confidence), np.cumsum(sizes)[:-1])
    return sizes, hits, np.array([part.sum() for part in parts])


def risk_coverage(sample: Sample, convention: Convention) -> tuple[Array, Array, Array]:
    """For each observed confidence, from the top down: it, the coverage and the risk."""
    thresholds, sizes = np.unique(sample.ranking_confidence, return_counts=True)
    wrong = np.sort(sample.ranking_confidence[~right(sample, convention)])
    errors = len(wrong) - np.searchsorted(wrong, thresholds)
    accepted = np.cumsum(sizes[::-1])
    return (
        _as_probabilities(thresholds[::-1], sample),
        accepted / len(sample),
        errors[::-1] / accepted,
    )


def _as_probabilities(thresholds: Array, sample: Sample) -> Array:
    return expit(thresholds) if sample.load_log_odds else thresholds


def roc(sample: Sample, label: int) -> dict[str, Array]:
    """For each observed score, from the top down, with that as the threshold."""
    scores, positive = sample.ranking_scores[:, label], sample.truth == label
    thresholds, sizes = np.unique(scores, return_counts=True)
    hits = (positive.sum() - np.searchsorted(np.sort(scores[positive]), thresholds))[::-1]
    accepted = np.cumsum(sizes[::-1])
    return {
        "threshold": _as_probabilities(thresholds[::-1], sample),
        "recall": hits / positive.sum(),
        "precision": hits / accepted,
        "false_positive_rate": (accepted - hits) / (~positive).sum(),
    }


def auroc(scores: Array, positive: Array) -> float:
    """The chance that a positive outranks a negative, with ties counting a half."""
    high, low = np.sort(scores[positive]), np.sort(scores[~positive])
    if not len(high) or not len(low):
        return np.nan
    doubled = np.searchsorted(low, high, "left").sum() + np.searchsorted(low, high, "right").sum()
    return float(doubled / (2 * len(high) * len(low)))
