"""Each version that the lock and the manifest know of."""

from collections import defaultdict
from dataclasses import dataclass, replace

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage


@dataclass(frozen=True, eq=False)
class Tried:
    """One version."""

    number: int
    stage: Stage
    position: int
    """Of the lock's entry at which it came."""
    at: str
    protocol: Protocol


def every_version(workspace: Workspace) -> dict[Condition, list[Tried]]:
    """In the order in which they came."""
    lock, found = workspace.lock, defaultdict(list)

    def protocol_at(position: int) -> Protocol:
        version = lock.version_at(lock.entries[position].id)
        return version.protocol if version else workspace.protocol

    for stage in (*workspace.superseded, *workspace.plan.decisions.values()):
        record, seal = workspace.manifest.record_of(stage), lock.seals.get(stage.fingerprint)
        if stage.kind == "decisions" and record and lock.version_at(record.lock):
            entry = seal.id if seal else record.lock
            found[stage.condition].append((lock.ancestry.positions[entry], record.at, stage))
    return {
        condition: [
            Tried(number, stage, position, at, protocol_at(position))
            for number, (position, at, stage) in enumerate(
                sorted(found[condition], key=lambda each: each[0]), 1
            )
        ]
        for condition in workspace.plan.decisions
    }


def between(pair: Pair, version: Tried | None, previous: Tried) -> Pair:
    """A rule's number for one version, by default the current one, and its previous one."""
    own, number = pair.target.condition, version.number if version else None
    return pair.with_sides(
        replace(side, version=previous.number if side.version else number)
        if side.condition == own
        else side
        for side in pair.sides
    )
