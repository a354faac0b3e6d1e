"""Tables in and out of evidence/."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from studylock.specs.errors import RunError, some
from studylock.specs.folder import Folder, replacing
from studylock.warehouse.content import (
    UNREADABLE,
    ContentHash,
    content_hash,
    in_key_order,
    read_batches,
)
from studylock.warehouse.manifest import Content, Record, Stage
from studylock.warehouse.scratch import scratch_catalog
from studylock.warehouse.tables import TABLES


class Spool:
    """A table that is too long to hold in memory, as a temporary file."""

    def __init__(self, name: str, batches: Iterable[pa.Table], unused: Collection[str]) -> None:
        """The batches are in key order, and have no value in the `unused` columns."""
        self._folder, table = TemporaryDirectory(prefix="studylock-"), TABLES[name]
        self.name, self.path = name, Path(self._folder.name, "rows.parquet")
        content = ContentHash(table)
        stored = pa.schema([each for each in table.schema if each.name not in unused])
        with pq.ParquetWriter(self.path, stored, compression="zstd") as writer:
            for rows in map(table.whole, batches):
                content.add(rows)
                writer.write_table(rows.select(stored.names))
        self.content = Content(rows=content.rows, hash=content.hexdigest())

    def select(self, columns: list[str]) -> pa.Table:
        return pa.concat_tables(each.select(columns) for each in self.batches())

    def batches(self) -> Iterator[pa.Table]:
        return read_batches(self.path, TABLES[self.name])

    def to_pylist(self) -> list[dict[str, Any]]:
        return [row for each in self.batches() for row in each.to_pylist()]


Tables = dict[str, pa.Table | Spool]


def describe(tables: Tables) -> dict[str, Content]:
    return {
        name: rows.content
        if isinstance(rows, Spool)
        else Content(rows=len(rows), hash=content_hash(rows, TABLES[name]))
        for name, rows in tables.items()
    }


def export(folder: Folder, stage: Stage, tables: Tables, labels: Sequence[str]) -> None:
    """Pass a stage's rows through their contracts into DuckDB, then out to Parquet.

    The files count as evidence only once the manifest lists them.
    """
    from studylock.warehouse.contracts import table_violations

    for name, rows in tables.items():
        for batch in rows.batches() if isinstance(rows, Spool) else [rows]:
            if broken := table_violations(name, batch, labels):
                problems = some(f"{key}: {rule}" for rule, key in broken)
                raise RunError(f"{stage.name} made {name} that break their contract: {problems}")
    with scratch_catalog() as connection:
        for name, rows in tables.items():
            with replacing(stage.file(folder, f"{name}.parquet")) as draft:
                if isinstance(rows, Spool):  # it has come out of DuckDB already
                    shutil.copyfile(rows.path, draft)
                    continue
                table = TABLES[name]
                connection.from_arrow(in_key_order(table.as_stored(rows), table.key)).create(name)
                connection.execute(
                    f"COPY {name} TO ? (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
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
