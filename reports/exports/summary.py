"""summary.md: an audit's outcome, sized for a pull request.

Whatever a user wrote is set as code, where GitHub makes no link, mention or picture of it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from studylock.checks.audit import Audit
from studylock.checks.comparison import IN_ORDER, estimates_before
from studylock.checks.context import Context
from studylock.pipeline.scores.listed import main_targets
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import named_slices
from studylock.pipeline.scores.targets import Target, metric_of, slice_name
from studylock.pipeline.scores.tracing.rows import listing
from studylock.reports.blocks import Number, legend, number_of
from studylock.reports.escaping import code, fenced
from studylock.reports.terminal import verdict
from studylock.reports.words import SIMULATED, counted
from studylock.specs.protocol import Condition

MOST_CHARACTERS = 60_000  # a comment on GitHub holds 65,536
SCORES, SLICES, ROWS = 30, 10, 20
# With any other failure, the evidence itself is in doubt, and none of its scores is shown.
ABOUT_RESULTS = {"rules", "claims"}


def summary(audit: Audit, context: Context) -> str:
    blocking = {gate.gate for gate in audit.gates if gate.blocks}
    parts = [f"## {code(audit.title)}", f"**{verdict.headline(audit)}**"]
    parts += [SIMULATED] * audit.simulated
    parts += ["\n".join(f"- {each}" for each in verdict.claims_summary(audit))]
    if blocking:
        parts += [
            "These are findings, and no report. Quote no number from them.",
            "### What failed",
        ]
        parts += _findings(audit)
    if blocking <= ABOUT_RESULTS and not audit.simulated:
        parts += _scores(context, only_changed=bool(blocking))
        for condition, version in context.versions.replaced.items():
            parts += _changes(context, condition, version.number)
    notes = dict.fromkeys(each.message for each in audit.findings if each.status == "note")
    if notes:
        parts += _folded(counted(len(notes), "note"), fenced([*notes][: verdict.SHOWN_FINDINGS]))
    gates = ([g.gate, g.status.replace("_", " "), g.tally * bool(g.examined)] for g in audit.gates)
    parts += _folded("Gates", _table(["Gate", "Status", "Examined"], gates))
    return within_limit(parts, MOST_CHARACTERS)


def within_limit(parts: list[str], most: int) -> str:
    """Cut between parts, so that no table or block of code is left open."""
    text = ""
    for part in filter(None, parts):
        if len(text) + len(part) > most:
            return f"{text}The rest is cut. findings.json has every finding.\n"
        text += f"{part}\n\n"
    return text.removesuffix("\n")


def _findings(audit: Audit) -> Iterator[str]:
    for gate in audit.gates:
        blocking = [each for each in gate.findings if each.status != "note"]
        for finding in blocking[: verdict.SHOWN_FINDINGS]:
            first, *rest = verdict.describe(finding)
            yield fenced([f"[{gate.gate}] {first}", *rest[: 3 * ROWS]])
        if more := blocking[verdict.SHOWN_FINDINGS :]:
            yield f"findings.json has {len(more):,} more from the gate {gate.gate}."


def _scores(context: Context, only_changed: bool) -> Iterator[str]:
    before, replaced, rows = estimates_before(context), context.versions.replaced, []
    for condition in sorted(context.protocol.conditions, key=lambda each: each not in replaced):
        for target in main_targets(context.protocol, condition):
            then = before.get((*condition, target.scope, target.metric))
            if not (now := number_of(context, Pair(target))) or (
                only_changed and then == now.value
            ):
                continue
            change = None
            if version := replaced.get(condition):
                change = number_of(context, Pair(target, replace(target, version=version.number)))
            rows.append((target, None if then is None else Number(then), now, change))
    if not rows or (only_changed and not before):
        return
    earlier = f"At {code(_short(context.against))}" if context.against else "Previous"
    cells = ([code(t.condition), code(t.metric), *numbers] for t, *numbers in rows[:SCORES])
    yield "### Scores"
    yield _table(["Condition", "Metric", earlier, "Now", "Change on shared units"], cells)
    yield legend([each for _, *numbers in rows[:SCORES] for each in numbers if each])
    yield f"The view `scores` has {len(rows) - SCORES:,} more." * (len(rows) > SCORES)


def _changes(context: Context, condition: Condition, version: int) -> Iterator[str]:
    targets = [t for t in main_targets(context.protocol, condition) if number_of(context, Pair(t))]
    if not (targets and (current := context.versions.current(condition))):
        return
    pair = Pair(targets[0], replace(targets[0], version=version))
    sql, warehouse = listing([context.tracer.changes(pair)]), context.warehouse
    counts = dict(
        warehouse.db.execute(f"SELECT direction, count(*) FROM ({sql}) GROUP BY 1").fetchall()
    )
    shared, own, had = context.versions.units(condition, version)
    yield f"### {code(condition)}: version {current.number} against version {version}"
    yield (
        f"On the {shared:,} units that they share: "
        f"{counts.get('broken', 0):,} broken, {counts.get('fixed', 0):,} fixed, and "
        f"{counts.get('changed', 0):,} changed from one wrong answer to another."
        + f" {had - shared:,} earlier units were dropped or relabelled." * (shared < had)
        + f" {own - shared:,} are new or relabelled." * (shared < own)
    )
    yield from _slices(context, pair)
    columns = ", ".join(context.versions.columns(condition))
    for direction in (each for each in ("broken", "fixed") if each in counts):
        own_sql = listing([context.tracer.changes(pair, direction)])
        rows = warehouse.rows(f"SELECT {columns} FROM ({own_sql}) {IN_ORDER} LIMIT {ROWS}")
        cells = (
            [
                code(context.ids.cell(name, "none" if value is None else value, condition.dataset))
                for name, value in row.items()
            ]
            for row in rows
        )
        table = _table([name.replace("_", " ").capitalize() for name in rows[0]], cells)
        first = f", the first {ROWS}" * (counts[direction] > ROWS)
        title = f"{counts[direction]:,} {direction}{first}"
        yield from _folded(title, f"{table}\n\n{fenced([own_sql])}", direction == "broken")


def _slices(context: Context, whole: Pair) -> Iterator[str]:
    """Only those that the study names, since an attribute's values may be private."""
    dataset = whole.target.condition.dataset
    claimed = (side for each in context.outcomes for pair in each.pairs for side in pair.sides)
    named = [*named_slices(context.protocol, dataset)]
    named += (each.where for each in claimed if each.where and each.condition.dataset == dataset)
    now, then = whole.sides
    planned = (Pair(replace(now, where=w), replace(then, where=w)) for w in dict.fromkeys(named))
    pairs = dict.fromkeys(each for one in planned for each in context.results.settled(one))
    rows = {pair: context.results.row_of(pair, interval=False) for pair in pairs}
    moved = {pair: row for pair, row in rows.items() if row and row["estimate"]}
    if not moved:
        return
    gain = -1 if metric_of(context.protocol, whole.target.metric).better == "lower" else 1
    cells = (
        [
            code(slice_name(pair.target.where)),
            f"{moved[pair]['n']:,}",
            *(_estimate(context, side) for side in reversed(pair.sides)),
            number_of(context, pair),
        ]
        for pair in sorted(moved, key=lambda pair: gain * moved[pair]["estimate"])[:SLICES]
    )
    worst = f", the worst {SLICES}" * (len(moved) > SLICES)
    yield f"Slices in which {code(whole.target.metric)} moved{worst}:"
    yield _table(["Slice", "Shared units", "Before", "Now", "Change on shared units"], cells)


def _estimate(context: Context, target: Target) -> Number:
    row = context.results.row_of(Pair(target), interval=False)
    return Number(row["estimate"] if row else None)


def _short(ref: str) -> str:
    return ref[:12] if re.fullmatch("[0-9a-f]{40,}", ref) else ref


def _table(columns: list[str], rows: Iterable[Sequence[object]]) -> str:
    """A column with nothing in it is left out."""
    filled = [each for each in zip(columns, *rows, strict=True) if any(each[1:])]
    head, *body = (
        [str(cell or "").replace("|", r"\|") for cell in row] for row in zip(*filled, strict=True)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _folded(title: str, content: str, is_open: bool = False) -> list[str]:
    return [f"<details{' open' * is_open}><summary>{title}</summary>\n\n{content}\n\n</details>"]
