"""The labels and their order, and how the truths and the choices stand for them."""

from dataclasses import dataclass, field

import numpy as np

from studylock.pipeline.drafts.columns import Ask, Column, count_pairs, either
from studylock.pipeline.drafts.names import MAYBE_MISSING, MISSING
from studylock.pipeline.drafts.probabilities import Vectors
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.models.log.misreading import displaced_columns, other_codes
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs.datasets import label_key
from studylock.specs.errors import some
from studylock.specs.hashing import natural_key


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


def without_truth(truth: Column, choice: Column | None, names: list[str]) -> list[str]:
    """The values that may say that a row has no truth."""
    known = {label_key(each) for each in names}
    missing = MISSING - known
    unchosen = truth.values.keys() - known - set(choice.values if choice else ())
    numbers = sum(each.isdigit() for each in truth.values)
    # A model that knows the other labels would choose a frequent one now and then.
    skilled = choice and (choice.positions(truth.values) == truth.codes).mean() > 0.6
    strays = choice and other_codes(truth.pairs(choice))
    sizes = dict(zip(truth.values, np.bincount(truth.codes[truth.codes != NONE]), strict=True))

    def is_odd(value: str) -> bool:
        misfit = numbers >= len(truth.values) - 1 and not value.isdigit()
        return bool(
            MAYBE_MISSING.fullmatch(value)
            or misfit
            or (skilled and len(unchosen) < 4 and sizes[value] >= 5 and not strays)
        )

    others = len(truth.values) > 2  # -1 and 1 are two labels
    return [
        spelt
        for each, spelt in truth.values.items()
        if each in missing or (others and each in unchosen and is_odd(each))
    ]


def find_labels(
    truth: Column, choice: Column | None, vectors: Vectors | None, missing: list[str]
) -> Labelling:
    truths = [each for each in truth.values.values() if each not in missing]
    if vectors and vectors.names:
        spelt = {label_key(each): each for each in truths}
        found = Labelling([spelt.get(label_key(name), name) for name in vectors.names])
    elif vectors:
        found = _of_a_list(truths, choice, vectors.matrix)
    else:  # a model's other answers may be junk, so they count only as a last resort
        spare = choice.values.values() if choice and len(truths) < 2 else ()
        short = [each for each in spare if len(each) <= 20 and each not in truths]
        found = Labelling(sorted(truths + short * (len(short) == 1), key=natural_key))
    if len(found.labels) < 2:
        found.question = Ask(f"List every label. The truths have only {some(truths)}.")
    if found.question:
        return found
    _read_truth(found, truth, truths, vectors)
    if choice:
        _read_choice(found, choice, truth, vectors)
    if vectors and not any(isinstance(each, Ask) for each in found.codes.values()):
        _test_order(found, vectors)
    if vectors and vectors.role == "logits" and not found.question:
        _test_logits(found, vectors.names)
    return found


def _test_logits(found: Labelling, names: list[str]) -> None:
    """No sum shows that a column such as `logit_max` is no label's."""
    seen = {int(at) for positions in found.positions.values() for at in np.unique(positions)}
    strays = [name for at, name in enumerate(names) if at not in seen and not name.isdigit()]
    if strays and "truth" in found.positions:
        found.question = Ask(
            f"Is {either(strays)} a label? It has a logit, but no row has it as its truth. If so, "
            f"write {flow(found.labels)}. If not, leave it out, and list the others' fields "
            "as `logits`."
        )


def _of_a_list(truths: list[str], choice: Column | None, matrix: Array) -> Labelling:
    size = matrix.shape[1]
    runs = [[str(start + each) for each in range(size)] for start in (0, 1)]
    seen = {*map(label_key, truths), *(choice.values if choice else ())}
    if len(fitting := [run for run in runs if seen <= set(run)]) == 1:
        return Labelling(fitting[0])
    if choice and (order := _order_from(choice, matrix)):
        spelt = {label_key(each): each for each in truths}
        order = [spelt.get(label_key(each), each) if each else None for each in order]
        placed = set(order)
        rest = [truth for truth in truths if truth not in placed]
        if order.count(None) == 0 or order.count(None) == len(rest) == 1:
            return Labelling([each or rest[0] for each in order])
    if len(fitting := [run for run in runs if set(map(label_key, truths)) <= set(run)]) == 1:
        return Labelling(fitting[0])
    ask = f"List all {size} labels in the order of the probabilities. "
    ask += f"The truths have {some(truths, 12)}."
    return Labelling(truths, Ask(ask))


