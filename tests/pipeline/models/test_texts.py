"""Asking models about a table's text, through templates and the chat completions API."""

import json
import shutil
from pathlib import Path

import pytest
from samples import broken, edit, rows, snapshot, text_study, write
from server import KEY, SOON, ScriptedServer, answer

import studylock
from studylock.pipeline.models.asked import http
from studylock.pipeline.models.asked.claude import ClaudeModel
from studylock.pipeline.models.asked.extracting import extracted
from studylock.pipeline.models.asked.openai import OpenAiModel
from studylock.pipeline.models.asked.services import Transport
from studylock.pipeline.models.asked.wire import NotAnAnswer, Question, Reply, encode
from studylock.specs.entries import Seal
from studylock.specs.folder import Folder
from studylock.specs.lock import Lock

LABELS = ["billing", "Outage"]
SHARED = {"representation": "plain", "prices": {"input": 1, "output": 1}}
GPT = OpenAiModel(kind="openai", model="gpt-x", parameters={"temperature": 0}, **SHARED)
QUESTION = Question("Which?", LABELS, "It is down.", {"billing": "Charges"})


@pytest.fixture
def study():
    return text_study(Path("study"))


def ask(study, **options):
    studylock.freeze(study)
    return studylock.run(study, confirm=lambda _: True, **options)


def said(**changes):
    def reply(seen):
        status, headers, body = answer(seen)
        return status, headers, body | changes

    return reply


def choices(content, stop="stop", **message):
    return [{"finish_reason": stop, "message": {"content": content, **message}}]


def test_each_request_is_the_filled_template_and_nothing_else_of_its_unit(study, server):
    ask(study)
    sent = [each.json for each in server.seen]
    texts = sorted(each["messages"][1]["content"] for each in sent)
    forms = (
        "about {0}: tickets secret {0} {{subject}}",
        "{{Ticket}}: tickets secret {0} {{subject}}",
    )
    assert texts == [form.format(i) for form in forms for i in range(9) for _ in range(2)]
    plain, few_shot = sorted({each["messages"][0]["content"] for each in sent}, key=len)
    assert plain.endswith("billing: Charges and refunds\noutage\nother")
    assert "about 1: solved secret 1 {subject}\nAnswer: outage" in few_shot
    assert {each["temperature"] for each in sent} == {0.5}
    assert studylock.audit(study, out="out").passed
    assert rows(study, "SELECT DISTINCT estimate FROM scores WHERE metric = 'agreement'") == [(1,)]
    reports = (each for each in Path("out").rglob("*.*") if each.suffix != ".duckdb")
    assert [each for each in reports if b"secret" in each.read_bytes()] == []
    assert [name for name, content in snapshot().items() if KEY.encode() in content] == []


def test_the_report_quotes_inputs_where_the_protocol_allows_it(recorded):
    study = shutil.copytree(recorded("text"), Path("study"))
    edit(study / "protocol.yaml", "kind: table", "kind: table\n    texts: shown")
    studylock.amend(study, "They may be shared")
    assert studylock.audit(study, out="out").passed
    [(wrong,)] = rows(study, "SELECT count(*) FROM decisions WHERE NOT correct AND run = '1'")
    quoted = Path("out/tables/wrong-answers.csv").read_text().count("| tickets secret")
    assert quoted == wrong > 0


def test_a_new_template_or_input_asks_nothing_again(study, server):
    edit(study / "protocol.yaml", "inputs: [text, subject]", "inputs: [text]")
    edit(study / "protocol.yaml", "[plain, few_shot]", "[plain]")
    edit(study / "protocol.yaml", "  few_shot:", "  # few_shot:")
    ask(study)
    edit(study / "protocol.yaml", "inputs: [text]", "inputs: [text, subject]")
    edit(study / "protocol.yaml", "[plain]", "[plain, few_shot]")
    edit(study / "protocol.yaml", "# few_shot:", "few_shot:")
    studylock.amend(study, "With examples")
    studylock.run(study, confirm=lambda _: True)
    assert (len(server.seen), studylock.audit(study).passed) == (36, True)


