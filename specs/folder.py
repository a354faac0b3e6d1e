"""Where a study's files are, and how they are written safely."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO, TextIOWrapper
from pathlib import Path

from studylock.specs.errors import InputError, RunError, suggest

BUNDLED = Path(__file__).resolve().parent / "studies"


@dataclass(frozen=True)
class Folder:
    path: Path
    root: Path | None = None
    rehearsal: bool = False
    stamps: dict[str, list[int] | None] = field(default_factory=dict, compare=False, repr=False)
    """Each file's size and times when first asked for, by which `sql` detects a stale cache."""

    @classmethod
    def find(cls, study: str | Path, root: Path | None = None, rehearsal: bool = False) -> "Folder":
        """The study at a path, or else the bundled study of that name."""
        bundled = {path.name: path for path in sorted(BUNDLED.iterdir())}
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
        if self.root:
            words += ["--root", str(self.root)]
        if self.rehearsal:
            words.append("--rehearse")
        return shlex.join(words)

    @property
    def scratch(self) -> Path:
        return self.inside(".studylock")

    @property
    def lock(self) -> Path:
        return self._output("protocol.lock")

    @property
    def evidence(self) -> Path:
        return self._output("evidence")

    @property
    def manifest(self) -> Path:
        return self.inside("manifest.json", self.evidence)

    def _output(self, name: str) -> Path:
        return self.inside(f".studylock/rehearsal/{name}" if self.rehearsal else name)

    def inside(self, path: str | Path, start: Path | None = None) -> Path:
        """A path from a spec. Links are followed, and it must stay in the study or the root."""
        joined = (start or self.path) / path
        if "\0" in str(path):
            raise InputError(f"{path!r} is not a path.")
        allowed = [folder.resolve() for folder in (self.path, self.root) if folder]
        if not any(joined.resolve().is_relative_to(folder) for folder in allowed):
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
        try:
            held = FileLock(self.scratch / "writer").acquire(timeout=0)
        except Timeout:
            raise RunError(
                f"Another studylock command is writing to {self.path}. Wait for it, or stop it."
            ) from None
        with held:
            for pattern in ".protocol.lock.*.tmp", "evidence/**/.*.tmp":  # a killed writer's drafts
                for draft in self.lock.parent.glob(pattern):
                    draft.unlink()
            yield


def stamp(path: Path) -> list[int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino]


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """A path to write to, which then takes the place of `path` whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield draft
        if durable:  # a file that can be rebuilt is not worth an fsync
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit:,} bytes.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, limit: int) -> str:
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, limit)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
