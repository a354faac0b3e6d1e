"""Faults in claims and manuscripts."""

import math
from dataclasses import replace
from typing import Any

from studylock.checks.context import open_context
from studylock.checks.drill.catalogue import caught_by
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.protocol_faults import PLANTED, amend_with
from studylock.pipeline.scoring.targets import Target

MANUSCRIPT = f"{PLANTED}.md"
ANCHOR = {"file": MANUSCRIPT, "text": "accuracy is {}"}
BEGIN, END = "<!-- studylock: begin -->\n", "<!-- studylock: end -->\n"


def _printed(copy: Copy, error: float = 0, places: int = 4) -> str:
    """The first condition's accuracy, a number that any study has."""
    protocol = copy.workspace.plan.protocol
    with open_context(replace(copy.folder, stamps={})) as context:
        target = Target(protocol.conditions[0], "accuracy")
        value = context.scorer.score(target, interval=False).estimate or 0.0
    if protocol.scoring.rounding == "truncate":
        value = math.floor(round(value * 10**places, 9)) / 10**places
    return f"{value - error if value > 0.5 else value + error:.{places}f}"


def _append(copy: Copy, section: str, entry: dict[str, Any]) -> None:
    copy.edit_yaml("claims.yaml", lambda d: d.update({section: [*(d.get(section) or []), entry]}))


def _claim(copy: Copy, error: float = 0, judged: bool = True, **keys: Any) -> None:
    """Add a claim. One that must be `judged` cannot be planted in a rehearsal."""
    need(not (judged and copy.folder.rehearsal), "a rehearsal gives claims no verdict")
    claim = copy.workspace.plan.protocol.conditions[0]._asdict() | {"metric": "accuracy"}
    _append(copy, "claims", {"id": PLANTED, **claim, "printed": _printed(copy, error), **keys})


def _manuscript(copy: Copy, text: str) -> None:
    (copy.folder.path / MANUSCRIPT).write_text(text, encoding="utf-8")


def true_claim(copy: Copy) -> None:
    _claim(copy, judged=False)


@caught_by("claims")
def digit(copy: Copy) -> None:
    """a claim with its last digit edited."""
    _claim(copy, 0.0002)


@caught_by("claims")
def stale(copy: Copy) -> None:
    """a stale claim."""
    _claim(copy, 0.03)


@caught_by("claims")
def other_n(copy: Copy) -> None:
    """a claim with another n."""
    _claim(copy, n=10**9)


@caught_by("claims")
def no_rows(copy: Copy) -> None:
    """a claim over no rows."""
    _claim(copy, subject=PLANTED)


@caught_by("claims")
def ambiguous(copy: Copy) -> None:
    """a claim that fits several models."""
    need(len(copy.workspace.plan.protocol.conditions) > 1)
    _claim(copy, judged=False, dataset=None, model=None, representation=None)


@caught_by("claims")
def laundered(copy: Copy) -> None:
    """an analysis added after its evidence, claimed as confirmatory."""
    variant = {"scoring": {"variants": {PLANTED: {"metric": "accuracy"}}}}
    amend_with(
        copy,
        variant
        | {"analyses": {PLANTED: {"kind": "scores", "status": "confirmatory", "metrics": PLANTED}}},
    )
    _claim(copy, metric=PLANTED, status="confirmatory")


@caught_by("claims")
def manuscript(copy: Copy) -> None:
    """a number edited in the manuscript."""
    _manuscript(copy, "The accuracy is 7.0000.\n")
    _claim(copy, judged=False, anchor=ANCHOR)


@caught_by("claims")
def swapped_headers(copy: Copy) -> None:
    """two headers of a table swapped."""
    _manuscript(copy, f"| F1 | Score |\n| The accuracy is {_printed(copy)} | |\n")
    _claim(copy, judged=False, anchor=ANCHOR | {"header": "Score | F1"})


@caught_by("claims")
def unclaimed(copy: Copy) -> None:
    """a number with no claim in a marked section."""
    _manuscript(copy, f"{BEGIN}It scores 0.99.\n")
    _append(copy, "manuscripts", {"path": MANUSCRIPT})


@caught_by("claims")
def empty_section(copy: Copy) -> None:
    """an emptied marked section."""
    _manuscript(copy, f"{BEGIN}{END}It scores 0.99.\n")
    _append(copy, "manuscripts", {"path": MANUSCRIPT})


@caught_by("history", before=true_claim)
def removed_claim(copy: Copy) -> None:
    """a removed claim."""
    copy.edit_yaml("claims.yaml", lambda data: data["claims"].pop())


@caught_by("history", before=true_claim)
def fewer_digits(copy: Copy) -> None:
    """a claim given fewer digits."""
    printed = _printed(copy, places=1)
    copy.edit_yaml("claims.yaml", lambda data: data["claims"][-1].update(printed=printed))


@caught_by("history", before=true_claim)
def non_blocking(copy: Copy) -> None:
    """a claim made non-blocking."""
    copy.edit_yaml(
        "claims.yaml",
        lambda d: d.update(published=[*(d.get("published") or []), d["claims"].pop()]),
    )


def _marked_claim(copy: Copy) -> None:
    _manuscript(copy, f"{BEGIN}Results.\nThe accuracy is {_printed(copy)}.\n")
    _claim(copy, judged=False, anchor=ANCHOR)


@caught_by("history", before=_marked_claim)
def moved_marker(copy: Copy) -> None:
    """a marked section ended before its numbers."""
    _manuscript(copy, f"{BEGIN}Results.\n{END}The accuracy is {_printed(copy)}.\n")
