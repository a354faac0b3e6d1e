"""What a task is: the kind of answer that a dataset's models give, and how it is scored."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf
from typing import Any, Literal, NamedTuple

from studylock.specs.registry import lookup, registered

Scale = tuple[float, float]
Fields = Mapping[str, Any]
"""Some rows' fields, each as an array."""


@dataclass(frozen=True)
class Labelled:
    """A dataset's labels, as a log may write them."""

    names: Sequence[str]
    spellings: Mapping[str, str]
    """Each label, by its folded name and by any code for it."""

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


@dataclass(frozen=True, kw_only=True)
class Structure:
    """A field that holds more than one label or number. It is stored as text, in one spelling."""

    store: Callable[[Any, Labelled], str]
    """From a cell to that text. For a bad cell, it raises a ValueError that follows its name."""
    load: Callable[[str], Any] = json.loads
    unprint: Callable[[list[Any]], list[Any]] = list
    """For a column of a table, whose cells can only be told from text when all are seen."""
    empty: Any = None
    """What an empty cell holds. By default it has no value."""
    is_private: bool = False
    """It holds users' texts or ids, which reports leave out."""
    in_words: Callable[[str], str] | None = None
    """From the stored text to what a report quotes, where that would be hard to read."""

    def text_of(self, cell: Any, labels: Labelled) -> str:
        """As `store`, but every bad cell gives a ValueError."""
        try:
            text = self.store(cell, labels)
            text.encode()
        except UnicodeEncodeError:
            raise ValueError("has half of a Unicode character, a lone surrogate") from None
        except (TypeError, OverflowError) as error:
            raise ValueError(f"cannot be read: {error}") from None
        return text


FieldType = Literal["label", "number", "text"] | Structure


class Worst(NamedTuple):
    """How a report lists the answers of least merit."""

    title: str = "The worst answers"
    measure: str = "Merit"
    is_loss: bool = False
    """The measure is the merit's negative, as an error is."""
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Task:
    fields: Mapping[str, FieldType]
    """What a log gives for each unit: usually `truth` and `prediction`. The answer comes last."""
    metrics: Mapping[str, Any]
    """Each `Metric`, by name. Counts of decisions, facts of the dataset and costs come with it."""
    headline: tuple[str, ...]
    """The metrics that open a report, and that every run, slice and version gets."""
    planned: tuple[str, ...] = ()
    """The metrics of an analysis that names none. By default, the headline."""
    merit: str | Callable[[str, str], float]
    """How good one answer is, which tells fixed rows from broken. It is SQL over the stored
    fields, or a function of one row's stored truth and prediction."""
    merit_in_words: str | None = None
    worst: Worst = field(default_factory=Worst)
    checks: Mapping[str, Callable[[Fields], Any]] = field(default_factory=dict)
    """By rule, a function from the answered rows' fields to the rows that keep it."""
    columns: Mapping[str, tuple[str, Any]] = field(default_factory=dict)
    """Arrays for its metrics, beside its fields: the SQL of each, and what stands for NULL."""
    labels: list[str] = field(default_factory=list)
    full_marks: float | None = None
    """For a `score` with no truth. The first of two `labels` then stands in for every truth, and
    for the choice where the score is this."""
    labels_in: Callable[[str], Iterable[str]] | None = None
    """For a unit with several labels: those in a stored truth or prediction."""
    finds_labels: bool = False
    """Whether a dataset may leave those unlisted."""
    references_in: Callable[[str], list[str]] | None = None
    """For an answer in free text, which a model can be asked for: the texts in a stored truth."""
    on_scale: Callable[[Scale], "Task"] | None = None
    """The task for a dataset that states its `scale`."""
    sections: tuple[str, ...] = ()
    """The sections of `scoring` that are for this task alone."""

    def __post_init__(self) -> None:
        if stray := set(self.fields) - {"truth", "choice", "score", "prediction"}:
            raise TypeError(f"a task's fields are `truth` and `prediction`, not {min(stray)!r}")
        if not self.headline or not set(self.headline) <= set(self.metrics):
            raise TypeError("a task's `headline` lists some of its `metrics`")

    @property
    def has_labels(self) -> bool:
        """Whether a unit has just one of its dataset's own labels."""
        return "label" in self.fields.values()

    @property
    def has_numbers(self) -> bool:
        """Whether a unit's truth and its prediction are each one number."""
        return self.fields.get("truth") == self.fields.get("prediction") == "number"

    @property
    def has_choices(self) -> bool:
        """Whether its evidence has a truth and a choice among labels, if only as stand-ins."""
        return self.has_labels or self.full_marks is not None

    @property
    def row_checks(self) -> dict[str, Callable[[Fields], Any]]:
        """Its own checks, after those that any number must pass."""
        numbers = (name for name, kind in self.fields.items() if kind == "number")
        finite = {f"{name} is a finite number": partial(_is_finite, name) for name in numbers}
        return {**finite, **self.checks}

    @property
    def answer(self) -> str:
        return list(self.fields)[-1]

    @property
    def libraries(self) -> list[str]:
        return sorted({metric.library for metric in self.metrics.values() if metric.library})

    def is_private(self, name: str) -> bool:
        kind = self.fields.get(name)
        return kind == "text" or (isinstance(kind, Structure) and kind.is_private)


def _is_finite(name: str, fields: Fields) -> Any:
    return abs(fields[name]) < inf


def columns_of(given: str | list[str], labels: Sequence[str]) -> list[str]:
    """The columns that hold one field. With `{label}` in its name, each label has one."""
    names = [given] if isinstance(given, str) else given
    if "{label}" in names[0]:
        return [names[0].replace("{label}", label) for label in labels]
    return names


def task_named(name: str) -> Task:
    task: Task = lookup("tasks", name)
    return task


def known_metrics(*tasks: str) -> dict[str, Any]:
    """The metrics of these tasks and of classification. The first to have a name gives it."""
    metrics: dict[str, Any] = {}
    for task in *tasks, "classification":
        metrics = {**task_named(task).metrics, **metrics}
    return metrics


def metric_names(*tasks: str) -> list[str]:
    """The tasks' metrics, and those that packages register on their own."""
    return [*known_metrics(*tasks), *registered("metrics")]


def bare(name: str) -> str:
    """A name without case, spaces or punctuation, and with a 2 for a ²."""
    return re.sub(r"[\W_]", "", name.casefold().replace("²", "2"))


def metric_spellings(metrics: Mapping[str, Any]) -> dict[str, tuple[str, bool]]:
    """From a bare spelling to the metric's name, and whether it can mean nothing else."""
    aliases = {
        bare(alias): (name, not alias.endswith("?"))
        for name, metric in metrics.items()
        for alias in metric.aliases
    }
    return aliases | {
        bare(title): (name, True)
        for name, metric in metrics.items()
        for title in (metric.title or name, name)
    }
