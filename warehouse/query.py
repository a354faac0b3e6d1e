"""`sql`: a cached warehouse, which is good while none of the files behind it has changed."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from studylock.specs.errors import InputError
from studylock.specs.folder import Folder, replacing, stamp
from studylock.specs.hashing import digest
from studylock.warehouse.quoting import literal

SCORED = (
    *("scores", "run_scores", "slice_scores", "label_scores", "version_scores", "earlier_scores"),
    *("differences", "earlier_differences", "fusion", "overlap", "reliability", "risk_coverage"),
    *("curves", "versions", "earlier_decisions", "changes"),
    *("fold_scores", "pass_at_k", "subject_estimates"),
)
"""The views that scoring fills."""
JUDGED = (*SCORED, "claims")


@dataclass(frozen=True)
class Result:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    simulated: bool = False
    lacking: Sequence[str] = ()
    """The evidence that is missing or damaged, and that the rows therefore leave out."""
    stale: Sequence[str] = ()
    """Why the evidence is not what the study's files would now give."""


def sql_problem(error: duckdb.Error) -> str:
    return "bad SQL: " + str(error).split("\n\nLINE")[0].strip()


@cache  # starting DuckDB takes far longer than parsing
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"enable_external_access": False})


def require_select(query: str, db: duckdb.DuckDBPyConnection | None = None) -> None:
    try:
        parser = db or _parser().cursor()
        kinds = [statement.type for statement in parser.extract_statements(query)]
    except duckdb.Error as error:
        raise InputError(sql_problem(error)) from None
    if kinds != [duckdb.StatementType.SELECT]:
        raise InputError("The warehouse is read-only: give a single SELECT statement.")


class Depth(IntEnum):
    """How much of an audit's work a warehouse has had."""

    EVIDENCE, SCORES, GATES = range(3)


def depth_of(query: str) -> Depth:
    """Guessed from its words. Too shallow a guess gives an error, never an empty table."""
    gates = r"checks|findings|facts|\bshow\b|pragma|information_schema|duckdb_|sqlite_|pg_"
    if re.search(gates, query, re.IGNORECASE):
        return Depth.GATES
    return Depth.SCORES if re.search("|".join(JUDGED), query, re.IGNORECASE) else Depth.EVIDENCE


def cache_path(folder: Folder, claims: Sequence[Path] = ()) -> Path:
    from platformdirs import user_cache_path

    paths = (folder.path, folder.root, Path(__file__), *claims)
    key = digest([[str(path and path.resolve()) for path in paths], folder.rehearsal])
    return user_cache_path("studylock") / "warehouses" / f"{key[:24]}.duckdb"


def note_origin(
    db: duckdb.DuckDBPyConnection,
    folder: Folder,
    depth: Depth,
    lacking: list[str],
    stale: list[str],
) -> None:
    stamps = {**folder.stamps, __file__: stamp(Path(__file__))}  # this file stands for the release
    db.execute(
        """CREATE TABLE evidence.origin AS
        SELECT ? AS stamps, ? AS depth, ?::TEXT[] AS lacking, ?::TEXT[] AS stale,
            ? OR EXISTS (FROM evidence.decisions WHERE provenance = 'simulated') AS simulated""",
        [json.dumps(stamps), int(depth), lacking, stale, folder.rehearsal],
    )


def keep(built: Path, path: Path) -> duckdb.DuckDBPyConnection:
    with replacing(path, durable=False) as draft:
        shutil.move(built, draft)
    return connect(path)


def open_if_current(path: Path, depth: Depth) -> duckdb.DuckDBPyConnection | None:
    if not path.exists():  # no need to start DuckDB to learn that
        return None
    try:
        db = connect(path)
        [(stamps, built_to)] = db.execute("SELECT stamps, depth FROM evidence.origin").fetchall()
    except duckdb.Error:
        return None
    unchanged = all(stamp(Path(name)) == old for name, old in json.loads(stamps).items())
    if unchanged and built_to >= depth:
        return db
    db.close()
    return None


def connect(path: Path) -> duckdb.DuckDBPyConnection:
    # Attached, not opened: DuckDB would hand one process the same old instance for the same path.
    db = duckdb.connect(config={"temp_directory": f"{path}.{os.getpid()}.spill"})
    db.execute(f"ATTACH {literal(str(path))} AS study (READ_ONLY); USE study")
    db.execute("SET enable_progress_bar = false; SET enable_external_access = false")
    return db


def ask(db: duckdb.DuckDBPyConnection, query: str) -> Result:
    try:
        with db:
            require_select(query, db)
            [about] = db.execute("SELECT simulated, lacking, stale FROM evidence.origin").fetchall()
            result = _executed(db, query)
            return Result([column[0] for column in result.description], result.fetchall(), *about)
    except duckdb.Error as error:
        raise InputError(sql_problem(error)) from None


def _executed(db: duckdb.DuckDBPyConnection, query: str) -> duckdb.DuckDBPyConnection:
    try:
        return db.execute(query)
    except duckdb.CatalogException as error:
        for name, why in db.execute("FROM evidence.withheld").fetchall():
            if f"with name {name} does not exist" in str(error).lower():
                raise InputError(f"The view {name} could not be filled: {why}") from None
        raise
