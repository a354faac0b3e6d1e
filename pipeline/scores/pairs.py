"""A number that may be set against another: a difference, a ratio, a gain or a p-value."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from math import inf
from typing import NamedTuple, get_args

from studylock.pipeline.scores.targets import (
    NoSuchNumber,
    Target,
    convention_of,
    metric_of,
    misfit,
    resolve,
    run_count,
)
from studylock.pipeline.stats.operations import Operation
from studylock.specs.analyses import OtherSide
from studylock.specs.errors import some
from studylock.specs.protocol import Protocol
from studylock.specs.quantities import PARAMETERS, Quantity, Selector, Significance, StatedInterval
from studylock.specs.tasks import task_metrics

TESTED = {"mcnemar": "accuracy", "delong": "roc_auc"}


class Pair(NamedTuple):
    target: Target
    other: Target | None = None
    operation: Operation = "minus"
    test: Significance | None = None
    """With one, the number is the p-value of the difference."""
    family: str | None = None
    """The analysis over whose tests that is adjusted."""

    def __str__(self) -> str:
        if self.other is None:
            return str(self.target)
        earlier = self.other.version and replace(self.other, version=None) == self.target
        other = f"the same in version {self.other.version}" if earlier else self.other
        if (metric := task_metrics().get(self.target.metric)) and metric.compares:
            return f"{self.target}, against {str(other).partition(' of ')[2]}"
        joint = "relative to" if self.operation == "relative" else self.operation
        tested = f"the {'adjusted ' * bool(self.family)}{self.test} p-value of " * bool(self.test)
        return f"{tested}{self.target} {joint} {other}"

    @property
    def sides(self) -> list[Target]:
        return [self.target, self.other] if self.other else [self.target]

    def with_sides(self, sides: Iterable[Target]) -> "Pair":
        target, *other = sides
        return self._replace(target=target, other=other[0] if other else None)

    @property
    def is_paired(self) -> bool:
        """Other datasets, subjects, slices or scopes are compared on their own units."""
        first, second = self.target, self.other
        if second is None:
            return False
        fusion = first.weight is not None or second.weight is not None
        same = len({(t.condition.dataset, t.subject, t.where) for t in self.sides}) == 1
        return same and (first.scope == second.scope or fusion)

    @property
    def has_same_runs(self) -> bool:
        """Whether its sides are parts of the very same runs, as two slices of one model are."""
        return len({(side.condition, side.version, side.run) for side in self.sides}) == 1

    @property
    def is_over_time(self) -> bool:
        """Whether it sets a log against an earlier version of itself."""
        return bool(self.other and self.other.version != self.target.version)

    @property
    def is_alike(self) -> bool:
        """Whether its sides are one metric on one dataset."""
        return (
            len({(t.condition.dataset, t.metric, t.labels, t.parameters) for t in self.sides}) == 1
        )


def pairs_of(
    protocol: Protocol, quantity: Quantity, other: Selector | None = None, by: str | None = None
) -> list[Pair]:
    """The numbers that a claim or a rule is about."""
    if quantity.test:
        tested = quantity.of or TESTED.get(quantity.test, "accuracy")
        quantity = quantity.model_copy(update={"metric": tested})
    other = other or quantity.minus or quantity.over
    operation: Operation = "over" if quantity.over else "relative" if quantity.relative else "minus"
    targets = resolve(protocol, quantity, by)
    if isinstance(other, OtherSide) and other.version:
        targets = _tracked(protocol, targets, quantity.model)
        others = [replace(each, version=other.version) for each in targets]
    else:
        others = [counterpart(protocol, each, other) for each in targets] if other else []
    found = [Pair(a, b, operation, quantity.test) for a, b in zip_longest(targets, others)]
    for pair in found:
        stated = quantity.interval and _unfit_method(protocol, pair, quantity.interval)
        if problem := unfit(protocol, pair) or stated:
            raise NoSuchNumber(problem)
    return found


def _tracked(protocol: Protocol, targets: list[Target], named: list[str] | None) -> list[Target]:
    """Models that are not tracked are passed over, unless the rule names them."""
    models = [name for name, each in protocol.models.items() if each.is_tracked]
    found = [each for each in targets if each.condition.model in models]
    if not found or set(named or ()) - set(models):
        raise NoSuchNumber("`version: previous` is for a log with `tracked: true`")
    return found


def counterpart(protocol: Protocol, target: Target, changed: Selector) -> Target:
    """The target with some keys changed, as in `minus` and `below`."""
    if any(
        len(names or ()) > 1 for names in (changed.dataset, changed.model, changed.representation)
    ):
        raise NoSuchNumber("the other side lists several names; make a claim for each")
    dataset, model, representation = target.condition
    takes = metric_of(protocol, changed.metric or target.metric).conventions
    inherited = Selector(
        dataset=[dataset],
        model=[model] if model else None,
        scope=target.scope if model else None,
        metric=target.metric,
        label=list(target.labels) or None,
        subject=target.subject,
        weight=None if changed.model else target.weight,
    ).model_copy(update={k: v for k, v in target.parameters if k in PARAMETERS and k in takes})
    found = resolve(protocol, inherited.model_copy(update=changed.resolved()))
    if len(found) > 1:
        found = [each for each in found if each.condition.representation == representation] or found
    if len(found) > 1:
        raise NoSuchNumber(
            f"the other side fits {some(each.condition for each in found)}; name one"
        )
    other = in_step(protocol, target, found[0])
    if other == target and target.weight is None:  # a fusion table has a row for weight 0
        raise NoSuchNumber("both sides are the same number")
    return other


def in_step(protocol: Protocol, target: Target, other: Target) -> Target:
    """The other side, in the target's run and slice unless it names its own."""
    run = other.run or (target.run if protocol.runs(other.condition) else None)
    other = replace(other, run=run, where=tuple(sorted(dict(target.where + other.where).items())))
    if problem := misfit(protocol, other):
        raise NoSuchNumber(problem)
    return other


