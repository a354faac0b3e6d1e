"""The protocol's own rules: SQL, thresholds, expectations and plug-ins."""

from typing import Any

from studylock.checks.claims.queries import shown
from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_logs import with_log, with_tracked_log
from studylock.checks.drill.planting import PLANTED, amend_with
from studylock.checks.findings import FIX_OR_AMEND, Check, Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import frame_rules, regressions
from studylock.checks.inspection import Inspection
from studylock.checks.vetting import plug_in_gate
from studylock.pipeline.scores.planned import compared
from studylock.pipeline.scores.targets import NoSuchNumber
from studylock.pipeline.scores.thresholds import check_threshold
from studylock.pipeline.study.runner import RunOptions
from studylock.pipeline.study.running import run
from studylock.specs import analyses
from studylock.specs.errors import InputError, Place
from studylock.warehouse import sandbox
from studylock.warehouse.vacuity import Query

COULD_FAIL = (
    "Fix its names, or record the values. To leave rows out on purpose, amend the rule with "
    "`model`, or with a test such as IS NOT NULL."
)


def inspect(context: Context, inspection: Inspection) -> None:
    for name, spec in context.protocol.rules.items():
        place = context.workspace.document.place("rules", name)
        before = len(inspection.checks)
        try:
            KINDS[spec.kind](context, inspection, name, spec, place)
        except (InputError, NoSuchNumber) as error:
            raise InputError(f"{place}: rules.{name}: {error}") from None
        if len(inspection.checks) == before:
            inspection.compare(
                Rule(name, "A rule must check something.", FIX_OR_AMEND), name, "a check", None
            )
        inspection.examined += 1


def _sql(
    context: Context, inspection: Inspection, name: str, spec: analyses.SqlRule, place: Place
) -> None:
    warehouse = context.warehouse
    with sandbox.limited(warehouse.db):
        query = Query(warehouse, context.protocol, spec.query, spec.only)
        rule = Rule(name, "The rule's SQL must return no rows.", FIX_OR_AMEND)
        check = inspection.listing(rule, name, query.sql, place)
        inspection.checks.append(check)
        if not check.holds:
            return
        idle = query.emptiness_problem()
        if not (idle or context.folder.rehearsal):  # gaps in simulated rows mean nothing
            idle = query.gap_problem(lambda sql: bool(warehouse.rows(f"FROM ({sql}\n) LIMIT 1")))
    rule = Rule(name, "A rule must be able to fail, on values that are there.", COULD_FAIL)
    inspection.require(rule, name, "a rule that could fail", not idle, f"that {idle}", place=place)


def _threshold(
    context: Context, inspection: Inspection, name: str, spec: analyses.ThresholdRule, place: Place
) -> None:
    limits = {"at least": spec.at_least, "at most": spec.at_most}
    wanted = " and ".join(
        f"{words} {limit:g}" for words, limit in limits.items() if limit is not None
    )
    bound = "estimate" if spec.bound == "estimate" else f"{spec.bound} bound"
    rule = Rule(name, f"The {spec.spread or bound} must be {wanted}.", FIX_OR_AMEND)
    for planned in compared(context.protocol, spec):
        try:
            pairs = list(context.scorer.samples.slices.each_slice(planned))
        except NoSuchNumber as error:
            inspection.require(rule, name, "a value", False, f"that {error}", place=place)
            continue
        for pair in pairs:
            check = Check(rule, str(shown(context.ids, pair)), wanted, None, place=place)
            if pair.is_over_time:
                regressions.inspect(context, inspection, spec, pair, check)
                continue
            result = check_threshold(context.scorer, spec, pair)
            if context.folder.rehearsal:  # simulated scores say nothing about a threshold
                has_value = result.value is not None or result.score.interval_problem
                inspection.require(rule, check.item, "a value", has_value, place=place)
            else:
                inspection.require(rule, check.item, wanted, result.holds, result, place=place)


def _gate(
    context: Context, inspection: Inspection, name: str, spec: analyses.GateRule, place: Place
) -> None:
    plug_in_gate(spec)(context, inspection)


KINDS: dict[str, Any] = {
    "sql": _sql,
    "threshold": _threshold,
    "expectation": frame_rules.check_expectation,
    "schema": frame_rules.check_schema,
    "gate": _gate,
}
FAULTS = Alterations()


@FAULTS.add
def broken_rule(copy: Copy) -> None:
    """decisions that break one of the protocol's own rules."""
    query = "SELECT unit FROM decisions WHERE in_benchmark"
    amend_with(copy, {"rules": {PLANTED: {"kind": "sql", "query": query}}})


@FAULTS.add
def misspelt_rule(copy: Copy) -> None:
    """a rule about a model that is not there."""
    query = f"FROM decisions WHERE model = '{PLANTED}' AND NOT correct"
    amend_with(copy, {"rules": {PLANTED: {"kind": "sql", "query": query}}})


@FAULTS.add
def perfect_on_few(copy: Copy) -> None:
    """a rule on the bound of a perfect score."""
    rule = {"kind": "threshold", "metric": "accuracy", "bound": "low", "at_least": 0.999}
    with_log(copy, {}, rule, where={"part": "1"})


@FAULTS.add
def worse_version(copy: Copy) -> None:
    """a version of a tracked log that is worse than the previous one."""
    rule = {"kind": "threshold", "metric": "accuracy", "minus": {"version": "previous"}}
    with_tracked_log(copy, "1,2", rule | {"at_least": 0})
    run(copy.folder, RunOptions(datasets=[PLANTED]))


@FAULTS.add
def three_subjects(copy: Copy) -> None:
    """a rule on an interval of three subjects."""
    rule = {"kind": "threshold", "metric": "accuracy", "bound": "low", "at_least": 0}
    with_log(copy, {"subject": "three"}, rule)


@FAULTS.add
def lucky_runs(copy: Copy) -> None:
    """a rule on a gain that lies within the luck of two runs."""
    need(copy.workspace.protocol.scoring.runs == "random", "its `scoring.runs` are fixed")
    lines = ["run,part,truth,choice"]
    for run_name, errors in ("1", (2, 100)), ("2", (20, 4)):
        for part, wrong in enumerate(errors):
            for row in range(200):
                truth = row % 2 + 1
                choice = 3 - truth if row < wrong else truth
                lines.append(f"{run_name},{part},{truth},{choice}")
    sides = {"where": {"part": "0"}, "minus": {"where": {"part": "1"}}}
    rule = {"kind": "threshold", "metric": "accuracy", "bound": "low", "at_least": 0, **sides}
    with_log(copy, {"run": "run", "attributes": "part"}, rule, lines, runs=["1", "2"])


FAULTS.call(
    "a rule on a cost that one row has",
    with_log,
    {"cost_usd": "cost"},
    {"kind": "threshold", "metric": "cost_usd", "at_most": 1},
)
FAULTS.call(
    "a rule on a latency that was not logged",
    with_log,
    {},
    {"kind": "sql", "query": "FROM decisions WHERE latency_s > 5"},
)

GATE = Gate(
    "The protocol's own rules hold.",
    "rules",
    inspect,
    FAULTS,
    lambda context: context.protocol.rules,
)
