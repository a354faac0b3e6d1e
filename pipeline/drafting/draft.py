"""Putting the guesses together, and writing them as a protocol."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from studylock.pipeline.drafting import answers, probabilities, units
from studylock.pipeline.drafting.columns import Ask, Column, either, key, read_columns
from studylock.pipeline.drafting.labels import Labelling, find_labels, without_truth
from studylock.pipeline.logs.rows import Rows
from studylock.pipeline.scoring.sample import NONE
from studylock.specs.document import PLACEHOLDER
from studylock.specs.errors import InputError, some
from studylock.warehouse.scratch import scratch_database

AMOUNTS = ("latency_s", "latency_ms", "cost_usd")
USUAL_NAMES = [*answers.TRUTH, *answers.CHOICE, *answers.EITHER, *units.UNIT, *probabilities.NAMES]
USUAL_NAMES += ["y_true", "y_pred", "true_label", "pred_label", "ground_truth"]


@dataclass(frozen=True)
class Draft:
    protocol: str
    said: list[str]
    """What it guessed, copied and asks."""


@dataclass
class _Model:
    labelling: Labelling
    fields: dict[str, Any]
    used: list[Column]
    terms: dict[str, Any] = field(default_factory=dict)


def draft(log: Path, stored_as: str) -> Draft:
    with scratch_database() as (db, _):
        rows = Rows(db, "log", log, USUAL_NAMES)
        columns = read_columns(rows)
        _require_header(rows, columns)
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
    said = [*_guesses(named, first.labelling), *_questions(terms)]
    if unused:
        said.append(f"copied {log.name} whole. It also has, unused: {some(unused, 40)}")
    return Draft("".join(_yaml(terms)), list(dict.fromkeys(said)))


def _require_header(rows: Rows, columns: list[Column]) -> None:
    few = [each for each in columns if each.could_be_labels and rows.is_delimited]
    echoed = [each for each in few if key(each.name) in each.values]
    numbers = columns and all(re.fullmatch(r"[-+0-9.eE ]+", each.name) for each in columns)
    if (numbers and rows.is_delimited) or (echoed and 2 * len(echoed) >= len(few)):
        raise InputError(
            f"{rows.path} has no header, or has it twice: {some(columns)} looks like data. "
            "Give it one first row that names the columns. Truths in another file need a column "
            "of ids in both, and `truth_file`."
        )


def _models(rows: Rows, columns: list[Column], name: str) -> Iterator[tuple[str, _Model]]:
    """One model, or one for each value of a column such as `model`, or for each `NAME_pred`."""
    by_row = units.find_models(columns)
    vectors = probabilities.find_vectors(rows, columns, [])
    taken = {by_row, *(member for each in vectors for member in each.columns)}
    free = [each for each in columns if each not in taken]
    found = answers.find_answers(free, bool(vectors or probabilities.single_columns(free)))
    owners = found.owners
    models = {
        owner: _model(
            rows, _seen_by(owner, list(owners), columns), answers.Answers(found.truths, [choice])
        )
        for owner, choice in owners.items()
    } or {name: _model(rows, columns, found)}

    used = {by_row, *found.truths, *found.choices, *(c for m in models.values() for c in m.used)}
    kept = by_row.codes == 0 if by_row else np.ones(rows.all("count(*)")[0][0], bool)
    grouping = units.Grouping(
        [c for c in columns if c not in used], kept, found.truths[:1] + found.choices[:1]
    )
    unit = grouping.unit()
    ids = {"unit": unit, "subject": grouping.subject(unit)}
    parts = {
        each.name: Ask(
            f"Which rows are to be scored: {either(each.values.values())}? A list pools them."
        )
        for each in grouping.parts
    }
    # Labels that the kept rows cannot have would count as zeros in a macro average.
    uneven = found.truth and any(
        len(part.pairs(found.truth)) < len(part.values) * len(found.truth.values)
        for part in grouping.parts
    )
    for owner, model in models.items():
        if uneven and "probabilities" not in model.fields and not model.labelling.question:
            listed = _flow(model.labelling.labels[:50])
            model.labelling.question = Ask(f"Which of {listed} can the rows that you keep have?")
        model.fields = {role: each for role, each in ids.items() if each} | model.fields
        model.used += [c for c in (by_row, *ids.values(), *grouping.parts) if isinstance(c, Column)]
        where = model.terms.pop("where", {}) | parts
        for value in by_row.values.values() if by_row else [None]:
            terms = model.terms | {"where": ({by_row.name: [value]} if by_row else {}) | where}
            names = [value, owner if len(models) > 1 or not value else None]
            yield (
                " ".join(filter(None, names)),
                _Model(model.labelling, model.fields, model.used, terms),
            )


def _seen_by(owner: str, owners: list[str], columns: list[Column]) -> list[Column]:
    """Among several models, a column is the one's whose name it has."""

    def whose(column: Column) -> str | None:
        named = (
            o for o in owners if re.search(rf"(?<![^\W_]){re.escape(o)}(?![^\W_])", column.name)
        )
        return max(named, key=len, default=None)

    return [each for each in columns if len(owners) == 1 or whose(each) == owner]


