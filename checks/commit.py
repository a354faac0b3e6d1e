"""A study's files as they were at a git commit."""

import subprocess
from pathlib import Path

from studylock.specs.claim_files import from_disk
from studylock.specs.errors import InputError, RunError
from studylock.specs.folder import BUNDLED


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
        name = path.relative_to(self._top).as_posix() if path.is_relative_to(self._top) else None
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
