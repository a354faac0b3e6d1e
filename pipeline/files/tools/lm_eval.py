"""lm-evaluation-harness's samples, with the results file beside them if it is there."""

import json
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from studylock.pipeline.files.tools import Answered, ToolLog, grade, one_of
from studylock.specs import limits
from studylock.specs.folder import read_text

Sample = dict[str, Any]
NAME = re.compile(r"samples_(.+)_([0-9]{4}-[0-9T.-]+)\.jsonl")
LENGTHS: dict[str, Callable[[str], int]] = {
    "acc": lambda _: 1,
    "acc_norm": len,
    "acc_bytes": lambda text: len(text.encode()),
}


def recognises(path: Path, start: str) -> bool:
    return path.suffix == ".jsonl" and start.startswith('{"doc_id"') and '"filtered_resps"' in start


def read(path: Path, choices: dict[str, str | None]) -> ToolLog:
    lines = read_text(path, limits.TOOL_LOG_BYTES).split("\n")
    samples = [json.loads(each) for each in lines if each.strip()]
    filters = dict.fromkeys(each.get("filter", "none") for each in samples)
    chosen = one_of(path, "filter", list(filters), choices)
    every, samples = len(samples), [s for s in samples if s.get("filter", "none") == chosen]
    metric = one_of(path, "metric", samples[0]["metrics"], choices)
    answers = [
        Answered(
            str(each["doc_id"]),
            grade(path, each["doc_id"], each[metric]),
            each.get("doc_hash"),
            metadata=each["doc"],
        )
        for each in samples
    ]
    # TruthfulQA's `acc` is a share of probability, and no pick.
    all_or_nothing = all(answer.score in (0, 1, None) for answer in answers)
    if metric in LENGTHS and all_or_nothing and all(map(_options, samples)):
        _recompute(answers, samples, LENGTHS[metric])
    named = NAME.fullmatch(path.name)
    log = ToolLog(named[1] if named else path.stem, "model", answers)
    log.left_out = {"filter": every - len(samples)} if every > len(samples) else {}
    ids = sorted({sample["doc_id"] for sample in samples})
    log.gaps = [(before + 1, after - 1) for before, after in pairwise(ids) if after > before + 1]
    if named and (beside := path.with_name(f"results_{named[2]}.json")).is_file():
        results = json.loads(read_text(beside, limits.TOOL_LOG_BYTES))
        log.model, log.files = results.get("model_name") or log.model, [beside]
        log.reported = results["results"].get(log.task, {}).get(f"{metric},{chosen}")
        log.expected = results.get("n-samples", {}).get(log.task, {}).get("effective")
    return log


def _options(sample: Sample) -> list[str] | None:
    """Without the space that joins each to the prompt, which its length leaves out too."""
    texts = [each["arg_1"] for each in sample["arguments"].values()]
    is_choice = len(texts) > 1 and all(isinstance(each, str) and each.strip() for each in texts)
    # Winogrande's options differ in what comes before, and share the ending that is the target.
    contexts = {json.dumps(request.get("arg_0")) for request in sample["arguments"].values()}
    return [text.removeprefix(" ") for text in texts] if is_choice and len(contexts) == 1 else None


def _recompute(
    answers: list[Answered], samples: list[Sample], length: Callable[[str], int]
) -> None:
    """A target is a position or an option's text. Where both could be meant, the grades tell."""
    every = [_options(each) or [] for each in samples]
    picks = []
    for sample, options in zip(samples, every, strict=True):
        pairs = zip(sample["filtered_resps"], options, strict=True)
        scores = [float(response[0]) / length(option) for response, option in pairs]
        picks.append(scores.index(max(scores)))
    readings = []
    for spell in (lambda at, _: str(at), lambda _, option: option.strip()):
        names = [[spell(*each) for each in enumerate(options)] for options in every]
        targets = [str(each["target"]).strip() for each in samples]
        if all(own.count(target) == 1 for target, own in zip(targets, names, strict=True)):
            readings.append([own.index(target) for target, own in zip(targets, names, strict=True)])

    def agreement(rights: list[int]) -> int:
        return sum((r == p) == a.score for r, p, a in zip(rights, picks, answers, strict=True))

    for at, right in enumerate(max(readings, key=agreement, default=[])):
        answers[at].options, answers[at].right, answers[at].picked = every[at], right, picks[at]
