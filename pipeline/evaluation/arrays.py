"""From a caller's arrays to a protocol's terms, and to the rows that its logs would give."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from studylock.pipeline.evaluation.given import Argument, Given
from studylock.pipeline.evaluation.held import Answers
from studylock.pipeline.evaluation.inference import task_of
from studylock.pipeline.evaluation.items import Coded, text_of
from studylock.pipeline.evaluation.labelled import Labelled
from studylock.pipeline.evaluation.structured import Sets, stored
from studylock.pipeline.models.log.kind import fold_numbers
from studylock.pipeline.stats.sample import Array
from studylock.specs import limits
from studylock.specs.datasets import normal
from studylock.specs.errors import InputError, suggest
from studylock.specs.hashing import natural_key
from studylock.specs.registry import built_in, registered
from studylock.specs.tasks import Scale, Structure, Task, task_named

DATASET = "data"
TAKEN = {"unit", "subject", "fold", "sample_weight", "probabilities"}
TAKEN |= {"truth", "choice", "prediction", "score"}


@dataclass
class Arrays:
    dataset: dict[str, Any]
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The terms of the log that `save` writes for each."""
    answers: dict[str, Answers] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """Each model's name in the protocol, by the caller's."""
    doubts: list[str] = field(default_factory=list)
    are_labels_listed: bool = False


def read_arrays(
    given: Given, task_name: str | None, labels: Iterable[Any] | None, scale: Scale | None
) -> Arrays:
    if task_name is None:
        answers = [argument.items for argument in given.predictions.values()]
        truth = given.truth.items if given.truth else None
        task_name = task_of(truth, answers, bool(given.probabilities))
    if task_name not in built_in("tasks") and task_name not in registered("tasks"):
        raise InputError(
            f"There is no task {task_name!r}; {suggest(task_name, registered('tasks'))}"
        )
    task = task_named(task_name)
    if task.on_scale:
        task = task.on_scale(scale or (0, 1))
    if bool(given.truth) != ("truth" in task.fields):
        needs = "is None" if given.truth else "is needed"
        raise InputError(f"For the task {task_name}, `truth` {needs}.")
    stated = None if labels is None else [text_of(label) for label in _listed(labels)]
    result = Arrays({"task": task_name, "labels": stated, "scale": scale})
    result.are_labels_listed = bool(stated)
    if task.has_labels:
        _add_classifiers(result, given, stated)
    else:
        _add_predictions(result, given, task, stated)
    _add_units(result, given, task)
    return result


def _listed(labels: Any) -> list[Any]:
    if isinstance(labels, str | set | frozenset):
        raise InputError("`labels` should be a list, in the order of any columns.")
    return list(labels.tolist() if hasattr(labels, "tolist") else labels)


def _place(argument: Argument) -> Any:
    return lambda row: f"`{argument.name}`, at position {row}"


def _add_classifiers(result: Arrays, given: Given, stated: list[str] | None) -> None:
    assert given.truth
    labelled = Labelled(given, given.truth, stated)
    result.dataset["labels"], result.doubts = labelled.labels, list(labelled.doubts())
    for model, argument in (given.predictions | given.probabilities).items():
        vectors = labelled.vectors(model)
        columns = {"truth": labelled.truth, "choice": labelled.choices(model, vectors)}
        result.answers[model] = Answers(columns, _place(argument), vectors=vectors)


