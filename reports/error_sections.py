"""The section that shows where the errors are: by label, and between models."""

import numpy as np

from studylock.pipeline.scoring.targets import Target
from studylock.reports import charts
from studylock.reports.blocks import LISTED_ROWS, Blocks, Cell, Figure, Number, Table
from studylock.reports.material import CONDITION, Material, condition_of, count_places, grouped
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import listed

DRAWN_LABELS = 25  # past this, a figure shows those that matter most, and says so
QUOTED_UNITS, QUOTED_CHARACTERS = 20, 500
NO_ANSWER = "(no answer)"


def errors(material: Material) -> Blocks:
    labelled = material.rows("FROM label_scores")
    yield _distributions(material, labelled)
    collapsed: list[list[Cell]] = [
        [
            *condition_of(r),
            r["label"],
            material.value(r["chosen"], Target(condition_of(r), "chosen", labels=(r["label"],))),
            f"{r['chosen_share']:.1%}",
        ]
        for r in labelled
        if r["collapsed"]
    ]
    caption = (
        f"These gave one label to at least {material.protocol.scoring.collapse_share:.0%} of the "
        "units."
    )
    yield Table(
        "collapse",
        "Collapsed predictions",
        caption,
        [*CONDITION, "Label", "Chosen", "Share"],
        collapsed,
    )
    yield _confusions(material, labelled)

    pairs: list[list[Cell]] = [
        [
            *condition_of(row),
            f"{row['first']} and {row['second']}",
            *(
                material.value(
                    row[column],
                    Target(condition_of(row), metric, labels=(row["first"], row["second"])),
                )
                for column, metric in (("errors", "pair_errors"), ("share", "pair_error_share"))
            ),
        ]
        for row in material.rows(
            """FROM pair_errors WHERE second IS NOT NULL QUALIFY row_number() OVER
            (PARTITION BY dataset, model, representation ORDER BY errors DESC, first, second) <= 3
            ORDER BY errors DESC, first, second"""
        )
    ]
    columns = [*CONDITION, "Labels", "Errors", "Share of errors"]
    yield Table(
        "label-pairs",
        "The most confused labels",
        "Errors in either direction.",
        columns,
        pairs,
        len(pairs) > 12,
    )

    yield _wrong_answers(material)

    metrics = ("errors_shared", "errors_corrected", "errors_introduced")
    named = {(each.dataset, each.name): each for each in material.protocol.conditions}
    overlap: list[list[Cell]] = [
        [
            *condition_of(row),
            row["reference"],
            *(
                material.value(
                    row[m],
                    Target(condition_of(row), m),
                    Target(named[row["dataset"], row["reference"]], m),
                )
                for m in metrics
            ),
        ]
        for row in material.rows("FROM overlap")
    ]
    columns = [*CONDITION, "Reference", "Both wrong", "Only the reference wrong", "Only this wrong"]
    yield Table("overlap", "Error overlap", "On the benchmark.", columns, overlap)


def _distributions(material: Material, labelled: list[Row]) -> Figure:
    panels, cut = {}, False
    for dataset, rows in grouped(labelled, lambda row: row["dataset"]).items():
        groups = grouped(rows, lambda row: condition_of(row).name)
        shares = np.array([[row["chosen_share"] for row in own] for own in groups.values()])
        kept = np.sort(np.argsort(-shares.max(0), kind="stable")[:DRAWN_LABELS])
        cut |= len(kept) < shares.shape[1]
        labels = [material.protocol.datasets[dataset].labels[index] for index in kept]
        strongest = shares[:, kept] / (shares.max() or 1) if len(kept) < shares.shape[1] else shares
        panels[dataset] = charts.heatmap(
            f"chosen{dataset}",
            material.title(dataset, rows),
            strongest,
            list(groups),
            labels,
            "choice",
        )
    metrics = ("support", "chosen", "precision", "recall", "f1")
    cells: list[list[Cell]] = [
        [
            *condition_of(row),
            row["label"],
            *(
                material.value(row[m], Target(condition_of(row), m, labels=(row["label"],)))
                for m in metrics
            ),
        ]
        for row in labelled[:LISTED_ROWS]
    ]
    caption = "The share of units that got each label. " + (
        f"Only the {DRAWN_LABELS} most chosen labels are drawn, and full colour is the largest."
        if cut
        else "Full colour is all of them."
    )
    listed = (
        f"The first {LISTED_ROWS:,} rows of the view label_scores."
        if len(labelled) > LISTED_ROWS
        else "On the benchmark."
    )
    columns = [*CONDITION, "Label", "Support", "Chosen", "Precision", "Recall", "F1"]
    return Figure(
        "distributions",
        "Prediction distributions",
        caption,
        panels,
        Table("labels", "Scores by label", listed, columns, cells),
    )


