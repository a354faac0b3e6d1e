"""Which column holds the truth, and which the model's choice."""

import re
from dataclasses import dataclass

import numpy as np

from studylock.pipeline.drafts.columns import Ask, Column, either, told
from studylock.pipeline.drafts.names import CHOICE, EITHER, GRADES, MEASURES, PADDING, TRUTH, UNIT

_CHOICE = "pred_label|predicted_label|y_pred|prediction|predicted|pred|choice"
MODEL_COLUMN = re.compile(rf"(.+?)[_. ](?:{_CHOICE})|(?:{_CHOICE})[_. ](.+)", re.IGNORECASE)


@dataclass
class Answers:
    truths: list[Column]
    choices: list[Column]
    """More than one of either is a question, unless the choices are those of several models."""
    doubted: str | None = None
    """The role for which even a single candidate must be confirmed."""

    @property
    def by_model(self) -> dict[str, Column]:
        """The models, where each choice's column is named for one, like `NAME_pred`."""
        models = {
            match[1] or match[2]: column
            for column in self.choices
            if not _is_plain(column) and (match := MODEL_COLUMN.fullmatch(column.name))
        }
        one_each = len(models) == len(self.choices)
        return models if one_each and self.truth and not self.doubted else {}

    @property
    def truth(self) -> Column | None:
        return self.truths[0] if len(self.truths) == 1 and self.doubted != "truth" else None

    @property
    def choice(self) -> Column | None:
        return self.choices[0] if len(self.choices) == 1 and self.doubted != "choice" else None

    def ask_truth(self) -> Ask:
        if self.truths:
            return Ask(f"Which holds the true label: {either(self.truths)}?")
        return Ask("Name the field with the true label, and a `truth_file` if it is elsewhere.")

    def ask_choice(self) -> Ask:
        if self.choices:
            return Ask(
                f"Which holds the model's answer: {either(self.choices)}? "
                "If none, delete this line."
            )
        return Ask("Name the field with the model's answer, or give `probabilities` in its place.")


def model_of(column: str) -> str:
    """The model that a column of answers is named for."""
    match = MODEL_COLUMN.fullmatch(column)
    return match[1] or match[2] if match else column


def find_answers(columns: list[Column], has_probabilities: bool) -> Answers:
    found, truths = _by_their_names(columns, has_probabilities), told(columns, "truth")
    if answers := told(columns, "choice"):  # which may be a probability, and then no choice is
        found.choices = [column for column in answers if column.could_be_labels]
    found.truths = truths or [column for column in found.truths if column not in answers]
    found.choices = [column for column in found.choices if column not in truths]
    if found.doubted and told(columns, found.doubted):
        found.doubted = None
    return found


def _by_their_names(columns: list[Column], has_probabilities: bool) -> Answers:
    discrete = [column for column in columns if column.could_be_labels]
    truths, choices, unclear = (
        [column for column in discrete if role_of(column) == role]
        for role in ("truth", "choice", "either")
    )
    truths, choices = _narrowed(truths, choices + unclear), _narrowed(choices, truths + unclear)
    named = truths + choices
    echoes = [column for column in unclear if any(map(column.repeats, named))]
    unclear = _narrowed([column for column in unclear if column not in echoes], named)
    alike = [column for column in unclear if any(map(column.shares_values_with, named))]
    if truths and choices:
        return Answers(truths + alike, choices + alike)

    unfamiliar = [
        column
        for column in discrete
        if not (role_of(column) or column.words <= UNIT)
        and not _is_a_grade(column)
        and any(_rivals(column, other) for other in named + unclear)
    ]
    if truths and not alike:
        # An echo of the truth may be a perfect model. Nobody should get 100% by default.
        guesses = [] if has_probabilities else unfamiliar + echoes + unclear
        if len(truths) > 1:
            guesses += truths
        return Answers(truths, guesses, doubted="choice")
    if truths:
        predictors = [column for column in unfamiliar if _predicts(column, truths[0])]
        return Answers(truths, alike + predictors)
    if choices and (known := alike or unclear):
        if not known[0].repeats(choices[0]):
            unfamiliar = [column for column in unfamiliar if _predicts(column, choices[0])]
        return Answers(known + unfamiliar, choices)
    if choices and [column.words for column in unfamiliar] == [{"correct"}]:  # as OpenML has it
        return Answers(unfamiliar, choices)
    if choices:
        rivals = choices if len(choices) > 1 else []
        return Answers(echoes + unfamiliar + rivals, choices, doubted="truth")
    unclear += unfamiliar
    return Answers(unclear, unclear if len(unclear) > 1 else [])


