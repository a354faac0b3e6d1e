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


def _records(path: Path, delimiter: str, strict: bool = False) -> Iterator[cells.Row]:
    """Each record's first line, and its cells."""
    csv.field_size_limit(2**24)
    with open_text(path, newline="") as file:
        # Spaces around a quoted cell are no part of it.
        trailing = re.compile(rf'" +(?=[{re.escape(delimiter)}\r\n]|\Z)')
        lines = (trailing.sub('"', text) for text in file)
        reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}:{line}: check its quotation marks: {error}") from None


def first_rows(path: Path, delimiter: str, skip: int = 0) -> list[cells.Row]:
    rows = islice(_records(path, delimiter), skip + cells.HEADER_WITHIN_ROWS)
    return [(line, row) for line, row in rows if line > skip and any(cell.strip() for cell in row)]


def _layout(path: Path, wanted: Wanted, skip: int) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line and its cells."""
    # DuckDB's sniffer may take a title for the header, or skip rows that do not fit its guess.
    samples = {mark: rows for mark in DELIMITERS if (rows := first_rows(path, mark, skip))}
    if not samples:
        raise InputError(f"{path} is empty. Save it again, with its rows.")
    if wanted is not None:
        candidates = ((mark, row) for mark, rows in samples.items() for row in rows)
        delimiter, (line, header) = max(
            candidates, key=lambda candidate: cells.header_score(candidate[1], wanted)
        )
        with open_text(path) as file:
            r_header = re.fullmatch(r'"[^"]*"(?:([ ,;\t])"[^"]*")+\s*', file.readline(2**24))
        if r_header and r_header[1] == " ":
            delimiter, samples[" "] = " ", first_rows(path, " ")
            line, header = samples[" "][0]
        body = [row for number, row in samples[delimiter] if number > line]
        # R's write.table starts each row with a unique name, and gives that column no header.
        has_extra_cell = body and len(body[0]) == len(header) + 1 and body[0][-1]
        if r_header and has_extra_cell and len({row[0] for row in body}) == len(body):
            header = ["", *header]
        return delimiter, line, header
    by_comma = samples.get(",")
    if by_comma and all(re.fullmatch(r"[-+0-9.eE ]+", "\t".join(row)) for _, row in by_comma):
        samples = {" ": [(line, "".join(row).split()) for line, row in by_comma]}  # numpy.savetxt
    widths = {mark: min(len(row) for _, row in rows) for mark, rows in samples.items()}
    # A comma may be a decimal mark, and where nothing splits every row, it is part of a label.
    delimiter = max(widths, key=lambda mark: (widths[mark] > 1, mark != ",", mark == "\t"))
    return delimiter, skip, [""] * len(samples[delimiter][0][1])


def load(
    db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted, skip: int = 0
) -> Loaded:
    """`skip` is the number of lines above the rows, in a file with no header."""
    delimiter, header_line, header = _layout(path, wanted, skip)
    columns = cells.text_columns(header)
    names = [name for _, name, _ in columns]
    types = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    filled = " OR ".join(f"trim({name}) <> ''" for name in names)

    def body(strict: bool = False) -> Iterator[cells.Row]:
        for line, row in _records(path, delimiter, strict):
            if line > header_line and "".join(row).strip(" "):
                yield line, row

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
            spaced = " OR ".join(f"""regexp_matches({name}, '^ +"')""" for name in names)
            quick = not db.execute(f"FROM {table} WHERE {spaced} LIMIT 1").fetchall()
    except duckdb.Error:
        quick = False
    # DuckDB takes no mixed line endings or two spaces before a quote, and miscounts skipped lines.
    if not quick:
        db.execute(f"DROP TABLE IF EXISTS {table}")
        cells.create(db, table, path, len(header), body(strict=True), wanted is not None)
    if header_line > 1 or skip:
        first = list(islice(_records(path, delimiter), cells.SAMPLED_ROWS))
        cells.require_no_row_above(path, (header_line, header), first, is_skipped=bool(skip))
    if (row := _first_merged_row(db, table, names, delimiter)) is not None:
        raise Unaccounted(
            f"{locate(row)}: a quotation mark here takes in the next row. Put that cell in quotes "
            "with its own marks doubled, or save the file as JSON Lines.",
            "no quotation mark may take in whole rows",
        )
    return Loaded(columns, locate, delimiter)


def _first_merged_row(
    db: duckdb.DuckDBPyConnection, table: str, columns: list[str], delimiter: str
) -> int | None:
    """The rowid of a row that is really several, joined by two stray quotation marks."""
    row = f"[{', '.join(columns)}]"
    text = f"concat({', '.join(columns)})"
    suspects = db.sql(
        f"SELECT rowid, {row} FROM {table} "
        f"WHERE contains({text}, {literal(delimiter)}) AND regexp_matches({text}, '[\r\n]')"
    ).fetchall()
    if not suspects:
        return None
    sample = db.sql(f"SELECT {row} FROM {table} LIMIT {cells.SAMPLED_ROWS}").fetchall()
    typical = cells.TypicalRow([[cell or "" for cell in record] for (record,) in sample])
    for rowid, record in suspects:
        written = delimiter.join(cell or "" for cell in record)
        lines = [line.split(delimiter) for line in re.split("[\r\n]+", written) if line.strip()]
        if delimiter == "\t":  # many writers of TSV never quote, and text seldom holds a tab
            if any(cell and "\t" in cell and "\n" in cell for cell in record):
                return int(rowid)
        elif {*map(len, lines)} == {len(columns)} and sum(map(typical.fits, lines)) > 1:
            return int(rowid)
    return None
