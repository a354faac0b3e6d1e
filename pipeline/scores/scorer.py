"""Working out any number that a target, or a pair of them, names."""

from dataclasses import replace
from functools import cache
from statistics import fmean

import numpy as np

from studylock.pipeline.scores.pairs import Pair, has_interval
from studylock.pipeline.scores.planned import family_of
from studylock.pipeline.scores.samples import Samples, aligned
from studylock.pipeline.scores.slices import slice_sql
from studylock.pipeline.scores.targets import Slice, Target, convention_of, sources
from studylock.pipeline.stats import significance, stated_intervals
from studylock.pipeline.stats.counts import Counts, subject_counts
from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.intervals import Interval, intervals
from studylock.pipeline.stats.metric import AMOUNTS, metric
from studylock.pipeline.stats.operations import combined
from studylock.pipeline.stats.reweighing import CHUNK_VALUES, Side
from studylock.pipeline.stats.sample import NONE, Sample
from studylock.pipeline.stats.score import Score, run_by_run
from studylock.pipeline.stats.statistic import Statistic
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import StatedInterval
from studylock.specs.scoring import Convention
from studylock.warehouse.database import Warehouse
from studylock.warehouse.quoting import matching

HEADLINE = ("accuracy", "macro_f1")
# What a graded dataset has in place of labels gives these, the first only if all grades are 0 or 1.
OF_GRADES = (
    "accuracy",
    "correct",
    "errors",
    "agreement",
    "errors_corrected",
    "errors_introduced",
    "errors_shared",
)
OF_ROWS = ("decisions", "unanswered", "runs")


