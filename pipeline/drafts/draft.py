"""Putting the guesses together, and writing them as a protocol."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath

from studylock.pipeline.drafts import bare, layout, tools
from studylock.pipeline.drafts.entries import Terms, as_perhaps_a_fold, entry, merged
from studylock.pipeline.drafts.reading import Guesses, look_at_all, read_log
from studylock.pipeline.drafts.saying import guessed
from studylock.pipeline.drafts.tasks import ask_about_labels
from studylock.pipeline.drafts.writing import as_yaml, flow, questions
from studylock.pipeline.models.log.kind import as_list
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key

BASELINES = re.compile(r"(?i)(?<![a-z])(old|base|baseline|before|previous|prev|control)(?![a-z])")
Logs = list[tuple[layout.Series, Guesses]]


@dataclass(frozen=True)
class Draft:
    protocol: str
    said: list[str]
    """What it guessed, copied and asks."""
    files: dict[str, Path]
    """What the protocol reads, by its path in the study."""


def draft(log: Path, stored_as: str) -> Draft:
    """Of a file, or of a folder of them."""
    many, home = log.is_dir(), PurePosixPath(stored_as)
    folder, home = (log, home) if many else (log.parent, home.parent)
    title = log.resolve().name if many else Path(log.name.removesuffix(".gz")).stem
    if of_tools := tools.found_in(log):
        sections, files = tools.sections(of_tools, folder, home)
        terms = {"format": 1, "title": title} | sections
        read = [f"read {path.name} as a log of {tool}" for path, tool in of_tools.items()]
        return Draft("".join(as_yaml(terms, 2)), [*read, *questions(terms)], files)
    logs, other_formats = _read(folder, None if many else log.name)
    used = [name for series, _ in logs for name in series.every_file if (folder / name).exists()]
    terms = {"format": 1, "title": title} | _sections([(s.under(home), g) for s, g in logs], title)

    said = [*guessed(terms), *questions(terms)]
    said += (remark for _, guesses in logs for remark in guesses.remarks)
    comments = []
    if other_formats:
        names = some(other_formats, 100)
        said.append(f"left out these logs, which are in another format than the rest: {names}")
        comments = [f"# Logs in another format, left out: {flow(other_formats[:100])}\n"]
    known = {*used, *other_formats}
    if many and (left := [name for name in layout.readable_files(log) if name not in known]):
        said.append(f"left out these files, which are not logs: {some(left, 20)}")
    if unused := dict.fromkeys(name for _, guesses in logs for name in guesses.unused):
        whose = "the logs also have" if many else f"{log.name} also has"
        said.append(f"{whose} these fields, which are unused: {some(unused, 40)}")
    levels = {"analyses": 1} | ({"datasets": 1, "models": 2} if many else {})
    lines = (line for key in terms for line in as_yaml({key: terms[key]}, levels.get(key, 9)))
    files = {str(home / name): folder / name for name in used}
    return Draft("".join([*lines, *comments]), list(dict.fromkeys(said)), files)


def _read(folder: Path, only: str | None) -> tuple[Logs, list[str]]:
    """With the logs of a folder that are left out, for their format."""

    @cache
    def read(*names: str) -> Guesses:
        first, *others = paths = [folder / each for each in names]
        column = bare.only_column(first) if first.is_file() and not others else None
        return read_log(paths) if column is None else bare.read_bare(first, column)

    def is_a_log(name: str) -> bool:
        with suppress(InputError):
            return read(name).is_a_log
        return False

    files, others = ([], []) if only else layout.by_format(layout.readable_files(folder), is_a_log)
    if not (found := [layout.Series((only,), [only])] if only else layout.series_of(files)):
        raise InputError(f"{folder} holds no file that can be read as a log. To see why, name one.")
    logs = [(each, read(*each.first_run)) for each in found]
    for series, guesses in logs:
        paths = [path for name in series.every_file if (path := folder / name).exists()]
        headed = not any(each.terms.get("header") for each in guesses.models.values())
        if headed and len(paths) > 1:
            look_at_all(guesses, paths)
    return [
        (
            replace(
                s, truths=g.truth_file and str(PurePosixPath(s.paths[0]).with_name(g.truth_file))
            ),
            g,
        )
        for s, g in logs
    ], others


def _sections(logs: Logs, title: str) -> Terms:
    names = layout.names_of([series for series, _ in logs], [each.truths for _, each in logs])
    every = [series for series, _ in logs]
    by_dataset: dict[str, list[Guesses]] = defaultdict(list)
    by_model: dict[str, dict[str, Terms]] = defaultdict(dict)
    for (series, guesses), (dataset, owner) in zip(logs, names, strict=True):
        by_dataset[dataset := _dataset_name(dataset)].append(guesses)
        for written, model in guesses.models.items():
            name = "_".join(filter(None, [owner, written])) or "".join(series.words[-2:-1]) or title
            by_model[name][dataset] = entry(dataset, series, model, guesses.is_paired_by_place)
            if guesses.is_paired_by_place and (others := layout.namesakes(series, every)):
                by_model[name][dataset] = as_perhaps_a_fold(by_model[name][dataset], others)
    models: dict[str, Terms] = {}
    for written, terms in (each for own in by_model.items() for each in merged(*own, by_dataset)):
        name = re.sub(r"[^A-Za-z0-9]+", "_", written).strip("_")[:90] or "model"
        models[name + f"_{len(models) + 1}" * (name.lower() in map(str.lower, models))] = terms
    datasets = {name: _dataset(each) for name, each in by_dataset.items()}
    return {"datasets": datasets, "models": models, "analyses": _comparison(models, datasets)}


def _dataset_name(written: str) -> str:
    """As near to the path's word as a name can be, so that {dataset} can stand for it."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", written).strip("_.-")[:90] or "data"


def _dataset(logs: list[Guesses]) -> Terms:
    """By the log that knows the most labels, and the one with the most units."""
    labellings = (next(iter(each.models.values())).labelling for each in logs)
    labelling = max(labellings, key=lambda each: (bool(each.question), len(each.labels)))
    labels, sizes = labelling.labels, [each.size for each in logs]
    counting = len(labels) > 10 and labels == [str(index) for index in range(len(labels))]
    question = labelling.question
    strays = {s for guesses in logs for m in guesses.models.values() for s in m.labelling.strays}
    if not question and (strays := strays - {*labels}):
        question = ask_about_labels(labels, sorted(strays, key=natural_key))
    return {
        "labels": question or (f"0..{len(labels) - 1}" if counting else labels),
        "expected_units": None if None in sizes else max(filter(None, sizes)),
    }


def _comparison(models: dict[str, Terms], datasets: Terms) -> Terms:
    on = [set(as_list(each["dataset"] or list(datasets))) for each in models.values()]
    if len(models) != 2 or not on[0] & on[1]:
        return {}
    first, second = models
    pair = [first, second] if BASELINES.search(second) else [second, first]
    return {"comparison": {"kind": "differences", "status": "confirmatory", "pairs": [pair]}}
