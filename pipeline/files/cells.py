"""What delimited files and workbooks share: rows of text, with a header somewhere near the top."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import duckdb

from studylock.specs.datasets import normal
from studylock.specs.errors import InputError, Unaccounted

HEADER_WITHIN_ROWS = 50
SAMPLED_ROWS = 1_000
Row = tuple[int, list[str]]
"""A row's number in its file, and its cells."""


def header_score(row: Row, wanted: Collection[str]) -> tuple[int, int, int, int]:
    """How much a row looks like the header: by the wanted names it has, or else by its words."""
    line, cells = row
    names = {normal(part) for name in wanted for part in (name, name.partition(".")[0])}
    words = sum(not re.fullmatch(r"[-+0-9.,%eE\s]*", cell) for cell in cells)
    # A number names a column with no name, and is no sign of a header.
    matches = sum(not name.isdigit() for name in names & {*map(normal, cells)})
    return matches, 0 if matches else words, -line, len(cells)


def _shape(cell: str) -> str:
    if re.fullmatch(r"[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?%?", cell):
        return "9"
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))


class TypicalRow:
    """Each column's usual values or shapes, to spot data that was read as a title or as a cell."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self._values: dict[int, set[str]] = {}
        self._shapes: dict[int, set[str]] = {}
        for index, column in enumerate(zip(*rows, strict=False)):
            values = {cell.strip() for cell in column}
            shapes = set(map(_shape, values))
            if 2 * len(values) <= len(rows):
                self._values[index] = values
            elif len(shapes) <= 3 and not any("\n" in value for value in values):
                self._shapes[index] = shapes

    def fits(self, cells: Sequence[str]) -> bool:
        text = dict(enumerate(cell.strip() for cell in cells))
        tests = [text.get(i) in values for i, values in self._values.items()]
        tests += (i in text and _shape(text[i]) in shapes for i, shapes in self._shapes.items())
        filled = any(text.get(i) for i in (*self._values, *self._shapes))
        return filled and tests.count(False) <= len(tests) // 4


def require_no_row_above(
    path: Path, header: Row, rows: Sequence[Row], is_skipped: bool = False
) -> None:
    """Sorting a file can move its header down, and the rows above would be skipped as a title."""
    typical = TypicalRow([cells for line, cells in rows if line > header[0]])
    for line, cells in rows:
        if is_skipped and line <= header[0] and len(cells) > 1 and typical.fits(cells):
            raise Unaccounted(
                f"{path}:{line}: this looks like a row of data, and `skip` leaves it out. "
                "Lower `skip`.",
                "`skip` may leave out no row of data",
            )
        if line < header[0] and len(cells) > 1 and typical.fits(cells):
            raise Unaccounted(
                f"{path}:{line}: this looks like a row of data, and the header is below it, on "
                f"line {header[0]}. Move the header to the top.",
                "no row of data may stand above the header",
            )


def text_columns(header: list[str]) -> list[tuple[str, str, str]]:
    return [(name, f"c{index}", "VARCHAR") for index, name in enumerate(header)]


def create(
    db: duckdb.DuckDBPyConnection,
    table: str,
    path: Path,
    width: int,
    rows: Iterable[Row],
    has_header: bool = True,
) -> None:
    import pyarrow as pa

    kept = []
    for line, cells in rows:
        if len(cells) < width or "".join(cells[width:]).strip():
            problem = f"{path}:{line}: has {len(cells)} cells, and the "
            if has_header:
                raise InputError(
                    f"{problem}header has {width}. "
                    "Fix the row, or put quotes around a cell that holds the separator."
                )
            raise InputError(
                f"{problem}first row has {width}. For lines above the rows, see `skip`."
            )
        kept.append(cells)
    columns = {f"c{i}": pa.array([row[i] for row in kept], pa.string()) for i in range(width)}
    db.from_arrow(pa.table(columns)).create(table)
