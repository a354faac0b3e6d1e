"""inspect_ai's logs: one JSON document, or an `.eval` zip with a member for each sample."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from studylock.pipeline.files import require_small_archive
from studylock.pipeline.files.tools import Answered, ToolLog, grade, one_of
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
KEPT = (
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
            f"{path}: the evaluation's status is {log['status']!r}, so it is not whole."
        )
    samples, results = log.get("samples") or [], log.get("results") or {}
    scorers = dict.fromkeys(name for each in samples for name in each.get("scores") or ())
    scorer = one_of(path, "scorer", list(scorers), choices)
    answers = [_answered(path, each, scorer, log["eval"]["model"]) for each in samples]
    if not all(each.options for each in answers):
        for each in answers:
            each.options = None
    means = (
        metric["value"]
        for each in results.get("scores") or ()
        if each["name"] == scorer and each.get("reducer") in (None, "mean")
        for name, metric in each["metrics"].items()
        if name in ("accuracy", "mean")
    )
    reducers = log["eval"]["config"].get("epochs_reducer") or ["mean"]
    plain = "mean" in reducers or all(each.epoch == 1 for each in answers)
    return ToolLog(
        log["eval"]["task"],
        log["eval"]["model"],
        answers,
        next(means, None),
        results.get("total_samples"),
        "mean" if plain else reducers[0],
    )


def _document(path: Path) -> dict[str, Any]:
    if path.suffix != ".eval":
        return dict(json.loads(read_text(path, limits.TOOL_LOG_BYTES)))
    require_small_archive(path, limits.EXPANDED_BYTES)
    with zipfile.ZipFile(path) as archive:
        if "header.json" not in archive.namelist():
            raise InputError(f"{path} has no header, so its evaluation never ended.")
        # A sample that was tried again is there twice, and the later one counts.
        names = dict.fromkeys(each for each in archive.namelist() if each.startswith("samples/"))
        samples = (json.loads(archive.read(each)) for each in names)
        kept = [{key: each.get(key) for key in KEPT} for each in samples]
        return dict(json.loads(archive.read("header.json")), samples=kept)


def _answered(path: Path, sample: dict[str, Any], scorer: str, model: str) -> Answered:
    name, score = str(sample["id"]), (sample.get("scores") or {}).get(scorer) or {}
    usage = (sample.get("model_usage") or {}).get(model) or {}
    inputs = [usage[key] for key in INPUT_COUNTS if usage.get(key) is not None]
    answered = Answered(
        name,
        grade(path, name, _number(score["value"])) if score else None,
        [_said(sample.get("input")), sample["target"]],
        sample["epoch"],
        input_tokens=sum(inputs) if inputs else None,
        output_tokens=usage.get("output_tokens"),
        seconds=sample.get("working_time"),
        metadata=sample.get("metadata") or {},
    )
    letters = [chr(ord("A") + at) for at in range(min(26, len(sample.get("choices") or ())))]
    if scorer == "choice" and sample["target"] in letters:
        answered.options, answered.right = sample["choices"], letters.index(sample["target"])
        answered.question = [_said(sample.get("input")), sample["choices"][answered.right]]
        answered.picked = letters.index(said) if (said := score.get("answer")) in letters else None
    return answered


def _said(given: object) -> object:
    """Messages have ids that are new in each run."""
    return [each.get("content") for each in given] if isinstance(given, list) else given


def _number(value: object) -> object:
    """As inspect_ai's own metrics take a value."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return float(value)
    return LETTERS.get(value, WORDS.get(value.lower(), value))
