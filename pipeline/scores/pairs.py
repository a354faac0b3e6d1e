"""A number that may be set against another: a difference, a ratio, a gain or a p-value."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from math import inf
from operator import attrgetter
from typing import NamedTuple, get_args

from studylock.pipeline.scores.targets import (
    NoSuchNumber,
    Target,
    convention_of,
    metric_of,
    resolve,
    run_count,
    why_unscorable,
)
from studylock.pipeline.stats.operations import Operation
from studylock.specs.analyses import OtherSide
from studylock.specs.errors import some
from studylock.specs.protocol import Protocol
from studylock.specs.quantities import Quantity, Selector, Significance, Spread, StatedInterval
from studylock.specs.tasks import known_metrics

TESTED = {"mcnemar": "accuracy", "delong": "roc_auc"}


class Pair(NamedTuple):
    target: Target
    other: Target | None = None
    operation: Operation = "minus"
    test: Significance | None = None
    """If set, the number is the p-value of the difference."""
    family: str | None = None
    """The analysis among whose tests the p-value is adjusted."""

    def __str__(self) -> str:
        if self.other is None:
            return str(self.target)
        earlier = self.other.version and replace(self.other, version=None) == self.target
        other = f"the same in version {self.other.version}" if earlier else self.other
        if (metric := known_metrics().get(self.target.metric)) and metric.compares:
            return f"{self.target}, against {str(other).partition(' of ')[2]}"
        joint = "relative to" if self.operation == "relative" else self.operation
        adjusted = "adjusted " if self.family else ""
        tested = f"the {adjusted}{self.test} p-value of " if self.test else ""
        return f"{tested}{self.target} {joint} {other}"

    @property
    def sides(self) -> list[Target]:
        return [self.target, self.other] if self.other else [self.target]

    def with_sides(self, sides: Iterable[Target]) -> "Pair":
        target, *other = sides
        return self._replace(target=target, other=other[0] if other else None)

    @property
    def is_paired(self) -> bool:
        """Whether both sides are on the same units: one dataset, subject, slice and scope."""
        first, second = self.target, self.other
        if second is None:
            return False
        fusion = first.weight is not None or second.weight is not None
        same = self._sides_share("condition.dataset", "subject", "where", "fold", "among")
        return same and (first.scope == second.scope or fusion)

    @property
    def has_same_runs(self) -> bool:
        """Whether its sides are parts of the very same runs, as two slices of one model are."""
        return self._sides_share("condition", "version", "run")

    @property
    def is_over_time(self) -> bool:
        """Whether it sets a log against an earlier version of itself."""
        return bool(self.other and self.other.version != self.target.version)

    @property
    def is_alike(self) -> bool:
        """Whether its sides are one metric on one dataset."""
        return self._sides_share("condition.dataset", "metric", "labels", "parameters")

    def _sides_share(self, *fields: str) -> bool:
        return len(set(map(attrgetter(*fields), self.sides))) == 1


def pairs_of(
    protocol: Protocol, quantity: Quantity, other: Selector | None = None, by: str | None = None
) -> list[Pair]:
    """The numbers that a claim or a rule is about."""
    if quantity.test:
        main = protocol.planned(quantity.dataset or protocol.datasets)[0]
        tested = quantity.of or TESTED.get(quantity.test, main)
        quantity = quantity.model_copy(update={"metric": tested})
    other = other or quantity.minus or quantity.over
    operation: Operation = "over" if quantity.over else "relative" if quantity.relative else "minus"
    targets = resolve(protocol, quantity, by)
    if isinstance(other, OtherSide) and other.version:
        targets = _tracked(protocol, targets, quantity.model)
        others = [replace(target, version=other.version) for target in targets]
    else:
        others = [_counterpart(protocol, target, other) for target in targets] if other else []
    pairs = [Pair(*sides, operation, quantity.test) for sides in zip_longest(targets, others)]
    is_error = quantity.spread in ("se", "population_se") and not quantity.among
    if is_error and not any(_has_runs(protocol, pair) for pair in pairs):
        pairs = [
            pair.with_sides(replace(side, among="units") for side in pair.sides) for pair in pairs
        ]
    for pair in pairs:
        bad_method = quantity.interval and _unfit_method(protocol, pair, quantity.interval)
        if problem := why_incomparable(protocol, pair) or bad_method:
            raise NoSuchNumber(problem)
    return pairs


def _tracked(protocol: Protocol, targets: list[Target], named: list[str] | None) -> list[Target]:
    """Models that are not tracked are skipped, unless the rule names them."""
    tracked = {name for name, model in protocol.models.items() if model.is_tracked}
    targets = [target for target in targets if target.condition.model in tracked]
    if not targets or not tracked.issuperset(named or ()):
        raise NoSuchNumber("`version` is for a log with `tracked: true`")
    return targets


def _counterpart(protocol: Protocol, target: Target, changed: Selector) -> Target:
    """The target with some keys changed, as in `minus` and `below`."""
    parts = changed.dataset, changed.model, changed.representation
    if any(len(names or ()) > 1 for names in parts):
        raise NoSuchNumber("the other side lists several names; make a claim for each")
    if changed.among and changed.among != (target.among or "runs"):
        raise NoSuchNumber("both sides need the same `among`")
    dataset, model, representation = target.condition
    takes = metric_of(protocol, replace(target, metric=changed.metric or target.metric)).conventions
    parameters = {key: value for key, value in target.parameters if key in takes}
    inherited = Selector(
        dataset=[dataset],
        model=[model] if model else None,
        scope=target.scope if model else None,
        metric=target.metric,
        label=list(target.labels) or None,
        subject=target.subject,
        weight=None if changed.model else target.weight,
    ).model_copy(update=parameters | changed.resolved())
    fitting = resolve(protocol, inherited)
    fitting = [fit for fit in fitting if fit.condition.representation == representation] or fitting
    if len(fitting) > 1:
        raise NoSuchNumber(
            f"the other side fits {some(fit.condition for fit in fitting)}; name one"
        )
    other = in_step(protocol, target, fitting[0])
    if other == target and target.weight is None:  # a fusion table has a row for weight 0
        raise NoSuchNumber("both sides are the same number")
    return other


def in_step(protocol: Protocol, target: Target, other: Target) -> Target:
    """The other side, in the target's run, fold and slice unless it names its own."""
    run = other.run or (target.run if protocol.runs(other.condition) else None)
    where = tuple(sorted(dict(target.where + other.where).items()))
    fold, among = other.fold or target.fold, other.among or target.among
    other = replace(other, run=run, where=where, fold=fold, among=among)
    if problem := why_unscorable(protocol, other):
        raise NoSuchNumber(problem)
    return other


