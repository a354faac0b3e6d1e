"""A claim for each number in a cell, from the keys of its table, its row and its column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.headings import Axis, Line
from studylock.checks.manuscripts.layout import Slot
from studylock.specs.claims import Heading, TableClaim
from studylock.specs.printed import FORMS, Printed

Keys = dict[str, Any]
UNIT = re.compile(r"[(\[,]\s*(?:in )?(%|ms|s|pp)\s*[↑↓]?\s*[)\]]|(%)\s*[↑↓]?$")
SIZE = re.compile(r"\(\s*n\s*=\s*([0-9][0-9,\u2009 ]{0,40})\)", re.IGNORECASE)
FALLS = ("↓", "▼", "▽", "⇓")
OF_A_MEAN = ("mean_of", "percent", "spread", "status", "expect", "note")


class Unreadable(ValueError):
    """A cell does not have the numbers that its headings give keys for."""


class Conflict(ValueError):
    """A row and a column give one key different values."""


@dataclass(frozen=True)
class Piece:
    spot: Spot
    position: int
    """In its headings' lists of keys."""
    is_spread: bool = False


def pieces(slot: Slot, expected: int, has_spread: bool) -> list[Piece]:
    """The numbers of a cell whose headings give so many sets of keys."""
    box, found = slot.box, slot.box.numbers
    headings = " ".join(each.text for each in (*slot.beside, *slot.over)).casefold()
    if not found or any(word.casefold() not in headings for word in box.words):
        raise Unreadable(f"{box.text!r:.60}, whose words nothing checks; for no number, put a dash")
    if len(found) < expected:  # as in 78 / 85, which is no count out of n here
        found = box.read_as(("interval", "spread", "bound", "number"))
    parsed = [Printed.reads(each.text) for each in found]
    if None in parsed:
        raise Unreadable(
            f"{found[parsed.index(None)].text!r:.60}, which is no number that can be read"
        )
    forms = sorted(each.form for each in parsed if each)
    seen = Spot(box.reading, box.span).seen
    if expected == 1 and forms == ["number", "ratio"]:
        return [Piece(each, 0) for each in found]
    if expected == 1 and forms == ["number", "number"] and has_spread and "/" not in seen:
        return [Piece(found[0], 0), Piece(found[1], 0, True)]
    if len(found) == expected or (len(found) < expected and "/" not in seen):
        return [Piece(each, position) for position, each in enumerate(found)]
    positions = [seen.count("/", 0, each.span.start - box.span.start) for each in found]
    if seen.count("/") + 1 == expected and len(set(positions)) == len(found):  # as in – / 0.85
        return [Piece(*each) for each in zip(found, positions, strict=True)]
    raise Unreadable(
        f"{len(found)} in {box.text!r:.60}; give its heading a list of keys, "
        "or `spread: sd` if the second is the spread"
    )


def keys_of(side: Axis, line: Line, position: int) -> Keys | None:
    """An inner heading overrules an outer one. None is for someone else's number."""
    said: list[Heading | None] = side.said(line, position)
    keys: Keys = {}
    for each in filter(None, said):
        keys = _merged(keys, each.resolved("bold"))
    return None if line.theirs or None in said else keys


def _merged(first: Keys, second: Keys) -> Keys:
    where = first.get("where", {}) | second.get("where", {})
    return first | second | ({"where": where} if where else {})


def _values(keys: Keys) -> Iterator[tuple[str, Any]]:
    yield from ((f"where.{name}", value) for name, value in keys.get("where", {}).items())
    yield from (each for each in keys.items() if each[0] not in ("where", "note"))


def _require_no_conflict(row: Keys, column: Keys) -> None:
    given = dict(_values(row))
    for name, value in _values(column):
        if given.get(name, value) != value:
            raise Conflict(name)


def claim_of_gap(table: TableClaim, row: Keys, column: Keys) -> Keys:
    """It asks for the number that the cell would have."""
    _require_no_conflict(row, column)
    keys = _merged(table.resolved("id", "table"), _merged(row, column))
    wanted = OF_A_MEAN if "mean_of" in keys else keys.keys() - {"interval", "n"}
    return {name: keys[name] for name in keys if name in wanted and name != "spread"} | {
        "digits": 4
    }


def claim_of(table: TableClaim, slot: Slot, piece: Piece, row: Keys, column: Keys) -> Keys:
    _require_no_conflict(row, column)
    own, shared = _merged(row, column), table.resolved("id", "table")
    text, headings = piece.spot.text, [box.text for box in (*slot.beside, *slot.over)]
    before = slot.box.reading.page.text[slot.box.span.start : piece.spot.span.start]
    text = "-" * (before.rstrip().endswith(FALLS) and text[0] not in "-−–+") + text
    printed = Printed.parse(text)
    # The table's own `spread` is for the cells that have one.
    if printed.form != "spread" and not piece.is_spread:
        shared.pop("spread", None)
        if piece.spot is slot.box.numbers[0] and len(slot.box.numbers) == 2:
            own.pop("spread", None)
    keys = _merged(shared, own)
    sizes = [found[1] for each in headings if (found := SIZE.search(each))]
    if sizes and not ({"n", "across", "minus", "over"} & keys.keys()):
        keys["n"] = min(int(re.sub(r"\D", "", each)) for each in sizes)
    units = [found[1] or found[2] for each in headings if (found := UNIT.search(each))]
    if units and not printed.numbers[0].unit and printed.form != "ratio":
        if units[-1] in ("%", "pp"):
            keys.setdefault("percent", True)
        else:
            text = re.sub(FORMS["number"], rf"\g<0> {units[-1]}", text, count=1)
    if printed.form != "interval":
        keys.pop("interval", None)
    if printed.form == "ratio":
        keys.pop("percent", None)
    if "mean_of" in keys:
        keys = {name: value for name, value in keys.items() if name in OF_A_MEAN}
    return keys | {"printed": text}
