"""The exact name of a number, and how a selector in a spec comes to one."""

from dataclasses import dataclass, replace
from itertools import product

from studylock.pipeline.scoring.metrics import Metric, metric
from studylock.specs.analyses import Scope, Selector, ThresholdRule
from studylock.specs.errors import StudylockError, some, suggest
from studylock.specs.protocol import Condition, Protocol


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

    def __str__(self) -> str:
        parts = [
            self.metric,
            f"({', '.join(self.labels)})" if self.labels else "",
            f"of {str(self.condition).rstrip('/')}",
            f"at weight {self.weight:g}" if self.weight is not None else "",
            f"on {self.scope}" if self.scope != "benchmark" else "",
            f"for subject {self.subject}" if self.subject else "",
        ]
        return " ".join(filter(None, parts))


def metric_of(protocol: Protocol, name: str) -> Metric:
    variant = protocol.scoring.variants.get(name)
    return metric(variant.metric if variant else name)


def sources(protocol: Protocol, condition: Condition) -> tuple[Condition, ...]:
    """The recorded conditions behind a target's condition."""
    return protocol.fused.get(condition) or ((condition,) if condition.model else ())


def resolve(protocol: Protocol, selector: Selector) -> list[Target]:
    """Every target that a selector fits. Each name that it lists must be among them."""
    assert selector.metric
    conditions = [*protocol.conditions, *(protocol.fused if selector.model else ())]
    wanted = [selector.dataset, selector.model, selector.representation]
    if metric_of(protocol, selector.metric).takes == "dataset":
        conditions = [Condition(dataset, "", "") for dataset in protocol.datasets]
    found = [
        condition
        for condition in conditions
        if all(
            names is None or part in names for part, names in zip(condition, wanted, strict=True)
        )
    ]
    for index, names in enumerate(wanted):
        for name in names or []:
            if all(condition[index] != name for condition in found):
                asked = [
                    "/".join(filter(None, each)) for each in product(*(n or [""] for n in wanted))
                ]
                raise NoSuchNumber(
                    f"no condition fits {some(asked)}; there are {some(conditions, 12)}"
                )
    return [_target(protocol, condition, selector) for condition in found]


def counterpart(protocol: Protocol, target: Target, changed: Selector) -> Target:
    """The target with some keys changed, as in `minus` and `below`."""
    if any(
        len(names or ()) > 1 for names in (changed.dataset, changed.model, changed.representation)
    ):
        raise NoSuchNumber("the other side lists several names; make a claim for each")
    dataset, model, representation = target.condition
    inherited = Selector(
        dataset=[dataset],
        model=[model] if model else None,
        scope=target.scope if model else None,
        metric=target.metric,
        label=list(target.labels) or None,
        subject=target.subject,
        weight=None if changed.model else target.weight,
    )
    found = resolve(protocol, inherited.model_copy(update=changed.resolved()))
    if len(found) > 1:
        found = [each for each in found if each.condition.representation == representation] or found
    if len(found) > 1:
        raise NoSuchNumber(
            f"the other side fits {some(each.condition for each in found)}; name one"
        )
    if found[0] == target and target.weight is None:  # a fusion table has a row for weight 0
        raise NoSuchNumber("both sides are the same number")
    kinds = {metric_of(protocol, each.metric).takes for each in (target, found[0])}
    if len(kinds) > 1 and kinds & {"pair", "dataset"}:
        raise NoSuchNumber(f"{target.metric} cannot be set against {found[0].metric}")
    if "pair" in kinds and not paired(target, found[0]):
        raise NoSuchNumber(f"{target.metric} needs both sides on the same units")
    return found[0]


def compared(protocol: Protocol, rule: ThresholdRule) -> list[tuple[Target, Target | None]]:
    """The numbers that a threshold applies to."""
    targets, kind = resolve(protocol, rule), metric_of(protocol, str(rule.metric))
    if rule.bound != "estimate" and kind.takes != "counts":
        raise NoSuchNumber(f"{rule.metric} has no interval, and so no `bound: {rule.bound}`")
    if kind.takes == "pair" and not rule.minus:
        raise NoSuchNumber(f"{rule.metric} needs `minus`")
    return [
        (each, counterpart(protocol, each, rule.minus) if rule.minus else None) for each in targets
    ]


def paired(first: Target, second: Target) -> bool:
    """Different datasets, subjects or scopes are compared as they are, not on shared units."""
    fusion = first.weight is not None or second.weight is not None
    same = (first.condition.dataset, first.subject) == (second.condition.dataset, second.subject)
    return same and (first.scope == second.scope or fusion)


def _target(protocol: Protocol, condition: Condition, selector: Selector) -> Target:
    assert selector.metric
    labels, known = tuple(selector.label or ()), protocol.datasets[condition.dataset].labels
    if len(labels) != (needed := metric_of(protocol, selector.metric).labels):
        raise NoSuchNumber(
            f"{selector.metric} takes {('no', 'one', 'a list of two as its')[needed]} `label`"
        )
    for label in labels:
        if label not in known:
            raise NoSuchNumber(
                f"{condition.dataset} has no label {label!r}; {suggest(label, known)}"
            )
    if not condition.model and (selector.subject or selector.scope):
        raise NoSuchNumber(f"{selector.metric} is of a whole dataset; for a part, use `decisions`")
    target = Target(
        condition, selector.metric, selector.scope or "benchmark", labels, selector.subject
    )
    fusion = protocol.fusions.get(condition.model)
    if fusion is None:
        if selector.weight is not None:
            raise NoSuchNumber(f"`weight` is for a fusion, and {condition.model} is not one")
        return target
    grid = [step / fusion.steps for step in range(fusion.steps + 1)]
    on_grid = [
        each for each in grid if selector.weight is not None and abs(each - selector.weight) < 5e-4
    ]
    if not on_grid or selector.scope not in (None, "complete_cases"):
        raise NoSuchNumber(
            f"a fusion is scored on complete cases, at a `weight` of k/{fusion.steps}"
        )
    return replace(target, scope="complete_cases", weight=on_grid[0])
