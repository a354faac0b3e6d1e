"""The keys that name a number, in a claim or a rule."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from studylock.specs import limits
from studylock.specs.base import DatasetName, MetricName, OneOrMany, Share, Spec, Text, refers_to
from studylock.specs.scoring import CutOff, Level

Scope = Literal["benchmark", "population", "complete_cases"]
Significance = Literal["mcnemar", "permutation", "delong", "jackknife"]
Spread = Literal["sd", "population_sd", "se", "population_se", "half_width"]
Where = Annotated[dict[Text, OneOrMany[str]], Field(min_length=1)]
PARAMETERS = ("k", "min_confidence", "risk")


class Selector(Spec):
    """Which evidence a number comes from. Leave out what has only one possible value."""

    dataset: OneOrMany[DatasetName] | None = None
    """Leave out this and the next two where they have only one possible value."""
    model: OneOrMany[Annotated[str, refers_to("model or fusion")]] | None = None
    """A fusion's name will do, with a `weight`."""
    representation: OneOrMany[Annotated[str, refers_to("representation")]] | None = None
    """Which form of its input, such as which prompt."""
    scope: Scope | None = None
    """By default, the benchmark. `population` is every held-out unit, and `complete_cases` the
    benchmark's units with valid probabilities."""
    metric: MetricName | None = None
    """A metric of the dataset's task, or a variant that the protocol names."""
    label: OneOrMany[Annotated[str, refers_to("label")]] | None = None
    """One for a per-label metric, two for the errors between a pair, or those of a mean."""
    subject: Text | None = None
    """Only this subject's units."""
    weight: Share | None = None
    """For a fusion."""
    run: Text | None = None
    """One run. By default, the mean over all of them."""
    fold: Text | None = None
    """One fold. By default, all are pooled."""
    among: Text | None = None
    """What a mean and its ± go over: `runs`, `folds`, `subjects`, `units` or an attribute."""
    where: Where | None = None
    """A slice: the units whose attributes have these values."""
    k: CutOff | None = None
    """For top_k_accuracy, pass_at_k and the metrics of a ranking."""
    min_confidence: Share | None = None
    """For coverage and selective_accuracy."""
    risk: Share | None = None
    """For coverage_at_risk."""


class StatedInterval(Spec):
    """How an interval was made, where that is not by the protocol's method."""

    method: Literal["wilson", "clopper_pearson", "normal", "delong", "percentile"]
    """The first three are for a count out of n in one run. `delong` is for one label's ROC AUC in
    one run, or a difference of two. `percentile` is your own bootstrap of the subjects, or of the
    units where there are none."""
    draws: Annotated[int, Field(ge=100, le=limits.BOOTSTRAP_REPLICATES)] | None = None
    """Of your own bootstrap. At least 100."""
    level: Level | None = None
    """By default, the protocol's."""

    @model_validator(mode="after")
    def _check_draws(self) -> Self:
        if (self.method == "percentile") != bool(self.draws):
            raise ValueError("`draws` goes with `method: percentile`, which needs it")
        return self


def _method(value: Any) -> Any:
    return {"method": value} if isinstance(value, str) else value


class Quantity(Selector):
    minus: Selector | None = None
    """Subtract the same number with these keys changed, as in `minus: {model: svm}`."""
    over: Selector | None = None
    """Divide by the same quantity with these keys changed."""
    relative: bool | None = None
    """With `minus`: the difference over the other side."""
    test: Significance | None = None
    """For `metric: p_value`."""
    of: MetricName | None = None
    """The metric whose difference is tested. By default the task's first, or the test's own."""
    adjusted: bool | None = None
    """The p-value after the correction of the analysis that has this pair."""
    spread: Spread | None = None
    """What follows a ±. By default `sd`, with n − 1. A `population_` one divides by n."""
    percent: bool | None = None
    """`93.1` stands for 93.1%, and `1.9` for 1.9 points."""
    interval: Annotated[StatedInterval, BeforeValidator(_method)] | None = None
    """How a printed interval was made, where that is not by the protocol's method."""

    def clash(self) -> str | None:
        """Why the keys conflict, if they do. No validator: a table's cell gets its keys late."""
        tested = self.metric == "p_value"
        if self.minus and self.over:
            return "give either `minus` or `over`"
        if self.relative and (tested or not self.minus):
            return "`relative` goes with `minus`, and with no test"
        if tested and not (self.minus and self.test):
            return "a p_value needs `minus` and `test`"
        if not tested and (self.test or self.of or self.adjusted):
            return "`test`, `of` and `adjusted` go with `metric: p_value`"
        if tested and self.among:
            return "a test pools its units, and takes no `among`"
        if tested and (self.spread or self.interval):
            return "a p_value has no interval and no spread"
        return None
