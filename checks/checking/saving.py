"""What `check` could tie, as a study's claims."""

from collections import Counter

from studylock.checks.checking.manuscript import Part
from studylock.checks.editing.binding.writing import inline, list_item, section_text
from studylock.checks.manuscripts.cells import Keys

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
        else:
            lines += list_item(part.entry | {"table": _without_doubts(part) | {"file": file}})
    return PREFACE + section_text("claims", lines)


def _without_doubts(part: Part) -> Keys:
    """A claim takes whole rows and columns, so the fewest go that hold each unchecked number."""
    assert part.entry
    table = {
        key: dict(value) if isinstance(value, dict) else value
        for key, value in part.entry["table"].items()
    }
    headings = [
        {
            (side, line.names[-1])
            for side, line in zip(("rows", "columns"), cell.lines, strict=True)
            if line.names
        }
        for cell in map(part.cells.__getitem__, part.spots_that_are("not_checked"))
    ]
    while headings:
        [((side, name), _)] = Counter(
            heading for both in headings for heading in sorted(both)
        ).most_common(1)
        table[side][name] = None
        headings = [both for both in headings if (side, name) not in both]
    return table
