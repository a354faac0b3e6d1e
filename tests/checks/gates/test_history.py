"""An amendment cannot quietly ask for less than a commit did."""

import shutil
from pathlib import Path

import pytest
from samples import append, broken, cli, edit, git, log_study, rows, small_study, start, write

import studylock

COLUMNS = {"truth": "ab" * 10, "m": "ab" * 8 + "baba", "part": ["easy"] * 16 + ["hard"] * 4}
RULE = "kind: threshold, metric: accuracy, at_least: 0.7"


def committed(study):
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    return study


def amended(study, old, new):
    edit(study / "protocol.yaml", old, new)
    studylock.amend(study, "A change.")
    studylock.run(study)
    return broken(studylock.audit(study, against="HEAD"))


@pytest.mark.parametrize("path", ["log.csv", "copy.csv"])
def test_a_logs_easy_part_is_post_hoc_and_other_evidence(path):
    study = small_study(COLUMNS)
    write(study / "claims.yaml", "claims: [{id: a, metric: accuracy, printed: 80%}]")
    shutil.copy(committed(study) / "log.csv", study / "copy.csv")
    edit(study / "claims.yaml", "80%", "100%, dataset: easy")
    edit(study / "protocol.yaml", "datasets: {", "datasets: {easy: {labels: [a, b]}, ")
    model = f"kind: log, dataset: easy, path: {path}, where: {{part: easy}}"
    added = f"models: {{e: {{{model}, fields: {{truth: truth, choice: m}}}}, "
    assert amended(study, "models: {", added) == {("history", "claims_kept")}
    statuses = "SELECT model, status FROM scores WHERE metric = 'accuracy'"
    assert dict(rows(study, statuses)) == {"e": "post_hoc", "m": "confirmatory"}


@pytest.mark.parametrize(
    ("old", "new", "looser"),
    [
        (f"r: {{{RULE}}}", "", True),
        ("0.7", "0.6", True),
        ("0.7", "0.7, bound: high", True),
        ("0.7", "0.7, scope: population", True),
        ("metric: accuracy", "metric: macro_f1", True),
        ("format: 1", "format: 1\nscoring: {failures: dropped}", True),
        ("0.7", "0.75", False),
        ("0.7", "0.7, at_most: 0.9, model: m", False),
        ("{r: ", "{renamed: ", False),
    ],
)
def test_a_removed_or_looser_rule_needs_a_revision(old, new, looser):
    study = committed(small_study(COLUMNS, rules=f"{{r: {{{RULE}}}}}"))
    assert amended(study, old, new) == ({("history", "rules_kept")} if looser else set())
    append(study / "claims.yaml", "revisions: {r: The old limit was a guess.}")
    assert studylock.audit(study, against="HEAD").passed


def test_a_revision_excuses_no_claim_whose_id_merely_starts_with_its_own(log):
    claims = "claims: [{id: gpt-4.1, metric: errors, printed: 8}]"
    write(log / "claims.yaml", claims)
    write(committed(log) / "claims.yaml", "revisions: {gpt-4: Gone.}")
    assert broken(studylock.audit(log, against="HEAD")) == {("history", "claims_kept")}


def test_a_deviation_covers_no_model_whose_name_merely_starts_with_its_own():
    small_study({"truth": "ab", "m": "ab", "n": "ab"}).rename("base")
    edit("base/protocol.yaml", "{m: {", "{gpt-4: {")
    edit("base/protocol.yaml", " n: {", " gpt-4.1: {")
    head = "extends: ../base\ndeviations: {d: {terms: models.gpt-4, reason: r}}\n"
    write("study/protocol.yaml", head + "models: {gpt-4: {path: a}, gpt-4.1: {path: a}}")
    [line] = cli("freeze", "study", "--root", ".").stderr.splitlines()
    assert "models.gpt-4.1.path: differs from" in line


@pytest.mark.parametrize("related", [False, True])
def test_a_new_study_answers_for_a_deleted_one_only_if_it_is_that_one(log, related):
    shutil.rmtree(committed(log))
    if related:
        new = log_study(Path("new"))
        edit(new / "protocol.yaml", "Ticket routing", "Another title")
        start(new)
    else:
        new = small_study(COLUMNS).rename("new")
    assert studylock.audit(new, against="HEAD").passed != related


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("kind: log", "probabilities: {invalid: exclude}, kind: log", "m"),
        ("expected_units: 20", "", "datasets.d.expected_units"),
    ],
)
def test_a_datasets_or_a_models_own_limit_is_a_rule_too(old, new, name):
    study = committed(small_study(COLUMNS | {"confidence": [0.8] * 20}, "expected_units: 20"))
    assert amended(study, old, new) == {("history", "rules_kept")}
    append(study / "claims.yaml", f"revisions: {{{name}: It was too strict.}}")
    assert studylock.audit(study, against="HEAD").passed


def test_a_copy_of_a_log_or_of_a_model_is_post_hoc(table):
    twin = "models:\n  twin: {kind: sklearn, estimator: SVC, standardise: true}\n"
    edit(table / "protocol.yaml", "models:\n", twin)
    studylock.amend(table, "One more.")
    studylock.run(table, jobs=1)
    assert set(rows(table, "SELECT status FROM scores WHERE model = 'twin'")) == {("post_hoc",)}
    shutil.rmtree(table)

    study = small_study(COLUMNS)
    shutil.copy(study / "log.csv", study / "copy.csv")
    twin = "models: {twin: {kind: log, path: copy.csv, fields: {truth: truth, choice: m}}, "
    edit(study / "protocol.yaml", "models: {", twin)
    studylock.amend(study, "One more.")
    studylock.run(study)
    assert set(rows(study, "SELECT status FROM scores WHERE model = 'twin'")) == {("post_hoc",)}
