"""Applying a pandera schema so that nothing can make it pass unseen."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pandera.pandas as pdr
import pyarrow as pa
from pandera.config import CONFIG, ValidationDepth, config_context, set_config
from pandera.errors import SchemaErrors

from studylock.warehouse.tables import TABLES

WHOLE_TABLE = -1


def violations(schema: pdr.DataFrameSchema, frame: pd.DataFrame) -> pd.DataFrame:
    """Each broken `rule`, with the position of its `row`. No variable can switch this off."""
    if not isinstance(frame, pd.DataFrame):  # of a lazy frame, pandera would check the types only
        raise TypeError(f"expected rows fetched into pandas, found {type(frame).__name__}")
    if frame.empty:
        return pd.DataFrame({"rule": ["has rows"], "row": [WHOLE_TABLE]})
    try:
        with _whatever_the_environment_says():
            schema.validate(frame.reset_index(drop=True), lazy=True, inplace=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases
        column = (cases["column"].astype(str) + ": ").where(cases["schema_context"] == "Column", "")
        rule = column.fillna("") + cases["check"].astype(str)
        row = pd.to_numeric(cases["index"]).fillna(WHOLE_TABLE).astype(int)
        return pd.DataFrame({"rule": rule, "row": row}).drop_duplicates()
    return pd.DataFrame({"rule": np.array([], str), "row": np.array([], int)})


@contextmanager
def _whatever_the_environment_says() -> Iterator[None]:
    """The Narwhals backend gives no row for a violation, and only a global setting picks it."""
    theirs, depth = CONFIG.use_narwhals_backend, ValidationDepth.SCHEMA_AND_DATA
    set_config(use_narwhals_backend=False)
    try:
        with config_context(
            validation_enabled=True, validation_depth=depth, use_narwhals_backend=False
        ):
            yield
    finally:
        set_config(use_narwhals_backend=theirs)


def table_violations(name: str, rows: pa.Table, labels: Sequence[str]) -> list[tuple[str, str]]:
    """The rule and the key of each row that breaks its table's contract."""
    frame = rows.to_pandas(types_mapper=pd.ArrowDtype)
    broken = violations(TABLES[name].contract.with_labels(labels), frame)
    if broken.empty:
        return []
    located = broken[broken["row"] != WHOLE_TABLE]
    keys = frame[list(TABLES[name].key)].iloc[located["row"]].to_numpy()
    return [(rule, "") for rule in broken["rule"][broken["row"] == WHOLE_TABLE]] + [
        (rule, " ".join(str(part) for part in key if part is not pd.NA))
        for rule, key in zip(located["rule"], keys, strict=True)
    ]
