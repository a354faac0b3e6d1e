"""What a task is: the kind of answer that a dataset's models give, and how it is scored."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from studylock.specs.errors import InputError
from studylock.specs.registry import built_in, lookup, registered

FieldType = Literal["label", "number", "text"]


@dataclass(frozen=True, kw_only=True)
class Task:
    fields: Mapping[str, FieldType]
    """What a log gives for each unit: usually `truth` and `prediction`. The answer comes last."""
    metrics: Mapping[str, Any]
    """Each `Metric`, by name. Counts of decisions, facts of the dataset and costs come with it."""
    headline: tuple[str, ...]
    """The metrics that open a report, and that every run, slice and version gets."""
    merit: str
    """How good one answer is, as SQL over the stored fields. It tells fixed rows from broken."""
    merit_in_words: str | None = None
    checks: Mapping[str, Callable[[Mapping[str, Any]], Any]] = field(default_factory=dict)
    """By rule, a function from the answered rows' fields, as arrays, to the rows that keep it."""
    columns: Mapping[str, tuple[str, Any]] = field(default_factory=dict)
    """Arrays for its metrics, beside its fields: the SQL of each, and what stands for NULL."""
    labels: list[str] = field(default_factory=list)
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    """With `labels`: SQL for a truth and a choice among them, where the log has neither."""

    def __post_init__(self) -> None:
        if stray := set(self.fields) - {"truth", "choice", "score", "prediction"}:
            raise TypeError(f"a task's fields are `truth` and `prediction`, not {min(stray)!r}")
        if not self.headline or not set(self.headline) <= set(self.metrics):
            raise TypeError("a task's `headline` lists some of its `metrics`")

    @property
    def has_labels(self) -> bool:
        """Whether its datasets list their own labels."""
        return "label" in self.fields.values()

    @property
    def answer(self) -> str:
        return list(self.fields)[-1]


def task_named(name: str) -> Task:
    task: Task = lookup("tasks", name)
    return task


@cache
def known_metrics(*tasks: str) -> dict[str, Any]:
    """The metrics of the built-in tasks and of these, by name."""
    metrics: dict[str, Any] = {}
    for task in *built_in("tasks"), *tasks:
        for name, metric in task_named(task).metrics.items():
            is_taken = metrics.setdefault(name, metric) is not metric or name in registered(
                "metrics"
            )
            # A claim's direction and limits go by the name alone.
            if is_taken and task not in built_in("tasks"):
                raise InputError(
                    f"The task {task!r} must give {name!r} a name that no other metric has."
                )
    return metrics


def metric_names(*tasks: str) -> list[str]:
    """The tasks' metrics, and those that packages register on their own."""
    return [*known_metrics(*tasks), *registered("metrics")]


def bare(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def metric_spellings(metrics: Mapping[str, Any]) -> dict[str, tuple[str, bool]]:
    """From a bare spelling to the metric's name, and whether it can mean nothing else."""
    return {
        bare(alias): (name, not alias.endswith("?"))
        for name, metric in metrics.items()
        for alias in (*metric.aliases, metric.title or name, name)
    }
