"""The `scoring` section of a protocol: the conventions behind each metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, model_validator

from studylock.specs import limits
from studylock.specs.base import Name, OneOrMany, Seed, Share, Spec, Text, refers_to

Bins = Annotated[int, Field(ge=1, le=10_000)]
Closed = Literal["left", "right"]
Edges = Literal["exact", "linspace"]
Floor = Annotated[float, Field(ge=0, lt=0.5)]
Base = Literal["e", "2", "10"]
Classes = Literal["all", "present", "weighted"]
Failures = Literal["wrong", "dropped"]
Choice = Literal["native", "argmax"]
Pooling = Literal["pooled", "subjects"]
Columns = Literal["all", "one"]
Against = Literal["rest", "one"]
ZeroDivision = Literal["undefined", "0"]
Level = Annotated[float, Field(gt=0, lt=1)]


class Ece(Spec):
    bins: Bins = 10
    closed: Closed = "left"
    """0 and 1 always fall in a bin."""
    edges: Edges = "exact"
    """`linspace` takes numpy.linspace's edges, some of which are off in the last bit."""


class Nll(Spec):
    floor: Floor = 1e-12
    base: Base = "e"
    renormalise: bool = False
    """Clip each probability to [floor, 1 - floor], then divide by the row's sum."""


class MacroF1(Spec):
    classes: Classes = "all"
    """Every frozen label; those present in truth or choices; or weighted by support."""


class Brier(Spec):
    columns: Columns = "all"
    """With two labels, `one` gives scikit-learn's score, which is half as large."""


class RocAuc(Spec):
    against: Against = "rest"
    """`one` takes each label against each other label in turn, as Hand and Till do."""


class Intervals(Spec):
    method: Literal["jackknife", "percentile"] = "jackknife"
    """By default `percentile` where the protocol states `bootstrap`."""
    level: Level | None = None
    """By default, 0.95."""


class Bootstrap(Spec):
    """The draws of the `percentile` method."""

    replicates: Annotated[int, Field(ge=100, le=limits.BOOTSTRAP_REPLICATES)] = 10_000
    seed: Seed = 2026
    level: Level = 0.95


class Variant(Spec):
    """A metric under other conventions, with a name of its own."""

    metric: Annotated[str, refers_to("base metric")]
    bins: Bins | None = None
    closed: Closed | None = None
    edges: Edges | None = None
    floor: Floor | None = None
    base: Base | None = None
    renormalise: bool | None = None
    classes: Classes | None = None
    failures: Failures | None = None
    choice: Choice | None = None
    calibration_choice: Choice | None = None
    pooling: Pooling | None = None
    threshold: Share | None = None
    """With two labels, choose the second when its probability is above this."""
    columns: Columns | None = None
    against: Against | None = None
    zero_division: ZeroDivision | None = None
    label: OneOrMany[Text] | None = None
    """The labels that a mean is taken over."""
    k: PositiveInt | None = None
    min_confidence: Share | None = None
    risk: Share | None = None


@dataclass(frozen=True)
class Convention:
    """Everything that decides a metric's value, flat."""

    metric: str
    bins: int
    closed: Closed
    edges: Edges
    floor: float
    base: Base
    renormalise: bool
    classes: Classes
    failures: Failures
    choice: Choice
    calibration_choice: Choice
    pooling: Pooling
    threshold: float | None = None
    columns: Columns = "all"
    against: Against = "rest"
    zero_division: ZeroDivision = "undefined"
    label: tuple[str, ...] | None = None
    k: int | None = None
    min_confidence: float | None = None
    risk: float | None = None


class Scoring(Spec):
    ece: Ece = Field(default_factory=Ece)
    nll: Nll = Field(default_factory=Nll)
    macro_f1: MacroF1 = Field(default_factory=MacroF1)
    brier: Brier | None = None
    roc_auc: RocAuc | None = None
    zero_division: ZeroDivision | None = None
    """What a label's precision, recall or F1 is over no units. By default, undefined."""
    failures: Failures = "wrong"
    """What a unit with no valid answer counts as."""
    choice: Choice = "native"
    """What recognition metrics score."""
    calibration_choice: Choice = "argmax"
    """What counts as right in ECE, AURC and confidence AUROC."""
    pooling: Pooling = "pooled"
    """`subjects` takes the mean of each subject's score."""
    runs: Literal["random", "fixed"] = "random"
    """`fixed` makes a difference's interval and test about these very runs, and no others."""
    rounding: Literal["nearest", "truncate"] = "nearest"
    """How printed numbers were shortened."""
    collapse_share: Share = 0.9
    """A model that gives one label this often is flagged as collapsed."""
    intervals: Intervals = Field(default_factory=Intervals)
    bootstrap: Bootstrap = Field(default_factory=Bootstrap)
    variants: dict[Name, Variant] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _bootstrap_is_a_method(cls, data: Any) -> Any:
        if isinstance(data, dict) and "bootstrap" in data:
            intervals = data.get("intervals", {})
            if isinstance(intervals, dict):
                return data | {"intervals": {"method": "percentile"} | intervals}
        return data

    @property
    def level(self) -> float:
        return self.intervals.level or self.bootstrap.level

    @property
    def interval_terms(self) -> dict[str, Any]:
        """All that an interval depends on."""
        drawn = self.intervals.method == "percentile"
        draws = self.bootstrap.resolved("level") if drawn else {}
        return {"method": self.intervals.method, "level": self.level, **draws}

    @cached_property
    def _general(self) -> Convention:
        return Convention(
            metric="",
            failures=self.failures,
            choice=self.choice,
            calibration_choice=self.calibration_choice,
            pooling=self.pooling,
            **self.ece.resolved(),
            **self.nll.resolved(),
            **self.macro_f1.resolved(),
            **(self.brier or Brier()).resolved(),
            **(self.roc_auc or RocAuc()).resolved(),
            zero_division=self.zero_division or "undefined",
        )

    def convention(self, metric: str) -> Convention:
        general = self._general
        if not (variant := self.variants.get(metric)):
            return replace(general, metric=metric)
        label = tuple(variant.label) if variant.label else None
        return replace(general, label=label, **variant.resolved("label"))
