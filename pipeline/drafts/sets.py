"""Sets of labels: in one cell, or as a column for each label."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress

import numpy as np

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.columns import Column, one_of
from studylock.pipeline.drafts.guesses import ModelGuess, TaskGuess, of_task
from studylock.pipeline.drafts.names import words_in
from studylock.pipeline.stats.sample import NONE
from studylock.specs.datasets import folded, whole
from studylock.specs.hashing import natural_key

TASK = "multi_label"
AS_LABELS = (
    "If each value is one label, write classification, list the values as `labels`, and write "
    "`choice` for `prediction`."
)
ONE_EACH = "Each row has just one true label. If that is the rule, save it in one column instead."
BRACKETED = re.compile(r"(?s)(?:[\w.]+\(|set)?[\[({](.*?)[\])}]\)?")
BITS = {"0", "1"}
Group = dict[str, Column]
"""A column for each label."""


def is_listed(column: Column) -> bool:
    """Whether each cell is a list, if only as Python prints one."""
    return bool(column.list) or (
        not (column.numeric or column.mapping)
        and bool(column.values)
        and all(map(BRACKETED.fullmatch, column.values))
    )


def items_of(column: Column) -> list[list[str]]:
    """Each row's items. Spaces part them only in a column that has no other separator."""
    cells = set(column.cells)
    has_marks = any(re.search("[|;,]", cell) for cell in cells)
    items = {cell: _items(cell, has_marks) for cell in cells}
    return [items[cell] for cell in column.cells]


def _items(cell: str, has_marks: bool) -> list[str]:
    if inside := BRACKETED.fullmatch(cell):
        with suppress(ValueError):
            return [
                item if isinstance(item, str) else json.dumps(item) for item in json.loads(cell)
            ]
        cell = inside[1]
        if quoted := re.findall(r"""'([^']*)'|"([^"]*)\"""", cell):
            return [single or double for single, double in quoted]
    separator = next((mark for mark in "|;," if mark in cell), "|" if has_marks else None)
    return [item.strip() for item in cell.split(separator) if item.strip()]


def has_sets(*columns: Column) -> bool:
    """Whether values of the last column are other values joined together."""
    values = {key for column in columns for key in column.values}
    listed = {key: _items(key, has_marks=True) for key in values}
    uses = Counter(item for items in listed.values() for item in set(items))
    bits = (
        all(re.fullmatch("[01]{3,}", key) for key in values) and "0" in min(values, default="")[:1]
    )
    sets = []
    for key, spelt in columns[-1].values.items():
        items, words = listed[key], re.split(r"\s*[ +/&#]\s*", key)
        bracketed = BRACKETED.fullmatch(key) and (len(items) > 1 or "'" in key)
        joined = len(items) > 1 and all(uses[item] > 1 for item in items)
        spaced = len(words) > 1 and (values.issuperset(words) or BITS.issuperset(words))
        if bracketed or joined or spaced or bits:
            sets.append(spelt)
    # A model that now and then gives two labels has only given invalid answers.
    return bool(sets) and (len(columns) == 1 or (columns[-1].positions(sets) != NONE).mean() > 0.2)


def items_recur(rows: list[list[str]]) -> bool:
    """Labels come again and again. Phrases, and the ids of documents, seldom do."""
    uses = Counter(item for items in rows for item in items)
    return uses.total() >= 2 * len(uses)


