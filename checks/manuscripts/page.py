"""What a reader sees of a manuscript, with the place in its files of every character.

In the text, a tab ends a cell, and a line break ends a row or a paragraph.
"""

import re
import unicodedata
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from studylock.specs.errors import Place

MARKER = re.compile(r"studylock\s*:\s*(begin|end)(?:\s+(\S.*))?", re.IGNORECASE)
LOOKALIKES = {
    **dict.fromkeys("\u2010\u2011\ufe63\uff0d", "-"),
    **dict.fromkeys("\u2012\u2015\ufe58", "–"),
    **dict.fromkeys("\u02d7\u2796", "−"),
    **dict.fromkeys("\u00a0\u2007\u2009\u200a\u202f", "\u2009"),
    "\u2019": "'",
}


@dataclass(eq=False)
class File:
    path: Path
    text: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]


class Origin(NamedTuple):
    """A position in a source file."""

    file: File
    offset: int

    @property
    def place(self) -> Place:
        return Place(self.file.path, bisect(self.file.line_starts, self.offset))

    def after(self, characters: int) -> "Origin":
        return Origin(self.file, self.offset + characters)


@dataclass
class MarkedSection:
    """The text between two markers."""

    study: str | None
    origin: Origin
    start: int
    end: int = -1


@dataclass(frozen=True)
class Unread:
    """Markup whose effect is unknown, so that it may print a number or change one."""

    markup: str
    why: str
    origin: Origin
    position: int
    sections: tuple[MarkedSection, ...]


@dataclass
class Cell:
    start: int
    end: int = -1
    columns: int = 1
    rows: int = 1


@dataclass
class Grid:
    """A table. It starts at its caption, where that comes first."""

    start: int
    end: int = -1
    rows: list[list[Cell]] = field(default_factory=list)
    omits_spanned: bool = False
    """HTML leaves out the cells that one above spans. LaTeX has empty ones there."""
    frame: range | None = None
    """The text around it that holds its caption."""
    labels: list[str] = field(default_factory=list)
    unseen_bold: Origin | None = None
    """A style that sets rows or columns in bold, whose effect is not worked out."""

    @property
    def cells(self) -> range:
        return range(self.rows[0][0].start if self.rows else self.end, self.end)

    def column_at(self, position: int) -> int:
        """The first column of the cell that holds a position, counted from 0."""
        row = self.rows[max(bisect(self.rows, position, key=lambda cells: cells[0].start) - 1, 0)]
        before = [cell.columns for cell in row if cell.start <= position]
        return sum(before[:-1])


