"""JSON and JSON Lines."""

import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import duckdb

from studylock.pipeline.files import Loaded, Wanted, compression, open_text, source, suffix_of
from studylock.specs import limits
from studylock.specs.errors import InputError, suggest
from studylock.specs.folder import read_text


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
        raise InputError(f"{locate(invalid[0][0])}: this is not valid JSON.")
    return Loaded(None, locate)


def create(db: duckdb.DuckDBPyConnection, table: str, items: Iterable[object]) -> None:
    rows = [json.dumps(item) for item in items]
    db.execute(f"CREATE TABLE {table} AS SELECT unnest(?::TEXT[])::JSON AS json", [rows])


def load_records(
    where: str, db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted
) -> Loaded:
    """The items of the list at the dotted path `where` in a JSON document."""
    try:
        node = json.loads(read_text(path, limits.TOOL_LOG_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: `records` needs one JSON document: {error}") from None
    for step in where.split("."):
        members = {str(i): item for i, item in enumerate(node)} if isinstance(node, list) else node
        if not (isinstance(members, dict) and step in members):
            hint = suggest(step, members) if isinstance(members, dict) else "it holds one value"
            raise InputError(f"{path} has nothing at {step!r}, of `records: {where}`; {hint}")
        node = members[step]
    if not isinstance(node, list):
        raise InputError(f"{path}: `records: {where}` is no list.")
    create(db, table, node)
    return Loaded(None, lambda row: f"{path}, item {row + 1} of {where}")
