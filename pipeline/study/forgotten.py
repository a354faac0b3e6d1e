"""What a study's earlier locks knew, where git still has them and the present one does not."""

import os
from collections.abc import Iterator
from pathlib import Path
from shutil import which

from studylock.pipeline.study.commit import Commit, git, rev_parse
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.entries import Forgotten, decision_stages
from studylock.specs.errors import InputError
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol

LOCKS = ":(top,glob)**/protocol.lock"
LOG = ("log", "--full-history", "-m", "--no-renames", "--diff-filter=AM", "--no-show-signature")


def traits(lock: Lock) -> set[str]:
    """A study is an earlier one, moved, if they share an entry, a seal, or title and labels."""
    found = {entry.id for entry in lock.entries}
    for seal in lock.seals.values():
        found |= {seal.content, *seal.inputs.values()}
    return found.union(*(_of_terms(version.protocol) for version in lock.versions))


def _of_terms(protocol: Protocol) -> set[str]:
    datasets = protocol.datasets.items()
    return {repr((protocol.title, name, dataset.labels)) for name, dataset in datasets}


def forgotten_in(workspace: Workspace, revisions: str) -> list[Forgotten]:
    """From each lock of this study in some commits."""
    known: list[Forgotten] = []
    read = set(workspace.lock.ancestry.positions)
    for commit, home in _commits(workspace.folder.path, revisions):
        try:
            lock, manifest = commit.lock(home), commit.manifest(home)
        except InputError:  # as when conflicts were committed
            continue
        if not lock.versions or lock.head in read or not _is_this_study(workspace, lock, home):
            continue
        known += lock.forgotten
        steps = (step for step in lock.steps if step.after.head not in read)
        known += (_as_known(step.before, step.evidence_existed) for step in steps)
        known.append(
            _as_known(lock, lock.evidence_named() | {one.stage for one in manifest.records})
        )
        read.update(lock.ancestry.positions)
    return [one for one in known if decision_stages(one.evidence_existed)]


def _commits(folder: Path, revisions: str) -> Iterator[tuple[Commit, Path]]:
    """Those that wrote a lock in this folder, or in one that has none now. The newest is first."""
    if not which("git") or (top := rev_parse(folder, "--show-toplevel")) is None:
        return
    log = git(folder, *LOG, "--format=%x01%H", "--name-only", "-z", revisions, "--", LOCKS)
    for change in os.fsdecode(log or b"").split("\x01")[1:]:
        commit, *names = filter(None, (part.strip("\n") for part in change.split("\0")))
        for path in (Path(top, name) for name in names):
            if path.parent.resolve() == folder.resolve() or not path.exists():
                yield Commit(folder, commit), path.parent


def _is_this_study(workspace: Workspace, lock: Lock, home: Path) -> bool:
    protocol, earlier = workspace.protocol, lock.versions[-1].protocol
    if home.resolve() == workspace.folder.path.resolve():
        labels = [dataset.labels for dataset in earlier.datasets.values()]
        for name, dataset in protocol.datasets.items():
            if name in earlier.datasets or (dataset.labels and dataset.labels in labels):
                return True
    files = (workspace.input_hashes(stage).values() for stage in workspace.plan.stages)
    return bool(traits(lock) & traits(workspace.lock).union(_of_terms(protocol), *files))


def _as_known(lock: Lock, evidence: set[str]) -> Forgotten:
    return Forgotten(
        terms=lock.versions[-1].terms,
        inputs_changed=[path for version in lock.versions for path in version.inputs_changed],
        evidence_existed=sorted(evidence),
        sealed={seal.stage: seal.content for seal in lock.seals.values()},
    )
