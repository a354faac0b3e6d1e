"""A private DuckDB with bounded memory. What does not fit spills into a temporary folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from uuid import uuid4

import duckdb

from studylock.specs import limits

WORK_BYTES = 3_000_000_000  # a sort that spills takes four times as long
_STARTING = Lock()


def _connect(memory: int, folder: str) -> duckdb.DuckDBPyConnection:
    spill = {
        "temp_directory": f"{folder}/spill",
        "max_temp_directory_size": f"{limits.SQL_SPILL_BYTES}B",
    }
    db = duckdb.connect(config={"memory_limit": f"{memory}B", **spill})
    db.execute("SET enable_progress_bar = false")
    return db


@contextmanager
def scratch_database(
    memory: int = WORK_BYTES,
) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    with TemporaryDirectory(prefix="studylock-") as folder, _connect(memory, folder) as db:
        yield db, Path(folder)


@cache
def _shared() -> tuple[duckdb.DuckDBPyConnection, TemporaryDirectory[str]]:
    folder = TemporaryDirectory(prefix="studylock-")
    return _connect(WORK_BYTES, folder.name), folder


@contextmanager
def scratch_catalog() -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database for work that is done for each stage. Starting DuckDB would cost more."""
    name = f"scratch_{uuid4().hex}"
    with _STARTING:  # a second start would lose its folder to the first
        cursor = _shared()[0].cursor()
    with cursor as db:
        db.execute(f"SET enable_progress_bar = false; ATTACH ':memory:' AS {name}; USE {name}")
        try:
            yield db
        finally:
            db.execute(f"USE memory; DETACH {name}")
