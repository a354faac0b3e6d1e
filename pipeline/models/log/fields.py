"""The keys of a log that say where each thing is: its `fields` and its `truth_file`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from studylock.specs.base import DatasetName, Distinct, OneOrMany, Spec, Text, expand_range
from studylock.specs.datasets import AttributeNames

# A single text is not made a list, since that would change its stage's fingerprint.
Texts = Annotated[
    Annotated[Text, Tag("one")] | Annotated[list[Text], Field(min_length=1), Distinct, Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "one"),
]
Columns = Annotated[Texts, BeforeValidator(expand_range)]
ByDataset = Annotated[
    Annotated[AttributeNames, Tag("all")]
    | Annotated[dict[DatasetName, AttributeNames], Tag("each")],
    Discriminator(lambda value: "each" if isinstance(value, dict) else "all"),
]
Coded = Literal["truth", "choice", "prediction"]
Layout = Literal["lines", "conll", "trec", "weka", "fasttext"]


def as_list(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


class LogFields(Spec):
    """Where each thing is in a row. A dot goes into a nested object."""

    truth: Columns | None = None
    """Needed unless there is only a `score`. A set may have a column for each label, as
    `y_{label}`. Several references are a list."""
    unit: Text | None = None
    """A unique id. By default, the row's number among those kept."""
    subject: Text | None = None
    """A group of units that are not independent. By default, each unit stands alone."""
    run: Text | None = None
    """Which of the model's `runs` a row belongs to. With "{order}", a unit's rows are its runs."""
    fold: Text | None = None
    """Which of the model's `folds` a row belongs to."""
    sample_weight: Text | None = None
    """How much a unit counts in each score that has an interval."""
    document: Text | None = None
    """Where a unit has a row for each of its documents: that document's id."""
    tokens: Text | None = None
    """A list that is as long as the tags, and the same in both files where both have it."""
    attributes: ByDataset | None = None
    """What to keep of each unit, for slices. A mapping gives each dataset its own."""
    choice: Text | None = None
    """The model's label. By default, the likeliest."""
    probabilities: Columns | None = None
    """A mapping by label, a list in label order, or a column for each label: `p_{label}`, or `[a,
    b, c]` in label order."""
    logits: Columns | None = None
    """In the forms of `probabilities`, which are then their softmax. With two labels, one number
    for the `positive` one will do."""
    confidence: Text | None = None
    """Where only the chosen label's probability was logged."""
    probability: Text | None = None
    """With two labels, the probability of the one that `positive` names."""
    score: Text | None = None
    """Another tool's grade of the answer, within its dataset's `scale`."""
    prediction: Columns | None = None
    """The answer, for any task but classification and grades. It has the forms of `truth`."""
    representation: Text | None = None
    """Which of the model's `representation`s a row belongs to."""
    latency_s: Text | None = None
    """In seconds."""
    latency_ms: Text | None = None
    """In milliseconds."""
    cost_usd: Text | None = None
    """Of the one decision."""
    input_tokens: Text | None = None
    """Of the one decision."""
    output_tokens: Text | None = None
    """Of the one decision."""

    @model_validator(mode="after")
    def _enough(self) -> Self:
        full = [field for field in (self.probabilities, self.logits, self.probability) if field]
        if len(full) + bool(self.confidence) > 1:
            raise ValueError(
                "give only one of `probabilities`, `logits`, `confidence` and `probability`"
            )
        if self.prediction and (full or self.confidence):
            raise ValueError("probabilities go with a `choice`, and not with a `prediction`")
        if self.document and not (self.unit and self.prediction):
            raise ValueError("`document` goes with `unit` and `prediction`")
        if self.prediction or (
            self.score and not (self.truth or self.choice or full or self.confidence)
        ):
            return self  # its dataset's task says whether that is enough
        if not self.truth:
            raise ValueError("the key 'truth' is required, unless there is only a `score`")
        if not (self.choice or full):
            raise ValueError(
                "give `choice`, `probabilities`, `logits` or `probability`; or `prediction`, for "
                "another task than classification"
            )
        return self

    @property
    def names(self) -> list[str]:
        return [name for field in self.resolved("attributes").values() for name in as_list(field)]


class TruthFile(Spec):
    """A second file that holds `fields.truth`."""

    path: Texts
    """As for the log."""
    unit: Text | None = None
    """The field to join on. Without it, row goes with row."""
    document: Text | None = None
    """Its own name for `fields.document`."""
    header: bool | None = None
    """By default, as the log."""
    format: Layout | None = None
    """By default the log's, unless it has `header: true`, or the ending of JSON, CSV or the
    like."""
    records: Text | None = None
    """The path to the rows inside one JSON document."""
    beside: OneOrMany[Text] | None = None
    """With `format: lines`: files with a further reference for each line."""
    missing_rows: Literal["unanswered"] | None = None
    """A unit with no row in the log has no answer. By default, that is an error."""
    missing_truths: Literal["empty", "left_out"] | None = None
    """A row with no truth has an empty set, or is left out. By default, that is an error."""
