"""Reading the JSON files that studylock writes."""

import json
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from studylock.specs.base import FORMAT, check_format
from studylock.specs.document import CONFLICT
from studylock.specs.errors import InputError

RECORD_BYTES = 200_000_000
M = TypeVar("M", bound=BaseModel)


class Conflicted(InputError):
    """A file that git could not merge."""


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_json(model: type[M], text: str, path: object, latest: int = FORMAT) -> M:
    try:
        data = json.loads(text)
        check_format(data.get("format") if isinstance(data, dict) else None, path, latest)
        return model.model_validate(data)
    except json.JSONDecodeError as error:
        if CONFLICT.search(text):
            raise Conflicted(
                f"{path} has conflict markers from git. Do not edit it. Run: studylock merge STUDY"
            ) from None
        problem = f"{path}:{error.lineno}: not valid JSON ({error.msg})"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except RecursionError:
        problem = f"{path}: nested too deeply"
    raise InputError(
        f"{problem}. Only studylock writes this file; restore it from version control."
    )
