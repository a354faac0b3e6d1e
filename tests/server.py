"""A loopback server that records each request and plays a script of replies."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from studylock.pipeline.models.asked.claude import ClaudeModel
from studylock.pipeline.models.asked.jev import JevModel
from studylock.pipeline.models.asked.openai import OpenAiModel

KEY = "test-key-not-a-real-one"
PROVIDERS = {"systemone": JevModel, "messages": ClaudeModel, "completions": OpenAiModel}
SOON = {"retry-after-ms": "5"}


@dataclass
class Seen:
    path: str
    headers: dict
    body: bytes
    method: str = "POST"

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body, self.command)
        self.server.seen.append(seen)
        reply = self.server.script.pop(0) if self.server.script else self.server.default
        reply = reply(seen) if callable(reply) else reply
        if reply is None:
            self.close_connection = True
            return
        status, headers, content = reply
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(content))}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PATCH = do_POST

    def log_message(self, *_):
        pass


def answer(seen):
    provider = PROVIDERS[seen.path.rpartition("/")[2]]
    body = provider.model_construct().stand_in(seen.body)
    if "answers" in body and len(seen.body) % 8 == 0:  # so that even a small study has sums of 0.99
        [given] = body["answers"].values()
        given["probabilities"][given["choice"]] = round(
            given["probabilities"][given["choice"]] - 0.01, 2
        )
    return 200, {"request-id": "req_1", "x-typesafe-request-id": "req_1"}, body


class ScriptedServer(ThreadingHTTPServer):
    """A reply is (status, headers, body), None to drop the connection, or a function."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.script, self.default = [], [], answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stand_in_for_services(self, patch):
        for vendor in "TYPESAFE", "ANTHROPIC":
            patch.setenv(f"{vendor}_BASE_URL", self.url)
            patch.setenv(f"{vendor}_API_KEY", KEY)
        patch.setenv("OPENAI_BASE_URL", f"{self.url}/v1")
        patch.setenv("OPENAI_API_KEY", KEY)

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
