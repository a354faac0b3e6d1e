"""The guesses about one log, which may be several files that are read as one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from studylock.pipeline.drafts import names, probabilities, units
from studylock.pipeline.drafts.answers import Answers, find_answers
from studylock.pipeline.drafts.columns import Ask, Column, read_columns
from studylock.pipeline.drafts.model import ModelGuess, guess_model
from studylock.pipeline.drafts.tasks import stray_answers
from studylock.pipeline.drafts.writing import flow, questions
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.stats.sample import NONE
from studylock.specs.datasets import label_key
from studylock.specs.errors import InputError, some
from studylock.warehouse.scratch import scratch_database

USUAL_NAMES = [*names.TRUTH, *names.CHOICE, *names.EITHER, *names.UNIT, *names.PROBABILITY_LIKE]
USUAL_NAMES += ["y_true", "y_pred", "true_label", "pred_label", "ground_truth", "logits"]


@dataclass
class LogGuesses:
    models: dict[str, ModelGuess]
    """By name, which is empty if the log has only one model."""
    size: int | None
    """The number of units, or None if that depends on the answer to a question."""
    unused: list[str] = field(default_factory=list)
    truths: Counter[str] = field(default_factory=Counter)
    """How often each truth occurs in the first file, which tells one dataset from another."""
    is_a_log: bool = True
    """Whether it has anything like a model's answer."""
    truth_file: str | None = None
    """The name of the file beside it that has its truths."""
    is_paired_by_row: bool = False
    """Whether only row numbers pair it with other logs: no ids, and truths in a regular order."""
    remarks: list[str] = field(default_factory=list)


def read_log(paths: Sequence[Path]) -> LogGuesses:
    with scratch_database() as (db, _):
        rows = Rows(db, "log", paths, USUAL_NAMES)
        columns = read_columns(rows)
        _require_rows_of_decisions(rows, columns)
        models = dict(_models(rows, columns))
        first = next(iter(models.values()))
        where, runs = first.terms.get("where", {}), len(first.terms.get("runs", [])) or 1
        size = None if any(questions(where)) else rows.count(rows.among(where)) // runs
        truths, paired_by_row = Counter[str](), False
        if isinstance(truth := first.fields["truth"], Column):
            first_file = truth.codes[: rows.sizes[0]]
            counts = np.bincount(first_file[first_file != NONE], None, len(truth.values)).tolist()
            truths.update(dict(zip(truth.values, counts, strict=True)))
            unit = first.fields.get("unit")
            counts_rows = not isinstance(unit, Column) or _numbers_the_rows(unit, len(first_file))
            paired_by_row = counts_rows and units.is_ordered(first_file)
    used = {column for model in models.values() for column in model.used}
    unused = [column.name for column in columns if column not in used and not column.mapping]
    for model in models.values():
        for role, value in model.fields.items():
            if isinstance(value, Column):
                model.fields[role] = value.name
    answered = first.has_vectors or "probability" in first.fields
    named = not isinstance(first.fields.get("choice"), Ask) or len(first.used) > 1
    remarks = [f"could not use this: {why}" for why in rows.unusable.values()]
    for column in columns:
        if column not in used and "fold" in column.words:
            remarks.append(f"the rows of every {column} are pooled; a mean over folds may differ")
    return LogGuesses(models, size, unused, truths, answered or named, None, paired_by_row, remarks)


def _require_rows_of_decisions(rows: Rows, columns: list[Column]) -> None:
    """Refuses a file that lacks a header, or does not have one decision in each row."""
    size = rows.count()
    discrete = [column for column in columns if column.could_be_labels]
    echoed = [column for column in discrete if label_key(column.name) in column.values]
    numeric_header = columns and all(
        re.fullmatch(r"[-+0-9.eE ]+", column.name) for column in columns
    )
    if rows.delimiter and (numeric_header or (echoed and 2 * len(echoed) >= len(discrete))):
        raise InputError(
            f"{rows.path} has no header, or has it twice: {some(columns)} looks like data. "
            "Give it one first row that names the columns, or write the protocol yourself, with "
            "`header: false` and column numbers for `fields`."
        )
    if size == 1 and any(column.mapping or column.list for column in columns):
        raise InputError(
            f"{rows.path} is a single object. Save JSON Lines, with one for each decision."
        )
    named = (column for column in columns if column.words and column.words <= names.COUNTS)
    tallies = [column for column in named if column.numeric]
    others = [column for column in discrete if column not in tallies and len(column.values) < size]
    if tallies and len(others) == 2 and len(others[0].pairs(others[1])) == size:
        raise InputError(
            f"{rows.path} looks like a table of counts, in {tallies[0]}. Give each decision a row."
        )


