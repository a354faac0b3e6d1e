"""What every reader returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa

Floats = NDArray[np.float64]


@dataclass
class Population:
    """Units in the order in which models are fitted on them."""

    labels: list[str]
    units: list[str]
    subjects: list[str] | None
    """With none, each unit is its own cluster."""
    truths: list[str]
    """Each is a label, or else in the spelling in which its task stores it."""
    feature_names: list[str]
    features: Floats
    signals: Floats | None = None
    """Of shape (unit, time, channel)."""
    held_out: NDArray[np.bool_] | None = None
    """With a fixed split, the test units."""
    sources: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each source that was read."""
    cleaning: dict[str, int] = field(default_factory=dict)
    """How many items each cleaning rule removed or filled."""
    attributes: dict[str, "pa.Array"] = field(default_factory=dict)
    inputs: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def codes(self) -> NDArray[np.int64]:
        position = {label: index for index, label in enumerate(self.labels)}
        return np.array([position[truth] for truth in self.truths])

    @cached_property
    def targets(self) -> NDArray[Any]:
        """What a learner is fitted on: positions in the labels or, with none, the true numbers."""
        return self.codes if self.labels else np.array(self.truths, float)

    def tables(self) -> dict[str, "pa.Table"]:
        from studylock.warehouse.tables import TABLES

        size = len(self.units)
        cleaning = {**self.cleaning, "units kept": size}
        return {
            "sources": TABLES["sources"].of(
                {"path": list(self.sources), "sha256": list(self.sources.values())}
            ),
            "cleaning": TABLES["cleaning"].of(
                {"rule": list(cleaning), "count": [int(count) for count in cleaning.values()]}
            ),
            "units": TABLES["units"].of(
                {
                    "unit": self.units,
                    "position": np.arange(size),
                    "subject": self.subjects or [None] * size,
                    "truth": self.truths,
                    "held_out": np.ones(size, bool) if self.held_out is None else self.held_out,
                }
            ),
        }
