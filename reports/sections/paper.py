"""A manuscript's claimed sentences and tables as a reader sees them, with each number's verdict."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.wording import right_counts
from studylock.checks.manuscripts.citations import sentence_at
from studylock.checks.manuscripts.documents import LATEX, Reading, Spot
from studylock.checks.manuscripts.layout import Box, Layout
from studylock.checks.manuscripts.numbers import NUMBERS_A_THING, spans_of_numbers
from studylock.checks.manuscripts.page import Grid
from studylock.checks.manuscripts.sections import in_caption, label_of
from studylock.checks.manuscripts.tables import BoundTable
from studylock.reports.blocks import Number, legend
from studylock.reports.material import Material
from studylock.reports.sections.claims import recomputed

MEANINGS = {  # by kind: its sign, and its words
    "reproduced": ("✓", "reproduced"),
    "near": ("≈", "consistent with the evidence, and not reproduced"),
    "differs": ("✗", "different from the evidence"),
    "theirs": ("°", "someone else's"),
    "unchecked": ("?", "not checked"),
}
KINDS = {
    "reproduced": "reproduced",
    "consistent": "near",
    "within_interval": "near",
    "differs": "differs",
}
RAISED = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")
LEFT_OUT = {"citation": " [cited] ", "reference": " [ref] "}
FULL_STOP = re.compile(r"[.!?](?=\s+[A-Z])|[\u3002\uff01\uff1f]")
TYPED_CITATION = re.compile(r"\[[0-9]+(?:\s*[,–-]\s*[0-9]+)*\]")


@dataclass(frozen=True, eq=False)
class Mark:
    kind: str
    number: Number | None = None

    @property
    def sign(self) -> str:
        return MEANINGS[self.kind][0]

    @property
    def words(self) -> str:
        return MEANINGS[self.kind][1]


class Words(NamedTuple):
    text: str
    is_bold: bool
    mark: Mark | None


class Cell(NamedTuple):
    words: list[Words]
    columns: int = 1
    is_heading: bool = False


class Passage(NamedTuple):
    place: str
    words: list[Words]
    """Its sentences, or its table's caption."""
    rows: list[list[Cell]]


@dataclass
class Paper:
    passages: list[Passage] = field(default_factory=list)

    @cached_property
    def _marks(self) -> list[Mark]:
        texts = (
            text
            for passage in self.passages
            for text in (passage.words, *(cell.words for row in passage.rows for cell in row))
        )
        return [words.mark for text in texts for words in text if words.mark]

    @property
    def legend(self) -> list[Mark]:
        """One of each kind that it has."""
        kinds = {mark.kind for mark in self._marks}
        return [Mark(kind) for kind in MEANINGS if kind in kinds]

    @property
    def marks(self) -> str:
        """What its numbers' other signs mean."""
        return legend(mark.number for mark in self._marks)


def paper(material: Material) -> Paper:
    manuscripts, result = material.context.manuscripts, Paper()
    marks: dict[Reading, dict[Spot, Mark]] = defaultdict(dict)
    for number in manuscripts.cited_numbers:
        marks[number.spot.reading][number.spot] = Mark("theirs")
    for outcome in material.audit.outcomes:
        for spot in manuscripts.spots(outcome.stated):
            marks[spot.reading][spot] = _mark(outcome, spot)
    for reading in filter(marks.get, manuscripts.named_readings):
        tables = [table for table in manuscripts.tables if table.reading is reading]
        result.passages += _Document(material, reading, marks[reading], tables).passages()
    return result


def _mark(outcome: Outcome, spot: Spot) -> Mark:
    number = recomputed(outcome)
    return Mark(
        KINDS.get(str(outcome.verdict), "unchecked"), number and replace(number, shown=spot.text)
    )


