"""The sections that show scores run by run, fold by fold, and slice by slice."""

import re
from dataclasses import replace
from math import isfinite

from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, metric_of, slice_name
from studylock.reports.blocks import Blocks, Figure, Number, Table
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

DRAWN = 25


@by_task
def runs(material: Material) -> Blocks:
    scores = material.rows("FROM run_scores")
    metrics = list(dict.fromkeys(row["metric"] for row in scores))
    caption = "Mean ± standard deviation over runs, with n − 1."
    if any(metric == "agreement" for *_, metric in material.scores):
        caption += " Agreement is the share of units to which every run gives the same label."
    columns = [*CONDITION, "Runs", *map(material.heading, metrics), "Agreement"]
    table = Table("runs", "Scores over runs", caption, columns)
    for condition in grouped(scores, condition_of):
        means = (_with_spread(material, condition, metric) for metric in metrics)
        agreement = material.score(condition, "agreement")
        table.add(*condition, material.score(condition, "runs"), *means, agreement)
    yield table

    main = [row for row in scores if row["metric"] == material.headline(condition_of(row))[0]]
    panels = {}
    for dataset, rows in by_dataset(main).items():
        title, groups = material.title(dataset, rows), by_condition_name(rows)
        measure = f"a run's {material.in_words(rows[0]['metric'])}"
        panels[dataset] = charts.strips(f"runs{dataset}", title, groups, "estimate", measure)
    yield Figure("runs", "The spread over runs", "One dot for each run.", panels)
    by_run = {Target(condition_of(row), row["metric"], run=row["run"]): row for row in scores}
    yield replace(_breakdown(material, "run-scores", "Scores of each run", "", by_run), folded=True)


@by_task
def folds(material: Material) -> Blocks:
    rows = material.rows("FROM fold_scores")
    scores = {
        Target(condition_of(row), row["metric"], run=row["run"], fold=row["fold"]): row
        for row in rows
    }
    metrics = list(dict.fromkeys(row["metric"] for row in rows))
    caption = "Mean ± standard deviation over folds, with n − 1. The main scores pool the folds."
    if material.has_runs:
        caption += " Each run's fold counts once."
    columns = [*CONDITION, *map(material.heading, metrics)]
    table = Table("folds", "Scores over folds", caption, columns)
    for condition, own in grouped(rows, condition_of).items():
        scored = {row["metric"] for row in own}
        means = (
            _over_folds(material, condition, name) if name in scored else None for name in metrics
        )
        table.add(*condition, *means)
    yield table
    table = _breakdown(material, "fold-scores", "Scores of each fold", "", scores)
    yield replace(table, folded=len(table.rows) > DRAWN)


def _over_folds(material: Material, condition: Condition, metric: str) -> Number | None:
    target = Target(condition, metric, among="folds")
    if not (row := material.context.results.row_of(Pair(target), interval=False)):
        return None
    return replace(material.value(row["estimate"], target), n=row["n"], sd=row["sd"])


@by_task
def slices(material: Material) -> Blocks:
    """Only slices that the protocol names are shown, since an attribute's values may be private."""
    results = material.context.results
    named = (
        target for target in results.named_slices() if target.condition.dataset in material.datasets
    )
    scores = {target: row for target in named if (row := results.row(target))}
    caption = "Intervals are not adjusted for the number of slices."
    yield _breakdown(material, "slices", "Scores by slice", caption, scores)
    yield _unsliced(
        material,
        {(target.condition.dataset, name) for target in scores for name in target.attributes},
    )

    groups: dict[tuple[Condition, str], dict[str, Row]] = {}
    for target, row in scores.items():
        if target.metric == material.headline(target.condition)[0] and not target.run:
            groups.setdefault((target.condition, target.metric), {})[slice_name(target.where)] = row
    plotted = (row for rows in groups.values() for row in rows.values())
    ends = [
        row[key] for row in plotted for key in ("estimate", "low", "high") if row[key] is not None
    ]
    span = min(ends, default=0) - 0.01, max(ends, default=0) + 0.01  # one scale for all panels
    panels = {}
    for (condition, metric), rows in list(groups.items())[:DRAWN]:
        ranked = sorted(rows.items(), key=lambda item: item[1]["estimate"] or 0)
        definition = metric_of(material.protocol, Target(condition, metric))
        if definition.better == "lower":
            ranked.reverse()
        weakest = dict(ranked[:DRAWN])
        key = str(condition).replace("/", "-")
        title = material.title(f"{condition.dataset}: {condition.name}", rows.values())
        shared = span if isfinite(definition.limits[1]) else None  # each dataset has its units
        panels[key] = charts.intervals(
            f"slices{key}", title, weakest, material.heading(metric), span=shared
        )
    caption = "The weakest come first."
    if len(groups) > DRAWN or any(len(rows) > DRAWN for rows in groups.values()):
        caption += f" Only {DRAWN} are drawn."
    yield Figure("slices", "Slices with intervals", caption, panels)


def _unsliced(material: Material, sliced: set[tuple[str, str]]) -> Table:
    caption = (
        "Their values may be private, so they show only once the protocol asks for them. Put the "
        "line under `analyses`, and amend. The view `slice_scores` has them already."
    )
    columns = ["Dataset", "Attribute", "The line that shows it"]
    table = Table("attributes", "Attributes with no slices here", caption, columns, raw=True)
    for dataset in material.datasets:
        for name in material.protocol.attributes[dataset]:
            if (dataset, name) not in sliced:
                metrics = material.protocol.planned([dataset])
                keys = {
                    "kind": "scores",
                    "status": "diagnostic",
                    "dataset": dataset,
                    "metrics": metrics,
                    "by": name,
                }
                title = re.sub(r"[^A-Za-z0-9]+", "_", f"{dataset} by {name}").strip("_")
                table.add(dataset, name, f"{title}: {flow(keys)}")
    return table


def _with_spread(material: Material, condition: Condition, metric: str) -> Number | None:
    number = material.score(condition, metric)
    if number and (sd := material.scores[condition, "benchmark", metric]["sd"]) is not None:
        return replace(number, low=None, high=None, interval_problem=None, sd=sd)
    return number


def _breakdown(
    material: Material, name: str, title: str, caption: str, scores: dict[Target, Row]
) -> Table:
    """A row for each run, fold or slice, and a column for each metric."""
    metrics = list(dict.fromkeys(target.metric for target in scores))
    metrics.sort(key=lambda metric: metric not in material.headlines)
    columns = [*CONDITION, "Slice", "Run", "Fold", "Units", *map(material.heading, metrics)]
    table = Table(name, title, caption, columns)
    for part in dict.fromkeys(replace(target, metric="decisions") for target in scores):
        size = material.value(material.estimate(part), part)
        targets = (replace(part, metric=metric) for metric in metrics)
        numbers = (
            material.number(scores[target], target) if target in scores else None
            for target in targets
        )
        table.add(
            *part.condition, slice_name(part.where) or None, part.run, part.fold, size, *numbers
        )
    return table.without_empty_columns()
