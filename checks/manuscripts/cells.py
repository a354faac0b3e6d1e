"""A claim for each number in a cell, from the keys of its table, its row and its column."""

import re
from dataclasses import dataclass
from typing import Any

from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.headings import Axis, Line
from studylock.checks.manuscripts.layout import HIGH, LOW, Slot
from studylock.checks.manuscripts.numbers import bounds_in
from studylock.specs.claims import TableClaim
from studylock.specs.printed import FORMS, Printed

Keys = dict[str, Any]
UNIT = re.compile(
    r"[(\[,]\s*(?:in )?(%|ms|s|pp|p\.p\.|pts|points)\s*[↑↓]?\s*[)\]]|(?<!\.5)(%)\s*[↑↓]?$"
)
SIZE = re.compile(r"\(\s*n\s*=\s*([0-9][0-9,\u2009 ]{0,40})\)", re.IGNORECASE)
MEAN_KEYS = ("mean_of", "percent", "spread", "status", "expect", "note")


class Unreadable(ValueError):
    """A cell does not have the numbers that its headings give keys for."""


class Conflict(ValueError):
    """A row and a column give one key different values."""


@dataclass(frozen=True)
class Piece:
    """One of the numbers in a cell."""

    spot: Spot
    position: int
    """Its index in its headings' lists of keys."""
    is_spread: bool = False
    says: tuple[tuple[str, str], ...] = ()
    """The keys that follow from an interval's heading."""


def pieces(slot: Slot, expected: int, has_spread: bool) -> list[Piece]:
    """The numbers of a cell whose headings give `expected` sets of keys."""
    box, spots = slot.box, slot.box.numbers
    headings = " ".join(heading.text for heading in slot.headings).casefold()
    if not spots or any(word.casefold() not in headings for word in box.words):
        raise Unreadable(f"{box.text!r:.60}, whose words nothing checks; for no number, put a dash")
    if expected == 1 and not has_spread and (ends := _ends_of_interval(slot)):
        return ends
    if len(spots) < expected:  # as in 78 / 85, which is no count out of n here
        spots = box.read_as(("interval", "spread", "bound", "number"))
    forms = []
    for spot in spots:
        if not (printed := Printed.try_parse(spot.text)):
            raise Unreadable(f"{spot.text!r:.60}, which is no number that can be read")
        forms.append(printed.form)
    slashes = box.text.count("/")
    if expected == 1 and sorted(forms) == ["number", "ratio"]:
        return [Piece(spot, 0) for spot in spots]
    if expected == 1 and forms == ["number", "number"] and has_spread and not slashes:
        return [Piece(spots[0], 0), Piece(spots[1], 0, is_spread=True)]
    if len(spots) == expected or (len(spots) < expected and not slashes):
        return [Piece(spot, position) for position, spot in enumerate(spots)]
    positions = [box.raw_text.count("/", 0, spot.span.start - box.span.start) for spot in spots]
    if slashes + 1 == expected and len(set(positions)) == len(spots):  # as in – / 0.85
        return list(map(Piece, spots, positions))
    raise Unreadable(
        f"{len(spots)} in {box.text!r:.60}; give its heading a list of keys, "
        "or `spread: sd` if the second is the spread"
    )


def _ends_of_interval(slot: Slot) -> list[Piece]:
    """In a row or a column that is headed only by words such as "95% CI"."""
    box, named = slot.box, " ".join(box.text for box in slot.headings if box.names_interval)
    if not named:
        return []
    if spans := bounds_in(box.reading.page.text, box.span):
        ends = zip(spans, ("low", "high"), strict=True)
        return [Piece(Spot(box.reading, span), 0, says=(("bound", end),)) for span, end in ends]
    if len(box.numbers) > 1 or not re.fullmatch(
        FORMS["number"], box.numbers[0].text, re.IGNORECASE
    ):
        return []
    if end := re.search(rf"(?i)(?<![a-z0-9])(?:(low|{LOW})|upper|high|{HIGH})", named):
        return [Piece(box.numbers[0], 0, says=(("bound", "low" if end[1] else "high"),))]
    return [Piece(box.numbers[0], 0, True, (("spread", "half_width"),))]


def keys_of(axis: Axis, line: Line, position: int) -> Keys | None:
    """A row's or a column's keys, inner headings winning. None for someone else's number."""
    headings = axis.headings_at(line, position)
    keys: Keys = {}
    for heading in filter(None, headings):
        keys = _merged(keys, heading.resolved("bold"))
    return None if line.theirs or None in headings else keys


def _merged(first: Keys, second: Keys) -> Keys:
    where = first.get("where", {}) | second.get("where", {})
    return first | second | ({"where": where} if where else {})


def _flattened(keys: Keys) -> Keys:
    where = {f"where.{name}": value for name, value in keys.get("where", {}).items()}
    return where | {name: value for name, value in keys.items() if name not in ("where", "note")}


def keys_of_cell(axes: tuple[Axis, Axis], lines: tuple[Line, Line], position: int) -> Keys | None:
    """The keys of a row and a column together. None for someone else's number."""
    row, column = keys_of(axes[0], lines[0], position), keys_of(axes[1], lines[1], position)
    if row is None or column is None:
        return None
    from_row = _flattened(row)
    for name, value in _flattened(column).items():
        if from_row.get(name, value) != value:
            raise Conflict(name)
    return _merged(row, column)


def claim_of_gap(table: TableClaim, cell_keys: Keys) -> Keys:
    """The keys that ask for the number that an empty cell would have."""
    keys = _merged(table.resolved("id", "table"), cell_keys)
    wanted = MEAN_KEYS if "mean_of" in keys else keys.keys() - {"interval", "bound", "n"}
    kept = {name: value for name, value in keys.items() if name in wanted and name != "spread"}
    return kept | {"digits": 4}


def _is_closed_form(keys: Keys) -> bool:
    """Whether a stated interval has a half-width that can be worked out again."""
    return "draws" not in keys.get("interval", {})


def claim_of(table: TableClaim, slot: Slot, piece: Piece, cell_keys: Keys) -> Keys:
    table_keys = table.resolved("id", "table")
    text, headings = piece.spot.text, [box.text for box in slot.headings]
    printed = Printed.parse(text)
    # The table's own `spread` is for the cells that have one.
    if printed.form != "spread" and not piece.is_spread:
        table_keys.pop("spread", None)
        if piece.spot is slot.box.numbers[0] and len(slot.box.numbers) == 2:
            cell_keys.pop("spread", None)
    keys = _merged(table_keys, cell_keys) | dict(piece.says)
    sizes = [match[1] for match in map(SIZE.search, headings) if match]
    if sizes and not ({"n", "across", "minus", "over"} & keys.keys()):
        keys["n"] = min(int(re.sub(r"\D", "", size)) for size in sizes)
    units = [match[1] or match[2] for match in map(UNIT.search, headings) if match]
    if units and not printed.numbers[0].unit and printed.form != "ratio":
        if units[-1] == "%":
            keys.setdefault("percent", True)
        else:
            text = re.sub(FORMS["number"], rf"\g<0> {units[-1]}", text, count=1)
    is_half_width = keys.get("spread", "half_width") == "half_width"
    has_spread = printed.form == "spread" or piece.is_spread
    is_of_interval = printed.form == "interval" or "bound" in keys
    if not (is_of_interval or (has_spread and is_half_width and _is_closed_form(keys))):
        keys.pop("interval", None)
    if printed.form == "ratio":
        keys.pop("percent", None)
    if "mean_of" in keys:
        keys = {name: value for name, value in keys.items() if name in MEAN_KEYS}
    return keys | {"printed": text}
