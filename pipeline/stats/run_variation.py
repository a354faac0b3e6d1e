"""A difference whose sides' runs are a sample too, by the method of Obuchowski and Rockette.

Runs stand where that method has readers, and subjects or units where it has cases.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.jackknife import moments
from studylock.pipeline.stats.operations import Operation
from studylock.pipeline.stats.sample import Array


class _Runs(NamedTuple):
    size: int
    variance: float
    """The variance of their scores."""
    noise: float
    """The part of that which leaving out units shows as well."""
    freedom: int


class Variation(NamedTuple):
    """A difference with its variance and degrees of freedom. A ratio is on a logarithmic scale."""

    estimate: float
    variance: float
    freedom: float
    operation: Operation

    @classmethod
    def of(
        cls, groups: Groups, sides: Sequence[Array], same_runs: bool, operation: Operation = "minus"
    ) -> "Variation":
        """A side has a row for each run: its score, then its score without each group.

        `same_runs` is for two slices of one model, where a run's luck is on both sides.
        """
        first, second = sides
        scores = first[:, 0].mean(), second[:, 0].mean()
        estimate = scores[0] - scores[1]
        if operation != "minus":
            with np.errstate(all="ignore"):
                first, second = first / scores[0], second / scores[1]
                estimate = np.log(scores[0] / scores[1])
        parts = [
            _runs(side, groups) for side in ([first - second] if same_runs else [first, second])
        ]
        most = max(parts, key=lambda runs: runs.size)
        # Few runs can agree by chance, and a lone one shows nothing of its own luck.
        parts = [
            most._replace(size=runs.size)
            if runs.size == 1 or (runs.size < most.size and runs.variance < most.variance)
            else runs
            for runs in parts
        ]
        of_units = moments(first.mean(0) - second.mean(0), groups.sizes)[-1]
        shared = max(of_units - sum(runs.noise / runs.size for runs in parts), 0)
        # One estimate that serves both sides is one term, with its own degrees of freedom.
        terms: dict[tuple[float, int], float] = defaultdict(float)
        for runs in parts:
            terms[runs.variance, runs.freedom] += runs.variance / runs.size
        of_runs = sum(terms.values())
        # The runs get Welch's degrees of freedom. Satterthwaite's for the whole would be too many
        # where a few runs agree by chance, so each part weighs by its share of the variance.
        welch = sum(term**2 / freedom for (_, freedom), term in terms.items() if term)
        doubt = (welch / of_runs if of_runs else 0) + shared / max(groups.sizes.sum() - 1, 1)
        variance = of_runs + shared
        return cls(float(estimate), variance, variance / doubt if doubt else inf, operation)

    @property
    def p_value(self) -> float:
        if self.variance == 0:
            return 0 if self.estimate else 1
        return float(2 * special.stdtr(self.freedom, -abs(self.estimate) / sqrt(self.variance)))

    def bounds(self, level: float) -> tuple[float, float]:
        half = special.stdtrit(self.freedom, (1 + level) / 2) * sqrt(self.variance)
        ends = np.array([self.estimate - half, self.estimate + half])
        if self.operation != "minus":
            ends = np.exp(ends.clip(max=690)) - (1 if self.operation == "relative" else 0)
        return float(ends[0]), float(ends[1])


def _runs(values: Array, groups: Groups) -> _Runs:
    count = len(values)
    if count == 1:
        return _Runs(1, 0, 0, 0)
    deviations = values - values.mean(0)
    noise = sum(moments(run, groups.sizes)[-1] for run in deviations) / (count - 1)
    return _Runs(count, float(values[:, 0].var(ddof=1)), noise, count - 1)