def guess_sets(truth: Column, prediction: Column) -> TaskGuess:
    true, predicted = items_of(truth), items_of(prediction)
    if all(re.fullmatch("[01]{3,}", cell) for cell in truth.cells):
        return TaskGuess(TASK, AS_LABELS, _places(len(truth.cells[0])))
    sizes, seen = set(map(len, true)), {whole(item) for items in true for item in items}
    if len(sizes) == 1 and min(sizes) > 1 and seen <= {*BITS, "true", "false"}:
        one_each = all(sum(whole(item) in ("1", "true") for item in items) == 1 for items in true)
        return TaskGuess(TASK, ONE_EACH if one_each else None, _places(min(sizes)))
    labels = [item for items in true for item in items]
    if prediction.mapping:
        labels += [key for cell in set(prediction.cells) if cell for key in json.loads(cell)]
    else:
        labels += [item for items in predicted for item in items]
    task = TaskGuess(TASK, labels=in_order(labels))
    are_numbers = all(re.fullmatch(r"[-+0-9.eE]+", label) for label in task.labels)
    if not is_listed(truth):
        has_marks = any(re.search("[|;,]", cell) for cell in (*truth.values, *prediction.values))
        if not has_marks or (len(sizes) == 1 and min(sizes) > 1):
            task.doubt = f"Only a comma, a semicolon, a bar or a space parts labels. {AS_LABELS} "
            task.doubt += "If they are texts, write text, and delete `labels`."
    elif are_numbers and not all(label.isdigit() for label in task.labels):
        task.labels = []
        task.doubt = "Then list the `labels`, in the order of any list that has a number for each."
    elif any(len(set(items)) < len(items) for items in true):
        task.doubt = "If they are a tag for each token, write spans, delete `labels`, and give the "
        task.doubt += "model `codes` for the truth and the prediction, as in {0: O, 1: B-PER}."
    elif not items_recur(true) or prediction.words & names.RANKED or _is_a_top_k(true, predicted):
        task.doubt = "If the predictions are in order of rank, write ranking, and delete `labels`."
    return task


def _is_a_top_k(true: list[list[str]], predicted: list[list[str]]) -> bool:
    sizes = set(map(len, predicted))
    return len(sizes) == 1 and min(sizes) > 1 and len(true) >= 10


def _places(count: int) -> list[str]:
    return [f"label_{place}" for place in range(count)]


def in_order(labels: list[str]) -> list[str]:
    """Each label once, in one spelling."""
    spellings = {folded(whole(label)): whole(label) for label in sorted(set(labels))}
    return sorted(spellings.values(), key=natural_key)


def guess_columns(columns: list[Column], truths: list[Column]) -> ModelGuess | None:
    """Predictions in a column for each label, against such truths, or against sets in a cell."""
    groups = _groups(columns)
    predicted = {
        pattern: group
        for pattern, group in groups.items()
        if _words(pattern) & (names.CHOICE | names.PROBABILITY | {"score", "scores"})
    }
    for group in predicted.values():
        true = {
            pattern: {label: other[label] for label in group}
            for pattern, other in groups.items()
            if _words(pattern) <= names.TRUTH | names.PADDING
            and group.keys() <= other.keys()
            and _are_flags([other[label] for label in group])
        }
        in_cells = [] if true else [truth for truth in truths if _has_sets_of(truth, group)]
        if not (true or in_cells) or not all(map(_is_a_share, group.values())):
            continue
        alike = [pattern for pattern, other in predicted.items() if other.keys() == group.keys()]
        used = [column for pattern in alike for column in groups[pattern].values()]
        used += [column for flags in true.values() for column in flags.values()] + in_cells
        task = TaskGuess(TASK, labels=list(group))
        for flags in true.values():
            if (np.sum([column.positions(["1"]) == 0 for column in flags.values()], 0) == 1).all():
                task.doubt = ONE_EACH
        fields = {"truth": one_of([*true, *in_cells], "truth"), "prediction": one_of(alike)}
        return of_task(task, fields, used)
    return None


def _groups(columns: list[Column]) -> dict[str, Group]:
    """By each pattern that fits several names, such as `p_{label}`."""
    groups: dict[str, Group] = defaultdict(dict)
    for column in columns:
        name = column.name
        groups["{label}"][name] = column
        for gap in re.finditer(r"[\W_]", name):
            groups[name[: gap.end()] + "{label}"][name[gap.end() :]] = column
            groups["{label}" + name[gap.start() :]][name[: gap.start()]] = column
    return {pattern: group for pattern, group in groups.items() if len(group) > 1}


def _words(pattern: str) -> set[str]:
    return words_in(pattern.replace("{label}", ""))


def _are_flags(columns: list[Column]) -> bool:
    """Columns that are all the same are one truth, saved once for each model."""
    if not all(column.is_discrete and column.values.keys() <= BITS for column in columns):
        return False
    return len({column.positions(["1"]).tobytes() for column in columns}) > 1


def _is_a_share(column: Column) -> bool:
    return column.is_proportion or (column.is_discrete and column.values.keys() <= BITS)


def _has_sets_of(truth: Column, group: Group) -> bool:
    if truth.numeric or truth.mapping or not (is_listed(truth) or has_sets(truth)):
        return False
    return {folded(item) for items in items_of(truth) for item in items} <= {*map(folded, group)}
