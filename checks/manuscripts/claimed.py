"""Claims with their manuscripts: where each number stands, and those typed only there."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from studylock.checks.manuscripts.anchors import at_anchor
from studylock.checks.manuscripts.documents import Documents, Misfit, Reading, Spot
from studylock.checks.manuscripts.page import Grid
from studylock.checks.manuscripts.tables import BoundTable, TableNumber
from studylock.specs.claim_files import ClaimSet, Stated


def tables_in(reading: Reading, path: Path) -> list[Grid]:
    extents = reading.page.extents[path]
    return [t for t in reading.page.tables if t.rows and any(t.cells.start in e for e in extents)]


class Manuscripts:
    def __init__(self, documents: Documents, written: ClaimSet) -> None:
        self.documents, self.written = documents, written
        self._spots: dict[str, list[Spot]] = {}
        self._misfits: list[Misfit] = []

    @cached_property
    def tables(self) -> list[BoundTable]:
        """A file that two documents include gives one for each."""
        return [
            BoundTable(each, reading, tables_in(reading, path))
            for each in self.written.tables
            for path in [self.documents.named(each.claim.table.file, each.place("table", "file"))]
            for reading in self.documents.reading(path)
        ]

    @cached_property
    def claims(self) -> ClaimSet:
        """Without those whose numbers were not found. Each of these has left a misfit."""
        found, lost = list[Stated](), set[str]()
        for stated in self.written.claims:
            if filled := self._filled(stated):
                found.append(filled)
            else:
                lost.add(stated.claim.id)
        cells: dict[tuple[int, str], Stated] = {}
        for table in self.tables:
            for stated, spot in table.claims(self.written.names):
                cells.setdefault((id(table.stated), stated.claim.id), stated)
                self._spots.setdefault(stated.claim.id, []).append(spot)
        found += cells.values()
        broken = tuple(f"{each.stated.claim.id}." for each in self.tables if each.misfits)
        known = {each.claim.id for each in found}
        while stranded := {
            each.claim.id
            for each in found
            for name in each.claim.operands
            if name in lost or (name not in known and name.startswith(broken))
        }:
            found, lost = [each for each in found if each.claim.id not in stranded], lost | stranded
        claims = replace(self.written, claims=found)
        claims.require_coherent()
        return claims

    @property
    def misfits(self) -> list[Misfit]:
        assert self.claims
        return list(dict.fromkeys(self._misfits + [m for t in self.tables for m in t.misfits]))

    @cached_property
    def theirs(self) -> list[TableNumber]:
        """The numbers in bound tables that nothing checks."""
        checked = {spot for stated in self.claims.claims for spot in self.spots(stated)}
        found = (e for table in self.tables for e in table.entries if e.keys is None)
        return list({each.id: each for each in found if each.spot not in checked}.values())

    @cached_property
    def named_readings(self) -> dict[Reading, list[str]]:
        """Every document that the claims name, with the phrases that are ignored in it."""
        found: dict[Reading, list[str]] = {}
        for manuscript, place in self.written.manuscripts:
            for reading in self.documents.reading(self.documents.named(manuscript.path, place)):
                found.setdefault(reading, []).extend(manuscript.ignore or [])
        anchored = (each for stated in self.written.claims for each, _ in self._readings(stated))
        for reading in (*anchored, *(each.reading for each in self.tables)):
            found.setdefault(reading, [])
        return found

    def _readings(self, stated: Stated) -> list[tuple[Reading, Path]]:
        if not stated.claim.anchor:
            return []
        path = self.documents.named(stated.claim.anchor.file, stated.place)
        return [(each, path) for each in self.documents.reading(path)]

    def spots(self, stated: Stated) -> list[Spot]:
        claim = stated.claim
        if claim.id not in self._spots:
            found = [at_anchor(self.documents, *each, claim) for each in self._readings(stated)]
            if claim.anchor and not all(found):
                form, where = claim.written.form if claim.written else "number", claim.anchor
                nothing = f"no {form} at {where.text!r} in {where.file}"
                expected = claim.printed or "a number"
                self._misfits.append(Misfit(claim.id, expected, nothing, stated.place))
            self._spots[claim.id] = [spot for each in found for spot in each]
        return self._spots[claim.id]

    def _filled(self, stated: Stated) -> Stated | None:
        if stated.claim.printed or not stated.claim.anchor:
            return stated
        if not (spots := self.spots(stated)):
            return None
        try:
            claim = stated.claim.printing(spots[0].text)
        except ValueError as error:
            spots[0].claim()
            found = f"{spots[0].text}: {error}"
            self._misfits.append(Misfit(stated.claim.id, "its number", found, spots[0].place))
            return None
        return replace(stated, claim=claim, shown_at=spots[0].place)
