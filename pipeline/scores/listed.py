"""The scores that every study gets, whether or not it asks for them."""

from collections.abc import Iterable, Iterator

from studylock.pipeline.scores.targets import Target, metric_of, why_unscorable
from studylock.pipeline.tasks import OF_ANY_TASK
from studylock.specs.analyses import DEFAULT_METRICS, Scores, ThresholdRule
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row

SCORE_KEY = ("dataset", "model", "representation", "scope", "metric")


def by_key(scores: Iterable[Row]) -> dict[tuple[str, ...], Row]:
    return {tuple(row[key] for key in SCORE_KEY): row for row in scores}


def main_targets(protocol: Protocol, condition: Condition, *more: str) -> list[Target]:
    """Its task's headline metrics and those that the protocol names, if they take no label."""
    names = [*protocol.task(condition.dataset).headline, *more]
    for analysis in protocol.analyses.values():
        if isinstance(analysis, Scores):
            names += analysis.metrics
    for rule in protocol.rules.values():
        if isinstance(rule, ThresholdRule) and rule.metric:
            names.append(rule.metric)
    targets = []
    for name in dict.fromkeys([*names, *protocol.scoring.variants]):
        metric, target = metric_of(protocol, name), Target(condition, name)
        if not (
            metric.compares
            or metric.of_dataset
            or metric.labels
            or why_unscorable(protocol, target)
        ):
            targets.append(target)
    return targets


def listed_targets(protocol: Protocol, condition: Condition) -> list[Target]:
    """Its main targets, and the metrics that every study gets."""
    metrics = {**protocol.task(condition.dataset).metrics, **OF_ANY_TASK}
    always = [
        name
        for name, metric in metrics.items()
        if metric.always and (protocol.runs(condition) or not metric.spans_runs)
    ]
    return main_targets(protocol, condition, *always)


def score_targets(protocol: Protocol) -> Iterator[Target]:
    """What the view `scores` has a row for, where there are decisions to score."""
    for condition in protocol.conditions:
        yield from (targets := listed_targets(protocol, condition))
        yield from (Target(condition, name, "complete_cases") for name in DEFAULT_METRICS)
        if condition.dataset in protocol.benchmarks:
            yield from (Target(condition, target.metric, "population") for target in targets)
