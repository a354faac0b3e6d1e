"""What a study planned and what came out, in sentences. A difference is a lead only past chance."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from math import isclose

from studylock.pipeline.scores.pairs import Pair, why_incomparable
from studylock.pipeline.scores.targets import (
    Target,
    metric_of,
    named_positive,
    positive_label,
    slice_name,
)
from studylock.pipeline.scores.tracing.values import from_rows, of_two_scores
from studylock.reports.blocks import Cell, Number, Trace
from studylock.reports.material import Material, condition_of
from studylock.reports.sections.binary import positive_score
from studylock.reports.sections.comparisons import compared_pairs, earlier_difference, error_overlap
from studylock.reports.words import TESTS
from studylock.specs.about import About
from studylock.specs.analyses import Analysis, Differences, Scores
from studylock.specs.errors import some
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row

Sentence = list[Cell]
LEADING = 3  # past this, planned differences are counted first, and listed after the scores


class Findings:
    def __init__(self, material: Material, about: About) -> None:
        self._material, self._protocol, self._about = material, material.protocol, about
        self._parts = {name: part for part in material.parts for name in part.datasets}
        versions = material.workspace.lock.versions
        before = [version for version in versions if not version.decisions_existed] or versions
        self._first = before[-1]
        self._first_planned, self._planned = map(
            _confirmatory, (self._first.protocol, self._protocol)
        )
        differences = material.context.results.differences
        first = {(row["analysis"], row["dataset"]): row["metric"] for _, row in differences[::-1]}
        self._main = [
            (pair, row)
            for pair, row in differences
            if row["analysis"] in self._planned
            and row["metric"] == first[row["analysis"], row["dataset"]]
        ]
        """Of each planned comparison, its first metric."""

    @property
    def plan(self) -> str:
        said = f"Frozen as confirmatory: {self._in_words(self._first_planned) or 'nothing'}."
        if self._first_planned == self._planned:
            return said
        return (
            f"{said} After the results, that became: {self._in_words(self._planned) or 'nothing'}."
        )

    def _in_words(self, analyses: dict[str, Analysis]) -> str:
        parts = []
        for spec in analyses.values():
            if isinstance(spec, Scores):
                parts.append(f"each model's {self._metrics(spec.metrics)}{_narrowed(spec)}")
            elif isinstance(spec, Differences):
                pairs = " and ".join(f"{first} against {second}" for first, second in spec.pairs)
                pairs = pairs if len(spec.pairs) < 3 else f"{len(spec.pairs):,} pairs of models"
                test = f", by the {TESTS.get(spec.test, spec.test)} test" if spec.test else ""
                parts.insert(0, f"{pairs}, in {self._metrics(spec.metrics)}{_narrowed(spec)}{test}")
            else:
                parts.append(f"the {spec.kind} of models")
        return "; ".join([*parts[:2], *[f"and {len(parts) - 2:,} more"] * bool(parts[2:])])

    def _as_first_planned(self) -> Iterator[Sentence]:
        """What the comparisons that were planned before the results gave, if that has changed."""
        then = copy(self)
        then._protocol = self._first.protocol  # whose level judges them
        level = then._protocol.scoring.level
        at_level = "" if level == self._protocol.scoring.level else f", at {level * 100:g}%"
        rows = self._material.warehouse.rows(
            f"FROM earlier_differences WHERE version = {self._first.number}"
        )
        first = {row["analysis"]: row["metric"] for row in rows[::-1]}
        planned = [
            row
            for row in rows
            if row["analysis"] in self._first_planned
            if row["metric"] == first[row["analysis"]]
        ]
        planned.sort(key=lambda row: bool(row["attribute"] or row["label"]))
        for row in planned[:LEADING]:
            difference, tested = earlier_difference(self._material, row)
            *start, end = then._sentence(*_sides(row), difference, tested.value if tested else None)
            yield [f"As first planned{at_level}: ", *start, *_test(row, tested), end]
        if len(planned) > LEADING:
            yield [f"History has {len(planned) - LEADING:,} more of the first plan's differences."]

    def sentences(self) -> list[Sentence]:
        main = self._main
        compared = [self._compared(pair, row) for pair, row in main]
        scores = [line for name in self._protocol.datasets for line in self._of_dataset(name)]
        scores = [*self._planned_slices(), *scores]
        if len(main) <= LEADING:
            return [*self._as_first_planned(), *compared, *scores]
        clear = sum(
            self._is_beyond_chance(self._difference(pair, row), _p_value(pair, row))
            for pair, row in main
        )
        verb = "is" if clear == 1 else "are"
        tally = f"Of {len(main):,} planned differences, {clear:,} {verb} beyond chance"
        if any(row["status"] == "post_hoc" for _, row in main):
            tally = f"Post hoc: of {len(main):,} differences, {clear:,} {verb} now beyond chance"
        return [
            *self._as_first_planned(),
            [tally + (". The others could be chance." if clear < len(main) else ".")],
            *scores,
            *compared,
        ]

    def _difference(self, pair: Pair, row: Row) -> Number:
        status = self._material.context.statuses.of(Pair(pair.target, pair.other))
        return self._material.number(row | {"status": status}, *pair.sides)

    def _metrics(self, names: list[str]) -> str:
        return some(map(self._material.in_words, names), 2)

    def _compared(self, pair: Pair, row: Row) -> Sentence:
        difference, p_value, tested = self._difference(pair, row), _p_value(pair, row), None
        if p_value is not None:
            tested = Number(p_value, pair, self._material.context.statuses.of(pair), n=row["n"])
        *start, end = self._sentence(pair.target, pair.sides[1], difference, p_value)
        is_post_hoc = "post_hoc" in (difference.status, tested and tested.status)
        return [*["Post hoc: "] * is_post_hoc, *start, *_test(row, tested), end]

    def _sentence(
        self, first: Target, second: Target, difference: Number, p_value: float | None = None
    ) -> Sentence:
        names = self._who(first.condition), self._who(second.condition)
        start = self._subject(first).removesuffix("is ") + f"minus that of {names[1]} is "
        return [start, difference, f": {self._verdict(first, names, difference, p_value)}."]

    def _verdict(
        self,
        target: Target,
        names: tuple[str, str],
        difference: Number,
        p_value: float | None = None,
    ) -> str:
        if difference.value is None:
            return "it cannot be worked out"
        if difference.value == 0:
            return "a tie"
        if p_value is None and (difference.low is None or difference.interval_problem):
            return "with no reliable interval, this could be chance"
        if not self._is_beyond_chance(difference, p_value):
            return "this could be chance"
        better = metric_of(self._protocol, target).better
        if better not in ("higher", "lower"):
            return "this is beyond chance"
        return f"{names[(difference.value > 0) != (better == 'higher')]} is better, beyond chance"

    def _is_beyond_chance(self, difference: Number, p_value: float | None = None) -> bool:
        """By the planned test, or else by the interval."""
        if p_value is not None:
            return p_value < round(1 - self._protocol.scoring.level, 12)
        low, high = difference.low, difference.high
        return (
            not difference.interval_problem
            and low is not None
            and high is not None
            and low * high > 0
        )

    def _planned_slices(self) -> Iterator[Sentence]:
        """A confirmatory score of one slice."""
        material = self._material
        specs = [
            spec
            for spec in self._planned.values()
            if isinstance(spec, Scores) and spec.where and not spec.by
        ]
        firsts = {(spec.metrics[0], tuple(sorted(spec.where or ()))) for spec in specs}
        for target in dict.fromkeys(material.context.results.named_slices() if specs else ()):
            if (target.metric, tuple(target.attributes)) in firsts and (
                score := material.number_of(target)
            ):
                yield [
                    self._subject(target),
                    score,
                    ".",
                ]

    def _of_dataset(self, name: str) -> Iterator[Sentence]:
        material = self._parts[name]
        conditions = material.conditions_on(name)
        planned = [
            metric
            for spec in self._planned.values()
            if isinstance(spec, Scores) and spec.is_whole and name in (spec.dataset or [name])
            for metric in spec.metrics
            if all(material.score(condition, metric) for condition in conditions)
            and metric_of(self._protocol, Target(conditions[0], metric)).better
            in ("higher", "lower")
        ]
        metric = [*planned, *material.headline(*conditions)][0]
        scores = {
            condition: score
            for condition in conditions
            if (score := material.score(condition, metric)) and score.value is not None
        }
        if not scores:
            return
        is_a_loss = metric_of(self._protocol, Target(conditions[0], metric)).better == "lower"
        ranked = sorted(
            scores, key=lambda condition: scores[condition].value or 0, reverse=not is_a_loss
        )
        yield self._ranking([Target(condition, metric) for condition in ranked], scores, is_a_loss)
        yield from self._positive_label(ranked[0])
        yield from self._fixed_and_broken(ranked)

    def _ranking(
        self, ranked: list[Target], scores: dict[Condition, Number], is_a_loss: bool
    ) -> Sentence:
        best, *others = ranked
        place, words = self._place(best), self._measure(best)
        if not others:
            return [
                self._subject(best),
                scores[best.condition],
                ".",
            ]
        second, ends = others[0], ("lowest", "highest") if is_a_loss else ("highest", "lowest")
        names = self._who(best.condition), self._who(second.condition)
        line: Sentence = [
            f"{place}the {words} is ",
            scores[best.condition],
            f" for {names[0]} and ",
            scores[second.condition],
            f" for {names[1]}",
        ]
        line.append(f", the two {ends[0]} of {len(ranked):,}." if others[1:] else ".")
        leading = self._main if len(self._main) <= LEADING else []
        is_said = any({*pair.sides} == {best, second} for pair, _ in leading)
        if not is_said and (difference := self._lead(best, second)):
            line += [
                " The difference is ",
                difference,
                f": {self._verdict(best, names, difference)}.",
            ]
        if others[1:]:
            worst = others[-1].condition
            line += [f" The {ends[1]} is ", scores[worst], f", for {self._who(worst)}."]
        return line

    def _lead(self, best: Target, second: Target) -> Number | None:
        """No analysis need have asked for it, so no view need have it."""
        material, pair = self._material, Pair(best, second)
        if why_incomparable(self._protocol, pair) or not (
            number := material.number_of(best, second)
        ):
            return None
        tracer = material.context.tracer
        if from_rows(tracer, pair):
            return number
        own, other = (material.estimate(side) or 0 for side in pair.sides)
        if not isclose(number.value or 0, own - other, abs_tol=1e-12):  # they lack different units
            return replace(number, pair=None)
        return replace(number, trace=Trace(str(pair), of_two_scores(pair), tracer.rows([pair])))

    def _positive_label(self, condition: Condition) -> Iterator[Sentence]:
        if (label := positive_label(self._protocol, condition.dataset)) is None:
            return
        precision, recall, area = (
            positive_score(self._material, condition, metric)
            for metric in ("precision", "recall", "roc_auc")
        )
        assumed = (
            ""
            if named_positive(self._protocol, condition.dataset)
            else " (taken as the positive one)"
        )
        start = f"For the label {label}{assumed}, {self._who(condition)} has a precision of "
        line: Sentence = [start, precision, " and a recall of ", recall]
        if area:
            line += [". Its ROC AUC is ", area]
        if area and recall and area.n != recall.n:
            line.append(f", on the {area.n:,} of {recall.n:,} units that have valid probabilities")
        yield [*line, "."]

    def _fixed_and_broken(self, ranked: list[Condition]) -> Iterator[Sentence]:
        pairs = [pair for pair in compared_pairs(self._material) if {*pair} <= {*ranked}]
        if len(pairs) != 1:
            return
        first, second = sorted(pairs[0], key=ranked.index)
        fixed = error_overlap(self._material, first, second, "errors_corrected")
        broken = error_overlap(self._material, first, second, "errors_introduced")
        if fixed and broken:
            start = f"Set against {self._who(second)}, {self._who(first)} fixes "
            yield [start, fixed, " units and breaks ", broken, "."]

    def _subject(self, target: Target) -> str:
        who = self._who(target.condition)
        return f"{self._place(target)}the {self._measure(target)} of {who} is "

    def _place(self, target: Target) -> str:
        dataset = self._about.title_of("datasets", target.condition.dataset)
        where = f" where {slice_name(target.where)}" if target.where else ""
        return f"On {dataset}{where}{f' in run {target.run}' if target.run else ''}, "

    def _measure(self, target: Target) -> str:
        words = self._parts.get(target.condition.dataset, self._material).in_words(target.metric)
        return f"{words} for {some(target.labels)}" if target.labels else words

    def _who(self, condition: Condition) -> str:
        model = self._about.title_of("models", condition.model)
        if condition.name == condition.model:
            return model
        return f"{model} with {self._about.title_of('representations', condition.representation)}"


def _confirmatory(protocol: Protocol) -> dict[str, Analysis]:
    return {name: spec for name, spec in protocol.analyses.items() if spec.status == "confirmatory"}


def _narrowed(spec: Scores | Differences) -> str:
    where = tuple((name, tuple(values)) for name, values in (spec.where or {}).items())
    return (f" where {slice_name(where)}" if where else "") + (
        f" for each {spec.by}" if spec.by else ""
    )


def _sides(row: Row) -> tuple[Target, Target]:
    """Of a row of `earlier_differences`."""
    where = ((row["attribute"], (row["value"],)),) if row["attribute"] else ()
    labels = (row["label"],) if row["label"] else ()
    target = Target(condition_of(row), row["metric"], labels=labels, run=row["run"], where=where)
    return target, replace(target, condition=condition_of(row, "minus_"))


def _p_value(pair: Pair, row: Row) -> float | None:
    value: float | None = row["adjusted_p_value" if pair.family else "p_value"]
    return value


def _test(row: Row, p_value: Number | None) -> Sentence:
    if not p_value:
        return []
    adjusted = "" if row["adjusted_p_value"] is None else "adjusted "
    return [f" ({adjusted}{TESTS.get(row['test'], row['test'])} p = ", p_value, ")"]