def _add_predictions(result: Arrays, given: Given, task: Task, stated: list[str] | None) -> None:
    has_sets = bool(task.labels_in) and not task.finds_labels
    if given.probabilities and not has_sets:
        raise InputError(
            f"The task {result.dataset['task']} takes no `probabilities`. "
            "Pass its answers as `predictions`."
        )
    if given.probabilities.keys() & given.predictions.keys():
        raise InputError("For sets, give a model either `predictions` or `probabilities`.")
    answers, sets = given.predictions | given.probabilities, None
    if has_sets and given.truth:
        sets = Sets(given.truth, list(answers.values()), stated)
        result.dataset["labels"], result.are_labels_listed = sets.labels, sets.are_listed

    def column(name: str, argument: Argument) -> Array:
        if isinstance(kind := task.fields[name], Structure):
            cells = sets.cells(argument) if sets else argument.items.tolist()
            return stored(argument.name, cells, kind, result.dataset["labels"] or [])
        return _numbers(argument) if kind == "number" else Coded.of(argument.items).texts()

    truth = {"truth": column("truth", given.truth)} if given.truth else {}
    for model, argument in answers.items():
        columns, place = truth | {task.answer: column(task.answer, argument)}, _place(argument)
        for rule, check in task.row_checks.items():
            if not (passes := np.asarray(check(columns))).all():
                raise InputError(f"{place(passes.argmin())}, breaks the rule that it {rule}.")
        if task.full_marks is not None:
            _require_within(argument, columns["score"], result.dataset["scale"] or (0, 1))
            columns["choice"] = (columns["score"] != task.full_marks).astype(np.int32)
            columns["truth"] = np.zeros(len(columns["score"]), np.int32)
        result.answers[model] = Answers(columns, place)


def _numbers(argument: Argument) -> Array:
    if argument.items.ndim > 1 or argument.items.dtype == object:
        raise InputError(f"`{argument.name}` should have one number for each unit.")
    numbers = argument.items.astype(float)
    _require_within(argument, numbers, (-limits.NUMBER, limits.NUMBER), "a number")
    return numbers


def _require_within(
    argument: Argument, numbers: Array, ends: Scale, what: str = "by `scale`, a grade"
) -> None:
    if (outside := (numbers < ends[0]) | (numbers > ends[1])).any():
        position = int(outside.argmax())
        raise InputError(
            f"`{argument.name}` has {numbers[position]:g} at position {position}, and {what} is "
            f"from {ends[0]:g} to {ends[1]:g}."
        )


def _add_units(result: Arrays, given: Given, task: Task) -> None:
    """What all models share, and each one's terms."""
    fields: dict[str, Any] = {name: name for name in ("unit", *task.fields)}
    columns, subjects, folds = {}, None, None
    if argument := given.of_units.get("subjects"):
        subjects, fields["subject"] = Coded.of(argument.items, argument.name), "subject"
        if not all(map(str.strip, subjects.names)):
            raise InputError("`subjects` has an empty text. Give each such unit an id of its own.")
        if len(set(map(str.lower, subjects.names))) < len(subjects.names):
            raise InputError("`subjects` has an id in more than one letter case. Spell it one way.")
    if argument := given.of_units.get("weights"):
        columns["sample_weight"], fields["sample_weight"] = _numbers(argument), "sample_weight"
        _require_within(argument, columns["sample_weight"], (0, limits.NUMBER), "a weight")
        if not columns["sample_weight"].any():
            raise InputError(
                "Each of the `weights` is 0. Give some unit a weight, or leave them out."
            )
    if argument := given.of_units.get("folds"):
        coded, fields["fold"] = Coded.of(argument.items, argument.name), "fold"
        folds = sorted(coded.names, key=natural_key)
        numbers = fold_numbers(folds)
        columns["fold"] = np.array([numbers[name] for name in coded.names], np.int32)[coded.codes]
    attributes = {name: Coded.of(slices.items, slices.name) for name, slices in given.by.items()}
    for name in attributes:
        if normal(name) in TAKEN:
            raise InputError(f"`by` cannot have the key {name!r}, which names a column. Rename it.")
    if attributes:
        fields["attributes"] = list(attributes)
    for model, answers in result.answers.items():
        answers.columns |= columns
        answers.subjects, answers.attributes = subjects, attributes
        name = result.names[model] = _free_name(model, result.models)
        vectors = {} if answers.vectors is None else {"probabilities": "probabilities"}
        terms = {"kind": "log", "path": f"logs/{name}.parquet", "folds": folds}
        result.models[name] = terms | {"fields": fields | vectors}


def _free_name(written: str, taken: Iterable[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", written).strip("_.-")[:90] or "model"
    while name.lower() in map(str.lower, taken):
        name += "_2"
    return name
