"""The HTTP client of a hosted model. It retries transport faults and nothing else."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from operator import call
from threading import Lock
from urllib.parse import urlsplit

import httpx
import tenacity

from studylock.pipeline.models.asked.services import Service, Transport
from studylock.pipeline.models.asked.wire import (
    STAND_IN,
    Client,
    Meter,
    NoReply,
    NotAnAnswer,
    Reply,
    TryAgain,
    decode,
    mapping,
)
from studylock.specs import limits

LONGEST_WAIT_S = 120
JSON_HEADERS = {"Content-Type": "application/json", "Accept": "application/json"}
OUT_OF_MONEY = re.compile(r"insufficient_quota|\w*spend_limit\w*|credit_balance_exhausted")
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class HttpClient(Client):
    def __init__(
        self, service: Service, transport: Transport, url: str, key: str, stand_in: bool = False
    ) -> None:
        self._service, self._transport, self._key = service, transport, key
        self._url = url + service.path
        parts = urlsplit(url)
        self.endpoint = STAND_IN if stand_in else f"{parts.scheme}://{parts.netloc}"
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}", **JSON_HEADERS, **service.all_headers()},
            timeout=transport.timeout_s,
            trust_env=parts.scheme == "https",  # a proxy could read a key sent in plain http
        )
        self._pacing, self._next_turn = Lock(), 0.0

    def send(self, request: bytes, meter: Meter = call) -> Reply:
        longest = self._service.longest_backoff_s
        backoff = tenacity.wait_exponential_jitter(multiplier=0.5, max=longest, jitter=0.125)

        def wait(state: tenacity.RetryCallState) -> float:
            hint = getattr(state.outcome and state.outcome.exception(), "wait_s", None)
            if hint is not None and hint > LONGEST_WAIT_S:
                raise NotAnAnswer(f"the service asks for a wait of {hint:,.0f} seconds")
            return backoff(state) if hint is None else float(hint)

        attempts = self._transport.retries + 1
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TryAgain),
            stop=tenacity.stop_after_attempt(attempts),
            wait=wait,
            reraise=True,
        )
        try:
            reply = retrying(super().send, request, meter)
        except TryAgain as error:
            problem = self._redacted(str(error).encode()).decode()
            raise NotAnAnswer(f"no answer after {attempts} attempts: {problem}") from None
        return replace(reply, attempts=retrying.statistics["attempt_number"])

    def close(self) -> None:
        self._client.close()

    def attempt(self, request: bytes) -> Reply:
        self._wait_for_turn()
        start, content = time.perf_counter(), bytearray()
        try:
            with self._client.stream("POST", self._url, content=request) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > limits.RESPONSE_BYTES:
                        raise NotAnAnswer(f"a response is over {limits.RESPONSE_BYTES:,} bytes")
        except httpx.RequestError as error:
            fault = TryAgain if isinstance(error, NEVER_SENT) else NoReply
            raise fault(f"{type(error).__name__}: {error}") from None
        latency, body = time.perf_counter() - start, self._redacted(bytes(content))
        if self._should_retry(response, body):
            problem = f"status {response.status_code}: {body.decode(errors='replace')!r:.300}"
            raise TryAgain(problem, _wait_hint(response.headers))
        request_id = response.headers.get(self._service.request_id_header)
        request_id = request_id and self._redacted(request_id.encode()).decode()
        return Reply(body, response.status_code, 1, latency, request_id)

    def _should_retry(self, response: httpx.Response, body: bytes) -> bool:
        if response.is_success:
            return False
        error = mapping(decode(body).get("error"))
        details = mapping(error.get("details"))
        codes = (details.get("error_code"), error.get("code"), error.get("type"))
        if any(OUT_OF_MONEY.fullmatch(str(code)) for code in codes):
            return False
        should_retry = response.headers.get("x-should-retry")
        if self._service.obeys_should_retry and should_retry in ("true", "false"):
            return bool(should_retry == "true")
        return response.status_code in self._service.retry_statuses or response.is_server_error

    def _wait_for_turn(self) -> None:
        if self._transport.per_minute and self.endpoint != STAND_IN:
            with self._pacing:
                time.sleep(max(0.0, self._next_turn - time.monotonic()))
                self._next_turn = time.monotonic() + 60 / self._transport.per_minute

    def _redacted(self, content: bytes) -> bytes:
        # A dummy key such as "x", for a server that needs none, must not mangle the answer.
        return content.replace(self._key.encode(), b"[key]") if len(self._key) >= 12 else content


def _wait_hint(headers: httpx.Headers) -> float | None:
    for header, scale in ("retry-after-ms", 1000), ("retry-after", 1):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[header]) / scale)
    with suppress(KeyError, ValueError, TypeError):
        when = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, (when - datetime.now(UTC)).total_seconds())
    return None
