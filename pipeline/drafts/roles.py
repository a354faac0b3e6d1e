"""Which models a log has, and what each of its columns is to them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from studylock.pipeline.drafts import probabilities, rankings, units
from studylock.pipeline.drafts.answers import Answers, find_answers
from studylock.pipeline.drafts.columns import Ask, Column, one_of
from studylock.pipeline.drafts.grades import guess_grades, stated_grades
from studylock.pipeline.drafts.guesses import ModelGuess, TaskGuess, of_task
from studylock.pipeline.drafts.hints import Hints
from studylock.pipeline.drafts.model import add_amounts, guess_model
from studylock.pipeline.drafts.predictions import (
    guess_predictions,
    guess_unnamed_truths,
    predictions_among,
    truths_among,
)
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.models.log.kind import IN_ORDER
from studylock.specs.datasets import label_key, normal


def models_in(rows: Rows, columns: list[Column], hints: Hints) -> Iterator[tuple[str, ModelGuess]]:
    """One model, or one for each value of a column such as `model`, or for each `NAME_pred`."""
    sliced = set(map(normal, hints.by))
    columns = [column for column in columns if normal(column.name) not in sliced]
    by_row = units.find_models(columns)
    vectors = [] if hints.task == "ranking" else probabilities.find_vectors(rows, columns, [])
    taken = {by_row, *(member for vector in vectors for member in vector.columns)}
    free = [column for column in columns if column not in taken]
    answers = find_answers(free, bool(vectors or probabilities.probability_columns(free)))
    own = [column for column in columns if column is not by_row]
    # With thousands of labels, few truths repeat, and only their columns tell them from text.
    named = {label_key(name) for vector in vectors for name in vector.names}
    has_labels = any(truth.values and truth.values.keys() <= named for truth in answers.truths)
    task = hints.task or ("classification" if has_labels else None)
    models = _of_other_tasks(own, answers, bool(vectors), task)
    if models:
        fields = next(iter(models.values())).fields
        truth = fields.get("truth")
        is_of_units = isinstance(truth, Column) and "document" not in fields
        answers = Answers([fields["truth"]] if is_of_units else [], [])
    choices = answers.by_model
    for owner, choice in choices.items():
        model_columns = _columns_of(owner, list(choices), columns)
        models[owner] = guess_model(rows, model_columns, Answers(answers.truths, [choice]))
    models = models or {"": guess_model(rows, columns, answers)}
    first = next(iter(models.values()))

    used = {by_row, *answers.truths, *answers.choices}
    used.update(column for model in models.values() for column in model.used)
    kept = by_row.codes == 0 if by_row else np.ones(rows.count(), bool)
    free = [column for column in columns if column not in used]
    if "document" in first.fields:
        kept, free = rankings.of_queries(first, kept, free)
    grouping = units.Grouping(
        free,
        kept,
        answers.truths[:1] + answers.choices[:1],
        [column for column in columns if column.fractional][:10],
    )
    unit = grouping.unit()
    subject, run = grouping.subject(unit), grouping.run(unit)
    fold = grouping.fold(run)
    ids: dict[str, Any] = {"unit": unit, "subject": subject, "run": run, "fold": fold}
    if samples := grouping.samples_of(unit):
        ids["run"] = IN_ORDER
    ids["sample_weight"] = grouping.weight()
    parts = {name: ask for name, ask in grouping.questions().items() if not run or name != run.name}
    attributes = grouping.attributes(unit, subject)
    # Labels that the kept rows cannot have would count as zeros in a macro average.
    uneven = (
        answers.truth
        and not first.task
        and any(
            len(part.pairs(answers.truth)) < len(part.values) * len(answers.truth.values)
            for part in grouping.parts
            if part is not run
        )
    )
    for owner, model in models.items():
        if uneven and not model.has_vectors and not model.labelling.question:
            listed = flow(model.labelling.labels[:50])
            model.labelling.question = Ask(f"Which of {listed} can the rows that you keep have?")
        model.fields = {role: column for role, column in ids.items() if column} | model.fields
        if attributes or hints.by:
            model.fields["attributes"] = [*hints.by, *(column.name for column in attributes)]
        others = (by_row, *ids.values(), *grouping.parts, *attributes)
        model.used += [column for column in others if isinstance(column, Column)]
        where = model.terms.pop("where", {}) | parts | dict(hints.where)
        for code, value in enumerate(by_row.values.values() if by_row else [None]):
            terms = model.terms | {"where": ({by_row.name: [value]} if by_row else {}) | where}
            for key, part in ("folds", fold), ("runs", run):
                if part:
                    codes = np.unique(part.codes[by_row.codes == code] if by_row else part.codes)
                    spellings = list(part.values.values())
                    terms = {key: [spellings[index] for index in codes]} | terms
            if samples:
                terms["runs"] = list(map(str, range(samples)))
            name = f"{value} {owner}" if value and len(models) > 1 else value or owner
            yield name, replace(model, fields=dict(model.fields), terms=terms)


def _of_other_tasks(
    columns: list[Column], answers: Answers, has_vectors: bool, stated: str | None
) -> dict[str, ModelGuess]:
    """The log's models, unless they are classifiers."""
    if stated == "classification":
        return {}
    if stated in (None, "ranking") and (model := rankings.guess_ranking(columns, bool(stated))):
        models = {"": model}
    elif stated == "graded":
        models = {"": stated_grades(columns)}
    else:
        models = guess_predictions(columns, has_vectors, stated)
    if stated and not models:
        found = {"truth": truths_among(columns), "prediction": predictions_among(columns)}
        fields = {
            name: one_of(options, name) if options else Ask(f"Name the field with the {name}.")
            for name, options in found.items()
        }
        models = {"": of_task(TaskGuess(stated), fields, [])}
    elif not (models or has_vectors):
        model = guess_grades(columns, answers) or guess_unnamed_truths(columns)
        models = {"": model} if model else {}
    for model in models.values() if stated else ():
        model.task = replace(model.task or TaskGuess(""), name=str(stated), doubt=None)
    if len(models) == 1:
        add_amounts(models[""], columns)
    return models


def _columns_of(model: str, models: list[str], columns: list[Column]) -> list[Column]:
    """A column belongs to the model with the longest name that is part of the column's name."""

    def owner(column: str) -> str | None:
        named = (
            name for name in models if re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", column)
        )
        return max(named, key=len, default=None)

    return [column for column in columns if len(models) == 1 or owner(column.name) == model]
