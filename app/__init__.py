"""Freeze a classifier study, record every decision, and check each printed number."""

from studylock.api import amend, audit, diff, drill, explain, freeze, init, run, sql, verify
from studylock.specs.errors import InputError, RunError, StudylockError

__all__ = [
    "InputError",
    "RunError",
    "StudylockError",
    "amend",
    "audit",
    "diff",
    "drill",
    "explain",
    "freeze",
    "init",
    "run",
    "sql",
    "verify",
]
