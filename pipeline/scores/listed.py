"""The scores that every study gets, whether or not it asks for them."""

from collections.abc import Iterable, Iterator

from studylock.pipeline.scores.scorer import HEADLINE
from studylock.pipeline.scores.targets import Target, metric_of, misfit
from studylock.specs.analyses import Scores, ThresholdRule
from studylock.specs.protocol import Protocol
from studylock.specs.quantities import Scope
from studylock.warehouse.database import Row

ALWAYS = (
    *HEADLINE,
    "mean_score",
    *("errors", "unanswered", "valid_vectors", "invalid_vectors", "rounded_vectors"),
    *("argmax_disagreements", "argmax_accuracy", "brier", "nll", "nll_floored", "ece", "aurc"),
    *("confidence_auroc", "mean_confidence"),
    *("latency_median", "latency_p95", "latency_max", "cost_usd", "cost_per_1000"),
    *("subject_mean", "subject_std", "subject_worst", "subjects_perfect"),
)
OF_RUNS = ("runs", "agreement")
SCORE_KEY = ("dataset", "model", "representation", "scope", "metric")


def by_key(scores: Iterable[Row]) -> dict[tuple[str, ...], Row]:
    return {tuple(row[key] for key in SCORE_KEY): row for row in scores}


def scored_metrics(protocol: Protocol, first: Iterable[str] = ALWAYS) -> list[str]:
    """These, and those that the protocol names, if they need no label and no other side."""
    analyses = [each for each in protocol.analyses.values() if isinstance(each, Scores)]
    rules = [each for each in protocol.rules.values() if isinstance(each, ThresholdRule)]
    named = [name for each in analyses for name in each.metrics]
    named += (each.metric for each in rules if each.metric)
    return [
        name
        for name in dict.fromkeys([*first, *named, *protocol.scoring.variants])
        if (kind := metric_of(protocol, name)).takes not in ("pair", "dataset") and not kind.labels
    ]


def score_targets(protocol: Protocol) -> Iterator[Target]:
    """What the view `scores` has a row for, where there are decisions to score."""
    for condition in protocol.conditions:
        metrics = scored_metrics(protocol, ALWAYS + OF_RUNS * bool(protocol.runs(condition)))
        metrics = [name for name in metrics if not misfit(protocol, Target(condition, name))]
        scopes: dict[Scope, list[str]] = {"benchmark": metrics, "complete_cases": list(HEADLINE)}
        if condition.dataset in protocol.benchmarks:
            scopes["population"] = metrics
        for scope, names in scopes.items():
            yield from (Target(condition, name, scope) for name in names)
