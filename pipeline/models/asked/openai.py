"""The chat completions API, as OpenAI, vLLM, Ollama and OpenRouter serve it."""

import json
import re
from functools import partial
from typing import Any

from studylock.pipeline.models.asked.extracting import extracted
from studylock.pipeline.models.asked.kind import LONG_PROMPT, ChatModel, label_schema
from studylock.pipeline.models.asked.services import Service
from studylock.pipeline.models.asked.stand_in import noise, simulated_text
from studylock.pipeline.models.asked.wire import (
    Answer,
    NotAnAnswer,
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

# What a server may add to the id that it was asked for.
VERSION = r"-[0-9]{4}-[0-9]{2}-[0-9]{2}|-[0-9]{8}|-[01][0-9][0-3][0-9]|@main|:latest|:free"
TOO_LONG = re.compile(r"context[ _](?:length|size|window)|prompt (?:is )?too long", re.IGNORECASE)
WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,4}|[^\W\u3040-\u9fff\uac00-\ud7af]{1,16}")
NORMAL_STOPS = ("stop", "eos", "eos_token", "end_turn", "none")  # as various servers spell it
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
LABELS_HEADING = "Answer with exactly one of these labels:"


def _usage(body: dict[str, Any]) -> tuple[int | None, int | None]:
    """Some services count reasoning apart from the completion."""
    usage = mapping(body.get("usage"))
    prompt, completion, total = (
        count(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total")
    )
    details = usage | mapping(usage.get("completion_tokens_details"))
    reasoning = count(details.get("reasoning_tokens"))
    if completion is not None and reasoning and reasoning > completion:
        completion += reasoning
    if prompt is not None and total is not None and total >= prompt:
        completion = max(completion or 0, total - prompt)
    return prompt, completion


def _first_choice(body: dict[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    return mapping(choices[0] if isinstance(choices, list) and choices else None)


class OpenAiModel(ChatModel):
    algorithm: int = algorithm(2)

    service = Service(
        origin="https://api.openai.com",
        base_path="/v1",
        path="/chat/completions",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        header_variables={
            "OpenAI-Organization": "OPENAI_ORG_ID",
            "OpenAI-Project": "OPENAI_PROJECT_ID",
        },
        retry_statuses=(408, 409, 429),
        obeys_should_retry=True,
    )
    reserved = ("model", "models", "messages", "response_format", "stream", "n", "tools")

    cut_off = ("length", "max_tokens")

    @property
    def longest_answer(self) -> int | None:
        parameters = self.parameters or {}
        return max(count(parameters.get(key)) or 0 for key in TOKEN_LIMITS) or None

    def tokens(self, labels: list[str], reply: Reply) -> tuple[int | None, int | None]:
        body = decode(reply.response)
        input_tokens, output_tokens = _usage(body)
        if _first_choice(body).get("finish_reason") == "content_filter":
            return input_tokens, output_tokens
        return input_tokens, output_tokens or None  # an answer takes tokens, so 0 means unreported

    def cut_prompt(self, request: bytes, input_tokens: int | None) -> str | None:
        """Ollama cuts a prompt to fit, and answers as usual. A word is at least about a token."""
        messages = map(mapping, decode(request).get("messages") or ())
        words = sum(len(WORD.findall(str(message.get("content")))) for message in messages)
        if input_tokens and words > LONG_PROMPT and input_tokens < 0.85 * words:
            return f"the server read {input_tokens:,} tokens of a prompt of about {words:,} words"
        return None

    def body(self, question: Question) -> dict[str, Any]:
        """The labels are spelt out, since many servers keep the schema from the model."""
        described = ["", LABELS_HEADING, *question.described] if question.labels else []
        system = "\n".join([question.instruction, *described])
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": as_text(question.payload)},
        ]
        body: dict[str, Any] = {"model": self.model, "messages": messages}
        if question.labels and not self.extract:
            schema = {"name": "answer", "strict": True, "schema": label_schema(question.labels)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def answer(self, labels: list[str], reply: Reply) -> Answer:
        error = decode(reply.response).get("error")
        # A 413 alone is about a gateway's or a plan's limit, and says nothing of the model.
        problem = reply.response.decode(errors="replace") if reply.http_status in (400, 413) else ""
        if TOO_LONG.search(problem):
            return Answer("failed", reason="context_length_exceeded")
        if problem and mapping(error).get("code") in ("content_filter", "invalid_prompt"):
            return Answer("refused", reason=mapping(error)["code"])
        if reply.http_status == 200 and error:
            raise NotAnAnswer(f"the service reports an error: {error!r:.300}")
        body = pinned_body(self.model.removesuffix(":free"), reply, VERSION)
        choice = _first_choice(body)
        stop, message = choice.get("finish_reason"), mapping(choice.get("message"))
        if not choice or stop == "error":  # a router's word for a failure behind it
            raise NotAnAnswer(f"the response has no answer: {choice.get('error')!r:.300}")
        input_tokens, output_tokens = _usage(body)
        result = partial(Answer, input_tokens=input_tokens, output_tokens=output_tokens)
        if message.get("refusal") or stop == "content_filter":
            return result("refused", reason="refusal" if message.get("refusal") else stop)
        if str(stop).lower() not in NORMAL_STOPS:
            return result("failed", reason=ascii(str(stop))[1:-1][:80])
        content = message.get("content")
        if not labels:
            text = content if isinstance(content, str) else text_of(content)
            return self.free_text(text, input_tokens, output_tokens)
        text = str(content or "")
        label = extracted(text, self.extract) if self.extract else decode(text).get("label")
        if label is None:
            missing = "no one match" if self.extract else "no JSON with a label"
            return result("invalid", reason=f"{missing} in {text!a:.80}")
        return result(*self.match_label(label, labels))

    def stand_in(self, request: bytes) -> dict[str, Any]:
        body = json.loads(request)
        if structure := body.get("response_format"):
            labels = structure["json_schema"]["schema"]["properties"]["label"]["enum"]
        else:
            _, heading, listed = body["messages"][0]["content"].rpartition(LABELS_HEADING)
            labels = [line.partition(": ")[0] for line in listed.split("\n")[1:]] if heading else []
        scores, rng = noise(request, labels)
        if labels:
            label = labels[scores.index(max(scores))]
            text = json.dumps({"label": label}) if structure else f"Answer: {label}"
        else:
            text = simulated_text(request, body["messages"][1]["content"])
        refuses = rng.random() < 0.002
        message = {"content": None, "refusal": "No."} if refuses else {"content": text}
        tokens = {"prompt_tokens": len(request) // 2, "completion_tokens": 8}
        return {
            "id": "chatcmpl-simulated",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [
                {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
            ],
            "usage": tokens | {"total_tokens": sum(tokens.values())},
        }