def _model(rows: Rows, columns: list[Column], found: answers.Answers) -> _Model:
    truth, choice = found.truth, found.choice
    sample = truth or next(iter(found.truths or found.choices), None)
    free = [each for each in columns if each not in found.truths + found.choices]
    vectors = probabilities.find_vectors(rows, free, list(sample.values.values()) if sample else [])
    only = vectors[0] if len(vectors) == 1 else None
    missing = without_truth(sample, choice, only.names if only else []) if sample else []
    if sample is None:
        labelling = Labelling([], Ask("List every label, in the order that breaks ties."))
    else:
        labelling = find_labels(sample, choice if truth else None, only, missing)
    model = _Model(labelling, {"truth": truth or found.ask_truth()}, found.truths + found.choices)

    if found.choices:
        model.fields["choice"] = choice or found.ask_choice()
    if vectors:
        several = Ask(f"Which are the model's: {either(each.field for each in vectors)}?")
        model.fields["probabilities"] = only.field if only else several
        model.used += [member for each in vectors for member in each.columns]
    elif not labelling.question:
        _add_single(model, probabilities.single_columns(free))
    if not model.fields.keys() & {"choice", "probabilities", "probability"}:
        model.fields["choice"] = found.ask_choice()
    for column in free:
        if (role := "_".join(column.path[-1])) in AMOUNTS and role not in model.fields:
            model.fields[role] = column
            model.used.append(column)
    if truth and (missing or NONE in truth.codes):
        labelled = [each for each in truth.values.values() if each not in missing]
        ask = f"Some rows have {either(missing or ['nothing'])} for a truth. To leave them out, "
        ask += f"write {_flow(labelled[:50])}."
        ask += " If it is a label, add it to both this list and `labels`." * bool(missing)
        model.terms["where"] = {truth.name: Ask(ask)}
    return model


def _add_single(model: _Model, candidates: list[Column]) -> None:
    labelling = model.labelling
    truth, choice = (labelling.positions.get(role) for role in ("truth", "choice"))
    unsettled = "choice" in model.fields and (
        choice is None or isinstance(labelling.codes.get("choice"), Ask)
    )
    readings = {
        each: terms
        for each in candidates
        if (
            terms := probabilities.read_single(
                each, labelling.labels, truth, None if unsettled else choice
            )
        )
    }
    if unsettled and candidates and not readings:
        readings = {candidates[0]: {"confidence": probabilities.ask_confidence(candidates)}}
    certain = [each for each, terms in readings.items() if Ask not in map(type, terms.values())]
    model.used += readings
    for column in (certain or list(readings))[:1]:
        terms = dict(readings[column])
        model.terms |= {"positive": terms.pop("positive", None)}
        if len(certain or readings) > 1:
            ask = Ask(f"Which is the model's: {either(certain or readings)}?")
            terms = dict.fromkeys(terms, ask)
        model.fields |= terms


def _labels(labelling: Labelling) -> object:
    labels = labelling.labels
    counting = len(labels) > 10 and labels == [str(index) for index in range(len(labels))]
    return labelling.question or (f"0..{len(labels) - 1}" if counting else labels)


def _guesses(models: dict[str, Any], labelling: Labelling) -> Iterator[str]:
    for name, model in models.items():
        fields = model["fields"]
        said = [f"{role}: {each}" for role, each in fields.items() if not isinstance(each, Ask)]
        said += [f"{role} is a position in the labels" for role in model["indexed"]]
        said += [f"{r} codes: {_flow(c)}" for r, c in model["codes"].items() if isinstance(c, dict)]
        said += [
            f"the rows where {k} is {v[0]}"
            for k, v in model["where"].items()
            if isinstance(v, list)
        ]
        if isinstance(model.get("positive"), str):
            said.append(f"positive: {model['positive']}, the label whose probability that is")
        if "subject" not in fields:
            said.append("no subject, so intervals take each unit as independent")
        yield from (f"guessed {f'{name}: ' * (len(models) > 1)}{each}" for each in said)
    if not labelling.question:
        yield f"guessed labels, in the order that breaks ties: {some(labelling.labels, 10)}"


def _questions(terms: dict[str, Any]) -> Iterator[str]:
    for name, value in terms.items():
        if isinstance(value, Ask):
            yield f"{PLACEHOLDER} {name}: {value.question}"
        elif isinstance(value, dict):
            yield from _questions(value)


def _yaml(terms: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in terms.items():
        head = f"{indent}{_flow(name)}:"
        if isinstance(value, Ask):
            comment = "".join(each if each.isprintable() else " " for each in value.question)
            yield f"{head} {PLACEHOLDER}  # {comment}\n"
        elif isinstance(value, dict) and value:
            yield f"{head}\n"
            yield from _yaml(value, indent + "  ")
        elif value:
            yield f"{head} {_flow(value)}\n"


def _flow(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    text = str(value)
    plain = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./-]*", text) and text not in ("null", PLACEHOLDER)
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
