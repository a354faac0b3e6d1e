"""Logs that only say how good each answer was."""

import numpy as np

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.answers import Answers, role_of
from studylock.pipeline.drafts.columns import Ask, Column, one_of, told
from studylock.pipeline.drafts.guesses import ModelGuess, TaskGuess, of_task
from studylock.pipeline.drafts.sets import BITS
from studylock.specs.tasks import Scale

TASK = "graded"


def stated_grades(columns: list[Column]) -> ModelGuess:
    """Where the user says that the log has grades."""
    grades = told(columns, "choice") or [column for column in columns if _is_a_grade(column)]
    if not grades:
        return of_task(TaskGuess(TASK), {"score": Ask("Name the field with the grade.")}, [])
    ranges = np.array([range_of(column) for column in grades])
    task = TaskGuess(TASK, grades=(ranges.min(), ranges.max()))
    return of_task(task, {"score": one_of(grades, "grade")}, grades)


def guess_grades(columns: list[Column], answers: Answers) -> ModelGuess | None:
    """Nothing, if a classifier's truths may be there, or the score may be a label's probability."""
    grades = [column for column in columns if _is_a_grade(column)]
    if named := told(columns, "truth") + told(columns, "choice"):
        is_a_grade = [column.told for column in named] == ["choice"] and not answers.truths
        return (
            stated_grades(columns)
            if is_a_grade and _is_a_grade(named[0].called(named[0].name))
            else None
        )
    if not grades:
        return _listed(columns)
    truths, choices = (
        list(filter(_has_labels, side)) for side in (answers.truths, answers.choices)
    )
    if truths and choices:
        return None
    if not any(map(_is_a_flag, grades)):
        if any(column.numeric and role_of(column) == "choice" for column in columns):
            return None  # the score may be what that column predicts
        has_flags = any(map(_is_a_flag, columns)) and all(grade.fractional for grade in grades)
        may_be_a_classifiers = all(
            grade.is_proportion or (grade.fractional and grade.words <= names.SCORE)
            for grade in grades
        )
        if may_be_a_classifiers and (truths or choices or has_flags):
            return None
    return stated_grades(columns)


def _listed(columns: list[Column]) -> ModelGuess | None:
    """A row's list of samples cannot be read as runs."""
    for column in columns:
        if column.list and column.words & names.PASSED:
            ask = f"{column} is a list in each row. Save a row for each sample, with its number in "
            ask += "`run`, and draft again."
            return of_task(TaskGuess(TASK), {"score": Ask(ask)}, [column])
    return None


def _has_labels(column: Column) -> bool:
    return not column.is_prose and len(column.values) < max(len(column.codes), 4)


def _is_a_flag(column: Column) -> bool:
    return column.is_discrete and column.values.keys() <= BITS


def _is_a_grade(column: Column) -> bool:
    if column.words & (names.MEASURES | names.SPREADS | names.CHOICE | names.PROBABILITY):
        return False
    if column.words & names.PASSED and _is_a_flag(column):
        return True
    return bool(column.words & names.RATED) and (column.numeric or _is_a_flag(column))


def range_of(column: Column) -> Scale:
    known = np.array([]) if _is_a_flag(column) else column.numbers[np.isfinite(column.numbers)]
    return (known.min(), known.max()) if len(known) else (0, 1)


def scale_of(ranges: list[Scale]) -> Ask | None:
    """The default scale fits grades from 0 to 1. No other can be told from what was seen."""
    low, high = np.min(ranges), np.max(ranges)
    if low >= 0 and high <= 1:
        return None
    return Ask(
        f"The grades run from {low:g} to {high:g}. Give the lowest and the highest that they "
        "could be, as [LOWEST, HIGHEST]."
    )
