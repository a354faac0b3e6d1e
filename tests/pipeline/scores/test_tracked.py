"""A log that each pull request replaces, held to its previous version."""

import re
import shutil
from pathlib import Path

import pytest
from branches import PROTOCOL, ROUTER, commit, summary, tracked_repository, version, write_log
from crashes import KILLED, begin, exit_code
from markdown_it import MarkdownIt
from samples import append, broken, cli, edit, git, rows, start, write

import studylock


def test_five_pull_requests():
    study = tracked_repository()
    protocol = (study / "protocol.yaml").read_bytes()

    def pull_request(name, *wrong, **options):
        git("switch", "--create", name, "main")
        write_log({each for part in wrong for each in part}, **options)
        if options:
            edit(study / "protocol.yaml", "expected_units: 200", "expected_units: 240")
            assert cli("amend", study, "--reason", "Forty more.").exit_code == 0
        else:
            assert (study / "protocol.yaml").read_bytes() == protocol
        assert cli("run", study).exit_code == 0
        commit()
        code = cli("audit", study, "--against", "main").exit_code
        assert Path("out/study/report.html").exists() == (code == 0)
        if code == 0:
            git("branch", "--force", "main")
        return code

    before = len((study / "protocol.lock").read_text().splitlines())
    assert pull_request("better", range(100, 108)) == 0
    assert "| 0.9200 | 0.9600 [" in summary()
    assert "0 broken, 8 fixed" in summary()
    assert len((study / "protocol.lock").read_text().splitlines()) - before < 20
    assert set(rows(study, "SELECT status FROM scores")) == {("diagnostic",)}

    assert pull_request("same", range(100, 108)) == 0
    assert "| 0.9600 | 0.9600 [" in summary()

    assert pull_request("worse", range(100, 116)) == 1
    assert "no report" in summary()
    assert "estimate -0.04, 95% interval [-0.0" in summary()
    assert all(f"| `{unit}` | " in summary() for unit in range(108, 116))

    assert pull_request("swahili", range(100, 105), range(3)) == 1
    [finding] = [f for f in studylock.audit(study, against="main").findings if f.status == "fail"]
    assert (finding.rule, finding.count, "language is sw" in finding.message) == (
        "no-slice-worse",
        3,
        True,
    )
    assert [row[4] for row in rows(study, finding.sql)] == ["0", "1", "2"]
    assert "| `language is sw` | 20 | 1.0000 | 0.8500 | -0.1500 [" in summary()
    assert "| `2` | `a` | `a` | `b` |" in summary()
    listed = studylock.diff(study, against="main").changes
    assert [(row["direction"], row["unit"]) for row in listed] == [
        *[("broken", str(unit)) for unit in range(3)],
        *[("fixed", str(unit)) for unit in range(105, 108)],
    ]
    assert studylock.diff(study).changes == listed

    assert pull_request("larger", range(100, 108), range(200, 240), units=range(240)) == 0
    assert "on the 200 units that they share" in summary()
    assert "| 0.9600 | 0.8000 [" in summary()
    report = Path("out/study/report.html").read_text(encoding="utf-8")
    assert "1 version of it has been tried on these units, and 2 more on some of them" in report
    assert Path("out/study/figures/versions-0.svg").exists()


def test_without_a_commit_the_previous_version_is_the_last_that_met_the_rules():
    study = tracked_repository()
    previous = "SELECT version FROM versions WHERE is_previous"
    assert studylock.audit(study).passed
    version(range(100, 108))
    for again in range(2):  # trying once more does not make the fall the baseline
        version(range(100 + again, 116 + again))
        assert broken(studylock.audit(study)) == {("rules", "no-worse")}
        assert rows(study, previous) == [(2,)]
    edit(study / "protocol.yaml", "at_least: -0.01", "at_least: -0.05")
    studylock.amend(study, "This fall is the price of a smaller model.")
    assert studylock.audit(study).passed
    edit(study / "protocol.yaml", "at_least: -0.05", "at_least: -0.01")
    write_log(range(102, 118))
    assert studylock.amend(study, "Strict again.").inputs_changed == []
    studylock.run(study)
    assert (studylock.audit(study).passed, rows(study, previous)) == (True, [(4,)])


def test_a_version_that_failed_is_no_baseline_once_its_rule_names_a_model_that_is_gone():
    other = "      other: {kind: log, path: other.csv, tracked: true, fields: {unit: id, truth: truth, choice: choice}}\n"
    both = PROTOCOL.replace("    rules:", f"{other}    rules:")
    write_log([], name="other.csv")
    study = tracked_repository(protocol=both.replace("metric:", "model: [router, other], metric:"))
    version(range(100, 140))
    write(study / "protocol.yaml", PROTOCOL)
    studylock.amend(study, "One model.")
    version(range(101, 140))
    assert ("rules", "no-worse") in broken(studylock.audit(study))


def test_small_falls_do_not_add_up_within_a_branch():
    study = tracked_repository()
    version(range(100, 118))
    version(range(100, 120))
    assert studylock.audit(study).passed
    assert broken(studylock.audit(study, against="main")) == {("rules", "no-worse")}


