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


def count_pairs(
    left: Array, left_names: list[str], right: Array, right_names: list[str]
) -> Counter[tuple[str, str]]:
    """From two columns of codes, without the rows where either has none."""
    both, width = (left != NONE) & (right != NONE), len(right_names)
    joined = left.astype(np.int64) * width + right
    joined = joined if both.all() else joined[both]
    if len(left_names) * width <= len(joined):  # counting is then quicker than sorting
        cells = np.flatnonzero(tally := np.bincount(joined))
        counts = tally[cells]
    else:
        cells, counts = np.unique(joined, return_counts=True)
    names = ((left_names[cell // width], right_names[cell % width]) for cell in cells.tolist())
    return Counter(dict(zip(names, counts.tolist(), strict=True)))


def other_codes(pairs: Pairs) -> dict[str, str]:
    """The truth that each answer seems to stand for, where that is not the one that it names."""
    support, given = Counter[str](), Counter[str]()
    for (truth, answer), count in pairs.items():
        support[truth] += count
        given[answer] += count
    return _shifted(pairs, support, given) or _renamed(pairs, support, given)


def _shifted(pairs: Pairs, support: Counter[str], given: Counter[str]) -> dict[str, str]:
    """Truths that count from 0 and answers that count from 1, or the other way round."""
    truths = set(support)
    numbers = {answer for answer in given if re.fullmatch("-?[0-9]{1,9}", answer)}
    if len(numbers) < 2:
        return {}

    def agreement(meant: dict[str, str]) -> tuple[int, float]:
        """How many would be right, and how many of those by chance."""
        chance = sum(given[answer] * support[truth] for answer, truth in meant.items())
        right = sum(pairs.get((truth, answer), 0) for answer, truth in meant.items())
        return right, chance / support.total()

    right, luck = agreement({truth: truth for truth in truths})
    for shift in 1, -1:
        shifted = {number: str(int(number) + shift) for number in sorted(numbers, key=int)}
        meant = {answer: truth for answer, truth in shifted.items() if truth in truths}
        new_right, new_luck = agreement(meant)
        if meant == shifted and numbers - truths and new_right > right:
            return meant
        # With no stray answer to show it, the shift must explain far more than chance would.
        gain = new_right - new_luck - max(right - luck, 0)
        strays = sum(given[answer] for answer in shifted.keys() - meant.keys())
        sure = new_right >= 1.5 * right and gain > 2.5 * sqrt(new_luck) and len(meant) > 1
        if sure and strays <= support.total() / 20:
            return meant
    return {}


def _renamed(pairs: Pairs, support: Counter[str], given: Counter[str]) -> dict[str, str]:
    """Labels in another order, or under other names. A weak model's errors are not so orderly."""
    usual_truth, usual_answer = dict[str, str](), dict[str, str]()
    for truth, answer in sorted(pairs, key=lambda pair: (-pairs[pair], pair)):
        usual_truth.setdefault(answer, truth)
        usual_answer.setdefault(truth, answer)
    meant = {
        answer: truth
        for answer, truth in usual_truth.items()
        if usual_answer[truth] == answer and answer != truth
    }
    codes: dict[str, str] = {}
    for chain in _chains(meant):
        first, last = chain[0], meant[chain[-1]]
        # Any answer can be matched to one unit, so the first of each proves nothing.
        gained = sum(pairs[meant[answer], answer] - 1 for answer in chain)
        lost = sum(pairs.get((answer, answer), 0) for answer in chain)
        most = gained + len(chain) > sum(support[meant[answer]] for answer in chain) / 2
        sure = gained >= 2 * lost and gained - lost > 3 * sqrt(gained + lost)
        if first != last:  # it must end at a label that is never chosen
            shifted = sure and len(chain) > 1
            sure = not given[last] and (shifted or (not support[first] and gained > lost))
        if most and sure:
            codes |= {answer: meant[answer] for answer in chain}
    return codes


def _chains(meant: dict[str, str]) -> Iterator[list[str]]:
    """The paths and cycles of a one-to-one mapping."""
    left, targets = dict(meant), set(meant.values())
    for start in sorted(meant, key=lambda answer: answer in targets):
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
    displaced: dict[int, int] = {}
    for label in doubtful(choice, vectors.argmax(1)).tolist():
        chosen = choice == label
        if not chosen.all():
            best = int((vectors[chosen].mean(0) - vectors[~chosen].mean(0)).argmax())
            own, other = auroc(vectors[:, label], chosen), auroc(vectors[:, best], chosen)
            if other >= 0.9 and other - own >= 0.15:
                displaced[label] = best
    return displaced


def is_one_labels_probability(confidence: Array, choice: Array) -> bool:
    """Whether, of two labels, one is always chosen below a half and the other above."""
    sides = confidence[choice == 0], confidence[choice == 1]
    low, high = sorted(sides, key=lambda side: side.max(initial=0))
    return len(low) > 1 and len(high) > 0 and bool(low.max() < 0.5 <= high.min())


def is_ranked(vectors: Array) -> bool:
    """Whether each row's probabilities come from the highest down, so that a place is no label."""
    known = vectors[~np.isnan(vectors).any(1)]
    varied = len(np.unique(known[:, 0])) >= 10
    return varied and known.shape[1] > 2 and bool((np.diff(known) <= 0).all())
