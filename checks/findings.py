"""What a gate is made of, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from studylock.specs.errors import Place
from studylock.warehouse.database import Warehouse
from studylock.warehouse.ids import Ids

SHOWN_ROWS = 5
RESTORE = "Restore evidence/ and protocol.lock from version control."
FIX_OR_AMEND = "Fix what breaks the rule. Relaxing it takes an amendment."
GateStatus = Literal["pass", "fail", "error", "not_applicable"]


@dataclass(frozen=True)
class Rule:
    name: str
    statement: str
    """What must hold."""
    next_step: str = RESTORE


@dataclass(frozen=True)
class Check:
    """One thing that a gate looked at. Its suite decides whether `found` is as `expected`."""

    rule: Rule
    item: str
    expected: str
    found: str | None
    place: Place | None = None
    sql: str | None = None
    count: int = 1
    rows: Sequence[str] = ()


@dataclass(frozen=True)
class Finding:
    gate: str
    status: Literal["fail", "error", "note"]
    message: str
    rule: str | None = None
    count: int | None = None
    rows: Sequence[str] = ()
    sql: str | None = None
    next_step: str | None = None
    place: Place | None = None


@dataclass(frozen=True)
class GateResult:
    gate: str
    statement: str
    status: GateStatus
    examined: int
    noun: str
    rules: list[Rule]
    findings: list[Finding]

    @property
    def tally(self) -> str:
        return (
            f"{self.examined:,} {self.noun.removesuffix('s') if self.examined == 1 else self.noun}"
        )

    @property
    def blocks(self) -> bool:
        return self.status not in ("pass", "not_applicable")


@dataclass
class Inspection:
    """Where a gate writes down what it expected and what it found."""

    warehouse: Warehouse
    ids: Ids
    examined: int = 0
    checks: list[Check] = field(default_factory=list)
    notes: list[tuple[str, Place | None]] = field(default_factory=list)

    def compare(self, rule: Rule, item: str, expected: object, found: object, **more: Any) -> None:
        self.checks.append(
            Check(rule, item, str(expected), None if found is None else str(found), **more)
        )

    def require(
        self, rule: Rule, item: str, wanted: str, holds: object, instead: object = None, **more: Any
    ) -> None:
        """For what cannot be put as two values that must be equal."""
        self.compare(rule, item, wanted, wanted if holds else instead, **more)

    def forbid(self, rule: Rule, item: str, sql: str, place: Place | None = None) -> None:
        """`sql` lists the offending rows."""
        sql = " ".join(line.strip() for line in sql.splitlines())
        self.offenders(rule, item, sql, place)

    def same_rows(
        self, rule: Rule, item: str, expected: str, found: str, place: Place | None = None
    ) -> None:
        """Two queries must give the same rows, each as often."""
        tally = f"""SELECT * EXCLUDE (surplus),
            CASE WHEN sum(surplus) < 0 THEN 'missing' ELSE 'not expected' END AS problem
            FROM (SELECT *, -1 AS surplus FROM ({expected}) UNION ALL SELECT *, 1 FROM ({found}))
            GROUP BY ALL HAVING sum(surplus) <> 0"""
        self.forbid(rule, item, tally, place)

    def offenders(self, rule: Rule, item: str, sql: str, place: Place | None = None) -> bool:
        count = self.warehouse.value(f"SELECT count(*) FROM ({sql}\n)")
        first = (
            self.warehouse.rows(f"FROM ({sql}\n) ORDER BY ALL LIMIT {SHOWN_ROWS}") if count else []
        )
        rows = [self.ids.row(row, item.partition("/")[0]) for row in first]
        self.compare(rule, item, 0, count, place=place, sql=sql, count=count, rows=rows)
        return bool(count)

    def note(self, message: str, place: Place | None = None) -> None:
        self.notes.append((message, place))


@dataclass(frozen=True)
class Gate:
    name: str
    statement: str
    noun: str
    """What it counts as examined."""
    inspect: Callable[[Any, Inspection], None]
    applies: Callable[[Any], object] = lambda _: True
    """False only when the protocol gives it nothing to do. Missing evidence is a failure."""
