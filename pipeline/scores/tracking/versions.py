"""A study's versions in its warehouse: their decisions, their units and their scores."""

from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

import pyarrow as pa

from studylock.pipeline.scores.listed import history_targets
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.tracing.merits import before_and_now
from studylock.pipeline.scores.tracking.previous import accepted, ever_counted
from studylock.pipeline.scores.tracking.renames import renames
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
        self._units, self._on_main = cache(self._count_units), cache(self._main_versions)
        self.loaded = set[Stage]()
        """The earlier versions whose decisions were found as they were recorded."""
        protocol = workspace.protocol
        self.tracked = [
            condition
            for condition, stage in workspace.plan.decisions.items()
            if protocol.models[condition.model].is_tracked or stage.origin
        ]

    @cached_property
    def heirs(self) -> dict[Condition, Condition]:
        """What each renamed condition is called now."""
        return renames(self._workspace, self._base.lock if self._base else None)

    @cached_property
    def tried(self) -> dict[Condition, list[Tried]]:
        return every_version(self._workspace, self.heirs)

    def current(self, condition: Condition) -> Tried | None:
        stage = self._workspace.plan.decisions[condition]
        return next((version for version in self.tried[condition] if version.stage == stage), None)

    def earlier(self, condition: Condition) -> list[Tried]:
        current = self.current(condition)
        return [version for version in self.tried[condition] if current and version is not current]

    def load(self) -> None:
        """Must run before anything is scored, since all versions share one numbering of units."""
        for condition in self._workspace.plan.decisions:
            self._warehouse.add_earlier(condition, self._read(condition))

    def _read(self, condition: Condition) -> Iterator[tuple[int, pa.Table, list[str]]]:
        for version in self.earlier(condition):
            with suppress(RunError):  # the evidence gate says so, and a rule has no value
                rows = self._workspace.table(version.stage, "decisions")
                self.loaded.add(version.stage)
                yield version.number, rows, version.protocol.datasets[version.stage.dataset].labels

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
        having = (
            key
            for key in self._workspace.plan.decisions
            if key in self.tracked or self.earlier(key)
        )
        for condition in filter(self.current, having):
            self._warehouse.publish("versions", self._rows(condition))
            self._warehouse.publish("version_scores", self._scores(condition))

    def at_base(self, condition: Condition) -> Tried | None:
        """The version at the --against commit. One that was only planned there does not count."""
        if not (self._base and self._base.lock.versions):
            return None
        recorded = self._base.manifest.records_of
        versions = [version for version in self.tried[condition] if recorded(version.stage)]
        latest = versions[-1] if versions else None
        return next(
            (version for version in versions if version.stage in self._planned_at_base), latest
        )

    @cached_property
    def _planned_at_base(self) -> set[Stage]:
        return (
            {*self._workspace.at(self._base.lock).plan.decisions.values()} if self._base else set()
        )

    def _previous(self, condition: Condition) -> Tried | None:
        """The version at --against, which may be the current one, or the last to meet its rules."""
        if (then := self.at_base(condition)) or condition not in self.tracked:
            return then
        return next(reversed(self._on_main(condition)), None)

    def _main_versions(self, condition: Condition) -> list[Tried]:
        """Those that main has had. Where git does not show that, those that met their rules."""
        history, current = self.tried[condition], self.current(condition)
        if not (self._base and (then := self.at_base(condition))):
            until = len(self._workspace.lock.entries) if current else -1
            others = accepted(self._workspace, self._scorer, history, until)
            return [version for version in others if version is not current]
        heads, hidden = self._base.past
        counted = [version for version in history if ever_counted(self._workspace, version)]
        positions = [version.position for version in counted]
        in_force = {counted[index - 1] for head in heads if (index := bisect(positions, head))}
        in_force.update([then], accepted(self._workspace, self._scorer, history, hidden))
        return [version for version in history if version in in_force]

    def rivals(self, condition: Condition, rule: str) -> list[Tried]:
        """The versions among which a rule's best is: main's, since the last that it waived."""
        versions, waivers = self._on_main(condition), self._workspace.lock.waivers
        waived = {name for waiver in waivers if waiver.rule == rule for name in waiver.fingerprints}
        starts = (at for at, version in enumerate(versions) if version.stage.fingerprint in waived)
        return versions[max(starts, default=0) :]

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
            for target in history_targets(self._workspace.protocol, condition):
                number = None if version is current else version.number
                if (score := self._scorer.score(replace(target, version=number))).n:
                    names = {"version": version.number, "metric": target.metric}
                    label = {"label": next(iter(target.labels), None)}
                    yield condition._asdict() | names | label | score.row()
