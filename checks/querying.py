"""A warehouse for `sql`, with only as much of an audit done as the query needs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from studylock.pipeline.study.inputs import staleness
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.folder import Folder
from studylock.warehouse.database import Warehouse
from studylock.warehouse.query import JUDGED, Depth, note_origin


@contextmanager
def prepared(folder: Folder, claims: list[Path], depth: Depth) -> Iterator[Path]:
    def finish(workspace: Workspace, warehouse: Warehouse, lacking: list[str]) -> Path:
        note_origin(warehouse.db, folder, depth, lacking, staleness(workspace))
        return warehouse.finish()

    if not (depth or claims):
        workspace = Workspace.open(folder)
        with workspace.warehouse() as warehouse:
            warehouse.withheld |= dict.fromkeys(JUDGED, "write its name in the query as it is")
            yield finish(workspace, warehouse, workspace.missing_evidence(warehouse))
        return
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
        yield finish(context.workspace, context.warehouse, context.missing_evidence)
