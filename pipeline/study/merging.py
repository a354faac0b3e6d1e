"""`merge`: settling the lock and the manifest, after git has brought two branches together."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from studylock.pipeline.study.commit import Commit, commit_of, git, rev_parse
from studylock.pipeline.study.freezing import (
    Vet,
    append_amendment,
    require_frozen,
    require_runnable,
)
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import InputError, RunError, some
from studylock.specs.folder import Folder, replacing
from studylock.specs.lock import Lock
from studylock.specs.stored import Conflicted
from studylock.specs.study import Study
from studylock.warehouse.manifest import Manifest, Record

# The file that marks each unfinished git operation, and the refs of its incoming side and ours.
UNDER_WAY = {
    "MERGE_HEAD": ("MERGE_HEAD", "HEAD"),
    "rebase-merge": ("HEAD", "REBASE_HEAD"),
    "rebase-apply": ("HEAD", "REBASE_HEAD"),
    "CHERRY_PICK_HEAD": ("HEAD", "CHERRY_PICK_HEAD"),
}


@dataclass(frozen=True)
class Merge:
    replayed: int
    """How many of this branch's lock entries were put after the incoming ones."""
    set_aside: list[str]
    """Stages that both sides recorded. The incoming record counts, and ours is kept beside it."""
    changed: bool


class Branch(NamedTuple):
    lock: Lock
    records: list[Record]
    commit: Commit | None = None


def merge(folder: Folder, reason: str | None, vet: Vet) -> Merge:
    """Both sides are read from their commits, so after a kill it just starts again."""
    with folder.writing():
        disk_lock = manifest = None
        with suppress(Conflicted):
            disk_lock = Lock.read(folder.lock)
        with suppress(Conflicted):
            manifest = Manifest.read(folder)
        incoming, local = _branches(folder, disk_lock, manifest)
        study = Study.read(folder, incoming.lock if incoming.lock.entries else local.lock)
        lock, replayed = _replay(incoming.lock, local.lock)
        records, duplicates = _join_records(incoming.records, local.records)

        require_frozen(study)
        if replayed:
            _append_merge(study, lock, [incoming, local], reason, vet)
        if unseen := _unseen(lock, records):
            seen = [record for record in records if record not in unseen.get(record.lock, ())]
            heads = [(str(lock.head), seen), *unseen.items()]
            branches = [Branch(lock.until(head), recorded) for head, recorded in heads]
            _append_merge(study, lock, branches, reason, vet)

        for theirs, ours in duplicates:
            _restore(folder, local.commit, ours, ours.model_copy(update={"aside": True}))
            _restore(folder, incoming.commit, theirs, theirs)
        all_listed = manifest and all(record in manifest.records for record in records)
        changed = not (all_listed and disk_lock and disk_lock.head == lock.head)
        if changed:
            lock.write(folder.lock)
            Manifest(records=records).write(folder)
        return Merge(replayed, [ours.stage for _, ours in duplicates], changed)


def _branches(
    folder: Folder, disk_lock: Lock | None, manifest: Manifest | None
) -> tuple[Branch, Branch]:
    """The incoming side and ours. What was added to either since git stopped stays with it."""
    path, refs = folder.path, _under_way(folder.path)
    commits = [Commit(path, ref) for ref in refs or _last_merge(path)]
    sides = [Branch(commit.lock(path), commit.manifest(path).records, commit) for commit in commits]
    committed_ids = {entry.id for side in sides for entry in side.lock.entries}
    committed = [record for side in sides for record in side.records]
    if not refs and disk_lock and manifest:
        all_listed = all(_among(record, manifest.records) for record in committed)
        if all_listed and committed_ids.issubset(disk_lock.ancestry.positions):
            return Branch(disk_lock, manifest.records), Branch(disk_lock, manifest.records)
    if not sides:
        raise InputError(
            "git is not in the middle of a merge or a rebase, so the two sides cannot be read. "
            "Undo the change, and make it with `git merge` or `git rebase`."
        )
    if disk_lock:
        if grown := [index for index, side in enumerate(sides) if disk_lock.extends(side.lock)]:
            longest = max(grown, key=lambda index: len(sides[index].lock.entries))
            sides[longest] = sides[longest]._replace(lock=disk_lock)
        elif any(entry.id not in committed_ids for entry in disk_lock.entries):
            raise InputError(
                f"{folder.lock} has entries of neither side, which a merge would lose. Restore it "
                "from one side with git, and merge again."
            )
    for record in manifest.records if manifest else ():
        if not _among(record, committed):
            owners = (side for side in sides if record.lock in side.lock.ancestry.positions)
            next(owners, sides[0]).records.append(record)
    return sides[0], sides[1]


