"""What no claim accounts for, in a document's marked sections and its bound tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from studylock.checks.manuscripts.anchors import words
from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import DIGITS, END, START
from studylock.specs.errors import Place, suggest


def marked(documents: Documents, reading: Reading) -> list[range]:
    return [
        range(section.start, section.end)
        for section in documents.sections_of_study(reading.page.sections)
    ]


def is_marked(documents: Documents, spot: Spot) -> bool:
    return any(spot.span.stop - 1 in part for part in marked(documents, spot.reading))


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
    """The numbers in `parts` that no claim covers. Call it after every claim is looked up."""
    text, excused = reading.page.text, reading.claimed | reading.names
    for pattern in filter(None, (words(reading.render(phrase)) for phrase in ignore)):
        for match in re.finditer(START + pattern + END, text, re.IGNORECASE):
            excused.update(range(*match.span()))
    for part in parts:
        for digits in DIGITS.finditer(text, part.start, part.stop):
            if not excused.issuperset(span := range(*digits.span())):
                yield Spot(reading, span)


def unread(
    documents: Documents, reading: Reading, tables: Sequence[range], ignore: Sequence[str]
) -> Iterator[tuple[Place, str]]:
    """Markers that mark nothing, and markup that may print a number or change a claimed one."""
    page = reading.page
    yield from ((origin.place, problem) for origin, problem in page.faults)
    for section in page.sections:
        name = section.study
        if not documents.sections_of_study([section]) and name not in documents.studies:
            hint = suggest(str(name), sorted(documents.studies))
            yield section.origin.place, f"a marker for no study, {name!r}; {hint}"
    for unknown in page.unread:
        position = unknown.position
        # A table's column types are read just before its first cell.
        in_table = any(table.start - 1 <= position <= table.stop for table in tables)
        matters = (
            in_table
            or documents.sections_of_study(unknown.sections)
            or _touches_claim(reading, position)
        )
        if matters and unknown.markup not in ignore:
            yield unknown.origin.place, f"that {unknown.markup} {unknown.why}"


def _touches_claim(reading: Reading, position: int) -> bool:
    """Whether a claimed number is next to `position`, or one space away."""
    text = reading.page.text
    before = position - 2 if text.endswith(" ", 0, position) else position - 1
    after = position + 1 if text.startswith(" ", position) else position
    return before in reading.claimed or after in reading.claimed
