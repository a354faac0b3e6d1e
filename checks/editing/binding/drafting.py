"""Drafting the claims for a manuscript, and checking the drafts that have no open question."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path

from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.wording import right_counts
from studylock.checks.editing.binding.prose import unclaimed_numbers
from studylock.checks.editing.binding.sentences import keys_in_sentence
from studylock.checks.editing.binding.tables import TableDraft, id_from_label
from studylock.checks.editing.binding.titles import keys_of_titles
from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.editing.binding.writing import (
    inline,
    insertion,
    list_item,
    questions_in,
    section_text,
)
from studylock.checks.editing.updating.edits import Edit, Revision
from studylock.checks.manuscripts import sections
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.claimed import Manuscripts, tables_in
from studylock.checks.manuscripts.documents import Documents, Reading, require_source
from studylock.checks.manuscripts.layout import Layout
from studylock.checks.manuscripts.page import File
from studylock.checks.manuscripts.tables import BoundTable, TableTexts
from studylock.checks.scored import Scored
from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.scores.listed import score_targets
from studylock.specs.claim_files import ClaimSet
from studylock.specs.document import Document
from studylock.specs.errors import InputError, RunError
from studylock.specs.folder import stamp


@dataclass
class DraftedClaims:
    sections: dict[str, list[str]] = field(default_factory=dict)
    """The lines to add under `manuscripts` and `claims`."""
    notes: list[str] = field(default_factory=list)
    failing: list[Outcome] = field(default_factory=list)
    tables: int = 0
    holding: int = 0
    questions: int = 0
    in_prose: int = 0
    written_to: Path | None = None

    @property
    def text(self) -> str:
        return "".join(section_text(section, lines) for section, lines in self.sections.items())


def bind(scored: Scored, manuscript: Path, write: bool) -> DraftedClaims:
    """To write, hold the writer's lock from before the claims are read."""
    manuscripts, claims_file = scored.manuscripts, scored.claim_files[0]
    documents, result = manuscripts.documents, DraftedClaims()
    path = documents.path(manuscript, Path())
    require_source(path)
    if not documents.file(path):
        raise InputError(
            f"{manuscript} does not exist. Give the manuscript's path from where you stand."
        )
    name = Path(os.path.relpath(path.resolve(), claims_file.resolve().parent)).as_posix()
    reading, vocabulary = documents.reading(path)[0], Vocabulary(scored)
    lines, captions = list[str](), list[range]()
    bound = {id(table.layout.grid) for table in manuscripts.tables if table.layout}
    taken = {*scored.written.by_id, *(stated.claim.id for stated in scored.written.tables)}
    for layout, entry in table_entries(scored, vocabulary, reading, path, name):
        place = layout.boxes[0].place
        if id(layout.grid) in bound:
            continue
        if not entry:
            result.notes.append(f"{place}: passed over a table that names nothing in this study")
            continue
        entry["id"] = reserve_id(entry["id"], taken)
        lines += list_item(entry)
        result.tables += 1
        result.questions += len(questions_in(entry))
        _check(scored, entry, result, layout)
        captions += sections.in_caption(reading.page, layout.grid)
    scores = list(score_targets(scored.protocol))
    for span in captions:
        reading.claimed.update(right_counts(scored.protocol, scores, reading, span))
    for mention in unclaimed_numbers(manuscripts, reading, path, captions):
        spot, anchor = mention.spot, mention.anchor(documents, path)
        keys = keys_in_sentence(vocabulary, mention) or {"metric": Ask("")}
        keys = {"id": reserve_id(f"line{spot.place.line}", taken), **keys}
        lines.append(f"# - {inline(keys | {'anchor': {'file': name, 'text': anchor}})}")
        result.notes.append(f"{spot.place}: no claim for {spot.text}, at {anchor!r}")
        result.in_prose += 1
    listed = [documents.named(paper.path, place) for paper, place in scored.written.manuscripts]
    if path not in listed and sections.has_marked_text(documents, path):
        result.sections["manuscripts"] = [f"- {inline({'path': name})}"]
    if lines:
        result.sections["claims"] = lines
    if write and result.sections:
        if stamp(claims_file) != scored.folder.stamps.get(str(claims_file.absolute())):
            raise RunError(f"{claims_file} was saved meanwhile. Nothing was changed; run again.")
        _write(claims_file, result)
    return result


