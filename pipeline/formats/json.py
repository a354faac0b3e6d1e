"""JSON and JSON Lines."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

import duckdb

from studylock.pipeline.formats import Loaded, source
from studylock.specs.errors import InputError


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Collection[str]) -> Loaded:
    with path.open(encoding="utf-8-sig") as file:
        array = file.read(4096).lstrip().startswith("[")
    layout = "array" if array else "unstructured" if path.suffix == ".json" else "newline_delimited"
    db.execute(  # DuckDB's own error has the wrong line, so a bad one comes in as NULL
        f"CREATE TABLE {table} AS FROM read_json_objects({source(path)}, format = '{layout}', "
        f"hive_partitioning = false, ignore_errors = {layout == 'newline_delimited'})"
    )

    def locate(row: int) -> str:
        if layout != "newline_delimited":
            return f"{path}, item {row + 1}"
        with path.open(encoding="utf-8-sig") as file:
            lines = (number for number, line in enumerate(file, 1) if line.strip())
            return f"{path}:{next(islice(lines, row, None))}"

    for (row,) in db.execute(f"SELECT rowid FROM {table} WHERE json IS NULL LIMIT 1").fetchall():
        raise InputError(f"{locate(row)}: this is not valid JSON.")
    return Loaded(None, locate)
