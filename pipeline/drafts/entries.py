"""A draft's entries under `models`: one for each model, across its datasets where that can be."""

import re
from collections.abc import Collection, Iterator
from operator import itemgetter
from typing import Any

from studylock.pipeline.drafts.columns import Ask, either
from studylock.pipeline.drafts.guesses import ModelGuess
from studylock.pipeline.drafts.layout import SEED_MARK, SURE_MARKS, Series
from studylock.pipeline.drafts.reading import LogGuesses
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.models.log.fields import as_list
from studylock.pipeline.models.log.kind import DATASET
from studylock.specs.errors import some
from studylock.specs.hashing import natural_key

Terms = dict[str, Any]
AS_FOLDS = "list them as `folds` instead, write {fold} for {run}, and fix `expected_units`"


def entry(dataset: str, series: Series, model: ModelGuess, log: LogGuesses) -> Terms:
    runs: list[str] | Ask = series.runs
    doubted = log.is_paired_by_row and series.mark is not SEED_MARK and len(series.runs) > 1
    if series.runs and (doubted or series.mark not in SURE_MARKS):
        caveat = " Only row numbers pair these files." if doubted else ""
        as_folds = (
            "" if series.folds else f" If they are folds, each with units of its own, {AS_FOLDS}."
        )
        runs = Ask(
            f"Are {some(series.runs)} repetitions on the same units, such as seeds? Then "
            f"write {flow(series.runs)}.{as_folds} If they are checkpoints or settings, list the "
            f"one to score, and the others under `excluded_runs`.{caveat}"
        )
    path = _one_or_many(series.paths)
    terms: Terms = {"kind": "log", "dataset": dataset, "path": path, **log.source.terms}
    terms |= {"runs": runs, "folds": None, "truth_file": None}
    terms |= {"indexed": model.labelling.indexed, "codes": model.labelling.codes} | model.terms
    terms["folds"] = as_range(series.folds or terms["folds"] or [])
    if model.terms.get("header") or terms["truth_file"]:
        terms["truth_file"] = _truth_paths(series.truths, log) | (terms["truth_file"] or {})
    return terms | {"fields": model.fields | ({"fold": None} if series.folds else {})}


def _truth_paths(paths: list[str], log: LogGuesses) -> Terms:
    if not paths:
        return {"path": Ask("Copy the file of truths into the study, and give its path.")}
    if not log.pairing or log.pairing.is_sure:
        return {"path": paths[0], "beside": paths[1:]}
    if len(paths) > 1:
        return {"path": Ask(f"Which file has the truths: {either(paths)}?")}
    return {"path": Ask(f"Does {paths[0]} have the truths? Then write that. If not, which does?")}


def ask_whether_folds(terms: Terms, paths: list[str]) -> Terms:
    ask = Ask(
        f"Only row numbers pair {some(paths)}. If they are models on the same units, delete this "
        f"line. If they are folds of one model, keep one entry, {_how_to_pool(paths)}."
    )
    return terms | {"fields": terms["fields"] | {"unit": ask}}


def _how_to_pool(paths: list[str]) -> str:
    return f"delete this line, make `path` the list {flow(paths[:50])}, and fix `expected_units`"


def merged(
    name: str, entries: dict[str, Terms], datasets: Collection[str]
) -> Iterator[tuple[str, Terms]]:
    """One entry for all of a model's datasets if theirs agree, and otherwise one for each."""
    seeded = [terms for terms in entries.values() if terms["runs"] and type(terms["runs"]) is list]
    # A run that one dataset lacks stays on the list, so that `run` names its file.
    runs = as_range(sorted({run for terms in seeded for run in terms["runs"]}, key=natural_key))
    for terms in seeded:
        terms["runs"] = runs
    first, *others = (_without_dataset(dataset, terms) for dataset, terms in entries.items())
    if not others or any(other != first for other in others):
        for dataset, terms in entries.items():
            yield (f"{name}_{dataset}" if others else name), terms
        return
    first["dataset"] = None if entries.keys() == set(datasets) else list(entries)
    tolerances = filter(None, (terms.get("probabilities") for terms in entries.values()))
    first["probabilities"] = max(tolerances, key=itemgetter("tolerance"), default=None)
    attributes = {dataset: terms["fields"].get("attributes") for dataset, terms in entries.items()}
    alike = len({*map(str, attributes.values())}) == 1
    first["fields"]["attributes"] = next(iter(attributes.values())) if alike else attributes
    yield name, first


def _one_or_many(paths: list[str]) -> str | list[str]:
    return paths if len(paths) > 1 else paths[0]


def as_range(names: list[str]) -> list[str] | str:
    if len(names) < 3 or not names[0].isdigit() or len(names[-1]) > 6:
        return names
    counting = all(name == str(number) for number, name in enumerate(names, int(names[0])))
    return f"{names[0]}..{names[-1]}" if counting else names


def _without_dataset(dataset: str, terms: Terms) -> Terms:
    """The entry with {dataset} in its paths, and without the keys that may vary by dataset."""
    word = re.compile(rf"(?<![A-Za-z0-9]){re.escape(dataset)}(?![A-Za-z0-9])")

    def general(path: Any) -> Any:
        if isinstance(path, Ask):
            return path
        return _one_or_many([word.sub(DATASET, text) for text in as_list(path)])

    generic = terms | {"dataset": None, "path": general(terms["path"]), "probabilities": None}
    if truths := terms["truth_file"]:
        generic["truth_file"] = truths | {"path": general(truths["path"])}
    if where := terms.get("where"):
        generic["where"] = {
            name: [DATASET] if values == [dataset] else values for name, values in where.items()
        }
    return generic | {"fields": terms["fields"] | {"attributes": None}}
