"""The study is what was frozen."""

from functools import cache
from importlib.util import find_spec

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planting import PLANTED, amend_with, diverged, patch_protocol
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.ignored_terms import ignored_terms
from studylock.checks.inspection import Inspection
from studylock.pipeline.study.freezing import append_amendment
from studylock.pipeline.study.time_stamps import STAMPS, SUFFIX
from studylock.specs.entries import Amendment, Seal, Version
from studylock.specs.errors import some
from studylock.specs.hashing import digest
from studylock.specs.libraries import installed
from studylock.specs.lock import Lock, named_parents
from studylock.specs.migration import migrated
from studylock.warehouse.manifest import Manifest, Stage

AFTER_GIT = (
    "If git has merged two branches, run: studylock merge STUDY. Otherwise restore evidence/ and "
    "protocol.lock from version control."
)
CHAIN = Rule("chain", "Each entry of the lock must have its own hash and follow the one before.")
AMENDMENT = Rule("amendment", "An amendment must state its reason and its changes.")
SEEN = Rule("amendment", "An amendment must name the evidence that came before it.", AFTER_GIT)
MERGE = Rule("merge", "A merge must keep every change of both sides, or give a reason.")
UNDER_FROZEN = Rule(
    "recorded_under_frozen", "Evidence must have been recorded under a frozen version.", AFTER_GIT
)
DEVIATIONS = Rule(
    "deviations",
    "The listed deviations must be just the differences from the extended protocol.",
    "Fix `deviations`, then amend.",
)
LIBRARIES = Rule(
    "libraries",
    "Each library that scores must be of its frozen version.",
    "Install that version with pip. Or state the new one under `scoring.libraries`, and amend.",
)
STAMPED = Rule(
    "time_stamp",
    "Each time stamp must be whole, be for this lock, and verify against any root that is given.",
    "Restore stamps/ and protocol.lock from version control, or give that authority's root.",
)
IN_FORCE = Rule(
    "in_force", "Each key of the protocol must have an effect.", "Take it out, then amend."
)


def inspect(context: Context, inspection: Inspection) -> None:
    workspace, argument = context.workspace, context.folder.argument.removesuffix(" --rehearse")
    lock, file = workspace.lock, workspace.document.place()
    command = f"studylock {'run' if context.folder.rehearsal else 'freeze'}"
    frozen = Rule("frozen", "The protocol must be frozen.", f"{command} {context.folder.argument}")
    inspection.require(frozen, context.folder.lock.name, "a frozen version", lock.versions)

    unchanged = Rule(
        "matches_lock",
        "The protocol must be as it was frozen.",
        f"Undo the edit, or record it: studylock amend {argument} --reason TEXT",
    )
    for change in workspace.changes:
        old = repr(context.ids.term(change.term, change.before))
        new = repr(context.ids.term(change.term, change.after))
        if old == new:
            new += ", changed"
        place = workspace.document.place(*change.keys)
        inspection.compare(unchanged, change.term, old, new, place=place)
    if not workspace.changes:
        terms = workspace.protocol.resolved()
        inspection.compare(unchanged, "the terms", digest(terms), digest(workspace.terms))
    for key, problem in workspace.unlisted_deviations():
        term = ".".join(map(str, key))
        inspection.compare(DEVIATIONS, term, "a listed deviation", f"that it {problem}", place=file)
    for key, problem in ignored_terms(context.protocol):
        term, place = ".".join(map(str, key)), workspace.document.place(*key)
        inspection.compare(IN_FORCE, term, "an effect", f"that {problem}", place=place)

    _inspect_libraries(context, inspection)
    _inspect_chain(lock, inspection)
    _inspect_records(context, inspection)
    _inspect_time_stamps(context, inspection)
    if lock.forgotten or (context.baseline and context.baseline.forgotten):
        inspection.note(
            "git has an earlier lock of this study, with results. Numbers whose terms have changed "
            "since are post hoc."
        )
    inspection.examined = len(lock.entries) + len(workspace.manifest.records)
    for version in lock.versions:
        if version.decisions_existed and version.reason:
            changed = [change.term for change in version.changes] + version.inputs_changed
            about = f"version {version.number} ({some(changed, 3)}: {version.reason.rstrip('.')})"
            inspection.note("Amended after decisions existed: {}.", about=about, rule="amended")
    if lock.versions and (paths := lock.versions[0].inputs_existed):
        inspection.note(
            f"{some(paths, 3)} already existed when the protocol was frozen, so the protocol could "
            f"have been fitted to {'them' if paths[1:] else 'it'}.",
            rule="plan_after_log",
        )


