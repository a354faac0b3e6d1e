"""The section that shows how each subject fared."""

from dataclasses import replace

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, condition_of, grouped
from studylock.reports.sections.results import SUBJECTS
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

DRAWN_SUBJECTS = 60  # past this, a figure shows the weakest, and says so


def subjects(material: Material) -> Blocks:
    yield material.score_table(
        "subjects", "Accuracy across subjects", "Each subject counts once.", SUBJECTS
    )
    rows = _listed(material, "subject_scores", "accuracy")
    panels = {}
    for dataset, own in grouped(rows, lambda row: row["dataset"]).items():
        title = material.title(
            dataset, [], *(Target(each, "subject_mean") for each in set(map(condition_of, own)))
        )
        panels[dataset] = charts.strips(
            f"subjects{dataset}",
            title,
            grouped(own, lambda row: condition_of(row).name),
            "accuracy",
            "a subject's accuracy",
        )
    cells: list[list[Cell]] = [
        [
            *condition_of(row),
            row["shown"],
            _of_subject(material, condition_of(row), row, "n", "decisions"),
            _of_subject(material, condition_of(row), row, "accuracy"),
        ]
        for row in rows
    ]
    caption = f"One dot for each subject, on the benchmark. At most {charts.DOTS:,} are drawn."
    table = Table(
        "subject-scores",
        "Accuracy by subject",
        caption,
        [*CONDITION, "Subject", "Units", "Accuracy"],
        cells,
    )
    yield Figure("subject-scores", "Accuracy by subject", caption, panels, table)
    yield _changes(material)


def _listed(material: Material, view: str, order: str) -> list[Row]:
    rows = material.rows(
        f"SELECT * REPLACE (subject::TEXT AS subject) FROM {view} ORDER BY {order}, "
        "natural_key(subject::TEXT), COLUMNS(*)"
    )
    material.ids.look_up("subject", (row["subject"] for row in rows))
    return [
        row | {"shown": material.ids.shown("subject", row["subject"], row["dataset"])}
        for row in rows
    ]


def _of_subject(
    material: Material, condition: Condition, row: Row, column: str, metric: str = "accuracy"
) -> Number:
    target = Target(condition, metric, subject=row["subject"])
    if material.scores_native_choices:
        return material.value(row[column], target)
    return material.value(material.estimate(Pair(target)), target)


def _changes(material: Material) -> Figure:
    rows = _listed(material, "subject_changes", "minus_accuracy")
    panels: dict[str, str] = {}
    cells: list[list[Cell]] = []
    groups = grouped(rows, lambda row: (condition_of(row), condition_of(row, "minus_")))
    declared = material.warehouse.rows("FROM differences WHERE run IS NULL AND attribute IS NULL")
    last = {row["dataset"]: (condition_of(row), condition_of(row, "minus_")) for row in declared}
    for (first, second), own in groups.items():
        for row in own:
            sides = (
                _of_subject(material, first, row, "accuracy"),
                _of_subject(material, second, row, "minus_accuracy"),
            )
            own_subject = Target(first, "accuracy", subject=row["subject"])
            pair = Pair(own_subject, replace(own_subject, condition=second))
            change = replace(sides[0], value=row["difference"], pair=pair)
            if not material.scores_native_choices:
                change = replace(change, value=material.estimate(pair))
            cells.append([first.dataset, first.name, second.name, row["shown"], *sides, change])
        if len(groups) <= 3 or last[first.dataset] == (first, second):
            drawn, key = (
                own[:DRAWN_SUBJECTS],
                f"{first.dataset}-{first.name}-{second.name}".replace("/", "-"),
            )
            values = {
                second.name: [r["minus_accuracy"] for r in drawn],
                first.name: [r["accuracy"] for r in drawn],
            }
            title = material.title(
                f"{first.dataset}: by subject",
                [],
                Target(first, "accuracy"),
                Target(second, "accuracy"),
            )
            panels[key] = charts.pairs(
                key, title, [row["shown"] for row in drawn], values, "accuracy"
            )
    caption = f"Who gained and who lost, for up to {DRAWN_SUBJECTS} subjects, the weakest first."
    caption += " Each dataset's last pair is drawn; the table has them all." * (
        len(panels) < len(groups)
    )
    columns = [
        "Dataset",
        "First",
        "Second",
        "Subject",
        "First's accuracy",
        "Second's accuracy",
        "Difference",
    ]
    return Figure(
        "subject-changes",
        "Paired changes by subject",
        caption,
        panels,
        Table("subject-changes", "Paired changes by subject", caption, columns, cells),
    )
