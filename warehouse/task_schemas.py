"""The pandera schema of one task's decisions. It is public."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pdr

from studylock.specs.datasets import folded
from studylock.specs.tasks import Fields, Labelled, Scale, Structure, Task, task_named
from studylock.warehouse.schemas import Decisions


def decisions_of(
    task_name: str, labels: Sequence[str] = (), scale: Scale = (0, 1)
) -> pdr.DataFrameSchema:
    """`Decisions`, with a dataset's labels, its scale and its task's checks."""
    task = task_named(task_name)
    schema = deepcopy(Decisions.to_schema())
    if task.has_choices:
        schema = Decisions.with_labels(task.labels or labels)
    if scale != (0, 1):
        schema = schema.update_column("score", checks=[pdr.Check.in_range(*scale)])
    checks, known = task.row_checks, Labelled(labels, {folded(label): label for label in labels})
    for field, kind in task.fields.items():
        if isinstance(kind, Structure):
            checks[f"{field} is as its task stores it"] = partial(_is_stored, field, kind, known)
    schema.checks = schema.checks + [
        pdr.Check(partial(_on_answered, task, check), error=rule, ignore_na=False)
        for rule, check in checks.items()
    ]
    return schema


def _is_stored(field: str, kind: Structure, labels: Labelled, fields: Fields) -> list[bool]:
    @cache
    def is_sound(text: str) -> bool:
        try:
            return kind.store(kind.load(text), labels) == text
        except (ValueError, TypeError):
            return False

    return list(map(is_sound, fields[field]))


def _on_answered(task: Task, check: Callable[[Any], Any], rows: pd.DataFrame) -> Any:
    """A task's check sees its fields as arrays. They are stored as text."""
    answered = rows[task.answer].notna().to_numpy()
    fields = {
        name: pd.to_numeric(rows[name][answered], errors="coerce").to_numpy(float, na_value=np.nan)
        if kind == "number"
        else rows[name][answered].to_numpy(object)
        for name, kind in task.fields.items()
    }
    passes = np.ones(len(rows), bool)
    passes[answered] = check(fields)
    return pd.Series(passes, rows.index)
