"""CSV and TSV, with text left as text."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import duckdb

from studylock.pipeline.formats import Loaded, normal, source
from studylock.specs.errors import InputError
from studylock.warehouse.quoting import literal

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 50


def _records(path: Path, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its cells."""
    csv.field_size_limit(2**24)
    with path.open(encoding="utf-8-sig", newline="") as file:
        # Spaces around a quoted cell are no part of it.
        trailing = re.compile(rf'" +(?=[{re.escape(delimiter)}\r\n]|\Z)')
        lines = (trailing.sub('"', each) for each in file)
        reader, line = (
            csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True),
            1,
        )
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}:{line}: check its quotation marks: {error}") from None


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Collection[str]) -> Loaded:
    # DuckDB's sniffer may take a title for the header, or skip rows that do not fit its guess.
    names = {normal(part) for name in wanted for part in (name, name.partition(".")[0])}

    def likeness(candidate: tuple[str, int, list[str]]) -> tuple[int, int, int]:
        _, line, cells = candidate
        words = sum(not re.fullmatch(r"[-+0-9.,%eE\s]*", cell) for cell in cells)
        found = len(names & {normal(cell) for cell in cells})
        return found, 0 if found else words, -line

    candidates = [
        (delimiter, line, cells)
        for delimiter in DELIMITERS
        for line, cells in islice(_records(path, delimiter), HEADER_WITHIN_ROWS)
        if any(cell.strip() for cell in cells)
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    delimiter, header_line, header = max(
        candidates, key=lambda each: (likeness(each), len(each[2]))
    )
    columns = [(name, f"c{index}", "VARCHAR") for index, name in enumerate(header)]
    types = ", ".join(f"{column}: 'VARCHAR'" for _, column, _ in columns)
    filled = " OR ".join(f"trim({column}) <> ''" for _, column, _ in columns)

    def body(strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        records = _records(path, delimiter, strict)
        return ((n, cells) for n, cells in records if n > header_line and "".join(cells).strip(" "))

    def locate(row: int) -> str:
        return f"{path}:{next(islice(body(), row, None))[0]}"

    quick = header_line == 1 and not re.search("[\r\n]", "".join(header))
    try:
        if quick:
            db.execute(
                f"""CREATE TABLE {table} AS FROM read_csv(
                    {source(path)}, auto_detect = false, header = true, columns = {{{types}}},
                    delim = {literal(delimiter)}, quote = '"', escape = '"',
                    hive_partitioning = false, max_line_size = {2**24}) WHERE {filled}"""
            )
            spaced = " OR ".join(f"""regexp_matches({c}, '^ +"')""" for _, c, _ in columns)
            quick = not db.execute(f"FROM {table} WHERE {spaced} LIMIT 1").fetchall()
    except duckdb.Error:
        quick = False
    # DuckDB takes no mixed line endings or two spaces before a quote, and miscounts skipped lines.
    if not quick:
        db.execute(f"DROP TABLE IF EXISTS {table}")
        _load_slowly(db, table, path, len(header), body(strict=True))
    if delimiter == "\t":  # many writers of TSV never quote, so a quotation mark is just text
        swallowed = " OR ".join(
            f"{column} LIKE '%\n%\t%' OR {column} LIKE '%\t%\n%'" for _, column, _ in columns
        )
        for (row,) in db.execute(f"SELECT rowid FROM {table} WHERE {swallowed} LIMIT 1").fetchall():
            raise InputError(
                f"{locate(row)}: a quotation mark here takes in the next row. Quote that cell "
                "properly, or use CSV."
            )
    return Loaded(columns, locate, delimiter)


def _load_slowly(
    db: duckdb.DuckDBPyConnection,
    table: str,
    path: Path,
    width: int,
    records: Iterator[tuple[int, list[str]]],
) -> None:
    import pyarrow as pa

    rows = []
    for line, cells in records:
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(f"{path}:{line}: has {len(cells)} cells, and the header has {width}.")
        rows.append(cells)
    columns = {f"c{i}": pa.array([row[i] for row in rows], pa.string()) for i in range(width)}
    db.from_arrow(pa.table(columns)).create(table)
