"""The tables of results that the warehouse offers and the report shows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, permutations, product

from studylock.pipeline.scores.breakdowns import Breakdowns, tally
from studylock.pipeline.scores.listed import OF_VECTORS, main_targets, score_targets
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import (
    analyses_of,
    covers_dataset,
    named_slices,
    narrowed,
)
from studylock.pipeline.scores.rows import difference_rows, or_empty, score_row
from studylock.pipeline.scores.samples import Samples
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.status import Statuses
from studylock.pipeline.scores.stored import Stored
from studylock.pipeline.scores.targets import (
    EACH,
    Target,
    metric_of,
    why_unscorable,
)
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.analyses import Overlap, Scores
from studylock.specs.entries import Forgotten
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row, Warehouse

USUAL_K = (1, 2, 3, 5, 10, 20, 50, 100)


class Results:
    def __init__(
        self, workspace: Workspace, warehouse: Warehouse, forgotten: Sequence[Forgotten] = ()
    ) -> None:
        self._protocol, self._warehouse = workspace.protocol, warehouse
        stored = Stored(workspace.protocol, warehouse, workspace.folder.rehearsal)
        self.scorer = Scorer(workspace.protocol, Samples(workspace.protocol, stored))
        self._draws = workspace.protocol.scoring.intervals.method == "percentile"
        self.statuses = Statuses(workspace.plan, workspace.lock, forgotten)
        recorded = warehouse.db.execute(
            """SELECT dataset, model, representation, list(provenance)
            FROM (SELECT DISTINCT dataset, model, representation, provenance
                  FROM evidence.decisions)
            WHERE provenance IS NOT NULL GROUP BY ALL"""
        ).fetchall()
        self._provenances = {Condition(*key): provenances for *key, provenances in recorded}
        self._conditions = [key for key in self._protocol.conditions if key in self._provenances]
        self.differences: list[tuple[Pair, Row]] = []
        """Filled by `publish`."""

    def publish(self) -> None:
        publish = self._warehouse.publish
        publish("scores", self.scores())
        publish("run_scores", self._scored(self._run_targets()))
        publish("fold_scores", self._fold_scores())
        publish("pass_at_k", self._pass_at_k())
        slices = dict.fromkeys([*self._slice_targets(), *self.named_slices()])
        publish("slice_scores", self._scored(slices))
        self.differences = list(self.compare())
        publish("differences", (row for _, row in self.differences))
        publish("fusion", self._fusion())
        publish("overlap", self._overlap())
        views = Breakdowns(self.scorer, self.statuses, lambda target: self._about(Pair(target)))
        curves = views.reliability, views.risk_coverage, views.curves
        for view in views.label_scores, views.subject_estimates, *curves:
            publish(view.__name__, chain(*map(view, self._conditions)))

    def scores(self) -> Iterator[Row]:
        return self._scored(score_targets(self._protocol))

    def each_slice(self, pair: Pair) -> list[Pair]:
        """A pair for each slice. Empty if the evidence lacks the slice, which a gate reports."""
        return or_empty(self.scorer.samples.slices.each_slice(pair))

    def row(self, target: Target) -> Row | None:
        # The bootstrap is too slow to run for every metric that is scored unasked.
        metric = self._protocol.task(target.condition.dataset).metrics.get(target.metric)
        is_main = target.metric in self._protocol.headline(target.condition.dataset)
        unasked = metric and metric.always and not (metric.spans_runs or is_main)
        row = score_row(self.scorer, target, interval=not (self._draws and unasked))
        return row and row | self._about(Pair(target))

    def row_of(self, pair: Pair, interval: bool = True) -> Row | None:
        """For a number that no view lists. None if there are no decisions to work it out from."""
        # The bootstrap is only quick for metrics of label counts.
        quick = not self._draws or metric_of(self._protocol, pair.target).counts_labels
        score = self.scorer.score(pair, interval and quick)
        return score.row() if score.n else None

    def _scored(self, targets: Iterable[Target]) -> Iterator[Row]:
        recorded = (target for target in targets if target.condition in self._provenances)
        return filter(None, map(self.row, recorded))

    def _run_targets(self) -> Iterator[Target]:
        for condition in self._conditions:
            targets = main_targets(self._protocol, condition)
            for run, target in product(self._protocol.runs(condition), targets):
                if not metric_of(self._protocol, target).spans_runs:
                    yield replace(target, run=run)

    def _fold_scores(self) -> Iterator[Row]:
        """For logs that list their folds. In a repeated k-fold, each run's fold has a row."""
        for condition in self._conditions:
            if not (folds := self._protocol.folds(condition)):
                continue
            runs = [*self._protocol.runs(condition)] or [""]
            for run, fold, target in product(runs, folds, main_targets(self._protocol, condition)):
                if len(runs) > 1 and metric_of(self._protocol, target).spans_runs:
                    continue
                if row := self.row(replace(target, run=run or None, fold=fold)):
                    yield row | {"fold": fold}

    def _pass_at_k(self) -> Iterator[Row]:
        for condition in self._conditions:
            runs = len(self._protocol.runs(condition))
            if runs < 2 or "pass_at_k" not in self._protocol.task(condition.dataset).metrics:
                continue
            for k in [*(k for k in USUAL_K if k < runs), runs]:
                target = Target(condition, "pass_at_k", parameters=(("k", k),))
                if not why_unscorable(self._protocol, target) and (row := self.row(target)):
                    yield row | {"k": k}

    def _slice_targets(self) -> Iterator[Target]:
        for condition in self._conditions:
            targets = main_targets(self._protocol, condition)
            for attribute in self._protocol.attributes[condition.dataset]:
                for pair in self.each_slice(Pair(replace(targets[0], where=((attribute, EACH),)))):
                    yield from (replace(target, where=pair.target.where) for target in targets)

    def named_slices(self) -> Iterator[Target]:
        """The scores of the slices that an analysis or a rule asks for."""
        protocol = self._protocol
        for condition in self._conditions:
            planned = [
                target
                for analysis in analyses_of(protocol, Scores).values()
                if covers_dataset(protocol, analysis, condition.dataset)
                for metric in analysis.metrics
                for target in or_empty(narrowed(protocol, analysis, condition, metric))
                if target.where and not target.labels
            ]
            for where in named_slices(protocol, condition.dataset):
                headline = protocol.headline(condition.dataset)
                planned += (Target(condition, name, where=where) for name in headline)
            yield from (pair.target for target in planned for pair in self.each_slice(Pair(target)))

    def _about(self, pair: Pair, *fused: Condition) -> Row:
        """The columns that every view has: whose number it is, and how far it can be trusted."""
        conditions = fused or [side.condition for side in pair.sides]
        provenances = (self._provenances.get(condition, []) for condition in conditions)
        return pair.target.condition._asdict() | {
            "status": self.statuses.of(pair),
            "provenance": ", ".join(sorted(set(chain(*provenances)))),
            "plan_after_log": self.statuses.plan_after_log([pair]),
        }

    def compare(self) -> Iterator[tuple[Pair, Row]]:
        return ((pair, row | self._about(pair)) for pair, row in difference_rows(self.scorer))

    def _counted(self, pair: Pair, *metrics: str) -> Row:
        counts = {}
        for metric in metrics:
            sides = (replace(side, metric=metric) for side in pair.sides)
            score = self.scorer.score(pair.with_sides(sides))
            counts[metric] = tally(score.estimate or 0)
            counts.setdefault("n", score.n)
        return counts

    def _fusion(self) -> Iterator[Row]:
        """Every weight, and no best one: picking it here would be fitting to the test."""
        for condition, fused in self._protocol.fused.items():
            steps = self._protocol.fusions[condition.model].steps
            for weight in (step / steps for step in range(steps + 1)):
                for metric in OF_VECTORS:
                    target = Target(condition, metric, "complete_cases", weight=weight)
                    pair = Pair(target, replace(target, weight=0.0))
                    if (score := self.scorer.score(target)).n:
                        change = self.scorer.score(pair)
                        yield {
                            **self._about(Pair(target), *fused),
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
        metrics = "errors_shared", "errors_corrected", "errors_introduced"
        for name, analysis in analyses_of(self._protocol, Overlap).items():
            for reference, other in permutations(self._conditions, 2):
                if reference.name == analysis.reference and other.dataset == reference.dataset:
                    pair = Pair(Target(other, metrics[0]), Target(reference, metrics[0]))
                    counts = self._counted(pair, *metrics)
                    if counts["n"]:
                        names = {"analysis": name, "reference": reference.name}
                        yield self._about(pair) | counts | names
