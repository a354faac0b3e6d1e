"""A manuscript's files, each read once, and as part of the document that it belongs to."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from studylock.checks.manuscripts.latex.reader import Latex
from studylock.checks.manuscripts.markdown import Markdown
from studylock.checks.manuscripts.notebooks import notebook
from studylock.checks.manuscripts.numbers import COMPANION, asides, end_of_brackets, in_names
from studylock.checks.manuscripts.page import Doubt, File, MarkedSection, Page
from studylock.checks.manuscripts.word import Word, WordFile
from studylock.specs import limits
from studylock.specs.errors import InputError, Place
from studylock.specs.folder import Folder, read_bytes, read_text

LATEX = (".tex", ".ltx")
WORD, NOTEBOOK = ".docx", ".ipynb"
UNREADABLE = (".pdf", ".doc", ".odt", ".rtf", ".pages")
MAIN = re.compile(r"^[^%\n]*\\documentclass(?![^{]*\{(?:subfiles|standalone)\})", re.MULTILINE)


@dataclass(eq=False)
class Reading:
    """A parsed document, and the positions in its text that claims account for."""

    page: Page
    phrase: Callable[[str], Page]
    """Sets a phrase with the document's macros."""
    claimed: set[int] = field(default_factory=set)

    def render(self, text: str) -> str:
        return self.phrase(text).text

    @cached_property
    def names(self) -> set[int]:
        return in_names(self.page.text) | self.page.numbering


@dataclass(frozen=True)
class Spot:
    """The span of a number in a document's text."""

    reading: Reading
    span: range
    words: range | None = field(default=None, compare=False)
    """All that its anchor fits."""

    @property
    def raw_text(self) -> str:
        return self.reading.page.text[self.span.start : self.span.stop]

    @property
    def text(self) -> str:
        return re.sub(r"[^\S\u2009]+", " ", self.raw_text).strip()

    @property
    def first_digit(self) -> int:
        digit = re.search(r"\d", self.raw_text)
        return self.span.start + (digit.start() if digit else 0)

    @property
    def place(self) -> Place:
        return self.reading.page.origin(self.first_digit).place

    @property
    def is_bold(self) -> bool:
        return self.first_digit in self.reading.page.bold

    @property
    def companion(self) -> range:
        """The span of any spread, count or interval that follows it, or is in its brackets."""
        text = self.reading.page.text
        end = end_of_brackets(text, self.span)
        match = COMPANION.match(text, end)
        return range(self.span.stop, match.end() if match else end)

    @property
    def asides(self) -> list[range]:
        return asides(self.reading.page.text, self.span)

    @property
    def own_positions(self) -> set[int]:
        return set(self.span).difference(*self.asides)

    @cached_property
    def doubts(self) -> list[Doubt]:
        return self.reading.page.doubts_on(self.span, self.words or self.span)

    @property
    def may_be_left_out(self) -> bool:
        """Whether the only doubt is if it is printed at all, and not what it prints."""
        page, words = self.reading.page, self.words or self.span
        return bool(self.doubts) and all(
            doubt.kind == "branch"
            or (
                doubt.kind == "argument"
                and any(
                    words.start in span and words.stop - 1 in span for span in page.doubted[doubt]
                )
            )
            for doubt in self.doubts
        )

    def claim(self) -> None:
        """Count its digits as checked."""
        self.reading.claimed.update(self.own_positions)


@dataclass(frozen=True)
class Mismatch:
    """Where a manuscript is not as its claim says."""

    item: str
    expected: str
    found: str
    place: Place


def from_disk(path: Path) -> str | None:
    has_pictures = path.suffix.lower() == NOTEBOOK
    limit = limits.DOCUMENT_BYTES if has_pictures else limits.MANUSCRIPT_BYTES
    return read_text(path, limit) if path.is_file() else None


def bytes_from_disk(path: Path) -> bytes | None:
    return read_bytes(path, limits.DOCUMENT_BYTES) if path.is_file() else None


def require_source(path: Path) -> None:
    if path.suffix.lower() in UNREADABLE:
        raise InputError(f"{path}: give the manuscript's source, as .tex, .md, .docx or .ipynb.")


class Documents:
    def __init__(
        self,
        folder: Folder,
        read: Callable[[Path], str | None] = from_disk,
        read_bytes: Callable[[Path], bytes | None] = bytes_from_disk,
        past: bool = False,
    ) -> None:
        """With `past`, files come from an old commit, so may be missing or outside the folder."""
        self._folder, self._read, self.read_bytes, self._past = folder, read, read_bytes, past
        self.file, self._parsed = cache(self._load), cache(self._parse)
        self.reading = cache(self._in_its_document)

    def path(self, name: str | Path, start: Path) -> Path:
        path = start / name if self._past else self._folder.inside(name, start)
        return Path(os.path.relpath(path.resolve()))

    def named(self, name: str, place: Place) -> Path:
        """The file that a claims file names."""
        path = self.path(name, place.path.parent)
        require_source(path)
        if not (self._past or self.file(path)):
            raise InputError(
                f"{place}: {path} does not exist. Give its path from the claims file's folder."
            )
        return path

    def sections_of_study(self, sections: Sequence[MarkedSection]) -> list[MarkedSection]:
        return [section for section in sections if section.study in (None, self._folder.name)]

    @cached_property
    def studies(self) -> set[str]:
        """The names that a marker may give: this study's, or that of another in the root."""
        names = {self._folder.name}
        for folder, inner, files in os.walk(self._folder.root or self._folder.path):
            inner[:] = [name for name in inner if not name.startswith(".") and name != "evidence"]
            if "protocol.yaml" in files:
                names.add(self._folder.watch(Path(folder, "protocol.yaml")).resolve().parent.name)
        return names

    def _load(self, path: Path) -> File | None:
        if path.suffix.lower() == WORD:
            content = self.read_bytes(path)
            return None if content is None else WordFile(path, "", content)
        if (text := self._read(path)) is None:
            return None
        file = File(path, text.replace("\r\n", "\n").replace("\r", "\n"))
        return notebook(file) if path.suffix.lower() == NOTEBOOK else file

    def _parse(self, path: Path) -> Reading:
        file = self.file(path) or File(path, "")
        reader: Latex | Markdown | Word
        if path.suffix.lower() in LATEX:
            reader = Latex(Page(), lambda name: self.file(self.path(name, Path()))).document(file)
        else:
            reader = Word(file) if isinstance(file, WordFile) else Markdown(file)
        return Reading(reader.page, cache(reader.phrase))

    def _in_its_document(self, path: Path) -> list[Reading]:
        """A part of a LaTeX document is read with that document's macros and markers."""
        file = self.file(path)
        if file is None or path.suffix.lower() not in LATEX or MAIN.search(file.text):
            return [self._parsed(path)]
        mains = map(self._parsed, self._main_files(path))
        return [main for main in mains if path in main.page.extents] or [self._parsed(path)]

    def _main_files(self, part: Path) -> Iterator[Path]:
        for folder in part.resolve().parents:
            try:
                self._folder.inside(folder, Path())
            except InputError:
                return
            for candidate in sorted(folder.glob("*.tex")):
                try:
                    file = self.file(self.path(candidate, Path()))
                except InputError:  # nobody named this file, so its faults are not the study's
                    continue
                if file and MAIN.search(file.text):
                    yield file.path
