"""Whether the result of a spec's SQL says anything: it may name nothing, or rest on no values."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, product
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
SELECTORS = {"dataset", "model", "representation", "minus_model", "minus_representation"}
SELECTORS |= {"metric", "scope", "analysis", "label", "truth", "subject", "unit"}
SELECTORS |= {"run", "attributes", "attribute", "value", "test"}
SCORES = ("scores", "run_scores", "fold_scores", "slice_scores", "differences", "fusion")
AMOUNTS = ("latency_s", "cost_usd", "input_tokens", "output_tokens")
OPTIONAL_COLUMNS = {"probabilities", "probabilities_valid", "argmax", "fold"}
FROM_PROBABILITIES = {
    "label_scores": ("roc_auc", "average_precision"),
    "curves": ("recall", "precision", "false_positive_rate"),
    "reliability": ("accuracy", "mean_confidence"),
    "risk_coverage": ("coverage", "risk"),
}
MAY_BE_EMPTY = ("pair_errors", "earlier_scores")
NULL_TESTS = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_COALESCE")
Result = Callable[[str], object]


class Gap(NamedTuple):
    """SQL for the rows in which a column has no value to rely on."""

    missing: str
    by_design: str = "false"
    """The rows that could never have one. A query may skip them if it has others to look at."""
    guard: str | None = None
    """A column whose mention shows that the query handles the gap itself."""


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
        self._aliases = {str(node.get("alias")).lower() for node in walk(self.tree)}

    def emptiness_problem(self) -> str | None:
        """A name that nothing has, or a filter or a column that leaves nothing to look at."""
        return next(chain(self._unknown_names(), self._empty_columns(), self._empty_picks()), None)

    def gap_problem(self, result: Result, is_claim: bool = False) -> str | None:
        """Whether `result` of the query could be another, were the missing values there.

        A claim may print an unreliable bound, on which no rule may pass.
        """
        used, actual = _columns(self.tree), result(self.sql)
        guarded = _guarded(self.tree)
        for view, rows in self._views.items():
            possible = _rows_left_out(self._protocol, view)
            if not is_claim:
                possible |= _unreliable(self._protocol, view)
                if view == "scores":
                    rows = self._with_unscored_logs()
            gaps = {
                column: gap
                for column, gap in possible.items()
                if column in used and not (gap.guard in used if gap.guard else column in guarded)
            }
            moves = partial(self._moves, result, actual, view, rows)
            trials = [[column] for column in gaps]
            if len(gaps) > 1:
                trials.append(list(gaps))
            for tried in trials:
                never = {name: f"({name} IS NULL AND ({gaps[name].by_design}))" for name in tried}
                others = {name: f"NOT {never[name]}" for name in tried}
                missing = {name: f"({gaps[name].missing}) AND {others[name]}" for name in tried}
                if moves(missing) or (moves(never) and not moves(others)):
                    test = gaps[tried[0]].guard or f"{tried[0]} IS NOT NULL"
                    return (
                        f"it rests on rows of {view} whose {tried[0]} is missing or unreliable; "
                        f"to leave them out on purpose, test for `{test}`"
                    )
        return None

    def _moves(
        self, result: Result, actual: object, view: str, rows: str, where: dict[str, str]
    ) -> bool:
        """Whether filling the gaps with an extreme, or a number in the query, changes its result.

        A missing choice counts as a wrong one, so it is tried only as a text that is no label.
        """
        numbers = [text for text in _constants(self.tree) if text.replace(".", "", 1).isdigit()]
        for value in ["1e9", "-1e9", *dict.fromkeys(numbers[:8])]:
            texts = {"choice": literal(""), "correct": f"{value} > 0"}
            texts |= dict.fromkeys(("argmax", "prediction"), literal(value))
            filled = ", ".join(
                f"if({test}, {texts.get(column, value)}, {column}) AS {column}"
                for column, test in where.items()
            )
            views = self._views | {view: f"SELECT * REPLACE ({filled}) FROM ({rows})"}
            if result(sandbox.on_views(self._text, views)) != actual:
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
        labels = [label for dataset in protocol.datasets.values() for label in dataset.labels]
        tests = (getattr(analysis, "test", None) for analysis in protocol.analyses.values())
        attributes = [*chain(*protocol.attributes.values())]
        metrics = "SELECT metric FROM scores UNION SELECT metric FROM differences ORDER BY 1"
        known = {
            "dataset": list(protocol.datasets),
            "model": list(protocol.models),
            "minus_model": list(protocol.models),
            "representation": [condition.representation for condition in protocol.conditions],
            **dict.fromkeys(("label", "truth", "choice", "argmax", "probabilities"), labels),
            "metric": [row["metric"] for row in self._warehouse.rows(metrics)],
            "status": [*DECISION_STATUSES, "confirmatory", "diagnostic", "post_hoc"],
            "provenance": list(PROVENANCES),
            "vector_problem": list(PROBLEMS),
            "test": [test for test in tests if test],
            "run": [run for model in protocol.models.values() for run in model.run_names],
            **dict.fromkeys(("attribute", "attributes"), attributes),
        }
        if not all(dataset.choices for dataset in protocol.datasets.values()):
            del known["truth"]
        for node in walk(self.tree):
            if node.get("type") in ("COMPARE_EQUAL", "COMPARE_IN", "ARRAY_EXTRACT"):
                sides = node.get("children") or [node["left"], node["right"]]
                named = _columns([side for side in sides if side["class"] == "COLUMN_REF"])
                named -= self._aliases
                texts = _constants([side for side in sides if side["class"] == "CONSTANT"])
                for column, text in product(named & set(known), texts):
                    if text not in known[column]:
                        kind = column.replace("attributes", "attribute")
                        yield f"no {kind} has the name {text!r}; {suggest(text, known[column])}"
                extracted = _columns([side for side in sides if side["type"] == "ARRAY_EXTRACT"])
                if "attributes" in extracted or "value" in named:
                    for text in texts:
                        rows = f"FROM evidence.attributes WHERE {matching(value=text)} LIMIT 1"
                        if not self._warehouse.rows(rows):
                            yield f"no attribute has the value {text!r}"

    def _empty_columns(self) -> Iterator[str]:
        if "decisions" not in self._views:
            return
        tests = [node for node in walk(self.tree) if str(node.get("type")).startswith("COMPARE")]
        needed = _columns(self.tree) & OPTIONAL_COLUMNS | _columns(tests) & {*AMOUNTS, "confidence"}
        for column in sorted(needed - self._aliases):
            if not self._has_rows(f"SELECT 1 FROM decisions WHERE {column} IS NOT NULL"):
                yield f"none of its decisions has {column}"

    def _empty_picks(self) -> Iterator[str]:
        db, nodes = self._warehouse.db, list(walk(self.tree))
        ctes = [cte for node in nodes for cte in node.get("cte_map", {}).get("map", [])]
        views = self._views.keys() - {cte["key"].lower() for cte in ctes} - set(MAY_BE_EMPTY)
        for view in sorted(views):
            if not self._has_rows(f"FROM {view}"):
                yield f"{view} has no row"
        for select in nodes:
            if select.get("type") != "SELECT_NODE":
                continue
            source, where = select["from_table"], select.get("where_clause")
            view = source.get("qualified_name", {"path": [""]})["path"][-1].lower()
            if view not in views or not where:
                continue
            columns = set(db.sql(f"FROM {view}").columns)
            columns &= {*SELECTORS, "status"} if "estimate" in columns else SELECTORS
            parts = where["children"] if where["type"] == "CONJUNCTION_AND" else [where]
            table_names = {view, source["alias"].lower()}
            picks = [part for part in parts if _picks_rows(part, columns, table_names)]
            # With nothing else to test, the pick is the test: `FROM decisions WHERE subject = 'x'`.
            if len(picks) < len(parts) or select.get("having"):
                template = "SELECT json_serialize_sql('SELECT 1 FROM view WHERE true AND true')"
                probe = json.loads(self._warehouse.value(template))
                probe["statements"][0]["node"]["from_table"] = source
                probe["statements"][0]["node"]["where_clause"]["children"] += picks
                query = self._warehouse.value("SELECT json_deserialize_sql(?)", json.dumps(probe))
                if not self._has_rows(query):
                    yield f"its filter picks no row of {view}"


def _model_is(protocol: Protocol, suits: Callable[[Model], object]) -> str:
    names = [name for name, model in protocol.models.items() if suits(model)]
    return f"model IN {listed(['', *names])}"


def _null_gaps(columns: tuple[str, ...], by_design: str) -> dict[str, Gap]:
    return {column: Gap(f"{column} IS NULL", by_design) for column in columns}


def _rows_left_out(protocol: Protocol, view: str) -> dict[str, Gap]:
    """SQL passes over NULL, so such rows drop out of a mean as they do out of a metric."""
    if view in FROM_PROBABILITIES:
        condition = "(dataset, model, representation)"
        short = "FROM main.scores WHERE metric = 'ece' AND scope = 'benchmark' AND missing > 0"
        gap = Gap(f"{condition} IN (SELECT {condition} {short})", guard="missing")
        return dict.fromkeys(FROM_PROBABILITIES[view], gap)
    if view in SCORES and view != "fusion":
        return {"estimate": Gap("missing > 0", guard="n")}
    if view != "decisions":
        return {}
    billed = _model_is(protocol, lambda model: model.billing)
    trained = _model_is(protocol, lambda model: model.decides == "held_out")
    unbilled = f"provenance = 'computed' OR ({billed} AND choice IS NULL)"
    gaps = _null_gaps(AMOUNTS, unbilled)
    gaps["sample_weight"] = Gap("sample_weight IS NULL")
    if protocol.scoring.failures == "wrong":
        gaps["choice"] = Gap("choice IS NULL")
        gaps["score"] = Gap("score IS NULL AND status = 'failed'")
        gaps["prediction"] = Gap("prediction IS NULL", by_design="correct IS NOT NULL")
    if not all(dataset.choices for dataset in protocol.datasets.values()):
        gaps["correct"] = Gap("correct IS NULL")
    unexcused = _model_is(protocol, lambda model: not model.probabilities.max_invalid_share)
    invalid = f"NOT probabilities_valid AND {unexcused}"
    gaps["confidence"] = Gap(f"probabilities_valid IS NULL OR ({invalid})", trained)
    return gaps | dict.fromkeys(("true_probability", "argmax"), Gap(invalid))


def _unreliable(protocol: Protocol, view: str) -> dict[str, Gap]:
    if view == "label_scores":
        return _null_gaps(("precision", "recall", "f1"), "support = 0")
    if view not in SCORES:
        return {}
    bound = Gap("interval_problem IS NOT NULL", "interval_problem IS NULL", "interval_problem")
    gaps = {"low": bound, "high": bound}
    if view == "fusion":
        paired = Gap("difference_problem IS NOT NULL AND weight > 0", guard="difference_problem")
        return gaps | {"difference_low": paired, "difference_high": paired}
    if view == "differences":
        gaps |= _null_gaps(("p_value", "adjusted_p_value"), "test IS NULL")
    if view not in ("run_scores", "fold_scores"):
        gaps["sd"] = Gap("sd IS NULL", _model_is(protocol, lambda model: len(model.run_names) < 2))
    return gaps | {"estimate": Gap("estimate IS NULL OR missing > 0")}


def _nodes(tree: object, class_: str) -> list[Node]:
    return [node for node in walk(tree) if node.get("class") == class_]


def _columns(tree: object) -> set[str]:
    return {node["column_names"][-1].lower() for node in _nodes(tree, "COLUMN_REF")}


def _constants(tree: object) -> list[str]:
    return [str(node["literal"].get("text")) for node in _nodes(tree, "CONSTANT")]


def _guarded(tree: object) -> set[str]:
    """The columns that a query tests for NULL. To divide by a count is only to take a mean."""
    nodes = list(walk(tree))
    divisors = [node["arguments"][1] for node in nodes if node.get("function_name") == "/"]
    dividing = {id(node) for node in walk(divisors) if node.get("function_name") == "count"}
    tests = [
        node
        for node in nodes
        if node.get("type") in NULL_TESTS or node.get("function_name") in ("count", "ifnull")
    ]
    return _columns([node for node in tests if id(node) not in dividing])


def _picks_rows(test: Node, columns: set[str], table_names: set[str]) -> bool:
    """Whether a test reads these columns of this table, and nothing else."""
    references = [node["column_names"] for node in _nodes(test, "COLUMN_REF")]
    for *qualifiers, column in references:
        if column.lower() not in columns or set(map(str.lower, qualifiers)) - table_names:
            return False
    return bool(references) and not _nodes(test, "SUBQUERY")
