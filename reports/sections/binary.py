"""What a study of two labels leads with: one label's precision and recall, and its curves."""

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, positive_label
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table
from studylock.reports.html import charts
from studylock.reports.material import (
    CONDITION,
    Material,
    condition_of,
    grouped,
    heading,
    raw_table,
)
from studylock.specs.protocol import Condition

METRICS = ("precision", "recall", "f1", "specificity", "roc_auc", "average_precision")
CURVES = {"roc": ("false_positive_rate", "recall"), "precision-recall": ("recall", "precision")}


def positive_score(material: Material, condition: Condition, metric: str) -> Number | None:
    label = positive_label(material.protocol, condition.dataset)
    return material.number_of(Pair(Target(condition, metric, labels=(label,)))) if label else None


def two_labels(material: Material) -> Blocks:
    rows: list[list[Cell]] = [
        [*condition, label, *(positive_score(material, condition, each) for each in METRICS)]
        for condition in material.protocol.conditions
        if (label := positive_label(material.protocol, condition.dataset))
    ]
    caption = "ROC AUC and average precision rank the units by this label's probability."
    columns = [*CONDITION, "Positive label", *map(heading, METRICS)]
    ranked = any(row[-1] for row in rows)
    yield Table(
        "positive-label", "Finding the positive label", caption * ranked, columns, rows
    ).without_empty_columns()

    points, panels = material.rows("FROM curves"), {}
    names = list(grouped(points, lambda row: condition_of(row).name))
    for dataset, own in grouped(points, lambda row: row["dataset"]).items():
        groups = grouped(own, lambda row: condition_of(row).name)
        for name, (x, y) in CURVES.items():
            title = material.title(f"{dataset}: {name.replace('roc', 'ROC')}", own)
            panels[f"{dataset}-{name}"] = charts.curves(
                name + dataset, title, groups, names, x, y, name
            )
    caption = "Each point is a threshold on the positive label's probability. None is chosen."
    title = "ROC and precision-recall curves"
    data = raw_table(
        "curves", title, points, ["threshold", "recall", "precision", "false_positive_rate"]
    )
    yield Figure("curves", title, caption + material.pooling, panels, data)