def test_a_stage_that_main_only_planned_is_not_the_previous_version():
    study = tracked_repository()
    edit(study / "protocol.yaml", "expected_units: 200", "expected_units: 240")
    write_log(range(100, 160), range(240))
    studylock.amend(study, "More.")
    commit()
    studylock.run(study)
    assert ("rules", "no-worse") in broken(studylock.audit(study, against="main"))


@pytest.mark.parametrize("against", [None, "main"])
def test_diff_has_both_values_of_a_metric_that_only_a_rule_names(against):
    rule = "rules:\n      matthews: {kind: threshold, metric: mcc, at_least: 0.1}"
    study = tracked_repository(protocol=PROTOCOL.replace("rules:", rule))
    version(range(100, 108))
    [row] = [r for r in studylock.diff(study, against=against).scores if r["metric"] == "mcc"]
    assert (row["before"], row["after"]) == pytest.approx((0.84, 0.92))
    assert studylock.audit(study, against=against, out="out/study").passed
    assert "| `mcc` | 0.8400 | 0.9200 [" in summary()


def test_a_corrected_truth_leaves_its_unit_out_of_the_comparison():
    study = tracked_repository()
    for unit in range(100, 116, 2):
        edit(study / "log.csv", f"\n{unit},en,a,b", f"\n{unit},en,b,b")
    studylock.amend(study, "Those truths were wrong.")
    studylock.run(study)
    audit = studylock.audit(study, out="out/study")
    assert (
        audit.passed,
        "8 earlier units were dropped or relabelled" in summary(),
    ) == (True, True)


@pytest.mark.parametrize("hiding", ["dropped", "relabelled", "renamed"])
def test_taking_the_broken_rows_out_of_the_comparison_needs_a_revision(hiding):
    study = tracked_repository()
    write_log(range(20), range(20 * (hiding == "dropped"), 200))
    text = (study / "log.csv").read_text()
    if hiding == "dropped":
        edit(study / "protocol.yaml", "units: 200", "units: 180")
    changes = {"relabelled": (",sw,(.),(.)", r",sw,\2,\2"), "renamed": (r"(\d+),sw", r"t\1,sw")}
    write(study / "log.csv", re.sub(*changes.get(hiding, ("$^", "")), text))
    studylock.amend(study, "A new export.")
    studylock.run(study)
    assert broken(studylock.audit(study, against="main")) == {("history", "rules_kept")}
    write(study / "claims.yaml", "revisions: {tickets: The Swahili tickets were corrupt.}")
    assert studylock.audit(study, against="main").passed


def test_letter_case_in_an_attribute_is_no_change_and_untracking_takes_one_amendment():
    study = tracked_repository(protocol=PROTOCOL.partition("rules:")[0])
    write(study / "log.csv", (study / "log.csv").read_text().replace(",sw,", ",SW,"))
    assert (studylock.run(study), studylock.audit(study).passed) == ([], True)
    edit(study / "protocol.yaml", "tracked: true", "")
    write_log([])
    assert studylock.amend(study, "The last one.").inputs_changed == ["log.csv"]


def test_a_test_set_with_no_unit_in_common_fails_and_a_new_slice_does_not():
    study = tracked_repository()
    edit(study / "protocol.yaml", "expected_units: 200", "expected_units: 202")
    append(study / "log.csv", "200,de,a,a\n201,de,b,a\n")
    studylock.amend(study, "German.")
    studylock.run(study)
    audit = studylock.audit(study)
    assert (audit.passed, "needs 10 units: language is de" in str(audit.findings)) == (True, True)
    write_log([], range(1000, 1202))
    studylock.amend(study, "Other ids.")
    studylock.run(study)
    assert ("rules", "no-worse") in broken(studylock.audit(study))


@pytest.mark.parametrize(
    ("keys", "wrong", "holds"),
    [
        ("minus: {version: previous}, bound: low, at_least: -0.01", range(101, 117), False),
        ("minus: {version: previous}, bound: high, at_least: 0", range(100, 118), True),
        ("minus: {version: previous}, bound: high, at_least: 0", range(100, 140), False),
        (
            "minus: {version: previous}, bound: low, at_least: 0, where: {language: sw}",
            range(100, 140),
            True,
        ),
        ("over: {version: previous}, at_least: 0.95", range(100, 130), False),
        ("minus: {version: previous}, percent: true, at_least: -2", range(100, 120), True),
    ],
)
def test_a_rule_on_a_bound_a_ratio_or_a_slice(keys, wrong, holds):
    rule = f"rules: {{r: {{kind: threshold, metric: accuracy, {keys}}}}}\n"
    study = tracked_repository(protocol=PROTOCOL.partition("rules:")[0] + rule)
    version(wrong)
    assert studylock.audit(study, against="main").passed == holds


