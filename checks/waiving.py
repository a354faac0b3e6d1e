"""`waive`: accepting a failure, with a reason in the lock."""

from collections import defaultdict
from collections.abc import Sequence

from studylock.checks.audit import run_gates
from studylock.checks.context import Context
from studylock.checks.gates import makers
from studylock.pipeline.study.makers import hash_of, seal_makers
from studylock.pipeline.study.waivers import MADE_BY, add_waiver, waiver_of
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import GateError, InputError, some, suggest
from studylock.specs.protocol import Condition


def waive(context: Context, rules: Sequence[str], reason: str) -> dict[str, list[Condition]]:
    """Returns the conditions that each rule was waived for. The lock gets all of them, or none."""
    workspace, study = context.workspace, context.folder.argument
    has_makers = any(map(workspace.makers, workspace.plan.stages))
    known = [*context.protocol.rules, *[MADE_BY] * has_makers]
    if not (reason := reason.strip()):
        raise InputError("A waiver needs a reason. Say with --reason why the failure is accepted.")
    for name in rules:
        if name not in known:
            raise InputError(f"The protocol has no rule {name!r}; {suggest(name, known)}")
    unsound = {
        finding.gate
        for finding in run_gates(context)[0].findings
        if finding.status != "note" and finding.gate in ("protocol", "evidence")
        if finding.rule != MADE_BY
    }
    if unsound:
        raise GateError(
            f"Nothing was waived, since these gates do not pass: {some(sorted(unsound))}. "
            f"See why: studylock audit {study}"
        )
    waived = {}
    for name in dict.fromkeys(rules):
        if name == MADE_BY and has_makers:
            conditions = _seal_changed_makers(workspace, reason)
        elif conditions := sorted(context.broken.get(name, ())):
            if waiver_of(workspace, name, conditions):
                raise InputError(
                    f"{name} is already waived for this version. "
                    "Name only the rules that still fail."
                )
            add_waiver(workspace, name, conditions, reason)
        if not conditions:
            hint = "" if context.against else " If it fails against main, add --against main."
            raise InputError(f"{name} holds, so nothing was waived.{hint}")
        waived[name] = conditions
    workspace.lock.write(context.folder.lock)
    return waived


def _seal_changed_makers(workspace: Workspace, reason: str) -> list[Condition]:
    changed = defaultdict(list)
    for stage, pattern, problem in makers.examined(workspace):
        if problem:
            changed[stage].append(pattern)
    for stage, patterns in changed.items():
        hashes = {pattern: hash_of(workspace.folder, pattern) for pattern in patterns}
        seal_makers(
            workspace.lock, stage.fingerprint, [*workspace.sealed_makers(stage)], hashes, reason
        )
    return [stage.condition for stage in changed if stage.condition]
