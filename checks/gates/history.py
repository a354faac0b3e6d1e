"""Nothing was rewritten or weakened since a git commit."""

from dataclasses import replace
from typing import Any

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_manuscripts import (
    BEGIN,
    END,
    anchored,
    tabled,
    write_manuscript,
)
from studylock.checks.drill.planted_versions import FLOOR, next_version, tracked
from studylock.checks.drill.planting import (
    PLANTED,
    add_rule,
    amend_with,
    patch_protocol,
    printed,
    replace_answer,
    true_claim,
)
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.gates.weakening.claims import lost_claims
from studylock.checks.gates.weakening.effects import eased_rules
from studylock.checks.gates.weakening.rules import lost_rules
from studylock.checks.inspection import Inspection
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents
from studylock.pipeline.study.time_stamps import STAMPS, SUFFIX
from studylock.specs.claim_files import ClaimSet
from studylock.specs.lock import Lock

KEPT_LOCK = Rule(
    "lock_kept",
    "The lock may only grow.",
    "If git has merged that commit in, run: studylock merge STUDY. Otherwise restore protocol.lock "
    "and evidence/ from it, amend for any change of terms, and run.",
)
KEPT_ANSWERS = Rule(
    "answers_kept", "Recorded evidence may not be replaced.", "Restore evidence/ from that commit."
)
KEPT_STAMPS = Rule(
    "stamps_kept", "A time stamp may not be removed.", "Restore stamps/ from that commit."
)
KEPT_CLAIMS = Rule(
    "claims_kept",
    "A claim may not be removed or weakened with no recorded reason.",
    "Restore it, or give a new reason under that name, in `revisions` of the claims file.",
)
KEPT_RULES = replace(
    KEPT_CLAIMS,
    name="rules_kept",
    statement="A rule may not be removed, loosened or given other units with no recorded reason.",
    next_step=f"{KEPT_CLAIMS.next_step} A reason under a dataset's name covers its changed units.",
)


def inspect(context: Context, inspection: Inspection) -> None:
    assert context.baseline
    base, workspace = context.baseline, context.workspace
    commit, lock = base.commit, base.lock
    inspection.examined += 1
    if base.note:
        inspection.note(base.note)
    if base.has_moved_on:
        inspection.note(
            f"This is judged against {commit.id[:12]}, where it left {commit.ref}. The study has "
            f"changed on {commit.ref} since; merge that in to be judged against it."
        )
    entries = zip(lock.entries, workspace.lock.entries, strict=False)
    kept = sum(old.hash == new.hash for old, new in entries)
    item = f"the entries at {commit.ref}"
    inspection.compare(KEPT_LOCK, item, f"{len(lock.entries)} kept", f"{kept} kept")

    records = base.manifest.records
    for record in records:
        same, found = record in workspace.manifest.records, "it changed or gone"
        inspection.require(KEPT_ANSWERS, record.stage, "the same record", same, found)

    kept_stamps = {stamp.path.name for stamp in context.time_stamps}
    for path in commit.files_in(base.home / STAMPS):
        is_kept = path.name in kept_stamps or path.suffix != SUFFIX
        inspection.require(KEPT_STAMPS, path.name, "it kept", is_kept, "it gone")

    files = [base.home / "claims.yaml", *context.claim_files[1:]]
    written = ClaimSet.read(context.folder, files, None, commit.read)
    earlier = Manuscripts(
        Documents(context.folder, commit.read, commit.read_bytes, past=True), written
    )
    before, now = earlier.claims, context.claims
    protocol = lock.versions[-1].protocol if lock.versions else context.protocol
    claims = [*dict.fromkeys(lost_claims(earlier, context.manuscripts, protocol, context.protocol))]
    then = workspace.at(lock).plan if lock.versions else workspace.plan
    rules = [*lost_rules(then, workspace.plan, context.versions.heirs), *eased_rules(context)]
    rules = [*dict.fromkeys(rules)]
    for rule, losses in (KEPT_CLAIMS, claims), (KEPT_RULES, rules):
        for names, loss in losses:
            reasons = [name for name in names if name in now.revisions]
            new = [name for name in reasons if now.revisions[name] != before.revisions.get(name)]
            inspection.require(rule, names[0], "it kept, or a reason", new, loss)
            if new:
                context.revised.setdefault(f"{new[0]}: {now.revisions[new[0]]}", []).append(
                    f"{names[0]}: found {loss}"
                )
    inspection.examined += len(lock.entries) + len(records) + len(before.claims)


