import shutil
from pathlib import Path

import pytest
from samples import (
    append,
    broken,
    cli,
    edit,
    log_study,
    refusal,
    rows,
    start,
    verdicts,
    write,
)

import studylock
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.running import blocking_gates
from studylock.checks.gates.evidence import corrected_import, forgotten_past, improved_past
from studylock.pipeline.scores import earlier_scores
from studylock.specs.folder import Folder

STATUS = "SELECT metric, status FROM scores WHERE scope = 'benchmark'"


def test_an_edited_protocol_is_refused_until_it_is_amended(log):
    append(log / "protocol.yaml", "scoring: {ece: {bins: 3}}\n")
    for command in "run", "freeze":
        result = cli(command, log)
        assert result.exit_code == 2
        assert "scoring.ece.bins" in result.stderr
    version = studylock.amend(log, "Too few rows for ten bins.")
    assert version.reason == "Too few rows for ten bins."
    assert [(each.term, each.before, each.after) for each in version.changes] == [
        ("scoring.ece.bins", 10, 3)
    ]
    assert version.evidence_existed == ["decisions/tickets/router/native"]
    assert (
        "note: Amended after decisions existed: version 2 (scoring.ece.bins: "
        in cli("audit", log).stdout
    )
    assert studylock.audit(log).passed
    assert "Nothing to amend" in refusal("amend", log, "--reason", "again")


def test_an_amendment_after_evidence_makes_just_its_numbers_post_hoc(log):
    [(before,)] = rows(log, "SELECT estimate FROM scores WHERE metric = 'ece'")
    append(log / "protocol.yaml", "scoring: {ece: {bins: 1}}\n")
    studylock.amend(log, "One bin.")
    statuses = dict(rows(log, STATUS))
    assert (statuses["ece"], statuses["accuracy"], statuses["brier"]) == (
        "post_hoc",
        "confirmatory",
        "diagnostic",
    )
    assert rows(log, "SELECT version, metric, estimate FROM earlier_scores") == [(1, "ece", before)]
    studylock.audit(log, out="out")
    assert "Values under earlier terms" in Path("out/report.md").read_text(encoding="utf-8")


def test_an_amendment_before_evidence_changes_no_status():
    study = log_study(Path("study"))
    studylock.freeze(study)
    append(
        study / "protocol.yaml",
        "analyses:\n  main: {kind: scores, status: confirmatory, metrics: ece}\n",
    )
    assert studylock.amend(study, "ECE is the main result.").evidence_existed == []
    studylock.run(study)
    assert dict(rows(study, STATUS))["ece"] == "confirmatory"


