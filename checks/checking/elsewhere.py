"""Signs that numbers which do not fit are about other predictions than those at hand."""

import re

from studylock.checks.checking.parts import Part
from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.manuscripts.citations import citation_beside

OTHER_SETTING = re.compile(
    r"(?i)\b(?:val|valid\w*(?<!cross-validation)|dev|development|train(?:ing)? (?:set|split|acc\w*)"
    r"|ablations?|without|w/o|\w+-shot|nois[ey]|corrupt\w*|subsets?|before|after(?! training)"
    r"|(?<!area )under|when|reported|taken|original|related|prior)\b"
)
OURS = re.compile(r"(?i)\b(?:we|our)\b[^.!?]*$")
ACRONYM = re.compile(r"\b(?:on|to|for) (?:the )?([A-Z][\w-]*[A-Z0-9][\w-]*)")


def doubt_what_is_elsewhere(tables: list[Part], prose: list[Part], vocabulary: Vocabulary) -> None:
    parts = [*tables, *prose]
    _doubt_cited(parts)
    _doubt_twins([part for part in tables if len(part.verdicts) > 1])
    unowned = (part for part in prose if part.entry and not OURS.search(part.context))
    _doubt_twins([part for part in unowned if "model" not in (part.entry or ())])
    vouched = {part.title for part in parts if part.spots_that_are("right")}
    for part in parts:
        title = "" if part.title in vouched else part.title
        # An earlier sentence may well speak of training, and only a name in it says more.
        settings = OTHER_SETTING.findall(f"{title} {part.context}" if part.cells else title)
        names = ACRONYM.findall(f"{title} {part.context}")
        settings += (name for name in names if vocabulary.of_heading(name) is None)
        if not part.spots_that_are("right") and (word := next(iter(settings), None)):
            for spot in part.spots_that_are("wrong"):
                part.doubt(spot, f"it does not fit, and {word!r} may mean other predictions")


def _doubt_cited(parts: list[Part]) -> None:
    """A row that has a right number is the author's own, whomever it cites."""
    for part in parts:
        own_rows = {
            part.cells[spot].slot.row for spot in part.spots_that_are("right") if part.cells
        }
        for spot in part.spots_that_are("wrong"):
            is_own = part.cells and part.cells[spot].slot.row in own_rows
            if not is_own and citation_beside(spot):
                part.doubt(spot, "it does not fit, and stands beside a citation")


def _doubt_twins(parts: list[Part]) -> None:
    """Of two parts with the same words, one that fits nowhere is about something else."""
    right = {
        tuple(part.verdicts[spot].outcome.pairs): spot
        for part in parts
        for spot in part.spots_that_are("right")
    }
    for part in parts:
        for spot in () if part.spots_that_are("right") else part.spots_that_are("wrong"):
            if twin := right.get(tuple(part.verdicts[spot].outcome.pairs)):
                reason = f"{twin.place} has the same quantity right, so this may be another"
                part.doubt(spot, reason)
