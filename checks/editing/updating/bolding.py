"""Moving bold from one cell to another, in the markup that the table already uses."""

import re
from collections.abc import Iterator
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
        found = DIGITS.finditer(page.text, spot.span.start, spot.span.stop)
        ends = [(page.origin(each.start()), page.origin(each.end() - 1)) for each in found]
        if not ends or any(each.place != entry.slot.box.place for pair in ends for each in pair):
            raise LeftAlone(UNKNOWN)
        self.runs = [range(first.offset, last.offset + 1) for first, last in ends]
        near = max(0, self.runs[0].start - REACH)
        border = BORDER.match(self.text, near, self.runs[0].start)
        self._start = border.end() if border else near

    def typed(self, span: range) -> str:
        return self.text[span.start : span.stop]

    def in_maths(self, offset: int) -> bool:
        return len(re.findall(r"(?<!\\)\$|\\[()]", self.text[self._start : offset])) % 2 == 1

    def markups(self) -> Iterator[Markup]:
        done = 0
        for found in OPENING.finditer(self.text, self._start, self.runs[-1].start):
            opening, closing = range(*found.span()), self._closing(found)
            if closing is None or opening.start < done:
                continue
            end = closing.start if closing else len(self.text)
            inside = [at for at, run in enumerate(self.runs) if opening.stop <= run.start < end]
            sample = f"{found[0]}{' ' * (not closing)}1{self.typed(closing)}"
            wrapped = f"${sample}$" if self.in_maths(opening.start) else sample
            if inside and self.in_maths(self.runs[inside[0]].start) != self.in_maths(opening.start):
                wrapped = f"{found[0]} $1${self.typed(closing)}"
            if inside and self._reading.phrase(wrapped).bold:
                done = closing.stop
                yield Markup(opening, closing, inside[0], inside[-1])

    def _closing(self, opening: re.Match[str]) -> range | None:
        """It is empty for a declaration, such as \\bfseries."""
        mark, start = opening[0], opening.end()
        if "{" not in mark and mark[0] == "\\":
            return range(start, start)
        if "{" not in mark:
            at = self.text.find(mark := mark.replace("<", "</"), start, start + REACH)
            return range(at, at + len(mark)) if at >= 0 else None
        depth = 1
        for at, character in enumerate(self.text[start : start + REACH], start):
            if not (depth := depth + (character == "{") - (character == "}")):
                return range(at, at + 1)
        return None


def unbolded(entry: TableNumber) -> list[Edit]:
    cell = TypedCell(entry)
    spans = [span for each in cell.markups() for span in (each.opening, each.closing) if span]
    if not spans:
        raise LeftAlone(UNKNOWN)
    return [Edit.of(cell.file, span.start, span.stop, "") for span in spans]


def bolded(entry: TableNumber, examples: list[TableNumber]) -> list[Edit]:
    """Like the first of the bold `examples` whose markup fits this cell."""
    cell = TypedCell(entry)
    for each in examples:
        try:
            example = TypedCell(each)
            if edits := [edit for one in example.markups() for edit in _like(cell, example, one)]:
                return edits
        except LeftAlone:
            continue
    run, latex = cell.runs[0], cell.file.path.suffix.lower() in LATEX
    marks = (
        (r"\mathbf{", "}")
        if cell.in_maths(run.start)
        else (r"\textbf{", "}")
        if latex
        else ("**", "**")
    )
    return _around(cell, _signed(cell, run.start), run.stop, *marks)


def _like(cell: TypedCell, example: TypedCell, markup: Markup) -> list[Edit]:
    if markup.first >= len(cell.runs):
        return []
    last = -1 if markup.last and markup.last + 1 == len(example.runs) else markup.last
    start, end = (
        _signed(cell, cell.runs[markup.first].start),
        cell.runs[min(last, len(cell.runs) - 1)].stop,
    )
    lead = example.text[markup.opening.stop : _signed(example, example.runs[markup.first].start)]
    trail = example.text[example.runs[markup.last].stop : markup.closing.start]
    start -= len(lead) * cell.text.endswith(lead, 0, start)
    end += len(trail) * cell.text.startswith(trail, end)
    inner = cell.text[start:end] if markup.closing else ""
    balanced = (
        inner.count("{") == inner.count("}") and len(re.findall(r"(?<!\\)\$", inner)) % 2 == 0
    )
    if not balanced or cell.in_maths(start) != example.in_maths(markup.opening.start):
        raise LeftAlone(UNKNOWN)
    return _around(cell, start, end, example.typed(markup.opening), example.typed(markup.closing))


def _signed(cell: TypedCell, start: int) -> int:
    return start - (cell.text[start - 1 : start] in ("-", "+", "−"))


def _around(cell: TypedCell, start: int, end: int, opening: str, closing: str) -> list[Edit]:
    return [Edit.of(cell.file, start, start, opening), Edit.of(cell.file, end, end, closing)]