class Page:
    def __init__(self) -> None:
        self.length = 0
        self.tables: list[Grid] = []
        self.sections: list[MarkedSection] = []
        self.unread: list[Unread] = []
        self.faults: list[tuple[Origin, str]] = []
        """Broken markers and unclosed arguments, which may leave any text unchecked."""
        self.extents: dict[Path, list[range]] = defaultdict(list)
        """The text that each file gives, with the files that it includes."""
        self.values: list[tuple[str, Origin, tuple[MarkedSection, ...]]] = []
        """The ids of the exported values that the manuscript prints."""
        self.in_bold, self.bold = False, set[int]()
        self._parts: list[str] = []
        self._starts: list[int] = []
        self._origins: list[Origin] = []
        self._files: list[tuple[Path, int, list[MarkedSection]]] = []

    @cached_property
    def text(self) -> str:
        """Cached, so read it only once the page is complete."""
        return "".join(self._parts)

    @property
    def last(self) -> str:
        return self._parts[-1][-1] if self._parts else "\n"

    @property
    def open_sections(self) -> tuple[MarkedSection, ...]:
        return tuple(section for _, _, opened in self._files for section in opened)

    def origin(self, position: int) -> Origin:
        index = bisect(self._starts, position) - 1
        return self._origins[index].after(position - self._starts[index])

    def positions(self, origin: Origin) -> list[int]:
        """Every position in the text that shows the character at `origin`."""
        ends = [*self._starts[1:], self.length]
        return [
            start + origin.offset - first.offset
            for start, end, first in zip(self._starts, ends, self._origins, strict=True)
            if first.file is origin.file and 0 <= origin.offset - first.offset < end - start
        ]

    def is_in_file(self, position: int, path: Path) -> bool:
        """Whether the text there comes from a file, or from one that it includes."""
        return any(position in extent for extent in self.extents[path])

    def table_at(self, position: int) -> Grid | None:
        index = bisect(self.tables, position, key=lambda table: table.start) - 1
        return self.tables[index] if index >= 0 and position < self.tables[index].end else None

    def caption(self, table: Grid) -> str:
        """The text in the table's frame, less the cells of any table there."""
        frame = table.frame or range(table.start, table.end)
        text, position = "", frame.start
        first = max(0, bisect(self.tables, position, key=lambda grid: grid.start) - 1)
        for grid in self.tables[first:]:
            if grid.cells.start >= frame.stop:
                break
            text += f" {self.text[position : grid.cells.start]}"
            position = max(position, grid.end)
        return " ".join(f"{text} {self.text[position : frame.stop]}".split())

    def write(self, text: str, origin: Origin) -> None:
        if text.isascii():
            return self._append(text, origin)
        for offset, character in enumerate(text):
            if character in "\u202d\u202e":
                self.cannot_read(ascii(character), "reverses text", origin.after(offset))
            shown = _as_seen(character)
            if _is_superscript(character) and not (offset and _is_superscript(text[offset - 1])):
                shown = f"^{shown}"
            self._append(shown, origin.after(offset))

    def _append(self, text: str, origin: Origin) -> None:
        if not text:
            return
        if not self._starts or self._origins[-1].after(self.length - self._starts[-1]) != origin:
            self._starts.append(self.length)
            self._origins.append(origin)
        if self.in_bold:
            self.bold.update(range(self.length, self.length + len(text)))
        self._parts.append(text)
        self.length += len(text)

    def cannot_read(self, markup: str, why: str, origin: Origin) -> None:
        self.unread.append(Unread(markup, why, origin, self.length, self.open_sections))

    def enter(self, file: File) -> None:
        self._files.append((file.path, self.length, []))

    def leave(self) -> None:
        """A section ends with its file at the latest."""
        path, start, opened = self._files.pop()
        self.extents[path].append(range(start, self.length))
        for section in opened:
            section.end = self.length

    def comment(self, text: str, origin: Origin) -> None:
        """Open or close a section at a marker. A mistyped one would leave its text unchecked."""
        opened, text = self._files[-1][2], text.strip(" \t\n%-=*#")
        marker = MARKER.fullmatch(text)
        if not marker:
            if _is_meant_as_marker(text):
                self.faults.append((origin, f"{text!r:.60}, which is no marker"))
        elif marker[1].lower() == "begin":
            opened.append(MarkedSection(marker[2], origin, self.length))
            self.sections.append(opened[-1])
        elif ended := [section for section in opened if marker[2] in (None, section.study)]:
            ended[-1].end = self.length
            opened.remove(ended[-1])
        else:
            self.faults.append((origin, "an end with no `studylock: begin` before it"))

    def begin_table(self, start: int | None = None, omits_spanned: bool = False) -> None:
        earliest = self.tables[-1].end if self.tables else 0
        start = self.length if start is None else max(start, earliest)
        self.tables.append(Grid(start, omits_spanned=omits_spanned))

    def begin_cell(self, origin: Origin, new_row: bool = False) -> Cell:
        rows = self.tables[-1].rows
        self._end_cell()
        if new_row or not rows:
            rows.append([])
        self._append("\t" if rows[-1] else "\n", origin)
        rows[-1].append(Cell(self.length))
        return rows[-1][-1]

    def end_table(self, origin: Origin) -> None:
        self._end_cell()
        self.tables[-1].end = self.length
        self._append("\n", origin)

    def _end_cell(self) -> None:
        if rows := self.tables[-1].rows:
            rows[-1][-1].end = self.length


def _is_superscript(character: str) -> bool:
    return unicodedata.decomposition(character).startswith("<super>")


def _as_seen(character: str) -> str:
    """One spelling for each digit, dash and space, and none for what takes no room."""
    if character in LOOKALIKES:
        return LOOKALIKES[character]
    if unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    if character.isdecimal():
        return str(int(character))
    normal = unicodedata.normalize("NFKC", character)
    return f"_{normal}" if unicodedata.decomposition(character).startswith("<sub>") else normal


def _is_meant_as_marker(comment: str) -> bool:
    words = r"(?:begin|start|end|stop)\b"
    match = re.match(rf"(?:{words}\W*)?([a-z]+(?:[-_ ]?lock)?)\s*(:|\W*{words}|$)", comment.lower())
    near = match and get_close_matches(match[1], ["studylock"], cutoff=0.8)
    return bool(near or re.search(r"studylock\s*:\s*(?:begin|end)\b", comment, re.IGNORECASE))
