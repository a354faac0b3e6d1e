"""Drafting a protocol from the logs of evaluation tools, which say what their fields are."""

import logging
import re
from pathlib import Path, PurePosixPath

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.entries import Terms
from studylock.pipeline.drafts.names import SLICE
from studylock.pipeline.files.tools import ToolLog, Undecided, reading
from studylock.specs.datasets import folded
from studylock.specs.errors import some

SLICES = 20  # values of something that is worth keeping


def found_in(log: Path) -> dict[Path, str]:
    """The files of a tool, each with its tool."""
    files = sorted(log.rglob("*")) if log.is_dir() else [log]
    likely = (
        each for each in files if each.is_file() and each.suffix in (".eval", ".json", ".jsonl")
    )
    return {each: tool for each in likely if (tool := reading.tool_of(each))}


def sections(
    logs: dict[Path, str], folder: Path, home: PurePosixPath
) -> tuple[Terms, dict[str, Path]]:
    """Datasets and models, and the files to copy."""
    datasets: Terms = {}
    models: Terms = {}
    files, errored = dict[str, Path](), False
    opened = {path: _opened(tool, path) for path, tool in logs.items()}
    tasks = {_name(log.task) for log, _ in opened.values()}
    for path, (log, asked) in opened.items():
        files |= {str(home / each.relative_to(folder)): each for each in (path, *log.files)}
        task, epochs = _name(log.task), max(each.epoch for each in log.answers)
        dataset, fields = _scoring(log, bool(asked) and logs[path] == "inspect")
        datasets.setdefault(task, dataset | {"expected_units": len({e.id for e in log.answers})})
        name = _name(log.model) + f"_{task}" * (len(tasks) > 1)
        models[name + f"_{len(models) + 1}" * (name in models)] = {
            "kind": "log",
            "tool": logs[path],
            "dataset": task,
            "path": str(home / path.relative_to(folder)),
            **asked,
            "runs": f"1..{epochs}" if epochs > 1 else None,
            "fields": fields | {"attributes": _attributes(log, logs[path])},
        }
        errored |= log.reducer == "mean" and any(each.score is None for each in log.answers)
        if log.reported is None:
            logging.getLogger("studylock").warning(
                "%s comes with no figure of the tool's own, so lost rows would go unseen", path.name
            )
    variant = {"variants": {"tool_score": {"metric": "mean_graded_score"}}} if errored else {}
    return {"datasets": datasets, "models": models, "scoring": variant}, files


def _opened(tool: str, path: Path) -> tuple[ToolLog, dict[str, Ask]]:
    """Where there is a choice, the first stands in until the user has made it."""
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
    if undecided or log.misgraded or not all(each.options for each in log.answers):
        return {"graded": "true"}, {}
    first = log.answers[0].options or []
    alike = all(sorted(each.options or ()) == sorted(first) for each in log.answers)
    if alike and len(log.answers) > 1 and len({*map(folded, first)} - {""}) == len(first):
        return {"labels": sorted(first)}, {"truth": "target", "choice": "answer"}
    return {"graded": "true"}, {"score": "recomputed"}


def _attributes(log: ToolLog, tool: str) -> list[str]:
    """lm_eval has no metadata apart from the question itself, so there names must tell."""
    first, units, kept = log.answers[0], len({each.id for each in log.answers}), []
    for name in (each for each in first.metadata if first.row().get(each) is first.metadata[each]):
        values = {(each.id, repr(each.metadata.get(name))) for each in log.answers}
        plain = all(isinstance(each.metadata.get(name), str | int) for each in log.answers)
        few = 1 < len({value for _, value in values}) <= min(SLICES, units // 2)
        named = tool == "inspect" or name.lower() in {*SLICE, "subject", "category"}
        kept += [name] * (plain and few and named and len(values) == units and name != "run")
    return kept


def _name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text.rpartition("/")[2]).strip("_")[:40] or "model"
