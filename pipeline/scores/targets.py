"""The exact name of a number, and how a selector in a spec comes to one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any, Literal

from studylock.pipeline.stats.metric import Metric
from studylock.pipeline.tasks import OF_ANY_TASK
from studylock.specs.datasets import folded
from studylock.specs.errors import StudylockError, some, suggest
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import PARAMETERS, Scope, Selector
from studylock.specs.registry import lookup, registered
from studylock.specs.scoring import Convention
from studylock.specs.tasks import known_metrics

Slice = tuple[tuple[str, tuple[str, ...]], ...]
"""Attributes, each with the values that its units may have."""
EACH: tuple[str, ...] = ()
"""In a slice: each of the attribute's values in turn, once the evidence is read."""
POSITIVE = ("1", "+1", "true", "yes", "y", "pos", "positive")


class NoSuchNumber(StudylockError):
    """A selector that the protocol cannot answer with one number."""

    def __init__(self, message: str, fits: int = 0) -> None:
        super().__init__(message)
        self.fits = fits


@dataclass(frozen=True)
class Target:
    condition: Condition
    """A fusion stands in the model's place. A fact about a dataset has no model."""
    metric: str
    scope: Scope = "benchmark"
    labels: tuple[str, ...] = ()
    subject: str | None = None
    weight: float | None = None
    run: str | None = None
    where: Slice = ()
    parameters: tuple[tuple[str, float], ...] = ()
    version: int | Literal["previous"] | None = None
    """An earlier version of the condition's decisions. The history gives "previous" its number."""

    def __str__(self) -> str:
        given = [*self.labels, *(f"{key} {value:g}" for key, value in self.parameters)]
        parts = [
            self.metric,
            f"({', '.join(given)})" if given else "",
            f"of {str(self.condition).rstrip('/')}",
            f"at weight {self.weight:g}" if self.weight is not None else "",
            f"on {self.scope}" if self.scope != "benchmark" else "",
            f"for subject {self.subject}" if self.subject else "",
            f"in version {self.version}" if self.version else "",
            f"in run {self.run}" if self.run else "",
            f"where {slice_name(self.where)}" if self.where else "",
        ]
        return " ".join(filter(None, parts))


def slice_of(where: dict[str, list[str]] | None, by: str | None = None) -> Slice:
    chosen = {name: tuple(sorted(values)) for name, values in (where or {}).items()}
    if by and by != "run":
        chosen[by] = EACH
    return tuple(sorted(chosen.items()))


def slice_name(where: Slice) -> str:
    return " and ".join(
        f"{name} is {' or '.join(value or 'empty' for value in values) or 'each of its values'}"
        for name, values in where
    )


def metric_of(protocol: Protocol, name: str) -> Metric:
    """What a metric's or a variant's name stands for, whatever the dataset."""
    if variant := protocol.scoring.variants.get(name):
        name = variant.metric
    metric: Metric = known_metrics(*protocol.task_names).get(name) or lookup("metrics", name)
    return metric


def task_metric(protocol: Protocol, dataset: str, name: str) -> Metric | None:
    """A metric as the dataset's task defines it. None if it does not suit that task."""
    metric: Metric | None = OF_ANY_TASK.get(name) or protocol.task(dataset).metrics.get(name)
    if metric is None and name in registered("metrics"):
        metric = metric_of(protocol, name)
        return metric if metric.task == protocol.datasets[dataset].task_name else None
    return metric


def convention_of(protocol: Protocol, target: Target) -> Convention:
    convention = protocol.scoring.convention(target.metric)
    given: dict[str, Any] = dict(target.parameters)
    if target.labels and not metric_of(protocol, target.metric).labels:
        given["label"] = target.labels
    elif convention.metric == "roc_auc" and not convention.label:
        # The other label's 1 - p would give the same area, except that it ties all tiny p.
        dataset = target.condition.dataset
        first = protocol.datasets[dataset].labels[0]
        if first in _positives(protocol, dataset):
            given["label"] = (first,)
    return replace(convention, **given) if given else convention


def positive_label(protocol: Protocol, dataset: str) -> str | None:
    """Of two labels: the one that a log calls `positive`, or a word like "yes", or the second."""
    labels = protocol.datasets[dataset].labels
    if len(labels) != 2 or not protocol.task(dataset).has_labels:
        return None
    sounding = (label for label in labels if folded(label) in POSITIVE)
    return next(chain(_positives(protocol, dataset), sounding), labels[1])


def _positives(protocol: Protocol, dataset: str) -> Iterator[str]:
    """The labels whose probability alone a log holds."""
    for condition in protocol.conditions:
        positive = getattr(protocol.models[condition.model], "positive", None)
        if positive and condition.dataset == dataset:
            yield positive


def sources(protocol: Protocol, condition: Condition) -> tuple[Condition, ...]:
    """The recorded conditions behind a target's condition."""
    return protocol.fused.get(condition) or ((condition,) if condition.model else ())


