"""One condition's decisions as arrays. A label is its position in the frozen order."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from studylock.specs.scoring import Convention

Array = NDArray[Any]
NONE = -1


@dataclass(frozen=True)
class Sample:
    labels: list[str]
    subjects: list[str] | None
    """In natural order. With none, each unit is its own cluster."""
    runs: list[str]
    """Empty where the model is run once."""
    load_vectors: Callable[[Array], Array] = field(repr=False)
    load_log_odds: Callable[[Array], Array] | None = field(repr=False)
    """None unless the log has logits."""
    load_units: Callable[[Array], Array] = field(repr=False)
    row: Array
    cluster: Array
    run: Array
    in_benchmark: Array
    truth: Array
    choice: Array
    """NONE where there is no valid answer."""
    valid: Array
    argmax: Array
    confidence: Array
    top_log_odds: Array
    true_probability: Array
    sum_of_squares: Array
    explained_by_rounding: Array
    latency_s: Array
    cost_usd: Array
    input_tokens: Array
    output_tokens: Array
    score: Array
    """NaN where there is no grade."""
    kept_together: bool = False

    def __len__(self) -> int:
        return len(self.row)

    @property
    def vectors(self) -> Array:
        """Of shape (unit, label). Fetched on demand, since most metrics can do without."""
        return self.load_vectors(self.row)

    @property
    def ranking_scores(self) -> Array:
        """What orders the rows for each label. A softmax rounds large logits to the same 1."""
        return self.load_log_odds(self.row) if self.load_log_odds else self.vectors

    @property
    def ranking_confidence(self) -> Array:
        return self.top_log_odds if self.load_log_odds else self.confidence

    @property
    def units(self) -> Array:
        """A number for each row's unit, which is the same in all of a dataset's samples."""
        return self.load_units(self.row)

    @property
    def correct(self) -> Array:
        return np.equal(self.choice, self.truth)

    @cached_property
    def confidence_ranks(self) -> Array:
        return ranks(self.ranking_confidence)

    @property
    def each_run(self) -> list["Sample"]:
        return self._split if len(self.runs) > 1 and not self.kept_together else [self]

    def as_one_run(self) -> "Sample":
        """For a metric that sees all runs at once."""
        return replace(self, kept_together=True)

    @cached_property
    def _split(self) -> list["Sample"]:
        parts = rows_by_code(self.run, len(self.runs))
        return [
            replace(self.take(rows), runs=[name], run=np.broadcast_to(0, len(rows)))
            for name, rows in zip(self.runs, parts, strict=True)
        ]

    def take(self, rows: Array) -> "Sample":
        if rows.dtype == bool and rows.all():
            return self
        row = self.row[rows]
        # A column of one value takes no memory.
        taken: dict[str, Any] = {
            name: np.broadcast_to(v[:1], len(row)) if v.strides == (0,) and len(row) else v[rows]
            for name, v in self._arrays.items()
        }
        return replace(self, **taken)

    def followed_by(self, other: "Sample") -> "Sample":
        """As one run, in which the other's subjects are new ones."""
        if bool(self.load_log_odds) != bool(other.load_log_odds):
            return self._on_log_odds().followed_by(other._on_log_odds())

        def log_odds(rows: Array) -> Array:
            return np.asarray(np.concatenate([self.ranking_scores, other.ranking_scores])[rows])

        joined: dict[str, Any] = {
            name: np.concatenate([ours, getattr(other, name)])
            for name, ours in self._arrays.items()
        }
        joined["cluster"][len(self) :] += len(self.subjects or ())
        joined["row"] = np.arange(len(self) + len(other))
        return replace(
            self,
            **joined,
            load_vectors=lambda rows: np.concatenate([self.vectors, other.vectors])[rows],
            load_log_odds=log_odds if self.load_log_odds else None,
        )

    def _on_log_odds(self) -> "Sample":
        if self.load_log_odds:
            return self
        return replace(
            self,
            load_log_odds=lambda rows: logit(self.load_vectors(rows)),
            top_log_odds=logit(self.confidence),
        )

    def with_vectors(self, matrix: Array) -> "Sample":
        """As if these valid vectors had been given, one for each row."""
        return replace(
            self,
            load_vectors=lambda rows: matrix[np.searchsorted(self.row, rows)],
            load_log_odds=None,
            valid=np.broadcast_to(True, len(self)),
            argmax=matrix.argmax(1),
            confidence=matrix.max(1),
            true_probability=matrix[np.arange(len(self)), self.truth],
            sum_of_squares=(matrix**2).sum(1),
        )

    def choosing(self, convention: Convention) -> "Sample":
        """With the choices that a convention asks to be scored."""
        if convention.threshold is not None:
            # As the rest of another label's 0.7, a probability of 0.3 is a last bit too high.
            above = self.vectors[:, -1].round(14) > convention.threshold
            return replace(self, choice=np.where(self.valid, above.astype(int), NONE))
        return replace(self, choice=self.argmax) if convention.choice == "argmax" else self

    @property
    def _arrays(self) -> dict[str, Array]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: each for name, each in values.items() if isinstance(each, np.ndarray)}


def rows_by_code(codes: Array, count: int) -> list[Array]:
    """The positions of each code, in order."""
    ends = np.cumsum(np.bincount(codes, minlength=count))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def ranks(scores: Array) -> Array:
    """Each one's place among the distinct scores, from 0 for the highest."""
    order = np.argsort(scores)[::-1]
    ordered, found = scores[order], np.zeros(len(scores), np.int32)
    found[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int32)
    return found


def total(values: Array) -> float:
    """A sum that row order cannot move."""
    return float(np.sort(values).sum())


def mean(values: Array) -> float:
    return total(values) / len(values)
