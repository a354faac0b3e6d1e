"""Where a log is not one single-label task, a draft finds its task or asks. All simulated."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import CASES, edit, estimate, rows, start, write

import studylock

PROTOCOL = Path("study/protocol.yaml")
RANDOM = np.random.default_rng(0)
AGES = RANDOM.integers(0, 120, 600)


def questions(log):
    studylock.init("study", from_log=log)
    return dict(
        re.findall(r'^ *"?([^"\n]+?)"?: FILL_IN  # (.*)', PROTOCOL.read_text(), re.MULTILINE)
    )


def answer(key, line):
    PROTOCOL.write_text(re.sub(rf"{key}: FILL_IN.*", line, PROTOCOL.read_text()))


def log_of(truths, choices, name="log.csv"):
    lines = (
        f'{at},"{truth}","{choice}"'
        for at, (truth, choice) in enumerate(zip(truths, choices, strict=True))
    )
    return write(name, "\n".join(["id,y_true,y_pred", *lines]))


@pytest.mark.parametrize(
    ("name", "key", "words"),
    [
        ("codes-shifted-lowest-never-chosen.csv", "choice", "other codes"),
        ("padded-duplicates.csv", "unit", "3 rows repeat the image"),
        ("tasks-pooled.csv", "probe", "theme or tone"),
        ("subtasks-mean.csv", "subtask", "Which rows"),
        ("label-only-predicted.csv", "labels", "Is yew a label?"),
    ],
)
def test_a_shape_that_was_once_misread_is_asked_about(name, key, words):
    assert words in questions(CASES / "shapes" / name)[key]


def test_a_label_that_is_only_chosen_gives_scikit_learns_macro_f1():
    answer(
        "labels",
        "labels: "
        + re.search(r"\[.*?\]", questions(CASES / "shapes/label-only-predicted.csv")["labels"])[0],
    )
    start()
    assert estimate("macro_f1") == pytest.approx(0.61875)


def test_so_is_one_that_only_a_later_run_chooses():
    for seed in range(2):
        log_of("ab" * 10, "ab" * 9 + "a" + "bc"[seed], f"runs/seed{seed}.csv")
    assert "Is c a label?" in questions("runs")["labels"]


def test_numbered_folders_that_may_be_runs_become_folds_as_the_question_says():
    shutil.copytree(CASES / "shapes/fold-folders", "out")
    assert "If they are folds" in questions("out")["runs"]
    answer("runs", "folds: 0..3")
    edit(PROTOCOL, "{run}", "{fold}")
    edit(PROTOCOL, "expected_units: 12", "expected_units: 48")
    start()
    assert (studylock.audit("study").passed, estimate("accuracy")) == (
        True,
        pytest.approx(0.7917, abs=5e-5),
    )


def test_one_column_of_logits_is_drafted_and_ranked_by():
    if "positive" in questions(CASES / "shapes/saturated-logits.csv"):
        answer("positive", "positive: 1")
    start()
    areas = rows("study", "SELECT roc_auc, average_precision FROM label_scores WHERE label = '1'")
    assert areas == [pytest.approx((0.7778, 0.8107), abs=5e-5)]


@pytest.mark.parametrize(
    ("truths", "choices", "task"),
    [
        (AGES, (AGES + RANDOM.integers(-3, 4, 600)).clip(0, 119), "regression?"),
        (AGES, (AGES + RANDOM.integers(-30, 31, 600)).clip(0, 119), "regression?"),
        (AGES / 7, AGES / 8, "regression"),
        (
            [f"This is sentence number {i}" for i in range(300)],
            [f"This is sentence number {i + i % 2}" for i in range(300)],
            "text",
        ),
        (
            [f"city{i}" for i in range(99)],
            [f"city{i}" if i % 2 else f"town{i}" for i in range(99)],
            "text",
        ),
        (["a", "b", "c", "a;b", "b;c"] * 6, ["a", "b", "c", "a;b", "b"] * 6, "multi_label"),
        (["a", "b", "a b"] * 6, ["a", "b", "a"] * 6, "multi_label?"),
        (["['a']", "['a', 'b']"] * 6, ["['a']", "['b']"] * 6, "multi_label"),
        (['[""a""]', '[""a"", ""b""]'] * 6, ['[""a""]', '[""b""]'] * 6, "multi_label"),
        (["0110", "1001"] * 6, ["0110", "0110"] * 6, "multi_label?"),
        (["a", "b", "a#b"] * 6, ["a", "b", "a"] * 6, "multi_label?"),
        (["0 1 0", "1 1 0"] * 6, ["0 1 0", "0 1 0"] * 6, "multi_label"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_task_is_drafted_or_asked_about(truths, choices, task):
    asked = questions(log_of(truths, choices))
    if task.endswith("?"):
        assert (list(asked), f"Is the task {task}" in asked["task"]) == (["task"], True)
    else:
        assert (asked, f"task: {task}\n" in PROTOCOL.read_text()) == ({}, True)


@pytest.mark.parametrize(
    "labels",
    [
        list(range(120)),
        list(range(1, 6)),
        ["negative", "very negative", "not spam", "spam"],
        ["Paris, France", "Lyon, France", "R&B", "tench, Tinca tinca", "rock/pop"],
        [f"The customer asks about topic {i}" for i in range(20)],
    ],
    ids=lambda labels: str(labels[0]),
)
def test_a_classifier_with_such_labels_is_asked_nothing(labels):
    random = np.random.default_rng(0)
    truths = np.resize(labels, 1200)[random.permutation(1200)]
    assert (
        questions(
            log_of(truths, np.where(random.random(1200) < 0.4, truths, random.choice(labels, 1200)))
        )
        == {}
    )


def test_a_path_is_the_unit_and_its_repeats_are_asked_about():
    lines = [f"img/{i}.png,{'ab'[i * i % 7 % 2]},a" for i in range(100)]
    assert (
        "15 rows repeat the path"
        in questions(write("a.csv", "\n".join(["path,label,pred", *lines, *lines[:15]])))["unit"]
    )
    studylock.init("clean", from_log=write("b.csv", "\n".join(["path,label,pred", *lines])))
    assert "unit: path" in Path("clean/protocol.yaml").read_text()


def test_a_column_that_splits_the_labels_is_asked_about_and_a_group_of_labels_is_not():
    names = [["pos", "neg"], ["same", "other"]]
    tasks = [
        f"{i},{['sst2', 'mrpc'][i % 2]},{names[i % 2][i % 3 == 0]},{names[i % 2][i % 5 == 0]}"
        for i in range(80)
    ]
    assert (
        "mrpc or sst2"
        in questions(write("a.csv", "\n".join(["id,origin,label,pred", *tasks])))["origin"]
    )
    groups = [
        f"{i},{'xy'[i % 2]},{names[i % 2][i % 3 == 0]},{names[(i + (i % 7 == 0)) % 2][i % 5 == 0]}"
        for i in range(80)
    ]
    studylock.init("groups", from_log=write("b.csv", "\n".join(["id,kind,label,pred", *groups])))
    assert "FILL_IN" not in Path("groups/protocol.yaml").read_text()


def folds(name, counter=False):
    for fold in range(5):
        lines = [f"{i}," * counter + f"{'ab'[i >= 10]},{'ab'[i >= 8 + fold]}" for i in range(20)]
        write(f"cv/{name}{fold}/preds.csv", "\n".join(["idx," * counter + "label,pred", *lines]))
    return questions("cv")


@pytest.mark.parametrize("name", ["fold", "kfold", "cv", "split_"])
def test_folds_are_known_by_their_names(name):
    assert folds(name).keys() == {"unit"}  # since each has the same truths
    answer("unit", "")
    start()
    assert rows("study", "SELECT DISTINCT n FROM scores WHERE metric = 'accuracy'") == [(100,)]


@pytest.mark.parametrize("counter", [False, True])
@pytest.mark.parametrize(("name", "key"), [("run", "runs"), ("exp", "unit")])
def test_files_that_only_row_numbers_pair_are_asked_about(name, key, counter):
    assert "Only row numbers pair" in folds(name, counter)[key]


def test_a_log_in_another_format_is_named_in_the_draft():
    for model in "rf", "svm":
        log_of("abba" * 5, "abab" * 5, f"logs/{model}.csv")
    write("logs/knn.jsonl", "\n".join(json.dumps({"y_true": t, "y_pred": "a"}) for t in "abba"))
    said = studylock.init("study", from_log="logs")
    assert "left out these logs, which are in another format than the rest: knn.jsonl" in said
    assert "left out: [knn.jsonl]" in PROTOCOL.read_text()


def test_five_thousand_labels_are_drafted():
    names = [f"c{i}" for i in range(5_000)]
    assert questions(log_of(names * 2, names + names[:4_000] + names[:1_000])) == {}


def test_rows_that_repeat_to_the_last_digit_are_asked_about():
    lines = [f"{i % 3 % 2},{np.sin(i) ** 2}" for i in range(200)]
    assert (
        "100 rows repeat"
        in questions(write("a.csv", "\n".join(["y_true,p_1", *lines, *lines[:100]])))["unit"]
    )


@pytest.mark.parametrize(("scale", "field"), [(1, "probability: prob"), (30, "logits: logit")])
def test_logits_are_drafted_where_the_probabilities_beside_them_are_saturated(scale, field):
    logits = scale * RANDOM.normal(2 * (AGES % 2) - 1)
    lines = map("{},{},{}".format, AGES % 2, 1 / (1 + np.exp(-logits)), logits)
    assert (
        questions(write("a.csv", "\n".join(["y_true,prob,logit", *lines]))),
        field in PROTOCOL.read_text(),
    ) == ({}, True)


def test_a_logit_whose_label_is_never_true_is_asked_about():
    logits = RANDOM.normal(size=(600, 3)) + 2 * np.eye(3)[AGES % 3]
    lines = (
        f"{'abc'[age % 3]},{a},{b},{c},{max(a, b, c)}"
        for age, (a, b, c) in zip(AGES, logits, strict=True)
    )
    log = write("a.csv", "\n".join(["label,logit_a,logit_b,logit_c,logit_max", *lines]))
    assert "Is max a label?" in questions(log)["labels"]
