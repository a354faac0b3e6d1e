"""What two programs print for their predictions: Weka's table, and fastText's lines."""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import duckdb

from studylock.pipeline.files import Loaded, Wanted
from studylock.pipeline.files.lines import create, lines_of
from studylock.specs.errors import InputError

WEKA_HEADER = re.compile(r"\s*inst#,?\s+actual,?\s+predicted,?\s+error\b.*")
WEKA_LABELS = re.compile(
    r"\s*(\d+)\s+(\d+:.*?|\?)\s+(\d+:.*?|\?)\s+(?:\+\s+)?([*\d.,E?-]+(?:\s+[*\d.E-]+)*)\s*(?:\(.*\))?\s*"
)
WEKA_NUMBERS = re.compile(r"\s*(\d+)\s+([-\d.E?]+)\s+([-\d.E?]+)\s+[-\d.E?]+()\s*(?:\(.*\))?\s*")
FASTTEXT_MARK = "__label__"


def load_weka(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    """Each row has its `instance`, `actual`, `predicted` and, for a label, its `confidence`."""
    lines = list(enumerate(lines_of(path), 1))
    starts = [number for number, line in lines if WEKA_HEADER.fullmatch(line)]
    if len(starts) != 1:
        raise InputError(
            f"{path} has {len(starts)} tables that begin `inst# actual predicted error`. "
            "Save one in each file."
        )
    body = takewhile(lambda row: not row[1].startswith("==="), lines[starts[0] :])
    rows, places = [], []
    for number, line in body:
        if row := WEKA_LABELS.fullmatch(line) or WEKA_NUMBERS.fullmatch(line):
            rows.append([None if cell == "?" else cell for cell in row.groups()])
            places.append(number)
        elif line.strip():
            raise InputError(
                f"{path}:{number}: this is no row of Weka's predictions. "
                "Delete it, or save the predictions again."
            )
    # Weka cuts a long label short, and then only its number tells it from another.
    written = {cell for row in rows for cell in row[1:3] if cell}
    names = {cell: cell.partition(":")[2] or cell for cell in written}
    names = names if len(set(names.values())) == len(names) else {cell: cell for cell in written}
    columns: dict[str, list[Any]] = {
        "instance": [row[0] for row in rows],
        "actual": [row[1] and names[row[1]] for row in rows],
        "predicted": [row[2] and names[row[2]] for row in rows],
        "confidence": [_chosen(row[3] or "") for row in rows],
    }
    return create(db, table, path, columns, places)


def _chosen(probabilities: str) -> str:
    """Of a whole distribution, the one with a star."""
    starred = re.search(r"\*([\d.E-]+)", probabilities)
    return starred[1] if starred else probabilities


def load_fasttext(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    """Each line is a row, with its first `label`, and all of its `labels`."""
    labels = list(map(fasttext_labels, lines_of(path)))
    columns: dict[str, list[Any]] = {"label": [next(iter(row), None) for row in labels]}
    return create(db, table, path, columns | {"labels": labels}, range(1, len(labels) + 1))


def fasttext_labels(line: str) -> list[str]:
    marked = (word for word in line.split() if word.startswith(FASTTEXT_MARK))
    return [word.removeprefix(FASTTEXT_MARK) for word in marked]
