"""lm-evaluation-harness's samples, with the results file beside them if it is there."""

import json
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from studylock.pipeline.files.tools import Answer, ToolLog, grade, one_of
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
    unfiltered = [json.loads(line) for line in lines if line.strip()]
    filters = dict.fromkeys(sample.get("filter", "none") for sample in unfiltered)
    chosen = one_of(path, "filter", list(filters), choices)
    samples = [sample for sample in unfiltered if sample.get("filter", "none") == chosen]
    metric = one_of(path, "metric", samples[0]["metrics"], choices)
    answers = [
        Answer(
            str(sample["doc_id"]),
            grade(path, sample["doc_id"], sample[metric]),
            sample.get("doc_hash"),
            metadata=sample["doc"],
        )
        for sample in samples
    ]
    # TruthfulQA's `acc` is a share of probability, and no pick.
    all_or_nothing = all(answer.score in (0, 1, None) for answer in answers)
    if metric in LENGTHS and all_or_nothing and all(map(_options, samples)):
        _recompute(answers, samples, LENGTHS[metric])
    named = NAME.fullmatch(path.name)
    log = ToolLog(named[1] if named else path.stem, "model", answers)
    if dropped := len(unfiltered) - len(samples):
        log.left_out = {"filter": dropped}
    ids = sorted({sample["doc_id"] for sample in samples})
    log.gaps = [(before + 1, after - 1) for before, after in pairwise(ids) if after > before + 1]
    if named and (beside := path.with_name(f"results_{named[2]}.json")).is_file():
        results = json.loads(read_text(beside, limits.TOOL_LOG_BYTES))
        log.model, log.files = results.get("model_name") or log.model, [beside]
        log.reported = results["results"].get(log.task, {}).get(f"{metric},{chosen}")
        log.expected = results.get("n-samples", {}).get(log.task, {}).get("effective")
    return log


def _options(sample: Sample) -> list[str] | None:
    """A multiple-choice sample's options, less the leading space that `acc_norm` does not count."""
    texts = [request["arg_1"] for request in sample["arguments"].values()]
    is_choice = len(texts) > 1 and all(isinstance(text, str) and text.strip() for text in texts)
    # Winogrande's options differ in what comes before, and share the ending that is the target.
    contexts = {json.dumps(request.get("arg_0")) for request in sample["arguments"].values()}
    return [text.removeprefix(" ") for text in texts] if is_choice and len(contexts) == 1 else None


def _recompute(answers: list[Answer], samples: list[Sample], length: Callable[[str], int]) -> None:
    """A target is a position or an option's text. Where both could be meant, the grades tell."""
    all_options = [_options(sample) or [] for sample in samples]
    picks = []
    for sample, options in zip(samples, all_options, strict=True):
        pairs = zip(sample["filtered_resps"], options, strict=True)
        scores = [float(response[0]) / length(option) for response, option in pairs]
        picks.append(scores.index(max(scores)))
    targets = [str(sample["target"]).strip() for sample in samples]
    as_positions = [[str(index) for index in range(len(options))] for options in all_options]
    as_texts = [[option.strip() for option in options] for options in all_options]
    readings = []
    for spellings in as_positions, as_texts:
        questions = list(zip(targets, spellings, strict=True))
        if all(names.count(target) == 1 for target, names in questions):
            readings.append([names.index(target) for target, names in questions])

    def agreement(rights: list[int]) -> int:
        rows = zip(rights, picks, answers, strict=True)
        return sum((right == pick) == answer.score for right, pick, answer in rows)

    for i, right in enumerate(max(readings, key=agreement, default=[])):
        answers[i].options, answers[i].right, answers[i].picked = all_options[i], right, picks[i]
