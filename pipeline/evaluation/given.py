"""The arguments of `evaluate`, each as an array, once they are seen to go together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from studylock.pipeline.evaluation.items import items_of, text_of
from studylock.pipeline.stats.sample import Array
from studylock.specs.errors import InputError, some

LONE_MODEL = "model"


@dataclass
class Argument:
    name: str
    """As the caller wrote it, for a message."""
    items: Array
    headings: list[str] | None
    """A data frame's names for its columns."""


@dataclass
class Given:
    truth: Argument | None = None
    predictions: dict[str, Argument] = field(default_factory=dict)
    probabilities: dict[str, Argument] = field(default_factory=dict)
    of_units: dict[str, Argument] = field(default_factory=dict)
    """Any subjects, weights and folds."""
    by: dict[str, Argument] = field(default_factory=dict)

    @property
    def models(self) -> list[str]:
        return list(self.predictions | self.probabilities)


def read_arguments(
    truth: Any, predictions: Any, probabilities: Any, by: Any, **of_units: Any
) -> Given:
    reader, given = _Reader(), Given()
    if truth is not None:
        given.truth = reader.read(truth, "truth")
    given.predictions = reader.read_each(predictions, "predictions", LONE_MODEL)
    given.probabilities = reader.read_each(probabilities, "probabilities", LONE_MODEL)
    if not given.models:
        raise InputError("Give `predictions`, or `probabilities`. For grades, `truth` is None.")
    if given.predictions and given.probabilities.keys() - given.predictions.keys():
        if LONE_MODEL in given.models:
            raise InputError(
                "Name the models in both `predictions` and `probabilities`, or in neither."
            )
        if given.predictions.keys() - given.probabilities.keys():
            raise InputError(
                f"`predictions` names {some(given.predictions)}, and `probabilities` names "
                f"{some(given.probabilities)}. Give them the same names."
            )
    for name, items in of_units.items():
        if items is not None:
            given.of_units[name] = reader.read(items, name)
    if hasattr(by, "columns") and hasattr(by, "items"):  # a pandas frame
        by = dict(by.items())
    given.by = reader.read_each(by, "by", str(getattr(by, "name", None) or "group"))
    return given


class _Reader:
    def __init__(self) -> None:
        self._first: Argument | None = None
        self._index: tuple[str, Any] | None = None

    def read_each(self, given: Any, name: str, lone: str) -> dict[str, Argument]:
        if not isinstance(given, Mapping):
            return {} if given is None else {lone: self.read(given, name)}
        if len({str(key) for key in given}) < len(given):
            raise InputError(f"`{name}` has two keys that are spelt alike. Rename one.")
        return {str(key): self.read(items, f"{name}[{key!r}]") for key, items in given.items()}

    def read(self, given: Any, name: str) -> Argument:
        items = items_of(given, name, may_have_gaps=name.startswith("by"))
        is_a_frame = items.ndim == 2 and hasattr(given, "columns")
        argument = Argument(name, items, list(map(text_of, given.columns)) if is_a_frame else None)
        first = self._first = self._first or argument
        if len(items) != len(first.items):
            raise InputError(
                f"`{name}` has {len(items):,} items, and `{first.name}` has {len(first.items):,}. "
                "Each needs one for every unit."
            )
        if hasattr(index := getattr(given, "index", None), "equals"):
            other, other_index = self._index = self._index or (name, index)
            if not index.equals(other_index):  # type: ignore[union-attr]
                raise InputError(
                    f"`{name}` and `{other}` have different indexes, so their rows may be of "
                    "different units. Align them with .loc, or pass .to_numpy() to go by position."
                )
        return argument
