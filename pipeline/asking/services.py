"""Where hosted models live. Hosts and keys come from here and the environment, never a protocol."""

import os
import re
from dataclasses import dataclass

from studylock.pipeline.asking.wire import LOCAL, STAND_IN
from studylock.specs.errors import InputError

HOST = r"([\w.-]+|\[[0-9a-fA-F:]+\])"
LOOPBACK = r"(localhost|127\.0\.0\.1|\[::1\])"


@dataclass(frozen=True)
class Service:
    origin: str
    path: str
    url_variable: str
    key_variables: tuple[str, ...]
    headers: dict[str, str]
    request_id_header: str
    retried: tuple[int, ...]
    """Beside 5xx."""
    longest_backoff_s: float
    obeys_should_retry: bool = False

    def credentials(self) -> tuple[str, str]:
        """The base URL and the key."""
        key = next(
            filter(None, (os.environ.get(name, "").strip() for name in self.key_variables)), ""
        )
        if not key:
            raise InputError(
                f"{self.key_variables[0]} is not set. Set it, leave this model out by naming "
                "the others with --model, or try the study without keys: --rehearse"
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variables[0]} holds a character that no key has.")
        url = os.environ.get(self.url_variable, "").strip().rstrip("/") or self.origin
        if not re.fullmatch(rf"(https://{HOST}|http://{LOOPBACK})(:[0-9]{{1,5}})?(/\S*)?", url):
            raise InputError(
                f"{self.url_variable} must be an https URL with no password in it. "
                "Plain http is only for this machine."
            )
        return url, key


SERVICES = {
    "jev": Service(
        origin="https://api.typesafe.ai",
        path="/v1/systemone",
        url_variable="TYPESAFE_BASE_URL",
        key_variables=("TYPESAFE_API_KEY",),
        headers={},
        request_id_header="x-typesafe-request-id",
        retried=(408, 429),
        longest_backoff_s=5,
    ),
    "claude": Service(
        origin="https://api.anthropic.com",
        path="/v1/messages",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        headers={"anthropic-version": "2026-10-21"},
        request_id_header="request-id",
        retried=(408, 409, 429),
        longest_backoff_s=8,
        obeys_should_retry=True,
    ),
}


def provenance(kind: str, endpoint: str) -> str:
    if endpoint == STAND_IN:
        return "simulated"
    if kind not in SERVICES:
        return "computed" if endpoint == LOCAL else "custom_endpoint"
    return "live" if endpoint == SERVICES[kind].origin else "custom_endpoint"
