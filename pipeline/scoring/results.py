"""The tables of results that the warehouse offers and the report shows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from studylock.pipeline.scoring import calibration
from studylock.pipeline.scoring.counts import Counts, ratio
from studylock.pipeline.scoring.pairs import Pair
from studylock.pipeline.scoring.planned import differences_of, named_slices, narrowed, takes_in
from studylock.pipeline.scoring.sample import Array
from studylock.pipeline.scoring.samples import Samples
from studylock.pipeline.scoring.scorer import HEADLINE, Scorer
from studylock.pipeline.scoring.status import Statuses, weakest
from studylock.pipeline.scoring.targets import (
    EACH,
    NoSuchNumber,
    Target,
    metric_of,
    misfit,
    positive_label,
)
from studylock.pipeline.workspace import Workspace
from studylock.specs.analyses import Differences, Overlap, Scores
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import Scope
from studylock.warehouse.database import Row, Warehouse

# Scored for every condition that can have them, whether or not an analysis names them.
ALWAYS = (
    *HEADLINE,
    "mean_score",
    *("errors", "unanswered", "valid_vectors", "invalid_vectors", "rounded_vectors"),
    *("argmax_disagreements", "argmax_accuracy", "brier", "nll", "nll_floored", "ece", "aurc"),
    *("confidence_auroc", "mean_confidence"),
    *("latency_median", "latency_p95", "latency_max", "cost_usd", "cost_per_1000"),
    *("subject_mean", "subject_std", "subject_worst", "subjects_perfect"),
)
OF_RUNS = ("runs", "agreement")
SCORE_KEY = ("dataset", "model", "representation", "scope", "metric")
CURVE_POINTS = 1_000


def by_key(scores: Iterable[Row]) -> dict[tuple[str, ...], Row]:
    return {tuple(row[key] for key in SCORE_KEY): row for row in scores}


def scored_metrics(protocol: Protocol, first: Iterable[str] = ALWAYS) -> list[str]:
    """These, and those that the protocol names, if they need no label and no other side."""
    analyses = [each for each in protocol.analyses.values() if isinstance(each, Scores)]
    named = [name for each in analyses for name in each.metrics]
    return [
        name
        for name in dict.fromkeys([*first, *named, *protocol.scoring.variants])
        if (kind := metric_of(protocol, name)).takes not in ("pair", "dataset") and not kind.labels
    ]


def score_targets(protocol: Protocol) -> Iterator[Target]:
    """What the view `scores` has a row for, where there are decisions to score."""
    for condition in protocol.conditions:
        metrics = scored_metrics(protocol, ALWAYS + OF_RUNS * bool(protocol.runs(condition)))
        metrics = [name for name in metrics if not misfit(protocol, Target(condition, name))]
        scopes: dict[Scope, list[str]] = {"benchmark": metrics, "complete_cases": list(HEADLINE)}
        if condition.dataset in protocol.benchmarks:
            scopes["population"] = metrics
        for scope, names in scopes.items():
            yield from (Target(condition, name, scope) for name in names)


def slice_columns(target: Target) -> Row:
    """Several attributes are joined by commas, and the values that are pooled by bars."""
    attributes = ", ".join(name for name, _ in target.where)
    values = ", ".join("|".join(each) for _, each in target.where)
    return {"attribute": attributes, "value": values} if target.where else {}


class Results:
    def __init__(self, workspace: Workspace, warehouse: Warehouse) -> None:
        self._protocol, self._warehouse = workspace.protocol, warehouse
        samples = Samples(workspace.protocol, warehouse, workspace.folder.rehearsal)
        self.scorer = Scorer(workspace.protocol, warehouse, samples)
        self.statuses = Statuses(workspace.plan, workspace.lock)
        self._provenances = {
            Condition(row["dataset"], row["model"], row["representation"]): row["provenances"]
            for row in warehouse.rows(
                """SELECT dataset, model, representation, list(provenance) AS provenances
                FROM (SELECT DISTINCT dataset, model, representation, provenance
                      FROM evidence.decisions)
                WHERE provenance IS NOT NULL GROUP BY ALL"""
            )
        }
        self._conditions = [each for each in self._protocol.conditions if each in self._provenances]
        self.differences: list[tuple[Pair, Row]] = []
        """Filled by `publish`."""

    def publish(self) -> None:
        self._warehouse.publish("scores", self.scores())
        self._warehouse.publish("run_scores", self._scored(self._run_targets()))
        self._warehouse.publish(
            "slice_scores",
            self._scored(dict.fromkeys([*self._slice_targets(), *self.named_slices()])),
        )
        self.differences = list(self.compare())
        self._warehouse.publish("differences", (row for _, row in self.differences))
        self._warehouse.publish("fusion", self._fusion())
        self._warehouse.publish("overlap", self._overlap())
        for table, rows in {
            "label_scores": self._label_scores,
            "reliability": self._reliability,
            "risk_coverage": self._risk_coverage,
            "curves": self._curves,
        }.items():
            self._warehouse.publish(table, (row for each in self._conditions for row in rows(each)))

    def scores(self) -> Iterator[Row]:
        return self._scored(score_targets(self._protocol))

    def settled(self, pair: Pair) -> list[Pair]:
        """None where the evidence lacks its slice, which a gate will say."""
        with suppress(NoSuchNumber):
            return list(self.scorer.samples.slices.settled(pair))
        return []

    def row(self, target: Target) -> Row | None:
        # Drawing is too slow for every metric that is scored unasked.
        dear = self._protocol.scoring.intervals.method == "percentile" and target.metric in ALWAYS
        score = self.scorer.score(target, not dear or target.metric in HEADLINE)
        names = {"scope": target.scope, "metric": target.metric, "run": target.run}
        return (
            self._about(Pair(target)) | names | slice_columns(target) | score.row()
            if score.n
            else None
        )

    def _scored(self, targets: Iterable[Target]) -> Iterator[Row]:
        return filter(None, (self.row(t) for t in targets if t.condition in self._provenances))

    def main_targets(self, condition: Condition) -> list[Target]:
        every = (
            Target(condition, name)
            for name in scored_metrics(self._protocol, (*HEADLINE, "mean_score"))
        )
        return [each for each in every if not misfit(self._protocol, each)]

    def _run_targets(self) -> Iterator[Target]:
        for condition in self._conditions:
            own = [t for t in self.main_targets(condition) if t.metric not in OF_RUNS]
            yield from (replace(t, run=run) for run in self._protocol.runs(condition) for t in own)

    def _slice_targets(self) -> Iterator[Target]:
        for condition in self._conditions:
            own = self.main_targets(condition)
            for attribute in self._protocol.attributes[condition.dataset]:
                for pair in self.settled(Pair(replace(own[0], where=((attribute, EACH),)))):
                    yield from (replace(each, where=pair.target.where) for each in own)

    def named_slices(self) -> Iterator[Target]:
        """The scores of the slices that an analysis or a rule asks for."""
        protocol = self._protocol
        for condition in self._conditions:
            planned = [
                target
                for each in protocol.analyses.values()
                if isinstance(each, Scores) and takes_in(protocol, each, condition.dataset)
                for metric in each.metrics
                for target in _or_none(narrowed(protocol, each, condition, metric))
                if target.where and not target.labels
            ]
            for where in named_slices(protocol, condition.dataset):
                planned += (
                    Target(condition, name, where=where) for name in (*HEADLINE, "mean_score")
                )
            yield from (pair.target for each in planned for pair in self.settled(Pair(each)))

    def _about(self, pair: Pair, *behind: Condition) -> Row:
        conditions = behind or [each.condition for each in pair.sides]
        provenances = sorted({p for each in conditions for p in self._provenances.get(each, [])})
        about = {"status": self.statuses.of(pair), "provenance": ", ".join(provenances)}
        return pair.target.condition._asdict() | about

    def compare(self) -> Iterator[tuple[Pair, Row]]:
        for name, analysis in self._protocol.analyses.items():
            if not isinstance(analysis, Differences):
                continue
            planned: list[Pair] = []
            with suppress(NoSuchNumber):  # the protocol gate says why
                planned = list(differences_of(self._protocol, analysis))
            for pair in (each for one in planned for each in self.settled(one)):
                pair = pair._replace(family=name if pair.test and analysis.correction else None)
                if row := self._difference(pair):
                    yield pair, row | {"analysis": name}

    def _difference(self, pair: Pair) -> Row | None:
        target, other = pair.sides
        if not (score := self.scorer.score(Pair(target, other))).n:
            return None
        return {
            **self._about(pair),
            **score.row(),
            **slice_columns(target),
            "metric": target.metric,
            "label": next(iter(target.labels), None),
            "run": target.run or other.run,
            "minus_model": other.condition.model,
            "minus_representation": other.condition.representation,
            "test": pair.test,
            "p_value": pair.test and self.scorer.score(pair._replace(family=None)).estimate,
            "adjusted_p_value": pair.family and self.scorer.score(pair).estimate,
        }

    def _counted(self, pair: Pair, *metrics: str) -> Row:
        first, second = pair.sides
        scores = {
            m: self.scorer.score(Pair(replace(first, metric=m), replace(second, metric=m)))
            for m in metrics
        }
        return {m: _tally(each.estimate or 0) for m, each in scores.items()} | {
            "n": scores[metrics[0]].n
        }

    def _fusion(self) -> Iterator[Row]:
        """Every weight, and no best one: picking it here would be fitting to the test."""
        for condition, behind in self._protocol.fused.items():
            steps = self._protocol.fusions[condition.model].steps
            for weight in (step / steps for step in range(steps + 1)):
                for metric in HEADLINE:
                    target = Target(condition, metric, "complete_cases", weight=weight)
                    pair = Pair(target, replace(target, weight=0.0))
                    if (score := self.scorer.score(target)).n:
                        change = self.scorer.score(pair)
                        yield {
                            **self._about(Pair(target), *behind),
                            **score.row(),
                            **self._counted(pair, "errors_corrected", "errors_introduced"),
                            "analysis": condition.model,
                            "weight": weight,
                            "metric": metric,
                            "difference": change.estimate,
                            "difference_low": change.low,
                            "difference_high": change.high,
                            "difference_problem": change.interval_problem,
                        }

    def _overlap(self) -> Iterator[Row]:
        for name, analysis in self._protocol.analyses.items():
            if not isinstance(analysis, Overlap):
                continue
            for reference in (each for each in self._conditions if each.name == analysis.reference):
                for other in self._conditions:
                    if other.dataset == reference.dataset and other != reference:
                        pair = Pair(
                            Target(other, "errors_shared"), Target(reference, "errors_shared")
                        )
                        counts = self._counted(
                            pair, "errors_shared", "errors_corrected", "errors_introduced"
                        )
                        yield (
                            self._about(pair)
                            | counts
                            | {"analysis": name, "reference": reference.name}
                        )

    def _label_scores(self, condition: Condition) -> Iterator[Row]:
        target = Target(condition, "recall")
        if self._protocol.datasets[condition.dataset].is_graded:
            return iter(())
        runs = self.scorer.sample(target).each_run
        hits, chosen, support = np.stack([Counts.of(each) for each in runs], axis=1)
        shares = chosen.sum(0) / max(support.sum(), 1)
        zero = 0 if self.scorer.convention(target).zero_division == "0" else np.nan
        columns = {
            "support": _tally(support.mean(0)),
            "chosen": _tally(chosen.mean(0)),
            "chosen_share": shares,
            # A label that really is that common is no collapse.
            "collapsed": (shares >= self._protocol.scoring.collapse_share)
            & (chosen.sum(0) > support.sum(0)),
            "precision": ratio(hits, chosen, zero).mean(0),
            "recall": ratio(hits, support, zero).mean(0),
            "f1": ratio(2 * hits, chosen + support, zero).mean(0),
        }
        for name in ("precision", "recall", "f1") * (self._protocol.scoring.pooling == "subjects"):
            each_label = (Target(condition, name, labels=(each,)) for each in runs[0].labels)
            columns[name] = np.array([self.scorer.score(t, False).estimate for t in each_label])
        statuses = [
            self.statuses.of(replace(target, metric=m)) for m in ("precision", "recall", "f1")
        ]
        about = self._about(Pair(target)) | {"status": weakest(statuses)}
        if label := positive_label(self._protocol, condition.dataset):
            for name in "roc_auc", "average_precision":
                area = self.scorer.score(Target(condition, name, labels=(label,)), False).estimate
                columns[name] = np.array(
                    [area if each == label else None for each in runs[0].labels]
                )
        return _rows(about, {"label": np.array(runs[0].labels), **columns})

    def _reliability(self, condition: Condition) -> Iterator[Row]:
        convention = self.scorer.convention(target := Target(condition, "ece"))
        if len(sample := self.scorer.sample(target)):
            sizes, hits, confidence = calibration.reliability(sample, convention)
            bins = np.arange(convention.bins)
            yield from _rows(
                self._about(Pair(target)),
                {
                    "bin": bins + 1,
                    "lower": bins / convention.bins,
                    "upper": (bins + 1) / convention.bins,
                    "n": _tally(sizes / max(len(sample.runs), 1)),
                    "accuracy": ratio(hits, sizes),
                    "mean_confidence": ratio(confidence, sizes),
                },
            )

    def _risk_coverage(self, condition: Condition) -> Iterator[Row]:
        if len(sample := self.scorer.sample(target := Target(condition, "aurc"))):
            curve = calibration.risk_coverage(sample, self.scorer.convention(target))
            columns = dict(zip(("threshold", "coverage", "risk"), curve, strict=True))
            yield from _rows(self._about(Pair(target)), _thinned(columns))

    def _curves(self, condition: Condition) -> Iterator[Row]:
        if not (label := positive_label(self._protocol, condition.dataset)):
            return
        sample = self.scorer.sample(target := Target(condition, "roc_auc", labels=(label,)))
        positive = sample.truth == (at := sample.labels.index(label))
        if positive.any() and not positive.all():
            curve = calibration.roc(sample.vectors[:, at], positive)
            yield from _rows(self._about(Pair(target)) | {"label": label}, _thinned(curve))


def _thinned(curve: dict[str, Array]) -> dict[str, Array]:
    """An area uses every threshold. A table of the curve is for looking at."""
    last = len(curve["threshold"]) - 1
    kept = np.unique(np.linspace(0, last, CURVE_POINTS).round().astype(int))
    return {name: column[kept] for name, column in curve.items()}


def _or_none(targets: Iterable[Target]) -> list[Target]:
    with suppress(NoSuchNumber):  # the protocol gate says why
        return list(targets)
    return []


def _tally(mean: Any) -> Any:
    """A count, as a whole number unless its runs differ."""
    return mean if np.any(mean % 1) else np.asarray(mean, int)[()]


def _rows(shared: Row, columns: dict[str, Array]) -> Iterator[Row]:
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield shared | {k: None if v != v else v for k, v in zip(columns, values, strict=True)}
