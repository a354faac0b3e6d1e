"""Truths and predictions as their task stores them, whether a log or a table gives them."""

import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from studylock.pipeline.files import decimal, open_text
from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.specs import limits
from studylock.specs.datasets import normal
from studylock.specs.errors import InputError
from studylock.specs.tasks import FieldType, Labelled, Structure, columns_of
from studylock.warehouse.quoting import literal


def truth_sql(
    log: Rows, given: str | list[str], kind: FieldType, labels: Labelled, has_ids: bool
) -> str:
    """SQL for a truth that is not one label. Every row must have one."""
    truth = answer_sql(log, given, kind, labels)
    log.refuse(
        f"{truth} IS NULL",
        "''",
        f"{given!r} has no value. Fill it in. In a log, `where` can leave the row out",
    )
    if not isinstance(kind, Structure) or kind.empty is None:
        return truth
    if not has_ids:
        require_no_blank_unit(log)
    return f"coalesce({truth}, {literal(kind.store(kind.empty, labels))})"


def answer_sql(log: Rows, given: str | list[str], kind: FieldType, labels: Labelled) -> str:
    """Each is stored in one spelling, so that 1 and 1.0 are the same truth."""
    if isinstance(kind, Structure):
        return stored_sql(log, given, kind, labels)
    field = log.field(str(given))
    if kind != "number":
        return field.text
    number = log.number(field)
    log.refuse(f"NOT isfinite({number})", field.text, f"{given!r} should be finite, found {{}}")
    problem = f"{given!r} is {{}}, which is past the limit of {limits.NUMBER:g}"
    log.refuse(f"abs({number}) > {limits.NUMBER}", field.text, problem)
    return f"({number})::TEXT"


def stored_sql(log: Rows, given: str | list[str], kind: Structure, labels: Labelled) -> str:
    """SQL for each row's field as its task stores it, or NULL where it has no value."""
    fields = [log.field(name) for name in columns_of(given, labels.names)]
    rowids, *columns = log.arrays("rowid", *map(_as_read, fields))
    try:
        cells = [
            _cells(log, field, column, kind) for field, column in zip(fields, columns, strict=True)
        ]
    except ValueError as error:
        raise InputError(f"{log.path}: {given!r} {error}.") from None
    texts: list[str | None] = []
    known: dict[str, str] = {}
    for cell in cells[0] if len(cells) == 1 else map(_joined, zip(*cells, strict=True)):
        try:
            if isinstance(cell, str):
                texts.append(known.get(cell) or known.setdefault(cell, kind.text_of(cell, labels)))
            else:
                texts.append(None if cell is None else kind.text_of(cell, labels))
        except ValueError as error:
            raise InputError(
                f"{log.locate(rowids[len(texts)].as_py())}: {given!r} {error}"
            ) from None
    log.db.register(
        "stored", pa.table({"row": rowids, "value": pa.array(texts, pa.large_string())})
    )
    return log.beside("FROM stored")


def _as_read(field: Field) -> str:
    """Text is kept to the byte, since a tokeniser may tell a no-break space from a space."""
    if field.type in ("VARCHAR", "JSON"):
        return f"{field.sql}::VARCHAR"
    return f"to_json({decimal(field.sql, field.type)})::VARCHAR"


def _cells(log: Rows, field: Field, column: pa.ChunkedArray, kind: Structure) -> list[Any]:
    texts = column.to_pylist()
    if field.type != "VARCHAR":
        return [text and json.loads(text) for text in texts]
    if log.delimiter:  # such a file cannot tell an empty cell from none
        texts = [text or kind.empty for text in texts]
    return texts if log.is_literal else kind.unprint(texts)


def _joined(cells: tuple[Any, ...]) -> list[Any] | None:
    """Several fields are one list. One that is empty keeps its place."""
    if all(cell is None or cell == [] for cell in cells):
        return None
    return list(chain(*(cell if cell and isinstance(cell, list) else [cell] for cell in cells)))


def require_no_blank_unit(log: Rows) -> None:
    """Loading skips a row of empty cells, but with no ids it may be a unit whose field is empty."""
    if not log.delimiter or log.delimiter == " ":
        return
    is_one_column = len(log.columns) == 1
    for path in log.paths:
        with open_text(path) as file:
            lines = file.read().rstrip(" \n").split("\n")
        for number, line in enumerate(lines, 1):
            is_a_row = log.delimiter in line or line == '""' or (is_one_column and number > 1)
            if is_a_row and not line.strip(f'{log.delimiter}" '):
                raise InputError(
                    f"{path}:{number}: this row is empty. If it is a unit, give each row an id, or "
                    "write [] for an empty set. If not, delete it."
                )


def stray_columns(
    log: Rows, pattern: str, labels: Sequence[str], taken: Sequence[str]
) -> list[str]:
    """The columns that a pattern such as "p_{label}" fits, and that are no label's."""
    before, _, after = map(re.escape, normal(pattern).partition("{label}"))
    known = {normal(name) for given in (pattern, *taken) for name in columns_of(given, labels)}
    names = (name for name, _ in log.columns if normal(name) not in known)
    return [name for name in names if re.fullmatch(f"{before}.+{after}", normal(name))]
