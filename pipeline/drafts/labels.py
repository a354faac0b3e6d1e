"""The labels and their order, and how the truths and the choices stand for them."""

from dataclasses import dataclass, field

import numpy as np

from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.names import MAYBE_MISSING, MISSING
from studylock.pipeline.drafts.probabilities import Vectors
from studylock.pipeline.drafts.writing import flow, questions
from studylock.pipeline.models.log.misreading import count_pairs, displaced_columns, other_codes
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs.datasets import label_key
from studylock.specs.errors import some
from studylock.specs.hashing import natural_key

ASK_LABELS = Ask("List every label, in the order that breaks ties.")


@dataclass
class Labelling:
    labels: list[str]
    question: Ask | None = None
    """About the labels or their order."""
    indexed: list[str] = field(default_factory=list)
    codes: dict[str, dict[str, str] | Ask] = field(default_factory=dict)
    positions: dict[str, Array] = field(default_factory=dict)
    """For the truth and the choice, each row's label."""
    strays: list[str] = field(default_factory=list)
    """Answers that are never true, and may be labels."""

    @property
    def is_literal(self) -> bool:
        """Whether the labels are settled, and the log writes them as they are."""
        return not (self.question or self.codes or self.indexed)


def missing_markers(truth: Column, choice: Column | None, names: list[str]) -> list[str]:
    """The values that may say that a row has no truth."""
    known = {label_key(name) for name in names}
    missing = MISSING - known
    unchosen = truth.values.keys() - known - set(choice.values if choice else ())
    numbers = sum(value.isdigit() for value in truth.values)
    # A model that knows the other labels would choose a frequent one now and then.
    skilled = choice and (choice.positions(truth.values) == truth.codes).mean() > 0.6
    recoded = choice and other_codes(truth.pairs(choice))
    sizes = dict(zip(truth.values, np.bincount(truth.codes[truth.codes != NONE]), strict=True))

    def is_odd(value: str) -> bool:
        lone_word = numbers >= len(truth.values) - 1 and not value.isdigit()
        return bool(
            MAYBE_MISSING.fullmatch(value)
            or lone_word
            or (skilled and len(unchosen) < 4 and sizes[value] >= 5 and not recoded)
        )

    multiclass = len(truth.values) > 2  # -1 and 1 are two labels
    return [
        spelt
        for key, spelt in truth.values.items()
        if key in missing or (multiclass and key in unchosen and is_odd(key))
    ]


def find_labels(
    truth: Column, choice: Column | None, vectors: Vectors | None, missing: list[str]
) -> Labelling:
    truths = [value for value in truth.values.values() if value not in missing]
    if vectors and vectors.names:
        spelt = {label_key(value): value for value in truths}
        labelling = Labelling([spelt.get(label_key(name), name) for name in vectors.names])
    elif vectors:
        labelling = _labels_of_list(truths, choice, vectors.matrix)
    else:  # a model's other answers may be junk, so they count only as a last resort
        spare = choice.values.values() if choice and len(truths) < 2 else ()
        short = [value for value in spare if len(value) <= 20 and value not in truths]
        labels = truths + short if len(short) == 1 else truths
        labelling = Labelling(sorted(labels, key=natural_key))
    if len(labelling.labels) < 2:
        labelling.question = Ask(f"List every label. The truths have only {some(truths)}.")
    if not truth.numeric and truth.has_letters_in_both_cases:
        labelling.question = Ask(
            "The truths have letters in both cases, and a label's case does not count. If it must, "
            f"rename them in the files. If not, write {flow(labelling.labels)}."
        )
    if labelling.question:
        return labelling
    _read_truth(labelling, truth, truths, vectors)
    if choice:
        _read_choice(labelling, choice, truth, vectors)
    if vectors and not any(questions(labelling.codes)):
        _check_order(labelling, vectors)
    if vectors and vectors.role == "logits" and not labelling.question:
        _check_logit_names(labelling, vectors.names)
    return labelling


def _check_logit_names(labelling: Labelling, names: list[str]) -> None:
    """Logits have no fixed sum, so a column such as `logit_max` can pass for a label's."""
    seen = {int(code) for codes in labelling.positions.values() for code in np.unique(codes)}
    strays = [name for code, name in enumerate(names) if code not in seen and not name.isdigit()]
    if strays and "truth" in labelling.positions:
        labelling.question = Ask(
            f"Is {either(strays)} a label? It has a logit, but no row has it as its truth. If so, "
            f"write {flow(labelling.labels)}. If not, leave it out, and list the others' fields "
            "as `logits`."
        )


def _labels_of_list(truths: list[str], choice: Column | None, matrix: Array) -> Labelling:
    size = matrix.shape[1]
    keys = set(map(label_key, truths))
    if numbering := _numbering(keys.union(choice.values if choice else ()), size):
        return Labelling(numbering)
    if choice and (order := _order_from(choice, matrix)):
        spelt = {label_key(truth): truth for truth in truths}
        order = [spelt.get(label_key(answer), answer) if answer else None for answer in order]
        placed = set(order)
        rest = [truth for truth in truths if truth not in placed]
        if order.count(None) == 0 or order.count(None) == len(rest) == 1:
            return Labelling([label or rest[0] for label in order])
    if numbering := _numbering(keys, size):
        return Labelling(numbering)
    ask = f"List all {size} labels in the order of the probabilities. "
    ask += f"The truths have {some(truths, 12)}."
    return Labelling(truths, Ask(ask))


