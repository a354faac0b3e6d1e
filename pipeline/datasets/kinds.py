"""The kinds of dataset that any study may use."""

from pydantic import Field

from studylock.specs.base import OneOrMany, Options, Spec, Text, algorithm
from studylock.specs.datasets import ReadDataset


class TableFields(Spec):
    truth: Text
    unit: Text | None = None
    subject: Text | None = None
    features: OneOrMany[Text] | None = None
    """Columns, or patterns such as `f_*`. By default, all with no other job but row counters."""


class TableDataset(ReadDataset):
    algorithm: int = algorithm(2)
    path: Text
    fields: TableFields

    reader = "studylock.pipeline.datasets.table_reader:read"

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.path,)

    def split_problem(self) -> None:
        """A table can be split in every way."""


class PluginDataset(ReadDataset):
    """A `read` function from the entry point group studylock.readers."""

    options: Options = Field(default_factory=dict)

    reader = "studylock.pipeline.datasets.reading:read_with_plugin"
    has_signals = True  # only its reader can tell
