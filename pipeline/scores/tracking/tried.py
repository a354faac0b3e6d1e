"""Each version that the lock and the manifest know of."""

from dataclasses import dataclass, replace
from operator import itemgetter

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage


@dataclass(frozen=True, eq=False)
class Tried:
    """One recorded version of a condition's decisions."""

    number: int
    stage: Stage
    position: int
    """The index of the lock's entry at which it was recorded."""
    recorded_at: str
    protocol: Protocol
    condition: Condition
    """As it is called now."""


def every_version(
    workspace: Workspace, heirs: dict[Condition, Condition]
) -> dict[Condition, list[Tried]]:
    """Each condition's versions, oldest first. A tracked log has those of its earlier names."""
    lock, recorded = workspace.lock, []
    for stage in (*workspace.superseded, *workspace.plan.decisions.values()):
        record, seal = workspace.manifest.record_of(stage), lock.seals.get(stage.fingerprint)
        if stage.kind == "decisions" and record and lock.version_at(record.lock):
            position = lock.ancestry.positions[seal.id if seal else record.lock]
            recorded.append((position, record.at, stage))
    history: dict[Condition, list[Tried]] = {key: [] for key in workspace.plan.decisions}
    for position, recorded_at, stage in sorted(recorded, key=itemgetter(0)):
        condition = stage.condition
        if condition in heirs and workspace.protocol.models[heirs[condition].model].is_tracked:
            condition = heirs[condition]
        if condition in history:
            versions = history[condition]
            frozen = lock.version_at(lock.entries[position].id)
            protocol = frozen.protocol if frozen else workspace.protocol
            number = len(versions) + 1
            versions.append(Tried(number, stage, position, recorded_at, protocol, condition))
    return history


def between(pair: Pair, version: Tried | None, previous: Tried) -> Pair:
    """A rule's number for one version, by default the current one, and its previous one."""
    condition, number = pair.target.condition, version.number if version else None
    return pair.with_sides(
        replace(side, version=previous.number if side.version else number)
        if side.condition == condition
        else side
        for side in pair.sides
    )