def test_adding_a_model_voids_nothing_and_changing_one_keeps_its_old_results(table):
    edit(
        table / "protocol.yaml",
        "models:\n",
        "models:\n  nb: {kind: sklearn, estimator: GaussianNB}\n",
    )
    edit(table / "protocol.yaml", "standardise: true", "parameters: {C: 0.001}")
    studylock.amend(table, "More.")
    assert studylock.run(table, jobs=1) == ["decisions/data/svm/native", "decisions/data/nb/native"]
    assert studylock.run(table) == []
    found = rows(
        table, "SELECT model, status FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    )
    assert dict(found) == {"nb": "confirmatory", "rf": "confirmatory", "svm": "post_hoc"}
    assert rows(table, "SELECT DISTINCT model FROM earlier_scores") == [("svm",)]
    assert studylock.audit(table).passed

    earlier = min(
        table.glob("evidence/decisions/data/svm/native/*"), key=lambda path: path.stat().st_mtime_ns
    )
    (earlier / "decisions.parquet").unlink()
    assert broken(studylock.audit(table)) == {("evidence", "superseded")}


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_renaming_a_model_does_not_launder_it(table, in_two_steps):
    if in_two_steps:
        better = (
            "  better: {parameters: {C: 9.0}, kind: sklearn, estimator: SVC, standardise: true}\n"
        )
        edit(table / "protocol.yaml", "models:\n", f"models:\n{better}")
        studylock.amend(table, "One more.")
        edit(table / "protocol.yaml", better, "")
    edit(table / "protocol.yaml", "  svm: {", "  better: {parameters: {C: 9.0}, ")
    edit(table / "protocol.yaml", "[rf, svm]", "[rf, better]")
    studylock.amend(table, "A new model.")
    studylock.run(table, jobs=1)
    assert rows(table, "SELECT DISTINCT status FROM scores WHERE model = 'better'") == [
        ("post_hoc",)
    ]


def test_another_benchmark_keeps_the_folds_and_another_window_rule_voids_them(
    sensor, recorded, server
):
    options = {"data": recorded("sensor").parent, "models": ["rf"], "jobs": 1}
    edit(sensor / "protocol.yaml", "per_label: 6}", "per_label: 5}")
    studylock.amend(sensor, "Smaller.")
    assert studylock.run(sensor, **options) == ["benchmark/sensor"]
    edit(sensor / "protocol.yaml", "per_label: 5}", "per_label: 5}\n    windows: {seconds: 4}")
    studylock.amend(sensor, "Shorter.")
    assert studylock.run(sensor, **options) == [
        "units/sensor",
        "benchmark/sensor",
        "decisions/sensor/rf/native",
    ]


def test_a_changed_log_fails_until_an_amendment_allows_a_new_import(log):
    edit(log / "logs/router.jsonl", '"gold": "billing"', '"gold": "outage"')
    assert broken(studylock.audit(log)) == {("evidence", "inputs")}
    assert cli("run", log).exit_code == 2
    assert studylock.amend(log, "A wrong label.").inputs_changed == ["logs/router.jsonl"]
    studylock.run(log)
    assert broken(studylock.audit(log)) == {("claims", "holds")}
    assert rows(
        log, "SELECT estimate, current_estimate FROM earlier_scores WHERE metric = 'errors'"
    ) == [(8, 7)]


def test_deleting_evidence_does_not_allow_another_log(log):
    (log / "evidence/manifest.json").unlink()
    edit(log / "logs/router.jsonl", '"gold": "billing"', '"gold": "outage"')
    assert "has changed since it was imported" in refusal("run", log)


def test_a_new_lock_cannot_adopt_old_evidence(log):
    (log / "protocol.lock").unlink()
    assert "has evidence but no protocol.lock" in refusal("freeze", log)


def test_the_audit_says_when_data_came_before_the_freeze(log):
    assert any("already existed" in each.message for each in studylock.audit(log).findings)
    early = log_study(Path("early"))
    (early / "logs").rename("later")
    studylock.freeze(early)
    Path("later").rename(early / "logs")
    start(early)
    assert not any("already existed" in each.message for each in studylock.audit(early).findings)


def test_lost_files_are_recorded_again_unless_they_were_answers(sensor, recorded, server):
    options = {"data": recorded("sensor").parent, "jobs": 1, "confirm": lambda _: True}
    for pattern in "units/*/*/units.parquet", "decisions/*/rf/*/*/folds.parquet":
        next(sensor.glob(f"evidence/{pattern}")).unlink()
    assert studylock.run(sensor, **options) == ["units/sensor", "decisions/sensor/rf/native"]
    assert studylock.audit(sensor).passed
    next(sensor.rglob("requests.parquet")).unlink()
    assert "never sent again" in refusal("run", sensor, "--yes")
    assert server.seen == []


def test_published_claims_about_a_dropped_model_have_no_evidence(table):
    claims = (
        "[{id: a, model: nb, metric: errors, printed: 1}, {id: b, metric: errors, across: sum, "
        "printed: 1}]"
    )
    edit(
        table / "protocol.yaml",
        "models:\n",
        "models:\n  nb: {kind: sklearn, estimator: GaussianNB}\n",
    )
    (table / "protocol.lock").unlink()
    shutil.rmtree(table / "evidence")
    studylock.freeze(table)
    edit(table / "protocol.yaml", "  nb:", "  # nb:")
    studylock.amend(table, "Not needed.")
    studylock.run(table, jobs=1)
    write(table / "claims.yaml", f"published: {claims}")
    assert verdicts(studylock.audit(table)) == {"a": "no_evidence", "b": "no_evidence"}


def test_superseded_folds_cannot_be_dropped_or_improved(table):
    edit(table / "protocol.yaml", "n_estimators: 5", "n_estimators: 9")
    studylock.amend(table, "More trees.")
    studylock.run(table, jobs=1)
    assert set(rows(table, "SELECT model FROM earlier_scores")) == {("rf",)}
    folder = Folder(table)
    assert blocking_gates(folder) == []
    for plant in improved_past, forgotten_past:
        copy = Copy(folder, Path(plant.__name__).resolve())
        plant(copy)
        copy.update_manifest()
        assert broken(studylock.audit(copy.folder.path)) == {("evidence", "superseded")}


def test_an_amendment_does_not_launder_an_edited_import(log):
    folder = Folder(log)
    blocking_gates(folder)
    copy = Copy(folder, Path("copy").resolve())
    corrected_import(copy)
    copy.update_manifest()
    study = copy.folder.path
    edit(study / "protocol.yaml", "      subject: customer\n", "")
    studylock.amend(study, "No subjects.")
    studylock.run(study)
    assert broken(studylock.audit(study)) == {("evidence", "superseded")}


def test_an_amendment_that_moves_no_score_loads_nothing_again(log, monkeypatch):
    edit(log / "protocol.yaml", "title: ", "title: Better ")
    studylock.amend(log, "A title.")
    monkeypatch.delattr(earlier_scores, "Results")
    assert studylock.audit(log).passed
