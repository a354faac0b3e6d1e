"""The sections that set one thing against another: two models, and then against now."""

from dataclasses import replace

from studylock.pipeline.scores.pairs import Pair, unfit
from studylock.pipeline.scores.targets import Target, metric_of, slice_name
from studylock.reports.blocks import Blocks, Cell, Number, Table, Trace, count_places
from studylock.reports.material import CONDITION, Material, condition_of, heading
from studylock.specs.protocol import Condition
from studylock.specs.tasks import task_named
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import matching

TESTS = {"mcnemar": "McNemar", "delong": "DeLong", "permutation": "permutation"}
OVERLAP = {
    "errors_corrected": "Fixed",
    "errors_introduced": "Broken",
    "errors_shared": "Both wrong",
}
DIRECTIONS = ("fixed", "broken", "changed")


def compared_pairs(material: Material) -> list[tuple[Condition, Condition]]:
    """Those that an analysis names. With none, a dataset's only two conditions are a pair."""
    protocol, declared = material.protocol, material.context.results.differences
    found = [(pair.target.condition, pair.sides[1].condition) for pair, _ in declared]
    for name in (each for each in protocol.datasets if all(c.dataset != each for c, _ in found)):
        own = [each for each in protocol.conditions if each.dataset == name]
        found += [(own[1], own[0])] if len(own) == 2 else []
    return [
        (first, second)
        for first, second in dict.fromkeys(found)
        if not unfit(
            protocol, Pair(Target(first, "errors_shared"), Target(second, "errors_shared"))
        )
    ]


def comparisons(material: Material) -> Blocks:
    yield _differences(material)
    caption = "Fixed: the model is right where the other is wrong. Broken: the reverse."
    pairs = compared_pairs(material)
    yield _overlap(material, "fixed-and-broken", "What was fixed, and what broke", caption, pairs)
    named = {(each.dataset, each.name): each for each in material.protocol.conditions}
    pairs = [
        (condition_of(r), named[r["dataset"], r["reference"]])
        for r in material.rows("FROM overlap")
    ]
    yield _overlap(material, "overlap", "Errors shared with a reference", caption, pairs)


def _overlap(
    material: Material,
    name: str,
    title: str,
    caption: str,
    pairs: list[tuple[Condition, Condition]],
) -> Table:
    rows: list[list[Cell]] = [
        [*first, second.name, *counts]
        for first, second in pairs
        if any(
            counts := [
                material.number_of(Pair(Target(first, m), Target(second, m))) for m in OVERLAP
            ]
        )
    ]
    return Table(name, title, caption, [*CONDITION, "Against", *OVERLAP.values()], rows)


def _differences(material: Material) -> Table:
    found: dict[tuple[Cell, ...], dict[str, Cell]] = {}
    for pair, row in material.context.results.differences:
        first, second = pair.sides
        key = row["dataset"], _name(row), slice_name(first.where), row["run"]
        cells = found.setdefault(key, {})
        status = material.context.statuses.of(Pair(first, second))
        cells[heading(row["metric"])] = material.number(row | {"status": status}, first, second)
        raw = pair._replace(family=None)
        for words, p, own in ("p", "p_value", raw), ("Holm's p", "adjusted_p_value", pair):
            if row[p] is not None:
                number = Number(row[p], own, material.context.statuses.of(own), n=row["n"])
                cells[f"{words} ({TESTS[row['test']]}, {row['metric']})"] = number
    columns = list(dict.fromkeys(name for cells in found.values() for name in cells))
    rows = [[*key, *map(cells.get, columns)] for key, cells in found.items()]
    caption = "Both sides share their units. Intervals are not adjusted for multiple comparisons."
    columns = ["Dataset", "Difference", "Slice", "Run", *columns]
    return Table(
        "differences", "Paired differences", caption, columns, rows
    ).without_empty_columns()


def _name(difference: Row) -> str:
    sides = " − ".join(condition_of(difference, each).name for each in ("", "minus_"))
    return sides + f", for {difference['label']}" * bool(difference["label"])


