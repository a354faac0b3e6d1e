"""Finding a number by the words around it."""

import re
from collections.abc import Iterator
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
        for match in _matches(page.text, rendered, form):
            start, end = match.span("number")
            around = [section for section in page.sections if section.start < end <= section.end]
            digit = DIGITS.search(page.text, start, end)
            # Another study's section may use the same words for its own numbers.
            other_study = around and not documents.sections_of_study(around)
            in_name = digit and digit.start() in reading.names
            if page.is_in_file(end - 1, path) and not (other_study or in_name):
                first = start == match.start()
                number = whole_number(page.text, start, form, in_our_units, first)
                yield Spot(reading, number, range(*match.span()))

    if form:
        return list(spots_in(form))
    candidates = []
    for form in LONGEST_FIRST:
        spots = list(spots_in(form))
        if spots and (form == "number" or Printed.try_parse(spots[0].text)):
            candidates.append(spots)
    return min(candidates, key=lambda spots: spots[0].first_digit, default=[])


def _matches(text: str, rendered: str, form: str) -> Iterator[re.Match[str]]:
    """For speed, an anchor that starts with a word is tried only where that word occurs."""
    first_word = re.match(r"[\s|*_^]*([A-Za-z0-9]+)", rendered)
    places = _places(text, first_word[1]) if first_word else None
    lead = rendered.partition("\ue000")[0]
    if places and "\ue001" not in lead:
        places = _before_a_number(text, places, lead, form)
    if places == [] or not (pattern := _anchor(rendered, form)):
        return
    if places is None:
        yield from pattern.finditer(text)
    end = 0
    for place in places or ():
        if place >= end and (match := pattern.match(text, place)):
            end = match.end()
            yield match


def _before_a_number(text: str, places: list[int], lead: str, form: str) -> list[int]:
    """A whole pattern is slow to compile, so rule a form out by its parts."""
    leading = re.compile(words(lead) + GAP, re.IGNORECASE)
    number = re.compile(FORMS[form], re.IGNORECASE)
    return [
        match.start()
        for match in filter(None, (leading.match(text, place) for place in places))
        # The words may have taken the number's sign for their own dash.
        if any(number.match(text, start) for start in range(match.start(), match.end() + 1))
    ]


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


def _anchor(rendered: str, form: str) -> re.Pattern[str] | None:
    slots = {"\ue000": f"(?P<number>{FORMS[form]})", "\ue001": f"(?:{ANY_FORM})"}
    parts = [
        START + slots[part] + END if part in slots else words(part)
        for part in re.split("([\ue000\ue001])", rendered)
    ]
    once = rendered.count("\ue000") == 1
    return re.compile(GAP.join(filter(None, parts)), re.IGNORECASE) if once else None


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
