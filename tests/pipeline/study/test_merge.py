"""Two branches that each changed a study, brought together."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from branches import PROTOCOL, commit, conflicts, tracked_repository, write_log
from crashes import KILLED, begin, exit_code
from hypothesis import given
from hypothesis import strategies as st
from samples import REPOSITORY, append, broken, cli, edit, failure, git, refusal, rows, snapshot

import studylock
from studylock.specs.entries import NewTerm
from studylock.specs.lock import Lock
from studylock.specs.terms import differences

STATUSES = "SELECT model, status FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
BINS = "scoring: {ece: {bins: 15}}\n"


def add_model(name, where):
    model = f"  {name}: {{kind: log, path: {name}.csv, fields: {{unit: id, truth: truth, choice: choice}}}}\n"
    edit("study/protocol.yaml", where, where + model if where == "models:\n" else model + where)
    write_log(range(len(name)), name=f"{name}.csv")
    studylock.amend("study", f"Adds {name}.")
    studylock.run("study")
    commit()


def two_branches():
    """Each adds a model and runs it. The second also takes in a better router."""
    study = tracked_repository()
    git("switch", "--create", "first")
    add_model("one", "models:\n")
    git("switch", "--create", "second", "main")
    add_model("three", "rules:\n")
    write_log(range(100, 108))
    studylock.run(study)
    commit()
    return study


def land(branch):
    git("switch", "main")
    git("merge", "--ff-only", branch)


def passes(against="main"):
    audit = studylock.audit("study", against=against)
    assert audit.passed, audit.findings
    entries = json.loads(Path("study/protocol.lock").read_text())["entries"]
    return all(after["previous"] == before["hash"] for before, after in pairwise(entries))


@pytest.mark.parametrize("order", [("first", "second"), ("second", "first")], ids="-".join)
@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_two_branches_reach_main_in_either_order(order, how):
    study = two_branches()
    git("switch", order[0])
    assert not conflicts(how, "main")
    assert passes()
    land(order[0])
    git("switch", order[1])
    stopped = conflicts(how, "main")
    assert "studylock merge" in refusal("audit", study)
    while stopped:
        assert cli("merge", study).exit_code == 0
        git("add", "--all")
        stopped = conflicts(how, "--continue")
    assert studylock.run(study) == []
    assert passes()
    expected = {"router": "diagnostic", "one": "confirmatory", "three": "confirmatory"}
    assert dict(rows(study, STATUSES)) == expected
    studylock.audit(study, out="out")
    assert all(f"Adds {name}." in Path("out/report.html").read_text() for name in ("one", "three"))
    assert cli("merge", study).stdout == "Nothing to merge.\n"


@pytest.mark.slow
def test_a_killed_merge_loses_nothing():
    study = tracked_repository()
    for branch, wrong in ("first", [1]), ("second", [2]):  # both import the same new stage
        git("switch", "--create", branch, "main")
        edit(study / "protocol.yaml", "expected_units: 200", "expected_units: 210")
        write_log(wrong, range(210))
        studylock.amend(study, f"Grown on {branch}.")
        studylock.run(study)
        commit()
    assert conflicts("merge", "first")
    git("checkout", "--ours", "study/log.csv")
    shutil.copytree(study, "conflicted")
    assert (
        studylock.merge(study).set_aside
        == ["attributes/tickets/router/native", "decisions/tickets/router/native"][1:]
    )
    evidence = snapshot(study / "evidence")
    for step in range(1, 100):
        shutil.rmtree(study), shutil.copytree("conflicted", study)
        if exit_code(begin("merge", study, step=step)) != KILLED:
            break
        assert cli("merge", study).exit_code == 0
        assert snapshot(study / "evidence") == evidence
        reasons = [each.reason for each in Lock.read(study / "protocol.lock").versions]
        assert reasons == [None, "Grown on first.", "Grown on second.", None]
    assert step > 8
    studylock.run(study)
    assert passes("first")
    [aside] = study.glob("evidence/decisions/*/*/*/*-*/decisions.parquet")
    aside.unlink()
    assert broken(studylock.audit(study)) == {("evidence", "superseded")}


def test_what_is_run_before_the_merge_is_committed_survives_a_second_merge():
    study = two_branches()
    assert conflicts("merge", "first")
    studylock.merge(study)
    write_log([])
    studylock.run(study)
    before = snapshot(study)
    assert (studylock.merge(study).changed, snapshot(study) == before) == (False, True)


@pytest.mark.parametrize("slip", ["--ours", "--theirs", ""])
@pytest.mark.parametrize("commits", [0, 2])
def test_a_conflict_that_was_settled_wrongly_can_still_be_merged(slip, commits):
    study = two_branches()
    assert conflicts("merge", "first")
    if slip:
        git("checkout", slip, "study/protocol.lock")
    for _ in range(commits):
        commit()
    assert studylock.merge(study).replayed == 3
    assert passes("first")


def test_two_versions_of_a_log_both_count_as_tried():
    study = tracked_repository()
    for branch, wrong in ("first", range(100, 104)), ("second", range(100, 112)):
        git("switch", "--create", branch, "main")
        write_log(wrong)
        studylock.run(study)
        commit()
    assert conflicts("merge", "first")
    git("checkout", "--ours", "study/log.csv")
    studylock.merge(study)
    for against in "first", None:  # better than its start, and worse than what has landed since
        assert broken(studylock.audit(study, against=against)) == {("rules", "no-worse")}
    write_log(range(100, 103))
    studylock.run(study)
    assert (passes("first"), rows(study, "SELECT count(*) FROM versions")) == (True, [(4,)])


@pytest.mark.parametrize("order", [("ran", "amended"), ("amended", "ran")], ids="-".join)
def test_a_change_made_while_the_other_branch_had_results_is_post_hoc(table, order):
    shutil.rmtree(table / "evidence"), (table / "protocol.lock").unlink()
    studylock.freeze(table)
    studylock.run(table, models=["svm"], jobs=1)
    git("init", "--initial-branch", "main")
    commit()
    git("switch", "--create", "ran")
    studylock.run(table, jobs=1)
    commit()
    git("switch", "--create", "amended", "main")
    append(table / "protocol.yaml", "scoring: {failures: dropped}\n")
    studylock.amend(table, "Before the others ran, as far as this branch knew.")
    commit()
    git("switch", order[0])
    assert not conflicts("merge", order[1])
    assert "studylock merge" in failure("audit", table)
    studylock.merge(table)
    assert passes(order[1])
    assert {status for _, status in rows(table, STATUSES)} == {"post_hoc"}


def test_a_post_hoc_number_stays_so_although_main_made_that_change_in_time():
    study = tracked_repository(run=False)
    studylock.freeze(study)
    commit()
    for branch in "early", "late":
        git("switch", "--create", branch, "main")
        if branch == "late":
            studylock.run(study)
        append(study / "protocol.yaml", "scoring: {failures: dropped}\n")
        studylock.amend(study, branch)
        studylock.run(study)
        commit()
        assert rows(study, STATUSES) == [
            ("router", "post_hoc" if branch == "late" else "confirmatory")
        ]
    assert conflicts("merge", "early")
    studylock.merge(study)
    assert (passes("early"), rows(study, STATUSES)) == (True, [("router", "post_hoc")])


def test_a_branchs_version_that_main_had_outgrown_is_never_the_previous_one():
    study = tracked_repository()
    git("switch", "--create", "stale")
    write_log(range(100, 108))
    studylock.run(study)
    commit()
    git("switch", "main")
    edit(study / "protocol.yaml", "units: 200", "units: 240")
    write_log(range(100, 116), range(240))
    studylock.amend(study, "More.")
    studylock.run(study)
    commit()
    git("switch", "stale")
    assert conflicts("merge", "main")
    write_log({*range(100, 108), *range(200, 240)}, range(240))
    studylock.merge(study)
    studylock.run(study)
    assert ("rules", "no-worse") in broken(studylock.audit(study))


def test_a_term_that_both_changed_takes_a_reason():
    study = tracked_repository()
    for branch in "first", "second":
        git("switch", "--create", branch, "main")
        edit(study / "protocol.yaml", "Router", branch)
        studylock.amend(study, "A title.")
        commit()
    assert conflicts("merge", "first")
    assert "protocol.yaml:2: conflict markers" in refusal("merge", study)
    git("checkout", "--ours", "study/protocol.yaml")
    before, result = snapshot(study), cli("merge", study)
    assert (result.exit_code, "both sides: title." in result.stderr, snapshot(study) == before) == (
        2,
        True,
        True,
    )
    assert cli("merge", study, "--reason", "The second is clearer.").exit_code == 0
    assert passes("first")


def test_a_branch_merges_main_again_and_again():
    study = two_branches()
    for round_ in range(3):
        assert conflicts("merge", "first")
        studylock.merge(study)
        commit()
        assert passes("first")
        git("switch", "first")
        edit(study / "protocol.yaml", "title: ", f"title: {round_} ")
        studylock.amend(study, "A title.")
        commit()
        git("switch", "second")
    assert dict(rows(study, STATUSES))["three"] == "confirmatory"


def test_two_studies_that_share_no_history_are_not_merged():
    git("init", "--initial-branch", "main")
    commit()
    for branch, scoring in ("first", ""), ("second", "scoring: {failures: dropped}\n"):
        git("switch", "--create", branch, "main")
        tracked_repository(protocol=PROTOCOL + scoring)
    assert conflicts("merge", "first")
    git("checkout", "--ours", "study/protocol.yaml")
    assert "share no history" in refusal("merge", "study")


def test_a_lock_in_format_1_grows_by_a_few_lines_and_keeps_its_history():
    study = shutil.copytree(REPOSITORY / "tests/formats/1", Path("study"))
    git("init", "--initial-branch", "main")
    commit()
    before = (study / "protocol.lock").read_text().splitlines()
    edit(study / "protocol.yaml", "scoring: {", "scoring: {ece: {bins: 15}, ")
    studylock.amend(study, "More bins.")
    after = (study / "protocol.lock").read_text().splitlines()
    assert after[2 : len(before) - 3] == before[2:-3]
    assert (after[1], len(after) - len(before) < 40) == (' "format": 3,', True)
    assert passes()


def test_a_study_in_format_2_opens_whole():
    study = shutil.copytree(REPOSITORY / "tests/formats/2", Path("study"))
    audit = studylock.audit(study)
    assert (audit.passed, [each.verdict for each in audit.outcomes]) == (True, ["reproduced"])
    assert dict(rows(study, STATUSES)) == {
        "router": "diagnostic",
        "one": "confirmatory",
        "three": "confirmatory",
    }
    assert (rows(study, "SELECT count(*) FROM versions"), studylock.run(study)) == ([(2,)], [])


VALUES = st.none() | st.integers(0, 2) | st.lists(st.integers(0, 1), max_size=2)
TERMS = st.recursive(
    VALUES, lambda inner: st.dictionaries(st.sampled_from(["a", "b", "a.b", ""]), inner)
)


@given(TERMS, TERMS)
def test_stored_changes_give_the_new_terms_back(old, new):
    terms, wanted = {"top": old}, {"top": new}
    for change in differences(terms, wanted):
        stored = NewTerm.of(change).model_dump_json(exclude_unset=True)
        terms = NewTerm.model_validate_json(stored).applied_to(terms)
    assert terms == wanted