def then_and_now(material: Material) -> Blocks:
    caption = "An amendment changed or dropped these after their evidence existed."
    rows: list[list[Cell]] = [
        [
            *condition_of(row),
            heading(row["metric"]),
            str(row["version"]),
            _then(material, "earlier_scores", row, ("scope",)),
            material.score(condition_of(row), row["metric"]) or "dropped",
        ]
        for row in material.warehouse.rows("FROM earlier_scores WHERE scope = 'benchmark'")
    ]
    columns = [*CONDITION, "Metric", "Protocol version", "Then", "Now"]
    yield Table("earlier", "Values under earlier terms", caption, columns, rows)

    parts = ("minus_model", "minus_representation", "label", "run", "attribute", "value")
    keys = (*Condition._fields, "metric", *parts)
    now = {
        tuple(row.get(k) for k in keys): (pair, row)
        for pair, row in material.context.results.differences
    }
    rows = []
    for row in material.warehouse.rows("FROM earlier_differences"):
        pair, current = now.get(tuple(row[key] for key in keys), (None, None))
        part = row["attribute"] and f"{row['attribute']} is {row['value']}"
        rows.append(
            [
                *(row["dataset"], _name(row), part, row["run"], heading(row["metric"])),
                *(str(row["version"]), _then(material, "earlier_differences", row, parts)),
                material.number(current, *pair.sides) if pair and current else "dropped",
            ]
        )
    columns = ["Dataset", "Difference", "Slice", "Run", *columns[len(CONDITION) :]]
    title = "Differences under earlier terms"
    yield Table("earlier-differences", title, caption, columns, rows).without_empty_columns()
    yield _changed_answers(material)


def _then(material: Material, view: str, row: Row, keys: tuple[str, ...]) -> Number:
    given = {key: row[key] for key in (*Condition._fields, "metric", *keys)}
    tests = f"{matching(**given)} AND version = {row['version']}"
    query = f"SELECT DISTINCT estimate FROM {view} WHERE {tests}"
    about = _name(row) if "minus_model" in given else condition_of(row).name
    parts = (f", {key} {given[key]}" for key in ("run", "attribute", "value") if given.get(key))
    name = f"{row['metric']} of {about} on {row['dataset']}{''.join(parts)}"
    then = material.workspace.lock.versions[row["version"] - 1].protocol
    kind = metric_of(then, row["metric"])
    return Number(
        row["estimate"],
        low=row["low"],
        high=row["high"],
        places=count_places(row["estimate"]) if kind.form == "count" else 4,
        interval_problem=row["interval_problem"],
        trace=Trace(
            f"{name}, under version {row['version']} of the protocol", query, formula=kind.formula
        ),
    )


def _changed_answers(material: Material) -> Table:
    context, rows = material.context, []
    counts = {
        (condition_of(row), row["version"], row["direction"]): row["n"]
        for row in material.warehouse.rows(
            """SELECT dataset, model, representation, version, direction, count(*) AS n
            FROM changes WHERE in_benchmark GROUP BY ALL"""
        )
    }
    for condition in material.protocol.conditions:
        for version in (each.number for each in reversed(context.versions.earlier(condition))):
            target = Target(condition, "decisions")
            pair, cells = Pair(target, replace(target, version=version)), list[Cell](condition)
            cells.append(str(version))
            for direction in DIRECTIONS:
                name = f"answers of {condition} {direction} since its version {version}"
                trace = Trace.counting(name, context.tracer.changes(pair, direction))
                cells.append(
                    Number(counts.get((condition, version, direction), 0), places=0, trace=trace)
                )
            rows.append(cells)
    caption = (
        "The current answers against each earlier version of them, on the units that they share."
    )
    tasks = map(task_named, material.protocol.task_names)
    caption = " ".join([caption, *(task.merit_in_words for task in tasks if task.merit_in_words)])
    columns = [*CONDITION, "Since its version", "Fixed", "Broken", "Otherwise changed"]
    return Table("changed-answers", "Answers that changed", caption, columns, rows)
