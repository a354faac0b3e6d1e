"""Claude's wire format: a message whose structured output is one of the labels."""

import json
from functools import partial
from typing import Any, Literal

from pydantic import PositiveInt

from studylock.pipeline.asking.services import Service
from studylock.pipeline.asking.stand_in import noise
from studylock.pipeline.asking.wire import (
    Answer,
    Question,
    Reply,
    as_text,
    count,
    decode,
    mapping,
    pinned_body,
)
from studylock.pipeline.models.asked import HostedModel
from studylock.specs.models import Vectors

INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
OTHER_CASE = "other letter case"


class ClaudeModel(HostedModel):
    max_tokens: PositiveInt = 256
    other_case: Literal["accept", "reject"] = "accept"
    """Whether a label that comes back in another letter case counts."""

    service = Service(
        origin="https://api.anthropic.com",
        path="/v1/messages",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        headers={"anthropic-version": "2026-10-21"},
        request_id_header="request-id",
        retried=(408, 409, 429),
        longest_backoff_s=8,
        obeys_should_retry=True,
    )

    @property
    def vectors(self) -> Vectors:
        return "none"

    def request(self, question: Question) -> dict[str, Any]:
        schema = {
            "type": "object",
            "required": ["label"],
            "additionalProperties": False,
            "properties": {"label": {"type": "string", "enum": question.labels}},
        }
        return {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "thinking": {"type": "disabled"},  # left out, thinking would run and use up max_tokens
            "system": question.instruction,
            "messages": [{"role": "user", "content": as_text(question.payload)}],
            "output_config": {"format": {"type": "json_schema", "schema": schema}},
        }

    def answer(self, labels: list[str], reply: Reply) -> Answer:
        if reply.http_status == 413:
            return Answer("failed", reason="request_too_large")
        body = pinned_body(self.model, reply)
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
        if isinstance(label, str) and self.other_case == "accept":
            for known in labels:
                if known.casefold() == label.casefold():
                    return result("answered", known, OTHER_CASE)
        return result("invalid", reason=f"unknown label {label!a:.80}")

    def stand_in(self, request: bytes) -> dict[str, Any]:
        asked = json.loads(request)
        labels = asked["output_config"]["format"]["schema"]["properties"]["label"]["enum"]
        scores, chance = noise(request, labels)
        label = labels[scores.index(max(scores))]
        label = label.swapcase() if chance.random() < 0.005 else label
        refuses = chance.random() < 0.002
        return {
            "id": "msg_simulated",
            "type": "message",
            "role": "assistant",
            "model": asked["model"],
            "content": [] if refuses else [{"type": "text", "text": json.dumps({"label": label})}],
            "stop_reason": "refusal" if refuses else "end_turn",
            "stop_sequence": None,
            "stop_details": None,
            "usage": {"input_tokens": len(request) // 2, "output_tokens": 12},
        }
