"""What no claim accounts for, in a document's marked sections and its bound tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from studylock.checks.manuscripts.anchors import words
from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import DIGITS, END, START
from studylock.checks.manuscripts.page import Unread
from studylock.specs.errors import Place, suggest


def marked(documents: Documents, reading: Reading) -> list[range]:
    return [range(each.start, each.end) for each in documents.ours(reading.page.sections)]


def is_marked(documents: Documents, spot: Spot) -> bool:
    return any(spot.span.stop - 1 in each for each in marked(documents, spot.reading))


def has_marked_text(documents: Documents, path: Path) -> bool:
    return all(
        any(
            reading.page.text[max(part.start, extent.start) : min(part.stop, extent.stop)].strip()
            for part in marked(documents, reading)
            for extent in reading.page.extents[path]
        )
        for reading in documents.reading(path)
    )


def unclaimed(reading: Reading, parts: Sequence[range], ignore: Sequence[str]) -> Iterator[Spot]:
    """Ask only once every claim has been looked up."""
    text, excused = reading.page.text, reading.claimed | reading.names
    for pattern in filter(None, (words(reading.render(each)) for each in ignore)):
        for found in re.finditer(START + pattern + END, text, re.IGNORECASE):
            excused.update(range(*found.span()))
    for part in parts:
        for found in DIGITS.finditer(text, part.start, part.stop):
            if not excused.issuperset(span := range(*found.span())):
                yield Spot(reading, span)


def unread(
    documents: Documents, reading: Reading, tables: Sequence[range], ignore: Sequence[str]
) -> Iterator[tuple[Place, str]]:
    """Markers that mark nothing, and markup that may print a number or change a claimed one."""
    page = reading.page
    yield from ((origin.place, problem) for origin, problem in page.faults)
    for section in page.sections:
        name = section.study
        if not documents.ours([section]) and name not in documents.studies:
            hint = suggest(str(name), sorted(documents.studies))
            yield section.origin.place, f"a marker for no study, {name!r}; {hint}"
    for each in page.unread:
        # A table's column types are read just before its first cell.
        in_table = any(table.start - 1 <= each.position <= table.stop for table in tables)
        matters = in_table or documents.ours(each.sections) or _touches_a_claim(reading, each)
        if matters and each.markup not in ignore:
            yield each.origin.place, f"that {each.markup} {each.why}"


def _touches_a_claim(reading: Reading, unread: Unread) -> bool:
    text, at = reading.page.text, unread.position
    before, after = at - 1 - (text[at - 1 : at] == " "), at + (text[at : at + 1] == " ")
    return before in reading.claimed or after in reading.claimed
