"""Query results as an aligned table, CSV or JSON."""

import csv
import io
import json
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from studylock.reports.escaping import line, spreadsheet

Rows = Sequence[Sequence[Any]]


def as_table(columns: Sequence[str], rows: Rows) -> str:
    cells = [
        [line("NULL" if value is None else value) for value in row] for row in (columns, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


def as_csv(columns: Sequence[str], rows: Rows) -> str:
    def cell(value: Any) -> Any:
        return json.dumps(_plain(value)) if isinstance(value, dict | list) else spreadsheet(value)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in (columns, *rows))
    return text.getvalue()


def as_json(columns: Sequence[str], rows: Rows) -> str:
    # A repeated column name would otherwise lose a value.
    names = [
        name if name not in columns[:i] else f"{name}_{i + 1}" for i, name in enumerate(columns)
    ]
    return to_json([dict(zip(names, row, strict=True)) for row in rows])


def to_json(value: Any) -> str:
    return json.dumps(_plain(value), indent=1, default=str, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become text."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else str(value)
    return value


FORMATS = {"table": as_table, "csv": as_csv, "json": as_json}
