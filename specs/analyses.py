"""The `analyses` and `rules` sections of a protocol."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from studylock.specs.base import (
    DatasetName,
    MetricName,
    ModelName,
    OneOrMany,
    Options,
    Spec,
    Text,
    refers_to,
)
from studylock.specs.quantities import Quantity, Selector, Significance, Where

MIN_UNITS = 10
AnalysisStatus = Literal["confirmatory", "diagnostic", "post_hoc"]
# `model`, or `model/representation` where the model has several.
ConditionName = Annotated[str, refers_to("condition")]


class Narrowed(Spec):
    """An analysis that may be about a part of the evidence."""

    dataset: OneOrMany[DatasetName] | None = None
    """By default, every dataset."""
    run: Text | None = None
    """One run. By default, the mean over all of them."""
    where: Where | None = None
    """A slice: the units whose attributes have these values."""
    by: Text | None = None
    """An attribute, `run` or `label`: each of its values in turn."""

    @property
    def is_whole(self) -> bool:
        return not (self.run or self.where or self.by)


class Scores(Narrowed):
    kind: Literal["scores"]
    status: AnalysisStatus
    """What SQL and the report show beside its numbers."""
    metrics: OneOrMany[MetricName]
    """By default, the task's main scores."""


class Differences(Narrowed):
    """The first condition of each pair minus the second, on shared units and draws."""

    kind: Literal["differences"]
    status: AnalysisStatus
    """As for `scores`."""
    pairs: list[tuple[ConditionName, ConditionName]] = Field(min_length=1)
    """Each is `[model, model]`, or names `model/representation`. The second is subtracted."""
    metrics: OneOrMany[MetricName] = Field(default_factory=list)
    """By default, the task's main scores. A label's metric has a row for each label."""
    test: Significance | None = None
    """It is applied to each of the `metrics` that it is for."""
    correction: Literal["holm"] | None = None
    """Over its pairs, slices and labels, for each dataset and metric."""

    @model_validator(mode="after")
    def _has_a_test(self) -> Self:
        if self.correction and not self.test:
            raise ValueError("`correction` needs a `test`")
        return self


class Overlap(Spec):
    """Which errors every other condition shares with the reference."""

    kind: Literal["overlap"]
    status: AnalysisStatus
    """As for `scores`."""
    reference: ConditionName
    """The errors that each other model shares with this one are counted."""


class Fusion(Spec):
    """(1 - weight) × base + weight × other, for every weight k / steps."""

    kind: Literal["fusion"]
    status: AnalysisStatus
    """As for `scores`."""
    base: ConditionName
    """Its probabilities count 1 − weight."""
    other: ConditionName
    """Its probabilities count by the weight."""
    steps: Annotated[int, Field(ge=1, le=100)] = 20
    """With 20, the weights are 0, 0.05 and so on up to 1."""


Analysis = Annotated[Scores | Differences | Overlap | Fusion, Field(discriminator="kind")]


class RowRule(Spec):
    """By default, it sees the rows of every condition."""

    dataset: OneOrMany[DatasetName] | None = None
    """Only these datasets' rows."""
    model: OneOrMany[ModelName] | None = None
    """Only these models' rows."""
    representation: OneOrMany[Annotated[str, refers_to("representation")]] | None = None
    """Only these representations' rows."""

    @property
    def only(self) -> dict[str, list[str]]:
        return {key: names for key in RowRule.model_fields if (names := getattr(self, key))}


class SqlRule(RowRule):
    kind: Literal["sql"]
    query: Text
    """Must return no rows."""


class OtherSide(Selector):
    version: Literal["previous", "best"] | None = None
    """Of a tracked log: its version on main, or the best that main has had since a waiver."""

    @model_validator(mode="after")
    def _alone(self) -> Self:
        if self.version and self.resolved("version"):
            raise ValueError("`version` takes no other key beside it")
        return self


class ThresholdRule(Quantity):
    kind: Literal["threshold"]
    minus: OtherSide | None = None
    """Subtract the same quantity with these keys changed."""
    over: OtherSide | None = None
    """Divide by the same quantity with these keys changed."""
    bound: Literal["estimate", "low", "high"] = "estimate"
    """What the limits are on: the estimate, or an end of its interval."""
    at_least: float | None = None
    """The lowest value that passes. With `percent`, it is in points."""
    at_most: float | None = None
    """The highest value that passes."""
    by: Text | None = None
    """An attribute, `run` or `label`: it must hold for each of its values."""
    min_units: PositiveInt | None = None
    """With `by`: smaller slices are judged as one. Against another version, it is 10 by default."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.metric is None or (self.at_least is None and self.at_most is None):
            raise ValueError("a threshold needs `metric`, and `at_least` or `at_most`")
        if clash := self.clash():
            raise ValueError(clash)
        if self.min_units and self.by in (None, "run"):
            raise ValueError("`min_units` goes with `by` an attribute or `label`")
        if self.spread == "half_width":
            raise ValueError("a rule takes `bound`, and no `spread: half_width`")
        if self.bound != "estimate" and self.spread:
            raise ValueError("give either `bound` or `spread`")
        if self.interval and (self.bound == "estimate" or self.interval.draws):
            raise ValueError("a rule's `interval` goes with `bound`, and cannot be a bootstrap")
        return self

    @property
    def version(self) -> str | None:
        """The earlier version that it compares with."""
        other = self.minus or self.over
        return other.version if other else None

    @property
    def fewest_units(self) -> int:
        """That a slice needs to be judged on its own."""
        is_sliced = self.version and self.by not in (None, "run")
        return self.min_units or (MIN_UNITS if is_sliced else 0)

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """`at_least` and `at_most`, on the metric's own scale."""
        low, high = self.at_least, self.at_most
        if self.percent:
            return low and round(low / 100, 15), high and round(high / 100, 15)
        return low, high


class ExpectationRule(RowRule):
    kind: Literal["expectation"]
    view: Text = "decisions"
    """The rows that it sees."""
    expectation: Text
    """One of Great Expectations' own, such as expect_column_values_to_be_between."""
    arguments: Options = Field(default_factory=dict)
    """The expectation's own."""


class SchemaRule(RowRule):
    kind: Literal["schema"]
    view: Text = "decisions"
    """The rows that it sees."""
    plugin: Text
    """A pandera schema from the entry point group studylock.schemas."""


class GateRule(Spec):
    kind: Literal["gate"]
    plugin: Text
    """A gate from the entry point group studylock.gates."""


OwnRule = Annotated[
    SqlRule | ThresholdRule | ExpectationRule | SchemaRule | GateRule, Field(discriminator="kind")
]
