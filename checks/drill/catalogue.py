"""The list of changes that a drill makes. A function's docstring is its name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from studylock.checks.drill.copy import Copy

Plant = Callable[[Copy], object]


@dataclass(frozen=True)
class Change:
    name: str
    plant: Plant
    gate: str | None
    """The gate that must catch it, "verify" if only that command can, or None if it is harmless."""
    before: Plant | None = None
    """Sets the scene, before the commit that `--against` compares with."""

    @property
    def rank(self) -> int:
        """In the order of the gates, with the harmless last."""
        return [*get_args(Catcher), None].index(self.gate)


CHANGES: list[Change] = []
Catcher = Literal[
    "protocol",
    "evidence",
    "benchmark",
    "folds",
    "probabilities",
    "reproduction",
    "requests",
    "claims",
    "rules",
    "history",
    "verify",
]


def caught_by(gate: Catcher | None, before: Plant | None = None) -> Callable[[Plant], Plant]:
    def register(plant: Plant) -> Plant:
        CHANGES.append(Change((plant.__doc__ or plant.__name__).rstrip("."), plant, gate, before))
        return plant

    return register


harmless = caught_by(None)
