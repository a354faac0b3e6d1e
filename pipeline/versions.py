"""The versions of a condition's decisions, and which of them is the previous one."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

from studylock.pipeline.baseline import Baseline
from studylock.pipeline.scoring.pairs import Pair
from studylock.pipeline.scoring.planned import compared
from studylock.pipeline.scoring.results import Results
from studylock.pipeline.scoring.targets import NoSuchNumber, Target, metric_of
from studylock.pipeline.scoring.thresholds import held
from studylock.pipeline.workspace import Workspace
from studylock.specs.analyses import ThresholdRule
from studylock.specs.errors import InputError, RunError
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import rows_of


@dataclass(frozen=True, eq=False)
class Tried:
    """One version."""

    number: int
    stage: Stage
    position: int
    """Of the lock's entry at which it came."""
    at: str
    protocol: Protocol


class Versions:
    def __init__(
        self, workspace: Workspace, warehouse: Warehouse, results: Results, base: Baseline | None
    ) -> None:
        self._workspace, self._warehouse, self._results = workspace, warehouse, results
        self._base, self.previous = base, cache(self._previous)
        self._units = cache(self._count_units)
        protocol = workspace.protocol
        self.tracked = [
            condition
            for condition, stage in workspace.plan.decisions.items()
            if protocol.models[condition.model].is_tracked or stage.origin
        ]

    @cached_property
    def tried(self) -> dict[Condition, list[Tried]]:
        """In the order in which they came."""
        workspace, lock, found = self._workspace, self._workspace.lock, defaultdict(list)
        for stage in (*workspace.superseded, *workspace.plan.decisions.values()):
            record, seal = workspace.manifest.record_of(stage), lock.seals.get(stage.fingerprint)
            if stage.kind == "decisions" and record and lock.version_at(record.lock):
                entry = seal.id if seal else record.lock
                found[stage.condition].append((lock.ancestry.positions[entry], record.at, stage))
        return {
            condition: [
                Tried(number, stage, position, at, self._protocol_at(position))
                for number, (position, at, stage) in enumerate(
                    sorted(found[condition], key=lambda each: each[0]), 1
                )
            ]
            for condition in workspace.plan.decisions
        }

    def _protocol_at(self, position: int) -> Protocol:
        lock = self._workspace.lock
        version = lock.version_at(lock.entries[position].id)
        return version.protocol if version else self._workspace.protocol

    def current(self, condition: Condition) -> Tried | None:
        stage = self._workspace.plan.decisions[condition]
        return next((each for each in self.tried[condition] if each.stage == stage), None)

    def earlier(self, condition: Condition) -> list[Tried]:
        current = self.current(condition)
        return [each for each in self.tried[condition] if current and each is not current]

    def load(self) -> None:
        """Before anything is scored, since all versions share one numbering of units."""
        for condition in self._workspace.plan.decisions:
            for each in self.earlier(condition):
                with suppress(RunError):  # the evidence gate says so, and a rule has no value
                    rows = self._workspace.table(each.stage, "decisions")
                    labels = each.protocol.datasets[condition.dataset].labels
                    self._warehouse.add_earlier(condition, each.number, rows, labels)

    def publish(self) -> None:
        for condition in filter(self.current, self.tracked):
            self._warehouse.publish("versions", self._rows(condition))
            self._warehouse.publish("version_scores", self._scores(condition))

    def at_base(self, condition: Condition) -> Tried | None:
        """The last that was recorded at --against. A stage that was only planned there is none."""
        if not (self._base and self._base.lock.versions):
            return None
        there = [each for each in self.tried[condition] if each.stage.fingerprint in self._recorded]
        planned = self._planned_at_base.get(condition)
        return next((each for each in there if each.stage == planned), there[-1] if there else None)

    @cached_property
    def _recorded(self) -> set[str]:
        records = self._base.commit.manifest(self._base.home).records if self._base else []
        return {each.fingerprint for each in records}

    @cached_property
    def _planned_at_base(self) -> dict[Condition, Stage]:
        return self._workspace.at(self._base.lock).plan.decisions if self._base else {}

    def _previous(self, condition: Condition) -> Tried | None:
        """That of --against, which may be the current one. Or else the last that met its rules."""
        if (then := self.at_base(condition)) or condition not in self.tracked:
            return then
        kept = None
        for each in filter(self._ever_counted, self.earlier(condition)):
            if kept is None or any(self._met(p, condition, each, kept) for p in self._terms(each)):
                kept = each
        return kept

    @cached_property
    def replaced(self) -> dict[Condition, Tried]:
        """The previous version of each condition that has moved on from it."""
        found = {each: self.previous(each) for each in self._workspace.plan.decisions}
        return {c: each for c, each in found.items() if each and each in self.earlier(c)}

    def _ever_counted(self, version: Tried) -> bool:
        """Of a branch's versions, only one that a merge left in force did."""
        lock, stage = self._workspace.lock, version.stage
        merge = next(
            (e for e in lock.entries[version.position :] if not e.replays), lock.entries[-1]
        )
        if merge is lock.entries[version.position]:
            return True
        return stage in self._workspace.at(lock.until(merge.id)).plan.decisions.values()

    def followed(self, condition: Condition) -> list[Target]:
        """The main scores, and the others of the whole condition that a rule is about."""
        protocol, found = self._workspace.protocol, self._results.main_targets(condition)
        for rule in (each for each in protocol.rules.values() if isinstance(each, ThresholdRule)):
            with suppress(NoSuchNumber):  # the rules gate says so
                own = (each.target for each in compared(protocol, rule))
                found += (each for each in own if each == Target(condition, each.metric))
        return [
            each
            for each in dict.fromkeys(found)
            if metric_of(protocol, each.metric).takes != "pair"
        ]

    def _terms(self, version: Tried) -> list[Protocol]:
        """Those in force while it was the current one."""
        assert version.stage.condition
        lock, later = self._workspace.lock, self.tried[version.stage.condition][version.number :]
        end = later[0].position if later else len(lock.entries)
        within = (
            v for v in lock.versions if version.position < lock.ancestry.positions[v.id] < end
        )
        return [version.protocol, *(each.protocol for each in within)]

    def _met(self, protocol: Protocol, condition: Condition, version: Tried, last: Tried) -> bool:
        scorer, now = self._results.scorer, self._workspace.protocol
        for rule in (each for each in protocol.rules.values() if isinstance(each, ThresholdRule)):
            with suppress(NoSuchNumber, InputError):  # it is about something that has since gone
                own = [each for each in compared(now, rule) if each.target.condition == condition]
                for pair in (each for one in own for each in self._results.settled(one)):
                    pair = between(pair, version, last)
                    # A slice or a run that came later says nothing of it.
                    there = all(len(scorer.samples.of(each)) for each in pair.sides)
                    if there and not held(scorer, rule, pair).holds:
                        return False
        return True

    def _count_units(self, condition: Condition) -> dict[int, tuple[int, int]]:
        """By version: its units, and those that it shares with the current one."""
        units, current = "SELECT DISTINCT unit, truth", self.current(condition)
        counts = self._warehouse.db.execute(
            f"""SELECT version, count(*), count(now.unit)
            FROM ({units}, version FROM {rows_of(condition, "earlier_decisions")}
                  UNION ALL {units}, ? FROM {rows_of(condition)}) AS own
            LEFT JOIN ({units} FROM {rows_of(condition)}) AS now USING (unit, truth) GROUP BY 1""",
            [current.number if current else 0],
        ).fetchall()
        return {version: (own, shared) for version, own, shared in counts}

    def units(self, condition: Condition, version: int) -> tuple[int, int, int]:
        """How many it shares with the current version, how many that has, and how many it has."""
        counts, current = self._units(condition), self.current(condition)
        own, shared = counts.get(version, (0, 0))
        return shared, counts.get(current.number if current else 0, (0, 0))[0], own

    def columns(self, condition: Condition) -> str:
        """Those of the view `changes` that say what became of a unit."""
        protocol = self._workspace.protocol
        graded = protocol.datasets[condition.dataset].is_graded
        answers = "earlier_score, score" if graded else "truth, earlier_choice, choice"
        return f"unit, {'run, ' * bool(protocol.runs(condition))}{answers}"

    def _rows(self, condition: Condition) -> Iterator[Row]:
        current, previous = self.current(condition), self.previous(condition)
        for each in self.tried[condition]:
            shared, _, own = self.units(condition, each.number)
            yield condition._asdict() | {
                "version": each.number,
                "recorded_at": each.at,
                "units": own,
                "shared_units": shared,
                "is_current": each is current,
                "is_previous": each is previous,
            }

    def _scores(self, condition: Condition) -> Iterator[Row]:
        current = self.current(condition)
        for each in self.tried[condition]:
            for target in self.followed(condition):
                own = target if each is current else replace(target, version=each.number)
                if (score := self._results.scorer.score(own)).n:
                    names = {"version": each.number, "metric": target.metric}
                    yield condition._asdict() | names | score.row()


def between(pair: Pair, version: Tried | None, previous: Tried) -> Pair:
    """A rule's number for one version, by default the current one, and its previous one."""
    own, number = pair.target.condition, version.number if version else None
    target, *other = (
        replace(side, version=previous.number if side.version else number)
        if side.condition == own
        else side
        for side in pair.sides
    )
    return pair._replace(target=target, other=next(iter(other), None))
