"""Drafting an anchor for each unclaimed number in a manuscript's prose."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from studylock.checks.manuscripts import sections
from studylock.checks.manuscripts.anchors import at_anchor
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import spans_of_numbers

WORDS = (2, 4, 8)  # on each side, until the anchor fits one place only
RESULT = re.compile(r"\.[0-9]|%|±|per ?cent")


class Mention(NamedTuple):
    """A number in prose."""

    spot: Spot
    paragraph: range
    numbers: list[range]
    """All of the paragraph's."""

    def anchor(self, documents: Documents, path: Path) -> str:
        return _anchor(documents, self.spot, self.paragraph, self.numbers, path)


def unclaimed_numbers(
    manuscripts: Manuscripts,
    reading: Reading,
    path: Path,
    captions: Sequence[range] = (),
    everywhere: bool = False,
) -> Iterator[Mention]:
    """Between any markers and in `captions`, each number. Elsewhere, what looks like a result."""
    for stated in manuscripts.claims.claims:
        for spot in manuscripts.spots(stated):
            spot.claim()
    page, marked = reading.page, sections.marked(manuscripts.documents, reading)
    ignore = manuscripts.named_readings.get(reading, [])
    parts = marked if marked and not everywhere else page.extents[path]
    unclaimed = sections.unclaimed(reading, [*parts, *captions], ignore)
    wanted = {offset for digits in unclaimed for offset in digits.span}
    in_captions = set().union(*captions)
    tabled = {offset for table in page.tables for offset in table.cells}
    for match in re.finditer(r"[^\n]+", page.text):
        line = range(*match.span())
        if line.start in tabled or wanted.isdisjoint(line):
            continue
        spans = list(spans_of_numbers(page.text, line, reading.names))
        for spot in (Spot(reading, span) for span in spans if not wanted.isdisjoint(span)):
            is_wanted = (
                sections.is_marked(manuscripts.documents, spot)
                or RESULT.search(spot.text)
                or spot.span.start in in_captions
            )
            if page.is_in_file(spot.span.start, path) and is_wanted:
                yield Mention(spot, line, spans)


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
