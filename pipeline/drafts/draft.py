"""Putting the guesses together, and writing them as a protocol."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from posixpath import normpath

from studylock.pipeline.drafts import layout, tools
from studylock.pipeline.drafts.columns import Ask, either
from studylock.pipeline.drafts.entries import Terms, as_range, ask_whether_folds, entry, merged
from studylock.pipeline.drafts.folders import Logs, Offered, read_logs
from studylock.pipeline.drafts.grades import scale_of
from studylock.pipeline.drafts.guesses import ModelGuess
from studylock.pipeline.drafts.hints import Hints
from studylock.pipeline.drafts.names import BASELINES
from studylock.pipeline.drafts.reading import joined_words
from studylock.pipeline.drafts.sets import in_order
from studylock.pipeline.drafts.strays import ask_about_labels
from studylock.pipeline.drafts.summary import guessed
from studylock.pipeline.drafts.truths import ask_about_rows
from studylock.pipeline.drafts.writing import as_yaml, flow, questions
from studylock.pipeline.models.log.fields import as_list
from studylock.pipeline.scores.targets import POSITIVE
from studylock.specs.datasets import folded
from studylock.specs.errors import some
from studylock.specs.hashing import natural_key


@dataclass(frozen=True)
class Draft:
    terms: Terms
    """With an `Ask` wherever the files allow two readings."""
    remarks: list[str]
    files: dict[str, Path]
    """What the protocol reads, by its path in the study."""
    unused: list[str] = field(default_factory=list)
    """The fields that it does not read."""
    other_formats: list[str] = field(default_factory=list)
    is_short: bool = True
    """Whether it has few enough models to give each of their keys a line."""

    @property
    def protocol(self) -> str:
        levels = {"analyses": 1, "rules": 1} | (
            {} if self.is_short else {"datasets": 1, "models": 2}
        )
        terms, left_out = self.terms, flow(self.other_formats[:100])
        lines = [line for key in terms for line in as_yaml({key: terms[key]}, levels.get(key, 9))]
        lines += (
            f"# {json.dumps(question, ensure_ascii=False)[1:-1]}\n"
            for question in self._open_positives
        )
        if self.other_formats:
            lines.append(f"# Logs in another format, left out: {left_out}\n")
        return "".join(lines)

    @property
    def _open_positives(self) -> Iterator[str]:
        """No score rests on the answer, so the question does not stop `freeze`."""
        models = self.terms["models"].values()
        if any(model.get("positive") for model in models):
            return
        for name, dataset in self.terms["datasets"].items():
            labels = dataset.get("labels")
            is_binary = isinstance(labels, list) and len(labels) == 2 and not dataset.get("task")
            if is_binary and not any(folded(label) in POSITIVE for label in labels):
                yield (
                    f"Is {labels[1]} the positive label of {name}? The report leads with it. "
                    f"If not, give the dataset `positive: {flow(labels[0])}`."
                )

    @property
    def messages(self) -> list[str]:
        """What it guessed, asks and leaves out."""
        is_a_tools = any(model.get("tool") for model in self.terms["models"].values())
        guesses = [] if is_a_tools else guessed(self.terms)
        unused = [f"these fields are unused: {some(self.unused, 40)}"] * bool(self.unused)
        return list(
            dict.fromkeys(
                [*guesses, *questions(self.terms), *self._open_positives, *self.remarks, *unused]
            )
        )


def draft(paths: Sequence[Path], stored_in: str | None = None, hints: Hints | None = None) -> Draft:
    """Drafts a protocol from logs, or folders of them.

    `stored_in` is where the study has the folder that holds them all. By default, where it lies.
    """
    offered, hints = Offered.at(paths), hints or Hints()
    folder, is_one_file = offered.folder, len(paths) == 1 and not paths[0].is_dir()
    home = PurePosixPath(folder.as_posix() if stored_in is None else stored_in)
    title = Path(paths[0].name.removesuffix(".gz")).stem if is_one_file else folder.resolve().name
    if tool_logs := {log: tool for path in paths for log, tool in tools.find_logs(path).items()}:
        sections, files = tools.sections(tool_logs, folder, home)
        read = [f"read {path.name} as a log of {tool}" for path, tool in tool_logs.items()]
        return Draft({"format": 1, "title": title} | sections, read, files, is_short=False)
    logs, other_formats = read_logs(offered, hints)
    if len(logs) == 1 and (only := logs[0][0].paths[0]) in offered.named:
        title = Path(only.removesuffix(".gz")).stem
    used = [name for series, _ in logs for name in series.every_file if (folder / name).exists()]
    stored = [(series.under(home), guesses) for series, guesses in logs]
    terms = {"format": 1, "title": title or "Predictions"} | _sections(stored, title)

    remarks = [remark for _, guesses in logs for remark in guesses.remarks]
    if other_formats:
        names = some(other_formats, 100)
        remarks.append(f"left out these logs, which are in another format than the rest: {names}")
    known = {*used, *other_formats}
    others = (name for name in (*offered.named, *offered.inside) if name not in known)
    if left := [name for name in others if layout.is_a_table(Path(name))]:
        remarks.append(f"left out these files, which are not logs: {some(left, 20)}")
    unused = dict.fromkeys(
        name for _, guesses in logs if not guesses.divided for name in guesses.unused
    )
    files = {normpath(home / name): folder / name for name in used}
    return Draft(terms, remarks, files, list(unused), other_formats, is_one_file)


def _sections(logs: Logs, title: str) -> Terms:
    all_series = [series for series, _ in logs]
    names = layout.names_of(all_series, [guesses.truths for _, guesses in logs])
    logs, names = _undivided(logs, names)
    by_dataset: dict[str, Logs] = defaultdict(list)
    for log, (dataset_word, _) in zip(logs, names, strict=True):
        by_dataset[_dataset_name(dataset_word)].append(log)
    for dataset_logs in by_dataset.values():
        _ask_about_lost_rows(dataset_logs)
    by_model: dict[str, dict[str, Terms]] = defaultdict(dict)
    for (series, guesses), (dataset_word, model_word) in zip(logs, names, strict=True):
        dataset, paired_by_row = _dataset_name(dataset_word), guesses.is_paired_by_row
        for name_in_log, model in guesses.models.items():
            name = "_".join(word for word in (model_word, name_in_log) if word)
            terms = entry(dataset, series, model, guesses)
            if paired_by_row and (siblings := layout.numbered_siblings(series, all_series)):
                terms = ask_whether_folds(terms, siblings)
            by_model[name or "".join(series.words[-2:-1]) or title][dataset] = terms
    models: dict[str, Terms] = {}
    for model_name, entries in by_model.items():
        for written, terms in merged(model_name, entries, by_dataset):
            name = re.sub(r"[^A-Za-z0-9]+", "_", written).strip("_")[:90] or "model"
            while name.lower() in map(str.lower, models):
                name += f"_{len(models) + 1}"
            models[name] = terms
    datasets = {name: _dataset(dataset_logs) for name, dataset_logs in by_dataset.items()}
    return {"datasets": datasets, "models": models, "analyses": _comparison(models, datasets)}


def _undivided(logs: Logs, names: list[tuple[str, str]]) -> tuple[Logs, list[tuple[str, str]]]:
    """Each task or part of a log as a log of its own, with its dataset's and its model's word."""
    parts, words = [], []
    for (series, whole), (dataset, model) in zip(logs, names, strict=True):
        for (part, owner), guesses in (whole.divided or {("", ""): whole}).items():
            parts.append((series, guesses))
            words.append((joined_words(dataset, part), joined_words(model, owner)))
    return parts, words


def _dataset_name(written: str) -> str:
    """As near to the path's word as a name can be, so that {dataset} can stand for it."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", written).strip("_.-")[:90] or "data"


