"""The numbers that a protocol's analyses and rules ask for."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from studylock.pipeline.scores.pairs import (
    TESTED,
    Pair,
    has_interval,
    in_step,
    pairs_of,
    unfit,
)
from studylock.pipeline.scores.targets import (
    EACH,
    NoSuchNumber,
    Slice,
    Target,
    metric_of,
    slice_of,
    targets_of,
)
from studylock.specs.analyses import Differences, Narrowed, ThresholdRule
from studylock.specs.datasets import label_key
from studylock.specs.errors import some
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import Quantity, Selector


def takes_in(protocol: Protocol, analysis: Narrowed, dataset: str) -> bool:
    """Unless it names its datasets, it is about those that have the attributes that it needs."""
    needed = {*(analysis.where or ()), analysis.by} - {None, "run"}
    having = [name for name, each in protocol.attributes.items() if needed <= set(each)]
    return dataset in (analysis.dataset or having or protocol.datasets)


def narrowed(
    protocol: Protocol, analysis: Narrowed, condition: Condition, metric: str
) -> Iterator[Target]:
    """A metric of a label is taken for every label."""
    count, every = metric_of(protocol, metric).labels, protocol.datasets[condition.dataset].labels
    repeated = bool(protocol.runs(condition))
    for labels in product(every, repeat=count) if count < 2 else ():
        keys = Selector.model_construct(
            metric=metric,
            label=list(labels),
            run=analysis.run if repeated else None,
            where=analysis.where,
        )
        by = analysis.by if repeated or analysis.by != "run" else None
        yield from targets_of(protocol, condition, keys, by)


def differences_of(protocol: Protocol, analysis: Differences) -> Iterator[Pair]:
    """Those that its test is not for have none."""
    pairs = [each for pair in analysis.pairs for each in protocol.pairs(*pair)]
    pairs = [each for each in pairs if takes_in(protocol, analysis, each[0].dataset)]
    pairs.sort(key=lambda pair: list(protocol.datasets).index(pair[0].dataset))
    for (first, second), metric in product(pairs, analysis.metrics):
        own, kind = protocol.scoring.convention(metric).metric, metric_of(protocol, metric)
        suits = kind.has_interval and TESTED.get(str(analysis.test), own) == own
        # Where only one side has runs, it says which there are.
        leading, led = (first, second) if protocol.runs(first) else (second, first)
        for lead in narrowed(protocol, analysis, leading, metric):
            other = in_step(protocol, lead, replace(lead, condition=led, run=None))
            pair = Pair(lead, other) if leading == first else Pair(other, lead)
            pair = pair._replace(test=analysis.test if suits else None)
            if problem := unfit(protocol, pair):
                raise NoSuchNumber(problem)
            yield pair


def covers(planned: Target, target: Target) -> bool:
    """Whether a target is the planned one, or one of the slices that it goes by."""
    ours, theirs = dict(target.where), dict(planned.where)
    return (
        replace(planned, where=()) == replace(target, where=())
        and ours.keys() == theirs.keys()
        and all(
            len(ours[name]) < 2
            if values == EACH
            else {*map(label_key, values)} == {*map(label_key, ours[name])}
            for name, values in theirs.items()
        )
    )


def is_among(pair: Pair, planned: Pair) -> bool:
    """Either way round."""
    if not (pair.other and planned.other and pair.target.where == pair.other.where):
        return False
    orders = (pair.sides, pair.sides[::-1])
    return any(all(map(covers, planned.sides, sides)) for sides in orders)


def numbers_of(
    protocol: Protocol, quantity: Quantity, other: Selector | None = None, by: str | None = None
) -> list[Pair]:
    """What a claim or a rule is about, with the analysis that adjusts each p-value."""
    found = pairs_of(protocol, quantity, other, by)
    return [_adjusted(protocol, each) for each in found] if quantity.adjusted else found


def _adjusted(protocol: Protocol, pair: Pair) -> Pair:
    names = [
        name
        for name, each in protocol.analyses.items()
        if isinstance(each, Differences)
        and each.correction
        and any(p.test == pair.test and is_among(pair, p) for p in differences_of(protocol, each))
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
    analysis, target = protocol.analyses.get(pair.family or ""), pair.target
    if not (isinstance(analysis, Differences) and analysis.correction):
        return []
    return [
        each
        for each in differences_of(protocol, analysis)
        if (each.target.condition.dataset, each.target.metric)
        == (target.condition.dataset, target.metric)
    ]


def compared(protocol: Protocol, rule: ThresholdRule) -> list[Pair]:
    """The numbers that a threshold applies to."""
    found = numbers_of(protocol, rule, by=rule.by)
    if rule.bound != "estimate" and not all(has_interval(protocol, each) for each in found):
        raise NoSuchNumber(f"{rule.metric} has no interval here, and so no `bound: {rule.bound}`")
    return found


def named_slices(protocol: Protocol, dataset: str) -> Iterator[Slice]:
    """Those of a dataset that an analysis or a rule asks for."""
    for each in (*protocol.analyses.values(), *protocol.rules.values()):
        if isinstance(each, Narrowed | ThresholdRule) and dataset in (each.dataset or [dataset]):
            where = slice_of(each.where, each.by)
            if where and {name for name, _ in where} <= {*protocol.attributes[dataset]}:
                yield where
