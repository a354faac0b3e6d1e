"""A passed audit's rows, in the shapes that the report's sections ask for."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TypeVar

from studylock.checks.audit import Passed
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.reports.blocks import Number, Table, number_from, number_of
from studylock.specs.protocol import Condition
from studylock.specs.quantities import Scope
from studylock.warehouse.database import Row

K = TypeVar("K")
CONDITION = ["Dataset", "Model", "Representation"]


def condition_of(row: Row, prefix: str = "") -> Condition:
    return Condition(row["dataset"], row[f"{prefix}model"], row[f"{prefix}representation"])


def grouped(rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups: dict[K, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def by_dataset(rows: Iterable[Row]) -> dict[str, list[Row]]:
    return grouped(rows, lambda row: row["dataset"])


def by_condition_name(rows: Iterable[Row]) -> dict[str, list[Row]]:
    return grouped(rows, lambda row: condition_of(row).name)


class Material:
    def __init__(self, passed: Passed) -> None:
        self.audit, self.context = passed.audit, passed.context
        self.protocol, self.warehouse = self.context.protocol, self.context.warehouse
        self.workspace, self.ids = self.context.workspace, self.context.ids
        self._order = {condition: i for i, condition in enumerate(self.protocol.conditions)}
        self._statuses: dict[tuple[Target, ...], str] = {}
        self.scores = {
            (condition_of(row), row["scope"], row["metric"]): row
            for row in self.warehouse.rows("FROM scores")
        }

    def rows(self, query: str) -> list[Row]:
        """In the protocol's order of conditions."""
        return sorted(self.warehouse.rows(query), key=lambda row: self._order[condition_of(row)])

    def number(self, row: Row, target: Target, minus: Target | None = None) -> Number:
        places = 3 if target.metric.startswith("latency") else 4
        return number_from(self.protocol, row, Pair(target, minus), places)

    def value(self, value: float | None, target: Target, minus: Target | None = None) -> Number:
        # Which label or subject it is about makes no difference to a number's status.
        pair = Pair(target, minus)
        key = tuple(
            replace(side, labels=side.labels and ("",), subject=side.subject and "-")
            for side in pair.sides
        )
        if key not in self._statuses:
            self._statuses[key] = self.context.statuses.of(pair)
        return self.number({"estimate": value, "status": self._statuses[key]}, target, minus)

    def number_of(self, target: Target, other: Target | None = None) -> Number | None:
        return number_of(self.context, target, other)

    @property
    def scores_native_choices(self) -> bool:
        """Whether scoring matches the views by subject: native choices, and no answer is wrong."""
        return (self.protocol.scoring.choice, self.protocol.scoring.failures) == ("native", "wrong")

    @property
    def has_runs(self) -> bool:
        return any(len(model.run_names) > 1 for model in self.protocol.models.values())

    def conditions_on(self, dataset: str) -> list[Condition]:
        return [condition for condition in self.protocol.conditions if condition.dataset == dataset]

    def score(self, condition: Condition, metric: str, scope: Scope = "benchmark") -> Number | None:
        row = self.scores.get((condition, scope, metric))
        return self.number(row, Target(condition, metric, scope)) if row else None

    def estimate(self, target: Target, other: Target | None = None) -> float | None:
        row = self.context.results.row_of(Pair(target, other), interval=False)
        return row["estimate"] if row else None

    def headline(self, *conditions: Condition) -> list[str]:
        """The headline metrics that these conditions of one dataset all have a score for."""
        names = self.protocol.headline(conditions[0].dataset)
        scored = [
            name
            for name in names
            if all((condition, "benchmark", name) in self.scores for condition in conditions)
        ]
        return scored or list(names)

    def heading(self, name: str) -> str:
        """The column heading for a metric's name, or for any other."""
        title = name in self.protocol.metric_names and metric_of(self.protocol, name).title
        return title or name.replace("_", " ").capitalize()

    @property
    def headlines(self) -> dict[str, str]:
        """The title of each headline metric of the study's tasks."""
        headlines = map(self.protocol.headline, self.protocol.datasets)
        return {name: self.heading(name) for headline in headlines for name in headline}

    def score_table(
        self,
        name: str,
        title: str,
        caption: str,
        headings: dict[str, str],
        scope: Scope = "benchmark",
    ) -> Table:
        """`headings` is keyed by metric. A condition with none of these scores gets no row."""
        table = Table(name, title, caption, [*CONDITION, *headings.values()])
        for condition in self.protocol.conditions:
            if any(scores := [self.score(condition, metric, scope) for metric in headings]):
                table.add(*condition, *scores)
        return table

    def title(self, name: str, rows: Collection[Row] = (), targets: Iterable[Target] = ()) -> str:
        """A panel's title. Its marks are in the picture, so that they go wherever it goes."""
        statuses = {row.get("status") for row in rows} | {*map(self.context.statuses.of, targets)}
        marks = ["SIMULATED"] if self.audit.simulated else []
        if "post_hoc" in statuses:
            marks.append("post hoc")
        if any(row.get("interval_problem") for row in rows):
            marks.append("some intervals unreliable or withheld")
        return f"{name}\n{', '.join(marks)}"
