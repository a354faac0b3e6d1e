"""What `check` says of each number."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from studylock.checks.claims.outcome import Outcome
from studylock.checks.manuscripts.documents import Spot

Verdict = Literal["right", "wrong", "not_checked"]


@dataclass(frozen=True)
class Number:
    verdict: Verdict
    file: str
    line: int
    printed: str
    recomputed: str | None = None
    quantity: str | None = None
    """What its headings or its sentence name."""
    reason: str | None = None
    """The likely cause of a wrong number, or why one is not checked."""

    @classmethod
    def at(
        cls, spot: Spot, verdict: Verdict, reason: str | None = None, outcome: Outcome | None = None
    ) -> "Number":
        place, printed = spot.place, " ".join(spot.text.split())
        found = (outcome.recomputed, outcome.evidence or None) if outcome else (None, None)
        return cls(verdict, place.path.as_posix(), place.line, printed, *found, reason)

    def in_short(self, datasets: list[str]) -> "Number":
        """Without the parts of a condition's name that are the same for all."""
        lone = (
            rf"(?<![\w/]){re.escape(datasets[0])}/(?=[\w.-]+/native)|" if len(datasets) == 1 else ""
        )
        quantity, reason = (
            text and re.sub(rf"{lone}/native\b", "", text) for text in (self.quantity, self.reason)
        )
        return replace(self, quantity=quantity, reason=reason)


@dataclass
class Checked:
    numbers: list[Number] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)
    """What was taken for truths and predictions, and which models and datasets there are."""
    saved: Path | None = None
    root: Path | None = None
    """What the saved study's commands need as --root."""

    def that_are(self, verdict: Verdict) -> list[Number]:
        return [number for number in self.numbers if number.verdict == verdict]

    @property
    def passed(self) -> bool:
        return bool(self.that_are("right")) and not self.that_are("wrong")
