"""A classifier's arrays: its labels, and which of them each item and each column stands for."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from studylock.pipeline.evaluation.given import Argument, Given
from studylock.pipeline.evaluation.items import Coded
from studylock.pipeline.models.log.misreading import count_pairs, other_codes
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs import limits
from studylock.specs.datasets import label_key
from studylock.specs.errors import InputError, some, suggest


class Labelled:
    def __init__(self, given: Given, truth: Argument, stated: list[str] | None) -> None:
        self._given, self._are_stated = given, bool(stated)
        self._truth = Coded.of(truth.items, truth.name)
        self._choices = {
            model: Coded.of(argument.items, argument.name)
            for model, argument in given.predictions.items()
        }
        self._are_numbers = truth.items.dtype != object
        self._require_one_case()
        self.labels = stated or self._of_columns() or self._seen()
        if not 1 < len(self.labels) <= limits.LABELS:
            raise InputError(
                f"There are {len(self.labels):,} labels, and a classifier has from 2 to "
                f"{limits.LABELS:,}. List them as `labels`, or give another `task`."
            )
        self.truth = self._truth.among(self.labels)
        if (unknown := self.truth == NONE).any():
            label = self._truth.names[self._truth.codes[position := int(unknown.argmax())]]
            hint = suggest(label, self.labels)
            raise InputError(
                f"`truth` has {label!r:.60} at position {position}, which is no label; {hint}"
            )

    def choices(self, model: str, vectors: Array | None) -> Array:
        if model not in self._choices:
            assert vectors is not None
            return np.asarray(vectors.argmax(1), np.int32)
        choices = self._choices[model].among(self.labels)
        if (choices == NONE).all():
            name, first = self._given.predictions[model].name, self._choices[model].names[0]
            raise InputError(
                f"No item of `{name}` is among the labels. One is {first!r:.60}. "
                "Write the predictions in the truths' own codes."
            )
        return choices

    def vectors(self, model: str) -> Array | None:
        if not (argument := self._given.probabilities.get(model)):
            return None
        if argument.items.dtype == object:
            raise InputError(
                f"`{argument.name}` should have a row of as many numbers for each unit."
            )
        matrix = argument.items.astype(float)
        if matrix.ndim == 1 and len(self.labels) == 2:
            # 1 - 0.07 is not the double 0.93, and would fall on the wrong side of a bin's edge.
            rest = np.where(1 - (1 - matrix) != matrix, (1 - matrix).round(15), 1 - matrix)
            return np.column_stack([rest, matrix])
        if matrix.ndim == 1 or matrix.shape[1] != len(self.labels):
            width = matrix.size // len(matrix)
            raise InputError(
                f"`{argument.name}` has {width} for each unit, and there are {len(self.labels)} "
                "labels. Give it a column for each, and list `labels` in their order."
            )
        return in_order_of(self.labels, matrix, argument)

    def doubts(self) -> Iterator[str]:
        """Answers that seem to be in other codes. That is an error if some are never true."""
        for model, argument in self._given.probabilities.items():
            if model not in self._choices:
                likeliest = self.choices(model, self.vectors(model))
                if other_codes(count_pairs(self.truth, self.labels, likeliest, self.labels)):
                    doubt = f"The columns of `{argument.name}` seem to be for other labels."
                    if not self._are_stated:
                        raise InputError(f"{doubt} List `labels` in their order.")
                    yield doubt
        for model, (names, codes) in self._choices.items():
            meant = other_codes(count_pairs(self._truth.codes, self._truth.names, codes, names))
            meant = {
                answer: truth
                for answer, truth in meant.items()
                if label_key(answer) != label_key(truth)
            }
            truths = set(map(label_key, self._truth.names))
            strays = [answer for answer in meant or names if label_key(answer) not in truths]
            are_foreign = len(strays) == len(names) and len(truths) > 1
            name = self._given.predictions[model].name
            examples = some(f"{answer!r:.40} for {truth!r:.40}" for answer, truth in meant.items())
            doubt = f"`{name}` seems to be in other codes than `truth`: {examples or some(names)}."
            if not self._are_stated and strays and (meant or are_foreign):
                raise InputError(f"{doubt} If it means what it says, list the `labels`.")
            if meant:
                yield doubt

    def _seen(self) -> list[str]:
        """As in scikit-learn: those among the truths or the answers, sorted."""
        names = chain(self._truth.names, *(choices.names for choices in self._choices.values()))
        labels: dict[str, str] = {}
        for name in names:
            labels.setdefault(label_key(name), name)
        if "" in labels and "" not in map(label_key, self._truth.names):
            del labels[""]  # an empty answer is none
        by_text = sorted(labels.values())
        if not all(re.fullmatch(r"-?\d+(\.\d+)?", key) for key in labels):
            return by_text
        by_size = [labels[key] for key in sorted(labels, key=float)]
        if self._given.probabilities and not self._are_numbers and by_text != by_size:
            raise InputError(
                "The labels are numbers written as texts, which scikit-learn sorts with 10 before "
                "2. List `labels` in the order of the probabilities."
            )
        return by_size

    def _require_one_case(self) -> None:
        spellings: dict[str, str] = {}
        for name in self._truth.names:
            if (other := spellings.setdefault(label_key(name), name)) != name:
                raise InputError(
                    f"`truth` has both {other!r:.40} and {name!r:.40}, which would be one label, "
                    "since case and spacing do not count. Spell them alike, or further apart."
                )

    def _of_columns(self) -> list[str] | None:
        """The labels that the columns of the probabilities stand for."""
        matrices = [
            argument for argument in self._given.probabilities.values() if argument.items.ndim == 2
        ]
        if not matrices:
            return None
        first, seen = matrices[0], self._seen()
        numbers = list(map(str, range(first.items.shape[1])))
        for labels in *_names_in(first.headings), seen, numbers:
            fits = set(map(label_key, seen)) <= set(map(label_key, labels))
            if fits and len(labels) == len(numbers):
                return labels
        raise InputError(
            f"`{first.name}` has {len(numbers)} columns, and the truths and answers have "
            f"{len(seen)} labels: {some(seen)}. List `labels` in the order of the columns."
        )


def _names_in(headings: list[str] | None) -> list[list[str]]:
    """The labels that a frame's headings may name: as they are, or without a `p_` or a `_prob`."""
    if not headings:
        return []
    names = [re.split(r"(?<=[\W_])|(?=[\W_])", heading) for heading in headings]
    for end in 0, -1:
        while all(parts[1:] and parts[end] == names[0][end] for parts in names):
            for parts in names:
                del parts[end]
    return [headings, list(map("".join, names))]


def in_order_of(labels: list[str], matrix: Array, argument: Argument) -> Array:
    """A data frame whose columns are named for the labels may have them in any order."""
    for names in _names_in(argument.headings):
        places = {label_key(name): place for place, name in enumerate(names)}
        if places.keys() == set(map(label_key, labels)):
            order = [places[label_key(label)] for label in labels]
            if order != sorted(order) and names == list(map(str, sorted(order))):
                raise InputError(
                    f"The columns of `{argument.name}` are numbered, in another order than "
                    "`labels`. Pass .to_numpy() to go by position, or list `labels` in their order."
                )
            return matrix[:, order]
    return matrix
