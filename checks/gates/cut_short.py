"""The part of the requests gate that catches prompts and answers that were cut short."""

import re

from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.models.asked.exchanges import decision_of
from studylock.pipeline.models.asked.kind import (
    LONG_PROMPT,
    LONGER_CONTEXT,
    MAX_CUT_OFF_SHARE,
    AskedModel,
    ChatModel,
)
from studylock.pipeline.models.asked.replay import Replayed
from studylock.pipeline.models.asked.wire import exchange_hash
from studylock.warehouse.tables import TABLES

CUT_OFF = Rule(
    "cut_off",
    "Few answers may be cut off at their limit of tokens, since each counts as wrong.",
    "Raise the model's `max_tokens`, which for `openai` is under `parameters`. If the limit is "
    "part of the test, raise `max_cut_off_share`.",
)
WHOLE_PROMPT = Rule(
    "whole_prompt",
    "The server must have read all of each prompt.",
    f"{LONGER_CONTEXT}. Then ask again: give the model another name, amend and run.",
)


def inspect(inspection: Inspection, name: str, model: AskedModel, replays: list[Replayed]) -> None:
    if not isinstance(model, ChatModel):
        return
    answers = [(replay.exchange["request"], replay.parsed) for replay in replays if replay.parsed]
    cut = sum(row["status"] == "failed" and row["reason"] in model.cut_off for _, row in answers)
    most = MAX_CUT_OFF_SHARE if model.max_cut_off_share is None else model.max_cut_off_share
    holds, found = cut / max(len(answers), 1) <= most, f"{cut:,} of {len(answers):,}"
    inspection.require(CUT_OFF, name, f"a share of at most {most:g}", holds, found)
    if cut and holds:
        inspection.note("Answers that were cut off count as wrong: {}.", about=f"{found} of {name}")
    prompts = [(request, row["input_tokens"]) for request, row in answers if row["input_tokens"]]
    problems = filter(None, (model.cut_prompt(*prompt) for prompt in prompts))
    problem = next(problems, None) or _plateau(prompts)
    inspection.require(WHOLE_PROMPT, name, "whole prompts", not problem, f"that {problem}")


def _plateau(prompts: list[tuple[bytes, int]]) -> str | None:
    """Prompts of different lengths that all come to a round number of tokens were cut to fit."""
    most = max((tokens for _, tokens in prompts), default=0)
    sizes = {len(request) for request, tokens in prompts if tokens == most}
    is_round = any(min(most % step, -most % step) <= 8 for step in (500, 512))
    varied = len(sizes) > 2 and max(sizes) > 1.03 * min(sizes)
    if is_round and varied and LONG_PROMPT < most < min(sizes):
        return f"prompts of {len(sizes):,} lengths all came to {most:,} tokens"
    return None


FAULTS = Alterations()


@FAULTS.add
def cut_off(copy: Copy) -> None:
    """every answer cut off at its limit of tokens."""
    stage = copy.stage("requests", lambda model: isinstance(model, ChatModel))
    assert stage.condition
    requests, decisions = (copy.read(stage, name).to_pylist() for name in ("requests", "decisions"))
    decided = {(row["unit"], row["run"]): row for row in decisions}
    for row in requests:
        row["response"] = re.sub(rb'"(end_turn|stop)"', b'"max_tokens"', row["response"])
        row["exchange_hash"] = exchange_hash(stage.fingerprint, row)
        decision = decided[row["unit"], row["run"]]
        decision.update(decision_of(copy.workspace.protocol, stage.condition, row))
    for name, rows in ("requests", requests), ("decisions", decisions):
        copy.write(stage, name, TABLES[name].of_rows(rows))
