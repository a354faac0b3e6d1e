from studylock.checks.context import Context, rows_of
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.pipeline.asking.replay import same_vector
from studylock.pipeline.scoring.targets import Target, fused
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import matching

VALID = Rule(
    "valid",
    "Each probability vector must have every label once, lie in [0, 1] and sum to 1.",
    "Mend the source, or amend the model's `probabilities`: a wider `tolerance`, or `invalid: exclude`.",
)
SHARE = Rule(
    "invalid_share",
    "The share of invalid vectors must not pass `max_invalid_share`.",
    "Mend the source, or amend the limit.",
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
    for condition in conditions(context):
        rule, item = context.protocol.models[condition.model].probabilities, str(condition)
        [counts] = context.warehouse.rows(
            f"SELECT count(*) AS total, count(*) FILTER (probabilities_valid) AS valid FROM {rows_of(condition)}"
        )
        total, invalid = counts["total"], counts["total"] - counts["valid"]
        inspection.examined += total
        inspection.compare(
            PRESENT, item, "valid vectors", "valid vectors" if counts["valid"] else None
        )
        listed = f"""SELECT unit, vector_problem, probabilities, confidence FROM decisions
            WHERE {matching(**condition._asdict())} AND probabilities_valid IS NOT TRUE"""
        if rule.invalid == "fail":
            # A unit with no answer has no vector to judge. It already counts as wrong.
            silent = "status IN ('missing', 'failed', 'refused') AND vector_problem = 'absent'"
            inspection.forbid(VALID, item, f"{listed} AND ({silent}) IS NOT TRUE")
        if invalid and rule.invalid == "exclude":
            inspection.note(
                f"{item}: {invalid:,} of {total:,} vectors are invalid, and left out of probability metrics only."
            )
        if rule.max_invalid_share is not None and total:
            within = f"at most {rule.max_invalid_share:g}"
            found = (
                within if invalid / total <= rule.max_invalid_share else f"{invalid:,} of {total:,}"
            )
            inspection.compare(
                SHARE, item, within, found, sql=" ".join(listed.split()), count=invalid
            )
        elif rule.invalid == "exclude":
            inspection.note(
                f"{condition.model} freezes no `max_invalid_share`, so any number of vectors may be left out."
            )
        for each in context.replays.get(condition, []):
            if (
                each.said
                and each.decision
                and not same_vector(each.said["probabilities"], each.decision["probabilities"])
            ):
                inspection.compare(
                    RAW,
                    f"{item} {each.exchange['unit']}",
                    each.said["probabilities"],
                    each.decision["probabilities"],
                )

    samples = context.scorer.samples
    for condition in fused(context.protocol):
        for weight, side in zip((0.0, 1.0), samples.fusion_inputs(condition), strict=True):
            mixed = samples.of(Target(condition, "accuracy", "complete_cases", weight=weight))
            differing = int((mixed.choice != side.argmax).sum())
            inspection.compare(
                ENDPOINTS,
                f"{condition} at weight {weight:g}",
                "0 other choices",
                f"{differing} other choices",
            )


GATE = Gate(
    "probabilities",
    "Each vector's validity follows from the protocol's rule. Invalid ones fail or, where the protocol "
    "says so, are counted and left out. None was repaired.",
    "vectors",
    inspect,
    conditions,
)
