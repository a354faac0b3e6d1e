"""A metric, with all that it needs but the decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from studylock.pipeline.stats.counts import Counts, ratio
from studylock.pipeline.stats.metric import Metric, metric
from studylock.pipeline.stats.sample import Array
from studylock.specs.scoring import Convention


@dataclass(frozen=True)
class Statistic:
    metric: Metric
    convention: Convention
    labels: Sequence[int] = ()
    """Those that the metric takes."""
    among: Sequence[int] = ()
    """Those that a mean over labels is limited to."""

    @classmethod
    def of(cls, convention: Convention, labels: Sequence[str], known: list[str]) -> "Statistic":
        kind = metric(convention.metric)
        taken, among = (labels if kind.labels else ()), convention.label or ()
        return cls(kind, convention, *([*map(known.index, each)] for each in (taken, among)))

    def __call__(self, given: Any) -> Any:
        """Of what its metric takes."""
        if self.among and isinstance(given, Counts):
            given = Counts(*(each[..., list(self.among)] for each in given))
        return self.metric.compute(given, self.convention, *self.labels)

    @property
    def is_pooled(self) -> bool:
        return self.metric.takes != "counts" or self.convention.pooling == "pooled"

    def weights(self, totals: Array) -> Array:
        """How much a unit counts, for each row of a table of counts."""
        hits, misses, _ = np.split(totals, 3)
        rests_on, each = self.metric.rests_on, np.ones(len(hits))
        if named := self.labels or self.among:
            each = np.isin(np.arange(len(hits)), named) * each
        if self.weighs_labels_alike:
            each = ratio(each, hits + misses, 0)
        return np.concatenate(
            [each, each * (rests_on != "chosen"), each * (rests_on in ("chosen", "either"))]
        )

    @property
    def weighs_labels_alike(self) -> bool:
        by_support = "classes" in self.metric.conventions and self.convention.classes == "weighted"
        return self.metric.rests_on == "labels" and not (self.labels or by_support)
