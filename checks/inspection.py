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

NAMED = 8
Explain = Callable[[Rule, Row], Check]
"""Words for a row of facts that broke a rule. It has no say in the outcome."""


@dataclass
class Inspection:
    warehouse: Warehouse
    ids: Ids
    examined: int = 0
    checks: list[Check] = field(default_factory=list)
    validations: list[Validation] = field(default_factory=list)
    _notes: dict[tuple[str, Place | None], dict[str, None]] = field(default_factory=dict)

    def expect(self, suite: Suite, explain: Explain | None = None) -> None:
        """Great Expectations gives the outcome."""
        validation = suite.validate(self.warehouse, every_row=explain is not None)
        self.validations.append(validation)
        self.checks += (Check(rule, says, "met", "met", True) for rule, says in validation.met)
        explained = [each for each in validation.unmet if explain and each.rows]
        broken = [(at, each.rule, row) for each in explained for at, row in each.rows.items()]
        broken.sort(key=itemgetter(0))
        failed = [explain(rule, row) for _, rule, row in broken if explain]
        failed += (self._words(suite, each) for each in validation.unmet if each not in explained)
        self.checks += dict.fromkeys(replace(check, holds=False) for check in failed)

    def _words(self, suite: Suite, unmet: Unmet) -> Check:
        shown, first = ("condition", "unit", *unmet.columns), [*unmet.rows.values()][:SHOWN_ROWS]
        rows = tuple(
            self.ids.row(
                {key: row[key] for key in shown if key in row},
                str(row.get("condition")).partition("/")[0],
            )
            for row in first
        )
        item = some(dict.fromkeys(row.get("condition", suite.name) for row in first)) or suite.name
        says = f"that {unmet.says[0].lower()}{unmet.says[1:].rstrip('.')}"
        return Check(
            unmet.rule, item, says, unmet.found, sql=unmet.sql, count=unmet.count, rows=rows
        )

    def compare(self, rule: Rule, item: str, expected: object, found: object, **more: Any) -> None:
        same = found is not None and str(found) == str(expected)
        self.require(rule, item, str(expected), same, found, **more)

    def require(
        self, rule: Rule, item: str, wanted: str, holds: object, instead: object = None, **more: Any
    ) -> None:
        """For what cannot be put as two values that must be equal."""
        found = wanted if holds else None if instead is None else str(instead)
        self.checks.append(Check(rule, item, wanted, found, bool(holds), **more))

    def forbid(self, rule: Rule, item: str, sql: str, place: Place | None = None) -> None:
        """`sql` lists the offending rows."""
        self.checks.append(self.listing(rule, item, one_line(sql), place))

    def listing(self, rule: Rule, item: str, sql: str, place: Place | None = None) -> Check:
        count = self.warehouse.value(f"SELECT count(*) FROM ({sql}\n)")
        first = (
            self.warehouse.rows(f"FROM ({sql}\n) ORDER BY ALL LIMIT {SHOWN_ROWS}") if count else []
        )
        rows = tuple(self.ids.row(row, item.partition("/")[0]) for row in first)
        return Check(rule, item, "0", str(count), not count, place, sql, count or 1, rows)

    def note(self, message: str, place: Place | None = None, about: object = None) -> None:
        """Notes with the same message become one, whose {} names all that they are `about`."""
        self._notes.setdefault((message, place), {}).update({str(about): None} if about else {})

    @property
    def notes(self) -> list[tuple[str, Place | None]]:
        return [
            (message.replace("{}", some(names, NAMED), 1) if names else message, place)
            for (message, place), names in self._notes.items()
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