FAULTS = Alterations()


@FAULTS.add
def rewritten_lock(copy: Copy) -> None:
    """a lock rewritten from its start."""
    patch_protocol(copy, {"title": PLANTED})

    def retitle(lock: Lock) -> None:
        for version in lock.versions:
            version.terms["title"] = PLANTED

    copy.edit_lock(retitle, rechain=True)


@FAULTS.after(add_rule)
def overruled_merge(copy: Copy) -> None:
    """a merge that keeps this branch's lock, and drops the other's amendment."""
    patch_protocol(copy, {"rules": {PLANTED: None}})
    copy.edit_lock(lambda lock: lock.entries.pop())
    add_rule(copy, "planted-too")


@FAULTS.after(true_claim)
def removed_claim(copy: Copy) -> None:
    """a removed claim."""
    copy.edit_yaml("claims.yaml", lambda data: data["claims"].pop())


@FAULTS.after(true_claim)
def fewer_digits(copy: Copy) -> None:
    """a claim given fewer digits."""
    shorter = printed(copy, places=1)
    copy.edit_yaml("claims.yaml", lambda data: data["claims"][-1].update(printed=shorter))


@FAULTS.after(true_claim)
def non_blocking(copy: Copy) -> None:
    """a claim made non-blocking."""

    def publish(data: dict[str, Any]) -> None:
        data["published"] = [*(data.get("published") or []), data["claims"].pop()]

    copy.edit_yaml("claims.yaml", publish)


@FAULTS.after(add_rule)
def looser_rule(copy: Copy) -> None:
    """a rule loosened by an amendment."""
    amend_with(copy, {"rules": {PLANTED: {"at_least": -1}}})


@FAULTS.after(add_rule)
def removed_rule(copy: Copy) -> None:
    """a rule replaced by another."""
    rule = {"kind": "threshold", "metric": "correct", "at_least": 0}
    amend_with(copy, {"rules": {PLANTED: None, "planted-instead": rule}})


@FAULTS.after(lambda copy: anchored(copy, f"{BEGIN}Results.\nIt gets @ of them."))
def moved_marker(copy: Copy) -> None:
    """a marked section ended before its numbers."""
    write_manuscript(copy, f"{BEGIN}Results.\n{END}It gets @ of them.")


TWO_ROWS = "| | Score |\n|-|-|\n| Ours | @ |\n| Theirs | 0.5 |\n"


@FAULTS.after(lambda copy: tabled(copy, TWO_ROWS))
def shorter_cell(copy: Copy) -> None:
    """a table's number given fewer digits."""
    write_manuscript(copy, TWO_ROWS.replace("@", printed(copy, places=1)))


@FAULTS.after(lambda copy: tabled(copy, TWO_ROWS))
def disowned_row(copy: Copy) -> None:
    """a new row declared someone else's."""
    write_manuscript(copy, f"{TWO_ROWS}| Tuned | 0.99 |\n")
    copy.edit_yaml(
        "claims.yaml", lambda data: data["claims"][-1]["table"]["rows"].update(Tuned=None)
    )


@FAULTS.after(lambda copy: tracked(copy, FLOOR))
def shrunken_test_set(copy: Copy) -> None:
    """a floor that is met by dropping the wrong rows."""
    next_version(copy, wrong=range(75, 100), units=range(75))


@FAULTS.after(lambda copy: tracked(copy, FLOOR | {"by": "part"}))
def emptied_slice(copy: Copy) -> None:
    """a broken slice whose units are moved to another."""
    next_version(copy, wrong=range(5), rare_part="large")


FAULTS.call("a replaced answer, with its hash forged", replace_answer, forge=True)

GATE = Gate(
    "Since the commit given to --against, the lock only grew, no answer was replaced, and no claim "
    "or rule was weakened without a reason.",
    "earlier entries, records and claims",
    inspect,
    FAULTS,
    lambda context: context.against is not None,
)