def _inspect_time_stamps(context: Context, inspection: Inspection) -> None:
    for stamp in context.time_stamps:
        item, problem = f"{STAMPS}/{stamp.path.name}", stamp.problem
        inspection.require(STAMPED, item, "a sound token", not problem, f"that {problem}")
        if not problem:
            inspection.note(str(stamp), rule=STAMPED.name)
    if context.authority_root and not context.time_stamps:
        inspection.note("This study has no time stamp, so its times are only its author's word.")


def _inspect_libraries(context: Context, inspection: Inspection) -> None:
    frozen = context.protocol.scoring.libraries or {}
    for name, dataset in context.protocol.datasets.items():
        for library in dataset.definition.libraries:
            found = installed(library, dataset.task_name)
            inspection.compare(LIBRARIES, f"{library}, for {name}", frozen[library], found)


def _inspect_records(context: Context, inspection: Inspection) -> None:
    workspace, lock = context.workspace, context.workspace.lock

    @cache
    def planned(version: str) -> dict[str, Stage]:
        return {stage.name: stage for stage in workspace.at(lock.until(version)).plan.stages}

    for record in workspace.manifest.records:
        version, seal = lock.version_at(record.lock), lock.seals.get(record.fingerprint)
        stage = planned(version.id).get(record.stage) if version else None
        claimed = record.fingerprint
        if version and stage and stage.condition and seal and seal.origin:
            sealed_under = lock.version_at(seal.id) or version
            model = sealed_under.protocol.models.get(stage.condition.model)
            if model and model.is_tracked:
                claimed = seal.origin
        inspection.compare(UNDER_FROZEN, record.stage, claimed, stage and stage.first)
        if version:
            known = lock.knows(record.stage, record.lock)
            inspection.require(SEEN, record.stage, "it named", known, "a version that hides it")
        if record.aside:
            inspection.note(
                "Two branches recorded {}. The one that was merged first counts, and evidence/ "
                "keeps the other.",
                about=record.stage,
            )


def _inspect_chain(lock: Lock, inspection: Inspection) -> None:
    previous, positions = None, lock.ancestry.positions
    leading = {*lock.ancestry.leading_to(len(lock.entries) - 1)} if lock.entries else set()
    for index, entry in enumerate(lock.entries):
        item = f"entry {index + 1}"
        inspection.compare(CHAIN, item, entry.hash, entry.content_hash())
        inspection.compare(CHAIN, f"the link of {item}", str(previous), str(entry.previous))
        placed = all(positions.get(parent, index) < index for parent in named_parents(entry))
        joined = placed and positions[entry.id] == index and index in leading
        inspection.require(CHAIN, item, "it joined to the others", joined, "that it is not")
        previous = entry.hash
    for number, version in enumerate(lock.versions, 1):
        item = f"version {number}"
        analyses = version.terms.get("analyses", {})
        expected = digest({name: digest(terms) for name, terms in analyses.items()})
        inspection.compare(CHAIN, f"the analyses of {item}", expected, digest(version.analyses))
        inspection.compare(CHAIN, f"the number of {item}", number, version.number)
        if number > 1:
            _inspect_amendment(lock, inspection, version)


