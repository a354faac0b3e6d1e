"""Putting the guesses together, and writing them as a protocol."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from studylock.pipeline.drafts import bare, layout, tools
from studylock.pipeline.drafts.entries import Terms, as_range, ask_whether_folds, entry, merged
from studylock.pipeline.drafts.reading import LogGuesses, check_every_file, read_log
from studylock.pipeline.drafts.summary import guessed
from studylock.pipeline.drafts.tasks import ask_about_labels
from studylock.pipeline.drafts.writing import as_yaml, flow, questions
from studylock.pipeline.models.log.kind import as_list
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key

BASELINES = re.compile(r"(?i)(?<![a-z])(old|base|baseline|before|previous|prev|control)(?![a-z])")
Logs = list[tuple[layout.Series, LogGuesses]]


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
    logs, other_formats = _read(folder, None if is_folder else log.name)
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
    if is_folder and (left := [name for name in layout.readable_files(log) if name not in known]):
        messages.append(f"left out these files, which are not logs: {some(left, 20)}")
    if unused := dict.fromkeys(name for _, guesses in logs for name in guesses.unused):
        whose = "the logs also have" if is_folder else f"{log.name} also has"
        messages.append(f"{whose} these fields, which are unused: {some(unused, 40)}")
    levels = {"analyses": 1} | ({"datasets": 1, "models": 2} if is_folder else {})
    lines = (line for key in terms for line in as_yaml({key: terms[key]}, levels.get(key, 9)))
    files = {str(home / name): folder / name for name in used}
    return Draft("".join([*lines, *comments]), list(dict.fromkeys(messages)), files)


def _read(folder: Path, only: str | None) -> tuple[Logs, list[str]]:
    """The logs, and the names of those that are left out for being in another format."""

    @cache
    def read(*names: str) -> LogGuesses:
        first, *others = paths = [folder / name for name in names]
        column = bare.only_column(first) if first.is_file() and not others else None
        return read_log(paths) if column is None else bare.read_bare(first, column)

    def is_a_log(name: str) -> bool:
        with suppress(InputError):
            return read(name).is_a_log
        return False

    other_formats: list[str] = []
    if only:
        all_series = [layout.Series((only,), [only])]
    else:
        files, other_formats = layout.by_format(layout.readable_files(folder), is_a_log)
        all_series = layout.series_of(files)
    if not all_series:
        raise InputError(f"{folder} holds no file that can be read as a log. To see why, name one.")
    logs = [(series, read(*series.first_run)) for series in all_series]
    for series, guesses in logs:
        paths = [folder / name for name in series.every_file if (folder / name).exists()]
        has_header = not any(model.terms.get("header") for model in guesses.models.values())
        if has_header and len(paths) > 1:
            check_every_file(guesses, paths)
        if guesses.truth_file:
            series.truths = str(PurePosixPath(series.paths[0]).with_name(guesses.truth_file))
    return logs, other_formats


def _sections(logs: Logs, title: str) -> Terms:
    all_series = [series for series, _ in logs]
    names = layout.names_of(all_series, [guesses.truths for _, guesses in logs])
    by_dataset: dict[str, list[LogGuesses]] = defaultdict(list)
    by_model: dict[str, dict[str, Terms]] = defaultdict(dict)
    for (series, guesses), (dataset_word, model_word) in zip(logs, names, strict=True):
        dataset, paired_by_row = _dataset_name(dataset_word), guesses.is_paired_by_row
        by_dataset[dataset].append(guesses)
        for name_in_log, model in guesses.models.items():
            name = "_".join(word for word in (model_word, name_in_log) if word)
            terms = entry(dataset, series, model, paired_by_row)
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


def _dataset(logs: list[LogGuesses]) -> Terms:
    """A dataset's entry: the longest list of labels among its logs, and the most units."""
    labellings = (next(iter(guesses.models.values())).labelling for guesses in logs)
    best = max(labellings, key=lambda labelling: (bool(labelling.question), len(labelling.labels)))
    labels, question, sizes = best.labels, best.question, [guesses.size for guesses in logs]
    written = as_range(labels) if len(labels) > 10 and labels[0] == "0" else labels
    models = (model for guesses in logs for model in guesses.models.values())
    strays = {stray for model in models for stray in model.labelling.strays} - set(labels)
    if strays and not question:
        question = ask_about_labels(labels, sorted(strays, key=natural_key))
    return {
        "labels": question or written,
        "expected_units": None if None in sizes else max(filter(None, sizes)),
    }


def _comparison(models: dict[str, Terms], datasets: Terms) -> Terms:
    scored_on = [set(as_list(model["dataset"] or list(datasets))) for model in models.values()]
    if len(models) != 2 or not scored_on[0] & scored_on[1]:
        return {}
    first, second = models
    pair = [first, second] if BASELINES.search(second) else [second, first]
    return {"comparison": {"kind": "differences", "status": "confirmatory", "pairs": [pair]}}
