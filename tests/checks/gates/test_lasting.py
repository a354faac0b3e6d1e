"""What a year of pull requests can do to a gate, each in a real repository."""

import runpy
import shutil
from pathlib import Path

import pytest
from branches import (
    PROTOCOL,
    commit,
    conflicts,
    summary,
    tracked_repository,
    version,
    write_log,
)
from samples import (
    REPOSITORY,
    append,
    broken,
    cli,
    edit,
    git,
    refusal,
    rows,
    start,
    write,
)
from task_samples import task_rows, write_rows

import studylock

NO_WORSE = "kind: threshold, metric: accuracy, minus: {version: previous}, at_least: -0.01"
NO_DECLINE = "kind: threshold, metric: accuracy, minus: {version: best}, at_least: -0.02"
FLOOR = "kind: threshold, metric: accuracy, at_least: 0.9"
FAILS, NEEDS_A_REASON = {("rules", "r")}, {("history", "rules_kept")}


def repository(rule=NO_WORSE, model="", run=True):
    terms = PROTOCOL.partition("rules:")[0].replace(
        "tracked: true", f"tracked: true\n        {model}"
    )
    return tracked_repository(protocol=f"{terms}rules: {{r: {{{rule}}}}}\n", run=run)


def failures(against="main"):
    return broken(studylock.audit("study", against=against, out="out/study"))


def amended(*edits):
    for old, new in edits:
        edit("study/protocol.yaml", old, new)
    studylock.amend("study", "A change.")
    studylock.run("study")


@pytest.mark.parametrize(
    "edits",
    [
        [("router:", "router2:")],
        [("router:", "router2:"), ("log.csv", "new.csv")],
        [("router:", "router2:"), ("log.csv", "new.csv"), ("tickets:", "mails:")],
    ],
)
def test_a_renamed_log_keeps_its_rules(edits):
    repository(f"{NO_WORSE}, model: router")
    shutil.copy("study/log.csv", "study/new.csv")
    amended(("model: router", "model: router2"), *edits)
    assert failures() == set()
    for name in "log.csv", "new.csv":
        version(range(100, 180), name=name)
    assert failures() == failures(None) == FAILS


def test_a_rename_in_two_amendments_is_followed_and_a_retired_rival_is_not():
    repository()
    model = "{kind: log, path: new.csv, tracked: true, fields: {unit: id, truth: truth, choice: choice}}"
    write_log(range(100, 180), name="new.csv")
    amended(("models:", f"models:\n  small: {model}"))
    commit()
    text = Path("study/protocol.yaml").read_text()
    amended((text[text.index("  router:") : text.index("rules:")], ""))
    assert (failures("HEAD~1"), failures("HEAD")) == (FAILS, NEEDS_A_REASON)


def test_a_waiver_accepts_one_fall_and_no_later_one():
    study = repository()
    version(range(100, 130))
    before = (study / "protocol.lock").read_bytes()
    assert "did you mean" in refusal("waive", study, "rr", "--reason", "Smaller.").lower()
    assert "needs a reason" in refusal("waive", study, "r", "--reason", " ")
    assert (study / "protocol.lock").read_bytes() == before
    assert cli("waive", study, "r", "--reason", "It is <b>smaller</b>.").exit_code == 0
    assert failures() == failures(None) == set()
    assert "| `r` | `version 2 of tickets/router/native` | `It is <b>smaller</b>.` |" in summary()
    assert "It is &lt;b&gt;smaller" in Path("out/study/report.html").read_text("utf-8")
    commit()
    version(range(101, 131))
    assert "holds, so nothing was waived" in refusal("waive", study, "r", "--reason", "In case.")
    version(range(100, 150))
    assert failures() == failures(None) == FAILS
    assert "smaller" in summary()


def test_a_waiver_does_not_outlive_its_rule_or_cover_a_log_that_was_not_run():
    study = repository(FLOOR)
    write_log(range(100, 130))
    assert "evidence" in cli("waive", study, "r", "--reason", "Early.").stderr
    studylock.run(study)
    studylock.waive(study, "r", "Known.")
    amended(("at_least: 0.9", "at_least: 0.95"))
    assert failures() == FAILS


def test_a_relaxed_rule_shows_in_every_summary_until_it_is_restored():
    study = repository()
    amended(("-0.01", "-0.11"))
    write(study / "claims.yaml", "revisions: {r: For now.}")
    commit()
    assert (failures(), "at_least -0.11, where it had at_least -0.01" in summary()) == (set(), True)
    amended(("-0.11", "-0.01"))
    assert (failures(), "looser" in summary()) == (set(), False)


