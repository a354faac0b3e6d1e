"""Excel's workbooks, with each cell's stored value as text."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

import duckdb
from openpyxl import load_workbook

from studylock.pipeline.files import Loaded, Wanted, cells, require_small_archive
from studylock.specs import limits
from studylock.specs.errors import InputError, some

Sheet = list[tuple[int, tuple[Any, ...]]]
"""Each row's number, and its cells."""


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted) -> Loaded:
    require_small_archive(path, limits.WORKBOOK_BYTES)
    try:
        written = _sheets(path, data_only=False)
        every_cell = (cell for rows in written.values() for _, row in rows for cell in row)
        has_formulas = any(cell.data_type == "f" for cell in every_cell)
        saved = _sheets(path, data_only=True) if has_formulas else written
        stale = has_formulas and _awaits_calculation(path)
    except (KeyError, ValueError, OSError, ParseError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook: {error}. Save it again as .xlsx, or as CSV."
        ) from None
    sheets = {name: texts for name, rows in saved.items() if (texts := list(_texts(rows)))}
    if not sheets:
        raise InputError(f"{path} is empty. Save it again, with its rows.")
    score = partial(cells.header_score, wanted=wanted or ())
    headers = {
        name: max(rows[: cells.HEADER_WITHIN_ROWS], key=score) for name, rows in sheets.items()
    }
    matches = {name: score(row)[0] for name, row in headers.items()}
    name, *others = (sheet for sheet in sheets if matches[sheet] == max(matches.values()))
    if others:
        raise InputError(f"{path}: the log could be the sheet {some([name, *others])}. Keep one.")
    line, header = (0, []) if wanted is None else headers[name]
    body = [row for row in sheets[name] if row[0] > line]
    width = max([len(header), *(len(row) for _, row in body)])
    padded = ((number, row + [""] * (width - len(row))) for number, row in body)
    cells.create(db, table, path, width, padded)
    columns = cells.text_columns(header + [""] * (width - len(header)))
    cells.require_no_row_above(path, (line, header), sheets[name][: cells.SAMPLED_ROWS])
    unusable: dict[str, str] = {}
    for number, column in _uncalculated(written[name], saved[name], stale):
        if number > line:
            title = "".join(header[column : column + 1]).strip() or str(column + 1)
            unusable.setdefault(
                title,
                f"{path}, row {number}: {title!r} is a formula that was never worked out. Open "
                "the file in a spreadsheet program and save it, or write the values themselves.",
            )
    return Loaded(columns, lambda row: f"{path}, row {body[row][0]}", "\t", unusable)


def _sheets(path: Path, data_only: bool) -> dict[str, Sheet]:
    with (
        warnings.catch_warnings(action="ignore"),  # about styles, which we do not read
        closing(load_workbook(path, read_only=True, data_only=data_only)) as book,
    ):
        return {sheet.title: list(_rows(sheet, path)) for sheet in book.worksheets}


def _rows(sheet: Any, path: Path) -> Iterator[tuple[int, tuple[Any, ...]]]:
    sheet.reset_dimensions()  # some writers state too few, and rows would be lost
    total, limit = 0, limits.WORKBOOK_CELLS
    for number, row in enumerate(sheet.iter_rows(), 1):
        total += len(row) + 1
        if total > limit:
            raise InputError(
                f"{path} is past the limit of {limit:,} cells a sheet. Save it as CSV."
            )
        yield number, row


def _texts(rows: Sheet) -> Iterator[cells.Row]:
    for number, row in rows:
        texts = ["" if cell.value is None else str(cell.value) for cell in row]
        while texts and not texts[-1].strip():
            texts.pop()
        if texts:
            yield number, texts


def _awaits_calculation(path: Path) -> bool:
    """Reads the XML itself, since openpyxl reports fullCalcOnLoad as set when it is absent."""
    with ZipFile(path) as archive:
        return bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")))


def _uncalculated(written: Sheet, saved: Sheet, stale: bool) -> Iterator[tuple[int, int]]:
    """The row and column of each formula with no result: openpyxl saves none, and XlsxWriter 0."""
    for (number, formulas), (_, values) in zip(written, saved, strict=True):
        for column, (formula, cell) in enumerate(zip(formulas, values, strict=True)):
            placeholder = cell.value is None or (stale and cell.value == 0)
            if formula.data_type == "f" and cell.data_type == "n" and placeholder:
                yield number, column
