"""A number that has been worked out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import isfinite, sqrt
from statistics import pstdev, stdev
from typing import Any

from studylock.pipeline.stats.intervals import Span
from studylock.specs.quantities import Spread


@dataclass(frozen=True)
class Score:
    estimate: float | None = None
    """None where it is undefined, as over no rows."""
    low: float | None = None
    high: float | None = None
    n: int = 0
    interval_problem: str | None = None
    """Why the interval is withheld, or cannot be relied on."""
    missing: int = 0
    """The decisions that it leaves out for want of a value, with no leave from the protocol."""
    by_run: dict[str, float] = field(default_factory=dict)
    """Where there are several. A difference has them if its sides' runs can be matched."""
    out_of: int | None = None
    """For a proportion."""
    leeway: tuple[Span, Span] | None = None

    def spread(self, kind: Spread = "sd") -> float | None:
        values = list(self.by_run.values())
        if len(values) < 2 or not all(map(isfinite, values)):
            return None
        sd = (pstdev if kind == "population_sd" else stdev)(values)
        return sd / sqrt(len(values)) if kind == "se" else sd

    def row(self) -> dict[str, Any]:
        columns = ("estimate", "low", "high", "n", "interval_problem", "missing")
        return {name: getattr(self, name) for name in columns} | {"sd": self.spread()}


def run_by_run(scores: Sequence[Score], combine: Callable[[list[float]], Any]) -> dict[str, float]:
    """A score of one run goes with every run of the others. Other runs cannot be matched."""
    named = [each.by_run for each in scores if each.by_run]
    if not named or any(each.keys() != named[0].keys() for each in named):
        return {}
    return {
        run: float(combine([each.by_run.get(run, each.estimate or 0) for each in scores]))
        for run in named[0]
    }
