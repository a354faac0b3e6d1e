"""The sections that show scores: recognition, probabilities, operations and fusion."""

from dataclasses import replace

from studylock.pipeline.scores.targets import Target, metric_of
from studylock.reports.blocks import Blocks, Cell, Figure, Table
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, grouped, heading
from studylock.reports.sections.binary import two_labels
from studylock.reports.sections.probabilities import CALIBRATION, VALIDITY
from studylock.specs.analyses import DEFAULT_METRICS
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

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
        material.headlines | {"unanswered": "Unanswered"},
    )
    yield table
    yield from two_labels(material)
    yield _headline_figure(material)

    caption = "Every held-out unit. These do not stand in for benchmark scores."
    columns = [*CONDITION, *map(heading, DEFAULT_METRICS)]
    rows = material.score_rows(DEFAULT_METRICS, "population")
    yield Table("population", "Scores on the whole population", caption, columns, rows, True)
    shown = {*material.headlines, *VALIDITY, *CALIBRATION, *OPERATIONS, *SUBJECTS}
    shown |= {"errors", "unanswered", "runs", "agreement"}
    others = {name: material.title_of(name) for *_, name in material.scores if name not in shown}
    yield material.score_table(
        "other-scores",
        "Other scores",
        "The other metrics that the protocol names.",
        others,
    )


def _headline_figure(material: Material) -> Figure:
    """Each dataset's first two headline metrics. With several datasets, only the second."""
    protocol, panels = material.protocol, {}
    for name, dataset in protocol.datasets.items():
        conditions = [condition for condition in protocol.conditions if condition.dataset == name]
        metrics = material.headline(*conditions)[:2][::-1]
        for metric in metrics if len(protocol.datasets) == 1 else metrics[:1]:
            rows = {
                condition.name: row
                for condition in conditions
                if (row := material.scores.get((condition, "benchmark", metric)))
            }
            if rows:
                key, title = f"{name}-{metric}", material.title(name, rows.values())
                labels = len(dataset.labels) if protocol.task(name).has_labels else None
                span = (0, 1) if metric_of(protocol, metric).limits == (0, 1) else None
                measure = material.title_of(metric)
                panels[key] = charts.intervals(key, title, rows, measure, labels, span)
    has_chance = any(protocol.task(name).has_labels for name in protocol.datasets)
    caption = "The dotted line marks 1/K, for K labels." if has_chance else ""
    return Figure("scores", "Scores with intervals", caption, panels)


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
        groups = grouped(rows, lambda row: heading(row["metric"]))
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
            *groups,
            *(f"Δ {metric}" for metric in groups),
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
