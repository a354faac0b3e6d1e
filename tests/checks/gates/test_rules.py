from pathlib import Path

import pytest
from samples import append, broken, cli, edit, rows, snapshot, write

import studylock
from studylock.checks import validating
from studylock.pipeline.study import freezing
from studylock.specs import limits
from studylock.specs.folder import Folder

BETWEEN = "kind: expectation, expectation: expect_column_values_to_be_between, arguments:"


def with_rules(study, **rules):
    append(
        study / "protocol.yaml",
        "rules:\n" + "".join(f"  {name}: {{{rule}}}\n" for name, rule in rules.items()),
    )
    studylock.amend(study, "Rules.")


def test_each_kind_of_rule_passes_and_fails(log):
    with_rules(
        log,
        sql_holds="kind: sql, query: 'SELECT unit FROM decisions WHERE confidence > 0.95;'",
        sql_fails="kind: sql, query: SELECT unit FROM decisions WHERE NOT correct -- errors",
        bound_holds="kind: threshold, metric: accuracy, at_least: 0.8, at_most: 0.8",
        bound_fails="kind: threshold, metric: macro_f1, bound: low, at_least: 0.81",
        undefined_fails="kind: threshold, metric: cost_usd, at_most: 1",
        range_holds=BETWEEN + " {column: confidence, min_value: 0.5}",
        range_fails=BETWEEN + " {column: confidence, min_value: 0.6}",
        missing_values_fail=BETWEEN + " {column: latency_s, max_value: 1}",
        no_rows_fail="view: requests, " + BETWEEN + " {column: attempts, max_value: 1}",
    )
    audit = studylock.audit(log)
    assert {rule for _, rule in broken(audit)} == {
        "sql_fails",
        "bound_fails",
        "undefined_fails",
        "range_fails",
        "missing_values_fail",
        "no_rows_fail",
    }
    counts = {each.rule: each.count for each in audit.findings}
    assert (counts["sql_fails"], counts["range_fails"]) == (8, 10)


def test_a_threshold_on_a_paired_intervals_bound(table):
    edit(table / "protocol.yaml", "subject: person, truth: label}", "truth: label, features: f*}")
    edit(
        table / "protocol.yaml",
        "    benchmark",
        "    split: {rule: group_k_fold, folds: 2}\n    benchmark",
    )
    studylock.amend(table, "Four subjects are too few.")
    studylock.run(table, jobs=1)
    [(low,)] = rows(table, "SELECT low FROM differences WHERE metric = 'accuracy'")
    paired = (
        "kind: threshold, model: rf, minus: {model: svm}, metric: accuracy, bound: low, at_least:"
    )
    with_rules(table, holds=f"{paired} {low - 1e-6}", fails=f"{paired} {low + 1e-6}")
    assert broken(studylock.audit(table)) == {("rules", "fails")}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("kind: sql, query: \"COPY decisions TO 'stolen.csv'\"", "a single SELECT"),
        ("kind: sql, query: \"FROM decisions, read_text('study/claims.yaml')\"", "nothing else"),
        ("kind: sql, query: \"FROM decisions, 'study/logs/router.jsonl'\"", "has no table"),
        ("kind: sql, query: 'FROM decisions, duckdb_databases'", "has no table"),
        ("kind: sql, query: 'SELECT 1 WHERE false'", "reads no evidence"),
        ("kind: sql, query: 'SELECT nope FROM decisions'", "bad SQL"),
        (
            "kind: sql, query: 'FROM decisions, range(1000000000000) AS r(i) WHERE hash(i, unit) = "
            "1'",
            "limit of 0.5 seconds",
        ),
        (
            "kind: sql, query: 'SELECT median(i) FROM decisions, range(1000000000) AS r(i)'",
            "more than the limit of 600,000,000 bytes",
        ),
        ("kind: sql, query: 'FROM decisions WHERE repeat(truth, 4e8::INT) = unit'", "more than"),
        (f"kind: sql, query: 'FROM decisions WHERE {'0+' * 900}fold = 1'", "nested too deeply"),
        ("kind: expectation, expectation: expect_column_values_to_be_betwen", "did you mean"),
        (BETWEEN + " {column: confidenc, min_value: 0}", "did you mean 'confidence'"),
        (
            BETWEEN
            + " {column: confidence, min_value: 0, row_condition: 'x', condition_parser: pandas}",
            "not allowed",
        ),
        (
            "kind: expectation, expectation: expect_column_values_to_not_be_in_set, "
            "arguments: {column: subject, value_set: [5]}",
            "subject holds text: quote each",
        ),
        ("kind: gate, plugin: os.system", "No installed package offers"),
    ],
)
def test_a_rule_reaches_the_studys_tables_and_nothing_else(log, rule, message, monkeypatch):
    monkeypatch.setattr(limits, "SQL_SECONDS", 0.5 if "seconds" in message else 60)
    append(log / "protocol.yaml", f"rules:\n  bad: {{{rule}}}\n")
    refused = cli("amend", log, "--reason", "Rules.")
    assert (message in refused.stderr) != ("range(" in rule or "repeat(" in rule)
    if refused.exit_code:  # a stranger's lock may hold it all the same
        freezing.amend(Folder(log), "Rules.")
    before = snapshot()
    result = cli("audit", log)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert "protocol.yaml:18" in result.stderr
    assert rows(log, "SELECT gate FROM findings WHERE status = 'error'") == [("rules",)]
    assert snapshot() == before


def test_an_expectation_that_cannot_run_is_an_error_not_a_failure(log):
    with_rules(log, odd=BETWEEN + " {column: truth, min_value: 0.5}")
    result = cli("audit", log)
    assert (result.exit_code, "ERROR" in result.stdout) == (3, True)
    assert not Path("out/study/report.html").exists()


def test_an_audit_makes_no_connection_and_no_noise(log, monkeypatch, capfd):
    attempts = []
    monkeypatch.setenv("GX_ANALYTICS_ENABLED", "true")
    monkeypatch.setattr("socket.socket.connect", lambda _, address: attempts.append(address))
    monkeypatch.setattr("socket.getaddrinfo", lambda *address, **_: attempts.append(address))
    validating._batches.cache_clear()
    assert studylock.audit(log, out="out").passed
    assert (attempts, *capfd.readouterr()) == ([], "", "")


def test_a_strangers_folder_runs_none_of_its_code(log, monkeypatch):
    for name in "conftest", "sitecustomize", "acme", "duckdb", "great_expectations/__init__":
        write(log / f"{name}.py", "open('ran', 'w')")
    write(log / "gx/great_expectations.yml", "not: [valid")
    monkeypatch.chdir(log)
    assert cli("audit", ".").exit_code == 0
    assert not Path("ran").exists()
