"""The kinds of dataset that any study may use."""

from typing import Any, Self

from pydantic import Field, model_validator

from studylock.pipeline.datasets.sources import Source
from studylock.specs.base import OneOrMany, Options, Spec, Text, algorithm
from studylock.specs.datasets import AttributeNames, ReadDataset, normal


class TableFields(Spec):
    truth: Text
    unit: Text | None = None
    subject: Text | None = None
    features: OneOrMany[Text] | None = None
    """Columns, or patterns such as `f_*`. By default, all with no other job but row counters."""
    attributes: AttributeNames | None = None
    """Columns to keep for slices. One is also a feature only where `features` says so."""
    inputs: OneOrMany[Text] | None = None
    """Columns that a template may show to an asked model. With these, no feature is a default."""

    @model_validator(mode="after")
    def _inputs_exclude_truth(self) -> Self:
        if normal(self.truth) in map(normal, self.inputs or ()):
            raise ValueError(f"`inputs` has the truth, {self.truth!r}, which no model may be shown")
        return self


class TableDataset(ReadDataset):
    algorithm: int = algorithm(2)
    path: Text
    fields: TableFields
    source: Source | None = None
    """Where the files that it lists come from, if they are not in the study."""

    reader = "studylock.pipeline.datasets.table_reader:read"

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

    def split_problem(self) -> None:
        """A table can be split in every way."""


class PluginDataset(ReadDataset):
    """A `read` function from the entry point group studylock.readers."""

    options: Options = Field(default_factory=dict)

    reader = "studylock.pipeline.datasets.reading:read_with_plugin"
    has_signals = True  # only its reader can tell

    @property
    def has_subjects(self) -> bool:
        return False
