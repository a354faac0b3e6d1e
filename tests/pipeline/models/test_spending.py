"""A cap holds, and what a service says is taken as it is meant. All against a loopback server."""

import json
import re
import time
from pathlib import Path
from threading import Lock

import pytest
from samples import broken, cli, edit, rows, write
from server import SOON

import studylock
from studylock.pipeline.models.asked.budget import Budget

USD_PER_TOKEN = 1e-5


def study(model, size=40, words=lambda _: 3):
    lines = (f"{i},{' '.join(['ticket'] * words(i))} {i},{'ab'[i % 2]}" for i in range(size))
    write("study/t.csv", "\n".join(["id,text,label", *lines]))
    write(
        "study/protocol.yaml",
        f"""
        format: 1
        title: Simulated
        datasets:
          d: {{kind: table, path: t.csv, labels: [a, b], fields: {{unit: id, truth: label, inputs: text}}}}
        instruction: Which?
        representations: {{plain: {{template: "{{text}}"}}}}
        models:
          m: {{model: pinned, representation: plain, prices: {{input: 1, output: 10}}, {model}}}
        """,
    )
    studylock.freeze("study")


def chat(usage, stop="stop"):
    message = {"role": "assistant", "content": '{"label": "a"}'}
    body = {"model": "pinned", "choices": [{"finish_reason": stop, "message": message}]}
    return 200, {}, body | ({"usage": usage} if usage else {})


class Billing:
    """The first answer is short, and all others take a while and are long, mostly in reasoning."""

    def __init__(self, tokens, apart=False):
        self.tokens, self.apart, self.lock = tokens, apart, Lock()
        self.usd, self.open, self.most_open = 0.0, 0, 0

    def __call__(self, seen):
        with self.lock:
            tokens = self.tokens if self.usd else 5
            self.usd += 9e-6 + tokens * USD_PER_TOKEN
            self.open += 1
            self.most_open = max(self.most_open, self.open)
        time.sleep(0.05)
        with self.lock:
            self.open -= 1
        if seen.path.endswith("messages"):
            content = [{"type": "text", "text": '{"label": "a"}'}]
            usage = {"input_tokens": 9, "output_tokens": tokens}
            return (
                200,
                {},
                {"model": "pinned", "stop_reason": "end_turn", "content": content, "usage": usage},
            )
        return chat(
            {
                "prompt_tokens": 9,
                "completion_tokens": 5 if self.apart else tokens,
                "total_tokens": 9 + tokens,
            }
        )


def run(cap=None):
    return cli("run", "study", "--yes", *(["--max-usd", cap] if cap else []))


def spent(result):
    return float(re.search(r"USD ([0-9.]+) is spent", result.stderr)[1])


MANY = "transport: {concurrency: 32}"


@pytest.mark.parametrize("cap", [0.05, 0.4, 1, 10.5])
@pytest.mark.parametrize(
    "model",
    [
        "kind: openai, parameters: {max_tokens: 30000}",
        "kind: openai, parameters: {max_completion_tokens: 30000}",
        "kind: claude, max_tokens: 30000",
    ],
)
def test_with_max_tokens_a_cap_is_never_passed(server, model, cap):
    study(f"{model}, {MANY}")
    server.default = bill = Billing(30_000, apart=True)
    result = run(cap)
    assert (result.exit_code, spent(result)) == (3, pytest.approx(bill.usd, abs=1e-4))
    assert cap - 0.31 < bill.usd <= cap
    assert bill.most_open > 1 or cap < 10


def test_a_cap_with_room_for_all_lets_the_run_end_and_says_the_total(server):
    study(f"kind: openai, parameters: {{max_tokens: 30000}}, {MANY}")
    server.default = bill = Billing(100)
    result = run(1)  # room for three of the longest answers at a time
    assert (result.exit_code, spent(result), bill.most_open <= 3) == (
        0,
        pytest.approx(bill.usd, abs=1e-4),
        True,
    )


@pytest.mark.parametrize("limit", ["", "parameters: {max_tokens: 10},"])
@pytest.mark.parametrize("apart", [False, True])
def test_with_no_bound_that_holds_it_is_passed_by_one_answer_at_most(server, apart, limit):
    study(f"kind: openai, {limit} {MANY}")
    server.default = bill = Billing(30_000, apart)
    bill.usd = 1e-9 * bool(limit)  # a server that thinks past the limit does so from the start
    result = run(0.05)
    assert (result.exit_code, bill.most_open, spent(result)) == (
        3,
        1,
        pytest.approx(bill.usd, abs=1e-4),
    )
    assert bill.usd < 0.05 + 0.31


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {"prompt_tokens": 9},
        {"prompt_tokens": 0, "completion_tokens": 0},
        {"prompt_tokens": 9, "completion_tokens": 0},
    ],
)
def test_an_answer_of_unknown_cost_stops_a_capped_run_and_is_kept(server, usage):
    study(f"kind: openai, {MANY}")
    server.default = chat(usage)
    result = run(0.05)
    assert (result.exit_code, len(server.seen), "cost is unknown" in result.stderr) == (3, 1, True)
    assert (run().exit_code, len(server.seen)) == (0, 40)


