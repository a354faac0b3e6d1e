"""Faults in claims, and in what is kept of claims and rules."""

import math
from dataclasses import replace
from typing import Any

from studylock.checks.context import open_context
from studylock.checks.drill.catalogue import caught_by
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.protocol_faults import PLANTED, amend_with
from studylock.pipeline.scoring.targets import Target


def printed(copy: Copy, error: float = 0, places: int = 4) -> str:
    """The first condition's accuracy, a number that any study has."""
    protocol = copy.workspace.plan.protocol
    with open_context(replace(copy.folder, stamps={})) as context:
        target = Target(protocol.conditions[0], "accuracy")
        value = context.scorer.score(target, interval=False).estimate or 0.0
    if protocol.scoring.rounding == "truncate":
        value = math.floor(round(value * 10**places, 9)) / 10**places
    return f"{value - error if value > 0.5 else value + error:.{places}f}"


def append(copy: Copy, section: str, entry: dict[str, Any]) -> None:
    copy.edit_yaml("claims.yaml", lambda d: d.update({section: [*(d.get(section) or []), entry]}))


def add_claim(copy: Copy, error: float = 0, judged: bool = True, **keys: Any) -> None:
    """Add a claim. One that must be `judged` cannot be planted in a rehearsal."""
    need(not (judged and copy.folder.rehearsal), "a rehearsal gives claims no verdict")
    claim = copy.workspace.plan.protocol.conditions[0]._asdict() | {"metric": "accuracy"}
    append(copy, "claims", {"id": PLANTED, **claim, "printed": printed(copy, error), **keys})


def true_claim(copy: Copy) -> None:
    add_claim(copy, judged=False)


@caught_by("claims")
def digit(copy: Copy) -> None:
    """a claim with its last digit edited."""
    add_claim(copy, 0.0002)


@caught_by("claims")
def stale(copy: Copy) -> None:
    """a stale claim."""
    add_claim(copy, 0.03)


@caught_by("claims")
def other_n(copy: Copy) -> None:
    """a claim with another n."""
    add_claim(copy, n=10**9)


@caught_by("claims")
def no_rows(copy: Copy) -> None:
    """a claim over no rows."""
    add_claim(copy, subject=PLANTED)


@caught_by("claims")
def ambiguous(copy: Copy) -> None:
    """a claim that fits several models."""
    need(len(copy.workspace.plan.protocol.conditions) > 1)
    add_claim(copy, judged=False, dataset=None, model=None, representation=None)


@caught_by("claims")
def laundered(copy: Copy) -> None:
    """an analysis added after its evidence, claimed as confirmatory."""
    variant = {"scoring": {"variants": {PLANTED: {"metric": "accuracy"}}}}
    amend_with(
        copy,
        variant
        | {"analyses": {PLANTED: {"kind": "scores", "status": "confirmatory", "metrics": PLANTED}}},
    )
    add_claim(copy, metric=PLANTED, status="confirmatory")


@caught_by("history", before=true_claim)
def removed_claim(copy: Copy) -> None:
    """a removed claim."""
    copy.edit_yaml("claims.yaml", lambda data: data["claims"].pop())


@caught_by("history", before=true_claim)
def fewer_digits(copy: Copy) -> None:
    """a claim given fewer digits."""
    shorter = printed(copy, places=1)
    copy.edit_yaml("claims.yaml", lambda data: data["claims"][-1].update(printed=shorter))


@caught_by("history", before=true_claim)
def non_blocking(copy: Copy) -> None:
    """a claim made non-blocking."""
    copy.edit_yaml(
        "claims.yaml",
        lambda d: d.update(published=[*(d.get("published") or []), d["claims"].pop()]),
    )


def _with_rule(copy: Copy) -> None:
    rule = {"kind": "threshold", "metric": "errors", "at_least": 0}
    amend_with(copy, {"rules": {PLANTED: rule}})


@caught_by("history", before=_with_rule)
def looser_rule(copy: Copy) -> None:
    """a rule loosened by an amendment."""
    amend_with(copy, {"rules": {PLANTED: {"at_least": -1}}})


@caught_by("history", before=_with_rule)
def removed_rule(copy: Copy) -> None:
    """a rule replaced by another."""
    amend_with(
        copy,
        {
            "rules": {
                PLANTED: None,
                "planted-instead": {"kind": "threshold", "metric": "correct", "at_least": 0},
            }
        },
    )
