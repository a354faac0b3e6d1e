"""The `scoring` section of a protocol: the conventions behind each metric."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, model_validator

from studylock.specs import limits
from studylock.specs.base import Name, OneOrMany, Rising, Seed, Share, Spec, Text, refers_to

Bins = Annotated[int, Field(ge=1, le=10_000)]
Closed = Literal["left", "right"]
Edges = Literal["exact", "linspace"]
Floor = Annotated[float, Field(ge=0, lt=0.5)]
Base = Literal["e", "2", "10"]
Classes = Literal["all", "present", "truth", "weighted"]
Failures = Literal["wrong", "dropped"]
Choice = Literal["native", "argmax"]
Pooling = Literal["pooled", "subjects"]
Columns = Literal["all", "one"]
Against = Literal["rest", "one"]
ZeroDivision = Literal["undefined", "0", "1"]
SampleWeights = Literal["used", "ignored"]
Average = Literal["macro", "weighted", "micro"]
Area = Literal["step", "trapezoid"]
KappaWeights = Literal["none", "linear", "quadratic"]
R2Definition = Literal["residuals", "correlation"]
Estimator = Literal["unbiased", "first", "independent"]
Scheme = Literal["lenient", "strict"]
References = Literal["best", "first", "mean"]
Tokenize = Literal["13a", "intl", "none", "char", "zh"]
Smooth = Literal["exp", "floor", "add-k", "none"]
Over = Literal["corpus", "sentences"]
WordOrder = Annotated[int, Field(ge=0, le=2)]
Measure = Literal["f", "recall", "precision"]
Gain = Literal["linear", "exponential"]
CutOff = Annotated[int, Field(ge=1, le=limits.CUT_OFF)]
Grade = Annotated[int, Field(ge=1, le=1_000)]
Level = Annotated[float, Field(gt=0, lt=1)]


class Ece(Spec):
    bins: Bins = 10
    """Of equal width. 0 and 1 always fall in one."""
    closed: Closed = "left"
    """Which bin gets a confidence on an edge."""
    edges: Edges = "exact"
    """`linspace` takes numpy.linspace's edges, where 0.3 is 0.30000000000000004."""


class Nll(Spec):
    floor: Floor = 1e-12
    """A lower probability is raised to this, so that the loss stays finite."""
    base: Base = "e"
    """Of the logarithm."""
    renormalise: bool = False
    """Clip each probability to [floor, 1 - floor], then divide by the row's sum."""


class MacroF1(Spec):
    classes: Classes = "all"
    """For macro-F1, precision and recall: every frozen label; those in the truths or the answers;
    those in the truths; or each by its support."""


class Brier(Spec):
    columns: Columns = "all"
    """With two labels, `one` gives scikit-learn's score, which is half as large."""


class RocAuc(Spec):
    against: Against = "rest"
    """`one` takes each label against each other label in turn, as Hand and Till do."""
    average: Average | None = None
    """Over labels: `macro` by default, `weighted` by support, or `micro`, as one curve."""


class AveragePrecision(Spec):
    area: Area = "step"
    """`trapezoid` joins the curve's points by straight lines, as scikit-learn's `auc` does."""
    average: Average = "macro"
    """As for `roc_auc`."""


class Kappa(Spec):
    weights: KappaWeights = "none"
    """An error's cost, by the distance between its places in `labels`. No answer costs most."""


class R2(Spec):
    definition: R2Definition = "residuals"
    """1 − the residual sum of squares / the total, or the square of Pearson's r."""


class PassAtK(Spec):
    estimator: Estimator = "unbiased"
    """`first` takes the first k runs, and `independent` is 1 − (1 − the pass rate)^k."""


class MultiLabel(Spec):
    threshold: Share = 0.5
    """A label is predicted where its probability is above this."""
    inclusive: bool = False
    """Or at it."""


class Spans(Spec):
    scheme: Scheme = "lenient"
    """`lenient` lets a stray I- open an entity, as conlleval does. `strict` drops it."""


class Texts(Spec):
    references: References = "best"
    """Of several: all, as each metric defines; the first; or the mean over them, which for BLEU,
    chrF and WER is of the counts."""


class Bleu(Spec):
    tokenize: Tokenize = "13a"
    """As in sacrebleu."""
    lowercase: bool = False
    """As in sacrebleu."""
    smooth: Smooth = "exp"
    """As in sacrebleu."""
    over: Over = "corpus"
    """`sentences` takes the mean of each sentence's score."""


class Chrf(Spec):
    word_order: WordOrder = 0
    """2 gives chrF++."""
    lowercase: bool = False
    """As in sacrebleu."""
    over: Over = "corpus"
    """As for `bleu`."""


class Rouge(Spec):
    stemming: bool = False
    """With Porter's stemmer."""
    measure: Measure = "f"
    """Which of rouge-score's three."""
    by_line: bool = False
    """ROUGE-L takes each line as a sentence, as `rougeLsum` does."""


class AnswerMatch(Spec):
    normalise: bool = True
    """As SQuAD does: lower case, with no ASCII punctuation and no articles."""


class ErrorRate(Spec):
    normalise: bool = False
    """Lower case, with no punctuation."""
    over: Over = "corpus"
    """As for `bleu`."""


class Ranking(Spec):
    gain: Gain = "linear"
    """In nDCG: the grade, or 2^grade − 1."""
    min_grade: Grade = 1
    """The lowest grade that is relevant, as trec_eval's -l."""


class Intervals(Spec):
    method: Literal["jackknife", "percentile"] = "jackknife"
    """By default `percentile` where the protocol states `bootstrap`."""
    level: Level | None = None
    """By default, 0.95."""


