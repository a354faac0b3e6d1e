"""JSON and JSON Lines."""

from itertools import islice
from pathlib import Path

import duckdb

from studylock.pipeline.formats import Loaded, Wanted, compression, open_text, source, suffix_of
from studylock.specs.errors import InputError


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    with open_text(path) as file:
        array = file.read(4096).lstrip().startswith("[")
    lines = suffix_of(path).removesuffix(".gz") != ".json"
    layout = "array" if array else "newline_delimited" if lines else "unstructured"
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

    for (row,) in db.execute(f"SELECT rowid FROM {table} WHERE json IS NULL LIMIT 1").fetchall():
        raise InputError(f"{locate(row)}: this is not valid JSON.")
    return Loaded(None, locate)
