"""Each score as it stood before an amendment that changed or dropped it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from studylock.pipeline.plan import Plan
from studylock.pipeline.scoring.results import Results, by_key, score_targets
from studylock.pipeline.scoring.status import basis
from studylock.pipeline.workspace import Workspace
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row, Warehouse


def earlier_scores(workspace: Workspace, warehouse: Warehouse) -> Iterator[Row]:
    lock, current = workspace.lock, by_key(warehouse.rows("FROM scores"))
    for old, new in pairwise(lock.versions):
        if not new.decisions_existed:
            continue
        then = replace(workspace, lock=lock.until(old.hash))
        if not (changed := _changed(then.plan, workspace.plan)):
            continue
        stages = [each for each in then.plan.stages if each.condition in (None, *changed)]
        with then.warehouse(stages) as earlier:
            for key, row in by_key(Results(then, earlier).scores()).items():
                now = current.get(key, {})
                if any(now.get(part) != row[part] for part in ("estimate", "low", "high")):
                    yield row | {"version": old.number, "current_estimate": now.get("estimate")}


def _changed(then: Plan, now: Plan) -> set[Condition]:
    """The conditions with a score that has since been dropped, or rests on other terms."""
    kept = set(score_targets(now.protocol))
    return {
        target.condition
        for target in score_targets(then.protocol)
        if target not in kept or basis(then, target) != basis(now, target)
    }
