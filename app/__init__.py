"""Freeze a classifier study, record every decision, and check each printed number."""

from studylock.api import (
    amend,
    audit,
    bind,
    diff,
    drill,
    explain,
    freeze,
    init,
    merge,
    run,
    sql,
    update,
    verify,
)
from studylock.specs.errors import GateError, InputError, RunError, StudylockError

__all__ = [
    "GateError",
    "InputError",
    "RunError",
    "StudylockError",
    "amend",
    "audit",
    "bind",
    "diff",
    "drill",
    "explain",
    "freeze",
    "init",
    "merge",
    "run",
    "sql",
    "update",
    "verify",
]
