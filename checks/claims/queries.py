"""Claims and SQL: a value from a claim's own query, and the query that lists a claim's rows."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import NoSuchNumber, Target
from studylock.specs.errors import InputError
from studylock.specs.printed import Printed
from studylock.specs.protocol import Protocol
from studylock.warehouse import sandbox
from studylock.warehouse.database import Warehouse
from studylock.warehouse.ids import Ids
from studylock.warehouse.vacuity import Query


def query_values(
    warehouse: Warehouse, protocol: Protocol, query: str, printed: Printed
) -> list[float | None]:
    """Raises NoSuchNumber where the query would give a number that says nothing."""

    def result(sql: str) -> list[tuple[Any, ...]]:
        return warehouse.db.execute(sql).fetchmany(2)

    with sandbox.limited(warehouse.db):
        parsed = Query(warehouse, protocol, query, {})
        _refuse_constants(parsed.tree, printed)
        rows = result(query)
        idle = parsed.emptiness_problem() or parsed.gap_problem(result, is_claim=True)
    if not rows or not warehouse.value("SELECT count(*) FROM evidence.decisions"):
        return [None] * len(printed.numbers)
    if len(rows) > 1 or len(rows[0]) != len(printed.numbers):
        raise InputError(f"the SQL must return one row with {len(printed.numbers)} column(s)")
    if not all(value is None or type(value) in (int, float, Decimal) for value in rows[0]):
        raise InputError(
            "the SQL must return numbers; cast its columns, or check that it finds rows"
        )
    if idle:
        raise NoSuchNumber(idle)
    return [None if value is None or value != value else float(value) for value in rows[0]]


def _refuse_constants(tree: sandbox.Node, printed: Printed) -> None:
    selects = [node for node in sandbox.walk(tree) if node.get("type") == "SELECT_NODE"]
    outputs = [item for node in selects for item in node["select_list"]]
    # A constant that an inner query passes on under a name is still a constant.
    named = {
        item["alias"].lower() for item in outputs if item.get("alias") and not _reads(item, set())
    }
    values = [node for node in sandbox.walk(tree) if node.get("type") == "EXPRESSION_LIST"]
    if not all(_reads(item, named) for item in tree.get("select_list") or outputs):
        raise InputError(
            "the SQL gives a constant, which could never fail; "
            "have it read a view, such as `decisions`"
        )
    for literal in _value_literals([outputs, values]):
        is_common_operand = literal in (0, 1, 2, 100)
        if not is_common_operand and any(number.fits(literal) for number in printed.numbers):
            raise InputError(
                "the SQL holds the printed number itself as a constant; "
                "take it out, and let the query work it out"
            )


def _reads(item: sandbox.Node, constants: set[str]) -> bool:
    return any(
        node.get("class") == "STAR"
        or node.get("function_name") in ("count_star", "count")
        or (node.get("class") == "COLUMN_REF" and node["column_names"][-1].lower() not in constants)
        for node in sandbox.walk(item)
    )


def _value_literals(node: object) -> list[float]:
    """Numbers that could become the result, as opposed to those that only pick rows."""
    if isinstance(node, list):
        return [literal for child in node for literal in _value_literals(child)]
    if not isinstance(node, dict) or str(node.get("type")).startswith("COMPARE"):
        return []
    if node.get("class") == "CONSTANT":
        try:
            return [float(node["literal"]["text"])]
        except (KeyError, ValueError):
            return []
    if node.get("function_name") == "round":
        return _value_literals(node["arguments"][:1])
    children = [child for key, child in node.items() if key not in ("filter", "where_clause")]
    return _value_literals(children)


def shown(ids: Ids, number: Target | Pair) -> Pair:
    """The number as a report or a finding may name it, with hidden subjects masked."""
    pair = number if isinstance(number, Pair) else Pair(number)
    sides = []
    for side in pair.sides:
        subject = side.subject and ids.shown("subject", side.subject, side.condition.dataset)
        sides.append(replace(side, subject=subject))
    return pair.with_sides(sides)
