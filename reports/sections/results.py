"""The sections that show scores: the main ones, latency and cost, and fusion."""

from dataclasses import replace

from studylock.pipeline.scores.pairs import is_weighted
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.reports.blocks import Blocks, Cell, Figure, Table
from studylock.reports.html import charts
from studylock.reports.material import Material, by_task, grouped
from studylock.reports.sections.answers import answers
from studylock.reports.sections.binary import two_labels
from studylock.reports.sections.probabilities import CALIBRATION, VALIDITY
from studylock.specs.errors import some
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
SCORE = ("estimate", "low", "high")
DIFFERENCE = ("difference", "difference_low", "difference_high")


@by_task
def recognition(material: Material) -> Blocks:
    protocol, scoring = material.protocol, material.protocol.scoring
    having = set(map(protocol.has_subjects, material.datasets))
    noun = "subject" if having == {True} else "unit"
    if len(having) > 1 or any(name in protocol.read_datasets for name in material.datasets):
        noun = "subject (or unit, where there are none)"  # only its reader can tell
    how = {
        "jackknife": f"leaving out each {noun} in turn",
        "percentile": f"{scoring.bootstrap.replicates:,} bootstrap draws by {noun}",
    }[scoring.intervals.method]
    method = f"Estimate [{scoring.level * 100:g}% interval], from {how}."
    if material.has_runs:
        method += " A score is the mean of its runs', and each unit counts once."
    method += _weighting(material)
    title = "Scores on the benchmark" if protocol.benchmarks else "The main scores"
    headings = material.headlines | {"unanswered": "Unanswered"}
    yield material.score_table("recognition", title, method, headings)
    yield from two_labels(material)
    yield _headline_figure(material)
    yield from answers(material)

    title = "Scores on the whole population"
    caption = "Every held-out unit. These do not stand in for benchmark scores."
    headings = {name: material.heading(name) for name in protocol.planned(material.datasets)}
    table = material.score_table("population", title, caption, headings, "population")
    yield replace(table, folded=True)

    shown = {*material.headlines, *VALIDITY, *CALIBRATION, *OPERATIONS, *SUBJECTS}
    shown |= {"errors", "unanswered", "runs", "agreement"}
    others = {name: material.heading(name) for *_, name in material.scores if name not in shown}
    caption = "The other metrics that the protocol names."
    yield material.score_table("other-scores", "Other scores", caption, others)


def _weighting(material: Material) -> str:
    weighted = [
        condition.dataset
        for condition, _, metric in material.scores
        if condition.dataset in material.protocol.weighted
        and is_weighted(material.protocol, Target(condition, metric))
    ]
    if not weighted:
        return ""
    others = "Counts, and the lists and plots of single answers,"
    if material.task.has_labels:
        others = "Counts, curves and the confusion matrix"
    return (
        f" On {some(dict.fromkeys(weighted))}, scores with an interval are weighted by each unit's "
        f"sample weight. {others} are not."
    )


def _headline_figure(material: Material) -> Figure:
    """Each dataset's first two headline metrics. With several datasets, only one of them."""
    protocol, panels, has_labels = material.protocol, {}, material.task.has_labels
    for name in material.datasets:
        conditions = material.conditions_on(name)
        metrics = material.headline(*conditions)[:2]
        if material.task.has_choices:
            metrics.reverse()
        for metric in metrics if len(material.datasets) == 1 else metrics[:1]:
            rows = {
                condition.name: row
                for condition in conditions
                if (row := material.scores.get((condition, "benchmark", metric)))
            }
            if rows:
                key, title = f"{name}-{metric}", material.title(name, rows.values())
                labels = len(protocol.datasets[name].labels) if has_labels else None
                span = (
                    (0, 1)
                    if metric_of(protocol, Target(conditions[0], metric)).limits == (0, 1)
                    else None
                )
                measure = material.heading(metric)
                panels[key] = charts.intervals(key, title, rows, measure, labels, span)
    caption = "The dotted line marks 1/K, for K labels." if has_labels else ""
    return Figure("scores", "Scores with intervals", caption, panels)


def operations(material: Material) -> Blocks:
    caption = "Latency as observed. Cost is as logged, or from tokens at the frozen prices."
    yield material.score_table("operations", "Latency and cost", caption, OPERATIONS)


def fusion(material: Material) -> Blocks:
    sweeps = grouped(
        material.warehouse.rows("FROM fusion"), lambda row: (row["analysis"], row["dataset"])
    )
    for condition, (base, other) in material.protocol.fused.items():
        if not (rows := sweeps.get((condition.model, condition.dataset))):
            continue
        name = f"{condition.model}-{condition.dataset}"
        title = f"{base.name} with {other.name} on {condition.dataset}"
        caption = (
            f"(1 − weight) × {base.name} + weight × {other.name}, on the {rows[0]['n']:,} units "
            "where both vectors are valid. Differences are paired with weight 0. Intervals are "
            "pointwise, and no weight is picked."
        )
        groups = grouped(rows, lambda row: material.heading(row["metric"]))
        changes = (f"Δ {metric}" for metric in groups)
        columns = ["Weight", *groups, *changes, "Corrected", "Introduced"]
        table = Table(f"fusion-{name}", f"Fusion of {title}", caption, columns)
        for at_weight in grouped(rows, lambda row: row["weight"]).values():
            table.add(*_fusion_row(material, condition, at_weight))
        scores = charts.bands(name, material.title(title, rows), groups, SCORE, "score")
        subtitle = material.title(f"Difference from {base.name}", rows)
        differences = charts.bands(f"{name}d", subtitle, groups, DIFFERENCE, "paired difference")
        panels = {"scores": scores, "differences": differences}
        yield Figure(table.id, title, caption, panels, table)


def _fusion_row(material: Material, condition: Condition, rows: list[Row]) -> list[Cell]:
    def sides(metric: str) -> tuple[Target, Target]:
        target = Target(condition, metric, "complete_cases", weight=rows[0]["weight"])
        return target, replace(target, weight=0.0)

    cells: list[Cell] = [f"{rows[0]['weight']:.2f}"]
    cells += (material.number(row, sides(row["metric"])[0]) for row in rows)
    for row in rows:
        change = {key: row[column] for key, column in zip(SCORE, DIFFERENCE, strict=True)}
        change["interval_problem"] = row["difference_problem"]
        cells.append(material.number(row | change, *sides(row["metric"])))
    for metric in "errors_corrected", "errors_introduced":
        cells.append(material.value(rows[0][metric], *sides(metric)))
    return cells