def _order_from(choice: Column, matrix: Array) -> list[str | None] | None:
    """The answer that goes with each column, if nearly every answer is its row's likeliest."""
    valid, size = ~np.isnan(matrix).any(1), matrix.shape[1]
    columns = [str(each) for each in range(size)]
    pairs = count_pairs(matrix[valid].argmax(1), columns, choice.codes[valid], list(choice.values))
    usual: dict[str, str] = {}
    for (column, answer), _ in pairs.most_common():
        usual.setdefault(column, answer)
    agree = sum(pairs[each] for each in usual.items())
    if agree < 0.9 * pairs.total() or len(set(usual.values())) < len(usual):
        return None
    return [choice.values[usual[each]] if each in usual else None for each in columns]


def _read_truth(
    found: Labelling, truth: Column, truths: list[str], vectors: Vectors | None
) -> None:
    labels, keys = found.labels, {label_key(each) for each in truths}
    if keys <= {label_key(each) for each in labels}:
        found.positions["truth"] = truth.positions(labels)
        return
    runs = [[str(start + each) for each in range(len(labels))] for start in (0, 1)]
    fitting = [run for run in runs if keys <= set(run)]
    if len(fitting) == 1 and vectors and vectors.ordered:
        _count_from(found, "truth", truth, fitting[0])
    else:
        found.codes["truth"] = _ask("truth", truths, labels)


def _read_choice(found: Labelling, choice: Column, truth: Column, vectors: Vectors | None) -> None:
    labels = found.labels
    found.positions["choice"] = direct = choice.positions(labels)
    order = _order_from(choice, vectors.matrix) if vectors else None
    strays = choice.values.keys() - {*map(label_key, labels), *MISSING}
    if order and any(each and label_key(each) in strays for each in order):
        if all(each in (None, str(index)) for index, each in enumerate(order)):
            _count_from(found, "choice", choice, [str(each) for each in range(len(labels))])
        else:
            found.codes["choice"] = {a: b for a, b in zip(order, labels, strict=True) if a}
            found.positions["choice"] = choice.positions([each or "" for each in order])
        return
    unchosen = len(np.unique(direct[direct != NONE])) < len(labels)
    numbered = unchosen and any(each.lstrip("-").isdigit() for each in strays)
    mostly = 2 * (direct != NONE).sum() <= (choice.codes != NONE).sum()
    both = truth.values.keys() <= {label_key(each) for each in labels}
    if numbered or (mostly and strays) or (both and other_codes(truth.pairs(choice))):
        answers = [each for each in choice.values.values() if len(each) <= 20]
        found.codes["choice"] = _ask("choice", answers, labels)


def _count_from(found: Labelling, role: str, column: Column, run: list[str]) -> None:
    found.positions[role] = column.positions(run)
    if run[0] == "0":
        found.indexed.append(role)
    else:
        found.codes[role] = dict(zip(run, found.labels, strict=True))


def _ask(role: str, values: list[str], labels: list[str]) -> Ask:
    return Ask(
        f"The {role}s ({some(values, 8) or 'free text'}) seem to be in other codes. "
        f"Say what each stands for, as in {{VALUE: {labels[0]}}}. If they mean what they say, "
        "write `as_written: true` in place of `codes`."
    )


def _test_order(found: Labelling, vectors: Vectors) -> None:
    """The columns' order must fit the choices and the truths as well as any other."""
    labels, valid = found.labels, ~np.isnan(vectors.matrix).any(1)
    matrix, truth = vectors.matrix[valid], found.positions["truth"][valid]
    argmax = matrix.argmax(1)
    swapped = "choice" in found.positions and displaced_columns(
        matrix, found.positions["choice"][valid]
    )
    counted = "truth" in found.indexed or "truth" in found.codes
    alphabetical = np.argsort(np.argsort(labels))[argmax]
    start = counted and (alphabetical == truth).sum() > (argmax == truth).sum()
    if not (swapped or start or other_codes(count_pairs(truth, labels, argmax, labels))):
        return
    if vectors.names and not counted:
        ask = f"{vectors.field} contradicts the {'choices' if swapped else 'truths'}."
        found.codes["truth"] = Ask(
            f"{ask} Mend the log, or write `as_written: true` in place of `codes`."
        )
    else:
        order = "in which the truths are counted" if counted else "of the probabilities"
        found.question = Ask(
            f"List {either(labels).replace(' or ', ' and ')} in the order {order}."
        )
