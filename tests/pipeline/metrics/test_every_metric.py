"""What every metric must do. A new one is tested here as soon as a task lists it. All simulated."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import simulated
from arrays import exactly, weighed
from samples import REPOSITORY
from scipy import stats
from task_samples import EMOTIONS, task_rows

from studylock.pipeline.metrics import costs
from studylock.pipeline.metrics.answers import with_choices
from studylock.pipeline.metrics.probabilities import with_vectors
from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.intervals import intervals
from studylock.pipeline.stats.metric import BoundMetric, Metric
from studylock.pipeline.stats.resampling import sides_of
from studylock.pipeline.stats.sample import Sample
from studylock.pipeline.stats.score import estimate, estimate_of_two
from studylock.pipeline.stats.significance import permutation
from studylock.specs.scoring import Bootstrap, Scoring
from studylock.specs.tasks import bare, known_metrics, task_named

TASKS = ["regression", "graded", "multi_label", "spans", "text", "ranking"]
LABELS = {"multi_label": EMOTIONS, "spans": ["LOC", "ORG", "PER"]}
METRICS = known_metrics() | {
    f"{task}.{name}": metric for task in TASKS for name, metric in task_named(task).metrics.items()
}
"""Classification's go by their bare names."""
OF_SAMPLES = [name for name, m in METRICS.items() if not m.of_dataset and name != "p_value"]
RESAMPLED = [name for name, m in METRICS.items() if m.has_interval and not m.spans_runs]
PARAMETERS = {"k": 2, "min_confidence": 0.45, "risk": 0.3}
SIZE, SUBJECTS = 120, 8
MEMO = {}


def task_of(name):
    return name.rpartition(".")[0] or "classification"


def decisions(name, seed, skill=0.6, runs=1):
    """Of the metric's task. The truths are the same for every seed."""
    return _decisions(task_of(name), seed, skill, runs)


@cache
def _decisions(task, seed, skill, runs):
    if task == "classification":
        return choices(seed, skill, runs)
    if task == "graded":
        sample = simulated.grades(
            np.random.default_rng(seed).random((runs, SIZE)) < 0.1 + 0.8 * skill
        )
        return replace(sample, subjects=list(map(str, range(SUBJECTS)))).with_columns(
            cluster=sample.units * SUBJECTS // SIZE
        )
    rows = [
        row
        for run in range(runs)
        for row in task_rows(task, 0.7 * (1 - skill), SIZE, 10 * seed + run)
    ]
    predictions = [
        None if place % 41 == seed and task != "regression" else row["prediction"]
        for place, row in enumerate(rows)
    ]
    sample = simulated.answers(
        task, [row["truth"] for row in rows], predictions, LABELS.get(task, ())
    )
    run, units = np.divmod(sample.row, SIZE)
    names = {"subjects": list(map(str, range(SUBJECTS))), "runs": list(map(str, range(runs)))}
    return replace(sample, **names, memo=MEMO).with_columns(
        run=run, units=units, cluster=units * SUBJECTS // SIZE
    )


