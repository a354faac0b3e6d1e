"""A gate's Great Expectations suite. Its facts come from SQL, and each expectation is a comparison.

Great Expectations passes over missing values and passes on no rows. A Suite does neither.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import Any, Literal

import great_expectations.expectations as gxe
from great_expectations.expectations.row_conditions import Column

from studylock.checks import validating
from studylock.checks.findings import Rule
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.quoting import listed, literal

Pair = tuple[str | int | None, str | int | None]
HAS_ROWS = Rule("has_rows", "A suite must have facts to judge.", "Fix its query, or the evidence.")
STATED = None
Only = Sequence[str] | Literal[True] | None
"""What a column holds in the rows that an expectation is for. STATED is anything but NULL."""


@dataclass(frozen=True)
class Unmet:
    rule: Rule
    description: str
    found: str
    count: int
    rows: dict[int, Row]
    """By their position in the facts."""
    columns: list[str]
    """The columns that the expectation compares."""
    sql: str


@dataclass(frozen=True)
class Validation:
    name: str
    _suite: Any = field(repr=False, compare=False)
    _result: Any = field(repr=False, compare=False)
    met: list[tuple[Rule, str]]
    unmet: list[Unmet]

    @property
    def suite(self) -> dict[str, Any]:
        """This and `result` are in Great Expectations' own formats, which are slow to make."""
        return dict(self._suite.to_json_dict())

    @property
    def result(self) -> dict[str, Any]:
        # A validation's meta has times and random ids, but exports must be reproducible.
        return dict(self._result.to_json_dict(), meta=dict(self._suite.meta))


class Suite:
    def __init__(self, name: str, says: str, facts: str, in_order: bool = False) -> None:
        """`facts` is a query. It becomes the view `facts.NAME`, sorted unless it is `in_order`."""
        self.name, self._says, self._facts = name, says, facts
        self.query = f"SELECT * FROM facts.{name}" + ("" if in_order else " ORDER BY ALL")
        self._expectations: list[tuple[Rule, Any, str]] = []
        """Each has its rule, and SQL that lists the offending rows for a finding."""

    def rows(self, rule: Rule, says: str, count: int, **only: Only) -> None:
        self._add(rule, says, gxe.ExpectTableRowCountToEqual, "true", only, value=count)

    def covers(self, rule: Rule, says: str, column: str, values: Sequence[str]) -> None:
        kind = gxe.ExpectColumnDistinctValuesToEqualSet
        self._add(rule, says, kind, "true", {}, column=column, value_set=list(values))

    def unique(self, rule: Rule, says: str, *columns: str) -> None:
        kind = gxe.ExpectCompoundColumnsToBeUnique
        self._add(rule, says, kind, "true", {}, column_list=list(columns))

    def equal(self, rule: Rule, says: str, a: str, b: str, **only: Only) -> None:
        kind = gxe.ExpectColumnPairValuesToBeEqual
        self._pair(rule, says, kind, f"({a} = {b}) IS NOT TRUE", only, a, b)

    def at_least(self, rule: Rule, says: str, a: str, b: str, **only: Only) -> None:
        kind = gxe.ExpectColumnPairValuesAToBeGreaterThanB
        self._pair(rule, says, kind, f"({a} >= {b}) IS NOT TRUE", only, a, b, or_equal=True)

    def paired(self, rule: Rule, says: str, a: str, b: str, pairs: Sequence[Pair]) -> None:
        """For every row, since this expectation ignores a row condition. A pair may hold None."""
        allowed = ", ".join(f"[{_text(first)}, {_text(second)}]" for first, second in pairs)
        kind = gxe.ExpectColumnPairValuesToBeInSet
        breaks = f"NOT list_contains([{allowed}], [{a}::TEXT, {b}::TEXT])"
        self._pair(rule, says, kind, breaks, {}, a, b, value_pairs_set=list(pairs))

    def between(
        self, rule: Rule, says: str, column: str, low: float, high: float | None, **only: Only
    ) -> None:
        kind = gxe.ExpectColumnValuesToBeBetween
        above = "" if high is None else f" OR {column} > {high}"
        breaks = f"({column} < {low}{above})"
        self._add(rule, says, kind, breaks, only, column=column, min_value=low, max_value=high)
        says, kind = f"The fact `{column}` is never missing.", gxe.ExpectColumnValuesToNotBeNull
        self._add(rule, says, kind, f"{column} IS NULL", only, column=column)

    def _pair(
        self, rule: Rule, says: str, kind: Any, breaks: str, only: Any, a: str, b: str, **more: Any
    ) -> None:
        columns = {"column_A": a, "column_B": b, "ignore_row_if": "neither"}
        self._add(rule, says, kind, breaks, only, **columns, **more)

    def _add(
        self, rule: Rule, says: str, kind: Any, breaks: str, only: dict[str, Only], **arguments: Any
    ) -> None:
        if [] in only.values():
            return  # the protocol has no such rows
        tests = [_row_condition(column, values) for column, values in only.items()]
        if tests:
            arguments["row_condition"] = reduce(and_, (condition for condition, _ in tests))
        expectation = kind(description=says, meta={"rule": rule.name}, **arguments)
        where = " AND ".join([*(sql for _, sql in tests), breaks]).removesuffix(" AND true")
        listing = f"SELECT * FROM facts.{self.name} WHERE {where}"
        self._expectations.append((rule, expectation, listing))

    def validate(self, warehouse: Warehouse, every_row: bool) -> Validation:
        counting = gxe.ExpectTableRowCountToEqual, gxe.ExpectColumnDistinctValuesToEqualSet
        if not any(isinstance(expectation, counting) for _, expectation, _ in self._expectations):
            kind = gxe.ExpectTableRowCountToBeBetween
            self._add(HAS_ROWS, "There is at least one row.", kind, "true", {}, min_value=1)
        warehouse.db.execute(f"CREATE VIEW facts.{self.name} AS {self._facts}")
        frame = warehouse.db.execute(self.query).df()
        suite, validation, results = validating.validate(
            frame,
            [expectation for _, expectation, _ in self._expectations],
            "COMPLETE" if every_row else "SUMMARY",
            name=self.name,
            notes=self._says,
            meta={"query": self.query},
        )
        met, unmet = [], []
        for (rule, expectation, sql), result in zip(self._expectations, results, strict=True):
            if result.success:
                met.append((rule, expectation.description))
            else:
                unmet.append(_unmet(rule, expectation, result.result, frame, sql))
        return Validation(self.name, suite, validation, met, unmet)


def _unmet(rule: Rule, expectation: Any, result: dict[str, Any], frame: Any, sql: str) -> Unmet:
    index = result.get("unexpected_index_list") or result.get("partial_unexpected_index_list") or []
    named = (getattr(expectation, key, None) for key in ("column", "column_A", "column_B"))
    found = f"{result['observed_value']!s:.200}" if "observed_value" in result else "other values"
    count, failed = result.get("unexpected_count") or 1, frame.loc[index].astype(object)
    rows = failed.where(failed.notna(), None).to_dict("index")
    return Unmet(rule, expectation.description, found, count, rows, list(filter(None, named)), sql)


def _row_condition(column: str, values: Only) -> tuple[Any, str]:
    """The condition for Great Expectations, and the same in SQL."""
    if values is None:
        return Column(column).is_not_null(), f"{column} IS NOT NULL"
    if values is True:
        return Column(column) == values, column
    return Column(column).is_in(list(values)), f"{column} IN {listed(values)}"


def _text(value: object) -> str:
    return "NULL" if value is None else literal(str(value))
