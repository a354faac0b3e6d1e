"""Several files, read as one. Their columns go by name, in whatever order they come."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import duckdb

from studylock.pipeline.files import Loaded, Loader, Wanted, decimal
from studylock.specs.datasets import normal
from studylock.specs.errors import InputError


class Joined(NamedTuple):
    loaded: Loaded
    sizes: list[int]
    """The rows of each file."""
    file: str
    """SQL for a row's file, counted from 0."""
    lacking: dict[str, Path]
    """For a column that is left out, the first file that does not have it."""


def load_as_one(
    db: duckdb.DuckDBPyConnection, table: str, paths: Sequence[Path], wanted: Wanted, load: Loader
) -> Joined:
    tables = [f"{table}_{index}" for index in range(len(paths))] if len(paths) > 1 else [table]
    parts, sizes = [], []
    for name, path in zip(tables, paths, strict=True):
        parts.append(load(db, name, path, wanted))
        sizes.append(db.execute(f"SELECT count(*) FROM {name}").fetchall()[0][0])
        if not sizes[-1]:
            raise InputError(f"{path} has no rows.")
        if (parts[-1].columns is None) != (parts[0].columns is None):
            raise InputError(f"{paths[0]} and {path} cannot be read as one: only one is JSON.")
    if len(paths) == 1:
        return Joined(parts[0], sizes, "0", {})

    each = [_by_name(part.columns or [("json", "json", "JSON")]) for part in parts]
    lacking = {
        key[0]: path
        for key in {key for own in each for key in own}
        for path, own in reversed(list(zip(paths, each, strict=True)))
        if key not in own
    }
    shared = {key: column for key, column in each[0].items() if all(key in own for own in each)}
    types = {key: _common_type({own[key][2] for own in each}) for key in shared}
    declared = [f"{sql} {types[key]}" for key, (_, sql, _) in shared.items()]
    db.execute(f"CREATE TABLE {table} ({', '.join([*declared, 'file INTEGER'])})")
    for index, (name, own) in enumerate(zip(tables, each, strict=True)):
        select = ", ".join([*(decimal(*own[key][1:]) for key in shared), str(index)])
        db.execute(f"INSERT INTO {table} SELECT {select} FROM {name}; DROP TABLE {name}")
    starts = [0, *accumulate(sizes)]

    def locate(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return parts[index].locate(row - starts[index])

    columns = parts[0].columns and [(n, sql, types[key]) for key, (n, sql, _) in shared.items()]
    unusable = {name: why for part in reversed(parts) for name, why in part.unusable.items()}
    left_out = sum((Counter(part.left_out) for part in parts), Counter[str]())
    loaded = Loaded(columns, locate, parts[0].delimiter, unusable, left_out)
    return Joined(loaded, sizes, f"{table}.file", lacking)


def _by_name(columns: list[tuple[str, str, str]]) -> dict[tuple[str, int], tuple[str, str, str]]:
    seen, found = Counter[str](), {}
    for position, column in enumerate(columns, 1):
        name = normal(column[0]) or str(position)
        seen[name] += 1
        found[name, seen[name]] = column
    return found


def _common_type(types: set[str]) -> str:
    """Text keeps every value as its own file has it."""
    if len(types) > 1 and all(each.endswith("]") for each in types):
        return "DOUBLE[]"
    return types.pop() if len(types) == 1 else "VARCHAR"
