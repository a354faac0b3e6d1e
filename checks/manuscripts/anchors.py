"""Finding a number by the words around it."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import DIGITS, END, LONGEST_FIRST, START, whole_number
from studylock.specs.printed import FORMS, Printed

_WHOLE = "|".join(FORMS[form] for form in ("interval", "ratio", "range", "number"))
# An anchor may have the ± among its own words.
ANY_FORM = f"(?>{FORMS['spread']})|(?>{FORMS['bound']})|(?>{_WHOLE})"
SLOTS = {"{}": "\ue000", "{_}": "\ue001"}  # characters that no markup touches
GAP = r"[\s|*_^]*+"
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


def _fits(text: str, rendered: str, form: str) -> Iterator[Fit]:
    """For speed, an anchor that starts with a word is tried only where that word occurs."""
    if rendered.count("\ue000") != 1:
        return
    if not (first_word := re.match(r"[\s|*_^]*([A-Za-z0-9]+)", rendered)):
        yield from map(_as_fit, _anchor(rendered, form).finditer(text))
        return
    end, fit_at = 0, _fitting(text, rendered, form)
    for place in _places(text, first_word[1]):
        if place >= end and (fit := fit_at(place)):
            end = fit[0].stop
            yield fit


def _fitting(text: str, rendered: str, form: str) -> Callable[[int], Fit | None]:
    """A whole pattern is slow to compile, so it is tried only where its parts leave a doubt."""

    def as_a_whole(place: int) -> Fit | None:
        match = _anchor(rendered, form).match(text, place)
        return _as_fit(match) if match else None

    if "\ue001" in rendered:
        return as_a_whole
    lead, tail = map(words, rendered.split("\ue000"))
    leading, number, trailing = (
        re.compile(part, re.IGNORECASE)
        for part in (lead + GAP, f"{START}(?:{FORMS[form]}){END}", tail and GAP + tail)
    )

    def by_parts(place: int) -> Fit | None:
        if not (before := leading.match(text, place)):
            return None
        found = number.match(text, before.end())
        if found and (after := trailing.match(text, found.end())):
            return range(place, after.end()), found.span()
        # The words may have taken the number's sign, or the number a unit of theirs.
        is_near = any(number.match(text, start) for start in range(place, before.end() + 1))
        return as_a_whole(place) if is_near else None

    return by_parts


def _as_fit(match: re.Match[str]) -> Fit:
    return range(*match.span()), match.span("number")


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


@lru_cache(8)
def _anchor(rendered: str, form: str) -> re.Pattern[str]:
    slots = {"\ue000": f"(?P<number>{FORMS[form]})", "\ue001": f"(?:{ANY_FORM})"}
    parts = [
        START + slots[part] + END if part in slots else words(part)
        for part in re.split("([\ue000\ue001])", rendered)
    ]
    return re.compile(GAP.join(filter(None, parts)), re.IGNORECASE)


def words(rendered: str) -> str:
    """A pattern to which spaces, cell borders and the kind of a dash make no difference."""
    chunks = re.findall(r"[^\s|*_^]+", rendered)
    if not chunks:
        return ""
    dashes = "[-–—−]+"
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
