"""Claims with their manuscripts: where each number stands, and those typed only there."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from studylock.checks.manuscripts.anchors import at_anchor
from studylock.checks.manuscripts.documents import Documents, Mismatch, Reading, Spot
from studylock.checks.manuscripts.page import Grid
from studylock.checks.manuscripts.pdf.comparing import Comparison
from studylock.checks.manuscripts.pdf.reading import UnreadablePdf, read_pdf
from studylock.checks.manuscripts.tables import BoundTable, TableNumber
from studylock.specs.claim_files import ClaimSet, Stated


def tables_in(reading: Reading, path: Path) -> list[Grid]:
    page = reading.page
    return [grid for grid in page.tables if grid.rows and page.is_in_file(grid.cells.start, path)]


class Manuscripts:
    def __init__(self, documents: Documents, written: ClaimSet) -> None:
        self.documents, self.written = documents, written
        self._spots: dict[str, list[Spot]] = {}
        self._misfits: list[Mismatch] = []
        self.pdf_faults: list[Mismatch] = []

    @cached_property
    def pdfs(self) -> dict[Reading, tuple[str, Comparison]]:
        """Each document's PDF, with its name. It shows which doubted text is not printed."""
        pdfs: dict[Reading, tuple[str, Comparison]] = {}
        for manuscript, place in self.written.manuscripts:
            if not manuscript.pdf:
                continue
            readings = self.documents.reading(self.documents.named(manuscript.path, place))
            content = self.documents.read_bytes(
                self.documents.path(manuscript.pdf, place.path.parent)
            )
            try:
                if content is None:
                    raise UnreadablePdf("it does not exist; compile it first")
                pdf = read_pdf(content)
            except UnreadablePdf as error:
                self.pdf_faults.append(
                    Mismatch(manuscript.pdf, "a PDF that can be read", f"that {error}", place)
                )
                continue
            pdfs |= {
                reading: (manuscript.pdf, Comparison(reading.page, pdf)) for reading in readings
            }
        return pdfs

    def _readings(self, path: Path) -> list[Reading]:
        assert self.pdfs is not None  # they may erase text, so they come first
        return self.documents.reading(path)

    @cached_property
    def tables(self) -> list[BoundTable]:
        """A table in a file that two documents include is bound once for each."""
        tables = []
        for stated in self.written.tables:
            path = self.documents.named(stated.claim.table.file, stated.place("table", "file"))
            for reading in self._readings(path):
                tables.append(BoundTable(stated, reading, tables_in(reading, path)))
        return tables

    @cached_property
    def claims(self) -> ClaimSet:
        """The claims whose numbers were found. `mismatches` accounts for the rest."""
        kept, lost = list[Stated](), set[str]()
        for stated in self.written.claims:
            if filled := self._with_printed(stated):
                kept.append(filled)
            else:
                lost.add(stated.claim.id)
        cells: dict[tuple[int, str], Stated] = {}
        for table in self.tables:
            for stated, spot in table.claims(self.written.names):
                cells.setdefault((id(table.stated), stated.claim.id), stated)
                self._spots.setdefault(stated.claim.id, []).append(spot)
        kept += cells.values()
        broken = tuple(f"{table.stated.claim.id}." for table in self.tables if table.mismatches)
        known = {stated.claim.id for stated in kept}
        while stranded := {  # claims computed from a number that was not found
            stated.claim.id
            for stated in kept
            for name in stated.claim.operands
            if name in lost or (name not in known and name.startswith(broken))
        }:
            kept = [stated for stated in kept if stated.claim.id not in stranded]
            lost |= stranded
        claims = replace(self.written, claims=kept)
        claims.require_coherent()
        return claims

    @property
    def mismatches(self) -> list[Mismatch]:
        assert self.claims  # looking for their numbers fills `_misfits`
        in_tables = [mismatch for table in self.tables for mismatch in table.mismatches]
        return list(dict.fromkeys(self._misfits + in_tables))

    @cached_property
    def cited_numbers(self) -> list[TableNumber]:
        """The numbers in bound tables that nothing checks."""
        checked = {spot for stated in self.claims.claims for spot in self.spots(stated)}
        keyless = (entry for table in self.tables for entry in table.entries if entry.keys is None)
        return list({entry.id: entry for entry in keyless if entry.spot not in checked}.values())

    @cached_property
    def named_readings(self) -> dict[Reading, list[str]]:
        """Every document that the claims name, with the phrases that are ignored in it."""
        ignored: dict[Reading, list[str]] = {}
        for manuscript, place in self.written.manuscripts:
            for reading in self._readings(self.documents.named(manuscript.path, place)):
                ignored.setdefault(reading, []).extend(manuscript.ignore or [])
        anchored = (reading for stated in self.written.claims for reading, _ in self._read(stated))
        for reading in (*anchored, *(table.reading for table in self.tables)):
            ignored.setdefault(reading, [])
        return ignored

    def _read(self, stated: Stated) -> list[tuple[Reading, Path]]:
        if not stated.claim.anchor:
            return []
        path = self.documents.named(stated.claim.anchor.file, stated.place)
        return [(reading, path) for reading in self._readings(path)]

    def spots(self, stated: Stated) -> list[Spot]:
        claim, anchor = stated.claim, stated.claim.anchor
        if anchor and claim.id not in self._spots:
            form = claim.written.form if claim.written else None
            by_document = [
                at_anchor(self.documents, reading, path, anchor.text, form, not claim.sql)
                for reading, path in self._read(stated)
            ]
            if not all(by_document):
                nothing = f"no {form or 'number'} at {anchor.text!r} in {anchor.file}"
                expected = claim.printed or "a number"
                self._misfits.append(Mismatch(claim.id, expected, nothing, stated.place))
            self._spots[claim.id] = [spot for spots in by_document for spot in spots]
        return self._spots.get(claim.id, [])

    def _with_printed(self, stated: Stated) -> Stated | None:
        if stated.claim.printed or not stated.claim.anchor:
            return stated
        if not (spots := self.spots(stated)):
            return None
        try:
            claim = stated.claim.printing(spots[0].text)
        except ValueError as error:
            spots[0].claim()
            found = f"{spots[0].text}: {error}"
            self._misfits.append(Mismatch(stated.claim.id, "its number", found, spots[0].place))
            return None
        return replace(stated, claim=claim, shown_at=spots[0].place)
