"""Reading claims files, with tables spread out into single claims."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from studylock.specs import limits
from studylock.specs.base import Names, validate
from studylock.specs.claims import Claim, Claims, ClaimTable, Manuscript
from studylock.specs.document import Document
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

    @property
    def blocking(self) -> bool:
        return not self.published or self.claim.expect is not None


def from_disk(path: Path) -> str | None:
    return read_text(path, limits.SPEC_BYTES) if path.exists() else None


@dataclass
class ClaimSet:
    claims: list[Stated] = field(default_factory=list)
    manuscripts: list[tuple[Manuscript, Place]] = field(default_factory=list)
    revisions: dict[str, str] = field(default_factory=dict)
    source: str | None = None

    @classmethod
    def read(
        cls,
        folder: Folder,
        paths: list[Path],
        names: Names | None,
        read: Callable[[Path], str | None] = from_disk,
    ) -> "ClaimSet":
        found = cls()
        for path in paths:
            found._add(folder, path, names, read, depth=0)
        problems, first = [], dict[str, Place]()
        for each in found.claims:
            if each.claim.id in first:
                problems.append(
                    f"{each.place}: the id {each.claim.id!r} is taken; see {first[each.claim.id]}"
                )
            first.setdefault(each.claim.id, each.place)
        for each in found.claims:
            if each.claim.quantity and each.blocking:
                problems.append(f"{each.place}: a claim that blocks needs `metric` or `sql`")
            claim = each.claim
            for name in [*(claim.sum_of or ()), *(claim.difference_of or ())]:
                if name not in first:
                    problems.append(f"{each.place}: unknown claim {name!r}; {suggest(name, first)}")
            problems += (f"{each.place}: {why}" for why in found._misfits_of_mean(claim))
        if problems:
            raise InputError("\n".join(problems))
        return found

    @cached_property
    def by_id(self) -> dict[str, Stated]:
        return {each.claim.id: each for each in self.claims}

    def _misfits_of_mean(self, claim: Claim) -> Iterator[str]:
        for name in claim.mean_of or ():
            if name not in self.by_id:
                yield f"unknown claim {name!r}; {suggest(name, self.by_id)}"
                continue
            part = self.by_id[name].claim
            if not (part.metric and part.parsed) or part.parsed.form == "range":
                yield f"`mean_of` takes claims on one number of a `metric`, and {name!r} is not one"

    def _add(
        self,
        folder: Folder,
        path: Path,
        names: Names | None,
        read: Callable[[Path], str | None],
        depth: int,
    ) -> None:
        if (text := read(path)) is None:
            return
        document = Document.read(path, text)
        spec = validate(Claims, document, names)
        if parent := parent_file(folder, document, depth):
            self._add(folder, parent, names, read, depth + 1)
        self.source = spec.source or self.source
        if not depth:
            self.revisions |= spec.revisions or {}
            for index, manuscript in enumerate(spec.manuscripts or []):
                self.manuscripts.append((manuscript, document.place("manuscripts", index)))
        problems: list[str] = []
        for section in ("published",) if depth else ("claims", "published"):
            for index, entry in enumerate(getattr(spec, section) or []):
                if isinstance(entry, Claim):
                    self.claims.append(
                        Stated(entry, section == "published", document.place(section, index))
                    )
                    continue
                for place, row, cell in _cells(
                    entry, document.place(section, index, "rows"), problems
                ):
                    try:
                        claim = validate(Claim, Document(path, cell, {(): place}), names)
                        self.claims.append(
                            Stated(claim, section == "published", place, (entry.id, row))
                        )
                    except InputError as error:
                        problems.append(str(error))
        if problems:
            raise InputError("\n".join(dict.fromkeys(problems)))


def _cells(
    table: ClaimTable, start: Place, problems: list[str]
) -> Iterator[tuple[Place, str, dict[str, Any]]]:
    shared = table.resolved("id", "columns", "rows", "file", "header")
    columns = [column.resolved("holds", "name") for column in table.columns]
    for offset, line in enumerate(table.rows.splitlines(), 1):
        place = Place(start.path, start.line + offset)
        if re.fullmatch(r"[\s|:-]*", line):
            continue
        cells = [cell.strip() for cell in line.strip().split("|")]
        if len(cells) == len(columns) + 2 and not cells[0] and not cells[-1]:
            cells = cells[1:-1]  # a row pasted from Markdown
        if len(cells) != len(columns):
            problems.append(
                f"{place}: has {len(cells)} cells, and the table has {len(columns)} columns"
            )
            continue
        filled = [
            each
            for each in zip(table.columns, columns, cells, strict=True)
            if each[2] not in ("", "-")
        ]
        keys = {column.holds: cell for column, _, cell in filled if column.holds}
        lead = keys.pop("anchor", None)
        if bool(lead) != bool(table.file):
            problems.append(f"{place}: a table's `file` and a row's `anchor` cell go together")
        if table.header and not table.file:
            problems.append(f"{start}: a table's `header` needs its `file`")
        row = [
            re.sub(r"\s+", "_", cell) for key, cell in keys.items() if key not in ("n", "expect")
        ]
        numbers = [each for each in filled if not each[0].holds]
        for position, (column, own, cell) in enumerate(numbers):
            name = [column.name or column.metric] if column.name or column.metric else []
            claim = {
                **shared,
                **keys,
                **own,
                "id": ".".join([table.id, *row, *map(str, name)]),
                "printed": cell,
            }
            if lead and table.file:
                text = lead + " {_}" * position + " {}"
                claim["anchor"] = {"file": table.file, "text": text, "header": table.header}
            yield place, ".".join([table.id, *row]), claim
