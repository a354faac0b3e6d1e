"""Excel's workbooks, with each cell's stored value as text."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import duckdb
from openpyxl import load_workbook

from studylock.pipeline.formats import Loaded, Wanted, cells, require_small_archive
from studylock.specs import limits
from studylock.specs.errors import InputError, some


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted) -> Loaded:
    require_small_archive(path, limits.WORKBOOK_BYTES)
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles, which we do not read
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheets = {s.title: rows for s in book.worksheets if (rows := list(_rows(s, path)))}
    except (KeyError, ValueError, OSError, ParseError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    if not sheets:
        raise InputError(f"{path} is empty.")
    headers = {
        name: max(rows[: cells.HEADER_WITHIN_ROWS], key=lambda r: cells.likeness(r, wanted or ()))
        for name, rows in sheets.items()
    }
    found = {name: cells.likeness(row, wanted or ())[0] for name, row in headers.items()}
    name, *others = (each for each in sheets if found[each] == max(found.values()))
    if others:
        raise InputError(f"{path}: the log could be the sheet {some([name, *others])}. Keep one.")
    line, header = (0, []) if wanted is None else headers[name]
    body = [row for row in sheets[name] if row[0] > line]
    width = max(len(row) for row in (header, *(each for _, each in body)))
    cells.create(db, table, path, width, ((n, row + [""] * (width - len(row))) for n, row in body))
    columns = cells.text_columns(header + [""] * (width - len(header)))
    return Loaded(columns, lambda row: f"{path}, row {body[row][0]}", "\t")


def _rows(sheet: Any, path: Path) -> Iterator[cells.Cells]:
    sheet.reset_dimensions()  # some writers state too few, and rows would be lost
    seen = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if (seen := seen + len(values) + 1) > limits.WORKBOOK_CELLS:
            raise InputError(
                f"{path} is past the limit of {limits.WORKBOOK_CELLS:,} cells a sheet."
            )
        row = ["" if each is None else str(each) for each in values]
        while row and not row[-1].strip():
            row.pop()
        if row:
            yield number, row
