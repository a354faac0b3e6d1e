"""What a field looks at first, where answers are no labels. A task's fields say which applies."""

from dataclasses import replace
from math import floor, log10

from studylock.pipeline.metrics.sql import Filter, among, double, holds
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.scores.tracing.merits import measure_sql
from studylock.pipeline.scores.tracing.rows import Selection, numbered
from studylock.pipeline.scores.tracing.tracer import DECISIONS
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table, Trace, count_places
from studylock.reports.html import charts
from studylock.reports.material import (
    CONDITION,
    Material,
    by_condition_name,
    by_dataset,
    by_task,
    condition_of,
    grouped,
)
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import matching

PANELS, DOTS = 24, 600
GRADES, BINS = 21, 10  # more distinct grades than these are binned
LISTED, WORST = 40, 10  # rows shared among the conditions, and the most for one
QUOTED = 300


def answers(material: Material) -> Blocks:
    task = material.task
    if task.has_labels:
        return
    if task.fields.get("truth") == task.fields.get("prediction") == "number":
        yield _predicted_against_true(material)
    if task.answer == "score":
        yield from _pass_at_k(material)
        yield _grades(material)
    if task.labels_in:
        yield from _labels(material)


@by_task
def worst_answers(material: Material) -> Blocks:
    if not material.task.has_labels:
        yield _worst(material)


def _benchmark(condition: Condition) -> str:
    return f"FROM decisions WHERE {matching(**condition._asdict())} AND in_benchmark"


def _title(material: Material, condition: Condition) -> str:
    main = Target(condition, material.headline(condition)[0])
    return material.title(f"{condition.dataset}: {condition.name}", targets=[main])


def _key(condition: Condition) -> str:
    return str(condition).replace("/", "-")


def _about_panels(material: Material) -> str:
    text = " Runs are pooled." if material.has_runs else ""
    if len(material.conditions) > PANELS:
        text += f" Only the first {PANELS} conditions are drawn."
    return text


def _predicted_against_true(material: Material) -> Figure:
    points: list[Row] = []
    for condition in material.conditions[:PANELS]:
        answered = f"{_benchmark(condition)} AND prediction IS NOT NULL"
        points += material.warehouse.rows(
            f"""SELECT dataset, model, representation, truth::DOUBLE AS truth,
                prediction::DOUBLE AS prediction
            FROM (({answered} ORDER BY hash(unit::TEXT, run), unit, run LIMIT {DOTS})
                  UNION ({answered} ORDER BY merit, unit, run LIMIT {WORST})) ORDER BY ALL"""
        )
    caption = f"A right prediction lies on the dotted line.{_about_panels(material)}"
    if any(len(rows) >= DOTS for rows in grouped(points, condition_of).values()):
        caption += f" {DOTS} decisions are drawn at random, with the {WORST} largest errors."
    columns = [*CONDITION, "Truth", "Prediction"]
    table = Table("predicted-true", "Predicted against true", caption, columns, raw=True)
    for row in points:
        table.add(*condition_of(row), Number(row["truth"]), Number(row["prediction"]))
    panels = {}
    for rows in by_dataset(points).values():
        values = [row[field] for row in rows for field in ("truth", "prediction")]
        for condition, own in grouped(rows, condition_of).items():
            key, title = _key(condition), _title(material, condition)
            panels[key] = charts.scatter(key, title, own, (min(values), max(values)))
    return Figure.of(table, panels)


def _pass_at_k(material: Material) -> Blocks:
    rows = material.rows("FROM pass_at_k ORDER BY k")
    ks = sorted({row["k"] for row in rows})
    caption = "The chance that at least one of k of a unit's runs is right."
    table = Table("pass-at-k", "pass@k", caption, [*CONDITION, *(f"pass@{k}" for k in ks)])
    for condition, own in grouped(rows, condition_of).items():
        scores = {
            row["k"]: material.number(
                row, Target(condition, "pass_at_k", parameters=(("k", row["k"]),))
            )
            for row in own
        }
        table.add(*condition, *map(scores.get, ks))
    yield table
    panels = {
        dataset: charts.by_k(f"k{dataset}", material.title(dataset, own), by_condition_name(own))
        for dataset, own in by_dataset(rows).items()
    }
    yield Figure("pass-at-k", "pass@k by k", "", panels)


def _grades(material: Material) -> Figure:
    caption = f"An answer with no grade is counted, and not drawn.{_about_panels(material)}"
    table = Table("grades", "The distribution of grades", caption, [*CONDITION, "Grade", "Units"])
    shares: dict[Condition, dict[float, float]] = {}
    for condition in material.conditions:
        tracer, target = material.context.tracer, Target(condition, "decisions")
        side, runs = tracer.side(target), tracer.runs(target)
        bins = _bins(material, condition)
        total = sum(size for *_, size in bins)
        shares[condition] = {grade: size / total for grade, *_, size in bins if grade is not None}
        for _, name, test, size in bins:
            rows = Selection.of(DECISIONS, [*side.condition, *side.units, test])
            trace = Trace.counting(f"units of {condition} with the grade {name}", rows, runs)
            count = Number(size / runs, places=count_places(size / runs), trace=trace)
            table.add(*condition, name, count)
    most = max((share for own in shares.values() for share in own.values()), default=1)
    panels = {}
    for condition in filter(shares.get, material.conditions[:PANELS]):
        key, scale = _key(condition), material.protocol.datasets[condition.dataset].grades
        panels[key] = charts.bars(key, _title(material, condition), shares[condition], scale, most)
    return Figure.of(table, panels)


