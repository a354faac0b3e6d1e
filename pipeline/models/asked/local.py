"""A local model's format: a prompt in, and each label's log-likelihood out."""

import json
import math
import re
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, cast

from pydantic import Field, PositiveInt

from studylock.pipeline.models.asked.kind import AskedModel
from studylock.pipeline.models.asked.stand_in import noise
from studylock.pipeline.models.asked.wire import (
    LOCAL,
    Answer,
    Client,
    Question,
    Reply,
    as_text,
    count,
    mapping,
    pinned_body,
)
from studylock.specs.base import Text, algorithm
from studylock.specs.folder import Folder
from studylock.specs.libraries import require_extra


class LocalModel(AskedModel):
    algorithm: int = algorithm(2)
    revision: Text | None = None
    """A commit of the Hugging Face model."""
    max_input_tokens: PositiveInt
    """A longer prompt is an error, and is never cut."""
    dtype: Literal["float32", "bfloat16"] = "float32"
    """Of its weights."""
    prompt: Annotated[str, Field(pattern=r"\{payload\}")] = (
        "{instruction}\nOptions: {labels}\n\n{payload}\n\nAnswer:"
    )
    """How the instruction, the labels and the input are put together."""

    def request(self, question: Question) -> dict[str, Any]:
        parts = {
            "instruction": question.instruction,
            "labels": ("; " if question.descriptions else ", ").join(question.described),
            "payload": as_text(question.payload),
        }
        prompt = re.sub(
            r"\{(instruction|labels|payload)\}", lambda slot: parts[slot[1]], self.prompt
        )
        return {"model": self.model, "prompt": prompt, "labels": question.labels}

    def answer(self, labels: list[str], reply: Reply) -> Answer:
        body = pinned_body(self.model, reply)
        by_label, tokens = mapping(body.get("log_likelihoods")), count(body.get("input_tokens"))
        values = [by_label.get(label) for label in labels]
        scores = [value for value in values if isinstance(value, float) and math.isfinite(value)]
        if len(scores) != len(labels):
            return Answer("invalid", reason="a likelihood is not finite", input_tokens=tokens)
        best = max(scores)
        weights = [math.exp(score - best) for score in scores]
        total = math.fsum(weights)
        choice = labels[scores.index(best)]
        return Answer("answered", choice, None, [weight / total for weight in weights], tokens, 0)

    def stand_in(self, request: bytes) -> dict[str, Any]:
        body = json.loads(request)
        scores, _ = noise(request, body["labels"])
        by_label = {label: score - 10 for label, score in zip(body["labels"], scores, strict=True)}
        return {
            "model": body["model"],
            "log_likelihoods": by_label,
            "input_tokens": len(request) // 2,
        }

    def destination(self) -> str:
        require_extra("local", "torch", "transformers")
        return LOCAL

    def client(self, folder: Folder, requests: list[bytes]) -> Client:
        client_class = resolve_name("studylock.pipeline.models.asked.likelihoods:LocalClient")
        client = client_class(self, folder)
        for request in requests:
            client.check(request)
        return cast(Client, client)
