"""A table with its spans spread out, and the headings that stand over and beside each cell."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from studylock.checks.manuscripts.documents import Reading, Spot
from studylock.checks.manuscripts.numbers import LONGEST_FIRST, spans_of_numbers
from studylock.checks.manuscripts.page import Grid
from studylock.specs import limits
from studylock.specs.errors import InputError, Place

TICKS = ("✓", "✔", "✅", "☑", "√")
GAP = re.compile(r"[^\w?]*|n/?a|n\.a\.|oo[mt]|dnf|timeout|x")


def plain(text: str) -> str:
    """A heading as it is compared: whatever its case, spaces, dashes and emphasis."""
    return re.sub("[-–—−]+", "-", re.sub(r"[\s|*_^]", "", text.casefold()))


@dataclass(eq=False)
class Box:
    """A cell. One that spans others stands in each of their places."""

    reading: Reading
    span: range
    row: int
    """The first that it is in."""

    @cached_property
    def text(self) -> str:
        return " ".join(Spot(self.reading, self.span).seen.split())

    @cached_property
    def key(self) -> str:
        return plain(self.text)

    @property
    def place(self) -> Place:
        seen = Spot(self.reading, self.span).seen
        # A macro's text is typed elsewhere, and the border before the cell is not.
        inner = self.span.start + len(seen) - len(seen.lstrip())
        places = [self.reading.page.origin(at).place for at in (self.span.start - 1, inner)]
        last = self.reading.page.origin(min(self.span.stop, self.reading.page.length - 1)).place
        typed_here = places[1].path == last.path and places[0].line <= places[1].line <= last.line
        return places[1] if typed_here else last

    @cached_property
    def numbers(self) -> list[Spot]:
        return self.read_as(LONGEST_FIRST)

    def read_as(self, forms: Sequence[str]) -> list[Spot]:
        spans = spans_of_numbers(self.reading.page.text, self.span, self.reading.names, forms)
        return [Spot(self.reading, each) for each in spans]

    @cached_property
    def words(self) -> list[str]:
        """Those beside its numbers, but for marks of footnotes."""
        rest = Spot(self.reading, self.span).seen
        for each in self.numbers:
            rest = rest.replace(each.seen, " ", 1)
        return re.findall(r"[^\W\d_][^\W_]+", re.sub(r"\^\S+", " ", rest))

    @property
    def is_numeric(self) -> bool:
        return bool(self.numbers) and not self.words

    @property
    def is_gap(self) -> bool:
        """Whether it says that there is no number."""
        return bool(GAP.fullmatch(self.key))

    @property
    def is_text(self) -> bool:
        return not (self.is_numeric or self.is_gap) or self.key in TICKS


Headers = tuple[Box, ...]
"""From the outermost in."""


@dataclass(frozen=True)
class Slot:
    """A cell that should hold numbers."""

    box: Box
    row: int
    column: int
    beside: Headers
    over: Headers
    is_gap: bool = False
    """It is blank, or says that there is no number. A blank one has its row's first `box`."""


