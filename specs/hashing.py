"""Hashes of canonical content, and the natural order of ids."""

import hashlib
import json
import re
from functools import lru_cache
from pathlib import Path


def digest(value: object) -> str:
    """SHA-256 of a JSON value. Key order does not count; list order does."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=4096)
def natural_key(text: str) -> tuple[str, str]:
    """Sorts 2 before 10. The SQL macro of the same name gives the same order."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].lstrip("0").zfill(20), text), text
