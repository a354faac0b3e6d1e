"""Parquet."""

from pathlib import Path

import duckdb

from studylock.pipeline.files import Loaded, Wanted, from_relation, source


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    rows = db.sql(f"FROM read_parquet({source(path)}, hive_partitioning = false)")
    return from_relation(rows, table, path)
