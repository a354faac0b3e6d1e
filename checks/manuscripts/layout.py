"""A table with its spans spread out, and the headings that stand over and beside each cell."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

from studylock.checks.manuscripts.documents import Reading, Spot
from studylock.checks.manuscripts.numbers import LONGEST_FIRST, spans_of_numbers
from studylock.checks.manuscripts.page import Grid
from studylock.specs import limits
from studylock.specs.errors import InputError, Place
from studylock.specs.printed import LEVEL

TICKS = ("✓", "✔", "✅", "☑", "√")
GAP = re.compile(r"[^\w?]*|n/?a|n\.a\.|oo[mt]|dnf|timeout|x")
LOW, HIGH = r"lc?l\b|2\.5 ?%", r"uc?l\b|97\.5 ?%"
LIMIT = rf"(?<!\w)(?:{LOW}|{HIGH})"
INTERVAL_HEADING = re.compile(
    rf"(?=.*(?:{LEVEL})|(?:low|upp)er\b|.*{LIMIT})"
    rf"(?:[\s\[\](),±_]|{LIMIT}|{LEVEL}|[89][0-9] ?%|lower|low|upper|high|bound|limit"
    r"|bootstrap|Wilson|DeLong|Wald|exact|Clopper\W+Pearson)++",
    re.IGNORECASE,
)


def plain(text: str) -> str:
    """A heading as it is compared: whatever its case, spaces, dashes and emphasis."""
    return re.sub("[-–—−]+", "-", re.sub(r"[\s|*_^]", "", text.casefold()))


@dataclass(eq=False)
class Box:
    """A cell. One that spans others stands in each of their places."""

    reading: Reading
    span: range
    row: int
    """The first row that it spans."""

    @property
    def raw_text(self) -> str:
        return self.reading.page.text[self.span.start : self.span.stop]

    @cached_property
    def text(self) -> str:
        return " ".join(self.raw_text.split())

    @cached_property
    def key(self) -> str:
        return plain(self.text)

    @property
    def place(self) -> Place:
        page = self.reading.page
        # A macro's text is typed elsewhere, and the borders around the cell are not.
        before = page.origin(self.span.start - 1).place
        text = page.origin(self.span.start + len(self.raw_text) - len(self.raw_text.lstrip())).place
        after = page.origin(min(self.span.stop, page.length - 1)).place
        return text if text.path == after.path and before.line <= text.line <= after.line else after

    @cached_property
    def numbers(self) -> list[Spot]:
        return self.read_as(LONGEST_FIRST)

    def read_as(self, forms: Sequence[str]) -> list[Spot]:
        spans = spans_of_numbers(self.reading.page.text, self.span, self.reading.names, forms)
        return [Spot(self.reading, span) for span in spans]

    @cached_property
    def words(self) -> list[str]:
        """The words beside the cell's numbers, without footnote marks."""
        rest = self.raw_text
        for number in self.numbers:
            rest = rest.replace(number.raw_text, " ", 1)
        return re.findall(r"[^\W\d_][^\W_]+", re.sub(r"\^\S+", " ", rest))

    @cached_property
    def names_interval(self) -> bool:
        """Whether, as a heading, it says no more than that its cells are an interval or its end."""
        return bool(self.text and INTERVAL_HEADING.fullmatch(self.text))

    @property
    def is_numeric(self) -> bool:
        return bool(self.numbers) and not self.words

    @property
    def is_gap(self) -> bool:
        """Whether the cell stands for a missing number, as a dash or n/a does."""
        return bool(GAP.fullmatch(self.key))

    @property
    def is_text(self) -> bool:
        return not (self.is_numeric or self.is_gap) or self.key in TICKS


Headers = tuple[Box, ...]
"""The headings of a row or a column, the outermost first."""


@dataclass(frozen=True)
class Slot:
    """A cell that should hold numbers."""

    box: Box
    row: int
    column: int
    row_headings: Headers
    column_headings: Headers
    is_gap: bool = False
    """The cell is blank or stands for a missing number. A blank has its row's first `box`."""

    @property
    def headings(self) -> Headers:
        return self.row_headings + self.column_headings


