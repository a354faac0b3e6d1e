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

Slice = tuple[tuple[str, tuple[str, ...]], ...]
"""Attributes, each with the values that its units may have."""
EACH: tuple[str, ...] = ()
"""In a slice: each of the attribute's values in turn, once the evidence is read."""
EACH_LABEL = ("",)
"""As a target's labels: each in turn, once the evidence is read."""
PARTS = ("folds", "subjects", "units")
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
    version: int | Literal["previous", "best"] | None = None
    """An earlier version of the condition's decisions. The history gives a word its number."""
    fold: str | None = None
    among: str | None = None
    """What it is the mean over, if not runs: folds, subjects, units or an attribute's slices."""

    def __str__(self) -> str:
        labels = ["each label"] if self.labels == EACH_LABEL else self.labels
        given = [*labels, *(f"{key} {value:g}" for key, value in self.parameters)]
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
            f"in fold {self.fold}" if self.fold else "",
            f"among {self.among}" if self.among else "",
        ]
        return " ".join(filter(None, parts))

    @property
    def attributes(self) -> list[str]:
        """Those that pick its units, or that it is a mean over."""
        names = [name for name, _ in self.where]
        return names if self.among in (None, *PARTS) else [*names, str(self.among)]

    @property
    def is_pooled(self) -> bool:
        """Whether each run's units are scored together, and not part by part."""
        return self.among in (None, "units")


def is_by_label(protocol: Protocol, by: str | None) -> bool:
    """An attribute of that name comes first."""
    return by == "label" and not any(by in names for names in protocol.attributes.values())


def slice_of(protocol: Protocol, where: dict[str, list[str]] | None, by: str | None) -> Slice:
    chosen = {name: tuple(sorted(values)) for name, values in (where or {}).items()}
    if by and by != "run" and not is_by_label(protocol, by):
        chosen[by] = EACH
    return tuple(sorted(chosen.items()))


def slice_columns(target: Target) -> dict[str, Any]:
    """Several attributes are joined by commas, and the values that are pooled by bars."""
    attributes = ", ".join(name for name, _ in target.where)
    values = ", ".join("|".join(pooled) for _, pooled in target.where)
    return {"attribute": attributes, "value": values} if target.where else {}


def slice_name(where: Slice) -> str:
    return " and ".join(
        f"{name} is {' or '.join(value or 'empty' for value in values) or 'each of its values'}"
        for name, values in where
    )


def metric_of(protocol: Protocol, named: Target | str) -> Metric:
    """A target's metric under its conventions. A bare name gives the first task's that has it."""
    if isinstance(named, str):
        variant = protocol.scoring.variants.get(named)
        return _any_metric(protocol, variant.metric if variant else named)
    dataset = named.condition.dataset
    if dataset not in protocol.datasets:  # a published number may be about one that is gone
        return metric_of(protocol, named.metric)
    return metric_under(protocol, dataset, protocol.convention(named.metric, dataset))


def metric_under(protocol: Protocol, dataset: str, convention: Convention) -> Metric:
    name = convention.metric
    return (task_metric(protocol, dataset, name) or _any_metric(protocol, name)).under(convention)


def is_a_fraction(protocol: Protocol, name: str) -> bool:
    """On every dataset that has it, since a grade's limits are its dataset's."""
    conventions = {dataset: protocol.convention(name, dataset) for dataset in protocol.datasets}
    metrics = [
        metric_under(protocol, dataset, convention)
        for dataset, convention in conventions.items()
        if task_metric(protocol, dataset, convention.metric)
    ]
    return all(metric.is_a_fraction for metric in metrics or [metric_of(protocol, name)])


def _any_metric(protocol: Protocol, name: str) -> Metric:
    metric: Metric = protocol.metrics.get(name) or lookup("metrics", name)
    return metric


def task_metric(protocol: Protocol, dataset: str, name: str) -> Metric | None:
    """A metric as the dataset's task defines it. None if it does not suit that task."""
    metric: Metric | None = OF_ANY_TASK.get(name) or protocol.task(dataset).metrics.get(name)
    if metric is None and name in registered("metrics"):
        metric = lookup("metrics", name)
        return metric if metric and metric.task == protocol.datasets[dataset].task_name else None
    return metric


