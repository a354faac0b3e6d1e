"""A local model's format: a prompt in, and each label's log-likelihood out."""

import math
import re
from typing import Any

from studylock.pipeline.asking.wire import Answer, Question, Reply, count, mapping, pinned_body
from studylock.pipeline.representations import as_text
from studylock.specs.models import LocalModel


def request(model: LocalModel, question: Question) -> dict[str, Any]:
    parts = {
        "instruction": question.instruction,
        "labels": ", ".join(question.labels),
        "payload": as_text(question.payload),
    }
    prompt = re.sub(r"\{(instruction|labels|payload)\}", lambda slot: parts[slot[1]], model.prompt)
    return {"model": model.model, "prompt": prompt, "labels": question.labels}


def shown(model: LocalModel, request: dict[str, Any]) -> object:
    """The prompt, up to the end of its payload."""
    prompt = str(request.get("prompt"))
    after = model.prompt.rpartition("{payload}")[2]
    pattern = ".*?".join(map(re.escape, re.split(r"\{(?:instruction|labels)\}", after)))
    return re.sub(rf"(?<=\}}){pattern}\Z", "", prompt, count=1, flags=re.DOTALL)


def answer(model: LocalModel, labels: list[str], reply: Reply) -> Answer:
    body = pinned_body(model.model, reply)
    given, tokens = mapping(body.get("log_likelihoods")), count(body.get("input_tokens"))
    values = [given.get(label) for label in labels]
    scores = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    if len(scores) != len(labels):
        return Answer("invalid", reason="a likelihood is not finite", input_tokens=tokens)
    best = max(scores)
    weights = [math.exp(score - best) for score in scores]
    total = math.fsum(weights)
    choice = labels[scores.index(best)]
    return Answer("answered", choice, None, [each / total for each in weights], tokens, 0)
