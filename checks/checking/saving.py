"""What `check` could tie, as a study's claims."""

from collections import Counter
from copy import deepcopy
from itertools import chain

from studylock.checks.checking.manuscript import Part
from studylock.checks.editing.binding.writing import inline, list_item, section_text
from studylock.checks.manuscripts.cells import Keys

Heading = tuple[str, str]
"""`rows` or `columns`, and a name there."""
PREFACE = """\
# Drafted from the manuscript's headings and words. Read the keys, since names can mislead.
# Nothing checks the numbers under a heading that has null.
"""


def claims_text(parts: list[Part], file: str) -> str:
    lines = []
    for part in parts:
        if not (part.entry and len(part.spots_that_are("not_checked")) < len(part.verdicts)):
            continue
        if anchor := part.entry.get("anchor"):
            lines.append(f"- {inline(part.entry | {'anchor': anchor | {'file': file}})}")
        elif table := _without_doubts(part):
            lines += list_item(part.entry | {"table": table | {"file": file}})
    return PREFACE + section_text("claims", lines)


def _without_doubts(part: Part) -> Keys | None:
    """A claim takes whole rows and columns. Those go that cost the fewest checked numbers."""
    assert part.entry
    table = deepcopy(part.entry["table"])
    doubted, checked = list[set[Heading]](), list[set[Heading]]()
    for spot, one in part.verdicts.items():
        lines = zip(("rows", "columns"), part.cells[spot].lines, strict=True)
        headings = {(side, line.names[-1]) for side, line in lines if line.names}
        (doubted if one.verdict == "not_checked" else checked).append(headings)
    while doubted:
        gains, costs = (Counter(chain.from_iterable(cells)) for cells in (doubted, checked))
        side, name = heading = min(sorted(gains), key=lambda one: costs[one] / gains[one])
        table[side][name] = None
        doubted, checked = (
            [both for both in cells if heading not in both] for cells in (doubted, checked)
        )
    return table if checked else None