def test_an_amendment_sends_only_the_requests_that_differ(study, server):
    ask(study)
    edit(study / "tickets.csv", "about 0,billing", "about 0,outage")
    edit(study / "tickets.csv", "secret 4", "secret four")
    edit(study / "protocol.yaml", "repeats: 2", "repeats: 3")
    studylock.amend(study, "A wrong truth, a typing error and one more repeat")
    studylock.run(study, confirm=lambda _: True)
    assert (len(server.seen), studylock.audit(study).passed) == (36 + 18 + 4, True)


@pytest.mark.parametrize(("before", "after"), [(1, 2), (2, 1)])
def test_a_lone_answer_is_the_first_of_any_repeats(study, server, before, after):
    repeats = {1: "# once", 2: "repeats: 2"}
    edit(study / "protocol.yaml", "repeats: 2", repeats[before])
    ask(study)
    edit(study / "protocol.yaml", repeats[before], repeats[after])
    studylock.amend(study, "Other repeats")
    studylock.run(study, confirm=lambda _: True)
    assert (len(server.seen), studylock.audit(study).passed) == (36, True)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("tickets.csv", "secret 4", "secret 44"),
        ("solved.csv", "secret 1", "secret 11"),
        ("protocol.yaml", "{{Ticket}}", "Message"),
        ("protocol.yaml", "and refunds", "only"),
    ],
)
def test_what_was_asked_cannot_change_unseen(recorded, file, old, new):
    study = shutil.copytree(recorded("text"), Path("study"))
    edit(study / file, old, new)
    assert {gate for gate, _ in broken(studylock.audit(study))} & {"protocol", "evidence"}


@pytest.mark.parametrize(
    ("file", "old", "new", "says"),
    [
        ("protocol.yaml", "{{Ticket}}", "{label}", "names 'label', which is not among"),
        ("protocol.yaml", "{{Ticket}}", "{text.__class__}", "not among the `inputs`"),
        ("protocol.yaml", "{{Ticket}}", "{", "a brace stands alone"),
        ("protocol.yaml", "{{Ticket}}: {text}", "Hello", "names no input"),
        ("protocol.yaml", "[text, subject]", "[text, Label]", "has the truth"),
        ("protocol.yaml", "{billing: Ch", "{biling: Ch", "did you mean 'billing'"),
        ("protocol.yaml", "per_label: 1", "per_label: 3", "2 examples of 'billing'"),
        ("protocol.yaml", "solved.csv", "tickets.csv", "tickets.csv:2: this example is also a test"),
        ("solved.csv", "solved secret 1", "TICKETS  secret 1", "solved.csv:3: this example"),
        ("protocol.yaml", "temperature: 0.5", "messages: []", "may not set messages"),
        ("protocol.yaml", "repeats: 2", "extract: 'Answer: .*'", "in a .group."),
        ("protocol.yaml", "repeats: 2", "extract: '(?<=a)(b)'", "RE2"),
        ("protocol.yaml", "repeats: 2", "endpoint: lab", "STUDYLOCK_LAB_API_KEY is not set"),
    ],
)  # fmt: skip
def test_a_leak_or_a_slip_is_refused_before_any_request(study, server, file, old, new, says):
    edit(study / file, old, new)
    with pytest.raises(studylock.InputError, match=says):
        ask(study)
    assert server.seen == []


def test_an_input_that_is_the_truth_by_another_name_is_refused(study, server):
    lines = [
        f"{i},text {i},queue {i % 3},{each}"
        for i, each in enumerate(["billing", "outage", "other"] * 3)
    ]
    write(study / "tickets.csv", "\n".join(["id,text,subject,label", *lines]))
    with pytest.raises(studylock.InputError, match="the truth by another name"):
        ask(study)


@pytest.mark.parametrize(
    ("subjects", "says"), [(["BILLING", "", "other"], "by another name"), ([""] * 3, "is empty")]
)
def test_an_input_that_is_nearly_the_truth_or_all_empty_is_refused(study, server, subjects, says):
    lines = map(",".join, zip("123", "abc", subjects, ["billing", "outage", "other"], strict=True))
    write(study / "tickets.csv", "\n".join(["id,text,subject,label", *lines]))
    with pytest.raises(studylock.InputError, match=says):
        ask(study)


