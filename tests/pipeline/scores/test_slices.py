"""Slices and families of tests: their scores, rules and statuses."""

from pathlib import Path

import pytest
from samples import (
    append,
    audit_with,
    broken,
    cli,
    edit,
    output_text,
    repeated_study,
    rows,
    small_study,
    start,
    write,
)
from seeded import AGAINST, GERMAN, TESTED, judged, p_value
from statsmodels.stats.multitest import multipletests

import studylock

BY_LANGUAGE = """
analyses:
  parts: {kind: scores, status: confirmatory, by: language, metrics: accuracy}
  gains: {kind: differences, status: confirmatory, pairs: [[new, old]], by: language, run: 0,
          test: mcnemar, correction: holm}
"""


def test_a_planned_slice_is_confirmatory_and_holm_goes_over_the_slices():
    start(study := repeated_study(Path("study"), BY_LANGUAGE))
    adjusted = multipletests([p_value([each]) for each in ("de", "en", "sw")], method="holm")[1]
    query = "SELECT adjusted_p_value FROM differences WHERE test = 'mcnemar' ORDER BY value"
    assert [each for (each,) in rows(study, query)] == pytest.approx(adjusted)
    audit = judged(
        study,
        f"metric: accuracy, where: {{language: de}}, printed: {GERMAN.right.mean():.3f}",
        f"{TESTED}, where: {{language: en}}, run: 0, test: mcnemar, adjusted: true, printed: {adjusted[1]:.3f}",
        "metric: accuracy, printed: '> 0.5'",
        "metric: roc_auc, where: {language: de}, printed: '> 0.5'",
        "metric: accuracy, where: {language: [de, en]}, printed: '> 0.5'",
    )
    assert audit.passed
    assert [each.status for each in audit.outcomes] == [
        *["confirmatory"] * 3,
        "diagnostic",
        "post_hoc",
    ]
    studylock.audit(study, out="out")
    report = Path("out/report.md").read_text(encoding="utf-8")
    assert all(each in report for each in ("language is sw", "Scores over runs", "±", "Holm"))


def test_a_slice_added_after_the_results_is_post_hoc_and_nothing_else_is():
    study = repeated_study(Path("study"))
    text = (study / "protocol.yaml").read_text()
    write(study / "protocol.yaml", text.replace(", attributes: language", ""))
    start()
    write(study / "protocol.yaml", text.replace(", attributes: language", "", 1) + BY_LANGUAGE)
    studylock.amend(study, "Slices.")
    assert studylock.run(study) == ["attributes/d/new/native"]
    statuses = "SELECT DISTINCT model, status FROM {} WHERE metric = 'accuracy' AND scope = 'benchmark' ORDER BY 1"
    assert rows(study, statuses.format("slice_scores")) == [
        ("new", "post_hoc"),
        ("old", "post_hoc"),
    ]
    assert {status for _, status in rows(study, statuses.format("scores"))} == {"confirmatory"}


@pytest.mark.parametrize(
    ("keys", "failing"),
    [("by: language", "language is"), ("by: run", "in run"), ("run: 0", "in run 0")],
)
def test_a_rule_holds_for_each_slice(keys, failing):
    rules = [
        f"r{least}: {{kind: threshold, model: new, {AGAINST}, {keys}, percent: true, at_least: {least}}}"
        for least in (-3, 30)
    ]
    start(repeated_study(Path("study"), f"rules: {{{', '.join(rules)}}}"))
    audit = studylock.audit("study")
    assert (broken(audit), failing in str(audit.findings)) == ({("rules", "r30")}, True)


def test_one_slice_that_falls_fails_the_rule_although_the_whole_gains():
    columns = {
        "truth": "ab" * 10,
        "m": "ab" * 9 + "ba",
        "n": "ba" * 5 + "ab" * 5,
        "attributes": ["x"] * 18 + ["y", ""],
    }
    rule = "{kind: threshold, model: m, minus: {model: n}, metric: accuracy, at_least: -0.03"
    audit = studylock.audit(
        small_study(columns, rules=f"{{all: {rule}}}, each: {rule}, by: attributes}}}}")
    )
    assert broken(audit) == {("rules", "each")}
    assert [each in str(audit.findings) for each in ("is x", "is y", "is empty")] == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(
    "query",
    [
        "FROM decisions WHERE attributes['langauge'] = 'de' AND confidence > 1",
        "FROM decisions WHERE attributes['language'] = 'fr' AND confidence > 1",
        "FROM slice_scores WHERE value = 'fr' AND estimate > 1",
        "FROM differences WHERE test = 'McNemar' AND p_value > 0.05",
        "FROM run_scores WHERE run = '7' AND estimate > 1",
    ],
)
def test_sql_on_a_slice_or_a_run_that_is_not_there_is_no_pass(query):
    start(repeated_study(Path("study"), f'rules: {{r: {{kind: sql, query: "{query}"}}}}'))
    assert broken(studylock.audit("study")) == {("rules", "r")}


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("analyses: {g: {kind: differences, status: confirmatory, pairs: [[new, old]], test: mcnemar}}", "use `test: permutation`"),
        ("analyses: {g: {kind: differences, status: confirmatory, pairs: [[new, old]], test: delong, run: 0}}", "needs roc_auc among"),
        ("analyses: {g: {kind: scores, status: confirmatory, metrics: accuracy, by: sex}}", "keeps no 'sex'"),
        ("analyses: {g: {kind: scores, status: confirmatory, metrics: top_k_accuracy}}", "through a variant"),
        ("analyses: {g: {kind: scores, status: confirmatory, metrics: auprc}}", "did you mean 'average_precision'"),
        (f"rules: {{r: {{kind: threshold, {TESTED}, model: new, test: permutation, at_most: 5}}}}", "could never break it"),
    ],
)  # fmt: skip
def test_freeze_refuses_what_could_not_be_worked_out(terms, message):
    result = cli("freeze", repeated_study(Path("study"), terms))
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not Path("study/protocol.lock").exists()


def test_an_attributes_values_stay_out_of_a_report_that_does_not_ask_for_them():
    def report():
        assert studylock.audit(study, out="out").passed
        return output_text("out")

    study = small_study({"truth": "abab", "m": "aaab", "attributes": ["Ward7", "Ward9"] * 2})
    assert "Ward7" not in report()
    by_ward = "{kind: scores, status: diagnostic, metrics: accuracy, by: attributes}"
    append(study / "protocol.yaml", f"analyses: {{wards: {by_ward}}}\n")
    studylock.amend(study, "By ward.")
    assert "Ward7" in report()


def test_a_mean_that_lost_a_condition_is_post_hoc_and_so_is_a_slice_in_sql():
    study = small_study({"truth": "abab", "m": "abab", "n": "aaab", "attributes": "FFMM"})
    sliced = "{id: s, sql: \"SELECT count(*) FROM units WHERE attributes['attributes'] = 'F'\", printed: 2}"
    mean = "{id: a, metric: accuracy, across: mean, printed: '> 0.5'}"
    assert [each.status for each in audit_with(study, [sliced, mean]).outcomes] == [
        "post_hoc",
        "confirmatory",
    ]
    edit(study / "protocol.yaml", "n: {kind", "m2: {kind")
    studylock.amend(study, "Another in place of the worst.")
    studylock.run(study)
    assert audit_with(study, [mean]).outcomes[0].status == "post_hoc"
