"""What tells labels from quantities and from free text. `truths` and `answers` are distinct."""

from collections.abc import Collection

import numpy as np

from studylock.pipeline.drafts.names import LONGEST_LABEL
from studylock.pipeline.stats.sample import Array

MANY_NUMBERS = 12  # fewer may be stars or grades, which are labels


def are_quantities(
    truths: Collection[str], answers: Collection[str], true: Array, chosen: Array
) -> bool:
    """A classifier's errors are not nearer to the truth for being nearer in number."""
    if len(truths) < MANY_NUMBERS:
        return False
    if _are_unique(truths, answers, len(true)):
        return True
    known = ~np.isnan(true + chosen)
    true, chosen = true[known], chosen[known]
    errors = (chosen - true)[chosen != true]
    if len(errors) < max(10, len(true) / 5) or min((errors > 0).mean(), (errors < 0).mean()) < 0.1:
        return False
    by_chance = abs(true - true.mean()).mean() * 1.4
    nearness = 0.75 if len(errors) > 0.6 * len(true) else 0.2
    return bool(abs(errors).mean() < nearness * by_chance)


def is_free_text(truths: Collection[str], answers: Collection[str], size: int) -> bool:
    """Labels repeat from row to row, and free text seldom does."""
    if 3 * len(truths) < size:
        return False
    wordy = sum(len(text.split()) > 3 or len(text.encode()) > LONGEST_LABEL for text in truths)
    if len(truths) < 10:
        return wordy == size
    return 2 * wordy > len(truths) or _are_unique(truths, answers, size)


def _are_unique(truths: Collection[str], answers: Collection[str], size: int) -> bool:
    return len(truths) > 0.8 * size and len({*answers} - {*truths}) > len(truths) / 10
