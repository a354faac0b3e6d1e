"""Following a condition across a change of its model's or its dataset's name."""

from contextlib import suppress
from functools import cache
from itertools import product

from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import RunError
from studylock.specs.lock import Lock
from studylock.specs.protocol import Condition, Protocol


def renames(workspace: Workspace, base: Lock | None) -> dict[Condition, Condition]:
    """For each condition that is gone, the one that has its file or its units in its place."""
    now = workspace.protocol
    frozen = [version.protocol for version in workspace.lock.versions]
    last = {condition: protocol for protocol in frozen for condition in protocol.conditions}
    if not (gone := [condition for condition in last if condition not in now.conditions]):
        return {}
    together = [set(protocol.conditions) for protocol in frozen]
    at_base = set(base.versions[-1].protocol.conditions if base and base.versions else ())
    units = cache(lambda condition: _units(workspace, condition))

    def met(first: Condition, second: Condition) -> bool:
        return any({first, second} <= conditions for conditions in together)

    likeness = {}
    for old, new in product(gone, now.conditions):
        # A branch may add the new name in one amendment, and drop the old in the next.
        if met(old, new) and not (old in at_base and new not in at_base):
            continue
        if last[old].task(old.dataset) is not now.task(new.dataset):
            continue
        alike = _likeness(last[old], old, now, new)
        if any(alike[:3]) or 2 * len(units(old) & units(new)) > len(units(old)):
            likeness[old, new] = alike
    heirs: dict[Condition, Condition] = {}
    for old, new in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if old not in heirs and not any(met(old, other) for other in heirs if heirs[other] == new):
            heirs[old] = new
    return heirs


def _likeness(then: Protocol, old: Condition, now: Protocol, new: Condition) -> tuple[bool, ...]:
    """The strongest sign comes first."""
    before, after = then.models[old.model], now.models[new.model]
    same_file = bool({*before.logs(old.dataset)} & {*after.logs(new.dataset)})
    same_dataset = old.dataset == new.dataset
    same_terms = before.answer_terms == after.answer_terms and (same_file or same_dataset)
    names = old.model == new.model, old.representation == new.representation
    return same_terms, same_file, same_dataset, *names


def _units(workspace: Workspace, condition: Condition) -> set[tuple[str, str]]:
    """With their truths, in its last recorded version."""
    stages = (*workspace.superseded, *workspace.plan.decisions.values())
    own = [stage for stage in stages if (stage.kind, stage.condition) == ("decisions", condition)]
    for stage in reversed(own):
        with suppress(RunError):  # the evidence gate says so
            rows = workspace.table(stage, "decisions")
            return set(zip(rows["unit"].to_pylist(), rows["truth"].to_pylist(), strict=True))
    return set()
