"""What a gate is. The built-in ones always run, and a package's runs where a rule names it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alteration
from studylock.checks.inspection import Inspection
from studylock.specs.registry import built_in, lookup


@dataclass(frozen=True)
class Gate:
    statement: str
    noun: str
    """What it counts as examined."""
    inspect: Callable[[Context, Inspection], None]
    faults: Sequence[Alteration] = ()
    """What the drill plants, to prove that the gate can fail."""
    applies: Callable[[Context], object] = lambda _: True
    """False only when the protocol gives it nothing to do. Missing evidence is a failure."""
    reads_scores: bool = True
    """False lets the drill try it with no scoring first."""

    def __call__(self, context: Context, inspection: Inspection) -> None:
        if self.applies(context):
            self.inspect(context, inspection)


def built_in_gates() -> dict[str, Gate]:
    return {name: lookup("gates", name) for name in built_in("gates")}
