"""The part of the rules gate that holds a tracked log to its previous version."""

from dataclasses import replace

from studylock.checks.claims.queries import shown
from studylock.checks.context import Context
from studylock.checks.findings import Check
from studylock.checks.inspection import Inspection
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import slice_name
from studylock.pipeline.scores.thresholds import check_threshold
from studylock.pipeline.scores.tracing.rows import listing
from studylock.pipeline.scores.tracking.tried import between
from studylock.specs.analyses import ThresholdRule
from studylock.specs.errors import SHOWN_ROWS

NEXT_STEP = (
    "Fix the model, write its log again, and run the study. To accept the fall, relax the rule "
    "with an amendment."
)


def inspect(
    context: Context, inspection: Inspection, spec: ThresholdRule, planned: Pair, blank: Check
) -> None:
    versions, condition = context.versions, planned.target.condition
    current, previous = versions.current(condition), versions.previous(condition)
    if not (current and previous) or previous is current or context.folder.rehearsal:
        why = f"unchanged since {context.against}" if previous else "in its first version"
        if context.folder.rehearsal:
            why = "only rehearsed"
        message = f"{{}}: {why}, so no rule had a previous version to compare."
        inspection.note(message, about=condition)
        inspection.checks.append(replace(blank, found=why, holds=bool(current)))
        return
    pair = between(planned, None, previous)
    blank = replace(blank, item=str(shown(context.ids, pair)))
    shared, now, before = versions.units(condition, previous.number)
    if not shared == now == before:
        inspection.note(
            f"{condition} is compared with its version {previous.number} on the {shared:,} units "
            f"that they share. It has {now:,}, and that one had {before:,}."
        )
    if shared and pair.target.where and not context.scorer.shares_units(pair):
        inspection.note(
            "No rule could compare a slice whose units are all new: {}.",
            about=slice_name(pair.target.where),
        )
        inspection.checks.append(replace(blank, found="a new slice", holds=True))
        return
    result = check_threshold(context.scorer, spec, pair)
    check = replace(blank, found=str(result), holds=result.holds)
    inspection.checks.append(check if check.holds else _failure(context, spec, pair, check))


def _failure(context: Context, spec: ThresholdRule, pair: Pair, check: Check) -> Check:
    score = context.scorer.score(pair._replace(test=None, family=None))
    scale = 100 if spec.percent else 1
    lines = [f"expected {check.expected}, found {check.found}"]
    if score.estimate is not None:
        estimate, low, high = (
            None if value is None else f"{value * scale:+.4g}"
            for value in (score.estimate, score.low, score.high)
        )
        interval = f", {context.protocol.scoring.level:.0%} interval [{low}, {high}]" if low else ""
        lines.append(f"estimate {estimate}{interval}, on {score.n:,} shared units")
    sql = listing([context.tracer.changes(pair, "broken")])
    count = context.warehouse.value(f"SELECT count(*) FROM ({sql})")
    columns = ", ".join(context.versions.columns(pair.target.condition))
    first = context.warehouse.rows(f"SELECT {columns} FROM ({sql}) ORDER BY ALL LIMIT {SHOWN_ROWS}")
    lines += (f"broken: {context.ids.row(row, pair.target.condition.dataset)}" for row in first)
    rule = replace(check.rule, next_step=NEXT_STEP)
    return replace(check, rule=rule, sql=sql, count=count or 1, rows=tuple(lines))
