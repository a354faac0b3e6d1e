"""What the user says of some logs, so that a draft need not guess it or ask."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.answers import role_of
from studylock.pipeline.drafts.columns import Column
from studylock.pipeline.drafts.predictions import predictions_among
from studylock.pipeline.files.rows import Rows
from studylock.specs.errors import InputError

API_ANSWERS = (
    "response.body.choices.0.message.content",
    "response.body.choices.0.text",
    "response.body.output.-1.content.0.text",
    "result.message.content.-1.text",
    "choices.0.message.content",
)
"""Where OpenAI's and Anthropic's batches and replies have the model's text."""


@dataclass(frozen=True)
class Hints:
    truth: str | None = None
    truth_file: Path | None = None
    predictions: tuple[str, ...] = ()
    """A column for each model."""
    task: str | None = None
    by: tuple[str, ...] = ()
    where: Mapping[str, list[str]] = field(default_factory=dict)
    layout: Mapping[str, Any] = field(default_factory=dict)
    """Any `format`, `records`, `header` and `skip` of the logs."""
    takes_every_part: bool = False
    """Parts that nobody would pool, such as splits, each become a dataset, with no question."""

    def on_log(self, rows: Rows, columns: list[Column]) -> list[Column]:
        """With the columns that are named marked as such, and without their rivals."""
        answer = self.predictions[0] if self.predictions else None
        if not answer and (answer := next(filter(rows.has, API_ANSWERS), None)):
            envelope = answer.partition(".")[0]
            has_own_id = rows.has("custom_id")
            columns = [
                column
                for column in columns
                if column.name.partition(".")[0] != envelope
                and not (has_own_id and column.name == "id")
            ]
        if answer:
            columns = _with_answer(Column(rows, rows.field(answer)), columns)
        return self.on_truths(rows, columns) if not self.truth_file else columns

    def on_truths(self, rows: Rows, columns: list[Column]) -> list[Column]:
        if not (self.truth and rows.has(self.truth)):
            return columns
        truth = Column(rows, rows.field(self.truth)).told_to_be("truth")
        if any(column.told and column.field == truth.field for column in columns):
            raise InputError(
                f"{truth} cannot be both the truth and the prediction. "
                "Give --truth and --prediction different columns."
            )
        kept = (column for column in columns if column.field != truth.field)
        return [truth, *(column for column in kept if role_of(column) != "truth")]


def _with_answer(answer: Column, columns: list[Column]) -> list[Column]:
    """Among several models' answers, only probabilities that are named for this one are its own."""
    others = [column for column in columns if column.field != answer.field]
    rivals = [
        column
        for column in predictions_among(others)
        if not (column.is_proportion and column.fractional) or answer.fractional
    ]
    own_words = answer.words - names.CHOICE - names.PADDING
    has_siblings = any(rival.is_discrete and rival.shares_values_with(answer) for rival in rivals)
    for column in others:
        words = set(re.findall(r"[^\W_]+", column.name.lower()))
        is_a_number = column.fractional or column.list or column.mapping
        is_anothers = answer.fractional or (has_siblings and not (own_words and own_words <= words))
        if is_a_number and words & (names.PROBABILITY_LIKE | names.LOGITS) and is_anothers:
            rivals.append(column)
    return [answer.told_to_be("choice"), *(column for column in others if column not in rivals)]
