import subprocess
import sys
from pathlib import Path

import pytest
from samples import append, broken, cli, edit, git, rows, start, table_study, write

import studylock
from studylock.checks.gates import benchmark


def test_a_crash_blocks(table, monkeypatch):
    monkeypatch.setattr(benchmark, "select", lambda *_: 1 / 0)
    result = cli("audit", table)
    assert (result.exit_code, "ZeroDivisionError" in result.stdout) == (3, True)
    assert not Path("out/study/report.html").exists()


def test_missing_evidence_is_listed_with_its_command_and_sql_still_works():
    study = table_study(Path("study"))
    start(models=["svm"])
    result = cli("audit", study)
    assert result.exit_code == 1
    assert (
        "decisions/data/rf/native: expected 1 record, found none. Run: studylock run study "
        "--dataset data --model rf" in result.stdout
    )
    assert rows(study, "SELECT model, count(*) FROM decisions GROUP BY 1") == [("svm", 120)]


def test_a_study_with_nothing_recorded_passes_no_gate_that_needs_rows():
    study = table_study(Path("study"))
    studylock.freeze(study)
    statuses = {
        gate.gate: gate.status
        for gate in studylock.audit(study).gates
        if gate.status != "not_applicable"
    }
    assert statuses == {"protocol": "pass"} | dict.fromkeys(
        ["evidence", "benchmark", "folds", "probabilities", "reproduction"], "fail"
    )


@pytest.mark.parametrize("name", ["protocol.lock", "evidence/manifest.json"])
def test_a_truncated_record_is_bad_input(log, name):
    (log / name).write_bytes((log / name).read_bytes()[:200])
    result = cli("audit", log)
    assert (result.exit_code, "not valid JSON" in result.stderr) == (2, True)


@pytest.fixture
def committed(log):
    git("init")
    git("add", ".")
    git("commit", "-m", "A study")
    return log


def test_against_allows_growth_and_a_new_reason(committed):
    append(committed / "protocol.yaml", "scoring: {ece: {bins: 5}}\n")
    studylock.amend(committed, "Fewer bins.")
    edit(committed / "claims.yaml", "80.0%", "0.8000")
    assert studylock.audit(committed, against="HEAD").passed
    edit(committed / "claims.yaml", "0.8000", "80%")
    assert broken(studylock.audit(committed, against="HEAD")) == {("history", "claims_kept")}
    append(committed / "claims.yaml", "revisions: {accuracy: The table shows whole percents.}\n")
    assert studylock.audit(committed, against="HEAD").passed

    git("commit", "-am", "Rounder")
    write(committed / "claims.yaml", "revisions: {accuracy: The table shows whole percents.}\n")
    assert broken(studylock.audit(committed, against="HEAD")) == {("history", "claims_kept")}


def test_moving_a_study_does_not_wipe_its_history(committed):
    committed.rename("moved")
    assert studylock.audit("moved", against="HEAD").passed
    Path("moved/claims.yaml").unlink()
    assert broken(studylock.audit("moved", against="HEAD")) == {("history", "claims_kept")}


@pytest.mark.parametrize("ref", ["nowhere", "--help", ""])
def test_against_an_unknown_commit_is_bad_input(committed, ref):
    assert cli("audit", committed, f"--against={ref}").exit_code == 2


def test_github_gets_annotations_and_a_summary(log, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    edit(log / "claims.yaml", "80.0%", "81.0%")
    [annotation] = [line for line in cli("audit", log).stdout.splitlines() if line.startswith("::")]
    assert annotation.startswith("::error file=study/claims.yaml,line=2,title=studylock claims::")
    assert "printed 81.0%25, recomputed 80.0%25" in annotation
    assert "| claims | fail |" in Path("summary.md").read_text()


def test_the_pytest_helper_gives_one_test_for_each_gate(log):
    edit(log / "claims.yaml", "80.0%", "81.0%")
    write(
        "test_study.py",
        'from studylock.testing import gate_tests\n\ntest_study = gate_tests("study")\n',
    )
    output = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "test_study.py"], capture_output=True, text=True
    ).stdout
    assert "FAILED test_study.py::test_study[claims]" in output
    assert "1 failed, 3 passed, 6 skipped" in output


def test_diff(log, recorded):
    assert cli("diff", log, recorded("log")).stdout.startswith("No difference")
    edit(log / "logs/router.jsonl", '"gold": "billing"', '"gold": "outage"')
    append(log / "protocol.yaml", "scoring: {ece: {bins: 5}}\n")
    studylock.amend(log, "A wrong label.")
    studylock.run(log)
    found = studylock.diff(recorded("log"), log)
    assert found.terms == [("scoring.ece.bins", 10, 5)]
    assert found.decisions == [
        {
            "condition": "tickets/router/native",
            "removed": 0,
            "added": 0,
            "changed": 1,
            "units": ["1"],
        }
    ]
    assert [
        (r["before"], r["after"])
        for r in found.scores
        if (r["metric"], r["scope"]) == ("accuracy", "benchmark")
    ] == [(0.8, 0.825)]


def test_narrowing_a_claim_over_several_models_needs_a_reason(table):
    write(table / "claims.yaml", "claims: [{id: a, metric: decisions, across: min, printed: 60}]")
    git("init")
    git("add", ".")
    git("commit", "-m", "A study")
    edit(table / "claims.yaml", "across: min", "model: rf")
    assert broken(studylock.audit(table, against="HEAD")) == {("history", "claims_kept")}
