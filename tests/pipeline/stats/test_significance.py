"""Tests and textbook intervals, against SciPy and statsmodels."""

from unittest.mock import patch

import numpy as np
import permutation_level
import pytest
import simulated
from arrays import binary, cases
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from simulated import bound
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from studylock.pipeline.metrics.answers import with_choices
from studylock.pipeline.stats import significance, stated_intervals
from studylock.pipeline.stats.intervals import intervals
from studylock.specs.scoring import Scoring

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@given(cases())
def test_mcnemar_agrees_with_statsmodels(s):
    other = with_choices(s, s.argmax)
    table = sk.confusion_matrix(s.correct, other.correct, labels=[True, False])
    assert significance.mcnemar(s.correct, other.correct) == pytest.approx(
        mcnemar(table, exact=True).pvalue
    )


@given(st.lists(st.sampled_from([1e-9, 0.001, 0.02, 0.04, 0.5, 1]), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(p):
    with patch("gc.collect"):  # statsmodels calls it each time, and the tests' heap is large
        assert significance.holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert significance.holm([*p, None])[:-1] == significance.holm([*p, 1])[:-1]


@given(st.integers(0, 50), st.integers(0, 50), st.sampled_from([0.9, 0.95]))
def test_intervals_of_a_proportion_agree_with_statsmodels(hits, misses, level):
    size = max(hits + misses, 1)
    for ours, theirs in {"wilson": "wilson", "clopper_pearson": "beta", "normal": "normal"}.items():
        expected = proportion_confint(hits, size, 1 - level, theirs)
        assert stated_intervals.of_proportion(ours, hits / size, size, level) == pytest.approx(
            expected
        )


@given(st.integers(0, 1000))
def test_delong_follows_the_covariance_of_the_placements(seed):
    sides = binary(seed), binary(seed + 1)
    positive, wins = sides[0].truth == 1, []
    for scores in (each.vectors[:, 1] for each in sides):
        wins.append((np.sign(np.subtract.outer(scores[positive], scores[~positive])) + 1) / 2)
    areas = [sk.roc_auc_score(positive, each.vectors[:, 1]) for each in sides]
    covariance = sum(np.cov(np.mean(wins, axis)) / np.shape(wins)[3 - axis] for axis in (1, 2))
    z = (areas[0] - areas[1]) / np.sqrt(covariance @ [1, -1] @ [1, -1])
    area = bound("roc_auc")
    assert significance.delong(*map(area.weighted, sides)) == pytest.approx(
        2 * stats.norm.sf(abs(z))
    )
    low, high = stats.norm.interval(0.95, areas[0], np.sqrt(covariance[0, 0]))
    assert stated_intervals.of_delong(sides[:1], area, 0.95) == pytest.approx((low, min(high, 1)))


THEIRS = {
    "accuracy": lambda truth, choice, _: np.mean(truth == choice),
    "macro_f1": lambda truth, choice, _: sk.f1_score(truth, choice, labels=range(2), average="macro", zero_division=0),
    "roc_auc": lambda truth, _, p: sk.roc_auc_score(truth, p),
    "brier": lambda truth, _, p: 2 * np.mean((p - truth) ** 2),
}  # fmt: skip


@pytest.mark.parametrize("metric", THEIRS)
@pytest.mark.parametrize(("size", "runs"), [(1, 1), (4, 1), (3, 2)])
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_the_permutation_test_agrees_with_scipy(metric, size, runs, seed):
    random, cluster = np.random.default_rng(seed), np.arange(6 * size) // size
    truth = np.arange(6 * size) % 2
    p = random.random((2, runs, 6 * size)).round(1)
    p[0] = (p[0] + truth) / 2
    choices = np.where(random.random(p.shape) < 0.1, -1, p > 0.5)
    vectors = np.stack([1 - p, p], axis=-1)
    sides = [
        simulated.sample(truth, choices[side], 2, cluster if size > 1 else None, vectors[side])
        for side in (0, 1)
    ]

    def difference(*taken):
        units = np.arange(len(truth))
        first, second = (
            np.mean([THEIRS[metric](truth, *(x[t[cluster], r, units] for x in (choices, p))) for r in range(runs)])
            for t in (each.astype(int) for each in taken)
        )  # fmt: skip
        return round(first - second, 10)

    theirs = stats.permutation_test(
        (np.zeros(6), np.ones(6)), difference, permutation_type="samples"
    )
    ours = significance.permutation(sides, bound(metric), Scoring(runs="fixed"))
    assert ours == pytest.approx(theirs.pvalue)


def test_random_swaps_come_near_the_exact_test():
    random = np.random.default_rng(0)
    truth = random.integers(0, 5, 400)
    choices = (
        np.where(random.random(400) < skill, truth, (truth + 1) % 5) for skill in (0.8, 0.75)
    )
    sides = [simulated.sample(truth, [each], 5) for each in choices]
    ours = significance.permutation(sides, bound("accuracy"), Scoring(runs="fixed"))
    assert ours == pytest.approx(significance.mcnemar(sides[0].correct, sides[1].correct), abs=0.01)


@pytest.mark.parametrize("name", ["200 units, 5 runs against 1", "30 subjects, 5 runs each"])
def test_the_permutation_test_holds_its_level_where_counting_each_row_does_not(name):
    setting = permutation_level.SETTINGS[name]
    assert 0.005 < permutation_level.level(0, setting, "accuracy", studies=300) < 0.08
    assert (
        0.005
        < permutation_level.level(0, setting, "macro_f1", significance.of_jackknife, 300)
        < 0.08
    )
    assert permutation_level.level(0, setting, None, studies=300) > 0.15


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "roc_auc", "nll"])
@pytest.mark.parametrize("terms", [{}, {"bootstrap": {"replicates": 100}}])
@pytest.mark.parametrize("subjects", [None, 10])
def test_repeating_a_run_narrows_no_interval_and_lowers_no_p_value(metric, terms, subjects):
    cluster = subjects and np.arange(60) % subjects

    def found(runs, kind):
        scoring = Scoring.model_validate(terms | {"runs": kind})
        sides = [
            simulated.sample(s.truth, [s.choice] * runs, 2, cluster, [s.vectors] * runs)
            for s in (binary(0), binary(1))
        ]
        spans = [intervals(each, [bound(metric)], scoring)[0][:2] for each in (sides, sides[:1])]
        return [
            *spans[0],
            *spans[1],
            significance.permutation(sides, bound(metric), scoring),
        ]

    once = found(1, "random")
    assert found(4, "fixed") == pytest.approx(once)
    widening = (np.array(found(4, "random")) - once) * [-1, 1, -1, 1, 1]
    assert widening.min() > -1e-6


def test_the_default_interval_of_an_area_is_about_delongs():
    s, area = binary(0, 600), bound("roc_auc")
    [ours] = intervals([s], [area], Scoring())
    assert ours[:2] == pytest.approx(stated_intervals.of_delong([s], area, 0.95), abs=0.004)


def test_the_leeway_holds_the_bounds_of_scipys_bootstrap():
    s = binary(0, 200)
    found = stated_intervals.of_other_draws([s], bound("brier"), "minus", 200, 0.95)
    losses = 2 * (s.vectors[:, 1] - s.truth) ** 2
    for seed in range(200):
        theirs = stats.bootstrap((losses,), np.mean, n_resamples=200, method="percentile", rng=seed)
        for end, (least, most) in zip(theirs.confidence_interval, found.leeway, strict=True):
            assert least <= end <= most < least + 0.6 * (found.high - found.low)
