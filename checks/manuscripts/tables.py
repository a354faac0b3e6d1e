"""Binding a table claim to the table that it names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, groupby, product

from studylock.checks.manuscripts import cells
from studylock.checks.manuscripts.anchors import words
from studylock.checks.manuscripts.cells import Keys, Piece, keys_of
from studylock.checks.manuscripts.documents import Mismatch, Reading, Spot
from studylock.checks.manuscripts.headings import JOINT, Axis, Line, slots
from studylock.checks.manuscripts.layout import Box, Headers, Layout, Slot, plain
from studylock.checks.manuscripts.page import Grid
from studylock.checks.manuscripts.wording import Wording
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
    pattern = "|".join(filter(None, (words(text), words(reading.render(text)))))
    return text in grid.labels or bool(pattern and re.search(pattern, whole, re.IGNORECASE))


class TableTexts:
    """For trying many texts on a file's tables. A plain search rules out nearly all of them."""

    def __init__(self, reading: Reading, grids: list[Grid]) -> None:
        self._reading, page = reading, reading.page
        self._texts = [
            (grid, plain(page.caption(grid) + page.text[grid.cells.start : grid.end]))
            for grid in grids
        ]

    def having(self, text: str) -> Iterator[Grid]:
        typed, seen = plain(text), plain(self._reading.render(text))
        for grid, whole in self._texts:
            may_have = typed in whole or seen in whole or text in grid.labels
            if may_have and has_text(self._reading, grid, text):
                yield grid


def _slug(headers: Headers) -> list[str]:
    return [re.sub(r"[\s{}\\%#$~^&]+", "_", box.text).strip("_")[:40] or "_" for box in headers]


