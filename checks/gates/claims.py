"""Printed numbers are what the evidence gives."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement
from shlex import quote

from studylock.checks.claims.arithmetic import contradictions
from studylock.checks.claims.outcome import Outcome
from studylock.checks.context import Context
from studylock.checks.drill import manuscript_faults
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.drill.planting import PLANTED, add_claim, amend_with, append
from studylock.checks.findings import Check, Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import manuscripts
from studylock.checks.inspection import Inspection
from studylock.checks.scored import Scored
from studylock.checks.suites import STATED, Suite
from studylock.pipeline.scores.status import ORDER
from studylock.warehouse.database import Row

MAPPED = Rule(
    "mapped",
    "Each claim must map to exactly one piece of evidence.",
    "Add or fix the keys that tell which.",
)
HOLDS = Rule(
    "holds", "The recomputed value must round to the printed one.", sides=("printed", "recomputed")
)
STATUS = Rule(
    "status",
    "A number must not be presented as stronger than its analysis is.",
    "Say what it is in the text, and in the claim.",
)
LISTED = Rule("listed", "Each printed number must be judged once.", "Give each claim its own id.")
ARITHMETIC = Rule(
    "arithmetic",
    "Printed numbers must be possible, and agree with each other.",
    "Fix the printed number.",
)
COLUMNS = """id TEXT, position INTEGER, blocking BOOLEAN, artifacts INTEGER,
    lowest DOUBLE, recomputed DOUBLE, highest DOUBLE, deviations INTEGER,
    stated_n BIGINT, n BIGINT, stated_status TEXT, status TEXT, missing BIGINT"""


def facts(context: Context, outcome: Outcome) -> Iterator[Row]:
    """A row for each number that a claim prints, or for each gap that a comparison is about."""
    claim = outcome.stated.claim
    # Simulated rows say nothing about a claim, and an unmapped claim already fails MAPPED.
    blocking = outcome.stated.blocking and not (context.folder.rehearsal or outcome.unmapped)
    for position, (lowest, value, highest) in enumerate(context.judge.spans(outcome), 1):
        yield {
            "id": claim.id,
            "position": position,
            "blocking": blocking,
            "artifacts": outcome.artifacts,
            "lowest": lowest,
            "recomputed": value,
            "highest": highest,
            "deviations": outcome.deviations,
            "stated_n": claim.n,
            "n": outcome.score.n,
            "stated_status": claim.status if blocking else None,
            "status": outcome.status,
            "missing": outcome.score.missing,
        }


def suite(context: Context, rows: list[Row]) -> Suite:
    suite = Suite("claims", GATE.statement, "FROM facts.printed_numbers", in_order=True)
    ids = [stated.claim.id for stated in context.claims.claims]
    suite.covers(LISTED, "Each claim of the claims files has its rows.", "id", ids)
    suite.unique(LISTED, "No two printed numbers share an id and a position.", "id", "position")
    suite.between(MAPPED, "Each claim names exactly one artifact.", "artifacts", 1, 1)
    if not (judged := [row for row in rows if row["blocking"]]):
        return suite
    suite.rows(LISTED, "Each number that must hold is marked so.", len(judged), blocking=True)
    says = "The recomputed value is not below what the printed digits allow."
    suite.at_least(HOLDS, says, "recomputed", "lowest", blocking=True)
    says = "The recomputed value is not above what the printed digits allow."
    suite.at_least(HOLDS, says, "highest", "recomputed", blocking=True)
    if any(stated.published and stated.blocking for stated in context.claims.claims):
        says = "No deviation changes what a published number rests on."
        suite.between(HOLDS, says, "deviations", 0, 0, blocking=True)
    says = "Unless its claim states `n`, a number leaves out only what the protocol lets it."
    without_n = list(dict.fromkeys(row["id"] for row in judged if not row["stated_n"]))
    suite.between(HOLDS, says, "missing", 0, 0, id=without_n)
    if any(row["stated_n"] for row in judged):
        says = "A number rests on as many decisions as its claim states."
        suite.equal(HOLDS, says, "n", "stated_n", blocking=True, stated_n=STATED)
    if any(row["stated_status"] for row in judged):
        unstated = [(status, None) for status in (*ORDER, None)]
        allowed = [*combinations_with_replacement(ORDER, 2), *unstated]
        says = "No number is weaker than its claim presents it."
        suite.paired(STATUS, says, "status", "stated_status", allowed)
    return suite


def inspect(context: Context, inspection: Inspection) -> None:
    context.publish_claims()
    outcomes = {outcome.stated.claim.id: outcome for outcome in context.outcomes}

    def explain(rule: Rule, row: Row) -> Check:
        name, outcome = row["id"], outcomes[row["id"]]
        place = outcome.stated.place
        if rule is MAPPED:
            return Check(rule, name, "one number", f"that {outcome.unmapped}", place=place)
        if rule is STATUS and outcome.status:
            return Check(rule, name, row["stated_status"], outcome.status, place=place)
        step = f"See why: studylock explain {context.folder.argument} {quote(name)}"
        step += f" (or, after a retrain: studylock update {context.folder.argument})"
        rule, place = replace(HOLDS, next_step=step), outcome.stated.number_at
        return Check(rule, name, outcome.printed, outcome.mismatch, place=place, sql=outcome.sql)

    if rows := [row for outcome in context.outcomes for row in facts(context, outcome)]:
        context.warehouse.publish("facts.printed_numbers", rows, COLUMNS)
        inspection.expect(suite(context, rows), explain)
    inspection.examined = len(outcomes)
    for name, outcome in outcomes.items():
        doubted = outcome.verdict in ("reproduced", "consistent") and outcome.score.interval_problem
        if doubted and outcome.stated.blocking:
            inspection.note(f"{name}: {outcome.detail}.", outcome.stated.place)

    problems = contradictions(context.protocol, context.judge.reference, context.outcomes)
    for stated, problem in problems:
        name, place = stated.claim.id, stated.number_at
        if stated.published:
            inspection.note(f"The source contradicts itself. {name}: {problem}", place)
        else:
            inspection.compare(ARITHMETIC, name, "no contradiction", f"that {problem}", place=place)
    manuscripts.inspect(context, inspection)


FAULTS = Alterations()


def _claim_on_log(copy: Copy, **keys: object) -> None:
    append(copy, "claims", {"id": PLANTED, "dataset": PLANTED, **keys})


@FAULTS.add
def ambiguous(copy: Copy) -> None:
    """a claim that fits several models."""
    need(len(copy.workspace.protocol.conditions) > 1)
    add_claim(copy, judged=False, dataset=None, model=None, representation=None)


@FAULTS.add
def laundered(copy: Copy) -> None:
    """an analysis added after its evidence, claimed as confirmatory."""
    scoring = {"variants": {PLANTED: {"metric": copy.metric}}}
    analysis = {"kind": "scores", "status": "confirmatory", "metrics": PLANTED}
    amend_with(copy, {"scoring": scoring, "analyses": {PLANTED: analysis}})
    add_claim(copy, metric=PLANTED, status="confirmatory")


@FAULTS.add
def easy_part(copy: Copy) -> None:
    """a log's easy rows added as a dataset, and claimed as confirmatory."""
    with_log(copy, {}, where={"part": "1"})
    _claim_on_log(copy, metric="accuracy", printed="100%", status="confirmatory")


