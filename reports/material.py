"""A passed audit's rows, in the shapes that the report's sections ask for."""

from collections.abc import Callable, Collection, Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property, wraps
from typing import TypeVar

from studylock.checks.audit import Passed
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, metric_of, signature, task_metric
from studylock.reports.blocks import Blocks, Figure, Number, Table, number_from, number_of
from studylock.specs.errors import some
from studylock.specs.protocol import Condition
from studylock.specs.quantities import Scope
from studylock.specs.tasks import Task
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
        self.datasets, self.conditions = list(self.protocol.datasets), self.protocol.conditions
        self._order = {condition: i for i, condition in enumerate(self.conditions)}
        self._statuses: dict[tuple[Target, ...], str] = {}
        self.scores = {
            (condition_of(row), row["scope"], row["metric"]): row
            for row in self.warehouse.rows("FROM scores")
        }

    @cached_property
    def parts(self) -> list["Material"]:
        """The same, for each group of datasets that have one task and one headline."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for name, dataset in self.protocol.datasets.items():
            groups.setdefault((dataset.task_name, *self.protocol.headline(name)), []).append(name)
        return list(map(self._narrowed, groups.values()))

    def _narrowed(self, datasets: list[str]) -> "Material":
        part = copy(self)
        part.datasets = datasets
        part.conditions = [key for key in self.conditions if key.dataset in datasets]
        part.scores = {key: row for key, row in self.scores.items() if row["dataset"] in datasets}
        return part

    @property
    def task(self) -> Task:
        """Of one of the `parts`."""
        return self.protocol.task(self.datasets[0])

    def rows(self, query: str) -> list[Row]:
        """In the protocol's order of conditions."""
        rows = (row for row in self.warehouse.rows(query) if row["dataset"] in self.datasets)
        return sorted(rows, key=lambda row: self._order[condition_of(row)])

    def number(self, row: Row, target: Target, minus: Target | None = None) -> Number:
        places = 3 if target.metric.startswith("latency") else None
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
        return any(len(self.protocol.runs(condition)) > 1 for condition in self.conditions)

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
        metric = task_metric(self.protocol, self.datasets[0], name)
        if not metric and name in self.protocol.metric_names:
            metric = metric_of(self.protocol, name)
        return (metric and metric.title) or name.replace("_", " ").capitalize()

    def in_words(self, name: str) -> str:
        """A metric's heading within a sentence. Acronyms and people's names keep their case."""
        heading = self.heading(name)
        is_a_word = heading[1:2].islower() and "'s" not in heading
        return heading[0].lower() + heading[1:] if is_a_word else heading

    def notes(self, targets: Iterable[Target]) -> str:
        """For a caption: which of these scores are losses, and each library's signature."""
        losses, signatures = dict[str, None](), dict[str, None]()
        for target in targets:
            metric, heading = metric_of(self.protocol, target), self.heading(target.metric)
            if self.protocol.task(target.condition.dataset).has_labels:
                continue
            if metric.better == "lower" and metric.form != "count":
                losses[self.in_words(target.metric)] = None
            if settings := signature(self.protocol, target):
                signatures[f"\n{heading}: {settings}"] = None
        direction = f" Lower is better for {', '.join(losses)}." if losses else ""
        return direction + "".join(signatures)

    @property
    def headlines(self) -> dict[str, str]:
        """The title of each headline metric of the study's tasks."""
        headlines = map(self.protocol.headline, self.datasets)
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
        targets: list[Target] = []
        for condition in self.conditions:
            if any(scores := [self.score(condition, metric, scope) for metric in headings]):
                table.add(*condition, *scores)
                targets += (score.pair.target for score in scores if score and score.pair)
        return replace(table, caption=caption + self.notes(targets))

    def title(self, name: str, rows: Collection[Row] = (), targets: Iterable[Target] = ()) -> str:
        """A panel's title. Its marks are in the picture, so that they go wherever it goes."""
        statuses = {row.get("status") for row in rows} | {*map(self.context.statuses.of, targets)}
        marks = ["SIMULATED"] if self.audit.simulated else []
        if "post_hoc" in statuses:
            marks.append("post hoc")
        if any(row.get("interval_problem") for row in rows):
            marks.append("some intervals unreliable or withheld")
        return f"{name}\n{', '.join(marks)}"


def by_task(section: Callable[[Material], Blocks]) -> Callable[[Material], Blocks]:
    """Build a section for each of a study's `parts`, so that no table mixes their metrics."""

    @wraps(section)
    def build(material: Material) -> Blocks:
        for part in material.parts:
            for block in section(part):
                yield _named(block, part.datasets) if len(material.parts) > 1 else block

    return build


def _named(block: Table | Figure, datasets: list[str]) -> Table | Figure:
    if isinstance(block, Figure) and block.data:
        block = replace(block, data=replace(block.data, id=f"{block.data.id}-{datasets[0]}"))
    return replace(block, id=f"{block.id}-{datasets[0]}", title=f"{block.title}: {some(datasets)}")
