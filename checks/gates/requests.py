"""Asked models were asked the frozen questions, and their answers were kept."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planting import change_choice, edit_first, replace_answer
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import cut_short
from studylock.checks.inspection import Inspection, mismatches
from studylock.pipeline.models.asked.kind import AskedModel
from studylock.pipeline.models.asked.replay import Replayed
from studylock.pipeline.models.asked.wire import exchange_hash, responding_model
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
READ_OTHERWISE = "An earlier release may have read these responses otherwise, and they are kept."


def inspect(context: Context, inspection: Inspection) -> None:
    for condition, stage in context.stages_with("requests").items():
        model, replays = context.protocol.models[condition.model], context.replays[condition]
        assert isinstance(model, AskedModel)
        asked = f"SELECT unit, run FROM {rows_of(condition, 'requests')}"
        decided = f"SELECT unit, run FROM {rows_of(condition)}"
        inspection.forbid(ONE_EACH, str(condition), mismatches(decided, asked))
        inspection.require(ASKED, str(condition), "requests", replays)
        inspection.examined += len(replays)
        versions = sorted(
            {name for replay in replays if (name := responding_model(replay.exchange))}
        )
        inspection.require(PINNED, str(condition), "one version", len(versions) < 2, some(versions))
        if len(versions) == 1 and versions != [model.model]:
            inspection.note(f"{condition}: {model.model} was answered by {versions[0]}.")
        cut_short.inspect(inspection, str(condition), model, replays)
        if not replays:
            continue
        faults = defaultdict(list)
        for replay in replays:
            for rule, fault in _faults(model, stage.fingerprint, replay):
                faults[rule].append((replay.exchange["unit"], fault))
        for rule in PINNED, FROZEN, AS_ANSWERED, NOT_REPLACED:
            broken = faults[rule]
            context.ids.look_up("unit", (unit for unit, _ in broken))
            if rule in (PINNED, AS_ANSWERED) and model.upgrade_step:
                rule = replace(rule, next_step=f"{READ_OTHERWISE} {model.upgrade_step}")
            if not broken:
                inspection.compare(rule, str(condition), "no fault", "no fault")
            for unit, fault in broken:
                shown = context.ids.shown("unit", unit, condition.dataset)
                inspection.compare(rule, f"{condition} {shown}".strip(), "no fault", fault)


def _faults(model: AskedModel, fingerprint: str, replay: Replayed) -> Iterator[tuple[Rule, str]]:
    exchange, answer, decision = replay.exchange, replay.parsed, replay.decision
    if not answer or replay.model != model.model:
        yield PINNED, "another model"
    if exchange["request"] != replay.frozen_request:
        yield FROZEN, _first_difference(exchange["request"], replay.frozen_request)
    if answer and decision:
        altered = [key for key in answer if key != "probabilities" and answer[key] != decision[key]]
        if altered:
            yield AS_ANSWERED, f"another {' and '.join(altered)}"
    if exchange_hash(fingerprint, exchange) != exchange["exchange_hash"]:
        yield NOT_REPLACED, "another hash"


def _first_difference(sent: bytes, frozen: bytes | None) -> str:
    if frozen is None:
        return "nothing recorded to make it from"
    pairs = enumerate(zip(sent, frozen, strict=False))
    offset = next(
        (index for index, (byte, expected) in pairs if byte != expected),
        min(len(sent), len(frozen)),
    )
    return f"other bytes from byte {offset:,} on"  # not quoted, since they may be a unit's text


FAULTS = Alterations()


def _edit_exchange(copy: Copy, column: str, change: Callable[[Row], bytes]) -> None:
    """The exchange's hash is forged too, so that the hash check cannot catch the fault."""
    stage = copy.stage("requests")

    def forge(row: Row) -> Row:
        new = row | {column: change(row)}
        need(new != row)
        return new | {"exchange_hash": exchange_hash(stage.fingerprint, new)}

    copy.edit(stage, "requests", forge)


