"""Asked models were asked the frozen questions, and their answers were kept."""

from studylock.checks.context import Context, rows_of
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.pipeline.asking.replay import Replayed
from studylock.pipeline.asking.wire import exchange_hash
from studylock.pipeline.models.asked import AskedModel

ONE_EACH = Rule(
    "one_request_each", "Each decision must have exactly one request, and each request a decision."
)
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
            f"SELECT unit FROM {rows_of(condition, t)}" for t in ("requests", "decisions")
        )
        inspection.same_rows(ONE_EACH, str(condition), decided, asked)
        inspection.require(ONE_EACH, str(condition), "requests", replays)
        inspection.examined += len(replays)
        faults = [(each, _faults(model, stage.fingerprint, each)) for each in replays]
        for rule in faults[0][1] if faults else ():
            broken = [(each.exchange["unit"], found[rule]) for each, found in faults if found[rule]]
            context.ids.look_up("unit", (unit for unit, _ in broken))
            broken = [(context.ids.shown("unit", u, condition.dataset), f) for u, f in broken]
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
        return "no features or fitted tables to make it from"
    at = next(
        (i for i, (a, b) in enumerate(zip(sent, frozen, strict=False)) if a != b), len(frozen)
    )
    return f"{sent[max(0, at - 20) : at + 40]!r} at byte {at}"


GATE = Gate(
    "requests",
    "Requests carry the pinned model, the frozen label order and the frozen payloads, and no label "
    "or subject "
    "of their unit. Each decision is what its response says. No answer was replaced.",
    "requests",
    inspect,
    lambda context: context.having("requests"),
)
