"""The names in a table claim, set against the headings of a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

from studylock.checks.manuscripts.documents import Reading
from studylock.checks.manuscripts.layout import Box, Headers, Layout, Slot, plain
from studylock.specs.claims import Heading, Headings

JOINT = " / "


@dataclass(frozen=True)
class Line:
    """A row or a column, as the claim knows it."""

    names: tuple[str, ...]
    """Those that fit it, the most exact last."""
    unnamed: Headers
    theirs: bool


class Axis:
    """The rows, or the columns."""

    def __init__(self, reading: Reading, key: str, headings: Headings) -> None:
        self.key, self.headings = key, headings
        self._names: dict[str, str] = {}
        self.parts: set[str] = set()
        for name, typed in product(headings, (True, False)):
            parts = [plain(reading.render(each) if typed else each) for each in name.split(JOINT)]
            self._names["/".join(parts)] = name
            self.parts |= {"/".join(parts[start:end]) for start, end in _stretches(len(parts))}
        self.parts.discard("")

    def line(self, headers: Headers) -> Line:
        named = {
            (start, end): name
            for start, end in _stretches(len(headers))
            if (name := self._names.get("/".join(box.key for box in headers[start:end])))
        }
        theirs = [each for each, name in named.items() if self.headings[name] == [None]]
        # "Prior work / Ours" takes a row back from "Prior work: null".
        paths = [each for each in named if each not in theirs]
        overruled = [t for t in theirs if any(p[0] <= t[0] and t[1] <= p[1] for p in paths)]
        covered = {at for stretch in named for at in range(*stretch)}
        return Line(
            tuple(name for stretch, name in named.items() if stretch not in overruled),
            tuple(box for at, box in enumerate(headers) if at not in covered),
            len(theirs) > len(overruled),
        )

    def said(self, line: Line, position: int) -> list[Heading | None]:
        """What its names say of one of the numbers in a cell."""
        listed = (self.headings[name] for name in line.names)
        return [each[min(position, len(each) - 1)] for each in listed]


def _stretches(length: int) -> list[tuple[int, int]]:
    ends = combinations(range(min(length, 8) + 1), 2)
    return sorted(ends, key=lambda each: (each[1] - each[0], each[0]))


def slots(layout: Layout, rows: Axis, columns: Axis) -> list[Slot]:
    """The names tell which cells are headings, since a heading can be a number too."""
    headers = list(_header_rows(layout, rows, columns))
    body = [index for index in layout.rows if index not in headers]
    top = [index for index in headers if not body or index < body[0]]
    body = [index for index in body if len(layout.own(index)) > 1]
    labels: list[int] = []
    for column in range(layout.width if rows.headings else 0):
        line = columns.line(layout.over(top, column))
        named = [each for each in columns.said(line, 0) if each is None or each.resolved()]
        cells = [box for row in body if (box := layout.at(row, column))]
        words = any(box.key in rows.parts and not box.is_numeric for box in cells)
        leading = len(labels) == column and not named
        # Text anywhere in a row may say what its numbers are.
        text = not named and layout.holds_text(body, column)
        if (
            words
            or text
            or (leading and (not column or all(box.key in rows.parts for box in cells)))
        ):
            labels.append(column)
    return list(layout.slots(headers, labels, lambda box: _is_a_group(box, rows), gaps=True))


def _is_a_group(box: Box, rows: Axis) -> bool:
    return box.key in rows.parts or not box.numbers or bool(rows.headings and not box.is_numeric)


def _header_rows(layout: Layout, rows: Axis, columns: Axis) -> Iterator[int]:
    """The first rows, and any further down that name the columns again."""
    seen: list[list[str]] = []
    at_top = True
    for index in layout.rows:
        own, first = layout.own(index), layout.at(index, 0)
        keys, numeric = [box.key for box in own], any(box.is_numeric for box in own)
        naming = [box.key in columns.parts for box in own if box is not first]
        if not seen:
            is_header = True
        elif (first and first.key in rows.parts) or not naming:
            is_header = False
        elif at_top:
            wordy = not any(box.numbers or box.key in rows.parts for box in own)
            is_header = (any(naming) and not numeric) or (all(naming) or wordy)
        else:
            is_header = keys in seen or (any(naming) and not numeric) or layout.renames(index)
        at_top &= is_header
        if is_header:
            seen.append(keys)
            yield index
