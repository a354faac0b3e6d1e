"""The one definition of a number's rows. The report, `explain` and findings all use it."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial

from studylock.pipeline.metrics.sql import EVERY, AnyOf, among, share
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, run_count
from studylock.pipeline.scores.tracing.rows import Relation, Selection, joined, numbered
from studylock.pipeline.scores.tracing.sides import SideSql, in_slice
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import literal, matching

CONDITION = Condition._fields
UNIT = ("unit", "run", "subject", "truth")
CHOICE = ("choice", "correct", "argmax", "confidence")
DECISIONS = Relation(
    "decisions", (*CONDITION, *UNIT, *CHOICE, "prediction", "score", "vector_problem")
)
EARLIER = Relation(
    "earlier_decisions", (*CONDITION, "version", *UNIT, "choice", "correct", "prediction", "score")
)
CHANGED = ("earlier_choice", "choice", "earlier_prediction", "prediction", "earlier_score", "score")
CHANGES = Relation("changes", (*CONDITION, "version", *UNIT, *CHANGED, "direction"))
_TRUTHS = "SELECT DISTINCT dataset, model, representation, unit::TEXT AS unit"
RELABELLED = Relation(
    f"""(FROM ({_TRUTHS}, try_cast(truth AS answer) AS truth FROM decisions)
    JOIN ({_TRUTHS}, version, try_cast(truth AS answer) AS earlier_truth FROM earlier_decisions)
    USING (dataset, model, representation, unit) WHERE truth <> earlier_truth)""",
    (*CONDITION, "version", "unit", "earlier_truth", "truth"),
)
UNITS = Relation("units", ("dataset", "unit", "subject", "truth"))


class Tracer:
    def __init__(self, protocol: Protocol, ids: Ids) -> None:
        self.protocol, self.ids = protocol, ids
        self.side = lru_cache(16)(partial(SideSql, protocol, ids))
        self._cached_selections = lru_cache(16)(self._selections)

    def rows(self, pairs: Iterable[Pair]) -> tuple[Selection, ...]:
        return joined(selection for pair in pairs for selection in self._cached_selections(pair))

    def changes(self, pair: Pair, direction: str | None = None) -> Selection:
        """The answers that differ between a number's version and an earlier one."""
        side, labels = self.side(pair.target), pair.target.labels
        filters = [
            *side.condition,
            numbered("version", int(pair.sides[1].version or 0)),
            *side.units,
        ]
        if pair.target.run:
            filters.append(among("run", pair.target.run))
        if direction:
            filters.append(among("direction", direction))
        columns = ("truth", "choice", "earlier_choice")
        any_of: AnyOf = EVERY
        if labels and self.protocol.task(pair.target.condition.dataset).has_choices:
            any_of = [(among(column, *labels),) for column in columns]
        return Selection.of(CHANGES, filters, any_of)

    def relabelled(self, condition: Condition, version: int) -> Selection:
        """The units whose truth was another in an earlier version."""
        own = [among(key, name) for key, name in condition._asdict().items()]
        return Selection.of(RELABELLED, [*own, numbered("version", version)])

    def worst(self, condition: Condition, most: int) -> Relation:
        """The answers of least merit, each with its `place` among them."""
        answer = self.protocol.task(condition.dataset).answer
        order = "ORDER BY merit, unit::TEXT, run"
        tests = f"{matching(**condition._asdict())} AND in_benchmark AND {answer} IS NOT NULL"
        return DECISIONS._replace(
            sql=f"(SELECT *, row_number() OVER ({order}) AS place "
            f"FROM (FROM decisions WHERE {tests} {order} LIMIT {most}))"
        )

    def is_side_by_side(self, pair: Pair) -> bool:
        """Whether each row of one side has its own row of the other."""
        if not (pair.other and pair.is_paired and pair.target.condition.model):
            return False
        repeated = (side.condition for side in pair.sides if self.runs(side) > 1)
        runs = {frozenset(self.protocol.runs(condition)) for condition in repeated}
        fusions = {side.condition if side.weight is not None else None for side in pair.sides}
        return len(runs) < 2 and len(fusions) < 2 and not pair.is_over_time

    def runs(self, target: Target) -> int:
        return run_count(self.protocol, target)

    def other_side(self, target: Target) -> SideSql:
        """Beside the first side's row. Both sides of a fusion are mixed from the same row."""
        return self.side(target, "other_" if target.weight is None else "")

    def _selections(self, pair: Pair) -> list[Selection]:
        if pair.other and self.is_side_by_side(pair):
            return [self._both(pair.target, pair.other)]
        return [self._one(side) for side in pair.sides]

    def _one(self, target: Target) -> Selection:
        side = self.side(target)
        per, filters = side.metric.sql_per, side.units + side.usable
        if not target.condition.model:
            return self._of_dataset(side)
        counted = EVERY if side.metric.compares else side.counted()
        if target.weight is not None:
            return Selection.of(self._fused(side), filters, EVERY if per else counted)
        if target.version:
            version = numbered("version", int(target.version))
            return Selection.of(EARLIER, [*side.condition, version, *side.units])
        if not per:
            return Selection.of(DECISIONS, side.condition + filters, counted)
        keys = tuple(dict.fromkeys([*CONDITION, "run", per]))
        shares = {"accuracy": side.columns.correct} if side.metric.sql_rows else {}
        source = _grouped(Selection.of(DECISIONS, filters), keys, "decisions", shares)
        return Selection.of(source, side.condition, counted)

    def _of_dataset(self, side: SideSql) -> Selection:
        sliced = in_slice(side.target.where)
        if per := side.metric.sql_per:
            source = _grouped(Selection.of(UNITS, sliced), ("dataset", per), "units", {})
            return Selection.of(source, side.condition)
        return Selection.of(UNITS, side.condition + sliced, side.counted())

    def _both(self, target: Target, other: Target) -> Selection:
        first, second = self.side(target), self.other_side(other)
        per, filters = first.metric.sql_per, first.units + first.usable + second.usable
        if first.metric.compares:
            counted = first.counted(second)
        else:
            counted = first.counted() if per else first.counted() + second.counted()
        if target.weight is not None:
            source = self._fused(first)
        else:
            tests = filters if per else [*filters, *(test for option in counted for test in option)]
            used = " ".join([second.columns.correct, *(test.sql for test in tests)])
            by_run = self.runs(target) > 1 and self.runs(other) > 1
            source = self._beside(target, target.condition, other.condition, by_run, used)
        if not (per and first.metric.sql_rows):
            return Selection.of(source, filters, counted)
        keys = ("dataset", "run", *{*source.columns} & {"other_run"}, per)
        shares = {"accuracy": first.columns.correct, "other_accuracy": second.columns.correct}
        source = _grouped(Selection.of(source, filters), keys, "decisions", shares)
        return Selection.of(source, [], counted)

    def _fused(self, side: SideSql) -> Relation:
        base, other = self.protocol.fused[side.target.condition]
        by_run = bool(self.protocol.runs(base))
        both_valid = ["a.probabilities_valid", "b.probabilities_valid"]
        parts = self._beside(side.target, base, other, by_run, "other_probabilities", *both_valid)
        after_truth = parts.columns.index("truth") + 1
        return Relation(
            f"(SELECT *, {side.columns.answer} AS fused_choice FROM {parts.sql})",
            (*parts.columns[:after_truth], "fused_choice", *parts.columns[after_truth:]),
        )

    def _beside(
        self,
        target: Target,
        first: Condition,
        second: Condition,
        by_run: bool,
        used: str,
        *tests: str,
    ) -> Relation:
        """Each decision of `first`, with the columns of `second`'s that are shown or `used`."""
        runs = ["run"] if self.protocol.runs(second) and not by_run else []
        task = self.protocol.task(first.dataset)
        answers = dict.fromkeys([*(CHOICE if task.has_choices else ()), task.answer])
        merit = [] if task.has_choices else ["merit"]
        unquoted = re.sub("'[^']*'", "", used)
        columns = dict.fromkeys([*runs, *answers, *merit, *re.findall(r"\bother_(\w+)", unquoted)])
        select = ", ".join(f"b.{column} AS other_{column}" for column in columns)
        where = [f"a.dataset = {literal(first.dataset)}"]
        for alias, condition in ("a", first), ("b", second):
            where += (
                f"{alias}.{key} = {literal(getattr(condition, key))}" for key in CONDITION[1:]
            )
        if by_run:
            where.append("a.run = b.run")
        if target.scope != "population":
            where.append("a.in_benchmark")
        shown = ["dataset", "unit", "run", *(f"other_{run}" for run in runs), "subject", "truth"]
        shown += (column for answer in answers for column in (answer, f"other_{answer}"))
        return Relation(
            f"(SELECT a.*, {select} FROM decisions AS a JOIN decisions AS b USING (dataset, unit) "
            f"WHERE {' AND '.join([*where, *tests])})",
            tuple(shown),
        )


def _grouped(rows: Selection, keys: tuple[str, ...], noun: str, shares: dict[str, str]) -> Relation:
    parts = [*keys, f"count(*) AS {noun}"]
    parts += (f"{share(test)} AS {name}" for name, test in shares.items())
    return Relation(
        f"(SELECT {', '.join(parts)} {rows.clause} GROUP BY ALL)", (*keys, noun, *shares)
    )
