"""Drafting a protocol from the logs of evaluation tools, which say what their fields are."""

import logging
import os
import re
from pathlib import Path, PurePosixPath

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.entries import Terms
from studylock.pipeline.drafts.names import SLICE
from studylock.pipeline.files.tools import ToolLog, Undecided, reading
from studylock.specs.datasets import folded
from studylock.specs.errors import some

MOST_SLICES = 20  # metadata with more distinct values is not kept as an attribute


def find_logs(log: Path) -> dict[Path, str]:
    """The files that an evaluation tool wrote, each with the tool's name."""
    files = sorted(log.rglob("*")) if log.is_dir() else [log]
    likely = (file for file in files if file.suffix in (".eval", ".json", ".jsonl"))
    return {file: tool for file in likely if file.is_file() and (tool := reading.tool_of(file))}


def sections(
    logs: dict[Path, str], folder: Path, home: PurePosixPath
) -> tuple[Terms, dict[str, Path]]:
    """Datasets and models, and the files to copy."""
    datasets: Terms = {}
    models: Terms = {}
    files, errored = dict[str, Path](), False
    opened = {path: _open_log(tool, path) for path, tool in logs.items()}
    tasks = {_name(log.task) for log, _ in opened.values()}
    for path, (log, asked) in opened.items():
        files |= {str(home / os.path.relpath(file, folder)): file for file in (path, *log.files)}
        task, epochs = _name(log.task), max(answer.epoch for answer in log.answers)
        dataset, fields = _scoring(log, bool(asked) and logs[path] == "inspect")
        units = len({answer.id for answer in log.answers})
        datasets.setdefault(task, dataset | {"expected_units": units})
        name = f"{_name(log.model)}_{task}" if len(tasks) > 1 else _name(log.model)
        while name in models:
            name += f"_{len(models) + 1}"
        models[name] = {
            "kind": "log",
            "tool": logs[path],
            "dataset": task,
            "path": str(home / os.path.relpath(path, folder)),
            **asked,
            "runs": f"1..{epochs}" if epochs > 1 else None,
            "fields": fields | {"attributes": _attributes(log, logs[path])},
        }
        errored |= log.reducer == "mean" and any(answer.score is None for answer in log.answers)
        if log.reported is None:
            logging.getLogger("studylock").warning(
                "%s comes with no figure of the tool's own, so lost rows would go unseen", path.name
            )
    variant = {"variants": {"tool_score": {"metric": "mean_graded_score"}}} if errored else {}
    return {"datasets": datasets, "models": models, "scoring": variant}, files


def _open_log(tool: str, path: Path) -> tuple[ToolLog, dict[str, Ask]]:
    """Where the log offers several options, reads the first and asks the user which is meant."""
    choices: dict[str, str | None] = {}
    asked: dict[str, Ask] = {}
    while True:
        try:
            return reading.read(tool, path, choices), asked
        except Undecided as error:
            choices[error.key] = error.options[0]
            asked[error.key] = Ask(f"Which one? {some(error.options, 20)}")


def _scoring(log: ToolLog, undecided: bool) -> tuple[Terms, Terms]:
    """Options are labels only if every question has the same ones."""
    if undecided or log.misgraded or not all(answer.options for answer in log.answers):
        return {"task": "graded"}, {}
    first = log.answers[0].options or []
    alike = all(sorted(answer.options or ()) == sorted(first) for answer in log.answers)
    if alike and len(log.answers) > 1 and len({*map(folded, first)} - {""}) == len(first):
        return {"labels": sorted(first)}, {"truth": "target", "choice": "answer"}
    return {"task": "graded"}, {"score": "recomputed"}


def _attributes(log: ToolLog, tool: str) -> list[str]:
    """lm_eval has no metadata apart from the question itself, so there names must tell."""
    first, units, kept = log.answers[0], len({answer.id for answer in log.answers}), []
    for name in first.metadata:
        if name == "run" or first.row().get(name) is not first.metadata[name]:
            continue
        values = {(answer.id, repr(answer.metadata.get(name))) for answer in log.answers}
        plain = all(isinstance(answer.metadata.get(name), str | int) for answer in log.answers)
        few = 1 < len({value for _, value in values}) <= min(MOST_SLICES, units // 2)
        named = tool == "inspect" or name.lower() in {*SLICE, "subject", "category"}
        if plain and few and named and len(values) == units:
            kept.append(name)
    return kept


def _name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text.rpartition("/")[2]).strip("_")[:40] or "model"
