"""Asked models were asked the frozen questions, and their answers were kept."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planting import change_choice, replace_answer
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import cut_short
from studylock.checks.inspection import Inspection, mismatches
from studylock.pipeline.models.asked.kind import AskedModel
from studylock.pipeline.models.asked.replay import Replayed
from studylock.pipeline.models.asked.wire import answerer, exchange_hash
from studylock.specs.errors import some
from studylock.specs.templates import Template
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import rows_of

ONE_EACH = Rule(
    "one_request_each", "Each decision must have exactly one request, and each request a decision."
)
ASKED = replace(ONE_EACH, next_step="Finish the run, as the evidence gate says.")
PINNED = Rule("pinned_model", "Each request and response must name the pinned model.")
FROZEN = Rule(
    "frozen_request",
    "Each request must be, byte for byte, the frozen instruction, labels and payload, with nothing "
    "else of its unit.",
)
AS_ANSWERED = Rule("as_answered", "Each decision must be what its response and endpoint say.")
NOT_REPLACED = Rule(
    "not_replaced", "Each exchange must have the hash that it got when it was recorded."
)


def inspect(context: Context, inspection: Inspection) -> None:
    for condition, stage in context.having("requests").items():
        model, replays = context.protocol.models[condition.model], context.replays[condition]
        assert isinstance(model, AskedModel)
        asked, decided = (
            f"SELECT unit, run FROM {rows_of(condition, t)}" for t in ("requests", "decisions")
        )
        inspection.forbid(ONE_EACH, str(condition), mismatches(decided, asked))
        inspection.require(ASKED, str(condition), "requests", replays)
        inspection.examined += len(replays)
        versions = sorted({name for each in replays if (name := answerer(each.exchange))})
        inspection.require(PINNED, str(condition), "one version", len(versions) < 2, some(versions))
        if len(versions) == 1 and versions != [model.model]:
            inspection.note(f"{condition}: {model.model} was answered by {versions[0]}.")
        cut_short.inspect(inspection, str(condition), model, replays)
        faults = [(each, _faults(model, stage.fingerprint, each)) for each in replays]
        for rule in faults[0][1] if faults else ():
            broken = [(each.exchange["unit"], found[rule]) for each, found in faults if found[rule]]
            context.ids.look_up("unit", (unit for unit, _ in broken))
            broken = [(context.ids.shown("unit", u, condition.dataset), f) for u, f in broken]
            if rule in (PINNED, AS_ANSWERED) and model.upgrade_step:
                earlier = (
                    "An earlier release may have read these responses otherwise, and they are kept."
                )
                rule = replace(rule, next_step=f"{earlier} {model.upgrade_step}")
            for unit, fault in broken or [("", "no fault")]:
                inspection.compare(rule, f"{condition} {unit}".strip(), "no fault", fault)


def _faults(model: AskedModel, fingerprint: str, each: Replayed) -> dict[Rule, str | None]:
    exchange, said, decision = each.exchange, each.said, each.decision
    altered = (
        [k for k in said if k != "probabilities" and said[k] != decision[k]]
        if said and decision
        else []
    )
    return {
        PINNED: None if said and each.model == model.model else "another model",
        FROZEN: None
        if exchange["request"] == each.frozen_request
        else _first_difference(exchange["request"], each.frozen_request),
        AS_ANSWERED: f"another {' and '.join(altered)}" if altered else None,
        NOT_REPLACED: None
        if exchange_hash(fingerprint, exchange) == exchange["exchange_hash"]
        else "another hash",
    }


def _first_difference(sent: bytes, frozen: bytes | None) -> str:
    if frozen is None:
        return "nothing recorded to make it from"
    at = next(
        (i for i, (a, b) in enumerate(zip(sent, frozen, strict=False)) if a != b), len(frozen)
    )
    return f"other bytes from byte {at:,} on"  # they may be a unit's text


FAULTS = Alterations()


def _exchange(copy: Copy, column: str, change: Callable[[Row], bytes]) -> None:
    """The exchange's own hash is made to fit, so that it is the rule that has to notice."""
    stage = copy.stage("requests")

    def forge(row: Row) -> Row:
        new = row | {column: change(row)}
        need(new != row)
        return new | {"exchange_hash": exchange_hash(stage.fingerprint, new)}

    copy.edit(stage, "requests", forge)


def _first_decision(copy: Copy) -> Row:
    return dict(copy.read(copy.stage("requests"), "decisions").slice(0, 1).to_pylist()[0])


def _with(content: bytes, **values: object) -> bytes:
    return json.dumps(json.loads(content) | values).encode()


@FAULTS.add
def leaked_label(copy: Copy) -> None:
    """a label leaked into a request."""
    _exchange(
        copy, "request", lambda row: _with(row["request"], hint=_first_decision(copy)["truth"])
    )


