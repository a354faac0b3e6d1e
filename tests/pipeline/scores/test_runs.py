"""Runs, from their logs or seeds to their scores."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import (
    broken,
    cli,
    edit,
    refusal,
    repeated_study,
    rows,
    start,
    table_study,
    write,
)
from seeded import FRAME, NEW, OURS, THEIRS
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import studylock


def test_the_views_count_each_unit_once(repeated):
    own = "model = 'new' AND metric = 'accuracy' AND scope = 'benchmark'"
    [found] = rows(repeated, f"SELECT estimate, sd, n FROM scores WHERE {own}")
    assert found == pytest.approx((OURS.mean(), OURS.std(), 60))
    by_run = dict(rows(repeated, f"SELECT run::INT, estimate FROM run_scores WHERE {own}"))
    assert by_run == pytest.approx(OURS.to_dict())
    expected = pytest.approx(NEW.groupby("language").right.mean().to_dict())
    assert dict(rows(repeated, f"SELECT value, estimate FROM slice_scores WHERE {own}")) == expected
    query = "SELECT attributes['language'], avg(correct::INT) FROM decisions WHERE model = 'new' GROUP BY 1"
    assert dict(rows(repeated, query)) == expected
    for view, column in ("confusions", "n"), ("label_scores", "support"), ("reliability", "n"):
        [(total,)] = rows(repeated, f"SELECT sum({column}) FROM {view} WHERE model = 'new'")
        assert total == pytest.approx(60)
    assert rows(repeated, "SELECT count(*) FROM units") == [(60,)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: None, "new/seed1.csv does not exist"),
        (lambda f: f[1:], "new/seed1.csv: run 1 lacks 1 of the units of run 0, such as '0'"),
        (
            lambda f: f.assign(id=f.id + 1),
            "seed1.csv:61: run 1 has the unit '60', and run 0 (new/seed0.csv)",
        ),
        (lambda f: f.assign(truth=1), "new/seed1.csv:2: the unit '0' has another truth in run 1"),
        (
            lambda f: f.assign(language="de"),
            "new/seed1.csv:22: the unit '20' has another 'language'",
        ),
        (lambda f: f.drop(columns="p"), "new/seed1.csv has no field 'p'"),
        (lambda f: pd.concat([f, f[:1]]), "new/seed1.csv:62: the unit '0' is here a second time"),
    ],
)
def test_a_run_that_does_not_fit_is_named(change, message):
    path = repeated_study(Path("study")) / "new/seed1.csv"
    frame = change(pd.read_csv(path))
    path.unlink() if frame is None else frame.to_csv(path, index=False)
    studylock.freeze("study")
    result = cli("run", "study")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not Path("study/evidence").exists()


def test_a_seed_that_is_trained_later_and_not_listed_is_named(repeated):
    shutil.copy(repeated / "new/seed0.csv", repeated / "new/seed7.csv")
    assert "new/seed7.csv" in cli("run", repeated).stderr
    audit = studylock.audit(repeated)
    assert (audit.passed, "new/seed7.csv" in str(audit.findings)) == (False, True)


def test_a_copied_run_fails_unless_the_protocol_owns_up_to_it():
    study = repeated_study(Path("study"))
    pd.read_csv(study / "new/seed0.csv")[::-1].to_csv(study / "new/seed2.csv", index=False)
    start()
    audit = studylock.audit(study)
    assert (broken(audit), "the runs 0, 2" in str(audit.findings)) == (
        {("evidence", "own_runs")},
        True,
    )
    edit(study / "protocol.yaml", "new: {kind: log,", "new: {kind: log, as_written: true,")
    studylock.amend(study, "It is deterministic.")
    assert studylock.audit(study).passed


def test_runs_in_a_column_give_the_same_scores_and_a_baseline_may_have_none(repeated):
    query = "SELECT estimate, low, sd FROM scores WHERE model = 'new' AND metric = 'roc_auc' OR model = 'new' AND metric = 'macro_f1' ORDER BY ALL"
    write("other/log.csv", FRAME.sample(frac=1, random_state=0).to_csv(index=False))
    fields = "unit: id, truth: truth, choice: choice, probability: p"
    write(
        "other/protocol.yaml",
        f"""
        format: 1
        title: One file
        datasets: {{d: {{labels: [0, 1]}}}}
        models:
          new: {{kind: log, path: log.csv, where: {{model: new}}, runs: [2, 0, 1], fields: {{{fields}, run: seed}}}}
          old: {{kind: log, path: log.csv, where: {{model: old, seed: 0}}, fields: {{{fields}}}}}
        analyses:
          g: {{kind: differences, status: confirmatory, pairs: [[old, new]], test: permutation}}
          o: {{kind: overlap, status: diagnostic, reference: old}}
        """,
    )
    start("other")
    assert np.allclose(rows("other", query), rows(repeated, query))
    [found] = rows("other", "SELECT estimate, sd, n FROM differences WHERE metric = 'accuracy'")
    assert found == pytest.approx((THEIRS[0] - OURS.mean(), OURS.std(), 60))
    assert studylock.audit("other", out="out").passed
    edit("other/protocol.yaml", "[2, 0, 1]", "[0, 1]")
    studylock.amend("other", "One fewer.")
    assert "the run '2' is not among the `runs`" in refusal("run", "other")


def test_a_learners_seeds_are_runs_of_scikit_learns_stratified_folds():
    study = table_study(Path("study"))
    frame = pd.read_csv(study / "features.csv").assign(
        site=lambda f: np.where(f.person > 9, "north", "south")
    )
    frame.drop(columns="person").to_csv(study / "features.csv", index=False)
    write(
        study / "protocol.yaml",
        """
        format: 1
        title: Seeds, simulated
        datasets:
          data:
            kind: table
            path: features.csv
            labels: [billing, other, outage]
            fields: {unit: id, truth: label, attributes: site}
            split: {rule: stratified_k_fold, folds: 3}
        models:
          lr: {kind: sklearn, estimator: LogisticRegression, seed: 1..2}
          rf: {kind: sklearn, estimator: RandomForestClassifier, parameters: {n_estimators: 3}, seed: [1, 2]}
        analyses:
          mixed: {kind: fusion, status: diagnostic, base: lr, other: rf, steps: 2}
        """,
    )
    start()
    for seed in 1, 2:
        folds = StratifiedKFold(3, shuffle=True, random_state=seed)
        theirs = cross_val_predict(
            LogisticRegression(), frame[["f1", "f2", "f3"]], frame.label, cv=folds
        )
        ours = rows(
            study,
            f"SELECT choice FROM decisions WHERE model = 'lr' AND run = '{seed}' ORDER BY unit",
        )
        assert [each for (each,) in ours] == list(theirs)
    assert studylock.audit(study, out="out").passed
    assert studylock.verify(study, folds=1, jobs=1).passed
    assert rows(study, "SELECT DISTINCT value, n FROM slice_scores ORDER BY 1") == [
        ("north", 60),
        ("south", 60),
    ]
    ends = "SELECT estimate FROM fusion WHERE metric = 'accuracy' AND weight = 0"
    assert rows(study, ends) == rows(
        study,
        "SELECT estimate FROM scores WHERE model = 'lr' AND metric = 'accuracy' AND scope = 'benchmark'",
    )


def test_stratified_folds_keep_a_subject_whole():
    study = table_study(Path("study"))
    edit(
        study / "protocol.yaml",
        "benchmark: {per_label: 20}",
        "split: {rule: stratified_k_fold, folds: 2}",
    )
    start()
    assert studylock.audit(study).passed
    assert rows(study, "SELECT count(DISTINCT (subject, fold)) FROM decisions") == [(4,)]


def test_a_study_with_neither_sees_neither(log):
    studylock.audit(log, out="out")
    said = studylock.init("drafted", from_log=log / "logs/router.jsonl")
    texts = [
        *said,
        *(Path(each).read_text("utf-8") for each in ("out/report.md", "drafted/protocol.yaml")),
    ]
    assert [
        w for w in ("runs", "Run", "slice", "Slice", "attribute", "±") if w in " ".join(texts)
    ] == []
    assert "sd" not in json.loads(Path("out/values.json").read_text())["accuracy"]


def test_diff_sets_run_beside_run(repeated):
    assert studylock.diff(repeated, shutil.copytree(repeated, "other")).decisions == []


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda f: f.assign(choice=f.choice + 1), "same_codes"),
        (lambda f: f.assign(p=1 - f.p), "follows_choices"),
    ],
)
def test_one_misread_run_among_good_ones_fails(change, rule):
    path = repeated_study(Path("study")) / "new/seed1.csv"
    change(pd.read_csv(path)).to_csv(path, index=False)
    start()
    found = [each for each in studylock.audit("study").findings if each.rule == rule]
    assert ["run 1" in str(each) for each in found] == [True]


def test_a_copied_run_of_grades_is_told_by_its_scores():
    """The third run has the same right and wrong answers but for one, and other partial credit."""
    grades = np.random.default_rng(0).uniform(0, 0.9, (3, 40)).round(3)
    grades[1], grades[2, 0] = grades[0], 1
    lines = [
        f"{run},{unit},{grade}" for run, row in enumerate(grades) for unit, grade in enumerate(row)
    ]
    write("study/log.csv", "\n".join(["seed,id,grade", *lines]))
    model = "{kind: log, path: log.csv, runs: 0..2, fields: {run: seed, unit: id, score: grade}}"
    terms = f"datasets: {{d: {{task: graded}}}}\nmodels: {{m: {model}}}"
    start(write("study/protocol.yaml", f"format: 1\ntitle: Simulated\n{terms}").parent)
    assert broken(studylock.audit("study")) == {("evidence", "own_runs")}
