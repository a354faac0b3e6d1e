"""The `analyses` and `rules` sections of a protocol, and how a number is named."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from studylock.specs.base import (
    DatasetName,
    MetricName,
    ModelName,
    OneOrMany,
    Options,
    Share,
    Spec,
    Text,
    refers_to,
)

AnalysisStatus = Literal["confirmatory", "diagnostic", "post_hoc"]
Scope = Literal["benchmark", "population", "complete_cases"]
# `model`, or `model/representation` where the model has several.
ConditionName = Annotated[str, refers_to("condition")]


class Scores(Spec):
    kind: Literal["scores"]
    status: AnalysisStatus
    metrics: OneOrMany[MetricName]


class Differences(Spec):
    """The first condition of each pair minus the second, on shared units and draws."""

    kind: Literal["differences"]
    status: AnalysisStatus
    pairs: list[tuple[ConditionName, ConditionName]] = Field(min_length=1)
    metrics: OneOrMany[MetricName] = Field(default=["accuracy", "macro_f1"])


class Overlap(Spec):
    """Which errors every other condition shares with the reference."""

    kind: Literal["overlap"]
    status: AnalysisStatus
    reference: ConditionName


class Fusion(Spec):
    """(1 - weight) × base + weight × other, for every weight k / steps."""

    kind: Literal["fusion"]
    status: AnalysisStatus
    base: ConditionName
    other: ConditionName
    steps: Annotated[int, Field(ge=1, le=100)] = 20


Analysis = Annotated[Scores | Differences | Overlap | Fusion, Field(discriminator="kind")]


class Selector(Spec):
    """Which evidence a number comes from. Leave out what has only one possible value."""

    dataset: OneOrMany[DatasetName] | None = None
    model: OneOrMany[Annotated[str, refers_to("model or fusion")]] | None = None
    representation: OneOrMany[Annotated[str, refers_to("representation")]] | None = None
    scope: Scope | None = None
    """By default, the benchmark."""
    metric: MetricName | None = None
    label: OneOrMany[Annotated[str, refers_to("label")]] | None = None
    """One label for a per-label metric; two for the errors between a pair."""
    subject: Text | None = None
    weight: Share | None = None
    """For a fusion."""


class Quantity(Selector):
    minus: Selector | None = None
    """Subtract the same quantity with these keys changed."""


class RowRule(Spec):
    """By default, it sees the rows of every condition."""

    dataset: OneOrMany[DatasetName] | None = None
    model: OneOrMany[ModelName] | None = None
    representation: OneOrMany[Annotated[str, refers_to("representation")]] | None = None

    @property
    def only(self) -> dict[str, list[str]]:
        return {key: names for key in RowRule.model_fields if (names := getattr(self, key))}


class SqlRule(RowRule):
    kind: Literal["sql"]
    query: Text
    """Must return no rows."""


class ThresholdRule(Quantity):
    kind: Literal["threshold"]
    bound: Literal["estimate", "low", "high"] = "estimate"
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.metric is None or (self.at_least is None and self.at_most is None):
            raise ValueError("a threshold needs `metric`, and `at_least` or `at_most`")
        return self


class ExpectationRule(RowRule):
    kind: Literal["expectation"]
    view: Text = "decisions"
    expectation: Text
    """One of Great Expectations' own, such as expect_column_values_to_be_between."""
    arguments: Options = Field(default_factory=dict)


class SchemaRule(RowRule):
    kind: Literal["schema"]
    view: Text = "decisions"
    plugin: Text
    """A pandera schema from the entry point group studylock.schemas."""


class GateRule(Spec):
    kind: Literal["gate"]
    plugin: Text
    """A gate from the entry point group studylock.gates."""


OwnRule = Annotated[
    SqlRule | ThresholdRule | ExpectationRule | SchemaRule | GateRule, Field(discriminator="kind")
]
