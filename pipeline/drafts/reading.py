"""The guesses about one log, which may be several files that are read as one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from studylock.pipeline.drafts import answers, names, probabilities, units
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
    """A log of one model has it under no name."""
    size: int | None
    """The units, unless that depends on an answer."""
    unused: list[str] = field(default_factory=list)
    truths: Counter[str] = field(default_factory=Counter)
    """How often each occurs in its first file, which tells one dataset from another."""
    is_a_log: bool = True
    """Whether it has anything like a model's answer."""
    truth_file: str | None = None
    """The name of the file beside it that has its truths."""
    is_paired_by_place: bool = False
    """Neither ids nor the order of its truths would tell its units from as many others."""
    remarks: list[str] = field(default_factory=list)


def read_log(paths: Sequence[Path]) -> Guesses:
    with scratch_database() as (db, _):
        rows = Rows(db, "log", paths, USUAL_NAMES)
        columns = read_columns(rows)
        require_rows_of_decisions(rows, columns)
        models = dict(_models(rows, columns))
        first = next(iter(models.values()))
        where, runs = first.terms.get("where", {}), len(first.terms.get("runs", [])) or 1
        settled = not any(isinstance(each, Ask) for each in where.values())
        size = rows.all("count(*)", f"WHERE {rows.among(where)}")[0][0] // runs if settled else None
        truths, by_place = Counter[str](), False
        if isinstance(truth := first.fields["truth"], Column):
            first_file = truth.codes[: rows.sizes[0]]
            counts = np.bincount(first_file[first_file != NONE], None, len(truth.values)).tolist()
            truths.update(dict(zip(truth.values, counts, strict=True)))
            unit = first.fields.get("unit")
            counts_rows = not isinstance(unit, Column) or _counts_rows(unit, len(first_file))
            by_place = counts_rows and units.is_ordered(first_file)
    used = {column for model in models.values() for column in model.used}
    unused = [each.name for each in columns if each not in used and not each.mapping]
    for model in models.values():
        model.fields = {k: v.name if isinstance(v, Column) else v for k, v in model.fields.items()}
    answered = first.fields.keys() & {"probabilities", "logits", "probability"}
    named = not isinstance(first.fields.get("choice"), Ask) or len(first.used) > 1
    remarks = [f"could not use this: {why}" for why in rows.unusable.values()]
    for column in (c for c in columns if c not in used and "fold" in c.words):
        remarks.append(f"the rows of every {column} are pooled; a mean over folds may differ")
    is_a_log = bool(answered or named)
    return Guesses(models, size, unused, truths, is_a_log, None, by_place, remarks)


def _counts_rows(column: Column, size: int) -> bool:
    numbers = column.numbers[:size]
    return column.numeric and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def look_at_all(guesses: Guesses, paths: Sequence[Path]) -> None:
    """The guesses came from one run, and the others may have other columns and other answers."""
    with scratch_database() as (db, _):
        rows = Rows(db, "log", paths, USUAL_NAMES)
        lacking = rows.lacking
        for model in guesses.models.values():
            labelling, choice = model.labelling, model.fields.get("choice")
            plain = not (labelling.question or labelling.codes or labelling.indexed)
            named = model.fields.keys() & {"probabilities", "logits"}
            if plain and not named and isinstance(choice, str) and rows.has(choice):
                labelling.strays = never_true(Column(rows, rows.field(choice)), labelling.labels)
    for name in (each for each in lacking if {*each.split("_")} & names.PART - names.RUN):
        raise InputError(
            f"{lacking[name]} has no column {name!r}, and other files of its model have. That may "
            "say which rows are to be scored, so give them all the same columns."
        )
    guesses.unused += sorted(lacking)


def _models(rows: Rows, columns: list[Column]) -> Iterator[tuple[str, Guess]]:
    """One model, or one for each value of a column such as `model`, or for each `NAME_pred`."""
    by_row = units.find_models(columns)
    vectors = probabilities.find_vectors(rows, columns, [])
    taken = {by_row, *(member for each in vectors for member in each.columns)}
    free = [each for each in columns if each not in taken]
    found = answers.find_answers(free, bool(vectors or probabilities.single_columns(free)))
    owners = found.owners
    models = {
        owner: guess_model(
            rows, _seen_by(owner, list(owners), columns), answers.Answers(found.truths, [choice])
        )
        for owner, choice in owners.items()
    } or {"": guess_model(rows, columns, found)}

    used = {by_row, *found.truths, *found.choices, *(c for m in models.values() for c in m.used)}
    kept = by_row.codes == 0 if by_row else np.ones(rows.all("count(*)")[0][0], bool)
    grouping = units.Grouping(
        [c for c in columns if c not in used],
        kept,
        found.truths[:1] + found.choices[:1],
        [c for c in columns if c.fractional][:10],
    )
    unit = grouping.unit()
    subject, run = grouping.subject(unit), grouping.run(unit)
    ids = {"unit": unit, "subject": subject, "run": run}
    parts = {name: ask for name, ask in grouping.questions().items() if not run or name != run.name}
    attributes = grouping.attributes(unit, subject)
    # Labels that the kept rows cannot have would count as zeros in a macro average.
    uneven = found.truth and any(
        len(part.pairs(found.truth)) < len(part.values) * len(found.truth.values)
        for part in grouping.parts
        if part is not run
    )
    for owner, model in models.items():
        if (
            uneven
            and not {"probabilities", "logits"} & {*model.fields}
            and not model.labelling.question
        ):
            listed = flow(model.labelling.labels[:50])
            model.labelling.question = Ask(f"Which of {listed} can the rows that you keep have?")
        model.fields = {role: each for role, each in ids.items() if each} | model.fields
        model.fields |= {"attributes": [each.name for each in attributes]} if attributes else {}
        others = (by_row, *ids.values(), *grouping.parts, *attributes)
        model.used += [each for each in others if isinstance(each, Column)]
        where = model.terms.pop("where", {}) | parts
        for code, value in enumerate(by_row.values.values() if by_row else [None]):
            terms = model.terms | {"where": ({by_row.name: [value]} if by_row else {}) | where}
            if run:
                own = np.unique(run.codes[by_row.codes == code] if by_row else run.codes)
                terms = {"runs": [list(run.values.values())[each] for each in own]} | terms
            words = [value, owner if len(models) > 1 or not value else None]
            yield (
                " ".join(filter(None, words)),
                Guess(model.labelling, dict(model.fields), model.used, terms),
            )


def _seen_by(owner: str, owners: list[str], columns: list[Column]) -> list[Column]:
    """Among several models, a column is the one's whose name it has."""

    def whose(column: Column) -> str | None:
        named = (
            o for o in owners if re.search(rf"(?<![^\W_]){re.escape(o)}(?![^\W_])", column.name)
        )
        return max(named, key=len, default=None)

    return [each for each in columns if len(owners) == 1 or whose(each) == owner]
