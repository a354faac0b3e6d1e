"""Logs of ranked documents, with a row for each of them or for each query."""

from typing import NamedTuple

import numpy as np

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.answers import role_of
from studylock.pipeline.drafts.columns import Ask, Column, one_of, told
from studylock.pipeline.drafts.guesses import ModelGuess, TaskGuess, of_task
from studylock.pipeline.stats.sample import Array

AS_PAIRS = (
    "If each row is classified on its own, write classification, list the `labels`, delete "
    "`expected_units`, `unit` and `document`, and write `probability` for `prediction`."
)


class Ranked(NamedTuple):
    query: Column
    document: Column
    scores: list[Column]
    grades: list[Column]


def find_ranked(columns: list[Column], may_have_one_each: bool = False) -> Ranked | None:
    """Judgments may have just one document for each query."""
    query, document = _named(columns, names.QUERY), _named(columns, names.DOCUMENT)
    if not (query and document) or (
        len(query.values) == len(query.codes) and not may_have_one_each
    ):
        return None
    numbers = [column for column in columns if column.numeric and column not in (query, document)]
    whole = [column for column in numbers if not column.fractional]
    grades = [column for column in whole if role_of(column) in ("truth", "either")]
    grades += [column for column in whole if column.words <= names.RELEVANCE]
    scores = [column for column in numbers if column.words & names.SCORING and column not in grades]
    # A choice among the grades is a classifier's.
    if any(role_of(column) == "choice" and not column.fractional for column in columns):
        return None
    return Ranked(
        query, document, told(numbers, "choice") or scores, told(numbers, "truth") or grades
    )


def _named(columns: list[Column], words: set[str]) -> Column | None:
    """An id is preferred to a text."""
    named = [column for column in columns if column.words & words and column.is_discrete]
    named = [column for column in named if column.words <= words | names.NAMING]
    return min(named, key=lambda column: column.is_prose, default=None)


def guess_ranking(columns: list[Column], is_stated: bool = False) -> ModelGuess | None:
    ranked = find_ranked(columns)
    if not ranked and (model := _with_a_row_for_each_query(columns, is_stated)):
        return model
    if not (ranked and (ranked.scores or any("rank" in column.words for column in columns))):
        return None
    query, document, scores, grades = ranked
    task = TaskGuess("ranking")
    are_labels = any(len(grade.values) == 2 and role_of(grade) for grade in grades)
    if are_labels and any(score.is_proportion for score in scores):
        task.doubt = AS_PAIRS
    ask = Ask("Name the field with each document's grade, and a `truth_file` if it is elsewhere.")
    fields = {"unit": query, "document": document}
    truth = one_of(grades, "grade") if grades else ask
    no_score = Ask("Name a field that is higher for a better document. A rank is lower.")
    answers = {
        "truth": truth,
        "prediction": one_of(scores, "model's score") if scores else no_score,
    }
    return of_task(task, fields | answers, [query, document, *scores, *grades])


def _with_a_row_for_each_query(columns: list[Column], is_stated: bool) -> ModelGuess | None:
    """Where every query has the same documents, only the user can say that they are no labels."""
    keyed = [
        column for column in columns if column.is_keyed_by_ids or (is_stated and column.mapping)
    ]
    truths = [
        column
        for column in keyed
        if column.words & (names.TRUTH | names.TRUTH_FILE | names.RELEVANCE)
    ]
    runs = [
        column for column in columns if (column in keyed or column.list) and column not in truths
    ]
    runs = [
        column
        for column in runs
        if column.words & (names.SCORING | names.RANKED | {"run", "scores"})
    ]
    if not (truths and runs):
        return None
    fields = {"truth": one_of(truths, "judgments"), "prediction": one_of(runs)}
    return of_task(TaskGuess("ranking"), fields, truths + runs)


def of_queries(model: ModelGuess, rows: Array, columns: list[Column]) -> tuple[Array, list[Column]]:
    """One row for each query, in each part of the log, and the columns that say something of it."""
    query, document = model.fields["unit"], model.fields["document"]
    discrete = [column for column in columns if column.is_discrete]
    parts = [column for column in discrete if column.words & names.PART]
    pairs = np.column_stack([column.codes for column in (query, document)])[rows]
    if len(np.unique(pairs, axis=0)) < len(pairs) and not parts:
        model.fields["document"] = Ask(
            f"Some {document} comes twice for one {query}. Delete the copies, or pick rows with "
            f"`where`. Then write {document}."
        )
    keys = np.column_stack([rows, *(column.codes for column in (query, *parts))])
    firsts = np.zeros(len(rows), bool)
    firsts[np.unique(keys, axis=0, return_index=True)[1]] = True
    constant = [column for column in discrete if column in parts or column.follows_from(query)]
    return rows & firsts, [query.called("id"), *constant]
