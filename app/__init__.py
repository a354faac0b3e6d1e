"""Score predictions, freeze a study, and check each printed number."""

from studylock.api import (
    amend,
    audit,
    bind,
    check,
    diff,
    drill,
    evaluate,
    explain,
    freeze,
    init,
    merge,
    run,
    sql,
    update,
    verify,
)
from studylock.evaluation import Difference, Estimate, Evaluation
from studylock.specs.errors import GateError, InputError, RunError, StudylockError

__all__ = [
    "Difference",
    "Estimate",
    "Evaluation",
    "GateError",
    "InputError",
    "RunError",
    "StudylockError",
    "amend",
    "audit",
    "bind",
    "check",
    "diff",
    "drill",
    "evaluate",
    "explain",
    "freeze",
    "init",
    "merge",
    "run",
    "sql",
    "update",
    "verify",
]
