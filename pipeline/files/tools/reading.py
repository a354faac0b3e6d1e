"""Opening a tool's log, and checking its rows against the figures that the tool reports."""

from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from math import isclose
from pathlib import Path
from statistics import fmean
from typing import get_args

import duckdb

from studylock.pipeline.files import Loaded, Wanted
from studylock.pipeline.files.json import create
from studylock.pipeline.files.tools import ToolLog
from studylock.pipeline.models.log.kind import LogModel, Tool
from studylock.specs.errors import InputError, Unaccounted, some

SNIFFED_BYTES = 200_000  # enough to tell which tool wrote a log


def tool_of(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(SNIFFED_BYTES).decode("utf-8-sig", "replace")
    for tool in get_args(Tool):
        if import_module(f"{__package__}.{tool}").recognises(path, start):
            return str(tool)
    return None


def read(tool: str, path: Path, choices: dict[str, str | None]) -> ToolLog:
    """`choices` has the protocol's `scorer`, `filter` and `metric`."""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    reader: Callable[..., ToolLog] = import_module(f"{__package__}.{tool}").read
    try:
        return reader(path, choices)
    except InputError:
        raise
    except Exception as error:  # whatever a damaged or a foreign file leads to
        cause = f"{type(error).__name__}: {error!s:.100}"
        raise InputError(
            f"{path} is cut short, or is no log of {tool} ({cause}). "
            "Copy it again, or check `tool`."
        ) from None


def load(
    model: LogModel, db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted
) -> Loaded:
    log = read(str(model.tool), path, model.model_dump(include={"scorer", "filter", "metric"}))
    if model.fields.score == "recomputed" or model.fields.choice == "answer":
        _require_recomputable(path, log)
    if not model.as_written and (problem := _disagreement(log)):
        raise Unaccounted(
            f"{path}: {problem}. To score its rows as they are, add `as_written: true`.",
            "a tool's rows must all be there, and give its own figures",
        )
    epochs = len({answer.epoch for answer in log.answers})
    if epochs > 1 and not model.fields.run:
        raise InputError(f"{path} has {epochs} epochs. Add `runs: 1..{epochs}`.")
    create(db, table, (answer.row() for answer in log.answers))
    return Loaded(None, lambda row: f"{path}, sample {log.answers[row].id}", left_out=log.left_out)


def _require_recomputable(path: Path, log: ToolLog) -> None:
    """`as_written` does not waive this check."""
    if log.misgraded:
        problem = _misgrading(log)
    elif not all(answer.options for answer in log.answers):
        problem = "its grades are not those of one pick among distinct options"
    else:
        return
    raise Unaccounted(
        f"{path}: {problem}. Score the tool's own grades: give the dataset `task: graded`, and "
        "take `score`, `truth` and `choice` out of `fields`.",
        "a grade is recomputed only where that gives the tool's own",
    )


def _misgrading(log: ToolLog) -> str:
    first = log.misgraded[0]
    return (
        f"the tool's grade of sample {first.id} is {first.score:g}, which its answer and its "
        f"target do not give ({len(log.misgraded):,} like it)"
    )


def _disagreement(log: ToolLog) -> str | None:
    if log.expected not in (None, len(log.answers)):
        return f"it has {len(log.answers):,} rows, and the tool scored {log.expected:,}"
    if log.expected is None and log.gaps:
        lost = some(f"{first} to {last}" if last > first else first for first, last in log.gaps)
        return f"it lacks the samples {lost}, and no results file says how many there were"
    if log.misgraded:
        return _misgrading(log)
    if log.reducer != "mean":
        return f"the tool took the {log.reducer} of each sample's epochs, and we take their mean"
    by_unit = defaultdict(list)
    for answer in log.answers:
        if answer.score is not None:
            by_unit[answer.id].append(answer.score)
    mean = fmean(map(fmean, by_unit.values())) if by_unit else 0
    if log.reported is not None and not isclose(mean, log.reported, abs_tol=1e-6):
        return f"its rows give {mean:.6g}, and the tool reports {log.reported:.6g}"
    return None
