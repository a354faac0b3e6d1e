"""The scores that every study gets, whether or not it asks for them."""

from collections.abc import Iterable, Iterator

from studylock.pipeline.scores.targets import Target, metric_of, positive_label, why_unscorable
from studylock.pipeline.tasks import OF_ANY_TASK
from studylock.specs.analyses import Scores, ThresholdRule
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row

OF_VECTORS = ("accuracy", "macro_f1")
"""What complete cases and fusions are scored by."""
OF_POSITIVE = ("precision", "recall", "roc_auc")
SCORE_KEY = ("dataset", "model", "representation", "scope", "metric")


def by_key(scores: Iterable[Row]) -> dict[tuple[str, ...], Row]:
    return {tuple(row[key] for key in SCORE_KEY): row for row in scores}


def main_targets(protocol: Protocol, condition: Condition, *more: str) -> list[Target]:
    """Its task's headline metrics and those that the protocol names, if they take no label."""
    names = [*protocol.headline(condition.dataset), *more]
    for analysis in protocol.analyses.values():
        if isinstance(analysis, Scores):
            names += analysis.metrics
    for rule in protocol.rules.values():
        if isinstance(rule, ThresholdRule) and rule.metric:
            names.append(rule.metric)
    targets = []
    for name in dict.fromkeys([*names, *protocol.scoring.variants]):
        metric = metric_of(protocol, target := Target(condition, name))
        if not (
            metric.compares
            or metric.of_dataset
            or metric.labels
            or why_unscorable(protocol, target)
        ):
            targets.append(target)
    return targets


def history_targets(protocol: Protocol, condition: Condition) -> list[Target]:
    """What each version is scored by: its main targets, and those of any positive label."""
    label = positive_label(protocol, condition.dataset)
    of_label = [Target(condition, name, labels=(label,)) for name in OF_POSITIVE] if label else []
    return [*main_targets(protocol, condition), *of_label]


def listed_targets(protocol: Protocol, condition: Condition) -> list[Target]:
    """Its main targets, and the metrics that every study gets."""
    task = protocol.task(condition.dataset)
    # A dataset that names its metrics is spared those that a library would take long over.
    is_named = bool(protocol.datasets[condition.dataset].metrics)
    always = [
        name
        for name, metric in {**task.metrics, **OF_ANY_TASK}.items()
        if (metric.always or name in task.headline) and not (is_named and metric.library)
        if protocol.runs(condition) or not metric.spans_runs
    ]
    return main_targets(protocol, condition, *always)


def score_targets(protocol: Protocol) -> Iterator[Target]:
    """What the view `scores` has a row for, where there are decisions to score."""
    for condition in protocol.conditions:
        yield from (targets := listed_targets(protocol, condition))
        if protocol.models[condition.model].vectors != "none":
            yield from (Target(condition, name, "complete_cases") for name in OF_VECTORS)
        if condition.dataset in protocol.benchmarks:
            yield from (Target(condition, target.metric, "population") for target in targets)
