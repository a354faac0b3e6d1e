"""Two-sided tests of whether two conditions differ on the same units."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import lcm, prod, sqrt

import numpy as np
from scipy import sparse, special

from studylock.pipeline.stats import bootstrap, jackknife
from studylock.pipeline.stats.counts import LabelSums
from studylock.pipeline.stats.groups import GroupedRun, Groups
from studylock.pipeline.stats.intervals import covers_runs, on_one_thread
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.rankings import Roc
from studylock.pipeline.stats.resampling import Side, groups_for, sides_of
from studylock.pipeline.stats.run_variation import Variation
from studylock.pipeline.stats.sample import Array, Sample
from studylock.pipeline.stats.sums import EffectiveSize
from studylock.specs.scoring import Bootstrap, Scoring


def mcnemar(first_correct: Array, second_correct: Array) -> float:
    gained = int(np.sum(first_correct & ~second_correct))
    lost = int(np.sum(second_correct & ~first_correct))
    return min(2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5)), 1)


def delong_variance(curves: Sequence[Roc]) -> float:
    """The variance of one area, or of the first minus the second on the same rows."""
    slopes = curves[0].influence() - sum(curve.influence() for curve in curves[1:])
    parts = [slopes[rows] for rows in curves[0].loads()]
    if min(map(len, parts)) < 2:
        return np.nan
    return float(sum((part**2).sum() * len(part) / (len(part) - 1) for part in parts))


def delong(first: Roc, second: Roc) -> float:
    gap, variance = abs(float(first) - float(second)), delong_variance([first, second])
    if variance < 1e-30:
        return np.nan if gap else 1
    return float(2 * special.ndtr(-gap / sqrt(variance)))


def permutation(samples: Sequence[Sample], bound: BoundMetric, scoring: Scoring) -> float:
    groups = groups_for(samples, bound)
    p_value = _by_swapping(groups, bound, scoring.bootstrap)
    return _beyond_luck(p_value, groups, bound) if covers_runs(samples, scoring) else p_value


def of_jackknife(samples: Sequence[Sample], bound: BoundMetric, scoring: Scoring) -> float:
    """The test that agrees with the default interval."""
    groups = groups_for(samples, bound)
    if groups.sizes.sum() < 2:
        return np.nan
    with on_one_thread():
        sides = sides_of(groups, [bound])
        size = EffectiveSize.least(side.effective_size(bound) for side in sides)
        p_value = jackknife.p_value(groups, bound, size, [side.left_out()[0] for side in sides])
    return _beyond_luck(p_value, groups, bound) if covers_runs(samples, scoring) else p_value


def _beyond_luck(p_value: float, groups: Groups, bound: BoundMetric) -> float:
    """Units cannot show the luck of the runs, so a difference must stand out from that as well."""
    sides = [side.left_out_by_run()[0] for side in sides_of(groups, [bound])]
    return float(np.maximum(p_value, Variation.of(groups, sides, same_runs=False).p_value))


def _by_swapping(groups: Groups, bound: BoundMetric, settings: Bootstrap) -> float:
    """Swaps the two sides' decisions for whole subjects, or units, with all of their runs."""
    count, (first_runs, second_runs) = len(groups.sizes), groups.sides
    joined = []
    # Sides with unlike numbers of runs are gone through in turn, until both come out even.
    for turn in range(lcm(len(first_runs), len(second_runs))):
        first, second = first_runs[turn % len(first_runs)], second_runs[turn % len(second_runs)]
        group = np.concatenate([first.group, second.group + count])
        joined.append(GroupedRun(first.sample.followed_by(second.sample), group))
    both = Side(joined, replace(groups, sizes=np.tile(groups.sizes, 2)), [bound])

    def gaps(swapped: Array) -> Array:
        kept = groups.sizes[:, None] - swapped
        difference = both(np.concatenate([kept, swapped])) - both(np.concatenate([swapped, kept]))
        return np.asarray(abs(difference[0]))

    sizes = groups.sizes.astype(int) * _differing(both, count)
    if bootstrap.exceeds_work_limit(groups, [both], settings.replicates):
        return np.nan
    exact = np.count_nonzero(sizes) < 64 and prod((sizes + 1).tolist()) <= settings.replicates
    chunk = bootstrap.chunk_for(max(2 * count, both.work))
    with on_one_thread():
        [observed] = gaps(np.zeros((count, 1)))
        if not np.isfinite(observed):
            return np.nan
        swaps = _every_swap(sizes, chunk) if exact else _random_swaps(sizes, settings, chunk)
        # A swap that leaves the score undefined counts against a difference.
        extreme = sum(weight[~(gaps(swap) < observed - 1e-12)].sum() for swap, weight in swaps)
    return min(float(extreme), 1) if exact else (1 + float(extreme)) / (1 + settings.replicates)


def _differing(both: Side, count: int) -> Array:
    """The groups whose swap may change anything. Frozen p-values depend on this choice."""
    differing = np.zeros(count, bool)
    for run in both.runs:
        if not isinstance(run, LabelSums):
            return np.ones(count, bool)
        table = sparse.csc_array(run.table)
        differing |= abs(table[:, :count] - table[:, count:]).sum(0) > 0
    return differing


def _every_swap(sizes: Array, chunk: int) -> Iterator[tuple[Array, Array]]:
    """How many clusters of each group are swapped, and the chance of that."""
    free = np.flatnonzero(sizes)
    ways = np.indices((sizes[free] + 1).tolist()).reshape(len(free), prod(sizes[free] + 1))
    for start in range(0, ways.shape[1], chunk):
        some, whole = ways[:, start : start + chunk], sizes[free, None]
        swapped = np.zeros((len(sizes), some.shape[1]))
        swapped[free] = some
        logs = -np.log1p(whole) - special.betaln(whole - some + 1, some + 1) - whole * np.log(2)
        yield swapped, np.exp(logs.sum(0))


def _random_swaps(sizes: Array, settings: Bootstrap, chunk: int) -> Iterator[tuple[Array, Array]]:
    random = np.random.RandomState(np.random.PCG64(settings.seed))  # whose methods never change
    for start in range(0, settings.replicates, chunk):
        count = min(chunk, settings.replicates - start)
        yield random.binomial(sizes, 0.5, (count, len(sizes))).T.astype(float), np.ones(count)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """A test that gave no p-value still counts among them."""
    known = np.array([1 if p_value is None else p_value for p_value in p_values], float)
    order = np.argsort(known, kind="stable")
    adjusted = np.empty(len(known))
    adjusted[order] = np.maximum.accumulate(known[order] * np.arange(len(known), 0, -1))
    return [
        None if raw is None else min(float(corrected), 1)
        for raw, corrected in zip(p_values, adjusted, strict=True)
    ]
