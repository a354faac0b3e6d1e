import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from samples import cli, edit, log_study, rows, sensor_study, start, write
from task_samples import task_rows, task_study, write_rows

import studylock
from studylock.checks.drill import running
from studylock.checks.drill.copy import Copy
from studylock.checks.gates import benchmark
from studylock.specs.folder import Folder

CATALOGUE = running.catalogue()


@pytest.fixture(scope="session")
def drillable(recorded, tmp_path_factory):
    """Small studies that between them have every part, each audited once."""
    top = tmp_path_factory.mktemp("top")
    write(top / "log.csv", "truth,choice,confidence\na,a,0.9\nb,a,0.6\nb,b,0.7\n")
    studylock.init(top / "study", from_log=top / "log.csv")
    start(top / "study")
    edit(top / "study/logs/log.csv", "0.7", "0.8")
    studylock.amend(top / "study", "Logged again.")
    studylock.run(top / "study")
    tasks = task_study(
        top / "tasks", ["spans", "graded", "ranking"], "unit: id, sample_weight: weight"
    )
    for fold in 0, 1:
        write_rows(tasks / f"fold-{fold}.jsonl", task_rows("spans")[fold::2])
    edit(tasks / "protocol.yaml", "old_spans.jsonl", "'fold-{fold}.jsonl', folds: 0..1")
    edit(tasks / "protocol.yaml", ", test: permutation", "")
    start(tasks)
    folders = [
        Folder(each)
        for each in (
            recorded("log"),
            recorded("table"),
            recorded("sensor"),
            top / "study",
            recorded("repeated"),
            recorded("text"),
            tasks,
        )
    ]
    assert [running.blocking_gates(each) for each in folders] == [[]] * len(folders)
    return folders


@pytest.mark.parametrize(("change", "gate"), CATALOGUE, ids=[each.name for each, _ in CATALOGUE])
def test_each_planted_fault_is_caught_by_its_gate_and_nothing_harmless_is(change, gate, drillable):
    tried = []
    for folder in [*drillable[:3], drillable[4]] if gate is None else drillable:
        tried += [trial for trial in running.trials(folder, change, gate) if trial.tried]
        if tried and gate:
            break
    assert tried, "no sample study has the part that this change needs"
    assert [trial for trial in tried if not trial.as_expected] == []


@pytest.mark.parametrize("gate", sorted({gate for _, gate in CATALOGUE} - {None, "verify"}))
def test_no_gate_fails_a_sound_study_for_being_run_alone(gate, drillable):
    assert not any(running.is_caught(folder, gate) for folder in drillable)


@pytest.mark.parametrize("updated", [False, True], ids=["accident", "manifest updated"])
@pytest.mark.parametrize(
    "name",
    [
        "an edited label order",
        "a changed label in the units and in every decision alike",
        "a deleted table",
        "a swapped benchmark unit",
        "a test subject in training",
        "a probability of 1.5",
        "an emptied second execution",
        "a label leaked into a request",
        "a claim with its last digit edited",
    ],
)
def test_a_failure_exits_1_and_leaves_no_report(name, updated, drillable):
    change, gate = next(each for each in CATALOGUE if each[0].name == name)
    copy = Copy(drillable[2], Path("copy").resolve())
    write("out/study/report.html", "an earlier pass")
    write("out/study/findings.json", '{"studylock_files": ["report.html"]}')
    change.plant(copy)
    if updated:
        copy.update_manifest()
    result = cli("audit", copy.folder.path)
    assert (result.exit_code, f"[{gate}]" in result.stdout) == (1, True)
    assert {each.name for each in Path("out/study").glob("[!.]*")} == {
        "suites",
        "validations",
        "findings.json",
        "junit.xml",
        "summary.md",
        "warehouse.duckdb",
    }
    cases = {
        case.get("name"): case for case in ElementTree.parse("out/study/junit.xml").iter("testcase")
    }
    assert cases[gate].find("failure") is not None
    findings = json.loads(Path("out/study/findings.json").read_text())["findings"]
    finding = next(each for each in findings if (each["gate"], each["status"]) == (gate, "fail"))
    assert all(finding[key] for key in ("rule", "count", "rows", "sql", "next_step"))
    if not updated:
        assert rows(copy.folder.path, finding["sql"])


def test_the_drill_has_over_40_kinds_and_exits_1_if_one_slips_through(table, monkeypatch):
    assert len({each.name for each, gate in CATALOGUE if gate}) > 40
    only(monkeypatch, "a model that ran before the benchmark was sealed")
    assert cli("drill", table, "--jobs", 1).exit_code == 0
    monkeypatch.setattr(benchmark, "_inspect_order", lambda *_: None)
    result = cli("drill", table, "--jobs", 1)
    assert (result.exit_code, "SLIPPED THROUGH" in result.stdout) == (1, True)


