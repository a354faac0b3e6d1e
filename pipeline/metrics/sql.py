"""What a metric's SQL is written with. The report's page applies the same filters as DuckDB."""

from dataclasses import dataclass
from typing import NamedTuple

from studylock.specs.scoring import Convention
from studylock.warehouse.quoting import listed, literal

ROW_COUNT = "count(*)"


class Filter(NamedTuple):
    """The page is given each `column` as DuckDB works it out, so it only has to compare."""

    column: str
    """Any SQL expression."""
    values: tuple[str | int, ...]
    sql: str


AnyOf = list[tuple[Filter, ...]]
"""A row must pass all the filters of any one item."""
EVERY: AnyOf = [()]


def among(column: str, *values: str) -> Filter:
    test = f"IN {listed(values)}" if values[1:] else f"= {literal(values[0])}"
    return Filter(column, values, f"{column} {test}")


def holds(test: str) -> Filter:
    return Filter(test, (True,), test)


def fails(test: str) -> Filter:
    return Filter(test, (False,), f"NOT {test}")


def double(value: float | None) -> str:
    """With an exponent, DuckDB reads the very same double, and no decimal."""
    text = repr(float(value or 0))
    return text if "e" in text else f"{text}e0"


@dataclass(frozen=True)
class Columns:
    """One model's columns in the view `decisions`."""

    convention: Convention
    labels: tuple[str, ...]
    """The labels that the metric was given."""
    answer: str
    """The expression for the answer that is scored."""
    prefix: str
    """`other_` for the second model of a comparison."""

    def __getitem__(self, name: str) -> str:
        return self.prefix + name

    @property
    def answered(self) -> list[Filter]:
        return [holds(f"{self.answer} IS NOT NULL")]

    @property
    def correct(self) -> str:
        if self.answer == self["choice"]:
            return self["correct"]
        return f"coalesce({self.answer} = truth, false)"


def share(test: str) -> str:
    return f"avg({test}::INTEGER)"


def share_correct(columns: Columns) -> str:
    return share(columns.correct)
