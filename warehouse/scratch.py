"""A private DuckDB with bounded memory. What does not fit spills into a temporary folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from studylock.specs import limits


@contextmanager
def scratch_database(memory: str = "2GB") -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    with TemporaryDirectory(prefix="studylock-") as folder:
        spill = {"temp_directory": f"{folder}/spill", "max_temp_directory_size": limits.SQL_SPILL}
        with duckdb.connect(config={"memory_limit": memory, **spill}) as db:
            db.execute("SET enable_progress_bar = false")
            yield db, Path(folder)
