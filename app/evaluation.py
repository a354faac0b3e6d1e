"""What `studylock.evaluate` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pyarrow as pa

    from studylock.pipeline.evaluation.results import Evaluated

Format = Literal["table", "json", "csv", "markdown", "latex"]


@dataclass(frozen=True)
class Estimate:
    estimate: float | None
    """None where it is undefined, as a precision is for a label that is never chosen."""
    low: float | None
    high: float | None
    n: int
    sd: float | None
    """Among runs, or among what `among` names."""
    interval_problem: str | None
    """Why there is no interval, or why it cannot be relied on."""


@dataclass(frozen=True)
class Difference(Estimate):
    p_value: float | None
    """Two-sided, and not adjusted for other comparisons."""
    test: str | None


class Evaluation:
    """Some models' scores and differences. It prints as tables, also in a notebook."""

    def __init__(self, result: Evaluated, save: Callable[[Path], None]) -> None:
        self._result, self._save = result, save

    def score(
        self,
        metric: str,
        model: str | None = None,
        *,
        label: Any = None,
        k: int | None = None,
        where: Mapping[str, Any] | None = None,
        among: str | None = None,
    ) -> Estimate:
        """Any metric of the task. `where` picks a slice, and `among="folds"` takes their mean."""
        row = self._result.score(metric, model, _keys(label, k, where, among))
        return Estimate(**{field.name: row[field.name] for field in fields(Estimate)})

    def difference(
        self,
        metric: str,
        model: str,
        minus: str,
        *,
        label: Any = None,
        k: int | None = None,
        where: Mapping[str, Any] | None = None,
        among: str | None = None,
    ) -> Difference:
        """One model's score minus another's, on the same units, with its test."""
        row = self._result.difference(metric, model, minus, _keys(label, k, where, among))
        return Difference(**{field.name: row[field.name] for field in fields(Difference)})

    @cached_property
    def scores(self) -> pa.Table:
        """With the columns of the view of this name, as have the next three."""
        return self._table("scores")

    @cached_property
    def differences(self) -> pa.Table:
        return self._table("differences")

    @cached_property
    def slice_scores(self) -> pa.Table:
        return self._table("slice_scores")

    @cached_property
    def fold_scores(self) -> pa.Table:
        return self._table("fold_scores")

    def text(self, format: Format = "table") -> str:
        from studylock.reports.evaluation import FORMATS

        return FORMATS[format](self._result)

    def save(self, directory: str | Path) -> Path:
        """Make it a frozen, recorded study, which is ready for claims and `audit`."""
        self._save(Path(directory))
        return Path(directory)

    def __repr__(self) -> str:
        return self.text().rstrip()

    def _repr_html_(self) -> str:
        from studylock.reports.evaluation import as_html

        return as_html(self._result)

    def _table(self, view: str) -> pa.Table:
        from studylock.reports.evaluation import as_arrow

        return as_arrow(self._result, view)


def _keys(
    label: Any, k: int | None, where: Mapping[str, Any] | None, among: str | None
) -> dict[str, Any]:
    from studylock.pipeline.evaluation.items import text_of

    def texts(given: Any) -> list[str]:
        is_several = isinstance(given, Sequence) and not isinstance(given, str)
        return list(map(text_of, given if is_several else [given]))

    slices = {name: texts(values) for name, values in (where or {}).items()}
    return {
        "label": None if label is None else texts(label),
        "k": k,
        "where": slices or None,
        "among": among,
    }
