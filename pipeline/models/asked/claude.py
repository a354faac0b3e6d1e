"""Claude's wire format: a message whose structured output is one of the labels, or free text."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

from pydantic import PositiveInt, model_validator

from studylock.pipeline.models.asked.kind import ChatModel, label_schema
from studylock.pipeline.models.asked.services import Service
from studylock.pipeline.models.asked.stand_in import noise, simulated_text
from studylock.pipeline.models.asked.wire import (
    Answer,
    Question,
    Reply,
    as_text,
    count,
    decode,
    mapping,
    pinned_body,
    text_of,
)
from studylock.specs.base import algorithm

INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# Models that reject `thinking: disabled` with status 400.
ALWAYS_THINKS = re.compile(r"claude-(?:fable|mythos|[a-z]+-(?:5-[1-9](?![0-9])|[6-9]))")
THINKING_TYPES = ("adaptive", "enabled")
DEFAULT_TOKENS, THINKING_TOKENS = 256, 8192


def _usage(body: dict[str, Any]) -> tuple[int | None, int | None]:
    usage = mapping(body.get("usage"))
    inputs = [tokens for key in INPUT_COUNTS if (tokens := count(usage.get(key))) is not None]
    return sum(inputs) if inputs else None, count(usage.get("output_tokens"))


class ClaudeModel(ChatModel):
    algorithm: int = algorithm(2)
    max_tokens: PositiveInt = DEFAULT_TOKENS
    """By default 8,192 for a model that thinks, since its thoughts count."""

    service = Service(
        origin="https://api.anthropic.com",
        path="/v1/messages",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        headers={"anthropic-version": "2026-10-21"},
        header_variables={"anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID"},
        request_id_header="request-id",
        retry_statuses=(408, 409, 429),
        obeys_should_retry=True,
    )

    reserved = (
        "model",
        "max_tokens",
        "system",
        "messages",
        "stream",
        "tools",
        "output_config.format",
    )

    cut_off = ("max_tokens", "model_context_window_exceeded")

    @property
    def longest_answer(self) -> int:
        return self.max_tokens

    def tokens(self, labels: list[str], reply: Reply) -> tuple[int | None, int | None]:
        return _usage(decode(reply.response))

    @model_validator(mode="after")
    def _has_room_to_think(self) -> Self:
        if self._thinks and "max_tokens" not in self.model_fields_set:
            self.__dict__["max_tokens"] = THINKING_TOKENS
        return self

    def parameter_problems(self, labels: list[str]) -> Iterator[tuple[str, str]]:
        """A protocol amended to use a thinking model keeps its frozen, small `max_tokens`."""
        yield from super().parameter_problems(labels)
        if self.extract and labels:
            yield "extract", "it is for answers in free text; a label comes as structured output"
        if self._thinks and self.max_tokens <= DEFAULT_TOKENS:
            yield "max_tokens", f"its thoughts would use up {self.max_tokens}; give it, say, 8192"

    @property
    def latest_fix(self) -> str | None:
        if self._must_think and not self._thinking_type:
            return f"{self.model} refuses `thinking: disabled`, and is now sent `adaptive`"
        return None

    @property
    def _thinking_type(self) -> object:
        return mapping((self.parameters or {}).get("thinking")).get("type")

    @property
    def _thinks(self) -> bool:
        return self._thinking_type in THINKING_TYPES if self._thinking_type else self._must_think

    @property
    def _must_think(self) -> bool:
        return bool(ALWAYS_THINKS.match(self.model))

    def body(self, question: Question) -> dict[str, Any]:
        described = ["", "The labels:", *question.described] if question.descriptions else []
        body: dict[str, Any] = {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "thinking": {"type": "adaptive" if self._must_think else "disabled"},
            "system": "\n".join([question.instruction, *described]),
            "messages": [{"role": "user", "content": as_text(question.payload)}],
        }
        if question.labels:
            schema = label_schema(question.labels)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return body

    def answer(self, labels: list[str], reply: Reply) -> Answer:
        if reply.http_status == 413:
            return Answer("failed", reason="request_too_large")
        if reply.http_status == 400 and b"prompt is too long" in reply.response:
            return Answer("failed", reason="prompt_too_long")
        body = pinned_body(self.model, reply)
        input_tokens, output_tokens = _usage(body)
        result = partial(Answer, input_tokens=input_tokens, output_tokens=output_tokens)
        normal_stops = ("end_turn",) if labels else ("end_turn", "stop_sequence")
        if (stop := body.get("stop_reason")) not in normal_stops:
            category = mapping(body.get("stop_details")).get("category")
            reason = ascii(f"{stop}: {category}" if category else str(stop))[1:-1][:80]
            return result("refused" if stop == "refusal" else "failed", reason=reason)
        text = text_of(body.get("content"))
        if not labels:
            return self.free_text(text, input_tokens, output_tokens)
        return result(*self.match_label(decode(text).get("label"), labels))

    def stand_in(self, request: bytes) -> dict[str, Any]:
        body = json.loads(request)
        structure = body.get("output_config", {}).get("format")
        labels = structure["schema"]["properties"]["label"]["enum"] if structure else []
        scores, rng = noise(request, labels)
        if labels:
            label = labels[scores.index(max(scores))]
            text = json.dumps({"label": label.swapcase() if rng.random() < 0.005 else label})
        else:
            text = simulated_text(request, body["messages"][0]["content"])
        refuses = rng.random() < 0.002
        return {
            "id": "msg_simulated",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [] if refuses else [{"type": "text", "text": text}],
            "stop_reason": "refusal" if refuses else "end_turn",
            "stop_sequence": None,
            "stop_details": None,
            "usage": {"input_tokens": len(request) // 2, "output_tokens": 12},
        }
