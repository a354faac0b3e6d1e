"""Applying a pandera schema so that nothing can make it pass unseen."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from itertools import groupby
from threading import RLock
from typing import NamedTuple

import numpy as np
import pandas as pd
import pandera.pandas as pdr
import pyarrow as pa
from pandera.config import CONFIG, ValidationDepth, config_context, set_config
from pandera.errors import SchemaErrors

from studylock.specs.datasets import Dataset
from studylock.specs.protocol import Protocol
from studylock.specs.tasks import Scale, task_named
from studylock.warehouse.content import gathered
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES
from studylock.warehouse.task_schemas import decisions_of

WHOLE_TABLE = -1
_ONE_AT_A_TIME = RLock()  # pandera's settings are the whole process's


def violations(schema: pdr.DataFrameSchema, frame: pd.DataFrame) -> pd.DataFrame:
    """Each broken `rule`, with the position of its `row`. No variable can switch this off."""
    if not isinstance(frame, pd.DataFrame):  # of a lazy frame, pandera would check the types only
        raise TypeError(f"expected rows fetched into pandas, found {type(frame).__name__}")
    if frame.empty:
        return pd.DataFrame({"rule": ["has rows"], "row": [WHOLE_TABLE]})
    frame = frame.reset_index(drop=True)
    try:
        with _ONE_AT_A_TIME, _full_validation():
            schema.validate(frame, lazy=True, inplace=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases
        column = (cases["column"].astype(str) + ": ").where(cases["schema_context"] == "Column", "")
        rule = column.fillna("") + cases["check"].astype(str)
        row = pd.to_numeric(cases["index"]).fillna(WHOLE_TABLE).astype(int)
        return pd.DataFrame({"rule": rule, "row": row}).drop_duplicates()
    finally:  # pandas 2 caches the accessor, a cycle that would keep every batch in memory
        vars(frame).pop("pandera", None)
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
        yield from gathered(alike, lambda part: len(part.rows))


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
    contract = TABLES[name].contract
    if name == "decisions":
        schema = decisions_of(task, labels, scale)
    elif task_named(task).has_choices:
        schema = contract.with_labels(labels)
    else:
        schema = deepcopy(contract.to_schema())
    schema.unique, schema.coerce = ["part", *TABLES[name].key], False
    return schema