def _bins(material: Material, condition: Condition) -> list[tuple[float | None, str, Filter, int]]:
    """Each grade or range of grades: where it is drawn, its name, its rows and their number."""
    low, high = material.protocol.datasets[condition.dataset].grades
    width, column = (high - low) / BINS, "score::TEXT"
    distinct = f"SELECT count(DISTINCT score) {_benchmark(condition)}"
    if is_binned := material.warehouse.value(distinct) > GRADES:
        place = f"round((score - {double(low)}) / {double(width)}, 9)"
        column = f"if({place} >= {BINS}, {BINS - 1}, floor({place}))::INTEGER"
    bins: list[tuple[float | None, str, Filter, int]] = []
    for row in material.warehouse.rows(
        f"SELECT {column} AS bin, count(*) AS n {_benchmark(condition)} "
        "GROUP BY 1 ORDER BY min(score)"
    ):
        if row["bin"] is None:
            bins.append((None, "(none)", holds("score IS NULL"), row["n"]))
        elif is_binned:
            start = low + row["bin"] * width
            name = f"{start:g} to {start + width:g}"
            bins.append((start + width / 2, name, numbered(column, row["bin"]), row["n"]))
        else:
            grade = float(row["bin"])
            bins.append((grade, f"{grade:.10g}", among(column, row["bin"]), row["n"]))
    return bins


def _labels(material: Material) -> Blocks:
    rows = material.rows("FROM label_scores ORDER BY support DESC, label")
    columns = [*CONDITION, "Label", "Support", "Predicted", "Precision", "Recall", "F1"]
    caption = "The commonest come first. Support is how often a label is true."
    every = Table("label-scores", "Scores by label", caption, columns)
    commonest = replace(every, id="commonest-labels", title="The commonest labels", rows=[])
    for condition, own in grouped(rows, condition_of).items():
        for place, row in enumerate(own):
            counts = (_label_count(row, column) for column in ("support", "chosen"))
            scores = (
                material.value(row[metric], Target(condition, metric, labels=(row["label"],)))
                for metric in ("precision", "recall", "f1")
            )
            every.add(*condition, row["label"], *counts, *scores)
            if place < _share_of_list(material):
                commonest.add(*every.rows[-1])
    if len(every.rows) > LISTED:
        yield commonest
    yield replace(every, folded=len(every.rows) > LISTED)


def _label_count(row: Row, column: str) -> Number:
    condition, label = condition_of(row), row["label"]
    query = (
        f"SELECT {column} FROM label_scores WHERE {matching(**condition._asdict(), label=label)}"
    )
    tests = [among(key, name) for key, name in condition._asdict().items()]
    rows = Selection.of(DECISIONS, [*tests, holds("in_benchmark")])
    field = "truths" if column == "support" else "predictions"
    formula = f"how often the label is in the {field} of a run"
    trace = Trace(f"{column} ({label}) of {condition}", query, (rows,), formula)
    return Number(row[column], places=count_places(row[column]), trace=trace)


def _share_of_list(material: Material) -> int:
    return min(max(LISTED // len(material.conditions), 3), WORST)


def _worst(material: Material) -> Table:
    task, ids, most = material.task, material.ids, _share_of_list(material)
    fields = [] if task.answer == "score" else list(task.fields)
    caption = f"Up to {most} for each model, the worst first, leaving out units with no answer."
    if task.worst.note:
        caption += f" {task.worst.note}"
    if any(set(ids.with_free_text(field)) & set(material.datasets) for field in fields):
        caption += " With `texts: shown` on a dataset, its truths and predictions are quoted here."
    columns = [*CONDITION, "Unit", "Run", task.worst.measure, *map(str.capitalize, fields)]
    table = Table("worst-answers", task.worst.title, caption, columns, raw=True)
    for condition in material.conditions:
        if material.score(condition, "errors"):  # one wrong answer is as bad as another
            continue
        source = material.context.tracer.worst(condition, most)
        rows = material.warehouse.rows(
            f"""SELECT place, unit::TEXT AS unit, run, {measure_sql(task)} AS measure,
                {", ".join(task.fields)} FROM {source.sql} ORDER BY place"""
        )
        ids.look_up("unit", (row["unit"] for row in rows))
        numbers = ["measure", *(field for field in fields if task.fields[field] == "number")]
        are_whole = not any(float(row[name] or 0) % 1 for row in rows for name in numbers)
        places = 0 if are_whole else _places(rows[0]["measure"]) if task.worst.is_loss else 4
        for row in rows:
            unit = ids.shown("unit", row["unit"], condition.dataset)
            one = Selection.of(source, [numbered("place", row["place"])])
            about = f"of {condition} for unit {unit}" + (
                f", run {row['run']}" if row["run"] else ""
            )
            name = task.worst.measure
            cells: list[Cell] = [
                _of_row(row["measure"], name, about, measure_sql(task), one, places)
            ]
            for field in fields:
                if task.fields[field] == "number":
                    cells.append(
                        _of_row(float(row[field]), field, about, f"{field}::DOUBLE", one, places)
                    )
                elif condition.dataset in ids.with_free_text(field):
                    cells.append(None)
                else:
                    cells.append(ids.answer(field, row[field], condition.dataset, QUOTED))
            table.add(*condition, unit, row["run"], *cells)
    return table.without_empty_columns()


def _places(largest: float | None) -> int | None:
    """As many as show the largest error, so that it can be seen between truth and prediction."""
    return max(3 - floor(log10(largest)), 0) if largest and 1e-6 < largest < 1e9 else None


def _of_row(
    value: float | None, name: str, about: str, sql: str, row: Selection, places: int | None
) -> Number:
    trace = Trace(f"{name} {about}", f"SELECT {sql} {row.clause}", (row,), "that of one decision")
    return Number(value, places=places, trace=trace)
