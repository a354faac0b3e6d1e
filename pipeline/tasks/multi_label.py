"""Any number of true labels for each unit, against a set or a probability for each label.

A set is stored as a JSON list in the order of `labels`, and probabilities as a JSON object.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from studylock.pipeline.metrics import probabilities
from studylock.pipeline.stats.counts import items_of, set_counts
from studylock.pipeline.stats.metric import SHARE, Metric, Needs, SparseCounts, of_mean
from studylock.pipeline.stats.rankings import Roc
from studylock.pipeline.stats.sample import Array, Sample, ratio
from studylock.pipeline.stats.weighted import Weighted
from studylock.pipeline.tasks import EVERY_ROW, GENERAL, metrics_in, of_several_labels
from studylock.specs.datasets import folded, whole
from studylock.specs.errors import suggest
from studylock.specs.scoring import Convention
from studylock.specs.tasks import Labelled, Structure, Task, Worst

THRESHOLD = ("threshold", "inclusive")
BRACKETED = re.compile(r"(?s)(?:set)?[\[({](.*)[\])}]")
CALLED = re.compile(r"(?s)[\w.]+\(\s*([\[{].*[\]}])(?:,\s*\w+=[^\[\]]*)?\)")
QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
Coded = tuple[list[int], list[int] | Array]
"""The true labels' positions, and the predicted ones' or else each label's probability."""


def _split(text: str, labels: Labelled) -> Any:
    """A cell of text: JSON, a list as Python or NumPy prints it, or labels with a separator."""
    if folded(text) in labels.spellings:
        return [text]
    with suppress(json.JSONDecodeError):
        if isinstance(value := json.loads(text, object_pairs_hook=_once), list | dict):
            return value
    if text.startswith("{") and (pairs := re.findall(r"'([^']*)': *([^,}]+)", text)):
        return _once([(label, whole(number.strip())) for label, number in pairs])
    if called := CALLED.fullmatch(text):
        text = called[1]
    if inside := BRACKETED.fullmatch(text):
        text = inside[1]
        unquoted = re.sub(r"np\.str_|[\s,()]", "", QUOTED.sub("", text))
        if not unquoted:
            return [single or double for single, double in QUOTED.findall(text)]
    if re.fullmatch("[01]+", text) and len(text) == len(labels.names):
        return list(text)
    separator = next((mark for mark in "|;," if mark in text), None)
    return [item.strip() for item in text.split(separator) if item.strip()]


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(numbers := dict(pairs)) < len(pairs):
        raise ValueError("has two numbers for one label")
    return numbers


def _number(value: Any) -> float | None:
    try:
        return float(WORDS.get(text := str(value).strip().lower(), text))
    except ValueError:
        return None


def _known(item: Any, labels: Labelled) -> str | None:
    return labels.spellings.get(folded(str(item))) or labels.spellings.get(whole(str(item)))


def _label(item: Any, labels: Labelled) -> str:
    if label := _known(item, labels):
        return label
    hint = suggest(str(item), labels.names)
    if str(item).isdigit():
        hint += ". If it is a position in `labels`, add `indexed`"
    raise ValueError(f"has the unknown label {item!r:.60}; {hint}")


def _is_a_number_for_each(items: list[Any], labels: Labelled) -> bool:
    numbers = list(map(_number, items))
    if len(items) != len(labels.names) or None in numbers:
        return False
    if not all(_known(item, labels) for item in items):
        return True
    is_a_set = len({_known(item, labels) for item in items}) == len(items)
    if is_a_set and set(numbers) == {0, 1}:
        raise ValueError("may be both labels, or a 0 or 1 for each. Give the labels other names")
    return not is_a_set


def _by_label(cell: Any, labels: Labelled) -> dict[str, float]:
    """Each label's number. A set gives only its own labels, each with a 1."""
    items = _split(cell.strip(), labels) if isinstance(cell, str) else cell
    if not isinstance(items, list | dict):
        items = [items]
    if isinstance(items, list):
        are_names = items is cell and all(
            isinstance(item, str) and item in labels.positions for item in items
        )
        if (are_names and len(set(items)) == len(items)) or not _is_a_number_for_each(
            items, labels
        ):
            return {_label(item, labels): 1 for item in items}
        items = dict(zip(labels.names, items, strict=True))
    pairs = []
    for name, value in items.items():
        if (number := _number(value)) is None or not 0 <= number <= 1:
            raise ValueError(f"has {value!r:.40} for {name}, and no number from 0 to 1")
        pairs.append((name if name in labels.positions else _label(name, labels), number))
    numbers = _once(pairs)
    if lacking := [name for name in labels.names if name not in numbers]:
        raise ValueError(f"has no number for the label {lacking[0]!r}")
    return numbers


def _store(cell: Any, labels: Labelled, is_truth: bool) -> str:
    numbers = _by_label(cell, labels)
    names = sorted(numbers, key=labels.positions.__getitem__)
    if set(numbers.values()) <= {0, 1}:
        return json.dumps([name for name in names if numbers[name]], ensure_ascii=False)
    if is_truth:
        raise ValueError("has probabilities, where a truth is a set, or a 0 or 1 for each label")
    return json.dumps({name: numbers[name] for name in names}, ensure_ascii=False)


@cache
def _coder(labels: tuple[str, ...]) -> Callable[[str, str], Coded]:
    code = {label: position for position, label in enumerate(labels)}

    def coded(truth: str, prediction: str) -> Coded:
        true, answer = [code[name] for name in json.loads(truth)], json.loads(prediction or "[]")
        given = [code[name] for name in answer]
        if isinstance(answer, list):
            return true, given
        chances = np.zeros(len(code))
        chances[given] = list(answer.values())
        return true, chances

    return coded


