"""Putting the guesses together, and writing them as a protocol."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from studylock.pipeline.drafting import answers, names, probabilities, units
from studylock.pipeline.drafting.columns import Ask, Column, read_columns
from studylock.pipeline.drafting.labels import Labelling
from studylock.pipeline.drafting.model import Guess, guess_model
from studylock.pipeline.drafting.shape import require_rows_of_decisions
from studylock.pipeline.drafting.writing import as_yaml, flow, questions
from studylock.pipeline.formats.rows import Rows
from studylock.specs.errors import some
from studylock.warehouse.scratch import scratch_database

USUAL_NAMES = [*names.TRUTH, *names.CHOICE, *names.EITHER, *names.UNIT, *names.OF_PROBABILITIES]
USUAL_NAMES += ["y_true", "y_pred", "true_label", "pred_label", "ground_truth"]


@dataclass(frozen=True)
class Draft:
    protocol: str
    said: list[str]
    """What it guessed, copied and asks."""


def draft(log: Path, stored_as: str) -> Draft:
    with scratch_database() as (db, _):
        rows = Rows(db, "log", log, USUAL_NAMES)
        columns = read_columns(rows)
        require_rows_of_decisions(rows, columns)
        models = dict(_models(rows, columns, log.stem))
        first = next(iter(models.values()))
        where = first.terms.get("where", {})
        settled = not any(isinstance(each, Ask) for each in where.values())
        size = rows.all("count(*)", f"WHERE {rows.among(where)}")[0][0] if settled else None
    dataset = {"labels": _labels(first.labelling), "expected_units": size}
    named: dict[str, Any] = {}
    for written, model in models.items():
        name = re.sub(r"[^A-Za-z0-9]+", "_", written).strip("_")[:90] or "model"
        name += f"_{len(named) + 1}" * (name.lower() in map(str.lower, named))
        own = {"indexed": model.labelling.indexed, "codes": model.labelling.codes, **model.terms}
        named[name] = {
            "kind": "log",
            "dataset": "data",
            "path": stored_as,
            **own,
            "fields": model.fields,
        }
    terms = {"format": 1, "title": log.stem, "datasets": {"data": dataset}, "models": named}
    used = {column for model in models.values() for column in model.used}
    unused = [c for c in columns if c not in used and not c.mapping]
    said = [*_guesses(named, first.labelling), *questions(terms)]
    if unused:
        said.append(f"copied {log.name} whole. It also has, unused: {some(unused, 40)}")
    return Draft("".join(as_yaml(terms)), list(dict.fromkeys(said)))


def _models(rows: Rows, columns: list[Column], name: str) -> Iterator[tuple[str, Guess]]:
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
    } or {name: guess_model(rows, columns, found)}

    used = {by_row, *found.truths, *found.choices, *(c for m in models.values() for c in m.used)}
    kept = by_row.codes == 0 if by_row else np.ones(rows.all("count(*)")[0][0], bool)
    grouping = units.Grouping(
        [c for c in columns if c not in used], kept, found.truths[:1] + found.choices[:1]
    )
    unit = grouping.unit()
    ids = {"unit": unit, "subject": grouping.subject(unit)}
    parts = grouping.questions()
    # Labels that the kept rows cannot have would count as zeros in a macro average.
    uneven = found.truth and any(
        len(part.pairs(found.truth)) < len(part.values) * len(found.truth.values)
        for part in grouping.parts
    )
    for owner, model in models.items():
        if uneven and "probabilities" not in model.fields and not model.labelling.question:
            listed = flow(model.labelling.labels[:50])
            model.labelling.question = Ask(f"Which of {listed} can the rows that you keep have?")
        model.fields = {role: each for role, each in ids.items() if each} | model.fields
        model.used += [c for c in (by_row, *ids.values(), *grouping.parts) if isinstance(c, Column)]
        where = model.terms.pop("where", {}) | parts
        for value in by_row.values.values() if by_row else [None]:
            terms = model.terms | {"where": ({by_row.name: [value]} if by_row else {}) | where}
            words = [value, owner if len(models) > 1 or not value else None]
            yield (
                " ".join(filter(None, words)),
                Guess(model.labelling, model.fields, model.used, terms),
            )


def _seen_by(owner: str, owners: list[str], columns: list[Column]) -> list[Column]:
    """Among several models, a column is the one's whose name it has."""

    def whose(column: Column) -> str | None:
        named = (
            o for o in owners if re.search(rf"(?<![^\W_]){re.escape(o)}(?![^\W_])", column.name)
        )
        return max(named, key=len, default=None)

    return [each for each in columns if len(owners) == 1 or whose(each) == owner]


def _labels(labelling: Labelling) -> object:
    labels = labelling.labels
    counting = len(labels) > 10 and labels == [str(index) for index in range(len(labels))]
    return labelling.question or (f"0..{len(labels) - 1}" if counting else labels)


def _guesses(models: dict[str, Any], labelling: Labelling) -> Iterator[str]:
    for name, model in models.items():
        fields = model["fields"]
        said = [f"{role}: {each}" for role, each in fields.items() if not isinstance(each, Ask)]
        said += [f"{role} is a position in the labels" for role in model["indexed"]]
        said += [f"{r} codes: {flow(c)}" for r, c in model["codes"].items() if isinstance(c, dict)]
        said += [
            f"the rows where {k} is {v[0]}"
            for k, v in model["where"].items()
            if isinstance(v, list)
        ]
        if isinstance(model.get("positive"), str):
            said.append(f"positive: {model['positive']}, the label whose probability that is")
        if rounded := model.get("probabilities"):
            said.append(f"tolerance: {rounded['tolerance']}, since the probabilities are rounded")
        if "subject" not in fields:
            said.append("no subject, so intervals take each unit as independent")
        yield from (f"guessed {f'{name}: ' * (len(models) > 1)}{each}" for each in said)
    if not labelling.question:
        yield f"guessed labels, in the order that breaks ties: {some(labelling.labels, 10)}"
