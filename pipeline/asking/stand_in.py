"""The rehearsal's stand-in for every asked model. It answers seeded noise, with real quirks."""

import hashlib
import json
import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from studylock.pipeline.asking.services import SERVICES
from studylock.pipeline.asking.wire import STAND_IN, Reply


def _scores(request: bytes, labels: list[str]) -> tuple[list[float], random.Random]:
    """Seeded by the request alone, so a resumed rehearsal gives the same answers."""
    chance = random.Random(hashlib.sha256(request).digest())
    return [chance.gauss(0.5 if index == 0 else 0, 1) for index in range(len(labels))], chance


def jev_response(request: bytes) -> dict[str, Any]:
    asked = json.loads(request)
    [(name, question)] = asked["questions"].items()
    labels = list(question["criteria"])
    scores, chance = _scores(request, labels)
    weights = [math.exp(score) for score in scores]
    cents = [int(100 * weight / sum(weights)) for weight in weights]
    total = 99 if chance.random() < 0.016 else 100
    first, second = sorted(range(len(labels)), key=lambda index: -cents[index])[:2]
    cents[first] += total - sum(cents)
    if chance.random() < 0.04:  # a tie, or a choice 0.01 below the top
        both = cents[first] + cents[second]
        cents[first], cents[second] = both // 2, both - both // 2
    shuffled = chance.sample(range(len(labels)), len(labels))
    answer = {
        "type": "choice",
        "choice": labels[first],
        "confidence": round((len(labels) * max(cents) / 100 - 1) / (len(labels) - 1), 2),
        "probabilities": {labels[index]: cents[index] / 100 for index in shuffled},
    }
    usage = {"input_tokens": len(request) // 2, "output_tokens": 10 * len(labels)}
    return {"model": asked["model"], "usage": usage, "answers": {name: answer}}


def claude_response(request: bytes) -> dict[str, Any]:
    asked = json.loads(request)
    labels = asked["output_config"]["format"]["schema"]["properties"]["label"]["enum"]
    scores, chance = _scores(request, labels)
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


class LocalStandIn:
    endpoint = STAND_IN

    def send(self, request: bytes) -> Reply:
        asked = json.loads(request)
        scores, _ = _scores(request, asked["labels"])
        likelihoods = {label: s - 10 for label, s in zip(asked["labels"], scores, strict=True)}
        body = {
            "model": asked["model"],
            "log_likelihoods": likelihoods,
            "input_tokens": len(request) // 2,
        }
        return Reply(json.dumps(body).encode())

    def close(self) -> None:
        """It holds nothing."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        kind = "jev" if self.path == SERVICES["jev"].path else "claude"
        body = json.dumps((jev_response if kind == "jev" else claude_response)(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header(SERVICES[kind].request_id_header, "simulated")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Thousands of requests would bury the progress bar."""


@contextmanager
def serving() -> Iterator[str]:
    """The base URL of a stand-in for both services, on this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
