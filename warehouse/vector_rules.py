"""The rules for probabilities, and what valid ones say. A matrix has a row for each vector.

The pandera model wraps these, and `evaluate` calls them directly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def is_finite(matrix: Matrix) -> Any:
    return np.isfinite(matrix).all(1)


def is_in_range(matrix: Matrix) -> Any:
    return ~((matrix < 0) | (matrix > 1)).any(1)


def sums_to_one(matrix: Matrix, tolerance: float) -> Any:
    # Rounded, or 0.99 would be 0.010000000000000009 from 1 and miss a tolerance of 0.01.
    with np.errstate(all="ignore"):
        return ~(np.abs(matrix.sum(1) - 1).round(12) > tolerance)


def of_vectors(matrix: Matrix, truth: Any, logits: Matrix | None) -> dict[str, Any]:
    """The derived columns of decisions with whole vectors."""
    positions, argmax = np.arange(len(matrix)), matrix.argmax(1)
    derived = {
        "argmax_code": argmax,
        "top_probability": matrix[positions, argmax],
        "true_probability": matrix[positions, truth],
        "sum_of_squares": np.einsum("ij,ij->i", matrix, matrix),
    }
    return derived if logits is None else derived | {"top_log_odds": log_odds(logits).max(1)}


def of_confidences(top: Any, truth: Any, choice: Any, labels: int) -> dict[str, Any]:
    """The same, where only the choice's probability is known."""
    derived = {"argmax_code": choice, "top_probability": top}
    if labels == 2:  # which makes it a whole vector
        rest = (1 - top).round(15)
        derived["true_probability"] = np.where(choice == truth, top, rest)
        derived["sum_of_squares"] = top**2 + rest**2
    return derived


def log_odds(logits: Matrix) -> Matrix:
    """Each label's against the rest. They order rows as a softmax would, without its rounding."""
    with np.errstate(all="ignore"):
        if logits.shape[1] == 2:
            return logits - logits[:, ::-1]
        rows, top = np.arange(len(logits)), logits.argmax(1)
        gaps = logits - logits[rows, top, None]
        powers = np.exp(gaps)
        odds = gaps - np.log(powers.sum(1, keepdims=True) - powers)
        gaps[rows, top] = -np.inf  # the subtraction above leaves nothing of a small rest
        odds[rows, top] = -np.logaddexp.reduce(gaps, axis=1)
    return np.asarray(odds)
