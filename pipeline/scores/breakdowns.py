"""One condition's decisions by label, by subject, by confidence and by threshold."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from studylock.pipeline.metrics import curves
from studylock.pipeline.scores.listed import main_targets
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.status import Statuses, weakest
from studylock.pipeline.scores.targets import Target, positive_label
from studylock.pipeline.stats.counts import Counts
from studylock.pipeline.stats.sample import Array, ratio
from studylock.pipeline.stats.score import estimate
from studylock.pipeline.stats.sums import totals
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

CURVE_POINTS = 1_000


class Breakdowns:
    """Each method gives the rows of the view of its name. `about` gives their shared columns."""

    def __init__(self, scorer: Scorer, statuses: Statuses, about: Callable[[Target], Row]) -> None:
        self._protocol, self._scorer = scorer.protocol, scorer
        self._statuses, self._about = statuses, about

    def label_scores(self, condition: Condition) -> Iterator[Row]:
        target, labels = Target(condition, "recall"), self._scorer.samples.labels(condition.dataset)
        if not len(sample := self._scorer.sample(target)):
            return
        recall = self._scorer.bound(target)
        sums = np.array([totals(recall.stats(run)) for run in sample.each_run])
        rows = replace(recall, convention=replace(recall.convention, sample_weights="ignored"))
        counts = sums
        if recall.sample_weights(sample) is not None:
            counts = np.array([totals(rows.stats(run)) for run in sample.each_run])
        _, chosen, support = Counts.of(counts)
        shares = chosen.sum(0) / max(support.sum(), 1)
        has_one_label = self._protocol.task(condition.dataset).has_labels
        columns = {
            "support": tally(support.mean(0)),
            "chosen": tally(chosen.mean(0)),
            "chosen_share": shares,
            # A label that really is that common is no collapse.
            "collapsed": (shares >= self._protocol.scoring.collapse_share)
            & (chosen.sum(0) > support.sum(0))
            & has_one_label,
        }
        statuses = []
        for name in "precision", "recall", "f1":
            statuses.append(self._statuses.of(Target(condition, name)))
            bound = self._scorer.bound(Target(condition, name))
            if bound.metric.pools_subjects(bound.convention):
                every_label: Any = [slice(None)]
                columns[name] = replace(bound, labels=every_label).value(sums).mean(0)
            else:
                columns[name] = np.array(
                    [self._of_label(condition, name, label) for label in labels]
                )
        if positive := positive_label(self._protocol, condition.dataset):
            for name in "roc_auc", "average_precision":
                area = self._of_label(condition, name, positive)
                columns[name] = np.array([area if label == positive else None for label in labels])
        about = self._about(target) | {"status": weakest(statuses)}
        yield from _rows(about, {"label": np.array(labels), **columns})

    def _of_label(self, condition: Condition, metric: str, label: str) -> float | None:
        return self._scorer.score(Target(condition, metric, labels=(label,)), False).estimate

    def subject_estimates(self, condition: Condition) -> Iterator[Row]:
        protocol, dataset = self._protocol, condition.dataset
        has_plain_accuracy = protocol.task(dataset).has_labels and dataset not in protocol.weighted
        if has_plain_accuracy or not protocol.has_subjects(dataset):
            return
        for target in main_targets(protocol, condition):
            if len(sample := self._scorer.sample(target)):
                break
        else:
            return
        bound, target = self._scorer.bound(target), replace(target, among="subjects")
        about = self._about(target) | {"metric": target.metric}
        every = self._scorer.samples.of(target)
        counts = tally(np.bincount(every.cluster) / len(every.each_run)).tolist()
        sizes = dict(zip(every.subjects or [], counts, strict=False))
        for subject, part in self._scorer.samples.parts(target, sample).items():
            value = estimate(bound, part).estimate
            value = None if np.isnan(value or 0) else value
            yield about | {"subject": subject, "estimate": value, "n": sizes[subject]}

    def reliability(self, condition: Condition) -> Iterator[Row]:
        target = Target(condition, "ece")
        convention = self._scorer.convention(target)
        if len(sample := self._scorer.sample(target)):
            sizes, hits, confidence = curves.reliability(sample, convention)
            bins = np.arange(convention.bins)
            columns = {
                "bin": bins + 1,
                "lower": bins / convention.bins,
                "upper": (bins + 1) / convention.bins,
                "n": tally(sizes / max(len(sample.runs), 1)),
                "accuracy": ratio(hits, sizes),
                "mean_confidence": ratio(confidence, sizes),
            }
            yield from _rows(self._about(target), columns)

    def risk_coverage(self, condition: Condition) -> Iterator[Row]:
        target = Target(condition, "aurc")
        if len(sample := self._scorer.sample(target)):
            curve = curves.risk_coverage(sample, self._scorer.convention(target))
            yield from _rows(self._about(target), _thinned(curve))

    def curves(self, condition: Condition) -> Iterator[Row]:
        if not (label := positive_label(self._protocol, condition.dataset)):
            return
        target = Target(condition, "roc_auc", labels=(label,))
        sample = self._scorer.sample(target)
        code = sample.labels.index(label)
        positive = sample.truth == code
        if positive.any() and not positive.all():
            curve = curves.roc(sample, code)
            yield from _rows(self._about(target) | {"label": label}, _thinned(curve))


def _thinned(curve: dict[str, Array]) -> dict[str, Array]:
    """Enough points to draw the curve. Its area is computed from all of them."""
    last = len(curve["threshold"]) - 1
    kept = np.unique(np.linspace(0, last, CURVE_POINTS).round().astype(int))
    return {name: column[kept] for name, column in curve.items()}


def tally(mean: Any) -> Any:
    """A count averaged over runs, as an integer where it is whole."""
    return mean if np.any(mean % 1) else np.asarray(mean, int)[()]


def _rows(shared: Row, columns: dict[str, Array]) -> Iterator[Row]:
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        cells = zip(columns, values, strict=True)
        yield shared | {name: None if value != value else value for name, value in cells}  # NaN