class _Document:
    def __init__(
        self,
        material: Material,
        reading: Reading,
        marks: dict[Spot, Mark],
        tables: list[BoundTable],
    ) -> None:
        self._reading, self._page, self._spots = reading, reading.page, list(marks)
        self._layouts = {
            id(table.layout.grid): (table, table.layout) for table in tables if table.layout
        }
        self._marks: dict[int, Mark] = {}
        for spot in sorted(
            marks, key=lambda spot: -len(spot.span)
        ):  # one may lie in another's brackets
            self._marks |= dict.fromkeys(spot.own_positions, marks[spot])
        self._gaps = {
            position: LEFT_OUT[kind] for position, kind in self._page.gaps if kind in LEFT_OUT
        }
        self._plain = set(reading.names)
        """The digits that are no result."""
        for table, layout in self._layouts.values():
            own = (
                one for one in material.audit.outcomes if table.stated.claim.id in one.stated.within
            )
            targets = [target for outcome in own for target in outcome.targets]
            captions = in_caption(self._page, layout.grid)
            self._plain |= label_of(self._page, layout.grid)
            for span in captions:
                self._plain.update(right_counts(material.protocol, targets, reading, span))

    def passages(self) -> Iterator[Passage]:
        found = {
            layout.grid.start: self._table(table, layout)
            for table, layout in self._layouts.values()
        }
        shown = set[int]().union(
            *(
                span
                for _, layout in self._layouts.values()
                for span in (layout.grid.cells, *self._caption(layout.grid))
            )
        )
        for span in self._sentences([spot for spot in self._spots if spot.span.start not in shown]):
            found[span.start] = Passage(self._place(span), self._words(span), [])
        return (found[start] for start in sorted(found))

    def _caption(self, grid: Grid) -> list[range]:
        """Outside LaTeX, the paragraph above may be any text, unless it says that it is one."""
        spans, page = self._page.caption_spans(grid), self._page
        is_set_apart = page.origin(grid.cells.start).file.path.suffix in LATEX or label_of(
            page, grid
        )
        return spans if is_set_apart else []

    def _sentence(self, number: range) -> range:
        """Where it is unclear whether a full stop ends it, the shorter reading shows less."""
        sentence, text = sentence_at(self._page, number), self._page.text
        ends = [match.end() for match in FULL_STOP.finditer(text, sentence.start, sentence.stop)]
        start = max((end for end in ends if end <= number.start), default=sentence.start)
        return range(
            start, min((end for end in ends if end >= number.stop), default=sentence.stop + 1)
        )

    def _sentences(self, spots: list[Spot]) -> list[range]:
        """Those that follow each other in a paragraph become one passage."""
        spans: list[range] = []
        for spot in sorted(spots, key=lambda spot: spot.span.start):
            sentence = self._sentence(spot.span)
            start, stop = sentence.start, max(sentence.stop, spot.span.stop)
            if spans and start <= spans[-1].stop and self._page.text[start - 1] != "\n":
                start = spans.pop().start
            spans.append(range(start, min(stop, self._page.length)))
        return list(dict.fromkeys(spans))

    def _place(self, span: range) -> str:
        text = self._page.text[span.start : span.stop]
        place = self._page.origin(span.stop - len(text.lstrip())).place
        return f"{place.path.name}:{place.line}"

    def _table(self, table: BoundTable, layout: Layout) -> Passage:
        slots = [entry.slot for entry in table.entries]
        over = {box for slot in slots for box in slot.column_headings}
        names = over.union(*(slot.row_headings for slot in slots))
        header_rows, rows = {box.row for box in over}, []
        for index, boxes in layout.rows.items():
            padded: list[Box | None] = [*boxes, *[None] * (layout.width - len(boxes))]
            cells = []
            for box, places in groupby(padded):
                count, is_heading = len(list(places)), index in header_rows
                if box and box.row == index:
                    cells.append(
                        Cell(self._words(box.span, is_heading or box in names), count, is_heading)
                    )
                else:
                    cells += [Cell([], 1, is_heading)] * count
            rows.append(cells)
        spans = self._caption(layout.grid)
        caption = [
            words for span in spans for words in (*self._words(span), Words(" ", False, None))
        ]
        return Passage(self._place(layout.boxes[0].span), caption, rows)

    def _words(self, span: range, is_a_name: bool = False) -> list[Words]:
        text, marks = self._page.text, dict[int, Mark]()
        citations = {
            at
            for cited in TYPED_CITATION.finditer(text, span.start, span.stop)
            for at in range(*cited.span())
        }
        for number in () if is_a_name else spans_of_numbers(text, span, self._plain):
            before = text[max(number.start - 24, 0) : number.start]
            if not (
                NUMBERS_A_THING.search(before)
                or number.start in citations
                or number.stop - 1 in self._marks
            ):
                marks |= dict.fromkeys(number, Mark("unchecked"))

        def look(position: int) -> tuple[bool, Mark | None]:
            if mark := self._marks.get(position) or marks.get(position):
                return False, mark
            return position in self._page.bold, None

        runs = []
        for (is_bold, mark), run in groupby(span, look):
            positions = list(run)
            typed = "".join(self._gaps.get(position, "") + text[position] for position in positions)
            digit = next((position for position in positions if text[position].isdigit()), None)
            runs.append(
                Words(
                    _as_set(typed),
                    is_bold or bool(mark and digit in self._page.bold),
                    mark,
                )
            )
        if text[span.stop : span.stop + 1] == "\t" and span.stop in self._gaps:  # it ends a cell
            runs.append(Words(self._gaps[span.stop], False, None))
        return runs


def _as_set(text: str) -> str:
    """With single spaces, and powers raised."""
    raised = re.sub(
        r"\^([-−+]?[0-9]+)(?![.,][0-9])", lambda power: power[1].translate(RAISED), text
    )
    spaced = re.sub(r"\s\s+|[^\S\u2009]", " ", re.sub(r"\^(?=[*†‡])", "", raised))
    return re.sub(r"(?<=\]) (?=[.,;:)])", "", spaced)
