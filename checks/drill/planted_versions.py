"""A small simulated log that is tracked, for the faults of pull requests."""

from collections.abc import Container, Iterable
from typing import Any

from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_logs import PLANTED_LOG, with_log
from studylock.checks.drill.planting import PLANTED, amend_with, patch_protocol
from studylock.pipeline.study.runner import RunOptions
from studylock.pipeline.study.running import run
from studylock.specs.document import Document

FLOOR: dict[str, Any] = {"kind": "threshold", "metric": "accuracy", "at_least": 0.9}
NO_WORSE = FLOOR | {"minus": {"version": "previous"}, "at_least": -0.01}


def _lines(wrong: Container[int], units: Iterable[int], rare_part: str) -> list[str]:
    """Units 0 to 9 have the rare label, and a part of their own."""
    lines = ["id,truth,choice,part"]
    for unit in units:
        truth = "rare" if unit < 10 else "ab"[unit % 2]
        choice = truth if unit not in wrong else "b" if truth == "a" else "a"
        lines.append(f"{unit},{truth},{choice},{rare_part if unit < 10 else 'large'}")
    return lines


def tracked(copy: Copy, rule: dict[str, Any], wrong: Container[int] = ()) -> None:
    fields, lines = {"unit": "id", "attributes": "part"}, _lines(wrong, range(100), "small")
    with_log(copy, fields, rule, lines, ("a", "b", "rare"), tracked=True)


def next_version(
    copy: Copy, wrong: Container[int], units: range = range(100), rare_part: str = "small"
) -> None:
    """With an amendment, if its units or their parts change."""
    (copy.folder.path / PLANTED_LOG).write_text("\n".join(_lines(wrong, units, rare_part)), "utf-8")
    if (len(units), rare_part) != (100, "small"):
        amend_with(copy, {"datasets": {PLANTED: {"expected_units": len(units)}}})
    run(copy.folder, RunOptions(datasets=[PLANTED]))


def rename(copy: Copy) -> None:
    name = f"{PLANTED}-2"
    model = Document.read(copy.folder.path / "protocol.yaml").data["models"][PLANTED]
    patch_protocol(copy, {"models": {PLANTED: None}})
    amend_with(copy, {"models": {name: model}, "rules": {PLANTED: {"model": name}}})
