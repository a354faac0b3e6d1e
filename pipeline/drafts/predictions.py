"""Truths and predictions that are not single labels: numbers, tags, sets and texts."""

import re

import numpy as np

from studylock.pipeline.drafts import kinds, names, sets
from studylock.pipeline.drafts.answers import Answers, role_of
from studylock.pipeline.drafts.columns import Ask, Column, either, one_of, told
from studylock.pipeline.drafts.guesses import ModelGuess, TaskGuess, of_task
from studylock.pipeline.drafts.names import TAG
from studylock.specs.datasets import folded
from studylock.specs.tasks import Labelled, Structure, task_named

TRIED_CELLS = 200
SUMMARY = re.compile(r"(?i)(?:q|p|quantile_?)?[\d.]+|mean|median|min|max")
"""What follows `pred_` in the columns of one model, and names no model."""


def truths_among(columns: list[Column]) -> list[Column]:
    """The columns that are named like truths, or failing those, like answers of either side."""
    if truths := told(columns, "truth"):
        return truths
    usable = [column for column in columns if not (column.mapping or _is_beside_the_point(column))]
    predictions = set(predictions_among(columns))
    usable = [column for column in usable if column not in predictions]
    named = [column for column in usable if role_of(column) == "truth"]
    named = named or [column for column in usable if _all_words(column) & names.REFERENCE]
    return named or [column for column in usable if role_of(column) == "either"]


def predictions_among(columns: list[Column]) -> list[Column]:
    if answers := told(columns, "choice"):
        return answers

    def is_named(column: Column) -> bool:
        words = _all_words(column) if column.words <= {"text"} else column.words
        return role_of(column) == "choice" or bool(words & (names.PREDICTION | names.CHOICE))

    named = [column for column in columns if not _is_beside_the_point(column) and is_named(column)]
    # An object that only wraps a text is no answer itself.
    wrappers = {column.name.rpartition(".")[0] for column in named if not column.numeric}
    return [column for column in named if column.name not in wrappers]


def _all_words(column: Column) -> set[str]:
    return {word for part in column.path for word in part}


def _is_beside_the_point(column: Column) -> bool:
    return bool(column.words & (names.MEASURES | names.SPREADS | names.GRADES - {"correct"}))


def guess_predictions(
    columns: list[Column], has_vectors: bool, stated: str | None = None
) -> dict[str, ModelGuess]:
    """By model. Unless a task is `stated`: nothing, if a truth and an answer are plain labels."""
    truths, predictions = truths_among(columns), predictions_among(columns)
    if model := sets.guess_columns(columns, truths):
        return {"": model}
    if not predictions:
        predictions = [column for column in columns if role_of(column) == "either"]
        predictions = [
            column
            for column in predictions
            if column not in truths and not _is_beside_the_point(column)
        ]
    if any(map(sets.is_listed, truths)):
        shares = [column for column in columns if column.words & (names.PROBABILITY | {"scores"})]
        predictions = predictions or [column for column in shares if column.list or column.mapping]
    tasks = {}
    for truth in truths:
        for prediction in predictions:
            if stated:
                is_of_sets = stated == sets.TASK
                labels = sets.guess_sets(truth, prediction).labels if is_of_sets else []
                tasks[truth, prediction] = TaskGuess(stated, labels=labels)
            elif task := _task_of(truth, prediction, has_vectors):
                tasks[truth, prediction] = task
            elif _are_labels(truth, prediction):
                return {}
    return _models(tasks) if tasks else {}


def guess_unnamed_truths(columns: list[Column]) -> ModelGuess | None:
    """Numbers or texts with no column named like their truth. The user is to pick one."""
    predictions = predictions_among(columns)
    if not predictions or any(role_of(column) in ("truth", "either") for column in columns):
        return None
    first = predictions[0]
    is_rated = any(column.words & names.RATED for column in columns if column not in predictions)
    if (first.is_proportion and not is_rated) or first.list or first.mapping:
        return None
    if first.fractional:
        task, alike = "regression", [column for column in columns if column.numeric]
    elif _is_free_text(first, None):
        task, alike = "text", [column for column in columns if _is_free_text(column, None)]
    else:
        return None
    ask = "Name the field with the truth, and a `truth_file` if it is elsewhere."
    if others := [column for column in alike if column not in predictions]:
        ask = f"Does {either(others)} hold the truth? {ask}"
    fields = {"truth": Ask(ask), "prediction": one_of(predictions)}
    return of_task(TaskGuess(task), fields, [*predictions, *others])


def _models(tasks: dict[tuple[Column, Column], TaskGuess]) -> dict[str, ModelGuess]:
    truths = list(dict.fromkeys(truth for truth, _ in tasks))
    predictions = list(dict.fromkeys(prediction for _, prediction in tasks))
    first = next(iter(tasks.values()))
    truth: Column | Ask | list[str] = one_of(truths, "truth")
    if len(truths) > 1 and are_references(truths):
        truth = [column.name for column in truths]
    # `true_price` goes with `pred_price`, and `pred_volume` is no second model.
    subject = truths[0].words - names.TRUTH - names.PADDING
    if not isinstance(truth, Ask) and subject:
        predictions = [column for column in predictions if subject <= column.words] or predictions
    by_model = {} if isinstance(truth, Ask) else Answers(truths[:1], predictions).by_model
    if any(map(SUMMARY.fullmatch, by_model)):
        by_model = {}
    options = {name: [column] for name, column in by_model.items()}
    models = {}
    for name, columns in options.items() if len(options) > 1 else [("", predictions)]:
        task = tasks.get((truths[0], columns[0]), first)
        prediction = one_of(columns)
        if isinstance(prediction, Column):
            prediction = _unreadable(task, prediction) or prediction
        models[name] = of_task(task, {"truth": truth, "prediction": prediction}, truths + columns)
    return models


