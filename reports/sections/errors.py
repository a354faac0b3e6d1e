"""The section that shows where the errors are, label by label."""

from dataclasses import replace

import numpy as np

from studylock.pipeline.metrics.sql import among, holds
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.pipeline.scores.tracing.rows import Selection
from studylock.pipeline.scores.tracing.tracer import DECISIONS
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table, Trace, count_places
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, condition_of, grouped, heading
from studylock.specs.analyses import Scores
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import listed

DRAWN_LABELS = 25  # past this, a figure shows those that matter most, and says so
MATRICES = 48
MANY_LABELS = 10
RANKED = 40  # rows of a ranked list, shared among the conditions
QUOTED_CHARACTERS = 500
NO_ANSWER = "(no answer)"
OF_A_LABEL = ("support", "chosen", "precision", "recall", "f1")


def errors(material: Material) -> Blocks:
    labelled = material.rows("FROM label_scores")
    each = min(max(RANKED // len(material.protocol.conditions), 3), RANKED // 2)
    yield _worst_labels(material, labelled, each)
    many = any(len(d.labels) > MANY_LABELS for d in material.protocol.datasets.values())
    yield _label_pairs(material, each if many else 3)
    yield _confusions(material, labelled)
    yield _label_table(material, "labels", "Scores by label", "", labelled)
    yield _named_by_label(material)
    yield _distributions(material, labelled)
    collapsed: list[list[Cell]] = [
        [
            *condition_of(row),
            row["label"],
            _of_label(material, row, "chosen"),
            f"{row['chosen_share']:.1%}",
        ]
        for row in labelled
        if row["collapsed"]
    ]
    share = material.protocol.scoring.collapse_share
    caption = f"These gave one label to at least {share:.0%} of the units."
    columns = [*CONDITION, "Label", "Chosen", "Share"]
    yield Table("collapse", "Collapsed predictions", caption, columns, collapsed)
    yield _wrong_answers(material)


def _of_label(material: Material, row: Row, metric: str) -> Number:
    return material.value(row[metric], Target(condition_of(row), metric, labels=(row["label"],)))


def _label_table(material: Material, name: str, title: str, caption: str, rows: list[Row]) -> Table:
    cells: list[list[Cell]] = [
        [*condition_of(row), row["label"], *(_of_label(material, row, each) for each in OF_A_LABEL)]
        for row in rows
    ]
    columns = [*CONDITION, "Label", *map(heading, OF_A_LABEL)]
    return Table(name, title, caption, columns, cells, folded=len(cells) > RANKED)


def _named_by_label(material: Material) -> Table:
    protocol = material.protocol
    named = (
        m for each in protocol.analyses.values() if isinstance(each, Scores) for m in each.metrics
    )
    metrics = [
        m
        for m in dict.fromkeys(named)
        if metric_of(protocol, m).labels == 1 and m not in OF_A_LABEL
    ]
    rows: list[list[Cell]] = [
        [*condition, label, *numbers]
        for condition in (protocol.conditions if metrics else ())
        for label in protocol.datasets[condition.dataset].labels
        if any(
            numbers := [
                material.number_of(Pair(Target(condition, m, labels=(label,)))) for m in metrics
            ]
        )
    ]
    caption, columns = (
        "Those that an analysis names.",
        [*CONDITION, "Label", *map(heading, metrics)],
    )
    return Table(
        "other-label-scores", "Other scores by label", caption, columns, rows, len(rows) > RANKED
    )


def _worst_labels(material: Material, labelled: list[Row], most: int) -> Table:
    rows = [
        row
        for own in grouped(labelled, condition_of).values()
        if len(own) > MANY_LABELS
        for row in sorted((r for r in own if r["support"]), key=lambda r: r["recall"] or 0)[:most]
    ]
    caption = f"The {most} with the lowest recall. tables/labels.csv has every label."
    return _label_table(material, "worst-labels", "The worst labels", caption, rows)


def _label_pairs(material: Material, most: int) -> Table:
    rows: list[list[Cell]] = []
    for row in material.rows(
        f"""FROM pair_errors JOIN conditions USING (dataset, model, representation)
        WHERE second IS NOT NULL AND len(labels) > 2 QUALIFY row_number() OVER
        (PARTITION BY dataset, model, representation ORDER BY errors DESC, first, second) <= {most}
        ORDER BY errors DESC, first, second"""
    ):
        target = Target(condition_of(row), "pair_errors", labels=(row["first"], row["second"]))
        pairs = (Pair(replace(target, metric=each)) for each in ("pair_errors", "pair_error_share"))
        rows.append(
            [*target.condition, " and ".join(target.labels), *map(material.number_of, pairs)]
        )
    caption = (
        f"Errors in either direction, for up to {most} pairs. tables/confusions.csv has them all."
    )
    columns = [*CONDITION, "Labels", "Errors", "Share of errors"]
    return Table(
        "label-pairs", "The most confused labels", caption, columns, rows, len(rows) > RANKED
    )


def _distributions(material: Material, labelled: list[Row]) -> Figure:
    """To compare models. For one, the confusion matrix says more."""
    panels, cut = {}, False
    for dataset, rows in grouped(labelled, lambda row: row["dataset"]).items():
        groups = grouped(rows, lambda row: condition_of(row).name)
        shares = np.array([[row["chosen_share"] for row in own] for own in groups.values()])
        if min(shares.shape) < 3:
            continue
        kept = np.sort(np.argsort(-shares.max(0), kind="stable")[:DRAWN_LABELS])
        cut |= len(kept) < shares.shape[1]
        labels = [material.protocol.datasets[dataset].labels[index] for index in kept]
        title, shown = material.title(dataset, rows), shares[:, kept]
        texts = np.vectorize("{:.0%}".format)(shown)
        most = shares.max() if len(kept) < shares.shape[1] else 1
        panels[dataset] = charts.heatmap(
            f"chosen{dataset}", title, shown, texts, [*groups], labels, most or 1
        )
    caption = "The share of units that got each label."
    caption += f" Only the {DRAWN_LABELS} most chosen labels are drawn." * cut
    return Figure("distributions", "Prediction distributions", caption, panels)


def _confusions(material: Material, labelled: list[Row]) -> Figure:
    scored = "argmax" if material.protocol.scoring.choice == "argmax" else "choice"
    counts = material.rows(
        f"""SELECT dataset, model, representation, truth, choice, per_run(total, runs) AS n
        FROM (SELECT dataset, model, representation, truth, {scored} AS choice, count(*) AS total
              FROM evidence.plain_decisions WHERE in_benchmark GROUP BY ALL)
        JOIN conditions USING (dataset, model, representation) WHERE has_labels
        ORDER BY truth IS NOT DISTINCT FROM choice, n DESC, truth, choice"""
    )
    panels, cells = {}, grouped(counts, condition_of)
    conditions = list(grouped(labelled, condition_of).items())
    for condition, own in conditions[:MATRICES]:
        title = material.title(f"{condition.dataset}: {condition.name}", own)
        panels[str(condition).replace("/", "-")] = _matrix(
            str(condition), title, own, cells.get(condition, [])
        )
    caption = "Each row is a true label, and shows how its units were decided."
    caption += f" Only the first {MATRICES} conditions are drawn." * bool(conditions[MATRICES:])
    if any(len(each.labels) > DRAWN_LABELS for each in material.protocol.datasets.values()):
        caption += f" Only the {DRAWN_LABELS} labels with the lowest recall are drawn."
    rows: list[list[Cell]] = [
        [*condition_of(row), row["truth"], row["choice"] or NO_ANSWER, _cell(material, row)]
        for row in counts
    ]
    columns = [*CONDITION, "Truth", "Choice", "Units"]
    table = Table(
        "confusions", "Confusion counts", "Errors first, the commonest on top.", columns, rows
    )
    return Figure("confusions", "Confusion matrices", caption, panels, table)


def _matrix(key: str, title: str, labelled: list[Row], cells: list[Row]) -> str:
    present = (row for row in labelled if row["support"] or len(labelled) <= DRAWN_LABELS)
    drawn = {row["label"] for row in sorted(present, key=lambda r: r["recall"] or 0)[:DRAWN_LABELS]}
    places = {
        label: at for at, label in enumerate(r["label"] for r in labelled if r["label"] in drawn)
    }
    counts = np.zeros((len(places), len(places) + 1))
    for row in (each for each in cells if each["truth"] in places):
        counts[places[row["truth"]], places.get(row["choice"], -1)] += row["n"]
    rest = ["(other or none)" if len(drawn) < len(labelled) else NO_ANSWER] * bool(
        counts[:, -1].any()
    )
    counts = counts[:, : len(places) + len(rest)]
    texts = np.vectorize(lambda count: f"{count:,.{count_places(count)}f}")(counts)
    shares = counts / counts.sum(1, keepdims=True).clip(1e-9)
    return charts.heatmap(key, title, shares, texts, [*places], [*places, *rest])


def _cell(material: Material, row: Row) -> Number:
    condition, truth, choice = condition_of(row), row["truth"], row["choice"]
    target, tracer = (
        Target(condition, "confusions", labels=(truth, choice)),
        material.context.tracer,
    )
    number = material.value(row["n"], target)
    if choice:
        return number
    side = tracer.side(target)
    given = holds(f"{side.columns.answer} IS NULL")
    rows = Selection.of(DECISIONS, [*side.condition, *side.units, among("truth", truth), given])
    name = f"units of the label {truth} to which {condition} gave no answer"
    return replace(number, pair=None, trace=Trace.counting(name, rows, tracer.runs(target)))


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
        ORDER BY natural_key(unit), unit, choice"""
    found = material.rows(query) if allowed else []
    material.ids.look_up("unit", (row["unit"] for row in found))
    rows: list[list[Cell]] = [
        [
            *condition_of(row),
            material.ids.shown("unit", row["unit"], row["dataset"]),
            row["text"][:QUOTED_CHARACTERS],
            row["truth"],
            row["choice"] or NO_ANSWER,
        ]
        for row in found
    ]
    caption = f"Inputs are cut at {QUOTED_CHARACTERS} characters."
    columns = [*CONDITION, "Unit", "Inputs", "Truth", "Choice"]
    return Table(
        "wrong-answers", "Wrong answers, with their text", caption, columns, rows, True, raw=True
    )
