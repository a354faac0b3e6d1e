"""Entities against seqeval. All simulated."""

from functools import partial

import numpy as np
import pytest
import simulated
from arrays import exactly, repeated, seen_value, weighed
from seqeval import metrics as seqeval
from seqeval import scheme as schemes

value = partial(seen_value, task="spans")
TYPES = ["LOC", "ORG", "PER"]
PREFIXES = {"IOB2": "BIIB", "IOBES": "BIES", "BILOU": "BILU", "IOE2": "IIEE"}
"""Of an entity's first, middle and last tag, and of a lone one."""


def sentences(seed, scheme, size=30):
    """Tags slip to any other of the scheme, in truths too. Some answers are missing."""
    random, (first, middle, last, lone) = np.random.default_rng(seed), PREFIXES[scheme]
    shapes = [lone, first + last, first + middle + last]
    every = ["O", *(f"{prefix}-{name}" for prefix in PREFIXES[scheme] for name in TYPES)]

    def slipped(tags, rate):
        return np.where(
            random.random(len(tags)) < rate, random.choice(every, len(tags)), tags
        ).tolist()

    truths, predictions = [], []
    for _ in range(size):
        tags = []
        for name in random.choice([*TYPES, "O", "O"], random.integers(1, 6)):
            tags += (
                ["O"] if name == "O" else [f"{prefix}-{name}" for prefix in random.choice(shapes)]
            )
        truths.append(slipped(tags, 0.03))
        predictions.append(None if random.random() < 0.1 else slipped(tags, 0.25))
    return truths, predictions, random.integers(0, 3, size)


def check(truths, predictions, times, ours, theirs):
    filled = [given or ["O"] * len(true) for true, given in zip(truths, predictions, strict=True)]
    whole = simulated.answers("spans", truths, predictions, TYPES)
    for weights, copies in (None, [1] * len(truths)), (times, times):
        sample = weighed(whole, weights)
        report = seqeval.classification_report(
            repeated(truths, copies),
            repeated(filled, copies),
            output_dict=True,
            zero_division=0,
            **theirs,
        )
        for name, column in ("precision", "precision"), ("recall", "recall"), ("f1", "f1-score"):
            scores = {
                label: value(name, sample, place, **ours) for place, label in enumerate(TYPES)
            }
            scores["micro avg"] = value(f"micro_{name}", sample, **ours)
            scores["macro avg"] = value(f"macro_{name}", sample, classes="present", **ours)
            scores["weighted avg"] = value(f"macro_{name}", sample, classes="weighted", **ours)
            assert scores == exactly({row: cells[column] for row, cells in report.items()})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scheme", ["IOB2", "IOBES", "IOE2"])
def test_the_lenient_reading_is_seqevals_default(scheme, seed):
    check(*sentences(seed, scheme), {}, {})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scheme", PREFIXES)
def test_the_strict_reading_is_seqevals_for_the_scheme_of_the_truths(scheme, seed):
    check(
        *sentences(seed, scheme),
        {"scheme": "strict"},
        {"mode": "strict", "scheme": getattr(schemes, scheme)},
    )


def test_the_lenient_reading_takes_bilou_as_iobes():
    """seqeval's default knows no L and no U."""
    bilou, iobes = (
        simulated.answers("spans", *sentences(0, scheme)[:2], TYPES)
        for scheme in ("BILOU", "IOBES")
    )
    assert value("micro_f1", bilou) == value("micro_f1", iobes)


def test_token_accuracy_is_seqevals_and_a_missing_answer_has_no_right_tag():
    truths, predictions, times = sentences(0, "IOB2")
    filled = [
        given or ["none"] * len(true) for true, given in zip(truths, predictions, strict=True)
    ]
    sample = weighed(simulated.answers("spans", truths, predictions, TYPES), times)
    expected = seqeval.accuracy_score(repeated(truths, times), repeated(filled, times))
    assert value("token_accuracy", sample) == exactly(expected)


def test_precision_over_no_entity_is_undefined_unless_the_protocol_says_0():
    sample = simulated.answers("spans", [["B-LOC", "O"]], [["O", "O"]], TYPES)
    assert np.isnan(value("micro_precision", sample))
    assert value("micro_precision", sample, zero_division="0") == 0
