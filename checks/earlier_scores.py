"""Each score as it stood before an amendment that changed or dropped it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from studylock.checks.context import SCORE_KEY, Context, scores_of
from studylock.pipeline.plan import Plan
from studylock.pipeline.scoring.results import score_targets
from studylock.pipeline.scoring.status import basis
from studylock.pipeline.workspace import Workspace
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row, build


def earlier_scores(context: Context) -> Iterator[Row]:
    workspace, lock = context.workspace, context.workspace.study.lock
    current = {
        tuple(row[k] for k in SCORE_KEY): row for row in context.warehouse.rows("FROM scores")
    }
    for old, new in pairwise(lock.versions):
        if not new.decisions_existed:
            continue
        then = Workspace(replace(workspace.study, lock=lock.until(old.hash)), workspace.manifest)
        if not (changed := _changed(then.plan, workspace.plan)):
            continue
        stages = [each for each in then.plan.stages if each.condition in (None, *changed)]
        with build(then.folder, then.plan.protocol, stages, then.manifest) as warehouse:
            for key, row in scores_of(then, warehouse).items():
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
