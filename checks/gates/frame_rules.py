"""The rules that Great Expectations or pandera judge, on a view fetched into pandas."""

from typing import Any

import great_expectations as gx
import pandas as pd
from pandas.api.types import is_numeric_dtype

from studylock.checks import validating
from studylock.checks.context import Context
from studylock.checks.findings import FIX_OR_AMEND, Rule
from studylock.checks.inspection import Inspection
from studylock.specs import analyses
from studylock.specs.errors import SHOWN_ROWS, InputError, Place, suggest
from studylock.specs.registry import lookup
from studylock.warehouse import sandbox
from studylock.warehouse.contracts import violations
from studylock.warehouse.database import Warehouse
from studylock.warehouse.quoting import identifier

# With these, an expectation would evaluate an expression or pass whatever it finds.
REFUSED_ARGUMENTS = ("row_condition", "condition_parser", "catch_exceptions", "batch_id")
FAMILIES = ("ExpectColumn", "ExpectTable", "ExpectCompound", "ExpectMulti", "ExpectSelect")
# For each bound of an interval, the column that says why it is unreliable.
PROBLEM_OF = dict.fromkeys(("low", "high"), "interval_problem")
PROBLEM_OF |= dict.fromkeys(("difference_low", "difference_high"), "difference_problem")


def vet(empty: Warehouse, spec: analyses.ExpectationRule | analyses.SchemaRule) -> None:
    if isinstance(spec, analyses.SchemaRule):
        lookup("schemas", spec.plugin)
        _frame(empty, spec)
    else:
        _expectation(empty, spec)


def _frame(
    warehouse: Warehouse,
    spec: analyses.ExpectationRule | analyses.SchemaRule,
    columns: list[str] | None = None,
) -> pd.DataFrame:
    if (view := spec.view) not in sandbox.EVIDENCE:
        raise InputError(f"unknown view {view!r}; {suggest(view, sandbox.EVIDENCE)}")
    known = {row["column_name"]: row["column_type"] for row in warehouse.rows(f"DESCRIBE {view}")}
    for column in [*(columns or []), *spec.only]:
        if column not in known:
            raise InputError(f"{view} has no column {column!r}; {suggest(column, known)}")
    keys = [key for key in ("dataset", "model", "representation", "unit") if key in known]

    def value(column: str) -> str:
        if PROBLEM_OF.get(column) in known:  # an unreliable bound satisfies no rule
            return f"if({PROBLEM_OF[column]} IS NULL, {column}, NULL)"
        return identifier(column) + ("::TEXT" if known[column].startswith("ENUM") else "")

    chosen = dict.fromkeys([*keys, *(columns or known)])
    select = ", ".join(f"{value(column)} AS {identifier(column)}" for column in chosen)
    rows = sandbox.rows_of_view(warehouse.db, view, spec.only)
    return warehouse.db.execute(f"SELECT {select} FROM ({rows}) ORDER BY ALL").df()


def _expectation(
    warehouse: Warehouse, spec: analyses.ExpectationRule
) -> tuple[Any, list[str], pd.DataFrame]:
    """The expectation, the columns that it names, and the rows that it is to see."""
    built_in = {
        kind.expectation_type: kind
        for title, kind in vars(gx.expectations).items()
        if title.startswith(FAMILIES) and "OtherTable" not in title
    }
    name = spec.expectation
    if name not in built_in:
        raise InputError(f"unknown expectation {name!r}; {suggest(name, built_in)}")
    arguments: dict[str, Any] = spec.arguments
    if refused := [key for key in REFUSED_ARGUMENTS if key in arguments]:
        raise InputError(
            f"`{refused[0]}` is not allowed. To check some rows only, use `model` or `kind: sql`"
        )
    unbounded = name.endswith("between") and not {"min_value", "max_value"} & set(arguments)
    if unbounded or arguments.get("mostly") == 0:
        raise InputError(
            "with these arguments, it could never fail; give it a limit that a value could break"
        )
    try:
        expectation = built_in[name](**arguments)
    except Exception as error:
        raise InputError(" ".join(str(error).split())) from None
    columns = [arguments[key] for key in ("column", "column_A", "column_B") if key in arguments]
    if not name.startswith("expect_table"):
        columns += arguments.get("column_list", [])
    frame = _frame(warehouse, spec, None if name.endswith("to_exist") else columns)
    if "value_set" in arguments:
        for column in columns:
            is_text = not is_numeric_dtype(frame[column])
            if any(isinstance(value, str) != is_text for value in expectation.value_set or ()):
                advice = "text: quote" if is_text else "no text: unquote"
                raise InputError(f"{column} holds {advice} each value of `value_set`")
    return expectation, columns, frame


def check_expectation(
    context: Context,
    inspection: Inspection,
    name: str,
    spec: analyses.ExpectationRule,
    place: Place,
) -> None:
    expectation, columns, frame = _expectation(context.warehouse, spec)
    statement = f"{spec.view} must meet {spec.expectation}, with no missing values."
    rule = Rule(name, statement, FIX_OR_AMEND)
    expectations = [expectation]
    # Great Expectations skips missing values, and passes on no rows.
    if "null" not in spec.expectation and "to_exist" not in spec.expectation:
        for column in dict.fromkeys(columns):
            expectations.append(gx.expectations.ExpectColumnValuesToNotBeNull(column=column))
    inspection.require(rule, spec.view, "rows", len(frame), place=place)
    if not len(frame):
        return
    for result in validating.validate(frame, expectations, "SUMMARY", name=name)[2]:
        facts = result.result
        rows = _describe(context, frame, facts.get("partial_unexpected_index_list") or [])
        seen = facts.get("observed_value", facts.get("unexpected_count"))
        seen = context.ids.cell(columns[0], seen) if columns else seen
        found = "success" if result.success else f"failure: {seen}"
        item, count = result.expectation_config.type, facts.get("unexpected_count") or 1
        inspection.compare(rule, item, "success", found, place=place, rows=rows, count=count)


def check_schema(
    context: Context, inspection: Inspection, name: str, spec: analyses.SchemaRule, place: Place
) -> None:
    schema, frame = lookup("schemas", spec.plugin), _frame(context.warehouse, spec)
    broken = violations(schema.to_schema() if hasattr(schema, "to_schema") else schema, frame)
    rule = Rule(name, f"{spec.view} must meet the schema {spec.plugin}.", FIX_OR_AMEND)
    rows = [
        f"{problem}: {''.join(_describe(context, frame, [row] if row >= 0 else []))}"
        for problem, row in broken.to_numpy()[:SHOWN_ROWS]
    ]
    inspection.compare(rule, spec.view, 0, len(broken), place=place, rows=rows, count=len(broken))


def _describe(context: Context, frame: pd.DataFrame, positions: list[int]) -> list[str]:
    rows = frame.iloc[positions[:SHOWN_ROWS], :8].to_dict("records")
    return [context.ids.row({str(column): value for column, value in row.items()}) for row in rows]