@FAULTS.add
def few_answered(copy: Copy) -> None:
    """a perfect AUC on the tenth of the rows that were answered."""
    answered = ["1,1,0.2", "2,2,0.8"] * 3
    with_log(copy, {"probability": "p"}, lines=["truth,choice,p", *answered, *["1,,", "2,,"] * 27])
    _claim_on_log(copy, metric="roc_auc", printed="1.000")


@FAULTS.add
def saturated(copy: Copy) -> None:
    """an AUC of probabilities that a softmax rounded to 1."""
    lines = ["truth,choice,logit", *["2,2,55", "2,2,56", "1,2,45", "1,1,-50"] * 10]
    with_log(copy, {"logits": "logit"}, lines=lines)
    _claim_on_log(copy, metric="roc_auc", printed="0.750")


@FAULTS.add
def pooled_as_worst(copy: Copy) -> None:
    """the pooled score of two slices, claimed as their lowest."""
    with_log(copy, {"attributes": "part"})
    slices = {"part": ["0", "1"]}
    _claim_on_log(copy, metric="accuracy", where=slices, across="min", printed="0.80")


@FAULTS.add
def score_in_points(copy: Copy) -> None:
    """a score printed in points, as a difference is."""
    with_log(copy, {})
    _claim_on_log(copy, metric="accuracy", printed="80.0 pp")


@FAULTS.add
def late_slice(copy: Copy) -> None:
    """a slice added after the fact, and claimed as confirmatory."""
    conditions, attributes = copy.workspace.protocol.conditions, copy.workspace.protocol.attributes
    condition = need([condition for condition in conditions if attributes[condition.dataset]])[0]
    attribute = attributes[condition.dataset][0]
    with Scored.open(replace(copy.folder, stamps={})) as scored:
        values = scored.scorer.samples.slices.values(condition.dataset, attribute)
    value = next(iter(values.values()))
    keys = {"dataset": condition.dataset, "where": {attribute: [value]}}
    analysis = {"kind": "scores", "status": "confirmatory", "metrics": "decisions", **keys}
    amend_with(copy, {"analyses": {PLANTED: analysis}})
    claim = {"id": PLANTED, **condition._asdict(), **keys, "metric": "decisions", "printed": "> 0"}
    append(copy, "claims", claim | {"status": "confirmatory"})


FAULTS.call("a claim with its last digit edited", add_claim, 0.0002)
FAULTS.call("a stale claim", add_claim, 0.03)
FAULTS.call("a claim with another n", add_claim, n=10**9)
FAULTS.call("a claim over no rows", add_claim, subject=PLANTED)

GATE = Gate(
    "Every claim maps to exactly one piece of evidence, and each one that blocks holds.",
    "claims",
    inspect,
    [*FAULTS, *manuscript_faults.FAULTS],
    lambda context: context.written.claims or context.written.manuscripts or context.written.tables,
)
