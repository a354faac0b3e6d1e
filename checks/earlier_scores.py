"""Each score as it stood before an amendment that changed or dropped it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from studylock.checks.context import SCORE_KEY, Context, open_warehouse, scores_of
from studylock.pipeline.workspace import Workspace
from studylock.warehouse.database import Row


def earlier_scores(context: Context) -> Iterator[Row]:
    workspace, lock = context.workspace, context.workspace.study.lock
    current = {
        tuple(row[k] for k in SCORE_KEY): row for row in context.warehouse.rows("FROM scores")
    }
    for old, new in pairwise(lock.versions):
        if not any(name.startswith("decisions/") for name in new.evidence_existed):
            continue
        then = Workspace(replace(workspace.study, lock=lock.until(old.hash)), workspace.manifest)
        with open_warehouse(then) as warehouse:
            for key, row in scores_of(then, warehouse).items():
                now = current.get(key, {})
                if any(now.get(part) != row[part] for part in ("estimate", "low", "high")):
                    yield row | {"version": old.number, "current_estimate": now.get("estimate")}
