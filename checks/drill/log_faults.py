"""Faults in how a log is read and judged. Each comes with a small simulated log of its own."""

from typing import Any

from studylock.checks.drill.catalogue import caught_by
from studylock.checks.drill.claim_faults import append
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.protocol_faults import PLANTED, amend_with
from studylock.pipeline.runner import RunOptions
from studylock.pipeline.running import run

HEADER = "truth,choice,from_0,p_1,p_2,top,mostly_nan,cost,three,part"


def _row(index: int) -> str:
    """Every fifth choice is wrong."""
    truth = index % 2
    choice = truth ^ (index % 5 == 4)
    p = (0.1 + index / 200, 0.9 - index / 200)[choice]
    cells: list[object] = [truth + 1, choice + 1, choice, 1 - p, p, max(p, 1 - p)]
    cells += ["NaN" if index else p, "" if index else 0.01, index % 3, int(truth == choice)]
    return ",".join(map(str, cells))


def _with_log(
    copy: Copy, fields: dict[str, str], rule: dict[str, Any] | None = None, **terms: Any
) -> None:
    protocol, path = copy.workspace.plan.protocol, f"{PLANTED}.csv"
    (copy.folder.path / path).write_text("\n".join([HEADER, *map(_row, range(40))]), "utf-8")
    model = {"kind": "log", "dataset": PLANTED, "path": path, **terms}
    model["fields"] = {"truth": "truth", "choice": "choice", **fields}
    models = {
        name: {"dataset": list(protocol.datasets)}
        for name, m in protocol.models.items()
        if not m.dataset
    }
    patch = {"datasets": {PLANTED: {"labels": ["1", "2"]}}, "models": models | {PLANTED: model}}
    amend_with(copy, patch | ({"rules": {PLANTED: rule | {"model": PLANTED}}} if rule else {}))
    run(copy.folder, RunOptions(datasets=[PLANTED]))


@caught_by("evidence")
def other_codes(copy: Copy) -> None:
    """choices counted from 0, and truths from 1."""
    _with_log(copy, {"choice": "from_0"})


@caught_by("probabilities")
def other_label(copy: Copy) -> None:
    """a probability read for the other label."""
    _with_log(copy, {"probability": "p_1"})


@caught_by("probabilities")
def top_score(copy: Copy) -> None:
    """the chosen label's probability read as one label's."""
    _with_log(copy, {"probability": "top"})


@caught_by("probabilities")
def not_top_score(copy: Copy) -> None:
    """one label's probability read as the chosen label's."""
    _with_log(copy, {"confidence": "p_2"})


@caught_by("probabilities")
def nearly_all_excluded(copy: Copy) -> None:
    """nearly every vector invalid, and excluded."""
    _with_log(copy, {"probability": "mostly_nan"}, probabilities={"invalid": "exclude"})


@caught_by("rules")
def perfect_on_few(copy: Copy) -> None:
    """a rule on the bound of a perfect score."""
    rule = {"kind": "threshold", "metric": "accuracy", "bound": "low", "at_least": 0.999}
    _with_log(copy, {}, rule, where={"part": "1"})


@caught_by("rules")
def three_subjects(copy: Copy) -> None:
    """a rule on an interval of three subjects."""
    rule = {"kind": "threshold", "metric": "accuracy", "bound": "low", "at_least": 0}
    _with_log(copy, {"subject": "three"}, rule)


@caught_by("rules")
def one_cost(copy: Copy) -> None:
    """a rule on a cost that one row has."""
    _with_log(copy, {"cost_usd": "cost"}, {"kind": "threshold", "metric": "cost_usd", "at_most": 1})


@caught_by("rules")
def no_latency(copy: Copy) -> None:
    """a rule on a latency that was not logged."""
    _with_log(copy, {}, {"kind": "sql", "query": "FROM decisions WHERE latency_s > 5"})


@caught_by("claims")
def easy_part(copy: Copy) -> None:
    """a log's easy rows added as a dataset, and claimed as confirmatory."""
    _with_log(copy, {}, where={"part": "1"})
    claim = {"id": PLANTED, "dataset": PLANTED, "metric": "accuracy", "printed": "100%"}
    append(copy, "claims", claim | {"status": "confirmatory"})
