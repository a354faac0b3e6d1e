"""Replaying recorded exchanges: each request is rebuilt, and each response parsed again."""

from dataclasses import dataclass
from math import isclose

import pyarrow as pa

from studylock.pipeline.models.asked.exchanges import Questions, decision_of
from studylock.pipeline.models.asked.wire import NotAnAnswer, decode
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.quoting import matching, rows_of
from studylock.warehouse.tables import TABLES


@dataclass(frozen=True)
class Replayed:
    exchange: Row
    decision: Row | None
    """As recorded."""
    model: object
    """The model id in the recorded request."""
    frozen_request: bytes | None
    parsed: Row | None
    """The decision that the response gives, if it is an answer from the pinned model."""


def replay(protocol: Protocol, warehouse: Warehouse, condition: Condition) -> list[Replayed]:
    def table(name: str) -> pa.Table:
        if TABLES[name].per_condition:
            return warehouse.arrow(f"FROM {rows_of(condition, name)}")
        where = "true" if name in protocol.fitted else matching(dataset=condition.dataset)
        return warehouse.arrow(f"FROM evidence.{name} WHERE {where}")

    questions = Questions(protocol, condition, table)
    columns = (
        "unit, run, status, choice, prediction, reason, probabilities, input_tokens, "
        "output_tokens, latency_s, provenance"
    )
    rows = warehouse.rows(f"SELECT {columns} FROM {rows_of(condition)}")
    decisions = {(row["unit"], row["run"]): row for row in rows}
    replayed = []
    for exchange in warehouse.rows(f"FROM {rows_of(condition, 'requests')}"):
        unit = exchange["unit"]
        exchange |= {key: exchange[key] or b"" for key in ("request", "response")}
        try:
            request = questions.request(unit)
        except (KeyError, TypeError, ValueError):  # the unit's inputs are missing or unusable
            request = None
        try:
            parsed = decision_of(protocol, condition, exchange)
        except NotAnAnswer:
            parsed = None
        recorded = decisions.get((unit, exchange["run"]))
        model = decode(exchange["request"]).get("model")
        replayed.append(Replayed(exchange, recorded, model, request, parsed))
    return replayed


def same_vector(first: list[float | None] | None, second: list[float | None] | None) -> bool:
    """Equal but for the last bits, in which two systems' `exp` may differ."""
    if first is None or second is None or len(first) != len(second):
        return first == second
    return first == second or all(
        repr(a) == repr(b) or (a is not None and b is not None and isclose(a, b, rel_tol=1e-12))
        for a, b in zip(first, second, strict=True)
    )
