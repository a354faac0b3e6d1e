"""A gate's rules, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from studylock.specs.errors import Place

RESTORE = "Restore evidence/ and protocol.lock from version control."
FIX_OR_AMEND = "Fix what breaks the rule. Relaxing it takes an amendment."
GateStatus = Literal["pass", "fail", "error", "not_applicable"]


@dataclass(frozen=True)
class Rule:
    name: str
    statement: str
    """What must hold."""
    next_step: str = RESTORE
    lists_all: bool = False
    """Its finding shows every item that breaks it, and not only the first few."""
    sides: tuple[str, str] = ("expected", "found")
    """What a finding calls its two values."""


@dataclass(frozen=True)
class Check:
    """One thing that a gate looked at."""

    rule: Rule
    item: str
    expected: str
    found: str | None
    holds: bool = False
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
        noun = self.noun.removesuffix("s") if self.examined == 1 else self.noun
        return f"{self.examined:,} {noun}"

    @property
    def blocks(self) -> bool:
        return self.status not in ("pass", "not_applicable")
