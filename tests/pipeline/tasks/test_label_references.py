"""Sets of labels, and classification under weights, against scikit-learn. All simulated."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import simulated
from arrays import exactly, sample_of, seen_value, weighed, weightings
from sklearn import metrics as sk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
value = partial(seen_value, task="multi_label")
LABELS = ["0", "1", "2", "3"]
NAMES = ("precision", "recall", "f1")


def sets(seed, size=40):
    """With ties, empty sets, and missing answers, which scikit-learn is given as empty ones."""
    random = np.random.default_rng(seed)
    has = random.random((size, 4)) < [0.5, 0.3, 0.3, 0.25]
    chances = np.clip(random.normal(0.3 + 0.3 * has, 0.25), 0.1, 0.9).round(1)
    missing = random.random(size) < 0.1
    chances[missing] = 0
    return has, chances, missing, random


def sample_of_sets(has, given, missing):
    cells = [
        [dict(zip(LABELS, row.tolist(), strict=True)) for row in matrix] for matrix in (has, given)
    ]
    predictions = [None if lacks else cell for cell, lacks in zip(cells[1], missing, strict=True)]
    return simulated.answers("multi_label", cells[0], predictions, LABELS)


def trapezoids(truth, scores, sample_weight=None):
    precision, recall, _ = sk.precision_recall_curve(truth, scores, sample_weight=sample_weight)
    return sk.auc(recall, precision)


@pytest.mark.parametrize("seed", range(6))
def test_sets_agree_with_scikit_learn(seed):
    has, chances, missing, random = sets(seed)
    has[:, 3] &= seed % 3 > 0  # a label that no unit has, and that may not be chosen either
    chances[:, 3] *= seed > 0
    cut, given = [
        ({}, chances > 0.5),
        ({"threshold": 0.3}, chances > 0.3),
        ({"inclusive": True}, chances >= 0.5),
    ][seed % 3]
    whole = sample_of_sets(has, chances if cut or seed else given, missing)
    for weights, zero in zip(weightings(random, len(has)), (seed % 2, 1 - seed % 2), strict=True):
        sample = weighed(whole, weights)
        ours = partial(value, sample=sample, zero_division=str(zero), **cut)
        theirs = partial(
            sk.precision_recall_fscore_support,
            has,
            given,
            sample_weight=weights,
            zero_division=zero,
        )
        for mean in "micro", "macro", "samples":
            assert [ours(f"{mean}_{name}") for name in NAMES] == exactly(theirs(average=mean)[:3])
        for mean in "micro", "macro":
            expected = theirs(average=mean, labels=[1, 3])[:3]
            assert [ours(f"{mean}_{name}", label=["1", "3"]) for name in NAMES] == exactly(expected)
        for classes, options in {
            "weighted": {"average": "weighted"},
            "truth": {"average": "macro", "labels": np.flatnonzero(has.any(0))},
            "present": {"average": "macro", "labels": np.flatnonzero((has | given).any(0))},
        }.items():
            assert [ours(f"macro_{name}", classes=classes) for name in NAMES] == exactly(
                theirs(**options)[:3]
            )
        for name, expected in zip(NAMES, theirs(), strict=False):
            of_each = [
                value(name, sample, label, zero_division=str(zero), **cut) for label in range(4)
            ]
            assert of_each == exactly(list(expected))
        assert ours("accuracy") == exactly(sk.accuracy_score(has, given, sample_weight=weights))
        assert ours("hamming_loss") == exactly(sk.hamming_loss(has, given, sample_weight=weights))
    expected = sk.f1_score(has[~missing], given[~missing], average="micro")
    assert value("micro_f1", whole, failures="dropped", **cut) == exactly(expected)


def check_areas(score, has, chances, weights):
    """`has` and `chances` have a column for each label."""
    for average in "macro", "micro", "weighted":
        options = {"average": average, "sample_weight": weights}
        assert score("roc_auc", average=average) == exactly(
            sk.roc_auc_score(has, chances, **options)
        )
        expected = sk.average_precision_score(has, chances, **options)
        assert score("average_precision", average=average) == exactly(expected)
    areas = [trapezoids(*pair, weights) for pair in zip(has.T, chances.T, strict=True)]
    stacked = None if weights is None else weights.repeat(has.shape[1])
    expected = {
        "macro": np.mean(areas),
        "weighted": np.average(areas, weights=np.average(has, 0, weights)),
        "micro": trapezoids(has.ravel(), chances.ravel(), stacked),
    }
    assert {
        mean: score("average_precision", area="trapezoid", average=mean) for mean in expected
    } == exactly(expected)
    expected = sk.roc_auc_score(
        has[:, 1:3], chances[:, 1:3], average="weighted", sample_weight=weights
    )
    assert score("roc_auc", average="weighted", label=["1", "2"]) == exactly(expected)


@pytest.mark.parametrize("seed", range(3))
def test_areas_of_sets_agree_with_scikit_learn(seed):
    has, chances, missing, random = sets(seed)
    for weights in weightings(random, len(has)):
        sample = weighed(sample_of_sets(has, chances, missing), weights)
        check_areas(partial(value, sample=sample), has, chances, weights)


def test_a_label_that_no_unit_has_leaves_a_macro_area_undefined():
    """scikit-learn counts its average precision as 0, with a warning."""
    has, chances, missing, _ = sets(0)
    has[:, 3] = False
    sample = sample_of_sets(has, chances, missing)
    assert np.isnan([value("average_precision", sample), value("roc_auc", sample)]).all()
    expected = sk.average_precision_score(has, chances, average="weighted")
    assert value("average_precision", sample, average="weighted") == exactly(expected)


def test_plain_sets_have_no_area():
    has, chances, missing, _ = sets(0)
    assert np.isnan(value("roc_auc", sample_of_sets(has, chances > 0.5, missing)))


def choices(seed, size=60):
    random = np.random.default_rng(seed)
    truth = random.permutation(size) % 7 % 4
    vectors = random.multinomial(16, random.dirichlet(np.ones(4), size)) + 1
    choice = np.where(random.random(size) < 0.5, truth, random.integers(-1, 4, size))
    return sample_of(truth, choice, vectors / 20), random


@pytest.mark.parametrize("seed", range(4))
def test_choices_agree_with_scikit_learn_under_weights(seed):
    whole, random = choices(seed)
    for weights in weightings(random, len(whole)):
        sample, pair = weighed(whole, weights), (whole.truth, whole.choice)
        for name, reference in {
            "accuracy": sk.accuracy_score,
            "balanced_accuracy": sk.balanced_accuracy_score,
            "mcc": sk.matthews_corrcoef,
            "kappa": sk.cohen_kappa_score,
        }.items():
            assert seen_value(name, sample) == exactly(reference(*pair, sample_weight=weights))
        theirs = partial(
            sk.precision_recall_fscore_support, *pair, sample_weight=weights, zero_division=0
        )
        for mean, labels in product(("micro", "macro"), (LABELS, LABELS[1:])):
            ours = [seen_value(f"{mean}_{name}", sample, label=labels) for name in NAMES]
            assert ours == exactly(theirs(average=mean, labels=list(map(int, labels)))[:3])
        ours = [seen_value(name, sample, 2) for name in NAMES]
        assert ours == exactly(theirs(average="macro", labels=[2])[:3])
        answered = sample.take(sample.answered)
        for costs in "linear", "quadratic":
            kept = None if weights is None else answered.sample_weight
            expected = sk.cohen_kappa_score(
                answered.truth, answered.choice, weights=costs, sample_weight=kept
            )
            assert seen_value("kappa", sample, weights=costs, failures="dropped") == exactly(
                expected
            )


def test_weighted_kappa_goes_by_every_frozen_label_and_no_answer_costs_the_most():
    """Without `labels`, scikit-learn closes the gap that an absent label leaves."""
    truth, choice = [0, 1, 3, 3, 0, 1], [1, 1, 3, 0, 0, 3]
    expected = sk.cohen_kappa_score(truth, choice, labels=range(4), weights="quadratic")
    assert seen_value("kappa", sample_of(truth, choice, labels=4), weights="quadratic") == exactly(
        expected
    )
    # One error of cost 2 in 3 rows, where chance gives the costs 3, 2 and 6 to the three answers.
    sample = sample_of([0, 1, 2], [0, 1, -1], labels=3)
    assert seen_value("kappa", sample, weights="linear") == exactly(1 - 2 * 3 / (3 + 2 + 6))


@pytest.mark.parametrize("seed", range(3))
def test_probabilities_agree_with_scikit_learn_under_weights(seed):
    whole, random = choices(seed)
    pair = whole.truth, whole.vectors
    for weights in weightings(random, len(whole)):
        ours = partial(seen_value, sample=weighed(whole, weights))
        check_areas(ours, np.eye(4, dtype=bool)[whole.truth], whole.vectors, weights)
        assert ours("nll") == exactly(sk.log_loss(*pair, sample_weight=weights))
        assert ours("brier") == exactly(sk.brier_score_loss(*pair, sample_weight=weights))
        assert ours("top_k_accuracy", k=2) == exactly(
            sk.top_k_accuracy_score(*pair, k=2, sample_weight=weights)
        )
    times = random.integers(0, 3, len(whole))  # one against one, scikit-learn takes no weights
    for average in "macro", "weighted":
        expected = sk.roc_auc_score(
            *(part.repeat(times, 0) for part in pair), multi_class="ovo", average=average
        )
        assert seen_value(
            "roc_auc", weighed(whole, times), against="one", average=average
        ) == exactly(expected)
