"""Finding a number by the words around it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import DIGITS, END, LONGEST_FIRST, START, whole_number
from studylock.specs.claims import Claim
from studylock.specs.printed import FORMS, Printed

_WHOLE = "|".join(FORMS[form] for form in ("interval", "ratio", "range", "number"))
# An anchor may have the ± among its own words.
ANY_FORM = f"(?>{FORMS['spread']})|(?>{FORMS['bound']})|(?>{_WHOLE})"
SLOTS = {"{}": "\ue000", "{_}": "\ue001"}  # characters that no markup touches
GAP = r"[\s|*_^]*+"


def at_anchor(documents: Documents, reading: Reading, path: Path, claim: Claim) -> list[Spot]:
    """Each place that fits. With no `printed`, the first of them says which form to look for."""
    if claim.parsed:
        return list(_fitting(documents, reading, path, claim, claim.parsed.form))
    found = [
        (spots[0].first_digit, rank, spots)
        for rank, form in enumerate(LONGEST_FIRST)
        if (spots := list(_fitting(documents, reading, path, claim, form)))
        and (form == "number" or Printed.reads(spots[0].text))
    ]
    return min(found)[2] if found else []


def _fitting(
    documents: Documents, reading: Reading, path: Path, claim: Claim, form: str
) -> Iterator[Spot]:
    assert claim.anchor
    page, seen = reading.page, _seen(reading, claim.anchor.text)
    for found in _matches(page.text, seen, form):
        start, end = found.span("number")
        around = [each for each in page.sections if each.start < end <= each.end]
        digit = DIGITS.search(page.text, start, end)
        # Another study's section may use the same words for its own numbers.
        theirs = around and not documents.ours(around)
        named = digit and digit.start() in reading.names
        if any(end - 1 in each for each in page.extents[path]) and not (theirs or named):
            first = start == found.start()
            yield Spot(reading, whole_number(page.text, start, form, not claim.sql, first))


def _seen(reading: Reading, text: str) -> str:
    slotted = re.sub(r"\{_?\}", lambda found: SLOTS[found[0]], text)
    seen = reading.render(slotted)
    return seen if seen.strip("\ue000\ue001 \n") else slotted  # "> {}" is no quotation


def _matches(text: str, seen: str, form: str) -> Iterator[re.Match[str]]:
    """To try the whole pattern at every place of a long text would take far longer."""
    start = re.match(r"[\s|*_^]*([A-Za-z0-9]*)", seen)
    places, end = _places(text, start[1]) if start and start[1] else None, 0
    if places and "\ue001" not in (lead := seen.partition("\ue000")[0]):
        places = _before_a_number(text, places, lead, form)
    if places == [] or not (pattern := _anchor(seen, form)):
        return
    if places is None:
        yield from pattern.finditer(text)
    for place in places or ():
        if place >= end and (found := pattern.match(text, place)):
            end = found.end()
            yield found


def _before_a_number(text: str, places: list[int], lead: str, form: str) -> list[int]:
    """A whole pattern is slow to compile, so rule a form out by its parts."""
    leading, number = (re.compile(each, re.IGNORECASE) for each in (words(lead) + GAP, FORMS[form]))
    return [
        found.start()
        for found in filter(None, (leading.match(text, place) for place in places))
        # The words may have taken the number's sign for their own dash.
        if any(number.match(text, at) for at in range(found.start(), found.end() + 1))
    ]


@lru_cache(64)
def _places(text: str, word: str) -> list[int]:
    """Where it stands, in any letter case."""
    lowered, word, found = _lowered(text), word.lower(), [-1]
    while (place := lowered.find(word, found[-1] + 1)) >= 0:
        found.append(place)
    return found[1:]


@lru_cache(4)
def _lowered(text: str) -> str:
    """With each character in its place. To `re`, these four are ASCII letters in another case."""
    return text.translate({0x130: "i", 0x131: "i", 0x17F: "s", 0x212A: "k"}).lower()


def _anchor(seen: str, form: str) -> re.Pattern[str] | None:
    slots = {"\ue000": f"(?P<number>{FORMS[form]})", "\ue001": f"(?:{ANY_FORM})"}
    parts = [
        START + slots[part] + END if part in slots else words(part)
        for part in re.split("([\ue000\ue001])", seen)
    ]
    once = seen.count("\ue000") == 1
    return re.compile(GAP.join(filter(None, parts)), re.IGNORECASE) if once else None


def words(seen: str) -> str:
    """A pattern to which spaces, cell borders and the kind of a dash make no difference."""
    found = re.findall(r"[^\s|*_^]+", seen)
    pattern = GAP.join("[-–—−]+".join(map(re.escape, re.split("[-–—−]+", each))) for each in found)
    # A letter or a digit at either end must not be part of a longer word.
    first, last = (found[0][0], found[-1][-1]) if found else ("", "")
    return _edge(first, "(?<!{})") + pattern + _edge(last, "(?!{})")


def _edge(character: str, guard: str) -> str:
    if not (character.isascii() and character.isalnum()):
        return ""
    return guard.format("[A-Za-z0-9]" if character.isdigit() else "[A-Za-z]")


def is_under(spot: Spot, header: str) -> bool:
    """Whether these words come earlier in the same table, or else in the same paragraph."""
    page, position = spot.reading.page, spot.span.start
    text, table = page.text, page.table_at(position)
    start = table.start if table else text.rfind("\n\n", 0, position) + 1
    pattern = words(spot.reading.render(header))
    found = [*re.compile(pattern, re.IGNORECASE).finditer(text, start, position)] if pattern else []
    if not (table and table.rows):
        return bool(found)
    # A number to the left of the header stands in some other column.
    return any(
        (table.column_at(each.start()) or 0) <= (table.column_at(position) or 0) for each in found
    )