class BoundTable:
    def __init__(self, stated: StatedTable, reading: Reading, grids: list[Grid]) -> None:
        """`grids` are the tables of its file."""
        self.stated, self.spec, self.reading = stated, stated.claim.table, reading
        self._id = stated.claim.id
        self._rows = Axis(reading, "rows", self.spec.rows or {})
        self._columns = Axis(reading, "columns", self.spec.columns)
        self.sides = self._rows, self._columns
        self._heading_parts = self._rows.parts | self._columns.parts
        self.entries: list[TableNumber] = []
        self._by_row: dict[int, list[TableNumber]] = defaultdict(list)
        self.gaps: list[TableNumber] = []
        """The numbers that its keys name and it does not print, unless `omitted` lets it."""
        self.mismatches: list[Mismatch] = []
        self.layout = self._find(grids)
        if self.layout:
            self._bind(self.layout)

    @cached_property
    def caption(self) -> str:
        return self.reading.page.caption(self.layout.grid) if self.layout else ""

    def wording(self, entry: TableNumber) -> Wording:
        headings = [box.text for box in entry.slot.headings]
        return Wording(entry.spot, headings, self.layout.grid if self.layout else None)

    @property
    def header_runs(self) -> list[list[Box]]:
        """The rows that head a checked number, cut where TeX sets two scripts in its own order."""
        checked = (entry for entry in self.entries if entry.keys is not None)
        rows = {box.row for entry in checked for box in entry.slot.column_headings}
        return [
            list(boxes)
            for row in sorted(rows)
            if self.layout
            for has_both, boxes in groupby(
                self.layout.boxes_starting_in(row), lambda box: {"_", "^"} <= set(box.text)
            )
            if not has_both
        ]

    @property
    def has_bold(self) -> bool:
        return any(entry.spot.is_bold for entry in self.entries)

    def claims(self, names: Names | None) -> Iterator[tuple[Stated, Spot]]:
        place = self.stated.place()
        for entry in self.entries:
            if entry.keys is not None:
                document = Document(place.path, entry.keys | {"id": entry.id}, {(): place})
                within = self._id, ".".join([self._id, *_slug(entry.slot.row_headings)])
                try:
                    claim = validate(Claim, document, names)
                except InputError as error:
                    raise InputError(f"{error} (for {entry.id} at {entry.spot.place})") from None
                stated = Stated(claim, self.stated.published, place, within, None, entry.spot.place)
                yield stated, entry.spot

    def _mismatch(self, expected: str, found: str, place: Place) -> None:
        self.mismatches.append(Mismatch(self._id, expected, found, place))

    def _find(self, grids: list[Grid]) -> Layout | None:
        """Unless exactly one table matches, the likeliest stands in, so findings point there."""
        text = self.spec.containing
        matches = [grid for grid in grids if not text or has_text(self.reading, grid, text)]
        if text and len(matches) > 1:
            # Tables that share a caption may each have a title. If not, only their cells differ.
            alone = [replace(grid, frame=None) for grid in matches]
            if not all(map(self.reading.page.caption, alone)):
                alone = [replace(grid, start=grid.cells.start) for grid in alone]
            pairs = zip(matches, alone, strict=True)
            matches = [
                grid for grid, bare in pairs if has_text(self.reading, bare, text)
            ] or matches
        if len(matches) == 1:
            return Layout(self.reading, matches[0])
        layouts = [Layout(self.reading, grid) for grid in matches or grids]
        shared = [len(self._heading_parts & {box.key for box in table.boxes}) for table in layouts]
        likeliest = layouts[shared.index(max(shared))] if any(shared) else None
        wanted = f"one table in {self.spec.file}" + (f" containing {text!r}" if text else "")
        found = f"{len(matches)}; tell them apart with `containing`" if matches else "none"
        place = likeliest.boxes[0].place if likeliest else self.stated.place("table")
        self._mismatch(wanted, found, place)
        return likeliest

    def _bind(self, layout: Layout) -> None:
        used: dict[Axis, set[str]] = {axis: set() for axis in self.sides}
        unnamed: dict[Box, Axis] = {}
        lines_by_slot = {
            slot: (self._rows.line(slot.row_headings), self._columns.line(slot.column_headings))
            for slot in slots(layout, *self.sides)
        }
        for slot, lines in lines_by_slot.items():
            row, column = lines
            theirs = row.theirs or column.theirs
            for axis, line in zip(self.sides, lines, strict=True):
                used[axis].update(
                    name for name in line.names if not line.theirs or not any(axis.headings[name])
                )
                if not (theirs or slot.is_gap):
                    unnamed |= dict.fromkeys(line.unnamed, axis)
            if slot.is_gap:  # `_find_gaps` judges these
                continue
            box, headless = (
                slot.box,
                not slot.column_headings or (self.spec.rows and not slot.row_headings),
            )
            if headless and not theirs:
                self._mismatch("a heading for each number", f"none for {box.text}", box.place)
            elif theirs or not (row.unnamed or column.unnamed):
                self._add(slot, lines)
        body = {slot.box for slot in lines_by_slot if not slot.is_gap}
        checked = {entry.slot.box for entry in self.entries if entry.keys is not None}
        for box in body - checked:  # someone else's, or already reported
            self.reading.claimed.update(box.span)
        for entry in self.entries:
            if entry.keys is None:
                entry.spot.claim()
        for box, axis in unnamed.items():
            hint = suggest(box.text, axis.headings)
            self._mismatch(
                f"each heading among its `{axis.key}`", f"{box.text!r}; {hint}", box.place
            )
        for axis, names in used.items():
            self._require_used(layout, axis, names, body)
        self._make_ids_distinct()
        self._resolve_means()
        self._find_gaps(lines_by_slot)
        for box in layout.boxes:  # the digits in a heading are part of its name
            if box not in body and (box.key in self._heading_parts or box in unnamed):
                self.reading.claimed.update(box.span)
        if not (self.mismatches or any(entry.keys is not None for entry in self.entries)):
            self._mismatch("a number to check", "none", self.stated.place("table"))

    def _key_lists(self, lines: tuple[Line, Line]) -> list[list[Heading | None]]:
        """The keys that each name over or beside a cell gives to its numbers."""
        pairs = zip(self.sides, lines, strict=True)
        return [axis.headings[name] for axis, line in pairs for name in line.names]

    def _add(self, slot: Slot, lines: tuple[Line, Line]) -> None:
        table, (row, column) = self.stated.claim, lines
        name = ".".join([table.id, *_slug(slot.headings)])[:195]
        if row.theirs or column.theirs:
            pieces = [Piece(spot, position) for position, spot in enumerate(slot.box.numbers)]
        else:
            key_lists = self._key_lists(lines)
            has_spread = any(keys and keys.spread for keys in chain([table], *key_lists))
            try:
                pieces = cells.pieces(slot, max(map(len, key_lists)), has_spread)
            except cells.Unreadable as error:
                return self._mismatch("one number for each set of keys", str(error), slot.box.place)
        for index, piece in enumerate(pieces):
            try:
                keys = cells.keys_of_cell(self.sides, lines, piece.position)
            except cells.Conflict as key:
                raise InputError(
                    f"{self.stated.place('table')}: the row {row.names[-1]!r} and the column "
                    f"{column.names[-1]!r} both give `{key}`; leave it to one of them"
                ) from None
            if keys is not None:
                keys = cells.claim_of(table, slot, piece, keys)
            part = max(index, piece.position)
            entry_id = f"{name}.{part + 1}" if part else name
            self.entries.append(TableNumber(entry_id, table.id, slot, piece, lines, keys))
            self._by_row[slot.row].append(self.entries[-1])

    def _find_gaps(self, lines_by_slot: dict[Slot, tuple[Line, Line]]) -> None:
        printed = {(entry.slot, entry.piece.position) for entry in self.entries}
        omitted, used = self.spec.omitted or [], set[str]()
        for slot, lines in lines_by_slot.items():
            row, column = lines
            headless = not column.names or (self.spec.rows and not row.names)
            if headless or row.unnamed or column.unnamed:
                continue
            # A cell with fewer numbers takes the first keys, unless a slash keeps their places.
            expected = max(map(len, self._key_lists(lines))) if "/" in slot.box.text else 0
            names = {*row.names, *column.names, *map(JOINT.join, product(row.names, column.names))}
            for position in range(1 if slot.is_gap else expected):
                if (slot, position) not in printed:
                    used |= names
                    if names.isdisjoint(omitted):
                        self._add_gap(slot, lines, position)
        for name in omitted:
            if name not in used:
                found = f"{name!r}; {suggest(name, sorted(used))}"
                place = self.stated.place("table", "omitted")
                self._mismatch("a cell with no number for each of `omitted`", found, place)

    def _add_gap(self, slot: Slot, lines: tuple[Line, Line], position: int) -> None:
        with suppress(cells.Conflict):
            if (keys := cells.keys_of_cell(self.sides, lines, position)) is None:
                return
            keys = cells.claim_of_gap(self.stated.claim, keys)
            name = JOINT.join(line.names[-1] for line in lines if line.names)
            piece = Piece(Spot(self.reading, slot.box.span), position)
            gap = TableNumber(name, self._id, slot, piece, lines, keys)
            if parts := keys.get("mean_of"):
                keys["mean_of"] = [self._part_id(gap, part) for part in parts]
            self.gaps.append(gap)

    def _require_used(self, layout: Layout, axis: Axis, used: set[str], body: set[Box]) -> None:
        """A name that gives keys must stand over a checked number. Any other need only be there."""
        boxes = {box.key: box for box in layout.boxes}
        for name, key_list in axis.headings.items():
            if name in used:
                continue
            rendered = plain(self.reading.render(name))
            heading = boxes.get(rendered) or boxes.get(plain(name))
            if heading and not any(keys and keys.resolved() for keys in key_list):
                continue
            others = [key for key, box in boxes.items() if box not in body]
            near = heading or next(map(boxes.get, get_close_matches(rendered, others, 1)), None)
            listed = self.stated.place("table", axis.key, name)
            self._mismatch(
                f"{name!r} among its {axis.key}, as {listed} says",
                "no number of yours with that heading" if heading else "no such heading",
                (near or layout.boxes[0]).place if layout.boxes else listed,
            )

    def _resolve_means(self) -> None:
        """Replace the row or column names in each `mean_of` with the ids of their cells."""
        for entry in list(self.entries):
            if not (entry.keys and (names := entry.keys.get("mean_of"))):
                continue
            parts = [self._part_id(entry, name) for name in names]
            if None in parts:
                found = f"none under {names[parts.index(None)]!r}"
                self._mismatch(
                    "one checked number for each part of a mean", found, entry.spot.place
                )
                self.entries.remove(entry)
                self._by_row[entry.slot.row].remove(entry)
            entry.keys["mean_of"] = parts

    def _part_id(self, mean: TableNumber, name: str) -> str | None:
        """The id of the one checked number that `name` stands for in a mean."""
        position = mean.piece.position
        over_rows = "mean_of" in (keys_of(self._rows, mean.lines[0], position) or ())
        ids: dict[Slot, str] = {}
        for entry in self.entries if over_rows else self._by_row[mean.slot.row]:
            slot, (row, column) = entry.slot, entry.lines
            if over_rows:
                matches = slot.column_headings == mean.slot.column_headings and name in row.names
            else:
                matches = slot.row == mean.slot.row and name in column.names
            if matches and entry.keys is not None and entry.piece.position == position:
                ids.setdefault(slot, entry.id)
        parts = list(ids)
        if len(parts) > 1 and over_rows:  # take the one in the mean's own group
            parts = [
                slot for slot in parts if slot.row_headings[:-1] == mean.slot.row_headings[:-1]
            ]
        elif len(parts) > 1:
            parts = [
                slot
                for slot in parts
                if slot.column_headings[:-1] == mean.slot.column_headings[:-1]
            ]
        return ids[parts[0]] if len(parts) == 1 else None

    def _make_ids_distinct(self) -> None:
        """Cells under the same headings say the same thing, so each needs an id of its own."""
        counts = Counter[str]()
        for entry in self.entries:
            counts[entry.id] += 1
            if counts[entry.id] > 1:
                entry.id += f"-{counts[entry.id]}"