def unfit(protocol: Protocol, pair: Pair) -> str | None:
    """Why its sides cannot be set against each other in this way."""
    target, other = pair.target, pair.other
    kinds = [metric_of(protocol, each.metric) for each in pair.sides]
    compares = any(kind.compares for kind in kinds)
    if any(protocol.scoring.convention(each.metric).metric == "p_value" for each in pair.sides):
        return "a p_value goes in a claim or a rule, with `minus`; an analysis takes `test`"
    if compares and not (other and pair.operation == "minus"):
        return f"{target.metric} needs `minus`"
    if other is None:
        return None
    if len({(kind.compares, bool(kind.of_dataset)) for kind in kinds}) > 1:
        return f"{target.metric} cannot be set against {other.metric}"
    if compares and not pair.is_paired:
        return f"{target.metric} needs both sides on the same units"
    runs = {frozenset(protocol.runs(t.condition)) for t in pair.sides if run_count(protocol, t) > 1}
    if compares and len(runs) > 1:
        return f"{target.metric} goes run by run, so its sides need the same runs, or one"
    if pair.test and not (pair.is_paired and pair.is_alike):
        return "a test needs one metric on the same units for both sides"
    if pair.test == "permutation":
        testable = kinds[0].has_interval and not kinds[0].spans_runs
        return None if testable else f"{target.metric} cannot be tested"
    return pair.test and _not_independent(protocol, pair, pair.test, "`test: permutation`")


def _not_independent(protocol: Protocol, pair: Pair, method: str, instead: str) -> str | None:
    target, dataset = pair.target, pair.target.condition.dataset
    convention = convention_of(protocol, target)
    if TESTED.get(method, convention.metric) != convention.metric:
        return f"{method} is for {TESTED[method]}; for {target.metric}, use {instead}"
    curves = convention.label or protocol.datasets[dataset].labels[1:]
    if method == "delong" and len(curves) > 1:
        return f"delong is for one label's curve; give one `label`, or use {instead}"
    if any(run_count(protocol, each) > 1 for each in pair.sides):
        return f"{method} assumes one run, and there are several; pick a `run`, or use {instead}"
    if pair.test and protocol.has_subjects(dataset):
        return f"{method} assumes independent units, and {dataset} has subjects; use {instead}"
    return None


def has_interval(protocol: Protocol, pair: Pair) -> bool:
    kind = metric_of(protocol, pair.target.metric)
    return kind.has_interval and pair.is_alike and not pair.test


def varies_by_run(protocol: Protocol, pair: Pair) -> bool:
    """Whether `scoring.runs` bears on its interval or its p-value."""
    repeated = any(run_count(protocol, side) > 1 for side in pair.sides)
    return bool(pair.other) and repeated and metric_of(protocol, pair.target.metric).has_interval


def span_of(protocol: Protocol, pair: Pair) -> tuple[float, float]:
    """The lowest and the highest that the number could be."""
    low, high = metric_of(protocol, pair.target.metric).limits
    if pair.test:
        return 0, 1
    if pair.other is None:
        return low, high
    if pair.operation == "minus":
        return low - high, high - low
    return -inf if low < 0 else 0 if pair.operation == "over" else -1, inf


def is_proportion(protocol: Protocol, pair: Pair) -> bool:
    """Whether it is a count out of n."""
    metric = metric_of(protocol, pair.target.metric)
    pooled = metric.pools_subjects(convention_of(protocol, pair.target))
    return metric.is_proportion and pooled and pair.operation == "minus" and not pair.test


def _unfit_method(protocol: Protocol, pair: Pair, stated: StatedInterval) -> str | None:
    method = stated.method
    if not has_interval(protocol, pair):
        return f"{pair.target.metric} has no interval here"
    if method == "percentile":
        return None
    if method == "delong" and pair.other and not (pair.is_paired and pair.operation == "minus"):
        return "delong is for one area, or for a difference on the same units"
    if method not in get_args(Significance) and (pair.other or not is_proportion(protocol, pair)):
        return f"{method} is for a count out of n, such as one accuracy or recall"
    return _not_independent(protocol, pair, method, "the protocol's interval")
