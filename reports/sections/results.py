"""The sections that show scores: recognition, probabilities, operations and fusion."""

from dataclasses import replace

from studylock.pipeline.scores.scorer import HEADLINE
from studylock.pipeline.scores.targets import Target
from studylock.reports.blocks import Blocks, Cell, Figure, Table
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, grouped, heading
from studylock.reports.sections.binary import two_labels
from studylock.reports.sections.probabilities import CALIBRATION, VALIDITY
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

RECOGNITION = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
OPERATIONS = {
    "latency_median": "Median (s)",
    "latency_p95": "p95 (s)",
    "latency_max": "Max (s)",
    "cost_per_1000": "USD per 1,000",
    "cost_usd": "USD in all",
}
SUBJECTS = {
    "subject_mean": "Mean",
    "subject_std": "Standard deviation",
    "subject_worst": "Worst",
    "subjects_perfect": "Perfect",
}


def recognition(material: Material) -> Blocks:
    protocol, scoring = material.protocol, material.protocol.scoring
    how = {
        "jackknife": "leaving out each subject in turn, or each unit",
        "percentile": f"{scoring.bootstrap.replicates:,} bootstrap draws of subjects, or of units",
    }[scoring.intervals.method]
    method = (
        f"Estimate [{scoring.level * 100:g}% interval], from {how} where there are no subjects."
    )
    if any(len(each.run_names) > 1 for each in protocol.models.values()):
        method += " A score is the mean of its runs', and each unit counts once."
    table = material.score_table(
        "recognition",
        "Scores on the benchmark" if protocol.benchmarks else "The main scores",
        method,
        RECOGNITION | {"mean_score": "Mean grade", "unanswered": "Unanswered"},
    )
    yield table
    yield from two_labels(material)
    panels = {}
    for metric in reversed(HEADLINE):
        for name, dataset in protocol.datasets.items():
            rows = {
                c.name: row
                for (c, *key), row in material.scores.items()
                if c.dataset == name and key == ["benchmark", metric]
            }
            if rows and (metric == "macro_f1" or len(protocol.datasets) == 1):
                key, title = f"{name}-{metric}", material.title(name, rows.values())
                panels[key] = charts.intervals(
                    key,
                    title,
                    rows,
                    RECOGNITION[metric],
                    None if dataset.is_graded else len(dataset.labels),
                )
    yield Figure(
        "scores", "Scores with intervals", "The dotted line marks 1/K, for K labels.", panels
    )

    whole = material.score_rows(HEADLINE, "population")
    caption = "Every held-out unit. These do not stand in for benchmark scores."
    yield Table(
        "population",
        "Scores on the whole population",
        caption,
        [*CONDITION, *RECOGNITION.values()],
        whole,
        True,
    )
    shown = {*RECOGNITION, *VALIDITY, *CALIBRATION, *OPERATIONS, *SUBJECTS, "errors", "unanswered"}
    shown |= {"runs", "agreement", "mean_score"}
    others = {metric: heading(metric) for _, _, metric in material.scores if metric not in shown}
    yield material.score_table(
        "other-scores",
        "Other scores",
        "The other metrics that the protocol names.",
        others,
    )


def operations(material: Material) -> Blocks:
    caption = "Latency as observed. Cost is as logged, or from tokens at the frozen prices."
    yield material.score_table("operations", "Latency and cost", caption, OPERATIONS)


def fusion(material: Material) -> Blocks:
    found = grouped(
        material.warehouse.rows("FROM fusion"), lambda row: (row["analysis"], row["dataset"])
    )
    for condition, (base, other) in material.protocol.fused.items():
        if not (rows := found.get((condition.model, condition.dataset))):
            continue
        name, title = (
            f"{condition.model}-{condition.dataset}",
            f"{base.name} with {other.name} on {condition.dataset}",
        )
        caption = (
            f"(1 − weight) × {base.name} + weight × {other.name}, on the {rows[0]['n']:,} units "
            "where both "
            "vectors are valid. Differences are paired with weight 0. Intervals are pointwise, "
            "and no weight is picked."
        )
        groups = grouped(rows, lambda row: RECOGNITION[row["metric"]])
        change = ("difference", "difference_low", "difference_high")
        panels = {
            "scores": charts.bands(
                name, material.title(title, rows), groups, ("estimate", "low", "high"), "score"
            ),
            "differences": charts.bands(
                name + "d",
                material.title(f"Difference from {base.name}", rows),
                groups,
                change,
                "paired difference",
            ),
        }
        columns = [
            "Weight",
            *RECOGNITION.values(),
            *(f"Δ {each}" for each in RECOGNITION.values()),
            "Corrected",
            "Introduced",
        ]
        cells = [
            _fusion_row(material, condition, each)
            for each in grouped(rows, lambda row: row["weight"]).values()
        ]
        yield Figure(
            f"fusion-{name}",
            title,
            caption,
            panels,
            Table(f"fusion-{name}", f"Fusion of {title}", caption, columns, cells),
        )


def _fusion_row(material: Material, condition: Condition, rows: list[Row]) -> list[Cell]:
    def sides(metric: str) -> tuple[Target, Target]:
        target = Target(condition, metric, "complete_cases", weight=rows[0]["weight"])
        return target, replace(target, weight=0.0)

    changes = [
        row
        | {
            "estimate": row["difference"],
            "low": row["difference_low"],
            "high": row["difference_high"],
            "interval_problem": row["difference_problem"],
        }
        for row in rows
    ]
    return [
        f"{rows[0]['weight']:.2f}",
        *(material.number(row, sides(row["metric"])[0]) for row in rows),
        *(material.number(row, *sides(row["metric"])) for row in changes),
        *(
            material.value(rows[0][metric], *sides(metric))
            for metric in ("errors_corrected", "errors_introduced")
        ),
    ]
