"""A private DuckDB with bounded memory. What does not fit spills into a temporary folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from studylock.specs import limits


@contextmanager
def scratch_database(
    memory: int = 2_000_000_000,
) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    with TemporaryDirectory(prefix="studylock-") as folder:
        spill = {
            "temp_directory": f"{folder}/spill",
            "max_temp_directory_size": f"{limits.SQL_SPILL_BYTES}B",
        }
        with duckdb.connect(config={"memory_limit": f"{memory}B", **spill}) as db:
            db.execute("SET enable_progress_bar = false")
            yield db, Path(folder)
