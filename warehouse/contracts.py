"""Applying a pandera schema so that nothing can make it pass unseen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, lru_cache, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pandera.pandas as pdr
import pyarrow as pa
from pandera.config import CONFIG, ValidationDepth, config_context, set_config
from pandera.errors import SchemaErrors

from studylock.specs.datasets import Dataset, folded
from studylock.specs.protocol import Protocol
from studylock.specs.tasks import Fields, Labelled, Scale, Structure, Task, task_named
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES

WHOLE_TABLE = -1
GATHERED_ROWS = 4_000


def violations(schema: pdr.DataFrameSchema, frame: pd.DataFrame) -> pd.DataFrame:
    """Each broken `rule`, with the position of its `row`. No variable can switch this off."""
    if not isinstance(frame, pd.DataFrame):  # of a lazy frame, pandera would check the types only
        raise TypeError(f"expected rows fetched into pandas, found {type(frame).__name__}")
    if frame.empty:
        return pd.DataFrame({"rule": ["has rows"], "row": [WHOLE_TABLE]})
    try:
        with _full_validation():
            schema.validate(frame.reset_index(drop=True), lazy=True, inplace=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases
        column = (cases["column"].astype(str) + ": ").where(cases["schema_context"] == "Column", "")
        rule = column.fillna("") + cases["check"].astype(str)
        row = pd.to_numeric(cases["index"]).fillna(WHOLE_TABLE).astype(int)
        return pd.DataFrame({"rule": rule, "row": row}).drop_duplicates()
    return pd.DataFrame({"rule": np.array([], str), "row": np.array([], int)})


@contextmanager
def _full_validation() -> Iterator[None]:
    """The Narwhals backend gives no row for a violation, and only a global setting picks it."""
    previous, depth = CONFIG.use_narwhals_backend, ValidationDepth.SCHEMA_AND_DATA
    set_config(use_narwhals_backend=False)
    try:
        with config_context(
            validation_enabled=True, validation_depth=depth, use_narwhals_backend=False
        ):
            yield
    finally:
        set_config(use_narwhals_backend=previous)


class Part(NamedTuple):
    """Some or all of the rows of a stage's table."""

    stage: Stage
    table: str
    rows: pa.Table


Broken = list[tuple[str, str]]
"""The rule and the key of each row that breaks its table's contract."""


def checked(parts: Iterable[Part], protocol: Protocol) -> Iterator[tuple[Part, Broken]]:
    for together in _gathered(parts):
        stage, table, _ = together[0]
        dataset = protocol.datasets[stage.dataset]
        broken = table_violations(table, [part.rows for part in together], dataset)
        yield from zip(together, broken, strict=True)


def _gathered(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """Short tables of one kind share a call to pandera. An empty one must fail by itself."""
    kinds = groupby(parts, lambda part: (part.table, part.stage.dataset, len(part.rows) > 0))
    for _, alike in kinds:
        waiting: list[Part] = []
        for part in alike:
            waiting.append(part)
            if sum(len(member.rows) for member in waiting) >= GATHERED_ROWS:
                yield waiting
                waiting = []
        if waiting:
            yield waiting


def table_violations(name: str, parts: list[pa.Table], dataset: Dataset) -> list[Broken]:
    """The violations of each part. Keys need only be unique within a part."""
    frame = pa.concat_tables(parts).to_pandas(types_mapper=pd.ArrowDtype)
    frame["part"] = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    broken = violations(
        _schema(name, tuple(dataset.labels), dataset.task_name, dataset.grades), frame
    )
    whole = broken["row"] == WHOLE_TABLE
    by_part = [[(rule, "") for rule in broken["rule"][whole]] for _ in parts]
    keys = frame[["part", *TABLES[name].key]].iloc[broken["row"][~whole]].to_numpy()
    for rule, (part, *key) in zip(broken["rule"][~whole], keys, strict=True):
        by_part[part].append((rule, " ".join(str(cell) for cell in key if cell is not pd.NA)))
    return by_part


@lru_cache(maxsize=64)
def _schema(name: str, labels: tuple[str, ...], task: str, scale: Scale) -> pdr.DataFrameSchema:
    schema = table_schema(name, labels, task_named(task), scale)
    schema.unique, schema.coerce = ["part", *TABLES[name].key], False
    return schema


def table_schema(name: str, labels: Sequence[str], task: Task, scale: Scale) -> pdr.DataFrameSchema:
    """A table's contract for one dataset: with its labels, its scale and its task's checks."""
    contract = TABLES[name].contract
    schema = contract.with_labels(labels) if task.has_choices else deepcopy(contract.to_schema())
    if name != "decisions":
        return schema
    if scale != (0, 1):
        schema = schema.update_column("score", checks=[pdr.Check.in_range(*scale)])
    checks, known = dict(task.checks), Labelled(labels, {folded(label): label for label in labels})
    for field, kind in task.fields.items():
        if kind == "number":
            checks[f"{field} is a finite number"] = partial(_is_finite, field)
        elif isinstance(kind, Structure):
            checks[f"{field} is as its task stores it"] = partial(_is_stored, field, kind, known)
    schema.checks = schema.checks + [
        pdr.Check(partial(_on_answered, task, check), error=rule, ignore_na=False)
        for rule, check in checks.items()
    ]
    return schema


def _is_finite(field: str, fields: Fields) -> Any:
    return np.isfinite(fields[field])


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