def why_incomparable(protocol: Protocol, pair: Pair) -> str | None:
    """Why its sides cannot be set against each other in this way."""
    target, other = pair.target, pair.other
    metrics = [metric_of(protocol, side) for side in pair.sides]
    compares = any(metric.compares for metric in metrics)
    if any(protocol.scoring.convention(side.metric).metric == "p_value" for side in pair.sides):
        return "a p_value goes in a claim or a rule, with `minus`; an analysis takes `test`"
    if compares and not (other and pair.operation == "minus"):
        return f"{target.metric} needs `minus`"
    if other is None:
        return None
    if len({(metric.compares, bool(metric.of_dataset)) for metric in metrics}) > 1:
        return f"{target.metric} cannot be set against {other.metric}"
    if target.among != other.among:
        return "both sides need the same `among`"
    if compares and not pair.is_paired:
        return f"{target.metric} needs both sides on the same units"
    runs = {frozenset(protocol.runs(side.condition)) for side in _repeated_sides(protocol, pair)}
    if compares and len(runs) > 1:
        return f"{target.metric} goes run by run, so its sides need the same runs, or one"
    if pair.test and not (pair.is_paired and pair.is_alike):
        return "a test needs one metric on the same units for both sides"
    if pair.test and pair.test not in TESTED:
        return None if metrics[0].has_interval else f"{target.metric} cannot be tested"
    return pair.test and _not_independent(protocol, pair, pair.test, "`test: permutation`")