def role_of(column: Column) -> str | None:
    words = column.words
    if words <= PADDING:  # as in `prediction.label`, where the parent tells the role
        words = words.union(*column.path[:-1])
    if _is_a_grade(column) or column.words & MEASURES:
        return None
    if "top" in words and (ranks := {word for word in words if word.isdigit()}):
        return "choice" if ranks == {"1"} else None
    if words & CHOICE or (words & EITHER and words & {"model"}):
        return "either" if words & TRUTH else "choice"
    is_y = column.words in ({"y"}, {"y", "test"})
    if words & TRUTH or is_y or (words & EITHER and "correct" in words):
        return "truth"
    return "either" if column.words & EITHER else None


def side_by_side(answers: Answers) -> dict[tuple[str, str], tuple[Column, Column]]:
    """By task and model, a truth and a choice, as `true_fine` goes with `pred_fine_svm`."""

    def own_words(column: Column) -> list[str]:
        return [word for word in column.path[-1] if word not in TRUTH | CHOICE | PADDING]

    pairs = {}
    for choice in answers.choices if len(answers.truths) > 1 else ():
        words = own_words(choice)
        fitting = [truth for truth in answers.truths if {*own_words(truth)} <= {*words}]
        if len(fitting) != 1 or not (task := own_words(fitting[0])) or fitting[0] is choice:
            return {}
        model = [word for word in words if word not in task]
        pairs["_".join(task), "_".join(model)] = fitting[0], choice
    is_whole = {truth for truth, _ in pairs.values()} == set(answers.truths)
    return pairs if is_whole and len(pairs) == len(answers.choices) else {}


def _is_a_grade(column: Column) -> bool:
    """Whether it says that the choice was right or wrong, as `is_correct` does."""
    return (
        bool(column.words & GRADES)
        and column.values.keys() <= {"0", "1", "+", "yes", "no"}
        and (not column.words & EITHER or "is" in column.words)
    )


def _is_plain(column: Column) -> bool:
    return column.words <= TRUTH | CHOICE | PADDING


def _narrowed(candidates: list[Column], others: list[Column]) -> list[Column]:
    """The candidates that share values with `others` or have a plain name, without duplicates."""
    fitting = [column for column in candidates if any(map(column.shares_values_with, others))]
    plain = [column for column in candidates if _is_plain(column) and not column.is_prose]
    kept: list[Column] = []
    for column in dict.fromkeys([*fitting, *plain] or candidates):
        if not any(column.repeats(other) and not _are_two_models(column, other) for other in kept):
            kept.append(column)
    return kept


def _are_two_models(first: Column, second: Column) -> bool:
    pair = (first, second)
    return all(MODEL_COLUMN.fullmatch(column.name) and not _is_plain(column) for column in pair)


def _holds_words(column: Column) -> bool:
    """Flags and counts look like the labels 0 and 1 by chance. Words do not."""
    return not column.numeric and not column.values.keys() <= {"0", "1", "yes", "no", "y", "n"}


def _rivals(candidate: Column, known: Column) -> bool:
    """Whether a column with an unfamiliar name holds the same labels as a known column."""
    return (
        len(candidate.values) <= 2 * len(known.values) - 1
        and candidate.shares_values_with(known)
        and len(candidate.values) > 1
    )


def _predicts(candidate: Column, known: Column) -> bool:
    """Whether they agree more than by chance, by Cohen's kappa."""
    positions, size = candidate.positions(known.values), len(known.codes)
    shares = [
        np.bincount(codes + 1, minlength=len(known.values) + 1)[1:] / size
        for codes in (positions, known.codes)
    ]
    chance = float(shares[0] @ shares[1])
    return _holds_words(known) or (positions == known.codes).mean() - chance >= 0.3 * (1 - chance)
