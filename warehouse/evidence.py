"""Tables in and out of evidence/."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from studylock.specs.errors import RunError, some
from studylock.specs.folder import Folder, replacing
from studylock.warehouse.content import UNREADABLE, content_hash, in_key_order, read_batches
from studylock.warehouse.manifest import Content, Record, Stage
from studylock.warehouse.scratch import scratch_database
from studylock.warehouse.tables import TABLES


def describe(tables: dict[str, pa.Table]) -> dict[str, Content]:
    return {
        name: Content(rows=len(rows), hash=content_hash(rows, TABLES[name]))
        for name, rows in tables.items()
    }


def export(
    folder: Folder, stage: Stage, tables: dict[str, pa.Table], labels: Sequence[str]
) -> None:
    """Pass a stage's rows through their contracts into DuckDB, then out to Parquet.

    The files count as evidence only once the manifest lists them.
    """
    from studylock.warehouse.contracts import table_violations

    with scratch_database() as (connection, _):
        connection.begin()
        for name, rows in tables.items():
            if broken := table_violations(name, rows, labels):
                problems = some(f"{key}: {rule}" for rule, key in broken)
                raise RunError(f"{stage.name} made {name} that break their contract: {problems}")
            table = TABLES[name]
            connection.from_arrow(in_key_order(table.as_stored(rows), table.key)).create(name)
        connection.commit()
        for name in tables:
            with replacing(stage.file(folder, f"{name}.parquet")) as draft:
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