class Layout:
    def __init__(self, reading: Reading, grid: Grid) -> None:
        self.reading, self.grid = reading, grid
        self.rows = _expand_spans(reading, grid)
        self._next_row = dict(pairwise(self.rows))
        self.width = max(map(len, self.rows.values()), default=0)
        self.boxes = [box for index in self.rows for box in self.boxes_starting_in(index)]

    def boxes_starting_in(self, index: int) -> list[Box]:
        return list(dict.fromkeys(box for box in self.rows[index] if box and box.row == index))

    def at(self, row: int, column: int) -> Box | None:
        return self.rows[row][column] if column < len(self.rows[row]) else None

    def boxes_in_column(self, rows: Iterable[int], column: int) -> list[Box]:
        return [box for row in rows if (box := self.at(row, column))]

    def holds_text(self, rows: list[int], column: int) -> bool:
        cells = self.boxes_in_column(rows, column)
        return sum(box.is_text for box in cells) > sum(box.is_numeric for box in cells)

    def is_header_row(self, index: int) -> bool:
        """Whether a row has no number, and words over the numbers of the next."""
        boxes = self.boxes_starting_in(index)
        below = self._next_row.get(index, index)
        words_over_numbers = any(
            upper and lower and upper.words and upper.is_text and lower.is_numeric
            for upper, lower in zip(self.rows[index], self.rows[below], strict=False)
        )
        return words_over_numbers and len(boxes) > 1 and not any(box.is_numeric for box in boxes)

    def over(self, headers: list[int], column: int) -> Headers:
        return tuple(dict.fromkeys(self.boxes_in_column(headers, column)))

    def slots(
        self, headers: list[int], labels: list[int], is_group: Callable[[Box], bool]
    ) -> Iterator[Slot]:
        """`headers` are the rows that name columns, and `labels` the columns that name rows."""
        header_rows, group, row_labels = list[int](), list[Box](), list[Box | None]()
        in_body = True
        for index in self.rows:
            boxes = self.boxes_starting_in(index)
            if index in headers:
                header_rows = [index] if in_body else [*header_rows, index]
                in_body = False
                continue
            if len(boxes) == 1 and self._heads_a_group(index, labels) and is_group(boxes[0]):
                group, row_labels = boxes, []
                continue
            in_body = True
            row_labels = _carried_down(row_labels, [self.at(index, column) for column in labels])
            named = {column: box for column, box in zip(labels, row_labels, strict=True) if box}
            for column in range(self.width):
                box = self.at(index, column)
                if column not in labels and box not in named.values():
                    beside = tuple(dict.fromkeys(group + self._beside(named, header_rows, column)))
                    over = self._headings_of(header_rows, column, labels)
                    yield Slot(box or boxes[0], index, column, beside, over, not box or box.is_gap)

    def _headings_of(self, headers: list[int], column: int, labels: list[int]) -> Headers:
        """A column that is headed only "95% CI" belongs to the one on its left."""
        over = self.over(headers, column)
        if not (over and over[-1].names_interval and column and column - 1 not in labels):
            return over
        left = self._headings_of(headers, column - 1, labels)
        if not set(over[:-1]) <= set(left) and not all(box.names_interval for box in over):
            return over
        return tuple(dict.fromkeys([*(box for box in left if not box.names_interval), *over]))

    def _beside(self, labels: dict[int, Box], headers: list[int], column: int) -> list[Box]:
        """A table may be set in halves, side by side. A tick stands for its column's heading."""
        over = {index: self.over(headers, index)[-1:] for index in labels}
        names = {index: [box.key for box in boxes] for index, boxes in over.items()}
        starts = [index for index in labels if names[index] and names[index] == names[min(labels)]]
        if len(starts) > 1:
            start = max((index for index in starts if index < column), default=0)
            end = min((index for index in starts if index > max(start, column)), default=self.width)
            labels = {index: box for index, box in labels.items() if start <= index < end}
        if not any(box.key in TICKS for box in labels.values()):
            return list(labels.values())
        return [
            over[index][0] if box.key in TICKS and over[index] else box
            for index, box in labels.items()
            if box.key in TICKS or not box.is_gap
        ]

    def _heads_a_group(self, index: int, labels: list[int]) -> bool:
        [box], cells = self.boxes_starting_in(index), self.rows[index]
        alone = all(cell in (None, box) for cell in cells)
        return self.width > 1 and alone and (cells.index(box) in labels or not box.is_numeric)


def _carried_down(above: list[Box | None], labels: list[Box | None]) -> list[Box | None]:
    """A blank label before another one repeats the word above it."""
    blanks = next((index for index, box in enumerate(labels) if box), 0)
    kept = [box if box and re.search(r"\w", box.text) else None for box in above[:blanks]]
    return kept + labels[len(kept) :]


def _expand_spans(reading: Reading, grid: Grid) -> dict[int, list[Box | None]]:
    """The rows that have text, by index, with a box in every place it spans. A blank is None."""
    places: list[dict[int, Box | None]] = [{} for _ in grid.rows]
    size = 0
    for index, cells in enumerate(grid.rows):
        column = 0
        for cell in cells:
            while grid.omits_spanned and column in places[index]:
                column += 1
            box = Box(reading, range(cell.start, cell.end), index)
            if cell.rows < 0:  # a negative \multirow spans upwards
                rows = range(max(0, index + cell.rows + 1), index + 1)
            else:
                rows = range(index, min(index + max(cell.rows, 1), len(places)))
            columns = range(column, column + max(cell.columns, 1))
            size += len(rows) * len(columns)
            if size > limits.TABLE_CELLS:
                raise InputError(
                    f"{box.place}: the table is past the limit of {limits.TABLE_CELLS:,} cells. "
                    "Check its spans, or split it."
                )
            box.row = rows[0]
            for row, spanned in product(rows, columns):
                if box.text and (row == index or not places[row].get(spanned)):
                    places[row][spanned] = box
                else:
                    places[row].setdefault(spanned, None)
            column = columns.stop
    return {
        index: [row.get(column) for column in range(max(row) + 1)]
        for index, row in enumerate(places)
        if any(box and box.row == index for box in row.values())
    }
