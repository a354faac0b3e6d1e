import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from samples import (
    LABELS,
    cli,
    edit,
    failure,
    feature_rows,
    refusal,
    rows,
    start,
    table_study,
    write,
)
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import studylock
from studylock.pipeline.models.trained import estimator
from studylock.pipeline.models.trained.fold import FoldData, Labelled
from studylock.pipeline.models.trained.sklearn import SklearnModel

EVERYTHING = "SELECT model, unit, choice, probabilities FROM decisions ORDER BY ALL"


def choices(study, model):
    return [
        LABELS.index(c)
        for (c,) in rows(
            study, f"SELECT choice FROM decisions WHERE model = '{model}' ORDER BY unit"
        )
    ]


@pytest.fixture
def draft():
    return table_study(Path("study"))


@pytest.mark.parametrize(
    ("split", "splitter"),
    [("leave_one_subject_out", LeaveOneGroupOut()), ("group_k_fold, folds: 2", GroupKFold(2))],
)
def test_predictions_are_scikit_learns(draft, split, splitter):
    edit(draft / "protocol.yaml", "benchmark:", f"split: {{rule: {split}}}\n    benchmark:")
    start()
    subjects, truths, features = feature_rows()
    models = {
        "rf": RandomForestClassifier(5, random_state=2026),
        "svm": make_pipeline(StandardScaler(), SVC()),
    }
    for name, model in models.items():
        assert (
            choices(draft, name)
            == cross_val_predict(model, features, truths, groups=subjects, cv=splitter).tolist()
        )
    assert studylock.audit(draft).passed


@pytest.mark.parametrize("rule", ["test_subjects: [10, 11]", "test_rows: {person: [10, 11]}"])
def test_a_fixed_split(draft, rule):
    edit(draft / "protocol.yaml", "benchmark: {per_label: 20}", f"split: {{rule: fixed, {rule}}}")
    start()
    assert rows(draft, "SELECT DISTINCT test_subjects, training_subjects FROM folds") == [
        (["10", "11"], ["8", "9"])
    ]
    assert len(choices(draft, "rf")) == 60
    assert studylock.audit(draft).passed


def test_a_fixed_split_through_a_subject_is_refused(draft):
    edit(
        draft / "protocol.yaml",
        "benchmark: {per_label: 20}",
        "split: {rule: fixed, test_rows: {id: u0}}",
    )
    studylock.freeze(draft)
    assert "subjects on both sides: 8" in refusal("run", draft)


def test_a_saved_index_is_no_feature(draft):
    header, *lines = (draft / "features.csv").read_text().splitlines()
    write(
        draft / "features.csv",
        "\n".join([f",{header}", *(f"{i},{line}" for i, line in enumerate(lines))]),
    )
    start()
    assert rows(draft, "SELECT DISTINCT feature FROM features ORDER BY 1") == [
        ("f1",),
        ("f2",),
        ("f3",),
    ]


def test_parallel_folds_give_the_same_bits(draft, recorded):
    studylock.freeze(draft)
    studylock.run(draft, jobs=2)
    assert rows(draft, EVERYTHING) == rows(recorded("table"), EVERYTHING)


def test_a_forest_predicts_on_one_thread(monkeypatch):
    seen, real = [], RandomForestClassifier.predict_proba
    monkeypatch.setattr(
        RandomForestClassifier,
        "predict_proba",
        lambda self, x: seen.append(self.n_jobs) or real(self, x),
    )
    model = SklearnModel(
        kind="sklearn", estimator="RandomForestClassifier", parameters={"n_estimators": 2}
    )
    estimator.learn(model, FoldData(["a", "b"], Labelled(np.eye(2), np.arange(2)), None, np.eye(2)))
    assert set(seen) == {None}


def test_probabilities_stay_with_their_label_when_training_lacks_one():
    model = SklearnModel(kind="sklearn", estimator="DecisionTreeClassifier")
    prediction = estimator.learn(
        model, FoldData(["a", "b", "c"], Labelled(np.eye(2), np.array([0, 2])), None, np.eye(2))
    )
    assert prediction.probabilities.tolist() == [[1, 0, 0], [0, 0, 1]]


def test_a_finished_fold_is_never_computed_twice(draft, monkeypatch):
    calls, real = [], estimator.learn

    def learn(model, data):
        calls.append(model.estimator)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(model, data)

    monkeypatch.setattr(estimator, "learn", learn)
    studylock.freeze(draft)
    assert cli("run", draft, "--jobs", 1).exit_code == 130
    assert "3 folds or answers so far" in failure("audit", draft)
    with next(draft.rglob("journal.jsonl")).open("a") as journal:
        journal.write('{"fold": 4, "cut sh')
    assert cli("run", draft, "--jobs", 1).exit_code == 0
    assert cli("run", draft).stdout.startswith("Nothing to do")
    assert len(calls) == 4 * 3 + 1  # four subjects in three executions, and the one cut short
    assert studylock.audit(draft).passed


def test_verify_names_each_decision_that_differs(table, monkeypatch):
    assert cli("verify", table, "--jobs", 1).exit_code == 0
    real = estimator.learn

    def learn(model, data):
        prediction = real(model, data)
        prediction.choices[0] = (prediction.choices[0] + 1) % 3
        return prediction

    monkeypatch.setattr(estimator, "learn", learn)
    result = cli("verify", table, "--jobs", 1, "--folds", 2, "--model", "svm")
    assert result.exit_code == 1
    named = [line.split()[3] for line in result.stdout.splitlines() if line.startswith("differs")]
    assert named == ["u0:", "u3:"]


def test_a_reproduction_failure_shows_library_versions(draft, monkeypatch):
    from studylock.pipeline.models.trained import execution

    calls, real = [], execution.execute_one

    def upgraded_midway(*task):
        tag, prediction, libraries = real(*task)
        calls.append(tag)
        if len(calls) == 8:
            prediction.choices[0] = (prediction.choices[0] + 1) % 3
            libraries["scikit-learn"] = "99.0"
        return tag, prediction, libraries

    monkeypatch.setattr(execution, "execute_one", upgraded_midway)
    start()
    result = cli("audit", draft)
    assert result.exit_code == 1
    assert "libraries differ: scikit-learn" in result.stdout
    [finding] = [
        each
        for each in json.loads(Path("out/study/findings.json").read_text())["findings"]
        if each["status"] == "fail"
    ]
    assert (finding["gate"], finding["count"]) == ("reproduction", 1)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_decisions(draft, recorded, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from studylock.warehouse.journal import Journal

    studylock.freeze(draft)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options, silence_logs=50) as cluster:
        victim, real = cluster.workers[0], Journal.append
        lost, killed = victim.worker_address, []

        def append(journal, entry):
            if not killed:  # the first fold is in, and others are on their way
                killed.append(victim.pid)
                os.kill(victim.pid, signal.SIGKILL)
            real(journal, entry)

        monkeypatch.setattr(Journal, "append", append)
        assert cli("run", draft, "--scheduler", cluster.scheduler_address).exit_code == 0
        assert killed
        assert lost not in cluster.scheduler.workers
    assert rows(draft, EVERYTHING) == rows(recorded("table"), EVERYTHING)
    assert studylock.audit(draft).passed
