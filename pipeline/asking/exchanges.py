"""From a unit to its request, and from an exchange to its decision."""

from collections import defaultdict
from typing import Any

import pyarrow as pa

from studylock.pipeline.asking.wire import STAND_IN, Question, Reply, encode
from studylock.pipeline.models.asked import AskedModel
from studylock.specs.datasets import Features, Fitted, Representation
from studylock.specs.protocol import Condition, Protocol


def asked(protocol: Protocol, condition: Condition) -> AskedModel:
    model = protocol.models[condition.model]
    assert isinstance(model, AskedModel)
    return model


def representation_of(protocol: Protocol, condition: Condition) -> Representation:
    return protocol.read_datasets[condition.dataset].representations[condition.representation]


def features_of(rows: pa.Table) -> dict[str, Features]:
    by_unit: dict[str, Features] = defaultdict(dict)
    columns = (rows[column].to_pylist() for column in ("unit", "feature", "value"))
    for unit, feature, value in zip(*columns, strict=True):
        by_unit[unit][feature] = value
    return dict(by_unit)


def frozen_request(
    protocol: Protocol, condition: Condition, features: Features, fitted: Fitted
) -> bytes:
    payload = representation_of(protocol, condition).payload(features, fitted)
    labels = protocol.datasets[condition.dataset].labels
    question = Question(protocol.instruction or "", labels, payload)
    return encode(asked(protocol, condition).request(question))


def decision_of(
    protocol: Protocol, condition: Condition, exchange: dict[str, Any]
) -> dict[str, Any]:
    """What a row of `requests` says, as columns of `decisions`."""
    model, labels = asked(protocol, condition), protocol.datasets[condition.dataset].labels
    reply, endpoint = Reply(exchange["response"], exchange["http_status"]), exchange["endpoint"]
    return {
        **vars(model.answer(labels, reply)),
        "latency_s": exchange["latency_s"],
        "provenance": "simulated" if endpoint == STAND_IN else model.provenance(endpoint),
    }
