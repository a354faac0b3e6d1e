"""Helpers for planting faults, shared by several gates."""

import math
from collections.abc import Callable
from typing import Any

import pyarrow.compute as pc

from studylock.checks.drill.copy import Copy, need
from studylock.pipeline.models.asked.exchanges import decision_of
from studylock.pipeline.models.asked.wire import exchange_hash
from studylock.pipeline.models.trained.folds import fold_hash
from studylock.pipeline.study.freezing import amend
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.terms import merge
from studylock.warehouse.database import Row
from studylock.warehouse.manifest import Manifest, Stage

PLANTED = "planted-by-drill"
ANSWERED = pc.field("status") == "answered"


def patch_protocol(copy: Copy, patch: dict[str, Any]) -> None:
    copy.edit_yaml("protocol.yaml", lambda data: data.update(merge(data, patch)))


def amend_with(copy: Copy, patch: dict[str, Any]) -> None:
    need(not copy.folder.rehearsal, "a rehearsal cannot be amended")
    if copy.workspace.base:
        listed = {f"{PLANTED}-{key}": {"terms": [key], "reason": "A drill."} for key in patch}
        patch = patch | {"deviations": listed}
    patch_protocol(copy, patch)
    amend(copy.folder, "A drill.")


def add_rule(copy: Copy, name: str = PLANTED) -> None:
    """Amend the study with a rule that always holds."""
    amend_with(
        copy, {"rules": {name: {"kind": "threshold", "metric": "unanswered", "at_least": 0}}}
    )


def diverged(copy: Copy) -> tuple[Workspace, Workspace]:
    """Two branches that each amended the study. The files are left as the second has them."""
    paths = copy.folder.lock, copy.folder.path / "protocol.yaml"
    start = {path: path.read_bytes() for path in paths}
    add_rule(copy)
    first = Workspace.open(copy.folder)
    for path, content in start.items():
        path.write_bytes(content)
    add_rule(copy, "planted-too")
    return first, Workspace.open(copy.folder)


def printed(copy: Copy, error: float = 0, places: int = 4) -> str:
    value = copy.main_score[1]
    if copy.workspace.protocol.scoring.rounding == "truncate":
        value = math.floor(round(value * 10**places, 9)) / 10**places
    return f"{value - error if value > 0.5 else value + error:.{places}f}"


def append(copy: Copy, section: str, entry: dict[str, Any]) -> None:
    def add(claims: dict[str, Any]) -> None:
        claims[section] = [*(claims.get(section) or []), entry]

    copy.edit_yaml("claims.yaml", add)


def add_claim(copy: Copy, error: float = 0, judged: bool = True, **keys: Any) -> None:
    """Add a claim. One that must be `judged` cannot be planted in a rehearsal."""
    need(not (judged and copy.folder.rehearsal), "a rehearsal gives claims no verdict")
    claim = copy.workspace.protocol.conditions[0]._asdict() | {"metric": copy.metric}
    append(copy, "claims", {"id": PLANTED, **claim, "printed": printed(copy, error), **keys})


def true_claim(copy: Copy) -> None:
    add_claim(copy, judged=False)


def unlist(copy: Copy, stage: Stage) -> None:
    manifest = Manifest.read(copy.folder)
    manifest.records.remove(need(manifest.record_of(stage)))
    manifest.write(copy.folder)


def edit_first(
    copy: Copy, table: str, change: Callable[[Row], Row | list[Row]], where: object = None
) -> None:
    """Edit a row in the first stage that has this table."""
    copy.edit(copy.stage(table), table, change, where)


def change_choice(copy: Copy, stage: Stage, table: str = "decisions") -> Row:
    return copy.edit(
        stage, table, lambda row: copy.other_answer(stage, row) | {"status": "answered"}
    )


def edit_fold(
    copy: Copy, change: Callable[[Row], Row], stage: Stage | None = None, where: object = None
) -> None:
    """The fold's own hash is made to fit, so that it is the rule that has to notice."""
    stage = stage or copy.stage("folds")
    units_hash = need(copy.workspace.manifest.record_of(stage.needs[0])).tables["units"].hash

    def rehash(row: Row) -> Row:
        new = row | change(row)
        return new | {"fold_hash": fold_hash(stage, units_hash, new)}

    copy.edit(stage, "folds", rehash, where)


def replace_answer(copy: Copy, forge: bool) -> None:
    stage = copy.stage("requests")
    assert stage.condition
    first, *others = copy.read(stage, "requests").to_pylist()
    different = need([row["response"] for row in others if row["response"] != first["response"]])
    new = first | {"response": different[0]}
    if forge:
        new["exchange_hash"] = exchange_hash(stage.fingerprint, new)
    copy.edit(stage, "requests", lambda _: new)
    decision = decision_of(copy.workspace.protocol, stage.condition, new)
    copy.edit(stage, "decisions", lambda _: decision, copy.of_unit(first["unit"]))
