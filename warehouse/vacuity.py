"""Whether the result of a spec's SQL says anything: it may name nothing, or rest on no values."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

from studylock.specs.errors import suggest
from studylock.specs.models import Model
from studylock.specs.protocol import Protocol
from studylock.warehouse import sandbox
from studylock.warehouse.database import Warehouse
from studylock.warehouse.quoting import listed, literal, matching
from studylock.warehouse.sandbox import Node, walk
from studylock.warehouse.schemas import DECISION_STATUSES, PROVENANCES
from studylock.warehouse.vectors import PROBLEMS

# A filter on these picks the rows that a query is about. Any other tests those rows.
PICKING = {"dataset", "model", "representation", "minus_model", "minus_representation"}
PICKING |= {"metric", "scope", "analysis", "label", "truth", "subject", "unit"}
PICKING |= {"run", "attributes", "attribute", "value", "test"}
SCORES = ("scores", "run_scores", "slice_scores", "differences", "fusion")
AMOUNTS = ("latency_s", "cost_usd", "input_tokens", "output_tokens")
OF_SOME_MODELS = {"probabilities", "probabilities_valid", "argmax", "fold"}
OF_PROBABILITIES = {
    "label_scores": ("roc_auc", "average_precision"),
    "curves": ("recall", "precision", "false_positive_rate"),
    "reliability": ("accuracy", "mean_confidence"),
    "risk_coverage": ("coverage", "risk"),
}
MAY_BE_EMPTY = ("pair_errors", "earlier_scores")
ASKING_FOR_NULL = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_COALESCE")
Result = Callable[[str], object]


class Gap(NamedTuple):
    """SQL for the rows in which a column has no value to rely on."""

    missing: str
    by_design: str = "false"
    """Those that could never have one. A query passes over them if it has others to look at."""
    guard: str | None = None
    """A column whose mention shows that the query deals with them itself."""


class Query:
    """A spec's SQL, on the rows of some conditions. Use it within `sandbox.limited`."""

    def __init__(
        self, warehouse: Warehouse, protocol: Protocol, text: str, only: Mapping[str, list[str]]
    ) -> None:
        self._warehouse, self._protocol, self._text = warehouse, protocol, text
        self.tree = sandbox.parse(warehouse.db, text)
        self._views = {
            view: sandbox.rows_of_view(warehouse.db, view, only)
            for view in sorted(sandbox.views_read(self.tree))
        }
        self.sql = sandbox.on_views(text, self._views)
        self._renamed = {str(node.get("alias")).lower() for node in walk(self.tree)}

    def looks_at_nothing(self) -> str | None:
        """A name that nothing has, or a filter or a column that leaves nothing to look at."""
        return next(chain(self._unknown_names(), self._empty_columns(), self._empty_picks()), None)

    def rests_on_gaps(self, result: Result, is_claim: bool = False) -> str | None:
        """Whether `result` of the query could be another, were the missing values there.

        A claim may print an unreliable bound, on which no rule may pass.
        """
        used, real = _columns(self.tree), result(self.sql)
        guarded = _guarded(self.tree)
        for view in self._views:
            every = _rows_left_out(self._protocol, view)
            every |= {} if is_claim else _unreliable(self._protocol, view)
            gaps = {
                column: gap
                for column, gap in every.items()
                if column in used and not (gap.guard in used if gap.guard else column in guarded)
            }
            rows = self._views[view] if is_claim or view != "scores" else self._with_unscored_logs()
            for tried in [[each] for each in gaps] + [list(gaps)] * (len(gaps) > 1):
                moves = partial(self._moves, result, real, view, rows)
                never = {c: f"({c} IS NULL AND ({gaps[c].by_design}))" for c in tried}
                others = {c: f"NOT {never[c]}" for c in tried}
                missing = {c: f"({gaps[c].missing}) AND {others[c]}" for c in tried}
                if moves(missing) or (moves(never) and not moves(others)):
                    test = gaps[tried[0]].guard or f"{tried[0]} IS NOT NULL"
                    return (
                        f"it rests on rows of {view} whose {tried[0]} is missing or unreliable; "
                        f"to leave them out on purpose, test for `{test}`"
                    )
        return None

    def _moves(
        self, result: Result, real: object, view: str, rows: str, where: dict[str, str]
    ) -> bool:
        """The values tried are both extremes, and the query's own numbers.

        A missing choice counts as a wrong one, so it is tried only as a text that is no label.
        """
        numbers = [each for each in _constants(self.tree) if each.replace(".", "", 1).isdigit()]
        for value in ["1e9", "-1e9", *dict.fromkeys(numbers[:8])]:
            texts = {"choice": literal(""), "argmax": literal(value)}
            filled = ", ".join(
                f"if({test}, {texts.get(column, value)}, {column}) AS {column}"
                for column, test in where.items()
            )
            views = self._views | {view: f"SELECT * REPLACE ({filled}) FROM ({rows})"}
            if result(sandbox.on_views(self._text, views)) != real:
                return True
        return False

    def _with_unscored_logs(self) -> str:
        """A log that lacks what a metric needs has no row for it, which hides the gap."""
        rows, named = self._views["scores"], listed(["", *_constants(self.tree)])
        keys = "dataset, model, representation, scope"
        return f"""{rows} UNION ALL BY NAME (
            SELECT * FROM (SELECT DISTINCT {keys} FROM ({rows})
                           WHERE provenance = 'imported' AND scope = 'benchmark'),
                          (SELECT DISTINCT metric FROM main.scores WHERE metric IN {named})
            EXCEPT SELECT {keys}, metric FROM ({rows}))"""

    def _has_rows(self, query: str) -> bool:
        return bool(self._warehouse.rows(f"FROM ({sandbox.on_views(query, self._views)}) LIMIT 1"))

    def _unknown_names(self) -> Iterator[str]:
        protocol = self._protocol
        labels = [label for each in protocol.datasets.values() for label in each.labels]
        attributes = [*chain(*protocol.attributes.values())]
        metrics = "SELECT metric FROM scores UNION SELECT metric FROM differences ORDER BY 1"
        known = {
            "dataset": list(protocol.datasets),
            **{column: list(protocol.models) for column in ("model", "minus_model")},
            "representation": [each.representation for each in protocol.conditions],
            **dict.fromkeys(("label", "truth", "choice", "argmax", "probabilities"), labels),
            "metric": [row["metric"] for row in self._warehouse.rows(metrics)],
            "status": [*DECISION_STATUSES, "confirmatory", "diagnostic", "post_hoc"],
            "provenance": list(PROVENANCES),
            "vector_problem": list(PROBLEMS),
            "test": [
                t for each in protocol.analyses.values() if (t := getattr(each, "test", None))
            ],
            "run": [name for each in protocol.models.values() for name in each.run_names],
            **dict.fromkeys(("attribute", "attributes"), attributes),
        }
        for node in walk(self.tree):
            if node.get("type") in ("COMPARE_EQUAL", "COMPARE_IN", "ARRAY_EXTRACT"):
                sides = node.get("children") or [node["left"], node["right"]]
                named = _columns([each for each in sides if each["class"] == "COLUMN_REF"])
                texts = _constants([each for each in sides if each["class"] == "CONSTANT"])
                for column in (named - self._renamed) & set(known):
                    for text in (each for each in texts if each not in known[column]):
                        kind = column.replace("attributes", "attribute")
                        yield f"no {kind} has the name {text!r}; {suggest(text, known[column])}"
                extracted = _columns([each for each in sides if each["type"] == "ARRAY_EXTRACT"])
                if "attributes" in extracted or "value" in named - self._renamed:
                    yield from self._unknown_values(texts)

    def _unknown_values(self, texts: list[str]) -> Iterator[str]:
        for text in texts:
            rows = f"FROM evidence.attributes WHERE {matching(value=text)} LIMIT 1"
            if not self._warehouse.rows(rows):
                yield f"no attribute has the value {text!r}"

    def _empty_columns(self) -> Iterator[str]:
        tests = [node for node in walk(self.tree) if str(node.get("type")).startswith("COMPARE")]
        needed = _columns(self.tree) & OF_SOME_MODELS | _columns(tests) & {*AMOUNTS, "confidence"}
        for column in sorted(needed - self._renamed) if "decisions" in self._views else ():
            if not self._has_rows(f"SELECT 1 FROM decisions WHERE {column} IS NOT NULL"):
                yield f"none of its decisions has {column}"

    def _empty_picks(self) -> Iterator[str]:
        db, nodes = self._warehouse.db, list(walk(self.tree))
        local = {e["key"].lower() for node in nodes for e in node.get("cte_map", {}).get("map", [])}
        views = self._views.keys() - {*local, *MAY_BE_EMPTY}
        yield from (f"{v} has no row" for v in sorted(views) if not self._has_rows(f"FROM {v}"))
        for select in (node for node in nodes if node.get("type") == "SELECT_NODE"):
            source, where = select["from_table"], select.get("where_clause")
            view = source.get("qualified_name", {"path": [""]})["path"][-1].lower()
            if view not in views or not where:
                continue
            columns = set(db.sql(f"FROM {view}").columns)
            columns &= PICKING | ({"status"} if "estimate" in columns else set())
            parts = where["children"] if where["type"] == "CONJUNCTION_AND" else [where]
            picks = [
                each for each in parts if _picks(each, columns, {view, source["alias"].lower()})
            ]
            # With nothing else to test, the pick is the test: `FROM decisions WHERE subject = 'x'`.
            if len(picks) < len(parts) or select.get("having"):
                template = "SELECT json_serialize_sql('SELECT 1 FROM view WHERE true AND true')"
                probe = json.loads(self._warehouse.value(template))
                probe["statements"][0]["node"]["from_table"] = source
                probe["statements"][0]["node"]["where_clause"]["children"] += picks
                [(query,)] = db.execute(
                    "SELECT json_deserialize_sql(?)", [json.dumps(probe)]
                ).fetchall()
                if not self._has_rows(query):
                    yield f"its filter picks no row of {view}"


