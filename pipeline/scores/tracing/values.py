"""A query that gives a number: from its rows where SQL can say so simply, or else from a view."""

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.results import slice_columns
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.scores.tracing.sides import SideSql, double
from studylock.pipeline.scores.tracing.tracer import Tracer
from studylock.specs.registry import built_in
from studylock.warehouse.quoting import literal, matching

LOGARITHMS = {"e": "ln", "2": "log2", "10": "log10"}
OF_COLUMNS = {
    "mean_confidence": "avg(confidence)",
    "argmax_accuracy": "avg((argmax = truth)::INTEGER)",
    "mean_score": "avg(coalesce(score, 0))",
    "latency_median": "median(latency_s)",
    "latency_p95": "quantile_cont(latency_s, 0.95)",
    "latency_max": "max(latency_s)",
    "cost_usd": "sum(cost_usd)",
    "cost_per_1000": "1000 * avg(cost_usd)",
    "mean_input_tokens": "avg(input_tokens)",
    "mean_output_tokens": "avg(output_tokens)",
}


def from_rows(tracer: Tracer, pair: Pair) -> str | None:
    own, runs = tracer.side(pair.target), max(map(tracer.runs, pair.sides))
    name = own.convention.metric
    if pair.test or pair.target.version or name not in built_in("metrics"):
        return None
    if pair.other and not (tracer.is_side_by_side(pair) and pair.operation == "minus"):
        return None
    if pair.target.weight is not None and own.kind.needs != "choice":
        return None
    [rows] = tracer.rows([pair])
    if own.kind.form == "count" and bool(pair.other) == (own.kind.takes == "pair"):
        mean = f" / {runs}" * (runs > 1 and not own.kind.spans_runs)
        return f"SELECT count(*){mean} AS {name} {rows.clause}"
    pooled = own.convention.pooling == "pooled" or "pooling" not in own.kind.conventions
    if not (pooled or pair.target.subject):
        return None
    if pair.other:
        other = tracer.side(pair.other, "other_" * (pair.other.weight is None))
        by_run = min(map(tracer.runs, pair.sides)) > 1
        if (
            name != "accuracy"
            or not pair.is_alike
            or (runs > 1 and own.drops_failures and not by_run)
        ):
            return None
        name, value = "difference", f"{_share(own.right)} - {_share(other.right)}"
        runs = runs if own.drops_failures else 1  # otherwise each run has as many rows
    elif not (value := _aggregate(own) or ""):
        return None
    zero = own.convention.zero_division == "0" and "zero_division" in own.kind.conventions
    if runs > 1:  # one of which may have no row
        mean = (
            f"coalesce(sum(value), 0) / {runs}"
            if zero
            else f"if(count(value) = {runs}, avg(value), NULL)"
        )
        return f"SELECT {mean} AS {name} FROM (SELECT {value} AS value {rows.clause} GROUP BY run)"
    return f"SELECT {f'coalesce({value}, 0)' if zero else value} AS {name} {rows.clause}"


def _share(test: str) -> str:
    return f"avg({test}::INTEGER)"


def _aggregate(own: SideSql) -> str | None:
    convention, labels = own.convention, [*map(literal, own.target.labels)]
    match convention.metric:
        case "accuracy" | "recall" | "precision":
            return _share(own.right)
        case "f1":
            return f"2 * count_if({own.right}) / (count(*) + count_if({own.right}))"
        case "specificity":
            return _share(f"coalesce({own.choice} <> {labels[0]}, false)")
        case "pair_error_share":
            both = ", ".join(labels)
            return _share(f"coalesce(truth IN ({both}) AND {own.choice} IN ({both}), false)")
        case "nll" if convention.floor and not convention.renormalise:
            floored = f"greatest(true_probability, {double(convention.floor)})"
            return f"avg(-{LOGARITHMS[convention.base]}({floored}))"
    return OF_COLUMNS.get(convention.metric)


def from_view(pair: Pair, scored: bool) -> str | None:
    """For a number that a report's table has. `scored` says whether the view `scores` has it."""
    target, other = pair.target, pair.other
    if target.subject:
        return None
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
        return f"SELECT estimate FROM version_scores WHERE {metric} AND version = {target.version}"
    if target.where:
        tests = matching(**_slice(target) | {"run": target.run})
        return f"SELECT estimate FROM slice_scores WHERE {metric} AND {tests}"
    if target.run:
        return f"SELECT estimate FROM run_scores WHERE {metric} AND {matching(run=target.run)}"
    if scored:
        return f"SELECT estimate FROM scores WHERE {metric} AND {matching(scope=target.scope)}"
    if not target.labels:
        versions = "version_scores JOIN versions USING (dataset, model, representation, version)"
        return f"SELECT estimate FROM {versions} WHERE {metric} AND is_current"
    if target.metric not in ("precision", "recall", "f1", "roc_auc", "average_precision"):
        return None
    [label] = target.labels
    return f"SELECT {target.metric} FROM label_scores WHERE {own} AND {matching(label=label)}"


def _slice(target: Target) -> dict[str, str | None]:
    return {"attribute": None, "value": None} | slice_columns(target)
