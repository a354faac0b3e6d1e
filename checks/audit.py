"""Running every gate. A report can be made only from the `Passed` that this module hands out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import final

from studylock.checks import forking
from studylock.checks.claims.verdicts import Outcome
from studylock.checks.context import Context
from studylock.checks.earlier_scores import earlier_scores
from studylock.checks.findings import SHOWN_ROWS, Check, Finding, Gate, GateResult, Inspection
from studylock.checks.gates import (
    benchmark,
    claims,
    evidence,
    folds,
    history,
    probabilities,
    protocol,
    reproduction,
    requests,
    rules,
)
from studylock.pipeline.scoring.results import Results
from studylock.specs.errors import InputError
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import matching

GATES = [
    each.GATE
    for each in (
        protocol,
        evidence,
        benchmark,
        folds,
        probabilities,
        reproduction,
        requests,
        claims,
        rules,
        history,
    )
]
_KEY = object()


@dataclass(frozen=True)
class Audit:
    study: str
    title: str
    simulated: bool
    gates: list[GateResult]
    outcomes: list[Outcome] = field(repr=False)
    decisions: dict[str, int]
    """How many there are of each provenance."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def exit_code(self) -> int:
        statuses = {gate.status for gate in self.gates}
        if "fail" in statuses:
            return 1
        return 0 if "pass" in statuses and "error" not in statuses else 3

    @property
    def findings(self) -> list[Finding]:
        return [finding for gate in self.gates for finding in gate.findings]


@final
class Passed:
    """Proof that every gate passed, with the warehouse that they passed on."""

    def __init__(self, key: object, audit: Audit, context: Context) -> None:
        if key is not _KEY or not audit.passed:
            raise TypeError("Only a passed audit can be made into a report.")
        self.audit, self.context = audit, context


def run_gates(
    context: Context, suite: forking.Suite = forking.here, lenient: bool = False
) -> tuple[Audit, Passed | None]:
    """`lenient` reports a bad rule or claim as its gate's error, where an audit would raise."""
    warehouse, results = context.warehouse, []
    crash = _publish_results(context)
    for gate in GATES:
        inspection = Inspection(warehouse, context.ids)
        try:
            results.append(
                _run(gate, context, inspection, suite, crash if gate.name == "evidence" else None)
            )
        except Exception as error:
            if isinstance(error, InputError) and not lenient:
                raise
            message = f"The gate could not run: {type(error).__name__}: {error}"
            findings = [Finding(gate.name, "error", message)]
            results.append(
                GateResult(gate.name, gate.statement, "error", 0, gate.noun, [], findings)
            )
        warehouse.publish(
            "checks",
            (
                {
                    "gate": gate.name,
                    "rule": c.rule.name,
                    "item": c.item,
                    "expected": c.expected,
                    "found": c.found,
                }
                for c in inspection.checks
            ),
        )
    outcomes = vars(context).get("outcomes", [])  # absent if the claims gate crashed
    warehouse.publish("claims", (outcome.row() for outcome in outcomes))
    warehouse.publish("findings", (row for result in results for row in _finding_rows(result)))
    counts = warehouse.rows(
        "SELECT provenance, count(*) AS n FROM evidence.decisions GROUP BY 1 ORDER BY 1"
    )
    decisions = {str(row["provenance"]): row["n"] for row in counts}
    simulated = context.folder.rehearsal or "simulated" in decisions
    audit = Audit(
        context.folder.name, context.protocol.title, simulated, results, outcomes, decisions
    )
    return audit, Passed(_KEY, audit, context) if audit.passed else None


def _publish_results(context: Context) -> Exception | None:
    try:
        Results(context.scorer, context.statuses, context.warehouse).publish()
        context.warehouse.publish("earlier_scores", earlier_scores(context))
    except InputError:
        raise
    except Exception as error:  # broken evidence can cause this, and the gates will say how
        return error
    return None


def _run(
    gate: Gate,
    context: Context,
    inspection: Inspection,
    suite: forking.Suite,
    crash: Exception | None,
) -> GateResult:
    result = GateResult(gate.name, gate.statement, "not_applicable", 0, gate.noun, [], [])
    if not gate.applies(context):
        return result
    gate.inspect(context, inspection)
    passed, failed = suite([(check.expected, check.found) for check in inspection.checks])
    if crash and passed:
        raise crash
    findings = list(_findings(gate.name, [inspection.checks[index] for index in failed]))
    if not findings and not (passed and inspection.examined):
        step = "Record the missing evidence; the evidence gate lists it."
        findings = [
            Finding(gate.name, "fail", f"There were no {gate.noun} to examine.", next_step=step)
        ]
    notes = [
        Finding(gate.name, "note", message, place=place) for message, place in inspection.notes
    ]
    return replace(
        result,
        status="fail" if findings else "pass",
        examined=inspection.examined,
        rules=list({check.rule.name: check.rule for check in inspection.checks}.values()),
        findings=findings + notes,
    )


def _findings(gate: str, failed: list[Check]) -> Iterator[Finding]:
    """A check with SQL or a place gets its own finding. The others share one for each rule."""
    groups = defaultdict(list)
    for index, check in enumerate(failed):
        groups[check.rule, index if check.sql or check.place else None].append(check)
    for (rule, _), checks in groups.items():
        first = checks[0]
        lines = [f"{c.item}: expected {c.expected}, found {c.found or 'nothing'}" for c in checks]
        where = matching(gate=gate, rule=rule.name)
        yield Finding(
            gate,
            "fail",
            f"{first.item}: {rule.statement}" if first.rows else rule.statement,
            rule.name,
            sum(check.count for check in checks),
            first.rows or (lines if rule is evidence.RECORDED else lines[:SHOWN_ROWS]),
            first.sql or f"SELECT * FROM checks WHERE {where} AND expected IS DISTINCT FROM found",
            rule.next_step,
            first.place,
        )


def _finding_rows(result: GateResult) -> Iterator[Row]:
    if not result.blocks:
        message = f"examined {result.tally}" if result.examined else "nothing to do"
        yield {
            "gate": result.gate,
            "status": result.status,
            "message": message,
            "count": result.examined,
        }
    for finding in result.findings:
        yield vars(finding) | {"message": "; ".join([finding.message.rstrip("."), *finding.rows])}