def only(monkeypatch, *names):
    chosen = [each for each in CATALOGUE if each[0].name in names]
    monkeypatch.setattr(running, "catalogue", lambda _: chosen)


def drilled(monkeypatch, *names, **options):
    only(monkeypatch, *names)
    trials = studylock.drill("study", **options)
    assert len({each.name for each in trials}) == len(names)
    return [each for each in trials if not each.as_expected]


@pytest.mark.parametrize("absolute", [False, True], ids=["a link", "an absolute path"])
def test_a_log_outside_the_study_is_drilled_in_a_copy(absolute, monkeypatch):
    study = log_study(Path("study"))
    log = (study / "logs/router.jsonl").rename("elsewhere.jsonl").resolve()
    if absolute:
        edit(study / "protocol.yaml", "logs/router.jsonl", str(log))
    else:
        (study / "logs/router.jsonl").symlink_to(log)
    studylock.freeze(study, root=".")
    studylock.run(study, root=".")
    before = log.read_bytes()
    names = "a log or table cut to half after its import", "CRLF line endings"
    assert drilled(monkeypatch, *names, root=".") == []
    assert log.read_bytes() == before


def test_a_copy_that_fails_untouched_stops_the_drill(log, monkeypatch):
    monkeypatch.setattr(running, "Copy", lambda *_: SimpleNamespace(folder=Folder.find("jev-har")))
    result = cli("drill", log, "--jobs", 1)
    assert (result.exit_code, "An untouched copy" in result.stderr) == (3, True)


def test_a_studys_own_sql_and_rounding_do_not_upset_the_drill(monkeypatch):
    write("study/log.csv", 'id,truth,choice\n1,a,a\n2,b,b\n3,a,"I think\nit is a"\n')
    write(
        "study/protocol.yaml",
        """
        format: 1
        title: Two of three
        datasets: {d: {labels: [a, b]}}
        models:
          m: {kind: log, path: log.csv, fields: {unit: id, truth: truth, choice: choice}}
        scoring: {rounding: truncate}
        rules:
          few:
            kind: sql
            query: |
              FROM decisions WHERE unit::TEXT::INT > 3""",
    )
    start()
    names = (
        "a decision on a unit that was never planned",
        "a true claim added",
        "comments",
        "CRLF line endings",
    )
    assert drilled(monkeypatch, *names) == []


def test_every_fault_can_be_planted_in_a_study_that_extends_another(monkeypatch):
    log_study(Path("study")).rename("base")
    shutil.copytree("base/logs", "study/logs")
    write("study/protocol.yaml", "extends: ../base")
    start(root=".")
    with monkeypatch.context() as merges:
        names = (
            "a merge that drops one side's amendment",
            "a merge that keeps this branch's lock, and drops the other's amendment",
        )
        assert drilled(merges, *names, root=".") == []
    folder = Folder.find("study", Path())
    assert running.blocking_gates(folder) == []
    monkeypatch.setattr(running, "blocking_gates", lambda *_: [])  # other tests audit each
    monkeypatch.setattr(running, "is_caught", lambda *_: False)
    trials = [trial for each in CATALOGUE for trial in running.trials(folder, *each)]
    assert [each for each in trials if "COULD NOT" in each.result] == []


def test_a_deviation_that_cannot_stand_alone_crashes_no_gate():
    """The planted dataset is one deviation, and keeping the other models off it is another."""
    folder = Folder.find("jev-har-replication")
    assert running.blocking_gates(folder) == []
    [fault] = [each for each in CATALOGUE if "easy rows" in each[0].name]
    assert [each.result for each in running.trials(folder, *fault)] == ["caught by claims"]


@pytest.mark.slow
def test_a_rehearsal_can_be_drilled(monkeypatch):
    studylock.freeze(sensor_study(Path("study")))
    studylock.run("study", rehearse=True, jobs=1)
    gates = ("protocol", "claims", "rules", "history", "verify", None)
    changes = [
        c for c, gate in CATALOGUE if gate in gates or "simulated" in c.name or "live" in c.name
    ]
    amiss = drilled(monkeypatch, *(each.name for each in changes), rehearse=True)
    assert [each for each in amiss if each.tried] == []
    assert len(amiss) < 0.6 * len(changes)


def test_without_torch_a_cnns_forgery_is_listed_as_not_tried(monkeypatch):
    monkeypatch.setattr(running, "find_spec", lambda _: None)
    folder = Folder.find("loso-normalisation")
    running.blocking_gates(folder)
    [trial] = running.trials(folder, *next(c for c in CATALOGUE if c[1] == "verify"), Path())
    assert (trial.tried, trial.result) == (False, "only verify can catch it, with torch")


@pytest.mark.parametrize("task", ["regression", "text"])
def test_misplaced_bold_is_planted_on_any_scale(task, monkeypatch):
    start(task_study(Path("study"), [task]))
    assert drilled(monkeypatch, "bold on a number that is not the best") == []
