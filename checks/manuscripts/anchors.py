"""Finding a number by the words around it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import DIGITS, END, LONGEST_FIRST, START, whole_number
from studylock.specs.printed import FORMS, Printed

_WHOLE = "|".join(FORMS[form] for form in ("interval", "ratio", "range", "number"))
ANY_FORM = FORMS["spread"], FORMS["bound"], _WHOLE  # an anchor may have the ± among its own words
LONGEST_NUMBER = 300  # characters, with its interval and its words
SLOTS = {"{}": "\ue000", "{_}": "\ue001"}  # characters that no markup touches
GAP = r"[\s|*_^]*+"
_GAP = re.compile(GAP)
DASHES = "-–—−"
Fit = tuple[range, tuple[int, int]]
"""All that an anchor fits, and where its number starts and ends."""


def at_anchor(
    documents: Documents,
    reading: Reading,
    path: Path,
    anchor: str,
    form: str | None = None,
    in_our_units: bool = True,
) -> list[Spot]:
    """Every number that the anchor matches. With no `form`, the first match sets it."""
    slotted = re.sub(r"\{_?\}", lambda slot: SLOTS[slot[0]], anchor)
    page, rendered = reading.page, reading.render(slotted)
    if not rendered.strip("\ue000\ue001 \n"):  # "> {}" is no quotation
        rendered = slotted

    def spots_in(form: str) -> Iterator[Spot]:
        for fitted, (start, end) in _fits(page.text, rendered, form):
            around = [section for section in page.sections if section.start < end <= section.end]
            digit = DIGITS.search(page.text, start, end)
            # Another study's section may use the same words for its own numbers.
            other_study = around and not documents.sections_of_study(around)
            in_name = digit and digit.start() in reading.names
            if page.is_in_file(end - 1, path) and not (other_study or in_name):
                first = start == fitted.start
                number = whole_number(page.text, start, form, in_our_units, first)
                yield Spot(reading, number, fitted)

    if form:
        return list(spots_in(form))
    candidates = []
    for form in LONGEST_FIRST:
        spots = list(spots_in(form))
        if spots and (form == "number" or Printed.try_parse(spots[0].text)):
            candidates.append(spots)
    return min(candidates, key=lambda spots: spots[0].first_digit, default=[])


class _Part(NamedTuple):
    """Some words of an anchor, or a slot. One pattern for a whole anchor is slow to compile."""

    patterns: tuple[re.Pattern[str], ...]
    border: re.Pattern[str]
    """What must hold where it ends."""
    may_give_back: bool
    """As a number may its unit, and words a dash that is the number's sign."""

    def ends(self, text: str, start: int) -> Iterator[int]:
        for pattern in self.patterns:
            match = pattern.match(text, start)
            while match:
                if self.border.match(text, match.end()):
                    yield match.end()
                match = pattern.match(text, start, match.end() - 1) if self.may_give_back else None


@lru_cache(4096)
def _part(text: str, form: str = "") -> _Part:
    if text in SLOTS.values():
        forms = [FORMS[form]] if form else ANY_FORM
        patterns = (re.compile(f"{START}(?:{one})", re.IGNORECASE) for one in forms)
        return _Part(tuple(patterns), re.compile(END), bool(form))
    return _Part((re.compile(words(text), re.IGNORECASE),), re.compile(""), text[-1] in DASHES)


def _fits(text: str, rendered: str, form: str) -> Iterator[Fit]:
    pieces = [piece.strip() for piece in re.split("([\ue000\ue001])", rendered) if words(piece)]
    if pieces.count("\ue000") != 1:
        return
    parts = [_part(piece, form if piece == "\ue000" else "") for piece in pieces]
    end = 0
    for start in _starts(text, pieces):
        if start >= end and (spans := _spans(text, start, parts)):
            end = spans[-1][1]
            yield range(start, end), spans[pieces.index("\ue000")]


def _spans(text: str, start: int, parts: list[_Part]) -> list[tuple[int, int]] | None:
    """Where each part stands, if they follow each other from `start`."""
    for end in parts[0].ends(text, start):
        if not parts[1:]:
            return [(start, end)]
        gap = _GAP.match(text, end)
        if gap and (rest := _spans(text, gap.end(), parts[1:])):
            return [(start, end), *rest]
    return None


def _starts(text: str, pieces: list[str]) -> list[int]:
    """For speed, an anchor is tried only at its first word, or at the numbers just before it."""
    index = next((at for at, piece in enumerate(pieces) if piece not in SLOTS.values()), None)
    if index is None:
        return _numbers(text)
    if word := re.match(r"[\s|*_^]*([A-Za-z0-9]+)", pieces[index]):
        places = _places(text, word[1])
    else:
        pattern = re.compile(f"(?={words(pieces[index])})", re.IGNORECASE)
        places = [match.start() for match in pattern.finditer(text)]
    if not index:
        return places
    numbers, pattern = _numbers(text), _part(pieces[index]).patterns[0]
    near = (
        numbers[bisect_left(numbers, place - index * LONGEST_NUMBER) : bisect_left(numbers, place)]
        for place in places
        if pattern.match(text, place)
    )
    return sorted(set().union(*near))


@lru_cache(4)
def _numbers(text: str) -> list[int]:
    """Every position at which a number may start."""
    pattern = re.compile(f"{START}(?={FORMS['bound']}|{FORMS['number']})", re.IGNORECASE)
    return [match.start() for match in pattern.finditer(text)]


@lru_cache(64)
def _places(text: str, word: str) -> list[int]:
    """Every position of `word` in `text`, in any letter case."""
    lowered, word, places = _lowered(text), word.lower(), [-1]
    while (place := lowered.find(word, places[-1] + 1)) >= 0:
        places.append(place)
    return places[1:]


@lru_cache(4)
def _lowered(text: str) -> str:
    """Lower case of the same length. To `re`, these four are ASCII letters in another case."""
    return text.translate({0x130: "i", 0x131: "i", 0x17F: "s", 0x212A: "k"}).lower()


def words(rendered: str) -> str:
    """A pattern to which spaces, cell borders and the kind of a dash make no difference."""
    chunks = re.findall(r"[^\s|*_^]+", rendered)
    if not chunks:
        return ""
    dashes = f"[{DASHES}]+"
    pattern = GAP.join(dashes.join(map(re.escape, re.split(dashes, chunk))) for chunk in chunks)
    return _boundary(chunks[0][0], "(?<!{})") + pattern + _boundary(chunks[-1][-1], "(?!{})")


def _boundary(character: str, guard: str) -> str:
    """A letter or a digit at the end of a pattern must not be part of a longer word."""
    if not (character.isascii() and character.isalnum()):
        return ""
    return guard.format("[A-Za-z0-9]" if character.isdigit() else "[A-Za-z]")


def is_under(spot: Spot, header: str) -> bool:
    """Whether these words come earlier in the same table, or else in the same paragraph."""
    page, position = spot.reading.page, spot.span.start
    text, table = page.text, page.table_at(position)
    start = table.start if table else text.rfind("\n\n", 0, position) + 1
    pattern = words(spot.reading.render(header))
    if not pattern:
        return False
    matches = list(re.compile(pattern, re.IGNORECASE).finditer(text, start, position))
    if not (table and table.rows):
        return bool(matches)
    # A number to the left of the header stands in some other column.
    return any(table.column_at(match.start()) <= table.column_at(position) for match in matches)
