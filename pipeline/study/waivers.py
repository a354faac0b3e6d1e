"""Waivers in the lock: adding one, finding the one that applies, and listing them."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from studylock.pipeline.study.workspace import Workspace
from studylock.specs.analyses import ThresholdRule
from studylock.specs.entries import MadeBy, Waiver
from studylock.specs.lock import Lock
from studylock.specs.protocol import Condition

MADE_BY = "made_by"


def _fingerprints(workspace: Workspace, conditions: Iterable[Condition]) -> set[str]:
    return {workspace.plan.decisions[condition].fingerprint for condition in conditions}


def add_waiver(
    workspace: Workspace, rule: str, conditions: Iterable[Condition], reason: str
) -> None:
    fingerprints = sorted(_fingerprints(workspace, conditions))
    workspace.lock.append(
        Waiver, entry="waiver", rule=rule, reason=reason, fingerprints=fingerprints
    )


def waiver_of(workspace: Workspace, rule: str, conditions: Collection[Condition]) -> Waiver | None:
    """It holds for the rule as it was then, and for the decisions that were there then."""
    lock, spec = workspace.lock, workspace.protocol.rules[rule]
    wanted, rivals = _fingerprints(workspace, conditions), set[str]()
    if isinstance(spec, ThresholdRule) and spec.version:  # a merge may bring a version to fall from
        stages = {workspace.plan.decisions[condition].name for condition in conditions}
        rivals = {seal.fingerprint for seal in lock.seals.values() if seal.stage in stages}
    for waiver in reversed(lock.waivers):
        if waiver.rule == rule and wanted <= set(waiver.fingerprints):
            then = lock.until(waiver.id)
            if then.versions[-1].protocol.rules.get(rule) == spec and rivals <= then.seals.keys():
                return waiver
    return None


class Waived(NamedTuple):
    entry: Waiver | MadeBy
    rule: str
    reason: str
    fingerprints: list[str]


def every_waiver(lock: Lock) -> Iterator[Waived]:
    for entry in lock.entries:
        if isinstance(entry, Waiver):
            yield Waived(entry, entry.rule, entry.reason, entry.fingerprints)
        elif isinstance(entry, MadeBy) and entry.reason:
            yield Waived(entry, MADE_BY, entry.reason, [entry.fingerprint])