def test_each_key_reaches_only_its_own_endpoint(study, server, monkeypatch):
    other = "{kind: openai, model: m, endpoint: lab, representation: plain, prices: {input: 0, output: 0}}"
    Path(study / "protocol.yaml").write_text(
        (study / "protocol.yaml").read_text() + f"  lab: {other}\n"
    )
    monkeypatch.setenv("OPENAI_ORG_ID", "ours")
    monkeypatch.setenv("STUDYLOCK_LAB_API_KEY", "the-key-of-the-lab")
    with pytest.raises(studylock.InputError, match="STUDYLOCK_LAB_BASE_URL is not set"):
        ask(study)
    with ScriptedServer() as lab:
        monkeypatch.setenv("STUDYLOCK_LAB_BASE_URL", f"{lab.url}/v1")
        ask(study)
    sent = [
        {(e.headers["authorization"], e.headers.get("openai-organization")) for e in s.seen}
        for s in (server, lab)
    ]
    assert sent == [{(f"Bearer {KEY}", "ours")}, {("Bearer the-key-of-the-lab", None)}]


def test_a_stopped_run_resumes_and_asks_nothing_twice(study, server):
    server.script = [answer] * 20 + [(429, SOON, {"error": {"code": "insufficient_quota"}})]
    with pytest.raises(studylock.RunError, match="20 answers are kept, and 16"):
        ask(study)
    ask(study)
    assert (len(server.seen), studylock.audit(study).passed) == (37, True)


def test_one_dated_version_answers_for_an_id(study, server):
    server.script = [said(model="pinned-2026-01-01")] * 20 + [said(model="pinned-2026-09-09")]
    with pytest.raises(studylock.RunError, match="pinned-2026-01-01 gave the earlier answers"):
        ask(study)
    server.default = said(model="pinned-2026-01-01")
    ask(study)
    audit = studylock.audit(study)
    assert (audit.passed, "was answered by pinned-2026-01-01" in str(audit.findings)) == (
        True,
        True,
    )


def test_a_server_that_ignores_the_schema_stops_the_run_early(study, server):
    server.default = said(choices=choices("It is an outage."))
    with pytest.raises(studylock.RunError, match="none of its first 10 answers gave a label"):
        ask(study)
    assert len(server.seen) == 10


def test_the_cap_allows_for_answers_that_cost_more_than_their_estimate(study, server):
    server.default = said(usage={"prompt_tokens": 0, "completion_tokens": 100_000})
    with pytest.raises(studylock.RunError, match="max-usd"):
        ask(study, max_usd=1)
    assert len(server.seen) == 2


def test_the_client_agrees_with_the_sdk(server):
    from openai import OpenAI

    body, url = GPT.request(QUESTION), f"{server.url}/v1"
    server.script = [(503, SOON, b""), (409, SOON, b"")]
    client = http.HttpClient(GPT.service, Transport(), url, KEY)
    reply = client.send(encode(body))
    client.close()
    server.script = [(503, SOON, b""), (409, SOON, b""), (200, {}, reply.response)]
    with OpenAI(api_key=KEY, base_url=url, _strict_response_validation=True) as sdk:
        result = sdk.chat.completions.create(**body)
    ours, theirs = server.seen[2], server.seen[5]
    assert (ours.path, ours.json, reply.attempts) == (theirs.path, theirs.json, 3)
    for name in "authorization", "content-type", "accept":
        assert ours.headers[name] == theirs.headers[name]
    read = GPT.answer(LABELS, reply)
    assert (read.choice, read.input_tokens, read.output_tokens) == (
        json.loads(result.choices[0].message.content)["label"],
        result.usage.prompt_tokens,
        result.usage.completion_tokens,
    )


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (200, {"choices": choices('{"label": "outage"}')}, ("answered", "Outage")),
        (200, {"choices": choices('{"label": "billing"}'), "model": "gpt-x-20260101"}, ("answered", "billing")),
        (200, {"choices": choices('{"label": "other"}')}, ("invalid", None)),
        (200, {"choices": choices(None, refusal="No.")}, ("refused", None)),
        (200, {"choices": choices("", "content_filter")}, ("refused", None)),
        (200, {"choices": choices('{"label": "billing"}', "length")}, ("failed", None)),
        (400, {"error": {"code": "context_length_exceeded"}}, ("failed", None)),
        (200, {"choices": choices('{"label": "billing"}'), "model": "gpt-x-mini"}, None),
        (200, {"choices": choices("", "error")}, None),
        (200, {"choices": []}, None),
        (200, {"error": {"code": 502}}, None),
        (400, {"error": {"code": "unsupported_value"}}, None),
    ],
)  # fmt: skip
def test_what_a_reply_says(status, body, expected):
    reply = Reply(encode({"model": "gpt-x"} | body), status)
    if expected is None:
        with pytest.raises(NotAnAnswer):
            GPT.answer(LABELS, reply)
    else:
        found = GPT.answer(LABELS, reply)
        assert (found.status, found.choice) == expected


