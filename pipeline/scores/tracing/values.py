"""A query that gives a number: from its rows where SQL can say so simply, or else from a view."""

from studylock.pipeline.metrics.sql import ROW_COUNT, double, share_correct
from studylock.pipeline.scores.pairs import Pair, is_weighted
from studylock.pipeline.scores.targets import Target, slice_columns
from studylock.pipeline.scores.tracing.tracer import Tracer
from studylock.warehouse.quoting import identifier, matching


def from_rows(tracer: Tracer, pair: Pair) -> str | None:
    side, runs = tracer.side(pair.target), max(map(tracer.runs, pair.sides))
    metric, value, name = side.metric, side.aggregate, side.convention.metric
    if not value or pair.test or pair.target.version:
        return None
    if not pair.target.is_pooled or is_weighted(tracer.protocol, pair.target):
        return None
    if side.convention.zero_division == "1" and "zero_division" in metric.conventions:
        return None
    if pair.other and not (tracer.is_side_by_side(pair) and pair.operation == "minus"):
        return None
    if pair.target.weight is not None and (metric.needs.columns or metric.sql_per):
        return None  # of a fusion, SQL has only the choices
    [rows] = tracer.rows([pair])
    name = name if name.isidentifier() else identifier(name)
    if value == ROW_COUNT and bool(pair.other) == metric.compares:
        mean = f" / {runs}" if runs > 1 and not metric.spans_runs else ""
        return f"SELECT {value}{mean} AS {name} {rows.clause}"
    if not (metric.pools_subjects(side.convention) or pair.target.subject):
        return None
    if pair.other:
        drops_failures = metric.drops_failures(side.convention)
        by_run = min(map(tracer.runs, pair.sides)) > 1
        is_accuracy = metric.sql is share_correct and not metric.sql_rows
        if not (is_accuracy and pair.is_alike) or (runs > 1 and drops_failures and not by_run):
            return None
        name, value = "difference", f"{value} - {tracer.other_side(pair.other).aggregate}"
        runs = runs if drops_failures else 1  # otherwise each run has as many rows
    zero = side.convention.zero_division == "0" and "zero_division" in metric.conventions
    if runs == 1:
        return f"SELECT {f'coalesce({value}, 0)' if zero else value} AS {name} {rows.clause}"
    # A run may have no row.
    mean = f"if(count(value) = {runs}, avg(value), NULL)"
    mean = f"coalesce(sum(value), 0) / {runs}" if zero else mean
    return f"SELECT {mean} AS {name} FROM (SELECT {value} AS value {rows.clause} GROUP BY run)"


def from_view(tracer: Tracer, pair: Pair, scored: bool) -> str | None:
    """For a number that a report's table has. `scored` says whether the view `scores` has it."""
    target, other = pair.target, pair.other
    if target.subject or target.fold or not target.is_pooled:
        return None if other else _of_parts(tracer, target)
    if target.weight is not None:
        tests = matching(
            analysis=target.condition.model, dataset=target.condition.dataset, metric=target.metric
        )
        column = "difference" if other else "estimate"
        return f"SELECT {column} FROM fusion WHERE {tests} AND weight = {double(target.weight)}"
    own = matching(**target.condition._asdict())
    if other:
        column = "adjusted_p_value" if pair.family else "p_value" if pair.test else "estimate"
        keys = {
            "minus_model": other.condition.model,
            "minus_representation": other.condition.representation,
        }
        keys |= {"metric": target.metric} | ({"analysis": pair.family} if pair.family else {})
        parts = {"label": next(iter(target.labels), None), "run": target.run or other.run}
        tests = matching(
            **keys | parts | _slice(target) | ({"test": pair.test} if pair.test else {})
        )
        return f"SELECT DISTINCT {column} FROM differences WHERE {own} AND {tests}"
    metric = f"{own} AND {matching(metric=target.metric)}"
    if target.version:
        tests = f"{matching(label=next(iter(target.labels), None))} AND version = {target.version}"
        return f"SELECT estimate FROM version_scores WHERE {metric} AND {tests}"
    if target.where:
        tests = matching(**_slice(target) | {"run": target.run})
        return f"SELECT estimate FROM slice_scores WHERE {metric} AND {tests}"
    if target.run:
        return f"SELECT estimate FROM run_scores WHERE {metric} AND {matching(run=target.run)}"
    if target.parameters:
        return f"SELECT estimate FROM pass_at_k WHERE {own} AND k = {dict(target.parameters)['k']}"
    if scored:
        return f"SELECT estimate FROM scores WHERE {metric} AND {matching(scope=target.scope)}"
    if not target.labels:
        versions = "version_scores JOIN versions USING (dataset, model, representation, version)"
        return f"SELECT estimate FROM {versions} WHERE {metric} AND label IS NULL AND is_current"
    if target.metric not in ("precision", "recall", "f1", "roc_auc", "average_precision"):
        return None
    [label] = target.labels
    return f"SELECT {target.metric} FROM label_scores WHERE {own} AND {matching(label=label)}"


def _of_parts(tracer: Tracer, target: Target) -> str | None:
    """A subject's score, a fold's, or the mean of the folds'."""
    own = matching(**target.condition._asdict(), metric=target.metric)
    if target.subject:
        subject = tracer.ids.subject_is(target.subject, target.condition.dataset)
        return f"SELECT estimate FROM subject_estimates WHERE {own} AND {subject}"
    if target.fold:
        tests = matching(fold=target.fold, run=target.run)
        return f"SELECT estimate FROM fold_scores WHERE {own} AND {tests}"
    mean = "if(count(estimate) = count(*), avg(estimate), NULL) AS mean, stddev(estimate) AS sd"
    return f"SELECT {mean} FROM fold_scores WHERE {own}" if target.among == "folds" else None


def _slice(target: Target) -> dict[str, str | None]:
    return {"attribute": None, "value": None} | slice_columns(target)


def of_two_scores(pair: Pair) -> str:
    """For a difference that no view has, where both sides have the same units."""
    first, second = (
        matching(**side.condition._asdict(), metric=side.metric, scope=side.scope)
        for side in pair.sides
    )
    score = "SELECT estimate FROM scores WHERE"
    return f"SELECT ({score} {first}) - ({score} {second}) AS difference"
