"""Where a task's metric has `sql`, DuckDB gives its value from the view `decisions`."""

from itertools import product

import pytest
from samples import append, start
from task_samples import DATASETS, task_rows, task_study, write_rows

from studylock.checks.scored import Scored
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.scores.tracing.values import from_rows
from studylock.pipeline.tasks import OF_ANY_TASK
from studylock.specs.folder import Folder

VARIANTS = {"regression": ["squared"], "graded": ["rescaled"]}


def test_each_metrics_sql_gives_its_value(tmp_path):
    folder = task_study(tmp_path / "study")
    for task in DATASETS:
        rows = task_rows(task)
        rows[3]["score" if task == "graded" else "prediction"] = None
        if task == "graded":  # only full marks and none have an accuracy
            rows = [
                row | {"score": row["score"] and (10 if row["score"] > 6 else 1)} for row in rows
            ]
        write_rows(folder / f"new_{task}.jsonl", rows)
    variants = "{squared: {metric: r2, definition: correlation}, rescaled: {metric: mean_score, scale: [0, 100]}}"
    append(folder / "protocol.yaml", f"scoring: {{variants: {variants}}}\n")
    start(folder)
    checked = set()
    with Scored.open(Folder.find(str(folder))) as scored:
        protocol = scored.protocol
        for condition in protocol.conditions:
            metrics = OF_ANY_TASK | protocol.task(condition.dataset).metrics
            names = [
                name
                for name, metric in metrics.items()
                if metric.sql and not (metric.compares or metric.labels or metric.of_dataset)
            ]
            for name in names + VARIANTS.get(condition.dataset, []):
                pair = Pair(Target(condition, name))
                value, query = (
                    scored.scorer.score(pair, interval=False).estimate,
                    from_rows(scored.tracer, pair),
                )
                if value is not None and query:
                    [(found,)] = scored.warehouse.db.execute(query).fetchall()
                    assert found == pytest.approx(value, rel=1e-9), query
                    checked.add((condition.dataset, name))
    regression = {
        name for name, metric in protocol.task("regression").metrics.items() if metric.sql
    }
    assert {("regression", name) for name in (*regression, "squared")} <= checked
    assert {
        ("graded", "mean_score"),
        ("graded", "accuracy"),
        *product(DATASETS, ("unanswered", "decisions")),
    } <= checked
