"""Decisions in memory, as a source for the scorer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from studylock.pipeline.evaluation.items import Coded
from studylock.pipeline.scores.source import Source, both_probabilities, sample_columns
from studylock.pipeline.stats.sample import NONE, Array, Sample
from studylock.specs.datasets import label_key, one_spelling_each
from studylock.specs.errors import InputError
from studylock.specs.hashing import natural_key
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse import vector_rules


@dataclass
class Answers:
    """One model's rows, by unit and then by run. A dataset's models all have the same units."""

    columns: dict[str, Array]
    """As the scorer names them, where a label is its position."""
    place: Callable[[int], str]
    """Where a row is, for a message."""
    subjects: Coded | None = None
    vectors: Array | None = None
    logits: Array | None = None
    confidence: Array | None = None
    attributes: dict[str, Coded] = field(default_factory=dict)
    """With an item for each unit."""


class Held(Source):
    def __init__(self, protocol: Protocol, answers: dict[Condition, Answers]) -> None:
        self._protocol, self.answers = protocol, answers
        self._labels, self._memo = cache(self._find_labels), dict[Any, Any]()
        self._attributes = cache(self._spelt_once)
        self._samples = {condition: self._sample(condition) for condition in answers}

    def decisions(self, condition: Condition) -> Sample:
        return self._samples[condition]

    def labels(self, dataset: str) -> list[str]:
        return self._labels(dataset)

    def values(self, dataset: str, attribute: str) -> list[str]:
        return self._attributes(dataset, attribute).names

    def attribute(self, condition: Condition, name: str) -> tuple[list[str], Array]:
        values, codes = self._attributes(condition.dataset, name)
        return values, codes[self._samples[condition].units]

    def _of(self, dataset: str) -> list[Answers]:
        return [rows for condition, rows in self.answers.items() if condition.dataset == dataset]

    def _find_labels(self, dataset: str) -> list[str]:
        listed, task = self._protocol.datasets[dataset].labels, self._protocol.task(dataset)
        if listed or not task.labels_in:
            return listed
        texts = {
            text
            for rows in self._of(dataset)
            for name in task.fields
            for text in rows.columns[name]
        }
        return sorted(
            {label for text in texts if text for label in task.labels_in(text)}, key=natural_key
        )

    def _spelt_once(self, dataset: str, name: str) -> Coded:
        first, *others = (
            rows.attributes[name] for rows in self._of(dataset) if name in rows.attributes
        )
        values = list(one_spelling_each(first.names).values())
        codes = first.among(values, label_key)
        if not all(np.array_equal(other.among(values), codes) for other in others):
            raise InputError(
                f"The logs of {dataset} give some unit different values of {name!r}. "
                "Make them agree, or keep that column in one log."
            )
        return Coded(values, codes)

    def _sample(self, condition: Condition) -> Sample:
        rows, runs = self.answers[condition], self._protocol.runs(condition)
        task, labels = self._protocol.task(condition.dataset), self.labels(condition.dataset)
        columns, size = dict(rows.columns), len(next(iter(rows.columns.values())))
        columns["row"] = columns["units"] = np.arange(size)
        columns["in_benchmark"] = np.broadcast_to(True, size)
        columns["cluster"] = zeros = np.broadcast_to(np.int32(0), size)
        columns.setdefault("run", zeros)
        if len(runs) > 1:
            columns["units"] = columns["row"] // len(runs)
        subjects = rows.subjects and sorted(rows.subjects.names, key=natural_key)
        if rows.subjects and subjects:
            columns["cluster"] = rows.subjects.among(subjects, key=str)
        if task.has_choices:
            columns["answered"] = columns["choice"] != NONE
            columns["correct"] = columns["choice"] == columns["truth"]
        columns.setdefault("answered", np.broadcast_to(True, size))
        tolerance = self._protocol.models[condition.model].probabilities.tolerance
        derived, loaders = _of_probabilities(rows, columns, len(labels), tolerance)
        for name, (sql, blank) in sample_columns(task).items():
            if name not in columns and (derived or name != "valid"):
                columns[name] = derived.get(sql, np.broadcast_to(blank, size))
        return Sample(columns, loaders, labels, subjects or None, runs, memo=self._memo)


def _of_probabilities(
    rows: Answers, columns: dict[str, Array], labels: int, tolerance: float
) -> tuple[dict[str, Array], dict[str, Callable[[Array], Array]]]:
    """The columns that the warehouse would derive, and the sample's loaders."""
    loaders: dict[str, Callable[[Array], Array]] = {}
    if (matrix := rows.vectors) is not None:
        _require_valid(rows, matrix, tolerance)
        derived = vector_rules.of_vectors(matrix, columns["truth"], logits := rows.logits)
        loaders["vectors"] = partial(_rows_of, matrix)
        loaders["log_odds"] = lambda picked: vector_rules.log_odds(
            np.full((len(picked), labels), np.nan) if logits is None else logits[picked]
        )
    elif (top := rows.confidence) is not None:
        _require_valid(rows, np.column_stack([top, 1 - top]), tolerance)
        derived = vector_rules.of_confidences(top, columns["truth"], columns["choice"], labels)
        if labels == 2:
            loaders["vectors"] = partial(both_probabilities, columns)
    else:
        return {}, {}
    return derived | {"probabilities_valid": np.broadcast_to(True, len(columns["row"]))}, loaders


def _rows_of(matrix: Array, picked: Array) -> Array:
    return matrix if len(picked) == len(matrix) else matrix[picked]


def _require_valid(rows: Answers, matrix: Array, tolerance: float) -> None:
    for problem, passes in (
        ("are missing, or not finite", vector_rules.is_finite(matrix)),
        ("are not within [0, 1]", vector_rules.is_in_range(matrix)),
        ("sum to {:.6g}, and not to 1", vector_rules.sums_to_one(matrix, tolerance)),
    ):
        if not passes.all():
            row, others = int(passes.argmin()), np.count_nonzero(~passes) - 1
            more = f" ({others:,} more rows are like it)" if others else ""
            problem = problem.format(matrix[row].sum())
            raise InputError(f"{rows.place(row)}: the probabilities {problem}{more}.")
