"""Which task some arrays are of, where only one fits."""

from itertools import chain

import numpy as np

from studylock.pipeline.drafts import kinds
from studylock.pipeline.drafts.names import TAG
from studylock.pipeline.evaluation.items import Coded
from studylock.pipeline.stats.sample import Array
from studylock.specs.errors import InputError

AS_PROBABILITIES = "If the predictions are probabilities, pass them as `probabilities`."
SAMPLED = 20_000


def task_of(truth: Array | None, answers: list[Array], has_probabilities: bool) -> str:
    """`answers` has each model's predictions."""
    if truth is None:
        return "graded"
    if truth.ndim == 2 or isinstance(truth[0], frozenset):
        return _of_rows(truth, answers)
    if isinstance(truth[0], dict):
        return "ranking"
    if truth.dtype == object and any(isinstance(item, list) for item in truth[:SAMPLED]):
        return _of_lists(truth[:SAMPLED], [answer[:SAMPLED] for answer in answers])
    if has_probabilities:
        return "classification"
    if any(answer.ndim == 2 for answer in answers):
        raise InputError(
            f"Each truth is one value, and each prediction a row. {AS_PROBABILITIES} If each "
            "column is a model, pass a mapping from their names to them."
        )
    if truth.dtype == object or any(answer.dtype == object for answer in answers):
        return _of_texts(truth, answers[0])
    return _of_numbers(truth, answers)


def _ask(first: str, second: str, why: str) -> InputError:
    return InputError(f"{why} Say which task it is: task={first!r} or task={second!r}.")


def _of_rows(truth: Array, answers: list[Array]) -> str:
    if truth.ndim == 2 and _has_fractions(truth):
        raise InputError(
            "`truth` has several numbers for each unit. Evaluate one column at a time."
        )
    if truth.ndim == 2 and truth.shape[1] > 1 and (truth.sum(1) == 1).all() and truth.max() == 1:
        raise InputError(
            "Each row of `truth` has a single 1. If a unit has just one label, pass "
            "truth.argmax(1). If it may have several, say task='multi_label'."
        )
    if truth.ndim == 2 and not np.isin(truth, (0, 1)).all():
        raise InputError(
            f"`truth` has {truth.shape[1]} columns. Pass the one that holds the truths, with no "
            "ids, in the order of the predictions. If a row lists labels, say task='multi_label'."
        )
    return "multi_label"


def _of_lists(truth: Array, answers: list[Array]) -> str:
    if any(isinstance(item, str) for answer in answers for item in answer):
        return "text"
    items = set(map(str, chain.from_iterable(item for item in truth if isinstance(item, list))))
    if all(map(TAG.fullmatch, items)) and any(tag == "O" or len(tag) > 2 for tag in items):
        return "spans"
    if any(isinstance(item, dict) for answer in answers for item in answer):
        raise _ask("multi_label", "ranking", "The predictions may score labels, or documents.")
    lists = [item for side in (truth, *answers) for item in side if isinstance(item, list)]
    if any(len(set(map(str, item))) < len(item) for item in lists):
        raise _ask("spans", "multi_label", "Some lists have an item twice, and are no BIO tags.")
    if len(items) > max(50, len(truth) / 2):
        raise _ask("multi_label", "ranking", "The lists may hold labels, or documents.")
    return "multi_label"


def _of_texts(truth: Array, answer: Array) -> str:
    truths, answers = Coded.of(truth[:SAMPLED], "truth"), Coded.of(answer[:SAMPLED], "predictions")
    size = len(truths.codes)
    words = [text.split() for text in truths.names]
    if max(map(len, words)) > 1 and all(map(TAG.fullmatch, chain.from_iterable(words))):
        return "spans"
    if kinds.is_free_text(truths.names, answers.names, size):
        return "text"
    has_strays = not set(answers.names) <= set(truths.names)
    if has_strays and (max(map(len, words)) > 3 or size == len(truths.names) > 2):
        raise _ask("classification", "text", "The truths may be labels, or free text.")
    return "classification"


def _has_fractions(numbers: Array) -> bool:
    return numbers.dtype.kind == "f" and bool((numbers != numbers.round()).any())


def _of_numbers(truth: Array, answers: list[Array]) -> str:
    if _has_fractions(truth):
        return "regression"
    true, chosen = truth[:SAMPLED], answers[0][:SAMPLED]
    truths = Coded.of(true).names
    if fractional := list(filter(_has_fractions, answers)):
        are_shares = all(answer.min() >= 0 and answer.max() <= 1 for answer in fractional)
        if are_shares or len(np.unique(truth)) <= 2:
            raise InputError(
                f"The truths may be labels, and the predictions are fractions. {AS_PROBABILITIES} "
                "If they estimate a number, say task='regression'."
            )
        return "regression"
    if kinds.are_quantities(truths, Coded.of(chosen).names, true * 1.0, chosen * 1.0):
        raise _ask("classification", "regression", "Whole numbers may be labels, or quantities.")
    return "classification"
