"""What delimited files and workbooks share: rows of text, with a header somewhere near the top."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import duckdb

from studylock.specs.datasets import normal
from studylock.specs.errors import InputError

HEADER_WITHIN_ROWS = 50
Cells = tuple[int, list[str]]
"""A row's number in its file, and its text."""


def likeness(row: Cells, wanted: Collection[str]) -> tuple[int, int, int, int]:
    """How much a row looks like the header: by the names that are asked for, or by its words."""
    line, cells = row
    names = {normal(part) for name in wanted for part in (name, name.partition(".")[0])}
    words = sum(not re.fullmatch(r"[-+0-9.,%eE\s]*", cell) for cell in cells)
    # A number names a column with no name, and is no sign of a header.
    found = len({name for name in names & {*map(normal, cells)} if not name.isdigit()})
    return found, 0 if found else words, -line, len(cells)


def text_columns(header: list[str]) -> list[tuple[str, str, str]]:
    return [(name, f"c{index}", "VARCHAR") for index, name in enumerate(header)]


def create(
    db: duckdb.DuckDBPyConnection, table: str, path: Path, width: int, rows: Iterable[Cells]
) -> None:
    import pyarrow as pa

    kept = []
    for line, cells in rows:
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(f"{path}:{line}: has {len(cells)} cells, and the header has {width}.")
        kept.append(cells)
    columns = {f"c{i}": pa.array([row[i] for row in kept], pa.string()) for i in range(width)}
    db.from_arrow(pa.table(columns)).create(table)