@pytest.mark.parametrize(
    ("rule", "steps"),
    [(NO_DECLINE, 3), (NO_DECLINE.replace("at_least: -0.02", "bound: high, at_least: 0"), 3)],
)
def test_a_slow_decline_fails_and_a_waiver_sets_the_bar_again(rule, steps):
    repository(rule)
    for step in range(1, steps):
        version(range(100, 116 + 2 * step))
        commit()
    assert failures("HEAD~1") == set()
    version(range(100, 116 + 2 * steps))
    assert failures() == FAILS
    studylock.waive("study", "r", "The price of speed.", against="main")
    commit()
    version(range(100, 117 + 2 * steps))
    assert failures() == set()


def test_the_best_is_the_lowest_where_lower_is_better():
    rule = "kind: threshold, metric: errors, minus: {version: best}"
    study = repository(f"{rule}, at_least: -4", run=False)
    assert "lower is better for errors, so only `at_most`" in refusal("freeze", study)
    edit(study / "protocol.yaml", "at_least: -4", "at_most: 4")
    start()
    for wrong in 10, 14:
        version(range(wrong))
        commit()
    version(range(15))
    assert failures() == FAILS


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_an_attempt_that_main_never_had_is_not_the_best(how):
    repository(NO_DECLINE)
    git("switch", "--create", "work")
    for wrong in [], range(101, 117):
        version(wrong)
        commit()
    git("switch", "main")
    git("merge", how, "work", "-m", "Merge pull request 1")
    commit()
    version(range(102, 118))
    assert failures() == set()


def test_mains_best_is_found_behind_a_fast_forward_and_in_a_shallow_clone(monkeypatch):
    repository(NO_DECLINE)
    git("branch", "docs")
    for wrong in 10, 14:
        version(range(wrong))
        commit()
    git("switch", "docs")
    commit()
    git("merge", "--no-edit", "main")
    git("branch", "--force", "main")
    git("clone", "--depth=1", "--branch=main", Path.cwd().as_uri(), "shallow")
    for clone in ".", "shallow":
        monkeypatch.chdir(clone)
        version(range(16))
        assert failures() == FAILS


def labelled(sizes, wrong):
    truths = [label for label, size in sizes.items() for _ in range(size)]
    lines = (
        f"{unit},{truth},{truth},{truth if unit not in wrong else 'ab'[truth == 'a']}\n"
        for unit, truth in enumerate(truths)
    )
    write("study/log.csv", "id,language,truth,choice\n" + "".join(lines))


@pytest.mark.parametrize("by", ["metric: recall, by: label", "metric: accuracy, by: language"])
@pytest.mark.parametrize(
    ("sizes", "more", "holds"),
    [
        ({"c": 10, "d": 10}, "", False),
        ({"c": 5, "d": 6}, "", False),
        ({"c": 1, "d": 19}, "", True),
        ({"c": 1, "d": 19}, ", min_units: 1", False),
    ],
)
def test_a_vanished_class_fails_unless_it_is_too_small_to_judge(by, sizes, more, holds):
    study = repository(NO_WORSE.replace("metric: accuracy", by) + more, run=False)
    edit(study / "protocol.yaml", "[a, b]", "[a, b, c, d]")
    sizes = sizes | {"a": 90, "b": 110 - sum(sizes.values())}
    labelled(sizes, range(100, 110))
    start()
    labelled(sizes, range(sizes["c"]))
    studylock.run(study)
    assert failures(None) == (set() if holds else FAILS)
    assert ("Not judged by r, which needs 10 units" in summary()) == holds


def test_an_analysis_goes_by_label():
    second = (
        "  other: {kind: log, path: log.csv, fields: {unit: id, truth: truth, choice: choice}}\n"
    )
    study = repository(run=False)
    analysis = "kind: differences, status: confirmatory, pairs: [[router, other]], by: label"
    edit(
        study / "protocol.yaml",
        "rules:",
        f"{second}analyses: {{g: {{{analysis}, metrics: accuracy}}}}\nrules:",
    )
    assert "accuracy takes no `label`" in refusal("freeze", study)
    edit(
        study / "protocol.yaml",
        "metrics: accuracy",
        "metrics: [recall, macro_f1], test: jackknife, correction: holm",
    )
    start()
    query = "SELECT metric, label, status FROM differences ORDER BY ALL"
    assert rows(study, query) == [
        (metric, label, "confirmatory") for metric in ("macro_f1", "recall") for label in "ab"
    ]