def test_matches_that_differ_are_no_answer():
    texts = ["It's Billing.", "billing, so BILLING", "billing or outage", "none", "'); --\ud800"]
    found = [extracted(each, "(?i)(billing|outage)") for each in texts]
    assert found == ["Billing", "billing", None, None, None]


@pytest.mark.parametrize(
    ("model", "more", "thinking", "tokens"),
    [
        ("claude-sonnet-5", {}, "disabled", 256),
        ("claude-haiku-4-5-20251001", {}, "disabled", 256),
        ("claude-sonnet-5-5", {}, "adaptive", 8192),
        ("claude-fable-5", {"max_tokens": 999}, "adaptive", 999),
        ("claude-sonnet-5", {"parameters": {"thinking": {"type": "adaptive"}}}, "adaptive", 8192),
    ],
)
def test_claude_is_sent_a_way_of_thinking_that_it_takes(model, more, thinking, tokens):
    effort = {"parameters": {"output_config": {"effort": "low"}, **more.get("parameters", {})}}
    body = ClaudeModel(kind="claude", model=model, **SHARED, **more | effort).request(QUESTION)
    assert (body["thinking"], body["max_tokens"]) == ({"type": thinking}, tokens)
    assert (list(body["output_config"]), "billing: Charges" in body["system"]) == (
        ["format", "effort"],
        True,
    )


def test_a_move_to_a_model_that_thinks_cannot_keep_too_few_tokens():
    studylock.init("study", from_study="banking77")
    edit("study/protocol.yaml", "claude-sonnet-5", "claude-sonnet-5-5")
    with pytest.raises(studylock.InputError, match="max_tokens: its thoughts would use up 256"):
        studylock.amend("study", "A newer model")


def test_banking77_is_rehearsed_with_no_data_and_all_four_providers():
    studylock.init("study", from_study="banking77")
    edit("study/protocol.yaml", "per_label: 10", "per_label: 1")
    studylock.amend("study", "Fewer")
    studylock.run("study", rehearse=True)
    audit = studylock.audit("study", rehearse=True)
    assert (audit.passed, audit.decisions) == (True, {"simulated": 77 * 8}), audit.findings


def test_a_table_that_is_pinned_by_its_source_is_downloaded(study, server):
    archive = Path(shutil.make_archive("data", "zip", study)).read_bytes()
    (study / "tickets.csv").unlink()
    source = f"source: {{url: '{server.url}/a.zip', files: {{tickets.csv: first_use}}}}"
    edit(study / "protocol.yaml", "path: tickets.csv", f"path: tickets.csv\n    {source}")
    server.script = [(200, {}, archive)]
    ask(study)
    assert studylock.audit(study).passed


def test_examples_that_two_models_share_are_sealed_once(study):
    other = (
        "other: {kind: openai, model: b, representation: few_shot, prices: {input: 1, output: 1}}"
    )
    edit(study / "protocol.yaml", "  gpt:", f"  {other}\n  gpt:")
    ask(study, rehearse=True)
    lock = Lock.read(Folder.find(study, None, True).lock)
    seals = [each.stage for each in lock.entries if isinstance(each, Seal)]
    assert sum(each.startswith("examples/") for each in seals) == 1
    assert studylock.audit(study, rehearse=True).passed
