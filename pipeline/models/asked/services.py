"""Where hosted models live. Hosts and keys come from here and the environment, never a protocol."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat

from studylock.specs.base import Spec
from studylock.specs.errors import InputError

HOST = r"([\w.-]+|\[[0-9a-fA-F:]+\])"
LOOPBACK = r"(localhost|127\.0\.0\.1|\[::1\])"


def _getenv(name: str) -> str:
    return os.environ.get(name, "").strip()


class Transport(Spec):
    concurrency: Annotated[int, Field(ge=1, le=64)] = 1
    """Requests on their way at once."""
    per_minute: PositiveFloat | None = None
    """The most requests in a minute."""
    retries: Annotated[NonNegativeInt, Field(le=20)] = 4
    """Of each request."""
    timeout_s: PositiveFloat = 600
    """Of each try."""


@dataclass(frozen=True)
class Service:
    origin: str
    path: str
    url_variable: str
    key_variables: tuple[str, ...]
    headers: dict[str, str] = field(default_factory=dict)
    request_id_header: str = "x-request-id"
    retry_statuses: tuple[int, ...] = (408, 429)
    """Any 5xx is retried too."""
    longest_backoff_s: float = 8
    obeys_should_retry: bool = False
    base_path: str = ""
    """The part of the default base URL after the origin."""
    header_variables: dict[str, str] = field(default_factory=dict)
    """Optional headers, each with the environment variable that holds its value."""
    is_named_endpoint: bool = False
    """A named endpoint has no default URL."""

    def for_endpoint(self, endpoint: str | None) -> "Service":
        """A named endpoint reads none of the vendor's variables."""
        if endpoint is None:
            return self
        prefix = f"STUDYLOCK_{endpoint.upper()}"
        headers = {
            header: f"{prefix}_{variable.partition('_')[2]}"
            for header, variable in self.header_variables.items()
        }
        return replace(
            self,
            url_variable=f"{prefix}_BASE_URL",
            key_variables=(f"{prefix}_API_KEY",),
            header_variables=headers,
            is_named_endpoint=True,
        )

    def all_headers(self) -> dict[str, str]:
        optional = {header: _getenv(name) for header, name in self.header_variables.items()}
        return self.headers | {header: value for header, value in optional.items() if value}

    def credentials(self) -> tuple[str, str]:
        """The base URL and the key."""
        key = next((value for value in map(_getenv, self.key_variables) if value), None)
        if not key:
            raise InputError(
                f"{self.key_variables[0]} is not set. Set it, leave this model out by naming "
                "the others with --model, or try the study without keys: --rehearse"
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                f"{self.key_variables[0]} holds a character that no key has. "
                "Set it again, with no spaces or line breaks."
            )
        url = _getenv(self.url_variable).rstrip("/")
        if not url and self.is_named_endpoint:
            raise InputError(
                f"{self.url_variable} is not set, and a named `endpoint` needs it. "
                "Set it to the server's address."
            )
        url = url or self.origin + self.base_path
        if not re.fullmatch(rf"(https://{HOST}|http://{LOOPBACK})(:[0-9]{{1,5}})?(/\S*)?", url):
            raise InputError(
                f"{self.url_variable} must be an https URL with no password in it. "
                "Plain http is only for this machine."
            )
        return url, key