def test_a_shrunken_test_set_needs_a_reason_and_a_grown_one_does_not():
    study = repository(FLOOR)
    write_log(range(100, 116), range(220))
    amended(("units: 200", "units: 220"))
    assert failures() == set()
    write_log(range(150, 200), range(150))
    amended(("units: 220", "units: 150"))
    assert (failures(), "50 of the 200 decisions" in summary()) == (NEEDS_A_REASON, True)
    write(study / "claims.yaml", "revisions: {tickets: Those were corrupt.}")
    assert failures() == set()
    assert "tickets: Those were corrupt.\n  - r: found that it can no longer be run" in summary()


def test_a_changed_truth_needs_a_reason_even_if_it_helps_no_rule_yet():
    repository()
    edit("study/log.csv", "\n30,en,a,a", "\n30,en,b,a")
    amended()
    assert failures() == NEEDS_A_REASON


@pytest.mark.parametrize("field", ["subject", "sample_weight"])
def test_new_subjects_or_weights_are_no_fall(field):
    repository(f"{NO_WORSE}, bound: high")
    header, *lines = Path("study/log.csv").read_text().splitlines()
    write(
        "study/log.csv",
        "\n".join([f"{header},more", *(f"{line},{1 + at % 20}" for at, line in enumerate(lines))]),
    )
    amended(("unit: id", f"unit: id, {field}: more"))
    assert failures() == set()


def test_a_waiver_does_not_cover_a_fall_from_a_version_that_main_brings_later():
    study = repository()
    git("switch", "--create", "work")
    version(range(100, 120))
    studylock.waive(study, "r", "Two points.")
    commit()
    git("switch", "main")
    version([])
    commit()
    git("switch", "work")
    assert failures() == set()
    assert conflicts("merge", "main")
    write_log(range(100, 120))
    studylock.merge(study)
    assert failures() == FAILS
    studylock.waive(study, "r", "Ten points.", against="main")
    assert failures() == set()


def test_a_log_that_is_rolled_back_or_kept_in_part_keeps_its_makers():
    script = write("study/evaluate.py", "A = 1\n")
    study = repository(model="made_by: evaluate.py\n        runs: [1, 2]", run=False)
    edit(study / "protocol.yaml", "log.csv", "'{run}.csv'")
    (study / "log.csv").unlink()
    for run in 1, 2:
        write_log(range(10 + run), name=f"{run}.csv")
    start()
    commit()
    script.write_text("A = 2\n")
    for run, stale in (1, {("evidence", "made_by")}), (2, set()):
        version(range(run), name=f"{run}.csv")
        assert failures() == stale
    for code, run in ("A = 3", 1), ("A = 4", 2):
        script.write_text(code)
        version(range(4 + run), name=f"{run}.csv")
        assert failures() == {("evidence", "made_by")}
    git("checkout", "study/1.csv", "study/2.csv")
    studylock.run(study)
    assert failures() == {("evidence", "made_by")}
    script.write_text("A = 1\n")
    assert failures() == set()


def test_new_easy_rows_do_not_meet_a_floor():
    repository(FLOOR)
    write_log(range(100, 130), range(400))
    amended(("units: 200", "units: 400"))
    assert failures() == NEEDS_A_REASON


@pytest.mark.parametrize("is_broken", [False, True])
def test_moving_units_needs_a_reason_only_where_it_eases_an_sql_rule(is_broken):
    repository(
        "kind: sql, query: SELECT value FROM slice_scores WHERE metric = 'accuracy' AND estimate < 0.8"
    )
    write_log(range(20 * is_broken))
    write("study/log.csv", Path("study/log.csv").read_text().replace(",sw,", ",en,"))
    amended()
    assert failures() == (NEEDS_A_REASON if is_broken else set())


@pytest.mark.parametrize("is_broken", [False, True])
def test_dropping_failures_needs_a_reason_only_where_it_eases_an_expectation(is_broken):
    between = "expectation: expect_column_values_to_be_between, arguments: {column: estimate, min_value: 0.8}"
    repository(f"kind: expectation, view: slice_scores, {between}")
    lines = Path("study/log.csv").read_text().splitlines()
    lines[1:101] = [
        line[:-1] if is_broken and unit % 4 < 2 else line for unit, line in enumerate(lines[1:101])
    ]
    write("study/log.csv", "\n".join(lines))
    amended(("format: 1", "format: 1\nscoring: {failures: dropped}"))
    assert failures() == (NEEDS_A_REASON if is_broken else set())


def test_dropping_subjects_needs_a_reason_where_it_narrows_a_rules_interval():
    study = repository(f"{FLOOR}, bound: low".replace("0.9", "0.85"), run=False)
    edit(study / "protocol.yaml", "attributes: language", "subject: language")

    def write_wards(wrong):
        lines = (f"{unit},ward{unit // 10},a,{'ab'[unit in wrong]}\n" for unit in range(200))
        write(study / "log.csv", "id,language,truth,choice\n" + "".join(lines))

    write_wards(range(0, 160, 10))
    start()
    commit()
    assert failures() == set()
    write_wards(range(16))
    amended((", subject: language", ""))
    assert failures() == NEEDS_A_REASON


