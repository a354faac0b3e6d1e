"""Tables in and out of evidence/."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from studylock.specs.datasets import Dataset
from studylock.specs.errors import InputError, RunError, some
from studylock.specs.folder import Folder, replacing
from studylock.specs.protocol import Protocol
from studylock.warehouse.content import (
    UNREADABLE,
    ContentHash,
    ahead,
    content_hash,
    in_key_order,
    read_batches,
)
from studylock.warehouse.contracts import Broken, Part, checked, table_violations
from studylock.warehouse.manifest import Content, Record, Stage
from studylock.warehouse.scratch import scratch_catalog
from studylock.warehouse.tables import TABLES


class Spool:
    """A table that is too long to hold in memory, as a temporary file."""

    def __init__(
        self, name: str, batches: Iterable[pa.Table], unused: Collection[str], dataset: Dataset
    ) -> None:
        """The batches are in key order, and have no value in the `unused` columns."""
        self._folder, table = TemporaryDirectory(prefix="studylock-"), TABLES[name]
        self._table, self.path = table, Path(self._folder.name, "rows.parquet")
        self.broken: Broken = []
        content = ContentHash(table)
        stored = pa.schema([field for field in table.schema if field.name not in unused])
        texts = [col.name for col in stored if col.type == pa.string() and col.name != "unit"]
        with pq.ParquetWriter(
            self.path, stored, compression="zstd", use_dictionary=texts, write_statistics=False
        ) as writer:
            hashed = content.through(map(table.whole, batches))
            for rows in ahead(self._checked(name, hashed, dataset)):
                writer.write_table(rows.select(stored.names))
        self.content = Content(rows=content.rows, hash=content.hexdigest())

    def _checked(
        self, name: str, batches: Iterable[pa.Table], dataset: Dataset
    ) -> Iterator[pa.Table]:
        last = self._table.schema.empty_table()  # a repeated key may straddle two batches
        for rows in batches:
            self.broken += table_violations(name, [pa.concat_tables([last, rows])], dataset)[0]
            last = rows[-1:]
            yield rows

    def __len__(self) -> int:
        return self.content.rows

    def select(self, columns: list[str]) -> pa.Table:
        return pa.concat_tables(batch.select(columns) for batch in self.batches())

    def batches(self) -> Iterator[pa.Table]:
        return read_batches(self.path, self._table)

    def to_pylist(self) -> list[dict[str, Any]]:
        return [row for batch in self.batches() for row in batch.to_pylist()]


Tables = dict[str, pa.Table | Spool]


def describe(tables: Tables) -> dict[str, Content]:
    return {
        name: rows.content
        if isinstance(rows, Spool)
        else Content(rows=len(rows), hash=content_hash(rows, TABLES[name]))
        for name, rows in tables.items()
    }


def export(folder: Folder, protocol: Protocol, made: Mapping[Stage, Tables]) -> None:
    """Pass stages' rows through their contracts into DuckDB, then out to Parquet.

    The files count as evidence only once the manifest lists them.
    """
    tables = [(stage, name, rows) for stage in made for name, rows in made[stage].items()]
    parts = (Part(*table) for table in tables if not isinstance(table[-1], Spool))
    verdicts = [(stage, name, broken) for (stage, name, _), broken in checked(parts, protocol)]
    verdicts += (
        (stage, name, rows.broken) for stage, name, rows in tables if isinstance(rows, Spool)
    )
    for stage, name, broken in verdicts:
        if broken:
            problems = some(f"{key}: {rule}" for rule, key in dict.fromkeys(broken))
            error = InputError if stage.inputs else RunError
            raise error(f"{stage.name} made {name} that break their contract: {problems}")
    with scratch_catalog() as db:
        for stage, name, rows in tables:
            with replacing(stage.file(folder, f"{name}.parquet")) as draft:
                if isinstance(rows, Spool):  # it has come out of DuckDB already
                    shutil.copyfile(rows.path, draft)
                    continue
                db.register("stored", in_key_order(TABLES[name].as_stored(rows), TABLES[name].key))
                db.execute(
                    "COPY stored TO ? (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
                    [str(draft.resolve())],
                )


def read_table(folder: Folder, record: Record, name: str) -> pa.Table:
    """A recorded table for a later stage to build on, if it is still what was recorded."""
    path = record.file(folder, name)
    rows = read_file(path, name)
    if rows is None or describe({name: rows})[name] != record.tables.get(name):
        raise RunError(f"{path} is not what was recorded. Restore it from version control.")
    return rows


def read_file(path: Path, name: str) -> pa.Table | None:
    try:
        return pa.concat_tables(read_batches(path, TABLES[name])) if name in TABLES else None
    except UNREADABLE:
        return None
