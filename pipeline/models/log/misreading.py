"""Signs that a log is read in another way than it was written. Drafts and gates share them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from math import sqrt

import numpy as np

from studylock.pipeline.stats.rankings import auroc
from studylock.pipeline.stats.sample import NONE, Array

Pairs = Mapping[tuple[str, str], int]
"""How many units have each (truth, answer). An answer need not be a label."""


def other_codes(pairs: Pairs) -> dict[str, str]:
    """The truth that each answer seems to stand for, where that is not the one that it names."""
    return _shifted(pairs) or _renamed(pairs)


def _shifted(pairs: Pairs) -> dict[str, str]:
    """One side counts from 0, and the other from 1."""
    truths, answers = ({pair[side] for pair in pairs} for side in (0, 1))
    numbers = {each for each in answers if re.fullmatch("-?[0-9]{1,9}", each)}
    support, given = Counter[str](), Counter[str]()
    for (truth, answer), count in pairs.items():
        support[truth] += count
        given[answer] += count

    def agreement(meant: dict[str, str]) -> tuple[int, float]:
        """How many would be right, and how many of those by chance."""
        by_chance = sum(given[a] * support[t] for a, t in meant.items()) / support.total()
        return sum(pairs.get((t, a), 0) for a, t in meant.items()), by_chance

    for shift in (1, -1) if len(numbers) > 1 else ():
        shifted = {number: str(int(number) + shift) for number in sorted(numbers, key=int)}
        meant = {answer: truth for answer, truth in shifted.items() if truth in truths}
        right, luck = agreement({truth: truth for truth in truths})
        then, luck_then = agreement(meant)
        if meant == shifted and numbers - truths and then > right:
            return meant
        # With no stray answer to show it, the shift must explain far more than chance would.
        gain = then - luck_then - max(right - luck, 0)
        strays = sum(given[answer] for answer in shifted.keys() - meant.keys())
        sure = then >= 1.5 * right and gain > 2.5 * sqrt(luck_then) and len(meant) > 1
        if sure and strays <= support.total() / 20:
            return meant
    return {}


def _renamed(pairs: Pairs) -> dict[str, str]:
    """Labels in another order, or under other names. A weak model's errors are not so orderly."""
    support, given = Counter[str](), Counter[str]()
    usual_truth, usual_answer = dict[str, str](), dict[str, str]()
    for (truth, answer), count in sorted(pairs.items(), key=lambda item: (-item[1], item[0])):
        support[truth] += count
        given[answer] += count
        usual_truth.setdefault(answer, truth)
        usual_answer.setdefault(truth, answer)
    meant = {a: t for a, t in usual_truth.items() if usual_answer[t] == a and a != t}
    found: dict[str, str] = {}
    for chain in _chains(meant):
        first, last = chain[0], meant[chain[-1]]
        # Any answer can be matched to one unit, so the first of each proves nothing.
        gained = sum(pairs[meant[each], each] - 1 for each in chain)
        lost = sum(pairs.get((each, each), 0) for each in chain)
        most = gained + len(chain) > sum(support[meant[each]] for each in chain) / 2
        sure = gained >= 2 * lost and gained - lost > 3 * sqrt(gained + lost)
        if first != last:  # it must end at a label that is never chosen
            shifted = sure and len(chain) > 1
            sure = not given[last] and (shifted or (not support[first] and gained > lost))
        found |= {each: meant[each] for each in chain if most and sure}
    return found


def _chains(meant: dict[str, str]) -> Iterator[list[str]]:
    """The paths and cycles of a one-to-one mapping."""
    left, targets = dict(meant), set(meant.values())
    for start in sorted(meant, key=lambda each: each in targets):
        chain = []
        while start in left:
            chain.append(start)
            start = left.pop(start)
        if chain:
            yield chain


def doubtful(choice: Array, argmax: Array) -> Array:
    """The labels that are mostly chosen where they are not the likeliest."""
    chosen = np.bincount(choice[choice != NONE])
    against = np.bincount(choice[(choice != NONE) & (choice != argmax)], minlength=len(chosen))
    return np.flatnonzero(2 * against > chosen)


def displaced_columns(vectors: Array, choice: Array) -> dict[int, int]:
    """For a label, the column that follows its choices where its own does not.

    Under any threshold or cost, a label is chosen where its own column is high.
    """
    found: dict[int, int] = {}
    for label in doubtful(choice, vectors.argmax(1)).tolist():
        chosen = choice == label
        if not chosen.all():
            best = int((vectors[chosen].mean(0) - vectors[~chosen].mean(0)).argmax())
            own, other = (auroc(vectors[:, each], chosen) for each in (label, best))
            found |= {label: best} if other >= 0.9 and other - own >= 0.15 else {}
    return found


def is_one_labels_probability(confidence: Array, choice: Array) -> bool:
    """Whether, of two labels, one is always chosen below a half and the other above."""
    sides = sorted((confidence[choice == each] for each in (0, 1)), key=lambda v: v.max(initial=0))
    return (
        all(map(len, sides)) and len(sides[0]) > 1 and bool(sides[0].max() < 0.5 <= sides[1].min())
    )


def is_ranked(vectors: Array) -> bool:
    """Whether each row's probabilities come from the highest down, so that a place is no label."""
    known = vectors[~np.isnan(vectors).any(1)]
    varied = len(np.unique(known[:, 0])) >= 10
    return varied and known.shape[1] > 2 and bool((np.diff(known) <= 0).all())
