"""A score when groups count more or less often than once, which is all that resampling does."""

from collections.abc import Iterator, Sequence

import numpy as np

from studylock.pipeline.stats.counts import LabelSums, counts_choices
from studylock.pipeline.stats.groups import GroupedRun, Groups
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.sample import Array, Sample
from studylock.pipeline.stats.sums import EffectiveSize, Sums
from studylock.pipeline.stats.weighted import WeightedRun


class Side:
    """One side of a comparison, or a lone score: the mean of its runs' scores."""

    def __init__(self, runs: list[GroupedRun], groups: Groups, metrics: Sequence[BoundMetric]):
        metric = metrics[0].metric
        self.counts_choices = counts_choices(metrics[0], runs[0].sample)
        of_run = LabelSums if metric.counts_labels else Sums if metric.stats else WeightedRun
        self.runs = [of_run(run, groups, metrics) for run in runs]
        self.work = sum(run.work for run in self.runs)

    def __call__(self, weights: Array) -> Array:
        """From how often each group (row) counts in each replicate, to each metric's values."""
        return self._mean(run(weights) for run in self.runs)

    def left_out(self) -> Array:
        return self._mean(run.left_out() for run in self.runs)

    def left_out_by_run(self) -> Array:
        """Its shape is (metric, run, 1 + group)."""
        return np.stack([run.left_out() for run in self.runs], axis=1)

    def effective_size(self, bound: BoundMetric) -> EffectiveSize:
        return EffectiveSize.least(run.effective_size(bound) for run in self.runs)

    def _mean(self, values: Iterator[Array]) -> Array:
        return np.asarray(sum(values, next(values)) / len(self.runs))


def groups_for(samples: Sequence[Sample], bound: BoundMetric) -> Groups:
    return Groups.of(samples, as_cells=counts_choices(bound, samples[0]))


def sides_of(groups: Groups, metrics: Sequence[BoundMetric]) -> list[Side]:
    return [Side(runs, groups, metrics) for runs in groups.sides]
