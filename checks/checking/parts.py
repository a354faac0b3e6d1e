"""A table or a sentence of a manuscript, with what was found of its numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from studylock.checks.checking.numbers import Number
from studylock.checks.checking.unsaid import Judged
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.tables import TableNumber


@dataclass
class Part:
    """A table, or one number in prose."""

    entry: Keys | None = None
    """Its claim."""
    title: str = ""
    """Of its section."""
    context: str = ""
    """A table's caption, or what comes before a number in its paragraph."""
    verdicts: dict[Spot, Judged] = field(default_factory=dict)
    reasons: dict[Spot, str] = field(default_factory=dict)
    """Why each of its other numbers is tied to nothing."""
    cells: dict[Spot, TableNumber] = field(default_factory=dict)
    is_findable: bool = True
    """Whether a claim in a file could find the table, and read all of it."""
    anchor: Callable[[], tuple[str, list[Spot]]] | None = None
    """For a sentence: the words that find its number, and all the numbers that they find."""

    def numbers(self) -> Iterator[tuple[Spot, Number]]:
        for spot, (outcome, verdict, reason) in self.verdicts.items():
            yield spot, Number.at(spot, verdict, reason, outcome)
        for spot, reason in self.reasons.items():
            yield spot, Number.at(spot, "not_checked", reason)

    def doubt(self, spot: Spot, reason: str) -> None:
        self.verdicts[spot] = Judged(self.verdicts[spot].outcome, "not_checked", reason)

    def spots_that_are(self, verdict: str) -> list[Spot]:
        return [spot for spot, one in self.verdicts.items() if one.verdict == verdict]
