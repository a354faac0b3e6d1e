"""The exported suites are the ones that decide, and each expectation earns its place."""

import json
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import REPOSITORY, audit_with, broken, cli, edit, rows, start, table_study, write

import studylock
from studylock.checks import validating
from studylock.checks.drill import running
from studylock.checks.drill.copy import Copy
from studylock.checks.gates import folds
from studylock.specs.folder import Folder
from studylock.specs.printed import Printed

SUITES = ["benchmark", "claims", "probabilities", "reproduction"]


@pytest.fixture(scope="module")
def stock(recorded, tmp_path_factory):
    """What stock Great Expectations makes of a study that has every kind of expectation."""
    study = shutil.copytree(recorded("sensor"), tmp_path_factory.mktemp("stock") / "study")
    query = "SELECT estimate, low, high FROM scores WHERE model = 'rf' AND metric = 'accuracy'"
    printed = "{:.3f} [{:.3f}, {:.3f}]".format(*rows(study, f"{query} AND scope = 'benchmark'")[0])
    write(
        study / "claims.yaml",
        f"""
        claims:
          - {{id: a, model: rf, metric: accuracy, printed: "{printed}", n: 12, status: diagnostic}}
        published:
          - {{id: b, metric: units, printed: 24, expect: reproduced}}
        """,
    )
    assert broken(studylock.audit(study, out=study / "out")) == set()
    done = subprocess.run(
        [sys.executable, REPOSITORY / "tests/stock_gx.py", study / "out"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_stock_great_expectations_runs_each_suite_and_needs_each_expectation(stock):
    assert list(stock) == SUITES
    for name, found in stock.items():
        assert (name, found["true facts"], bool(found["no rows"])) == (name, [], True)
        assert len(found["slips without"]) >= 7
        assert [says for says, fault in found["slips without"].items() if not fault] == []


def unmet(out, suite):
    validation = json.loads(Path(out, "validations", f"{suite}.json").read_text(encoding="utf-8"))
    failed = [each for each in validation["results"] if not each["success"]]
    assert validation["success"] == (not failed)
    return {each["expectation_config"]["meta"]["rule"] for each in failed}


@pytest.mark.parametrize(
    ("fault", "rules"),
    [
        ("a swapped benchmark unit", {"sealed", "features", "same_units"}),
        ("a benchmark one unit short", {"sealed", "per_label", "features"}),
        ("a vector that sums to 0.8", {"valid"}),
        ("nearly every vector invalid, and excluded", {"invalid_share"}),
        ("one differing prediction in the second execution", {"same_decisions"}),
        (
            "one probability that differs in its last digits in the second execution",
            {"same_decisions"},
        ),
        ("a prediction of the second execution counted twice", {"planned"}),
        ("a second execution copied from the first", {"second_execution"}),
        ("a second execution on other inputs", {"same_folds"}),
        ("a choice that is not its argmax, in both executions", {"choice_is_argmax"}),
        ("a claim with its last digit edited", {"holds"}),
        ("a claim with another n", {"holds"}),
        ("a claim that fits several models", {"mapped"}),
        ("an analysis added after its evidence, claimed as confirmatory", {"status"}),
    ],
)
def test_a_fault_in_a_study_shows_in_the_exported_validation(recorded, fault, rules):
    [(alteration, gate)] = [pair for pair in running.catalogue() if pair[0].name == fault]
    folder = Folder(recorded("sensor"))
    running.blocking_gates(folder)
    copy = Copy(folder, Path("copy").resolve())
    alteration.plant(copy)
    copy.update_manifest()
    audit = studylock.audit(copy.folder.path, out="out")
    assert rules <= unmet("out", gate) <= {rule for name, rule in broken(audit) if name == gate}


def test_the_suite_has_the_last_word(log, monkeypatch):
    real = validating.validate

    def seeing(**facts):
        def validate(frame, *arguments, **about):
            known = {name: value for name, value in facts.items() if name in frame}
            return real(frame.assign(**known), *arguments, **about)

        monkeypatch.setattr(validating, "validate", validate)
        return broken(studylock.audit(log))

    assert seeing(recomputed=0.5, invalid_answers=1) == {
        ("claims", "holds"),
        ("probabilities", "valid"),
    }
    edit(log / "claims.yaml", "80.0%", "50.0%")
    assert seeing(recomputed=0.5) == set()


def test_a_dataset_with_no_rule_is_compared_beside_one_that_has(table):
    write(table / "log.csv", "id,y,m,n\n1,a,a,b\n2,b,b,b\n")
    logs = [f"  {m}: {{kind: log, dataset: d, path: log.csv, fields: {{unit: id, truth: y, choice: {m}}}}}\n" for m in "mn"]  # fmt: skip
    edit(table / "protocol.yaml", "models:\n", "  d: {labels: [a, b]}\nmodels:\n" + "".join(logs))
    edit(
        table / "protocol.yaml", "    estimator: Random", "    dataset: data\n    estimator: Random"
    )
    edit(table / "protocol.yaml", "estimator: SVC", "dataset: data, estimator: SVC")
    studylock.amend(table, "Two logs.")
    studylock.run(table, jobs=1)
    assert broken(studylock.audit(table)) == set()

    write(table / "log.csv", "id,y,m,n\n1,a,a,b\n2,b,b,b\n3,b,a,b\n")
    edit(table / "protocol.yaml", "choice: n}", "choice: n}, where: {id: [1, 3]}")
    studylock.amend(table, "Other units.")
    studylock.run(table, jobs=1)
    [finding] = [each for each in studylock.audit(table).findings if each.gate == "benchmark"]
    assert (finding.rule, rows(table, finding.sql)) == ("same_units", [("2", "missing")])


@pytest.mark.parametrize("name", ["1", "1.0", "007", "2020-01-01", "true", "nan", "1e3"])
def test_a_name_that_looks_like_another_type_stays_text(name):
    study = table_study(Path("study"))
    edit(study / "protocol.yaml", "  data:", f"  '{name}':")
    start()
    assert audit_with(study, [f"{{id: '{name}', metric: units, printed: 120}}"]).passed


def test_a_fold_that_no_decision_points_to_fails(table):
    folder = Folder(table)
    running.blocking_gates(folder)
    copy = Copy(folder, Path("copy").resolve())
    folds.extra_fold(copy)
    copy.update_manifest()
    assert broken(studylock.audit(copy.folder.path)) == {("folds", "split")}


@pytest.mark.parametrize("strict", "mn")
def test_each_model_is_held_to_its_own_share_of_invalid_vectors(strict):
    write("study/log.csv", "y,p\n" + "a,0.1\nb,0.9\n" * 4 + "a,7\nb,7\n")
    models = {
        name: {
            "kind": "log",
            "path": "log.csv",
            "fields": {"truth": "y", "probability": "p"},
            "probabilities": {
                "invalid": "exclude",
                "max_invalid_share": 0.1 if name == strict else 0.2,
            },
        }
        for name in "mn"
    }
    terms = {"format": 1, "title": "T", "datasets": {"d": {"labels": ["a", "b"]}}, "models": models}
    write("study/protocol.yaml", json.dumps(terms))
    start()
    [finding] = [each for each in studylock.audit("study").findings if each.status == "fail"]
    assert finding.rows == [f"d/{strict}/native: expected at most 0.1, found 2 of 10"]


def test_every_failing_claim_gets_its_finding(log):
    audit = audit_with(
        log, [f"{{id: c{n}, metric: errors, printed: {7 + n % 2 * 2}}}" for n in range(250)]
    )
    assert [each.place.line for each in audit.findings if each.rule == "holds"] == [*range(2, 252)]


def test_the_exports_repeat_byte_for_byte_and_hold_no_id(table):
    def exported(out):
        assert cli("audit", table, "--out", out).exit_code == 0
        return {str(p.relative_to(out)): p.read_text() for p in Path(out).glob("*/*.json")}

    first = exported("first")
    assert (first == exported("second"), len(first)) == (True, 6)
    assert '"u1' not in "".join(first.values())


@given(
    st.decimals(-(10**6), 10**6, places=3),
    st.integers(-12, 12),
    st.sampled_from(["nearest", "truncate"]),
)
def test_the_bounds_are_the_span_of_the_printed_digits(shown, tenths, rounding):
    [number] = Printed.parse(f"{shown:f}").numbers
    value, (low, high) = shown + Decimal(tenths).scaleb(-4), number.span(rounding)
    assert number.fits(float(value), rounding) == (low <= value <= high)


@pytest.mark.parametrize(
    ("arguments", "imported"),
    [
        (["sql", "study", "FROM scores, claims, decisions LIMIT 1"], False),
        (["explain", "study", "accuracy"], False),
        (["sql", "study", "FROM Findings"], True),
    ],
)
def test_only_the_gates_views_need_great_expectations(log, arguments, imported):
    command = [sys.executable, "-X", "importtime", "-m", "studylock", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ("great_expectations" in done.stderr) == imported


def test_a_warehouse_that_was_only_scored_never_says_that_nothing_was_found(log):
    edit(log / "claims.yaml", "80.0%", "81.0%")
    assert rows(log, "SELECT verdict FROM claims") == [("differs",)]
    with pytest.raises(studylock.InputError, match="does not exist"):
        rows(log, "FROM query_table('find' || 'ings')")
    assert rows(log, "SELECT rule FROM findings WHERE status = 'fail'") == [("holds",)]
    assert ("findings",) in rows(log, "SHOW TABLES")


def test_explain_gives_a_query_the_views_of_scores(log):
    query = "SELECT max(estimate) FROM scores WHERE metric = 'accuracy'"
    assert audit_with(log, [f'{{id: a, printed: 0.80, sql: "{query}"}}']).passed
    assert studylock.explain(log, "a").outcome.verdict == "reproduced"
