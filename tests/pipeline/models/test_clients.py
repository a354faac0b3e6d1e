import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st
from server import KEY, SOON, Seen, answer

from studylock.pipeline.models.asked import http
from studylock.pipeline.models.asked.claude import ClaudeModel
from studylock.pipeline.models.asked.jev import JevModel
from studylock.pipeline.models.asked.services import Transport
from studylock.pipeline.models.asked.wire import NotAnAnswer, Question, Reply, encode
from studylock.specs import limits

LABELS = ["walking", "Sitting", "lying"]
SHARED = {"representation": "R1", "prices": {"input": 1, "output": 1}}
JEV = JevModel(kind="jev", model="jev-1.13.0", **SHARED)
CLAUDE = ClaudeModel(kind="claude", model="claude-sonnet-5", **SHARED)
SERVICES = {"jev": JEV.service, "claude": CLAUDE.service}
PAYLOADS = [{"mean_x": 0.98, "std_x": 1e-05}, "It barely moves."]


def send(server, kind, body=b"{}", **transport):
    client = http.HttpClient(SERVICES[kind], Transport(**transport), server.url, KEY)
    try:
        return client.send(body)
    finally:
        client.close()


def same_call(server, *headers):
    ours, theirs = server.seen
    assert (ours.path, ours.json) == (theirs.path, theirs.json)
    for name in ("authorization", "content-type", "accept", *headers):
        assert ours.headers[name] == theirs.headers[name]
    return ours.json, theirs.json


def fixed(server, request):
    """The same reply to both callers, though their bytes differ."""
    path = "/v1/systemone" if "questions" in request else "/v1/messages"
    server.default = answer(Seen(path, {}, encode(request)))
    return encode(request)


@pytest.mark.parametrize("payload", PAYLOADS)
def test_jev_agrees_with_its_sdk(server, payload):
    from typesafe_sdk import Choice, TypeSafeClient

    reply = send(server, "jev", fixed(server, JEV.request(Question("Which?", LABELS, payload))))
    with TypeSafeClient(api_key=KEY, base_url=server.url, compression=False) as sdk:
        question = Choice(instructions="Which?", criteria=dict.fromkeys(LABELS))
        result = sdk.system_one(model=JEV.model, state=payload, questions={"activity": question})
    assert [list(each["questions"]["activity"]["criteria"]) for each in same_call(server)] == [
        LABELS,
        LABELS,
    ]
    ours, theirs = JEV.answer(LABELS, reply), result.answers["activity"]
    assert (ours.choice, ours.probabilities) == (
        theirs.choice,
        [theirs.probabilities[each] for each in LABELS],
    )
    assert (ours.input_tokens, reply.request_id) == (result.usage.input_tokens, result.request_id)


@pytest.mark.parametrize("payload", PAYLOADS)
def test_claude_agrees_with_its_sdk(server, payload):
    from anthropic import Anthropic

    reply = send(
        server, "claude", fixed(server, CLAUDE.request(Question("Which?", LABELS, payload)))
    )
    schema = {
        "type": "object",
        "required": ["label"],
        "additionalProperties": False,
        "properties": {"label": {"type": "string", "enum": LABELS}},
    }
    with Anthropic(api_key=KEY, base_url=server.url, _strict_response_validation=True) as sdk:
        message = sdk.messages.create(
            model=CLAUDE.model,
            max_tokens=256,
            thinking={"type": "disabled"},
            system="Which?",
            messages=[
                {
                    "role": "user",
                    "content": payload if isinstance(payload, str) else json.dumps(payload),
                }
            ],
            output_config={"format": {"type": "json_schema", "schema": schema}},
        )
    same_call(server, "anthropic-version")
    ours = CLAUDE.answer(LABELS, reply)
    assert ours.choice == json.loads(message.content[0].text)["label"]
    assert (ours.input_tokens, ours.output_tokens) == (
        message.usage.input_tokens,
        message.usage.output_tokens,
    )


def test_a_number_that_is_not_finite_is_never_sent():
    with pytest.raises(ValueError, match="JSON"):
        encode(JEV.request(Question("Which?", LABELS, {"mean_x": float("nan")})))


@pytest.mark.parametrize(
    "status", [400, 401, 402, 403, 404, 408, 409, 413, 422, 429, 500, 503, 529, 307]
)
@pytest.mark.parametrize("kind", ["jev", "claude"])
def test_only_transport_faults_are_retried(server, kind, status):
    server.script = [(status, SOON | {"Location": "/elsewhere"}, b"not JSON"), (200, {}, {})]
    retried = status in (408, 429) or status >= 500 or (kind, status) == ("claude", 409)
    reply = send(server, kind)
    assert (reply.http_status, reply.attempts, len(server.seen)) == (
        (200, 2, 2) if retried else (status, 1, 1)
    )


@pytest.mark.parametrize(
    ("kind", "status", "told", "calls"),
    [
        ("claude", 500, "false", 1),
        ("claude", 400, "true", 2),
        ("claude", 200, "true", 1),
        ("jev", 500, "false", 2),
    ],
)
def test_x_should_retry(server, kind, status, told, calls):
    server.script = [(status, SOON | {"x-should-retry": told}, {}), (200, {}, {})]
    assert send(server, kind).attempts == calls


def test_waits_follow_the_hints_and_then_double(server, monkeypatch):
    waits = []
    monkeypatch.setattr("tenacity.nap.time.sleep", waits.append)
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    hints = [
        {},
        {},
        {"retry-after-ms": "250", "retry-after": "9"},
        {"retry-after": "9"},
        {"retry-after": date},
        {"retry-after": "soon"},
    ]
    server.script = [*((429, hint, {}) for hint in hints), None, (200, {}, {})]
    assert send(server, "jev", retries=7).attempts == 8
    assert waits[:4] == [pytest.approx(0.5, abs=0.13), pytest.approx(1, abs=0.13), 0.25, 9]
    assert 9 < waits[4] <= 100
    assert waits[5:] == [5, 5]


