"""One model's fields and labels."""

from dataclasses import dataclass, field
from typing import Any

from scipy.special import expit

from studylock.pipeline.drafts import probabilities, tasks
from studylock.pipeline.drafts.answers import Answers
from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.labels import Labelling, find_labels, without_truth
from studylock.pipeline.drafts.names import LOGITS
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.metrics.curves import auroc
from studylock.pipeline.stats.sample import NONE

AMOUNTS = ("latency_s", "latency_ms", "cost_usd", "input_tokens", "output_tokens")


@dataclass
class Guess:
    labelling: Labelling
    fields: dict[str, Any]
    used: list[Column]
    terms: dict[str, Any] = field(default_factory=dict)


def guess_model(rows: Rows, columns: list[Column], found: Answers) -> Guess:
    truth, choice = found.truth, found.choice
    sample = truth or next(iter(found.truths or found.choices), None)
    free = [each for each in columns if each not in found.truths + found.choices]
    vectors = probabilities.find_vectors(rows, free, list(sample.values.values()) if sample else [])
    only = vectors[0] if len(vectors) == 1 else None
    missing = without_truth(sample, choice, only.names if only else []) if sample else []
    other_task = tasks.other_task(sample, choice) if sample else tasks.other_task_by_name(columns)
    if sample is None or other_task:
        question = other_task or Ask("List every label, in the order that breaks ties.")
        labelling, missing = Labelling([], question), []
    else:
        labelling = find_labels(sample, choice if truth else None, only, missing)
    model = Guess(labelling, {"truth": truth or found.ask_truth()}, found.truths + found.choices)

    if found.choices:
        model.fields["choice"] = choice or found.ask_choice()
    if vectors:
        several = Ask(f"Which are the model's: {either(each.field for each in vectors)}?")
        model.fields[vectors[0].role] = only.field if only else several
        if only and (tolerance := only.rounding):
            model.terms["probabilities"] = {"tolerance": tolerance}
        model.used += [member for each in vectors for member in each.columns]
    elif not labelling.question:
        _add_single(model, probabilities.single_columns(free))
        _add_logit(model, free)
    if not model.fields.keys() & {"choice", "probabilities", "logits", "probability"}:
        model.fields["choice"] = found.ask_choice()
    if (
        truth
        and not found.choices
        and found.is_loosely_named
        and _follows_probabilities(labelling, only, free)
    ):
        ask = (
            f"{truth} is just what the probabilities give. Name it if it is the truth all the same."
        )
        model.fields["truth"] = Ask(f"{ask} If it is the model's answer, add a `truth_file`.")
    for column in free:
        if (role := "_".join(column.path[-1])) in AMOUNTS and role not in model.fields:
            model.fields[role] = column
            model.used.append(column)
    if choice and not (labelling.question or labelling.codes or labelling.indexed or vectors):
        labelling.strays = tasks.never_true(choice, labelling.labels)
    if truth and not other_task and (missing or NONE in truth.codes):
        labelled = [each for each in truth.values.values() if each not in missing]
        ask = f"Some rows have {either(missing or ['nothing'])} for a truth. To leave them out, "
        ask += f"write {flow(labelled[:50])}."
        ask += " If it is a label, add it to both this list and `labels`." * bool(missing)
        model.terms["where"] = {truth.name: Ask(ask)}
    return model


def _follows_probabilities(
    labelling: Labelling, vectors: probabilities.Vectors | None, columns: list[Column]
) -> bool:
    """Then it is the model's own answer, or the model is perfect."""
    truth = labelling.positions.get("truth")
    if truth is None:
        return False
    if vectors and (vectors.matrix.argmax(1) == truth).all():
        return True
    scores = (
        vectors.matrix.T[:1]
        if vectors
        else [c.numbers for c in probabilities.single_columns(columns)]
    )
    return (
        len(truth) >= 20
        and len(labelling.labels) == 2
        and any(auroc(s, truth == 1) in (0, 1) for s in scores)
    )


def _add_logit(model: Guess, columns: list[Column]) -> None:
    """With two labels, one number whose sigmoid is the positive one's probability."""
    named = [c for c in columns if c.numeric and c.words & LOGITS and c not in model.used]
    labels, positions = model.labelling.labels, model.labelling.positions
    if len(named) != 1 or len(labels) != 2 or "confidence" in model.fields:
        return
    if "probability" in model.fields:
        given = [c.numbers for c in columns if c.name == model.fields["probability"]]
        if not (given and probabilities.is_rounded_softmax(given[0], expit(named[0].numbers))):
            return
        del model.fields["probability"]
    truth, choice = positions.get("truth"), positions.get("choice")
    model.fields["probability" if named[0].is_share else "logits"] = named[0]
    model.terms["positive"] = probabilities.whose_logit(named[0], labels, truth, choice)
    model.used += named


def _add_single(model: Guess, candidates: list[Column]) -> None:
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
