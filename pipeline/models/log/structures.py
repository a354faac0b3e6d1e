"""Truths and predictions that hold more than one value: sets, tags, texts and rankings."""

import ast
import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from studylock.pipeline.files.stored import require_no_blank_unit, stored_sql, stray_columns
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.log.opening import OpenLog
from studylock.specs.errors import InputError
from studylock.specs.tasks import Labelled, Structure, Task

STRETCH = 20  # rows that must nearly all fit their neighbours better, to show a shift
TOKENS = Structure(
    store=lambda cell, _: json.dumps(cell.split() if isinstance(cell, str) else list(cell)),
    unprint=lambda cells: [_printed(cell) for cell in cells],
)


def _printed(cell: str | None) -> Any:
    try:
        return ast.literal_eval(cell) if cell and cell.startswith("[") else cell
    except (ValueError, SyntaxError, TypeError):
        return cell


def require_every_cell(opened: OpenLog, model: LogModel, task: Task, labels: list[str]) -> None:
    """Refuses a log of which a row or a column would go unread, or one column be read twice."""
    fields, log = model.fields, opened.rows
    if not fields.unit and getattr(task.fields.get("prediction"), "empty", None) is not None:
        require_no_blank_unit(log)
    for rows, pattern in (opened.truths, fields.truth), (log, fields.prediction):
        if isinstance(pattern, str) and "{label}" in pattern and pattern != "{label}":
            for stray in stray_columns(rows, pattern, labels, fields.names):
                raise InputError(
                    f"{rows.path} has the column {stray!r}, which is no label's. Add its label to "
                    f"`labels`, or list the columns that are meant in place of {pattern!r}."
                )
    if model.format and not (model.truth_file or model.as_written or fields.document):
        truth, prediction = (log.field(str(name)) for name in (fields.truth, fields.prediction))
        if not log.exists(f"{truth.text} IS DISTINCT FROM {prediction.text}"):
            raise InputError(
                f"{log.path}: {truth.name!r} and {prediction.name!r} are the same in every row, "
                "as if they were one column. If they are two, add `as_written: true`."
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
    # In one pass, so that a task can keep what it has worked out of the last few texts.
    rows = zip(pairwise(truths), pairwise(predictions), strict=True)
    merits = [
        (merit(truth, answer), merit(next_truth, answer), merit(truth, next_answer))
        for (truth, next_truth), (answer, next_answer) in rows
    ]
    own, early, late = np.array(merits).T
    own = np.append(own, merit(truths[-1], predictions[-1]))
    for gains in early - own[:-1], late - own[1:]:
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
            raise InputError(
                f"{log.locate(rowid)}: has {size} tokens and {len(tags)} true tags. "
                "Give each token one tag."
            )
        if ours != theirs:
            raise InputError(
                f"{log.locate(rowid)}: {opened.truths.path} has other tokens in this sentence, so "
                "the files may be out of step. If they are not, take out `fields.tokens`."
            )
