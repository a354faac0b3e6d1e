"""Tables as CSV, and verified values for a manuscript to include."""

from studylock.checks.audit import Audit
from studylock.checks.claims.values import exported, values_tex
from studylock.pipeline.scores.status import Statuses
from studylock.reports.blocks import Cell, Number, Table
from studylock.reports.terminal.grids import as_csv, to_json
from studylock.specs.printed import Rounding

FIELDS = ("printed", "estimate", "low", "high", "n", "status", "plan_after_log", "interval_problem")


def table_csv(table: Table, simulated: bool, statuses: Statuses) -> str:
    """Unrounded. A number's bounds and status get columns of their own."""
    columns: dict[str, list[object]] = {}
    for index, name in enumerate(table.columns):
        cells = [row[index] for row in table.rows]
        columns[name] = [
            (cell.shown or cell.value) if isinstance(cell, Number) else cell for cell in cells
        ]
        for part in ("low", "high", "sd", "interval_problem", "status"):
            values = [getattr(cell, part, None) for cell in cells]
            if any(value is not None for value in values):
                columns[f"{name} {part}"] = list(values)
        late = [_plan_after_log(cell, statuses) for cell in cells]
        if any(late):
            columns[f"{name} plan_after_log"] = list(late)
    if simulated:
        columns["Provenance"] = ["simulated"] * len(table.rows)
    return as_csv(list(columns), list(zip(*columns.values(), strict=True)))


def _plan_after_log(cell: Cell, statuses: Statuses) -> bool:
    return isinstance(cell, Number) and bool(cell.pair and statuses.plan_after_log([cell.pair]))


def verified_values(audit: Audit, rounding: Rounding) -> dict[str, str]:
    """values.json and values.tex, which hold only what the evidence gives to the digit."""
    texts = exported(audit.outcomes, rounding)
    values = {}
    for outcome in audit.outcomes:
        if (name := outcome.stated.claim.id) in texts:
            row = outcome.row()
            keys = FIELDS if row["sd"] is None else (*FIELDS, "sd")
            values[name] = {key: row[key] for key in keys}
    return {"values.json": to_json(values), "values.tex": values_tex(texts)} if texts else {}
