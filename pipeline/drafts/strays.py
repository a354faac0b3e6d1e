"""Whether a classifier's log has just one list of labels, and which answers may be on it."""

import numpy as np

from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.names import LONGEST_LABEL, MISSING, NO_ANSWER
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.stats.sample import NONE
from studylock.specs.datasets import label_key


def stray_answers(choice: Column, labels: list[str]) -> list[str]:
    """The model's answers that are no row's truth, but look like labels."""
    known = {*map(label_key, labels), *MISSING}
    return [
        spelt
        for key, spelt in choice.values.items()
        if key not in known
        and len(key) <= LONGEST_LABEL
        and len(key.split()) <= 3
        and not NO_ANSWER.fullmatch(key)
    ]


def ask_about_labels(labels: list[str], strays: list[str]) -> Ask:
    write = f"write {flow([*labels, *strays])}. If not, write {flow(labels)}"
    if len(labels) + len(strays) > 50:
        write = f"list it with the {len(labels):,} true ones. If not, list only those"
    return Ask(
        f"Is {either(strays)} a label? No row has it as its truth. If so, {write}, and such "
        "answers are invalid. Macro averages differ between the two."
    )


def has_labels_of_its_own(part: Column, truth: Column, choice: Column | None = None) -> bool:
    """Whether the rows under some value of `part` lack labels that chance would have given them.

    A column that only groups the labels does that too, but then mistakes cross the groups.
    """
    if len(part.values) * len(truth.values) > 1_000_000 or NONE in part.codes:
        return False
    chosen = choice.positions(truth.values) if choice else truth.codes
    true, given = (np.zeros((len(part.values), len(truth.values) + 1)) for _ in range(2))
    np.add.at(true, (part.codes, truth.codes), 1)
    np.add.at(given, (part.codes, chosen), 1)
    true, given = true[:, :-1], given[:, :-1]  # without the cells that have no label
    absent, shares = true == 0, true.sum(0) / true.sum()
    if (~absent).sum(1).min() < 2 or given[absent].sum() > given.sum() / 50:
        return False
    surprise = -true.sum(1) * np.log1p(-(absent * shares).sum(1))
    expected_absent = ((1 - shares) ** true.sum(1)[:, None]).sum(1)
    beyond_chance = absent.sum(1) > 2 * expected_absent
    return bool((beyond_chance & (surprise > np.log(100 * len(part.values)))).any())
