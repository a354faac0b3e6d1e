"""The sections that set one thing against another: two models, and then against now."""

from dataclasses import replace

from studylock.pipeline.scores.pairs import Pair, why_incomparable
from studylock.pipeline.scores.targets import Target, metric_of, slice_name
from studylock.pipeline.scores.tracing.tracer import RELABELLED
from studylock.reports.blocks import Blocks, Cell, Number, Table, Trace, count_places, places_of
from studylock.reports.material import CONDITION, Material, by_task, condition_of
from studylock.reports.words import TESTS
from studylock.specs.protocol import Condition
from studylock.specs.tasks import task_named
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import matching

OVERLAP = {
    "errors_corrected": "Fixed",
    "errors_introduced": "Broken",
    "errors_shared": "Both wrong",
}
OF_A_PAIR = ("minus_model", "minus_representation", "label", "run", "attribute", "value")
DIFFERENCE = ["Dataset", "Difference", "Slice", "Run"]
DIRECTIONS = ("fixed", "broken", "changed")


def compared_pairs(material: Material) -> list[tuple[Condition, Condition]]:
    """The pairs that analyses name. With none, a dataset's only two conditions are a pair."""
    protocol, declared = material.protocol, material.context.results.differences
    pairs = [(pair.target.condition, pair.sides[1].condition) for pair, _ in declared]
    for dataset in protocol.datasets:
        conditions = material.conditions_on(dataset)
        if len(conditions) == 2 and all(first.dataset != dataset for first, _ in pairs):
            pairs.append((conditions[1], conditions[0]))
    return [
        (first, second)
        for first, second in dict.fromkeys(pairs)
        if not why_incomparable(
            protocol, Pair(Target(first, "errors_shared"), Target(second, "errors_shared"))
        )
    ]


def error_overlap(
    material: Material, first: Condition, second: Condition, metric: str
) -> Number | None:
    return material.number_of(Target(first, metric), Target(second, metric))


def comparisons(material: Material) -> Blocks:
    yield from _differences(material)
    pairs = compared_pairs(material)
    yield _overlap(material, "fixed-and-broken", "What was fixed, and what broke", pairs)
    named = {
        (condition.dataset, condition.name): condition for condition in material.protocol.conditions
    }
    rows = material.rows("FROM overlap")
    pairs = [(condition_of(row), named[row["dataset"], row["reference"]]) for row in rows]
    yield _overlap(material, "overlap", "Errors shared with a reference", pairs)


def _overlap(
    material: Material, name: str, title: str, pairs: list[tuple[Condition, Condition]]
) -> Table:
    caption = "Fixed: the model is right where the other is wrong. Broken: the reverse."
    table = Table(name, title, caption, [*CONDITION, "Against", *OVERLAP.values()])
    for first, second in pairs:
        if any(counts := [error_overlap(material, first, second, metric) for metric in OVERLAP]):
            table.add(*first, second.name, *counts)
    return table


@by_task
def _differences(material: Material) -> Blocks:
    statuses = material.context.statuses
    cells_by_row: dict[tuple[Cell, ...], dict[str, Cell]] = {}
    differences = material.context.results.differences
    differences = [(pair, row) for pair, row in differences if row["dataset"] in material.datasets]
    for pair, row in differences:
        first, second = pair.sides
        key = row["dataset"], _name(row), slice_name(first.where), row["run"]
        cells = cells_by_row.setdefault(key, {})
        status = statuses.of(Pair(first, second))
        cells[material.heading(row["metric"])] = material.number(
            row | {"status": status}, first, second
        )
        raw = pair._replace(family=None)
        for words, column, tested in ("p", "p_value", raw), ("Holm's p", "adjusted_p_value", pair):
            if row[column] is not None:
                number = Number(row[column], tested, statuses.of(tested), n=row["n"])
                test = TESTS.get(row["test"], row["test"])
                cells[f"{words} ({test}, {row['metric']})"] = number
    columns = list(dict.fromkeys(name for cells in cells_by_row.values() for name in cells))
    rows = [[*key, *map(cells.get, columns)] for key, cells in cells_by_row.items()]
    caption = "Both sides share their units. Intervals are not adjusted for multiple comparisons."
    caption += material.notes(pair.target for pair, _ in differences)
    table = Table("differences", "Paired differences", caption, [*DIFFERENCE, *columns], rows)
    yield table.without_empty_columns()


def _name(difference: Row) -> str:
    sides = f"{condition_of(difference).name} − {condition_of(difference, 'minus_').name}"
    return f"{sides}, for {difference['label']}" if difference["label"] else sides