def _inspect_amendment(lock: Lock, inspection: Inspection, version: Version) -> None:
    index, item = lock.ancestry.positions[version.id], f"version {version.number}"
    sides = [lock.entries[parent].id for parent in lock.ancestry.parents[index]]
    if len(sides) > 1:
        lost = some(lock.disputed(sides, migrated(version.terms)))
        is_kept = version.reason or not lost
        inspection.require(MERGE, item, "both sides' changes", is_kept, f"another {lost}")
        return
    inspection.require(AMENDMENT, item, "a reason", version.reason)
    if lock.entries[index] is version:  # stored whole, so its list of changes could be untrue
        last = lock.version_at(sides[0]) if sides else None
        real = last and version.changed_since(last)
        stated = [change.term for change in version.changes]
        inspection.compare(AMENDMENT, f"the changes of {item}", real, stated)


FAULTS = Alterations()


@FAULTS.add
def other_bins(copy: Copy) -> None:
    """an edited scoring convention."""
    bins = copy.workspace.protocol.scoring.ece.bins + 1
    patch_protocol(copy, {"scoring": {"ece": {"bins": bins}}})


@FAULTS.add
def label_order(copy: Copy) -> None:
    """an edited label order."""
    name, dataset = next(iter(copy.workspace.protocol.datasets.items()))
    need(copy.workspace.protocol.task(name).has_labels)
    patch_protocol(copy, {"datasets": {name: {"labels": dataset.labels[::-1]}}})


@FAULTS.add
def wider_tolerance(copy: Copy) -> None:
    """a widened tolerance."""
    name, model = next(iter(copy.workspace.protocol.models.items()))
    tolerance = 0.09 if model.probabilities.tolerance != 0.09 else 0.1
    patch_protocol(copy, {"models": {name: {"probabilities": {"tolerance": tolerance}}}})


@FAULTS.add
def relabelled(copy: Copy) -> None:
    """a post-hoc analysis relabelled as confirmatory."""
    analyses = copy.workspace.protocol.analyses
    name = need([name for name, analysis in analyses.items() if analysis.status == "post_hoc"])[0]
    patch_protocol(copy, {"analyses": {name: {"status": "confirmatory"}}})


@FAULTS.add
def edited_lock(copy: Copy) -> None:
    """the protocol and the lock edited alike."""
    patch_protocol(copy, {"title": PLANTED})
    copy.edit_lock(lambda lock: lock.versions[0].terms.update(title=PLANTED))


@FAULTS.add
def broken_chain(copy: Copy) -> None:
    """a seal taken out of the lock."""

    def unseal(lock: Lock) -> None:
        lock.entries.remove(need([entry for entry in lock.entries if isinstance(entry, Seal)])[0])

    copy.edit_lock(unseal)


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
    share = copy.workspace.protocol.scoring.collapse_share / 2
    amend_with(copy, {"scoring": {"collapse_share": share}})

    def hide(lock: Lock) -> None:
        last = lock.entries[-1]
        assert isinstance(last, Amendment)
        need(last.parents[0].evidence_existed, "it needs a newly trained or asked model").clear()

    copy.edit_lock(hide, rechain=True)


@FAULTS.add
def one_sided_merge(copy: Copy) -> None:
    """a merge that drops one side's amendment."""
    ours, theirs = diverged(copy)
    lock = Lock(entries=[*theirs.lock.entries])
    lock.replay(ours.lock.entries[-1])
    append_amendment(lock, [theirs, ours], None)
    lock.write(copy.folder.lock)


@FAULTS.add
def changed_time_stamp(copy: Copy) -> None:
    """a time stamp with one byte changed, or one that no authority made."""
    need(not copy.folder.rehearsal, "a rehearsal has no time stamps")
    need(find_spec("rfc3161_client"), "it needs the extra `stamps`")
    folder = copy.folder.path / STAMPS
    folder.mkdir(exist_ok=True)
    path = min(folder.glob(f"*{SUFFIX}"), default=folder / f"{PLANTED}{SUFFIX}")
    token = path.read_bytes() if path.exists() else b"0"
    path.write_bytes(token[:-1] + bytes([token[-1] ^ 1]))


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
    reads_scores=False,
)


@FAULTS.add
def other_library(copy: Copy) -> None:
    """scores by another version of a library than the frozen one."""
    library = min(need(copy.workspace.protocol.scoring.libraries))
    amend_with(copy, {"scoring": {"libraries": {library: "0.0"}}})
