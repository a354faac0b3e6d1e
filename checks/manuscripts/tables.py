"""Binding a table claim to the table that it names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain, product

from studylock.checks.manuscripts.anchors import words
from studylock.checks.manuscripts.cells import (
    Conflict,
    Keys,
    Piece,
    Unreadable,
    claim_of,
    claim_of_gap,
    keys_of,
    pieces,
)
from studylock.checks.manuscripts.documents import Misfit, Reading, Spot
from studylock.checks.manuscripts.headings import JOINT, Axis, Line, slots
from studylock.checks.manuscripts.layout import Box, Headers, Layout, Slot, plain
from studylock.checks.manuscripts.page import Grid
from studylock.specs.base import Names, validate
from studylock.specs.claim_files import Stated, StatedTable
from studylock.specs.claims import Claim, Heading
from studylock.specs.document import Document
from studylock.specs.errors import InputError, Place, suggest


@dataclass(eq=False)
class TableNumber:
    """One number of a bound table."""

    id: str
    table: str
    slot: Slot
    piece: Piece
    lines: tuple[Line, Line]
    keys: Keys | None
    """None if it is someone else's."""

    @property
    def spot(self) -> Spot:
        return self.piece.spot


def has_text(reading: Reading, grid: Grid, text: str) -> bool:
    page = reading.page
    whole = f"{page.caption(grid)}\n{page.text[grid.cells.start : grid.end]}"
    patterns = filter(None, (words(each) for each in (text, reading.render(text))))
    return text in grid.labels or any(re.search(each, whole, re.IGNORECASE) for each in patterns)


def slug(headers: Headers) -> list[str]:
    return [re.sub(r"[\s{}\\%#$~^&]+", "_", box.text).strip("_")[:40] or "_" for box in headers]


