"""A study that an earlier release froze keeps what it froze."""

import shutil
from pathlib import Path

import pytest
from samples import REPOSITORY, append, broken, edit, rows, snapshot, verdicts

import studylock
from studylock.specs.lock import Lock

ROW_IDS = REPOSITORY / "tests/formats/1-table"


def test_a_frozen_table_opens_whole_and_its_fixes_ask_for_an_amendment():
    study = shutil.copytree(ROW_IDS, Path("study"))
    audit = studylock.audit(study)
    assert set(verdicts(audit).values()) == {"reproduced"}  # what that release printed
    assert broken(audit) == {("evidence", "inputs")}  # its row counter was a feature
    assert "Allow a new import: studylock amend" in str(audit.findings)
    assert "`constant` now names labels" in str(audit.findings)
    with pytest.raises(studylock.InputError, match=r"table\.csv is read otherwise .* Allow a new"):
        studylock.run(study)

    studylock.amend(study, "Read again.")
    before = snapshot()
    with pytest.raises(studylock.InputError, match=r"always predates a fix.*`algorithm: 2`"):
        studylock.run(study)
    assert snapshot() == before
    terms = Lock.read(study / "protocol.lock").versions[-1].protocol.resolved()
    assert terms["models"]["tree"]["probabilities"]["max_invalid_share"] == 1
    assert terms["datasets"]["noise"]["ids"] == "shown"


def test_each_upgrade_step_of_the_changelog():
    study = shutil.copytree(ROW_IDS, Path("study"))
    edit(study / "protocol.yaml", "kind: table", "kind: table\n    ids: hidden")
    edit(
        study / "protocol.yaml",
        "kind: sklearn, estimator: Dummy",
        "algorithm: 2, kind: sklearn, estimator: Dummy",
    )
    append(study / "protocol.yaml", "scoring: {intervals: {method: jackknife}}\n")
    (study / "claims.yaml").unlink()
    studylock.amend(study, "Upgraded.")
    studylock.run(study, jobs=1)
    assert studylock.audit(study, out="out").passed
    assert "site-3" not in Path("out/report.html").read_text(encoding="utf-8")
    assert rows(study, "SELECT DISTINCT choice FROM decisions WHERE model = 'always'") == [("1",)]
    query = "SELECT estimate < 0.6 FROM scores WHERE model = 'tree' AND metric = 'accuracy'"
    assert set(rows(study, query)) == {(True,)}


def test_a_study_that_no_fix_changes_keeps_its_numbers_and_says_how_to_cover_its_runs():
    study = shutil.copytree(REPOSITORY / "tests/formats/2-kept", Path("study"))
    audit = studylock.audit(study)
    assert (audit.passed, "`scoring: {runs: random}`" in str(audit.findings)) == (True, True)
    assert (studylock.run(study), studylock.verify(study).differences) == ([], [])
    assert rows(study, "SELECT sum(in_files), sum(accounted) FROM facts.evidence") == [(1260, 1260)]
    append(study / "protocol.yaml", "scoring: {runs: random}\n")
    assert studylock.amend(study, "Covers the runs.").inputs_changed == []
    assert verdicts(studylock.audit(study)) == {
        "p": "differs",
        "auc": "reproduced",
        "ece": "reproduced",
    }


def test_the_audit_names_each_fix_that_changes_a_number_and_its_step_mends_it(server):
    study = shutil.copytree(REPOSITORY / "tests/formats/2-fixed", Path("study"))
    assert rows(study, "SELECT count(*) FROM decisions") == [(54,)]
    said = str(studylock.audit(study).findings)
    fixes = (
        "use its logits",
        "a float32 is read as",
        "must be some row's",
        "`algorithm: 2`",
    )
    assert [fix for fix in fixes if fix not in said] == []
    edit(study / "protocol.yaml", "hrad", "hard")
    edit(study / "protocol.yaml", "typo: {labels", "typo: {expected_units: 15, labels")
    edit(study / "protocol.yaml", "kind: openai", "kind: openai, algorithm: 2")
    studylock.amend(study, "Upgraded.")
    studylock.run(study, confirm=lambda _: True)
    assert studylock.audit(study).passed
    assert rows(study, "SELECT max(roc_auc) FROM label_scores WHERE model = 'logits'") == [(1,)]
