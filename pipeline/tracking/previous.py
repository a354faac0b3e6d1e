"""The previous version where no commit names it: the last one that met its rules."""

from studylock.pipeline.scoring.planned import compared
from studylock.pipeline.scoring.results import Results
from studylock.pipeline.scoring.targets import NoSuchNumber
from studylock.pipeline.scoring.thresholds import held
from studylock.pipeline.tracking.tried import Tried, between
from studylock.pipeline.workspace import Workspace
from studylock.specs.analyses import ThresholdRule
from studylock.specs.errors import InputError
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol


def last_to_meet_its_rules(
    workspace: Workspace, results: Results, tried: list[Tried], current: Tried
) -> Tried | None:
    kept = None
    for each in (v for v in tried if v is not current and _ever_counted(workspace, v)):
        in_force = _protocols(workspace.lock, each, tried[each.number :])
        if kept is None or any(_met(results, own, each, kept) for own in in_force):
            kept = each
    return kept


def _ever_counted(workspace: Workspace, version: Tried) -> bool:
    """Of a branch's versions, only one that a merge left in force did."""
    lock = workspace.lock
    merge = next((e for e in lock.entries[version.position :] if not e.replays), lock.entries[-1])
    if merge is lock.entries[version.position]:
        return True
    return version.stage in workspace.at(lock.until(merge.id)).plan.decisions.values()


def _protocols(lock: Lock, version: Tried, later: list[Tried]) -> list[Protocol]:
    """Those in force while it was the current one."""
    end = later[0].position if later else len(lock.entries)
    within = (v for v in lock.versions if version.position < lock.ancestry.positions[v.id] < end)
    return [version.protocol, *(each.protocol for each in within)]


def _met(results: Results, protocol: Protocol, version: Tried, last: Tried) -> bool:
    scorer, now = results.scorer, results.scorer.protocol
    for rule in (each for each in protocol.rules.values() if isinstance(each, ThresholdRule)):
        try:
            planned = compared(now, rule)
        except (NoSuchNumber, InputError):
            # It names something that has since gone, so today's rules stand in for it.
            if protocol is now or not _met(results, now, version, last):
                return False
            continue
        own = (each for each in planned if each.target.condition == version.stage.condition)
        for pair in (between(p, version, last) for each in own for p in results.settled(each)):
            # A slice or a run that came later says nothing of it.
            there = all(len(scorer.samples.of(each)) for each in pair.sides)
            if there and not held(scorer, rule, pair).holds:
                return False
    return True
