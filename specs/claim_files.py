"""Reading claims files, with lists of claims spread out into single ones."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from studylock.specs import limits
from studylock.specs.base import Names, validate
from studylock.specs.claims import Claim, ClaimList, Claims, Manuscript, TableClaim
from studylock.specs.document import Document, Key
from studylock.specs.errors import InputError, Place, suggest
from studylock.specs.folder import Folder, read_text
from studylock.specs.study import parent_file


@dataclass(frozen=True)
class Stated:
    claim: Claim
    published: bool
    place: Place
    within: tuple[str, ...] = ()
    """For a cell, the ids of its table and its row."""
    typed_at: tuple[int, int] | None = None
    """The line and the column of its `printed` in the claims file."""
    shown_at: Place | None = None
    """Where the number is in a manuscript, if the claims file does not repeat it."""

    @property
    def blocking(self) -> bool:
        return not self.published or self.claim.expect is not None

    @property
    def number_at(self) -> Place:
        return self.shown_at or self.place


@dataclass(frozen=True)
class StatedTable:
    claim: TableClaim
    published: bool
    document: Document = field(repr=False)
    key: Key

    def place(self, *key: str) -> Place:
        return self.document.place(*self.key, *key)


def from_disk(path: Path) -> str | None:
    return read_text(path, limits.SPEC_BYTES) if path.exists() else None


@dataclass
class ClaimSet:
    claims: list[Stated] = field(default_factory=list)
    manuscripts: list[tuple[Manuscript, Place]] = field(default_factory=list)
    tables: list[StatedTable] = field(default_factory=list)
    """A table's cells join `claims` only once the manuscripts have been read."""
    revisions: dict[str, str] = field(default_factory=dict)
    source: str | None = None
    names: Names | None = None

    @classmethod
    def read(
        cls,
        folder: Folder,
        paths: list[Path],
        names: Names | None,
        read: Callable[[Path], str | None] = from_disk,
    ) -> "ClaimSet":
        claim_set = cls(names=names)
        for path in paths:
            claim_set._add(folder, path, read, depth=0)
        if not claim_set.tables:
            claim_set.require_coherent()
        return claim_set

    @cached_property
    def by_id(self) -> dict[str, Stated]:
        return {stated.claim.id: stated for stated in self.claims}

    def require_coherent(self) -> None:
        problems, first = [], dict[str, Place]()
        places = [(table.claim.id, table.place()) for table in self.tables]
        for name, place in places + [(stated.claim.id, stated.place) for stated in self.claims]:
            if name in first:
                problems.append(f"{place}: the id {name!r} is taken; see {first[name]}")
            first.setdefault(name, place)
        for stated in self.claims:
            problems += (f"{stated.place}: {problem}" for problem in self._problems(stated))
        if problems:
            raise InputError("\n".join(problems))

    def _problems(self, stated: Stated) -> Iterator[str]:
        claim = stated.claim
        if claim.quantity and stated.blocking:
            yield "a claim that blocks needs `metric` or `sql`"
        if claim.digits is not None and stated.published:
            yield "a published claim needs its `printed`; `digits` is for your own"
        for name in claim.operands:
            if name not in self.by_id:
                yield f"unknown claim {name!r}; {suggest(name, self.by_id)}"
                continue
            part = self.by_id[name].claim
            single = not (part.compares or (part.parsed and part.parsed.form == "range"))
            if name in (claim.mean_of or ()) and not (part.metric and single):
                yield f"`mean_of` takes claims on one number of a `metric`, and {name!r} is not one"

    def _add(
        self, folder: Folder, path: Path, read: Callable[[Path], str | None], depth: int
    ) -> None:
        if (text := read(path)) is None:
            return
        document = Document.read(path, text)
        if read is from_disk:
            document.require_filled_in()
        else:
            _drop_drafts(document)
        spec = validate(Claims, document, self.names)
        if parent := parent_file(folder, document, depth):
            self._add(folder, parent, read, depth + 1)
        self.source = spec.source or self.source
        if not depth:
            self.revisions |= spec.revisions or {}
            for index, manuscript in enumerate(spec.manuscripts or []):
                self.manuscripts.append((manuscript, document.place("manuscripts", index)))
        problems = [
            f"{document.places[key]}: give {key[-1]!r} its keys, {{}} if it has none, or null if "
            "its numbers are someone else's"
            for key in document.blank
            if key[2:3] == ("table",) and len(key) == 5
        ]
        for section in ("published",) if depth else ("claims", "published"):
            for index, entry in enumerate(getattr(spec, section) or []):
                key, published = (section, index), section == "published"
                if isinstance(entry, TableClaim):
                    self.tables.append(StatedTable(entry, published, document, key))
                elif isinstance(entry, Claim):
                    start = document.starts.get((*key, "printed"))
                    self.claims.append(Stated(entry, published, document.place(*key), (), start))
                else:
                    self._add_list(entry, published, document, key, problems)
        if problems:
            raise InputError("\n".join(dict.fromkeys(problems)))

    def _add_list(
        self, entry: ClaimList, published: bool, document: Document, key: Key, problems: list[str]
    ) -> None:
        for place, row, cell, from_end in _cells(entry, document.place(*key, "rows"), problems):
            try:
                claim = validate(Claim, Document(document.path, cell, {(): place}), self.names)
            except InputError as error:
                problems.append(str(error))
                continue
            line = "".join(document.lines[place.line - 1 : place.line])
            start = place.line, len(line.rstrip()) - from_end
            self.claims.append(Stated(claim, published, place, (entry.id, row), start))


