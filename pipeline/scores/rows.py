"""A score or a difference as a row of its view, apart from what only a study's lock can say."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import analyses_of, differences_of
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import NoSuchNumber, Target, signature, slice_columns
from studylock.specs.analyses import Differences

Row = dict[str, Any]
Number = TypeVar("Number", Target, Pair)


def score_row(scorer: Scorer, target: Target, interval: bool = True) -> Row | None:
    """None if there are no decisions to work it out from."""
    if not (score := scorer.score(target, interval)).n:
        return None
    names = {"scope": target.scope, "metric": target.metric, "run": target.run}
    names["signature"] = signature(scorer.protocol, target)
    return target.condition._asdict() | names | slice_columns(target) | score.row()


def difference_rows(scorer: Scorer) -> Iterator[tuple[Pair, Row]]:
    """Those that the protocol's analyses ask for."""
    for name, analysis in analyses_of(scorer.protocol, Differences).items():
        for planned in or_empty(differences_of(scorer.protocol, analysis)):
            for pair in or_empty(scorer.samples.slices.each_slice(planned)):
                pair = pair._replace(family=name if pair.test and analysis.correction else None)
                if row := difference_row(scorer, pair):
                    yield pair, row | {"analysis": name}


def difference_row(scorer: Scorer, pair: Pair) -> Row | None:
    target, other = pair.sides
    if not (score := scorer.score(Pair(target, other))).n:
        return None
    return {
        **target.condition._asdict(),
        **score.row(),
        **slice_columns(target),
        "metric": target.metric,
        "label": next(iter(target.labels), None),
        "run": target.run or other.run,
        "minus_model": other.condition.model,
        "minus_representation": other.condition.representation,
        "test": pair.test,
        "p_value": pair.test and scorer.score(pair._replace(family=None)).estimate,
        "adjusted_p_value": pair.family and scorer.score(pair).estimate,
    }


def or_empty(numbers: Iterable[Number]) -> list[Number]:
    with suppress(NoSuchNumber):  # a gate says why
        return list(numbers)
    return []
