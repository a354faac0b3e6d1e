"""The section that shows whether the probabilities are valid, and what they are worth."""

from studylock.pipeline.metrics.curves import edges_of
from studylock.pipeline.metrics.sql import double
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.scores.tracing.rows import Selection, numbered
from studylock.pipeline.scores.tracing.tracer import DECISIONS
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table, Trace, count_places
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, condition_of, grouped, raw_table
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
    binary = any(len(each.labels) == 2 for each in protocol.datasets.values())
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
    table = Table("reliability", "Reliability", caption, columns, [_bin(material, r) for r in bins])
    panels = _panels(material, bins, "mean_confidence", "accuracy", "reliability")
    yield Figure(table.id, table.title, caption + material.pooling, panels, table)

    points = material.rows("FROM risk_coverage")
    caption = (
        "The error rate among the decisions at or above each confidence, at up to 1,000 of them."
    )
    table = raw_table(
        "risk-coverage", "Risk and coverage", points, ["coverage", "risk", "threshold"]
    )
    panels = _panels(material, points, "coverage", "risk", "risk")
    yield Figure(table.id, table.title, caption + material.pooling, panels, table)

    caption = (
        "No vector is repaired. Invalid by rounding counts those that rounding to two decimals "
        "would explain."
    )
    yield material.score_table("validity", "Validity of probability vectors", caption, VALIDITY)


def _panels(material: Material, rows: list[Row], x: str, y: str, kind: str) -> dict[str, str]:
    names = list(grouped(rows, lambda row: condition_of(row).name))
    return {
        dataset: charts.curves(
            kind + dataset,
            material.title(dataset, own),
            grouped(own, lambda row: condition_of(row).name),
            *(names, x, y, kind),
        )
        for dataset, own in grouped(rows, lambda row: row["dataset"]).items()
    }


def _bin(material: Material, row: Row) -> list[Cell]:
    tracer, condition = material.context.tracer, condition_of(row)
    side = tracer.side(Target(condition, "ece"))
    edges = ", ".join(map(double, edges_of(side.convention)[1:-1].tolist()))
    passed = f"edge <{'=' * (side.convention.closed == 'left')} confidence"
    place = numbered(f"len([1 FOR edge IN [{edges}]::DOUBLE[] IF {passed}]) + 1", row["bin"])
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
