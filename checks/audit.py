"""Running every gate. A report can be made only from the `Passed` that this module hands out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import final

from studylock.checks.claims.outcome import Outcome
from studylock.checks.context import Context
from studylock.checks.findings import Check, Finding, GateResult, Rule
from studylock.checks.gate import Gate, built_in_gates
from studylock.checks.inspection import Inspection
from studylock.checks.suites import Validation
from studylock.specs.errors import SHOWN_ROWS, InputError
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import matching

# Only an audited warehouse has these, so that an empty `findings` never stands for no audit.
TABLES = """CREATE SCHEMA facts;
    -- A row for each comparison that a gate made.
    CREATE TABLE checks (gate TEXT, rule TEXT, item TEXT, expected TEXT, found TEXT, holds BOOLEAN);
    -- A row for each finding, and gate that does not block.
    CREATE TABLE findings (
        gate TEXT, status TEXT, message TEXT, rule TEXT, count BIGINT, sql TEXT, next_step TEXT)"""
RAN = Rule("ran", "A gate must run to its end.")
_KEY = object()


@dataclass(frozen=True)
class Audit:
    study: str
    title: str
    simulated: bool
    gates: list[GateResult]
    outcomes: list[Outcome] = field(repr=False)
    decisions: dict[str, int]
    """The number of decisions of each provenance."""
    validations: list[Validation] = field(repr=False)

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


def run_gates(context: Context, lenient: bool = False) -> tuple[Audit, Passed | None]:
    """`lenient` reports a bad rule or claim as its gate's error, where an audit would raise."""
    warehouse, results, validations = context.warehouse, [], []
    warehouse.db.execute(TABLES)
    crash = context.publish_scores()
    for name, gate in built_in_gates().items():
        result, inspection = _outcome(name, gate, context, crash, lenient)
        results.append(result)
        validations += inspection.validations
        checks = (vars(check) | {"rule": check.rule.name} for check in inspection.checks)
        warehouse.publish("checks", (row | {"gate": name} for row in checks))
    warehouse.publish("findings", (row for result in results for row in _finding_rows(result)))
    counts = "SELECT provenance, count(*) AS n FROM evidence.decisions GROUP BY 1 ORDER BY 1"
    decisions = {str(row["provenance"]): row["n"] for row in warehouse.rows(counts)}
    simulated = context.folder.rehearsal or "simulated" in decisions
    name, title = context.folder.name, context.protocol.title
    audit = Audit(name, title, simulated, results, context.outcomes, decisions, validations)
    return audit, Passed(_KEY, audit, context) if audit.passed else None


def fails_alone(name: str, context: Context) -> bool:
    """Whether one gate fails with no other run. That is for the drill, and can pass no audit."""
    gate = built_in_gates()[name]
    context.warehouse.db.execute(TABLES)
    crash = context.publish_scores() if gate.reads_scores else None
    return _outcome(name, gate, context, crash, lenient=True)[0].status == "fail"


def _outcome(
    name: str, gate: Gate, context: Context, crash: Exception | None, lenient: bool
) -> tuple[GateResult, Inspection]:
    """`crash` is what stopped the scoring, if anything did."""
    inspection = Inspection(context.warehouse, context.ids)
    result = GateResult(name, gate.statement, "not_applicable", 0, gate.noun, [], [])
    try:
        if gate.applies(context):
            result = _run(gate, context, inspection, result)
        if crash and name == "evidence" and not result.blocks:  # no finding explains it
            raise crash
    except Exception as error:
        if isinstance(error, InputError) and not lenient:
            raise
        message = f"The gate could not run: {type(error).__name__}: {error}"
        result = replace(result, status="error", findings=[Finding(name, "error", message)])
        inspection.checks.append(Check(RAN, name, "an outcome", message, holds=False))
    return result, inspection


def _run(gate: Gate, context: Context, inspection: Inspection, blank: GateResult) -> GateResult:
    gate.inspect(context, inspection)
    name, failed = blank.gate, [check for check in inspection.checks if not check.holds]
    findings = list(_findings(name, failed))
    if not findings and not (inspection.checks and inspection.examined):
        step = "Record the missing evidence; the evidence gate lists it."
        findings = [Finding(name, "fail", f"There were no {gate.noun} to examine.", next_step=step)]
    notes = [
        Finding(name, "note", message, rule, place=place)
        for message, place, rule in inspection.notes
    ]
    return replace(
        blank,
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
        wanted, got = rule.sides
        lines = [
            f"{check.item}: {wanted} {check.expected}, {got} {check.found or 'nothing'}"
            for check in checks
        ]
        where = matching(gate=gate, rule=rule.name)
        yield Finding(
            gate,
            "fail",
            f"{first.item}: {rule.statement}" if first.rows else rule.statement,
            rule.name,
            sum(check.count for check in checks),
            list(first.rows) or (lines if rule.lists_all else lines[:SHOWN_ROWS]),
            first.sql or f"SELECT * FROM checks WHERE {where} AND NOT holds",
            rule.next_step,
            first.place,
        )


def _finding_rows(result: GateResult) -> Iterator[Row]:
    if not result.blocks:
        message = f"examined {result.tally}" if result.examined else "nothing to do"
        row = {"gate": result.gate, "status": result.status, "count": result.examined}
        yield row | {"message": message}
    for finding in result.findings:
        yield vars(finding) | {"message": "; ".join([finding.message.rstrip("."), *finding.rows])}
