"""Drafting an anchor for each unclaimed number in a manuscript's prose."""

import re
from collections.abc import Iterator
from pathlib import Path

from studylock.checks.manuscripts import sections
from studylock.checks.manuscripts.anchors import at_anchor
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import spans_of_numbers

WORDS = (2, 4, 8)  # on each side, until the anchor fits one place only
RESULT = re.compile(r"[0-9]\.[0-9]|%|±")


def unclaimed_numbers(
    manuscripts: Manuscripts, reading: Reading, path: Path
) -> Iterator[tuple[Spot, str]]:
    """Each number and its anchor. Without markers, only the numbers that look like results."""
    for stated in manuscripts.claims.claims:
        for spot in manuscripts.spots(stated):
            spot.claim()
    page, marked = reading.page, sections.marked(manuscripts.documents, reading)
    ignore = manuscripts.named_readings.get(reading, [])
    unclaimed = sections.unclaimed(reading, marked or page.extents[path], ignore)
    wanted = {offset for digits in unclaimed for offset in digits.span}
    tabled = {offset for table in page.tables for offset in table.cells}
    for match in re.finditer(r"[^\n]+", page.text):
        line = range(*match.span())
        if line.start in tabled or wanted.isdisjoint(line):
            continue
        spans = list(spans_of_numbers(page.text, line, reading.names))
        for spot in (Spot(reading, span) for span in spans if not wanted.isdisjoint(span)):
            if page.is_in_file(spot.span.start, path) and (marked or RESULT.search(spot.text)):
                yield spot, _anchor(manuscripts.documents, spot, line, spans, path)


def _anchor(documents: Documents, spot: Spot, line: range, numbers: list[range], path: Path) -> str:
    text, slotted, offset = spot.reading.page.text, "", line.start
    for number in numbers:
        slotted += text[offset : number.start] + ("{}" if number == spot.span else "{_}")
        offset = number.stop
    before, _, after = (slotted + text[offset : line.stop]).partition("{}")
    for count in WORDS:
        lead, trail = re.findall(r"\S+\s*", before)[-count:], re.findall(r"\s*\S+", after)[:count]
        clause = next((size for size, word in enumerate(trail, 1) if word[-1] in ".;"), count)
        anchor = " ".join("".join([*lead, "{}", *trail[:clause]]).split())
        if at_anchor(documents, spot.reading, path, anchor) == [spot]:
            break
    return anchor
