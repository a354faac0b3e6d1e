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
from studylock.pipeline.drafts.model import Guess, guess_model
from studylock.pipeline.drafts.shape import require_rows_of_decisions
from studylock.pipeline.drafts.tasks import never_true
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.stats.sample import NONE
from studylock.specs.errors import InputError
from studylock.warehouse.scratch import scratch_database

USUAL_NAMES = [*names.TRUTH, *names.CHOICE, *names.EITHER, *names.UNIT, *names.OF_PROBABILITIES]
USUAL_NAMES += ["y_true", "y_pred", "true_label", "pred_label", "ground_truth", "logits"]


@dataclass
class Guesses:
    models: dict[str, Guess]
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
    is_paired_by_place: bool = False
    """Whether only row numbers pair it with other logs: no ids, and truths in a regular order."""
    remarks: list[str] = field(default_factory=list)


def read_log(paths: Sequence[Path]) -> Guesses:
    with scratch_database() as (db, _):
        rows = Rows(db, "log", paths, USUAL_NAMES)
        columns = read_columns(rows)
        require_rows_of_decisions(rows, columns)
        models = dict(_models(rows, columns))
        first = next(iter(models.values()))
        where, runs = first.terms.get("where", {}), len(first.terms.get("runs", [])) or 1
        settled = not any(isinstance(value, Ask) for value in where.values())
        size = rows.all("count(*)", f"WHERE {rows.among(where)}")[0][0] // runs if settled else None
        truths, by_place = Counter[str](), False
        if isinstance(truth := first.fields["truth"], Column):
            first_file = truth.codes[: rows.sizes[0]]
            counts = np.bincount(first_file[first_file != NONE], None, len(truth.values)).tolist()
            truths.update(dict(zip(truth.values, counts, strict=True)))
            unit = first.fields.get("unit")
            counts_rows = not isinstance(unit, Column) or _is_row_counter(unit, len(first_file))
            by_place = counts_rows and units.is_ordered(first_file)
    used = {column for model in models.values() for column in model.used}
    unused = [column.name for column in columns if column not in used and not column.mapping]
    for model in models.values():
        for role, value in model.fields.items():
            if isinstance(value, Column):
                model.fields[role] = value.name
    answered = first.fields.keys() & {"probabilities", "logits", "probability"}
    named = not isinstance(first.fields.get("choice"), Ask) or len(first.used) > 1
    remarks = [f"could not use this: {why}" for why in rows.unusable.values()]
    for column in columns:
        if column not in used and "fold" in column.words:
            remarks.append(f"the rows of every {column} are pooled; a mean over folds may differ")
    is_a_log = bool(answered or named)
    return Guesses(models, size, unused, truths, is_a_log, None, by_place, remarks)


def _is_row_counter(column: Column, size: int) -> bool:
    numbers = column.numbers[:size]
    return column.numeric and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def check_every_file(guesses: Guesses, paths: Sequence[Path]) -> None:
    """The guesses came from one run, and the others may have other columns and other answers."""
    with scratch_database() as (db, _):
        rows = Rows(db, "log", paths, USUAL_NAMES)
        for model in guesses.models.values():
            labelling, choice = model.labelling, model.fields.get("choice")
            plain = not (labelling.question or labelling.codes or labelling.indexed)
            named = model.fields.keys() & {"probabilities", "logits"}
            if plain and not named and isinstance(choice, str) and rows.has(choice):
                labelling.strays = never_true(Column(rows, rows.field(choice)), labelling.labels)
    for name, path in rows.lacking.items():
        if set(name.split("_")) & (names.PART - names.RUN):
            raise InputError(
                f"{path} has no column {name!r}, and other files of its model have. That may "
                "say which rows are to be scored, so give them all the same columns."
            )
    guesses.unused += sorted(rows.lacking)


def _models(rows: Rows, columns: list[Column]) -> Iterator[tuple[str, Guess]]:
    """One model, or one for each value of a column such as `model`, or for each `NAME_pred`."""
    by_row = units.find_models(columns)
    vectors = probabilities.find_vectors(rows, columns, [])
    taken = {by_row, *(member for vector in vectors for member in vector.columns)}
    free = [column for column in columns if column not in taken]
    answers = find_answers(free, bool(vectors or probabilities.single_columns(free)))
    choices, models = answers.by_model, {}
    for owner, choice in choices.items():
        model_columns = _columns_of(owner, list(choices), columns)
        models[owner] = guess_model(rows, model_columns, Answers(answers.truths, [choice]))
    models = models or {"": guess_model(rows, columns, answers)}

    used = {by_row, *answers.truths, *answers.choices}
    used.update(column for model in models.values() for column in model.used)
    kept = by_row.codes == 0 if by_row else np.ones(rows.all("count(*)")[0][0], bool)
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
        has_vectors = model.fields.keys() & {"probabilities", "logits"}
        if uneven and not has_vectors and not model.labelling.question:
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
            yield name, Guess(model.labelling, dict(model.fields), model.used, terms)


def _columns_of(model: str, models: list[str], columns: list[Column]) -> list[Column]:
    """A column belongs to the model with the longest name that is part of the column's name."""

    def owner(column: str) -> str | None:
        named = (
            name for name in models if re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", column)
        )
        return max(named, key=len, default=None)

    return [column for column in columns if len(models) == 1 or owner(column.name) == model]
