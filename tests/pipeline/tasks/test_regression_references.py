"""Regression and grades against scikit-learn, SciPy and NumPy. All simulated."""

from functools import partial
from math import comb

import numpy as np
import pytest
import simulated
from arrays import exactly, seen_value, weighed, weightings
from scipy import stats
from sklearn import metrics as sk

value = partial(seen_value, task="regression")
numbers = partial(simulated.answers, "regression")


def case(seed):
    """With ties and truths of 0, or far from 0, where squares would lose digits."""
    random = np.random.default_rng(seed)
    size, digits = random.integers(8, 80), seed % 3
    truth = random.normal(0, 2, size).round(digits) + 1e6 * (seed % 4 == 3)
    return truth, (truth + random.standard_t(3, size)).round(digits), random


@pytest.mark.parametrize("seed", range(12))
def test_errors_agree_with_scikit_learn(seed):
    truth, prediction, random = case(seed)
    references = {
        "mse": sk.mean_squared_error,
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "mape": sk.mean_absolute_percentage_error,
        "r2": sk.r2_score,
    }
    for weights in weightings(random, len(truth)):
        sample = weighed(numbers(truth, prediction), weights)
        for name, reference in references.items():
            assert value(name, sample) == exactly(
                reference(truth, prediction, sample_weight=weights)
            )
            assert value(name, sample, sample_weights="ignored") == exactly(
                reference(truth, prediction)
            )
        assert value("mean_error", sample) == exactly(
            np.average(prediction - truth, weights=weights)
        )
    assert value("max_error", numbers(truth, prediction)) == exactly(
        sk.max_error(truth, prediction)
    )


@pytest.mark.parametrize("seed", range(12))
def test_correlations_agree_with_scipy_and_whole_weights_repeat_rows(seed):
    truth, prediction, random = case(seed)
    references = {
        "pearson": stats.pearsonr,
        "spearman": stats.spearmanr,
        "kendall": stats.kendalltau,
    }
    times = random.integers(0, 4, len(truth))
    for weights, copies in (None, 1), (times, times), (times / 7, times):
        sample = weighed(numbers(truth, prediction), weights)
        pair = truth.repeat(copies), prediction.repeat(copies)
        for name, reference in references.items():
            assert value(name, sample) == exactly(reference(*pair).statistic)
        assert value("r2", sample, definition="correlation") == exactly(
            stats.pearsonr(*pair).statistic ** 2
        )


def test_a_missing_number_is_left_out_and_counted_as_lacking():
    sample = numbers([1, 2, 3, 4], [1.5, None, 2, 4])
    assert value("mae", sample) == exactly(0.5)
    assert simulated.bound("mae", task="regression").metric.needs.lacks(sample).sum() == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_constant_side_has_no_correlation_and_constant_truths_no_r2(seed):
    """scikit-learn makes that R² 0, or 1 for a perfect model."""
    random = np.random.default_rng(seed)
    same, varied = np.full(200, 0.1), random.normal(size=200)
    for weights in weightings(random, 200):
        for pair in (same, varied), (varied, same), (same, same):
            sample = weighed(numbers(*pair), weights)
            assert np.isnan(
                [value(name, sample) for name in ("pearson", "spearman", "kendall")]
            ).all()
            assert np.isnan(value("r2", sample)) == (pair[0] is same)


def test_rows_with_no_weight_cannot_make_a_side_vary():
    sample = weighed(numbers([0.1, 0.1, 5, 6, 7], [1, 2, 3, 4, 5]), [0.3, 0.7, 0, 0, 0])
    assert np.isnan(
        [value(name, sample) for name in ("r2", "pearson", "spearman", "kendall")]
    ).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_mean_grade_agrees_with_numpy(seed):
    random = np.random.default_rng(seed)
    scores = np.where(random.random((3, 30)) < 0.1, np.nan, random.integers(1, 11, (3, 30)))
    scores[0] = np.nan_to_num(scores[0], nan=5)
    graded = partial(seen_value, task="graded", graded_on=(1, 10))
    for weights in weightings(random, 30):
        sample = weighed(
            simulated.grades(scores, 10), None if weights is None else np.tile(weights, 3)
        )
        expected = np.average(np.nan_to_num(scores, nan=1).mean(0), weights=weights)
        assert graded("mean_score", sample) == exactly(expected)
        assert graded("mean_score", sample, scale=(-8, 10)) == exactly((expected - 5) * 2)
        assert graded("mean_graded_score", sample) == exactly(
            np.average(np.nanmean(scores, 0), weights=weights)
        )


def unbiased(runs, right, k):
    return 1 - comb(runs - right, k) / comb(runs, k)


@pytest.mark.parametrize("seed", range(6))
def test_pass_at_k_follows_each_estimator(seed):
    random = np.random.default_rng(seed)
    scores = (random.random((7, 25)) < random.beta(0.5, 0.7, 25)).astype(float)
    scores[random.random(scores.shape) < 0.1] = np.nan
    passes = scores == 1
    for weights in weightings(random, 25):
        sample = weighed(simulated.grades(scores), None if weights is None else np.tile(weights, 7))
        for k in 1, 3, 7:
            estimators = {
                "unbiased": [unbiased(7, right, k) for right in passes.sum(0)],
                "first": passes[:k].any(0),
                "independent": 1 - (1 - passes.mean(0)) ** k,
            }
            for estimator, chances in estimators.items():
                ours = seen_value("pass_at_k", sample, task="graded", k=k, estimator=estimator)
                assert ours == exactly(np.average(chances, weights=weights))


def test_pass_at_k_takes_thousands_of_runs():
    scores = np.arange(2000)[:, None] < [0, 1, 3]
    expected = np.mean([unbiased(2000, right, 1000) for right in (0, 1, 3)])
    assert seen_value("pass_at_k", simulated.grades(scores), task="graded", k=1000) == exactly(
        expected
    )


def test_pass_at_k_needs_k_runs_and_no_partial_credit():
    passes = partial(seen_value, "pass_at_k", task="graded")
    assert np.isnan(passes(simulated.grades([[0, 1], [1, 1]]), k=3))
    assert np.isnan(passes(simulated.grades([[0, 0.5], [1, 1]]), k=1))
