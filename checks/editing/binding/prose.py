"""An anchor for each number that stands in the text, and has no claim."""

import re
from collections.abc import Iterator
from pathlib import Path

from studylock.checks.manuscripts import sections
from studylock.checks.manuscripts.anchors import at_anchor
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents, Reading, Spot
from studylock.checks.manuscripts.numbers import spans_of_numbers
from studylock.specs.claims import Anchor, Claim

WORDS = (2, 4, 8)  # on each side, until the anchor fits one place only
RESULT = re.compile(r"[0-9]\.[0-9]|%|±")


def left_over(manuscripts: Manuscripts, reading: Reading, path: Path) -> Iterator[tuple[Spot, str]]:
    """With no markers, only the numbers that look like results."""
    for stated in manuscripts.claims.claims:
        for spot in manuscripts.spots(stated):
            spot.claim()
    page, marked = reading.page, sections.marked(manuscripts.documents, reading)
    ignore = manuscripts.named_readings.get(reading, [])
    open_digits = sections.unclaimed(reading, marked or page.extents[path], ignore)
    wanted = {at for each in open_digits for at in each.span}
    tabled = {at for each in page.tables for at in each.cells}
    for line in re.finditer(r"[^\n]+", page.text):
        if line.start() in tabled or wanted.isdisjoint(range(*line.span())):
            continue
        spans = list(spans_of_numbers(page.text, range(*line.span()), reading.names))
        for spot in (Spot(reading, each) for each in spans if not wanted.isdisjoint(each)):
            if any(spot.span.start in each for each in page.extents[path]) and (
                marked or RESULT.search(spot.text)
            ):
                yield spot, _anchor(manuscripts.documents, spot, range(*line.span()), spans, path)


def _anchor(documents: Documents, spot: Spot, line: range, numbers: list[range], path: Path) -> str:
    text, slotted, at = spot.reading.page.text, "", line.start
    for each in numbers:
        slotted += text[at : each.start] + ("{}" if each == spot.span else "{_}")
        at = each.stop
    before, _, after = (slotted + text[at : line.stop]).partition("{}")
    for count in WORDS:
        lead, trail = re.findall(r"\S+\s*", before)[-count:], re.findall(r"\s*\S+", after)[:count]
        ended = next((at + 1 for at, each in enumerate(trail) if each[-1] in ".;"), count)
        anchor = " ".join("".join([*lead, "{}", *trail[:ended]]).split())
        claim = Claim.model_construct(anchor=Anchor.model_construct(text=anchor))
        if at_anchor(documents, spot.reading, path, claim) == [spot]:
            break
    return anchor
