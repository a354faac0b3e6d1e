"""The protocol's own rules: SQL, thresholds, expectations and plug-ins."""

from typing import Any

from studylock.checks.context import Context
from studylock.checks.findings import FIX_OR_AMEND, Gate, Inspection, Rule
from studylock.pipeline.scoring.targets import NoSuchNumber, counterpart, resolve
from studylock.specs import analyses
from studylock.specs.errors import InputError, Place
from studylock.specs.plugins import plugin
from studylock.warehouse import sandbox


def inspect(context: Context, inspection: Inspection) -> None:
    for name, spec in context.protocol.rules.items():
        place = context.workspace.study.document.place("rules", name)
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
    with sandbox.limited(context.warehouse.db):
        sandbox.parse(context.warehouse.db, spec.query)
        rule = Rule(name, "The rule's SQL must return no rows.", FIX_OR_AMEND)
        inspection.offenders(rule, name, spec.query.strip().rstrip(";"), place)


def _threshold(
    context: Context, inspection: Inspection, name: str, spec: analyses.ThresholdRule, place: Place
) -> None:
    limits = {"at least": spec.at_least, "at most": spec.at_most}
    wanted = " and ".join(
        f"{words} {limit:g}" for words, limit in limits.items() if limit is not None
    )
    rule = Rule(name, f"The {spec.bound} must be {wanted}.", FIX_OR_AMEND)
    for target in resolve(context.protocol, spec):
        minus = counterpart(context.protocol, target, spec.minus) if spec.minus else None
        value = getattr(context.scorer.score(target, minus, spec.bound != "estimate"), spec.bound)
        exact = None if value is None else round(value, 12)  # 0.9 - 0.8 is 0.1
        holds = (
            exact is not None
            and (spec.at_least is None or exact >= spec.at_least)
            and (spec.at_most is None or exact <= spec.at_most)
        )
        item = f"{target} minus {minus}" if minus else str(target)
        if context.folder.rehearsal:  # simulated scores say nothing about a threshold
            inspection.require(rule, item, "a value", value is not None, place=place)
        else:
            inspection.require(rule, item, wanted, holds, exact, place=place)


def _on_frame(context: Context, inspection: Inspection, name: str, spec: Any, place: Place) -> None:
    from studylock.checks.gates import frame_rules  # few protocols need its slow imports

    check = frame_rules.check_schema if spec.kind == "schema" else frame_rules.check_expectation
    check(context, inspection, name, spec, place)


def _gate(
    context: Context, inspection: Inspection, name: str, spec: analyses.GateRule, place: Place
) -> None:
    plugin("gates", spec.plugin)(context, inspection)


KINDS: dict[str, Any] = {
    "sql": _sql,
    "threshold": _threshold,
    "expectation": _on_frame,
    "schema": _on_frame,
    "gate": _gate,
}
GATE = Gate(
    "rules",
    "The protocol's own rules hold.",
    "rules",
    inspect,
    lambda context: context.protocol.rules,
)
