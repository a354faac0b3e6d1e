"""The engine's short cuts, against scoring the rows that they stand for. All simulated."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import simulated
from arrays import exactly, sample_of, weighed
from simulated import bound

from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.intervals import intervals
from studylock.pipeline.stats.resampling import groups_for, sides_of
from studylock.pipeline.stats.score import estimate, over_units
from studylock.pipeline.stats.significance import permutation
from studylock.specs.scoring import Scoring

SIZE = 150
regression = partial(bound, task="regression")


def numbers(random, size=SIZE):
    truth = random.normal(0, 1, size).round(1)
    return simulated.answers("regression", truth, (truth + random.normal(0, 1, size)).round(1))


def choices(random, size=SIZE):
    truth = random.permutation(size) % 7 % 3
    vectors = random.multinomial(20, random.dirichlet(np.ones(3), size)) + 3 * np.eye(3)[truth]
    return sample_of(truth, vectors=vectors / 23)


CASES = {
    "spearman": (numbers, regression("spearman")),
    "kendall": (numbers, regression("kendall")),
    "r2": (numbers, regression("r2")),
    "pearson": (numbers, regression("pearson")),
    "trapezoids": (choices, bound("average_precision", 1, area="trapezoid")),
    "areas by support": (choices, bound("average_precision", average="weighted")),
    "pairs by support": (choices, bound("roc_auc", against="one", average="weighted")),
    "stacked roc": (choices, bound("roc_auc", average="micro")),
    "stacked trapezoids": (choices, bound("average_precision", average="micro", area="trapezoid")),
    "quadratic kappa": (choices, bound("kappa", weights="quadratic")),
    "macro-f1": (choices, bound("macro_f1")),
}
every_case = pytest.mark.parametrize(("name", "has_weights"), list(product(CASES, (False, True))))


def case(name, has_weights):
    random, (simulate, metric) = np.random.default_rng(1), CASES[name]
    sample = weighed(simulate(random), random.uniform(0.2, 2, SIZE) if has_weights else None)
    [side] = sides_of(Groups.of([sample]), [metric])
    return sample, metric, side


@every_case
def test_a_draw_gives_the_score_of_the_rows_drawn(name, has_weights):
    sample, metric, side = case(name, has_weights)
    draws = np.random.default_rng(2).integers(0, 3, (SIZE, 4))
    expected = [
        estimate(metric, sample.take(np.arange(SIZE).repeat(times))).estimate for times in draws.T
    ]
    assert list(side(draws.astype(float))[0]) == exactly(expected)


@every_case
def test_leaving_out_a_unit_gives_about_the_score_of_the_others(name, has_weights):
    _, metric, side = case(name, has_weights)
    [[whole, *left_out]], [true] = side.left_out(), side(1 - np.eye(SIZE))
    slack = 0.2 if metric.metric.weighted else 1e-9  # of the moves, for those that go by a slope
    assert np.linalg.norm(left_out - true) < slack * np.linalg.norm(true - whole)


@pytest.mark.parametrize("name", ["spearman", "kendall", "trapezoids"])
def test_an_influence_is_the_slope_of_the_score(name):
    sample, metric, side = case(name, has_weights=True)
    [up], [down] = (side(1 + step * np.eye(SIZE)) for step in (1e-4, -1e-4))
    slopes = metric.weighted(sample).influence() * sample.sample_weight
    assert slopes == pytest.approx((up - down) / 2e-4, abs=1e-8)


def test_the_spread_over_units_of_a_mean_is_that_of_its_values():
    random = np.random.default_rng(0)
    first, chosen = numbers(random), choices(random)
    second = first.with_columns(prediction=first.prediction + random.normal(0, 1, SIZE))
    errors = [abs(sample.prediction - sample.truth) for sample in (first, second)]
    passes = random.random((4, SIZE)) < random.random(SIZE)
    graded, any_of_4 = simulated.grades(passes), bound("pass_at_k", task="graded", k=4)
    for metric, samples, values in [
        (regression("mae"), [first], errors[0]),
        (regression("mae"), [first, second], errors[0] - errors[1]),
        (bound("accuracy"), [chosen], chosen.correct),
        (bound("mean_score", task="graded"), [graded], passes.mean(0)),
        (any_of_4, [any_of_4.metric.rows(graded, any_of_4.convention)], passes.any(0)),
    ]:
        assert over_units(metric, samples, "minus") == exactly((np.std(values, ddof=1), SIZE))


def swapped_p_value(score, size):
    """`score` takes which units come from the second side."""
    swaps = np.array(list(product((False, True), repeat=size)))
    scores = np.array(list(map(score, swaps)))
    gaps = abs(scores - scores[::-1])
    return np.mean(gaps >= gaps[0] - 1e-12)


@pytest.mark.parametrize("estimator", ["unbiased", "first"])
def test_a_permutation_test_of_pass_at_k_swaps_units_with_all_their_runs(estimator):
    random, metric = (
        np.random.default_rng(3),
        bound("pass_at_k", task="graded", k=2, estimator=estimator),
    )
    first, second = random.random((4, 7)) < 0.6, random.random((4, 7)) < 0.25

    def seen(passes):
        return metric.metric.rows(simulated.grades(passes), metric.convention)

    expected = swapped_p_value(
        lambda swap: estimate(metric, seen(np.where(swap, second, first))).estimate, 7
    )
    assert expected < 0.9
    assert permutation([seen(first), seen(second)], metric, Scoring()) == exactly(expected)


@pytest.mark.parametrize("name", ["rmse", "r2", "spearman", "kendall"])
def test_a_permutation_test_keeps_each_units_weight(name):
    random, metric = np.random.default_rng(4), regression(name)
    first = weighed(numbers(random, 7), random.uniform(0.2, 2, 7))
    second = first.with_columns(prediction=random.normal(0, 2, 7))

    def score(swap):
        mixed = np.where(swap, second.prediction, first.prediction)
        return estimate(metric, first.with_columns(prediction=mixed)).estimate

    assert permutation([first, second], metric, Scoring()) == exactly(swapped_p_value(score, 7))


def test_units_with_unlike_weights_do_not_share_a_cell():
    sample, metric, _ = case("macro-f1", has_weights=True)
    assert len(groups_for([sample], metric).sizes) == SIZE


def test_a_weighted_share_is_out_of_no_number_of_decisions():
    sample = sample_of([0, 0, 1, 1], [0, 1, 1, 1], labels=2)
    for metric, count in (bound("accuracy"), 4), (bound("recall", 0), 2):
        assert estimate(metric, sample).out_of == count
        assert estimate(metric, weighed(sample, [1, 3, 1, 1])).out_of is None


@pytest.mark.parametrize("name", ["rmse", "mae", "r2"])
def test_a_long_tailed_interval_holds_the_score_with_one_more_of_its_worst_error(name):
    """And on that side, it reaches further than on the other."""
    truth, metric = np.arange(50.0), regression(name)
    sample = simulated.answers("regression", truth, truth + np.append(np.ones(49), 9))
    [(low, high, *_)] = intervals([sample], [metric], Scoring())
    score, worse = (
        estimate(metric, rows).estimate
        for rows in (sample, sample.take(np.append(np.arange(50), 49)))
    )
    assert low < worse < high
    assert (high - score > score - low) == (metric.metric.better == "lower")
