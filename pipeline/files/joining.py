"""Several files, read as one. Columns are matched by name, whatever their order."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import duckdb

from studylock.pipeline.files import Loaded, LoadedColumn, Loader, Wanted, decimal
from studylock.specs.datasets import normal
from studylock.specs.errors import InputError


def load_as_one(
    db: duckdb.DuckDBPyConnection, table: str, paths: Sequence[Path], wanted: Wanted, load: Loader
) -> tuple[Loaded, list[int], dict[str, Path]]:
    """The table, the number of rows in each file, and the first file to lack each dropped column.

    With several files, the column `file` has each row's position in `paths`.
    """
    tables = [f"{table}_{index}" for index in range(len(paths))] if len(paths) > 1 else [table]
    parts, sizes = [], []
    for name, path in zip(tables, paths, strict=True):
        parts.append(load(db, name, path, wanted))
        sizes.append(db.execute(f"SELECT count(*) FROM {name}").fetchall()[0][0])
        if not sizes[-1]:
            raise InputError(f"{path} has no rows. Save it again, with its rows.")
        if (parts[-1].columns is None) != (parts[0].columns is None):
            raise InputError(
                f"{paths[0]} and {path} cannot be read as one: only one is JSON. "
                "Save both in one format."
            )
    if len(paths) == 1:
        return parts[0], sizes, {}

    schemas = [_by_name(part.columns or [("json", "json", "JSON")]) for part in parts]
    every_key = {key for schema in schemas for key in schema}
    lacking: dict[str, Path] = {}
    for path, schema in zip(paths, schemas, strict=True):
        for name, _ in every_key - schema.keys():
            lacking.setdefault(name, path)
    common = every_key.intersection(*schemas)
    shared = {key: column for key, column in schemas[0].items() if key in common}
    types = {key: _common_type({schema[key][2] for schema in schemas}) for key in shared}
    declared = [f"{sql} {types[key]}" for key, (_, sql, _) in shared.items()]
    db.execute(f"CREATE TABLE {table} ({', '.join([*declared, 'file INTEGER'])})")
    for index, (name, schema) in enumerate(zip(tables, schemas, strict=True)):
        select = ", ".join([*(decimal(*schema[key][1:]) for key in shared), str(index)])
        db.execute(f"INSERT INTO {table} SELECT {select} FROM {name}; DROP TABLE {name}")
    starts = [0, *accumulate(sizes)]

    def locate(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return parts[index].locate(row - starts[index])

    columns = [(name, sql, types[key]) for key, (name, sql, _) in shared.items()]
    unusable = {name: why for part in reversed(parts) for name, why in part.unusable.items()}
    left_out = sum((Counter(part.left_out) for part in parts), Counter[str]())
    loaded = Loaded(
        parts[0].columns and columns,
        locate,
        parts[0].delimiter,
        unusable,
        left_out,
        parts[0].is_literal,
    )
    return loaded, sizes, lacking


def _by_name(columns: list[LoadedColumn]) -> dict[tuple[str, int], LoadedColumn]:
    """Keyed by name and occurrence, since a file may repeat a name."""
    seen, keyed = Counter[str](), {}
    for position, column in enumerate(columns, 1):
        name = normal(column[0]) or str(position)
        seen[name] += 1
        keyed[name, seen[name]] = column
    return keyed


def _common_type(types: set[str]) -> str:
    """Mixed types become text, which keeps each value as its file wrote it."""
    if len(types) > 1 and all(type_.endswith("]") for type_ in types):
        return "DOUBLE[]"
    return types.pop() if len(types) == 1 else "VARCHAR"
