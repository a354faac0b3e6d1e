"""Whether a log's answers are those of one single-label task. If not, a draft says so."""

import re
from collections import Counter

import numpy as np

from studylock.pipeline.drafts.answers import role_of
from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.names import MISSING, NO_ANSWER
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.stats.sample import NONE
from studylock.specs.datasets import label_key

MANY_NUMBERS = 12  # fewer may be stars or grades, which are labels
LONGEST_LABEL = 30
TAG = re.compile(r"[01o]|[bi]-\w+")


def other_task(truth: Column, choice: Column | None) -> Ask | None:
    if example := _label_set_example(truth) or (choice and _label_set_example(truth, choice)):
        return _unsupported(f"sets of labels, such as {example!r:.40}", "Multi-label tasks are")
    if choice and _are_quantities(truth, choice):
        return _unsupported(f"quantities, with {len(truth.values):,} values", "Regression is")
    if _is_free_text(truth, choice):
        return _unsupported(f"free text, with {len(truth.values):,} values", "Scoring text is")
    return None


def other_task_by_name(columns: list[Column]) -> Ask | None:
    """Where no column could be a true label, one that is named like it may say why."""
    for column in columns:
        if role_of(column) not in ("truth", "either"):
            continue
        if column.fractional:
            return _unsupported(f"quantities, in {column}", "Regression is")
        if column.list:
            return _unsupported(f"lists, in {column}", "Multi-label tasks and sequences are")
    return None


def _unsupported(what: str, task: str) -> Ask:
    return Ask(
        f"The answers look like {what}. {task} not supported: studylock scores one label for each "
        "row. If each value is a label of its own all the same, list them."
    )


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


def _label_set_example(*columns: Column) -> str | None:
    """A value of the last column that is other values joined together."""
    values = {key for column in columns for key in column.values}
    listed = {key: _items(key) for key in values}
    uses = Counter(item for items in listed.values() for item in set(items))
    bits = all(re.fullmatch("[01]{3,}", key) for key in values) and min(values)[0] == "0"
    sets = []
    for key, spelt in columns[-1].values.items():
        items, words = listed[key], re.split(r"\s*[ +/&#]\s*", key)
        bracketed = re.fullmatch(r"[\[({].*[\])}]", key) and (len(items) > 1 or "'" in key)
        joined = len(items) > 1 and all(uses[item] > 1 for item in items)
        spaced = len(words) > 1 and (values.issuperset(words) or all(map(TAG.fullmatch, words)))
        if bracketed or joined or spaced or bits:
            sets.append(spelt)
    # A model that now and then gives two labels has only given invalid answers.
    share = (columns[-1].positions(sets) != NONE).mean()
    return sets[0] if sets and (len(columns) == 1 or share > 0.2) else None


def _items(value: str) -> list[str]:
    return [item.strip(" '\"") for item in re.split("[,;|]", value.strip("[](){}"))]


def _are_quantities(truth: Column, choice: Column) -> bool:
    """A classifier's errors are not nearer to the truth for being nearer in number."""
    if not (truth.numeric and choice.numeric and len(truth.values) >= MANY_NUMBERS):
        return False
    known = ~np.isnan(truth.numbers + choice.numbers)
    true, chosen = truth.numbers[known], choice.numbers[known]
    errors = (chosen - true)[chosen != true]
    if len(errors) < max(10, len(true) / 5) or min((errors > 0).mean(), (errors < 0).mean()) < 0.1:
        return False
    by_chance = abs(true - true.mean()).mean() * 1.4
    nearness = 0.75 if len(errors) > 0.6 * len(true) else 0.2
    return bool(abs(errors).mean() < nearness * by_chance)


def _is_free_text(truth: Column, choice: Column | None) -> bool:
    """Labels repeat from row to row, and free text seldom does."""
    if truth.numeric or len(truth.values) < 10 or 3 * len(truth.values) < len(truth.codes):
        return False
    wordy = sum(len(key.split()) > 3 or len(key.encode()) > LONGEST_LABEL for key in truth.values)
    strays = len(choice.values.keys() - truth.values.keys()) if choice else 0
    unique = len(truth.values) > 0.8 * len(truth.codes)
    return 2 * wordy > len(truth.values) or (unique and strays > len(truth.values) / 10)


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
