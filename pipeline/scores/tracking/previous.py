"""The previous version where no commit names it: the last one that met its rules."""

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import compared
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import NoSuchNumber, metric_of
from studylock.pipeline.scores.thresholds import held
from studylock.pipeline.scores.tracking.tried import Tried, between
from studylock.pipeline.study.workspace import Workspace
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
    """A rule that can no longer be worked out was not met. Even so, a version that is no worse
    takes the last one's place, or the bar would drop."""
    scorer = results.scorer
    for rule in _thresholds(protocol):
        try:
            pairs = _pairs(scorer, rule, version, last)
        except (NoSuchNumber, InputError):
            return _is_no_worse(scorer, version, last)
        if not all(held(scorer, rule, pair).holds for pair in pairs):
            return False
    return True


def _thresholds(protocol: Protocol) -> list[ThresholdRule]:
    return [rule for rule in protocol.rules.values() if isinstance(rule, ThresholdRule)]


def _pairs(scorer: Scorer, rule: ThresholdRule, version: Tried, last: Tried) -> list[Pair]:
    planned = compared(scorer.protocol, rule)
    own = (pair for pair in planned if pair.target.condition == version.stage.condition)
    pairs = (
        between(one, version, last) for pair in own for one in scorer.samples.slices.settled(pair)
    )
    # A slice or a run that came later says nothing of it.
    return [pair for pair in pairs if all(len(scorer.samples.of(side)) for side in pair.sides)]


def _is_no_worse(scorer: Scorer, version: Tried, last: Tried) -> bool:
    """On each number that today's rules hold to an earlier version."""
    try:
        pairs = [
            p for rule in _thresholds(scorer.protocol) for p in _pairs(scorer, rule, version, last)
        ]
    except (NoSuchNumber, InputError):
        return False
    gains = []
    for pair in (pair for pair in pairs if pair.is_over_time):
        change = scorer.score(Pair(pair.target, pair.other), interval=False).estimate
        sign = {"higher": 1, "lower": -1}.get(
            str(metric_of(scorer.protocol, pair.target.metric).better)
        )
        gains.append(change is not None and sign is not None and sign * change >= 0)
    return bool(gains) and all(gains)
