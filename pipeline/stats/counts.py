"""The statistics behind precision and recall: each label's hits, misses and false alarms."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from studylock.pipeline.stats.metric import BoundMetric, SparseCounts
from studylock.pipeline.stats.sample import NONE, Array, Sample, ratio
from studylock.pipeline.stats.sums import EffectiveSize, Sums, rarest_quarter


def label_counts(sample: Sample, *_: Any) -> SparseCounts:
    """A decision is a hit or a miss for its truth, and may be a false alarm for its choice."""
    labels, wrong = len(sample.labels), sample.truth != sample.choice
    false_alarms = np.flatnonzero(wrong & (sample.choice != NONE))
    return SparseCounts(
        np.concatenate([np.arange(len(sample)), false_alarms]),
        np.concatenate([sample.truth + labels * wrong, sample.choice[false_alarms] + 2 * labels]),
        3 * labels,
    )


def counts_choices(bound: BoundMetric, sample: Sample) -> bool:
    """Whether units with the same truth and choice count alike, which makes resampling quick."""
    return bound.metric.stats is label_counts and bound.sample_weights(sample) is None


def set_counts(truths: SparseCounts, answers: SparseCounts) -> SparseCounts:
    """As `label_counts`, where a unit has any number of items. A row's items are distinct.

    An item's column is its label, plus any multiple of the width that tells it from others.
    """
    labels = truths.width
    span = max(truths.columns.max(initial=0), answers.columns.max(initial=0)) + 1
    true, given = (items.rows * span + items.columns for items in (truths, answers))
    missed, false_alarm = ~np.isin(true, given), ~np.isin(given, true)
    return SparseCounts(
        np.concatenate([truths.rows, answers.rows[false_alarm]]),
        np.concatenate(
            [
                truths.columns % labels + labels * missed,
                answers.columns[false_alarm] % labels + 2 * labels,
            ]
        ),
        3 * labels,
    )


def items_of(rows: Sequence[Sequence[int]], labels: int) -> SparseCounts:
    positions = np.repeat(np.arange(len(rows)), [len(items) for items in rows])
    return SparseCounts(positions, np.fromiter(chain.from_iterable(rows), np.int64), labels)


class Counts(NamedTuple):
    """The label is the last axis."""

    hits: Array
    chosen: Array
    support: Array

    @classmethod
    def of(cls, sums: Array) -> "Counts":
        hits, misses, false_alarms = np.split(sums, 3, axis=-1)
        return cls(hits, hits + false_alarms, hits + misses)


class LabelSums(Sums):
    """A score of labels may rest on far fewer units than it sees, as a rare label's recall does."""

    def effective_size(self, bound: BoundMetric) -> EffectiveSize:
        table, sizes, labels = self.table, self._groups.sizes, self.table.shape[0] // 3
        sums = table @ sizes
        weights = _unit_weights(bound, Counts.of(sums).support)
        load = weights @ table
        if not (whole := float(load @ sizes)):
            return EffectiveSize()
        label_clusters = ((table[:labels] + table[labels : 2 * labels]) > 0) @ sizes
        if bound.labels and not bound.metric.labels:
            label_clusters = label_clusters[list(bound.labels)]
        clusters = int(sizes[load > 0].sum())
        if _weighs_labels_alike(bound) and not self._groups.are_cells:
            clusters = rarest_quarter(label_clusters[label_clusters > 0])
        if (amounts := self._stats.amounts) is not None:
            sums = np.bincount(self._stats.columns, amounts**2, len(sums))
        return EffectiveSize(
            clusters,
            whole**2 / float(load**2 @ sizes),
            whole**2 / float(weights**2 @ sums),
            int(np.count_nonzero(label_clusters)),
        )


def _unit_weights(bound: BoundMetric, support: Array) -> Array:
    """How much a unit counts as a hit, a miss and a false alarm of each label."""
    weights = np.ones(len(support))
    if bound.labels:
        weights = np.isin(np.arange(len(support)), bound.labels).astype(float)
    if _weighs_labels_alike(bound):
        weights = ratio(weights, support, 0)
    rests_on, zeros = bound.metric.rests_on, np.zeros(len(support))
    misses = zeros if rests_on == "chosen" else weights
    false_alarms = weights if rests_on in ("chosen", "either") else zeros
    return np.concatenate([weights, misses, false_alarms])


def _weighs_labels_alike(bound: BoundMetric) -> bool:
    by_support = "classes" in bound.metric.conventions and bound.convention.classes == "weighted"
    return bound.metric.rests_on == "labels" and not (bound.metric.labels or by_support)
