"""Putting the guesses together, and writing them as a protocol."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from studylock.pipeline.drafts import layout, tools
from studylock.pipeline.drafts.columns import Ask, either
from studylock.pipeline.drafts.entries import Terms, as_range, ask_whether_folds, entry, merged
from studylock.pipeline.drafts.folders import Logs, read_logs
from studylock.pipeline.drafts.grades import scale_of
from studylock.pipeline.drafts.guesses import ModelGuess
from studylock.pipeline.drafts.sets import in_order
from studylock.pipeline.drafts.strays import ask_about_labels
from studylock.pipeline.drafts.summary import guessed
from studylock.pipeline.drafts.truths import ask_about_rows
from studylock.pipeline.drafts.writing import as_yaml, flow, questions
from studylock.pipeline.models.log.fields import as_list
from studylock.specs.errors import some
from studylock.specs.hashing import natural_key

BASELINES = re.compile(r"(?i)(?<![a-z])(old|base|baseline|before|previous|prev|control)(?![a-z])")


@dataclass(frozen=True)
class Draft:
    protocol: str
    messages: list[str]
    """What it guessed, copied and asks."""
    files: dict[str, Path]
    """What the protocol reads, by its path in the study."""


def draft(log: Path, stored_as: str) -> Draft:
    """Drafts a protocol from one log, or from a folder of logs."""
    is_folder, home = log.is_dir(), PurePosixPath(stored_as)
    folder, home = (log, home) if is_folder else (log.parent, home.parent)
    title = log.resolve().name if is_folder else Path(log.name.removesuffix(".gz")).stem
    if tool_logs := tools.find_logs(log):
        sections, files = tools.sections(tool_logs, folder, home)
        terms = {"format": 1, "title": title} | sections
        read = [f"read {path.name} as a log of {tool}" for path, tool in tool_logs.items()]
        return Draft("".join(as_yaml(terms, 2)), [*read, *questions(terms)], files)
    logs, other_formats = read_logs(folder, None if is_folder else log.name)
    used = [name for series, _ in logs for name in series.every_file if (folder / name).exists()]
    stored = [(series.under(home), guesses) for series, guesses in logs]
    terms = {"format": 1, "title": title} | _sections(stored, title)

    messages = [*guessed(terms), *questions(terms)]
    messages += (remark for _, guesses in logs for remark in guesses.remarks)
    comments = []
    if other_formats:
        names = some(other_formats, 100)
        messages.append(f"left out these logs, which are in another format than the rest: {names}")
        comments = [f"# Logs in another format, left out: {flow(other_formats[:100])}\n"]
    known = {*used, *other_formats}
    found = layout.files_in(log) if is_folder else []
    if left := [name for name in found if name not in known and layout.is_a_table(Path(name))]:
        messages.append(f"left out these files, which are not logs: {some(left, 20)}")
    if unused := dict.fromkeys(name for _, guesses in logs for name in guesses.unused):
        whose = "the logs also have" if is_folder else f"{log.name} also has"
        messages.append(f"{whose} these fields, which are unused: {some(unused, 40)}")
    levels = {"analyses": 1} | ({"datasets": 1, "models": 2} if is_folder else {})
    lines = (line for key in terms for line in as_yaml({key: terms[key]}, levels.get(key, 9)))
    files = {str(home / name): folder / name for name in used}
    return Draft("".join([*lines, *comments]), list(dict.fromkeys(messages)), files)


def _sections(logs: Logs, title: str) -> Terms:
    all_series = [series for series, _ in logs]
    names = layout.names_of(all_series, [guesses.truths for _, guesses in logs])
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