def run_count(protocol: Protocol, target: Target) -> int:
    return 1 if target.run else len(protocol.runs(target.condition)) or 1


def resolve(protocol: Protocol, selector: Selector, by: str | None = None) -> list[Target]:
    """Every target that a selector fits. Each name that it lists must be among them."""
    assert selector.metric
    conditions = [*protocol.conditions, *(protocol.fused if selector.model else ())]
    wanted = [selector.dataset, selector.model, selector.representation]
    if metric_of(protocol, selector.metric).of_dataset:
        conditions = [Condition(dataset, "", "") for dataset in protocol.datasets]
    fits = conditions
    for index, names in enumerate(wanted):
        fits = [fit for fit in fits if names is None or fit[index] in names]
    if any({*(names or ())} - {fit[index] for fit in fits} for index, names in enumerate(wanted)):
        combinations = product(*(names or [""] for names in wanted))
        asked = ("/".join(filter(None, parts)) for parts in combinations)
        raise NoSuchNumber(f"no condition fits {some(asked)}; there are {some(conditions, 12)}")
    # Datasets that lack the attribute are skipped, as are models that lack the runs.
    needed = {name for name, _ in slice_of(selector.where, by)}
    if not selector.dataset:
        fits = [fit for fit in fits if needed <= {*protocol.attributes[fit.dataset]}] or fits
    if not selector.model and (selector.run or by == "run"):
        fits = list(filter(protocol.runs, fits)) or fits
    return [target for fit in fits for target in targets_of(protocol, fit, selector, by)]


def targets_of(
    protocol: Protocol, condition: Condition, selector: Selector, by: str | None = None
) -> list[Target]:
    assert selector.metric
    if by in (selector.where or ()) or (by == "run" and selector.run):
        raise NoSuchNumber(f"it picks one {by}, and also goes `by` each")
    parameters = {key: getattr(selector, key) for key in PARAMETERS}
    target = Target(
        condition,
        selector.metric,
        selector.scope or "benchmark",
        tuple(selector.label or ()),
        selector.subject,
        run=selector.run,
        where=slice_of(selector.where, by),
        parameters=tuple((key, value) for key, value in parameters.items() if value is not None),
    )
    if problem := why_unscorable(protocol, target):
        raise NoSuchNumber(problem)
    if not condition.model and (selector.subject or selector.scope):
        raise NoSuchNumber(f"{selector.metric} is of a whole dataset; for a part, use `decisions`")
    target = _at_weight(protocol, target, selector)
    if by != "run":
        return [target]
    if not protocol.runs(condition):
        raise NoSuchNumber(f"{condition} has no runs")
    return [replace(target, run=run) for run in protocol.runs(condition)]


def why_unscorable(protocol: Protocol, target: Target) -> str | None:
    """Why the protocol has no such number."""
    name, dataset = target.metric, target.condition.dataset
    metric, known = metric_of(protocol, name), protocol.datasets[dataset].labels
    stated, convention = protocol.scoring.convention(name), convention_of(protocol, target)
    if len(target.labels) != metric.labels and ("label" not in metric.conventions or stated.label):
        return f"{name} takes {('no', 'one', 'a list of two as its')[metric.labels]} `label`"
    for label in (*target.labels, *(stated.label or ())):
        if label not in known:
            return f"{dataset} has no label {label!r}; {suggest(label, known)}"
    unclear = len(known) == 2 and not convention.label and folded(known[1]) not in POSITIVE
    if convention.metric == "average_precision" and unclear:
        return f"{name} needs the positive `label`: {known[0]} or {known[1]}"
    for key in PARAMETERS:
        is_open = key in metric.conventions and getattr(stated, key) is None
        if key in dict(target.parameters) and not is_open:
            return f"{name} takes no `{key}`"
        if key in metric.conventions and getattr(convention, key) is None:
            return f"{name} needs `{key}`, which an analysis can give it through a variant"
    if target.run and target.run not in (runs := protocol.runs(target.condition)):
        whose = str(target.condition).rstrip("/")
        hint = f"; it has {some(runs, 20)}" if runs else ""
        return f"{whose} has no run {target.run!r}{hint}"
    for attribute, _ in target.where:
        if attribute not in protocol.attributes[dataset]:
            hint = suggest(attribute, protocol.attributes[dataset])
            return f"{dataset} keeps no {attribute!r} among its `fields.attributes`; {hint}"
    return None


def _at_weight(protocol: Protocol, target: Target, selector: Selector) -> Target:
    fusion = protocol.fusions.get(target.condition.model)
    if fusion is None:
        if selector.weight is not None:
            raise NoSuchNumber(f"`weight` is for a fusion, and {target.condition.model} is not one")
        return target
    if selector.weight is not None and selector.scope in (None, "complete_cases"):
        for step in range(fusion.steps + 1):
            if abs(step / fusion.steps - selector.weight) < 5e-4:
                return replace(target, scope="complete_cases", weight=step / fusion.steps)
    raise NoSuchNumber(f"a fusion is scored on complete cases, at a `weight` of k/{fusion.steps}")