def _dataset(logs: Logs) -> Terms:
    """A dataset's entry, with the most units that any of its logs has."""
    models = [model for _, guesses in logs for model in guesses.models.values()]
    sizes = [guesses.size for _, guesses in logs]
    terms = _task(models) if any(model.task for model in models) else {"labels": _labels(models)}
    return terms | {"expected_units": None if None in sizes else max(filter(None, sizes))}


def _labels(models: list[ModelGuess]) -> list[str] | str | Ask:
    """The longest list of labels among the classifiers."""
    labellings = (model.labelling for model in models)
    best = max(labellings, key=lambda labelling: (bool(labelling.question), len(labelling.labels)))
    labels, question = best.labels, best.question
    written = as_range(labels) if len(labels) > 10 and labels[0] == "0" else labels
    strays = {stray for model in models for stray in model.labelling.strays} - set(labels)
    if strays and not question:
        question = ask_about_labels(labels, sorted(strays, key=natural_key))
    return question or written


def _task(models: list[ModelGuess]) -> Terms:
    tasks = [model.task for model in models if model.task]
    found = dict.fromkeys(model.task.name if model.task else "classification" for model in models)
    name: str | Ask = tasks[0].name
    if len(found) > 1:
        name = Ask(f"Is it {either(found)}? Its logs differ. Make each model's `fields` fit.")
    elif all(task.doubt for task in tasks):
        name = Ask(f"Is the task {name}? Then write that. {tasks[0].doubt}")
    labels = tasks[0].labels  # their order may be that of a list's places
    if any(task.labels != labels for task in tasks):
        labels = in_order([label for task in tasks for label in task.labels])
    grades = [task.grades for task in tasks if task.grades]
    return {"task": name, "scale": scale_of(grades) if grades else None, "labels": labels}


def _ask_about_lost_rows(logs: Logs) -> None:
    """Grades have no truths to list their units, so the log with the most stands in."""
    series, fullest = max(logs, key=lambda log: len(log[1].truths))
    unit = fullest.first.fields.get("unit")
    if "score" not in fullest.first.fields or fullest.first.terms.get("runs"):
        return
    for other, guesses in logs:
        if isinstance(unit, str) and guesses.truths.keys() < fullest.truths.keys():
            [path, *_] = other.truths = series.first_run[:1]
            ask = ask_about_rows(len(fullest.truths) - len(guesses.truths), path)
            terms = fullest.source.terms | {"unit": unit, "missing_rows": ask}
            guesses.first.terms["truth_file"] = terms


def _comparison(models: dict[str, Terms], datasets: Terms) -> Terms:
    scored_on = [set(as_list(model["dataset"] or list(datasets))) for model in models.values()]
    if len(models) != 2 or not scored_on[0] & scored_on[1]:
        return {}
    first, second = models
    pair = [first, second] if BASELINES.search(second) else [second, first]
    return {"comparison": {"kind": "differences", "status": "confirmatory", "pairs": [pair]}}
