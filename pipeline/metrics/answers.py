"""Metrics that count answers: those given, those that are right, and those on which runs agree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from studylock.pipeline.metrics.sql import ROW_COUNT, Columns, Filter, double, fails, holds
from studylock.pipeline.stats.metric import NOT_NEGATIVE, SHARE, Metric, Needs, of_mean
from studylock.pipeline.stats.sample import NONE, Array, Sample
from studylock.specs.scoring import Convention
from studylock.warehouse.quoting import literal

CHOOSING = ("choice", "threshold", "failures")


def with_choices(sample: Sample, choice: Array) -> Sample:
    correct = choice == sample.truth
    return sample.with_columns(choice=choice, answered=choice != NONE, correct=correct)


def scored_answers(sample: Sample, convention: Convention) -> Sample:
    """A convention may score the argmax, or a threshold's side, in place of the model's choice."""
    if not sample.has("choice"):  # another task's threshold picks no single label
        return sample
    if convention.threshold is not None:
        if not (sample.has("vectors") and len(sample.labels) == 2):
            return sample.without_rows()
        # As the rest of another label's 0.7, a probability of 0.3 is a last bit too high.
        above = sample.vectors[:, -1].round(14) > convention.threshold
        return with_choices(sample, np.where(sample.valid, above.astype(int), NONE))
    if convention.choice == "argmax":
        return with_choices(sample, sample.argmax) if sample.has("valid") else sample.without_rows()
    return sample


def scored_answer_sql(convention: Convention, labels: list[str], prefix: str) -> str:
    """What `scored_answers` takes for the answer."""
    if not labels:
        return f"{prefix}prediction"
    if convention.threshold is not None:
        first, last = literal(labels[0]), literal(labels[-1])
        above = f"round({prefix}probabilities[{last}], 14) > {double(convention.threshold)}"
        return f"if({prefix}probabilities_valid, if({above}, {last}, {first}), NULL)"
    return prefix + ("argmax" if convention.choice == "argmax" else "choice")


ANSWERS = Needs(select=scored_answers, wants="probabilities for its convention")


def count(formula: str, which: Callable[..., Any], **traits: Any) -> Metric:
    """`which` picks the rows to count, from a sample and any labels. `sql_rows` does so in SQL."""

    def value(given: Any, _: Convention, *labels: int) -> Any:
        return np.sum(which(*given) if traits.get("compares") else which(given, *labels))

    defaults: dict[str, Any] = {"needs": ANSWERS, "conventions": CHOOSING, "sql": ROW_COUNT}
    return Metric(formula, value=value, form="count", limits=NOT_NEGATIVE, **defaults | traits)


def where(*filters: Filter) -> list[tuple[Filter, ...]]:
    return [filters]


decisions = count("decisions", len, better="neither")
correct = count(
    "right decisions",
    lambda sample: sample.correct,
    better="higher",
    sql_rows=lambda columns: where(holds(columns.correct)),
)
errors = count(
    "wrong decisions, with the unanswered",
    lambda sample: ~sample.correct,
    better="lower",
    always=True,
    sql_rows=lambda columns: where(fails(columns.correct)),
)
unanswered = count(
    "decisions with no valid choice, even where failures are dropped",
    lambda sample: ~sample.answered,
    better="lower",
    conventions=("choice", "threshold"),
    always=True,
    sql_rows=lambda columns: where(holds(f"{columns.answer} IS NULL")),
)


def _overlap(formula: str, first_right: bool, second_right: bool, better: str) -> Metric:
    def which(first: Sample, second: Sample) -> Any:
        return (first.correct == first_right) & (second.correct == second_right)

    def is_right(columns: Columns, right: bool) -> Filter:
        return holds(columns.correct) if right else fails(columns.correct)

    def sql_rows(first: Columns, second: Columns) -> Any:
        return where(is_right(first, first_right), is_right(second, second_right))

    return count(formula, which, better=better, compares=True, sql_rows=sql_rows)


errors_corrected = _overlap(
    "units that this model gets right and the other wrong", True, False, "higher"
)
errors_introduced = _overlap(
    "units that this model gets wrong and the other right", False, True, "lower"
)
errors_shared = _overlap("units that both models get wrong", False, False, "lower")

runs = count(
    "the runs that a score is the mean of",
    lambda sample: len(np.unique(sample.run)),
    better="neither",
    conventions=(),
    spans_runs=True,
    always=True,
    sql_per="run",
)


@of_mean(
    "units to which every run gives the same label / units",
    better="higher",
    limits=SHARE,
    form="share",
    needs=ANSWERS,
    conventions=("choice", "threshold"),
    spans_runs=True,
    always=True,
)
def agreement(sample: Sample, _: Convention) -> tuple[Array, Array]:
    """Each unit counts in its first row. One run has nothing to agree with."""
    first, unit = np.unique(sample.units, return_index=True, return_inverse=True)[1:]
    same = (sample.choice == sample.choice[first][unit]) & sample.answered
    counted = np.zeros(len(sample), bool)
    counted[first] = len(sample.runs) > 1
    return (np.bincount(unit, same) == np.bincount(unit))[unit], counted
