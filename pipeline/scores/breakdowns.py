"""One condition's decisions by label, by confidence and by threshold."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from studylock.pipeline.metrics import curves
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.status import Statuses, weakest
from studylock.pipeline.scores.targets import Target, positive_label
from studylock.pipeline.stats.counts import Counts, label_counts
from studylock.pipeline.stats.sample import Array, ratio
from studylock.pipeline.stats.sums import totals
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

CURVE_POINTS = 1_000


class Breakdowns:
    """Each method gives the rows of the view of its name."""

    def __init__(self, scorer: Scorer, statuses: Statuses, about: Callable[[Target], Row]) -> None:
        self._protocol, self._scorer = scorer.protocol, scorer
        self._statuses, self._about = statuses, about

    def label_scores(self, condition: Condition) -> Iterator[Row]:
        target = Target(condition, "recall")
        if not self._protocol.task(condition.dataset).has_labels:
            return iter(())
        labels = self._protocol.datasets[condition.dataset].labels
        runs = self._scorer.sample(target).each_run
        sums = np.array([totals(label_counts(run)) for run in runs])
        _, chosen, support = Counts.of(sums)
        shares = chosen.sum(0) / max(support.sum(), 1)
        columns = {
            "support": tally(support.mean(0)),
            "chosen": tally(chosen.mean(0)),
            "chosen_share": shares,
            # A label that really is that common is no collapse.
            "collapsed": (shares >= self._protocol.scoring.collapse_share)
            & (chosen.sum(0) > support.sum(0)),
        }
        for name in "precision", "recall", "f1":
            bound = self._scorer.bound(Target(condition, name))
            if bound.metric.pools_subjects(bound.convention):
                every_label: Any = [slice(None)]
                columns[name] = replace(bound, labels=every_label).value(sums).mean(0)
            else:
                targets = (Target(condition, name, labels=(label,)) for label in labels)
                columns[name] = np.array(
                    [self._scorer.score(one, False).estimate for one in targets]
                )
        statuses = [
            self._statuses.of(replace(target, metric=m)) for m in ("precision", "recall", "f1")
        ]
        about = self._about(target) | {"status": weakest(statuses)}
        if label := positive_label(self._protocol, condition.dataset):
            for name in "roc_auc", "average_precision":
                area = self._scorer.score(Target(condition, name, labels=(label,)), False).estimate
                columns[name] = np.array([area if other == label else None for other in labels])
        return _rows(about, {"label": np.array(labels), **columns})

    def reliability(self, condition: Condition) -> Iterator[Row]:
        convention = self._scorer.convention(target := Target(condition, "ece"))
        if len(sample := self._scorer.sample(target)):
            sizes, hits, confidence = curves.reliability(sample, convention)
            bins = np.arange(convention.bins)
            yield from _rows(
                self._about(target),
                {
                    "bin": bins + 1,
                    "lower": bins / convention.bins,
                    "upper": (bins + 1) / convention.bins,
                    "n": tally(sizes / max(len(sample.runs), 1)),
                    "accuracy": ratio(hits, sizes),
                    "mean_confidence": ratio(confidence, sizes),
                },
            )

    def risk_coverage(self, condition: Condition) -> Iterator[Row]:
        if len(sample := self._scorer.sample(target := Target(condition, "aurc"))):
            curve = curves.risk_coverage(sample, self._scorer.convention(target))
            yield from _rows(self._about(target), _thinned(curve))

    def curves(self, condition: Condition) -> Iterator[Row]:
        if not (label := positive_label(self._protocol, condition.dataset)):
            return
        sample = self._scorer.sample(target := Target(condition, "roc_auc", labels=(label,)))
        positive = sample.truth == (at := sample.labels.index(label))
        if positive.any() and not positive.all():
            curve = curves.roc(sample, at)
            yield from _rows(self._about(target) | {"label": label}, _thinned(curve))


def _thinned(curve: dict[str, Array]) -> dict[str, Array]:
    """An area uses every threshold. A table of the curve is for looking at."""
    last = len(curve["threshold"]) - 1
    kept = np.unique(np.linspace(0, last, CURVE_POINTS).round().astype(int))
    return {name: column[kept] for name, column in curve.items()}


def tally(mean: Any) -> Any:
    """A count, as a whole number unless its runs differ."""
    return mean if np.any(mean % 1) else np.asarray(mean, int)[()]


def _rows(shared: Row, columns: dict[str, Array]) -> Iterator[Row]:
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield shared | {k: None if v != v else v for k, v in zip(columns, values, strict=True)}
