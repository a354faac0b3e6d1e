"""Each score as it stood before an amendment that changed or dropped it."""

from collections.abc import Iterator

from studylock.pipeline.plan import Plan
from studylock.pipeline.scoring.results import Results, by_key, score_targets
from studylock.pipeline.scoring.status import basis
from studylock.pipeline.workspace import Workspace
from studylock.specs.entries import of_models
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row, Warehouse


def earlier_scores(workspace: Workspace, warehouse: Warehouse) -> Iterator[Row]:
    current = by_key(warehouse.rows("FROM scores"))
    steps = (each for each in workspace.lock.steps if of_models(each.evidence_existed))
    for version, lock in {each.before.versions[-1].number: each.before for each in steps}.items():
        then = workspace.at(lock)
        for key, row in scores_of(then, changed_conditions(then.plan, workspace.plan)).items():
            now = current.get(key, {})
            if any(now.get(part) != row[part] for part in ("estimate", "low", "high")):
                yield row | {"version": version, "current_estimate": now.get("estimate")}


def scores_of(then: Workspace, conditions: set[Condition]) -> dict[tuple[str, ...], Row]:
    """Under the terms, and from the evidence, of an earlier lock."""
    if not conditions:
        return {}
    stages = [each for each in then.plan.stages if each.condition in (None, *conditions)]
    with then.warehouse(stages) as warehouse:
        return by_key(Results(then, warehouse).scores())


def changed_conditions(then: Plan, now: Plan) -> set[Condition]:
    """The conditions with a score that has since been dropped, or rests on other terms."""
    kept = set(score_targets(now.protocol))
    return {
        target.condition
        for target in score_targets(then.protocol)
        if target not in kept or basis(then, target) != basis(now, target)
    }