def test_a_filtered_answer_of_no_tokens_has_a_known_cost(server):
    study("kind: openai", size=4)
    server.default = chat({"prompt_tokens": 9, "completion_tokens": 0}, "content_filter")
    assert (run(0.05).exit_code, len(server.seen)) == (0, 4)


@pytest.mark.parametrize(("limit", "tries"), [("parameters: {max_tokens: 2000},", 2), ("", 1)])
def test_each_try_that_gets_no_reply_counts_against_the_cap(server, limit, tries):
    study(f"kind: openai, {limit}")
    server.default = None
    assert (run(0.05).exit_code, len(server.seen)) == (3, tries)
    assert (
        json.loads(Path("study/protocol.lock").read_text())["entries"][0]["terms"]["models"]["m"][
            "transport"
        ]["timeout_s"]
        == 600
    )


@pytest.mark.parametrize(
    "apart",
    [
        {"total_tokens": 30_009},
        {"reasoning_tokens": 29_995},
        {"completion_tokens_details": {"reasoning_tokens": 29_995}},
    ],
)
def test_reasoning_that_is_counted_apart_is_in_the_cost(server, apart):
    study("kind: openai", size=4)
    server.default = chat({"prompt_tokens": 9, "completion_tokens": 5} | apart)
    run()
    assert rows("study", "SELECT DISTINCT output_tokens FROM decisions") == [(30_000,)]


USAGE = {"prompt_tokens": 9, "completion_tokens": 5}


def test_a_413_for_a_plans_limit_leaves_the_unit_pending(server):
    study("kind: openai", size=4)
    server.default = chat(USAGE)
    server.script = [
        chat(USAGE),
        (413, {}, {"error": {"message": "Too large on tokens per minute (TPM)"}}),
    ]
    result = run()
    assert (result.exit_code, "tokens per minute" in result.stderr) == (3, True)
    assert (run().exit_code, rows("study", "SELECT DISTINCT status FROM decisions")) == (
        0,
        [("answered",)],
    )


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("claude", "prompt is too long: 250000 tokens > 200000 maximum"),
        ("openai", "the prompt is longer than the context length currently available to the model"),
        ("openai", "the request exceeds the available context size"),
    ],
)
def test_a_prompt_that_is_too_long_fails_and_the_run_goes_on(server, kind, message):
    study(f"kind: {kind}", size=4)
    server.script = [
        (400, {}, {"type": "error", "error": {"type": "invalid_request_error", "message": message}})
    ]
    assert (
        run(5).exit_code,
        rows("study", "SELECT count(*) FROM decisions WHERE status = 'failed'"),
    ) == (0, [(1,)])


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("openai", {"type": "insufficient_quota", "code": "credit_balance_exhausted"}),
        ("openai", {"type": "insufficient_quota", "code": "a_later_one"}),
        (
            "claude",
            {"type": "rate_limit_error", "details": {"error_code": "contract_spend_limit_reached"}},
        ),
    ],
)
def test_having_no_money_is_not_tried_again(server, kind, error):
    study(f"kind: {kind}")
    server.default = 429, SOON, {"error": {"message": "Add credits.", **error}}
    assert ("Add credits." in run().stderr, len(server.seen)) == (True, 1)


def test_a_prompt_that_the_server_cut_is_no_answer(server):
    study("kind: openai", size=4, words=lambda _: 8_000)
    server.default = chat(USAGE | {"prompt_tokens": 4_096})
    result = run()
    assert (result.exit_code, "num_ctx" in result.stderr, len(server.seen)) == (3, True, 1)


def test_prompts_that_were_cut_only_a_little_fail_the_audit(server):
    study("kind: openai", size=6, words=lambda i: 3_500 + 200 * i)
    server.default = chat(USAGE | {"prompt_tokens": 4_096})
    assert (run().exit_code, broken(studylock.audit("study"))) == (
        0,
        {("requests", "whole_prompt")},
    )


def test_cut_off_answers_fail_above_a_share_that_the_protocol_can_raise(server):
    study("kind: openai")
    server.default, server.script = chat(USAGE), [chat(USAGE), *[chat(USAGE, "length")] * 4]
    run()
    assert broken(studylock.audit("study")) == {("requests", "cut_off")}
    edit("study/protocol.yaml", "kind: openai", "kind: openai, max_cut_off_share: 0.1")
    studylock.amend("study", "The limit is part of the test.")
    assert (studylock.run("study"), studylock.audit("study").passed) == ([], True)


def test_a_request_that_was_turned_away_does_not_let_more_go_at_once():
    budget = Budget(max_usd=100)
    for _ in range(5):
        with budget.spending(most=1, likely=1) as charge:
            charge.usd = 0
    with budget.spending(most=1, likely=1) as charge:
        assert not budget._has_room(most=1, likely=1)
        charge.usd = 0.5
