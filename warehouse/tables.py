"""How each evidence table is stored. A stage's condition or dataset is added on loading."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from studylock.warehouse import schemas


@dataclass(frozen=True)
class EvidenceTable:
    contract: type[schemas.Contract]
    per_condition: bool = False

    @cached_property
    def key(self) -> tuple[str, ...]:
        return tuple(self.contract.to_schema().unique or ())

    @cached_property
    def schema(self) -> pa.Schema:
        columns = self.contract.to_schema().columns
        return pa.schema({name: columns[name].dtype.type.pyarrow_dtype for name in columns})

    @cached_property
    def added(self) -> frozenset[str]:
        """The columns that version 1 lacks. With no value in it, one is not stored or hashed."""
        columns = self.contract.to_schema().columns
        return frozenset(name for name in columns if "since" in (columns[name].metadata or {}))

    def whole(self, rows: pa.Table) -> pa.Table:
        """With every column, in order. One that is left out is NULL."""
        for field in self.schema:
            if field.name not in rows.column_names:
                rows = rows.append_column(field.name, pa.nulls(len(rows), field.type))
        return rows.select(self.schema.names).cast(self.schema)

    def as_stored(self, rows: pa.Table) -> pa.Table:
        added = self.added.intersection(rows.column_names)
        return rows.drop_columns([name for name in added if rows[name].null_count == len(rows)])

    def of(self, columns: dict[str, object]) -> pa.Table:
        typed = {name: pa.array(columns[name], self.schema.field(name).type) for name in columns}
        return self.whole(pa.table(typed))

    def of_rows(self, rows: list[dict[str, object]]) -> pa.Table:
        return pa.Table.from_pylist(rows, self.schema)


TABLES = {
    "sources": EvidenceTable(schemas.Sources),
    "cleaning": EvidenceTable(schemas.Cleaning),
    "units": EvidenceTable(schemas.Units),
    "selections": EvidenceTable(schemas.Selections),
    "features": EvidenceTable(schemas.Features),
    "thresholds": EvidenceTable(schemas.Thresholds),
    "inputs": EvidenceTable(schemas.Inputs),
    "examples": EvidenceTable(schemas.SolvedExamples, per_condition=True),
    "attributes": EvidenceTable(schemas.Attributes, per_condition=True),
    "decisions": EvidenceTable(schemas.Decisions, per_condition=True),
    "reproductions": EvidenceTable(schemas.Reproductions, per_condition=True),
    "folds": EvidenceTable(schemas.Folds, per_condition=True),
    "requests": EvidenceTable(schemas.Requests, per_condition=True),
}
