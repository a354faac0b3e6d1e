"""Drafting the claims for a manuscript, and trying those that its names have settled."""

import json
import os
import re
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from studylock.checks.claims.outcome import Outcome
from studylock.checks.editing.binding.prose import left_over
from studylock.checks.editing.binding.tables import TableDraft, name_of
from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.editing.binding.writing import added, asked, inline, item
from studylock.checks.editing.updating.edits import Edit, Revision
from studylock.checks.manuscripts import sections
from studylock.checks.manuscripts.claimed import Manuscripts, tables_in
from studylock.checks.manuscripts.documents import Documents, Reading
from studylock.checks.manuscripts.layout import Layout
from studylock.checks.manuscripts.page import File, Grid
from studylock.checks.manuscripts.tables import has_text
from studylock.checks.scored import Scored
from studylock.pipeline.drafts.columns import Ask
from studylock.specs.claim_files import ClaimSet
from studylock.specs.document import Document
from studylock.specs.errors import InputError, Place, RunError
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
        lines = ([f"{key}:", *(f"  {e}" for e in own)] for key, own in self.sections.items())
        return "".join(f"{line}\n" for each in lines for line in each)


def bind(scored: Scored, manuscript: Path, write: bool) -> DraftedClaims:
    """To write, hold the writer's lock from before the claims are read."""
    manuscripts, home = scored.manuscripts, scored.claim_files[0]
    documents, result = manuscripts.documents, DraftedClaims()
    path = documents.path(manuscript, Path())
    if not documents.file(path):
        raise InputError(f"{manuscript} does not exist.")
    name = Path(os.path.relpath(path.resolve(), home.resolve().parent)).as_posix()
    [reading, *_], vocabulary = documents.reading(path), Vocabulary(scored)
    grids, lines = tables_in(reading, path), list[str]()
    bound = [each.layout.grid for each in manuscripts.tables if each.layout]
    taken = {*scored.written.by_id, *(each.claim.id for each in scored.written.tables)}
    for number, grid in enumerate(grids, 1):
        layout = Layout(reading, grid)
        if any(grid is each for each in bound) or not any(box.numbers for box in layout.boxes):
            continue
        draft, place = TableDraft(scored.protocol, vocabulary, layout), layout.boxes[0].place
        if not (draft.names_anything and draft.columns):
            result.notes.append(f"{place}: passed over a table that names nothing in this study")
            continue
        table = {
            "file": name,
            "containing": _telling(reading, layout, grids),
            "rows": draft.rows,
            "columns": draft.columns,
            "bold": "best" * draft.ranks_all,
        }
        wanted = next(filter(None, map(name_of, grid.labels)), f"table{number}")
        entry = {
            "id": _fresh(wanted, taken),
            **draft.keys,
            "table": {k: v for k, v in table.items() if v},
        }
        lines += item(entry)
        result.tables, result.questions = result.tables + 1, result.questions + len(asked(entry))
        _try(scored, entry, result, place)
    for spot, anchor in left_over(manuscripts, reading, path):
        keys = {"id": _fresh(f"line{spot.place.line}", taken), "metric": Ask("")}
        lines.append(f"# - {inline(keys | {'anchor': {'file': name, 'text': anchor}})}")
        result.notes.append(f"{spot.place}: no claim for {spot.text}, at {anchor!r}")
        result.in_prose += 1
    listed = [documents.named(each.path, at) for each, at in scored.written.manuscripts]
    if path not in listed and sections.has_marked_text(documents, path):
        result.sections["manuscripts"] = [f"- {inline({'path': name})}"]
    result.sections |= {"claims": lines} if lines else {}
    if write and result.sections:
        if stamp(home) != scored.folder.stamps.get(str(home.absolute())):
            raise RunError(f"{home} was saved meanwhile. Nothing was changed; run again.")
        _write(home, result)
    return result


def _fresh(name: str, taken: set[str]) -> str:
    names = (name + f"-{each}" * (each > 1) for each in count(1))
    taken.add(name := next(each for each in names if each not in taken))
    return name


def _telling(reading: Reading, layout: Layout, grids: list[Grid]) -> Any:
    """The caption comes first, so that a change to what it says is noticed."""
    caption = re.sub(r"^Tab(?:le|\.)\s*\w*[.:]\s*", "", reading.page.caption(layout.grid))
    start = re.match(
        r"(?s).{0,60}(?!\S)", re.split(r"(?<!\w)[0-9]|\.(?= )|\([^)]*[0-9]", caption)[0] + " "
    )
    headings = [box.text for box in layout.boxes if not box.numbers]
    pairs = (f"{a} {b}" for a, b in pairwise(headings))
    for text in (
        start[0].strip(" .,;:([") if start else "",
        *layout.grid.labels,
        *headings,
        *pairs,
    ):
        if text and [each is layout.grid for each in grids if has_text(reading, each, text)] == [
            True
        ]:
            return text
    return Ask("text that only this table has; add a caption or a label if there is none")


def _try(scored: Scored, entry: dict[str, Any], result: DraftedClaims, place: Place) -> None:
    """An open heading's numbers are passed over."""
    table = dict(entry["table"])
    for side in table.keys() & {"rows", "columns"}:
        table[side] = {name: None if asked(keys) else keys for name, keys in table[side].items()}
    if asked(settled := entry | {"table": table}):
        return
    text = json.dumps({"claims": [settled]})
    try:
        written = ClaimSet.read(
            scored.folder, scored.claim_files[:1], scored.written.names, lambda _: text
        )
        manuscripts = Manuscripts(Documents(scored.folder), written)
        judge = scored.judge_of(manuscripts.claims)
        outcomes = [judge.outcome(each) for each in manuscripts.claims.claims]
    except InputError as error:
        result.notes.append(
            f"{place}: {entry['id']} needs an edit: {str(error).partition(': ')[2]}"
        )
        return
    failing = [each for each in outcomes if each.verdict != "reproduced"]
    result.failing += failing
    result.holding += len(outcomes) - len(failing)
    if not asked(entry):
        result.notes += (
            f"{m.place}: expected {m.expected}, found {m.found}" for m in manuscripts.misfits
        )


def _write(home: Path, result: DraftedClaims) -> None:
    home.touch()
    revision = Revision()
    for section, lines in result.sections.items():
        text = revision.read(home) or ""
        at, more = added(Document.read(home, text), section, lines)
        revision = revision.edited([Edit.of(File(home, text), at, at, more)])
    Document.read(home, revision.read(home))
    revision.write()
    result.written_to = home