def table_entries(
    scored: Scored, vocabulary: Vocabulary, reading: Reading, path: Path, name: str
) -> Iterator[tuple[Layout, Keys | None]]:
    """Each table with numbers, and its claim, unless it names nothing in the study."""
    grids = tables_in(reading, path)
    texts = TableTexts(reading, grids)
    for number, grid in enumerate(grids, 1):
        layout = Layout(reading, grid)
        if not any(box.numbers for box in layout.boxes):
            continue
        around = keys_of_titles(vocabulary, reading.page, grid.start + 1)
        draft = TableDraft(scored.protocol, vocabulary, layout, around)
        if not (draft.names_anything and draft.columns):
            yield layout, None
            continue
        table = {
            "file": name,
            "containing": _identifying_text(reading, layout, texts),
            "rows": draft.rows,
            "columns": draft.columns,
            "bold": "best" if draft.bolds_every_line else None,
        }
        table = {key: value for key, value in table.items() if value}
        wanted = next(filter(None, map(id_from_label, grid.labels)), f"table{number}")
        yield layout, {"id": wanted, **draft.keys, "table": table}


def without_open_headings(entry: Keys) -> Keys:
    """The numbers under a heading that holds a question become someone else's."""
    table = dict(entry["table"])
    for side in table.keys() & {"rows", "columns"}:
        table[side] = {
            heading: None if questions_in(keys) else keys for heading, keys in table[side].items()
        }
    return entry | {"table": table}


def judged(
    scored: Scored,
    documents: Documents,
    claims_file: Path,
    entry: Keys,
    layout: Layout | None = None,
) -> tuple[Manuscripts, list[Outcome]]:
    """As if it were all that the claims file has, and a `layout` the only table of its file."""
    text = json.dumps({"claims": [entry]})
    written = ClaimSet.read(scored.folder, [claims_file], scored.written.names, lambda _: text)
    manuscripts = Manuscripts(documents, written)
    if layout:
        manuscripts.tables = [BoundTable(written.tables[0], layout.reading, [layout.grid])]
    judge = scored.judge_of(manuscripts.claims)
    return manuscripts, [judge.outcome(stated) for stated in manuscripts.claims.claims]


def reserve_id(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    taken.add(name)
    return name


def _identifying_text(reading: Reading, layout: Layout, texts: TableTexts) -> str | Ask:
    """Text that only this table has. The caption is preferred, so that editing it is noticed."""
    caption = re.sub(r"^Tab(?:le|\.)\s*\w*[.:]\s*", "", reading.page.caption(layout.grid))
    before_numbers = re.split(r"(?<!\w)[0-9]|\.(?= )|\([^)]*[0-9]", caption)[0]
    first_words = re.match(r"(?s).{0,60}(?!\S)", before_numbers + " ")
    opening = first_words[0].strip(" .,;:([") if first_words else ""
    headings = [box.text for box in layout.boxes if not box.numbers]
    pairs = map(" ".join, pairwise(headings))
    for text in filter(None, [opening, *layout.grid.labels, *headings, *pairs]):
        matching = list(islice(texts.having(text), 2))
        if len(matching) == 1 and matching[0] is layout.grid:
            return text
    return Ask("text that only this table has; add a caption or a label if there is none")


def _check(scored: Scored, entry: Keys, result: DraftedClaims, layout: Layout) -> None:
    """Judge a drafted table, skipping the numbers under headings that hold a question."""
    place = layout.boxes[0].place
    if questions_in(settled := without_open_headings(entry)):
        return
    try:
        documents = scored.manuscripts.documents
        manuscripts, outcomes = judged(scored, documents, scored.claim_files[0], settled, layout)
    except InputError as error:
        problem = str(error).partition(": ")[2]
        result.notes.append(f"{place}: {entry['id']} needs an edit: {problem}")
        return
    failing = [outcome for outcome in outcomes if outcome.verdict != "reproduced"]
    result.failing += failing
    result.holding += len(outcomes) - len(failing)
    if not questions_in(entry):
        for misfit in manuscripts.mismatches:
            result.notes.append(f"{misfit.place}: expected {misfit.expected}, found {misfit.found}")


def _write(path: Path, result: DraftedClaims) -> None:
    path.touch()
    revision = Revision()
    for section, lines in result.sections.items():
        text = revision.read(path) or ""
        offset, addition = insertion(Document.read(path, text), section, lines)
        revision = revision.edited([Edit.of(File(path, text), offset, offset, addition)])
    Document.read(path, revision.read(path))  # raises unless the result still parses
    revision.write()
    result.written_to = path
