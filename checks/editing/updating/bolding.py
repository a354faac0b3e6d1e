"""Moving bold from one cell to another, in the markup that the table already uses."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from studylock.checks.editing.updating.edits import Edit, LeftAlone
from studylock.checks.manuscripts.documents import LATEX
from studylock.checks.manuscripts.numbers import DIGITS
from studylock.checks.manuscripts.tables import TableNumber

OPENING = re.compile(r"\{\\[A-Za-z]+ +|\\[A-Za-z]+(?:\{| *)|\*\*|__|<(?:b|strong)>")
BORDER = re.compile(r"(?s).*(?:\n|(?<!\\)[&|](?!\w+;)|\\\\|<t[dh][^>]*>)")
UNKNOWN = "its bold is not typed in the cell, or in a way that cannot be moved"
REACH = 300  # characters of markup around a number


@dataclass(frozen=True)
class Markup:
    """Bold around some of a cell's runs of digits."""

    opening: range
    closing: range
    first: int
    last: int


class TypedCell:
    def __init__(self, entry: TableNumber) -> None:
        spot, page = entry.spot, entry.spot.reading.page
        self._reading, self.file = spot.reading, page.origin(spot.first_digit).file
        self.text = self.file.text
        self.runs: list[range] = []
        for digits in DIGITS.finditer(page.text, spot.span.start, spot.span.stop):
            first, last = page.origin(digits.start()), page.origin(digits.end() - 1)
            if not first.place == last.place == entry.slot.box.place:
                raise LeftAlone(UNKNOWN)
            self.runs.append(range(first.offset, last.offset + 1))
        if not self.runs:
            raise LeftAlone(UNKNOWN)
        near = max(0, self.runs[0].start - REACH)
        border = BORDER.match(self.text, near, self.runs[0].start)
        self._start = border.end() if border else near

    def typed(self, span: range) -> str:
        return self.text[span.start : span.stop]

    def signed_start(self, run: int) -> int:
        start = self.runs[run].start
        return start - 1 if self.text.endswith(("-", "+", "−"), 0, start) else start

    def in_maths(self, offset: int) -> bool:
        return len(re.findall(r"(?<!\\)\$|\\[()]", self.text[self._start : offset])) % 2 == 1

    def markups(self) -> Iterator[Markup]:
        done = 0
        for match in OPENING.finditer(self.text, self._start, self.runs[-1].start):
            opening, closing = range(*match.span()), self._closing(match)
            if closing is None or opening.start < done:
                continue
            covered = range(opening.stop, closing.start if closing else len(self.text))
            inside = [index for index, run in enumerate(self.runs) if run.start in covered]
            if not inside:
                continue
            # Whether the markup means bold is found by reading it around a sample number.
            sample = f"{match[0]}1{self.typed(closing)}" if closing else f"{match[0]} 1"
            if self.in_maths(self.runs[inside[0]].start) != self.in_maths(opening.start):
                sample = f"{match[0]} $1${self.typed(closing)}"
            elif self.in_maths(opening.start):
                sample = f"${sample}$"
            if self._reading.phrase(sample).bold:
                done = closing.stop
                yield Markup(opening, closing, inside[0], inside[-1])

    def _closing(self, opening: re.Match[str]) -> range | None:
        """The span of the closing mark, which is empty for a declaration such as \\bfseries."""
        mark, start = opening[0], opening.end()
        if "{" not in mark and mark[0] == "\\":
            return range(start, start)
        if "{" not in mark:
            closing = mark.replace("<", "</")
            offset = self.text.find(closing, start, start + REACH)
            return range(offset, offset + len(closing)) if offset >= 0 else None
        depth = 1
        for offset, character in enumerate(self.text[start : start + REACH], start):
            depth += {"{": 1, "}": -1}.get(character, 0)
            if depth == 0:
                return range(offset, offset + 1)
        return None


def unbolded(entry: TableNumber) -> list[Edit]:
    cell = TypedCell(entry)
    spans = [span for bold in cell.markups() for span in (bold.opening, bold.closing) if span]
    if not spans:
        raise LeftAlone(UNKNOWN)
    return [Edit.of(cell.file, span.start, span.stop, "") for span in spans]


def bolded(entry: TableNumber, examples: list[TableNumber]) -> list[Edit]:
    """Copy the markup of the first of the bold `examples` that fits this cell."""
    cell = TypedCell(entry)
    for other in examples:
        with suppress(LeftAlone):
            example = TypedCell(other)
            edits = [edit for bold in example.markups() for edit in _imitate(cell, example, bold)]
            if edits:
                return edits
    run = cell.runs[0]
    if cell.in_maths(run.start):
        marks = r"\mathbf{", "}"
    elif cell.file.path.suffix.lower() in LATEX:
        marks = r"\textbf{", "}"
    else:
        marks = "**", "**"
    return _around(cell, cell.signed_start(0), run.stop, *marks)


def _imitate(cell: TypedCell, example: TypedCell, markup: Markup) -> list[Edit]:
    if markup.first >= len(cell.runs):
        return []
    last = -1 if markup.last and markup.last + 1 == len(example.runs) else markup.last
    start, end = cell.signed_start(markup.first), cell.runs[min(last, len(cell.runs) - 1)].stop
    lead = example.text[markup.opening.stop : example.signed_start(markup.first)]
    trail = example.text[example.runs[markup.last].stop : markup.closing.start]
    if cell.text.endswith(lead, 0, start):
        start -= len(lead)
    if cell.text.startswith(trail, end):
        end += len(trail)
    inner = cell.text[start:end] if markup.closing else ""
    unbalanced = inner.count("{") != inner.count("}") or len(re.findall(r"(?<!\\)\$", inner)) % 2
    if unbalanced or cell.in_maths(start) != example.in_maths(markup.opening.start):
        raise LeftAlone(UNKNOWN)
    return _around(cell, start, end, example.typed(markup.opening), example.typed(markup.closing))


def _around(cell: TypedCell, start: int, end: int, opening: str, closing: str) -> list[Edit]:
    return [Edit.of(cell.file, start, start, opening), Edit.of(cell.file, end, end, closing)]
