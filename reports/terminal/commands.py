"""What each command other than `audit` prints."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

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
from studylock.warehouse.ids import WITHHELD

DIRECTIONS = ("broken", "fixed", "changed")
LISTED_CHANGES = 1_000


def _table(rows: list[Row]) -> str:
    return as_table(list(rows[0]), [list(row.values()) for row in rows]).rstrip()


def verification(result: Verification) -> Iterator[str]:
    yield from (f"compared {count:,} rows of {stage}" for stage, count in result.compared.items())
    yield from (f"differs: {line(difference)}" for difference in result.differences)
    yield from (f"note: {line(note)}" for note in result.notes)
    differences = counted(len(result.differences), "difference")
    yield "PASSED: no difference" if result.passed else f"FAILED: {differences}"


def explanation(result: Explanation) -> Iterator[str]:
    outcome, lineage = result.outcome, result.lineage
    stated, printed = outcome.stated, outcome.stated.claim.parsed
    if outcome.verdict is None:
        yield SIMULATED
    recomputed = outcome.recomputed
    if printed and recomputed:
        recomputed = printed.like(outcome.values, extra=3)
    whose = "published" if stated.published else "own"
    facts = {
        "claim": f"{stated.claim.id} ({whose}) at {stated.place}",
        "printed": f"{outcome.printed} at {stated.shown_at}"
        if stated.shown_at
        else outcome.printed,
        "recomputed": recomputed,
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
        yield from (f"  - {line(alternative)}" for alternative in result.alternatives)
        yield "A match can be chance. If it is what was meant, amend the protocol or fix the claim."
    elif outcome.verdict in ("differs", "within_interval"):
        yield (
            "\nNone of the usual alternatives gives the printed value. It may be stale or mistyped."
        )


def binding(result: DraftedClaims) -> Iterator[str]:
    yield from map(line, result.notes)
    for outcome in result.failing:
        stated, unmapped = outcome.stated, outcome.unmapped
        problem = f"it is not mapped: {unmapped}" if unmapped else f"found {outcome.mismatch}"
        yield line(f"{stated.number_at}: {stated.claim.id} prints {outcome.printed}; {problem}")
    yield (
        f"Drafted {counted(result.tables, 'table')}: {counted(result.holding, 'number')} held and "
        f"{len(result.failing):,} did not. Left to you: {result.questions:,} FILL_IN, and "
        f"{counted(result.in_prose, 'number')} in the prose."
    )
    if result.written_to:
        yield f"Added to {result.written_to}. Read its keys, since names can mislead."


def update(result: Update, check: bool) -> Iterator[str]:
    for change in result.changed:
        yield line(f"{change.place}: {change.claim}: {change.old} -> {change.new}")
    for change in result.left:
        new = f" -> {change.new}" if change.new else ""
        yield line(f"{change.place}: left {change.claim}: {change.old}{new}: {change.why_not}")
    done = "Nothing to change"
    if result.changed:
        files = counted(len(result.revision.texts), "file")
        verb = "Would make" if check else "Made"
        done = f"{verb} {counted(len(result.changed), 'change')} in {files}"
    yield f"{done}; left {len(result.left):,} that you must look at." if result.left else f"{done}."


def comparison(result: Comparison) -> Iterator[str]:
    if result.terms:
        yield "Terms"
    for term, before, after in result.terms:
        yield line(f"  {term}: {json.dumps(before):.70} -> {json.dumps(after):.70}")
    decisions = [
        {name: row[name] for name in row if name != "units"} | {"such as": ", ".join(row["units"])}
        for row in result.decisions
    ]
    for title, rows in ("Decisions", decisions), ("Scores", result.scores):
        if rows:
            yield f"\n{title}\n{_table(rows)}"
    if changes := result.changes:
        counts = Counter(row["direction"] for row in changes)
        yield f"\nAnswers: {', '.join(f'{counts[name]:,} {name}' for name in DIRECTIONS)}"
        yield "\n\n".join(_changed_answers(changes[:LISTED_CHANGES]))
        if more := changes[LISTED_CHANGES:]:
            yield f"and {len(more):,} more, which `studylock.diff` gives in Python."
    if not (result.terms or result.decisions or result.scores):
        yield "No difference in terms, decisions or scores."


def _changed_answers(changes: list[Row]) -> Iterator[str]:
    """A table for each task, without the columns that say nothing."""
    for columns, group in groupby(changes, key=tuple):
        rows = list(group)
        filled = [
            name for name in columns if any(row[name] not in (None, WITHHELD) for row in rows)
        ]
        yield _table([{name: row[name] for name in filled} for row in rows])


def merge(result: Merge, study: str) -> Iterator[str]:
    for stage in result.set_aside:
        yield f"Both sides recorded {stage}. The incoming one counts, and ours is kept beside it."
    if not result.changed:
        yield "Nothing to merge."
        return
    entries = f"{result.replayed:,} {'entry' if result.replayed == 1 else 'entries'}"
    yield f"Merged. Replayed {entries} of this branch on the incoming lock."
    yield "If both sides changed a log, evaluate the merged model again."
    yield f"Next: studylock run {study} (then add the study to git, and commit or continue)"


def drill(trials: list[Trial]) -> Iterator[str]:
    rows = [
        {"change": trial.name, "how": trial.how, "result": trial.result}
        for trial in trials
        if trial.result != NO_SUCH_PART
    ]
    yield _table(rows)
    if absent := [trial.name for trial in trials if trial.result == NO_SUCH_PART]:
        yield f"Not tried, since {NO_SUCH_PART}: {'; '.join(absent)}."
    tried = [trial for trial in trials if trial.tried]
    faults = [trial for trial in tried if not trial.harmless]
    failed = sum(not trial.as_expected for trial in tried)
    kinds = len({fault.name for fault in faults})
    summary = (
        f"{counted(len(faults), 'planted fault')} of {counted(kinds, 'kind')}, "
        f"{counted(len(tried) - len(faults), 'harmless change')}"
    )
    yield f"\nFAILED: {failed} went wrong among {summary}" if failed else f"\nPASSED: {summary}"
