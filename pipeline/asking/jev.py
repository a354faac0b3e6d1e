"""Jev's wire format: one choice question to the System One endpoint."""

from typing import Any

from studylock.pipeline.asking.wire import (
    Answer,
    Question,
    Reply,
    count,
    decode,
    mapping,
    pinned_body,
)
from studylock.specs.models import JevModel


def request(model: JevModel, question: Question) -> dict[str, Any]:
    criteria = dict.fromkeys(question.labels)
    asked = {"type": "choice", "instructions": question.instruction, "criteria": criteria}
    return {"model": model.model, "state": question.payload, "questions": {model.question: asked}}


def shown(model: JevModel, request: dict[str, Any]) -> object:
    return request.get("state")


def answer(model: JevModel, labels: list[str], reply: Reply) -> Answer:
    if reply.http_status == 400:
        error = decode(reply.response)
        kinds = (error.get("error_type"), mapping(error.get("detail")).get("error_type"))
        if "max_tokens_exceeded" in kinds:
            return Answer("failed", reason="max_tokens_exceeded")
    body = pinned_body(model.model, reply)
    given = mapping(mapping(body.get("answers")).get(model.question))
    choice, reason = given.get("choice"), None
    if given.get("type") != "choice":
        reason = "no answer of type choice"
    elif choice not in labels:
        reason = f"unknown label {choice!a:.80}"
    usage = mapping(body.get("usage"))
    return Answer(
        "invalid" if reason else "answered",
        None if reason else choice,
        reason,
        _vector(given.get("probabilities"), labels),
        count(usage.get("input_tokens")),
        count(usage.get("output_tokens")),
    )


def _vector(given: object, labels: list[str]) -> list[float | None] | None:
    if not isinstance(given, dict):
        return None

    def number(value: Any) -> float:
        usable = type(value) is float or (type(value) is int and abs(value) < 2**53)
        return float(value) if usable else float("nan")

    extra = [label for label in given if label not in labels]
    return [number(given[label]) if label in given else None for label in [*labels, *extra]]
