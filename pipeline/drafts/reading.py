"""The guesses about one log, which may be several files that are read as one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from studylock.pipeline.drafts import names, sets, units
from studylock.pipeline.drafts.answers import find_answers, model_of, side_by_side
from studylock.pipeline.drafts.columns import Ask, Column, told
from studylock.pipeline.drafts.grades import range_of
from studylock.pipeline.drafts.guesses import ModelGuess, TaskGuess
from studylock.pipeline.drafts.hints import Hints
from studylock.pipeline.drafts.predictions import (
    guess_predictions,
)
from studylock.pipeline.drafts.roles import models_in
from studylock.pipeline.drafts.sources import Source
from studylock.pipeline.drafts.strays import stray_answers
from studylock.pipeline.drafts.truths import (
    Opened,
    Pairing,
    answers_of,
    ask_about_index,
    field_of,
    find_truths,
    have_the_same_tokens,
    is_lacking,
    joined,
)
from studylock.pipeline.drafts.writing import questions
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.stats.sample import NONE
from studylock.specs.datasets import label_key
from studylock.specs.errors import InputError, some
from studylock.specs.tasks import task_named
from studylock.warehouse.scratch import scratch_catalog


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
    truth_files: list[Path] = field(default_factory=list)
    """The file that has its truths, and those that have further references or may be meant."""
    is_paired_by_row: bool = False
    """Whether only row numbers pair it with other logs: no ids, and truths in a regular order."""
    remarks: list[str] = field(default_factory=list)
    source: Source = field(default_factory=Source)
    pairing: Pairing | None = None
    where: Mapping[str, list[str]] = field(default_factory=dict)
    """The rows that these guesses are about."""
    divisions: dict[tuple[str, str], Hints] = field(default_factory=dict)
    """For a log of several tasks or parts: how to read each, by a dataset's and a model's word."""
    divided: dict[tuple[str, str], "LogGuesses"] = field(default_factory=dict)

    @property
    def first(self) -> ModelGuess:
        return next(iter(self.models.values()))


def read_log(
    folder: Path, files: Sequence[Path], source: Source, others: Sequence[Path], hints: Hints
) -> LogGuesses:
    """`files` and `others` are paths from the folder. One of the others may have the truths."""
    guesses = _read(folder, files, source, others, hints)
    for (part, model), narrower in guesses.divisions.items():
        inner = read_log(folder, files, source, others, narrower)
        for (inner_part, inner_model), one in (inner.divided or {("", ""): inner}).items():
            words = (joined_words(part, inner_part), joined_words(model, inner_model))
            guesses.divided[words] = one
    return replace(next(iter(guesses.divided.values()), guesses), divided=guesses.divided)


def joined_words(*words: str) -> str:
    return "_".join(filter(None, words))


def _read(
    folder: Path, files: Sequence[Path], source: Source, others: Sequence[Path], hints: Hints
) -> LogGuesses:
    if len(hints.predictions) > 1:
        each = {
            ("", model_of(name)): replace(hints, predictions=(name,)) for name in hints.predictions
        }
        return LogGuesses({}, None, divisions=each)
    with scratch_catalog() as db:
        named = [*filter(None, [hints.truth, *hints.predictions]), *hints.by, *hints.where]
        rows = source.rows(db, [folder / file for file in files], named)
        rows.keep(hints.where, "where")
        columns = source.columns(rows, hints.task == "ranking")
        if not source.format and source.skip is None:
            _require_rows_of_decisions(rows, columns, has_header="header" in hints.layout)
        log = Opened(source, rows, hints.on_log(rows, columns), hints)
        guesses = _guess(log)
        seeks_truths = hints.truth_file or (hints.truth and not told(log.columns, "truth"))
        if not (seeks_truths or (is_lacking(log, guesses.first) and answers_of(log))):
            return guesses
        if answers_of(log) and (pairing := find_truths(log, folder, files, others)):
            return _guess_with(log, pairing)
        if hints.truth_file:
            raise InputError(
                f"{rows.path} and {hints.truth_file} cannot be joined. They need ids that are "
                "spelt alike, or as many rows in the same order, and a column of answers and one "
                "of truths, which --prediction and a second --truth can name."
            )
        if hints.truth and seeks_truths:
            rows.field(hints.truth)  # which says what the file has in its place
        return _without_truths(log, guesses) if not source.has_names else guesses


def _divisions(log: Opened, first: ModelGuess) -> dict[tuple[str, str], Hints]:
    hints = log.hints
    if isinstance(first.fields.get("truth"), Ask) and not first.task:
        pairs = side_by_side(find_answers(log.columns, has_probabilities=False))
        if pairs:
            return {
                words: replace(hints, truth=truth.name, predictions=(choice.name,))
                for words, (truth, choice) in pairs.items()
            }
    for name, ask in first.terms.get("where", {}).items() if hints.takes_every_part else ():
        if isinstance(ask, Ask) and ask.each:
            if isinstance(known := first.fields.get("truth"), Column) and not log.source.format:
                hints = replace(hints, truth=known.name)  # one part alone may not show it
            return {
                (value, ""): replace(hints, where={**hints.where, name: [value]})
                for value in ask.each
            }
    return {}


def _guess(log: Opened, is_joined: bool = False) -> LogGuesses:
    rows, columns = log.rows, log.columns
    models = dict(models_in(rows, columns, log.hints))
    first = next(iter(models.values()))
    guesses = LogGuesses(models, _size(log, first), source=log.source, where=log.hints.where)
    guesses.divisions = _divisions(log, first)
    truth, unit = first.fields.get("truth"), first.fields.get("unit")
    if first.task and not log.source.format:
        _require_no_total(rows, truth)
    # Without one column of truths, a task's units tell its datasets apart.
    if isinstance(truth, Column) and "document" not in first.fields:
        first_file = truth.codes[: rows.sizes[0]]
        guesses.truths = _counts(truth, rows.sizes[0])
        counts_rows = not isinstance(unit, Column) or unit.numbers_the_rows(len(first_file))
        guesses.is_paired_by_row = counts_rows and units.is_ordered(first_file)
    elif first.task and isinstance(unit, Column):
        guesses.truths = Counter(set(unit.cells))
    used = {column for model in models.values() for column in model.used}
    unused = [column for column in columns if column not in used and not column.mapping]
    unused = [column for column in unused if column.name not in (*log.hints.where, *log.hints.by)]
    guesses.unused = [] if log.source.format else [column.name for column in unused]
    for model in models.values():
        for role, value in model.fields.items():
            if isinstance(value, Column):
                model.fields[role] = value.name
    answered = first.has_vectors or "probability" in first.fields
    named = not isinstance(first.fields.get("choice"), Ask) or len(first.used) > 1
    guesses.is_a_log = answered or named
    guesses.remarks = [f"could not use this: {why}" for why in rows.unusable.values()]
    for column in unused:
        if "fold" in column.words:
            guesses.remarks.append(
                f"the rows of every {column} are pooled; a mean over folds may differ"
            )
        if column.words == {"weight"}:
            guesses.remarks.append(f"if {column} weights the scores, make it `sample_weight`")
    if "document" in first.fields and isinstance(truth, Column) and not is_joined:
        guesses.remarks.append("only the log's own documents count as judged; see `truth_file`")
    if log.source.format == "conll" and log.source.has_truths:
        _check_order_of_tags(guesses, *columns)
    return guesses


def _require_no_total(rows: Rows, truth: object) -> None:
    """Among labels it would stand out, but among numbers it would be scored."""
    text = f"lower({rows.columns[0][1].text})"
    totals = rows.all(f"rowid, {text}", f"WHERE regexp_full_match({text}, '{names.TOTAL}')")
    [(last,)] = rows.all("max(rowid)")
    if totals and min(totals)[0] > last - len(totals) and len(totals) < 4 < rows.count():
        row, word = min(totals)
        raise InputError(f"{rows.locate(row)}: {word!r} seems to sum up the rows above. Delete it.")
    if isinstance(truth, Column) and truth.numeric and len(truth.numbers) > 10:
        others, final = truth.numbers[:-1], truth.numbers[-1]
        if abs(final) > 3 * np.abs(others).max() and np.isclose(final, np.sum(others), 1e-3):
            raise InputError(f"{rows.locate(last)}: this is the sum of the rows above. Delete it.")


def _counts(column: Column, size: int | None = None) -> Counter[str]:
    codes = column.codes[:size]
    counts = np.bincount(codes[codes != NONE], None, len(column.values)).tolist()
    return Counter(dict(zip(column.values, counts, strict=True)))


def _size(log: Opened, model: ModelGuess) -> int | None:
    where, runs = model.terms.get("where", {}), len(model.terms.get("runs", [])) or 1
    if any(questions(where | log.source.terms)):
        return None
    if "document" in model.fields:
        query = model.fields["unit"].field.text
        return int(log.rows.all(f"count(DISTINCT {query})", f"WHERE {log.rows.among(where)}")[0][0])
    return log.rows.count(log.rows.among(where)) // runs


def _check_order_of_tags(guesses: LogGuesses, truth: Column, prediction: Column) -> None:
    """A model may go on with an entity that it never began. True tags do so by rule, or never."""
    true, predicted = (
        sum(len(re.findall(r'(?:\[|"O",)"I-', cell)) for cell in column.cells)
        for column in (truth, prediction)
    )
    guesses.remarks.append(
        "took the true tags to come before the predicted ones, as conlleval does"
    )
    if true and not predicted:
        ask = Ask(
            f"Which column has the true tags, and which the model's: {truth} or {prediction}?"
        )
        guesses.first.fields |= {"truth": ask, "prediction": ask}


def _guess_with(log: Opened, pairing: Pairing) -> LogGuesses:
    """As for one log that had the truths as well."""
    guesses = _guess(joined(log, pairing), is_joined=True)
    guesses.pairing = pairing
    guesses.truth_files = [pairing.name, *pairing.beside, *pairing.rivals]
    guesses.truths = _counts(pairing.truths[0])
    no_row, no_truth = pairing.lacking
    guesses.size = guesses.size + no_row if guesses.size and not no_truth else None
    for model in guesses.models.values():
        kind = task_named(model.task.name).fields.get("truth") if model.task else None
        terms = pairing.terms(may_be_empty=getattr(kind, "empty", None) is not None)
        model.terms["truth_file"] = terms
        model.fields["truth"] = field_of(pairing)
        if model.terms["where"].pop(pairing.truths[0].name, None) and not no_truth:
            model.fields["truth"] = Ask(
                f"Some rows of {pairing.name.name} seem to have no truth. Take them out, or add "
                f"their value to `labels`. Then write {pairing.truths[0]}."
            )
        if pairing.keys:
            model.fields["unit"] = pairing.keys[0].name
        if ask := ask_about_index(log, pairing):
            model.fields["unit"], terms["unit"] = ask, None
        if log.source.skip is not None and pairing.cases.source == Source():
            terms["header"] = "true"
        if have_the_same_tokens(log, pairing):
            model.fields["tokens"] = "token"
    return guesses


def _without_truths(log: Opened, guesses: LogGuesses) -> LogGuesses:
    """The task is told from the answers alone, as if they were all right."""
    answer = answers_of(log)[0]
    if not (guesses.first.task or answer.is_proportion):
        echo = answer.called("truth")
        likely = guess_predictions([echo, answer], has_vectors=False)
        if (model := likely.get("")) and model.task:
            guesses.first.task, guesses.first.labelling = model.task, model.labelling
            guesses.first.fields.pop("choice", None)
            guesses.first.fields["prediction"] = answer.name
            guesses.unused = [name for name in guesses.unused if name != answer.name]
    is_graded = "score" in guesses.first.fields
    guesses.is_a_log = is_graded or log.source.format in ("conll", "trec")
    for model in guesses.models.values():
        if not is_graded:
            model.terms["truth_file"] = {"unit": model.fields.get("unit")}
        if log.source.format:  # the truths are taken to be in the same one
            model.fields["truth"] = "grade" if "document" in model.fields else answer.name
    return guesses


def _require_rows_of_decisions(rows: Rows, columns: list[Column], has_header: bool) -> None:
    """Refuses a file that lacks a header, or does not have one decision in each row."""
    size = rows.count()
    discrete = [column for column in columns if column.could_be_labels]
    echoed = [column for column in discrete if label_key(column.name) in column.values]
    numeric_header = columns and all(
        re.fullmatch(r"[-+0-9.eE ]+", column.name) for column in columns
    )
    is_data = numeric_header or (echoed and 2 * len(echoed) >= len(discrete))
    if rows.delimiter and is_data and not has_header:
        raise InputError(
            f"{rows.path} has no header, or has it twice: {some(columns)} looks like data. "
            "Give it one first row that names the columns. Or say `header: true` if that row does, "
            "and `header: false` if there is none, and the fields go by their numbers."
        )
    if size == 1 and any(column.mapping or column.list for column in columns):
        raise InputError(
            f"{rows.path} is a single object, with no rows or with columns of different lengths. "
            "Save JSON Lines, with one for each decision, or say where its rows are with `records`."
        )
    named = (column for column in columns if column.words and column.words <= names.COUNTS)
    tallies = [column for column in named if column.numeric]
    others = [column for column in discrete if column not in tallies and len(column.values) < size]
    if tallies and len(others) == 2 and len(others[0].pairs(others[1])) == size:
        raise InputError(
            f"{rows.path} looks like a table of counts, in {tallies[0]}. Give each decision a row."
        )


def check_every_file(guesses: LogGuesses, paths: Sequence[Path]) -> None:
    """The guesses came from one run, and the others may have other columns and other answers."""
    with scratch_catalog() as db:
        rows = guesses.source.rows(db, paths)
        rows.keep(guesses.where, "where")
        for model in guesses.models.values():
            if model.task:
                _widen(model.task, rows, model.fields)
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


def _widen(task: TaskGuess, rows: Rows, fields: dict[str, Any]) -> None:
    """Another run may have a label, or a grade, that the first has not."""
    name = fields.get("prediction") or fields.get("score")
    if not (isinstance(name, str) and rows.has(name)):
        return
    column = Column(rows, rows.field(name))
    if task.grades:
        task.grades = range_of(column)
    elif task.labels and not column.mapping:
        items = {item for items in sets.items_of(column) for item in items}
        if items & set(task.labels):
            task.labels = sets.in_order([*task.labels, *items])
