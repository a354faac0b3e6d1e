"""Probabilities are valid, or counted as invalid, and raw."""

from collections.abc import Callable

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.drill.planting import ANSWERED
from studylock.checks.findings import Check, Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import misread
from studylock.checks.inspection import Inspection
from studylock.checks.suites import Suite
from studylock.pipeline.models.asked.replay import same_vector
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import matching, rows_of

VALID = Rule(
    "valid",
    "Each probability vector must have every label once, lie in [0, 1] and sum to 1.",
    "Fix the source, or amend the model's `probabilities`: a wider `tolerance`, or `invalid: "
    "exclude`.",
)
SHARE = Rule(
    "invalid_share",
    "The share of invalid vectors must not pass `max_invalid_share`.",
    "Fix the source, or amend the limit.",
)
PRESENT = Rule(
    "present",
    "A model that gives probabilities must have at least one valid vector.",
    VALID.next_step,
)
RAW = Rule("not_repaired", "Each vector must be the one in its response, unrepaired.")
# A unit with no answer has no vector to judge. It already counts as wrong.
SILENT = "status IN ('missing', 'failed', 'refused') AND vector_problem = 'absent'"
FACTS = f"""
    SELECT concat_ws('/', dataset, model, representation) AS condition,
        count(*) FILTER (probabilities_valid) AS valid_vectors,
        count(*) FILTER (NOT probabilities_valid AND ({SILENT}) IS NOT TRUE) AS invalid_answers,
        count(*) FILTER (NOT probabilities_valid) / nullif(count(probabilities_valid), 0)
            AS invalid_share
    FROM main.conditions LEFT JOIN evidence.decisions USING (dataset, model, representation)
    WHERE vectors <> 'none' GROUP BY dataset, model, representation"""


def conditions(context: Context) -> list[Condition]:
    planned, models = context.protocol.conditions, context.protocol.models
    return [condition for condition in planned if models[condition.model].vectors != "none"]


def suite(context: Context) -> Suite:
    rules = {
        str(condition): context.protocol.models[condition.model].probabilities
        for condition in conditions(context)
    }
    suite = Suite("probabilities", GATE.statement, FACTS)
    suite.covers(PRESENT, "Each condition with probabilities has a row.", "condition", list(rules))
    suite.between(PRESENT, "Each condition has a valid vector.", "valid_vectors", 1, None)
    strict = [name for name, rule in rules.items() if rule.invalid == "fail"]
    says = "Unless the protocol excludes them, no answer has an invalid vector."
    suite.between(VALID, says, "invalid_answers", 0, 0, condition=strict)
    limits = {name: rule.max_invalid_share for name, rule in rules.items()}
    for most in sorted({limit for limit in limits.values() if limit is not None and limit < 1}):
        says = f"At most a share of {most:g} of the vectors is invalid."
        only = [name for name, limit in limits.items() if limit == most]
        suite.between(SHARE, says, "invalid_share", 0, most, condition=only)
    return suite


def inspect(context: Context, inspection: Inspection) -> None:
    def explain(rule: Rule, row: Row) -> Check:
        item, condition = row["condition"], Condition(*row["condition"].split("/"))
        keys = "unit, run" if context.protocol.runs(condition) else "unit"
        columns = f"{keys}, vector_problem, probabilities, confidence"
        sql = f"SELECT {columns} FROM {rows_of(condition)} WHERE NOT probabilities_valid"
        if rule is VALID:
            return inspection.listing(rule, item, f"{sql} AND ({SILENT}) IS NOT TRUE")
        if rule is PRESENT:
            return Check(rule, item, "valid vectors", None)
        most = context.protocol.models[condition.model].probabilities.max_invalid_share
        invalid, total = _tally(context, **condition._asdict())
        found = f"{invalid:,} of {total:,}"
        return Check(rule, item, f"at most {most:g}", found, sql=sql, count=invalid)

    inspection.expect(suite(context), explain)
    for condition in conditions(context):
        _inspect_rawness(context, inspection, condition)
        misread.inspect_columns(context, inspection, condition)
    for name in dict.fromkeys(condition.model for condition in conditions(context)):
        rule = context.protocol.models[name].probabilities
        invalid, total = _tally(context, model=name)
        inspection.examined += total
        if rule.invalid == "exclude":
            note = "Invalid vectors are left out of probability metrics only: {}."
            if context.protocol.scoring.choice == "argmax":
                note += " They have no argmax, which this study scores, and so count as unanswered."
            if rule.max_invalid_share == 1:
                note += " No `max_invalid_share` limits that."
            inspection.note(note, about=f"{invalid:,} of {total:,} for {name}")


