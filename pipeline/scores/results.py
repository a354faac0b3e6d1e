"""The tables of results that the warehouse offers and the report shows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product

from studylock.pipeline.scores.breakdowns import Breakdowns, tally
from studylock.pipeline.scores.listed import main_targets, score_targets
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import differences_of, named_slices, narrowed, takes_in
from studylock.pipeline.scores.samples import Samples
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.status import Statuses
from studylock.pipeline.scores.targets import (
    EACH,
    NoSuchNumber,
    Target,
    metric_of,
)
from studylock.pipeline.stats.counts import counts_labels
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.analyses import DEFAULT_METRICS, Differences, Overlap, Scores
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row, Warehouse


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
        self._draws = workspace.protocol.scoring.intervals.method == "percentile"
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
        own = Breakdowns(self.scorer, self.statuses, lambda target: self._about(Pair(target)))
        for view in own.label_scores, own.reliability, own.risk_coverage, own.curves:
            self._warehouse.publish(view.__name__, chain(*map(view, self._conditions)))

    def scores(self) -> Iterator[Row]:
        return self._scored(score_targets(self._protocol))

    def settled(self, pair: Pair) -> list[Pair]:
        """None where the evidence lacks its slice, which a gate will say."""
        with suppress(NoSuchNumber):
            return list(self.scorer.samples.slices.settled(pair))
        return []

    def row(self, target: Target) -> Row | None:
        # Drawing is too slow for every metric that is scored unasked.
        headline = target.metric in self._protocol.task(target.condition.dataset).headline
        unasked = metric_of(self._protocol, target.metric).always and not headline
        variant = target.metric in self._protocol.scoring.variants
        score = self.scorer.score(target, interval=variant or not (self._draws and unasked))
        if not score.n:
            return None
        names = {"scope": target.scope, "metric": target.metric, "run": target.run}
        return self._about(Pair(target)) | names | slice_columns(target) | score.row()

    def row_of(self, pair: Pair, interval: bool = True) -> Row | None:
        """For a number that no view lists. None if there are no decisions to work it out from."""
        # Drawing is too slow for a metric of single decisions that no table has asked for.
        quick = not self._draws or counts_labels(metric_of(self._protocol, pair.target.metric))
        score = self.scorer.score(pair, interval and quick)
        return score.row() if score.n else None

    def _scored(self, targets: Iterable[Target]) -> Iterator[Row]:
        recorded = (target for target in targets if target.condition in self._provenances)
        return filter(None, map(self.row, recorded))

    def _run_targets(self) -> Iterator[Target]:
        for condition in self._conditions:
            targets = main_targets(self._protocol, condition)
            for run, target in product(self._protocol.runs(condition), targets):
                if target.metric not in ("runs", "agreement"):
                    yield replace(target, run=run)

    def _slice_targets(self) -> Iterator[Target]:
        for condition in self._conditions:
            targets = main_targets(self._protocol, condition)
            for attribute in self._protocol.attributes[condition.dataset]:
                for pair in self.settled(Pair(replace(targets[0], where=((attribute, EACH),)))):
                    yield from (replace(target, where=pair.target.where) for target in targets)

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
                headline = protocol.task(condition.dataset).headline
                planned += (Target(condition, name, where=where) for name in headline)
            yield from (pair.target for each in planned for pair in self.settled(Pair(each)))

    def _about(self, pair: Pair, *behind: Condition) -> Row:
        conditions = behind or [each.condition for each in pair.sides]
        provenances = sorted({p for each in conditions for p in self._provenances.get(each, [])})
        about = {"status": self.statuses.of(pair), "provenance": ", ".join(provenances)}
        late = {"plan_after_log": self.statuses.plan_after_log([pair])}
        return pair.target.condition._asdict() | about | late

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
        return {m: tally(each.estimate or 0) for m, each in scores.items()} | {
            "n": scores[metrics[0]].n
        }

    def _fusion(self) -> Iterator[Row]:
        """Every weight, and no best one: picking it here would be fitting to the test."""
        for condition, behind in self._protocol.fused.items():
            steps = self._protocol.fusions[condition.model].steps
            for weight in (step / steps for step in range(steps + 1)):
                for metric in DEFAULT_METRICS:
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
                        if counts["n"]:
                            names = {"analysis": name, "reference": reference.name}
                            yield self._about(pair) | counts | names


def _or_none(targets: Iterable[Target]) -> list[Target]:
    with suppress(NoSuchNumber):  # the protocol gate says why
        return list(targets)
    return []