def convention_of(protocol: Protocol, target: Target) -> Convention:
    dataset = target.condition.dataset
    convention, labels = (
        protocol.convention(target.metric, dataset),
        protocol.datasets[dataset].labels,
    )
    given: dict[str, Any] = dict(target.parameters)
    if target.labels and not metric_of(protocol, target).labels:
        given["label"] = target.labels
    elif convention.metric == "roc_auc" and not convention.label:
        # The other label's 1 - p would give the same area, except that it ties all tiny p.
        first = tuple(labels[:1])
        if set(first) & set(_positives(protocol, dataset)):
            given["label"] = first
    # Labels that are not frozen are any model's, and another model must not move this one's mean.
    if not (labels or target.labels or convention.label) and convention.classes == "all":
        given["classes"] = "present"
    return replace(convention, **given) if given else convention


def signature(protocol: Protocol, target: Target) -> str | None:
    """For a metric that a library works out: its frozen version, and every setting."""
    metric, convention = metric_of(protocol, target), convention_of(protocol, target)
    if not metric.library:
        return None
    settings = {key: getattr(convention, key) for key in metric.conventions}
    settings[metric.library] = (protocol.scoring.libraries or {}).get(metric.library)
    return "|".join(
        f"{key}:{value}".lower() for key, value in settings.items() if value is not None
    )


def positive_label(protocol: Protocol, dataset: str) -> str | None:
    """Of two labels: the one that is named as such, or else the second."""
    labels = protocol.datasets[dataset].labels
    if len(labels) != 2 or not protocol.task(dataset).has_labels:
        return None
    return named_positive(protocol, dataset) or labels[1]


def named_positive(protocol: Protocol, dataset: str) -> str | None:
    """The label that the dataset or a log calls `positive`, or a word like "yes"."""
    spec = protocol.datasets[dataset]
    sounding = (label for label in spec.labels if folded(label) in POSITIVE)
    return spec.positive or next(chain(_positives(protocol, dataset), sounding), None)


def _positives(protocol: Protocol, dataset: str) -> Iterator[str]:
    """The labels whose probability alone a log holds."""
    for condition in protocol.conditions:
        positive = getattr(protocol.models[condition.model], "positive", None)
        if positive and condition.dataset == dataset:
            yield positive


def has_labels(protocol: Protocol, dataset: str) -> bool:
    """Whether the protocol lists them, or its task finds them in the evidence."""
    return bool(protocol.datasets[dataset].labels) or protocol.task(dataset).finds_labels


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
    needed = {name for name, _ in slice_of(protocol, selector.where, by)}
    if not selector.dataset:
        fits = [fit for fit in fits if needed <= {*protocol.attributes[fit.dataset]}] or fits
        if is_by_label(protocol, by):
            fits = [fit for fit in fits if has_labels(protocol, fit.dataset)] or fits
    if not selector.model and (selector.run or by == "run"):
        fits = list(filter(protocol.runs, fits)) or fits
    return [target for fit in fits for target in targets_of(protocol, fit, selector, by)]


def targets_of(
    protocol: Protocol, condition: Condition, selector: Selector, by: str | None = None
) -> list[Target]:
    assert selector.metric
    by_label = is_by_label(protocol, by)
    picked = selector.label if by_label else selector.run if by == "run" else None
    if picked or by in (selector.where or ()):
        raise NoSuchNumber(f"it picks one {by}, and also goes `by` each")
    parameters = {key: getattr(selector, key) for key in PARAMETERS}
    target = Target(
        condition,
        selector.metric,
        selector.scope or "benchmark",
        EACH_LABEL if by_label else tuple(selector.label or ()),
        selector.subject,
        run=selector.run,
        where=slice_of(protocol, selector.where, by),
        fold=selector.fold,
        among=None if selector.among == "runs" else selector.among,
        parameters=tuple((key, value) for key, value in parameters.items() if value is not None),
    )
    if problem := why_unscorable(protocol, target):
        raise NoSuchNumber(problem)
    if not condition.model and (selector.subject or selector.scope or target.fold or target.among):
        raise NoSuchNumber(f"{selector.metric} is of a whole dataset; for a part, use `decisions`")
    if selector.among == "runs" and not protocol.runs(condition):
        raise NoSuchNumber(f"{condition} has no runs to be `among`")
    target = _at_weight(protocol, target, selector)
    if by != "run":
        return [target]
    if not protocol.runs(condition):
        raise NoSuchNumber(f"{condition} has no runs")
    return [replace(target, run=run) for run in protocol.runs(condition)]


