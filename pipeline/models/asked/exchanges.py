"""From a unit to its request, and from an exchange to its decision."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from studylock.pipeline.models.asked.kind import AskedModel
from studylock.pipeline.models.asked.wire import STAND_IN, Question, Reply, encode
from studylock.specs.datasets import Features
from studylock.specs.protocol import Condition, Protocol

Table = Callable[[str], pa.Table]
"""Loads one of a condition's evidence tables by name."""


def asked_model(protocol: Protocol, condition: Condition) -> AskedModel:
    model = protocol.models[condition.model]
    assert isinstance(model, AskedModel)
    return model


class Questions:
    """A condition's requests, as the protocol and the sealed tables give them."""

    def __init__(self, protocol: Protocol, condition: Condition, table: Table) -> None:
        self._model = asked_model(protocol, condition)
        dataset = protocol.read_datasets[condition.dataset]
        representation = protocol.representations_of(condition.dataset)[condition.representation]
        self._payload, template = representation.payload, representation.template
        self._fitted = {name: table(name).to_pylist() for name in representation.needs}
        if template:
            self.units = _by_unit(table("inputs"), "input")
        else:
            self.units = _by_unit(table("features"), "feature")
        parts = [protocol.instruction or ""]
        if template and template.examples:
            examples = table("examples").sort_by("position").to_pylist()
            parts += ["Examples:", *(f"{row['text']}\nAnswer: {row['truth']}" for row in examples)]
        self._question = Question(
            "\n\n".join(parts), dataset.labels, "", dataset.descriptions or {}
        )

    def request(self, unit: str) -> bytes:
        payload = self._payload(self.units[unit], self._fitted)
        return encode(self._model.request(replace(self._question, payload=payload)))


def _by_unit(rows: pa.Table, key: str) -> dict[str, Features]:
    by_unit: dict[str, Features] = defaultdict(dict)
    columns = (rows[column].to_pylist() for column in ("unit", key, "value"))
    for unit, name, value in zip(*columns, strict=True):
        by_unit[unit][name] = value
    return dict(by_unit)


def decision_of(
    protocol: Protocol, condition: Condition, exchange: dict[str, Any]
) -> dict[str, Any]:
    """Parse a row of `requests` into columns of `decisions`."""
    model, labels = asked_model(protocol, condition), protocol.datasets[condition.dataset].labels
    reply, endpoint = Reply(exchange["response"], exchange["http_status"]), exchange["endpoint"]
    return {
        **vars(model.answer(labels, reply)),
        "latency_s": exchange["latency_s"],
        "provenance": "simulated" if endpoint == STAND_IN else model.provenance(endpoint),
    }
