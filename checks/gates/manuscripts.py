"""The part of the claims gate that compares manuscripts with their claims."""

from collections.abc import Iterable

from pydantic import ValidationError

from studylock.checks.claims import values
from studylock.checks.claims.bold import contests
from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_manuscripts import (
    BEGIN,
    END,
    anchored,
    marked,
    tabled,
    write_manuscript,
)
from studylock.checks.drill.planting import PLANTED, append, printed
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.checks.manuscripts import sections
from studylock.checks.manuscripts.anchors import is_under
from studylock.checks.manuscripts.documents import Mismatch
from studylock.specs.claim_files import Stated
from studylock.specs.claims import Claim
from studylock.specs.errors import some
from studylock.specs.printed import Printed

ANCHORED = Rule(
    "anchored",
    "The manuscript must print the number that its claim checks, under the same headings.",
    "Fix the manuscript, or the claim.",
)
PRINTED = Rule(
    "printed",
    "A claimed cell must print its number, where the evidence has one.",
    "Print it, or list the cell, its row or its column under the table's `omitted`.",
)
BOLD = Rule(
    "bold",
    "In a bound table, the best of the rival numbers must be bold, and no other.",
    "Move the bold. If it means something else, give the table `unranked` or `bold: unchecked`.",
)
EXPORTED = Rule(
    "exported",
    "A value that a manuscript prints by its id must be the verified one.",
    "Fix the id, or refresh the copy of values.tex with `studylock update`.",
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
    manuscripts, documents = context.manuscripts, context.manuscripts.documents
    for manuscript, listed_at in context.claims.manuscripts:
        path = documents.named(manuscript.path, listed_at)
        if not sections.has_marked_text(documents, path):
            nothing = "none after a `studylock: begin` comment, so nothing is checked"
            inspection.compare(COVERED, manuscript.path, "marked text", nothing, place=listed_at)
    for stated in context.claims.claims:
        _inspect_numbers(context, inspection, stated)
    _report(inspection, ANCHORED, manuscripts.mismatches)
    _inspect_bold(context, inspection)
    _inspect_gaps(context, inspection)
    for reading, ignore in manuscripts.named_readings.items():
        layouts = (table.layout for table in manuscripts.tables if table.reading is reading)
        tables = [layout.grid.cells for layout in layouts if layout]
        for place, found in dict.fromkeys(sections.unread(documents, reading, tables, ignore)):
            inspection.compare(READABLE, place.path.name, "readable text", found, place=place)
        located = (stated for stated in context.claims.claims if stated.shown_at)
        spots = (spot for stated in located for spot in manuscripts.spots(stated))
        parts = sections.marked(documents, reading) + tables
        parts += (spot.companion for spot in spots if spot.reading is reading)
        numbers = sections.unclaimed(reading, parts, ignore)
        for place, text in dict.fromkeys((number.place, number.text) for number in numbers):
            inspection.compare(COVERED, place.path.name, "a claim", f"none for {text}", place=place)
        if reading.page.values and not context.folder.rehearsal:
            known = values.exported(context.outcomes, context.protocol.scoring.rounding)
            _report(inspection, EXPORTED, values.unverified(documents, reading, known))


def _report(inspection: Inspection, rule: Rule, mismatches: Iterable[Mismatch]) -> None:
    for mismatch in mismatches:
        inspection.require(
            rule, mismatch.item, mismatch.expected, False, mismatch.found, place=mismatch.place
        )


def _inspect_numbers(context: Context, inspection: Inspection, stated: Stated) -> None:
    claim, spots = stated.claim, context.manuscripts.spots(stated)
    protocol = context.judge.reference if stated.published else context.protocol
    level = (claim.interval and claim.interval.level) or protocol.scoring.level
    header = claim.anchor.header if claim.anchor else None
    for spot in spots:
        spot.claim()
        if spot.level is not None:
            expected, found = f"a level of {100 * level:g}%", f"a level of {spot.level:g}%"
            inspection.compare(ANCHORED, claim.id, expected, found, place=spot.place)
        if header and not is_under(spot, header):
            found = f"no header like {header!r} above it"
            inspection.compare(ANCHORED, claim.id, claim.printed, found, place=spot.place)
        # A cell's claim may have a unit from its heading.
        wanted = claim.written if claim.anchor else Printed.parse(spots[0].text)
        shown = Printed.try_parse(spot.text) if wanted else None
        same = wanted and shown and shown.says_the_same(wanted)
        found = " ".join(spot.text.split())
        inspection.require(ANCHORED, claim.id, str(claim.printed), same, found, place=spot.place)


def _inspect_gaps(context: Context, inspection: Inspection) -> None:
    for table in context.manuscripts.tables:
        stated = table.stated
        if stated.published or table.mismatches:
            continue
        for gap in table.gaps:
            try:
                claim = Claim.model_validate({**(gap.keys or {}), "id": stated.claim.id})
            except ValidationError:  # its keys name no number
                continue
            if value := context.judge.outcome(Stated(claim, False, stated.place())).recomputed:
                item = f"{stated.claim.id}: {gap.id}"
                inspection.compare(PRINTED, item, value, "no number", place=gap.slot.box.place)


def _inspect_bold(context: Context, inspection: Inspection) -> None:
    outcomes = {outcome.stated.claim.id: outcome for outcome in context.outcomes}
    for table in context.manuscripts.tables:
        style = table.layout and table.layout.grid.unseen_bold
        if style and table.spec.bold != "unchecked":
            found = "bold that a style sets for whole rows or columns"
            name = table.stated.claim.id
            inspection.compare(BOLD, name, "bold in the cells", found, place=style.place)
        if table.mismatches:
            continue
        for contest in contests(context.protocol, table, outcomes):
            if not contest.wanted:
                found = "a metric that does not say which way is better"
                wanted, place = "`bold: highest` or `lowest`", contest.entries[0].spot.place
                inspection.require(BOLD, table.stated.claim.id, wanted, False, found, place=place)
                continue
            rivals = f"the {contest.wanted} of {some(entry.spot.text for entry in contest.entries)}"
            for entry in contest.entries:
                spot, right = entry.spot, entry not in contest.misplaced
                found = f"{spot.text} {'in' if spot.is_bold else 'not in'} bold"
                if not table.stated.published or table.stated.claim.expect:
                    wanted = f"bold for {rivals}"
                    inspection.require(BOLD, entry.id, wanted, right, found, place=spot.place)
                elif not right:
                    inspection.note(f"The source has {found}; bold is for {rivals}.", spot.place)


FAULTS = Alterations()


@FAULTS.add
def table_digit(copy: Copy) -> None:
    """a number edited in a bound table."""
    need(not copy.folder.rehearsal, "a rehearsal gives claims no verdict")
    tabled(copy, f"| | Score |\n|-|-|\n| Ours | {printed(copy, 0.0002)} |\n")


@FAULTS.add
def old_values(copy: Copy) -> None:
    """an old copy of values.tex."""
    need(not copy.folder.rehearsal, "a rehearsal exports nothing")
    old = write_manuscript(copy, values.definition(PLANTED, "7.0000"), "tex", "planted-values")
    anchored(copy, rf"\input{{{old}}} It gets @ of them, or \studyvalue{{{PLANTED}}}.", "tex")


@FAULTS.add
def unclaimed(copy: Copy) -> None:
    """a number with no claim in a marked section."""
    marked(copy, "It gets @ of them, and an F1 of 0.99.")


@FAULTS.add
def dash(copy: Copy) -> None:
    """a claimed cell replaced by a dash."""
    need(not copy.folder.rehearsal, "a rehearsal gives claims no verdict")
    columns = {"Score": {"metric": copy.metric}, "Rows": {"metric": "decisions"}}
    tabled(copy, "| Model | Score | Rows |\n|-|-|-|\n| Ours | @ | – |\n", columns=columns)


@FAULTS.add
def in_input(copy: Copy) -> None:
    """a number with no claim, in an included file."""
    included = write_manuscript(copy, "0.99", "tex", "planted-part")
    marked(copy, rf"It gets @ of them. \input {included}", "tex")


@FAULTS.add
def empty_section(copy: Copy) -> None:
    """an emptied marked section."""
    append(copy, "manuscripts", {"path": write_manuscript(copy, f"{BEGIN}{END}It scores 0.99.\n")})


FAULTS.call("a number edited in the manuscript", anchored, "It gets 7.0000 of them.")
FAULTS.call("a minus sign in LaTeX markup", anchored, r"It gets \textminus @ of them.", "tex")
FAULTS.call("a minus sign in Markdown markup", anchored, "It gets &minus;**@** of them.")
FAULTS.call("a unit added by siunitx", anchored, r"It gets \SI{@}{\percent} of them.", "tex")
FAULTS.call("a number scaled by a word", anchored, "It gets @ million of them.")
FAULTS.call(
    "a true number that no reader sees",
    anchored,
    r"It gets all.\iffalse It gets @ of them.\fi",
    "tex",
)
FAULTS.call(
    "two headers of a table swapped",
    anchored,
    "| F1 | Score |\n|-|-|\n| @ of them | |\n",
    header="Score | F1",
)
FAULTS.call(
    "a heading of a bound table changed",
    tabled,
    r"\begin{tabular}{ll} & F1 \\ Ours & @ \end{tabular}",
    "tex",
)
FAULTS.call(
    "a row with no claim, added to a bound table",
    tabled,
    "| | Score |\n|-|-|\n| Ours | @ |\n| Ours, tuned | 0.99 |\n",
)
FAULTS.call(
    "bold on a number that is not the best",
    tabled,
    "| | Score |\n|-|-|\n| Ours | **@** |\n| Theirs | 1.5 |\n",
)
FAULTS.call(
    "a number with no claim, in what looks like markup",
    marked,
    "It gets @ of them. For n<k it is 0.99, and for n>k less.",
)
FAULTS.call(
    "a number with no claim, printed by a macro",
    anchored,
    "\\def\\fscore{0.99}\n% studylock: begin\nIt gets @ of them: \\fscore.",
    "tex",
)
FAULTS.call(
    "a macro that cannot be read, in a marked section",
    marked,
    r"It gets @ of them, and an F1 of \fscore.",
    "tex",
)
FAULTS.call(
    "a misspelt marker", marked, f"It gets @ of them.\n{END}<!-- studylock: start -->\nF1 is 0.99."
)
FAULTS.call(
    "a marker that names no study",
    marked,
    f"It gets @ of them.\n{END}<!-- studylock: begin {PLANTED} -->\nF1 is 0.99.",
)
FAULTS.call(
    "a marked file left out of `manuscripts`",
    anchored,
    f"{BEGIN}It gets @ of them, and an F1 of 0.99.",
)
