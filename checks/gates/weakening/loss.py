"""Something that is no longer checked as it was."""

from collections.abc import Iterable
from typing import NamedTuple

from studylock.specs.protocol import Condition


class Loss(NamedTuple):
    names: tuple[str, ...]
    """What is lost, then any other name under which `revisions` may excuse it."""
    what: str


def names_of_rule(name: str, conditions: Iterable[Condition] = ()) -> tuple[str, ...]:
    parts = (part for condition in conditions for part in (condition.model, condition.dataset))
    return name, f"rules.{name}", *dict.fromkeys(parts)