def then_and_now(material: Material) -> Blocks:
    caption = "An amendment changed or dropped these after their evidence existed."
    columns = ["Metric", "Protocol version", "Then", "Now"]
    table = Table("earlier", "Values under earlier terms", caption, [*CONDITION, *columns])
    for row in material.warehouse.rows("FROM earlier_scores WHERE scope = 'benchmark'"):
        then = _then(material, "earlier_scores", row, ("scope",))
        now = material.score(condition_of(row), row["metric"]) or "dropped"
        table.add(
            *condition_of(row), material.heading(row["metric"]), str(row["version"]), then, now
        )
    yield table

    title = "Differences under earlier terms"
    table = Table("earlier-differences", title, caption, [*DIFFERENCE, *columns, "p then"])
    keys = (*Condition._fields, "metric", *OF_A_PAIR)
    differences = material.context.results.differences
    current = {tuple(map(row.get, keys)): (row, pair) for pair, row in differences}
    for row in material.warehouse.rows("FROM earlier_differences"):
        where = row["attribute"] and f"{row['attribute']} is {row['value']}"
        about = row["dataset"], _name(row), where, row["run"], material.heading(row["metric"])
        then, p_value = earlier_difference(material, row)
        score, pair = current.get(tuple(row[key] for key in keys), (None, None))
        now = material.number(score, *pair.sides) if score and pair else "dropped"
        table.add(*about, str(row["version"]), then, now, p_value)
    yield table.without_empty_columns()
    yield _changed_answers(material)


def earlier_difference(material: Material, row: Row) -> tuple[Number, Number | None]:
    """A row of `earlier_differences`, and its p-value, which is the adjusted one if it has that."""
    difference = _then(material, "earlier_differences", row, OF_A_PAIR)
    column = "p_value" if row["adjusted_p_value"] is None else "adjusted_p_value"
    if row[column] is None:
        return difference, None
    assert difference.trace
    query = difference.trace.query.replace("estimate", column, 1)
    query += f" AND {matching(analysis=row['analysis'])}"
    trace = Trace(f"p-value of {difference.trace.name}, in {row['analysis']}", query)
    return difference, Number(row[column], places=None if row[column] < 0.001 else 4, trace=trace)


def _then(material: Material, view: str, row: Row, keys: tuple[str, ...]) -> Number:
    given = {key: row[key] for key in (*Condition._fields, "metric", *keys)}
    tests = f"{matching(**given)} AND version = {row['version']}"
    query = f"SELECT DISTINCT estimate FROM {view} WHERE {tests}"
    about = _name(row) if "minus_model" in given else condition_of(row).name
    parts = (f", {key} {given[key]}" for key in ("run", "attribute", "value") if given.get(key))
    name = f"{row['metric']} of {about} on {row['dataset']}{''.join(parts)}"
    name += f", under version {row['version']} of the protocol"
    protocol = material.workspace.lock.versions[row["version"] - 1].protocol
    target = Target(condition_of(row), row["metric"])
    return Number(
        row["estimate"],
        low=row["low"],
        high=row["high"],
        places=places_of(protocol, target, row["estimate"]),
        interval_problem=row["interval_problem"],
        trace=Trace(name, query, formula=metric_of(protocol, target).formula),
    )


def _changed_answers(material: Material) -> Table:
    caption = (
        "The current answers against each earlier version of them, on the units that they share. "
        "A unit whose truth was changed is counted apart."
    )
    tasks = map(task_named, material.protocol.task_names)
    caption = " ".join([caption, *(task.merit_in_words for task in tasks if task.merit_in_words)])
    columns = [
        *CONDITION,
        "Since its version",
        "Fixed",
        "Broken",
        "Otherwise changed",
        "Truths changed",
    ]
    table = Table("changed-answers", "Answers that changed", caption, columns)
    counts = {
        (condition_of(row), row["version"], row["direction"]): row["n"]
        for row in material.warehouse.rows(
            """SELECT dataset, model, representation, version, direction, count(*) AS n
            FROM changes WHERE in_benchmark GROUP BY ALL"""
        )
    }
    has_earlier = any(map(material.context.versions.earlier, material.conditions))
    truths = f"""SELECT dataset, model, representation, version, count(*) AS n
        FROM {RELABELLED.sql} GROUP BY ALL"""
    for row in material.warehouse.rows(truths) if has_earlier else ():
        counts[condition_of(row), row["version"], "truth"] = row["n"]
    tracer = material.context.tracer
    for condition in material.protocol.conditions:
        target = Target(condition, "decisions")
        runs = tracer.runs(target)
        for earlier in reversed(material.context.versions.earlier(condition)):
            version, numbers = earlier.number, []
            pair = Pair(target, replace(target, version=version))
            for direction in DIRECTIONS:
                name = f"answers of {condition} {direction} since its version {version}"
                trace = Trace.counting(name, tracer.changes(pair, direction), runs)
                count = counts.get((condition, version, direction), 0)
                count = count / runs if runs > 1 else count
                numbers.append(Number(count, places=count_places(count), trace=trace))
            name = f"units of {condition} with another truth since its version {version}"
            trace = Trace.counting(name, tracer.relabelled(condition, version))
            numbers.append(
                Number(counts.get((condition, version, "truth"), 0), places=0, trace=trace)
            )
            table.add(*condition, str(version), *numbers)
    return table
