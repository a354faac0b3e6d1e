"""Freezing and amending a protocol."""

from collections.abc import Callable, Iterable

from studylock.pipeline.inputs import changed_inputs
from studylock.pipeline.plan import Plan
from studylock.pipeline.workspace import Workspace
from studylock.specs.document import Key
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.hashing import digest
from studylock.specs.lock import Change, Version
from studylock.specs.protocol import Protocol
from studylock.specs.study import defaulted, refuse

Vet = Callable[[Folder, Protocol], Iterable[tuple[Key, str]]]
"""What the gates would find wrong with a protocol, whatever its evidence."""


def freeze(folder: Folder, vet: Vet = lambda *_: ()) -> Version:
    _can_run(Workspace.open(folder), vet)
    with folder.writing():
        workspace = Workspace.open(folder)
        if workspace.changes:
            raise changed_protocol(workspace)
        if not workspace.lock.versions:
            if workspace.manifest.records:
                raise InputError(
                    f"{folder.path} has evidence but no protocol.lock. Restore the lock from "
                    "version control: a new one could not vouch for that evidence."
                )
            _append(workspace, None, [])
        return workspace.lock.versions[-1]


def amend(folder: Folder, reason: str, vet: Vet = lambda *_: ()) -> Version:
    if not reason.strip():
        raise InputError("An amendment needs a reason.")
    require_frozen(Workspace.open(folder))
    with folder.writing():
        workspace = Workspace.open(folder)
        _can_run(workspace, vet)
        changed = sorted({path for stage, _ in changed_inputs(workspace) for path in stage.inputs})
        if not workspace.changes and not changed:
            raise InputError(
                "Nothing to amend: the protocol and its inputs are as they were frozen."
            )
        _append(workspace, reason.strip(), changed)
        return workspace.lock.versions[-1]


def require_frozen(workspace: Workspace) -> None:
    if not workspace.lock.versions:
        raise InputError(
            f"The protocol is not frozen. First run: studylock freeze {workspace.folder.argument}"
        )


def changed_protocol(workspace: Workspace) -> InputError:
    terms = some(each.term for each in workspace.changes)
    return InputError(
        f"The protocol has changed since it was frozen: {terms}. Undo that, or record it: "
        f"studylock amend {workspace.folder.argument} --reason TEXT"
    )


def _can_run(workspace: Workspace, vet: Vet) -> None:
    """Refuse to freeze what `run` would refuse, since fixing it then takes an amendment."""
    refuse(workspace.document, workspace.unlisted_deviations())
    protocol = Protocol.model_validate(workspace.terms)
    refuse(workspace.document, list(vet(workspace.folder, protocol)))
    for stage in Plan(protocol, workspace.lock).stages:
        for path in stage.inputs:
            workspace.folder.inside(path)
    for dataset, name, _ in protocol.conditions:
        problems = protocol.models[name].parameter_problems(protocol.datasets[dataset].labels)
        refuse(workspace.document, [(("models", name, key), problem) for key, problem in problems])


def _append(workspace: Workspace, reason: str | None, inputs_changed: list[str]) -> None:
    folder = workspace.folder
    begun = [stage.name for stage in workspace.plan.stages if len(workspace.journal(stage))]
    sealed = [entry.stage for entry in workspace.lock.entries if not isinstance(entry, Version)]
    stages = Plan(Protocol.model_validate(workspace.terms), workspace.lock).stages
    records = filter(None, map(workspace.manifest.record_of, workspace.plan.stages))
    workspace.lock.append(
        Version,
        entry="version",
        number=len(workspace.lock.versions) + 1,
        reason=reason,
        changes=[Change(term=c.term, before=c.before, after=c.after) for c in workspace.changes],
        evidence_existed=sorted({*begun, *sealed, *(r.stage for r in workspace.manifest.records)}),
        evidence_hashes={record.stage: record.content_hash() for record in records},
        inputs_existed=sorted(
            {path for stage in stages for path in stage.inputs if folder.inside(path).exists()}
        ),
        inputs_changed=inputs_changed,
        analyses={name: digest(terms) for name, terms in workspace.terms["analyses"].items()},
        defaulted=defaulted(workspace.written),
        terms=workspace.terms,
    )
    workspace.lock.write(folder.lock)
