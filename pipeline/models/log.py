"""The `log` kind: decisions that were made elsewhere."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from studylock.specs.base import Name, OneOrMany, Spec, Text
from studylock.specs.datasets import folded
from studylock.specs.errors import suggest
from studylock.specs.models import Model, Recipe, Setting, Vectors


class LogFields(Spec):
    """Where each thing is in a row. A dot goes into a nested object."""

    truth: Text
    unit: Text | None = None
    """By default, the row number."""
    subject: Text | None = None
    """By default, each unit is its own cluster."""
    choice: Text | None = None
    """By default, the argmax."""
    probabilities: Text | None = None
    """A label-to-number mapping, a list in label order, or one column per label: "p_{label}"."""
    confidence: Text | None = None
    """Where only the chosen label's probability was logged."""
    probability: Text | None = None
    """With two labels, the probability of the one that `positive` names."""
    representation: Text | None = None
    latency_s: Text | None = None
    latency_ms: Text | None = None
    cost_usd: Text | None = None

    @model_validator(mode="after")
    def _enough(self) -> Self:
        if bool(self.probabilities) + bool(self.confidence) + bool(self.probability) > 1:
            raise ValueError("give only one of `probabilities`, `confidence` and `probability`")
        if not (self.choice or self.probabilities or self.probability):
            raise ValueError("give `choice`, `probabilities` or `probability`")
        return self


class TruthFile(Spec):
    """A second file that holds `fields.truth`, joined on the unit."""

    path: Text
    unit: Text


class LogModel(Model):
    path: Text
    fields: LogFields
    truth_file: TruthFile | None = None
    indexed: OneOrMany[Literal["truth", "choice"]] | None = None
    """Fields that hold a position in `labels`, counted from 0."""
    codes: dict[Literal["truth", "choice"], dict[Text, Text]] | None = None
    """What a field's values stand for, such as `{choice: {1: no, 2: yes}}`."""
    positive: Text | None = None
    """The label whose probability `fields.probability` holds. By default, the second."""
    as_written: bool | None = None
    """The log means what it says, although its codes or its columns look swapped."""
    where: dict[Text, OneOrMany[str]] | None = None
    """Keep only the rows with these values."""
    representation: OneOrMany[Name] = Field(default=["native"])
    training_subjects: OneOrMany[Text] | None = None
    """The folds gate fails if one of them is in the log."""

    runner = "studylock.pipeline.logs.importing:Importing"
    provenances = ("imported",)
    not_in_answers = (*Model.not_in_answers, "as_written", "training_subjects")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.representation) > 1 and not self.fields.representation:
            raise ValueError("several representations need `fields.representation`")
        if self.truth_file and not self.fields.unit:
            raise ValueError("`truth_file` needs `fields.unit` to join on")
        if self.training_subjects and not (self.fields.subject or self.fields.unit):
            raise ValueError("`training_subjects` needs `fields.subject`")
        if self.positive and not self.fields.probability:
            raise ValueError("`positive` goes with `fields.probability`")
        if both := set(self.codes or ()) & set(self.indexed or ()):
            raise ValueError(f"give either `codes` or `indexed` for the {min(both)}")
        return self

    @property
    def representations(self) -> list[str]:
        return self.representation

    @property
    def vectors(self) -> Vectors:
        if self.fields.probabilities or self.fields.probability:
            return "full"
        return "top" if self.fields.confidence else "none"

    @property
    def id_fields(self) -> list[str]:
        return [name for name in (self.fields.unit, self.fields.subject) if name]

    def recipe(self, setting: Setting) -> Recipe:
        inputs = (self.path, *([self.truth_file.path] if self.truth_file else []))
        return Recipe(("decisions",), inputs=inputs, sealed=("decisions",))

    def misfit(self, setting: Setting) -> str | None:
        labels = setting.dataset.labels
        if not setting.only_dataset:
            return "a log belongs to one dataset; name it with `dataset`"
        if self.fields.probability and len(labels) != 2:
            return "`fields.probability` needs a dataset with two labels"
        meant = [label for codes in (self.codes or {}).values() for label in codes.values()]
        for label in {*meant, self.positive or ""} - {*labels, ""}:
            return f"{setting.name} has no label {label!r}; {suggest(label, labels)}"
        return None

    def ignored_terms(self) -> Iterator[tuple[str, str]]:
        if not self.truth_file and folded(self.fields.choice or "") == folded(self.fields.truth):
            yield "fields", "`truth` and `choice` are the same field"

    def caveats(self, name: str, condition: str) -> Iterator[str]:
        if not self.training_subjects:
            yield (
                f"{name} freezes no `training_subjects`, so nothing shows that it was not trained "
                "on these."
            )
        if self.as_written:
            yield f"{name} is taken `as_written`, so swapped codes or columns would go unseen."
