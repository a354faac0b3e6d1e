import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from arrays import sample_of
from hypothesis import given
from hypothesis import strategies as st
from samples import append, broken, rows, small_study
from scipy import stats
from simulated import bound

import studylock
from studylock.pipeline.stats import bootstrap
from studylock.pipeline.stats.intervals import intervals
from studylock.pipeline.stats.score import estimate
from studylock.specs.scoring import Bootstrap, Scoring
from studylock.specs.tasks import known_metrics

PERCENTILE = {"bootstrap": {"replicates": 200}}


def statistic(name):
    return bound(name, *[0] * known_metrics()[name].labels)


def interval(metric, *samples, **terms):
    scoring = Scoring.model_validate(terms)
    return intervals(
        samples, [replace(statistic(metric), convention=scoring.convention(metric))], scoring
    )[0]


@pytest.mark.parametrize("right", [400, 320, 3])
def test_independent_units_get_about_wilsons_interval(right):
    sample = sample_of(np.zeros(400, int), np.arange(400) >= right, labels=2)
    wilson = stats.binomtest(right, 400).proportion_ci(method="wilson")
    assert interval("accuracy", sample)[:2] == pytest.approx(tuple(wilson), abs=3e-4)


def test_subjects_that_differ_widen_the_interval_to_about_students():
    accuracies = np.linspace(0.3, 0.7, 21)
    wrong = np.concatenate([np.arange(100) >= round(100 * each) for each in accuracies])
    sample = sample_of(np.zeros(2100, int), wrong, cluster=np.arange(2100) // 100, labels=2)
    student = stats.ttest_1samp(accuracies, 0).confidence_interval()
    assert interval("accuracy", sample)[:2] == pytest.approx(tuple(student), abs=2e-3)


@given(
    st.integers(0, 10**6),
    st.sampled_from([name for name, metric in known_metrics().items() if metric.counts_labels]),
    st.sampled_from([None, 2, 7]),
    st.sampled_from([0, 0.5, 1]),
    st.booleans(),
)
def test_a_default_interval_holds_its_estimate_and_has_width(seed, metric, subjects, skill, paired):
    random = np.random.default_rng(seed)
    truth, cluster = random.integers(0, 3, 60), subjects and np.arange(60) % subjects
    choices = [
        np.where(random.random(60) < skill, truth, (truth + 1) % 3) for _ in range(1 + paired)
    ]
    samples = [sample_of(truth, each, cluster=cluster, labels=3) for each in choices]
    values = [estimate(statistic(metric), sample).estimate for sample in samples]
    low, high, problem, _ = interval(metric, *samples)
    assert low <= values[0] - sum(values[1:]) <= high
    assert high - low > 0.01
    assert bool(problem) == (subjects == 2)


def test_five_units_a_label_bias_macro_f1_so_its_interval_is_withheld():
    truth = np.arange(5000) // 5
    sample = sample_of(truth, np.where(np.arange(5000) % 5, truth, truth // 2), labels=1000)
    assert interval("macro_f1", sample)[:3] == (
        None,
        None,
        "is withheld: with about 5 units a label, the estimate itself is biased",
    )
    assert interval("accuracy", sample).problem is None
    assert interval("macro_f1", sample, **PERCENTILE).problem == "excludes its estimate"


def test_a_label_with_no_unit_withholds_a_mean_over_all_labels():
    sample = sample_of(np.arange(100) % 2, np.arange(100) % 2, labels=3)
    assert "a label with no unit" in interval("macro_f1", sample).problem
    assert interval("macro_f1", sample, macro_f1={"classes": "present"}).problem is None


def test_a_perfect_model_with_one_label_for_each_subject():
    truth = np.arange(100) // 10
    sample = sample_of(truth, truth, cluster=truth, labels=10)
    why = "is withheld: it rests on one subject (the others alone give no score)"
    assert interval("macro_f1", sample)[:3] == (None, None, why)
    assert "only 1 subject" in interval("macro_f1", sample, **PERCENTILE).problem
    assert interval("accuracy", sample, **PERCENTILE)[:3] == (1, 1, "has no width")


def test_a_labels_recall_rests_on_the_subjects_that_have_it():
    truth = (np.arange(100) >= 30).astype(int)
    sample = sample_of(truth, np.arange(100) % 2, cluster=np.arange(100) // 10, labels=2)
    assert "only 3 subjects" in interval("recall", sample).problem
    assert "only 3 subjects" in interval("balanced_accuracy", sample).problem


def test_where_whole_subjects_are_right_or_wrong_a_difference_could_be_a_whole_one():
    sample = sample_of(
        np.zeros(2000, int), np.arange(2000) < 400, cluster=np.arange(2000) // 200, labels=2
    )
    assert interval("accuracy", sample, sample).low < -0.1


def test_the_draws_of_units_do_not_depend_on_numpys_release():
    sizes = np.arange(1, 10) ** 2 * 70
    drawn = np.concatenate(list(bootstrap._cell_draws(sizes, Bootstrap(), 1000)), axis=1)
    assert hashlib.sha256(drawn.astype("<i8").tobytes()).hexdigest()[:16] == "a306f03f68b74c56"


BOUND = "{kind: threshold, metric: accuracy, bound: low, at_least: %s}"


@pytest.mark.parametrize("scoring", ["{}", "{bootstrap: {replicates: 100}}"])
@pytest.mark.parametrize("size", [4, 40])
def test_a_perfect_score_does_not_prove_perfection(size, scoring):
    study = small_study(
        {"truth": "ab" * (size // 2), "m": "ab" * (size // 2)},
        scoring=scoring,
        rules=f"{{r: {BOUND % 0.999}}}",
    )
    assert broken(studylock.audit(study)) == {("rules", "r")}


@pytest.mark.parametrize(
    "rule",
    [
        "{kind: threshold, model: m, minus: {model: n}, metric: accuracy, bound: high, at_least: -0.9}",
        "{kind: sql, query: FROM differences WHERE high < -1}",
        "{kind: expectation, view: differences, expectation: expect_column_values_to_be_between, "
        "arguments: {column: high, min_value: -1}}",
    ],
)
@pytest.mark.parametrize("subjects", [3, 5])
def test_too_few_subjects_satisfy_no_rule(rule, subjects):
    columns = {"truth": "ab" * 15, "m": "ab" * 14 + "ba", "n": "ab" * 15}
    study = small_study(
        columns | {"subject": [i % subjects for i in range(30)]},
        analyses="{d: {kind: differences, status: confirmatory, pairs: [[m, n]]}}",
        rules=f"{{r: {rule}}}",
    )
    audit = studylock.audit(study)
    assert broken(audit) == ({("rules", "r")} if subjects == 3 else set())
    assert subjects == 5 or "threshold" not in rule or "only 3 subjects" in str(audit.findings)


def test_an_unreliable_interval_is_marked_wherever_it_shows():
    study = small_study({"truth": "ab" * 10, "m": "ab" * 10}, scoring="{bootstrap: {seed: 1}}")
    append(study / "claims.yaml", "claims: [{id: a, metric: accuracy, printed: '1.0 [1.0, 1.0]'}]")
    audit = studylock.audit(study, out="out")
    assert "a: its interval has no width." in [each.message for each in audit.findings]
    assert rows(study, "SELECT DISTINCT interval_problem FROM scores WHERE low = 1") == [
        ("has no width",)
    ]
    for name in "report.html", "report.md", "tables/recognition.tex", "tables/own-claims.csv":
        assert "has no width" in Path("out", name).read_text(encoding="utf-8")
    assert "unreliable" in Path("out/figures/scores-d-accuracy.svg").read_text()
    assert json.loads(Path("out/values.json").read_text())["a"]["interval_problem"]


def test_the_level_is_the_protocols(log):
    query = "SELECT high - low FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    [(before,)] = rows(log, query)
    append(log / "protocol.yaml", "scoring: {intervals: {level: 0.5}}\n")
    studylock.amend(log, "Narrower.")
    assert rows(log, query)[0][0] < before / 2