def why_unscorable(protocol: Protocol, target: Target) -> str | None:
    """Why the protocol has no such number."""
    name, dataset = target.metric, target.condition.dataset
    metric, known = metric_of(protocol, target), protocol.datasets[dataset].labels
    stated, convention = protocol.convention(name, dataset), convention_of(protocol, target)
    if len(target.labels) != metric.labels and ("label" not in metric.conventions or stated.label):
        return f"{name} takes {('no', 'one', 'a list of two as its')[metric.labels]} `label`"
    if target.labels == EACH_LABEL and not has_labels(protocol, dataset):
        return f"{dataset} has no labels to go `by`"
    for label in filter(None, (*target.labels, *(stated.label or ()))):
        if label not in known and (known or not protocol.task(dataset).finds_labels):
            return f"{dataset} has no label {label!r}; {suggest(label, known)}"
    is_binary = len(protocol.datasets[dataset].choices) == 2
    unclear = is_binary and not convention.label and folded(known[1]) not in POSITIVE
    if convention.metric == "average_precision" and unclear:
        return f"{name} needs the positive `label`: {known[0]} or {known[1]}"
    for key in PARAMETERS:
        is_open = key in metric.conventions and getattr(stated, key) is None
        if key in dict(target.parameters) and not is_open:
            return f"{name} takes no `{key}`"
        if key in {*metric.conventions} - {*metric.optional} and getattr(convention, key) is None:
            return f"{name} needs `{key}`, which an analysis can give it through a variant"
    if target.run and target.run not in (runs := protocol.runs(target.condition)):
        whose = str(target.condition).rstrip("/")
        hint = f"; it has {some(runs, 20)}" if runs else ""
        return f"{whose} has no run {target.run!r}{hint}"
    for attribute in target.attributes:
        if attribute not in protocol.attributes[dataset]:
            others = ("runs", *PARTS) if attribute == target.among else ()
            hint = suggest(attribute, [*protocol.attributes[dataset], *others])
            return f"{dataset} keeps no {attribute!r} among its `fields.attributes`; {hint}"
    return _why_undivided(protocol, target) if target.fold or target.among else None


def _why_undivided(protocol: Protocol, target: Target) -> str | None:
    """Why it has no such fold, or nothing to be a mean over."""
    whose, folds = str(target.condition).rstrip("/"), protocol.folds(target.condition)
    metric, dataset = metric_of(protocol, target), target.condition.dataset
    if folds == {} and (target.fold or target.among == "folds"):
        return f"{whose} has no folds; a log lists them under `folds`"
    if target.fold and not (target.fold in folds if folds else target.fold.isdecimal()):
        return f"{whose} has no fold {target.fold!r}; it has {some(folds or ['numbers'], 20)}"
    picked = {"folds": target.fold, "subjects": target.subject}.get(str(target.among))
    if picked or len(dict(target.where).get(str(target.among), "all")) < 2:
        return f"it picks one of the {target.among}, and is also a mean among them"
    has_subjects = protocol.has_subjects(dataset) or dataset in protocol.read_datasets
    if target.among == "subjects" and not has_subjects:
        return f"{dataset} has no subjects; name them in `fields.subject`"
    if target.among and (metric.compares or (target.among == "units" and not metric.has_interval)):
        return f"{target.metric} has no spread among {target.among}"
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
