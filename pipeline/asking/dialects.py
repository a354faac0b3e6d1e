"""From an asked model's `kind` to its formats, and from an exchange to its decision."""

from typing import Any

from studylock.pipeline.asking import claude, jev, local
from studylock.pipeline.asking.services import provenance
from studylock.pipeline.asking.wire import Dialect, Question, Reply, encode
from studylock.pipeline.representations import Features, Thresholds, payload
from studylock.specs.protocol import Condition, Protocol

DIALECTS: dict[str, Dialect] = {"claude": claude, "jev": jev, "local": local}


def frozen_request(
    protocol: Protocol, condition: Condition, features: Features, thresholds: Thresholds
) -> bytes:
    model, labels = protocol.models[condition.model], protocol.datasets[condition.dataset].labels
    shown = payload(condition.representation, features, thresholds)
    question = Question(protocol.instruction or "", labels, shown)
    return encode(DIALECTS[model.kind].request(model, question))


def decision_of(
    protocol: Protocol, condition: Condition, exchange: dict[str, Any]
) -> dict[str, Any]:
    """What a row of `requests` says, as columns of `decisions`."""
    model, labels = protocol.models[condition.model], protocol.datasets[condition.dataset].labels
    reply = Reply(exchange["response"], exchange["http_status"])
    return {
        **vars(DIALECTS[model.kind].answer(model, labels, reply)),
        "latency_s": exchange["latency_s"],
        "provenance": provenance(model.kind, exchange["endpoint"]),
    }