def _numbering(keys: set[str], size: int) -> list[str] | None:
    """`size` numbers from 0 or from 1, if just one of the two ranges has all the keys."""
    ranges = [[str(start + index) for index in range(size)] for start in (0, 1)]
    fitting = [numbers for numbers in ranges if keys <= set(numbers)]
    return fitting[0] if len(fitting) == 1 else None


def _order_from(choice: Column, matrix: Array) -> list[str | None] | None:
    """The answer that goes with each column, if nearly every answer is its row's likeliest."""
    valid, size = ~np.isnan(matrix).any(1), matrix.shape[1]
    columns = [str(index) for index in range(size)]
    pairs = count_pairs(matrix[valid].argmax(1), columns, choice.codes[valid], list(choice.values))
    usual: dict[str, str] = {}
    for (column, answer), _ in pairs.most_common():
        usual.setdefault(column, answer)
    agree = sum(pairs[pair] for pair in usual.items())
    if agree < 0.9 * pairs.total() or len(set(usual.values())) < len(usual):
        return None
    return [choice.values[usual[column]] if column in usual else None for column in columns]


def _read_truth(
    labelling: Labelling, truth: Column, truths: list[str], vectors: Vectors | None
) -> None:
    labels, keys = labelling.labels, set(map(label_key, truths))
    if keys <= set(map(label_key, labels)):
        labelling.positions["truth"] = truth.positions(labels)
    elif vectors and vectors.ordered and (numbering := _numbering(keys, len(labels))):
        _count_from(labelling, "truth", truth, numbering)
    else:
        labelling.codes["truth"] = _ask_codes("truth", truths, labels)


def _read_choice(
    labelling: Labelling, choice: Column, truth: Column, vectors: Vectors | None
) -> None:
    labels = labelling.labels
    labelling.positions["choice"] = direct = choice.positions(labels)
    order = _order_from(choice, vectors.matrix) if vectors else None
    strays = choice.values.keys() - {*map(label_key, labels), *MISSING}
    if order and any(answer and label_key(answer) in strays for answer in order):
        if all(answer in (None, str(index)) for index, answer in enumerate(order)):
            _count_from(labelling, "choice", choice, [str(index) for index in range(len(labels))])
        else:
            labelling.codes["choice"] = {
                answer: label for answer, label in zip(order, labels, strict=True) if answer
            }
            labelling.positions["choice"] = choice.positions([answer or "" for answer in order])
        return
    unchosen = len(np.unique(direct[direct != NONE])) < len(labels)
    numbered = unchosen and any(value.lstrip("-").isdigit() for value in strays)
    mostly_unknown = 2 * (direct != NONE).sum() <= (choice.codes != NONE).sum()
    truths_are_labels = truth.values.keys() <= {label_key(label) for label in labels}
    if (
        numbered
        or (mostly_unknown and strays)
        or (truths_are_labels and other_codes(truth.pairs(choice)))
    ):
        answers = [value for value in choice.values.values() if len(value) <= 20]
        likely = other_codes(truth.pairs(choice)) if truths_are_labels else {}
        labelling.codes["choice"] = _ask_codes("choice", answers, labels, likely)


def _count_from(labelling: Labelling, role: str, column: Column, numbering: list[str]) -> None:
    labelling.positions[role] = column.positions(numbering)
    if numbering[0] == "0":
        labelling.indexed.append(role)
    else:
        labelling.codes[role] = dict(zip(numbering, labelling.labels, strict=True))


def _ask_codes(
    role: str, values: list[str], labels: list[str], likely: dict[str, str] | None = None
) -> Ask:
    is_short = likely and len(likely) <= 12 and max(map(len, likely)) <= 20
    example = flow(likely) if is_short else f"{{VALUE: {labels[0]}}}"
    return Ask(
        f"The {role}s ({some(values, 8) or 'free text'}) seem to be in other codes. "
        f"Say what each stands for, as in {example}. If they mean what they say, "
        "write `as_written: true` in place of `codes`."
    )


def _check_order(labelling: Labelling, vectors: Vectors) -> None:
    """The columns' order must fit the choices and the truths as well as any other."""
    labels, valid = labelling.labels, ~np.isnan(vectors.matrix).any(1)
    matrix, truth = vectors.matrix[valid], labelling.positions["truth"][valid]
    argmax = matrix.argmax(1)
    swapped = "choice" in labelling.positions and displaced_columns(
        matrix, labelling.positions["choice"][valid]
    )
    counted = "truth" in labelling.indexed or "truth" in labelling.codes
    alphabetical = np.argsort(np.argsort(labels))[argmax]
    fits_sorted = counted and (alphabetical == truth).sum() > (argmax == truth).sum()
    if not (swapped or fits_sorted or other_codes(count_pairs(truth, labels, argmax, labels))):
        return
    if vectors.names and not counted:
        ask = f"{vectors.field} contradicts the {'choices' if swapped else 'truths'}."
        labelling.codes["truth"] = Ask(
            f"{ask} Fix the log, or write `as_written: true` in place of `codes`."
        )
    else:
        order = "in which the truths are counted" if counted else "of the probabilities"
        labelling.question = Ask(
            f"List {either(labels).replace(' or ', ' and ')} in the order {order}."
        )
