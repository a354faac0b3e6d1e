"""A draft's questions, answered by the options of a command in place of an edit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.draft import Draft, draft
from studylock.pipeline.drafts.entries import Terms
from studylock.pipeline.drafts.hints import Hints
from studylock.pipeline.evaluation.plan import with_usual_means
from studylock.pipeline.models.log.kind import LogModel
from studylock.specs.datasets import LogDataset
from studylock.specs.document import Document
from studylock.specs.errors import InputError, Question, Unsettled, suggest
from studylock.specs.registry import registered

ANSWERS = ("fields.choice", "fields.prediction", "fields.score")
OPTIONS = dict.fromkeys(ANSWERS, "--prediction") | {"fields.truth": "--truth", "task": "--task"}
OPTIONS["truth_file.path"] = "--truth"
LAYOUT = ("format", "records", "header", "skip")
OF_THE_WHOLE = ("scoring", "title")
LISTS = ("labels", "runs", "folds", "scale")


@dataclass(frozen=True)
class Options:
    """How to read some logs, as `evaluate` and `check` take it."""

    truth: Sequence[str] = ()
    """A column, a file, or both."""
    prediction: Sequence[str] = ()
    task: str | None = None
    by: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    """Keys of the protocol, each with its value as it was typed. An empty one is taken out."""

    @property
    def lists_labels(self) -> bool:
        return any(key.endswith("labels") for key in self.settings)

    def answered(self, question: Question, answer: str) -> "Options":
        if question.option == "--truth":
            return replace(self, truth=[*self.truth, answer])
        if question.option == "--prediction" and answer:
            return replace(self, prediction=[name.strip() for name in answer.split(",")])
        if question.option == "--task":
            return replace(self, task=answer)
        return replace(self, settings={**self.settings, question.key: answer})


class _Open(NamedTuple):
    section: str
    name: str
    key: tuple[str, ...]
    ask: Ask


def settled(paths: Sequence[Path], options: Options, stored_in: str | None = None) -> Draft:
    """A draft with no question left, and without the keys that have no value."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Name files of predictions, or their folder.")
    settings = {key: typed_value(key, text) for key, text in options.settings.items()}
    drafted = draft(paths, stored_in, _hints(options, settings))
    # A comparison that a draft plans would be confirmatory, though its result has been seen.
    terms = _stated(drafted.terms | {"analyses": None})
    for dataset in terms["datasets"].values() if settings else ():
        dataset.pop("expected_units", None)  # counted before a key could leave rows out
    for key, value in settings.items():
        if key not in LAYOUT and not (key.startswith("where.") and value):
            _set(terms, key, value)
    if unsettled := list(_open_questions(terms)):
        raise Unsettled(_as_questions(unsettled))
    terms = _stated(terms)
    truths = (model["fields"].get("truth", "") for model in terms["models"].values())
    are_listed = options.lists_labels or any("{label}" in truth for truth in truths)
    return replace(drafted, terms=terms if are_listed else with_usual_means(terms))


def _hints(options: Options, settings: dict[str, Any]) -> Hints:
    files = [Path(name) for name in options.truth if Path(name).is_file()]
    columns = [name for name in options.truth if not Path(name).is_file()]
    if len(files) > 1 or len(columns) > 1:
        raise InputError("--truth takes one column, one file, or one of each.")
    if options.task and options.task not in registered("tasks"):
        raise InputError(
            f"There is no task {options.task!r}; {suggest(options.task, registered('tasks'))}"
        )
    where = {
        key.removeprefix("where."): value if isinstance(value, list) else [value]
        for key, value in settings.items()
        if key.startswith("where.") and value
    }
    return Hints(
        next(iter(columns), None),
        next(iter(files), None),
        tuple(dict.fromkeys(options.prediction)),
        options.task,
        tuple(dict.fromkeys(options.by)),
        where,
        {key: settings[key] for key in LAYOUT if settings.get(key)},
        takes_every_part=not any(
            key.startswith("where.") and not value for key, value in settings.items()
        ),
    )


def typed_value(key: str, text: str) -> Any:
    """A list or a mapping is YAML. Anything else is just its text, as `{id}` must be."""
    is_a_list = key.rpartition(".")[2] in LISTS or key.startswith("where.")
    if is_a_list and "," in text and not text.startswith("["):
        text = f"[{text}]"
    if re.match(r"\[|\{.*:", text):
        return Document.read(Path(key), f"value: {text}").data["value"]
    return text or None


def _stated(terms: Any) -> Any:
    if not isinstance(terms, dict):
        return terms
    inner = {key: _stated(value) for key, value in terms.items()}
    return {key: value for key, value in inner.items() if value}


def _set(terms: Terms, key: str, value: Any) -> None:
    """A model's or a dataset's key goes to those that ask for it, or else to all."""
    path = tuple(key.split(".", 1) if key.startswith("where.") else key.split("."))
    holders = [terms]
    if path[0] in ("models", "datasets") and len(path) > 2:
        if path[1] not in terms[path[0]]:
            raise InputError(
                f"--set {key}: there is no {path[1]!r}; {suggest(path[1], terms[path[0]])}"
            )
        holders, path = [terms[path[0]][path[1]]], path[2:]
    elif path[0] not in OF_THE_WHOLE:
        is_a_models = path[0] in LogModel.model_fields
        if not (is_a_models or path[0] in LogDataset.model_fields):
            known = [*LogModel.model_fields, *LogDataset.model_fields, *OF_THE_WHOLE]
            raise InputError(f"--set {key}: unknown key; {suggest(path[0], known)}")
        section = "models" if is_a_models else "datasets"
        asking = {
            one.name for one in _open_questions(terms) if (one.section, one.key) == (section, path)
        }
        holders = [entry for name, entry in terms[section].items() if name in (asking or [name])]
    for entry in holders:
        holder = entry
        for step in path[:-1]:
            if not isinstance(holder.get(step), dict):
                holder[step] = {}
            holder = holder[step]
        old, holder[path[-1]] = holder.get(path[-1]), deepcopy(value)
        for other, given in old.along if isinstance(old, Ask) and value else ():
            *above, last = other.split(".")
            reduce(getitem, above, entry)[last] = given


def _open_questions(terms: Terms) -> Iterator[_Open]:
    def within(node: Any, key: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Ask]]:
        if isinstance(node, Ask):
            yield key, node
        for step, inner in node.items() if isinstance(node, dict) else ():
            yield from within(inner, (*key, step))

    for section in "datasets", "models":
        for name, entry in terms[section].items():
            yield from (_Open(section, name, key, ask) for key, ask in within(entry, ()))


def _as_questions(unsettled: list[_Open]) -> list[Question]:
    """The others may go away once the task, the truths and the answers are known."""
    first = [one for one in unsettled if ".".join(one.key) in OPTIONS]
    first = first or [one for one in unsettled if one.key[0] == "where"]
    questions = []
    for one in first or unsettled:
        key = ".".join(one.key)
        differs = any(other.key == one.key and other.ask != one.ask for other in unsettled)
        if differs and key not in OPTIONS and one.key[0] != "where":
            key = f"{one.section}.{one.name}.{key}"
        questions.append(Question(key, OPTIONS.get(key), one.ask.question))
    return list(dict.fromkeys(questions))