def _drop_drafts(document: Document) -> None:
    """Drop the entries that an earlier commit left unfilled, since they checked nothing."""
    entries = {key[:2] for key in document.unfilled if len(key) > 1}
    for section, index in sorted(entries, reverse=True):
        del document.data[str(section)][index]


def _cells(
    table: ClaimList, start: Place, problems: list[str]
) -> Iterator[tuple[Place, str, dict[str, Any], int]]:
    """Each number's place, row id and claim keys, and its distance from the end of its line."""
    shared = table.resolved("id", "columns", "rows", "file", "header")
    columns = [column.resolved("holds", "name") for column in table.columns]
    for offset, line in enumerate(table.rows.splitlines(), 1):
        place = Place(start.path, start.line + offset)
        if re.fullmatch(r"[\s|:-]*", line):
            continue
        cells = list(re.finditer(r"(?:^|(?<=\|))\s*([^|]*)", line.strip()))
        if len(cells) == len(columns) + 2 and not cells[0][1] and not cells[-1][1]:
            cells = cells[1:-1]  # a row pasted from Markdown
        if len(cells) != len(columns):
            problems.append(
                f"{place}: has {len(cells)} cells, and the table has {len(columns)} columns"
            )
            continue
        filled = [
            (column, column_keys, cell[1].rstrip(), cell.endpos - cell.start(1))
            for column, column_keys, cell in zip(table.columns, columns, cells, strict=True)
            if cell[1].rstrip() not in ("", "-")
        ]
        keys = {column.holds: cell for column, _, cell, _ in filled if column.holds}
        lead = keys.pop("anchor", None)
        if bool(lead) != bool(table.file):
            problems.append(f"{place}: a table's `file` and a row's `anchor` cell go together")
        if table.header and not table.file:
            problems.append(f"{start}: a table's `header` needs its `file`")
        row = [
            re.sub(r"\s+", "_", cell) for key, cell in keys.items() if key not in ("n", "expect")
        ]
        row_id = ".".join([table.id, *row])
        numbers = [entry for entry in filled if not entry[0].holds]
        for position, (column, column_keys, cell, from_end) in enumerate(numbers):
            name = column.name or column.metric
            claim_id = f"{row_id}.{name}" if name else row_id
            claim = {**shared, **keys, **column_keys, "id": claim_id, "printed": cell}
            if lead and table.file:
                text = lead + " {_}" * position + " {}"
                claim["anchor"] = {"file": table.file, "text": text, "header": table.header}
            yield place, row_id, claim, from_end
