"""Each score and difference as it stood before an amendment that changed or dropped it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from studylock.pipeline.scores.listed import SCORE_KEY, by_key, score_targets
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.status import basis
from studylock.pipeline.study.plan import Plan
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.analyses import Differences
from studylock.specs.entries import of_models
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row, Warehouse

PAIR_KEY = (
    *SCORE_KEY[:3],
    "minus_model",
    "minus_representation",
    "metric",
    "label",
    "run",
    "attribute",
    "value",
)


def publish_earlier(workspace: Workspace, warehouse: Warehouse) -> None:
    steps = (each for each in workspace.lock.steps if of_models(each.evidence_existed))
    for version, lock in {each.before.versions[-1].number: each.before for each in steps}.items():
        then = workspace.at(lock)
        if not (changed := changed_conditions(then.plan, workspace.plan)):
            continue
        with _results(then, changed | _partners(then.protocol, changed)) as results:
            scores = results.scores()
            differences = (row for _, row in results.compare())
            for view, key, rows in (
                ("scores", SCORE_KEY, scores),
                ("differences", PAIR_KEY, differences),
            ):
                moved = _moved(rows, warehouse.rows(f"FROM {view}"), key)
                warehouse.publish(f"earlier_{view}", (row | {"version": version} for row in moved))


def _moved(then: Iterable[Row], now: list[Row], key: tuple[str, ...]) -> Iterator[Row]:
    current = {tuple(row[each] for each in key): row for row in now}
    for row in then:
        own = current.get(tuple(row.get(each) for each in key), {})
        if any(own.get(part) != row[part] for part in ("estimate", "low", "high")):
            yield row | {"current_estimate": own.get("estimate")}


def _partners(protocol: Protocol, conditions: set[Condition]) -> set[Condition]:
    analyses = (each for each in protocol.analyses.values() if isinstance(each, Differences))
    pairs = (pair for each in analyses for names in each.pairs for pair in protocol.pairs(*names))
    return {each for pair in pairs if conditions.intersection(pair) for each in pair}


@contextmanager
def _results(then: Workspace, conditions: set[Condition]) -> Iterator[Results]:
    """Under the terms, and from the evidence, of an earlier lock."""
    plan = then.plan
    stages = [s for s in plan.stages if s in plan.attributes or s.condition in (None, *conditions)]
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