def _first_decision(copy: Copy) -> Row:
    rows = copy.read(copy.stage("requests"), "decisions")
    return dict(need(rows.slice(0, 1).to_pylist())[0])


def _set_in_json(copy: Copy, column: str, **values: object) -> None:
    _edit_exchange(copy, column, lambda row: json.dumps(json.loads(row[column]) | values).encode())


@FAULTS.add
def leaked_label(copy: Copy) -> None:
    """a label leaked into a request."""
    _set_in_json(copy, "request", hint=_first_decision(copy)["truth"])


@FAULTS.add
def leaked_subject(copy: Copy) -> None:
    """a subject leaked into a request."""
    _set_in_json(copy, "request", user=_first_decision(copy)["subject"])


@FAULTS.add
def other_order(copy: Copy) -> None:
    """labels in another order."""
    labels = copy.workspace.protocol.datasets[copy.stage("requests").dataset].labels
    need(labels)
    first, second = (json.dumps(label).encode() for label in labels[:2])

    def swap(row: Row) -> bytes:
        return second.join(part.replace(second, first) for part in row["request"].split(first))

    _edit_exchange(copy, "request", swap)


@FAULTS.add
def cut_payload(copy: Copy) -> None:
    """a request that lost part of its payload."""
    last_number = rb', \\?"\w+\\?": [-+.e0-9]+\}'
    _edit_exchange(copy, "request", lambda row: re.sub(last_number, b"}", row["request"], count=1))


@FAULTS.add
def other_feature(copy: Copy) -> None:
    """a feature that is not the one that was sent."""
    stage = need([stage for stage in copy.stage("requests").needs if "features" in stage.tables])[0]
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
        values = {item["input"]: item["value"] for item in inputs if item["unit"] == row["unit"]}
        old, new = template.filled(values), change(template, values, decisions[row["unit"]])
        return bytes(row["request"].replace(_as_json(old), _as_json(new)))

    _edit_exchange(copy, "request", request)


@FAULTS.add
def swapped_input(copy: Copy) -> None:
    """a unit's input swapped for another's."""
    name = _template(copy).names[0]
    stage = copy.workspace.plan.inputs[copy.stage("requests").dataset]
    is_input = pc.field("input") == name
    values = copy.read(stage, "inputs").filter(is_input)["value"].to_pylist()

    def swap(row: Row) -> Row:
        return {"value": need([value for value in values if value != row["value"]])[0]}

    copy.edit(stage, "inputs", swap, is_input)


@FAULTS.add
def misread(copy: Copy) -> None:
    """a decision that is not what its response says."""
    change_choice(copy, copy.stage("requests"))


@FAULTS.add
def passed_off(copy: Copy) -> None:
    """a row passed off as live."""
    not_live = pc.field("provenance") != "live"
    copy.edit(copy.stage("requests"), "decisions", lambda _: {"provenance": "live"}, not_live)


FAULTS.call("a request to another model version", _set_in_json, "request", model="planted-2")
FAULTS.call("an answer from another model version", _set_in_json, "response", model="planted-2")
FAULTS.call(
    "a unit's truth added to its text",
    _sent_as,
    lambda template, inputs, row: f"{template.filled(inputs)} ({row['truth']})",
)
FAULTS.call(
    "a request from an edited template",
    _sent_as,
    lambda template, inputs, _: f"Think carefully. {template.filled(inputs)}",
)
FAULTS.call("a decision with no request", edit_first, "requests", lambda _: [])
FAULTS.call("a replaced answer", replace_answer, forge=False)

GATE = Gate(
    "Requests carry the pinned model, the frozen label order and the frozen payloads, and no label "
    "or subject of their unit. Each decision is what its response says. No answer was replaced.",
    "requests",
    inspect,
    [*FAULTS, *cut_short.FAULTS],
    lambda context: context.stages_with("requests"),
    reads_scores=False,
)
