"""A warehouse for `sql`, with no more of an audit's work done than its query can see."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from studylock.pipeline.study.inputs import staleness
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.folder import Folder
from studylock.warehouse.database import Warehouse
from studylock.warehouse.query import JUDGED, Depth, note_origin

Built = tuple[Workspace, Warehouse, list[str]]
"""With the evidence that it lacks."""


@contextmanager
def prepared(folder: Folder, claims: list[Path], depth: Depth) -> Iterator[Path]:
    with _scored(folder, claims, depth) if depth or claims else _unscored(folder) as built:
        workspace, warehouse, lacking = built
        note_origin(warehouse.db, folder, depth, lacking, staleness(workspace))
        yield warehouse.finish()


@contextmanager
def _unscored(folder: Folder) -> Iterator[Built]:
    workspace = Workspace.open(folder)
    with workspace.warehouse() as warehouse:
        warehouse.withheld |= dict.fromkeys(JUDGED, "write its name in the query as it is")
        yield workspace, warehouse, workspace.lacking(warehouse)


@contextmanager
def _scored(folder: Folder, claims: list[Path], depth: Depth) -> Iterator[Built]:
    from studylock.checks.context import Context

    with Context.open(folder, claims) as context:
        if depth == Depth.GATES:
            from studylock.checks.audit import run_gates

            run_gates(context, lenient=True)
        else:
            context.publish_scores()
        if not context.outcomes:
            with suppress(Exception):  # a query on the claims will say why
                context.publish_claims()
        yield context.workspace, context.warehouse, context.lacking
