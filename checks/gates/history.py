"""Nothing was rewritten or weakened since a git commit."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from studylock.checks.manuscripts.anchors import Manuscripts
from studylock.checks.context import Context
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.specs.claim_files import ClaimSet, Stated, from_disk
from studylock.specs.errors import InputError, RunError
from studylock.specs.folder import BUNDLED
from studylock.specs.lock import Lock, parse_json
from studylock.warehouse.manifest import Manifest

KEPT_LOCK = Rule(
    "lock_kept",
    "The lock may only grow.",
    "Restore protocol.lock from that commit, and amend instead.",
)
KEPT_ANSWERS = Rule(
    "answers_kept", "Recorded evidence may not be replaced.", "Restore evidence/ from that commit."
)
KEPT_CLAIMS = Rule(
    "claims_kept",
    "A claim may not be removed or weakened with no recorded reason.",
    "Restore it, or give a new reason under `revisions` in the claims file.",
)


class Commit:
    def __init__(self, folder: Path, ref: str) -> None:
        self._folder = folder
        top = self._git("rev-parse", "--show-toplevel")
        commit = self._git(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
        )
        if top is None or commit is None:
            raise InputError(
                f"--against: {ref!r} is not a commit of a git repository that holds {folder}. "
                "In CI, fetch the full history."
            )
        self._top, self._commit = Path(top.strip()).resolve(), commit.strip()
        self._files = (
            self._git("ls-tree", "-r", "-z", "--name-only", "--full-tree", self._commit) or ""
        ).split("\0")

    def read(self, path: Path) -> str | None:
        path = path.resolve()
        if not path.is_relative_to(self._top):
            return from_disk(path) if path.is_relative_to(BUNDLED) else None
        name = path.relative_to(self._top).as_posix()
        if name not in self._files:
            return from_disk(path) if path.is_relative_to(BUNDLED) else None
        text = self._git("cat-file", "blob", f"{self._commit}:{name}")
        if text is None:
            raise RunError(f"git cannot read {name} at {self._commit}")
        return text

    def vanished_studies(self) -> list[Path]:
        locks = [self._top / name for name in self._files if Path(name).name == "protocol.lock"]
        return [lock.parent for lock in locks if not lock.exists()]

    def _git(self, *arguments: str) -> str | None:
        try:
            done = subprocess.run(
                ["git", "-C", self._folder, *arguments], capture_output=True, check=False
            )
        except FileNotFoundError:
            raise RunError("--against needs git, which is not installed.") from None
        return None if done.returncode else done.stdout.decode("utf-8-sig", "replace")


def inspect(context: Context, inspection: Inspection) -> None:
    assert context.against is not None
    ref, workspace, home = context.against, context.workspace, context.folder.path
    commit = Commit(home, ref)
    inspection.examined += 1
    if commit.read(home / "protocol.lock") is None:
        # Otherwise moving a study to another folder would wipe its history.
        gone = commit.vanished_studies()
        first = workspace.study.lock.entries[0].hash if workspace.study.lock.entries else None
        kin = [
            each for each in gone if first and first in (commit.read(each / "protocol.lock") or "")
        ]
        home = next(iter(kin or gone), home)
        inspection.note(
            f"At {ref} this study is taken to be the one in {home.name}/."
            if gone
            else f"This study had no lock at {ref}."
        )

    then = commit.read(home / "protocol.lock")
    old = (
        [each.hash for each in parse_json(Lock, then, f"protocol.lock at {ref}").entries]
        if then
        else []
    )
    new = [each.hash for each in workspace.study.lock.entries]
    inspection.compare(
        KEPT_LOCK,
        f"the entries at {ref}",
        f"{len(old)} kept",
        f"{sum(a == b for a, b in zip(old, new, strict=False))} kept",
    )

    then = commit.read(home / "evidence/manifest.json")
    records = parse_json(Manifest, then, f"manifest.json at {ref}").records if then else []
    for record in records:
        inspection.require(
            KEPT_ANSWERS,
            record.stage,
            "the same record",
            record in workspace.manifest.records,
            "it changed or gone",
        )

    files = [home / "claims.yaml", *context.claim_files[1:]]
    before, now = ClaimSet.read(context.folder, files, None, commit.read), context.claims
    for name, loss in [*_losses(before, now), *_unmarked(context, before, commit)]:
        reasons = [key for key in now.revisions if name == key or name.startswith(key + ".")]
        excused = any(now.revisions[key] != before.revisions.get(key) for key in reasons)
        inspection.require(KEPT_CLAIMS, name, "it kept, or a reason", excused, loss)
    inspection.examined += len(old) + len(records) + len(before.claims)


def _losses(before: ClaimSet, now: ClaimSet) -> Iterator[tuple[str, str]]:
    current = {each.claim.id: each for each in now.claims}
    for old in before.claims:
        if loss := _weakened(old, current.get(old.claim.id)):
            yield old.claim.id, loss
    ignored = {each.path: set(each.ignore or []) for each, _ in now.manuscripts}
    for manuscript, _ in before.manuscripts:
        if manuscript.path not in ignored:
            yield manuscript.path, "the manuscript removed"
        elif ignored[manuscript.path] - set(manuscript.ignore or []):
            yield manuscript.path, "more of it ignored"


def _unmarked(context: Context, before: ClaimSet, commit: Commit) -> Iterator[tuple[str, str]]:
    """Moving a marker takes the numbers around a claim out of the audit."""
    then, now = Manuscripts(context.folder, commit.read), Manuscripts(context.folder)
    current = {each.claim.id: each for each in context.claims.claims}
    for old in before.claims:
        new = current.get(old.claim.id)
        if not new or not new.claim.anchor or now.is_marked(new):
            continue
        if then.is_marked(replace(old, place=new.place)):  # the study may have moved
            yield old.claim.id, "it no longer in a marked section"


def _weakened(old: Stated, new: Stated | None) -> str | None:
    if new is None:
        return "it removed"
    if old.blocking and not new.blocking:
        return "it no longer blocking"
    if any(
        getattr(old.claim, key) and not getattr(new.claim, key) for key in ("anchor", "n", "status")
    ):
        return "its anchor, n or status removed"
    headers = [each.claim.anchor and each.claim.anchor.header for each in (old, new)]
    if headers[0] and not headers[1]:
        return "its header removed"
    free = ("printed", "anchor", "n", "status", "note", "expect")
    was, is_ = (each.claim.resolved(*free) for each in (old, new))
    first, second = old.claim.parsed, new.claim.parsed
    # Naming the model of a single number changes nothing. Naming one of several narrows the claim.
    single = first and first.form != "range" and not old.claim.across
    harmless = {
        "sum_of",
        "difference_of",
        *(("dataset", "model", "representation") if single else ()),
    }
    if (
        any(is_.get(key) != value for key, value in was.items())
        or is_.keys() - was.keys() - harmless
    ):
        return "it mapped to other evidence"
    if first and second:
        if second.form == "ratio" and first.form == "number":
            return None
        coarser = any(b.step > a.step for a, b in zip(first.numbers, second.numbers, strict=False))
        if len(second.numbers) < len(first.numbers) or coarser:
            return f"fewer digits: {old.claim.printed} became {new.claim.printed}"
    return None


GATE = Gate(
    "history",
    "Since the commit given to --against, the lock only grew, no answer was replaced, and no claim "
    "was weakened without a reason.",
    "earlier entries, records and claims",
    inspect,
    lambda context: context.against is not None,
)
