"""What the commands make of a log, or of its evidence, that is no longer as it was recorded."""

import pytest
from branches import summary, tracked_repository, version, write_log
from samples import broken, cli, edit, refusal, snapshot

import studylock


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("\n100,en,a,b", "", "1 dropped"),
        ("\n100,en,a,b", "\n100,en,b,b", "1 with another truth"),
        ("\n100,en,a,b", "\n900,en,a,a", "1 dropped, 1 added"),
        ("\n100,en,a,b", "\n100,sw,a,a", "1 of its units have another language"),
    ],
)
def test_units_truths_and_attributes_stay_frozen(old, new, says):
    study = tracked_repository()
    edit(study / "log.csv", old, new)
    before, result = snapshot("study"), cli("run", study)
    assert (result.exit_code, says in result.stderr, snapshot("study") == before) == (2, True, True)
    assert ("evidence", "inputs") in broken(studylock.audit(study))
    assert studylock.amend(study, "On purpose.").inputs_changed == ["log.csv"]


def test_a_dropped_row_is_not_said_to_have_another_attribute():
    edit(tracked_repository() / "log.csv", "\n100,en,a,b", "")
    said = str(studylock.audit("study").findings)
    assert ("1 dropped" in said, "another language" in said) == (True, False)


@pytest.mark.parametrize("text", [None, "", "id,language,truth,choice\n1,en,a,a\n1,en,a,a\n"])
def test_amend_refuses_a_log_that_run_would_refuse(text):
    log = tracked_repository() / "log.csv"
    log.unlink() if text is None else log.write_text(text)
    before = snapshot("study")
    for command in ["run"], ["amend", "--reason", "x"]:
        result = cli(*command, "study")
        assert (result.exit_code, "Fix the file" in result.stderr) == (2, True)
    assert snapshot("study") == before


@pytest.mark.parametrize("version_is", [0, 1], ids=["earlier", "current"])
def test_sql_and_diff_do_not_take_damaged_evidence_for_whole(version_is):
    study = tracked_repository()
    files = [*study.rglob("decisions.parquet")]
    version(range(100, 108))
    files += (each for each in study.rglob("decisions.parquet") if each not in files)
    assert "partial" not in cli("sql", study, "FROM changes").stderr
    files[version_is].write_text("x")
    for _cached in False, True:
        assert "the answer is partial" in cli("sql", study, "FROM changes").stderr
    assert "missing or damaged" in refusal("diff", study, "--against", "main")


def test_diff_does_not_overlook_a_version_that_waits():
    study = tracked_repository()
    write_log({1, 2})
    assert "has a new version. First: studylock run" in refusal("diff", study)


def test_no_amendment_is_offered_or_taken_for_lost_evidence():
    next(tracked_repository().rglob("decisions.parquet")).unlink()
    write_log({1, 2})
    before = snapshot("study")
    for command in ["run"], ["amend", "--reason", "x"]:
        assert cli(*command, "study").stderr.endswith("Restore it from version control.\n")
    assert snapshot("study") == before


def test_amend_takes_a_log_that_only_the_new_terms_can_read():
    edit(tracked_repository() / "log.csv", "choice", "said")
    edit("study/protocol.yaml", "choice: choice", "choice: said")
    studylock.amend("study", "Renamed.")
    studylock.run("study")
    assert studylock.audit("study").passed


def test_a_version_that_was_not_taken_in_fails_and_shows_no_score():
    study = tracked_repository()
    write_log([])
    assert broken(studylock.audit(study, out="out/study")) == {("evidence", "taken_in")}
    assert ("studylock run study" in summary(), "Scores" in summary()) == (True, False)
    assert cli("amend", study, "--reason", "None needed.").exit_code == 2
