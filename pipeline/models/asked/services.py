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


class Transport(Spec):
    concurrency: Annotated[int, Field(ge=1, le=64)] = 1
    per_minute: PositiveFloat | None = None
    retries: Annotated[NonNegativeInt, Field(le=20)] = 4
    timeout_s: PositiveFloat = 600


@dataclass(frozen=True)
class Service:
    origin: str
    path: str
    url_variable: str
    key_variables: tuple[str, ...]
    headers: dict[str, str] = field(default_factory=dict)
    request_id_header: str = "x-request-id"
    retried: tuple[int, ...] = (408, 429)
    """Beside 5xx."""
    longest_backoff_s: float = 8
    obeys_should_retry: bool = False
    base_path: str = ""
    """What its base URL has after the origin."""
    header_variables: dict[str, str] = field(default_factory=dict)
    """Headers that are sent where these variables are set."""
    is_named: bool = False
    """It stands for another host, which has no default."""

    def at(self, endpoint: str | None) -> "Service":
        """A named endpoint reads none of the vendor's variables."""
        if endpoint is None:
            return self
        prefix = f"STUDYLOCK_{endpoint.upper()}"
        headers = {
            h: f"{prefix}_{name.partition('_')[2]}" for h, name in self.header_variables.items()
        }
        return replace(
            self,
            url_variable=f"{prefix}_BASE_URL",
            key_variables=(f"{prefix}_API_KEY",),
            header_variables=headers,
            is_named=True,
        )

    def all_headers(self) -> dict[str, str]:
        found = {h: os.environ.get(name, "").strip() for h, name in self.header_variables.items()}
        return self.headers | {header: value for header, value in found.items() if value}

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
        url = os.environ.get(self.url_variable, "").strip().rstrip("/")
        if not url and self.is_named:
            raise InputError(f"{self.url_variable} is not set, and a named `endpoint` needs it.")
        url = url or self.origin + self.base_path
        if not re.fullmatch(rf"(https://{HOST}|http://{LOOPBACK})(:[0-9]{{1,5}})?(/\S*)?", url):
            raise InputError(
                f"{self.url_variable} must be an https URL with no password in it. "
                "Plain http is only for this machine."
            )
        return url, key
