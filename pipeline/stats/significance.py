"""Two-sided tests of whether two conditions differ on the same units."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import lcm, prod, sqrt

import numpy as np
from scipy import sparse, special

from studylock.pipeline.stats import bootstrap
from studylock.pipeline.stats.groups import Grouped, Groups
from studylock.pipeline.stats.intervals import covers_runs, on_one_thread
from studylock.pipeline.stats.rankings import Roc
from studylock.pipeline.stats.reweighing import OfCounts, Side
from studylock.pipeline.stats.run_variation import Variation
from studylock.pipeline.stats.sample import Array, Sample
from studylock.pipeline.stats.statistic import Statistic
from studylock.specs.scoring import Bootstrap, Scoring


def mcnemar(first: Sample, second: Sample) -> float:
    gained, lost = (
        int(np.sum(a.correct & ~b.correct)) for a, b in ((first, second), (second, first))
    )
    return min(2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5)), 1)


def delong_variance(curves: Sequence[Roc]) -> float:
    """Of one area, or of the first minus the second on the same rows."""
    slopes = curves[0].influence() - sum(each.influence() for each in curves[1:])
    parts = [slopes[rows] for rows in curves[0].loads()]
    if min(map(len, parts)) < 2:
        return np.nan
    return float(sum((each**2).sum() * len(each) / (len(each) - 1) for each in parts))


def delong(first: Roc, second: Roc) -> float:
    gap, variance = abs(float(first) - float(second)), delong_variance([first, second])
    if variance < 1e-30:
        return np.nan if gap else 1
    return float(2 * special.ndtr(-gap / sqrt(variance)))


def permutation(samples: Sequence[Sample], statistic: Statistic, scoring: Scoring) -> float:
    """No swap can show the luck of the runs, so a difference must stand out from that as well."""
    groups = Groups.of(samples, statistic.metric.takes == "counts")
    p_value = _by_swapping(groups, statistic, scoring.bootstrap)
    if not covers_runs(samples, scoring):
        return p_value
    sides = [side.left_out_by_run()[0] for side in Side.each(groups, [statistic])]
    return float(np.maximum(p_value, Variation.of(groups, sides, same_runs=False).p_value))


def _by_swapping(groups: Groups, statistic: Statistic, settings: Bootstrap) -> float:
    """Swaps the two sides' decisions for whole subjects, or units, with all of their runs."""
    count, (ours, theirs) = len(groups.sizes), groups.sides
    # Sides with unlike numbers of runs are gone through in turn, until both come out even.
    turns = range(lcm(len(ours), len(theirs)))
    joined = [
        Grouped(a.sample.followed_by(b.sample), np.concatenate([a.group, b.group + count]))
        for a, b in ((ours[turn % len(ours)], theirs[turn % len(theirs)]) for turn in turns)
    ]
    both = Side(joined, replace(groups, sizes=np.tile(groups.sizes, 2)), [statistic])

    def gaps(swapped: Array) -> Array:
        kept = groups.sizes[:, None] - swapped
        first, second = (both(np.concatenate(each)) for each in ((kept, swapped), (swapped, kept)))
        return np.asarray(abs(first[0] - second[0]))

    sizes = groups.sizes.astype(int) * _differing(both, count)
    if bootstrap.is_too_dear(groups, [both], settings.replicates):
        return np.nan
    exact = np.count_nonzero(sizes) < 64 and prod((sizes + 1).tolist()) <= settings.replicates
    chunk = bootstrap.chunk_for(max(2 * count, both.work))
    with on_one_thread():
        [observed] = gaps(np.zeros((count, 1)))
        if not np.isfinite(observed):
            return np.nan
        swaps = _every_swap(sizes, chunk) if exact else _random_swaps(sizes, settings, chunk)
        # A swap that leaves the score undefined counts against a difference.
        found = sum(weight[~(gaps(each) < observed - 1e-12)].sum() for each, weight in swaps)
    return min(float(found), 1) if exact else (1 + float(found)) / (1 + settings.replicates)


def _differing(both: Side, count: int) -> Array:
    """The groups whose swap may change anything."""
    found = np.zeros(count, bool)
    for run in both.runs:
        if not isinstance(run, OfCounts):
            return ~np.zeros(count, bool)
        table = sparse.csc_array(run.table)
        found |= abs(table[:, :count] - table[:, count:]).sum(0) > 0
    return found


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
    known = np.array([1 if each is None else each for each in p_values], float)
    order = np.argsort(known, kind="stable")
    adjusted = np.empty(len(known))
    adjusted[order] = np.maximum.accumulate(known[order] * np.arange(len(known), 0, -1))
    return [
        None if raw is None else min(float(each), 1)
        for raw, each in zip(p_values, adjusted, strict=True)
    ]
