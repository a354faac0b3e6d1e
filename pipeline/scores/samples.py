"""The sample that a target names: by condition, scope, run, fold and slice, or fused."""

from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np

from studylock.pipeline.metrics import costs
from studylock.pipeline.metrics.answers import with_choices
from studylock.pipeline.metrics.probabilities import with_vectors
from studylock.pipeline.scores.slices import Slices
from studylock.pipeline.scores.source import Source
from studylock.pipeline.scores.targets import Slice, Target
from studylock.pipeline.stats.sample import Array, Sample, aligned, rows_by_code
from studylock.specs.protocol import Condition, Protocol


class Samples:
    def __init__(self, protocol: Protocol, source: Source) -> None:
        self._protocol, self.source = protocol, source
        self._earlier = lru_cache(source.versions_held)(
            lambda version: Samples(protocol, source.earlier(version))
        )
        self.slices = Slices(source)
        self.whole = cache(source.decisions)
        self.labels = source.labels
        self._scoped = cache(self._scope)
        self._sliced = lru_cache(4)(self._slice)
        self._complete_cases = lru_cache(4)(self._both_valid)

    def of(self, target: Target) -> Sample:
        if target.version:
            return self._earlier(int(target.version)).of(replace(target, version=None))
        if target.weight is None:
            sample = self._within(target.condition, target.scope, target.where)
        else:
            sample = self._mix(target.condition, target.weight, target.where)
        if target.run:
            runs = dict(zip(sample.runs, sample.each_run, strict=True))
            sample = runs.get(target.run, sample.without_rows())
        if target.fold:
            folds = self._protocol.folds(target.condition)
            sample = sample.take(sample.fold == (folds[target.fold] if folds else int(target.fold)))
        if target.subject is None:
            return sample
        if target.subject not in (subjects := sample.subjects or []):
            return sample.without_rows()
        return sample.take(sample.cluster == subjects.index(target.subject))

    def parts(self, target: Target, sample: Sample) -> dict[str, Sample]:
        """What a target is the mean `among`. It is empty if a part has no rows in the sample.

        Each run's fold is a part of its own, as in a repeated k-fold. Any other has all runs.
        """
        every, among = self.of(target), str(target.among)
        if among == "folds":
            folds = self._protocol.folds(target.condition) or {}
            numbers, codes = np.unique(every.fold, return_inverse=True)
            spelt = {number: name for name, number in folds.items()}
            names = [spelt.get(number, str(number)) for number in numbers.tolist()]
        elif among == "subjects":
            names, codes = every.subjects or [], every.cluster
        else:
            samples = self._earlier(int(target.version)) if target.version else self
            condition = self._protocol.fused.get(target.condition, [target.condition])[0]
            names, codes = samples.source.attribute(condition, among)
            codes = codes[np.searchsorted(samples.whole(condition).row, every.row)]
        if not names:
            return {}
        kept = rows_by_code(codes[np.searchsorted(every.row, sample.row)], len(names))
        parts = {names[code]: sample.take(kept[code]) for code in np.unique(codes)}
        if among == "folds" and len(parts) < len(self._protocol.folds(target.condition) or ()):
            return {}
        if among == "folds" and len(sample.each_run) > 1:
            parts = {f"{run.runs[0]}/{name}": run for name in parts for run in parts[name].each_run}
        return parts if all(len(run) for part in parts.values() for run in part.each_run) else {}

    def simplest(self, target: Target) -> Target:
        """A scope with just the benchmark's units need not be scored again."""
        if target.scope == "benchmark" or target.weight is not None or target.version:
            return target
        scoped = partial(self._scoped, target.condition)
        is_benchmark = scoped(target.scope) is scoped("benchmark")
        return replace(target, scope="benchmark") if is_benchmark else target

    def _within(self, condition: Condition, scope: str, where: Slice) -> Sample:
        return self._sliced(condition, scope, where) if where else self._scoped(condition, scope)

    def _slice(self, condition: Condition, scope: str, where: Slice) -> Sample:
        rows = self.slices.rows(condition, where)
        return self._narrowed(self.whole(condition).take(rows), condition, scope)

    def _scope(self, condition: Condition, scope: str) -> Sample:
        narrower = scope == "complete_cases"
        sample = self._scoped(condition, "benchmark") if narrower else self.whole(condition)
        return self._narrowed(sample, condition, scope)

    def _narrowed(self, sample: Sample, condition: Condition, scope: str) -> Sample:
        if scope == "benchmark":
            return sample.take(sample.in_benchmark)
        if scope == "complete_cases":
            if not sample.has("valid"):
                return sample.without_rows()
            return sample.take(sample.in_benchmark & sample.valid)
        is_sampled = condition.dataset in self._protocol.benchmarks
        if is_sampled and self._protocol.models[condition.model].decides != "held_out":
            return sample.without_rows()
        return sample

    def _both_valid(self, condition: Condition, where: Slice) -> tuple[Sample, Array, Array]:
        parts = self._protocol.fused[condition]
        base, other = aligned(*(self._within(part, "complete_cases", where) for part in parts))
        return base, base.vectors, other.vectors

    def _mix(self, condition: Condition, weight: float, where: Slice) -> Sample:
        base, base_vectors, other_vectors = self._complete_cases(condition, where)
        mixed = with_vectors(base, (1 - weight) * base_vectors + weight * other_vectors)
        unknown = dict.fromkeys(costs.COLUMNS, np.broadcast_to(np.nan, len(base)))
        return with_choices(mixed, mixed.argmax).with_columns(**unknown)
