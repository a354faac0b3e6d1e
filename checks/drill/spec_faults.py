"""Faults in the protocol, the lock and the claims; and changes that must raise nothing."""

import math
import re
from dataclasses import replace
from typing import Any

import pyarrow.parquet as pq

from studylock.checks.context import open_context
from studylock.checks.drill.catalogue import caught_by, harmless
from studylock.checks.drill.copy import Copy, need
from studylock.pipeline.freezing import amend
from studylock.pipeline.scoring.targets import Target
from studylock.specs.lock import Seal
from studylock.specs.terms import merge
from studylock.warehouse.manifest import Manifest

PLANTED = "planted-by-drill"


def _patch(copy: Copy, patch: dict[str, Any]) -> None:
    copy.edit_yaml("protocol.yaml", lambda data: data.update(merge(data, patch)))


def _amend(copy: Copy, patch: dict[str, Any]) -> None:
    need(not copy.folder.rehearsal)
    if copy.workspace.study.base:
        patch = patch | {"deviations": {PLANTED: {"terms": list(patch), "reason": "A drill."}}}
    _patch(copy, patch)
    amend(copy.folder, "A drill.")


@caught_by("protocol")
def other_bins(copy: Copy) -> None:
    """an edited scoring convention."""
    _patch(copy, {"scoring": {"ece": {"bins": copy.workspace.plan.protocol.scoring.ece.bins + 1}}})


@caught_by("protocol")
def label_order(copy: Copy) -> None:
    """an edited label order."""
    name, dataset = next(iter(copy.workspace.plan.protocol.datasets.items()))
    _patch(copy, {"datasets": {name: {"labels": dataset.labels[::-1]}}})


@caught_by("protocol")
def wider_tolerance(copy: Copy) -> None:
    """a widened tolerance."""
    name, model = next(iter(copy.workspace.plan.protocol.models.items()))
    _patch(
        copy,
        {
            "models": {
                name: {
                    "probabilities": {
                        "tolerance": 0.09 if model.probabilities.tolerance != 0.09 else 0.1
                    }
                }
            }
        },
    )


@caught_by("protocol")
def relabelled(copy: Copy) -> None:
    """a post-hoc analysis relabelled as confirmatory."""
    analyses = copy.workspace.plan.protocol.analyses
    name = need([name for name, each in analyses.items() if each.status == "post_hoc"])[0]
    _patch(copy, {"analyses": {name: {"status": "confirmatory"}}})


@caught_by("protocol")
def edited_lock(copy: Copy) -> None:
    """the protocol and the lock edited alike."""
    _patch(copy, {"title": PLANTED})
    copy.edit_lock(lambda lock: lock.versions[-1].terms.update(title=PLANTED))


@caught_by("protocol")
def broken_chain(copy: Copy) -> None:
    """a seal taken out of the lock."""
    copy.edit_lock(
        lambda lock: lock.entries.remove(need([e for e in lock.entries if isinstance(e, Seal)])[0])
    )


@caught_by("protocol")
def no_lock(copy: Copy) -> None:
    """a deleted lock."""
    copy.folder.lock.unlink()


@caught_by("protocol")
def unfrozen_evidence(copy: Copy) -> None:
    """evidence from under no frozen version."""
    manifest = Manifest.read(copy.folder)
    manifest.records[-1].lock = "0" * 64
    manifest.write(copy.folder)


@caught_by("protocol")
def hidden_evidence(copy: Copy) -> None:
    """an amendment that hides the evidence before it."""
    other_seed = copy.workspace.plan.protocol.scoring.bootstrap.seed + 1
    _amend(copy, {"scoring": {"bootstrap": {"seed": other_seed}}})
    copy.edit_lock(lambda lock: lock.versions[-1].evidence_existed.clear(), rechain=True)


@caught_by("history")
def rewritten_lock(copy: Copy) -> None:
    """a lock rewritten from its start."""
    _patch(copy, {"title": PLANTED})
    copy.edit_lock(
        lambda lock: [each.terms.update(title=PLANTED) for each in lock.versions], rechain=True
    )


def _accuracy(copy: Copy) -> tuple[dict[str, Any], float]:
    """The keys of a claim that any study can have, and its true value."""
    condition = copy.workspace.plan.protocol.conditions[0]
    with open_context(replace(copy.folder, stamps={})) as context:
        value = context.scorer.score(Target(condition, "accuracy"), interval=False).estimate
    return {"id": PLANTED, **condition._asdict(), "metric": "accuracy"}, value or 0.0


