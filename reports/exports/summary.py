"""summary.md: an audit's outcome, sized for a pull request.

Whatever a user wrote is set as code, where GitHub makes no link, mention or picture of it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from studylock.checks.audit import Audit
from studylock.checks.comparison import IN_ORDER, estimates_before
from studylock.checks.context import Context
from studylock.checks.gates.weakening.rules import looser_than_before
from studylock.pipeline.scores.listed import main_targets
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import named_slices
from studylock.pipeline.scores.targets import Target, metric_of, signature, slice_name
from studylock.pipeline.scores.tracing.rows import listing
from studylock.pipeline.study.waivers import every_waiver
from studylock.reports.blocks import Cell, Number, legend, number_of, places_of
from studylock.reports.escaping import code, fenced
from studylock.reports.terminal import verdict
from studylock.reports.waivers import waived_for
from studylock.reports.words import SIMULATED, counted
from studylock.specs.protocol import Condition

MOST_CHARACTERS = 60_000  # a comment on GitHub holds 65,536
SCORES, SLICES, ROWS = 30, 10, 20
# With any other failure, the evidence itself is in doubt, and none of its scores is shown.
ABOUT_RESULTS = {"rules", "claims"}


def summary(audit: Audit, context: Context) -> str:
    blocking = {gate.gate for gate in audit.gates if gate.blocks}
    parts = [f"## {code(audit.title)}", f"**{verdict.headline(audit)}**"]
    if audit.simulated:
        parts.append(SIMULATED)
    parts.append("\n".join(f"- {tally}" for tally in verdict.claims_summary(audit)))
    if blocking:
        parts.append("These are findings, and no report. Quote no number from them.")
        parts.append("### What failed")
        parts += _findings(audit)
    parts += _exceptions(context)
    if blocking <= ABOUT_RESULTS and not audit.simulated:
        parts += _scores(context, only_changed=bool(blocking))
        for condition, version in context.versions.replaced.items():
            parts += _changes(context, condition, version.number)
    notes = dict.fromkeys(finding.message for finding in audit.findings if finding.status == "note")
    if notes:
        shown = fenced([*notes][: verdict.SHOWN_FINDINGS])
        parts.append(_folded(counted(len(notes), "note"), shown))
    gates = (
        [gate.gate, gate.status.replace("_", " "), gate.tally if gate.examined else None]
        for gate in audit.gates
    )
    parts.append(_folded("Gates", _table(["Gate", "Status", "Examined"], gates)))
    return _within_limit(parts)


def _within_limit(parts: list[str]) -> str:
    """Cut between parts, so that no table or block of code is left open."""
    text = ""
    for part in filter(None, parts):
        if len(text) + len(part) > MOST_CHARACTERS:
            return f"{text}The rest is cut. findings.json has every finding.\n"
        text += f"{part}\n\n"
    return text.removesuffix("\n")


def _findings(audit: Audit) -> Iterator[str]:
    for gate in audit.gates:
        blocking = verdict.blocking_findings(gate)
        for finding in blocking[: verdict.SHOWN_FINDINGS]:
            first, *rest = verdict.describe(finding)
            yield fenced([f"[{gate.gate}] {first}", *rest[: 3 * ROWS]])
        if more := blocking[verdict.SHOWN_FINDINGS :]:
            yield f"findings.json has {len(more):,} more from the gate {gate.gate}."


def _exceptions(context: Context) -> Iterator[str]:
    lock = context.workspace.lock
    if context.revised:
        yield "### Checked less than before, with a reason"
    for reason, losses in context.revised.items():
        more = [f"  and {len(losses) - ROWS:,} more"] if losses[ROWS:] else []
        yield fenced([reason, *(f"  - {loss}" for loss in losses[:ROWS]), *more])
    if looser := [*looser_than_before(lock)]:
        yield "### Rules that are looser than they were"
        yield fenced(looser)
    if waivers := [*every_waiver(lock)][::-1]:
        known = context.baseline.lock.ancestry.positions if context.baseline else None
        rows = (
            [
                "new" if known is not None and waiver.entry.id not in known else None,
                *map(
                    code,
                    (waiver.entry.at[:10], waiver.rule, waived_for(context, waiver), waiver.reason),
                ),
            ]
            for waiver in waivers
        )
        yield "### Waivers"
        yield _table(["", "Date", "Rule", "For", "Reason"], rows)


def _scores(context: Context, only_changed: bool) -> Iterator[str]:
    before, replaced = estimates_before(context), context.versions.replaced
    rows: list[list[Cell]] = []
    conditions, signatures = context.protocol.conditions, dict[str, None]()
    for condition in sorted(conditions, key=lambda condition: condition not in replaced):
        for target in main_targets(context.protocol, condition):
            then = before.get((*condition, target.scope, target.metric))
            now = number_of(context, target)
            if not now or (only_changed and then == now.value):
                continue
            change = None
            if version := replaced.get(condition):
                change = number_of(context, target, replace(target, version=version.number))
            numbers = None if then is None else Number(then, places=now.places), now, change
            name = code(target.metric)
            if settings := signature(context.protocol, target):
                signatures[f"{name}: {code(settings)}."] = None
            if _is_a_loss(context, target):
                name += " (lower is better)"
            rows.append([code(target.condition), name, *numbers])
    if not rows or (only_changed and not before):
        return
    earlier = f"At {code(_short(context.against))}" if context.against else "Previous"
    yield "### Scores"
    yield _table(["Condition", "Metric", earlier, "Now", "Change on shared units"], rows[:SCORES])
    yield legend(cell for row in rows[:SCORES] for cell in row)
    yield " ".join(signatures)
    if len(rows) > SCORES:
        yield f"The view `scores` has {len(rows) - SCORES:,} more."


def _is_a_loss(context: Context, target: Target) -> bool:
    has_labels = context.protocol.task(target.condition.dataset).has_labels
    return metric_of(context.protocol, target).better == "lower" and not has_labels


def _changes(context: Context, condition: Condition, version: int) -> Iterator[str]:
    targets = main_targets(context.protocol, condition)
    scored = [target for target in targets if number_of(context, target)]
    if not (scored and (current := context.versions.current(condition))):
        return
    pair = Pair(scored[0], replace(scored[0], version=version))
    sql, warehouse = listing([context.tracer.changes(pair)]), context.warehouse
    counts = dict(
        warehouse.db.execute(f"SELECT direction, count(*) FROM ({sql}) GROUP BY 1").fetchall()
    )
    shared, units_now, units_then = context.versions.units(condition, version)
    yield f"### {code(condition)}: version {current.number} against version {version}"
    task = context.protocol.task(condition.dataset)
    how = "from one wrong answer to another" if task.has_labels else "to one no better or worse"
    text = (
        f"On the {shared:,} units that they share: "
        f"{counts.get('broken', 0):,} broken, {counts.get('fixed', 0):,} fixed, and "
        f"{counts.get('changed', 0):,} changed {how}."
    )
    if task.merit_in_words:
        text += f" {task.merit_in_words}"
    if shared < units_then:
        text += f" {units_then - shared:,} earlier units were dropped or relabelled."
    if shared < units_now:
        text += f" {units_now - shared:,} are new or relabelled."
    yield text
    yield from _slices(context, pair)
    columns = ", ".join(
        column
        for column in context.versions.columns(condition)
        if condition.dataset not in context.ids.with_free_text(column)
    )
    for direction in "broken", "fixed":
        if direction not in counts:
            continue
        sql = listing([context.tracer.changes(pair, direction)])
        rows = warehouse.rows(f"SELECT {columns} FROM ({sql}) {IN_ORDER} LIMIT {ROWS}")
        cells = (
            [
                code(context.ids.cell(name, "none" if value is None else value, condition.dataset))
                for name, value in row.items()
            ]
            for row in rows
        )
        names = (name.replace("_", " ") for name in rows[0])
        table = _table([name.capitalize() if name.islower() else name for name in names], cells)
        first = f", the first {ROWS}" if counts[direction] > ROWS else ""
        title = f"{counts[direction]:,} {direction}{first}"
        yield _folded(title, f"{table}\n\n{fenced([sql])}", is_open=direction == "broken")


def _slices(context: Context, whole: Pair) -> Iterator[str]:
    """Only slices that the study names are shown, since an attribute's values may be private."""
    dataset = whole.target.condition.dataset
    sides = (side for outcome in context.outcomes for pair in outcome.pairs for side in pair.sides)
    named = [*named_slices(context.protocol, dataset)]
    named += (side.where for side in sides if side.where and side.condition.dataset == dataset)
    planned = (
        whole.with_sides(replace(side, where=where) for side in whole.sides)
        for where in dict.fromkeys(named)
    )
    pairs = dict.fromkeys(pair for plan in planned for pair in context.results.each_slice(plan))
    rows = {pair: context.results.row_of(pair, interval=False) for pair in pairs}
    moved = {pair: row for pair, row in rows.items() if row and row["estimate"]}
    if not moved:
        return
    gain = -1 if metric_of(context.protocol, whole.target).better == "lower" else 1
    cells = (
        [
            code(slice_name(pair.target.where)),
            f"{moved[pair]['n']:,}",
            *(_estimate(context, side) for side in reversed(pair.sides)),
            number_of(context, *pair.sides),
        ]
        for pair in sorted(moved, key=lambda pair: gain * moved[pair]["estimate"])[:SLICES]
    )
    worst = f", the worst {SLICES}" if len(moved) > SLICES else ""
    yield f"Slices in which {code(whole.target.metric)} moved{worst}:"
    yield _table(["Slice", "Shared units", "Before", "Now", "Change on shared units"], cells)


def _estimate(context: Context, target: Target) -> Number:
    row = context.results.row_of(Pair(target), interval=False)
    value = row["estimate"] if row else None
    return Number(value, places=places_of(context.protocol, target, value))


def _short(ref: str) -> str:
    return ref[:12] if re.fullmatch("[0-9a-f]{40,}", ref) else ref


def _table(columns: list[str], rows: Iterable[Sequence[object]]) -> str:
    """A column with nothing in it is left out."""
    filled = [column for column in zip(columns, *rows, strict=True) if any(column[1:])]
    head, *body = (
        [str(cell or "").replace("|", r"\|") for cell in row] for row in zip(*filled, strict=True)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _folded(title: str, content: str, is_open: bool = False) -> str:
    tag = "details open" if is_open else "details"
    return f"<{tag}><summary>{title}</summary>\n\n{content}\n\n</details>"
