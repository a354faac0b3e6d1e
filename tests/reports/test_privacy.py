"""What leaves a study: no id and no free text, unless the protocol says so."""

import json
import re
from pathlib import Path

import pytest
from browser import page_data
from ruamel.yaml import YAML
from samples import REPOSITORY, append, cli, edit, rows, small_study

import studylock

COLUMNS = {
    "unit": [f"record-{index}" for index in range(30)],
    "subject": [f"person{index % 6}@example.org" for index in range(30)],
    "truth": "ab" * 15,
    "m": ["Jane Roe has flu", *"ba" * 13, *"aab"],
    "n": "ab" * 15,
}
PAIR = "{d: {kind: differences, status: confirmatory, pairs: [[m, n]]}}"


def leaked(study):
    printed = cli("audit", study, "--out", "out").output
    files = (each for each in Path("out").rglob("*.*") if each.suffix != ".duckdb")
    text = printed + "".join(each.read_text(encoding="utf-8") for each in files)
    text += "".join(map(page_data, Path("out").glob("report.html")))
    return set(re.findall("record-|@example|Jane", text))


@pytest.mark.parametrize(("ids", "shown"), [("hidden", set()), ("shown", {"record-", "@example"})])
def test_a_report_numbers_ids_and_quotes_no_answer(ids, shown):
    study = small_study(COLUMNS, dataset=f"ids: {ids}", analyses=PAIR)
    edit(study / "protocol.yaml", "kind: log", "training_subjects: [other@example.org], kind: log")
    edit(
        study / "protocol.yaml",
        "labels:",
        f"expected_units: {json.dumps(COLUMNS['unit'])}, labels:",
    )
    studylock.amend(study, "More is frozen.")
    claim = "{id: one, model: n, metric: correct, subject: person2@example.org, printed: 5}"
    append(study / "claims.yaml", f"claims: [{claim}]")
    assert leaked(study) == shown
    assert Path("out/report.html").exists()
    assert rows(study, "SELECT reason FROM decisions WHERE status = 'invalid'") == [
        ("unknown label Jane Roe has flu",)
    ]
    assert len(rows(study, studylock.explain(study, "one").outcome.sql)) == 5


@pytest.mark.parametrize(
    "rule",
    [
        "kind: sql, query: FROM decisions WHERE NOT correct",
        "kind: sql, query: 'SELECT unit || reason AS both, [subject] AS who FROM decisions'",
        "kind: threshold, metric: errors, subject: person0@example.org, at_most: 0",
        "kind: expectation, expectation: expect_column_values_to_be_null, arguments: {column: reason}",
        "kind: expectation, expectation: expect_column_distinct_values_to_be_in_set, "
        "arguments: {column: subject, value_set: [x]}",
    ],
)
def test_a_rules_findings_keep_them_in(rule):
    study = small_study(COLUMNS, rules=f"{{r: {{{rule}}}}}")
    assert (leaked(study), studylock.audit(study).exit_code) == (set(), 1)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("log.csv", "record-1,", "record-2,"),
        ("log.csv", ",a,Jane", ",Jane,Jane"),
        ("protocol.yaml", "kind: log", "training_subjects: person1@example.org, kind: log"),
        ("protocol.yaml", "labels:", "expected_units: [record-1, record-99], labels:"),
    ],
)
def test_the_gates_findings_keep_them_in(file, old, new):
    study = small_study(COLUMNS)
    edit(study / file, old, new)
    assert (leaked(study), studylock.audit(study).exit_code) == (set(), 1)
    if file == "protocol.yaml":
        studylock.amend(study, "More is frozen.")
        assert (leaked(study), studylock.audit(study).exit_code) == (set(), 1)


def test_an_error_in_sql_quotes_no_id():
    study = small_study(
        COLUMNS, rules="{r: {kind: sql, query: FROM decisions WHERE unit::TEXT::INT > 5}}"
    )
    assert (leaked(study), cli("audit", study).exit_code) == (set(), 2)


def test_a_number_leads_to_its_id_in_sql():
    study = small_study(
        COLUMNS, rules="{r: {kind: sql, query: SELECT unit FROM decisions WHERE choice IS NULL}}"
    )
    [finding] = [each for each in studylock.audit(study).findings if each.rule == "r"]
    assert finding.rows == ["unit=hidden-A"]
    assert rows(study, "SELECT id FROM ids WHERE role = 'unit' AND number = 1") == [("record-0",)]


def test_the_action_uploads_the_report_and_the_findings_on_current_actions():
    steps = YAML(typ="safe").load(REPOSITORY / "action.yml")["runs"]["steps"]
    uploaded = [line.rpartition("/")[2] for line in steps[-1]["with"]["path"].splitlines()]
    assert uploaded == ["report.html", "report.md", "summary.md", "findings.json", "junit.xml"]
    on_node_24 = {"checkout": 5, "setup-python": 6, "upload-artifact": 6}
    for name in "action.yml", ".github/workflows/ci.yml", "docs/ci.md":
        used = re.findall(r"actions/([\w-]+)@v(\d+)", (REPOSITORY / name).read_text())
        assert used and all(int(version) >= on_node_24[action] for action, version in used)
