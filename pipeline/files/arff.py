"""ARFF, in which Weka and OpenML save their tables. SciPy's reader takes no strings."""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from studylock.pipeline.files import Loaded, Wanted, cells, open_text
from studylock.specs.errors import InputError

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)", re.IGNORECASE)
CELL = re.compile(rf"""\s*({QUOTED}|[^,'"%]*)\s*(?:,|%.*|$)""")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    with open_text(path) as file:
        numbered = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = ((number, line) for number, line in numbered if line and line[0] != "%")
        names = []
        for _number, line in lines:
            if line.lower().startswith("@data"):
                break
            if attribute := ATTRIBUTE.match(line):
                names.append(_unquoted(attribute[1]))
        rows = [(number, list(_cells(f"{path}:{number}", line))) for number, line in lines]
    if not (names and rows):
        raise InputError(f"{path} needs @ATTRIBUTE lines, and then rows under @DATA.")
    cells.create(db, table, path, len(names), rows)
    return Loaded(cells.text_columns(names), lambda row: f"{path}:{rows[row][0]}")


def _cells(place: str, line: str) -> Iterator[str]:
    if line.startswith("{") or re.search(r",\s*\{[^{}']*\}$", line):
        raise InputError(f"{place}: this row is sparse, or has a weight. Save it as a plain one.")
    start = 0
    while start < len(line):
        if not (cell := CELL.match(line, start)):
            raise InputError(f"{place}: check its quotation marks.")
        yield "" if cell[1].strip() == "?" else _unquoted(cell[1].strip())
        start = cell.end()


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), text[1:-1])
