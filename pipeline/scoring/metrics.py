"""Every metric, by the name that YAML gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from studylock.pipeline.scoring import calibration, recognition
from studylock.pipeline.scoring.recognition import subject_accuracies
from studylock.pipeline.scoring.sample import NONE, Sample, mean, total
from studylock.specs.plugins import installed, plugin

Needs = Literal["choice", "validity", "confidence", "vector", "latency_s", "cost_usd", "subject"]
RestsOn = Literal["units", "labels", "support", "chosen", "either"]
CHOOSING = ("choice", "threshold", "failures")


@dataclass(frozen=True)
class Metric:
    formula: str
    compute: Callable[..., Any]
    """Takes what `takes` names, the convention, then `labels` label positions."""
    needs: Needs = "choice"
    """`confidence` and `vector` metrics see valid vectors only."""
    takes: Literal["sample", "counts", "pair", "dataset"] = "sample"
    """A metric of counts gets an interval."""
    form: Literal["number", "share", "count"] = "number"
    """A share is some count over n."""
    labels: int = 0
    conventions: tuple[str, ...] = CHOOSING
    limits: tuple[float, float] | None = None
    """Its lowest and highest value. With these, an interval has width even at a perfect score,
    and a threshold that could never fail is refused."""
    rests_on: RestsOn = "labels"
    """What a metric of counts averages over: all units alike, each label alike, or the units that
    have its label, were given it, or either."""


def _of_counts(formula: str, compute: Callable[..., Any], *conventions: str, **more: Any) -> Metric:
    conventions = (*CHOOSING, "pooling", *conventions)
    more.setdefault("limits", (0, 1))
    return Metric(formula, compute, takes="counts", conventions=conventions, **more)


def _count(
    formula: str, which: Callable[..., Any], needs: Needs = "choice", labels: int = 0
) -> Metric:
    return Metric(
        formula,
        lambda sample, _, *named: np.sum(which(sample, *named)),
        needs,
        form="count",
        labels=labels,
        conventions=CHOOSING if needs in ("choice", "subject") else (),
    )


def _of_subjects(formula: str, summary: Callable[..., Any]) -> Metric:
    return Metric(
        formula, lambda sample, _: summary(subject_accuracies(sample)), "subject", limits=(0, 1)
    )


def _of_column(formula: str, column: Needs, summary: Callable[..., Any]) -> Metric:
    return Metric(
        formula, lambda sample, _: summary(getattr(sample, column)), column, conventions=()
    )


def _of_pair(
    formula: str, which: Callable[[Sample, Sample], Any], needs: Needs = "choice"
) -> Metric:
    return Metric(formula, lambda pair, _: np.sum(which(*pair)), needs, "pair", "count")


def _of_dataset(formula: str, fact: str) -> Metric:
    return Metric(
        formula, lambda facts, _: facts[fact], takes="dataset", form="count", conventions=()
    )


def _mixed_up(s: Sample, a: int, b: int) -> Any:
    return ((s.truth == a) & (s.choice == b)) | ((s.truth == b) & (s.choice == a))


METRICS = {
    "accuracy": _of_counts(
        "right decisions / decisions", recognition.accuracy, form="share", rests_on="units"
    ),
    "macro_f1": _of_counts(
        "the mean of each label's F1, where an undefined F1 is 0", recognition.macro_f1, "classes"
    ),
    "balanced_accuracy": _of_counts(
        "the mean recall of the true labels", recognition.balanced_accuracy
    ),
    "mcc": _of_counts("Matthews' correlation coefficient", recognition.mcc, limits=(-1, 1)),
    "precision": _of_counts(
        "right choices of the label / choices of it",
        recognition.precision,
        labels=1,
        rests_on="chosen",
    ),
    "recall": _of_counts(
        "right choices of the label / units that have it",
        recognition.recall,
        labels=1,
        rests_on="support",
    ),
    "f1": _of_counts(
        "2 × precision × recall / (precision + recall)", recognition.f1, labels=1, rests_on="either"
    ),
    "decisions": _count("decisions", len),
    "correct": _count("right decisions", lambda s: s.correct),
    "errors": _count("wrong decisions, with the unanswered", lambda s: ~s.correct),
    "unanswered": Metric(
        "decisions with no valid choice, even where failures are dropped",
        lambda s, _: np.sum(s.choice == NONE),
        form="count",
        conventions=("choice", "threshold"),
    ),
    "support": _count("units that have the label", lambda s, a: s.truth == a, labels=1),
    "chosen": _count("choices of the label", lambda s, a: s.choice == a, labels=1),
    "confusions": _count(
        "units of the first label given the second",
        lambda s, a, b: (s.truth == a) & (s.choice == b),
        labels=2,
    ),
    "pair_errors": _count("errors between two labels, either way", _mixed_up, labels=2),
    "pair_error_share": Metric(
        "errors between two labels, either way / all errors",
        lambda s, _, a, b: recognition.ratio(_mixed_up(s, a, b).sum(), (~s.correct).sum()),
        labels=2,
    ),
    "valid_vectors": _count("valid probability vectors", lambda s: s.valid, "validity"),
    "invalid_vectors": _count("invalid probability vectors", lambda s: ~s.valid, "validity"),
    "rounded_vectors": _count(
        "invalid vectors that rounding to two decimals would explain",
        lambda s: ~s.valid & s.explained_by_rounding,
        "validity",
    ),
    "argmax_disagreements": _count(
        "valid vectors whose argmax is not the native choice",
        lambda s: s.argmax != s.choice,
        "vector",
    ),
    "argmax_accuracy": Metric(
        "right argmaxes / valid vectors; the first label wins a tie",
        lambda s, _: np.mean(s.argmax == s.truth),
        "vector",
        limits=(0, 1),
        form="share",
        conventions=(),
    ),
    "brier": Metric(
        "the mean over units of the sum over labels of (p − [label is true])²",
        calibration.brier,
        "vector",
        conventions=(),
    ),
    "nll": Metric(
        "the mean of −log max(p of the true label, floor)",
        calibration.nll,
        "vector",
        conventions=("floor", "base", "renormalise"),
    ),
    "nll_floored": Metric(
        "valid vectors whose true label's probability is below the NLL's floor",
        lambda s, convention: np.sum(s.true_probability < convention.floor),
        "vector",
        form="count",
        conventions=("floor",),
    ),
    "ece": Metric(
        "the sum over confidence bins of (bin size / n) × |accuracy − mean confidence|",
        calibration.ece,
        "confidence",
        limits=(0, 1),
        conventions=("bins", "closed", "edges", "calibration_choice"),
    ),
    "aurc": Metric(
        "the area under the stepwise risk–coverage curve, over every observed confidence",
        calibration.aurc,
        "confidence",
        limits=(0, 1),
        conventions=("calibration_choice",),
    ),
    "confidence_auroc": Metric(
        "the AUROC of confidence for telling right decisions from wrong",
        calibration.confidence_auroc,
        "confidence",
        limits=(0, 1),
        conventions=("calibration_choice",),
    ),
    "roc_auc": Metric(
        "the AUROC of the second label's probability; with more labels, the one-against-rest mean",
        calibration.roc_auc,
        "vector",
        limits=(0, 1),
        conventions=(),
    ),
    "mean_confidence": _of_column("the mean top probability", "confidence", mean),
    "latency_median": _of_column("the median latency in seconds", "latency_s", np.median),
    "latency_p95": _of_column(
        "the 95th percentile of latency in seconds", "latency_s", lambda v: np.quantile(v, 0.95)
    ),
    "latency_max": _of_column("the longest latency in seconds", "latency_s", np.max),
    "cost_usd": _of_column("the total cost at the frozen prices", "cost_usd", total),
    "cost_per_1000": _of_column("USD per 1,000 decisions", "cost_usd", lambda v: 1000 * mean(v)),
    "subject_mean": _of_subjects("the mean of each subject's accuracy", mean),
    "subject_std": _of_subjects("the population standard deviation of subjects' accuracy", np.std),
    "subject_worst": _of_subjects("the lowest accuracy of a subject", np.min),
    "subject_best": _of_subjects("the highest accuracy of a subject", np.max),
    "subjects_perfect": _count(
        "subjects with no error", lambda s: subject_accuracies(s) == 1, "subject"
    ),
    "subjects_gained": _of_pair(
        "subjects more accurate than under `minus`",
        lambda a, b: subject_accuracies(a) > subject_accuracies(b),
        "subject",
    ),
    "subjects_lost": _of_pair(
        "subjects less accurate than under `minus`",
        lambda a, b: subject_accuracies(a) < subject_accuracies(b),
        "subject",
    ),
    "errors_corrected": _of_pair(
        "units right here and wrong under `minus`", lambda a, b: a.correct & ~b.correct
    ),
    "errors_introduced": _of_pair(
        "units wrong here and right under `minus`", lambda a, b: ~a.correct & b.correct
    ),
    "errors_shared": _of_pair(
        "units wrong both here and under `minus`", lambda a, b: ~a.correct & ~b.correct
    ),
    "units": _of_dataset("the dataset's units", "units"),
    "benchmark_units": _of_dataset("the dataset's units in the benchmark", "benchmark_units"),
    "subjects": _of_dataset("the dataset's subjects", "subjects"),
    "labels": _of_dataset("the true labels that occur in the dataset", "labels"),
}


@cache
def metric_names() -> list[str]:
    return [*METRICS, *installed("metrics")]


def metric(name: str) -> Metric:
    found: Metric = METRICS.get(name) or plugin("metrics", name)
    return found
