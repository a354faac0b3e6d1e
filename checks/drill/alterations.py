"""The changes that a drill makes to its copy, faulty or harmless, and the result of each trial."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from studylock.checks.drill.copy import Copy

Plant = Callable[[Copy], object]


@dataclass(frozen=True)
class Alteration:
    name: str
    plant: Plant
    before: Plant | None = None
    """Sets the scene, before the commit that `--against` compares with."""


class Alterations(list[Alteration]):
    def add(self, plant: Plant, before: Plant | None = None) -> Plant:
        """A decorator. The function's docstring names the alteration."""
        self.append(Alteration((plant.__doc__ or plant.__name__).rstrip("."), plant, before))
        return plant

    def call(self, name: str, plant: Callable[..., object], *arguments: Any, **keys: Any) -> None:
        """For an alteration that is one call: `plant(copy, *arguments, **keys)`."""
        self.append(Alteration(name, lambda copy: plant(copy, *arguments, **keys)))

    def after(self, before: Plant) -> Callable[[Plant], Plant]:
        return partial(self.add, before=before)


NO_SUCH_PART = "this study has no such part"


@dataclass(frozen=True)
class Trial:
    name: str
    how: str
    result: str
    as_expected: bool = False
    harmless: bool = False
    tried: bool = True
