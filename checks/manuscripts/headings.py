"""Matching the row and column names of a table claim to the headings of a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from studylock.checks.manuscripts.documents import Reading
from studylock.checks.manuscripts.layout import Box, Headers, Layout, Slot, plain
from studylock.specs.claims import Heading, Headings

JOINT = " / "


@dataclass(frozen=True)
class Line:
    """A row or a column, as the claim knows it."""

    names: tuple[str, ...]
    """The claim's names that match its headings, the most specific last."""
    unnamed: Headers
    theirs: bool
    """Whether it is given as null: its numbers are someone else's, and go unchecked."""


class Axis:
    """The rows, or the columns."""

    def __init__(self, reading: Reading, key: str, headings: Headings) -> None:
        self.key, self.headings = key, headings
        self._names: dict[str, str] = {}
        self.parts: set[str] = set()
        for name in headings:
            for spelling in (map(reading.render, name.split(JOINT)), name.split(JOINT)):
                parts = [plain(part) for part in spelling]
                self._names["/".join(parts)] = name
                self.parts |= {"/".join(parts[start:end]) for start, end in _stretches(len(parts))}
        self.parts.discard("")

    def line(self, headers: Headers) -> Line:
        named = {
            (start, end): name
            for start, end in _stretches(len(headers))
            if (name := self._names.get("/".join(box.key for box in headers[start:end])))
        }
        theirs = [stretch for stretch, name in named.items() if self.headings[name] == [None]]
        # "Prior work / Ours" takes a row back from "Prior work: null".
        checked = named.keys() - theirs
        overruled = [
            (start, end)
            for start, end in theirs
            if any(first <= start and end <= last for first, last in checked)
        ]
        covered = {index for stretch in named for index in range(*stretch)}
        return Line(
            tuple(name for stretch, name in named.items() if stretch not in overruled),
            tuple(box for index, box in enumerate(headers) if index not in covered),
            len(theirs) > len(overruled),
        )

    def headings_at(self, line: Line, position: int) -> list[Heading | None]:
        """The keys that each of a line's names gives to the number at `position` in a cell."""
        key_lists = (self.headings[name] for name in line.names)
        return [keys[min(position, len(keys) - 1)] for keys in key_lists]


def _stretches(length: int) -> list[tuple[int, int]]:
    """The start and end of every run of adjacent headings, the shortest first."""
    return sorted(combinations(range(min(length, 8) + 1), 2), key=lambda ends: ends[1] - ends[0])


def slots(layout: Layout, rows: Axis, columns: Axis) -> list[Slot]:
    """The names tell which cells are headings, since a heading can be a number too."""
    headers = list(_header_rows(layout, rows, columns))
    body = [index for index in layout.rows if index not in headers]
    top = [index for index in headers if not body or index < body[0]]
    body = [index for index in body if len(layout.boxes_starting_in(index)) > 1]
    labels: list[int] = []
    for column in range(layout.width if rows.headings else 0):
        line = columns.line(layout.over(top, column))
        has_keys = any(keys is None or keys.resolved() for keys in columns.headings_at(line, 0))
        cells = layout.boxes_in_column(body, column)
        names_rows = any(box.key in rows.parts and not box.is_numeric for box in cells)
        all_names = all(box.key in rows.parts for box in cells)
        leading = len(labels) == column and (column == 0 or all_names)
        # Text anywhere in a row may say what its numbers are.
        if names_rows or (not has_keys and (leading or layout.holds_text(body, column))):
            labels.append(column)

    def is_group(box: Box) -> bool:
        return box.key in rows.parts or not box.numbers or bool(rows.headings and box.words)

    return list(layout.slots(headers, labels, is_group))


def _header_rows(layout: Layout, rows: Axis, columns: Axis) -> Iterator[int]:
    """The first rows, and any further down that name the columns again."""
    earlier: list[list[str]] = []
    at_top = True
    for index in layout.rows:
        boxes, first = layout.boxes_starting_in(index), layout.at(index, 0)
        keys, numeric = [box.key for box in boxes], any(box.is_numeric for box in boxes)
        naming = [box.key in columns.parts for box in boxes if box is not first]
        if not earlier:
            is_header = True
        elif (first and first.key in rows.parts) or not naming:
            is_header = False
        elif at_top:
            wordy = not any(box.numbers or box.key in rows.parts for box in boxes)
            is_header = (any(naming) and not numeric) or all(naming) or wordy
        else:
            is_header = (
                keys in earlier or (any(naming) and not numeric) or layout.is_header_row(index)
            )
        at_top &= is_header
        if is_header:
            earlier.append(keys)
            yield index
