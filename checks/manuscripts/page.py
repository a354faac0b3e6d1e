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
from typing import Literal, NamedTuple

from studylock.specs.errors import Place

MARKER = re.compile(r"studylock\s*:\s*(begin|end)(?:\s+(\S.*))?", re.IGNORECASE)
UNDEFINED = "is not defined in these files, or not readably"
BLOCK = 500  # characters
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

    def line_at(self, offset: int) -> int:
        return bisect(self.line_starts, offset)

    def stored(self, start: int, end: int, text: str) -> tuple[int, int, str] | None:
        """A replacement in the text, as it is made in the file on disk. None if it cannot be."""
        return start, end, text


class Origin(NamedTuple):
    """A position in a source file."""

    file: File
    offset: int

    @property
    def place(self) -> Place:
        return Place(self.file.path, self.file.line_at(self.offset))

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


@dataclass(frozen=True, eq=False)
class Doubt:
    """Why some text may not be printed as it is read."""

    markup: str
    why: str
    origin: Origin
    kind: Literal["branch", "argument", "value"]
    """A branch is printed whole or not at all, and an argument in any way. A value may differ."""


class Title(NamedTuple):
    """A section's heading. The outermost have the lowest level."""

    start: int
    level: int


Gap = Literal["citation", "reference", "unit", "break"]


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
    notes: range = range(0)
    """Text below it that may say what its numbers are, where the frame does not hold that."""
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
        self.in_doubt: tuple[Doubt, ...] = ()
        self.doubted: dict[Doubt, list[range]] = {}
        self.titles: list[Title] = []
        self.numbering: set[int] = set()
        """The positions of digits that only count headings."""
        self.gaps: list[tuple[int, Gap]] = []
        """Where something is printed whose text is not worked out."""
        self.regions: list[tuple[range, bool]] = []
        """Stretches that are apparatus, and those inside them that are not."""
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

    def is_apparatus(self, position: int) -> bool:
        """Whether it is among authors, keywords or references, whose numbers are rarely results."""
        around = [region for region in self.regions if position in region[0]]
        return bool(around) and min(around, key=lambda region: len(region[0]))[1]

    def doubts_on(self, number: range | None, words: range) -> list[Doubt]:
        """A doubted value matters only at the number, where even an empty one may be a sign."""

        def reaches(doubt: Doubt, span: range) -> bool:
            if doubt.kind == "value":
                return bool(number and span.start <= number.stop and number.start <= span.stop)
            return bool(
                self.text[max(span.start, words.start) : min(span.stop, words.stop)].strip()
            )

        blocks = range(max(words.start - BLOCK, 0) // BLOCK, words.stop // BLOCK + 2)
        near = (pair for block in blocks for pair in self._doubted_blocks.get(block, ()))
        return list(dict.fromkeys(doubt for doubt, span in near if reaches(doubt, span)))

    @cached_property
    def _doubted_blocks(self) -> dict[int, list[tuple[Doubt, range]]]:
        """The doubts by block of text, so that no number is compared with all of them."""
        blocks = defaultdict(list)
        for doubt, spans in self.doubted.items():
            for span in spans:
                for block in range(span.start // BLOCK, span.stop // BLOCK + 1):
                    blocks[block].append((doubt, span))
        return blocks

    def erase(self, spans: list[range]) -> None:
        """Blank out text that turns out not to be printed. Every position stays as it is."""
        characters = list(self.text)
        for span in spans:
            blanked = re.sub(r"\S", " ", self.text[span.start : span.stop])
            characters[span.start : span.stop] = blanked
        self.text = "".join(characters)

    def table_at(self, position: int) -> Grid | None:
        index = bisect(self.tables, position, key=lambda table: table.start) - 1
        return self.tables[index] if index >= 0 and position < self.tables[index].end else None

    def caption_spans(self, table: Grid) -> list[range]:
        """The table's frame, less the cells of any table there."""
        frame = table.frame or range(table.start, table.end)
        spans, position = [], frame.start
        first = max(0, bisect(self.tables, position, key=lambda grid: grid.start) - 1)
        for index in range(first, len(self.tables)):
            grid = self.tables[index]
            if grid.cells.start >= frame.stop:
                break
            spans.append(range(position, grid.cells.start))
            position = max(position, grid.end)
        return [span for span in (*spans, range(position, frame.stop)) if span]

    def caption(self, table: Grid) -> str:
        parts = (self.text[span.start : span.stop] for span in self.caption_spans(table))
        return " ".join(" ".join(parts).split())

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
        for doubt in dict.fromkeys(self.in_doubt):
            self.doubt(doubt, range(self.length, self.length + len(text)))
        self._parts.append(text)
        self.length += len(text)

    def doubt(self, doubt: Doubt, span: range) -> None:
        spans = self.doubted.setdefault(doubt, [])
        if spans and spans[-1].stop == span.start:
            span = range(spans.pop().start, span.stop)
        spans.append(span)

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
