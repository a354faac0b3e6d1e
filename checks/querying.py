"""A warehouse for `sql`, with no more of an audit's work done than its query can see."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from studylock.pipeline.workspace import Workspace
from studylock.specs.folder import Folder
from studylock.warehouse.database import Warehouse
from studylock.warehouse.query import SCORED, Depth, note_origin, withhold


@contextmanager
def prepared(folder: Folder, claims: list[Path], depth: Depth) -> Iterator[Path]:
    with _scored(folder, claims, depth) if depth or claims else _unscored(folder) as warehouse:
        note_origin(warehouse.db, folder, depth)
        yield warehouse.finish()


@contextmanager
def _unscored(folder: Folder) -> Iterator[Warehouse]:
    with Workspace.open(folder).warehouse() as warehouse:
        for each in SCORED:
            withhold(warehouse.db, each, f"write the name {each} in the query as it is")
        yield warehouse


@contextmanager
def _scored(folder: Folder, claims: list[Path], depth: Depth) -> Iterator[Warehouse]:
    from studylock.checks.context import Context

    with Context.open(folder, claims) as context:
        if depth == Depth.GATES:
            from studylock.checks.audit import run_gates

            run_gates(context, lenient=True)
        else:
            if crash := context.publish_scores():
                withhold(context.warehouse.db, "scores", f"no scores: {crash!r}")
            try:
                context.publish_claims()
            except Exception as error:  # only a query on the claims needs them
                withhold(context.warehouse.db, "claims", str(error))
        yield context.warehouse
