"""A sentence's tags, such as B-PER I-PER O. An entity is right if its type and its ends are.

Tags are stored with spaces between them. The metrics agree with seqeval, and so with conlleval.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from studylock.pipeline.stats.counts import items_of, set_counts
from studylock.pipeline.stats.metric import SHARE, SparseCounts, of_mean
from studylock.pipeline.stats.sample import Array, Sample
from studylock.pipeline.tasks import EVERY_ROW, GENERAL, of_several_labels
from studylock.specs.datasets import folded, whole
from studylock.specs.errors import suggest
from studylock.specs.scoring import Convention
from studylock.specs.tasks import Fields, Labelled, Structure, Task, Worst

TAG = re.compile(r"([BIESLU])(?:[-_](\S+))?", re.IGNORECASE)
AS_IOBES = {"L": "E", "U": "S"}
NO_TYPE = "_"
ANY = "BIES"


class Entity(NamedTuple):
    label: str
    start: int
    end: int


def _tag(written: Any, labels: Labelled) -> str:
    text = labels.spellings.get(whole(str(written)), str(written))
    if text in ("O", "o"):
        return "O"
    if not (parts := TAG.fullmatch(text)):
        hint = ". Say what each number stands for, under `codes`" if text.isdigit() else ""
        raise ValueError(f"has {text!r:.40}, which is no tag such as O, B-PER or I-PER{hint}")
    prefix, label = parts[1].upper(), parts[2] or NO_TYPE
    if labels.names and folded(label) not in labels.spellings:
        raise ValueError(f"has the unknown label {label!r:.40}; {suggest(label, labels.names)}")
    return f"{AS_IOBES.get(prefix, prefix)}-{labels.spellings.get(folded(label), label)}"


def _store(cell: Any, labels: Labelled) -> str:
    tags = re.findall(r"""[^\s,'"\[\]]+""", cell) if isinstance(cell, str) else cell
    if not (isinstance(tags, list) and tags):
        raise ValueError(f"should be a sentence's tags, found {cell!r:.60}")
    spelt = {text: _tag(text, labels) for text in dict.fromkeys(map(str, tags))}
    return " ".join(spelt[str(tag)] for tag in tags)


def _entities(tags: str, opening: str = ANY, closing: str = ANY) -> Iterator[Entity]:
    """Those whose first and last tags have one of these prefixes."""
    label, start, last, words = None, 0, "O", tags.split()
    for position, tag in enumerate([*words, "O"]):
        prefix = tag[0]
        if label and prefix in "IE" and last in "BI" and tag[2:] == label:
            last = prefix
            continue
        if label and words[start][0] in opening and last in closing:
            yield Entity(label, start, position)
        label, start, last = tag[2:], position, prefix


def _strict_ends(truths: Array) -> tuple[str, str]:
    """What must open and close an entity in the scheme of the truths: IOB2, IOBES or IOE2."""
    text = " " + " ".join(truths)
    if " E-" not in text and " S-" not in text:
        return "BS", ANY
    return "BS" if " B-" in text or " S-" in text else ANY, "ES"


def _both(truth: str, prediction: str, *ends: str) -> tuple[list[Entity], list[Entity]]:
    return list(_entities(truth, *ends)), list(_entities(prediction, *ends))


def _counted(sample: Sample, strict: bool) -> SparseCounts:
    code = {label: position for position, label in enumerate(sample.labels)}
    rows = sample.of_each_row(_both, *_strict_ends(sample.truth) if strict else ())
    places: dict[tuple[int, int], int] = {}

    def items(sentences: Iterable[list[Entity]]) -> SparseCounts:
        numbered = [
            [
                code[label] + len(code) * places.setdefault((start, end), len(places))
                for label, start, end in entities
            ]
            for entities in sentences
        ]
        return items_of(numbered, len(code))

    return set_counts(items(true for true, _ in rows), items(given for _, given in rows))


def _label_counts(sample: Sample, convention: Convention, *_: int) -> SparseCounts:
    return sample.derived(_counted, convention.scheme == "strict")


def _tokens(truth: str, prediction: str) -> tuple[int, int]:
    true = truth.split()
    return sum(map(str.__eq__, true, prediction.split())), len(true)


@of_mean(
    "tokens with the right tag / tokens",
    better="higher",
    limits=SHARE,
    needs=EVERY_ROW,
    conventions=GENERAL,
    rests_on="either",
    always=True,
    aliases=("token acc", "accuracy?"),
)
def token_accuracy(sample: Sample, _: Convention) -> tuple[Array, Array]:
    right, tokens = np.array(sample.of_each_row(_tokens)).T
    return right / tokens, tokens


def _as_long(fields: Fields) -> list[bool]:
    pairs = zip(fields["truth"], fields["prediction"], strict=True)
    return [truth.count(" ") == prediction.count(" ") for truth, prediction in pairs]


def _merit(truth: str, prediction: str) -> float:
    return -len(set(_entities(truth)) ^ set(_entities(prediction)))


def _in_words(tags: str) -> str:
    """Each entity's type, with its tokens' positions from 1."""
    return ", ".join(
        f"{label} {start + 1}–{end}" if end - start > 1 else f"{label} {end}"
        for label, start, end in _entities(tags)
    )


TAGS = Structure(store=_store, load=str.split, in_words=_in_words)
METRICS = of_several_labels(_label_counts, "scheme")
METRICS["micro_f1"] = replace(METRICS["micro_f1"], aliases=("entity f1", "span f1", "f1 micro"))
TASK = Task(
    fields={"truth": TAGS, "prediction": TAGS},
    checks={"has as many predicted tags as true ones": _as_long},
    metrics=METRICS | {"token_accuracy": token_accuracy},
    headline=("micro_f1", "macro_f1"),
    merit=_merit,
    merit_in_words="A sentence is fixed if it has fewer wrong entities, and broken if it has more.",
    labels_in=lambda tags: {tag[2:] for tag in tags.split() if tag != "O"},
    finds_labels=True,
    worst=Worst(
        "The worst sentences",
        "Entity errors",
        is_loss=True,
        note="Each missed or spurious entity is one error. Numbers are positions of tokens.",
    ),
    sections=("spans",),
)