def _model_is(protocol: Protocol, suits: Callable[[Model], object]) -> str:
    names = [name for name, model in protocol.models.items() if suits(model)]
    return f"model IN {listed(['', *names])}"


def _rows_left_out(protocol: Protocol, view: str) -> dict[str, Gap]:
    """SQL passes over NULL, so such rows drop out of a mean as they do out of a metric."""
    if view in OF_PROBABILITIES:
        condition = "(dataset, model, representation)"
        short = "FROM main.scores WHERE metric = 'ece' AND scope = 'benchmark' AND missing > 0"
        gap = Gap(f"{condition} IN (SELECT {condition} {short})", guard="missing")
        return dict.fromkeys(OF_PROBABILITIES[view], gap)
    if view in SCORES and view != "fusion":
        return {"estimate": Gap("missing > 0", guard="n")}
    if view != "decisions":
        return {}
    billed = _model_is(protocol, lambda model: model.billing)
    trained = _model_is(protocol, lambda model: model.decides == "held_out")
    unbilled = f"provenance = 'computed' OR ({billed} AND choice IS NULL)"
    gaps = {column: Gap(f"{column} IS NULL", unbilled) for column in AMOUNTS}
    if protocol.scoring.failures == "wrong":
        gaps["choice"] = Gap("choice IS NULL")
    unexcused = _model_is(protocol, lambda model: not model.probabilities.max_invalid_share)
    invalid = f"NOT probabilities_valid AND {unexcused}"
    gaps["confidence"] = Gap(f"probabilities_valid IS NULL OR ({invalid})", trained)
    return gaps | dict.fromkeys(("true_probability", "argmax"), Gap(invalid))


