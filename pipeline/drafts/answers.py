"""Which column holds the truth, and which the model's choice."""

import re
from dataclasses import dataclass

import numpy as np

from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.names import CHOICE, EITHER, GRADES, MEASURES, PADDING, TRUTH, UNIT

_CHOICE = "pred_label|predicted_label|y_pred|prediction|predicted|pred|choice"
ONE_MODELS = re.compile(rf"(.+?)[_. ](?:{_CHOICE})|(?:{_CHOICE})[_. ](.+)", re.IGNORECASE)


@dataclass
class Answers:
    truths: list[Column]
    choices: list[Column]
    """More than one of either is a question, unless the choices are those of several models."""
    doubted: str | None = None
    """The role for which even a single candidate must be confirmed."""

    @property
    def owners(self) -> dict[str, Column]:
        """The models, where each choice's column is named for one, like `NAME_pred`."""
        found = {
            match[1] or match[2]: each
            for each in self.choices
            if not _is_plain(each) and (match := ONE_MODELS.fullmatch(each.name))
        }
        return found if len(found) == len(self.choices) and self.truth and not self.doubted else {}

    @property
    def truth(self) -> Column | None:
        return self.truths[0] if len(self.truths) == 1 and self.doubted != "truth" else None

    @property
    def choice(self) -> Column | None:
        return self.choices[0] if len(self.choices) == 1 and self.doubted != "choice" else None

    @property
    def is_loosely_named(self) -> bool:
        return any(role_of(each) == "either" for each in self.truths)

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


def find_answers(columns: list[Column], has_probabilities: bool) -> Answers:
    discrete = [each for each in columns if each.could_be_labels]
    truths, choices, unclear = (
        [each for each in discrete if role_of(each) == role]
        for role in ("truth", "choice", "either")
    )
    truths, choices = _narrowed(truths, choices + unclear), _narrowed(choices, truths + unclear)
    named = truths + choices
    echoes = [each for each in unclear if any(map(each.repeats, named))]
    unclear = _narrowed([each for each in unclear if each not in echoes], named)
    alike = [each for each in unclear if any(map(each.speaks_like, named))]
    if truths and choices:
        return Answers(truths + alike, choices + alike)

    strangers = [
        each
        for each in discrete
        if not (role_of(each) or each.words <= UNIT)
        and not _is_a_grade(each)
        and any(_rivals(each, c) for c in named + unclear)
    ]
    if truths and not alike:
        # An echo of the truth may be a perfect model. Nobody should get 100% by default.
        guesses = [] if has_probabilities else strangers + echoes + unclear
        guesses += truths * (len(truths) > 1)
        return Answers(truths, guesses, doubted="choice")
    if truths:
        return Answers(truths, alike + [each for each in strangers if _predicts(each, truths[0])])
    if choices and (known := alike or unclear):
        rivals = [
            each
            for each in strangers
            if _predicts(each, choices[0]) or known[0].repeats(choices[0])
        ]
        return Answers(known + rivals, choices)
    if choices:
        return Answers(echoes + strangers + choices * (len(choices) > 1), choices, doubted="truth")
    unclear += strangers
    return Answers(unclear, unclear if len(unclear) > 1 else [])


def role_of(column: Column) -> str | None:
    words = column.words | {
        word for part in column.path[:-1] for word in part if column.words <= PADDING
    }
    if _is_a_grade(column) or column.words & MEASURES:
        return None
    if "top" in words and (ranks := {each for each in words if each.isdigit()}):
        return "choice" if ranks == {"1"} else None
    if words & CHOICE or (words & EITHER and words & {"model"}):
        return "either" if words & TRUTH else "choice"
    if (
        words & TRUTH
        or column.words in ({"y"}, {"y", "test"})
        or (words & EITHER and "correct" in words)
    ):
        return "truth"
    return "either" if column.words & EITHER else None


def _is_a_grade(column: Column) -> bool:
    """Such as `is_correct`, which says whether the choice was right."""
    return (
        bool(column.words & GRADES)
        and column.values.keys() <= {"0", "1", "+", "yes", "no"}
        and (not column.words & EITHER or "is" in column.words)
    )


def _is_plain(column: Column) -> bool:
    return column.words <= TRUTH | CHOICE | PADDING


def _narrowed(candidates: list[Column], others: list[Column]) -> list[Column]:
    """Without copies of each other, and without those that are about something else."""
    fitting = [each for each in candidates if any(map(each.speaks_like, others))]
    plain = [each for each in candidates if _is_plain(each) and not each.is_prose]
    kept: list[Column] = []
    for each in [*fitting, *plain] or candidates:
        if not any(
            each is other or (each.repeats(other) and not _are_two_models(each, other))
            for other in kept
        ):
            kept.append(each)
    return kept


def _are_two_models(first: Column, second: Column) -> bool:
    return all(ONE_MODELS.fullmatch(c.name) and not _is_plain(c) for c in (first, second))


def _are_words(column: Column) -> bool:
    """Flags and counts look like the labels 0 and 1 by chance. Words do not."""
    return not column.numeric and not column.values.keys() <= {"0", "1", "yes", "no", "y", "n"}


def _rivals(stranger: Column, known: Column) -> bool:
    """A column of no known name that holds the same labels as one that has."""
    return (
        len(stranger.values) <= 2 * len(known.values) - 1
        and stranger.speaks_like(known)
        and len(stranger.values) > 1
    )


def _predicts(stranger: Column, known: Column) -> bool:
    """Whether they agree more than by chance, by Cohen's kappa."""
    ours, size = stranger.positions(known.values), len(known.codes)
    shares = [
        np.bincount(each + 1, minlength=len(known.values) + 1)[1:] / size
        for each in (ours, known.codes)
    ]
    chance = float(shares[0] @ shares[1])
    return _are_words(known) or (ours == known.codes).mean() - chance >= 0.3 * (1 - chance)
