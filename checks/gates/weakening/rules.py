"""How a rule asks for less than it did."""

from collections.abc import Callable, Iterator
from typing import Any

from studylock.checks.gates.weakening.loss import Loss
from studylock.pipeline.models.asked.kind import MAX_CUT_OFF_SHARE
from studylock.pipeline.scores.pairs import is_weighted, varies_by_run
from studylock.pipeline.scores.planned import compared, family_of
from studylock.pipeline.scores.targets import NoSuchNumber, convention_of, metric_of
from studylock.specs.analyses import OwnRule, ThresholdRule
from studylock.specs.errors import InputError
from studylock.specs.protocol import Protocol
from studylock.specs.scoring import Scoring
from studylock.specs.terms import differences
from studylock.warehouse.query import SCORED

BOUNDS = ("low", "estimate", "high")
SCORE_VIEWS = set(SCORED) - {"versions", "earlier_decisions", "changes"}
# The terms of a dataset or a model that are rules of their own.
LOOSER: dict[str, Callable[[Any, Any], bool]] = {
    "tolerance": lambda old, new: new is not None and new > old,
    "max_invalid_share": lambda old, new: new is not None and new > old,
    "max_cut_off_share": lambda old, new: new is not None and new > old,
    "invalid": lambda _, new: new == "exclude",
    "expected_units": lambda _, new: new is None,
    "training_subjects": lambda old, new: not set(old) <= set(new or ()),
    "reproduce": lambda _, new: not new,
    "runs": lambda old, new: not set(old) <= set(new or ()),
    "seed": lambda old, new: (
        isinstance(old, list) and not {*old} <= {*(new if isinstance(new, list) else ())}
    ),
}
UNSTATED = {"max_cut_off_share": MAX_CUT_OFF_SHARE, "max_invalid_share": 0}
"""The limits that apply where a protocol states none."""


def lost_rules(then: Protocol, protocol: Protocol) -> Iterator[Loss]:
    for name, old in then.rules.items():
        candidates = protocol.rules.values()  # under any name
        if not any(_as_strict(old, then, new, protocol) for new in candidates):
            loss = "it changed, and perhaps looser" if name in protocol.rules else "it removed"
            yield Loss((name, f"rules.{name}"), loss)
    for change in differences(then.resolved(), protocol.resolved()):
        looser = LOOSER.get(change.keys[-1]) if change.keys[0] in ("datasets", "models") else None
        before = UNSTATED.get(change.keys[-1]) if change.before is None else change.before
        if looser and before is not None and looser(before, change.after):
            yield Loss((change.term, change.keys[1]), "it removed or looser")


def _as_strict(old: OwnRule, then: Protocol, new: OwnRule, protocol: Protocol) -> bool:
    if not (isinstance(old, ThresholdRule) and isinstance(new, ThresholdRule)):
        if old.resolved() != new.resolved():
            return False
        query = getattr(old, "query", "").lower()
        if getattr(old, "view", "") in SCORE_VIEWS or any(view in query for view in SCORE_VIEWS):
            return _scores_alike(then.scoring, protocol.scoring)
        return True
    try:
        covered = _tests(then, old) <= _tests(protocol, new)
    except (NoSuchNumber, InputError):
        return old.resolved() == new.resolved()
    lower = BOUNDS.index(old.bound) - BOUNDS.index(new.bound)
    (least, most), (new_least, new_most) = old.limits, new.limits
    floor = least is None or (new_least is not None and new_least >= least and lower >= 0)
    ceiling = most is None or (new_most is not None and new_most <= most and lower <= 0)
    return (
        covered
        and (old.spread, old.interval) == (new.spread, new.interval)
        and floor
        and ceiling
        and _measure(old, then) == _measure(old, protocol)
        and not ((old.bound != "estimate" or old.test) and _has_other_subjects(then, protocol))
    )


def _scores_alike(old: Scoring, new: Scoring) -> bool:
    kept = all(new.variants.get(name) == variant for name, variant in old.variants.items())
    return kept and old.resolved("rounding", "variants") == new.resolved("rounding", "variants")


def _tests(protocol: Protocol, rule: ThresholdRule) -> set[object]:
    """A rule's comparisons with their families, since a smaller family eases the correction."""
    pairs = compared(protocol, rule)
    return {(pair, other) for pair in pairs for other in (None, *family_of(protocol, pair))}


def _has_other_subjects(then: Protocol, protocol: Protocol) -> bool:
    """Taking subjects away narrows every interval."""
    changes = differences(then.resolved(), protocol.resolved())
    return any(change.keys[-2:] == ("fields", "subject") and change.before for change in changes)


def _measure(rule: ThresholdRule, protocol: Protocol) -> object:
    """Dropping failures, or a narrower interval, loosens a rule as much as a lower limit does."""
    targets = [pair.target for pair in compared(protocol, rule)]
    conventions = {
        repr(
            [
                getattr(convention_of(protocol, target), key)
                for key in ("metric", *metric_of(protocol, target).conventions)
            ]
        )
        + str(is_weighted(protocol, target))
        for target in targets
    }
    intervals = rule.bound != "estimate" and protocol.scoring.interval_terms
    draws = rule.test == "permutation" and protocol.scoring.bootstrap
    varies = any(varies_by_run(protocol, pair) for pair in compared(protocol, rule))
    runs = (intervals or draws) and varies and protocol.scoring.runs
    return conventions, intervals, draws, runs