class Bootstrap(Spec):
    """The draws of the `percentile` method."""

    replicates: Annotated[int, Field(ge=100, le=limits.BOOTSTRAP_REPLICATES)] = 10_000
    """The draws of `percentile`, and of the permutation test."""
    seed: Seed = 2026
    """Of those draws."""
    level: Level = 0.95
    """`intervals.level` overrides it."""


class Variant(Spec):
    """A metric under other conventions, with a name of its own."""

    metric: Annotated[str, refers_to("base metric")]
    """The metric that it is a variant of."""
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
    k: CutOff | None = None
    min_confidence: Share | None = None
    risk: Share | None = None
    sample_weights: SampleWeights | None = None
    average: Average | None = None
    area: Area | None = None
    weights: KappaWeights | None = None
    definition: R2Definition | None = None
    scale: Annotated[tuple[float, float], Rising] | None = None
    """Maps the lowest and the highest grade, BLEU or chrF to these two numbers."""
    estimator: Estimator | None = None
    inclusive: bool | None = None
    scheme: Scheme | None = None
    references: References | None = None
    tokenize: Tokenize | None = None
    lowercase: bool | None = None
    smooth: Smooth | None = None
    over: Over | None = None
    word_order: WordOrder | None = None
    stemming: bool | None = None
    measure: Measure | None = None
    by_line: bool | None = None
    normalise: bool | None = None
    gain: Gain | None = None
    min_grade: Grade | None = None


@dataclass(frozen=True)
class Convention:
    """Everything that decides a metric's value, flat. None stands for a key's first value."""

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
    sample_weights: SampleWeights | None = None
    average: Average | None = None
    area: Area | None = None
    weights: KappaWeights | None = None
    definition: R2Definition | None = None
    scale: tuple[float, float] | None = None
    estimator: Estimator | None = None
    inclusive: bool = False
    scheme: Scheme = "lenient"
    references: References = "best"
    tokenize: Tokenize = "13a"
    lowercase: bool = False
    smooth: Smooth = "exp"
    over: Over = "corpus"
    word_order: int = 0
    stemming: bool = False
    measure: Measure = "f"
    by_line: bool = False
    normalise: bool = False
    gain: Gain = "linear"
    min_grade: int = 1


class Scoring(Spec):
    ece: Ece = Field(default_factory=Ece)
    nll: Nll = Field(default_factory=Nll)
    macro_f1: MacroF1 = Field(default_factory=MacroF1)
    brier: Brier | None = None
    roc_auc: RocAuc | None = None
    average_precision: AveragePrecision | None = None
    kappa: Kappa | None = None
    r2: R2 | None = None
    pass_at_k: PassAtK | None = None
    multi_label: MultiLabel | None = None
    spans: Spans | None = None
    text: Texts | None = None
    exact_match: AnswerMatch | None = None
    token_f1: AnswerMatch | None = None
    bleu: Bleu | None = None
    chrf: Chrf | None = None
    rouge: Rouge | None = None
    wer: ErrorRate | None = None
    cer: ErrorRate | None = None
    ranking: Ranking | None = None
    libraries: dict[Text, Text] | None = None
    """The version of each library that scores. By default, the one that `freeze` finds."""
    sample_weights: SampleWeights | None = None
    """Whether scores follow `fields.sample_weight`. By default they do."""
    zero_division: ZeroDivision | None = None
    """A precision, recall or F1 over no units. By default undefined, which in a mean is 0."""
    failures: Failures = "wrong"
    """What a unit with no valid answer counts as."""
    choice: Choice = "native"
    """Whether accuracy, F1 and the like are of the model's own choice, or of its likeliest
    label."""
    calibration_choice: Choice = "argmax"
    """What counts as right in ECE, AURC and confidence AUROC."""
    pooling: Pooling = "pooled"
    """For a metric of the choices: over all units, or the mean of each subject's score."""
    runs: Literal["random", "fixed"] = "random"
    """`fixed` makes a difference's interval and test about these very runs, and no others."""
    rounding: Literal["nearest", "truncate"] = "nearest"
    """How printed numbers were shortened."""
    collapse_share: Share = 0.9
    """A model that gives one label this often, and more often than it is true, is flagged."""
    intervals: Intervals = Field(default_factory=Intervals)
    bootstrap: Bootstrap = Field(default_factory=Bootstrap)
    variants: dict[Name, Variant] = Field(default_factory=dict)
    """Metrics under other conventions, each with a name of its own."""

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
            sample_weights=self.sample_weights,
            zero_division=self.zero_division or "undefined",
        )

    def convention(self, metric: str, task: str = "classification") -> Convention:
        """The general terms, then the task's section, the metric's own, and a variant's keys."""
        variant = self.variants.get(metric)
        terms: dict[str, Any] = {"metric": metric}
        for name in task, section_of(variant.metric if variant else metric):
            if isinstance(section := vars(self).get(name), Spec) and name in SECTIONS:
                terms |= section.resolved()
        if variant:
            terms |= variant.resolved()
        terms |= {key: tuple(value) for key, value in terms.items() if isinstance(value, list)}
        return replace(self._general, **terms)

    def with_sections(self, names: Iterable[str]) -> "Scoring":
        """With these sections' defaults written out, so that they are frozen."""
        scoring = self.model_copy()
        for name in names:
            vars(scoring)[name] = getattr(self, name) or SECTIONS[name]()
        return scoring


SECTIONS: dict[str, type[Spec]] = {
    name: get_args(field.annotation)[0]
    for name, field in Scoring.model_fields.items()
    if any(isinstance(part, type(Spec)) for part in get_args(field.annotation)[:1])
}
"""The sections that may be left out. Each is named after a task or a metric."""


def section_of(metric: str) -> str:
    """`rouge_1` and its like share a section."""
    return "rouge" if metric.startswith("rouge_") else metric
