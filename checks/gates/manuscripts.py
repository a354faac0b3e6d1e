"""The part of the claims gate that compares manuscripts with their claims."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from pydantic import ValidationError

from studylock.checks.claims import values
from studylock.checks.claims.bold import contests
from studylock.checks.claims.wording import (
    caption_contradictions,
    contradictions,
    is_of_interval,
    level_of,
    right_counts,
)
from studylock.checks.context import Context
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.checks.manuscripts import sections
from studylock.checks.manuscripts.anchors import is_under
from studylock.checks.manuscripts.documents import NOTEBOOK, WORD, Mismatch, Reading, Spot
from studylock.checks.manuscripts.tables import BoundTable
from studylock.checks.manuscripts.wording import Wording
from studylock.specs.claim_files import Stated
from studylock.specs.claims import Claim, Manuscript
from studylock.specs.errors import Place, some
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
CERTAIN = Rule(
    "certain",
    "A claim must rest on text that is known to be printed.",
    "Give the compiled PDF as the manuscript's `pdf`, which settles it. Or type it plainly.",
)
WORDED = Rule(
    "worded",
    "What the words, a heading or a caption say of a number must be what was worked out.",
    "Fix the words, or give the claim the `interval`, `spread` or `relative` that they name.",
)
COMPILED = Rule(
    "compiled",
    "Each claimed number must stand in the PDF, among the same words or under its headings.",
    "Compile the PDF again. If it is new, it prints something other than the source seems to.",
)


def inspect(context: Context, inspection: Inspection) -> None:
    """Markers count in every document that the claims name, whether it is listed or not."""
    manuscripts = context.manuscripts
    cells = {entry.spot: (entry, table) for table in manuscripts.tables for entry in table.entries}
    spots: dict[Reading, dict[Spot, str]] = defaultdict(dict)
    for stated in context.claims.claims:
        for spot in manuscripts.spots(stated):
            entry, table = cells.get(spot, (None, None))
            words = table.wording(entry) if entry and table else Wording(spot)
            _inspect_number(context, inspection, stated, spot, words)
            spots[spot.reading].setdefault(spot, stated.claim.id)
    _report(inspection, ANCHORED, manuscripts.mismatches)
    _report(inspection, COMPILED, manuscripts.pdf_faults)
    _inspect_bold(context, inspection)
    _inspect_gaps(context, inspection)
    for reading, ignore in manuscripts.named_readings.items():
        tables = [table for table in manuscripts.tables if table.reading is reading]
        _inspect_printing(context, inspection, reading, spots[reading], tables)
        _inspect_coverage(context, inspection, reading, ignore, tables)
        if reading.page.values and not context.folder.rehearsal:
            known = values.exported(context.outcomes, context.protocol.scoring.rounding)
            _report(inspection, EXPORTED, values.unverified(manuscripts.documents, reading, known))
    for manuscript, listed_at in context.claims.manuscripts:
        _inspect_listed(context, inspection, manuscript, listed_at)


def _inspect_printing(
    context: Context,
    inspection: Inspection,
    reading: Reading,
    spots: dict[Spot, str],
    tables: list[BoundTable],
) -> None:
    """The PDF judges whether each claimed number is printed. With none, there must be no doubt."""
    name, pdf = context.manuscripts.pdfs.get(reading, (None, None))
    # One number of the PDF vouches for one of the source, and the certain ones come first.
    in_order = sorted(spots, key=lambda spot: (spot.may_be_left_out, spot.span.start))
    known = {
        spot: pdf.shows(spot.span, spot.words or spot.span) if pdf else not spot.doubts
        for spot in in_order
    }
    printed = {spots[spot] for spot in spots if known[spot]}
    needed = [spot for spot in spots if not (spot.may_be_left_out and spots[spot] in printed)]
    if pdf:
        for spot in needed:
            wanted, found = f"{spot.text} in {name}", "" if known[spot] else pdf.why_not(spot.span)
            inspection.require(COMPILED, spots[spot], wanted, known[spot], found, place=spot.place)
        for table in tables:
            for boxes in table.header_runs:
                shown = pdf.shows_words(range(boxes[0].span.start, boxes[-1].span.stop))
                wanted = f"the headings {some(box.text for box in boxes)} in {name}"
                item, place = table.stated.claim.id, boxes[0].place
                inspection.require(COMPILED, item, wanted, shown, "others", place=place)
        return
    doubts = {doubt: spots[spot] for spot in needed for doubt in spot.doubts}
    for table in tables:
        if table.layout:
            on_cells = reading.page.doubts_on(None, table.layout.grid.cells)
            doubts |= dict.fromkeys(on_cells, table.stated.claim.id)
    problems = {
        (doubt.origin.place, f"that {doubt.markup} {doubt.why}"): claim
        for doubt, claim in doubts.items()
    }
    for (place, problem), claim in problems.items():
        inspection.compare(CERTAIN, claim, "text that is printed", problem, place=place)


def _inspect_coverage(
    context: Context,
    inspection: Inspection,
    reading: Reading,
    ignore: list[str],
    tables: list[BoundTable],
) -> None:
    manuscripts, documents = context.manuscripts, context.manuscripts.documents
    cells = [table.layout.grid.cells for table in tables if table.layout]
    _, pdf = manuscripts.pdfs.get(reading, (None, None))
    for place, found in dict.fromkeys(sections.unread(documents, reading, cells, ignore, pdf)):
        inspection.compare(READABLE, place.path.name, "readable text", found, place=place)
    captions = [_inspect_caption(context, inspection, table) for table in tables]
    parts = sections.marked(documents, reading) + cells + list(chain(*captions))
    for stated in context.claims.claims:
        for spot in manuscripts.spots(stated):
            if spot.reading is reading:
                parts += [spot.companion, *spot.asides] if stated.shown_at else spot.asides
    numbers = sections.unclaimed(reading, parts, ignore)
    for place, text in dict.fromkeys((number.place, number.text) for number in numbers):
        inspection.compare(COVERED, place.path.name, "a claim", f"none for {text}", place=place)
    reading.claimed.update(*parts)  # so that no number is reported twice


def _inspect_caption(context: Context, inspection: Inspection, table: BoundTable) -> list[range]:
    """Returns its spans. There, a number needs a claim unless the table's terms bear it out."""
    if not table.layout:
        return []
    reading, name = table.reading, table.stated.claim.id
    spans = sections.in_caption(reading.page, table.layout.grid)
    reading.claimed.update(sections.label_of(reading.page, table.layout.grid))
    for expected, found in caption_contradictions(table):
        inspection.compare(WORDED, name, expected, found, place=table.layout.boxes[0].place)
    targets = [
        target
        for outcome in context.outcomes
        if name in outcome.stated.within
        for target in outcome.targets
    ]
    for span in spans:
        reading.claimed.update(sections.excused(reading, table.spec.ignore or [], span))
        reading.claimed.update(right_counts(context.protocol, targets, reading, span))
    return spans


