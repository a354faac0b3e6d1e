"""Where a study's files are, and how they are written safely."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from studylock.specs.errors import InputError, RunError, suggest

BUNDLED = Path(__file__).resolve().parent / "studies"


@dataclass(frozen=True)
class Folder:
    path: Path
    root: Path | None = None
    rehearsal: bool = False
    stamps: dict[str, list[int] | None] = field(default_factory=dict, compare=False, repr=False)
    """Each file that was asked for, as it was then. `sql` tells from this that a cache is stale."""

    @classmethod
    def find(cls, study: str | Path, root: Path | None = None, rehearsal: bool = False) -> "Folder":
        """The study at a path, or else the bundled study of that name."""
        bundled = {each.name: each for each in sorted(BUNDLED.iterdir())}
        if (Path(study) / "protocol.yaml").is_file():
            return cls(Path(study), root, rehearsal)
        if str(study) in bundled:
            return cls(bundled[str(study)], root, rehearsal)
        raise InputError(
            f"{study} is neither a folder with a protocol.yaml nor a bundled study; "
            f"{suggest(str(study), bundled)}"
        )

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def bundled(self) -> bool:
        return self.path.parent == BUNDLED

    @property
    def argument(self) -> str:
        """How to name this study on a command line."""
        words = [self.name if self.bundled else str(self.path)]
        words += ["--root", str(self.root)] if self.root else []
        return shlex.join(words + ["--rehearse"] * self.rehearsal)

    @property
    def scratch(self) -> Path:
        return self.inside(".studylock")

    @property
    def lock(self) -> Path:
        return self.inside(".studylock/rehearsal/" * self.rehearsal + "protocol.lock")

    @property
    def evidence(self) -> Path:
        return self.inside(".studylock/rehearsal/" * self.rehearsal + "evidence")

    @property
    def manifest(self) -> Path:
        return self.inside("manifest.json", self.evidence)

    def inside(self, path: str | Path, start: Path | None = None) -> Path:
        """A path from a spec. Links are followed, and it must stay in the study or the root."""
        joined = (start or self.path) / path
        if "\0" in str(path):
            raise InputError(f"{path!r} is not a path.")
        allowed = [each.resolve() for each in (self.path, self.root) if each]
        if not any(joined.resolve().is_relative_to(each) for each in allowed):
            raise InputError(
                f"{path} leads outside the study folder {self.path}. "
                "Move it inside, or allow its folder with --root DIR."
            )
        return self.watch(joined)

    def watch(self, path: Path) -> Path:
        if not path.is_dir():
            self.stamps.setdefault(str(path.absolute()), stamp(path))
        return path

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the study for one writer. The system lets go when the process dies."""
        from filelock import FileLock, Timeout

        if self.bundled:
            raise InputError(
                f"{self.name} is a bundled study, which is read-only. "
                f"Make your own copy: studylock init DIR --from {self.name}"
            )
        self.scratch.mkdir(exist_ok=True)
        (self.scratch / ".gitignore").write_text("*\n")
        lock = FileLock(self.scratch / "writer")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise RunError(
                f"Another studylock command is writing to {self.path}. Wait for it, or stop it."
            ) from None
        try:
            for pattern in ".protocol.lock.*.tmp", "evidence/**/.*.tmp":  # a killed writer's drafts
                for draft in self.lock.parent.glob(pattern):
                    draft.unlink()
            yield
        finally:
            lock.release()


def stamp(path: Path) -> list[int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino]


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """A path to write to, which then takes the place of `path` whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield draft
        if durable:  # what can be made again is not worth waiting for the disk
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def read_text(path: Path, limit: int) -> str:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
