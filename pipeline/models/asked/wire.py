"""What every asked model has in common: a question, an exchange of bytes, and an answer."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import call
from typing import Any

from studylock.specs.datasets import Payload
from studylock.specs.errors import RunError
from studylock.specs.hashing import digest

STAND_IN = "stand-in"
LOCAL = "local"


@dataclass(frozen=True)
class Question:
    """All that a model is told. A unit's label and subject are not here."""

    instruction: str
    """Includes any few-shot examples."""
    labels: list[str]
    """With none, the answer is free text."""
    payload: Payload
    descriptions: Mapping[str, str] = field(default_factory=dict)

    @property
    def described(self) -> list[str]:
        """Each label, with its description if it has one."""
        texts = self.descriptions
        return [f"{label}: {texts[label]}" if label in texts else label for label in self.labels]


@dataclass(frozen=True)
class Reply:
    response: bytes
    http_status: int = 200
    attempts: int = 1
    latency_s: float = 0.0
    request_id: str | None = None


@dataclass(frozen=True)
class Answer:
    status: str
    choice: str | None = None
    reason: str | None = None
    probabilities: list[float | None] | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    prediction: str | None = None
    """In place of `choice`, for an answer in free text."""


class NotAnAnswer(RunError):
    """The reply says nothing about its unit, so the run stops and the unit stays pending."""


class TryAgain(Exception):
    """An attempt that the service turned away, and so did not bill."""

    def __init__(self, problem: str, wait_s: float | None = None) -> None:
        super().__init__(problem)
        self.wait_s = wait_s


class NoReply(TryAgain):
    """An attempt that was sent, and timed out or lost its connection."""


Attempt = Callable[[], Reply]
Meter = Callable[[Attempt], Reply]
"""Makes one attempt at a request, and keeps count of its cost."""


class Client:
    endpoint: str

    def attempt(self, request: bytes) -> Reply:
        raise NotImplementedError

    def send(self, request: bytes, meter: Meter = call) -> Reply:
        return meter(lambda: self.attempt(request))

    def close(self) -> None:
        pass


def as_text(payload: Payload) -> str:
    return payload if isinstance(payload, str) else json.dumps(payload, allow_nan=False)


def encode(body: dict[str, Any]) -> bytes:
    return json.dumps(body, allow_nan=False).encode()


def decode(content: bytes | str) -> dict[str, Any]:
    """A JSON object, or an empty one. A repeated key has no one value, so it gets NaN."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            members[key] = float("nan") if key in members else value
        return members

    try:
        return mapping(json.loads(content, object_pairs_hook=without_repeats))
    except (ValueError, RecursionError):
        return {}


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text_of(blocks: object) -> str:
    """The text in a message's list of blocks. Its thoughts are in blocks of other types."""
    listed = map(mapping, blocks if isinstance(blocks, list) else [])
    return "".join(str(block.get("text") or "") for block in listed if block.get("type") == "text")


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**40 else None


def pinned_body(pinned: str, reply: Reply, version: str = "") -> dict[str, Any]:
    """The response, if the pinned model gave it. `version` matches what may follow its id."""
    if reply.http_status != 200:
        text = reply.response.decode(errors="replace")
        hint = ". Check `model`, and the base URL" if reply.http_status == 404 else ""
        raise NotAnAnswer(
            f"the service answered with status {reply.http_status}: {text!r:.300}{hint}"
        )
    body = decode(reply.response)
    named = body.get("model")
    if not (isinstance(named, str) and re.fullmatch(f"{re.escape(pinned)}(?:{version})?", named)):
        raise NotAnAnswer(f"the response names the model {named!r:.80}, not {pinned!r}")
    return body


def responding_model(exchange: dict[str, Any]) -> str | None:
    """The model that a response names."""
    named = decode(exchange["response"]).get("model") if exchange["http_status"] == 200 else None
    return named if isinstance(named, str) else None


def exchange_hash(fingerprint: str, row: dict[str, Any]) -> str:
    facts = [row[key] for key in ("unit", "sent_at", "endpoint", "http_status", "attempts")]
    if row.get("run"):
        facts.append(row["run"])
    contents = [hashlib.sha256(row[key]).hexdigest() for key in ("request", "response")]
    return digest([fingerprint, facts, contents, row["latency_s"], row["request_id"]])