class Scorer:
    def __init__(self, protocol: Protocol, warehouse: Warehouse, samples: Samples) -> None:
        self.protocol, self._warehouse, self.samples = protocol, warehouse, samples
        self.convention = cache(lambda target: convention_of(protocol, target))
        self._estimate = cache(self._compute)
        self._tested = cache(self._test)
        self._adjusted = cache(self._adjust)
        self._facts = cache(self._count_facts)
        self._bounds: dict[tuple[Pair, Convention], Interval] = {}

    def score(
        self,
        number: Target | Pair,
        interval: bool | StatedInterval = True,
        convention: Convention | None = None,
    ) -> Score:
        """`convention` takes the place of the protocol's, for trying alternatives."""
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
            found = self._stated(pair, convention, score, interval)
        else:
            if (pair, convention) not in self._bounds:
                self._add_intervals(pair, convention)
            found = self._bounds[pair, convention]
        low, high, problem, leeway = found
        return replace(score, low=low, high=high, interval_problem=problem, leeway=leeway)

    def sample(self, target: Target, convention: Convention | None = None) -> Sample:
        """The decisions that a target's metric sees."""
        convention = convention or self.convention(target)
        sample, kind = self.samples.of(target), metric(convention.metric)
        model = self.protocol.models.get(target.condition.model)
        vectors = model.vectors if model else "full"
        thresholded = convention.threshold is not None
        binary = vectors == "full" and len(sample.labels) == 2
        unchoosable = (
            not binary if thresholded else convention.choice == "argmax" and vectors == "none"
        )
        unable = {
            "validity": vectors == "none",
            "vector": vectors != "full",
            "subject": sample.subjects is None or unchoosable,
            "choice": unchoosable,
        }
        if kind.needs == "score":
            return sample.take(np.full(len(sample), not np.isnan(sample.score).all()))
        if self.protocol.datasets[target.condition.dataset].is_graded:
            partly = ((sample.score > 0) & (sample.score < 1)).any()
            of_labels = kind.needs == "choice" and convention.metric not in (*OF_GRADES, *OF_ROWS)
            of_hits = kind.needs in ("choice", "subject") and convention.metric not in OF_ROWS
            unable[kind.needs] = unable.get(kind.needs) or of_labels or bool(of_hits and partly)
        if unable.get(kind.needs):
            return sample.take(np.zeros(len(sample), bool))
        if kind.needs in ("confidence", "vector"):
            return sample.take(sample.valid)
        if kind.needs in AMOUNTS:
            return sample.take(~np.isnan(getattr(sample, kind.needs)))
        if kind.needs == "validity":
            return sample
        sample = sample.choosing(convention)
        dropping = convention.failures == "dropped" and "failures" in kind.conventions
        return sample.take(sample.choice != NONE) if dropping else sample

    def shares_units(self, pair: Pair) -> bool:
        first, second = (self.samples.of(replace(each, run=None)).units for each in pair.sides)
        return bool(np.isin(first, second).any())

    def is_unchanged(self, pair: Pair) -> bool:
        """Whether both sides give the same answers, as far as the metric can tell them apart."""
        first, second = self._sides(pair, None)
        needs = self._statistic(pair.target, None).metric.needs
        told = {"confidence": ["confidence"], "vector": ["vectors"], "score": ["score"]}
        told |= {"validity": ["valid", "argmax"]}
        return all(
            np.array_equal(getattr(first, name), getattr(second, name), equal_nan=True)
            for name in ("units", "choice", *told.get(needs, []))
        )

    def _sides(self, pair: Pair, convention: Convention | None) -> list[Sample]:
        samples = [self.sample(each, convention) for each in pair.sides]
        samples = aligned(*samples) if pair.is_paired and all(map(len, samples)) else samples
        kinds = (self._statistic(each, convention).metric for each in pair.sides)
        return [s.as_one_run() if k.spans_runs else s for s, k in zip(samples, kinds, strict=True)]

    def _statistic(self, target: Target, convention: Convention | None) -> Statistic:
        labels = self.protocol.datasets[target.condition.dataset].labels
        return Statistic.of(convention or self.convention(target), target.labels, labels)

    def _compute(self, pair: Pair, convention: Convention | None) -> Score:
        statistics = [self._statistic(each, convention) for each in pair.sides]
        kind = statistics[0].metric
        if kind.takes == "dataset":
            facts = [self._facts(each.condition.dataset, each.where) for each in pair.sides]
            size = min(each["units"] for each in facts)
            sides = [Score(s(f), n=size) for s, f in zip(statistics, facts, strict=True) if size]
        else:
            samples = self._sides(pair, convention)
            if not all(len(run) for each in samples for run in each.each_run):
                return Score()
            sides = (
                [_of_both(statistics[0], *samples)]
                if kind.takes == "pair"
                else list(map(_of_one, statistics, samples))
            )
        if not sides:
            return Score()
        missing = sum(map(self._missing, pair.sides, statistics))
        estimate = float(combined(pair.operation, *(each.estimate for each in sides)))
        undefined = np.isnan(estimate) or (missing and kind is metric("cost_usd"))  # a total
        return replace(
            sides[0],
            estimate=None if undefined else estimate,
            missing=missing,
            by_run=run_by_run(sides, lambda values: combined(pair.operation, *values)),
        )

    def _missing(self, target: Target, statistic: Statistic) -> int:
        """The decisions that a number leaves out, though the protocol does not say that it may."""
        column = statistic.metric.needs
        selects = (column, statistic.metric.rests_on) == ("validity", "chosen")
        if column in ("confidence", "vector") or selects or target.weight is not None:
            conditions = sources(self.protocol, target.condition)
            return sum(self._lacking_vectors(target, condition) for condition in conditions)
        if column not in AMOUNTS:
            return 0
        sample = self.samples.of(target)
        absent = np.isnan(getattr(sample, column))
        if (model := self.protocol.models.get(target.condition.model)) and model.billing:
            absent &= sample.choice != NONE  # a request that is turned away is not billed
        return int(absent.sum())

    def _lacking_vectors(self, target: Target, condition: Condition) -> int:
        scope = target.scope if target.weight is None else "benchmark"
        sample = self.samples.of(replace(target, condition=condition, weight=None, scope=scope))
        allowed = self.protocol.models[condition.model].probabilities.max_invalid_share or 0
        lacking = int(np.count_nonzero(~sample.valid))
        return lacking if lacking and lacking / len(sample) > allowed else 0

    def _test(self, pair: Pair, convention: Convention | None) -> Score:
        difference = self._estimate(Pair(pair.target, pair.other), convention)
        if difference.estimate is None:
            return Score()
        samples, statistic = self._sides(pair, convention), self._statistic(pair.target, convention)
        if pair.test == "permutation":
            found = significance.permutation(samples, statistic, self.protocol.scoring)
        elif Groups.of(samples).noun == "subject":  # which the protocol could not tell
            found = np.nan
        elif pair.test == "mcnemar":
            found = significance.mcnemar(*samples)
        else:
            found = significance.delong(*map(statistic, samples))
        return Score(None if np.isnan(found) else found, n=difference.n, missing=difference.missing)

    def _in_family(self, pair: Pair) -> float | None:
        first = family_of(self.protocol, pair)[0]._replace(family=pair.family)
        return self._adjusted(first).get(frozenset(pair.sides))

    def _adjust(self, first: Pair) -> dict[frozenset[Target], float | None]:
        """Each p-value of a family, by its two sides."""
        planned = family_of(self.protocol, first)
        tests = {
            frozenset(p.sides): p for each in planned for p in self.samples.slices.settled(each)
        }
        raw = [self._tested(each, None).estimate for each in tests.values()]
        return dict(zip(tests, significance.holm(raw), strict=True))

    def _stated(
        self, pair: Pair, convention: Convention, score: Score, stated: StatedInterval
    ) -> Interval:
        samples, statistic = self._sides(pair, convention), self._statistic(pair.target, convention)
        level = stated.level or self.protocol.scoring.level
        if stated.draws:
            return stated_intervals.of_other_draws(
                samples, statistic, pair.operation, stated.draws, level
            )
        if stated.method == "delong":
            span = stated_intervals.of_delong(samples, statistic, level)
        elif score.out_of:
            share = score.estimate or 0
            span = stated_intervals.of_proportion(stated.method, share, score.out_of, level)
        else:
            span = np.nan, np.nan
        return stated_intervals.of_independent_units(span, samples)

    def _add_intervals(self, pair: Pair, convention: Convention) -> None:
        wanted = self._alongside(pair.target, convention)
        statistics = [self._statistic(*each) for each in wanted.items()]
        samples = self._sides(pair, convention)
        scoring = self.protocol.scoring
        found = intervals(samples, statistics, scoring, pair.operation, pair.has_same_runs)
        for (each, own), interval in zip(wanted.items(), found, strict=True):
            other = pair.other and replace(pair.other, metric=each.metric, labels=each.labels)
            self._bounds[pair._replace(target=each, other=other), own] = interval

    def _alongside(self, target: Target, convention: Convention) -> dict[Target, Convention]:
        """The draws are the dear part, so numbers that tend to be asked together share a pass."""
        kind = metric(convention.metric)
        if target.metric in HEADLINE and convention == self.convention(replace(target, labels=())):
            return {(t := replace(target, metric=name)): self.convention(t) for name in HEADLINE}
        if (kind.labels, kind.takes, convention.pooling) != (1, "counts", "pooled"):
            return {target: convention}
        labels = self.protocol.datasets[target.condition.dataset].labels
        size = max(1, CHUNK_VALUES // self.protocol.scoring.bootstrap.replicates)
        start = labels.index(target.labels[0]) // size * size
        return {
            replace(target, labels=(each,)): convention for each in labels[start : start + size]
        }

    def _count_facts(self, dataset: str, where: Slice) -> dict[str, int]:
        tests = " AND ".join([matching(dataset=dataset), *slice_sql(where)])
        return self._warehouse.rows(
            f"""SELECT count(*) AS units, count(*) FILTER (in_benchmark) AS benchmark_units,
                count(DISTINCT coalesce(subject, unit)) AS subjects, count(DISTINCT truth) AS labels
            FROM {"units" if where else "evidence.population"} WHERE {tests}"""
        )[0]


def _over_runs(sample: Sample, values: list[float], n: int, out_of: int | None = None) -> Score:
    by_run = dict(zip(sample.runs, values, strict=True)) if len(values) > 1 else {}
    return Score(fmean(values), n=n, by_run=by_run, out_of=out_of)


def _size(statistic: Statistic, sample: Sample) -> int:
    """Where runs lack different decisions, that of the smallest."""
    if statistic.metric.needs == "subject":
        return len(subject_counts(sample)[0])
    return int(np.bincount(sample.run).min()) if len(sample.runs) > 1 else len(sample)


def _of_one(statistic: Statistic, sample: Sample) -> Score:
    kind, size = statistic.metric, _size(statistic, sample)
    values, wholes = zip(*(_of_run(statistic, run) for run in sample.each_run), strict=True)
    whole = wholes[0] if len(set(wholes)) == 1 else None
    if kind.takes == "weights" and kind.is_proportion and whole is not None:
        size = whole
    return _over_runs(sample, list(values), size, whole)


def _of_run(statistic: Statistic, run: Sample) -> tuple[float, int]:
    """Its value, and how many decisions that is out of."""
    kind = statistic.metric
    if kind.takes == "weights":
        weighted = statistic(run)
        return float(weighted), weighted.size
    if kind.takes != "counts":
        return float(statistic(run)), len(run)
    if not statistic.is_pooled:
        groups = Groups.of([run])
        return float(Side.each(groups, [statistic])[0](groups.sizes[:, None])[0, 0]), len(run)
    counts = Counts.of(run)
    of_label = kind.labels and kind.is_proportion
    whole = getattr(counts, kind.rests_on)[statistic.labels[0]] if of_label else len(run)
    return float(statistic(counts)), int(whole)


def _of_both(statistic: Statistic, first: Sample, second: Sample) -> Score:
    """Run goes with run, and a single run with each of the other side's."""
    longer = max(first, second, key=lambda each: len(each.each_run))
    count = len(longer.each_run)
    runs = ((s.each_run * count)[:count] for s in (first, second))
    values = [float(statistic(aligned(*each))) for each in zip(*runs, strict=True)]
    size = _size(statistic, first)
    return _over_runs(longer, values, size, size)
