"""Probabilities are valid, or counted as invalid, and raw."""

from collections import Counter

from studylock.checks.context import Context, rows_of
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.checks.gates.misread import inspect_columns
from studylock.pipeline.asking.replay import same_vector
from studylock.pipeline.scoring.targets import Target
from studylock.specs.protocol import Condition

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
ENDPOINTS = Rule(
    "fusion_endpoints",
    "A fusion at weight 0 or 1 must choose as its base or its other's argmax does.",
)


def conditions(context: Context) -> list[Condition]:
    protocol = context.protocol
    return [each for each in protocol.conditions if protocol.models[each.model].vectors != "none"]


def inspect(context: Context, inspection: Inspection) -> None:
    invalid, total = Counter[str](), Counter[str]()
    for condition in conditions(context):
        counts = _inspect_validity(context, inspection, condition)
        invalid[condition.model] += counts[0]
        total[condition.model] += counts[1]
        _inspect_rawness(context, inspection, condition)
        inspect_columns(context, inspection, condition)
    inspection.examined = total.total()
    for name in total:
        rule = context.protocol.models[name].probabilities
        if rule.invalid == "exclude":
            inspection.note(
                f"{name}: {invalid[name]:,} of {total[name]:,} vectors are invalid, and left out "
                "of probability metrics only."
                + " No `max_invalid_share` limits that."
                * (rule.max_invalid_share == 1)
            )
    for condition in context.protocol.fused:
        _inspect_endpoints(context, inspection, condition)


def _inspect_validity(
    context: Context, inspection: Inspection, condition: Condition
) -> tuple[int, int]:
    """Returns the invalid vectors and all of them."""
    rule, item = context.protocol.models[condition.model].probabilities, str(condition)
    [(valid, total)] = context.warehouse.db.execute(
        f"SELECT count(*) FILTER (probabilities_valid), count(*) FROM {rows_of(condition)}"
    ).fetchall()
    invalid = total - valid
    inspection.require(PRESENT, item, "valid vectors", valid)
    listed = (
        f"SELECT unit, vector_problem, probabilities, confidence FROM {rows_of(condition)} "
        "AND probabilities_valid IS NOT TRUE"
    )
    if rule.invalid == "fail":
        # A unit with no answer has no vector to judge. It already counts as wrong.
        silent = "status IN ('missing', 'failed', 'refused') AND vector_problem = 'absent'"
        inspection.forbid(VALID, item, f"{listed} AND ({silent}) IS NOT TRUE")
    if (most := rule.max_invalid_share) is not None and total:
        found = f"{invalid:,} of {total:,}"
        inspection.require(
            SHARE,
            item,
            f"at most {most:g}",
            invalid / total <= most,
            found,
            sql=listed,
            count=invalid,
        )
    return invalid, total


def _inspect_rawness(context: Context, inspection: Inspection, condition: Condition) -> None:
    for each in context.replays.get(condition, []):
        if each.said and each.decision:
            raw, stored = each.said["probabilities"], each.decision["probabilities"]
            if not same_vector(raw, stored):
                unit = context.ids.shown("unit", each.exchange["unit"], condition.dataset)
                inspection.compare(RAW, f"{condition} {unit}", raw, stored)


def _inspect_endpoints(context: Context, inspection: Inspection, fusion: Condition) -> None:
    samples = context.scorer.samples
    for weight, side in zip((0.0, 1.0), samples.fusion_inputs(fusion), strict=True):
        mixed = samples.of(Target(fusion, "accuracy", "complete_cases", weight=weight))
        differing = int((mixed.choice != side.argmax).sum())
        inspection.compare(
            ENDPOINTS, f"other choices of {fusion} at weight {weight:g}", 0, differing
        )


GATE = Gate(
    "probabilities",
    "Each vector's validity follows from the protocol's rule. Invalid ones fail or, where the "
    "protocol "
    "says so, are counted and left out. None was repaired.",
    "vectors",
    inspect,
    conditions,
)
