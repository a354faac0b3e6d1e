"""`merge`: settling the lock and the manifest, after git has brought two branches together."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from studylock.pipeline.study.commit import Commit, git, resolved, rev_parse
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

T = TypeVar("T")
# What git keeps while it is at work, with the incoming commit and this branch's own.
UNDER_WAY = {
    "MERGE_HEAD": ("MERGE_HEAD", "HEAD"),
    "rebase-merge": ("HEAD", "REBASE_HEAD"),
    "rebase-apply": ("HEAD", "REBASE_HEAD"),
    "CHERRY_PICK_HEAD": ("HEAD", "CHERRY_PICK_HEAD"),
}


@dataclass(frozen=True)
class Merge:
    replayed: int
    """Entries of this branch's lock."""
    set_aside: list[str]
    """Stages that both sides recorded. The incoming record counts, and ours is kept beside it."""
    changed: bool


class Branch(NamedTuple):
    lock: Lock
    records: list[Record]
    commit: Commit | None = None


def merge(folder: Folder, reason: str | None = None, vet: Vet = lambda *_: ()) -> Merge:
    """Both sides are read from their commits, so after a kill it just starts again."""
    with folder.writing():
        held = _unless_conflicted(lambda: Lock.read(folder.lock))
        listed = _unless_conflicted(lambda: Manifest.read(folder))
        incoming, own = _branches(folder, held, listed)
        study = Study.read(folder, incoming.lock if incoming.lock.entries else own.lock)
        lock, replayed = _replay(incoming.lock, own.lock)
        records, aside = _joined(incoming.records, own.records)

        require_frozen(study)
        if replayed:
            _append_merge(study, lock, [incoming, own], reason, vet)
        if unseen := _unseen(lock, records):
            seen = [each for each in records if each not in unseen.get(each.lock, ())]
            sides = [(str(lock.head), seen), *unseen.items()]
            _append_merge(study, lock, [Branch(lock.until(at), r) for at, r in sides], reason, vet)

        for theirs, ours in aside:
            _restore(folder, own.commit, ours, ours.model_copy(update={"aside": True}))
            _restore(folder, incoming.commit, theirs, theirs)
        whole = listed and all(each in listed.records for each in records)
        changed = not (whole and held and held.head == lock.head)
        if changed:
            lock.write(folder.lock)
            Manifest(records=records).write(folder)
        return Merge(replayed, [ours.stage for _, ours in aside], changed)


def _unless_conflicted(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except Conflicted:
        return None


def _branches(folder: Folder, held: Lock | None, listed: Manifest | None) -> tuple[Branch, Branch]:
    """The incoming side and ours. What was added to either since git stopped stays with it."""
    refs = _under_way(folder.path)
    commits = [Commit(folder.path, ref) for ref in refs or _last_merge(folder.path)]
    sides = [Branch(c.lock(folder.path), c.manifest(folder.path).records, c) for c in commits]
    if not refs and held and listed:
        ids, records = held.ancestry.positions, (r for side in sides for r in side.records)
        whole = all(entry.id in ids for side in sides for entry in side.lock.entries)
        if whole and all(_among(each, listed.records) for each in records):
            return Branch(held, listed.records), Branch(held, listed.records)
    if not sides:
        raise InputError(
            "git is not in the middle of a merge or a rebase, so the two sides cannot be read. "
            "Undo the change, and make it with `git merge` or `git rebase`."
        )
    if held:
        grown = [at for at, each in enumerate(sides) if held.extends(each.lock)]
        known_ids = {entry.id for side in sides for entry in side.lock.entries}
        if grown:
            at = max(grown, key=lambda each: len(sides[each].lock.entries))
            sides[at] = sides[at]._replace(lock=held)
        elif any(entry.id not in known_ids for entry in held.entries):
            raise InputError(
                f"{folder.lock} has entries of neither side, which a merge would lose. Restore it "
                "from one side with git, and merge again."
            )
    known = [each for side in sides for each in side.records]
    for record in listed.records if listed else ():
        if not _among(record, known):
            having = (each for each in sides if record.lock in each.lock.ancestry.positions)
            next(having, sides[0]).records.append(record)
    return sides[0], sides[1]


def _under_way(folder: Path) -> tuple[str, str] | None:
    for name, refs in UNDER_WAY.items():
        path = rev_parse(folder, "--git-path", name)
        if path and (folder / path).exists() and all(resolved(folder, each) for each in refs):
            return refs
    return None


def _last_merge(folder: Path) -> list[str]:
    """Its sides, in case it was committed with its conflicts, or with only one side's lock."""
    found = git(folder, "rev-list", "--merges", "--first-parent", "--parents", "-1", "HEAD")
    return (found or b"").decode().split()[2:0:-1]


def _replay(incoming: Lock, own: Lock) -> tuple[Lock, int]:
    if own.extends(incoming):
        return Lock(entries=[*own.entries]), 0
    lock = Lock(entries=[*incoming.entries])
    new = [each for each in own.entries if each.id not in incoming.ancestry.positions]
    if new and new[0] is own.entries[0]:
        raise InputError(
            "Each branch froze a study of its own in this folder, so they share no history. "
            "Keep the incoming one here, and move ours to another folder."
        )
    for entry in new:
        lock.replay(entry)
    return lock, len(new)


def _among(record: Record, records: list[Record]) -> bool:
    return any((r.fingerprint, r.tables) == (record.fingerprint, record.tables) for r in records)


def _joined(
    incoming: list[Record], own: list[Record]
) -> tuple[list[Record], list[tuple[Record, Record]]]:
    """All records, and each pair that are of one stage."""
    counting = {each.fingerprint: each for each in incoming if not each.aside}
    new = [each for each in own if not _among(each, incoming)]
    twice = [each for each in new if each.fingerprint in counting and not each.aside]
    kept = [each.model_copy(update={"aside": True}) if each in twice else each for each in new]
    return incoming + kept, [(counting[each.fingerprint], each) for each in twice]


def _unseen(lock: Lock, records: list[Record]) -> dict[str, list[Record]]:
    """By their entry, records that the other side amended without seeing. They add no entry."""
    found = defaultdict(list)
    for each in records:
        if each.lock in lock.ancestry.positions and not lock.knows(each.stage, each.lock):
            found[each.lock].append(each)
    return found


def _append_merge(
    study: Study, lock: Lock, branches: list[Branch], reason: str | None, vet: Vet
) -> None:
    sides = [
        Workspace(**vars(replace(study, lock=each.lock)), manifest=Manifest(records=each.records))
        for each in branches
    ]
    first = sides[0]
    require_runnable(first, vet)
    disputed = lock.disputed([str(each.lock.head) for each in sides], first.terms)
    if disputed and not (reason or "").strip():
        raise InputError(
            f"protocol.yaml does not simply hold the changes of both sides: {some(disputed)}. "
            f"Mend it, or say why: studylock merge {first.folder.argument} --reason TEXT"
        )
    append_amendment(lock, sides, (reason or "").strip() or None)


def _restore(folder: Folder, commit: Commit | None, stored: Record, place: Record) -> None:
    for table in stored.tables:
        path = stored.file(folder, table)
        if not (commit and (content := commit.read_bytes(path, checked_out=True))):
            raise RunError(f"{path} was never committed on one side. Commit it, and merge again.")
        with replacing(place.file(folder, table)) as draft:
            draft.write_bytes(content)
