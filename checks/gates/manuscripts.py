"""The part of the claims gate that holds manuscripts to their claims."""

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_manuscripts import (
    BEGIN,
    END,
    anchored,
    marked,
    write_manuscript,
)
from studylock.checks.drill.planting import PLANTED, append
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.checks.manuscripts.anchors import Manuscripts
from studylock.checks.manuscripts.documents import Reading

ANCHORED = Rule(
    "anchored",
    "The manuscript must print the number that its claim checks.",
    "Fix the manuscript, or the claim.",
)
COVERED = Rule(
    "covered",
    "Every number in a marked section must have a claim.",
    "Mark the text that holds results. Anchor a claim to each number, or list it under `ignore`.",
)
READABLE = Rule(
    "readable",
    "Markers must be exact, and all that a marked section prints must be readable.",
    "Fix the marker, or define the macro with \\providecommand. If it prints no result, list it "
    "under `ignore`.",
)


def inspect(context: Context, inspection: Inspection) -> None:
    """Markers count in every document that the claims name, whether it is listed or not."""
    manuscripts = Manuscripts(context.folder)
    ignored: dict[Reading, list[str]] = {}
    for manuscript, listed_at in context.claims.manuscripts:
        path = manuscripts.path(manuscript.path, listed_at)
        for reading in manuscripts.readings(path):
            ignored.setdefault(reading, []).extend(manuscript.ignore or [])
        if not manuscripts.has_marked_text(path):
            nothing = "none after a `studylock: begin` comment, so nothing is checked"
            inspection.compare(COVERED, manuscript.path, "marked text", nothing, place=listed_at)
    for stated in context.claims.claims:
        if anchor := stated.claim.anchor:
            for reading in manuscripts.readings(manuscripts.path(anchor.file, stated.place)):
                ignored.setdefault(reading, [])
            for place, found in manuscripts.at_anchor(stated):
                inspection.compare(
                    ANCHORED, stated.claim.id, stated.claim.printed, found, place=place
                )
    for reading, ignore in ignored.items():
        for place, found in dict.fromkeys(manuscripts.unread(reading, ignore)):
            inspection.compare(READABLE, place.path.name, "readable text", found, place=place)
        for place, found in dict.fromkeys(manuscripts.unclaimed(reading, ignore)):
            inspection.compare(COVERED, place.path.name, "a claim", found, place=place)


FAULTS = Alterations()


@FAULTS.add
def manuscript(copy: Copy) -> None:
    """a number edited in the manuscript."""
    anchored(copy, "It gets 7.0000 of them.")


@FAULTS.add
def latex_sign(copy: Copy) -> None:
    """a minus sign in LaTeX markup."""
    anchored(copy, r"It gets \textminus @ of them.", "tex")


@FAULTS.add
def markdown_sign(copy: Copy) -> None:
    """a minus sign in Markdown markup."""
    anchored(copy, "It gets &minus;**@** of them.")


@FAULTS.add
def other_unit(copy: Copy) -> None:
    """a unit added by siunitx."""
    anchored(copy, r"It gets \SI{@}{\percent} of them.", "tex")


@FAULTS.add
def other_scale(copy: Copy) -> None:
    """a number scaled by a word."""
    anchored(copy, "It gets @ million of them.")


@FAULTS.add
def unseen(copy: Copy) -> None:
    """a true number that no reader sees."""
    anchored(copy, r"It gets all.\iffalse It gets @ of them.\fi", "tex")


@FAULTS.add
def swapped_headers(copy: Copy) -> None:
    """two headers of a table swapped."""
    anchored(copy, "| F1 | Score |\n|-|-|\n| @ of them | |\n", header="Score | F1")


@FAULTS.add
def unclaimed(copy: Copy) -> None:
    """a number with no claim in a marked section."""
    marked(copy, "It gets @ of them, and an F1 of 0.99.")


@FAULTS.add
def like_markup(copy: Copy) -> None:
    """a number with no claim, in what looks like markup."""
    marked(copy, "It gets @ of them. For n<k it is 0.99, and for n>k less.")


@FAULTS.add
def in_macro(copy: Copy) -> None:
    """a number with no claim, printed by a macro."""
    anchored(copy, "\\def\\fscore{0.99}\n% studylock: begin\nIt gets @ of them: \\fscore.", "tex")


@FAULTS.add
def in_input(copy: Copy) -> None:
    """a number with no claim, in an included file."""
    marked(
        copy,
        rf"It gets @ of them. \input {write_manuscript(copy, '0.99', 'tex', 'planted-part')}",
        "tex",
    )


@FAULTS.add
def unknown_macro(copy: Copy) -> None:
    """a macro that cannot be read, in a marked section."""
    marked(copy, r"It gets @ of them, and an F1 of \fscore.", "tex")


@FAULTS.add
def misspelt_marker(copy: Copy) -> None:
    """a misspelt marker."""
    marked(copy, f"It gets @ of them.\n{END}<!-- studylock: start -->\nF1 is 0.99.")


@FAULTS.add
def nobodys_section(copy: Copy) -> None:
    """a marker that names no study."""
    marked(copy, f"It gets @ of them.\n{END}<!-- studylock: begin {PLANTED} -->\nF1 is 0.99.")


@FAULTS.add
def unlisted_file(copy: Copy) -> None:
    """a marked file left out of `manuscripts`."""
    anchored(copy, f"{BEGIN}It gets @ of them, and an F1 of 0.99.")


@FAULTS.add
def empty_section(copy: Copy) -> None:
    """an emptied marked section."""
    append(copy, "manuscripts", {"path": write_manuscript(copy, f"{BEGIN}{END}It scores 0.99.\n")})
