"""Jev's wire format: one choice question to the System One endpoint."""

import json
import math
from typing import Any

from studylock.pipeline.models.asked.kind import HostedModel
from studylock.pipeline.models.asked.services import Service
from studylock.pipeline.models.asked.stand_in import noise
from studylock.pipeline.models.asked.wire import (
    Answer,
    Question,
    Reply,
    count,
    decode,
    mapping,
    pinned_body,
)
from studylock.specs.base import Name


def _vector(by_label: object, labels: list[str]) -> list[float | None] | None:
    """Unknown labels go last, so that the vector's length shows it to be invalid."""
    if not isinstance(by_label, dict):
        return None

    def number(value: Any) -> float:
        usable = type(value) is float or (type(value) is int and abs(value) < 2**53)
        return float(value) if usable else float("nan")

    extra = [label for label in by_label if label not in labels]
    return [number(by_label[label]) if label in by_label else None for label in [*labels, *extra]]


class JevModel(HostedModel):
    question: Name = "activity"
    """The name under which Jev is asked."""

    service = Service(
        origin="https://api.typesafe.ai",
        path="/v1/systemone",
        url_variable="TYPESAFE_BASE_URL",
        key_variables=("TYPESAFE_API_KEY",),
        request_id_header="x-typesafe-request-id",
        longest_backoff_s=5,
    )

    def request(self, question: Question) -> dict[str, Any]:
        criteria = {label: question.descriptions.get(label) for label in question.labels}
        query = {"type": "choice", "instructions": question.instruction, "criteria": criteria}
        return {"model": self.model, "state": question.payload, "questions": {self.question: query}}

    def answer(self, labels: list[str], reply: Reply) -> Answer:
        if reply.http_status == 400:
            error = decode(reply.response)
            error_types = (error.get("error_type"), mapping(error.get("detail")).get("error_type"))
            if "max_tokens_exceeded" in error_types:
                return Answer("failed", reason="max_tokens_exceeded")
        body = pinned_body(self.model, reply)
        answer = mapping(mapping(body.get("answers")).get(self.question))
        choice, reason = answer.get("choice"), None
        if answer.get("type") != "choice":
            reason = "no answer of type choice"
        elif choice not in labels:
            reason = f"unknown label {choice!a:.80}"
        usage = mapping(body.get("usage"))
        return Answer(
            "invalid" if reason else "answered",
            None if reason else choice,
            reason,
            _vector(answer.get("probabilities"), labels),
            count(usage.get("input_tokens")),
            count(usage.get("output_tokens")),
        )

    def stand_in(self, request: bytes) -> dict[str, Any]:
        body = json.loads(request)
        [(name, question)] = body["questions"].items()
        labels = list(question["criteria"])
        scores, rng = noise(request, labels)
        weights = [math.exp(score) for score in scores]
        cents = [int(100 * weight / sum(weights)) for weight in weights]
        total = 99 if rng.random() < 0.016 else 100
        first, second = sorted(range(len(labels)), key=lambda index: -cents[index])[:2]
        cents[first] += total - sum(cents)
        if rng.random() < 0.04:  # a tie, or a choice 0.01 below the top
            both = cents[first] + cents[second]
            cents[first], cents[second] = both // 2, both - both // 2
        shuffled = rng.sample(range(len(labels)), len(labels))
        answer = {
            "type": "choice",
            "choice": labels[first],
            "confidence": round((len(labels) * max(cents) / 100 - 1) / (len(labels) - 1), 2),
            "probabilities": {labels[index]: cents[index] / 100 for index in shuffled},
        }
        usage = {"input_tokens": len(request) // 2, "output_tokens": 10 * len(labels)}
        return {"model": body["model"], "usage": usage, "answers": {name: answer}}