def _inspect_listed(
    context: Context, inspection: Inspection, manuscript: Manuscript, listed_at: Place
) -> None:
    """In a Word document or a notebook with no markers, whatever looks like a result counts."""
    manuscripts, documents = context.manuscripts, context.manuscripts.documents
    path = documents.named(manuscript.path, listed_at)
    is_marked, is_whole = (
        sections.has_marked_text(documents, path),
        path.suffix.lower() in (WORD, NOTEBOOK),
    )
    for reading in documents.reading(path):
        if not (is_marked or (reading.claimed and (is_whole or manuscript.pdf))):
            nothing = "none after a `studylock: begin` comment, so nothing is checked"
            inspection.compare(COVERED, manuscript.path, "marked text", nothing, place=listed_at)
            continue
        outside = sections.results_outside(reading, manuscripts.named_readings[reading])
        if is_whole and not is_marked:
            for spot in outside:
                inspection.compare(
                    COVERED, path.name, "a claim", f"none for {spot.text}", place=spot.place
                )
        elif outside:
            quoted = some(
                (f"{spot.text} ({spot.place.path.name}:{spot.place.line})" for spot in outside), 20
            )
            inspection.note(
                f"Not checked, since they are outside the markers: {quoted}.", outside[0].place
            )


def _report(inspection: Inspection, rule: Rule, mismatches: Iterable[Mismatch]) -> None:
    for mismatch in mismatches:
        inspection.require(
            rule, mismatch.item, mismatch.expected, False, mismatch.found, place=mismatch.place
        )


def _inspect_number(
    context: Context, inspection: Inspection, stated: Stated, spot: Spot, words: Wording
) -> None:
    claim, place = stated.claim, spot.place
    protocol = context.judge.reference if stated.published else context.protocol
    spot.claim()
    for expected, found in contradictions(claim, protocol.scoring, spot, words):
        inspection.compare(WORDED, claim.id, expected, found, place=place)
    if is_of_interval(claim):
        spot.reading.claimed.update(*words.spans_of_level(level_of(claim, protocol.scoring)))
    header = claim.anchor.header if claim.anchor else None
    if header and not is_under(spot, header):
        found = f"no header like {header!r} above it"
        inspection.compare(ANCHORED, claim.id, claim.printed, found, place=place)
    # A cell's claim may have a unit from its heading.
    wanted = (
        claim.written if claim.anchor else Printed.parse(context.manuscripts.spots(stated)[0].text)
    )
    shown = Printed.try_parse(spot.text) if wanted else None
    same = wanted and shown and shown.says_the_same(wanted)
    inspection.require(
        ANCHORED, claim.id, str(claim.printed), same, " ".join(spot.text.split()), place=place
    )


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
