"""The sections that show scores run by run, and slice by slice."""

from dataclasses import replace

from studylock.pipeline.scoring.pairs import Pair
from studylock.pipeline.scoring.planned import narrowed, takes_in
from studylock.pipeline.scoring.scorer import HEADLINE
from studylock.pipeline.scoring.targets import Target, slice_name
from studylock.reports.blocks import LISTED_ROWS, Blocks, Cell, Number, Table
from studylock.reports.material import CONDITION, Material, condition_of, grouped, heading
from studylock.specs.analyses import Scores
from studylock.warehouse.database import Row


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
    rows = {Target(condition_of(r), r["metric"], run=r["run"]): r for r in found}
    yield _by_part(material, rows, "run-scores", "Scores of each run", "", folded=True)


def slices(material: Material) -> Blocks:
    """Only those that an analysis asks for, since an attribute's values may be private."""
    protocol, results = material.protocol, material.context.results
    targets = (
        pair.target
        for analysis in protocol.analyses.values()
        if isinstance(analysis, Scores) and (analysis.where or analysis.by not in (None, "run"))
        for condition in protocol.conditions
        if takes_in(protocol, analysis, condition.dataset)
        for metric in analysis.metrics
        for planned in narrowed(protocol, analysis, condition, metric)
        for pair in results.settled(Pair(planned))
    )
    rows = {each: row for each in targets if not each.labels and (row := results.row(each))}
    caption = "Intervals are not adjusted for the number of slices."
    yield _by_part(material, rows, "slices", "Scores by slice", caption, folded=False)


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
    metrics = sorted(dict.fromkeys(t.metric for t in rows), key=lambda m: m not in HEADLINE)
    parts = list(dict.fromkeys(replace(each, metric="decisions") for each in rows))
    cells: list[list[Cell]] = []
    for part in parts[:LISTED_ROWS]:
        own = (replace(part, metric=metric) for metric in metrics)
        size = material.value(material.context.scorer.score(part).estimate, part)
        numbers = (material.number(rows[t], t) if t in rows else None for t in own)
        cells.append([*part.condition, slice_name(part.where) or None, part.run, size, *numbers])
    caption += f" Only the first {LISTED_ROWS:,} rows are here." * (len(parts) > LISTED_ROWS)
    columns = [*CONDITION, "Slice", "Run", "Units", *map(heading, metrics)]
    return Table(name, title, caption.strip(), columns, cells, folded).without_empty_columns()
