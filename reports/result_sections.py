"""The sections that show scores: recognition, probabilities, operations and fusion."""

from dataclasses import replace

from studylock.pipeline.scoring.pairs import Pair
from studylock.pipeline.scoring.scorer import HEADLINE
from studylock.pipeline.scoring.targets import Target, slice_name
from studylock.reports import charts
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table
from studylock.reports.material import CONDITION, Material, condition_of, grouped, heading
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

RECOGNITION = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
TESTS = {"mcnemar": "McNemar", "delong": "DeLong", "permutation": "permutation"}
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
    "confidence_auroc": "AUROC",
    "mean_confidence": "Mean confidence",
    "argmax_accuracy": "Argmax accuracy",
}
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


def score_table(
    material: Material, name: str, title: str, caption: str, metrics: dict[str, str]
) -> Table:
    return Table(
        name, title, caption, [*CONDITION, *metrics.values()], material.score_rows(metrics)
    )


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
    table = score_table(
        material,
        "recognition",
        "Scores on the benchmark",
        method,
        RECOGNITION | {"mean_score": "Mean grade", "unanswered": "Unanswered"},
    )
    yield table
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
        "scores", "Scores with intervals", "The dotted line marks 1/K, for K labels.", panels, table
    )

    yield _differences(material)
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
    others = {metric: metric for _, _, metric in material.scores if metric not in shown}
    yield score_table(
        material,
        "other-scores",
        "Other scores",
        "The other metrics that the protocol names.",
        others,
    )
    yield _earlier(material)


def _differences(material: Material) -> Table:
    found: dict[tuple[Cell, ...], dict[str, Cell]] = {}
    for pair, row in material.context.results.differences:
        first, second = pair.sides
        name = f"{first.condition.name} − {second.condition.name}"
        name += f", for {row['label']}" * bool(row["label"])
        cells = found.setdefault((row["dataset"], name, slice_name(first.where), row["run"]), {})
        status = material.context.statuses.of(Pair(first, second))
        cells[heading(row["metric"])] = material.number(row | {"status": status}, first, second)
        raw = pair._replace(family=None)
        for words, p, own in ("p", "p_value", raw), ("Holm's p", "adjusted_p_value", pair):
            if row[p] is not None:
                number = Number(row[p], own, material.context.statuses.of(own), n=row["n"])
                cells[f"{words} ({TESTS[row['test']]}, {row['metric']})"] = number
    columns = list(dict.fromkeys(name for cells in found.values() for name in cells))
    rows = [[*key, *map(cells.get, columns)] for key, cells in found.items()]
    caption = "Both sides share their units. Intervals are not adjusted for multiple comparisons."
    columns = ["Dataset", "Difference", "Slice", "Run", *columns]
    return Table(
        "differences", "Paired differences", caption, columns, rows
    ).without_empty_columns()


def _earlier(material: Material) -> Table:
    rows: list[list[Cell]] = [
        [
            str(row["version"]),
            *condition_of(row),
            row["metric"],
            Number(
                row["estimate"],
                low=row["low"],
                high=row["high"],
                interval_problem=row["interval_problem"],
            ),
            material.score(condition_of(row), row["metric"]) or "dropped",
        ]
        for row in material.warehouse.rows("FROM earlier_scores WHERE scope = 'benchmark'")
    ]
    caption = "An amendment changed or dropped these after their evidence existed."
    return Table(
        "earlier",
        "Values under earlier terms",
        caption,
        ["Version", *CONDITION, "Metric", "Then", "Now"],
        rows,
    )


def probabilities(material: Material) -> Blocks:
    caption = (
        "No vector is repaired. Invalid by rounding counts those that rounding to two decimals "
        "would explain."
    )
    yield score_table(material, "validity", "Validity of probability vectors", caption, VALIDITY)
    yield score_table(
        material,
        "calibration",
        "Calibration and selective prediction",
        "On valid vectors only.",
        CALIBRATION,
    )
    yield _curves(
        material,
        "reliability",
        "Reliability",
        "Accuracy against mean confidence in each bin that has decisions. A calibrated model "
        "follows the diagonal.",
        ["mean_confidence", "accuracy", "lower", "upper", "n"],
        "ece",
    )
    yield _curves(
        material,
        "risk_coverage",
        "Risk and coverage",
        "The error rate among the decisions at or above each confidence. No threshold is chosen.",
        ["coverage", "risk", "threshold"],
        "aurc",
    )


def _curves(
    material: Material, view: str, title: str, caption: str, columns: list[str], metric: str
) -> Figure:
    rows, panels = material.rows(f"FROM {view}"), {}
    names = list(grouped(rows, lambda row: condition_of(row).name))
    for dataset, own in grouped(
        (r for r in rows if r[columns[1]] is not None), lambda r: r["dataset"]
    ).items():
        groups = grouped(own, lambda row: condition_of(row).name)
        panels[dataset] = charts.curves(
            view + dataset,
            material.title(dataset, own),
            groups,
            names,
            columns[0],
            columns[1],
            metric == "ece",
        )
    cells: list[list[Cell]] = [
        [
            *condition_of(row),
            *(Number(row[c], status=row["status"], places=0 if c == "n" else 4) for c in columns),
        ]
        for row in rows
    ]
    headings = [*CONDITION, *(column.replace("_", " ").capitalize() for column in columns)]
    name = view.replace("_", "-")
    return Figure(name, title, caption, panels, Table(name, title, caption, headings, cells))


def operations(material: Material) -> Blocks:
    caption = "Latency as observed. Cost is as logged, or from tokens at the frozen prices."
    yield score_table(material, "operations", "Latency and cost", caption, OPERATIONS)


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
