"""A small simulated log, for the faults in how a log is read and judged."""

from collections.abc import Sequence
from typing import Any

from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planting import PLANTED, amend_with
from studylock.pipeline.study.runner import RunOptions
from studylock.pipeline.study.running import run
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.protocol import Condition
from studylock.warehouse.manifest import Stage

HEADER = "truth,choice,from_0,p_1,p_2,top,mostly_nan,cost,three,part"
PLANTED_LOG = f"{PLANTED}.csv"


def _row(index: int) -> str:
    """Every fifth choice is wrong."""
    truth = index % 2
    choice = truth ^ (index % 5 == 4)
    p = 0.9 - index / 300 if choice else 0.1 + index / 300
    cells: list[object] = [truth + 1, choice + 1, choice, 1 - p, p, max(p, 1 - p)]
    cells += ["NaN" if index else p, "" if index else 0.01, index % 3, int(truth == choice)]
    return ",".join(map(str, cells))


def with_log(
    copy: Copy,
    fields: dict[str, str],
    rule: dict[str, Any] | None = None,
    lines: Sequence[str] = (),
    labels: Sequence[str] = ("1", "2"),
    of_dataset: dict[str, Any] | None = None,
    **terms: Any,
) -> None:
    """Add and import a log. `lines` replace the simulated rows; all `runs` get the same ones."""
    protocol = copy.workspace.protocol
    model = {"kind": "log", "dataset": PLANTED, "path": PLANTED_LOG, **terms}
    for name in model.get("runs", [""]):
        path = copy.folder.path / model["path"].replace("{run}", name)
        path.write_text("\n".join(lines or [HEADER, *map(_row, range(60))]), "utf-8")
    model["fields"] = {"truth": "truth", **({} if of_dataset else {"choice": "choice"}), **fields}
    # The other models must not run on the new dataset.
    unpinned = [name for name, other in protocol.models.items() if not other.dataset]
    models = {name: {"dataset": list(protocol.datasets)} for name in unpinned} | {PLANTED: model}
    patch = {"datasets": {PLANTED: of_dataset or {"labels": list(labels)}}, "models": models}
    if rule:
        patch["rules"] = {PLANTED: rule | {"model": PLANTED}}
    amend_with(copy, patch)
    run(copy.folder, RunOptions(datasets=[PLANTED]))


def with_tracked_log(copy: Copy, first_row: str, rule: dict[str, Any] | None = None) -> Stage:
    """Import a tracked log, then edit its first row. Returns the stage of the imported version."""
    with_log(copy, {}, rule, tracked=True)
    path = copy.folder.path / PLANTED_LOG
    path.write_text(path.read_text("utf-8").replace("\n1,1", f"\n{first_row}", 1), "utf-8")
    return Workspace.open(copy.folder).plan.decisions[Condition(PLANTED, PLANTED, "native")]