def are_references(columns: list[Column]) -> bool:
    """Texts under one name with a number or a letter, as `ref1` and `ref2`."""
    stems = {re.sub(r"[\W_]*\d+$|[\W_][a-zA-Z]$", "", column.name) for column in columns}
    return len(stems) == 1 and _is_free_text(columns[0], None)


def _unreadable(task: TaskGuess, prediction: Column) -> Ask | None:
    """The task's own reader has the last word, as on logits where probabilities belong."""
    kind = task_named(task.name).fields["prediction"]
    if task.doubt or not (task.labels and isinstance(kind, Structure)):
        return None
    labels = Labelled(task.labels, {folded(label): label for label in task.labels})
    try:
        for cell in filter(None, prediction.cells[:TRIED_CELLS]):
            kind.store(cell, labels)
    except ValueError as error:
        return Ask(f"{prediction} {error}. Name the field with the model's answer.")
    return None


def _are_labels(truth: Column, choice: Column) -> bool:
    if not (truth.could_be_labels and choice.could_be_labels):
        return False
    repeat = all(2 * len(column.values) <= len(column.codes) for column in (truth, choice))
    return truth.shares_values_with(choice) or (repeat and not choice.is_prose)


def _task_of(truth: Column, prediction: Column, has_vectors: bool) -> TaskGuess | None:
    is_bits = truth.numeric and not truth.fractional and sets.has_sets(truth)
    if truth.numeric and prediction.numeric and not is_bits:
        return _numbers(truth, prediction, has_vectors)
    if truth.fractional or prediction.fractional or not (truth.values and prediction.values):
        return None
    if _are_tags(truth):
        return None if prediction.mapping else TaskGuess("spans")
    if sets.is_listed(truth):
        if sets.is_listed(prediction) or prediction.mapping:
            is_one_text = prediction.is_prose and {*map(len, sets.items_of(prediction))} == {1}
            return TaskGuess("text") if is_one_text else sets.guess_sets(truth, prediction)
        if sets.items_recur(sets.items_of(truth)) and not truth.is_prose:
            task = sets.guess_sets(truth, prediction)
            task.doubt = "If any one of a row's truths is right, write text, and delete `labels`."
            return task
        return TaskGuess("text")
    if prediction.mapping or prediction.list:
        return None
    is_text = _is_free_text(truth, prediction)
    if is_text and not _are_joined_labels(truth):
        are_labels = prediction.values.keys() <= truth.values.keys()
        repeats = len(truth.values) < len(truth.codes)
        return TaskGuess("text", sets.AS_LABELS if are_labels and repeats else None)
    if is_text or sets.has_sets(truth) or sets.has_sets(truth, prediction):
        return sets.guess_sets(truth, prediction)
    return None


def _are_tags(column: Column) -> bool:
    """Sequences of them. A column with one tag in each row has labels."""
    tags = set[str]()
    for cell in column.values.values():
        words = re.findall(r"""[^\s,'"\[\]]+""", cell)
        if not all(map(TAG.fullmatch, words)):
            return False
        tags.update(words if len(words) > 1 else ())
    return "O" in tags or any(len(tag) > 2 for tag in tags)


def _are_joined_labels(column: Column) -> bool:
    """Many combinations of a few short items, of which none comes twice in a cell."""
    rows = sets.items_of(column)
    items = {item for items in rows for item in items}
    are_short = all(len(item.split()) <= 3 for item in items)
    if not any(re.search("[|;,]", key) for key in column.values) and np.mean([*map(len, rows)]) > 4:
        return False
    are_few = 3 * len(items) <= sum(map(len, rows)) and max(map(len, rows)) > 1
    return are_short and are_few and all(len(set(items)) == len(items) for items in rows)


def _numbers(truth: Column, prediction: Column, has_vectors: bool) -> TaskGuess | None:
    if prediction.words & (names.PROBABILITY | names.CONFIDENCE | names.LOGITS):
        return None
    if truth.fractional:
        on_a_grid = truth.is_a_setting and prediction.values.keys() <= truth.values.keys()
        repeats = on_a_grid and 2 * len(truth.values) <= len(truth.codes)
        return TaskGuess("regression", sets.AS_LABELS if repeats else None)
    if not prediction.fractional:
        doubt = f"If only the exact answer counts, write text. {sets.AS_LABELS}"
        return TaskGuess("regression", doubt) if _are_quantities(truth, prediction) else None
    if has_vectors or len(truth.values) <= 2 or prediction.is_proportion:
        return None
    if len(truth.values) >= kinds.MANY_NUMBERS:
        return TaskGuess("regression")
    if prediction.words & truth.values.keys():  # as in `pred_0`, which is one label's
        return None
    true, predicted = truth.numbers, prediction.numbers
    follows = np.nanmean((predicted - true) ** 2) < 2 * np.nanvar(true)
    doubt = "If the truths are labels, save the model's choices, and draft again."
    return TaskGuess("regression", None if follows else doubt)


def _are_quantities(truth: Column, choice: Column) -> bool:
    return kinds.are_quantities(truth.values, choice.values, truth.numbers, choice.numbers)


def _is_free_text(truth: Column, choice: Column | None) -> bool:
    answers = choice.values if choice else ()
    return not truth.numeric and kinds.is_free_text(truth.values, answers, len(truth.codes))
