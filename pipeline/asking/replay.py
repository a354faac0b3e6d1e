"""Recorded exchanges, set beside what the protocol would send and what their bytes say."""

from dataclasses import dataclass
from math import isclose

from studylock.pipeline.asking.exchanges import decision_of, features_of, frozen_request
from studylock.pipeline.asking.wire import NotAnAnswer, decode
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.quoting import matching, rows_of


@dataclass(frozen=True)
class Replayed:
    exchange: Row
    decision: Row | None
    """As recorded."""
    model: object
    """The one that the request names."""
    frozen_request: bytes | None
    said: Row | None
    """The decision that the response gives, if it is an answer from the pinned model."""


def replay(protocol: Protocol, warehouse: Warehouse, condition: Condition) -> list[Replayed]:
    dataset = matching(dataset=condition.dataset)
    features = features_of(warehouse.arrow(f"FROM evidence.features WHERE {dataset}"))
    fitted = {table: warehouse.rows(f"FROM evidence.{table}") for table in protocol.fitted}
    columns = (
        "unit, status, choice, reason, probabilities, input_tokens, output_tokens, latency_s, "
        "provenance"
    )
    decisions = {
        row["unit"]: row for row in warehouse.rows(f"SELECT {columns} FROM {rows_of(condition)}")
    }
    found = []
    for exchange in warehouse.rows(f"FROM {rows_of(condition, 'requests')}"):
        unit = exchange["unit"]
        exchange |= {key: exchange[key] or b"" for key in ("request", "response")}
        try:
            request = frozen_request(protocol, condition, features[unit], fitted)
        except (KeyError, TypeError, ValueError):  # what it is made from is gone or unusable
            request = None
        try:
            said = decision_of(protocol, condition, exchange)
        except NotAnAnswer:
            said = None
        found.append(
            Replayed(
                exchange,
                decisions.get(unit),
                decode(exchange["request"]).get("model"),
                request,
                said,
            )
        )
    return found


def same_vector(first: list[float | None] | None, second: list[float | None] | None) -> bool:
    """Up to the last bits, in which two systems' `exp` may differ."""
    if first is None or second is None or len(first) != len(second):
        return first == second
    return first == second or all(
        repr(a) == repr(b) or (a is not None and b is not None and isclose(a, b, rel_tol=1e-12))
        for a, b in zip(first, second, strict=True)
    )
