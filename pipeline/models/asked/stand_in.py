"""What stands in for an asked model in a rehearsal. Each provider adds its real quirks."""

import hashlib
import json
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from studylock.pipeline.models.asked.wire import STAND_IN, Client, Reply

Respond = Callable[[bytes], dict[str, Any]]


def noise(request: bytes, labels: list[str]) -> tuple[list[float], random.Random]:
    """A random score for each label, seeded by the request so that a rehearsal repeats."""
    rng = random.Random(hashlib.sha256(request).digest())
    return [rng.gauss(0.5 if index == 0 else 0, 1) for index in range(len(labels))], rng


def simulated_text(request: bytes, prompt: str) -> str:
    """A few of the prompt's words, for an answer in free text."""
    _, rng = noise(request, [])
    return " ".join(["Answer:", *rng.choices(prompt.split() or ["nothing"], k=3)])


class StandIn(Client):
    endpoint = STAND_IN

    def __init__(self, respond: Respond) -> None:
        self._respond = respond

    def attempt(self, request: bytes) -> Reply:
        return Reply(json.dumps(self._respond(request)).encode())


@contextmanager
def serving(respond: Respond, request_id_header: str) -> Iterator[str]:
    """Serve `respond` on the loopback interface, and yield the base URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["content-length"]))
            body = json.dumps(respond(request)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header(request_id_header, "simulated")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Thousands of requests would bury the progress bar."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
