"""The part of the evidence gate that holds a tracked log's versions to the same units."""

from dataclasses import replace

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_logs import with_tracked_log
from studylock.checks.drill.planting import PLANTED
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.study.runner import Job, RunOptions
from studylock.pipeline.study.running import run
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.hashing import digest
from studylock.warehouse.quoting import listed, rows_of

SAME_UNITS = Rule(
    "same_units", "Each version of a tracked log must have the same units, truths and subjects."
)


def inspect(context: Context, inspection: Inspection) -> None:
    versions = context.versions
    for condition in versions.tracked:
        first = context.workspace.plan.decisions[condition].first
        earlier = versions.earlier(condition)
        if numbers := [version.number for version in earlier if version.stage.first == first]:
            columns = "unit, run, subject, truth"
            inspection.forbid(
                SAME_UNITS,
                str(condition),
                f"""SELECT {columns}, count(*) AS versions FROM (
                    SELECT {columns} FROM {rows_of(condition)} UNION ALL
                    SELECT {columns} FROM {rows_of(condition, "earlier_decisions")}
                    WHERE version::TEXT IN {listed(numbers)})
                GROUP BY ALL HAVING versions <> {len(numbers) + 1}""",
            )


FAULTS = Alterations()


@FAULTS.add
def replaced_version(copy: Copy) -> None:
    """an earlier version of a tracked log replaced."""
    first = with_tracked_log(copy, "1,2")
    run(copy.folder, RunOptions(datasets=[PLANTED]))
    copy.edit(first, "decisions", lambda _: {"choice": "2"})


@FAULTS.add
def tracked_truth(copy: Copy) -> None:
    """a changed truth in a tracked log, sealed as its next version."""
    stage = with_tracked_log(copy, "2,1")
    workspace = Workspace.open(copy.folder)
    forged = replace(stage, fingerprint=digest(stage.fingerprint), origin=stage.first)
    workspace.record({forged: Job(workspace).runner(stage).tables(stage)})
