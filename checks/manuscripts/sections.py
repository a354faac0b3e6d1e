"""What no claim accounts for, in a document's marked sections and its bound tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from studylock.checks.manuscripts.anchors import words
from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import DIGITS, END, START, is_a_result
from studylock.checks.manuscripts.page import UNDEFINED, Grid, Page
from studylock.checks.manuscripts.pdf.comparing import Comparison
from studylock.specs.errors import Place, suggest

LABEL = re.compile(
    r"\s*(?:Supplementary\s+)?Tab(?:le|\.)\s*[A-Z]?[0-9]+(?:\.[0-9]+)?", re.IGNORECASE
)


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


def excused(reading: Reading, phrases: Sequence[str], within: range) -> set[int]:
    """The positions of some phrases."""
    patterns = filter(None, (words(reading.render(phrase)) for phrase in phrases))
    return {
        position
        for pattern in patterns
        for match in re.compile(START + pattern + END, re.IGNORECASE).finditer(
            reading.page.text, within.start, within.stop
        )
        for position in range(*match.span())
    }


def unclaimed(reading: Reading, parts: Sequence[range], ignore: Sequence[str]) -> Iterator[Spot]:
    """The numbers in `parts` that no claim covers. Call it after every claim is looked up."""
    text = reading.page.text
    covered = reading.claimed | reading.names | excused(reading, ignore, range(len(text)))
    for part in parts:
        for digits in DIGITS.finditer(text, part.start, part.stop):
            if covered.issuperset(span := range(*digits.span())):
                continue
            if is_a_result(text, span) or not reading.page.is_apparatus(span.start):
                yield Spot(reading, span)


def results_outside(reading: Reading, ignore: Sequence[str]) -> list[Spot]:
    """The unclaimed numbers that look like results, in no study's section."""
    page = reading.page
    numbers = unclaimed(reading, [range(page.length)], ignore)
    return [
        spot
        for spot in numbers
        if is_a_result(page.text, spot.span)
        and not any(section.start <= spot.span.start < section.end for section in page.sections)
    ]


def in_caption(page: Page, grid: Grid) -> list[range]:
    """A table's caption, less its own "Table 1"."""
    spans = []
    for span in page.caption_spans(grid):
        label = LABEL.match(page.text, span.start, span.stop)
        spans.append(range(label.end() if label else span.start, span.stop))
    return spans


def label_of(page: Page, grid: Grid) -> set[int]:
    """The positions of its own "Table 1"."""
    return set[int]().union(*page.caption_spans(grid)).difference(*in_caption(page, grid))


def unread(
    documents: Documents,
    reading: Reading,
    tables: Sequence[range],
    ignore: Sequence[str],
    pdf: Comparison | None,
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
        is_publishers = unknown.why == UNDEFINED and page.is_apparatus(position)
        is_marked = documents.sections_of_study(unknown.sections) and not is_publishers
        matters = in_table or is_marked or _touches_claim(reading, position)
        if (
            matters
            and unknown.markup not in ignore
            and not (pdf and pdf.prints_no_number_at(unknown))
        ):
            yield unknown.origin.place, f"that {unknown.markup} {unknown.why}"


def _touches_claim(reading: Reading, position: int) -> bool:
    """Whether no more than blanks part `position` from a claimed number."""
    text = reading.page.text
    before, after = text[max(0, position - 8) : position], text[position : position + 8]
    last = position - 1 - (len(before) - len(before.rstrip(" \u2009")))
    first = position + len(after) - len(after.lstrip(" \u2009"))
    return last in reading.claimed or first in reading.claimed
