"""CSV and TSV, with text left as text."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb

from studylock.pipeline.files import Loaded, Wanted, cells, compression, open_text, source
from studylock.specs.errors import InputError, Unaccounted
from studylock.warehouse.quoting import literal

DELIMITERS = ",;\t|"


def _records(path: Path, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its cells."""
    csv.field_size_limit(2**24)
    with open_text(path, newline="") as file:
        # Spaces around a quoted cell are no part of it.
        trailing = re.compile(rf'" +(?=[{re.escape(delimiter)}\r\n]|\Z)')
        lines = (trailing.sub('"', each) for each in file)
        reader, line = (
            csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True),
            1,
        )
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}:{line}: check its quotation marks: {error}") from None


def _first_rows(path: Path, delimiter: str) -> list[cells.Cells]:
    rows = islice(_records(path, delimiter), cells.HEADER_WITHIN_ROWS)
    return [(line, row) for line, row in rows if any(cell.strip() for cell in row)]


def _layout(path: Path, wanted: Wanted) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line and its cells."""
    # DuckDB's sniffer may take a title for the header, or skip rows that do not fit its guess.
    first = {each: _first_rows(path, each) for each in DELIMITERS}
    if not any(first.values()):
        raise InputError(f"{path} is empty.")
    first = {each: rows for each, rows in first.items() if rows}
    if wanted is not None:
        candidates = ((each, row) for each, rows in first.items() for row in rows)
        delimiter, (line, header) = max(candidates, key=lambda c: cells.likeness(c[1], wanted))
        with open_text(path) as file:
            as_r_writes = re.fullmatch(r'"[^"]*"(?:([ ,;\t])"[^"]*")+\s*', file.readline(2**24))
        if as_r_writes and as_r_writes[1] == " ":
            delimiter, first[" "] = " ", _first_rows(path, " ")
            line, header = first[" "][0]
        body = [row for number, row in first[delimiter] if number > line]
        # R's write.table gives the names of the rows no header.
        short = all(len(row) == len(header) + 1 and row[-1] for row in body[:1])
        named = as_r_writes and short and len({row[0] for row in body}) == len(body) > 0
        return delimiter, line, [""] * bool(named) + header
    if all(
        re.fullmatch(r"[-+0-9.eE ]+", "\t".join(row)) for _, row in first.get(",", [(0, [","])])
    ):
        first = {" ": [(n, "".join(row).split()) for n, row in first[","]]}  # as savetxt writes
    widths = {each: min(len(row) for _, row in rows) for each, rows in first.items()}
    # A comma may be a decimal mark, and where nothing splits every row, it is part of a label.
    delimiter = max(widths, key=lambda each: (widths[each] > 1, each != ",", each == "\t"))
    return delimiter, 0, [""] * len(first[delimiter][0][1])


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted) -> Loaded:
    delimiter, header_line, header = _layout(path, wanted)
    columns = cells.text_columns(header)
    types = ", ".join(f"{column}: 'VARCHAR'" for _, column, _ in columns)
    filled = " OR ".join(f"trim({column}) <> ''" for _, column, _ in columns)

    def body(strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        records = _records(path, delimiter, strict)
        return ((n, row) for n, row in records if n > header_line and "".join(row).strip(" "))

    def locate(row: int) -> str:
        return f"{path}:{next(islice(body(), row, None))[0]}"

    quick = header_line < 2 and delimiter != " " and not re.search("[\r\n]", "".join(header))
    try:
        if quick:
            db.execute(
                f"""CREATE TABLE {table} AS FROM read_csv(
                    {source(path)}, auto_detect = false, header = {header_line == 1},
                    {compression(path)}, columns = {{{types}}},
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
        cells.create(db, table, path, len(header), body(strict=True))
    if header_line > 1:
        first = list(islice(_records(path, delimiter), cells.SAMPLED_ROWS))
        cells.require_no_row_above(path, (header_line, header), first)
    for row in _swallowing(db, table, [column for _, column, _ in columns], delimiter):
        raise Unaccounted(
            f"{locate(row)}: a quotation mark here takes in the next row. Put that cell in quotes "
            "with its own marks doubled, or save the file as JSON Lines.",
            "no quotation mark may take in whole rows",
        )
    return Loaded(columns, locate, delimiter)


def _swallowing(
    db: duckdb.DuckDBPyConnection, table: str, columns: list[str], delimiter: str
) -> Iterator[int]:
    """The rows that are really several, between two stray quotation marks."""
    row = f"[{', '.join(columns)}]"
    text = f"concat({', '.join(columns)})"
    suspects = db.sql(
        f"SELECT rowid, {row} FROM {table} "
        f"WHERE contains({text}, {literal(delimiter)}) AND regexp_matches({text}, '[\r\n]')"
    ).fetchall()
    if not suspects:
        return
    sample = db.sql(f"SELECT {row} FROM {table} LIMIT {cells.SAMPLED_ROWS}")
    usual = cells.UsualRow([[cell or "" for cell in own] for (own,) in sample.fetchall()])
    for rowid, own in suspects:
        written = delimiter.join(cell or "" for cell in own)
        lines = [line.split(delimiter) for line in re.split("[\r\n]+", written) if line.strip()]
        if delimiter == "\t":  # many writers of TSV never quote, and text seldom holds a tab
            if any(cell and "\t" in cell and "\n" in cell for cell in own):
                yield rowid
        elif {*map(len, lines)} == {len(columns)} and sum(map(usual.fits, lines)) > 1:
            yield rowid