def test_a_version_with_a_new_label_and_another_run_is_compared():
    def log(runs, labels, top):
        lines = [
            f"{i},{run},a,{top},{1 - top:.1f}" + ",0" * (labels == 3)
            for i in range(9)
            for run in runs
        ]
        write("study/log.csv", "\n".join(["id,seed,truth," + ",".join("abc"[:labels]), *lines]))

    log([0, 1], 2, 0.9)
    fields = "{unit: id, run: seed, truth: truth, probabilities: '{label}'}"
    write(
        "study/protocol.yaml",
        f"""
        format: 1
        title: Simulated
        datasets: {{d: {{labels: [a, b]}}}}
        models: {{m: {{kind: log, path: log.csv, runs: 0..1, tracked: true, as_written: true, fields: {fields}}}}}
        rules: {{r: {{kind: threshold, metric: nll, minus: {{version: previous}}, at_most: 0.1}}}}
        """,
    )
    start()
    log([0, 1, 2], 3, 0.6)
    edit("study/protocol.yaml", "[a, b]", "[c, b, a]")
    edit("study/protocol.yaml", "0..1", "0..2")
    studylock.amend("study", "A label and a seed.")
    studylock.run("study")
    [finding] = [each for each in studylock.audit("study").findings if each.status == "fail"]
    assert "found 0.405465" in finding.rows[0]  # ln(0.9 / 0.6)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("    tracked: true\n", "", "is for a log with `tracked: true`"),
        ("{version: previous}", "{version: previous, model: router}", "takes no other key"),
        ("{version: previous}", "{version: 1}", "expected one of: previous"),
    ],
)
def test_a_rule_that_could_compare_nothing_is_refused(old, new, says):
    edit(tracked_repository(run=False) / "protocol.yaml", old, new)
    result = cli("freeze", "study")
    assert (result.exit_code, says in result.stderr) == (2, True)


def test_tracking_begins_and_ends_by_amendments_that_void_and_launder_nothing():
    study = tracked_repository(
        protocol=PROTOCOL.partition("rules:")[0].replace("tracked: true", "")
    )
    status = "SELECT DISTINCT status FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    edit(study / "protocol.yaml", "kind: log", "kind: log\n    tracked: true")
    studylock.amend(study, "Live from now on.")
    assert (studylock.run(study), rows(study, status)) == ([], [("confirmatory",)])
    assert version([]) == [f"decisions/{ROUTER}"]
    edit(study / "protocol.yaml", "tracked: true", "")
    studylock.amend(study, "Final.")
    assert (studylock.audit(study).passed, rows(study, status)) == (True, [("diagnostic",)])
    write_log([2])
    assert cli("run", study).exit_code == 2


def test_update_retypes_a_number_that_an_earlier_version_gave():
    study = tracked_repository()
    write(study / "claims.yaml", "claims: [{id: a, metric: accuracy, printed: 92.0%}]")
    version(range(100, 108))
    assert [(each.old, each.new) for each in studylock.update(study).changed] == [
        ("92.0%", "96.0%")
    ]


@pytest.mark.slow
def test_a_killed_run_loses_no_version_even_if_the_log_is_replaced_again():
    tracked_repository()
    shutil.copytree("study", "start")
    for step in range(1, 100):
        shutil.rmtree("study"), shutil.copytree("start", "study"), write_log(range(100, 110))
        if exit_code(begin("run", "study", step=step)) != KILLED:
            break
        sealed = "origin" in Path("study/protocol.lock").read_text()
        if sealed or step % 3 == 0:
            version(range(100, 108))
            assert rows("study", "SELECT count(*) FROM versions") == [(2 + sealed,)]
            assert not sealed or studylock.audit("study").passed
    assert step > 4


def test_text_from_a_log_stays_text_in_the_summary():
    label, slice_ = "<img src=x> ``` @all", "| **b** [x](http://a.example) ` #1 \\"
    protocol = PROTOCOL.replace("[a, b]", f"[a, '{label}']").replace("Router,", "<b>#1</b> `")
    study = tracked_repository(protocol=protocol, run=False)
    for wrong in [], range(6):
        lines = [f"<u{i}>`,{slice_},a,{label if i in wrong else 'a'}" for i in range(200)]
        write(study / "log.csv", "\n".join(["id,language,truth,choice", *lines]))
        start()
    assert cli("audit", study).exit_code == 1
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(summary())
    tokens += [child for each in tokens for child in each.children or ()]
    assert {label, f"language is {slice_}", "<u0>`"} <= {
        t.content for t in tokens if t.type == "code_inline"
    }
    live = " ".join(t.content for t in tokens if t.type not in ("code_inline", "fence", "inline"))
    assert [
        each for each in ("<img", "@all", "a.example", "#1", "<u0>", "<b>") if each in live
    ] == []


def test_repeated_notes_become_one(tidy):
    for title in "One", "Two":
        edit(tidy / "protocol.yaml", "title: ", f"title: {title} ")
        studylock.amend(tidy, f"{title}.")
    notes = [each.message for each in studylock.audit(tidy).findings]
    assert [each.count("version") for each in notes if "Amended" in each] == [2]
    assert ["for m, n," in each for each in notes if "training_subjects" in each] == [True]