def _confusions(material: Material, labelled: list[Row]) -> Figure:
    panels, cut = {}, False
    cells: list[list[Cell]] = []
    for condition, own in grouped(labelled, condition_of).items():
        hardest = sorted(
            (row for row in own if row["support"] or len(own) <= DRAWN_LABELS),
            key=lambda row: row["recall"] or 0,
        )
        drawn = {row["label"] for row in hardest[:DRAWN_LABELS]}
        support = {row["label"]: row["support"] for row in own if row["label"] in drawn}
        cut |= len(drawn) < len(own)
        rows = material.warehouse.db.execute(
            """SELECT truth, choice, sum(n) FROM confusions
            WHERE (dataset, model, representation) = (?, ?, ?)
            AND list_contains(?, truth) GROUP BY ALL ORDER BY 3 DESC, 1, 2""",
            [*condition, list(drawn)],
        ).fetchall()
        labels = list(support)
        shares = np.zeros((len(labels), len(labels) + 1))
        for truth, choice, count in rows:
            shares[labels.index(truth), labels.index(choice) if choice in drawn else -1] += count
            target = (
                Target(condition, "confusions", labels=(truth, choice))
                if choice
                else Target(condition, "unanswered")
            )
            cells.append(
                [
                    *condition,
                    truth,
                    choice or NO_ANSWER,
                    material.value(count, target)
                    if choice
                    else Number(count, places=count_places(count)),
                ]
            )
        shares /= shares.sum(1, keepdims=True).clip(1)
        rest = ["(other or none)" if len(drawn) < len(own) else NO_ANSWER] * bool(
            shares[:, -1].any()
        )
        title = material.title(f"{condition.dataset}: {condition.name}", own)
        panels[str(condition).replace("/", "-")] = charts.heatmap(
            str(condition),
            title,
            shares[:, : len(labels) + len(rest)],
            labels,
            labels + rest,
            "choice",
        )
    caption = (
        "Each row is a true label, and shows how its units were decided. Full colour is all of "
        "them."
    )
    caption += f" Only the {DRAWN_LABELS} labels with the lowest recall are shown." * cut
    table = Table(
        "confusions", "Confusion counts", caption, [*CONDITION, "Truth", "Choice", "Units"], cells
    )
    return Figure("confusions", "Confusion matrices", caption, panels, table)


def _wrong_answers(material: Material) -> Table:
    allowed = [
        name for name, each in material.protocol.read_datasets.items() if each.texts == "shown"
    ]
    query = f"""FROM (
            SELECT DISTINCT dataset, model, representation, unit, truth, choice
            FROM evidence.decisions
            WHERE in_benchmark AND choice IS DISTINCT FROM truth AND dataset IN {listed(allowed)})
        JOIN (SELECT dataset, unit, string_agg(value, ' | ' ORDER BY input) AS text
              FROM evidence.inputs GROUP BY ALL) USING (dataset, unit)
        QUALIFY row_number() OVER (PARTITION BY dataset, model, representation
                                   ORDER BY natural_key(unit), unit, choice) <= {QUOTED_UNITS}
        ORDER BY natural_key(unit), unit, choice"""
    rows: list[list[Cell]] = [
        [
            *condition_of(row),
            material.ids.shown("unit", row["unit"], row["dataset"]),
            row["text"][:QUOTED_CHARACTERS],
            row["truth"],
            row["choice"] or NO_ANSWER,
        ]
        for row in (material.rows(query) if allowed else ())
    ]
    caption = f"The first {QUOTED_UNITS} of each condition, cut at {QUOTED_CHARACTERS} characters."
    columns = [*CONDITION, "Unit", "Inputs", "Truth", "Choice"]
    return Table("wrong-answers", "Wrong answers, with their text", caption, columns, rows, True)
