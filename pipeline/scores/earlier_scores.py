"""Each score and difference as it stood before an amendment that changed or dropped it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from studylock.pipeline.scores.listed import SCORE_KEY, by_key, score_targets
from studylock.pipeline.scores.planned import analyses_of
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.status import basis
from studylock.pipeline.study.plan import Plan
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.analyses import Differences
from studylock.specs.entries import decision_stages
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row, Warehouse

PAIR_COLUMNS = "minus_model", "minus_representation", "metric", "label", "run", "attribute", "value"
PAIR_KEY = (*Condition._fields, *PAIR_COLUMNS)


def publish_earlier(workspace: Workspace, warehouse: Warehouse) -> None:
    steps = (step for step in workspace.lock.steps if decision_stages(step.evidence_existed))
    for version, lock in {step.before.versions[-1].number: step.before for step in steps}.items():
        then = workspace.at(lock)
        changed = changed_conditions(then.plan, workspace.plan)
        if not (wanted := changed | _compared(then.protocol, workspace.protocol, changed)):
            continue
        with _results(then, wanted) as results:
            differences = (row for _, row in results.compare())
            _publish_changed(warehouse, "scores", SCORE_KEY, results.scores(), version)
            _publish_changed(warehouse, "differences", PAIR_KEY, differences, version)


def _publish_changed(
    warehouse: Warehouse, view: str, key: tuple[str, ...], earlier: Iterable[Row], version: int
) -> None:
    current = {tuple(map(row.get, key)): row for row in warehouse.rows(f"FROM {view}")}
    changed = []
    for row in earlier:
        now = current.get(tuple(map(row.get, key)), {})
        tested = (
            part for part in ("test", "p_value", "adjusted_p_value") if row.get(part) is not None
        )
        if any(now.get(part) != row[part] for part in ("estimate", "low", "high", *tested)):
            changed.append(row | {"current_estimate": now.get("estimate"), "version": version})
    warehouse.publish(f"earlier_{view}", changed)


def _compared(then: Protocol, now: Protocol, changed: set[Condition]) -> set[Condition]:
    """Both sides of each planned difference whose analysis has changed, or one of its sides."""
    return {
        side
        for name, analysis in analyses_of(then, Differences).items()
        for names in analysis.pairs
        for pair in then.pairs(*names)
        if changed.intersection(pair) or now.analyses.get(name) != analysis
        for side in pair
    }


@contextmanager
def _results(then: Workspace, conditions: set[Condition]) -> Iterator[Results]:
    """The results of some conditions, under the terms and from the evidence of an earlier lock."""
    plan, wanted = then.plan, {None, *conditions}
    stages = [
        stage for stage in plan.stages if stage in plan.attributes or stage.condition in wanted
    ]
    with then.warehouse(stages) as warehouse:
        yield Results(then, warehouse)


def scores_of(then: Workspace, conditions: set[Condition]) -> dict[tuple[str, ...], Row]:
    if not conditions:
        return {}
    with _results(then, conditions) as results:
        return by_key(results.scores())


def changed_conditions(then: Plan, now: Plan) -> set[Condition]:
    """The conditions with a score that has since been dropped, or rests on other terms."""
    kept = set(score_targets(now.protocol))
    return {
        target.condition
        for target in score_targets(then.protocol)
        if target not in kept or basis(then, target) != basis(now, target)
    }
