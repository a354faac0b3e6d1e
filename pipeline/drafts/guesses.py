"""What is guessed about one model, whatever its task."""

from dataclasses import dataclass, field
from typing import Any

from studylock.pipeline.drafts.answers import role_of
from studylock.pipeline.drafts.columns import Ask, Column
from studylock.pipeline.drafts.labels import Labelling
from studylock.specs.tasks import Scale


@dataclass
class TaskGuess:
    name: str
    doubt: str | None = None
    """The other reading, and how to say so. With it, the task is a question."""
    labels: list[str] = field(default_factory=list)
    grades: Scale | None = None
    """The lowest and the highest that were seen."""


@dataclass
class ModelGuess:
    labelling: Labelling
    fields: dict[str, Any]
    used: list[Column]
    terms: dict[str, Any] = field(default_factory=dict)
    """The other keys of its entry under `models`."""
    task: TaskGuess | None = None
    """None for classification."""

    @property
    def has_vectors(self) -> bool:
        return "probabilities" in self.fields or "logits" in self.fields

    @property
    def lacks_answers(self) -> bool:
        """Whether it has no column that could be a model's."""
        named = [column for column in self.used if role_of(column)]
        return isinstance(self.fields.get("choice"), Ask) and len(named) < 2


def of_task(task: TaskGuess, fields: dict[str, Any], used: list[Column]) -> ModelGuess:
    return ModelGuess(Labelling([]), fields, used, task=task)
