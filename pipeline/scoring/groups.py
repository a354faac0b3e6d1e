"""The independent parts of a sample, with their counts: what an interval draws or leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from studylock.pipeline.scoring.counts import Counts, ratio
from studylock.pipeline.scoring.metrics import Metric
from studylock.pipeline.scoring.sample import NONE, Array, Sample
from studylock.specs.scoring import Convention

CHUNK_VALUES = 2_000_000


@dataclass(frozen=True)
class Statistic:
    """A metric of counts, with all that it needs but the counts."""

    metric: Metric
    convention: Convention
    labels: Sequence[int] = ()

    def __call__(self, counts: Counts) -> Array:
        return np.asarray(self.metric.compute(counts, self.convention, *self.labels))

    def weights(self, totals: Array) -> Array:
        """How much a unit counts, for each row of a table of counts."""
        hits, misses, _ = np.split(totals, 3)
        rests_on, each = self.metric.rests_on, np.ones(len(hits))
        if self.labels:
            each = np.isin(np.arange(len(hits)), self.labels) * each
        elif self.weighs_labels_alike:
            each = ratio(each, hits + misses, 0)
        return np.concatenate(
            [each, each * (rests_on != "chosen"), each * (rests_on in ("chosen", "either"))]
        )

    @property
    def weighs_labels_alike(self) -> bool:
        by_support = "classes" in self.metric.conventions and self.convention.classes == "weighted"
        return self.metric.rests_on == "labels" and not (self.labels or by_support)


@dataclass(frozen=True)
class Groups:
    """Subjects or, where each unit is its own cluster, the kinds of unit that there are."""

    sizes: Array
    """How many clusters each group stands for."""
    are_cells: bool
    tables: list[Any]
    """For each sample: each label's hits, misses and false choices (rows) by group (columns)."""

    @property
    def sides(self) -> list["Groups"]:
        return [replace(self, tables=[table]) for table in self.tables]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Groups":
        first, labels = samples[0], len(samples[0].labels)
        if first.subjects is not None:
            present = np.bincount(first.cluster) > 0
            if (count := int(present.sum())) < len(first):
                group: Array = (np.cumsum(present, dtype=np.int32) - 1)[first.cluster]
                tables = [_table(group, count, s.truth, s.choice, labels) for s in samples]
                return cls(np.ones(count), False, tables)
        shape = (labels, *[labels + 1] * len(samples))
        kinds = np.ravel_multi_index((first.truth, *(each.choice + 1 for each in samples)), shape)
        cells, sizes = np.unique(kinds, return_counts=True)
        truth, *choices = np.unravel_index(cells, shape)
        group = np.arange(len(cells))
        return cls(sizes, True, [_table(group, len(cells), truth, c - 1, labels) for c in choices])


def _table(group: Array, groups: int, truth: Array, choice: Array, labels: int) -> Any:
    wrong = truth != choice
    false = wrong & (choice != NONE)
    rows = np.concatenate([np.where(wrong, truth + labels, truth), choice[false] + 2 * labels])
    columns, shape = np.concatenate([group, group[false]]), (3 * labels, groups)
    table = sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape)
    return table.toarray() if table.nnz > np.prod(shape) / 8 else table


def score(totals: Array, statistics: Sequence[Statistic]) -> list[Array]:
    """Each statistic of each column of counts."""
    hits, misses, false = (part.T for part in np.split(totals, 3))
    counts = Counts(hits, hits + false, hits + misses)
    return [statistic(counts) for statistic in statistics]


def each_alone(table: Any, statistics: Sequence[Statistic]) -> Array:
    return np.concatenate([score(block, statistics) for block in blocks(table)], axis=1)


def blocks(table: Any) -> Iterator[Array]:
    """A few columns at a time, so that many labels need little memory."""
    step = max(8, CHUNK_VALUES // table.shape[0])
    for start in range(0, table.shape[1], step):
        block = table[:, start : start + step]
        yield block if isinstance(block, np.ndarray) else block.toarray()
