"""The section that shows whether the probabilities are valid, and what they are worth."""

from studylock.pipeline.metrics.curves import edges_of
from studylock.pipeline.metrics.sql import double
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.scores.tracing.rows import Selection, numbered
from studylock.pipeline.scores.tracing.tracer import DECISIONS
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table, Trace, count_places
from studylock.reports.html import charts
from studylock.reports.material import (
    CONDITION,
    Material,
    by_condition_name,
    by_dataset,
    condition_of,
)
from studylock.warehouse.database import Row

VALIDITY = {
    "valid_vectors": "Valid",
    "invalid_vectors": "Invalid",
    "rounded_vectors": "Invalid by rounding",
    "argmax_disagreements": "Native ≠ argmax",
    "nll_floored": "At the NLL floor",
}
CALIBRATION = {
    "brier": "Brier",
    "nll": "NLL",
    "ece": "ECE",
    "aurc": "AURC",
    "confidence_auroc": "AUROC of confidence",
    "mean_confidence": "Mean confidence",
    "argmax_accuracy": "Argmax accuracy",
}


def probabilities(material: Material) -> Blocks:
    protocol = material.protocol
    halved = protocol.scoring.convention("brier").columns == "one"
    binary = any(len(dataset.choices) == 2 for dataset in protocol.datasets.values())
    caption = "On valid vectors only. AUROC of confidence is for telling right answers from wrong."
    if any(metric == "brier" for _, _, metric in material.scores):
        caption += " Brier sums over the labels"
        two = "except" if halved else "so it is twice scikit-learn's"
        caption += f", {two} where there are two." if binary else "."
    title = "Calibration and selective prediction"
    yield material.score_table("calibration", title, caption, CALIBRATION)

    bins = [row for row in material.rows("FROM reliability") if row["n"]]
    caption = (
        "Accuracy against mean confidence in each bin. A calibrated model follows the diagonal."
    )
    columns = [*CONDITION, "Bin", "Decisions", "Mean confidence", "Accuracy"]
    rows = [_bin(material, row) for row in bins]
    table = Table("reliability", "Reliability", caption, columns, rows)
    yield curve_figure(material, table, bins, "reliability")

    points = material.rows("FROM risk_coverage")
    caption = (
        "The error rate among the decisions at or above each confidence, at up to 1,000 of them."
    )
    columns = ["coverage", "risk", "threshold"]
    table = curve_table("risk-coverage", "Risk and coverage", caption, points, *columns)
    yield curve_figure(material, table, points, "risk")

    caption = (
        "No vector is repaired. Invalid by rounding counts those that rounding to two decimals "
        "would explain."
    )
    yield material.score_table("validity", "Validity of probability vectors", caption, VALIDITY)


def curve_table(name: str, title: str, caption: str, points: list[Row], *columns: str) -> Table:
    headings = (column.replace("_", " ").capitalize() for column in columns)
    table = Table(name, title, caption, [*CONDITION, *headings], raw=True)
    for row in points:
        table.add(*condition_of(row), *(Number(row[key], status=row["status"]) for key in columns))
    return table


def curve_figure(material: Material, table: Table, points: list[Row], *kinds: str) -> Figure:
    """A panel for each dataset and kind of curve. A lone kind goes unnamed."""
    names, panels = list(by_condition_name(points)), {}
    for dataset, rows in by_dataset(points).items():
        for kind in kinds:
            key = name = dataset
            if len(kinds) > 1:
                key, name = f"{dataset}-{kind}", f"{dataset}: {kind.replace('roc', 'ROC')}"
            title, groups = material.title(name, rows), by_condition_name(rows)
            panels[key] = charts.curves(kind + dataset, title, groups, names, kind)
    caption = table.caption + (" Runs are pooled." if material.has_runs else "")
    return Figure(table.id, table.title, caption, panels, table)


def _bin(material: Material, row: Row) -> list[Cell]:
    tracer, condition = material.context.tracer, condition_of(row)
    side = tracer.side(Target(condition, "ece"))
    edges = edges_of(side.convention)[1:-1].tolist()
    below = "<" if side.convention.closed == "left" else "<="
    tests = [*(f"confidence {below} {double(edge)}" for edge in edges), "true"]
    cases = " ".join(f"WHEN {test} THEN {number}" for number, test in enumerate(tests, 1))
    place = numbered(f"CASE {cases} END", row["bin"])
    rows = Selection.of(DECISIONS, [*side.condition, *side.units, *side.usable, place])
    span = f"{row['lower']:g} to {row['upper']:g}"
    about = f"of {condition} with a confidence from {span}"
    chosen = "argmax" if side.convention.calibration_choice == "argmax" else "choice"
    means = {
        "mean_confidence": "confidence",
        "accuracy": f"coalesce({chosen} = truth, false)::INTEGER",
    }
    size = Trace.counting(f"decisions {about}", rows, tracer.runs(side.target))
    cells: list[Cell] = [*condition, span]
    cells += [Number(row["n"], status=row["status"], places=count_places(row["n"]), trace=size)]
    for name, sql in means.items():
        query = f"SELECT avg({sql}) AS {name} {rows.clause}"
        trace = Trace(f"{name} {about}", query, (rows,), "the mean over the bin's decisions")
        cells += [Number(row[name], status=row["status"], trace=trace)]
    return cells
