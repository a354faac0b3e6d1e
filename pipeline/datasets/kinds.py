"""The kinds of dataset that any study may use."""

from typing import Any

from pydantic import Field

from studylock.specs.base import OneOrMany, Options, Spec, Text, algorithm
from studylock.specs.datasets import AttributeNames, ReadDataset


class TableFields(Spec):
    truth: Text
    unit: Text | None = None
    subject: Text | None = None
    features: OneOrMany[Text] | None = None
    """Columns, or patterns such as `f_*`. By default, all with no other job but row counters."""
    attributes: AttributeNames | None = None
    """Columns to keep for slices. One is also a feature only where `features` says so."""


class TableDataset(ReadDataset):
    algorithm: int = algorithm(2)
    path: Text
    fields: TableFields

    reader = "studylock.pipeline.datasets.table_reader:read"

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.path,)

    @property
    def attributes(self) -> list[str]:
        return self.fields.attributes or []

    @property
    def has_subjects(self) -> bool:
        return bool(self.fields.subject)

    @property
    def unit_terms(self) -> dict[str, Any]:
        """Where the features are named, keeping an attribute changes nothing about them."""
        unrelated = ["attributes"] * bool(self.fields.features)
        return super().unit_terms | {"fields": self.fields.resolved(*unrelated)}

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
