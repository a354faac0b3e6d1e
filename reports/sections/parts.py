"""The sections that show scores run by run, and slice by slice."""

from dataclasses import replace

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, slice_name
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, condition_of, grouped, heading
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

DRAWN = 25


def runs(material: Material) -> Blocks:
    found = material.rows("FROM run_scores")
    metrics = list(dict.fromkeys(row["metric"] for row in found))
    means: list[list[Cell]] = [
        [
            *condition,
            material.score(condition, "runs"),
            *(_with_spread(material, Target(condition, name)) for name in metrics),
            material.score(condition, "agreement"),
        ]
        for condition in grouped(found, condition_of)
    ]
    caption = (
        "Mean ± standard deviation over runs, with n − 1. Agreement is the share of units to which "
        "every run gives the same label."
    )
    columns = [*CONDITION, "Runs", *map(heading, metrics), "Agreement"]
    yield Table("runs", "Scores over runs", caption, columns, means)
    main = [r for r in found if r["metric"] == material.headline(condition_of(r))[0]]
    panels = {
        dataset: charts.strips(
            f"runs{dataset}",
            material.title(dataset, own),
            grouped(own, lambda row: condition_of(row).name),
            *("estimate", f"a run's {heading(own[0]['metric']).lower()}"),
        )
        for dataset, own in grouped(main, lambda row: row["dataset"]).items()
    }
    yield Figure("runs", "The spread over runs", "One dot for each run.", panels)
    rows = {Target(condition_of(r), r["metric"], run=r["run"]): r for r in found}
    yield _by_part(material, rows, "run-scores", "Scores of each run", "", folded=True)


def slices(material: Material) -> Blocks:
    """Only those that the protocol asks for, since an attribute's values may be private."""
    results = material.context.results
    rows = {each: row for each in results.named_slices() if (row := results.row(each))}
    caption = "Intervals are not adjusted for the number of slices."
    yield _by_part(material, rows, "slices", "Scores by slice", caption, folded=False)
    groups: dict[tuple[Condition, str], dict[str, Row]] = {}
    for target, row in rows.items():
        if target.metric == material.headline(target.condition)[0] and not target.run:
            groups.setdefault((target.condition, target.metric), {})[slice_name(target.where)] = row
    ends = [
        r[k] for own in groups.values() for r in own.values() for k in ("estimate", "low", "high")
    ]
    known = [each for each in ends if each is not None] or [0]
    span = min(known) - 0.01, max(known) + 0.01  # one scale for all panels
    panels, cut = {}, any(len(each) > DRAWN for each in groups.values())
    for (condition, metric), own in list(groups.items())[:DRAWN]:
        weakest = dict(sorted(own.items(), key=lambda each: each[1]["estimate"] or 0)[:DRAWN])
        key, title = str(condition).replace("/", "-"), f"{condition.dataset}: {condition.name}"
        panels[key] = charts.intervals(
            f"slices{key}", material.title(title, own.values()), weakest, heading(metric), span=span
        )
    caption = "The weakest come first." + f" Only {DRAWN} are drawn." * cut
    yield Figure("slices", "Slices with intervals", caption, panels)


def _with_spread(material: Material, target: Target) -> Number | None:
    number = material.score(target.condition, target.metric)
    if (
        not number
        or (sd := material.scores[target.condition, "benchmark", target.metric]["sd"]) is None
    ):
        return number
    return replace(number, low=None, high=None, interval_problem=None, sd=sd)


def _by_part(
    material: Material, rows: dict[Target, Row], name: str, title: str, caption: str, folded: bool
) -> Table:
    metrics = sorted(
        dict.fromkeys(t.metric for t in rows), key=lambda m: m not in material.headlines
    )
    parts = list(dict.fromkeys(replace(each, metric="decisions") for each in rows))
    cells: list[list[Cell]] = []
    for part in parts:
        own = (replace(part, metric=metric) for metric in metrics)
        size = material.value(material.estimate(Pair(part)), part)
        numbers = (material.number(rows[t], t) if t in rows else None for t in own)
        cells.append([*part.condition, slice_name(part.where) or None, part.run, size, *numbers])
    columns = [*CONDITION, "Slice", "Run", "Units", *map(heading, metrics)]
    return Table(name, title, caption, columns, cells, folded).without_empty_columns()
