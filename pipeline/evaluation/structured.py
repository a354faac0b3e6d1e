"""Sets, tags, texts and rankings from a caller, as their task stores them."""

from itertools import chain
from typing import Any

import numpy as np

from studylock.pipeline.evaluation.given import Argument
from studylock.pipeline.evaluation.items import text_of
from studylock.pipeline.evaluation.labelled import in_order_of
from studylock.pipeline.stats.sample import Array
from studylock.specs.datasets import folded
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key
from studylock.specs.tasks import Labelled, Structure


def stored(name: str, cells: list[Any], kind: Structure, labels: list[str]) -> Array:
    known = Labelled(labels, {folded(label): label for label in labels})
    texts = np.empty(len(cells), object)
    for position, cell in enumerate(cells):
        try:
            listed = sorted(cell, key=str) if isinstance(cell, frozenset) else cell
            texts[position] = kind.text_of(listed, known)
        except ValueError as error:
            raise InputError(f"`{name}`, at position {position}, {error}.") from None
    return texts


class Sets:
    """A unit's labels are a collection of them, or a row with a number for each label."""

    def __init__(self, truth: Argument, answers: list[Argument], stated: list[str] | None) -> None:
        self._truth = truth
        self.are_listed = bool(stated) or any(map(self._has_rows, (truth, *answers)))
        """Whether the labels come from more than those that happen to be seen."""
        if stated:
            self.labels = stated
        elif self._has_rows(truth):
            self.labels = truth.headings or list(map(str, range(truth.items.shape[1])))
        elif rows := [answer for answer in answers if self._has_rows(answer)]:
            if not rows[0].headings:
                raise InputError(f"List `labels` in the order of the columns of `{rows[0].name}`.")
            self.labels = rows[0].headings
        else:
            cells = chain.from_iterable(map(self.cells, (truth, *answers)))
            names = {folded(label): label for label in sorted(set(chain.from_iterable(cells)))}
            self.labels = sorted(names.values(), key=natural_key)

    def cells(self, argument: Argument) -> list[Any]:
        if not self._has_rows(argument):
            return list(map(_names, argument.items.tolist()))
        if argument.items.shape[1] != len(self.labels):
            raise InputError(
                f"`{argument.name}` has {argument.items.shape[1]} columns, for the "
                f"{len(self.labels)} labels {some(self.labels)}. "
                "List `labels` with one for each column."
            )
        rows = in_order_of(self.labels, argument.items.astype(float), argument)
        return [dict(zip(self.labels, row, strict=True)) for row in rows.tolist()]

    def _has_rows(self, argument: Argument) -> bool:
        """Lists of labels' numbers may also all be as long."""
        items = argument.items
        if items.ndim != 2 or items.shape[1] < 2:
            return False
        if items.dtype.kind == "f" and (items != items.round()).any():
            return True
        may_be_sets = items.shape[1] == 2 and (items[:, 0] != items[:, 1]).all()
        if may_be_sets and argument is not self._truth and not self._has_rows(self._truth):
            return False
        return bool(items.min() >= 0 and items.max() <= 1)


def _names(cell: Any) -> Any:
    if isinstance(cell, dict):
        return cell
    items = cell if isinstance(cell, list | frozenset) else [cell]
    return list(dict.fromkeys(map(text_of, items)))
