"""One classifier's fields and labels."""

from scipy.special import expit

from studylock.pipeline.drafts import probabilities, strays
from studylock.pipeline.drafts.answers import Answers, role_of
from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.guesses import ModelGuess
from studylock.pipeline.drafts.labels import ASK_LABELS, Labelling, find_labels, missing_markers
from studylock.pipeline.drafts.names import LOGITS
from studylock.pipeline.drafts.writing import flow, questions
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.stats.rankings import auroc
from studylock.pipeline.stats.sample import NONE

AMOUNTS = ("latency_s", "latency_ms", "cost_usd", "input_tokens", "output_tokens")


def guess_model(rows: Rows, columns: list[Column], answers: Answers) -> ModelGuess:
    truth, choice = answers.truth, answers.choice
    used = answers.truths + answers.choices
    label_column = used[0] if used else None
    free = [column for column in columns if column not in used]
    values = list(label_column.values.values()) if label_column else []
    vectors = probabilities.find_vectors(rows, free, values)
    only = vectors[0] if len(vectors) == 1 else None
    missing: list[str] = []
    if label_column is None:
        labelling = Labelling([], ASK_LABELS)
    else:
        missing = missing_markers(label_column, choice, only.names if only else [])
        labelling = find_labels(label_column, choice if truth else None, only, missing)
    model = ModelGuess(labelling, {"truth": truth or answers.ask_truth()}, used)

    if answers.choices:
        model.fields["choice"] = choice or answers.ask_choice()
    if vectors:
        several = Ask(f"Which are the model's: {either(vector.field for vector in vectors)}?")
        model.fields[vectors[0].role] = only.field if only else several
        if only and (tolerance := only.rounding_tolerance):
            model.terms["probabilities"] = {"tolerance": tolerance}
        model.used += [member for vector in vectors for member in vector.columns]
    elif not labelling.question:
        _add_single_probability(model, probabilities.probability_columns(free))
        _add_logit(model, free)
    if not model.fields.keys() & {"choice", "probabilities", "logits", "probability"}:
        model.fields["choice"] = answers.ask_choice()
    may_be_a_choice = truth and not answers.choices and role_of(truth) == "either"
    if may_be_a_choice and _follows_probabilities(labelling, only, free):
        model.fields["truth"] = Ask(
            f"{truth} is just what the probabilities give. Name it if it is the truth all the "
            "same. If it is the model's answer, add a `truth_file`."
        )
    add_amounts(model, free)
    if choice and labelling.is_literal and not vectors:
        labelling.strays = strays.stray_answers(choice, labelling.labels)
    if truth and (missing or NONE in truth.codes):
        labelled = [value for value in truth.values.values() if value not in missing]
        ask = f"Some rows have {either(missing or ['nothing'])} for a truth. To leave them out, "
        ask += f"write {flow(labelled[:50])}."
        if missing:
            ask += " If it is a label, add it to both this list and `labels`."
        model.terms["where"] = {truth.name: Ask(ask)}
    return model


def add_amounts(model: ModelGuess, columns: list[Column]) -> None:
    for column in columns:
        if (role := "_".join(column.path[-1])) in AMOUNTS and role not in model.fields:
            model.fields[role] = column
            model.used.append(column)


def _follows_probabilities(
    labelling: Labelling, vectors: probabilities.Vectors | None, columns: list[Column]
) -> bool:
    """Whether the probabilities give every truth, which may then be the model's own answer."""
    truth = labelling.positions.get("truth")
    if truth is None:
        return False
    if vectors and (vectors.matrix.argmax(1) == truth).all():
        return True
    if len(truth) < 20 or len(labelling.labels) != 2:
        return False
    if vectors:
        scores = [vectors.matrix[:, 0]]
    else:
        scores = [column.numbers for column in probabilities.probability_columns(columns)]
    return any(auroc(score, truth == 1) in (0, 1) for score in scores)


def _add_logit(model: ModelGuess, columns: list[Column]) -> None:
    """With two labels, one number whose sigmoid is the positive one's probability."""
    unused = [column for column in columns if column not in model.used]
    named = [column for column in unused if column.numeric and column.words & LOGITS]
    labels, positions = model.labelling.labels, model.labelling.positions
    if len(named) != 1 or len(labels) != 2 or "confidence" in model.fields:
        return
    if "probability" in model.fields:
        given = [column.numbers for column in columns if column.name == model.fields["probability"]]
        if not (given and probabilities.is_rounded_softmax(given[0], expit(named[0].numbers))):
            return
        del model.fields["probability"]
    truth, choice = positions.get("truth"), positions.get("choice")
    model.fields["probability" if named[0].is_proportion else "logits"] = named[0]
    model.terms["positive"] = probabilities.positive_of_logit(named[0], labels, truth, choice)
    model.used += named


def _add_single_probability(model: ModelGuess, candidates: list[Column]) -> None:
    labelling, labels = model.labelling, model.labelling.labels
    truth, choice = (labelling.positions.get(role) for role in ("truth", "choice"))
    unsettled = "choice" in model.fields and (
        choice is None or isinstance(labelling.codes.get("choice"), Ask)
    )
    readings = {}
    for column in candidates:
        if terms := probabilities.read_probability(
            column, labels, truth, None if unsettled else choice
        ):
            readings[column] = terms
    if unsettled and candidates and not readings:
        readings = {candidates[0]: {"confidence": probabilities.ask_confidence(candidates)}}
    if not readings:
        return
    certain = [column for column, terms in readings.items() if not any(questions(terms))]
    best = certain or list(readings)
    terms = dict(readings[best[0]])
    model.used += readings
    model.terms["positive"] = terms.pop("positive", None)
    if len(best) > 1:
        terms = dict.fromkeys(terms, Ask(f"Which is the model's: {either(best)}?"))
    model.fields |= terms
