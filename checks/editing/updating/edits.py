"""Changes to users' files that leave every other byte as it is."""

import re
import shutil
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from studylock.checks.manuscripts import documents
from studylock.checks.manuscripts.page import File
from studylock.specs.errors import RunError
from studylock.specs.folder import replacing


class LeftAlone(Exception):
    """Why something is not rewritten."""


class Edit(NamedTuple):
    """Its offsets are in the text as it is read: with no byte order mark, and each line end as one
    character."""

    path: Path
    start: int
    end: int
    text: str

    @classmethod
    def of(cls, file: File, start: int, end: int, text: str) -> "Edit":
        return cls(file.path.resolve(), start, end, text)


@dataclass(frozen=True)
class Revision:
    """Files as they would be after some edits."""

    texts: dict[Path, str] = field(default_factory=dict)
    originals: dict[Path, str] = field(default_factory=dict)
    """Each file that was asked for, as it first was."""

    def _raw(self, path: Path) -> str:
        if path not in self.originals:
            self.originals[path] = path.read_bytes().decode()
        return self.texts.get(path, self.originals[path])

    def read(self, path: Path) -> str | None:
        if path.resolve() not in self.texts and documents.from_disk(path) is None:
            return None
        return re.sub(r"\r\n?", "\n", self._raw(path.resolve()).removeprefix("\ufeff"))

    def edited(self, edits: Iterable[Edit]) -> "Revision":
        ordered, texts = sorted(set(edits)), dict(self.texts)
        for path in dict.fromkeys(each.path for each in ordered):
            texts[path] = _edited(self._raw(path), [each for each in ordered if each.path == path])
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


def _edited(raw: str, edits: list[Edit]) -> str:
    mark = int(raw.startswith("\ufeff"))
    pairs = [found.start() - mark - at for at, found in enumerate(re.finditer("\r\n", raw))]
    parts, done = [], 0
    for each in edits:
        start, end = (at + mark + bisect_left(pairs, at) for at in (each.start, each.end))
        parts += [raw[done:start], each.text.replace("\n", "\r\n" if pairs else "\n")]
        done = end
    return "".join([*parts, raw[done:]])
