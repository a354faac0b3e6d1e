"""Terms that would be passed over, so that a number would not be what its name says."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.scores.pairs import TESTED, Pair, span_of, why_incomparable
from studylock.pipeline.scores.planned import compared, covers_dataset, differences_of, narrowed
from studylock.pipeline.scores.targets import (
    NoSuchNumber,
    Target,
    metric_of,
    task_metric,
    why_unscorable,
)
from studylock.specs import analyses
from studylock.specs.document import Key
from studylock.specs.errors import some
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.registry import built_in
from studylock.specs.tasks import task_named

Problems = Iterator[tuple[Key, str]]


def ignored_terms(protocol: Protocol) -> Problems:
    for name, variant in protocol.scoring.variants.items():
        targets = (Target(condition, name) for condition in protocol.conditions)
        known = list(
            dict.fromkeys(
                key for target in targets for key in metric_of(protocol, target).conventions
            )
        )
        for key in variant.resolved("metric"):
            if key not in known:
                others = some(known) or "none"
                problem = f"{variant.metric} has no convention `{key}`; it has {others}"
                yield ("scoring", "variants", name, key), problem
        problems = [
            why_unscorable(protocol, Target(condition, name)) for condition in protocol.conditions
        ]
        if variant.label and all(problems):
            yield ("scoring", "variants", name, "label"), str(problems[0])
    yield from _inapplicable_conventions(protocol)
    yield from _unsuited_to_their_tasks(protocol)
    for name, model in protocol.models.items():
        yield from ((("models", name, key), problem) for key, problem in model.ignored_terms())
    for name, rule in protocol.rules.items():
        if isinstance(rule, analyses.ThresholdRule) and _is_out_of_range(protocol, rule):
            yield ("rules", name), f"{rule.metric} could never break it. Write 5% as 0.05"
    for name, analysis in protocol.analyses.items():
        for metric in analysis.metrics if isinstance(analysis, analyses.Differences) else ():
            if (kind := metric_of(protocol, metric)).labels > 1 or kind.of_dataset:
                yield ("analyses", name, "metrics"), f"{metric} has no row in `differences`"
        try:
            _try_analysis(protocol, analysis)
        except NoSuchNumber as error:
            yield ("analyses", name), str(error)


def _inapplicable_conventions(protocol: Protocol) -> Problems:
    scoring, datasets = protocol.scoring, protocol.datasets
    binary = any(len(dataset.labels) == 2 for dataset in datasets.values())
    # Only its reader can tell whether a dataset of signals has subjects.
    subjects = any(protocol.has_subjects(name) for name in datasets) or any(
        dataset.has_signals for dataset in protocol.read_datasets.values()
    )
    vectors = any(model.vectors != "none" for model in protocol.models.values())
    stated: dict[Key, dict[str, Any]] = {("scoring",): scoring.resolved()}
    stated["scoring", "brier"] = scoring.brier.resolved() if scoring.brier else {}
    for name, variant in scoring.variants.items():
        stated["scoring", "variants", name] = variant.resolved()
    for place, terms in stated.items():
        if terms.get("pooling") == "subjects" and not subjects:
            yield (*place, "pooling"), "no dataset has subjects; name them in `fields.subject`"
        if terms.get("choice") == "argmax" and not vectors:
            yield (*place, "choice"), "no model has probabilities, and so none has an argmax"
        if terms.get("sample_weights") and not protocol.weighted:
            yield (*place, "sample_weights"), "no log has `fields.sample_weight`"
        if terms.get("columns") == "one" and not binary:
            yield (*place, "columns"), "it is for two labels, and no dataset has just two"
    for dataset, name, _ in protocol.conditions:
        model, first = protocol.models[name], datasets[dataset].labels[:1]
        is_unsaid = isinstance(model, LogModel) and model.fields.probability and not model.positive
        if is_unsaid and [datasets[dataset].positive] == first:
            yield ("models", name, "positive"), "it must say whose `fields.probability` it has"
        if getattr(model, "positive", None) and len(datasets[dataset].labels) > 2:
            yield ("models", name, "positive"), f"it is for two labels, and {dataset} has more"


def _unsuited_to_their_tasks(protocol: Protocol) -> Problems:
    """A metric that no dataset's task has, or a convention that a task's metrics would ignore."""
    named: dict[Key, list[str]] = {
        ("analyses", name): analysis.metrics
        for name, analysis in protocol.analyses.items()
        if isinstance(analysis, analyses.Differences)
    }
    for name, rule in protocol.rules.items():
        if isinstance(rule, analyses.ThresholdRule) and rule.metric:
            named["rules", name] = [rule.metric]
    for name, dataset in protocol.datasets.items():
        for metric in dataset.metrics or ():
            target = Target(Condition(name, "", ""), metric)
            kind = task_metric(protocol, name, protocol.scoring.convention(metric).metric)
            if not kind or kind.compares or kind.of_dataset:
                yield ("datasets", name, "metrics"), f"{metric} is no score of {dataset.task_name}"
            elif problem := why_unscorable(protocol, target):
                yield ("datasets", name, "metrics"), problem
    for place, names in named.items():
        for name in names:
            metric = protocol.scoring.convention(name).metric
            if not any(task_metric(protocol, dataset, metric) for dataset in protocol.datasets):
                headline = some(protocol.task(next(iter(protocol.datasets))).headline)
                yield (
                    place,
                    f"{name} is no metric of this study's task; name one such as {headline}",
                )
    # The docs say which built-in metrics follow a convention. A plug-in's must all do so.
    packaged = (task_named(name) for name in protocol.task_names if name not in built_in("tasks"))
    for task, (key, value) in product(packaged, [("pooling", "subjects"), ("failures", "dropped")]):
        ignoring = [name for name, metric in task.metrics.items() if key not in metric.conventions]
        if ignoring and getattr(protocol.scoring, key) == value:
            yield ("scoring", key), f"{some(ignoring)} would not follow it; use a variant"


def _try_analysis(protocol: Protocol, analysis: analyses.Analysis) -> None:
    if isinstance(analysis, analyses.Overlap):
        for condition in protocol.conditions:
            for first, second in protocol.pairs(condition.name, analysis.reference):
                pair = Pair(Target(first, "errors_shared"), Target(second, "errors_shared"))
                if problem := why_incomparable(protocol, pair):
                    raise NoSuchNumber(problem)
    if not isinstance(analysis, analyses.Scores | analyses.Differences):
        return
    if "p_value" in analysis.metrics:
        raise NoSuchNumber("for p-values, give a `differences` analysis a `test`")
    if isinstance(analysis, analyses.Differences):
        pairs = list(differences_of(protocol, analysis))
        if analysis.test and not any(pair.test for pair in pairs):
            needed = TESTED.get(analysis.test, "a metric with an interval")
            raise NoSuchNumber(
                f"the {analysis.test} test needs {needed} among its `metrics`. For other scores, "
                "use `test: permutation`"
            )
        targets = [side for pair in pairs for side in pair.sides]
    else:
        targets = []
        for condition, metric in product(protocol.conditions, analysis.metrics):
            if covers_dataset(protocol, analysis, condition.dataset):
                targets += narrowed(protocol, analysis, condition, metric)
    if (analysis.run or analysis.by == "run") and not any(target.run for target in targets):
        raise NoSuchNumber("none of its models has runs")


def _is_out_of_range(protocol: Protocol, rule: analyses.ThresholdRule) -> bool:
    try:
        low, high = span_of(protocol, compared(protocol, rule)[0])
    except NoSuchNumber:  # `_unworkable_rules` reports it
        return False
    at_least, at_most = rule.limits
    return (at_least is not None and at_least < low) or (at_most is not None and at_most > high)