def _claim(copy: Copy, error: float = 0, judged: bool = True, **keys: Any) -> None:
    """Add a claim. One that must be `judged` cannot be planted in a rehearsal."""
    need(not (judged and copy.folder.rehearsal))
    claim, value = _accuracy(copy)
    if copy.workspace.plan.protocol.scoring.rounding == "truncate":
        value = math.floor(round(value * 1e4, 9)) / 1e4
    claim |= {"printed": f"{value - error if value > 0.5 else value + error:.4f}", **keys}
    copy.edit_yaml(
        "claims.yaml", lambda data: data.update(claims=[*(data.get("claims") or []), claim])
    )


def _true_claim(copy: Copy) -> None:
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
    _amend(
        copy,
        variant
        | {"analyses": {PLANTED: {"kind": "scores", "status": "confirmatory", "metrics": PLANTED}}},
    )
    _claim(copy, metric=PLANTED, status="confirmatory")


@caught_by("claims")
def manuscript(copy: Copy) -> None:
    """a number edited in the manuscript."""
    (copy.folder.path / f"{PLANTED}.md").write_text("The accuracy is 7.0000.\n", encoding="utf-8")
    _claim(copy, judged=False, anchor={"file": f"{PLANTED}.md", "text": "accuracy is {}"})


@caught_by("claims")
def unclaimed(copy: Copy) -> None:
    """a number with no claim in a marked section."""
    (copy.folder.path / f"{PLANTED}.md").write_text(
        "<!-- studylock: begin -->\nIt scores 0.99.\n", encoding="utf-8"
    )
    _true_claim(copy)
    copy.edit_yaml(
        "claims.yaml",
        lambda d: d.update(manuscripts=[*(d.get("manuscripts") or []), {"path": f"{PLANTED}.md"}]),
    )


@caught_by("history", before=_true_claim)
def removed_claim(copy: Copy) -> None:
    """a removed claim."""
    copy.edit_yaml("claims.yaml", lambda data: data["claims"].pop())


@caught_by("history", before=_true_claim)
def fewer_digits(copy: Copy) -> None:
    """a claim given fewer digits."""
    printed = f"{_accuracy(copy)[1]:.1f}"
    copy.edit_yaml("claims.yaml", lambda data: data["claims"][-1].update(printed=printed))


@caught_by("history", before=_true_claim)
def non_blocking(copy: Copy) -> None:
    """a claim made non-blocking."""
    copy.edit_yaml(
        "claims.yaml",
        lambda d: d.update(published=[*(d.get("published") or []), d["claims"].pop()]),
    )


@caught_by("rules")
def broken_rule(copy: Copy) -> None:
    """decisions that break one of the protocol's own rules."""
    _amend(
        copy,
        {
            "rules": {
                PLANTED: {"kind": "sql", "query": "SELECT unit FROM decisions WHERE in_benchmark"}
            }
        },
    )


@harmless
def comments(copy: Copy) -> None:
    """comments."""
    for path in copy.folder.path.glob("*.yaml"):
        path.write_text(
            f"# A comment\n\n{path.read_text('utf-8-sig')}\n# Another\n", encoding="utf-8"
        )


@harmless
def key_order(copy: Copy) -> None:
    """key order and layout."""

    def reverse(node: Any) -> None:
        if isinstance(node, dict):
            for key in list(node)[::-1]:
                node[key] = node.pop(key)
                reverse(node[key])

    copy.edit_yaml("protocol.yaml", reverse)


@harmless
def line_endings(copy: Copy) -> None:
    """CRLF line endings."""
    for path in copy.folder.path.rglob("*"):
        if path.suffix in (".yaml", ".lock", ".json", ".jsonl", ".csv", ".tsv", ".md", ".tex"):
            path.write_bytes(re.sub(rb"\r?\n", b"\r\n", path.read_bytes()))


@harmless
def other_writer(copy: Copy) -> None:
    """rewritten Parquet."""
    for path in copy.folder.path.rglob("*.parquet"):
        pq.write_table(
            pq.read_table(path), path, compression="gzip", use_dictionary=False, row_group_size=1000
        )


@harmless
def row_order(copy: Copy) -> None:
    """row order."""
    for path in copy.folder.evidence.rglob("*.parquet"):
        rows = pq.read_table(path)
        pq.write_table(rows[::-1], path)


@harmless
def one_more_claim(copy: Copy) -> None:
    """a true claim added."""
    _true_claim(copy)