class Layout:
    def __init__(self, reading: Reading, grid: Grid) -> None:
        self.reading, self.grid = reading, grid
        self.rows = _spread(reading, grid)
        self.width = max(map(len, self.rows.values()), default=0)
        self.boxes = [box for index in self.rows for box in self.own(index)]

    def own(self, index: int) -> list[Box]:
        """The cells with text that start in a row."""
        found = (box for box in self.rows[index] if box and box.row == index)
        return list(dict.fromkeys(found))

    def at(self, row: int, column: int) -> Box | None:
        return self.rows[row][column] if column < len(self.rows[row]) else None

    def holds_text(self, rows: list[int], column: int) -> bool:
        cells = [box for row in rows if (box := self.at(row, column))]
        texts = sum(box.is_text for box in cells)
        return texts > sum(box.is_numeric for box in cells)

    def renames(self, index: int) -> bool:
        """Whether a row has no number, and words over the numbers of the next."""
        own, below = self.own(index), next((each for each in self.rows if each > index), index)
        cells = zip(self.rows[index], self.rows[below], strict=False)
        over = any(a and b and a.words and a.is_text and b.is_numeric for a, b in cells)
        return over and len(own) > 1 and not any(box.is_numeric for box in own)

    def over(self, headers: Collection[int], column: int) -> Headers:
        return tuple(dict.fromkeys(box for row in headers if (box := self.at(row, column))))

    def slots(
        self,
        headers: Collection[int],
        labels: list[int],
        is_group: Callable[[Box], bool],
        gaps: bool = False,
    ) -> Iterator[Slot]:
        """`headers` are the rows that name columns, and `labels` the columns that name rows."""
        block, fresh, group, above = list[int](), True, list[Box](), list[Box | None]()
        for index in self.rows:
            own = self.own(index)
            if index in headers:
                block, fresh = [*([] if fresh else block), index], False
                continue
            if len(own) == 1 and self._heads_a_group(index, labels) and is_group(own[0]):
                group, above = own, []
                continue
            fresh, above = True, _carried_down(above, [self.at(index, each) for each in labels])
            named = {c: box for c, box in zip(labels, above, strict=True) if box}
            for column in range(self.width):
                box = self.at(index, column)
                is_gap = not box or box.is_gap
                if column not in labels and box not in named.values() and (gaps or not is_gap):
                    beside = tuple(dict.fromkeys((*group, *self._beside(named, block, column))))
                    over = self.over(block, column)
                    yield Slot(box or own[0], index, column, beside, over, is_gap)

    def _beside(self, labels: dict[int, Box], headers: list[int], column: int) -> list[Box]:
        """A table may be set in halves, side by side. A tick stands for its column's heading."""
        over = {each: self.over(headers, each)[-1:] for each in labels}
        names = {each: [box.key for box in own] for each, own in over.items()}
        starts = [each for each in labels if names[each] and names[each] == names[min(labels)]]
        start = max((each for each in starts if each < column), default=0)
        end = min((each for each in starts if each > max(start, column)), default=self.width)
        own = {each: box for each, box in labels.items() if len(starts) < 2 or start <= each < end}
        if not any(box.key in TICKS for box in own.values()):
            return list(own.values())
        kept = ((each, box) for each, box in own.items() if not box.is_gap or box.key in TICKS)
        return [(*over[each], box)[0] if box.key in TICKS else box for each, box in kept]

    def _heads_a_group(self, index: int, labels: list[int]) -> bool:
        [box], cells = self.own(index), self.rows[index]
        alone = all(each in (None, box) for each in cells)
        return self.width > 1 and alone and (cells.index(box) in labels or not box.is_numeric)


def _carried_down(above: list[Box | None], labels: list[Box | None]) -> list[Box | None]:
    """A blank label before another one repeats the word above it."""
    blanks = next((at for at, box in enumerate(labels) if box), 0)
    kept = [box if box and re.search(r"\w", box.text) else None for box in above[:blanks]]
    return kept + labels[len(kept) :]


def _spread(reading: Reading, grid: Grid) -> dict[int, list[Box | None]]:
    """By their numbers, the rows that have text. A blank cell is None."""
    places: list[dict[int, Box | None]] = [{} for _ in grid.rows]
    size = 0
    for index, cells in enumerate(grid.rows):
        column = 0
        for cell in cells:
            while grid.omits_spanned and column in places[index]:
                column += 1
            box = Box(reading, range(cell.start, cell.end), index)
            down = max(cell.rows, 1) if grid.omits_spanned else cell.rows or 1
            rows = range(len(places))[max(0, index + min(0, down + 1)) : index + max(down, 1)]
            columns = range(column, column := column + max(cell.columns, 1))
            if (size := size + len(rows) * len(columns)) > limits.TABLE_CELLS:
                raise InputError(
                    f"{box.place}: the table is past the limit of {limits.TABLE_CELLS:,} cells."
                )
            box.row = rows[0]
            for row in rows:
                for each in columns:
                    if box.text and (row == index or not places[row].get(each)):
                        places[row][each] = box
                    else:
                        places[row].setdefault(each, None)
    return {
        index: [row.get(column) for column in range(max(row) + 1)]
        for index, row in enumerate(places)
        if any(box and box.row == index for box in row.values())
    }
