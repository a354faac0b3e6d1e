"""`studylock.evaluate`: the same digits as an audit, from whatever people have in hand."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import snapshot, write
from scipy import stats
from sklearn import metrics
from task_samples import DATASETS, task_rows

import studylock
from studylock import InputError, evaluate

TASKS = ["classification", *DATASETS]


def classified(size=90, seed=0, labels=3):
    random = np.random.default_rng(seed)
    truth = np.arange(size) % labels
    random.shuffle(truth)
    logits = [
        skill * np.eye(labels)[truth] + random.normal(size=(size, labels)) for skill in (1, 2)
    ]
    return truth, *(np.exp(one) / np.exp(one).sum(1, keepdims=True) for one in logits)


def arguments_of(task, size, seed):
    if task == "classification":
        truth, old, new = classified(size, seed)
        return {"truth": truth, "probabilities": {"old": old, "new": new}}
    logs = {
        name: task_rows(task, noise, size, seed) for name, noise in (("old", 0.35), ("new", 0.15))
    }
    answer = "score" if task == "graded" else "prediction"
    answers = {name: [row[answer] for row in rows] for name, rows in logs.items()}
    if task == "graded":
        return {"truth": None, "predictions": answers, "scale": (1, 10)}
    named = {"task": task} if task == "multi_label" else {}
    return {"truth": [row["truth"] for row in logs["old"]], "predictions": answers, **named}


def same_rows(result, study, view):
    ours = getattr(result, view)
    theirs = studylock.sql(study, f"FROM {view}")
    assert ours.column_names == list(theirs.columns)
    keys = [
        name for name in ("model", "scope", "metric", "value", "fold") if name in theirs.columns
    ]
    stored = [dict(zip(theirs.columns, row, strict=True)) for row in theirs.rows]
    stored = {tuple(row[key] for key in keys): row for row in stored}
    for row in ours.drop_columns(["status", "plan_after_log"]).to_pylist():
        assert row.items() <= stored[tuple(row[key] for key in keys)].items()
    return len(ours)


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=2)
@given(seed=st.integers(0, 10_000), size=st.integers(30, 120), has_more=st.booleans())
def test_a_saved_study_gives_the_same_estimates_intervals_and_tests(
    tmp_path_factory, task, seed, size, has_more
):
    has_more, units = has_more or seed > 0, np.arange(size)
    more = {"subjects": units % 11, "weights": 1 + units % 4, "folds": units % 3}
    more["by"] = {"site": np.array(["north", "south"])[units % 2]}
    result = evaluate(**arguments_of(task, size, seed), **more if has_more else {})
    study = result.save(tmp_path_factory.mktemp("saved") / "study")
    audit = studylock.audit(study)
    assert audit.passed, audit.findings
    assert same_rows(result, study, "scores") >= 2
    assert same_rows(result, study, "differences") >= 1
    assert bool(same_rows(result, study, "slice_scores")) == has_more
    assert bool(same_rows(result, study, "fold_scores")) == has_more


def test_a_bootstrap_draws_the_same_units_after_saving():
    truth = np.random.default_rng(0).normal(size=25)
    result = evaluate(truth, truth + np.sin(np.arange(25)), scoring={"bootstrap": {"seed": 0}})
    assert same_rows(result, result.save("study"), "scores") == 3


@given(seed=st.integers(0, 1000), labels=st.integers(2, 5))
@settings(max_examples=10)
def test_it_agrees_with_scikit_learn_and_scipy(seed, labels):
    truth, old, new = classified(80, seed, labels)
    first, second = old.argmax(1), new.argmax(1)
    result = evaluate(truth, probabilities={"old": old, "new": new}, metrics=["weighted_f1", "acc"])
    area = metrics.roc_auc_score(truth, new if labels > 2 else new[:, 1], multi_class="ovr")
    for name, expected in {
        "macro_f1": metrics.f1_score(truth, second, average="macro"),
        "weighted_f1": metrics.f1_score(truth, second, average="weighted"),
        "log loss": metrics.log_loss(truth, new),
        "AUC": area,
    }.items():
        assert result.score(name, "new").estimate == pytest.approx(expected, abs=1e-12)
    gained, lost = ((a == truth) & (b != truth) for a, b in ((second, first), (first, second)))
    exact = stats.binomtest(gained.sum(), gained.sum() + lost.sum()).pvalue
    assert result.difference("accuracy", "new", "old").p_value == pytest.approx(exact)


def test_the_test_of_a_mean_is_the_paired_t_test():
    random = np.random.default_rng(1)
    truth, old, new = random.normal(size=(3, 40)) + np.array([[0], [0], [0.5]])
    found = evaluate(truth, {"old": old, "new": new}).difference("mean_error", "new", "old")
    paired = stats.ttest_rel(new, old)
    assert (found.p_value, found.low, found.high) == pytest.approx(
        (paired.pvalue, *paired.confidence_interval())
    )


@pytest.mark.parametrize("task", TASKS)
def test_an_interval_at_one_less_the_p_value_just_reaches_zero(task):
    arguments = arguments_of(task, 40, 3) | {"subjects": np.arange(40) % 10}
    first = evaluate(**arguments).differences.to_pylist()[-1]
    result = evaluate(**arguments, scoring={"intervals": {"level": 1 - first["p_value"]}})
    found = result.difference(first["metric"], "new", "old")
    assert min(abs(found.low), abs(found.high)) < 1e-6 * abs(found.estimate)


def containers():
    import torch

    yield from (list, tuple, iter, np.array, pd.Series, pa.array, torch.tensor)
    yield lambda items: np.array(items, float)[:, None]
    yield lambda items: pd.Series(items, dtype="category")
    yield lambda items: pd.Series(items, dtype="Int64")
    yield lambda items: pa.chunked_array([items[:2], items[2:]])
    yield lambda items: [torch.tensor(item) for item in items]
    yield lambda items: torch.tensor(items, dtype=torch.bfloat16, requires_grad=True)
    yield lambda items: [bool(item) for item in items]
    yield lambda items: [str(item) for item in items]


def test_any_container_gives_the_same():
    truth, choices = [0, 1, 1, 0, 1, 1, 0, 0], [0, 1, 0, 0, 1, 1, 1, 0]
    expected = evaluate(truth, choices).score("macro_f1")
    assert expected.estimate == 0.75
    for container in containers():
        assert evaluate(container(truth), choices).score("macro_f1") == expected
        assert evaluate(truth, container(choices)).score("macro_f1") == expected


@pytest.mark.parametrize(
    ("truth", "predictions", "metric", "expected"),
    [
        ([{"a", "b"}, {"a"}, set()], [["a"], ["a", "c"], []], "micro_f1", 2 / 3),
        ([[1, 1, 0], [1, 0, 0], [0, 0, 0]], np.array([[1, 0, 0], [1, 0, 1], [0, 0, 0]]), "micro_f1", 2 / 3),
        ([[0, 1], [0], []], [[0], [0, 2], []], "micro_f1", 2 / 3),
        ([[0, 1], [0], [1]], [[0, 1], [1, 0], [0, 1]], "accuracy", 1 / 3),
        (pd.DataFrame({"x": [1, 1, 0], "y": [1, 0, 0]}), pd.DataFrame({"y": [1, 0, 0], "x": [1, 1, 1]}), "accuracy", 2 / 3),
        ([["B-PER", "O"], ["B-LOC"]], [["B-PER", "O"], ["O"]], "micro_f1", 2 / 3),
        (["B-PER O", "B-LOC O"], ["B-PER O", "O O"], "micro_f1", 2 / 3),
        ([["Paris", "paris, France"], ["Rome"]], ["paris", "Milan"], "exact_match", 0.5),
        ([{"d1": 1}, {7: 1}], [{"d1": 0.1, "d2": 0.9}, {7: np.float32(1)}], "mrr@10", 0.75),
        ([1.5, 2.5], [1, 2], "mae", 0.5),
        (None, [True, False, True, True], "mean_score", 0.75),
        (["a", "a", "b", "b"], ["A", "", "b", "b"], "accuracy", 0.75),
        (["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"], "f1", 0.8),
    ],
)  # fmt: skip
def test_the_task_is_inferred_where_only_one_fits(truth, predictions, metric, expected):
    assert evaluate(truth, predictions).score(metric).estimate == pytest.approx(expected)


def test_a_frames_headings_say_which_label_each_column_is_for():
    frame = pd.DataFrame(VECTORS[:, ::-1], columns=["prob_2", "prob_1", "prob_0"])
    expected = evaluate(TRUTH, probabilities=VECTORS).score("roc_auc")
    for labels in None, [0, 1, 2]:
        found = evaluate(TRUTH, probabilities=frame, labels=labels).score("roc_auc")
        assert found.estimate == pytest.approx(expected.estimate)


def test_a_column_of_zeros_is_still_a_label():
    truth, answers = np.array([[1, 1, 0], [0, 1, 0]]), np.array([[1, 0, 0], [0, 1, 0]])
    expected = metrics.f1_score(truth, answers, average="macro", zero_division=0)
    assert evaluate(truth, answers).score("macro_f1").estimate == pytest.approx(expected)


def test_a_variant_that_has_a_name_of_its_own_is_not_its_plain_metric():
    from sacrebleu import corpus_chrf

    truth, answers = ["the cat sat on a mat", "a dog ran off"], ["the cat sits on mat", "dogs ran"]
    found = evaluate(truth, answers, task="text").score("chrF++").estimate
    assert found == pytest.approx(corpus_chrf(answers, [truth], word_order=2).score)
    found = evaluate(TRUTH, CHOICES).score("f1_weighted").estimate
    assert found == pytest.approx(metrics.f1_score(TRUTH, CHOICES, average="weighted"))


def test_a_label_that_one_model_makes_up_does_not_move_anothers_mean():
    truth, fair, odd = list("aabbcc"), list("aabbca"), list("aabbcz")
    result = evaluate(truth, {"fair": fair, "odd": odd})
    for name, choices in ("fair", fair), ("odd", odd):
        expected = metrics.f1_score(truth, choices, average="macro", zero_division=0)
        assert result.score("macro_f1", name).estimate == pytest.approx(expected)


TRUTH, VECTORS, _ = classified()
CHOICES = VECTORS.argmax(1)
QUANTITIES = np.arange(100)


@pytest.mark.parametrize(
    ("arguments", "keys", "message"),
    [
        ((TRUTH, CHOICES[1:]), {}, "has 89 items, and `truth` has 90"),
        ((TRUTH, CHOICES), {"by": {"site": [1]}}, r"by\['site'\]` has 1 items"),
        (([1.5, np.nan], [1, 2]), {}, "`truth` has nan at position 1"),
        ((["a", "b"], ["a", float("nan")]), {}, "has nan at position 1"),
        ((["a", "b"], pd.Series(["a", pd.NA], dtype="string")), {}, "at position 1"),
        (([0, 1], pa.array([0, None])), {}, "has None at position 1"),
        ((np.ma.array([0, 1], mask=[0, 1]), [0, 1]), {}, "at position 1"),
        (([1.5, 2], [1, np.inf]), {}, "has inf at position 1"),
        (([], []), {}, "is empty"),
        (("abc", "abd"), {}, "should be a list"),
        ((pd.Series([0, 1]), pd.Series([0, 1], index=[1, 0])), {}, "different indexes"),
        ((TRUTH,), {"probabilities": VECTORS * 0.9}, "position 0: the probabilities sum to 0.9"),
        ((TRUTH,), {"probabilities": np.log(VECTORS)}, r"not within \[0, 1\]"),
        ((TRUTH,), {"probabilities": VECTORS[:, :2]}, "List `labels` in the order"),
        ((TRUTH, CHOICES), {"probabilities": VECTORS[:, ::-1]}, "do not follow its predictions"),
        ((TRUTH, {"a": CHOICES}), {"probabilities": VECTORS}, "Name the models in both"),
        ((TRUTH, VECTORS), {}, "pass them as `probabilities`"),
        (([0, 1, 1], [0.2, 0.9, 0.6]), {}, "pass them as `probabilities`"),
        ((np.eye(3)[TRUTH], np.eye(3)[CHOICES]), {}, "argmax"),
        ((QUANTITIES, QUANTITIES + np.arange(100) % 5 - 2), {}, "task='regression'"),
        ((TRUTH + 1, TRUTH), {}, "other codes"),
        ((list("abab"), [0, 1, 1, 1]), {}, "other codes"),
        ((TRUTH, CHOICES), {"labels": [0, 1]}, "has '2' at position"),
        ((None, [3, 7]), {}, "by `scale`, a grade is from 0 to 1"),
        ((None, [0, 1]), {"task": "regression"}, "`truth` is needed"),
        (([["O", "B-X"]], [["O"]]), {}, "as many predicted tags"),
        ((TRUTH, CHOICES), {"weights": -np.ones(90)}, "a weight is from 0"),
        ((TRUTH, CHOICES), {"metrics": ["rmse"]}, "has no metric 'rmse'"),
        ((TRUTH, CHOICES), {"metrics": ["roc_auc"]}, "needs valid probabilities"),
        ((TRUTH, CHOICES), {"metrics": [{"metric": "kappa", "weights": "linear"}]}, "needs a `name`"),
        ((TRUTH, CHOICES), {"metrics": [{"metric": "kappa", "bins": 3, "name": "k"}]}, "no convention `bins`"),
        ((TRUTH, CHOICES), {"scoring": {"failurs": "dropped"}}, "did you mean 'failures'"),
        ((TRUTH, CHOICES), {"subjects": ["a", "A", "b"] * 30}, "letter case"),
        ((TRUTH, CHOICES), {"subjects": ["a", "", "b"] * 30}, "empty text"),
        ((TRUTH,), {"probabilities": pd.DataFrame(VECTORS).add_prefix("column_"), "labels": [2, 0, 1]}, "are numbered"),
        ((list("aAbB"), list("aabb")), {}, "would be one label"),
        ((["2", "10", "2"],), {"probabilities": [0.1, 0.9, 0.2]}, "sorts with 10 before 2"),
        ((TRUTH,), {"probabilities": np.eye(3)[TRUTH][:, [1, 2, 0]]}, "seem to be for other labels"),
        ((TRUTH,), {"probabilities": pd.DataFrame(VECTORS), "labels": [2, 1, 0]}, "are numbered"),
        ((["low", "mid", "high"],) * 2, {"metrics": ["qwk"]}, "depends on the labels' order"),
        ((TRUTH, CHOICES), {"metrics": [metrics.f1_score]}, "is a name"),
        (([["a"], ["b", "a"]],) * 2, {"metrics": ["mrr"]}, "it is for the task ranking"),
        ((TRUTH, CHOICES), {"task": "regresion"}, "did you mean 'regression'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_bad_input_is_an_error_that_names_its_cause(arguments, keys, message):
    with pytest.raises(InputError, match=message):
        evaluate(*arguments, **keys)


def test_any_number_can_be_asked_for_afterwards():
    site, folds = np.array(["x", "y"])[np.arange(90) % 2], np.arange(90) % 3
    result = evaluate(TRUTH, CHOICES, probabilities=VECTORS, by={"site": site}, folds=folds)
    right = TRUTH == CHOICES
    assert result.score("accuracy", where={"site": "y"}).estimate == right[site == "y"].mean()
    spread = np.std([right[folds == fold].mean() for fold in range(3)], ddof=1)
    assert result.score("accuracy", among="folds").sd == pytest.approx(spread)
    assert result.score("recall", label=2).estimate == right[TRUTH == 2].mean()
    assert result.score("top_k_accuracy", k=3).estimate == 1
    for metric, keys in ("recall", {}), ("bleu", {}), ("accuracy", {"where": {"site": "z"}}):
        with pytest.raises(InputError):
            result.score(metric, **keys)


def test_many_models_get_adjusted_p_values_and_any_pair_can_be_asked_for():
    models = {f"m{seed}": np.where(np.arange(90) % 9 < seed, CHOICES, TRUTH) for seed in range(8)}
    few = evaluate(TRUTH, dict(list(models.items())[:4]), metrics=["accuracy"]).differences
    assert len(few) == 6
    assert all(row["adjusted_p_value"] >= row["p_value"] for row in few.to_pylist())
    many = evaluate(TRUTH, models, metrics=["accuracy"])
    assert set(many.differences["minus_model"].to_pylist()) == {"m0"}
    assert many.difference("accuracy", "m3", "m7").estimate > 0


def test_names_stay_text_in_every_format():
    result = evaluate(TRUTH, {"<b>|x_%\n": CHOICES, "=A1": TRUTH})
    assert "&lt;b&gt;" in result._repr_html_()
    assert r"| \<b\>\|x\_%  |" in result.text("markdown")
    assert r"\textless{}b\textgreater{}\textbar{}x\_\%" in result.text("latex")
    assert "'=A1" in result.text("csv")
    assert studylock.audit(result.save("study")).passed


@pytest.mark.parametrize(
    "target", ["taken", "new/../taken", "taken/new/..", "blocked", "taken/claims.yaml/x"]
)
def test_saving_overwrites_and_removes_nothing(target):
    write("taken/claims.yaml", "mine")
    write("blocked/logs", "a file")
    before = snapshot()
    with pytest.raises(InputError, match="Choose another folder"):
        evaluate(TRUTH, CHOICES).save(target)
    assert snapshot() == before


@pytest.mark.parametrize("target", [".", "new/deeper"])
def test_saving_leaves_nothing_if_it_fails(target):
    write("logs/mine.txt", "mine")
    before = snapshot()
    with pytest.raises(InputError, match="has 2 fields named"):
        evaluate(TRUTH, CHOICES, by={"a b": TRUTH, "a_b": TRUTH}).save(target)
    assert (snapshot(), Path("new").exists()) == (before, False)


def test_it_writes_nothing_and_imports_neither_pandas_nor_great_expectations():
    script = """import sys, studylock
result = studylock.evaluate([0, 1, 1], {"a": [0, 1, 0], "b": [1, 1, 1]}, by={"x": "u v u".split()})
repr(result), result._repr_html_(), result.scores, result.differences
print(*{"pandas", "pandera", "great_expectations", "duckdb"} & sys.modules.keys())"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip(), list(Path().iterdir())) == (0, "", []), (
        done.stderr
    )


def test_a_column_of_ids_beside_the_labels_is_no_second_label():
    rows = np.column_stack([range(30), np.arange(30) % 3])
    with pytest.raises(studylock.InputError, match="`truth` has 2 columns"):
        studylock.evaluate(rows, rows[::-1])