def test_a_timeout_is_retried(server):
    held = Event()
    server.script = [lambda _: held.wait(30) and None, (200, {}, {})]
    assert send(server, "jev", timeout_s=1).attempts == 2
    held.set()


def test_the_pace_can_be_set(server, monkeypatch):
    waits = []
    monkeypatch.setattr(http.time, "sleep", waits.append)
    server.default = (200, {}, {})
    client = http.HttpClient(SERVICES["jev"], Transport(per_minute=0.1), server.url, KEY)
    client.send(b"{}"), client.send(b"{}")
    assert waits == [0, pytest.approx(600, abs=60)]


def test_a_response_past_the_limit_is_refused(server):
    server.default = (200, {}, b" " * (limits.RESPONSE_BYTES + 1))
    with pytest.raises(NotAnAnswer, match="over 4,000,000 bytes"):
        send(server, "jev")


def jev_says(**changes):
    given = {
        "type": "choice",
        "choice": "walking",
        "confidence": 0.1,
        "probabilities": {"lying": 0.0, "Sitting": 0.5, "walking": 0.49},
    }
    return Reply(
        json.dumps({"model": JEV.model, "answers": {"activity": given | changes}}).encode()
    )


@pytest.mark.parametrize(
    ("reply", "status", "choice", "vector"),
    [
        (jev_says(), "answered", "walking", [0.49, 0.5, 0.0]),
        (jev_says(choice="running"), "invalid", None, [0.49, 0.5, 0.0]),
        (jev_says(type="score"), "invalid", None, [0.49, 0.5, 0.0]),
        (jev_says(probabilities={"walking": 7}), "answered", "walking", [7, None, None]),
        (
            jev_says(probabilities=dict.fromkeys([*LABELS, "x"], 0.25)),
            "answered",
            "walking",
            [0.25] * 4,
        ),
        (jev_says(probabilities=None), "answered", "walking", None),
        (Reply(b'{"model": "jev-1.13.0"}'), "invalid", None, None),
        (Reply(b'{"error_type": "max_tokens_exceeded"}', 400), "failed", None, None),
        (Reply(b'{"detail": {"error_type": "max_tokens_exceeded"}}', 400), "failed", None, None),
    ],
)
def test_jevs_oddities_are_stored_raw(reply, status, choice, vector):
    found = JEV.answer(LABELS, reply)
    assert (found.status, found.choice, found.probabilities, found.input_tokens) == (
        status,
        choice,
        vector,
        None,
    )


def claude_says(text='{"label": "lying"}', stop="end_turn", **more):
    content = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}]
    usage = {
        "input_tokens": 300,
        "output_tokens": 12,
        "cache_creation_input_tokens": None,
        "cache_read_input_tokens": 10,
    }
    return Reply(
        json.dumps(
            {"model": CLAUDE.model, "content": content, "stop_reason": stop, "usage": usage, **more}
        ).encode()
    )


STOPS = [
    "max_tokens",
    "schema_enforcement_failed",
    "model_context_window_exceeded",
    "stop_sequence",
    "tool_use",
    "pause_turn",
    "new",
]


@pytest.mark.parametrize(
    ("reply", "status", "choice", "reason"),
    [
        (claude_says(), "answered", "lying", None),
        (claude_says('{"label": "sitting"}'), "answered", "Sitting", "other letter case"),
        (claude_says('{"label": "running"}'), "invalid", None, "unknown label 'running'"),
        (claude_says("lying"), "invalid", None, "unknown label None"),
        (
            claude_says(stop="refusal", stop_details={"category": "cyber"}),
            "refused",
            None,
            "refusal: cyber",
        ),
        *((claude_says(stop=stop), "failed", None, stop) for stop in STOPS),
    ],
)
def test_claudes_stop_reasons_and_oddities(reply, status, choice, reason):
    found = CLAUDE.answer(LABELS, reply)
    assert (found.status, found.choice, found.reason, found.input_tokens, found.output_tokens) == (
        status,
        choice,
        reason,
        310,
        12,
    )


def test_the_protocol_can_reject_another_letter_case_and_a_large_request_fails_alone():
    strict = CLAUDE.model_copy(update={"other_case": "reject"})
    assert strict.answer(LABELS, claude_says('{"label": "sitting"}')).status == "invalid"
    assert CLAUDE.answer(LABELS, Reply(b"", 413)).status == "failed"


KEYS = st.sampled_from(
    [
        "answers",
        "activity",
        "type",
        "choice",
        "probabilities",
        "usage",
        "input_tokens",
        "content",
        "text",
        "stop_reason",
        "walking",
    ]
)
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | KEYS | st.just("end_turn"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@given(st.dictionaries(KEYS, JSON))
def test_any_response_from_the_pinned_model_is_a_decision(body):
    for model in JEV, CLAUDE:
        found = model.answer(LABELS, Reply(json.dumps(body | {"model": model.model}).encode()))
        assert (found.choice in LABELS) == (found.status == "answered")


def test_only_the_vendors_own_host_is_live():
    endpoints = [
        "https://api.typesafe.ai",
        "https://api.typesafe.ai.example",
        "http://api.typesafe.ai",
    ]
    assert [JEV.provenance(each) for each in endpoints] == [
        "live",
        "custom_endpoint",
        "custom_endpoint",
    ]
