"""The section that shows how each subject fared."""

from dataclasses import replace
from operator import itemgetter

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table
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
from studylock.reports.sections.results import SUBJECTS
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

DRAWN_SUBJECTS = 60  # past this, a figure shows the weakest, and says so


@by_task
def subjects(material: Material) -> Blocks:
    caption = "Each subject counts once."
    yield material.score_table("subjects", "Accuracy across subjects", caption, SUBJECTS)

    caption = f"One dot for each subject, on the benchmark. At most {charts.DOTS:,} are drawn."
    columns = [*CONDITION, "Subject", "Units", "Accuracy"]
    table = Table("subject-scores", "Accuracy by subject", caption, columns)
    scores, panels = _accuracies(material, "subject_scores", "accuracy"), {}
    for row in scores:
        target = Target(condition_of(row), "accuracy", subject=row["subject"])
        size = _score(material, row["n"], replace(target, metric="decisions"))
        table.add(*target.condition, row["shown"], size, _score(material, row["accuracy"], target))
    for dataset, rows in by_dataset(scores).items():
        means = [Target(condition, "subject_mean") for condition in grouped(rows, condition_of)]
        title, groups = material.title(dataset, targets=means), by_condition_name(rows)
        measure = "a subject's accuracy"
        panels[dataset] = charts.strips(f"subjects{dataset}", title, groups, "accuracy", measure)
    yield Figure.of(table, panels)
    yield _changes(material)
    yield _main_scores(material)


def _has_plain_accuracy(material: Material, row: Row) -> bool:
    """Whether the views by subject, which count right answers alike, give its scores."""
    is_counted = material.task.has_labels or material.score(condition_of(row), "subject_mean")
    return bool(is_counted) and row["dataset"] not in material.protocol.weighted


def _main_scores(material: Material) -> Figure:
    rows = _subject_rows(material, "subject_estimates", "estimate")
    rows = [row for row in rows if not _has_plain_accuracy(material, row)]
    headings = {row["metric"]: material.heading(row["metric"]) for row in rows}
    caption = f"One dot for each subject. At most {charts.DOTS:,} are drawn."
    columns = [*CONDITION, "Subject", "Units", *headings.values()]
    table = Table("subject-estimates", "Scores by subject", caption, columns)
    for condition, own in grouped(rows, condition_of).items():
        metric = own[0]["metric"]
        if metric_of(material.protocol, Target(condition, metric)).better == "lower":
            own.reverse()
        for row in own:
            target = Target(condition, metric, subject=row["subject"])
            score = material.value(row["estimate"], target)
            scores = (score if name == metric else None for name in headings)
            size = material.value(row["n"], replace(target, metric="decisions"))
            table.add(*condition, row["shown"], size, *scores)
    panels = {}
    for (dataset, metric), own in grouped(rows, itemgetter("dataset", "metric")).items():
        key, measure = f"{dataset}-{metric}", f"a subject's {material.in_words(metric)}"
        title, groups = material.title(dataset, own), by_condition_name(own)
        panels[key] = charts.strips(f"subjects{key}", title, groups, "estimate", measure)
    return Figure.of(table, panels)


def _subject_rows(material: Material, view: str, order: str) -> list[Row]:
    rows = material.rows(
        f"SELECT * REPLACE (subject::TEXT AS subject) FROM {view} ORDER BY {order}, "
        "natural_key(subject::TEXT), COLUMNS(*)"
    )
    material.ids.look_up("subject", (row["subject"] for row in rows))
    return [
        row | {"shown": material.ids.shown("subject", row["subject"], row["dataset"])}
        for row in rows
    ]


def _accuracies(material: Material, view: str, order: str) -> list[Row]:
    rows = _subject_rows(material, view, order)
    return [row for row in rows if _has_plain_accuracy(material, row)]


def _score(material: Material, from_view: float | None, target: Target) -> Number:
    value = from_view if material.scores_native_choices else material.estimate(target)
    return material.value(value, target)


def _sides(row: Row) -> tuple[Condition, Condition]:
    return condition_of(row), condition_of(row, "minus_")


def _changes(material: Material) -> Figure:
    groups = grouped(_accuracies(material, "subject_changes", "minus_accuracy"), _sides)
    declared = material.warehouse.rows("FROM differences WHERE run IS NULL AND attribute IS NULL")
    last = {row["dataset"]: _sides(row) for row in declared}
    panels = {}
    cells: list[list[Cell]] = []
    for (first, second), rows in groups.items():
        for row in rows:
            target = Target(first, "accuracy", subject=row["subject"])
            other = replace(target, condition=second)
            score = _score(material, row["accuracy"], target)
            other_score = _score(material, row["minus_accuracy"], other)
            change = replace(score, value=row["difference"], pair=Pair(target, other))
            if not material.scores_native_choices:
                change = replace(change, value=material.estimate(target, other))
            about = first.dataset, first.name, second.name, row["shown"]
            cells.append([*about, score, other_score, change])
        if len(groups) <= 3 or last[first.dataset] == (first, second):
            drawn = rows[:DRAWN_SUBJECTS]
            key = f"{first.dataset}-{first.name}-{second.name}".replace("/", "-")
            values = {
                second.name: [row["minus_accuracy"] for row in drawn],
                first.name: [row["accuracy"] for row in drawn],
            }
            targets = Target(first, "accuracy"), Target(second, "accuracy")
            title = material.title(f"{first.dataset}: by subject", targets=targets)
            names = [row["shown"] for row in drawn]
            panels[key] = charts.pairs(key, title, names, values, "accuracy")
    caption = f"Who gained and who lost, for up to {DRAWN_SUBJECTS} subjects, the weakest first."
    if len(panels) < len(groups):
        caption += " Each dataset's last pair is drawn; the table has them all."
    columns = ["Dataset", "First", "Second", "Subject"]
    columns += ["First's accuracy", "Second's accuracy", "Difference"]
    table = Table("subject-changes", "Paired changes by subject", caption, columns, cells)
    return Figure.of(table, panels)
