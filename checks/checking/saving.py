"""What `check` could tie, as a study's claims."""

from collections import Counter
from copy import deepcopy
from itertools import chain

from studylock.checks.checking.parts import Part
from studylock.checks.editing.binding.writing import inline, list_item, section_text
from studylock.checks.manuscripts.cells import Keys

Heading = tuple[str, str]
"""`rows` or `columns`, and a name there."""
PREFACE = """\
# Drafted from the manuscript's headings and words. Read the keys, since names can mislead.
# Nothing checks the numbers under a heading that has null, or those under `ignore`.
# Where bold marks the best, write `bold: best` to have that checked.
"""


def claims_text(parts: list[Part], file: str) -> str | None:
    """None if there would be no claim."""
    judged = [
        part for part in parts if len(part.spots_that_are("not_checked")) < len(part.verdicts)
    ]
    meanings = {spot: _meaning(part) for part in judged for spot in part.verdicts}
    lines = []
    for part in judged:
        assert part.entry
        if part.anchor:
            # An anchor claims every number that has its words, so one claim serves them all.
            text, matches = part.anchor()
            agree = all(meanings.get(spot) == _meaning(part) for spot in matches)
            if agree and matches[:1] == list(part.verdicts):
                lines.append(f"- {inline(part.entry | {'anchor': {'file': file, 'text': text}})}")
        elif part.is_findable and (table := _without_doubts(part)):
            lines += list_item(part.entry | {"table": table | {"file": file}})
        else:
            place = next(iter(part.verdicts)).place
            lines.append(f"# The table at line {place.line} has no claim. `bind` can draft one.")
    has_claims = any(line.startswith("-") for line in lines)
    return PREFACE + section_text("claims", lines) if has_claims else None


def _meaning(part: Part) -> Keys:
    return {key: value for key, value in (part.entry or {}).items() if key != "id"}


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
