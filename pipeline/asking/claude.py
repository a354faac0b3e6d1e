"""Claude's wire format: a message whose structured output is one of the labels."""

from functools import partial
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
from studylock.pipeline.representations import as_text
from studylock.specs.models import ClaudeModel

INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
OTHER_CASE = "other letter case"


def request(model: ClaudeModel, question: Question) -> dict[str, Any]:
    schema = {
        "type": "object",
        "required": ["label"],
        "additionalProperties": False,
        "properties": {"label": {"type": "string", "enum": question.labels}},
    }
    return {
        "model": model.model,
        "max_tokens": model.max_tokens,
        "thinking": {"type": "disabled"},  # left out, thinking would run and use up max_tokens
        "system": question.instruction,
        "messages": [{"role": "user", "content": as_text(question.payload)}],
        "output_config": {"format": {"type": "json_schema", "schema": schema}},
    }


def shown(model: ClaudeModel, request: dict[str, Any]) -> object:
    messages = request.get("messages")
    return mapping(messages[0]).get("content") if isinstance(messages, list) and messages else None


def answer(model: ClaudeModel, labels: list[str], reply: Reply) -> Answer:
    if reply.http_status == 413:
        return Answer("failed", reason="request_too_large")
    body = pinned_body(model.model, reply)
    usage = mapping(body.get("usage"))
    inputs = [n for key in INPUT_COUNTS if (n := count(usage.get(key))) is not None]
    result = partial(
        Answer,
        input_tokens=sum(inputs) if inputs else None,
        output_tokens=count(usage.get("output_tokens")),
    )
    if (stop := body.get("stop_reason")) != "end_turn":
        category = mapping(body.get("stop_details")).get("category")
        reason = ascii(f"{stop}: {category}" if category else str(stop))[1:-1][:80]
        return result("refused" if stop == "refusal" else "failed", reason=reason)
    blocks = map(mapping, body["content"] if isinstance(body.get("content"), list) else [])
    texts = [str(block.get("text")) for block in blocks if block.get("type") == "text"]
    label = decode("".join(texts)).get("label")
    if label in labels:
        return result("answered", label)
    if isinstance(label, str) and model.other_case == "accept":
        for known in labels:
            if known.casefold() == label.casefold():
                return result("answered", known, OTHER_CASE)
    return result("invalid", reason=f"unknown label {label!a:.80}")
