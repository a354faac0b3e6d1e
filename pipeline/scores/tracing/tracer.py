"""The one definition of a number's rows. The report, `explain` and findings all use it."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, run_count
from studylock.pipeline.scores.tracing.rows import (
    EVERY,
    Either,
    Relation,
    Selection,
    among,
    fails,
    holds,
    joined,
    numbered,
)
from studylock.pipeline.scores.tracing.sides import SideSql, in_slice
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import literal

CONDITION = ("dataset", "model", "representation")
ANSWER = ("unit", "run", "subject", "truth", "choice", "correct")
DECISIONS = Relation(
    "decisions", (*CONDITION, *ANSWER, "argmax", "confidence", "score", "vector_problem")
)
EARLIER = Relation("earlier_decisions", (*CONDITION, "version", *ANSWER, "score"))
CHANGES = Relation(
    "changes", (*CONDITION, "version", *ANSWER[:4], "earlier_choice", "choice", "direction")
)
UNITS = Relation("units", ("dataset", "unit", "subject", "truth"))
BESIDE = ("choice", "correct", "argmax", "confidence")
OVERLAPS = {
    "errors_corrected": (holds, fails),
    "errors_introduced": (fails, holds),
    "errors_shared": (fails, fails),
}
OF_SUBJECTS = {
    "subjects_perfect": "accuracy = 1",
    "subjects_gained": "accuracy > other_accuracy",
    "subjects_lost": "accuracy < other_accuracy",
}


class Tracer:
    def __init__(self, protocol: Protocol, ids: Ids) -> None:
        self.protocol = protocol
        self.side = lru_cache(16)(partial(SideSql, protocol, ids))
        self._of = lru_cache(16)(self._selections)

    def rows(self, pairs: Iterable[Pair]) -> tuple[Selection, ...]:
        return joined(each for pair in pairs for each in self._of(pair))

    def changes(self, pair: Pair, direction: str | None = None) -> Selection:
        """The answers that differ between a number's version and an earlier one."""
        own, labels = self.side(pair.target), pair.target.labels
        filters = [*own.condition, numbered("version", int(pair.sides[1].version or 0)), *own.units]
        filters += [among("run", pair.target.run)] if pair.target.run else []
        filters += [among("direction", direction)] if direction else []
        about = ("truth", "choice", "earlier_choice")
        either: Either = [(among(each, *labels),) for each in about] if labels else EVERY
        return Selection.of(CHANGES, filters, either)

    def is_side_by_side(self, pair: Pair) -> bool:
        """Whether each row of one side has its own row of the other."""
        if not (pair.other and pair.is_paired and pair.target.condition.model):
            return False
        runs = {frozenset(self.protocol.runs(t.condition)) for t in pair.sides if self.runs(t) > 1}
        mixed = {t.condition if t.weight is not None else None for t in pair.sides}
        return len(runs) < 2 and len(mixed) < 2 and not pair.is_over_time

    def runs(self, target: Target) -> int:
        return run_count(self.protocol, target)

    def _selections(self, pair: Pair) -> list[Selection]:
        if pair.other and self.is_side_by_side(pair):
            return [self._both(pair.target, pair.other)]
        return [self._one(each) for each in pair.sides]

    def _one(self, target: Target) -> Selection:
        own = self.side(target)
        name, filters = own.convention.metric, own.units + own.usable
        if not target.condition.model:
            return self._of_dataset(own)
        if target.weight is not None:
            return Selection.of(self._fused(own), filters, own.counted)
        if target.version:
            version = numbered("version", int(target.version))
            return Selection.of(EARLIER, [*own.condition, version, *own.units])
        if name == "runs":
            source = _grouped(Selection.of(DECISIONS, filters), (*CONDITION, "run"))
            return Selection.of(source, own.condition)
        if name in OF_SUBJECTS:
            keys = (*CONDITION, "run", "subject")
            source = _grouped(Selection.of(DECISIONS, filters), keys, accuracy=own.right)
            return Selection.of(source, [*own.condition, holds(OF_SUBJECTS[name])])
        return Selection.of(DECISIONS, own.condition + filters, own.counted)

    def _of_dataset(self, own: SideSql) -> Selection:
        name, sliced = own.convention.metric, in_slice(own.target.where)
        if key := {"subjects": "subject", "labels": "truth"}.get(name):
            source = _grouped(Selection.of(UNITS, sliced), ("dataset", key), "units")
            return Selection.of(source, own.condition)
        benchmark = [holds("in_benchmark")] * (name == "benchmark_units")
        return Selection.of(UNITS, own.condition + sliced + benchmark)

    def _both(self, first: Target, second: Target) -> Selection:
        fused = first.weight is not None
        ours, theirs = self.side(first), self.side(second, "other_" * (not fused))
        name, filters = ours.convention.metric, ours.units + ours.usable + theirs.usable
        either = ours.counted + theirs.counted
        if name in OVERLAPS:
            here, there = OVERLAPS[name]
            either = [(here(ours.right), there(theirs.right))]
        used = " ".join([theirs.right, *(f.sql for each in (filters, *either) for f in each)])
        by_run = self.runs(first) > 1 and self.runs(second) > 1
        source = (
            self._fused(ours)
            if fused
            else self._beside(first, first.condition, second.condition, by_run, used)
        )
        if name not in OF_SUBJECTS:
            return Selection.of(source, filters, either)
        keys = ("dataset", "run", *{*source.columns} & {"other_run"}, "subject")
        rights = {"accuracy": ours.right, "other_accuracy": theirs.right}
        source = _grouped(Selection.of(source, filters), keys, "decisions", **rights)
        return Selection.of(source, [holds(OF_SUBJECTS[name])])

    def _fused(self, own: SideSql) -> Relation:
        base, other = self.protocol.fused[own.target.condition]
        by_run = bool(self.protocol.runs(base))
        both_valid = ["a.probabilities_valid", "b.probabilities_valid"]
        return self._beside(own.target, base, other, by_run, "other_probabilities", *both_valid)

    def _beside(
        self, target: Target, a: Condition, b: Condition, by_run: bool, used: str, *tests: str
    ) -> Relation:
        """Each decision of `a`, with those columns of `b`'s that are shown or `used`."""
        runs = ["run"] * bool(self.protocol.runs(b) and not by_run)
        unquoted = re.sub("'[^']*'", "", used)
        columns = dict.fromkeys([*runs, *BESIDE, *re.findall(r"\bother_(\w+)", unquoted)])
        select = ", ".join(f"b.{each} AS other_{each}" for each in columns)
        where = [f"a.dataset = {literal(a.dataset)}"]
        for side, each in ("a", a), ("b", b):
            where += (f"{side}.{key} = {literal(getattr(each, key))}" for key in CONDITION[1:])
        where += ["a.run = b.run"] * by_run + ["a.in_benchmark"] * (target.scope != "population")
        beside = (each for name in BESIDE for each in (name, f"other_{name}"))
        return Relation(
            f"(SELECT a.*, {select} FROM decisions AS a JOIN decisions AS b USING (dataset, unit) "
            f"WHERE {' AND '.join([*where, *tests])})",
            ("dataset", *ANSWER[:2], *(f"other_{each}" for each in runs), *ANSWER[2:4], *beside),
        )


def _grouped(
    rows: Selection, keys: tuple[str, ...], noun: str = "decisions", **shares: str
) -> Relation:
    parts = [
        *keys,
        f"count(*) AS {noun}",
        *(f"avg({v}::INTEGER) AS {k}" for k, v in shares.items()),
    ]
    return Relation(
        f"(SELECT {', '.join(parts)} {rows.clause} GROUP BY ALL)", (*keys, noun, *shares)
    )
