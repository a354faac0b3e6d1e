"""Whether the result of a spec's SQL says anything: it may name nothing, or rest on no values."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from studylock.specs.errors import suggest
from studylock.specs.models import HostedModel, Learner
from studylock.specs.protocol import Protocol
from studylock.warehouse import sandbox
from studylock.warehouse.database import Warehouse
from studylock.warehouse.quoting import literal
from studylock.warehouse.sandbox import Node, walk
from studylock.warehouse.tables import PROVENANCES, STATUSES

# A filter on these picks the rows that a query is about. Any other tests those rows.
PICKING = {"dataset", "model", "representation", "minus_model", "minus_representation"}
PICKING |= {"metric", "scope", "analysis", "label", "truth", "subject", "unit"}
AMOUNTS = ("latency_s", "cost_usd", "input_tokens", "output_tokens")
OF_SOME_MODELS = {"probabilities", "probabilities_valid", "argmax", "fold"}
MAY_BE_EMPTY = ("pair_errors", "earlier_scores")
ASKING_FOR_NULL = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_COALESCE")


class Gap(NamedTuple):
    """SQL for the rows in which a column has no value to rely on."""

    missing: str
    by_design: str = "false"
    """Those that could never have one. A query passes over them if it has others to look at."""


def nothing_named(warehouse: Warehouse, protocol: Protocol, tree: Node) -> str | None:
    """A name that nothing has, or a filter that leaves the query no row to look at."""
    return next(_unknown_names(warehouse, protocol, tree), None) or next(
        _empty_picks(warehouse, tree), None
    )


def rests_on_gaps(
    protocol: Protocol,
    tree: Node,
    views: Mapping[str, str],
    result: Callable[[Mapping[str, str]], object],
) -> str | None:
    """Whether the result would be another if the missing values were very high or very low.

    `views` has the SQL of each view's rows, and `result` runs the query on such views.
    """
    used, guarded = (
        _columns(tree),
        {c for node in walk(tree) if _asks_for_null(node) for c in _columns(node)},
    )
    real = result(views)
    for view, rows in views.items():
        for column, gap in _gaps(protocol, view).items():
            guard = "interval_problem" if column in ("low", "high") else column
            if column not in used or guard in (used if guard != column else guarded):
                continue

            def moves(where: str, view: str = view, rows: str = rows, column: str = column) -> bool:
                filled = f"SELECT * REPLACE (if({where}, {{}}, {column}) AS {column}) FROM ({{}})"
                return any(
                    result({**views, view: filled.format(x, rows)}) != real for x in ("1e9", "-1e9")
                )

            never = f"{column} IS NULL AND ({gap.by_design})"
            if moves(f"({gap.missing}) AND NOT ({never})") or (
                moves(never) and not moves(f"NOT ({never})")
            ):
                return f"it rests on rows of {view} whose {column} is missing or unreliable"
    return None


def _gaps(protocol: Protocol, view: str) -> dict[str, Gap]:
    def model_is(kind: type) -> str:
        names = [name for name, each in protocol.models.items() if isinstance(each, kind)]
        return f"model IN ({', '.join(map(literal, ['', *names]))})"

    if view == "decisions":
        unbilled = f"provenance = 'computed' OR ({model_is(HostedModel)} AND choice IS NULL)"
        gaps = {column: Gap(f"{column} IS NULL", unbilled) for column in AMOUNTS}
        return gaps | {"confidence": Gap("probabilities_valid IS NULL", model_is(Learner))}
    if view == "label_scores":
        return {c: Gap(f"{c} IS NULL", "support = 0") for c in ("precision", "recall", "f1")}
    if view not in ("scores", "differences", "fusion"):
        return {}
    gaps = dict.fromkeys(
        ("low", "high"), Gap("interval_problem IS NOT NULL", "interval_problem IS NULL")
    )
    if view == "fusion":
        paired = Gap("difference_problem IS NOT NULL AND weight > 0")
        return gaps | dict.fromkeys(("difference_low", "difference_high"), paired)
    return gaps | {"estimate": Gap("estimate IS NULL OR missing > 0")}


def _columns(node: object) -> set[str]:
    return {n["column_names"][-1].lower() for n in walk(node) if n.get("class") == "COLUMN_REF"}


def _asks_for_null(node: Node) -> bool:
    return node.get("type") in ASKING_FOR_NULL or node.get("function_name") in ("count", "ifnull")


def _unknown_names(warehouse: Warehouse, protocol: Protocol, tree: Node) -> Iterator[str]:
    labels = [label for each in protocol.datasets.values() for label in each.labels]
    metrics = "SELECT metric FROM scores UNION SELECT metric FROM differences ORDER BY 1"
    known = {
        "dataset": list(protocol.datasets),
        **{column: list(protocol.models) for column in ("model", "minus_model")},
        "representation": [each.representation for each in protocol.conditions],
        **dict.fromkeys(("label", "truth", "choice", "argmax"), labels),
        "metric": [row["metric"] for row in warehouse.rows(metrics)],
        "status": [*STATUSES, "confirmatory", "diagnostic", "post_hoc"],
        "provenance": list(PROVENANCES),
    }
    renamed = {str(node.get("alias")).lower() for node in walk(tree)}
    for node in walk(tree):
        if node.get("type") in ("COMPARE_EQUAL", "COMPARE_IN"):
            sides = node.get("children") or [node["left"], node["right"]]
            named = _columns([each for each in sides if each["class"] == "COLUMN_REF"])
            texts = [
                str(each["literal"].get("text")) for each in sides if each["class"] == "CONSTANT"
            ]
            for column in (named - renamed) & set(known):
                for text in (each for each in texts if each not in known[column]):
                    yield f"there is no {column} {text!r}; {suggest(text, known[column])}"
    if "decisions" in sandbox.views_read(tree):
        tests = [node for node in walk(tree) if str(node.get("type")).startswith("COMPARE")]
        needed = _columns(tree) & OF_SOME_MODELS | _columns(tests) & {*AMOUNTS, "confidence"}
        for column in sorted(needed - renamed):
            if not warehouse.rows(f"SELECT 1 FROM decisions WHERE {column} IS NOT NULL LIMIT 1"):
                yield f"no decision has {column}"


def _empty_picks(warehouse: Warehouse, tree: Node) -> Iterator[str]:
    local = {
        e["key"].lower() for node in walk(tree) for e in node.get("cte_map", {}).get("map", [])
    }
    for select in (node for node in walk(tree) if node.get("type") == "SELECT_NODE"):
        source, where = select["from_table"], select.get("where_clause")
        view = (
            source["qualified_name"]["path"][-1].lower() if source["type"] == "BASE_TABLE" else None
        )
        if view is None or view in (*local, *MAY_BE_EMPTY):
            continue
        own = {row["column_name"] for row in warehouse.rows(f"DESCRIBE {view}")} & PICKING
        names = {view, str(source.get("alias")).lower()}
        parts = (
            (where["children"] if where["type"] == "CONJUNCTION_AND" else [where]) if where else []
        )
        picks = [part for part in parts if _picks(part, own, names)]
        # With nothing else to test, the pick is the test: `FROM decisions WHERE subject = 'x'`.
        if len(picks) == len(parts) and not select.get("having"):
            picks = []
        probe = json.loads(
            warehouse.value(
                f"SELECT json_serialize_sql('SELECT 1 FROM {view} WHERE true AND true LIMIT 1')"
            )
        )
        node = probe["statements"][0]["node"]
        node["from_table"] = source
        node["where_clause"]["children"] += picks
        [(query,)] = warehouse.db.execute(
            "SELECT json_deserialize_sql(?)", [json.dumps(probe)]
        ).fetchall()
        if not warehouse.rows(query):
            yield f"{view} has no row" + " that its filter picks" * bool(picks)


def _picks(part: Node, columns: set[str], names: set[str]) -> bool:
    references = [node["column_names"] for node in walk(part) if node.get("class") == "COLUMN_REF"]
    ours = all(
        each[-1].lower() in columns and {n.lower() for n in each[:-1]} <= names
        for each in references
    )
    return ours and bool(references) and not any(n.get("class") == "SUBQUERY" for n in walk(part))
