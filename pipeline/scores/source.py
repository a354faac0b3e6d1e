"""Where the scorer's decisions come from: a warehouse, or memory."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from studylock.pipeline.metrics import costs
from studylock.pipeline.scores.targets import NoSuchNumber, Slice
from studylock.pipeline.stats.sample import NONE, Array, Sample
from studylock.specs.protocol import Condition
from studylock.specs.tasks import Task

Columns = dict[str, tuple[str, Any]]
"""Each array's SQL, and what stands for NULL in it."""


class Source(ABC):
    versions_held = 4
    """How many earlier versions' decisions may be in memory at once."""

    @abstractmethod
    def decisions(self, condition: Condition) -> Sample:
        """In the order of their units."""

    @abstractmethod
    def labels(self, dataset: str) -> list[str]:
        """The frozen labels or, where a dataset lists none, those in any model's decisions."""

    @abstractmethod
    def values(self, dataset: str, attribute: str) -> list[str]:
        """The values that an attribute has."""

    @abstractmethod
    def attribute(self, condition: Condition, name: str) -> tuple[list[str], Array]:
        """An attribute's values, and each decision's position among them."""

    def earlier(self, version: int) -> "Source":
        raise NoSuchNumber("only a saved study has versions")

    def fact(self, dataset: str, where: Slice, aggregate: str) -> tuple[float, int]:
        """An aggregate in SQL over some of a dataset's units, and their number."""
        raise NoSuchNumber("only a saved study has facts about its dataset")


def sample_columns(task: Task) -> Columns:
    columns: Columns = {
        "in_benchmark": ("in_benchmark", False),
        "fold": ("fold::INTEGER", np.int32(NONE)),
        "answered": ("choice_code >= 0 OR prediction NOTNULL", False),
    }
    numbers = dict.fromkeys(costs.COLUMNS, "number")
    codes = dict.fromkeys(("truth", "choice") if task.has_choices else (), "label")
    for name, kind in {**numbers, **codes, **task.fields}.items():
        columns[name] = {
            "label": (f"{name}_code", np.int32(NONE)),
            "number": (f"try_cast({name} AS DOUBLE)", np.nan),
        }.get(str(kind), (name, np.array("", object)))
    if "choice" in columns:
        columns["correct"] = ("choice_code = truth_code", False)
    return {**columns, **task.columns}


def both_probabilities(columns: dict[str, Array], rows: Array) -> Array:
    """With two labels, a choice and its confidence are a whole vector."""
    places = np.searchsorted(columns["row"], rows)
    chosen = columns["confidence"][places]
    pair = np.column_stack([chosen, (1 - chosen).round(15)])
    return np.where(columns["choice"][places, None] == 0, pair, pair[:, ::-1])
