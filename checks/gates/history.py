"""Nothing was rewritten or weakened since a git commit."""

from collections.abc import Iterator
from contextlib import suppress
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
from studylock.checks.gates.weakening.loss import Loss
from studylock.checks.gates.weakening.rules import lost_rules
from studylock.checks.inspection import Inspection
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents
from studylock.pipeline.scores.planned import compared
from studylock.pipeline.study.plan import Plan
from studylock.specs.analyses import ThresholdRule
from studylock.specs.claim_files import ClaimSet
from studylock.specs.errors import RunError
from studylock.specs.lock import Lock
from studylock.warehouse.quoting import matching

KEPT_LOCK = Rule(
    "lock_kept",
    "The lock may only grow.",
    "If that commit is newer than this branch, merge it in with git, then run: studylock merge "
    "STUDY. Otherwise restore protocol.lock from it, and amend instead.",
)
KEPT_ANSWERS = Rule(
    "answers_kept", "Recorded evidence may not be replaced.", "Restore evidence/ from that commit."
)
KEPT_CLAIMS = Rule(
    "claims_kept",
    "A claim may not be removed or weakened with no recorded reason.",
    "Restore it, or give a new reason under `revisions` in the claims file.",
)
KEPT_RULES = replace(
    KEPT_CLAIMS,
    name="rules_kept",
    statement="A rule may not be removed or loosened with no recorded reason.",
)


def inspect(context: Context, inspection: Inspection) -> None:
    assert context.baseline
    base, workspace = context.baseline, context.workspace
    commit, lock = base.commit, base.lock
    inspection.examined += 1
    if base.note:
        inspection.note(base.note)
    entries = zip(lock.entries, workspace.lock.entries, strict=False)
    kept = sum(old.hash == new.hash for old, new in entries)
    item = f"the entries at {commit.ref}"
    inspection.compare(KEPT_LOCK, item, f"{len(lock.entries)} kept", f"{kept} kept")

    records = base.manifest.records
    for record in records:
        same, found = record in workspace.manifest.records, "it changed or gone"
        inspection.require(KEPT_ANSWERS, record.stage, "the same record", same, found)

    files = [base.home / "claims.yaml", *context.claim_files[1:]]
    written = ClaimSet.read(context.folder, files, None, commit.read)
    earlier = Manuscripts(
        Documents(context.folder, commit.read, commit.read_bytes, past=True), written
    )
    before, now = earlier.claims, context.claims
    protocol = lock.versions[-1].protocol if lock.versions else context.protocol
    claims = [*dict.fromkeys(lost_claims(earlier, context.manuscripts, protocol, context.protocol))]
    rules = [
        *lost_rules(protocol, context.protocol),
        *_resliced(context, lock),
        *_narrowed(context),
    ]
    for rule, losses in (KEPT_CLAIMS, claims), (KEPT_RULES, rules):
        for names, loss in losses:
            reasons = [name for name in names if name in now.revisions]
            excused = any(now.revisions[name] != before.revisions.get(name) for name in reasons)
            inspection.require(rule, names[0], "it kept, or a reason", excused, loss)
    inspection.examined += len(lock.entries) + len(records) + len(before.claims)


def _resliced(context: Context, lock: Lock) -> Iterator[Loss]:
    """Moving units to another slice can empty the one that broke a rule."""
    workspace, moved = context.workspace, set[str]()
    old_plan = Plan(lock.versions[-1].protocol, lock) if lock.versions else workspace.plan
    for stage in old_plan.attributes:
        if stage not in workspace.superseded:
            continue
        with suppress(RunError):  # the evidence gate reports it
            context.warehouse.db.register("earlier", workspace.table(stage, "attributes"))
            rows = context.warehouse.rows(
                f"""SELECT DISTINCT attribute FROM earlier JOIN evidence.unit_attributes AS now
                USING (unit, attribute) WHERE {matching(dataset=stage.dataset)}
                AND lower(earlier.value) <> lower(now.value)"""
            )
            moved |= {row["attribute"] for row in rows}
    for name, rule in old_plan.protocol.rules.items():
        if isinstance(rule, ThresholdRule) and moved & {rule.by, *(rule.where or ())}:
            yield Loss((name, f"rules.{name}"), "units moved to other slices")


def _narrowed(context: Context) -> Iterator[Loss]:
    """A unit that is dropped or relabelled leaves the comparison with the previous version."""
    versions = context.versions
    for name, rule in context.protocol.rules.items():
        pairs = compared(context.protocol, rule) if isinstance(rule, ThresholdRule) else []
        tracked = (pair.target.condition for pair in pairs if pair.is_over_time)
        for condition in dict.fromkeys(tracked):
            if version := versions.at_base(condition):
                shared, _, before = versions.units(condition, version.number)
                if shared < before and versions.current(condition):
                    loss = f"{before - shared:,} units of {condition} dropped or relabelled"
                    yield Loss((name, f"rules.{name}", condition.model, condition.dataset), loss)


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


FAULTS.call("a replaced answer, with its hash forged", replace_answer, forge=True)

GATE = Gate(
    "Since the commit given to --against, the lock only grew, no answer was replaced, and no claim "
    "or rule was weakened without a reason.",
    "earlier entries, records and claims",
    inspect,
    FAULTS,
    lambda context: context.against is not None,
)