class BoundTable:
    def __init__(self, stated: StatedTable, reading: Reading, grids: list[Grid]) -> None:
        """`grids` are the tables of its file."""
        self.stated, self.spec, self.reading = stated, stated.claim.table, reading
        self.sides = (
            Axis(reading, "rows", self.spec.rows or {}),
            Axis(reading, "columns", self.spec.columns),
        )
        self.entries: list[TableNumber] = []
        self.gaps: list[TableNumber] = []
        """The numbers that its keys name and it does not print, unless `omitted` lets it."""
        self.misfits: list[Misfit] = []
        self.layout = self._find(grids)
        if self.layout:
            self._bind(self.layout)

    @property
    def has_bold(self) -> bool:
        return any(each.spot.is_bold for each in self.entries)

    def claims(self, names: Names | None) -> Iterator[tuple[Stated, Spot]]:
        table, place = self.stated.claim.id, self.stated.place()
        for entry in self.entries:
            if entry.keys is not None:
                document = Document(place.path, entry.keys | {"id": entry.id}, {(): place})
                within = table, ".".join([table, *slug(entry.slot.beside)])
                try:
                    claim = validate(Claim, document, names)
                except InputError as error:
                    raise InputError(f"{error} (for {entry.id} at {entry.spot.place})") from None
                stated = Stated(claim, self.stated.published, place, within, None, entry.spot.place)
                yield stated, entry.spot

    def _misfit(self, expected: str, found: str, place: Place) -> None:
        self.misfits.append(Misfit(self.stated.claim.id, expected, found, place))

    def _find(self, grids: list[Grid]) -> Layout | None:
        """Where its text is gone, the likeliest table stands in, so that findings point there."""
        text, file = self.spec.containing, self.spec.file
        found = [each for each in grids if not text or has_text(self.reading, each, text)]
        if text and len(found) > 1:
            # Under one caption, each may have a title. If not, what the first has is that caption.
            alone = [replace(each, frame=None) for each in found]
            if not all(map(self.reading.page.caption, alone)):
                alone = [replace(each, start=each.cells.start) for each in alone]
            both = zip(found, alone, strict=True)
            found = [each for each, own in both if has_text(self.reading, own, text)] or found
        if len(found) == 1:
            return Layout(self.reading, found[0])
        parts = self.sides[0].parts | self.sides[1].parts
        layouts = [Layout(self.reading, each) for each in found or grids]
        shared = [len({box.key for box in each.boxes} & parts) for each in layouts]
        likeliest = layouts[shared.index(max(shared))] if any(shared) else None
        wanted = f"one table in {file}" + f" containing {text!r}" * bool(text)
        hint = "; tell them apart with `containing`" * (len(found) > 1)
        place = likeliest.boxes[0].place if likeliest else self.stated.place("table")
        self._misfit(wanted, f"{len(found) or 'none'}{hint}", place)
        return likeliest

    def _bind(self, layout: Layout) -> None:
        used: list[set[str]] = [set(), set()]
        unnamed: dict[Box, Axis] = {}
        every = slots(layout, *self.sides)
        found = [slot for slot in every if not slot.is_gap]
        for slot in every:
            row, column = self.sides[0].line(slot.beside), self.sides[1].line(slot.over)
            for side, line, names in zip(self.sides, (row, column), used, strict=True):
                names.update(n for n in line.names if not line.theirs or not any(side.headings[n]))
            if slot.is_gap:  # `_find_gaps` judges these
                continue
            theirs = row.theirs or column.theirs
            for side, line in zip(self.sides, (row, column), strict=True):
                unnamed |= {box: side for box in line.unnamed if not theirs}
            headless = not slot.over or (self.spec.rows and not slot.beside)
            if headless and not theirs:
                self._misfit(
                    "a heading for each number", f"none for {slot.box.text}", slot.box.place
                )
            elif theirs or not (row.unnamed or column.unnamed):
                self._add(slot, row, column)
        checked = {each.slot.box for each in self.entries if each.keys is not None}
        for slot in (each for each in found if each.box not in checked):  # theirs, or a misfit
            self.reading.claimed.update(slot.box.span)
        for each in (each for each in self.entries if each.keys is None):
            self.reading.claimed.update(each.spot.span)
        for box, side in unnamed.items():
            hint = suggest(box.text, side.headings)
            self._misfit(f"each heading among its `{side.key}`", f"{box.text!r}; {hint}", box.place)
        for side, names in zip(self.sides, used, strict=True):
            self._require_used(layout, side, names, found)
        self._settle_means()
        self._require_distinct()
        self._find_gaps(every)
        parts, bodies = self.sides[0].parts | self.sides[1].parts, {each.box for each in found}
        for box in layout.boxes:  # the digits in a heading are part of its name
            if box not in bodies and (box.key in parts or box in unnamed):
                self.reading.claimed.update(box.span)
        if not (self.misfits or any(each.keys is not None for each in self.entries)):
            self._misfit("a number to check", "none", self.stated.place("table"))

    def _said(self, lines: tuple[Line, Line]) -> list[list[Heading | None]]:
        """The keys that each name over or beside a cell gives to its numbers."""
        both = zip(self.sides, lines, strict=True)
        return [side.headings[name] for side, line in both for name in line.names]

    def _add(self, slot: Slot, row: Line, column: Line) -> None:
        lines = row, column
        name = ".".join([self.stated.claim.id, *slug(slot.beside), *slug(slot.over)])[:195]
        if row.theirs or column.theirs:
            found = [Piece(each, position) for position, each in enumerate(slot.box.numbers)]
        else:
            said = self._said(lines)
            spread = any(each and each.spread for each in chain([self.stated.claim], *said))
            try:
                found = pieces(slot, max(map(len, said)), spread)
            except Unreadable as error:
                return self._misfit("one number for each set of keys", str(error), slot.box.place)
        for index, piece in enumerate(found):
            own = [keys_of(*each, piece.position) for each in zip(self.sides, lines, strict=True)]
            part = max(index, piece.position)
            entry = TableNumber(
                name + f".{part + 1}" * bool(part), self.stated.claim.id, slot, piece, lines, None
            )
            if own[0] is not None and own[1] is not None:
                try:
                    entry.keys = claim_of(self.stated.claim, slot, piece, own[0], own[1])
                except Conflict as key:
                    raise InputError(
                        f"{self.stated.place('table')}: the row {row.names[-1]!r} and the column "
                        f"{column.names[-1]!r} both give `{key}`; leave it to one of them"
                    ) from None
            self.entries.append(entry)

    def _find_gaps(self, every: list[Slot]) -> None:
        printed = {(entry.slot, entry.piece.position) for entry in self.entries}
        omitted, used = self.spec.omitted or [], set[str]()
        for slot in every:
            row, column = lines = self.sides[0].line(slot.beside), self.sides[1].line(slot.over)
            headless = not column.names or (self.spec.rows and not row.names)
            if headless or row.unnamed or column.unnamed:
                continue
            # A cell with fewer numbers takes the first keys, unless a slash keeps their places.
            expected = max(map(len, self._said(lines))) if "/" in slot.box.text else 0
            names = {*row.names, *column.names, *map(JOINT.join, product(row.names, column.names))}
            for position in range(1 if slot.is_gap else expected):
                if (slot, position) not in printed:
                    used |= names
                    if names.isdisjoint(omitted):
                        self._add_gap(slot, lines, position)
        for name in omitted:
            if name not in used:
                place, hint = self.stated.place("table", "omitted"), suggest(name, sorted(used))
                self._misfit(
                    "a cell with no number for each of `omitted`", f"{name!r}; {hint}", place
                )

    def _add_gap(self, slot: Slot, lines: tuple[Line, Line], position: int) -> None:
        row, column = (keys_of(*both, position) for both in zip(self.sides, lines, strict=True))
        if row is None or column is None:
            return
        name = JOINT.join(line.names[-1] for line in lines if line.names)
        piece = Piece(Spot(self.reading, slot.box.span), position)
        with suppress(Conflict):
            keys = claim_of_gap(self.stated.claim, row, column)
            gap = TableNumber(name, self.stated.claim.id, slot, piece, lines, keys)
            if parts := keys.get("mean_of"):
                keys["mean_of"] = [self._sibling(gap, part, "mean_of" in row) for part in parts]
            self.gaps.append(gap)

    def _require_used(self, layout: Layout, side: Axis, used: set[str], found: list[Slot]) -> None:
        """A name that gives keys must stand over a checked number. Any other need only be there."""
        boxes, bodies = {box.key: box for box in layout.boxes}, {each.box for each in found}
        for name in (each for each in side.headings if each not in used):
            seen = [plain(each) for each in (self.reading.render(name), name)]
            there = next((boxes[each] for each in seen if each in boxes), None)
            gives_keys = any(each and each.resolved() for each in side.headings[name])
            if there and not gives_keys:
                continue
            others = [key for key, box in boxes.items() if box not in bodies]
            near = there or next((boxes[k] for k in get_close_matches(seen[0], others, 1)), None)
            listed = self.stated.place("table", side.key, name)
            self._misfit(
                f"{name!r} among its {side.key}, as {listed} says",
                "no number of yours with that heading" if there else "no such heading",
                (near or layout.boxes[0]).place if layout.boxes else listed,
            )

    def _settle_means(self) -> None:
        """From the names of other rows or columns to the ids of their cells."""
        for entry in list(self.entries):
            if not (entry.keys and (names := entry.keys.get("mean_of"))):
                continue
            of_rows = "mean_of" in (
                keys_of(self.sides[0], entry.lines[0], entry.piece.position) or ()
            )
            parts = [self._sibling(entry, name, of_rows) for name in names]
            if lacking := [name for name, part in zip(names, parts, strict=True) if not part]:
                found = f"none under {lacking[0]!r}"
                self._misfit("one checked number for each part of a mean", found, entry.spot.place)
                self.entries.remove(entry)
            entry.keys["mean_of"] = parts

    def _sibling(self, entry: TableNumber, name: str, of_rows: bool) -> str | None:
        own, side = entry.slot, 0 if of_rows else 1
        found = [
            each
            for each in self.entries
            if (each.slot.over == own.over if of_rows else each.slot.row == own.row)
            and each.keys is not None
            and each.piece.position == entry.piece.position
            and name in each.lines[side].names
        ]
        found = list({(e.slot.row, e.slot.column): e for e in reversed(found)}.values())
        if len(found) > 1:  # the one in the same group
            outer = [
                (each.beside, each.over)[side][:-1] for each in (own, *(e.slot for e in found))
            ]
            found = [
                each for each, theirs in zip(found, outer[1:], strict=True) if theirs == outer[0]
            ]
        return found[0].id if len(found) == 1 else None

    def _require_distinct(self) -> None:
        """Cells under the same headings say the same thing, so each needs an id of its own."""
        seen: dict[str, int] = {}
        for entry in self.entries:
            seen[entry.id] = count = seen.get(entry.id, 0) + 1
            entry.id += f"-{count}" * (count > 1)
