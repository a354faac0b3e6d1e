"""A study's versions in its warehouse: their decisions, their units and their scores."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from studylock.pipeline.scores.listed import main_targets
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.tracing.merits import before_and_now
from studylock.pipeline.scores.tracking.previous import last_to_meet_its_rules
from studylock.pipeline.scores.tracking.tried import Tried, every_version
from studylock.pipeline.study.baseline import Baseline
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import RunError
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import rows_of


class Versions:
    def __init__(
        self, workspace: Workspace, warehouse: Warehouse, results: Results, base: Baseline | None
    ) -> None:
        self._workspace, self._warehouse, self._scorer = workspace, warehouse, results.scorer
        self._base, self.previous = base, cache(self._previous)
        self._units = cache(self._count_units)
        self.loaded = set[Stage]()
        """The earlier versions whose decisions were found as they were recorded."""
        protocol = workspace.protocol
        self.tracked = [
            condition
            for condition, stage in workspace.plan.decisions.items()
            if protocol.models[condition.model].is_tracked or stage.origin
        ]

    @cached_property
    def tried(self) -> dict[Condition, list[Tried]]:
        return every_version(self._workspace)

    def current(self, condition: Condition) -> Tried | None:
        stage = self._workspace.plan.decisions[condition]
        return next((version for version in self.tried[condition] if version.stage == stage), None)

    def earlier(self, condition: Condition) -> list[Tried]:
        current = self.current(condition)
        return [version for version in self.tried[condition] if current and version is not current]

    def load(self) -> None:
        """Must run before anything is scored, since all versions share one numbering of units."""
        for condition in self._workspace.plan.decisions:
            for version in self.earlier(condition):
                with suppress(RunError):  # the evidence gate says so, and a rule has no value
                    rows = self._workspace.table(version.stage, "decisions")
                    labels = version.protocol.datasets[condition.dataset].labels
                    self._warehouse.add_earlier(condition, version.number, rows, labels)
                    self.loaded.add(version.stage)

    @property
    def missing_evidence(self) -> list[str]:
        """The earlier versions that `load` found missing or damaged."""
        return [
            f"version {version.number} of {condition}"
            for condition in self._workspace.plan.decisions
            for version in self.earlier(condition)
            if version.stage not in self.loaded
        ]

    def publish(self) -> None:
        for condition in filter(self.current, self.tracked):
            self._warehouse.publish("versions", self._rows(condition))
            self._warehouse.publish("version_scores", self._scores(condition))

    def at_base(self, condition: Condition) -> Tried | None:
        """The version at the --against commit. One that was only planned there does not count."""
        if not (self._base and self._base.lock.versions):
            return None
        recorded = self._base.manifest.records_of
        versions = [version for version in self.tried[condition] if recorded(version.stage)]
        planned = self._planned_at_base.get(condition)
        latest = versions[-1] if versions else None
        return next((version for version in versions if version.stage == planned), latest)

    @cached_property
    def _planned_at_base(self) -> dict[Condition, Stage]:
        return self._workspace.at(self._base.lock).plan.decisions if self._base else {}

    def _previous(self, condition: Condition) -> Tried | None:
        """The version at --against, which may be the current one, or the last to meet its rules."""
        if (then := self.at_base(condition)) or condition not in self.tracked:
            return then
        history, current = self.tried[condition], self.current(condition)
        return current and last_to_meet_its_rules(self._workspace, self._scorer, history, current)

    @cached_property
    def replaced(self) -> dict[Condition, Tried]:
        """The previous version of each condition that has moved on from it."""
        return {
            condition: previous
            for condition in self._workspace.plan.decisions
            if (previous := self.previous(condition)) and previous in self.earlier(condition)
        }

    def _count_units(self, condition: Condition) -> dict[int, tuple[int, int]]:
        """By version: how many units it has, and how many it shares with the current one."""
        units, current = "SELECT DISTINCT unit, truth", self.current(condition)
        counts = self._warehouse.db.execute(
            f"""SELECT version, count(*), count(now.unit)
            FROM ({units}, version FROM {rows_of(condition, "earlier_decisions")}
                  UNION ALL {units}, ? FROM {rows_of(condition)}) AS own
            LEFT JOIN ({units} FROM {rows_of(condition)}) AS now USING (unit, truth) GROUP BY 1""",
            [current.number if current else 0],
        ).fetchall()
        return {version: (total, shared) for version, total, shared in counts}

    def units(self, condition: Condition, version: int) -> tuple[int, int, int]:
        """The units that a version shares with the current one, the current one's, and its own."""
        counts, current = self._units(condition), self.current(condition)
        total, shared = counts.get(version, (0, 0))
        return shared, counts.get(current.number if current else 0, (0, 0))[0], total

    def columns(self, condition: Condition) -> list[str]:
        """The columns of the view `changes` that say what became of a unit."""
        protocol = self._workspace.protocol
        task = protocol.task(condition.dataset)
        *given, answer = task.fields
        keys = ["unit", "run"] if protocol.runs(condition) else ["unit"]
        return [*keys, *given, f"earlier_{answer}", answer, *before_and_now(task)]

    def _rows(self, condition: Condition) -> Iterator[Row]:
        current, previous = self.current(condition), self.previous(condition)
        for version in self.tried[condition]:
            shared, _, total = self.units(condition, version.number)
            yield condition._asdict() | {
                "version": version.number,
                "recorded_at": version.recorded_at,
                "units": total,
                "shared_units": shared,
                "is_current": version is current,
                "is_previous": version is previous,
            }

    def _scores(self, condition: Condition) -> Iterator[Row]:
        current = self.current(condition)
        for version in self.tried[condition]:
            for target in main_targets(self._workspace.protocol, condition):
                number = None if version is current else version.number
                if (score := self._scorer.score(replace(target, version=number))).n:
                    names = {"version": version.number, "metric": target.metric}
                    yield condition._asdict() | names | score.row()
