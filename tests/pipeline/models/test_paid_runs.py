import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from samples import cli, edit, rows, sensor_study, snapshot, text_study
from server import KEY, SOON, answer

import studylock
from studylock.pipeline.models.asked.claude import ClaudeModel


@pytest.fixture
def paid(server):
    study = sensor_study(Path("study"))
    studylock.freeze(study)
    return study


def run(*more):
    return cli("run", "study", "--data", "data", "--jobs", 1, *more)


def test_nothing_is_sent_until_the_cost_is_accepted(paid, server):
    result = run()
    assert result.exit_code == 3
    assert f"jev: 24 requests to {server.url}, roughly USD" in result.stderr
    assert server.seen == []
    assert run("--yes").exit_code == 0
    assert run("--yes").exit_code == 0
    assert len(server.seen) == 36
    assert {each for (each,) in rows(paid, "SELECT request FROM requests")} == {
        each.body.decode() for each in server.seen
    }
    query = (
        "SELECT DISTINCT provenance, round(cost_usd * 1e6) = 2 * input_tokens + 10 * output_tokens "
        "FROM decisions WHERE model = 'claude'"
    )
    assert rows(paid, query) == [("custom_endpoint", True)]
    states = [each.json["state"] for each in server.seen[:24]]
    assert all(
        isinstance(r1, dict) and json.dumps(r1)[:-1] in r3
        for r1, r3 in zip(states[::2], states[1::2], strict=True)
    )


def claude_error(status, kind, **more):
    return status, {}, {"type": "error", "error": {"type": kind, "message": f"Bad {KEY}", **more}}


@pytest.mark.parametrize(
    ("model", "replies"),
    [
        (
            "jev",
            [
                (
                    401,
                    {},
                    {"detail": {"error_type": "authentication_error", "message": f"Bad {KEY}"}},
                )
            ],
        ),
        ("jev", [(400, {}, {"detail": {"error_type": "api_usage_error"}})]),
        ("jev", [(400, {}, {"detail": "text"})]),
        (
            "jev",
            [(422, {}, {"detail": [{"loc": ["body", "state"], "msg": "x", "type": "missing"}]})],
        ),
        ("jev", [(529, SOON, b"")] * 5),
        ("jev", [(429, {"retry-after": "3600"}, b"slow down")]),
        ("jev", [(200, {}, b"<html>Sign in to the network</html>")]),
        ("jev", [(200, {}, {"model": "jev-1.14.0", "note": KEY})]),
        (
            "claude",
            [
                claude_error(
                    429, "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
                )
            ],
        ),
        ("claude", [claude_error(400, "invalid_request_error")]),
        ("claude", [claude_error(401, "authentication_error")]),
        ("claude", [claude_error(402, "billing_error")]),
        ("claude", [claude_error(403, "permission_error")]),
        ("claude", [claude_error(404, "not_found_error")]),
    ],
)
def test_a_bad_key_a_cap_or_a_dead_service_leaves_units_pending(paid, server, model, replies):
    total = {"jev": 24, "claude": 12}[model]
    server.script = [answer, answer, *replies]
    result = run("--yes", "--model", model)
    assert result.exit_code == 3
    assert f"2 answers are kept, and {total - 2} units are pending" in result.stderr
    assert len(server.seen) == 2 + len(replies)
    assert KEY not in result.output
    assert not any(KEY.encode() in content for content in snapshot().values())
    assert run("--yes", "--model", model).exit_code == 0
    assert len(server.seen) == total + len(replies)


def test_a_failed_answer_counts_as_wrong_and_is_not_sent_again(paid, server):
    server.script = [(400, {}, {"error_type": "max_tokens_exceeded"})]
    assert run("--yes").exit_code == 0
    assert rows(paid, "SELECT correct FROM decisions WHERE status = 'failed'") == [(False,)]
    assert rows(
        paid, "SELECT DISTINCT n FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    ) == [(12,)]
    assert len(server.seen) == 36
    assert studylock.audit(paid).passed


def test_max_usd_stops_before_it_is_passed(paid, server):
    assert run("--yes", "--model", "claude", "--max-usd", 0.01).exit_code == 3
    spent = [(2 * (len(each.body) // 2) + 10 * 12) / 1e6 for each in server.seen]
    assert 0.003 < sum(spent) <= 0.01


def test_several_requests_at_once_give_the_same_decisions(paid, recorded):
    edit(paid / "protocol.yaml", "kind: jev", "kind: jev\n    transport: {concurrency: 4}")
    studylock.amend(paid, "Faster.")
    assert run("--yes").exit_code == 0
    query = "SELECT model, representation, unit, choice, probabilities FROM decisions ORDER BY ALL"
    assert rows(paid, query) == rows(recorded("sensor"), query)


def test_keys_and_hosts_come_from_the_environment_only(paid, server, monkeypatch):
    before = snapshot()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY is not set" in run("--yes").stderr
    assert snapshot() == before
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token")
    assert ClaudeModel.service.credentials() == (server.url, "token")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://plain.invalid")
    with pytest.raises(studylock.InputError, match="must be an https URL"):
        ClaudeModel.service.credentials()
    edit(paid / "protocol.yaml", "kind: jev", f"kind: jev\n    base_url: {server.url}")
    assert "base_url: unknown key" in run("--yes").stderr
    assert server.seen == []


def test_a_killed_run_of_a_text_study_asks_again_only_what_was_on_its_way(server):
    studylock.freeze(text_study(Path("study")))
    server.script = [answer] * 21 + [lambda _: process.kill()]
    process = subprocess.Popen([sys.executable, "-m", "studylock", "run", "study", "--yes"])
    assert process.wait() != 0
    assert cli("run", "study", "--yes").exit_code == 0
    asked = Counter(each.body for each in server.seen)
    assert (Counter(asked.values()), studylock.audit("study").passed) == ({2: 17, 3: 1}, True)


def test_a_killed_run_loses_no_answer_and_asks_for_none_again(paid, server):
    def kill(_):
        process.kill()

    server.script = [answer] * 9 + [kill]
    process = subprocess.Popen(
        [sys.executable, "-m", "studylock", "run", "study", "--data", "data", "--yes"]
    )
    assert process.wait() != 0
    answered = {each.body for each in server.seen[:9]}
    assert run("--yes").exit_code == 0
    assert not answered & {each.body for each in server.seen[10:]}
    assert len(server.seen) == 36 + 1
    assert answered <= {each.encode() for (each,) in rows(paid, "SELECT request FROM requests")}
    assert studylock.audit(paid).passed
