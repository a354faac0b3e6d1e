"""Working out any number that a target names."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from studylock.pipeline.scoring import bootstrap
from studylock.pipeline.scoring.counts import Counts, subject_counts
from studylock.pipeline.scoring.groups import CHUNK_VALUES, Groups, Statistic
from studylock.pipeline.scoring.intervals import Interval, intervals
from studylock.pipeline.scoring.metrics import metric
from studylock.pipeline.scoring.sample import NONE, Sample
from studylock.pipeline.scoring.samples import Samples
from studylock.pipeline.scoring.targets import Target, paired
from studylock.specs.protocol import Protocol
from studylock.specs.scoring import Convention
from studylock.warehouse.database import Warehouse
from studylock.warehouse.quoting import matching

HEADLINE = ("accuracy", "macro_f1")


@dataclass(frozen=True)
class Score:
    estimate: float | None = None
    """None where it is undefined, as over no rows."""
    low: float | None = None
    high: float | None = None
    n: int = 0
    interval_problem: str | None = None
    """Why the interval is withheld, or cannot be relied on."""
    missing: int = 0
    """The decisions that lack the latency or the cost that it is worked out from."""


class Scorer:
    def __init__(self, protocol: Protocol, warehouse: Warehouse, rehearsal: bool) -> None:
        self.protocol, self._warehouse = protocol, warehouse
        self.samples = Samples(protocol, warehouse, rehearsal)
        self.convention = cache(protocol.scoring.convention)
        self._score = cache(self._compute)
        self._facts = cache(self._count_facts)
        self._bounds: dict[tuple[Target, Target | None, Convention], Interval] = {}

    def score(
        self,
        target: Target,
        minus: Target | None = None,
        interval: bool = True,
        convention: Convention | None = None,
    ) -> Score:
        """`convention` takes the place of the protocol's, for trying alternatives."""
        target = target if minus else self.samples.simplest(target)
        score = self._score(target, minus, convention)
        convention = convention or self.convention(target.metric)
        if not (
            interval and score.estimate is not None and metric(convention.metric).takes == "counts"
        ):
            return score
        if minus and not (
            paired(target, minus) and (minus.metric, minus.labels) == (target.metric, target.labels)
        ):
            return score
        if (target, minus, convention) not in self._bounds:
            self._add_intervals(target, minus, convention)
        low, high, problem = self._bounds[target, minus, convention]
        return replace(score, low=low, high=high, interval_problem=problem)

    def sample(self, target: Target, convention: Convention) -> Sample:
        """The decisions that a target's metric sees."""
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
        if unable.get(kind.needs):
            return sample.take(np.zeros(len(sample), bool))
        if kind.needs in ("confidence", "vector"):
            return sample.take(sample.valid)
        if kind.needs in ("latency_s", "cost_usd"):
            return sample.take(~np.isnan(getattr(sample, kind.needs)))
        if kind.needs == "validity":
            return sample
        sample = sample.choosing(convention)
        dropping = convention.failures == "dropped" and "failures" in kind.conventions
        return sample.take(sample.choice != NONE) if dropping else sample

    def _sides(
        self, target: Target, minus: Target | None, convention: Convention | None
    ) -> list[Sample]:
        ours = self.sample(target, convention or self.convention(target.metric))
        if minus is None:
            return [ours]
        theirs = self.sample(minus, convention or self.convention(minus.metric))
        if not paired(target, minus):
            return [ours, theirs]
        return self.samples.align((target, minus), (ours, theirs))

    def _compute(
        self, target: Target, minus: Target | None, convention: Convention | None
    ) -> Score:
        targets = [target, minus] if minus else [target]
        conventions = [convention or self.convention(each.metric) for each in targets]
        kind = metric(conventions[0].metric)
        if kind.takes == "dataset":
            facts = [self._facts(each.condition.dataset) for each in targets]
            values = [
                metric(r.metric).compute(f, r) for f, r in zip(facts, conventions, strict=True)
            ]
            size = min(each["units"] for each in facts)
            return Score(float(values[0] - sum(values[1:])) if size else None, n=size)
        samples = self._sides(target, minus, convention)
        if not all(map(len, samples)):
            return Score()
        if kind.takes == "pair":
            values = [kind.compute(samples, conventions[0])]
        else:
            values = [
                self._value(*each) for each in zip(samples, targets, conventions, strict=True)
            ]
        estimate = float(values[0] - sum(values[1:]))
        size = len(subject_counts(samples[0])[0]) if kind.needs == "subject" else len(samples[0])
        missing = sum(self._missing(each, r) for each, r in zip(targets, conventions, strict=True))
        undefined = np.isnan(estimate) or (
            missing and conventions[0].metric == "cost_usd"
        )  # a total
        return Score(None if undefined else estimate, n=size, missing=missing)

    def _missing(self, target: Target, convention: Convention) -> int:
        if (column := metric(convention.metric).needs) not in ("latency_s", "cost_usd"):
            return 0
        sample = self.samples.of(target)
        absent = np.isnan(getattr(sample, column))
        if (model := self.protocol.models.get(target.condition.model)) and model.billing:
            absent &= sample.choice != NONE  # a request that is turned away is not billed
        return int(absent.sum())

    def _value(self, sample: Sample, target: Target, convention: Convention) -> float:
        kind, labels = (
            metric(convention.metric),
            [sample.labels.index(each) for each in target.labels],
        )
        if kind.takes != "counts":
            return float(kind.compute(sample, convention, *labels))
        statistic = Statistic(kind, convention, labels)
        if convention.pooling == "subjects":
            return bootstrap.mean_of_subjects(Groups.of([sample]), statistic)
        return float(statistic(Counts.of(sample)))

    def _add_intervals(self, target: Target, minus: Target | None, convention: Convention) -> None:
        samples, wanted = (
            self._sides(target, minus, convention),
            self._alongside(target, convention),
        )
        statistics = [
            Statistic(
                metric(r.metric), r, [samples[0].labels.index(label) for label in each.labels]
            )
            for each, r in wanted.items()
        ]
        found = intervals(samples, statistics, self.protocol.scoring)
        for (each, r), interval in zip(wanted.items(), found, strict=True):
            other = minus and replace(minus, metric=each.metric, labels=each.labels)
            self._bounds[each, other, r] = interval

    def _alongside(self, target: Target, convention: Convention) -> dict[Target, Convention]:
        """The draws are the dear part, so numbers that tend to be asked together share a pass."""
        if target.metric in HEADLINE and convention == self.convention(target.metric):
            return {replace(target, metric=name): self.convention(name) for name in HEADLINE}
        if len(target.labels) != 1 or convention.pooling != "pooled":
            return {target: convention}
        labels = self.protocol.datasets[target.condition.dataset].labels
        size = max(1, CHUNK_VALUES // self.protocol.scoring.bootstrap.replicates)
        start = labels.index(target.labels[0]) // size * size
        return {
            replace(target, labels=(each,)): convention for each in labels[start : start + size]
        }

    def _count_facts(self, dataset: str) -> dict[str, int]:
        return self._warehouse.rows(
            f"""SELECT count(*) AS units, count(*) FILTER (in_benchmark) AS benchmark_units,
                count(DISTINCT coalesce(subject, unit)) AS subjects, count(DISTINCT truth) AS labels
            FROM evidence.population WHERE {matching(dataset=dataset)}"""
        )[0]
