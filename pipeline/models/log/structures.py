"""Truths and predictions that hold more than one value: sets, tags, texts and rankings."""

import ast
import json
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from studylock.pipeline.files import decimal, open_text
from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.log.opening import OpenLog
from studylock.specs.errors import InputError
from studylock.specs.tasks import Labelled, Structure, Task

STRETCH = 20  # rows that must nearly all fit their neighbours better, to show a shift
TOKENS = Structure(
    store=lambda cell, _: json.dumps(cell.split() if isinstance(cell, str) else list(cell)),
    unprint=lambda cells: [_printed(cell) for cell in cells],
)


def stored_sql(log: Rows, given: str | list[str], kind: Structure, labels: Labelled) -> str:
    """SQL for each row's field as its task stores it, or NULL where it has no value."""
    names = [given] if isinstance(given, str) else given
    if "{label}" in names[0]:
        names = [names[0].replace("{label}", label) for label in labels.names]
    fields = [log.field(name) for name in names]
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
                texts.append(known.get(cell) or known.setdefault(cell, kind.store(cell, labels)))
            else:
                texts.append(None if cell is None else kind.store(cell, labels))
        except (ValueError, TypeError) as error:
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


def _printed(cell: str | None) -> Any:
    try:
        return ast.literal_eval(cell) if cell and cell.startswith("[") else cell
    except (ValueError, SyntaxError):
        return cell


def require_no_blank_unit(log: Rows) -> None:
    """Loading skips a row of empty cells, but with no ids it may be a unit with no label."""
    if log.delimiter and log.delimiter != " ":
        with open_text(log.path) as file:
            for number, line in enumerate(file, 1):
                if log.delimiter in line and not line.strip(f'{log.delimiter}" \r\n'):
                    raise InputError(
                        f"{log.path}:{number}: this row is empty. If it is a unit with no label, "
                        "write [] or give each row an id. If not, delete it."
                    )


def require_sound(opened: OpenLog, model: LogModel, task: Task) -> None:
    """Holds the view `as_read` to its task's checks here, where each row still has its place."""
    by_position = bool(model.truth_file and not model.truth_file.unit and not model.as_written)
    merit = task.merit if by_position and callable(task.merit) else None
    if not (merit or task.checks):
        return
    log = opened.rows
    rows = log.db.sql(
        """SELECT row_id, truth, prediction FROM as_read
        WHERE prediction NOTNULL ORDER BY run, row_id"""
    ).to_arrow_table()
    rowids, truths, predictions = (column.to_pylist() for column in rows.columns)
    for rule, check in task.checks.items():
        passes = np.asarray(
            check({"truth": np.array(truths, object), "prediction": np.array(predictions, object)})
        )
        if not passes.all():
            place, others = log.locate(rowids[passes.argmin()]), np.count_nonzero(~passes) - 1
            more = f" ({others:,} more rows are like it)" if others else ""
            raise InputError(f"{place}: this row breaks the rule that it {rule}{more}.")
    for start in _shifts(merit, truths, predictions) if merit else ():
        raise InputError(
            f"{log.locate(rowids[start])}: from about here, the answers fit their neighbours' "
            f"truths in {opened.truths.path} better than their own, so one file may lack a row. "
            "If they are in step, add `as_written: true`."
        )


def _shifts(
    merit: Callable[[str, str], float], truths: list[str], predictions: list[str]
) -> Iterator[int]:
    """Where a stretch of rows begins that is one out of step."""
    if len(truths) <= STRETCH:
        return
    own = np.array(list(map(merit, truths, predictions)))
    for skipped, theirs, ours in (0, truths[1:], predictions), (1, truths, predictions[1:]):
        gains = np.array(list(map(merit, theirs, ours))) - own[skipped:][: len(own) - 1]
        votes = np.convolve(np.sign(gains), np.ones(STRETCH), "valid")
        yield from np.flatnonzero(votes >= 0.9 * STRETCH)[:1].tolist()


def require_tokens(opened: OpenLog, name: str, task: Task) -> None:
    """A sentence has a tag for each token, and the same tokens in both files."""
    log, files = opened.rows, dict.fromkeys([opened.rows, opened.truths])
    having = [rows for rows in files if rows.has(name)] or [log]
    tokens = [stored_sql(rows, name, TOKENS, Labelled([], {})) for rows in having]
    kind = task.fields["truth"]
    assert isinstance(kind, Structure)
    query = f"""SELECT log.rowid, truth, {tokens[0]}, {tokens[-1]} FROM {opened.source}
        JOIN as_read ON as_read.row_id = log.rowid ORDER BY 1"""
    for rowid, truth, ours, theirs in log.db.execute(query).fetchall():
        if (size := len(json.loads(ours or "[]"))) != len(tags := kind.load(truth)):
            raise InputError(f"{log.locate(rowid)}: has {size} tokens and {len(tags)} true tags.")
        if ours != theirs:
            raise InputError(
                f"{log.locate(rowid)}: {opened.truths.path} has other tokens in this sentence, so "
                "the files may be out of step. If they are not, take out `fields.tokens`."
            )