def _rows(sample: Sample) -> list[Coded]:
    return sample.of_each_row(_coder(tuple(sample.labels)))


def _counted(sample: Sample, threshold: float, inclusive: bool) -> SparseCounts:
    rows, passes = _rows(sample), np.greater_equal if inclusive else np.greater
    answers = [
        answer if isinstance(answer, list) else passes(answer, threshold).nonzero()[0].tolist()
        for _, answer in rows
    ]
    labels = len(sample.labels)
    return set_counts(items_of([true for true, _ in rows], labels), items_of(answers, labels))


def _label_counts(sample: Sample, convention: Convention, *_: int) -> SparseCounts:
    return sample.derived(_counted, convention.threshold, convention.inclusive)


def _of_each_unit(sample: Sample, convention: Convention) -> Array:
    """Three rows: each unit's hits, misses and false alarms."""
    counts = _label_counts(sample, convention)
    cells = counts.columns // len(sample.labels) * len(sample) + counts.rows
    return np.bincount(cells, minlength=3 * len(sample)).reshape(3, -1)


_mean = partial(
    of_mean, better="higher", limits=SHARE, needs=EVERY_ROW, conventions=(*GENERAL, *THRESHOLD)
)


@_mean(
    "units whose whole set is right / units",
    form="share",
    rests_on="units",
    title="Subset accuracy",
    aliases=("exact match", "exact match ratio", "emr", "acc"),
)
def accuracy(sample: Sample, convention: Convention) -> Any:
    return _of_each_unit(sample, convention)[1:].sum(0) == 0


@_mean("wrong labels / (units × labels)", better="lower", always=True, aliases=("hamming",))
def hamming_loss(sample: Sample, convention: Convention) -> Any:
    return _of_each_unit(sample, convention)[1:].sum(0) / len(sample.labels)


def _of_samples(name: str, misses: float, false_alarms: float) -> Metric:
    """Precision, recall and F1 differ only in how much each kind of error counts."""

    @_mean(
        f"the mean of each unit's {name}, where an undefined one is 0",
        conventions=(*GENERAL, *THRESHOLD, "zero_division"),
        always=True,
        title=f"Samples {name}",
        aliases=(f"sample {name}", f"{name} samples", f"example {name}", f"instance {name}"),
    )
    def metric(sample: Sample, convention: Convention) -> Array:
        hits, missed, false = _of_each_unit(sample, convention)
        of_nothing = 1 if convention.zero_division == "1" else 0
        return ratio(hits, hits + misses * missed + false_alarms * false, of_nothing)

    return metric


samples_f1 = _of_samples("F1", 0.5, 0.5)
samples_precision = _of_samples("precision", 0, 1)
samples_recall = _of_samples("recall", 1, 0)


def _with_probabilities(sample: Sample, _: Convention) -> Sample:
    has_any = any(prediction.startswith("{") for prediction in sample.prediction)
    return sample if has_any else sample.without_rows()


def _matrices(sample: Sample) -> tuple[Array, Array]:
    """The probabilities and the truths, with a column for each label."""
    shape = len(sample), len(sample.labels)
    scores, truths = np.zeros(shape), np.zeros(shape, bool)
    for row, (true, answer) in enumerate(_rows(sample)):
        truths[row, true] = True
        if isinstance(answer, list):
            scores[row, answer] = 1
        else:
            scores[row] = answer
    return scores, truths


def _area(metric: Metric, formula: str, curve: Any, *conventions: str) -> Metric:
    def weighted(sample: Sample, convention: Convention, *named: int) -> Weighted:
        scores, truths = (matrix[:, list(named) or ...] for matrix in sample.derived(_matrices))
        return probabilities.mean_area(curve(convention), scores, truths, convention)

    return replace(
        metric,
        formula=formula,
        weighted=weighted,
        needs=Needs(select=_with_probabilities, wants="probabilities"),
        conventions=("label", "average", "failures", *conventions),
        always=True,
    )


roc_auc = _area(probabilities.roc_auc, "the mean of each label's AUROC", lambda _: Roc)
average_precision = _area(
    probabilities.average_precision,
    "the mean of each label's area under the stepwise precision–recall curve",
    probabilities.precision_curve,
    "area",
)


def _merit(truth: str, prediction: str) -> float:
    answer = json.loads(prediction or "[]")
    if isinstance(answer, dict):
        answer = [name for name, chance in answer.items() if chance > 0.5]
    return -len(set(json.loads(truth)) ^ set(answer))


TASK = Task(
    fields={
        "truth": Structure(store=partial(_store, is_truth=True), empty=[]),
        "prediction": Structure(store=partial(_store, is_truth=False), empty=[]),
    },
    metrics=of_several_labels(_label_counts, *THRESHOLD) | metrics_in(globals()),
    headline=("micro_f1", "macro_f1", "accuracy"),
    merit=_merit,
    merit_in_words="A set is fixed if fewer of its labels are wrong, and broken if more are. "
    "Probabilities are cut at 0.5 for this.",
    labels_in=json.loads,
    worst=Worst(
        "The worst sets",
        "Label errors",
        is_loss=True,
        note="Each missed or spurious label is one error. Probabilities are cut at 0.5 for this.",
    ),
    sections=("multi_label",),
)
