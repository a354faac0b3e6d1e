"""Freezing and amending a protocol."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from studylock.pipeline.study.forgotten import forgotten_in
from studylock.pipeline.study.inputs import Imports
from studylock.pipeline.study.makers import hash_of
from studylock.pipeline.study.plan import Plan
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.document import Key
from studylock.specs.entries import Amendment, NewTerm, Parent, Version
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol
from studylock.specs.study import Study, defaulted, refuse

Vet = Callable[[Workspace, Protocol], Iterable[tuple[Key, str]]]
"""What the gates would find wrong with a protocol, whatever its evidence."""


def freeze(folder: Folder, vet: Vet = lambda *_: ()) -> Version:
    require_runnable(Workspace.open(folder), vet)
    with folder.writing():
        workspace = Workspace.open(folder)
        require_unchanged(workspace)
        if not workspace.lock.versions:
            if workspace.manifest.records:
                raise InputError(
                    f"{folder.path} has evidence but no protocol.lock. Restore the lock from "
                    "version control: a new one could not vouch for that evidence."
                )
            _freeze_first(workspace)
            workspace.lock.write(folder.lock)
        return workspace.lock.versions[-1]


def amend(folder: Folder, reason: str, vet: Vet = lambda *_: ()) -> Version:
    if not reason.strip():
        raise InputError("An amendment needs a reason. Say with --reason what changed, and why.")
    require_frozen(Workspace.open(folder))
    with folder.writing():
        workspace = Workspace.open(folder)
        require_runnable(workspace, vet)
        workspace.finish_records()
        changed = _to_import_again(workspace)
        if not workspace.changes and not changed:
            raise InputError(
                "Nothing to amend: the protocol is as it was frozen, and no input has changed in a "
                "way that needs an amendment."
            )
        append_amendment(workspace.lock, [workspace], reason.strip(), changed)
        workspace.lock.write(folder.lock)
        return workspace.lock.versions[-1]


def _to_import_again(workspace: Workspace) -> list[str]:
    tracked = {name for name, model in workspace.written.models.items() if model.is_tracked}
    staying = set(Plan(Protocol.model_validate(workspace.terms), workspace.lock).stages)
    paths = set[str]()
    changed = Imports(workspace).changed
    if any(change.error and change.stage in staying for change in changed):
        # The new terms may make the file importable, as `as_written` can.
        lock = Lock(entries=[*workspace.lock.entries])
        append_amendment(lock, [workspace], "A trial.")
        changed = [change for change in changed if change.stage not in staying]
        changed += Imports(workspace.at(lock)).changed
    for stage, _, successor, error, _ in changed:
        # The amendment would make its scores post hoc, and `run` would still refuse the file.
        if error and stage in staying:
            raise error
        if not (successor and stage.condition and stage.condition.model in tracked):
            paths.update(stage.inputs)
    return sorted(paths)


def require_frozen(study: Study) -> None:
    if not study.lock.versions:
        raise InputError(
            f"The protocol is not frozen. First run: studylock freeze {study.folder.argument}"
        )


def require_unchanged(workspace: Workspace) -> None:
    if workspace.changes:
        terms = some(change.term for change in workspace.changes)
        raise InputError(
            f"The protocol has changed since it was frozen: {terms}. Undo that, or record it: "
            f"studylock amend {workspace.folder.argument} --reason TEXT"
        )


def require_runnable(workspace: Workspace, vet: Vet) -> None:
    """Refuse to freeze what `run` would refuse, since fixing it then takes an amendment."""
    refuse(workspace.document, workspace.unlisted_deviations())
    protocol = Protocol.model_validate(workspace.terms)
    refuse(workspace.document, list(vet(workspace, protocol)))
    for stage in Plan(protocol, workspace.lock).stages:
        for path in stage.inputs:
            workspace.folder.inside(path)
    for dataset, name, _ in protocol.conditions:
        for pattern in protocol.models[name].makers:
            hash_of(workspace.folder, pattern)
        problems = protocol.models[name].parameter_problems(protocol.datasets[dataset].labels)
        refuse(workspace.document, [(("models", name, key), problem) for key, problem in problems])


def _freeze_first(workspace: Workspace) -> None:
    workspace.lock.append(
        Version,
        entry="version",
        number=1,
        reason=None,
        changes=[],
        evidence_existed=sorted(_evidence(workspace)),
        inputs_existed=_inputs(workspace),
        inputs_changed=[],
        analyses=_analyses(workspace),
        defaulted=defaulted(workspace.written),
        terms=workspace.terms,
        **_non_empty({"forgotten": forgotten_in(workspace, "HEAD")}),
    )


def append_amendment(
    lock: Lock, sides: list[Workspace], reason: str | None, inputs_changed: Sequence[str] = ()
) -> None:
    """Amend `lock` to the terms in protocol.yaml. Only a merge has several `sides`."""
    first, last = sides[0], sides[0].lock.versions[-1]
    stages = Plan(Protocol.model_validate(first.terms), lock, again=inputs_changed).stages
    kept = {stage.fingerprint for stage in stages}
    defaults = set(defaulted(first.written))
    known = {path for version in lock.versions for path in version.inputs_existed}
    analyses = _analyses(first).items()
    parts = {
        "changes": [NewTerm.of(change) for change in first.changes],
        "inputs_existed": [path for path in _inputs(first) if path not in known],
        "inputs_changed": list(inputs_changed),
        "analyses": {name: new for name, new in analyses if last.analyses.get(name) != new},
        "defaulted": {term: term in defaults for term in sorted(defaults ^ set(last.defaulted))},
    }
    lock.append(
        Amendment,
        entry="amendment",
        number=len(lock.versions) + 1,
        reason=reason,
        parents=[_parent(side, kept) for side in sides],
        **_non_empty(parts),
    )


def _parent(side: Workspace, kept: set[str]) -> Parent:
    dropped = (stage for stage in side.plan.stages if stage.fingerprint not in kept)
    records = map(side.manifest.record_of, dropped)
    parts = {
        "evidence_existed": sorted(_evidence(side) - side.lock.evidence_named()),
        "evidence_hashes": {record.stage: record.content_hash() for record in records if record},
    }
    return Parent(entry=str(side.lock.head), **_non_empty(parts))


def _non_empty(parts: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parts.items() if value}


def _evidence(workspace: Workspace) -> set[str]:
    begun = (stage.name for stage in workspace.plan.stages if len(workspace.journal(stage)))
    return {*begun, *(record.stage for record in workspace.manifest.records)}


def _inputs(workspace: Workspace) -> list[str]:
    stages = Plan(Protocol.model_validate(workspace.terms), workspace.lock).stages
    paths = {path for stage in stages for path in stage.inputs}
    return sorted(path for path in paths if workspace.folder.inside(path).exists())


def _analyses(workspace: Workspace) -> dict[str, str]:
    return {name: digest(terms) for name, terms in workspace.terms["analyses"].items()}
