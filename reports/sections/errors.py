"""The section that shows where the errors are, label by label."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from studylock.pipeline.metrics.sql import among, holds
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.pipeline.scores.tracing.rows import Selection
from studylock.pipeline.scores.tracing.tracer import DECISIONS
from studylock.reports.blocks import Blocks, Figure, Number, Table, Trace, count_places
from studylock.reports.html import charts
from studylock.reports.material import (
    CONDITION,
    Material,
    by_condition_name,
    by_dataset,
    condition_of,
    grouped,
)
from studylock.reports.sections.answers import worst_answers
from studylock.specs.analyses import Scores
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import listed

DRAWN_LABELS = 25  # past this, a figure shows those that matter most, and says so
MATRICES = 48
MANY_LABELS = 10
RANKED = 40  # rows of a ranked list, shared among the conditions
QUOTED_CHARACTERS = 500
NO_ANSWER = "(no answer)"
LABEL_METRICS = ("support", "chosen", "precision", "recall", "f1")


def errors(material: Material) -> Blocks:
    rows = material.rows("FROM label_scores")
    label_scores = [row for row in rows if material.protocol.task(row["dataset"]).has_labels]
    most = min(max(RANKED // len(material.protocol.conditions), 3), RANKED // 2)
    worst = []
    for rows in grouped(label_scores, condition_of).values():
        if len(rows) > MANY_LABELS:
            worst += _by_recall(row for row in rows if row["support"])[:most]
    caption = f"The {most} with the lowest recall. tables/labels.csv has every label."
    yield _label_table(material, "worst-labels", "The worst labels", caption, worst)
    yield _label_pairs(material, most if _most_labels(material) > MANY_LABELS else 3)
    yield _confusions(material, label_scores)
    yield _label_table(material, "labels", "Scores by label", "", label_scores)
    yield _other_label_scores(material)
    yield _distributions(material, label_scores)

    share = material.protocol.scoring.collapse_share
    caption = f"These gave one label to at least {share:.0%} of the units."
    columns = [*CONDITION, "Label", "Chosen", "Share"]
    table = Table("collapse", "Collapsed predictions", caption, columns)
    for row in label_scores:
        if row["collapsed"]:
            chosen = _label_score(material, row, "chosen")
            table.add(*condition_of(row), row["label"], chosen, f"{row['chosen_share']:.1%}")
    yield table
    yield _wrong_answers(material)
    yield from worst_answers(material)


def _most_labels(material: Material) -> int:
    return max((len(dataset.choices) for dataset in material.protocol.datasets.values()), default=0)


def _by_recall(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row["recall"] or 0)


def _folded_if_long(table: Table) -> Table:
    return replace(table, folded=len(table.rows) > RANKED)


def _label_score(material: Material, row: Row, metric: str) -> Number:
    return material.value(row[metric], Target(condition_of(row), metric, labels=(row["label"],)))


def _label_table(material: Material, name: str, title: str, caption: str, rows: list[Row]) -> Table:
    table = Table(
        name, title, caption, [*CONDITION, "Label", *map(material.heading, LABEL_METRICS)]
    )
    for row in rows:
        scores = (_label_score(material, row, metric) for metric in LABEL_METRICS)
        table.add(*condition_of(row), row["label"], *scores)
    return _folded_if_long(table)


def _other_label_scores(material: Material) -> Table:
    protocol = material.protocol
    analyses = (analysis for analysis in protocol.analyses.values() if isinstance(analysis, Scores))
    named = dict.fromkeys(metric for analysis in analyses for metric in analysis.metrics)
    metrics = [
        name
        for name in named
        if metric_of(protocol, name).labels == 1 and name not in LABEL_METRICS
    ]
    caption = "Those that an analysis names."
    columns = [*CONDITION, "Label", *map(material.heading, metrics)]
    table = Table("other-label-scores", "Other scores by label", caption, columns)
    for condition in protocol.conditions:
        for label in protocol.datasets[condition.dataset].labels:
            targets = (Target(condition, metric, labels=(label,)) for metric in metrics)
            if any(scores := list(map(material.number_of, targets))):
                table.add(*condition, label, *scores)
    return _folded_if_long(table)


def _label_pairs(material: Material, most: int) -> Table:
    caption = (
        f"Errors in either direction, for up to {most} pairs. tables/confusions.csv has them all."
    )
    columns = [*CONDITION, "Labels", "Errors", "Share of errors"]
    table = Table("label-pairs", "The most confused labels", caption, columns)
    for row in material.rows(
        f"""FROM pair_errors JOIN conditions USING (dataset, model, representation)
        WHERE second IS NOT NULL AND len(labels) > 2 QUALIFY row_number() OVER
        (PARTITION BY dataset, model, representation ORDER BY errors DESC, first, second) <= {most}
        ORDER BY errors DESC, first, second"""
    ):
        count = Target(condition_of(row), "pair_errors", labels=(row["first"], row["second"]))
        numbers = map(material.number_of, [count, replace(count, metric="pair_error_share")])
        table.add(*count.condition, " and ".join(count.labels), *numbers)
    return _folded_if_long(table)


def _distributions(material: Material, label_scores: list[Row]) -> Figure:
    """Drawn to compare models. For a single one, the confusion matrix says more."""
    panels, note = {}, ""
    for dataset, rows in by_dataset(label_scores).items():
        groups = by_condition_name(rows)
        shares = np.array([[row["chosen_share"] for row in group] for group in groups.values()])
        if min(shares.shape) < 3:
            continue
        kept, full = np.sort(np.argsort(-shares.max(0), kind="stable")[:DRAWN_LABELS]), 1
        if len(kept) < shares.shape[1]:
            note = f" Only the {DRAWN_LABELS} most chosen labels are drawn."
            full = shares.max() or 1
        labels = [material.protocol.datasets[dataset].labels[index] for index in kept]
        title, shown = material.title(dataset, rows), shares[:, kept]
        texts = np.vectorize("{:.0%}".format)(shown)
        panels[dataset] = charts.heatmap(
            f"chosen{dataset}", title, shown, texts, [*groups], labels, full
        )
    caption = f"The share of units that got each label.{note}"
    return Figure("distributions", "Prediction distributions", caption, panels)


def _confusions(material: Material, label_scores: list[Row]) -> Figure:
    scored = "argmax" if material.protocol.scoring.choice == "argmax" else "choice"
    counts = material.rows(
        f"""SELECT dataset, model, representation, truth, choice, per_run(total, runs) AS n
        FROM (SELECT dataset, model, representation, truth, {scored} AS choice, count(*) AS total
              FROM evidence.plain_decisions WHERE in_benchmark GROUP BY ALL)
        JOIN conditions USING (dataset, model, representation) WHERE has_labels
        ORDER BY truth IS NOT DISTINCT FROM choice, n DESC, truth, choice"""
    )
    panels, cells = {}, grouped(counts, condition_of)
    conditions = list(grouped(label_scores, condition_of).items())
    for condition, rows in conditions[:MATRICES]:
        key, title = str(condition), material.title(f"{condition.dataset}: {condition.name}", rows)
        panels[key.replace("/", "-")] = _matrix(key, title, rows, cells.get(condition, []))
    caption = "Errors first, the commonest on top."
    columns = [*CONDITION, "Truth", "Choice", "Units"]
    table = Table("confusions", "Confusion counts", caption, columns)
    for row in counts:
        count = _confusion_count(material, row)
        table.add(*condition_of(row), row["truth"], row["choice"] or NO_ANSWER, count)
    caption = "Each row is a true label, and shows how its units were decided."
    if len(conditions) > MATRICES:
        caption += f" Only the first {MATRICES} conditions are drawn."
    if _most_labels(material) > DRAWN_LABELS:
        caption += f" Only the {DRAWN_LABELS} labels with the lowest recall are drawn."
    return Figure("confusions", "Confusion matrices", caption, panels, table)


def _matrix(key: str, title: str, label_scores: list[Row], cells: list[Row]) -> str:
    present = (row for row in label_scores if row["support"] or len(label_scores) <= DRAWN_LABELS)
    drawn = {row["label"] for row in _by_recall(present)[:DRAWN_LABELS]}
    labels = [row["label"] for row in label_scores if row["label"] in drawn]
    places = {label: i for i, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels) + 1))
    for row in cells:
        if row["truth"] in places:
            counts[places[row["truth"]], places.get(row["choice"], -1)] += row["n"]
    columns = [*labels, "(other or none)" if len(drawn) < len(label_scores) else NO_ANSWER]
    if not counts[:, -1].any():
        counts, columns = counts[:, :-1], labels
    texts = np.vectorize(lambda count: f"{count:,.{count_places(count)}f}")(counts)
    shares = counts / counts.sum(1, keepdims=True).clip(1e-9)
    return charts.heatmap(key, title, shares, texts, labels, columns)


def _confusion_count(material: Material, row: Row) -> Number:
    condition, truth, choice = condition_of(row), row["truth"], row["choice"]
    target = Target(condition, "confusions", labels=(truth, choice))
    number = material.value(row["n"], target)
    if choice:
        return number
    tracer = material.context.tracer
    side = tracer.side(target)
    empty = holds(f"{side.columns.answer} IS NULL")
    rows = Selection.of(DECISIONS, [*side.condition, *side.units, among("truth", truth), empty])
    name = f"units of the label {truth} to which {condition} gave no answer"
    return replace(number, pair=None, trace=Trace.counting(name, rows, tracer.runs(target)))


def _wrong_answers(material: Material) -> Table:
    datasets = material.protocol.read_datasets
    allowed = [
        name
        for name, dataset in datasets.items()
        if dataset.texts == "shown" and dataset.definition.has_labels
    ]
    query = f"""FROM (
            SELECT DISTINCT dataset, model, representation, unit, truth, choice
            FROM evidence.decisions
            WHERE in_benchmark AND choice IS DISTINCT FROM truth AND dataset IN {listed(allowed)})
        JOIN (SELECT dataset, unit, string_agg(value, ' | ' ORDER BY input) AS text
              FROM evidence.inputs GROUP BY ALL) USING (dataset, unit)
        ORDER BY natural_key(unit), unit, choice"""
    rows = material.rows(query) if allowed else []
    material.ids.look_up("unit", (row["unit"] for row in rows))
    title = "Wrong answers, with their text"
    caption = f"Inputs are cut at {QUOTED_CHARACTERS} characters."
    columns = [*CONDITION, "Unit", "Inputs", "Truth", "Choice"]
    table = Table("wrong-answers", title, caption, columns, folded=True, raw=True)
    for row in rows:
        unit = material.ids.shown("unit", row["unit"], row["dataset"])
        text = row["text"][:QUOTED_CHARACTERS]
        table.add(*condition_of(row), unit, text, row["truth"], row["choice"] or NO_ANSWER)
    return table
