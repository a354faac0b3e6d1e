"""The tables of results that the warehouse offers and the report shows."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import product

import numpy as np

from studylock.pipeline.scoring import calibration
from studylock.pipeline.scoring.counts import Counts, ratio
from studylock.pipeline.scoring.sample import Array
from studylock.pipeline.scoring.scorer import HEADLINE, Scorer
from studylock.pipeline.scoring.status import Statuses, weakest
from studylock.pipeline.scoring.targets import Target, metric_of
from studylock.pipeline.workspace import Workspace
from studylock.specs.analyses import Differences, Overlap, Scope, Scores
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row, Warehouse

# Scored for every condition that can have them, whether or not an analysis names them.
ALWAYS = (
    *HEADLINE,
    *("errors", "unanswered", "valid_vectors", "invalid_vectors", "rounded_vectors"),
    *("argmax_disagreements", "argmax_accuracy", "brier", "nll", "nll_floored", "ece", "aurc"),
    *("confidence_auroc", "mean_confidence"),
    *("latency_median", "latency_p95", "latency_max", "cost_usd", "cost_per_1000"),
    *("subject_mean", "subject_std", "subject_worst", "subjects_perfect"),
)
SCORE_KEY = ("dataset", "model", "representation", "scope", "metric")
CURVE_POINTS = 1_000


def by_key(scores: Iterable[Row]) -> dict[tuple[str, ...], Row]:
    return {tuple(row[key] for key in SCORE_KEY): row for row in scores}


def scored_metrics(protocol: Protocol) -> list[str]:
    """Those that need no label and no other side."""
    analyses = [each for each in protocol.analyses.values() if isinstance(each, Scores)]
    named = [name for each in analyses for name in each.metrics]
    return [
        name
        for name in dict.fromkeys([*ALWAYS, *named, *protocol.scoring.variants])
        if (kind := metric_of(protocol, name)).takes in ("sample", "counts") and not kind.labels
    ]


def score_targets(protocol: Protocol) -> Iterator[Target]:
    """What the view `scores` has a row for, where there are decisions to score."""
    metrics = scored_metrics(protocol)
    for condition in protocol.conditions:
        scopes: dict[Scope, list[str]] = {"benchmark": metrics, "complete_cases": list(HEADLINE)}
        if condition.dataset in protocol.benchmarks:
            scopes["population"] = metrics
        for scope, names in scopes.items():
            yield from (Target(condition, name, scope) for name in names)


def difference_targets(protocol: Protocol) -> Iterator[tuple[str, Target, Target]]:
    """Each analysis's pairs. A metric of a label is taken for every label."""
    for name, analysis in protocol.analyses.items():
        if not isinstance(analysis, Differences):
            continue
        pairs = [each for pair in analysis.pairs for each in protocol.pairs(*pair)]
        pairs.sort(key=lambda pair: list(protocol.datasets).index(pair[0].dataset))
        for (first, second), metric in product(pairs, analysis.metrics):
            count, every = (
                metric_of(protocol, metric).labels,
                protocol.datasets[first.dataset].labels,
            )
            for labels in product(every, repeat=count) if count < 2 else ():
                yield (
                    name,
                    Target(first, metric, labels=labels),
                    Target(second, metric, labels=labels),
                )


