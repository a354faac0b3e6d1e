"""The points of the reliability, risk–coverage and ROC curves. Each takes only valid vectors."""

import numpy as np
import scipy

from studylock.pipeline.metrics.probabilities import ranking_scores
from studylock.pipeline.stats.sample import Array, Sample
from studylock.specs.scoring import Convention


def is_right(sample: Sample, convention: Convention) -> Array:
    """What calibration counts as a right decision."""
    chosen = sample.argmax if convention.calibration_choice == "argmax" else sample.choice
    return np.equal(chosen, sample.truth)


def ranking_confidence(sample: Sample) -> Array:
    return ranking_scores(sample, "confidence", "top_log_odds")


def edges_of(convention: Convention) -> Array:
    if convention.edges == "linspace":
        return np.linspace(0, 1, convention.bins + 1)
    # k / bins is the very double that "0.3" reads as; k * (1 / bins) may not be.
    return np.arange(convention.bins + 1) / convention.bins


def reliability(sample: Sample, convention: Convention) -> tuple[Array, Array, Array]:
    """For each bin, empty ones too: its size, its right decisions and its summed confidence."""
    inner_edges = edges_of(convention)[1:-1]
    index = np.digitize(sample.confidence, inner_edges, right=convention.closed == "right")
    sizes = np.bincount(index, minlength=convention.bins)
    hits = np.bincount(index[is_right(sample, convention)], minlength=convention.bins)
    parts = np.split(np.sort(sample.confidence), np.cumsum(sizes)[:-1])
    return sizes, hits, np.array([part.sum() for part in parts])


def risk_coverage(sample: Sample, convention: Convention) -> dict[str, Array]:
    wrong = ~is_right(sample, convention)
    thresholds, accepted, errors = _from_the_top(sample, ranking_confidence(sample), wrong)
    return {"threshold": thresholds, "coverage": accepted / len(sample), "risk": errors / accepted}


def roc(sample: Sample, label: int) -> dict[str, Array]:
    positive = sample.truth == label
    thresholds, accepted, hits = _from_the_top(sample, ranking_scores(sample)[:, label], positive)
    return {
        "threshold": thresholds,
        "recall": hits / positive.sum(),
        "precision": hits / accepted,
        "false_positive_rate": (accepted - hits) / (~positive).sum(),
    }


def _from_the_top(sample: Sample, scores: Array, marked: Array) -> tuple[Array, Array, Array]:
    """Each observed score as a probability, with the rows and the marked rows that reach it."""
    thresholds, sizes = np.unique(scores, return_counts=True)
    reaching = marked.sum() - np.searchsorted(np.sort(scores[marked]), thresholds)
    if not np.isnan(sample.top_log_odds).all():
        thresholds = scipy.special.expit(thresholds)
    return thresholds[::-1], np.cumsum(sizes[::-1]), reaching[::-1]
