"""The kinds of dataset that any study may use."""

from itertools import product
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from studylock.pipeline.datasets.sources import Source
from studylock.specs.base import OneOrMany, Options, Spec, Text, algorithm
from studylock.specs.datasets import AttributeNames, OfAnyTask, ReadDataset, normal
from studylock.specs.tasks import Structure, columns_of, task_named

# A single name is not made a list, since that would change its stage's fingerprint.
TruthColumns = Annotated[
    Annotated[Text, Tag("one")] | Annotated[OneOrMany[Text], Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "one"),
]


class TableFields(Spec):
    truth: TruthColumns
    """A set may have a column for each label, as "y_{label}". Several references are a list."""
    unit: Text | None = None
    """A unique id. By default, the row's number."""
    subject: Text | None = None
    """A group of units that are not independent. Folds keep each on one side."""
    features: OneOrMany[Text] | None = None
    """Columns, or patterns such as `f_*`. By default, all with no other job but row counters."""
    attributes: AttributeNames | None = None
    """Columns to keep for slices. One is also a feature only where `features` says so."""
    inputs: OneOrMany[Text] | None = None
    """Columns that a template may show to an asked model. With these, no feature is a default."""

    @model_validator(mode="after")
    def _inputs_exclude_truth(self) -> Self:
        for name in [self.truth] if isinstance(self.truth, str) else self.truth:
            if normal(name) in map(normal, self.inputs or ()):
                raise ValueError(f"`inputs` has the truth, {name!r}, which no model may be shown")
        return self


class TableDataset(OfAnyTask, ReadDataset):
    algorithm: int = algorithm(2)
    path: Text
    """The file, in any format that a log may have."""
    fields: TableFields
    """Where each thing is in a row."""
    source: Source | None = None
    """Where the files that it lists come from, if they are not in the study."""

    reader = "studylock.pipeline.datasets.table_reader:read"

    @model_validator(mode="after")
    def _holds_its_tasks_truth(self) -> Self:
        task = task_named(self.task_name)
        if "truth" not in task.fields:
            raise ValueError(f"a table holds truths, and the task {self.task_name} has none")
        if isinstance(task.fields["truth"], Structure):
            for name, truth in product(self.input_fields, self.truth_columns):
                if _are_nested(name, truth):
                    raise ValueError(f"the input {name!r} would show the truth, {truth!r}")
        elif isinstance(self.fields.truth, list):
            raise ValueError(f"`fields.truth` is one field for the task {self.task_name}")
        return self

    @property
    def truth_columns(self) -> list[str]:
        if self.definition.has_labels:
            return [str(self.fields.truth)]
        return columns_of(self.fields.truth, self.labels)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.files_read(self.path)

    def files_read(self, *paths: str) -> tuple[str, ...]:
        return tuple(path for path in paths if not (self.source and path in self.source.files))

    @property
    def input_fields(self) -> list[str]:
        return self.fields.inputs or []

    @property
    def has_features(self) -> bool:
        return bool(self.fields.features or not self.fields.inputs)

    @property
    def is_generated(self) -> bool:
        return not self.inputs

    @property
    def attributes(self) -> list[str]:
        return self.fields.attributes or []

    @property
    def has_subjects(self) -> bool:
        return bool(self.fields.subject)

    @property
    def unit_terms(self) -> dict[str, Any]:
        """Attributes and inputs affect the units only when the features are all other columns."""
        named = self.fields.features or self.fields.inputs
        fields = self.fields.resolved("attributes", "inputs") if named else self.fields.resolved()
        if not self.has_features:
            fields["features"] = []
        source = {"source": self.source.resolved("url")} if self.source else {}
        return super().unit_terms | {"fields": fields} | source

    def split_problem(self) -> str | None:
        if self.split.rule == "stratified_k_fold" and not self.definition.has_labels:
            return f"the task {self.task_name} has no one label to stratify by; use `rule: k_fold`"
        return None


def _are_nested(first: str, second: str) -> bool:
    """Whether one field is the other, or lies inside it."""
    shorter, longer = sorted((f"{normal(first)}.", f"{normal(second)}."), key=len)
    return longer.startswith(shorter)


class PluginDataset(ReadDataset):
    """A `read` function from the entry point group studylock.readers."""

    options: Options = Field(default_factory=dict)
    """For the plug-in. Put a version here, since nothing else covers its code."""

    reader = "studylock.pipeline.datasets.reading:read_with_plugin"
    has_signals = True  # only its reader can tell

    @property
    def has_subjects(self) -> bool:
        return False
