"""A passed audit's rows, in the shapes that the report's sections ask for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from studylock.checks.audit import Passed
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.reports.blocks import Cell, Number, Table, count_places, number_of
from studylock.specs.protocol import Condition
from studylock.specs.quantities import Scope
from studylock.specs.tasks import known_metrics, task_named
from studylock.warehouse.database import Row

K = TypeVar("K")
CONDITION = ["Dataset", "Model", "Representation"]


def condition_of(row: Row, prefix: str = "") -> Condition:
    return Condition(row["dataset"], row[f"{prefix}model"], row[f"{prefix}representation"])


def heading(name: str) -> str:
    """For a metric or a column."""
    metric = known_metrics().get(name)
    return (metric and metric.title) or name.replace("_", " ").capitalize()


def grouped(rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups: dict[K, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def raw_table(name: str, title: str, rows: list[Row], columns: list[str]) -> Table:
    """The points of a curve."""
    cells: list[list[Cell]] = [
        [*condition_of(row), *(Number(row[each], status=row["status"]) for each in columns)]
        for row in rows
    ]
    return Table(name, title, "", [*CONDITION, *map(heading, columns)], cells, raw=True)


class Material:
    def __init__(self, passed: Passed) -> None:
        self.audit, self.context = passed.audit, passed.context
        self.protocol, self.warehouse = self.context.protocol, self.context.warehouse
        self.workspace, self.ids = self.context.workspace, self.context.ids
        self._order = {each: index for index, each in enumerate(self.protocol.conditions)}
        self._statuses: dict[tuple[Target, ...], str] = {}
        self.scores = {
            (condition_of(r), r["scope"], r["metric"]): r
            for r in self.warehouse.rows("FROM scores")
        }

    def rows(self, query: str) -> list[Row]:
        """In the protocol's order of conditions."""
        return sorted(self.warehouse.rows(query), key=lambda row: self._order[condition_of(row)])

    def number(self, row: Row, target: Target, minus: Target | None = None) -> Number:
        whole = metric_of(self.protocol, target.metric).form == "count"
        places = 3 if target.metric.startswith("latency") else 4
        return Number(
            row["estimate"],
            Pair(target, minus),
            row["status"],
            row.get("low"),
            row.get("high"),
            row.get("n"),
            count_places(row["estimate"]) if whole else places,
            interval_problem=row.get("interval_problem"),
        )

    def value(self, value: float | None, target: Target, minus: Target | None = None) -> Number:
        # Which label or subject it is about makes no difference to a number's status.
        alike = (
            replace(t, labels=t.labels and ("",), subject=t.subject and "-")
            for t in (target, minus)
            if t
        )
        if (key := tuple(alike)) not in self._statuses:
            self._statuses[key] = self.context.statuses.of(Pair(target, minus))
        return self.number({"estimate": value, "status": self._statuses[key]}, target, minus)

    def number_of(self, pair: Pair) -> Number | None:
        return number_of(self.context, pair)

    @property
    def scores_native_choices(self) -> bool:
        """As the views by subject and by confusion do, with no answer counted as wrong."""
        return (self.protocol.scoring.choice, self.protocol.scoring.failures) == ("native", "wrong")

    @property
    def pooling(self) -> str:
        """For the caption of a curve."""
        runs = any(len(each.run_names) > 1 for each in self.protocol.models.values())
        return " Runs are pooled." * runs

    def score(self, condition: Condition, metric: str, scope: Scope = "benchmark") -> Number | None:
        row = self.scores.get((condition, scope, metric))
        return self.number(row, Target(condition, metric, scope)) if row else None

    def estimate(self, pair: Pair) -> float | None:
        row = self.context.results.row_of(pair, interval=False)
        return row["estimate"] if row else None

    def headline(self, *conditions: Condition) -> list[str]:
        """The headline metrics that these conditions of one dataset all have a score for."""
        names = self.protocol.task(conditions[0].dataset).headline
        scored = [
            name
            for name in names
            if all((condition, "benchmark", name) in self.scores for condition in conditions)
        ]
        return scored or list(names)

    def title_of(self, metric: str) -> str:
        is_variant = metric in self.protocol.scoring.variants
        return (not is_variant and metric_of(self.protocol, metric).title) or heading(metric)

    @property
    def headlines(self) -> dict[str, str]:
        """The title of each headline metric of the study's tasks."""
        tasks = map(task_named, self.protocol.task_names)
        return {name: self.title_of(name) for task in tasks for name in task.headline}

    def score_rows(self, metrics: Iterable[str], scope: Scope = "benchmark") -> list[list[Cell]]:
        """A row for each condition that has any of these scores."""
        names = list(metrics)
        cells = {
            each: [self.score(each, name, scope) for name in names]
            for each in self.protocol.conditions
        }
        return [[*condition, *numbers] for condition, numbers in cells.items() if any(numbers)]

    def score_table(self, name: str, title: str, caption: str, metrics: dict[str, str]) -> Table:
        return Table(
            name, title, caption, [*CONDITION, *metrics.values()], self.score_rows(metrics)
        )

    def title(self, name: str, rows: Iterable[Row] = (), *targets: Target) -> str:
        """A panel's title. Its marks are in the picture, so that they go wherever it goes."""
        rows = list(rows)
        doubted = any(row.get("interval_problem") for row in rows)
        statuses = {row.get("status") for row in rows} | {
            self.context.statuses.of(each) for each in targets
        }
        marks = ["SIMULATED"] * self.audit.simulated + ["post hoc"] * ("post_hoc" in statuses)
        marks += ["some intervals unreliable or withheld"] * doubted
        return f"{name}\n{', '.join(marks)}"
