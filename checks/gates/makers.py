"""The part of the evidence gate that ties a log to the code and the weights that made it."""

from collections.abc import Iterator

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.drill.planting import PLANTED
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.study.makers import hash_of
from studylock.pipeline.study.waivers import MADE_BY
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import InputError
from studylock.warehouse.manifest import Stage


def inspect(context: Context, inspection: Inspection) -> None:
    study = context.folder.argument
    rule = Rule(
        MADE_BY,
        "The files that a log comes from must not have changed since it was written.",
        f"Write all of the log again, and run the study. If some file of it comes out the same: "
        f"studylock waive {study} {MADE_BY} --reason TEXT",
    )
    for stage, pattern, problem in examined(context.workspace):
        inspection.require(
            rule, f"{pattern}, for {stage.condition}", "no change", not problem, problem
        )


def examined(workspace: Workspace) -> Iterator[tuple[Stage, str, str | None]]:
    """Each pattern of each recorded log, with what is wrong."""
    for stage in filter(workspace.recorded, filter(workspace.makers, workspace.plan.stages)):
        of_logs = workspace.sealed_makers(stage).values()
        for pattern in workspace.makers(stage):
            sealed = {hashes.get(pattern) for hashes in of_logs}
            problem = "no hash yet, which `run` seals" if None in sealed else "a change"
            try:
                is_same = sealed == {hash_of(workspace.folder, pattern)}
            except InputError as error:
                is_same, problem = False, str(error).removeprefix(f"{MADE_BY}: ").rstrip(".")
            yield stage, pattern, None if is_same else problem


FAULTS = Alterations()


@FAULTS.add
def changed_code(copy: Copy) -> None:
    """a change to the code that made a log, with the old log kept."""
    script = copy.folder.path / f"{PLANTED}.py"
    script.write_text("THRESHOLD = 0.5\n", "utf-8")
    with_log(copy, {}, made_by=script.name)
    script.write_text("THRESHOLD = 0.9\n", "utf-8")
