"""Finding a dataset's files in folders and archives, and holding them to their hashes."""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from pydantic import Field

from studylock.specs import limits
from studylock.specs.base import Spec, Text
from studylock.specs.errors import InputError, some

Opener = Callable[[], IO[Any]]
Member = tuple[str, int, Opener]  # its path through any archives, and its size
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError)


class Source(Spec):
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """Downloaded when no --data is given."""
    files: dict[Text, Annotated[str, Field(pattern=r"^([0-9a-f]{64}|first_use)$")]] = Field(
        min_length=1
    )
    """The end of each file's path, and its SHA-256 or `first_use` to seal it when first read."""


class IncompleteData(InputError):
    pass


class SourceFiles:
    """Yields each file that the protocol lists, once, from wherever it lies under `data`."""

    def __init__(self, source: Source, data: Path) -> None:
        if not data.exists():
            raise InputError(f"--data {data} does not exist. Give it the data's folder or zip.")
        self._pinned, self._data = source.files, data
        self._notes: dict[str, str] = {}
        self._expanded = 0
        self.hashes: dict[str, str] = {}

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        by_name: dict[str, list[str]] = {}
        for path in self._pinned:
            by_name.setdefault(PurePosixPath(path).name.casefold(), []).append(path)
        for member, size, opener in self._members():
            for path in by_name.get(PurePosixPath(member).name.casefold(), []):
                if path not in self.hashes and (content := self._read(path, member, size, opener)):
                    yield path, content
            if len(self.hashes) == len(self._pinned):
                return
        missing = [path for path in self._pinned if path not in self.hashes]
        notes = [note for path, note in self._notes.items() if path not in self.hashes]
        lacks = f"{self._data} lacks {len(missing)} of {len(self._pinned)} files: {some(missing)}."
        raise IncompleteData("\n".join([lacks, *notes[:5]]))

    def _read(self, path: str, member: str, size: int, opener: Opener) -> bytes:
        pinned = self._pinned[path]
        if pinned == "first_use" and not member.casefold().endswith("/" + path.casefold()):
            return b""
        self._count_against_limits(member, size)
        try:
            with opener() as file:
                content: bytes = file.read()
        except DAMAGE as error:
            self._notes[path] = f"{member} cannot be read: {error}"
            return b""
        sha256 = hashlib.sha256(content).hexdigest()
        if not content or pinned not in (sha256, "first_use"):
            self._notes[path] = (
                f"{member} is cut short or changed: its SHA-256 is not the frozen one."
            )
            return b""
        self.hashes[path] = sha256
        return content

    def _count_against_limits(self, member: str, size: int) -> None:
        self._expanded += size
        if size > limits.ARCHIVE_MEMBER_BYTES or self._expanded > limits.ARCHIVE_TOTAL_BYTES:
            raise InputError(
                f"{member} expands past the limit of {limits.ARCHIVE_MEMBER_BYTES:,} bytes a file "
                f"and {limits.ARCHIVE_TOTAL_BYTES:,} in all. "
                "Unpack it, and give --data the folder."
            )

    def _members(self) -> Iterator[Member]:
        paths = sorted(self._data.rglob("*")) if self._data.is_dir() else [self._data]
        for path in paths:
            if path.is_file():
                member, size = path.absolute().as_posix(), path.stat().st_size
                yield from self._expand(member, size, partial(path.open, "rb"), 0)

    def _expand(self, member: str, size: int, opener: Opener, depth: int) -> Iterator[Member]:
        if not member.casefold().endswith(".zip") or "/__MACOSX/" in member:
            yield member, size, opener
            return
        if depth >= limits.ARCHIVE_DEPTH:
            raise InputError(
                f"{member} is nested past the limit of {limits.ARCHIVE_DEPTH} archives. "
                "Unpack it, and give --data the folder."
            )
        try:
            with opener() as file, TemporaryFile() as copy:
                if depth:  # seeking in a compressed stream would decompress it again and again
                    self._count_against_limits(member, size)
                    shutil.copyfileobj(file, copy)
                with zipfile.ZipFile(copy if depth else file) as archive:
                    for info in archive.infolist():
                        inner = f"{member}/{info.filename}"
                        open_inner = partial(archive.open, info)
                        yield from self._expand(inner, info.file_size, open_inner, depth + 1)
        except DAMAGE as error:
            self._notes[member] = f"{member} is cut short or not a zip archive: {error}"
