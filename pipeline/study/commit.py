"""A study's files as they were at a git commit."""

import os
import shlex
import subprocess
from functools import cached_property
from pathlib import Path

from studylock.specs.claim_files import from_disk
from studylock.specs.errors import InputError, RunError
from studylock.specs.folder import BUNDLED
from studylock.specs.lock import Lock
from studylock.warehouse.manifest import Manifest

# Git sets these for a hook. With them, it would take the study's folder for the repository's top.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def git(folder: Path, *arguments: str) -> bytes | None:
    """The command's output, or None if it fails."""
    command = ["git", "-C", str(folder), *arguments]
    environment = {key: value for key, value in os.environ.items() if key not in HOOK_VARIABLES}
    try:
        done = subprocess.run(command, capture_output=True, check=False, env=environment)
    except FileNotFoundError:
        raise RunError(
            "This needs git, which is not installed. Install it, and run again."
        ) from None
    return None if done.returncode else done.stdout


def rev_parse(folder: Path, *arguments: str) -> str | None:
    output = git(folder, "rev-parse", *arguments)
    return None if output is None else os.fsdecode(output).removesuffix("\n")


def commit_of(folder: Path, ref: str) -> str | None:
    return rev_parse(folder, "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


class Commit:
    def __init__(self, folder: Path, ref: str, name: str | None = None) -> None:
        """`name` is what messages call it."""
        top, commit = rev_parse(folder, "--show-toplevel"), commit_of(folder, ref)
        if top is None:
            raise InputError(
                f"--against: {folder} is not in a git repository. "
                "Commit the study, or leave out --against."
            )
        if commit is None:
            name = shlex.quote(ref.removeprefix("origin/"))
            raise InputError(
                f"--against: {ref!r} is not a commit in this clone. Run "
                f"`git fetch origin {name}`, then give --against FETCH_HEAD."
            )
        self.ref, self.top, self.id = name or ref, Path(top).resolve(), commit

    @cached_property
    def _files(self) -> set[str]:
        listing = git(self.top, "ls-tree", "-r", "-z", "--name-only", self.id)
        if listing is None:
            raise RunError(
                f"git cannot list the files of {self.ref}. Fetch that commit, and run again."
            )
        return set(os.fsdecode(listing).split("\0"))

    def files_in(self, folder: Path) -> list[Path]:
        start = folder.resolve().relative_to(self.top).as_posix() + "/"
        return sorted(self.top / name for name in self._files if name.startswith(start))

    def read(self, path: Path) -> str | None:
        content = self.read_bytes(path)
        if content is None:
            return from_disk(path) if path.resolve().is_relative_to(BUNDLED) else None
        return content.decode("utf-8-sig", "replace")

    def read_bytes(self, path: Path, checked_out: bool = False) -> bytes | None:
        """`checked_out` applies git's filters, such as that of Git LFS."""
        path = path.resolve()
        name = path.relative_to(self.top).as_posix() if path.is_relative_to(self.top) else None
        if name not in self._files:
            return None
        how = "--filters" if checked_out else "blob"
        content = git(self.top, "cat-file", how, f"{self.id}:{name}")
        if content is None:
            raise RunError(f"git cannot read {name} at {self.id}")
        return content

    def lock(self, study: Path) -> Lock:
        return Lock.parse(self.read(study / "protocol.lock"), f"protocol.lock at {self.ref}")

    def manifest(self, study: Path) -> Manifest:
        text = self.read(study / "evidence/manifest.json")
        return Manifest.parse(text, f"manifest.json at {self.ref}")

    def vanished_studies(self) -> list[Path]:
        locks = [self.top / name for name in self._files if Path(name).name == "protocol.lock"]
        return sorted(lock.parent for lock in locks if not lock.exists())
