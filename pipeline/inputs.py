"""Whether a log or a table is still what was imported."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from studylock.pipeline.workspace import Workspace
from studylock.specs.errors import InputError
from studylock.warehouse.manifest import Stage

if TYPE_CHECKING:
    import pyarrow as pa


def read_inputs(workspace: Workspace, stage: Stage) -> dict[str, "pa.Table"]:
    """The tables that a stage's input files give today."""
    from studylock.pipeline.datasets.reading import read_dataset
    from studylock.pipeline.logs.importing import import_log

    protocol, folder = workspace.plan.protocol, workspace.folder
    if stage.condition:
        return {"decisions": import_log(folder, protocol, stage.condition)}
    return read_dataset(folder, protocol, stage.dataset, None).tables()


def changed_inputs(workspace: Workspace) -> Iterator[tuple[Stage, str]]:
    """Each imported stage whose files no longer give its sealed rows, and why."""
    for stage in workspace.plan.stages:
        seal = workspace.study.lock.seal_of(stage.fingerprint)
        if not stage.inputs or seal is None or seal.inputs == workspace.input_hashes(stage):
            continue
        try:
            if workspace.seal_of(stage, read_inputs(workspace, stage)) != seal.content:
                yield stage, f"{' or '.join(stage.inputs)} has changed since it was imported"
        except InputError as error:
            yield stage, str(error)
