"""What each command other than `audit` prints."""

import json
from collections import Counter
from collections.abc import Iterator

from studylock.checks.claims.explanation import Explanation
from studylock.checks.comparison import Comparison
from studylock.checks.drill.alterations import NO_SUCH_PART, Trial
from studylock.checks.editing.binding.drafting import DraftedClaims
from studylock.checks.editing.updating.update import Update
from studylock.pipeline.scores.status import described
from studylock.pipeline.study.merging import Merge
from studylock.pipeline.study.verification import Verification
from studylock.reports.escaping import line
from studylock.reports.terminal.grids import as_table
from studylock.reports.words import SIMULATED, counted
from studylock.warehouse.database import Row

DIRECTIONS = ("broken", "fixed", "changed")
LISTED_CHANGES = 1_000


def _table(rows: list[Row]) -> str:
    return as_table(list(rows[0]), [list(row.values()) for row in rows]).rstrip()


def verification(result: Verification) -> Iterator[str]:
    yield from (f"compared {count:,} rows of {stage}" for stage, count in result.compared.items())
    yield from (f"differs: {line(each)}" for each in result.differences)
    yield from (f"note: {line(each)}" for each in result.notes)
    yield (
        "PASSED: no difference"
        if result.passed
        else f"FAILED: {counted(len(result.differences), 'difference')}"
    )


def explanation(result: Explanation) -> Iterator[str]:
    outcome, lineage = result.outcome, result.lineage
    claim, printed = outcome.stated.claim, outcome.stated.claim.parsed
    if outcome.verdict is None:
        yield SIMULATED
    facts = {
        "claim": (
            f"{claim.id} ({'published' if outcome.stated.published else 'own'}) at "
            f"{outcome.stated.place}"
        ),
        "printed": outcome.printed
        + f" at {outcome.stated.shown_at}" * bool(outcome.stated.shown_at),
        "recomputed": printed.like(outcome.values, extra=3)
        if printed and outcome.recomputed
        else outcome.recomputed,
        "verdict": "; ".join(filter(None, [outcome.verdict, outcome.unmapped or outcome.detail])),
        "evidence": outcome.evidence,
        "status": described(outcome.status, outcome.plan_after_log),
        "formula": lineage.formula,
        "conventions": ", ".join(f"{key} {value}" for key, value in lineage.conventions.items()),
        "protocol": lineage.version,
        "SQL": outcome.query,
        "its rows": outcome.sql if outcome.rows else None,
    }
    yield from (f"{name:12}{line(value)}" for name, value in facts.items() if value)
    yield from (f"{'hash':12}{value} {stage}" for stage, value in lineage.hashes.items())
    if result.rows:
        yield f"\nThe first of {counted(result.count, 'row')}:\n{_table(result.rows)}"
    if result.alternatives:
        yield "\nThe printed value is what you get with:"
        yield from (f"  - {line(each)}" for each in result.alternatives)
        yield (
            "A match can be chance. If it is what was meant, amend the protocol or fix the claim."
        )
    elif outcome.verdict in ("differs", "within_interval"):
        yield (
            "\nNone of the usual alternatives gives the printed value. It may be stale or mistyped."
        )


def binding(result: DraftedClaims) -> Iterator[str]:
    yield from map(line, result.notes)
    for each in result.failing:
        found = f"it is not mapped: {each.unmapped}" if each.unmapped else f"found {each.mismatch}"
        yield line(
            f"{each.stated.number_at}: {each.stated.claim.id} prints {each.printed}; {found}"
        )
    yield (
        f"Drafted {counted(result.tables, 'table')}: {counted(result.holding, 'number')} held and "
        f"{len(result.failing):,} did not. Left to you: {result.questions:,} FILL_IN, and "
        f"{counted(result.in_prose, 'number')} in the prose."
    )
    if result.written_to:
        yield f"Added to {result.written_to}. Read its keys, since names can mislead."


def update(result: Update, check: bool) -> Iterator[str]:
    for each in result.changed:
        yield line(f"{each.place}: {each.claim}: {each.old} -> {each.new}")
    for each in result.left:
        new = f" -> {each.new}" * bool(each.new)
        yield line(f"{each.place}: left {each.claim}: {each.old}{new}: {each.why_not}")
    changes = (
        f"{counted(len(result.changed), 'change')} in {counted(len(result.revision.texts), 'file')}"
    )
    done = (
        f"{'Would make' if check else 'Made'} {changes}" if result.changed else "Nothing to change"
    )
    yield done + f"; left {len(result.left):,} that you must look at" * bool(result.left) + "."


def comparison(result: Comparison) -> Iterator[str]:
    if result.terms:
        yield "Terms"
        yield from (
            line(f"  {term}: {json.dumps(a):.70} -> {json.dumps(b):.70}")
            for term, a, b in result.terms
        )
    decisions = [
        {k: v for k, v in row.items() if k != "units"} | {"such as": ", ".join(row["units"])}
        for row in result.decisions
    ]
    for title, rows in ("Decisions", decisions), ("Scores", result.scores):
        if rows:
            yield f"\n{title}\n{_table(rows)}"
    if changes := result.changes:
        filled = [name for name in changes[0] if any(row[name] is not None for row in changes)]
        counts = Counter(row["direction"] for row in changes)
        yield f"\nAnswers: {', '.join(f'{counts[each]:,} {each}' for each in DIRECTIONS)}"
        yield _table([{name: row[name] for name in filled} for row in changes[:LISTED_CHANGES]])
        if more := changes[LISTED_CHANGES:]:
            yield f"and {len(more):,} more, which `studylock.diff` gives in Python."
    if not (result.terms or result.decisions or result.scores):
        yield "No difference in terms, decisions or scores."


def merge(result: Merge, study: str) -> Iterator[str]:
    for stage in result.set_aside:
        yield f"Both sides recorded {stage}. The incoming one counts, and ours is kept beside it."
    if not result.changed:
        yield "Nothing to merge."
        return
    entries = f"{result.replayed:,} {'entry' if result.replayed == 1 else 'entries'}"
    yield f"Merged. Replayed {entries} of this branch on the incoming lock."
    yield f"Next: studylock run {study}. Then add the study to git, and commit or continue."


def drill(trials: list[Trial]) -> Iterator[str]:
    listed = [each for each in trials if each.result != NO_SUCH_PART]
    yield _table([{"change": each.name, "how": each.how, "result": each.result} for each in listed])
    if absent := [each.name for each in trials if each.result == NO_SUCH_PART]:
        yield f"Not tried, since {NO_SUCH_PART}: {'; '.join(absent)}."
    tried = [each for each in trials if each.tried]
    faults, failed = (
        [each for each in tried if not each.harmless],
        [each for each in tried if not each.as_expected],
    )
    kinds = len({each.name for each in faults})
    summary = (
        f"{counted(len(faults), 'planted fault')} of {counted(kinds, 'kind')}, "
        f"{counted(len(tried) - len(faults), 'harmless change')}"
    )
    yield (
        f"\nFAILED: {len(failed)} went wrong among {summary}" if failed else f"\nPASSED: {summary}"
    )
