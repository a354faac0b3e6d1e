"""Each number of a manuscript: tied to a quantity by `bind` and judged, or listed with a reason."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from studylock.checks.checking.numbers import Number
from studylock.checks.checking.unsaid import Group, Judged
from studylock.checks.editing.binding.drafting import (
    judged,
    reserve_id,
    table_entries,
    without_open_headings,
)
from studylock.checks.editing.binding.prose import Mention, unclaimed_numbers
from studylock.checks.editing.binding.sentences import keys_in_sentence
from studylock.checks.editing.binding.vocabulary import OURS_MARK, Vocabulary
from studylock.checks.editing.binding.writing import questions_in
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents, Spot
from studylock.checks.manuscripts.layout import Layout
from studylock.checks.manuscripts.tables import TableNumber
from studylock.checks.scored import Scored
from studylock.pipeline.drafts.columns import Ask
from studylock.specs.claim_files import ClaimSet
from studylock.specs.errors import InputError, some

NAMES_NOTHING = "its table names no metric, model or dataset that the files have"
OPEN_SENTENCE = "its sentence does not plainly name one metric of one model"


@dataclass
class Part:
    """A table, or one number in prose."""

    entry: Keys | None = None
    """Its claim."""
    verdicts: dict[Spot, Judged] = field(default_factory=dict)
    reasons: dict[Spot, str] = field(default_factory=dict)
    """Why each of its other numbers is tied to nothing."""
    cells: dict[Spot, TableNumber] = field(default_factory=dict)

    def numbers(self) -> Iterator[tuple[Spot, Number]]:
        for spot, (outcome, verdict, reason) in self.verdicts.items():
            yield spot, Number.at(spot, verdict, reason, outcome)
        for spot, reason in self.reasons.items():
            yield spot, Number.at(spot, "not_checked", reason)

    def doubt(self, spot: Spot, reason: str) -> None:
        self.verdicts[spot] = Judged(self.verdicts[spot].outcome, "not_checked", reason)

    def spots_that_are(self, verdict: str) -> list[Spot]:
        return [spot for spot, one in self.verdicts.items() if one.verdict == verdict]


class Manuscript:
    def __init__(
        self, scored: Scored, documents: Documents, path: Path, meanings: Mapping[str, str]
    ) -> None:
        self._scored, self._documents, self._path = scored, documents, path
        self._reading = documents.reading(path)[0]
        self._page = self._reading.page
        ours = re.findall(rf"(\w[\w-]*)\s*(?i:{OURS_MARK.removeprefix('(?i)')})", self._page.text)
        self._vocabulary, self._ids = Vocabulary(scored, meanings), set[str]()
        # "FooNet (ours)" in a table says what FooNet is in the prose.
        names = {name: "ours" for name in ours if not self._vocabulary.of_heading(name)}
        self._of_prose = Vocabulary(scored, names | dict(meanings))

    def parts(self) -> list[Part]:
        entries = table_entries(
            self._scored, self._vocabulary, self._reading, self._path, self._path.name
        )
        tables = [self._table(layout, entry) for layout, entry in entries]
        unclaimed = Manuscripts(self._documents, ClaimSet())
        prose = list(
            map(self._sentence, unclaimed_numbers(unclaimed, self._reading, self._path, True))
        )
        _doubt_twins([part for part in tables if len(part.verdicts) > 1])
        _doubt_twins([part for part in prose if part.entry and "model" not in part.entry])
        return [*tables, *prose]

    def _judged(self, entry: Keys, context: str) -> tuple[Manuscripts, dict[Spot, Judged]]:
        claims_file = self._path.with_name("claims.yaml")  # so that its `file` is beside it
        manuscripts, outcomes = judged(self._scored, self._documents, claims_file, entry)
        group = Group(self._scored, outcomes, context, self._page.text)
        verdicts = {
            manuscripts.spots(outcome.stated)[0]: one
            for outcome, one in zip(outcomes, group.verdicts(), strict=True)
        }
        return manuscripts, verdicts

    def _table(self, layout: Layout, entry: Keys | None) -> Part:
        spots = [
            spot
            for box in layout.boxes
            if box.is_numeric or re.search(r"\d\.\d", box.text)
            for spot in box.numbers
        ]
        if not entry:
            return Part(reasons=dict.fromkeys(spots, NAMES_NOTHING))
        settled: Keys = without_open_headings(entry) | {"id": reserve_id(entry["id"], self._ids)}
        if questions_in(settled):
            return Part(reasons=dict.fromkeys(spots, _what_is_open(settled)))
        settled["table"]["bold"] = "unchecked"  # only the author can say what it stands for
        try:
            manuscripts, verdicts = self._judged(settled, self._context(layout))
        except InputError as error:
            return Part(reasons=dict.fromkeys(spots, str(error).partition(": ")[2]))
        part = Part(
            settled, verdicts, cells={cell.spot: cell for cell in manuscripts.tables[0].entries}
        )
        covered = {offset for spot in verdicts for offset in spot.span}
        headings = {box for cell in part.cells.values() for box in cell.slot.headings}
        for spot in spots:
            if covered.isdisjoint(spot.span) and not any(spot in box.numbers for box in headings):
                part.reasons[spot] = self._why_untied(
                    spot, part.cells.get(spot), entry, manuscripts
                )
        for spot in verdicts:
            slot = part.cells[spot].slot
            self._doubt_markup(part, spot, [box.span for box in (slot.box, *slot.headings)])
        return part

    def _context(self, layout: Layout) -> str:
        """Its caption, or else the text that leads up to it."""
        lines = self._page.text[max(layout.grid.start - 500, 0) : layout.grid.start].split("\n")
        return self._page.caption(layout.grid) or " ".join(
            [line for line in lines if line.strip()][-1:]
        )

    def _why_untied(
        self, spot: Spot, cell: TableNumber | None, entry: Keys, manuscripts: Manuscripts
    ) -> str:
        drafts = entry["table"].get("rows", {}) | entry["table"]["columns"]
        for box in cell.slot.headings if cell else ():
            if isinstance(keys := drafts.get(box.text), Ask):
                return f"the heading {box.text!r:.60} names nothing that the files have"
            if questions_in(keys):
                return f"{box.text!r:.60} may be of one label, or a mean over labels"
        for misfit in manuscripts.mismatches:
            if misfit.place == spot.place:
                return f"expected {misfit.expected}, and found {misfit.found.partition(';')[0]}"
        return "its headings do not name one quantity"

    def _sentence(self, mention: Mention) -> Part:
        spot = mention.spot
        if not (keys := keys_in_sentence(self._of_prose, mention)):
            return Part(reasons={spot: OPEN_SENTENCE})
        anchor = {"file": self._path.name, "text": mention.anchor(self._documents, self._path)}
        entry = {"id": reserve_id(f"line{spot.place.line}", self._ids), **keys, "anchor": anchor}
        try:
            paragraph = self._page.text[mention.paragraph.start : mention.paragraph.stop]
            _, verdicts = self._judged(entry, paragraph)
        except InputError as error:
            return Part(reasons={spot: str(error).partition(": ")[2]})
        if list(verdicts) != [spot]:
            return Part(reasons={spot: "the same words stand around another number"})
        part = Part(entry, verdicts)
        self._doubt_markup(part, spot, [range(spot.span.start - 1, spot.span.stop + 1)])
        return part

    def _doubt_markup(self, part: Part, spot: Spot, spans: list[range]) -> None:
        for unknown in self._page.unread:
            if any(span.start <= unknown.position <= span.stop for span in spans):
                part.doubt(spot, f"{unknown.markup} {unknown.why}")


def _what_is_open(entry: Keys) -> str:
    keys = [key for key, value in entry.items() if isinstance(value, Ask)]
    if not keys:
        return "nothing tells its table from another; give it a caption"
    return f"its headings and its caption do not say which {some(keys)} it is of"


def _doubt_twins(parts: list[Part]) -> None:
    """Of two tables with the same headings, one that fits nowhere is about something else."""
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
