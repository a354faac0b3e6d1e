"""What a metric is. One definition gives its estimate, interval, tests, claims and rules."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from studylock.pipeline.stats.sample import Array, Sample, ratio
from studylock.specs.scoring import Convention

Better = Literal["higher", "lower", "neither"]
SHARE, NOT_NEGATIVE = (0, 1), (0, inf)


class SparseCounts(NamedTuple):
    """Statistics that are mostly 0. Each entry adds to a column of a decision's row."""

    rows: Array
    columns: Array
    width: int
    amounts: Array | None = None
    """By default, each adds one."""


@dataclass(frozen=True)
class Needs:
    """Which decisions a metric sees."""

    columns: tuple[str, ...] = ()
    """A model whose decisions lack one of these has no such score."""
    select: Callable[[Sample, Convention], Sample] = lambda sample, _: sample
    sql: Callable[[Any], list[Any]] = lambda _: []
    """The same selection, as filters on the view `decisions`."""
    drops_invalid_vectors: bool = False
    lacks: Callable[[Sample], Array] | None = None
    """The decisions that are left out for lack of a value. A claim must then state its n."""
    noun: str = "probabilities"
    """What such a decision lacks."""
    wants: str | None = None
    """What it cannot do without, for the message when it is left with no rows."""


ANSWERED = Needs(
    select=lambda sample, _: sample.take(sample.answered),
    sql=lambda columns: columns.answered,
    lacks=lambda sample: ~sample.answered,
    noun="answer",
)


@dataclass(frozen=True)
class Metric:
    """Give `stats` and `value`, or `weighted`. With `value` alone, it has no interval.

    Each of those functions also takes the convention, and then the positions of any labels.
    """

    formula: str
    _: KW_ONLY
    better: Better
    limits: tuple[float, float]
    """Its lowest and its highest value, which may be infinite."""

    stats: Callable[..., Any] | None = None
    """From a sample to statistics that add up: a row for each decision, or a tuple of columns."""
    value: Callable[..., Any] | None = None
    """From the summed statistics, on the last axis. With no `stats`, from the sample."""
    weighted: Callable[..., Any] | None = None
    """From a sample to a `Weighted`, for a metric that is no function of sums."""
    denominator: int | None = None
    """Which statistic says how much a decision counts. By default, all count alike."""

    needs: Needs = ANSWERED
    conventions: tuple[str, ...] = ()
    """The keys of the convention that can move it."""
    optional: tuple[str, ...] = ()
    """Those of them that a claim may give or leave out, such as a cut-off."""
    adapt: Callable[["Metric", Convention], "Metric"] | None = None
    """For a convention that changes its statistics or its limits: the metric under it."""
    library: str | None = None
    """The package that works it out, whose version is frozen."""
    labels: int = 0
    """How many labels it takes."""
    counts_labels: bool = False
    """Its statistics are each label's hits, misses and false alarms."""
    spans_runs: bool = False
    """It sees all runs at once. Any other metric is the mean of each run's value."""
    compares: bool = False
    """`value` takes two models' samples, on the same units."""
    of_dataset: str | None = None
    """For a fact about a dataset, in place of `value`: an aggregate over its units."""
    form: Literal["number", "share", "count"] = "number"
    """A share is some count over n."""
    rests_on: Literal["units", "subjects", "labels", "support", "chosen", "either"] = "labels"
    """What it averages over: all units, subjects or labels alike, or the units that have its
    label, were given it, or either."""
    biased: bool = False
    """Its estimate is off where each label has few units."""
    long_tailed: bool = False
    """A few units may decide it, as with squared errors, so its interval allows for more."""
    is_total: bool = False
    """It is undefined if any decision is left out."""

    task: str = "classification"
    """For a plug-in that registers a metric by itself: the task that gets it."""
    always: bool = False
    """Every study gets it unasked, as it gets its task's headline metrics."""
    title: str | None = None
    units: tuple[str, ...] | None = None
    """What it may be printed in. By default a count has no unit, and all else takes % or points."""
    is_in_points: bool = False
    """Its own scale is one of points, as BLEU's is, so a printed point is no hundredth."""
    aliases: tuple[str, ...] = ()
    """What papers and libraries call it. One that ends in ? may mean something else."""
    sql: str | Callable[[Any], str | None] | None = None
    """An aggregate that gives it, over its rows of the view `decisions`."""
    sql_rows: Callable[..., Any] | None = None
    """The rows that it counts, or is a share of. By default, all that it sees."""
    sql_per: str | None = None
    """For a count of runs, subjects or labels: the column that its rows are grouped by."""

    def __post_init__(self) -> None:
        if self.better not in get_args(Better):
            raise TypeError("a metric's `better` is 'higher', 'lower' or 'neither'")
        if not (len(self.limits or ()) == 2 and self.limits[0] < self.limits[1]):
            raise TypeError("a metric's `limits` are its lowest and its highest value")
        ways = [way for way in (self.value, self.weighted, self.of_dataset) if way]
        if len(ways) != 1 or (self.stats and not self.value):
            raise TypeError("a metric needs either `weighted`, or `value` with any `stats`")
        if self.has_interval and "sample_weights" not in self.conventions:
            object.__setattr__(self, "conventions", (*self.conventions, "sample_weights"))

    def under(self, convention: Convention) -> "Metric":
        return self.adapt(self, convention) if self.adapt else self

    @property
    def is_mean(self) -> bool:
        """Whether it is the plain mean of a value that each unit has."""
        return self.rests_on == "units" or (self.value is quotient and self.rests_on == "labels")

    @property
    def has_interval(self) -> bool:
        return bool(self.stats or self.weighted)

    @property
    def is_proportion(self) -> bool:
        """Whether it is some count out of all decisions, or out of those that it rests on."""
        return self.form == "share" or self.rests_on in ("support", "chosen")

    @property
    def is_a_fraction(self) -> bool:
        """Whether a printed 3.5 must be a percentage, since it is seldom or never above 1."""
        return self.limits[1] == 1 or ("%" in (self.units or ()) and not self.is_in_points)

    def drops_failures(self, convention: Convention) -> bool:
        return convention.failures == "dropped" and "failures" in self.conventions

    def pools_subjects(self, convention: Convention) -> bool:
        """Otherwise it is the mean of each subject's score."""
        return convention.pooling == "pooled" or "pooling" not in self.conventions

    def rows(self, sample: Sample, convention: Convention) -> Sample:
        """The decisions that it sees."""
        if not all(map(sample.has, self.needs.columns)):
            return sample.without_rows()
        sample = self.needs.select(sample, convention)
        if self.spans_runs:
            sample = replace(sample, runs_pooled=True)
        return sample.take(sample.answered) if self.drops_failures(convention) else sample


