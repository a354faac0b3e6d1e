"""The slices or labels that a rule goes `by`, with the small ones taken together."""

from dataclasses import replace
from typing import NamedTuple

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import EACH, EACH_LABEL, Target, metric_of, task_metric
from studylock.specs.analyses import ThresholdRule


class Parts(NamedTuple):
    judged: list[Pair]
    too_small: list[Pair]


def parts_of(scorer: Scorer, rule: ThresholdRule, planned: Pair) -> Parts:
    pairs = list(scorer.samples.slices.each_slice(planned))
    if not rule.fewest_units:
        return Parts(pairs, [])
    sizes = {pair: _size(scorer, pair) for pair in pairs}
    large = [pair for pair in pairs if sizes[pair] >= rule.fewest_units]
    small = [pair for pair in pairs if sizes[pair] < rule.fewest_units]
    pool = _pooled(scorer, planned, [pair for pair in small if sizes[pair]])
    # A rule that judged nothing would pass whatever the model did.
    if pool and (_size(scorer, pool) >= rule.fewest_units or not large):
        return Parts([*large, pool], [pair for pair in small if not sizes[pair]])
    return Parts(large, small) if large else Parts(small, [])


def _size(scorer: Scorer, pair: Pair) -> int:
    """The units on both sides, or those that have its labels. No answer of the model moves it."""
    target = pair.target
    has_recall = task_metric(scorer.protocol, target.condition.dataset, "micro_recall")
    metric, labels = (
        ("micro_recall", target.labels) if target.labels and has_recall else ("decisions", ())
    )
    sides = [
        replace(side, metric=metric, labels=labels, among=None, parameters=())
        for side in pair.sides
    ]
    usual = scorer.convention(sides[0])
    counting = replace(usual, failures="wrong", pooling="pooled", sample_weights="ignored")
    score = scorer.score(Pair(sides[0]).with_sides(sides), False, counting)
    return (score.out_of or 0) if labels else score.n


def _pooled(scorer: Scorer, planned: Pair, pairs: list[Pair]) -> Pair | None:
    """None if there are none, or if its metric cannot take several labels."""
    if len(pairs) < 2:
        return next(iter(pairs), None)
    protocol, target = scorer.protocol, planned.target
    metric = target.metric
    if target.labels == EACH_LABEL and metric_of(protocol, target).labels:
        metric = f"micro_{metric}"
        if not task_metric(protocol, target.condition.dataset, metric):
            return None

    def pooled(side: Target, parts: tuple[Target, ...]) -> Target:
        if side.labels == EACH_LABEL:
            return replace(parts[0], metric=metric, labels=tuple(part.labels[0] for part in parts))
        where = dict(parts[0].where)
        for name in (name for name, values in side.where if values == EACH):
            where[name] = tuple(dict(part.where)[name][0] for part in parts)
        return replace(parts[0], where=tuple(where.items()))

    each_side = zip(*(pair.sides for pair in pairs), strict=True)
    return planned.with_sides(map(pooled, planned.sides, each_side))
