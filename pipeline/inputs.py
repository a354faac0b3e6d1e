"""Whether a log or a table is still what was imported."""

from collections.abc import Iterator

from studylock.pipeline.runner import Job
from studylock.pipeline.workspace import Workspace
from studylock.specs.errors import InputError
from studylock.warehouse.manifest import Stage


def changed_inputs(workspace: Workspace) -> Iterator[tuple[Stage, str]]:
    """Each imported stage whose files no longer give its sealed rows, and why."""
    for stage in workspace.plan.stages:
        seal = workspace.lock.seal_of(stage.fingerprint)
        if (
            not stage.inputs
            or seal is None
            or seal.inputs == (now := workspace.input_hashes(stage))
        ):
            continue
        paths = [each for each in stage.inputs if seal.inputs.get(each) != now.get(each)]
        try:
            if workspace.seal_of(stage, Job(workspace).runner(stage).tables(stage)) != seal.content:
                yield stage, f"{' or '.join(paths[:5])} has changed since it was imported"
        except InputError as error:
            yield stage, str(error)
