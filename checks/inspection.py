"""Where a gate writes down what it expected and what it found."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from studylock.checks.findings import Check, Rule
from studylock.checks.suites import Suite, Unmet, Validation
from studylock.specs.errors import SHOWN_ROWS, Place, some
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import listed

NAMES_IN_A_NOTE = 8
Explain = Callable[[Rule, Row], Check]
"""Describes a row of facts that broke a rule. It cannot change the outcome."""


@dataclass
class Inspection:
    warehouse: Warehouse
    ids: Ids
    examined: int = 0
    checks: list[Check] = field(default_factory=list)
    validations: list[Validation] = field(default_factory=list)
    _notes: dict[tuple[str, Place | None, str | None], dict[str, None]] = field(
        default_factory=dict
    )

    def expect(self, suite: Suite, explain: Explain | None = None) -> None:
        """Validate a suite, and record a check for each of its expectations."""
        validation = suite.validate(self.warehouse, every_row=explain is not None)
        self.validations.append(validation)
        self.checks += (Check(rule, item, "met", "met", True) for rule, item in validation.met)
        rows, unexplained = [], []
        for unmet in validation.unmet:
            if explain and unmet.rows:
                rows += [(index, unmet.rule, row) for index, row in unmet.rows.items()]
            else:
                unexplained.append(unmet)
        failed = [explain(rule, row) for _, rule, row in sorted(rows, key=itemgetter(0)) if explain]
        failed += (self._describe(suite, unmet) for unmet in unexplained)
        self.checks += dict.fromkeys(replace(check, holds=False) for check in failed)

    def _describe(self, suite: Suite, unmet: Unmet) -> Check:
        shown, first = ("condition", "unit", *unmet.columns), [*unmet.rows.values()][:SHOWN_ROWS]
        rows = []
        for row in first:
            dataset = str(row.get("condition")).partition("/")[0]
            rows.append(self.ids.row({key: row[key] for key in shown if key in row}, dataset))
        item = some(dict.fromkeys(row.get("condition", suite.name) for row in first)) or suite.name
        wanted = f"that {unmet.description[0].lower()}{unmet.description[1:].rstrip('.')}"
        check = Check(unmet.rule, item, wanted, unmet.found, sql=unmet.sql, count=unmet.count)
        return replace(check, rows=tuple(rows))

    def compare(self, rule: Rule, item: str, expected: object, found: object, **more: Any) -> None:
        same = found is not None and str(found) == str(expected)
        self.require(rule, item, str(expected), same, found, **more)

    def require(
        self, rule: Rule, item: str, wanted: str, holds: object, instead: object = None, **more: Any
    ) -> None:
        """For what cannot be put as two values that must be equal."""
        otherwise = None if instead is None else str(instead)
        found = wanted if holds else otherwise
        self.checks.append(Check(rule, item, wanted, found, bool(holds), **more))

    def forbid(self, rule: Rule, item: str, sql: str, place: Place | None = None) -> None:
        """`sql` lists the offending rows."""
        self.checks.append(self.listing(rule, item, one_line(sql), place))

    def listing(self, rule: Rule, item: str, sql: str, place: Place | None = None) -> Check:
        count = self.warehouse.value(f"SELECT count(*) FROM ({sql}\n)")
        query = f"FROM ({sql}\n) ORDER BY ALL LIMIT {SHOWN_ROWS}"
        first = self.warehouse.rows(query) if count else []
        rows = tuple(self.ids.row(row, item.partition("/")[0]) for row in first)
        return Check(rule, item, "0", str(count), not count, place, sql, count or 1, rows)

    def note(
        self,
        message: str,
        place: Place | None = None,
        about: object = None,
        rule: str | None = None,
    ) -> None:
        """Notes with the same message become one, whose {} names all that they are `about`."""
        names = self._notes.setdefault((message, place, rule), {})
        if about:
            names[str(about)] = None

    @property
    def notes(self) -> list[tuple[str, Place | None, str | None]]:
        return [
            (
                message.replace("{}", some(names, NAMES_IN_A_NOTE), 1) if names else message,
                place,
                rule,
            )
            for (message, place, rule), names in self._notes.items()
        ]


def one_line(sql: str) -> str:
    return " ".join(line.strip() for line in sql.splitlines())


def mismatches(expected: str, found: str) -> str:
    """SQL for the rows that one query gives more often than another."""
    return one_line(
        f"""SELECT * EXCLUDE (surplus),
        CASE WHEN sum(surplus) < 0 THEN 'missing' ELSE 'not expected' END AS problem
        FROM (SELECT *, -1 AS surplus FROM ({expected}) UNION ALL SELECT *, 1 FROM ({found}))
        GROUP BY ALL HAVING sum(surplus) <> 0"""
    )


def in_each_run(runs: list[str], expected: str, columns: str, rows: str) -> str:
    """SQL for the mismatches of each run's `rows`, a FROM clause, in some columns."""
    if not runs:
        return mismatches(expected, f"SELECT {columns} {rows}")
    every = f"SELECT * FROM (SELECT unnest([{listed(runs)[1:-1]}]) AS run), ({expected})"
    return mismatches(every, f"SELECT run, {columns} {rows}")