def _repeated_sides(protocol: Protocol, pair: Pair) -> list[Target]:
    return [side for side in pair.sides if run_count(protocol, side) > 1]


def _has_runs(protocol: Protocol, pair: Pair) -> bool:
    """Whether it is a mean over several runs."""
    return bool(_repeated_sides(protocol, pair)) and not metric_of(protocol, pair.target).spans_runs


def why_no_spread(protocol: Protocol, pair: Pair, kind: Spread) -> str | None:
    target, metric = pair.target, metric_of(protocol, pair.target)
    if pair.test or not (target.among or _has_runs(protocol, pair)):
        return (
            "a spread is over several runs, and this number has none. Say what its ± is: "
            "`among: folds`, `spread: se` or `spread: half_width`"
        )
    if target.among != "units":
        return None
    if not (metric.has_interval and pair.is_alike):
        return f"{target.metric} has no standard error here"
    is_mean = metric.is_mean and pair.operation == "minus" and not is_weighted(protocol, target)
    if not metric.pools_subjects(convention_of(protocol, target)):
        return "it is a mean over subjects, so its spread is `among: subjects`"
    if kind != "se" and not (is_mean and (pair.is_paired or not pair.other)):
        return f"it is no plain mean over units, so it has no {kind} among them; use `spread: se`"
    return None


def _not_independent(protocol: Protocol, pair: Pair, method: str, instead: str) -> str | None:
    """Why a textbook test or interval, which assumes independent units, does not apply."""
    target, dataset = pair.target, pair.target.condition.dataset
    convention = convention_of(protocol, target)
    if TESTED.get(method, convention.metric) != convention.metric:
        return f"{method} is for {TESTED[method]}; for {target.metric}, use {instead}"
    labels = protocol.datasets[dataset].labels
    curves = convention.label or (labels[1:] if protocol.datasets[dataset].choices else labels)
    if method == "delong" and len(curves) > 1:
        return f"delong is for one label's curve; give one `label`, or use {instead}"
    if is_weighted(protocol, target):
        return f"{method} assumes that all units count alike; with sample weights, use {instead}"
    if method == "mcnemar" and not protocol.task(dataset).has_choices:
        return f"{method} is for one label of each unit; use {instead}"
    if _repeated_sides(protocol, pair):
        return f"{method} assumes one run, and there are several; pick a `run`, or use {instead}"
    if pair.test and protocol.has_subjects(dataset):
        return f"{method} assumes independent units, and {dataset} has subjects; use {instead}"
    return None


def has_interval(protocol: Protocol, pair: Pair) -> bool:
    is_plain = pair.is_alike and pair.target.is_pooled and not pair.test
    return is_plain and metric_of(protocol, pair.target).has_interval


def is_weighted(protocol: Protocol, target: Target) -> bool:
    if target.condition.dataset not in protocol.weighted:
        return False
    is_ignored = convention_of(protocol, target).sample_weights == "ignored"
    return metric_of(protocol, target).has_interval and not is_ignored


def varies_by_run(protocol: Protocol, pair: Pair) -> bool:
    """Whether `scoring.runs` bears on its interval or its p-value."""
    repeated = bool(pair.other and _repeated_sides(protocol, pair))
    return repeated and metric_of(protocol, pair.target).has_interval


def span_of(protocol: Protocol, pair: Pair) -> tuple[float, float]:
    """The lowest and the highest that the number could be."""
    low, high = metric_of(protocol, pair.target).limits
    if pair.test:
        return 0, 1
    if pair.other is None:
        return low, high
    if pair.operation == "minus":
        return low - high, high - low
    if low < 0:
        return -inf, inf
    return (0 if pair.operation == "over" else -1), inf


def is_proportion(protocol: Protocol, pair: Pair) -> bool:
    """Whether it is a count out of n."""
    metric = metric_of(protocol, pair.target)
    pooled = metric.pools_subjects(convention_of(protocol, pair.target)) and pair.target.is_pooled
    pooled &= not is_weighted(protocol, pair.target)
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
