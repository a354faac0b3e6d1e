"""Changes to users' files that leave every other byte as it is."""

import re
import shutil
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from studylock.checks.manuscripts import documents
from studylock.checks.manuscripts.page import File
from studylock.specs.errors import RunError
from studylock.specs.folder import replacing

BY_HAND = "a Word document is not rewritten, so make this change in Word"


class LeftAlone(Exception):
    """Why something is not rewritten."""


class Edit(NamedTuple):
    """Offsets count no byte order mark, and count each line end as one character."""

    path: Path
    start: int
    end: int
    text: str

    @classmethod
    def of(cls, file: File, start: int, end: int, text: str) -> "Edit":
        if not (stored := file.stored(start, end, text)):
            raise LeftAlone(BY_HAND)
        return cls(file.path.resolve(), *stored)


@dataclass(frozen=True)
class Revision:
    """Files as they would be after some edits."""

    texts: dict[Path, str] = field(default_factory=dict)
    originals: dict[Path, str] = field(default_factory=dict)
    """The text of each file when it was first read."""

    def _raw(self, path: Path) -> str:
        if path not in self.originals:
            self.originals[path] = path.read_bytes().decode()
        return self.texts.get(path, self.originals[path])

    def read(self, path: Path) -> str | None:
        if path.resolve() not in self.texts and documents.from_disk(path) is None:
            return None
        return re.sub(r"\r\n?", "\n", self._raw(path.resolve()).removeprefix("\ufeff"))

    def edited(self, edits: Iterable[Edit]) -> "Revision":
        texts = dict(self.texts)
        for path, file_edits in groupby(sorted(set(edits)), lambda edit: edit.path):
            texts[path] = _apply(self._raw(path), file_edits)
        return Revision(texts, self.originals)

    def write(self) -> None:
        """No file takes its place until all have been written out."""
        with ExitStack() as stack:
            for path, text in self.texts.items():
                draft = stack.enter_context(replacing(path))
                draft.write_bytes(text.encode())
                shutil.copymode(path, draft)
            for path in self.texts:
                if path.read_bytes().decode() != self.originals[path]:
                    raise RunError(f"{path} was saved meanwhile. Nothing was changed; run again.")


def _apply(raw: str, edits: Iterable[Edit]) -> str:
    bom = 1 if raw.startswith("\ufeff") else 0
    crlfs = [crlf.start() - bom - index for index, crlf in enumerate(re.finditer("\r\n", raw))]
    parts, done = [], 0
    for edit in edits:
        start = edit.start + bom + bisect_left(crlfs, edit.start)
        end = edit.end + bom + bisect_left(crlfs, edit.end)
        parts += [raw[done:start], edit.text.replace("\n", "\r\n" if crlfs else "\n")]
        done = end
    return "".join([*parts, raw[done:]])
