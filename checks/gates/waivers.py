"""The part of the rules gate that lets a waived failure through."""

import shlex
from dataclasses import replace

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_versions import NO_WORSE, next_version, tracked
from studylock.checks.drill.planting import PLANTED
from studylock.checks.findings import Check
from studylock.checks.inspection import Inspection
from studylock.pipeline.study.waivers import add_waiver, waiver_of
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.protocol import Condition


def applied(
    context: Context,
    inspection: Inspection,
    name: str,
    conditions: list[Condition],
    checks: list[Check],
) -> list[Check]:
    if not (waiver := waiver_of(context.workspace, name, conditions)):
        command = f"studylock waive {context.folder.argument} {shlex.quote(name)} --reason TEXT"
        if context.against:
            command += f" --against {shlex.quote(context.against)}"
        return [
            replace(
                check,
                rule=replace(
                    check.rule,
                    next_step=f"{check.rule.next_step} To accept it for this version: {command}",
                ),
            )
            for check in checks
        ]
    for check in checks:
        if not check.holds:
            failure = f"{check.item} ({check.found or 'nothing'})"
            reason = waiver.reason.rstrip(".")
            inspection.note(
                f"{name} fails for {{}}, and is waived: {reason}.", check.place, failure
            )
    return [
        check if check.holds else replace(check, holds=True, found=f"{check.found}, waived")
        for check in checks
    ]


FAULTS = Alterations()


@FAULTS.add
def second_fall(copy: Copy) -> None:
    """a second fall, after the first was waived."""
    tracked(copy, NO_WORSE)
    next_version(copy, wrong=range(5))
    workspace = Workspace.open(copy.folder)
    add_waiver(workspace, PLANTED, [Condition(PLANTED, PLANTED, "native")], "A drill.")
    workspace.lock.write(copy.folder.lock)
    next_version(copy, wrong=range(10))