def _under_way(folder: Path) -> tuple[str, str] | None:
    for name, refs in UNDER_WAY.items():
        path = rev_parse(folder, "--git-path", name)
        if path and (folder / path).exists() and all(commit_of(folder, ref) for ref in refs):
            return refs
    return None


def _last_merge(folder: Path) -> list[str]:
    """The last merge's sides, in case it was committed with conflicts or with one side's lock."""
    output = git(folder, "rev-list", "--merges", "--first-parent", "--parents", "-1", "HEAD")
    return (output or b"").decode().split()[2:0:-1]


def _replay(incoming: Lock, local: Lock) -> tuple[Lock, int]:
    if local.extends(incoming):
        return Lock(entries=[*local.entries]), 0
    lock = Lock(entries=[*incoming.entries])
    new = [entry for entry in local.entries if entry.id not in incoming.ancestry.positions]
    if new and new[0] is local.entries[0]:
        raise InputError(
            "Each branch froze a study of its own in this folder, so they share no history. "
            "Keep the incoming one here, and move ours to another folder."
        )
    for entry in new:
        lock.replay(entry)
    return lock, len(new)


def _among(record: Record, records: list[Record]) -> bool:
    content = record.fingerprint, record.tables
    return any((other.fingerprint, other.tables) == content for other in records)


def _join_records(
    incoming: list[Record], local: list[Record]
) -> tuple[list[Record], list[tuple[Record, Record]]]:
    """All records, and the incoming and local record of each stage that both sides recorded."""
    counting = {record.fingerprint: record for record in incoming if not record.aside}
    records, duplicates = list(incoming), []
    for record in local:
        if _among(record, incoming):
            continue
        if record.fingerprint in counting and not record.aside:
            duplicates.append((counting[record.fingerprint], record))
            record = record.model_copy(update={"aside": True})
        records.append(record)
    return records, duplicates


def _unseen(lock: Lock, records: list[Record]) -> dict[str, list[Record]]:
    """By lock entry, the records that the other side had not seen when it amended the study."""
    unseen = defaultdict(list)
    for record in records:
        if record.lock in lock.ancestry.positions and not lock.knows(record.stage, record.lock):
            unseen[record.lock].append(record)
    return unseen


def _append_merge(
    study: Study, lock: Lock, branches: list[Branch], reason: str | None, vet: Vet
) -> None:
    sides = [
        Workspace(**vars(replace(study, lock=side.lock)), manifest=Manifest(records=side.records))
        for side in branches
    ]
    first = sides[0]
    require_runnable(first, vet)
    reason = (reason or "").strip() or None
    disputed = lock.disputed([str(side.lock.head) for side in sides], first.terms)
    if disputed and not reason:
        raise InputError(
            f"protocol.yaml does not simply hold the changes of both sides: {some(disputed)}. "
            f"Fix it, or say why: studylock merge {first.folder.argument} --reason TEXT"
        )
    append_amendment(lock, sides, reason)


def _restore(folder: Folder, commit: Commit | None, stored: Record, target: Record) -> None:
    for table in stored.tables:
        path = stored.file(folder, table)
        if not (commit and (content := commit.read_bytes(path, checked_out=True))):
            raise RunError(f"{path} was never committed on one side. Commit it, and merge again.")
        with replacing(target.file(folder, table)) as draft:
            draft.write_bytes(content)
