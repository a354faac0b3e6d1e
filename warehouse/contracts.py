"""Row-level contracts, held by pandera."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pdr
import pyarrow as pa
from pandera.config import CONFIG, ValidationDepth, config_context, set_config
from pandera.errors import SchemaErrors

from studylock.warehouse.tables import PROVENANCES, STATUSES, TABLES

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


def holds(rule: str, test: Any) -> pdr.Check:
    """A check that a missing result fails. pandera would drop such rows and pass."""
    return pdr.Check(
        lambda data: test(data).fillna(False).astype(bool), error=rule, ignore_na=False
    )


def table_violations(name: str, rows: pa.Table, labels: Sequence[str]) -> list[tuple[str, str]]:
    """The rule and the key of each row that breaks its table's contract."""
    frame = rows.to_pandas(types_mapper=pd.ArrowDtype)
    broken = violations(_contract(name, labels), frame)
    if broken.empty:
        return []
    located = broken[broken["row"] != WHOLE_TABLE]
    keys = frame[list(TABLES[name].key)].iloc[located["row"]].to_numpy()
    return [(rule, "") for rule in broken["rule"][broken["row"] == WHOLE_TABLE]] + [
        (rule, " ".join(map(str, key))) for rule, key in zip(located["rule"], keys, strict=True)
    ]


def _contract(name: str, labels: Sequence[str]) -> pdr.DataFrameSchema:
    table = TABLES[name]
    label = holds("is a frozen label", lambda s: s.isna() | s.isin(labels))
    amount = holds("is finite and not negative", lambda s: s.isna() | ((s >= 0) & (s < 1e300)))
    sha256 = holds("is a SHA-256", lambda s: s.str.fullmatch("[0-9a-f]{64}"))
    by_column = {
        "truth": label,
        "choice": label,
        "unit": holds("is not blank", lambda s: s != ""),
        "status": holds("is a known status", lambda s: s.isin(STATUSES)),
        "provenance": holds("is a known provenance", lambda s: s.isin(PROVENANCES)),
        "execution": holds("is 1 or 2", lambda s: s.isin([1, 2])),
        **dict.fromkeys(
            ("count", "latency_s", "cost_usd", "input_tokens", "output_tokens"), amount
        ),
        **dict.fromkeys(("sha256", "input_hash", "fold_hash", "decisions_hash"), sha256),
    }
    by_table = {
        "decisions": holds(
            "has a choice exactly when answered",
            lambda rows: rows["choice"].notna() == (rows["status"] == "answered"),
        ),
        "thresholds": holds("low is at most high", lambda rows: rows["low"] <= rows["high"]),
    }
    return pdr.DataFrameSchema(
        {
            column: pdr.Column(checks=by_column.get(column), nullable=column in table.optional)
            for column in table.schema.names
        },
        checks=by_table.get(name),
        unique=list(table.key),
        strict=True,
    )