@FAULTS.add
def leaked_subject(copy: Copy) -> None:
    """a subject leaked into a request."""
    _exchange(
        copy, "request", lambda row: _with(row["request"], user=_first_decision(copy)["subject"])
    )


@FAULTS.add
def other_model(copy: Copy) -> None:
    """a request to another model version."""
    _exchange(copy, "request", lambda row: _with(row["request"], model="planted-2"))


@FAULTS.add
def other_answerer(copy: Copy) -> None:
    """an answer from another model version."""
    _exchange(copy, "response", lambda row: _with(row["response"], model="planted-2"))


@FAULTS.add
def other_order(copy: Copy) -> None:
    """labels in another order."""
    stage = copy.stage("requests")
    first, second = (
        json.dumps(each).encode()
        for each in copy.workspace.protocol.datasets[stage.dataset].labels[:2]
    )
    _exchange(
        copy,
        "request",
        lambda row: second.join(
            part.replace(second, first) for part in row["request"].split(first)
        ),
    )


@FAULTS.add
def cut_payload(copy: Copy) -> None:
    """a request that lost part of its payload."""
    last_number = rb', \\?"\w+\\?": [-+.e0-9]+\}'
    _exchange(copy, "request", lambda row: re.sub(last_number, b"}", row["request"], count=1))


@FAULTS.add
def other_feature(copy: Copy) -> None:
    """a feature that is not the one that was sent."""
    stage = need([each for each in copy.stage("requests").needs if "features" in each.tables])[0]
    need(stage.dataset not in copy.workspace.plan.inputs)
    copy.edit(stage, "features", lambda row: {"value": row["value"] + 1})


def _template(copy: Copy) -> Template:
    dataset, _, name = need(copy.stage("requests").condition)
    template: Template = need(copy.workspace.protocol.representations_of(dataset)[name].template)
    return template


def _as_json(text: str) -> bytes:
    return json.dumps(text)[1:-1].encode()


def _sent_as(copy: Copy, change: Callable[[Template, Row, Row], str]) -> None:
    """`change` gives a unit's text from the template, its inputs and its decision."""
    template, stage = _template(copy), copy.stage("requests")
    inputs = copy.read(copy.workspace.plan.inputs[stage.dataset], "inputs").to_pylist()
    decisions = {row["unit"]: row for row in copy.read(stage, "decisions").to_pylist()}

    def request(row: Row) -> bytes:
        own = {each["input"]: each["value"] for each in inputs if each["unit"] == row["unit"]}
        old, new = template.filled(own), change(template, own, decisions[row["unit"]])
        return bytes(row["request"].replace(_as_json(old), _as_json(new)))

    _exchange(copy, "request", request)


@FAULTS.add
def leaked_truth(copy: Copy) -> None:
    """a unit's truth added to its text."""
    _sent_as(copy, lambda template, inputs, row: f"{template.filled(inputs)} ({row['truth']})")


@FAULTS.add
def other_template(copy: Copy) -> None:
    """a request from an edited template."""
    _sent_as(copy, lambda template, inputs, _: f"Think carefully. {template.filled(inputs)}")


@FAULTS.add
def swapped_input(copy: Copy) -> None:
    """a unit's input swapped for another's."""
    name = _template(copy).names[0]
    stage = copy.workspace.plan.inputs[copy.stage("requests").dataset]
    values = (
        copy.read(stage, "inputs").filter(own := pc.field("input") == name)["value"].to_pylist()
    )
    copy.edit(
        stage,
        "inputs",
        lambda row: {"value": need([v for v in values if v != row["value"]])[0]},
        own,
    )


@FAULTS.add
def misread(copy: Copy) -> None:
    """a decision that is not what its response says."""
    change_choice(copy, copy.stage("requests"))


@FAULTS.add
def no_request(copy: Copy) -> None:
    """a decision with no request."""
    copy.edit(copy.stage("requests"), "requests", lambda _: [])


@FAULTS.add
def passed_off(copy: Copy) -> None:
    """a row passed off as live."""
    copy.edit(
        copy.stage("requests"),
        "decisions",
        lambda _: {"provenance": "live"},
        pc.field("provenance") != "live",
    )


@FAULTS.add
def replaced(copy: Copy) -> None:
    """a replaced answer."""
    replace_answer(copy, forge=False)


GATE = Gate(
    "Requests carry the pinned model, the frozen label order and the frozen payloads, and no label "
    "or subject "
    "of their unit. Each decision is what its response says. No answer was replaced.",
    "requests",
    inspect,
    [*FAULTS, *cut_short.FAULTS],
    lambda context: context.having("requests"),
)
