"""The numbers that a protocol's analyses and rules ask for."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from operator import attrgetter
from typing import TypeVar

from studylock.pipeline.scores.pairs import (
    TESTED,
    Pair,
    has_interval,
    in_step,
    pairs_of,
    why_incomparable,
    why_no_spread,
)
from studylock.pipeline.scores.targets import (
    EACH,
    EACH_LABEL,
    NoSuchNumber,
    Slice,
    Target,
    is_by_label,
    metric_of,
    slice_of,
    targets_of,
)
from studylock.specs.analyses import Differences, Narrowed, ThresholdRule
from studylock.specs.datasets import label_key
from studylock.specs.errors import some
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import Quantity, Selector

Kind = TypeVar("Kind")


def analyses_of(protocol: Protocol, kind: type[Kind]) -> dict[str, Kind]:
    return {name: spec for name, spec in protocol.analyses.items() if isinstance(spec, kind)}


def sliceable(protocol: Protocol) -> list[Narrowed | ThresholdRule]:
    """The analyses and rules that take `where` and `by`."""
    specs = (*protocol.analyses.values(), *protocol.rules.values())
    return [spec for spec in specs if isinstance(spec, Narrowed | ThresholdRule)]


def covers_dataset(protocol: Protocol, analysis: Narrowed, dataset: str) -> bool:
    """An analysis that names no datasets is about those with the attributes that it slices by."""
    needed = dict(slice_of(protocol, analysis.where, analysis.by)).keys()
    having = [name for name, attributes in protocol.attributes.items() if needed <= set(attributes)]
    return dataset in (analysis.dataset or having or protocol.datasets)


def narrowed(
    protocol: Protocol, analysis: Narrowed, condition: Condition, metric: str
) -> Iterator[Target]:
    """An analysis's targets for one condition and metric. A per-label metric has one a label."""
    label_count = metric_of(protocol, Target(condition, metric)).labels
    if label_count > 1:
        return
    repeated = bool(protocol.runs(condition))
    run = analysis.run if repeated else None
    by = analysis.by if repeated or analysis.by != "run" else None
    repeat = 0 if is_by_label(protocol, by) else label_count
    for labels in product(protocol.datasets[condition.dataset].labels, repeat=repeat):
        keys = Selector.model_construct(
            metric=metric, label=[*labels], run=run, where=analysis.where
        )
        yield from targets_of(protocol, condition, keys, by)


def differences_of(protocol: Protocol, analysis: Differences) -> Iterator[Pair]:
    """An analysis's pairs. One whose metric does not suit the analysis's test gets no test."""
    pairs = [pair for names in analysis.pairs for pair in protocol.pairs(*names)]
    pairs = [pair for pair in pairs if covers_dataset(protocol, analysis, pair[0].dataset)]
    pairs.sort(key=lambda pair: list(protocol.datasets).index(pair[0].dataset))
    for (first, second), metric in product(pairs, analysis.metrics):
        base = protocol.scoring.convention(metric).metric
        suits = TESTED.get(str(analysis.test), base) == base
        test = analysis.test if suits and metric_of(protocol, metric).has_interval else None
        # Where only one side has runs, it says which there are.
        leading, led = (first, second) if protocol.runs(first) else (second, first)
        for lead in narrowed(protocol, analysis, leading, metric):
            other = in_step(protocol, lead, replace(lead, condition=led, run=None))
            pair = (
                Pair(lead, other, test=test) if leading == first else Pair(other, lead, test=test)
            )
            if problem := why_incomparable(protocol, pair):
                raise NoSuchNumber(problem)
            yield pair


def covers(planned: Target, target: Target) -> bool:
    """Whether a target is the planned one, or one of the slices that it goes by."""
    actual, asked = dict(target.where), dict(planned.where)
    if planned.labels == EACH_LABEL and len(target.labels) == 1:
        planned = replace(planned, labels=target.labels)
    return (
        replace(planned, where=()) == replace(target, where=())
        and actual.keys() == asked.keys()
        and all(
            len(actual[name]) < 2
            if values == EACH
            else {*map(label_key, values)} == {*map(label_key, actual[name])}
            for name, values in asked.items()
        )
    )


def _is_planned(pair: Pair, planned: Pair) -> bool:
    """Whether a pair is the planned one, with the same test, in either order."""
    if not (pair.other and planned.other and pair.target.where == pair.other.where):
        return False
    orders = (pair.sides, pair.sides[::-1])
    same_sides = (all(map(covers, planned.sides, sides)) for sides in orders)
    return pair.test == planned.test and any(same_sides)


def numbers_of(
    protocol: Protocol, quantity: Quantity, other: Selector | None = None, by: str | None = None
) -> list[Pair]:
    """What a claim or a rule is about, with the analysis that adjusts each p-value."""
    pairs = pairs_of(protocol, quantity, other, by)
    return [_adjusted(protocol, pair) for pair in pairs] if quantity.adjusted else pairs


def _adjusted(protocol: Protocol, pair: Pair) -> Pair:
    names = [
        name
        for name, analysis in analyses_of(protocol, Differences).items()
        if analysis.correction
        and any(_is_planned(pair, planned) for planned in differences_of(protocol, analysis))
    ]
    if len(names) > 1:
        raise NoSuchNumber(f"several analyses adjust it: {some(names)}", len(names))
    if not names:
        raise NoSuchNumber(
            f"`adjusted` needs a `differences` analysis with this pair, metric, run and slice, "
            f"`test: {pair.test}` and `correction: holm`"
        )
    return pair._replace(family=names[0])


def family_of(protocol: Protocol, pair: Pair) -> list[Pair]:
    """The tests that a p-value is adjusted among: its analysis's, of that dataset and metric."""
    analysis = protocol.analyses.get(pair.family or "")
    if not (isinstance(analysis, Differences) and analysis.correction):
        return []
    key = attrgetter("target.condition.dataset", "target.metric")
    return [test for test in differences_of(protocol, analysis) if key(test) == key(pair)]


def compared(protocol: Protocol, rule: ThresholdRule) -> list[Pair]:
    """The numbers that a threshold applies to."""
    pairs = numbers_of(protocol, rule, by=rule.by)
    if rule.bound != "estimate" and not all(has_interval(protocol, pair) for pair in pairs):
        raise NoSuchNumber(f"{rule.metric} has no interval here, and so no `bound: {rule.bound}`")
    if rule.version == "best" and not all(direction(protocol, rule, pair) for pair in pairs):
        raise NoSuchNumber(f"{rule.metric} has no best; give only `at_least` or only `at_most`")
    if rule.version == "best" and (rule.test or rule.spread):
        raise NoSuchNumber("`version: best` is for a score, and no p-value or spread")
    if rule.spread and pairs[0].target.among:
        for pair in pairs:
            if problem := why_no_spread(protocol, pair, rule.spread):
                raise NoSuchNumber(problem)
    return pairs


def direction(protocol: Protocol, rule: ThresholdRule, pair: Pair) -> int:
    """1 where more is better, and -1 where less is. If the metric does not say, the limit may."""
    by_limit = (rule.at_most is None) - (rule.at_least is None)
    return {"higher": 1, "lower": -1}.get(str(metric_of(protocol, pair.target).better), by_limit)


def named_slices(protocol: Protocol, dataset: str) -> Iterator[Slice]:
    """The slices of a dataset that an analysis or a rule asks for."""
    for spec in sliceable(protocol):
        where = slice_of(protocol, spec.where, spec.by)
        applies = where and dataset in (spec.dataset or [dataset])
        if applies and dict(where).keys() <= {*protocol.attributes[dataset]}:
            yield where