def _numbers_the_rows(column: Column, size: int) -> bool:
    numbers = column.numbers[:size]
    return column.numeric and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def check_every_file(guesses: LogGuesses, paths: Sequence[Path]) -> None:
    """The guesses came from one run, and the others may have other columns and other answers."""
    with scratch_database() as (db, _):
        rows = Rows(db, "log", paths, USUAL_NAMES)
        for model in guesses.models.values():
            labelling, choice = model.labelling, model.fields.get("choice")
            may_stray = labelling.is_literal and not model.has_vectors
            if may_stray and isinstance(choice, str) and rows.has(choice):
                labelling.strays = stray_answers(Column(rows, rows.field(choice)), labelling.labels)
    for name, path in rows.missing_fields.items():
        if set(name.split("_")) & (names.PART - names.RUN):
            raise InputError(
                f"{path} has no column {name!r}, and other files of its model have. That may "
                "say which rows are to be scored, so give them all the same columns."
            )
    guesses.unused += sorted(rows.missing_fields)


def _models(rows: Rows, columns: list[Column]) -> Iterator[tuple[str, ModelGuess]]:
    """One model, or one for each value of a column such as `model`, or for each `NAME_pred`."""
    by_row = units.find_models(columns)
    vectors = probabilities.find_vectors(rows, columns, [])
    taken = {by_row, *(member for vector in vectors for member in vector.columns)}
    free = [column for column in columns if column not in taken]
    answers = find_answers(free, bool(vectors or probabilities.probability_columns(free)))
    choices, models = answers.by_model, {}
    for owner, choice in choices.items():
        model_columns = _columns_of(owner, list(choices), columns)
        models[owner] = guess_model(rows, model_columns, Answers(answers.truths, [choice]))
    models = models or {"": guess_model(rows, columns, answers)}

    used = {by_row, *answers.truths, *answers.choices}
    used.update(column for model in models.values() for column in model.used)
    kept = by_row.codes == 0 if by_row else np.ones(rows.count(), bool)
    grouping = units.Grouping(
        [column for column in columns if column not in used],
        kept,
        answers.truths[:1] + answers.choices[:1],
        [column for column in columns if column.fractional][:10],
    )
    unit = grouping.unit()
    subject, run = grouping.subject(unit), grouping.run(unit)
    ids = {"unit": unit, "subject": subject, "run": run}
    parts = {name: ask for name, ask in grouping.questions().items() if not run or name != run.name}
    attributes = grouping.attributes(unit, subject)
    # Labels that the kept rows cannot have would count as zeros in a macro average.
    uneven = answers.truth and any(
        len(part.pairs(answers.truth)) < len(part.values) * len(answers.truth.values)
        for part in grouping.parts
        if part is not run
    )
    for owner, model in models.items():
        if uneven and not model.has_vectors and not model.labelling.question:
            listed = flow(model.labelling.labels[:50])
            model.labelling.question = Ask(f"Which of {listed} can the rows that you keep have?")
        model.fields = {role: column for role, column in ids.items() if column} | model.fields
        if attributes:
            model.fields["attributes"] = [column.name for column in attributes]
        others = (by_row, *ids.values(), *grouping.parts, *attributes)
        model.used += [column for column in others if isinstance(column, Column)]
        where = model.terms.pop("where", {}) | parts
        for code, value in enumerate(by_row.values.values() if by_row else [None]):
            terms = model.terms | {"where": ({by_row.name: [value]} if by_row else {}) | where}
            if run:
                run_codes = np.unique(run.codes[by_row.codes == code] if by_row else run.codes)
                terms = {"runs": [list(run.values.values())[index] for index in run_codes]} | terms
            name = f"{value} {owner}" if value and len(models) > 1 else value or owner
            yield name, ModelGuess(model.labelling, dict(model.fields), model.used, terms)


def _columns_of(model: str, models: list[str], columns: list[Column]) -> list[Column]:
    """A column belongs to the model with the longest name that is part of the column's name."""

    def owner(column: str) -> str | None:
        named = (
            name for name in models if re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", column)
        )
        return max(named, key=len, default=None)

    return [column for column in columns if len(models) == 1 or owner(column.name) == model]
