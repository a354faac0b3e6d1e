"""The study as it stood where this branch left the commit that `--against` names."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from studylock.pipeline.study.commit import Commit, commit_of, git, rev_parse
from studylock.pipeline.study.forgotten import forgotten_in, traits
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.entries import Forgotten
from studylock.warehouse.manifest import Manifest

LOG = ("log", "--first-parent", "-m", "--follow", "--format=%x00%P%n%s", "--no-show-signature")
PATCH = ("--patch", "--unified=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv")
HASH = re.compile(r'^\+\s*"hash": "([0-9a-f]{64})"', re.MULTILINE)
# After git's merge of main into a branch and a fast-forward, main's past is the second parent.
INTO_A_BRANCH = re.compile(r"Merge .* into (?!')")


class Past(NamedTuple):
    """Positions in the base's lock."""

    heads: set[int]
    """The last entry at each of main's commits."""
    hidden: int = -1
    """A shallow clone does not show what main had up to here."""


class Baseline:
    def __init__(self, workspace: Workspace, ref: str) -> None:
        self._workspace, folder = workspace, workspace.folder.path
        self.tip = self._tip(Commit(folder, ref))
        ours = filter(None, (commit_of(folder, head) for head in ("HEAD", "MERGE_HEAD")))
        fork = git(folder, "merge-base", self.tip.id, *ours)
        self._find_study(Commit(folder, fork.decode().strip(), ref) if fork else self.tip)
        if not self.lock.entries:  # rewriting history from before the study must not wipe it
            self._find_study(self.tip)

    def _tip(self, named: Commit) -> Commit:
        """While a merge is being committed, HEAD stands for the side that the lock carries on."""
        folder = self._workspace.folder.path
        if named.ref != "HEAD" or not commit_of(folder, "MERGE_HEAD"):
            return named
        sides = Commit(folder, "MERGE_HEAD"), named
        kept = {side: side.lock(folder) for side in sides}
        kept = {side: lock for side, lock in kept.items() if self._workspace.lock.extends(lock)}
        return max(kept, key=lambda side: len(kept[side].entries), default=sides[0])

    def _find_study(self, commit: Commit) -> None:
        self.commit, self.home = commit, self._workspace.folder.path
        self.lock, self.note = commit.lock(self.home), ""
        if self.lock.entries:
            return
        # Otherwise moving a study to another folder would wipe its history.
        ours = traits(self._workspace.lock)
        gone = {folder: commit.lock(folder) for folder in commit.vanished_studies()}
        shared = {folder: len(traits(lock) & ours) for folder, lock in gone.items()}
        if any(shared.values()):
            self.home = max(shared, key=shared.__getitem__)
            self.lock = gone[self.home]
            place = self.home.relative_to(commit.top).as_posix()
            self.note = f"At {commit.ref} this study is taken to be the one in {place}/."
        else:
            others = "".join(f" The study in {folder.name}/ is gone." for folder in gone)
            self.note = f"This study had no lock at {commit.ref}.{others}"

    @cached_property
    def manifest(self) -> Manifest:
        return self.commit.manifest(self.home)

    @property
    def has_moved_on(self) -> bool:
        """Whether the named commit's lock has entries that this branch is yet to merge."""
        return self.tip.id != self.commit.id and not self.lock.extends(self.tip.lock(self.home))

    @cached_property
    def forgotten(self) -> list[Forgotten]:
        """What was known to this branch's own locks, where they were thrown away."""
        return forgotten_in(self._workspace, f"{self.commit.id}..HEAD")

    @cached_property
    def past(self) -> Past:
        positions = {entry.hash: index for index, entry in enumerate(self.lock.entries)}
        is_shallow = rev_parse(self.commit.top, "--is-shallow-repository") == "true"
        heads, hidden = {len(self.lock.entries) - 1}, -1
        for parents, hashes in self._changes():
            head = max((positions.get(added, -1) for added in hashes), default=-1)
            heads.add(head)
            if is_shallow and not parents:
                hidden = max(hidden, head)
        return Past(heads, hidden)

    def _changes(self) -> Iterator[tuple[list[str], list[str]]]:
        """For each of main's commits that changed the lock: its parents, and the hashes added."""
        path = self.home.resolve() / "protocol.lock"
        tips = [[self.commit.id]]
        for revisions in tips:  # grows as it goes
            log = git(
                self.commit.top, "--literal-pathspecs", *LOG, *PATCH, *revisions, "--", str(path)
            )
            for change in (log or b"").decode(errors="replace").split("\0")[1:]:
                first_line, _, rest = change.partition("\n")
                parents = first_line.split()
                if parents[1:] and INTO_A_BRANCH.match(rest):
                    tips.append([parents[1], f"^{parents[0]}"])
                yield parents, HASH.findall(rest)
