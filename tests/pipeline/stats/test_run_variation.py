"""A difference's test and interval cover the luck of the runs. All simulated."""

import numpy as np
import pytest
import run_variation
from samples import append, broken, git, rows, start, write
from scipy import stats

import studylock
from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.run_variation import Variation

LUCK = run_variation.LUCK["6 points"]


def test_lucky_seeds_are_seldom_called_a_difference():
    assert max(run_variation.shares(0, (3, 3), LUCK, studies=2_000)) <= 0.07
    assert min(run_variation.shares(0, (3, 3), LUCK, treated_as="fixed", studies=100)) > 0.2


def test_a_real_difference_is_found():
    assert min(run_variation.shares(0, (5, 5), LUCK / 3, 0.5, studies=100)) > 0.8


def test_where_units_move_nothing_it_is_welchs_test():
    first, second = [0.80, 0.84, 0.91], [0.70, 0.71, 0.78]
    groups = Groups(np.array([10**9]), "unit", True, [])
    found = Variation.of(groups, [np.array([s, s]).T for s in (first, second)], same_runs=False)
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert found.p_value == pytest.approx(welch.pvalue)
    assert found.bounds(0.95) == pytest.approx(tuple(welch.confidence_interval()))
    paired = Variation.of(groups, [np.array([s, s]).T for s in (first, second)], same_runs=True)
    assert paired.p_value == pytest.approx(stats.ttest_rel(first, second).pvalue)


def seeds(more=""):
    """`new` is ten points better on average, and only through one of its three seeds."""
    random = np.random.default_rng(0)
    for model, accuracies in ("old", (0.7, 0.7, 0.7)), ("new", (0.7, 0.72, 0.98)):
        for seed, accuracy in enumerate(accuracies):
            lines = (f"{i},{i % 2},{(i + (random.random() > accuracy)) % 2}" for i in range(600))
            write(f"study/{model}{seed}.csv", "\n".join(["id,y,pred", *lines]))
    fields = "runs: 0..2, fields: {unit: id, truth: y, choice: pred}"
    write(
        "study/protocol.yaml",
        f"""
        format: 1
        title: Simulated
        datasets: {{d: {{labels: [0, 1]}}}}
        models:
          old: {{kind: log, path: "old{{run}}.csv", {fields}}}
          new: {{kind: log, path: "new{{run}}.csv", {fields}}}
        analyses:
          gain: {{kind: differences, status: confirmatory, pairs: [[new, old]], test: permutation}}
        rules:
          gain: {{kind: threshold, model: new, minus: {{model: old}}, metric: accuracy, bound: low, at_least: 0}}
          ratio: {{kind: threshold, model: new, over: {{model: old}}, metric: accuracy, bound: low, at_least: 1}}
        {more}
        """,
    )
    start()


GAIN = "SELECT low > 0, p_value < 0.05, status FROM differences WHERE metric = 'accuracy'"


@pytest.mark.parametrize("method", ["jackknife", "percentile"])
def test_one_lucky_seed_is_no_gain(method):
    seeds(f"scoring: {{intervals: {{method: {method}}}}}")
    assert rows("study", GAIN) == [(False, False, "confirmatory")]
    assert broken(studylock.audit("study")) == {("rules", "gain"), ("rules", "ratio")}


def test_fixing_the_runs_afterwards_is_post_hoc_and_loosens_the_rules():
    seeds()
    git("init", "--initial-branch", "main")
    git("add", ".")
    git("commit", "-m", "Results")
    append("study/protocol.yaml", "scoring: {runs: fixed}\n")
    studylock.amend("study", "Only these runs.")
    assert rows("study", GAIN) == [(True, True, "post_hoc")]
    assert rows(
        "study",
        "SELECT DISTINCT status FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'",
    ) == [("confirmatory",)]
    assert broken(studylock.audit("study", against="main")) == {("history", "rules_kept")}
