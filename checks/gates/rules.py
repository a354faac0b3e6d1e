"""The protocol's own rules: SQL, thresholds, expectations and plug-ins."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.drill.planting import PLANTED, amend_with
from studylock.checks.findings import FIX_OR_AMEND, Check, Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import frame_rules, regressions, thresholds, waivers
from studylock.checks.gates.weakening.rules import looser_than_before
from studylock.checks.idle_terms import backwards_rules
from studylock.checks.inspection import Inspection
from studylock.checks.vetting import plug_in_gate
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import compared
from studylock.pipeline.scores.targets import NoSuchNumber, sources
from studylock.specs import analyses
from studylock.specs.errors import InputError, Place
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse import sandbox
from studylock.warehouse.vacuity import Query

COULD_FAIL = (
    "Fix its names, or record the values. To leave rows out on purpose, amend the rule with "
    "`model`, or with a test such as IS NOT NULL."
)


def inspect(context: Context, inspection: Inspection) -> None:
    for name in context.protocol.rules:
        for conditions, checks in judged(context, inspection, name):
            if all(check.holds for check in checks):
                inspection.checks += checks
                continue
            context.broken.setdefault(name, set()).update(conditions)
            inspection.checks += waivers.applied(context, inspection, name, conditions, checks)
        inspection.examined += 1
    for name, problem in backwards_rules(context.protocol):
        inspection.note(f"{name}: {problem}.", context.workspace.document.place("rules", name))
    for looser in looser_than_before(context.workspace.lock):
        inspection.note(looser, context.workspace.document.place("rules"))


def judged(
    context: Context, inspection: Inspection, name: str
) -> Iterator[tuple[list[Condition], list[Check]]]:
    """A rule's checks, by the conditions that they rest on. `inspection` gets only the notes."""
    spec, place = context.protocol.rules[name], context.workspace.document.place("rules", name)
    try:
        for conditions, numbers in parts_of_rule(context.protocol, spec):
            own = replace(inspection, checks=[], examined=0)
            KINDS[spec.kind](context, own, name, spec, place, *numbers)
            if not own.checks:
                idle = Rule(name, "A rule must check something.", FIX_OR_AMEND)
                own.compare(idle, name, "a check", None)
            inspection.examined += own.examined
            yield conditions, own.checks
    except (InputError, NoSuchNumber) as error:
        raise InputError(f"{place}: rules.{name}: {error}") from None


def parts_of_rule(
    protocol: Protocol, spec: analyses.OwnRule
) -> list[tuple[list[Condition], list[Pair]]]:
    """A threshold is judged number by number, and any other rule on all of its conditions."""
    if isinstance(spec, analyses.ThresholdRule):
        return [(_sources(protocol, pair), [pair]) for pair in compared(protocol, spec)]
    conditions = protocol.conditions
    for key, names in spec.only.items() if isinstance(spec, analyses.RowRule) else ():
        conditions = [condition for condition in conditions if getattr(condition, key) in names]
    return [(conditions, [])]


def _sources(protocol: Protocol, pair: Pair) -> list[Condition]:
    """A fact about a dataset is taken to rest on all of its conditions."""
    return [
        condition
        for side in pair.sides
        for condition in sources(protocol, side.condition)
        or (other for other in protocol.conditions if other.dataset == side.condition.dataset)
    ]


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


def _gate(
    context: Context, inspection: Inspection, name: str, spec: analyses.GateRule, place: Place
) -> None:
    plug_in_gate(spec)(context, inspection)


KINDS: dict[str, Any] = {
    "sql": _sql,
    "threshold": thresholds.inspect,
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
    [*FAULTS, *regressions.FAULTS, *waivers.FAULTS],
    lambda context: context.protocol.rules,
)
