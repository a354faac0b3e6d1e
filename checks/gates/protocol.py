"""The study is what was frozen."""

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planting import PLANTED, amend_with, patch_protocol
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.inspection import Inspection
from studylock.checks.vetting import ignored_terms
from studylock.pipeline.plan import Plan
from studylock.specs.errors import some
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock, Seal, Version
from studylock.warehouse.manifest import Manifest

CHAIN = Rule("chain", "Each entry of the lock must have its own hash and follow the one before.")
AMENDMENT = Rule(
    "amendment", "An amendment must state its reason, its changes and the evidence before it."
)
UNDER_FROZEN = Rule(
    "recorded_under_frozen", "Evidence must have been recorded under a frozen version."
)
DEVIATIONS = Rule(
    "deviations",
    "The listed deviations must be just the differences from the extended protocol.",
    "Fix `deviations`, then amend.",
)
IN_FORCE = Rule("in_force", "Each term must have an effect.", "Take it out, then amend.")


def inspect(context: Context, inspection: Inspection) -> None:
    workspace, argument = context.workspace, context.folder.argument.removesuffix(" --rehearse")
    lock, file = workspace.lock, workspace.document.place()
    first_step = "run" if context.folder.rehearsal else "freeze"
    frozen = Rule(
        "frozen",
        "The protocol must be frozen.",
        f"studylock {first_step} {context.folder.argument}",
    )
    inspection.require(frozen, context.folder.lock.name, "a frozen version", lock.versions)

    unchanged = Rule(
        "matches_lock",
        "The protocol must be as it was frozen.",
        f"Undo the edit, or record it: studylock amend {argument} --reason TEXT",
    )
    for change in workspace.changes:
        old, new = (repr(context.ids.term(change.term, v)) for v in (change.before, change.after))
        new += ", changed" * (old == new)
        inspection.compare(
            unchanged, change.term, old, new, place=workspace.document.place(*change.keys)
        )
    if not workspace.changes:
        inspection.compare(
            unchanged, "the terms", digest(workspace.protocol.resolved()), digest(workspace.terms)
        )
    for key, problem in workspace.unlisted_deviations():
        inspection.compare(
            DEVIATIONS,
            ".".join(map(str, key)),
            "a listed deviation",
            f"that it {problem}",
            place=file,
        )

    for key, problem in ignored_terms(context.protocol):
        term, place = ".".join(map(str, key)), workspace.document.place(*key)
        inspection.compare(IN_FORCE, term, "an effect", f"that {problem}", place=place)

    _inspect_chain(lock, inspection)
    for record in context.workspace.manifest.records:
        then = lock.until(record.lock)
        planned = (
            Plan(then.versions[-1].protocol, then, context.folder.rehearsal).stages
            if then.versions
            else []
        )
        found = next((stage.fingerprint for stage in planned if stage.name == record.stage), None)
        inspection.compare(UNDER_FROZEN, record.stage, record.fingerprint, found)
        for later in lock.versions[len(then.versions) :] if then.versions else []:
            listed = record.stage if record.stage in later.evidence_existed else None
            inspection.compare(
                AMENDMENT, f"evidence before version {later.number}", record.stage, listed
            )
    inspection.examined = len(lock.entries) + len(context.workspace.manifest.records)
    for version in lock.versions:
        if version.decisions_existed:
            changed = some([*(each.term for each in version.changes), *version.inputs_changed])
            inspection.note(
                f"Version {version.number} changed {changed} after decisions existed: "
                f"{version.reason}"
            )
    if paths := lock.versions[0].inputs_existed if lock.versions else []:
        inspection.note(
            f"{some(paths, 3)} already existed when the protocol was frozen, so the protocol could "
            f"have been fitted to {'them' if paths[1:] else 'it'}."
        )


def _inspect_chain(lock: Lock, inspection: Inspection) -> None:
    previous, last = None, None
    for position, entry in enumerate(lock.entries, 1):
        inspection.compare(CHAIN, f"entry {position}", entry.hash, entry.content_hash())
        inspection.compare(
            CHAIN, f"the link of entry {position}", f"{previous}", f"{entry.previous}"
        )
        previous = entry.hash
        if not isinstance(entry, Version):
            continue
        item = f"version {entry.number}"
        analyses = {name: digest(terms) for name, terms in entry.terms.get("analyses", {}).items()}
        inspection.compare(
            CHAIN, f"the analyses of {item}", digest(analyses), digest(entry.analyses)
        )
        inspection.compare(
            CHAIN, f"the number of entry {position}", last.number + 1 if last else 1, entry.number
        )
        if last:
            real, stated = entry.changed_since(last), [each.term for each in entry.changes]
            inspection.compare(AMENDMENT, f"the changes of {item}", real, stated)
            inspection.require(AMENDMENT, item, "a reason", entry.reason)
        last = entry


FAULTS = Alterations()


@FAULTS.add
def other_bins(copy: Copy) -> None:
    """an edited scoring convention."""
    patch_protocol(
        copy, {"scoring": {"ece": {"bins": copy.workspace.protocol.scoring.ece.bins + 1}}}
    )


@FAULTS.add
def label_order(copy: Copy) -> None:
    """an edited label order."""
    name, dataset = next(iter(copy.workspace.protocol.datasets.items()))
    need(not dataset.is_graded)
    patch_protocol(copy, {"datasets": {name: {"labels": dataset.labels[::-1]}}})


@FAULTS.add
def wider_tolerance(copy: Copy) -> None:
    """a widened tolerance."""
    name, model = next(iter(copy.workspace.protocol.models.items()))
    patch_protocol(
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


@FAULTS.add
def relabelled(copy: Copy) -> None:
    """a post-hoc analysis relabelled as confirmatory."""
    analyses = copy.workspace.protocol.analyses
    name = need([name for name, each in analyses.items() if each.status == "post_hoc"])[0]
    patch_protocol(copy, {"analyses": {name: {"status": "confirmatory"}}})


@FAULTS.add
def edited_lock(copy: Copy) -> None:
    """the protocol and the lock edited alike."""
    patch_protocol(copy, {"title": PLANTED})
    copy.edit_lock(lambda lock: lock.versions[-1].terms.update(title=PLANTED))


@FAULTS.add
def broken_chain(copy: Copy) -> None:
    """a seal taken out of the lock."""
    copy.edit_lock(
        lambda lock: lock.entries.remove(need([e for e in lock.entries if isinstance(e, Seal)])[0])
    )


@FAULTS.add
def no_lock(copy: Copy) -> None:
    """a deleted lock."""
    copy.folder.lock.unlink()


@FAULTS.add
def unfrozen_evidence(copy: Copy) -> None:
    """evidence from under no frozen version."""
    manifest = Manifest.read(copy.folder)
    manifest.records[-1].lock = "0" * 64
    manifest.write(copy.folder)


@FAULTS.add
def hidden_evidence(copy: Copy) -> None:
    """an amendment that hides the evidence before it."""
    bins = copy.workspace.protocol.scoring.ece.bins + 1
    amend_with(copy, {"scoring": {"ece": {"bins": bins}}})
    copy.edit_lock(lambda lock: lock.versions[-1].evidence_existed.clear(), rechain=True)


@FAULTS.add
def idle_convention(copy: Copy) -> None:
    """a variant with a convention that its metric lacks."""
    variant = {"metric": "roc_auc", "pooling": "subjects"}
    amend_with(copy, {"scoring": {"variants": {PLANTED: variant}}})


GATE = Gate(
    "The protocol matches the lock, the lock's chain is whole, and all evidence was recorded under "
    "a frozen version.",
    "lock entries and records",
    inspect,
    FAULTS,
)
