"""Faults in the protocol and the lock."""

from typing import Any

from studylock.checks.drill.catalogue import caught_by
from studylock.checks.drill.copy import Copy, need
from studylock.pipeline.freezing import amend
from studylock.specs.lock import Seal
from studylock.specs.terms import merge
from studylock.warehouse.manifest import Manifest

PLANTED = "planted-by-drill"


def _patch(copy: Copy, patch: dict[str, Any]) -> None:
    copy.edit_yaml("protocol.yaml", lambda data: data.update(merge(data, patch)))


def amend_with(copy: Copy, patch: dict[str, Any]) -> None:
    need(not copy.folder.rehearsal, "a rehearsal cannot be amended")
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
    bins = copy.workspace.plan.protocol.scoring.ece.bins + 1
    amend_with(copy, {"scoring": {"ece": {"bins": bins}}})
    copy.edit_lock(lambda lock: lock.versions[-1].evidence_existed.clear(), rechain=True)


@caught_by("history")
def rewritten_lock(copy: Copy) -> None:
    """a lock rewritten from its start."""
    _patch(copy, {"title": PLANTED})
    copy.edit_lock(
        lambda lock: [each.terms.update(title=PLANTED) for each in lock.versions], rechain=True
    )


@caught_by("rules")
def broken_rule(copy: Copy) -> None:
    """decisions that break one of the protocol's own rules."""
    amend_with(
        copy,
        {
            "rules": {
                PLANTED: {"kind": "sql", "query": "SELECT unit FROM decisions WHERE in_benchmark"}
            }
        },
    )


@caught_by("rules")
def misspelt_rule(copy: Copy) -> None:
    """a rule about a model that is not there."""
    query = f"FROM decisions WHERE model = '{PLANTED}' AND NOT correct"
    amend_with(copy, {"rules": {PLANTED: {"kind": "sql", "query": query}}})


@caught_by("protocol")
def idle_convention(copy: Copy) -> None:
    """a variant with a convention that its metric lacks."""
    variant = {"metric": "roc_auc", "pooling": "subjects"}
    amend_with(copy, {"scoring": {"variants": {PLANTED: variant}}})
