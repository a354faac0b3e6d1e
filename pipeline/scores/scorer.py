"""Any number that a target, or a pair of them, names: a study's samples, handed to the engine."""

from dataclasses import replace
from functools import cache

import numpy as np

from studylock.pipeline.scores.pairs import Pair, has_interval
from studylock.pipeline.scores.planned import family_of
from studylock.pipeline.scores.samples import Samples
from studylock.pipeline.scores.targets import (
    Target,
    convention_of,
    metric_of,
    metric_under,
    sources,
    task_metric,
)
from studylock.pipeline.stats import significance, stated_intervals
from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.intervals import Interval, intervals
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.operations import combined
from studylock.pipeline.stats.sample import Sample, aligned
from studylock.pipeline.stats.score import (
    Score,
    estimate,
    estimate_of_two,
    mean_among,
    over_units,
    part_by_part,
)
from studylock.pipeline.stats.sums import CHUNK_VALUES
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import StatedInterval
from studylock.specs.scoring import Convention

UNDEFINED = "it is undefined here, as for a label with no unit, equal truths or weights of 0"
OTHER_FOLDS = "its sides have different units in that fold"


class Scorer:
    """A `convention` that a method is given takes the protocol's place, to try an alternative."""

    def __init__(self, protocol: Protocol, samples: Samples) -> None:
        self.protocol, self.samples = protocol, samples
        self.convention = cache(lambda target: convention_of(protocol, target))
        self._estimate = cache(self._compute)
        self._tested = cache(self._test)
        self._adjusted = cache(self._adjust)
        self._intervals: dict[tuple[Pair, Convention], Interval] = {}

    def score(
        self,
        number: Target | Pair,
        interval: bool | StatedInterval = True,
        convention: Convention | None = None,
    ) -> Score:
        pair = number if isinstance(number, Pair) else Pair(number)
        if pair.test:
            score = self._tested(pair._replace(family=None), convention)
            return replace(score, estimate=self._in_family(pair)) if pair.family else score
        pair = pair if pair.other else Pair(self.samples.simplest(pair.target))
        score = self._estimate(pair, convention)
        if not (interval and score.estimate is not None and has_interval(self.protocol, pair)):
            return score
        convention = convention or self.convention(pair.target)
        if isinstance(interval, StatedInterval):
            low, high, problem, leeway = self._stated(pair, convention, score, interval)
        else:
            if (pair, convention) not in self._intervals:
                self._add_intervals(pair, convention)
            low, high, problem, leeway = self._intervals[pair, convention]
        return replace(score, low=low, high=high, interval_problem=problem, leeway=leeway)

    def sample(self, target: Target, convention: Convention | None = None) -> Sample:
        """The decisions that a target's metric sees."""
        convention, sample = convention or self.convention(target), self.samples.of(target)
        dataset = target.condition.dataset
        metric = task_metric(self.protocol, dataset, convention.metric)
        named = {*target.labels, *(convention.label or ())}
        if not (metric and len(sample) and named <= set(sample.labels)):
            return sample.without_rows()
        return metric.rows(sample, convention)

    def bound(self, target: Target, convention: Convention | None = None) -> BoundMetric:
        convention, dataset = convention or self.convention(target), target.condition.dataset
        metric = metric_under(self.protocol, dataset, convention)
        named = convention.label if "label" in metric.conventions else target.labels
        labels = self.samples.labels(dataset)
        positions = [labels.index(label) for label in named or () if label in labels]
        return BoundMetric(metric, convention, positions)

    def shares_units(self, pair: Pair) -> bool:
        first, second = (self.samples.of(replace(side, run=None)).units for side in pair.sides)
        return bool(np.isin(first, second).any())

    def is_unchanged(self, pair: Pair) -> bool:
        """Whether both sides give the same answers, as far as the metric can tell them apart."""
        first, second = self._sides(pair, None)
        answer = self.protocol.task(pair.target.condition.dataset).answer
        for name in "units", answer, *self.bound(pair.target).metric.needs.columns:
            if not (first.has(name) and second.has(name)):
                return False
            values = getattr(first, name)
            if not np.array_equal(values, getattr(second, name), equal_nan=values.dtype == float):
                return False
        return True

    def has_other_folds(self, pair: Pair) -> bool:
        """Whether a unit of both sides is in its fold, or in any fold, on just one of them."""
        if not pair.is_paired:
            return False
        ours, theirs = (self.samples.of(replace(side, fold=None)) for side in pair.sides)
        shared = np.intersect1d(ours.units, theirs.units)
        folds = self.protocol.folds(pair.target.condition) or map(str, np.unique(ours.fold))
        for fold in [pair.target.fold] if pair.target.fold else folds:
            sides = [replace(side, fold=fold) for side in pair.sides]
            if fold not in (self.protocol.folds(sides[1].condition) or [fold]):
                return True
            first, second = (self.samples.of(side).units for side in sides)
            if np.isin(np.setxor1d(first, second), shared).any():
                return True
        return False

    def _sides(self, pair: Pair, convention: Convention | None) -> list[Sample]:
        samples = [self.sample(side, convention) for side in pair.sides]
        if not (pair.is_paired and all(map(len, samples))):
            return samples
        first, second = aligned(*samples)
        return [first, _grouped_like(first, second) if pair.is_over_time and len(first) else second]

    def _compute(self, pair: Pair, convention: Convention | None) -> Score:
        metrics = [self.bound(side, convention) for side in pair.sides]
        metric = metrics[0].metric
        if metric.of_dataset:
            sides = list(map(self._fact, pair.sides))
            if not (size := min(side.n for side in sides)):
                return Score()
            sides[0] = replace(sides[0], n=size)
        else:
            samples = self._sides(pair, convention)
            if not all(len(run) for sample in samples for run in sample.each_run):
                has_rows = all(len(self.samples.of(side)) for side in pair.sides)
                wants = has_rows and metric.needs.wants
                return Score(why_undefined=f"it needs {wants}" if wants else None)
            if pair.target.fold and self.has_other_folds(pair):
                return Score(why_undefined=OTHER_FOLDS)
            if metric.compares:
                sides = [estimate_of_two(metrics[0], *samples)]
            elif pair.target.is_pooled:
                sides = list(map(estimate, metrics, samples))
            else:
                parts = list(map(self.samples.parts, pair.sides, samples))
                if not all(parts):
                    return Score(why_undefined=f"one of its {pair.target.among} has no rows")
                sides = list(map(mean_among, metrics, samples, parts))
                if pair.target.among == "folds" and self.has_other_folds(pair):
                    sides = [replace(side, parts={}) for side in sides]  # so it has no spread
            if pair.target.among == "units":
                spread = over_units(metrics[0], samples, pair.operation) if pair.is_alike else None
                sides = [replace(side, parts={}, over_units=spread) for side in sides]
        missing = sum(map(self._missing, pair.sides))
        value = float(combined(pair.operation, *(side.estimate for side in sides)))
        return replace(
            sides[0],
            estimate=None if np.isnan(value) or (missing and metric.is_total) else value,
            why_undefined=UNDEFINED if np.isnan(value) else None,
            missing=missing,
            parts=part_by_part(sides, lambda values: combined(pair.operation, *values)),
        )

    def _fact(self, target: Target) -> Score:
        if not task_metric(self.protocol, target.condition.dataset, self.convention(target).metric):
            return Score()
        aggregate = str(self.bound(target).metric.of_dataset)
        value, size = self.samples.source.fact(target.condition.dataset, target.where, aggregate)
        return Score(value, n=size)

    def _missing(self, target: Target) -> int:
        """The decisions that a number leaves out, though the protocol does not say that it may."""
        metric, convention = metric_of(self.protocol, target), self.convention(target)
        if metric.needs.drops_invalid_vectors or target.weight is not None:
            conditions = sources(self.protocol, target.condition)
            return sum(self._lacking_vectors(target, condition) for condition in conditions)
        if metric.of_dataset or not metric.needs.lacks or metric.drops_failures(convention):
            return 0
        sample = self.samples.of(target)
        lacking = metric.needs.lacks(sample)
        if metric.needs.columns and self.protocol.models[target.condition.model].billing:
            lacking &= sample.answered  # a request that is turned away is not billed
        return int(lacking.sum())

    def _lacking_vectors(self, target: Target, condition: Condition) -> int:
        scope = target.scope if target.weight is None else "benchmark"
        sample = self.samples.of(replace(target, condition=condition, weight=None, scope=scope))
        allowed = self.protocol.models[condition.model].probabilities.max_invalid_share or 0
        lacking = int(np.count_nonzero(~sample.valid))
        return lacking if lacking and lacking / len(sample) > allowed else 0

    def _test(self, pair: Pair, convention: Convention | None) -> Score:
        difference = self._estimate(Pair(pair.target, pair.other), convention)
        if difference.estimate is None:
            return Score(why_undefined=difference.why_undefined)
        samples, bound = self._sides(pair, convention), self.bound(pair.target, convention)
        if pair.test == "permutation":
            p_value = significance.permutation(samples, bound, self.protocol.scoring)
        elif pair.test == "jackknife":
            p_value = significance.of_jackknife(samples, bound, self.protocol.scoring)
        elif Groups.of(samples).noun == "subject":  # which the protocol could not tell
            p_value = np.nan
        elif pair.test == "mcnemar":
            p_value = significance.mcnemar(*(sample.correct for sample in samples))
        else:
            p_value = significance.delong(*map(bound.weighted, samples))
        value = None if np.isnan(p_value) else p_value
        return Score(value, n=difference.n, missing=difference.missing)

    def _in_family(self, pair: Pair) -> float | None:
        first = family_of(self.protocol, pair)[0]._replace(family=pair.family)
        return self._adjusted(first).get(frozenset(pair.sides))

    def _adjust(self, first: Pair) -> dict[frozenset[Target], float | None]:
        """Each p-value of a family, by its two sides."""
        tests = {
            frozenset(pair.sides): pair
            for planned in family_of(self.protocol, first)
            for pair in self.samples.slices.each_slice(planned)
        }
        p_values = [self._tested(pair, None).estimate for pair in tests.values()]
        return dict(zip(tests, significance.holm(p_values), strict=True))

    def _stated(
        self, pair: Pair, convention: Convention, score: Score, stated: StatedInterval
    ) -> Interval:
        samples, bound = self._sides(pair, convention), self.bound(pair.target, convention)
        level = stated.level or self.protocol.scoring.level
        if stated.draws:
            return stated_intervals.of_other_draws(
                samples, bound, pair.operation, stated.draws, level
            )
        if stated.method == "delong":
            span = stated_intervals.of_delong(samples, bound, level)
        elif score.out_of:
            share = score.estimate or 0
            span = stated_intervals.of_proportion(stated.method, share, score.out_of, level)
        else:
            span = np.nan, np.nan
        return stated_intervals.of_independent_units(span, samples)

    def _add_intervals(self, pair: Pair, convention: Convention) -> None:
        conventions = self._sharing_a_pass(pair.target, convention)
        metrics = [self.bound(*item) for item in conventions.items()]
        samples, scoring = self._sides(pair, convention), self.protocol.scoring
        results = intervals(samples, metrics, scoring, pair.operation, pair.has_same_runs)
        for target, interval in zip(conventions, results, strict=True):
            other = pair.other and replace(pair.other, metric=target.metric, labels=target.labels)
            self._intervals[pair._replace(target=target, other=other), conventions[target]] = (
                interval
            )

    def _sharing_a_pass(self, target: Target, convention: Convention) -> dict[Target, Convention]:
        """Resampling is the expensive part, so numbers that tend to be asked together share it."""
        metric, dataset = self.bound(target).metric, target.condition.dataset
        if not metric.counts_labels:
            return {target: convention}
        headline = self.protocol.headline(dataset)
        if target.metric in headline and convention == self.convention(replace(target, labels=())):
            targets = (replace(target, metric=name) for name in headline)
            return {
                other: self.convention(other)
                for other in targets
                if self.bound(other).metric.stats is metric.stats
                and replace(self.convention(other), metric=convention.metric) == convention
            }
        if metric.labels != 1 or not metric.pools_subjects(convention):
            return {target: convention}
        labels = self.samples.labels(dataset)
        size = max(1, CHUNK_VALUES // self.protocol.scoring.bootstrap.replicates)
        start = labels.index(target.labels[0]) // size * size
        return {
            replace(target, labels=(label,)): convention for label in labels[start : start + size]
        }


def _grouped_like(now: Sample, then: Sample) -> Sample:
    """An earlier version of the same units, with the subjects and weights that they have now."""
    order = np.argsort(now.units)
    rows = order[np.searchsorted(now.units, then.units, sorter=order)]
    names = filter(now.has, ("cluster", "sample_weight"))
    columns = {name: getattr(now, name)[rows] for name in names}
    return replace(then, subjects=now.subjects).with_columns(**columns)
