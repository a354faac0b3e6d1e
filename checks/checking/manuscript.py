"""Each number of a manuscript: tied to a quantity by `bind` and judged, or listed with a reason."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from studylock.checks.checking.elsewhere import doubt_what_is_elsewhere
from studylock.checks.checking.parts import Part
from studylock.checks.checking.unsaid import Group, Judged
from studylock.checks.claims.wording import caption_contradictions, contradictions
from studylock.checks.editing.binding.drafting import (
    judged,
    reserve_id,
    table_entries,
    without_open_headings,
)
from studylock.checks.editing.binding.prose import RESULT, Mention, unclaimed_numbers
from studylock.checks.editing.binding.sentences import keys_in_sentence
from studylock.checks.editing.binding.titles import titles_above
from studylock.checks.editing.binding.vocabulary import OURS_MARK, Vocabulary
from studylock.checks.editing.binding.writing import questions_in
from studylock.checks.manuscripts.anchors import at_anchor
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents, Spot
from studylock.checks.manuscripts.layout import Layout
from studylock.checks.manuscripts.sections import in_caption, unclaimed
from studylock.checks.manuscripts.tables import TableNumber
from studylock.checks.manuscripts.wording import Wording
from studylock.checks.scored import Scored
from studylock.pipeline.drafts.columns import Ask
from studylock.specs.claim_files import ClaimSet
from studylock.specs.errors import InputError, some

NAMES_NOTHING = "its table names no metric, model or dataset that the files have"
BEST_IN_BOLD = re.compile(r"(?i)\bbest\b[^.;]*\bbold|\bbold[^.;]*\bbest\b")
OPEN_SENTENCE = "its sentence does not plainly name one metric of one model"


class Manuscript:
    def __init__(
        self, scored: Scored, documents: Documents, path: Path, meanings: Mapping[str, str]
    ) -> None:
        self._scored, self._documents, self._path = scored, documents, path
        self._reading = documents.reading(path)[0]
        self._page = self._reading.page
        ours = re.findall(rf"(\w[\w-]*)\s*{OURS_MARK}", self._page.text)
        self._vocabulary, self._ids = Vocabulary(scored, meanings), set[str]()
        for written, meant in meanings.items():
            if meant and self._vocabulary.of_heading(written) is None:
                names = some([*scored.protocol.models, *scored.protocol.datasets], 20)
                raise InputError(
                    f"--means: {meant!r} is no metric, and none of {names}. "
                    "Put one of those after the =."
                )
        # "FooNet (ours)" in a table says what FooNet is in the prose.
        ours = ours if self._vocabulary.of_heading("ours") else []
        own = {name: "ours" for name in ours if not self._vocabulary.of_heading(name)}
        self._of_prose = Vocabulary(scored, own | dict(meanings))

    def parts(self) -> list[Part]:
        reading, path = self._reading, self._path
        entries = table_entries(self._scored, self._vocabulary, reading, path, path.name)
        tables = [self._table(layout, entry) for layout, entry in entries]
        mentions = unclaimed_numbers(
            Manuscripts(self._documents, ClaimSet()), reading, path, everywhere=True
        )
        prose = list(map(self._sentence, mentions))
        doubt_what_is_elsewhere(tables, prose, self._of_prose)
        return [*tables, *prose]

    def _judged(
        self, entry: Keys, context: str, layout: Layout | None = None
    ) -> tuple[Manuscripts, list[Judged]]:
        claims_file = self._path.with_name("claims.yaml")  # so that its `file` is beside it
        manuscripts, outcomes = judged(self._scored, self._documents, claims_file, entry, layout)
        return manuscripts, list(Group(self._scored, outcomes, context, self._page.text).verdicts())

    def _table(self, layout: Layout, entry: Keys | None) -> Part:
        boxes = (box for box in layout.boxes if box.is_numeric or RESULT.search(box.text))
        spots = [spot for box in boxes for spot in box.numbers]
        if not entry:
            return Part(reasons=dict.fromkeys(spots, NAMES_NOTHING))
        settled: Keys = without_open_headings(entry) | {"id": reserve_id(entry["id"], self._ids)}
        settled["table"]["bold"] = "unchecked"  # only the author can say what it stands for
        containing = settled["table"].pop("containing")
        if open_keys := [key for key, value in settled.items() if isinstance(value, Ask)]:
            named = some("slice" if key == "where" else key for key in open_keys)
            reason = f"its headings and its caption do not plainly name one {named}"
            return Part(reasons=dict.fromkeys(spots, reason))
        title, context = self._title(layout.grid.start + 1), self._page.caption(layout.grid)
        try:
            manuscripts, verdicts = self._judged(settled, context or title, layout)
        except InputError as error:
            return Part(reasons=dict.fromkeys(spots, str(error).partition(": ")[2]))
        [table] = manuscripts.tables
        part = Part(settled, title, context, cells={cell.spot: cell for cell in table.entries})
        part.verdicts = {manuscripts.spots(one.outcome.stated)[0]: one for one in verdicts}
        part.is_findable = not (isinstance(containing, Ask) or manuscripts.mismatches)
        settled["table"]["containing"] = containing
        if BEST_IN_BOLD.search(context):
            settled["table"]["bold"] = "best"
        if table.gaps:
            settled["table"]["omitted"] = list(dict.fromkeys(gap.id for gap in table.gaps))
        covered = {offset for spot in part.verdicts for offset in spot.span}
        headings = {box for cell in table.entries for box in cell.slot.headings}
        for spot in spots:
            if covered.isdisjoint(spot.span) and not any(spot in box.numbers for box in headings):
                part.reasons[spot] = _why_untied(spot, part.cells.get(spot), entry, layout)
        for spot in part.verdicts:
            slot = part.cells[spot].slot
            self._doubt_markup(part, spot, [box.span for box in (slot.box, *slot.headings)])
            self._doubt_words(part, spot, table.wording(part.cells[spot]))
        for expected, _ in caption_contradictions(table):
            for spot in part.spots_that_are("right"):
                part.doubt(spot, f"its table should have {expected}")
        if phrases := self._caption_phrases(layout):
            settled["table"]["ignore"] = phrases
        return part

    def _sentence(self, mention: Mention) -> Part:
        spot, start = mention.spot, mention.paragraph.start
        if not (keys := keys_in_sentence(self._of_prose, mention)):
            return Part(reasons={spot: OPEN_SENTENCE})
        entry = {"id": reserve_id(f"line{spot.place.line}", self._ids), **keys}
        try:
            paragraph = self._page.text[start : mention.paragraph.stop]
            _, [verdict] = self._judged(entry | {"printed": spot.text}, paragraph)
        except InputError as error:
            return Part(reasons={spot: str(error).partition(": ")[2]})
        title, before = self._title(start), self._page.text[start : spot.span.start]
        part = Part(entry, title, before, {spot: verdict}, anchor=partial(self._anchor, mention))
        self._doubt_markup(part, spot, [range(spot.span.start - 1, spot.span.stop + 1)])
        self._doubt_words(part, spot, Wording(spot))
        return part

    def _title(self, position: int) -> str:
        return next(reversed(titles_above(self._page, position)), "")

    def _anchor(self, mention: Mention) -> tuple[str, list[Spot]]:
        text = mention.anchor(self._documents, self._path)
        return text, at_anchor(self._documents, self._reading, self._path, text)

    def _doubt_markup(self, part: Part, spot: Spot, spans: list[range]) -> None:
        for unknown in self._page.unread:
            if any(span.start <= unknown.position <= span.stop for span in spans):
                part.doubt(spot, f"{unknown.markup} {unknown.why}")
        for doubt in (doubt for span in spans for doubt in self._page.doubts_on(spot.span, span)):
            part.doubt(spot, f"{doubt.markup} {doubt.why}")

    def _doubt_words(self, part: Part, spot: Spot, words: Wording) -> None:
        claim, scoring = part.verdicts[spot].outcome.stated.claim, self._scored.protocol.scoring
        if part.verdicts[spot].verdict == "right":
            for expected, found in contradictions(claim, scoring, spot, words):
                part.doubt(spot, f"it fits {expected}, and the paper has {found}")

    def _caption_phrases(self, layout: Layout) -> list[str]:
        """Each number of a caption with the word after it, which a saved claim must ignore."""
        numbers = unclaimed(self._reading, in_caption(self._page, layout.grid), [])
        following = re.compile(r"[0-9.,]*[0-9][^\w\n]{0,3}[^\W\d]+|[0-9.,]*[0-9]")
        matches = (following.match(self._page.text, spot.span.start) for spot in numbers)
        return list(dict.fromkeys(match[0] for match in matches if match))


def _why_untied(spot: Spot, cell: TableNumber | None, entry: Keys, layout: Layout) -> str:
    drafts = entry["table"].get("rows", {}) | entry["table"]["columns"]
    for box in cell.slot.headings if cell else ():
        if isinstance(keys := drafts.get(box.text), Ask):
            return f"the heading {box.text!r:.60} names nothing that the files have, or not alone"
        if questions_in(keys):
            examples = f"'{box.text}=macro {box.text}' or '{box.text}={box.text} label NAME'"
            return f"{box.text!r:.60} may be of one label, or a mean over labels: {examples}"
    box = next(box for box in layout.boxes if spot in box.numbers)
    if box.words or len(box.numbers) > 1:
        return "its cell has words or several numbers, and no heading says what each is"
    return "its headings do not name one quantity"
