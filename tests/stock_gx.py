"""Runs exported suites as someone without studylock would, on true facts and on faulty ones."""

import gc
import json
import sys
from pathlib import Path

import duckdb
import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = ProgressBarsConfig(globally=False)
asset = context.data_sources.add_pandas("facts").add_dataframe_asset("rows")
batches = asset.add_batch_definition_whole_dataframe("all")


def unmet(exported, rows):
    result = batches.get_batch({"dataframe": rows}).validate(gx.ExpectationSuite(**exported))
    found = {each.expectation_config.meta["index"] for each in result.results if not each.success}
    assert result.success == (not found)
    crashed = any(isinstance(i, dict) for e in result.results for i in e.exception_info.values())
    return found | {-1} if crashed else found  # so that a crash never counts as one clean catch


def others(value):
    if isinstance(value, str):
        return ["post_hoc"]
    return [not value] if isinstance(value, bool) else [value + 1, value - 1, value - 1000]


def faults(rows):
    """One fact changed or missing, or one row dropped. Each is tried on rows of several kinds."""
    kind = rows.iloc[:, 0]
    for at in kind[~kind.duplicated()].index:
        yield f"row {at} dropped", rows.drop(at)
        for column, value in rows.loc[[at]].to_dict("records")[0].items():
            for other in [] if pd.isna(value) else [*others(value), None]:
                if not (other is None and isinstance(value, bool)):
                    changed = rows[column].mask(rows.index == at, *[other] * (other is not None))
                    faulty = rows.assign(**{column: changed})
                    yield f"{column} of row {at} is {other}", faulty


def report(exported, rows):
    slipped, wanted = {}, exported["expectations"]
    for name, faulty in faults(rows):
        if len(slipped) < len(wanted) and len(caught := unmet(exported, faulty)) == 1:
            [index] = caught
            without = exported | {"expectations": wanted[:index] + wanted[index + 1 :]}
            if index not in slipped and not unmet(without, faulty):
                slipped[index] = name
    return {
        "true facts": sorted(unmet(exported, rows)),
        "no rows": sorted(unmet(exported, rows[:0])),
        "slips without": {each["description"] + f" ({i})": slipped.get(i) for i, each in enumerate(wanted)},
    }  # fmt: skip


if __name__ == "__main__":
    gc.freeze()  # so that no collection goes through the libraries' objects
    out, found = Path(sys.argv[1]), {}
    with duckdb.connect(out / "warehouse.duckdb", read_only=True) as db:
        for path in sorted(out.glob("suites/*.json")):
            exported = json.loads(path.read_text(encoding="utf-8"))
            found[path.stem] = report(exported, db.execute(exported["meta"]["query"]).df())
    assert "studylock" not in sys.modules
    print(json.dumps(found))