def _tally(context: Context, **columns: str) -> tuple[int, int]:
    """How many of the matching decisions have an invalid vector, and how many match."""
    [(invalid, total)] = context.warehouse.db.execute(
        "SELECT count(*) FILTER (NOT probabilities_valid), count(*) FROM evidence.decisions "
        f"WHERE {matching(**columns)}"
    ).fetchall()
    return invalid, total


def _inspect_rawness(context: Context, inspection: Inspection, condition: Condition) -> None:
    for replay in context.replays.get(condition, []):
        if replay.parsed and replay.decision:
            raw, stored = replay.parsed["probabilities"], replay.decision["probabilities"]
            if not same_vector(raw, stored):
                unit = context.ids.shown("unit", replay.exchange["unit"], condition.dataset)
                inspection.require(RAW, f"{condition} {unit}", str(raw), False, stored)


FAULTS = Alterations()


def _strict_stage(copy: Copy, vectors: str) -> Stage:
    """The decisions of a model whose protocol excludes no invalid vector."""
    return copy.stage(
        "decisions",
        lambda model: model.vectors == vectors and model.probabilities.invalid == "fail",
    )


def _edit_vector(copy: Copy, change: Callable[[list[float]], object]) -> None:
    stage = _strict_stage(copy, "full")
    copy.edit(
        stage, "decisions", lambda row: {"probabilities": change(row["probabilities"])}, ANSWERED
    )


@FAULTS.add
def impossible_confidence(copy: Copy) -> None:
    """a confidence of 1.5."""
    copy.edit(_strict_stage(copy, "top"), "decisions", lambda _: {"confidence": 1.5}, ANSWERED)


@FAULTS.add
def renormalised(copy: Copy) -> None:
    """a renormalised vector."""
    candidates = []
    for condition, stage in copy.workspace.plan.decisions.items():
        if not copy.workspace.protocol.models[condition.model].billing:
            continue
        for row in copy.read(stage, "decisions").to_pylist():
            vector = row["probabilities"]
            if vector and None not in vector and 1e-6 < abs(sum(vector) - 1) < 0.5:
                candidates.append((stage, row["unit"], vector))
    stage, unit, vector = need(candidates)[0]
    repaired = [value / sum(vector) for value in vector]
    copy.edit(stage, "decisions", lambda _: {"probabilities": repaired}, copy.of_unit(unit))


FAULTS.call(
    "a probability of 1.5", _edit_vector, lambda vector: [1.5, -0.5, *[0.0] * (len(vector) - 2)]
)
FAULTS.call("a vector of NaN", _edit_vector, lambda vector: [float("nan")] * len(vector))
FAULTS.call(
    "a vector that sums to 0.8", _edit_vector, lambda vector: [0.8 * value for value in vector]
)
FAULTS.call(
    "a vector that lacks a label",
    _edit_vector,
    lambda vector: [None, 1.0, *[0.0] * (len(vector) - 2)],
)
FAULTS.call("a deleted vector", _edit_vector, lambda _: None)
FAULTS.call(
    "nearly every vector invalid, and excluded",
    with_log,
    {"probability": "mostly_nan"},
    probabilities={"invalid": "exclude"},
)

GATE = Gate(
    "Each vector's validity follows from the protocol's rule. Invalid ones fail or, where the "
    "protocol says so, are counted and left out. None was repaired.",
    "vectors",
    inspect,
    [*FAULTS, *misread.COLUMN_FAULTS],
    conditions,
    reads_scores=False,
)