def _unreliable(protocol: Protocol, view: str) -> dict[str, Gap]:
    if view == "label_scores":
        return {c: Gap(f"{c} IS NULL", "support = 0") for c in ("precision", "recall", "f1")}
    if view not in SCORES:
        return {}
    bound = Gap("interval_problem IS NOT NULL", "interval_problem IS NULL", "interval_problem")
    gaps = {"low": bound, "high": bound}
    if view == "fusion":
        paired = Gap("difference_problem IS NOT NULL AND weight > 0", guard="difference_problem")
        return gaps | {"difference_low": paired, "difference_high": paired}
    if view == "differences":
        gaps |= {c: Gap(f"{c} IS NULL", "test IS NULL") for c in ("p_value", "adjusted_p_value")}
    if view != "run_scores":
        gaps["sd"] = Gap("sd IS NULL", _model_is(protocol, lambda model: len(model.run_names) < 2))
    return gaps | {"estimate": Gap("estimate IS NULL OR missing > 0")}


def _columns(node: object) -> set[str]:
    return {n["column_names"][-1].lower() for n in walk(node) if n.get("class") == "COLUMN_REF"}


def _constants(node: object) -> list[str]:
    return [str(n["literal"].get("text")) for n in walk(node) if n.get("class") == "CONSTANT"]


def _guarded(tree: object) -> set[str]:
    """The columns that a query tests for NULL. To divide by a count is only to take a mean."""
    nodes = list(walk(tree))
    divisors = [node["arguments"][1] for node in nodes if node.get("function_name") == "/"]
    dividing = {id(node) for node in walk(divisors) if node.get("function_name") == "count"}
    tests = [
        node
        for node in nodes
        if node.get("type") in ASKING_FOR_NULL or node.get("function_name") in ("count", "ifnull")
    ]
    return _columns([node for node in tests if id(node) not in dividing])


def _picks(part: Node, columns: set[str], names: set[str]) -> bool:
    references = [node["column_names"] for node in walk(part) if node.get("class") == "COLUMN_REF"]
    ours = all(
        each[-1].lower() in columns and {n.lower() for n in each[:-1]} <= names
        for each in references
    )
    return ours and bool(references) and not any(n.get("class") == "SUBQUERY" for n in walk(part))
