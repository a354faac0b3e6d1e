"""The versions that stand for main's where no commit names them: those that met their rules."""

from collections.abc import Collection

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import compared
from studylock.pipeline.scores.pooling import parts_of
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import NoSuchNumber, metric_of
from studylock.pipeline.scores.thresholds import check_threshold
from studylock.pipeline.scores.tracking.tried import Tried, between
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.analyses import ThresholdRule
from studylock.specs.errors import InputError
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol


def accepted(workspace: Workspace, scorer: Scorer, history: list[Tried], until: int) -> list[Tried]:
    """Of the versions up to a position in the lock: the first, and each that met its rules."""
    kept: list[Tried] = []
    for version in history:
        if version.position > until or not ever_counted(workspace, version):
            continue
        fingerprint, lock = version.stage.fingerprint, workspace.lock
        waived = {waiver.rule for waiver in lock.waivers if fingerprint in waiver.fingerprints}
        in_force = _protocols_in_force(lock, version, history[version.number :])
        if not kept or any(_met(scorer, terms, waived, version, kept[-1]) for terms in in_force):
            kept.append(version)
    return kept


def ever_counted(workspace: Workspace, version: Tried) -> bool:
    """A version made on a branch only counts if the merge left it in force."""
    lock = workspace.lock
    entries = lock.entries[version.position :]
    merge = next((entry for entry in entries if not entry.replays), entries[-1])
    if merge is entries[0]:
        return True
    return version.stage in workspace.at(lock.until(merge.id)).plan.decisions.values()


def _protocols_in_force(lock: Lock, version: Tried, later: list[Tried]) -> list[Protocol]:
    """The protocols from the version's arrival until the next one's."""
    period = range(version.position + 1, later[0].position if later else len(lock.entries))
    amended = (entry for entry in lock.versions if lock.ancestry.positions[entry.id] in period)
    return [version.protocol, *(entry.protocol for entry in amended)]


def _met(scorer: Scorer, protocol: Protocol, waived: set[str], version: Tried, last: Tried) -> bool:
    """A rule that can no longer be worked out was not met. Even so, a version that is no worse
    takes the last one's place, or the bar would drop."""
    for rule in _thresholds(protocol, waived):
        try:
            pairs = _pairs(scorer, rule, version, last)
        except (NoSuchNumber, InputError):
            return bool(waived) or _is_no_worse(scorer, version, last)
        if not all(check_threshold(scorer, rule, pair).holds for pair in pairs):
            return False
    return True


def _thresholds(protocol: Protocol, waived: Collection[str] = ()) -> list[ThresholdRule]:
    rules = (rule for name, rule in protocol.rules.items() if name not in waived)
    return [rule for rule in rules if isinstance(rule, ThresholdRule)]


def _pairs(scorer: Scorer, rule: ThresholdRule, version: Tried, last: Tried) -> list[Pair]:
    pairs = (
        pair
        for planned in compared(scorer.protocol, rule)
        if planned.target.condition == version.condition
        for pair in parts_of(scorer, rule, between(planned, version, last)).judged
    )
    # A slice or a run that was added later says nothing about this version.
    return [pair for pair in pairs if all(len(scorer.samples.of(side)) for side in pair.sides)]


def _is_no_worse(scorer: Scorer, version: Tried, last: Tried) -> bool:
    """Whether it is no worse on every number that today's rules compare with an earlier version."""
    rules = _thresholds(scorer.protocol)
    try:
        pairs = [pair for rule in rules for pair in _pairs(scorer, rule, version, last)]
    except (NoSuchNumber, InputError):
        return False
    gains = []
    for pair in pairs:
        if pair.is_over_time:
            change = scorer.score(Pair(pair.target, pair.other), interval=False).estimate
            better = metric_of(scorer.protocol, pair.target).better
            sign = {"higher": 1, "lower": -1}.get(str(better))
            gains.append(change is not None and sign is not None and sign * change >= 0)
    return bool(gains) and all(gains)
