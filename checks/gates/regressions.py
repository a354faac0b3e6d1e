"""The part of the rules gate that holds a tracked log to an earlier version."""

from dataclasses import replace

from studylock.checks.claims.queries import shown
from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_versions import NO_WORSE, next_version, rename, tracked
from studylock.checks.findings import Check
from studylock.checks.inspection import Inspection
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import direction
from studylock.pipeline.scores.targets import slice_name
from studylock.pipeline.scores.thresholds import check_threshold
from studylock.pipeline.scores.tracing.rows import listing
from studylock.pipeline.scores.tracking.tried import between
from studylock.specs.analyses import ThresholdRule
from studylock.specs.errors import SHOWN_ROWS


def against_previous(context: Context, inspection: Inspection, planned: Pair) -> Pair | None:
    """None if there is no other version to compare."""
    versions, condition = context.versions, planned.target.condition
    current, previous = versions.current(condition), versions.previous(condition)
    if not (current and previous) or previous is current or context.folder.rehearsal:
        why = f"unchanged since {context.against}" if previous else "in its first version"
        if context.folder.rehearsal:
            why = "only rehearsed"
        inspection.note(
            f"{{}}: {why}, so no rule had a previous version to compare.", about=condition
        )
        return None
    if previous.stage.condition != condition:
        inspection.note(f"{condition} is taken to be {previous.stage.condition}, renamed.")
    shared, now, before = versions.units(condition, previous.number)
    if not shared == now == before:
        inspection.note(
            f"{condition} is compared with its version {previous.number} on the {shared:,} units "
            f"that they share. It has {now:,}, and that one had {before:,}."
        )
    return between(planned, None, previous)


def inspect(
    context: Context, inspection: Inspection, spec: ThresholdRule, pair: Pair, blank: Check
) -> None:
    """`pair` is against the previous version."""
    if spec.version == "best":
        pair = _against_best(context, spec, pair, blank.rule.name)
    blank = replace(blank, item=str(shown(context.ids, pair)))
    whole = pair.with_sides(replace(side, where=()) for side in pair.sides)
    shares_units = context.scorer.shares_units
    if pair.target.where and not shares_units(pair) and shares_units(whole):
        inspection.note(
            "No rule could compare a slice whose units are all new: {}.",
            about=slice_name(pair.target.where),
        )
        inspection.checks.append(replace(blank, found="a new slice", holds=True))
        return
    result = check_threshold(context.scorer, spec, pair)
    check = replace(blank, found=str(result), holds=result.holds)
    inspection.checks.append(check if check.holds else _failure(context, spec, pair, check))


def _against_best(context: Context, spec: ThresholdRule, pair: Pair, name: str) -> Pair:
    """The version that the current one is furthest behind, on the units that they share."""
    scorer, condition = context.scorer, pair.target.condition
    sign, gains = direction(context.protocol, spec, pair), dict[Pair, float]()
    units = context.workspace.plan.decisions[condition].first
    for version in reversed(context.versions.rivals(condition, name)):
        rival = between(pair, None, version)
        if version.stage.first == units:  # so there is no need to pair them
            now, then = (scorer.score(side, interval=False).estimate for side in rival.sides)
            gain = None if now is None or then is None else now - then
        else:
            gain = scorer.score(rival._replace(operation="minus"), interval=False).estimate
        if gain is not None:
            gains[rival] = sign * gain
    return min(gains, key=gains.__getitem__, default=pair)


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
    rule = replace(check.rule, next_step="Fix the model, write its log again, and run the study.")
    return replace(check, rule=rule, sql=sql, count=count or 1, rows=tuple(lines))


FAULTS = Alterations()


@FAULTS.add
def worse_version(copy: Copy) -> None:
    """a version of a tracked log that is worse than the previous one."""
    tracked(copy, NO_WORSE)
    next_version(copy, wrong=range(5))


@FAULTS.add
def renamed_model(copy: Copy) -> None:
    """a worse version under a new name."""
    tracked(copy, NO_WORSE)
    rename(copy)
    next_version(copy, wrong=range(40))


@FAULTS.add
def slow_decline(copy: Copy) -> None:
    """a decline in steps that are each within the limit."""
    tracked(copy, NO_WORSE | {"minus": {"version": "best"}})
    next_version(copy, wrong=range(1))
    next_version(copy, wrong=range(2))


@FAULTS.add
def vanished_label(copy: Copy) -> None:
    """a label that is no longer chosen, while other rows are fixed."""
    tracked(copy, NO_WORSE | {"metric": "recall", "by": "label"}, wrong=range(50, 60))
    next_version(copy, wrong=range(10))
