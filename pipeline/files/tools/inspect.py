"""inspect_ai's logs: one JSON document, or an `.eval` zip with a member for each sample."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from studylock.pipeline.files import require_small_archive
from studylock.pipeline.files.tools import Answer, ToolLog, grade, one_of
from studylock.specs import limits
from studylock.specs.errors import InputError
from studylock.specs.folder import read_text

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # its members are in Zstandard

LETTERS = {"C": 1, "P": 0.5, "I": 0, "N": 0}
WORDS = {"yes": 1, "true": 1, "no": 0, "false": 0}
INPUT_COUNTS = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
SAMPLE_KEYS = (
    "id",
    "epoch",
    "input",
    "choices",
    "target",
    "scores",
    "error",
    "metadata",
    "model_usage",
    "working_time",
)


def recognises(path: Path, start: str) -> bool:
    return path.suffix == ".eval" or (
        '"eval"' in start and ('"run_id"' in start or '"plan"' in start)
    )


def read(path: Path, choices: dict[str, str | None]) -> ToolLog:
    log = _document(path)
    if log["status"] != "success":
        raise InputError(
            f"{path}: the evaluation's status is {log['status']!r}, so it is not whole. "
            "Finish it with `inspect eval-retry`."
        )
    samples, results = log.get("samples") or [], log.get("results") or {}
    scorers = dict.fromkeys(name for sample in samples for name in sample.get("scores") or ())
    scorer = one_of(path, "scorer", list(scorers), choices)
    answers = [_answer(path, sample, scorer, log["eval"]["model"]) for sample in samples]
    if not all(answer.options for answer in answers):
        for answer in answers:
            answer.options = None
    means = (
        metric["value"]
        for score in results.get("scores") or ()
        if score["name"] == scorer and score.get("reducer") in (None, "mean")
        for name, metric in score["metrics"].items()
        if name in ("accuracy", "mean")
    )
    reducers = log["eval"]["config"].get("epochs_reducer") or ["mean"]
    is_mean = "mean" in reducers or all(answer.epoch == 1 for answer in answers)
    return ToolLog(
        log["eval"]["task"],
        log["eval"]["model"],
        answers,
        next(means, None),
        results.get("total_samples"),
        "mean" if is_mean else reducers[0],
    )


def _document(path: Path) -> dict[str, Any]:
    if path.suffix != ".eval":
        return dict(json.loads(read_text(path, limits.TOOL_LOG_BYTES)))
    require_small_archive(path, limits.EXPANDED_BYTES)
    with zipfile.ZipFile(path) as archive:
        if "header.json" not in archive.namelist():
            raise InputError(f"{path} has no header, so its evaluation never ended. Run it again.")
        # A sample that was tried again is there twice, and the later one counts.
        names = dict.fromkeys(name for name in archive.namelist() if name.startswith("samples/"))
        samples = (json.loads(archive.read(name)) for name in names)
        kept = [{key: sample.get(key) for key in SAMPLE_KEYS} for sample in samples]
        return dict(json.loads(archive.read("header.json")), samples=kept)


def _answer(path: Path, sample: dict[str, Any], scorer: str, model: str) -> Answer:
    name, score = str(sample["id"]), (sample.get("scores") or {}).get(scorer) or {}
    usage = (sample.get("model_usage") or {}).get(model) or {}
    inputs = [usage[key] for key in INPUT_COUNTS if usage.get(key) is not None]
    answer = Answer(
        name,
        grade(path, name, _number(score["value"])) if score else None,
        [_prompt(sample), sample["target"]],
        sample["epoch"],
        input_tokens=sum(inputs) if inputs else None,
        output_tokens=usage.get("output_tokens"),
        seconds=sample.get("working_time"),
        metadata=sample.get("metadata") or {},
    )
    letters = list(ascii_uppercase[: len(sample.get("choices") or ())])
    if scorer == "choice" and sample["target"] in letters:
        answer.options, answer.right = sample["choices"], letters.index(sample["target"])
        answer.question = [_prompt(sample), sample["choices"][answer.right]]
        if score.get("answer") in letters:
            answer.picked = letters.index(score["answer"])
    return answer


def _prompt(sample: dict[str, Any]) -> object:
    """Only the content of messages, since their ids are new in each run."""
    prompt = sample.get("input")
    return [message.get("content") for message in prompt] if isinstance(prompt, list) else prompt


def _number(value: object) -> object:
    """Convert a score's value as inspect_ai's own metrics do."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return float(value)
    return LETTERS.get(value, WORDS.get(value.lower(), value))
