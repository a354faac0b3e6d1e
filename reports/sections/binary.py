"""What a study of two labels leads with: one label's precision and recall, and its curves."""

from studylock.pipeline.scores.targets import Target, positive_label
from studylock.reports.blocks import Blocks, Cell, Number, Table
from studylock.reports.material import CONDITION, Material
from studylock.reports.sections.probabilities import curve_figure, curve_table
from studylock.specs.protocol import Condition

METRICS = ("precision", "recall", "f1", "specificity", "roc_auc", "average_precision")


def positive_score(material: Material, condition: Condition, metric: str) -> Number | None:
    label = positive_label(material.protocol, condition.dataset)
    return material.number_of(Target(condition, metric, labels=(label,))) if label else None


def two_labels(material: Material) -> Blocks:
    rows: list[list[Cell]] = [
        [*condition, label, *(positive_score(material, condition, metric) for metric in METRICS)]
        for condition in material.conditions
        if (label := positive_label(material.protocol, condition.dataset))
    ]
    caption = ""
    if any(row[-1] for row in rows):
        caption = "ROC AUC and average precision rank the units by this label's probability."
    columns = [*CONDITION, "Positive label", *map(material.heading, METRICS)]
    table = Table("positive-label", "Finding the positive label", caption, columns, rows)
    yield table.without_empty_columns()

    points = material.rows("FROM curves")
    caption = "Each point is a threshold on the positive label's probability. None is chosen."
    columns = ["threshold", "recall", "precision", "false_positive_rate"]
    table = curve_table("curves", "ROC and precision-recall curves", caption, points, *columns)
    yield curve_figure(material, table, points, "roc", "precision-recall")
