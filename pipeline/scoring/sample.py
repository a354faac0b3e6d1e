"""One condition's decisions as arrays. A label is its position in the frozen order."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studylock.specs.scoring import Convention

Array = NDArray[Any]
NONE = -1


@dataclass(frozen=True)
class Sample:
    labels: list[str]
    subjects: list[str] | None
    """In natural order. With none, each unit is its own cluster."""
    load_vectors: Callable[[Array], Array] = field(repr=False)
    row: Array
    cluster: Array
    in_benchmark: Array
    truth: Array
    choice: Array
    """NONE where there is no valid answer."""
    valid: Array
    argmax: Array
    confidence: Array
    true_probability: Array
    sum_of_squares: Array
    explained_by_rounding: Array
    latency_s: Array
    cost_usd: Array

    def __len__(self) -> int:
        return len(self.row)

    @property
    def vectors(self) -> Array:
        """Of shape (unit, label). Fetched on demand, since most metrics can do without."""
        return self.load_vectors(self.row)

    @property
    def correct(self) -> Array:
        return np.equal(self.choice, self.truth)

    def take(self, rows: Array) -> "Sample":
        if rows.dtype == bool and rows.all():
            return self
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {k: v[rows] for k, v in arrays.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def choosing(self, convention: Convention) -> "Sample":
        """With the choices that a convention asks to be scored."""
        if convention.threshold is not None:
            above = self.vectors[:, -1] > convention.threshold
            return replace(self, choice=np.where(self.valid, above.astype(int), NONE))
        return replace(self, choice=self.argmax) if convention.choice == "argmax" else self


def total(values: Array) -> float:
    """A sum that row order cannot move."""
    return float(np.sort(values).sum())


def mean(values: Array) -> float:
    return total(values) / len(values)