class Results:
    def __init__(self, workspace: Workspace, warehouse: Warehouse) -> None:
        self._protocol, self._warehouse = workspace.protocol, warehouse
        self.scorer = Scorer(workspace.protocol, warehouse, workspace.folder.rehearsal)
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

    def publish(self) -> None:
        self._warehouse.publish("scores", self.scores())
        self._warehouse.publish("differences", self._differences())
        self._warehouse.publish("fusion", self._fusion())
        self._warehouse.publish("overlap", self._overlap())
        for table, rows in {
            "label_scores": self._label_scores,
            "reliability": self._reliability,
            "risk_coverage": self._risk_coverage,
        }.items():
            self._warehouse.publish(table, (row for each in self._conditions for row in rows(each)))

    def scores(self) -> Iterator[Row]:
        for target in score_targets(self._protocol):
            if target.condition in self._provenances and (score := self.scorer.score(target)).n:
                names = {"scope": target.scope, "metric": target.metric}
                yield self._about(target) | names | asdict(score)

    def _about(self, target: Target, minus: Target | None = None, *behind: Condition) -> Row:
        conditions = behind or [each.condition for each in (target, minus) if each]
        provenances = sorted({p for each in conditions for p in self._provenances.get(each, [])})
        status = self.statuses.of(target, minus)
        return target.condition._asdict() | {"status": status, "provenance": ", ".join(provenances)}

    def _differences(self) -> Iterator[Row]:
        for name, target, minus in difference_targets(self._protocol):
            if (score := self.scorer.score(target, minus)).n:
                yield {
                    **self._about(target, minus),
                    **asdict(score),
                    "analysis": name,
                    "metric": target.metric,
                    "label": next(iter(target.labels), None),
                    "minus_model": minus.condition.model,
                    "minus_representation": minus.condition.representation,
                }

    def _counted(self, target: Target, minus: Target, *metrics: str) -> Row:
        scores = {
            m: self.scorer.score(replace(target, metric=m), replace(minus, metric=m))
            for m in metrics
        }
        return {m: int(score.estimate or 0) for m, score in scores.items()} | {
            "n": scores[metrics[0]].n
        }

    def _fusion(self) -> Iterator[Row]:
        """Every weight, and no best one: picking it here would be fitting to the test."""
        for condition, behind in self._protocol.fused.items():
            steps = self._protocol.fusions[condition.model].steps
            for weight in (step / steps for step in range(steps + 1)):
                for metric in HEADLINE:
                    target = Target(condition, metric, "complete_cases", weight=weight)
                    base = replace(target, weight=0.0)
                    if (score := self.scorer.score(target)).n:
                        change = self.scorer.score(target, base)
                        yield {
                            **self._about(target, None, *behind),
                            **asdict(score),
                            **self._counted(target, base, "errors_corrected", "errors_introduced"),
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
                        pair = Target(other, "errors_shared"), Target(reference, "errors_shared")
                        counts = self._counted(
                            *pair, "errors_shared", "errors_corrected", "errors_introduced"
                        )
                        yield (
                            self._about(*pair)
                            | counts
                            | {"analysis": name, "reference": reference.name}
                        )

    def _label_scores(self, condition: Condition) -> Iterator[Row]:
        convention, target = self.scorer.convention("recall"), Target(condition, "recall")
        sample = self.scorer.sample(target, convention)
        hits, chosen, support = Counts.of(sample)
        shares = chosen / max(len(sample), 1)
        columns = {
            "support": support.astype(int),
            "chosen": chosen.astype(int),
            "chosen_share": shares,
            # A label that really is that common is no collapse.
            "collapsed": (shares >= self._protocol.scoring.collapse_share) & (chosen > support),
            "precision": ratio(hits, chosen),
            "recall": ratio(hits, support),
            "f1": ratio(2 * hits, chosen + support),
        }
        statuses = [
            self.statuses.of(replace(target, metric=m)) for m in ("precision", "recall", "f1")
        ]
        about = self._about(target) | {"status": weakest(statuses)}
        return _rows(about, {"label": np.array(sample.labels), **columns})

    def _reliability(self, condition: Condition) -> Iterator[Row]:
        convention, target = self.scorer.convention("ece"), Target(condition, "ece")
        if len(sample := self.scorer.sample(target, convention)):
            sizes, hits, confidence = calibration.reliability(sample, convention)
            bins = np.arange(convention.bins)
            yield from _rows(
                self._about(target),
                {
                    "bin": bins + 1,
                    "lower": bins / convention.bins,
                    "upper": (bins + 1) / convention.bins,
                    "n": sizes,
                    "accuracy": ratio(hits, sizes),
                    "mean_confidence": ratio(confidence, sizes),
                },
            )

    def _risk_coverage(self, condition: Condition) -> Iterator[Row]:
        convention, target = self.scorer.convention("aurc"), Target(condition, "aurc")
        if len(sample := self.scorer.sample(target, convention)):
            curve = calibration.risk_coverage(sample, convention)
            # AURC uses every threshold. This table is for looking at.
            kept = np.unique(np.linspace(0, len(curve[0]) - 1, CURVE_POINTS).round().astype(int))
            names = ("threshold", "coverage", "risk")
            yield from _rows(
                self._about(target), {k: v[kept] for k, v in zip(names, curve, strict=True)}
            )


def _rows(shared: Row, columns: dict[str, Array]) -> Iterator[Row]:
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield shared | {k: None if v != v else v for k, v in zip(columns, values, strict=True)}
