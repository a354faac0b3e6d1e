"""JSON and JSON Lines."""

import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa

from studylock.pipeline.files import Loaded, Wanted, compression, open_text, source, suffix_of
from studylock.specs.errors import InputError


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    with open_text(path) as file:
        is_array = file.read(4096).lstrip().startswith("[")
    layout = "unstructured" if suffix_of(path) in (".json", ".json.gz") else "newline_delimited"
    if is_array:
        layout = "array"
    db.execute(  # DuckDB's own error has the wrong line, so a bad one comes in as NULL
        f"CREATE TABLE {table} AS FROM read_json_objects({source(path)}, format = '{layout}', "
        f"{compression(path)}, hive_partitioning = false, "
        f"ignore_errors = {layout == 'newline_delimited'})"
    )

    def locate(row: int) -> str:
        if layout != "newline_delimited":
            return f"{path}, item {row + 1}"
        with open_text(path) as file:
            filled = (number for number, line in enumerate(file, 1) if line.strip())
            return f"{path}:{next(islice(filled, row, None))}"

    if invalid := db.execute(f"SELECT rowid FROM {table} WHERE json IS NULL LIMIT 1").fetchall():
        raise InputError(
            f"{locate(invalid[0][0])}: this is not valid JSON. "
            "Fix the line, or write the file again."
        )
    return Loaded(None, locate)


def create(db: duckdb.DuckDBPyConnection, table: str, items: Iterable[object]) -> None:
    rows = pa.table({"text": pa.array(map(json.dumps, items), pa.large_string())})
    db.from_arrow(rows).project("text::JSON AS json").create(table)