def sample_weights(sample: Sample, convention: Convention) -> Array | None:
    is_used = sample.has("sample_weight") and convention.sample_weights != "ignored"
    return sample.sample_weight if is_used else None


@dataclass(frozen=True)
class BoundMetric:
    """A metric with all that it needs but the decisions."""

    metric: Metric
    convention: Convention
    labels: Sequence[int] = ()
    """The positions of the labels that it takes, or that its mean over labels is limited to."""

    def sample_weights(self, sample: Sample) -> Array | None:
        return sample_weights(sample, self.convention)

    def stats(self, sample: Sample) -> Any:
        """Times any sample weights. They are a tuple of columns, unless they are sparse."""
        stats, weights = self._call(self.metric.stats, sample), self.sample_weights(sample)
        if isinstance(stats, SparseCounts):
            if weights is None:
                return stats
            amounts = 1 if stats.amounts is None else stats.amounts
            return stats._replace(amounts=amounts * weights[stats.rows])
        columns = stats if isinstance(stats, tuple) else tuple(np.column_stack([stats]).T)
        if any(len(column) != len(sample) for column in columns):
            raise TypeError("a metric's `stats` must have a row for each decision")
        return columns if weights is None else tuple(column * weights for column in columns)

    def value(self, given: Any) -> Any:
        return self._call(self.metric.value, given)

    def weighted(self, sample: Sample) -> Any:
        weighted, weights = self._call(self.metric.weighted, sample), self.sample_weights(sample)
        return weighted if weights is None else weighted.under(weights)

    def _call(self, function: Callable[..., Any] | None, given: Any) -> Any:
        assert function
        return function(given, self.convention, *self.labels)


Definition = Callable[[Callable[..., Any]], Metric]


def of_rows(formula: str, **traits: Any) -> Definition:
    """Decorates a function from a sample to a number. The metric has no interval."""
    return lambda value: Metric(formula, value=value, **traits)


def of_weights(formula: str, **traits: Any) -> Definition:
    """Decorates a function from a sample to a `Weighted`, such as a `Roc`."""
    return lambda weighted: Metric(formula, weighted=weighted, **traits)


def of_mean(formula: str, **traits: Any) -> Definition:
    """Decorates a function from a sample to each decision's value, or to values and weights."""

    def define(values_of: Callable[..., Any]) -> Metric:
        def stats(sample: Sample, *options: Any) -> tuple[Array, Array]:
            values = values_of(sample, *options)
            if isinstance(values, tuple):
                return values[0] * values[1], values[1]
            return values, np.broadcast_to(1, len(sample))

        return Metric(formula, stats=stats, value=quotient, denominator=1, **traits)

    return define


def quotient(sums: Array, *_: Any) -> Array:
    return ratio(sums[..., 0], sums[..., 1])