def test_a_log_is_tied_to_what_made_it():
    write("study/src/deep/model.py", "A = 1\n")
    script = write("study/evaluate.py", "B = 1\n")
    study, stale = (
        repository(model='made_by: [evaluate.py, "src/**/*.py"]'),
        {("evidence", "made_by")},
    )
    script.write_bytes(b"B = 1\r\n")
    write("study/src/notes.txt", "Not code.")
    assert failures() == set()
    write("study/src/new.py", "C = 1\n")
    studylock.run(study)
    assert failures() == stale
    amended(("router:", "router2:"))
    assert failures() == stale
    version(range(100, 110))
    assert failures() == set()
    script.write_text("B = 2\n")
    assert cli("waive", study, "made_by", "--reason", "Only tidied.").exit_code == 0
    assert (failures(), "Only tidied." in summary()) == (set(), True)
    script.unlink()
    assert (failures(), "no file fits 'evaluate.py'" in summary()) == (stale, True)
    amended(("evaluate.py, ", ""))
    assert failures() == NEEDS_A_REASON


@pytest.mark.parametrize(
    ("pattern", "says"), [("gone.py", "no file fits"), ("../*.py", "outside the study")]
)
def test_made_by_must_name_files_that_may_be_read(pattern, says):
    write("evaluate.py", "")
    assert says in refusal("freeze", repository(model=f"made_by: '{pattern}'", run=False))


@pytest.mark.parametrize("how", ["at once", "after an amendment", "outside git"])
def test_a_study_that_is_frozen_again_keeps_what_it_knew(how):
    git("init", "--initial-branch", "main")
    commit()
    git("switch", "--create", "work")
    study = tracked_repository(protocol=PROTOCOL.partition("rules:")[0])
    analysis = "{kind: scores, status: confirmatory, metrics: accuracy, where: {language: sw}}"
    append(study / "protocol.yaml", f"analyses: {{best: {analysis}}}\n")
    if how == "after an amendment":
        amended()
        commit()
    (study / "protocol.lock").unlink()
    shutil.rmtree(study / "evidence")
    if how == "outside git":
        Path(".git").rename("hidden")
    start()
    if how == "outside git":
        Path("hidden").rename(".git")
    commit()
    assert failures() == set()
    claim = (
        "{id: a, metric: accuracy, where: {language: sw}, status: confirmatory, printed: 100.0%}"
    )
    write(study / "claims.yaml", f"claims: [{claim}]")
    assert [gate for gate, _ in failures()] == ["claims"]
    assert bool(failures(None)) == (how != "outside git")


def test_a_branch_is_judged_where_it_left_main():
    repository()
    git("branch", "typo")
    version(range(100, 104))
    commit()
    git("switch", "typo")
    write("README.md", "Fixed.")
    commit()
    assert (failures(), "The study has changed on main since" in summary()) == (set(), True)
    version(range(100, 130))
    assert failures() == FAILS


def test_against_head_lets_a_merge_be_committed():
    study = repository()
    git("branch", "work")
    version(range(100, 110))
    commit()
    git("switch", "work")
    version(range(100, 111))
    commit()
    assert conflicts("merge", "main")
    write_log(range(100, 111))
    studylock.merge(study)
    assert failures("HEAD") == set()
    version(range(100, 114))
    assert failures("HEAD") == FAILS


@pytest.mark.parametrize(
    "task", ["regression", "graded", "multi_label", "spans", "text", "ranking"]
)
def test_the_drafted_rules_stop_a_worse_version_of_any_task(task):
    write_rows("study/log.jsonl", task_rows(task, 0.1))
    studylock.init("study", from_log="study/log.jsonl", tracked=True)
    if task == "graded":
        edit("study/protocol.yaml", "scale: FILL_IN", "scale: [0, 10]")
    start()
    write_rows("study/log.jsonl", task_rows(task, 0.8))
    studylock.run("study")
    wanted = {"no-worse", "no-decline"}
    if task in ("multi_label", "spans"):
        wanted |= {"no-label-worse", "no-label-decline"}
    assert failures(None) == {("rules", name) for name in wanted}


def test_simulated_pull_requests_fare_as_plain_arithmetic_says():
    results = runpy.run_path(REPOSITORY / "benchmarks/pull_requests.py")["simulate"](9)
    assert [kind for kind, should_pass, passed in results if should_pass != passed] == []
    assert {passed for *_, passed in results} == {True, False}
