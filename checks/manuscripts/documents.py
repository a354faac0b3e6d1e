"""A manuscript's files, each read once, and as part of the document that it belongs to."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from studylock.checks.manuscripts.latex.reader import Latex
from studylock.checks.manuscripts.markdown import Markdown
from studylock.checks.manuscripts.numbers import in_names
from studylock.checks.manuscripts.page import File, Page
from studylock.specs import limits
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder, read_text

LATEX = (".tex", ".ltx")
MAIN = re.compile(r"^[^%\n]*\\documentclass(?![^{]*\{(?:subfiles|standalone)\})", re.MULTILINE)
Read = Callable[[Path], str | None]


@dataclass(eq=False)
class Reading:
    page: Page
    render: Callable[[str], str]
    claimed: set[int] = field(default_factory=set)

    @cached_property
    def names(self) -> set[int]:
        return in_names(self.page.text)


def from_disk(path: Path) -> str | None:
    return read_text(path, limits.MANUSCRIPT_BYTES) if path.is_file() else None


class Documents:
    def __init__(self, folder: Folder, read: Read) -> None:
        self._folder, self._read = folder, read
        self._file, self._alone = cache(self._load), cache(self._parse)
        self.reading = cache(self._in_its_document)

    def path(self, name: str | Path, start: Path) -> Path:
        return Path(os.path.relpath(self._folder.inside(name, start).resolve()))

    def exists(self, path: Path) -> bool:
        return self._file(path) is not None

    @cached_property
    def studies(self) -> set[str]:
        """The names that a marker may give: this study's, or that of another in the root."""
        names = {self._folder.name}
        for folder, inner, files in os.walk(self._folder.root or self._folder.path):
            inner[:] = [each for each in inner if not each.startswith(".") and each != "evidence"]
            if "protocol.yaml" in files:
                names.add(self._folder.watch(Path(folder, "protocol.yaml")).resolve().parent.name)
        return names

    def _load(self, path: Path) -> File | None:
        text = self._read(path)
        return None if text is None else File(path, text.replace("\r\n", "\n").replace("\r", "\n"))

    def _parse(self, path: Path) -> Reading:
        file = self._file(path) or File(path, "")
        reader: Latex | Markdown
        if path.suffix.lower() in LATEX:
            reader = Latex(Page(), lambda each: self._file(self.path(each, Path()))).document(file)
        else:
            reader = Markdown(file)
        return Reading(reader.page, cache(reader.render))

    def _in_its_document(self, path: Path) -> list[Reading]:
        """A part of a LaTeX document is read with that document's macros and markers."""
        file = self._file(path)
        if file is None or path.suffix.lower() not in LATEX or MAIN.search(file.text):
            return [self._alone(path)]
        wholes = [self._alone(main) for main in self._main_files(path)]
        return [each for each in wholes if path in each.page.extents] or [self._alone(path)]

    def _main_files(self, part: Path) -> Iterator[Path]:
        for folder in part.resolve().parents:
            try:
                self._folder.inside(folder, Path())
            except InputError:
                return
            for each in sorted(folder.glob("*.tex")):
                try:
                    file = self._file(self.path(each, Path()))
                except InputError:  # nobody named this file, so its faults are not the study's
                    continue
                if file and MAIN.search(file.text):
                    yield file.path