def choices(seed, skill, runs):
    """With every column that a metric of classification reads."""
    random, truth = np.random.default_rng(seed), np.arange(SIZE) % 3
    vectors = random.dirichlet(np.ones(3), (runs, SIZE))
    knows = random.random((runs, SIZE, 1)) < skill
    vectors = np.where(knows, 0.4 * vectors + 0.6 * np.eye(3)[truth], vectors)
    choices = np.where(random.random((runs, SIZE)) < 0.05, -1, vectors.argmax(-1))
    sample = simulated.sample(truth, choices, 3, np.arange(SIZE) * SUBJECTS // SIZE, vectors)
    return sample.with_columns(
        score=0.9 * sample.correct + 0.1 * random.random(len(sample)),
        explained_by_rounding=np.zeros(len(sample), bool),
        **{column: random.random(len(sample)) for column in costs.COLUMNS},
    )


@cache
def bound(name):
    metric = METRICS[name]
    given = {key: value for key, value in PARAMETERS.items() if key in metric.conventions}
    return simulated.bound(name.split(".")[-1], *range(metric.labels), task=task_of(name), **given)


def value(name, sample, other=None):
    metric = bound(name)
    seen = metric.metric.rows(sample, metric.convention)
    if metric.metric.compares:
        return estimate_of_two(
            metric, seen, other or decisions(name, 9, runs=len(sample.each_run))
        ).estimate
    return estimate(metric, seen).estimate


@pytest.mark.parametrize("name", OF_SAMPLES)
def test_it_is_defined_and_within_its_limits(name):
    low, high = METRICS[name].limits
    for seed, skill in enumerate([0, 0.5, 0.9]):
        assert low <= value(name, decisions(name, seed, skill, runs=2)) <= high


@pytest.mark.parametrize("name", OF_SAMPLES)
def test_the_order_of_rows_moves_no_last_digit(name):
    sample, other = decisions(name, 0, runs=2), decisions(name, 1, runs=2)
    order = np.random.default_rng(0).permutation(len(sample))
    assert value(name, sample.take(order), other.take(order)) == value(name, sample, other)


@pytest.mark.parametrize("name", OF_SAMPLES)
def test_it_leaves_its_sample_as_it_was(name):
    sample = decisions(name, 0, runs=2)
    before = {key: column.copy() for key, column in sample.columns.items()}
    value(name, sample)
    np.testing.assert_equal(dict(sample.columns), before)


def perfected(sample, task):
    if task.has_choices:
        perfect = with_choices(with_vectors(sample, np.eye(3)[sample.truth]), sample.truth)
        return perfect.with_columns(score=np.ones(len(sample)))
    predictions = sample.truth
    if task is task_named("text"):
        predictions = np.array([json.loads(truth)[0] for truth in sample.truth], object)
    if task is task_named("multi_label"):
        chances = [{label: 0.9 * (label in truth) for label in EMOTIONS} for truth in sample.truth]
        predictions = np.array(list(map(json.dumps, chances)), object)
    return sample.with_columns(prediction=predictions, answered=np.ones(len(sample), bool))


@pytest.mark.parametrize("name", OF_SAMPLES)
def test_a_perfect_model_is_no_worse_by_its_direction(name):
    poor, metric = decisions(name, 0, skill=0, runs=2), METRICS[name]
    perfect = perfected(poor, task_named(task_of(name)))
    gain = value(name, perfect, poor) - value(name, poor, decisions(name, 1, skill=0, runs=2))
    if np.isnan(gain):  # with no error, there is none to rank or to take a share of
        assert name in ("confidence_auroc", "pair_error_share")
    else:
        assert {"higher": gain >= 0, "lower": gain <= 0, "neither": True}[metric.better]


@pytest.mark.parametrize("name", [name for name in OF_SAMPLES if not METRICS[name].spans_runs])
def test_it_is_the_mean_of_its_runs(name):
    sample, other = decisions(name, 0, runs=3), decisions(name, 1, runs=3)
    values = [value(name, *runs) for runs in zip(sample.each_run, other.each_run, strict=True)]
    assert value(name, sample, other) == pytest.approx(np.mean(values))


@pytest.mark.parametrize("name", RESAMPLED)
def test_a_weight_of_2_repeats_a_subject_and_a_weight_of_0_drops_it(name):
    sample, weights = decisions(name, 0), np.array([2, 0, 1, 3, 1, 0, 1, 1])
    drawn = [np.flatnonzero(sample.cluster == s) for s in np.arange(SUBJECTS).repeat(weights)]
    clusters = np.arange(len(drawn)).repeat([len(rows) for rows in drawn])
    resampled = sample.take(np.concatenate(drawn)).with_columns(cluster=clusters)
    [side] = sides_of(Groups.of([sample]), [bound(name)])
    assert side(weights[:, None].astype(float))[0, 0] == pytest.approx(value(name, resampled))


@pytest.mark.parametrize("name", [name for name in METRICS if METRICS[name].has_interval])
def test_a_sample_weight_of_2_repeats_a_unit_and_a_weight_of_0_drops_it(name):
    sample, times = decisions(name, 0, runs=2), np.random.default_rng(0).integers(0, 4, SIZE)
    copies = sample.take(sample.row.repeat(times[sample.units]))
    copies = copies.with_columns(units=np.tile(np.arange(times.sum()), 2))
    for scale in 1, 0.37:
        weighted = weighed(sample, scale * times[sample.units])
        assert value(name, weighted) == exactly(value(name, copies))


@pytest.mark.parametrize("name", RESAMPLED)
def test_leaving_out_a_subject_gives_the_score_of_the_others(name):
    sample = decisions(name, 0)
    [side] = sides_of(Groups.of([sample]), [bound(name)])
    expected = [value(name, sample.take(sample.cluster != s)) for s in range(SUBJECTS)]
    slack = 0.01 if METRICS[name].weighted else 1e-12  # an area goes by its slope
    assert side.left_out()[0] == pytest.approx([value(name, sample), *expected], abs=slack)


@pytest.mark.parametrize("name", RESAMPLED)
@pytest.mark.parametrize("terms", [{}, {"bootstrap": Bootstrap(replicates=200)}], ids=str)
def test_its_interval_holds_its_estimate_and_a_difference_turns_with_its_sides(name, terms):
    first, second, scoring = decisions(name, 0), decisions(name, 1, skill=0.3), Scoring(**terms)
    [alone], [forwards], [backwards] = (
        intervals(samples, [bound(name)], scoring)
        for samples in ([first], [first, second], [second, first])
    )
    low, high = METRICS[name].limits
    assert low <= alone.low < value(name, first) < alone.high <= high
    assert forwards[:2] == pytest.approx((-backwards.high, -backwards.low))


@pytest.mark.parametrize("name", RESAMPLED)
def test_a_model_does_not_differ_from_itself(name):
    assert permutation([decisions(name, 0)] * 2, bound(name), Scoring()) == pytest.approx(1)


@pytest.mark.parametrize("task", ["classification", *TASKS])
def test_no_spelling_stands_for_two_metrics(task):
    metrics = task_named(task).metrics
    spelt = [bare(alias) for name, m in metrics.items() for alias in (name, *m.aliases)]
    assert sorted({word for word in spelt if spelt.count(word) > 1}) == []


def test_the_docs_define_every_metric():
    pages = (REPOSITORY / f"docs/reference/{name}.md" for name in ("metrics", "tasks"))
    page = "".join(path.read_text(encoding="utf-8") for path in pages)
    assert [name for name in known_metrics() if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    "form", [np.column_stack, tuple, lambda columns: np.transpose(columns).tolist()]
)
def test_the_engine_scores_an_arrow_table_from_statistics_in_any_form(form):
    bias = Metric(
        "the mean signed error",
        stats=lambda sample, _: form([sample.prediction - sample.truth, np.ones(len(sample))]),
        value=lambda sums, _: sums[..., 0] / sums[..., 1],
        better="neither",
        limits=(-np.inf, np.inf),
    )
    errors = np.random.default_rng(0).normal(0.2, 1, 50)
    sample = Sample.of(pa.table({"truth": np.arange(50), "prediction": np.arange(50) + errors}))
    metric = BoundMetric(bias, Scoring().convention("bias"))
    assert estimate(metric, sample).estimate == pytest.approx(errors.mean())
    student = stats.ttest_1samp(errors, 0).confidence_interval()
    assert intervals([sample], [metric], Scoring())[0][:2] == pytest.approx(tuple(student))
