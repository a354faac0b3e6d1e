"""How a rule itself asks for less than it did. `effects` covers all other changes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from posixpath import normpath
from typing import Any

from studylock.checks.gates.weakening.loss import Loss, names_of_rule
from studylock.pipeline.models.asked.kind import MAX_CUT_OFF_SHARE
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import compared, family_of
from studylock.pipeline.scores.status import basis, chance
from studylock.pipeline.scores.targets import NoSuchNumber
from studylock.pipeline.study.plan import Plan
from studylock.specs.analyses import OwnRule, ThresholdRule
from studylock.specs.errors import InputError
from studylock.specs.lock import Lock
from studylock.specs.protocol import Condition
from studylock.specs.terms import differences

Heirs = dict[Condition, Condition]
BOUNDS = ("low", "estimate", "high")
LIMITS = ("at_least", "at_most", "bound", "min_units", "percent")
# The terms of a dataset or a model that are rules of their own.
LOOSER: dict[str, Callable[[Any, Any], bool]] = {
    "tolerance": lambda old, new: new is not None and new > old,
    "max_invalid_share": lambda old, new: new is not None and new > old,
    "max_cut_off_share": lambda old, new: new is not None and new > old,
    "invalid": lambda _, new: new == "exclude",
    "expected_units": lambda _, new: new is None,
    "training_subjects": lambda old, new: not set(old) <= set(new or ()),
    "made_by": lambda old, new: not {*map(normpath, old)} <= {*map(normpath, new or ())},
    "reproduce": lambda _, new: not new,
    "runs": lambda old, new: not set(old) <= set(new or ()),
    "seed": lambda old, new: (
        isinstance(old, list) and not {*old} <= {*(new if isinstance(new, list) else ())}
    ),
}
UNSTATED = {"max_cut_off_share": MAX_CUT_OFF_SHARE, "max_invalid_share": 0}
"""The limits that apply where a protocol states none."""


def lost_rules(then: Plan, now: Plan, heirs: Heirs) -> Iterator[Loss]:
    rules = now.protocol.rules
    for name, old in then.protocol.rules.items():
        if not any(_as_strict(old, then, new, now, heirs) for new in rules.values()):  # by any name
            loss = "it changed, and perhaps looser" if name in rules else "it removed"
            yield Loss(names_of_rule(name), loss)
    before, after = then.protocol.resolved(), now.protocol.resolved()
    for old_name, new_name in heirs.items():
        for section, index in ("datasets", 0), ("models", 1):
            if old_name[index] not in after[section] and old_name[index] in before[section]:
                before[section].setdefault(new_name[index], before[section][old_name[index]])
    for change in differences(before, after):
        looser = LOOSER.get(change.keys[-1]) if change.keys[0] in ("datasets", "models") else None
        limit = UNSTATED.get(change.keys[-1]) if change.before is None else change.before
        if looser and limit is not None and looser(limit, change.after):
            yield Loss((change.term, change.keys[1]), "it removed or looser")


def looser_than_before(lock: Lock) -> Iterator[str]:
    """Each threshold whose limits were once stricter, under its name or for its number."""
    thresholds = [
        (version.number, name, rule)
        for version in reversed(lock.versions)
        for name, rule in version.protocol.rules.items()
        if isinstance(rule, ThresholdRule)
    ]
    in_force = {name: rule for number, name, rule in thresholds if number == len(lock.versions)}
    for name, rule in in_force.items():
        for number, old_name, old in thresholds:
            is_renamed = old_name not in in_force and old.resolved(*LIMITS) == rule.resolved(
                *LIMITS
            )
            if (old_name == name or is_renamed) and not _has_limits_of(old, rule):
                yield (
                    f"The rule {name} is looser than in version {number} of the protocol: "
                    f"{_limits(rule)}, where it had {_limits(old)}."
                )
                break


def _limits(rule: ThresholdRule) -> str:
    stated = {key: value for key, value in rule.resolved().items() if key in LIMITS}
    return ", ".join(f"{key} {value}" for key, value in stated.items() if value != "estimate")


def _has_limits_of(old: ThresholdRule, new: ThresholdRule) -> bool:
    """Or stricter ones."""
    lower = BOUNDS.index(old.bound) - BOUNDS.index(new.bound)
    (least, most), (new_least, new_most) = old.limits, new.limits
    floor = least is None or (new_least is not None and new_least >= least and lower >= 0)
    ceiling = most is None or (new_most is not None and new_most <= most and lower <= 0)
    return floor and ceiling and new.fewest_units <= old.fewest_units


def _as_strict(old: OwnRule, then: Plan, new: OwnRule, now: Plan, heirs: Heirs) -> bool:
    if not (isinstance(old, ThresholdRule) and isinstance(new, ThresholdRule)):
        return old.resolved() == new.resolved()
    try:
        covered = _numbers(old, then, heirs) <= _numbers(new, now, {}, old)
    except (NoSuchNumber, InputError):
        return old.resolved() == new.resolved()
    return (
        covered
        and (old.spread, old.interval) == (new.spread, new.interval)
        and _has_limits_of(old, new)
    )


def _numbers(
    rule: ThresholdRule, plan: Plan, heirs: Heirs, like: ThresholdRule | None = None
) -> set[object]:
    """Each with how it is worked out, as far as that bears on a rule `like` this one."""
    protocol, numbers = plan.protocol, set[object]()
    is_chancy = (like or rule).bound != "estimate" or bool(rule.test)

    def renamed(pair: Pair) -> Pair:
        return pair.with_sides(
            replace(side, condition=heirs.get(side.condition, side.condition))
            for side in pair.sides
        )

    for pair in compared(protocol, rule):
        bases = filter(None, (basis(plan, side) for side in pair.sides))
        method = [(one.conventions, one.prices, is_chancy and one.intervals) for one in bases]
        terms = repr([method, is_chancy and chance(protocol, pair)])
        numbers |= {
            (renamed(pair), terms, renamed(test)) for test in (pair, *family_of(protocol, pair))
        }
    return numbers
