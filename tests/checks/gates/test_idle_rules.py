"""A rule, an analysis or a claim that has nothing to look at does not pass."""

import pytest
from samples import append, audit_with, broken, cli, edit, rows, small_study, verdicts, write

import studylock

COLUMNS = {"truth": "ab" * 10, "m": "ab" * 8 + "baba", "n": "ab" * 10}
ONCE = {"latency_s": [0.2] + [""] * 19, "cost_usd": [0.01] + [""] * 19}
ALWAYS = {"latency_s": [0.2] * 20, "cost_usd": [0.01] * 20}


def passes(rule, columns, **terms):
    study = small_study(COLUMNS | columns, rules=f"{{r: {{{rule}}}}}", **terms)
    found = broken(studylock.audit(study))
    assert found <= {("rules", "r")}
    return not found


@pytest.mark.parametrize("columns", [{}, ONCE, ALWAYS], ids=["never", "once", "always"])
@pytest.mark.parametrize(
    "rule",
    [
        "kind: threshold, metric: cost_usd, at_most: 1",
        "kind: threshold, metric: latency_p95, at_most: 1",
        "kind: sql, query: SELECT unit FROM decisions WHERE latency_s > 5",
        "kind: sql, query: SELECT model FROM decisions GROUP BY 1 HAVING sum(cost_usd) > 1",
        "kind: sql, query: FROM decisions WHERE latency_s BETWEEN 5 AND 10",
        "kind: sql, query: FROM decisions WHERE latency_s > 5 AND cost_usd > 1",
        "kind: sql, query: WITH d AS (FROM decisions) FROM d WHERE d.latency_s < 0",
        "kind: sql, query: FROM scores WHERE metric = 'latency_max' AND estimate > 5",
        "kind: sql, query: FROM decisions WHERE latency_s IS NULL OR latency_s > 5",
    ],
)
def test_a_rule_over_missing_values_fails(rule, columns):
    assert passes(rule, columns) == (columns is ALWAYS)


@pytest.mark.parametrize(("columns", "holds"), [({}, False), (ONCE, True)])
def test_a_rule_may_leave_out_missing_values_on_purpose_but_not_all(columns, holds):
    query = "FROM decisions WHERE latency_s IS NOT NULL AND latency_s > 5"
    assert passes(f"kind: sql, query: {query}", columns) == holds


@pytest.mark.parametrize(
    ("query", "holds"),
    [
        ("FROM decisions WHERE model = 'n' AND NOT correct", True),
        ("FROM decisions WHERE status = 'failed' OR choice IS NULL", True),
        ("FROM decisions WHERE subject = 'trained on'", True),
        ("FROM scores WHERE model = 'n' AND low < 0.1", True),
        ("FROM pair_errors WHERE model = 'n' AND errors > 0", True),
        ("FROM decisions WHERE model = 'nn' AND NOT correct", False),
        ("FROM decisions WHERE model LIKE 'x%' AND NOT correct", False),
        ("FROM decisions WHERE truth IN ('a', 'B') AND model = 'n' AND NOT correct", False),
        ("FROM decisions WHERE status = 'fail'", False),
        ("FROM decisions WHERE subject = '99' AND NOT correct", False),
        ("FROM decisions WHERE confidence < 0.2", False),
        ("FROM decisions WHERE choice <> argmax", False),
        ("FROM scores WHERE metric = 'acc' AND estimate < 0.9", False),
        ("FROM scores WHERE metric = 'errors' AND status = 'confirmatory' AND estimate > 0", False),
        ("FROM differences WHERE estimate < 0", False),
    ],
)
def test_a_rule_that_could_not_have_failed_is_a_finding(query, holds):
    assert passes(f'kind: sql, query: "{query}"', {}) == holds


@pytest.mark.parametrize(
    "rule",
    [
        "kind: expectation, expectation: expect_column_values_to_be_between, "
        "arguments: {column: confidence, min_value: 0.1}",
        "kind: sql, query: FROM decisions WHERE confidence IS NULL",
    ],
)
@pytest.mark.parametrize("model", ["rf", "svm", "[rf, svm]"])
def test_a_rule_can_be_limited_to_some_models(table, rule, model):
    edit(
        table / "protocol.yaml", "analyses:", f"rules: {{r: {{model: {model}, {rule}}}}}\nanalyses:"
    )
    studylock.amend(table, "A rule.")
    assert studylock.audit(table).passed == (model == "rf")


@pytest.mark.parametrize(
    "query",
    [
        "FROM scores WHERE metric = 'latency_max' AND estimate > 5",
        "FROM decisions WHERE latency_s BETWEEN 5 AND 10",
    ],
)
@pytest.mark.parametrize("model", ["m", "n", "[m, n]"])
def test_one_logs_values_do_not_stand_in_for_anothers(query, model):
    study = small_study(
        COLUMNS | ALWAYS, rules=f"{{r: {{kind: sql, model: {model}, query: {query}}}}}"
    )
    edit(
        study / "protocol.yaml", "latency_s: latency_s, cost_usd: cost_usd, choice: n", "choice: n"
    )
    studylock.amend(study, "It has none.")
    studylock.run(study)
    assert studylock.audit(study).passed == (model == "m")


@pytest.mark.parametrize("label", ["billing", "Billing"])
def test_a_probability_must_be_of_a_label(log, label):
    append(
        log / "protocol.yaml",
        f"rules:\n  r:\n    kind: sql\n    query: FROM decisions WHERE probabilities['{label}'] > 0.95",
    )
    studylock.amend(log, "A rule.")
    assert studylock.audit(log).passed == (label == "billing")


def test_a_claim_over_missing_values_holds_only_if_it_says_so():
    study = small_study({"truth": COLUMNS["truth"], "m": COLUMNS["m"]} | ONCE)
    audit = audit_with(
        study,
        [
            "{id: total, metric: cost_usd, printed: 0.01}",
            "{id: median, metric: latency_median, printed: 0.2}",
            "{id: of-one, metric: latency_median, printed: 0.2, n: 1}",
            "{id: summed, sql: SELECT sum(cost_usd) FROM decisions, printed: 0.01}",
            "{id: counted, sql: SELECT count(cost_usd) FROM decisions, printed: 1}",
            "{id: misspelt, sql: \"SELECT count(*) FROM decisions WHERE model = 'mm'\", printed: 0}",
        ],
    )
    assert {name for name, each in verdicts(audit).items() if each == "reproduced"} == {
        "of-one",
        "counted",
    }
    assert rows(study, "SELECT estimate, n, missing FROM scores WHERE metric = 'cost_usd'") == [
        (None, 1, 19)
    ]


def test_a_difference_in_a_labels_metric_has_a_row_for_each_label():
    pair = "{d: {kind: differences, status: confirmatory, pairs: [[m, n]], metrics: [recall]}}"
    study = small_study(COLUMNS, analyses=pair)
    assert studylock.audit(study, out="out").passed
    found = rows(study, "SELECT label, round(estimate, 9), status, low < estimate FROM differences")
    assert found == [(label, -0.2, "confirmatory", True) for label in "ab"]
    edit(study / "protocol.yaml", "[recall]", "[brier]")
    studylock.amend(study, "No model has probabilities.")
    assert broken(studylock.audit(study)) == {("evidence", "analysed")}


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("scoring: {variants: {v: {metric: roc_auc, pooling: subjects}}}", "no convention `pooling`"),
        ("scoring: {variants: {v: {metric: ece, threshold: 0.3}}}", "no convention `threshold`"),
        ("analyses: {d: {kind: differences, status: post_hoc, pairs: [[m, m]], metrics: confusions}}", "no row"),
        ("rules: {r: {kind: expectation, expectation: expect_column_to_exits}}", "did you mean"),
        ("rules: {r: {kind: threshold, metric: recall, at_least: 1}}", "takes one `label`"),
        ("rules: {r: {kind: threshold, metric: ece, at_most: 5}}", "Write 5% as 0.05"),
        ("rules: {r: {kind: expectation, expectation: expect_column_mean_to_be_between, arguments: {column: fold}}}", "never fail"),
        ("rules: {r: {kind: threshold, metric: ece, bound: high, at_most: 1}}", "has no interval"),
    ],
)  # fmt: skip
def test_freeze_refuses_terms_that_could_not_work(terms, message):
    model = "{kind: log, path: a.csv, fields: {truth: t, choice: c}}"
    head = f"format: 1\ntitle: t\ndatasets: {{d: {{labels: [a, b]}}}}\nmodels: {{m: {model}}}\n"
    result = cli("freeze", write("study/protocol.yaml", head + terms).parent)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(("cap", "holds"), [("", False), (", max_invalid_share: 0.99", True)])
def test_excluded_vectors_have_a_cap_that_the_protocol_can_raise(cap, holds):
    study = small_study(
        {"truth": COLUMNS["truth"], "m": COLUMNS["m"], "confidence": [0.9] + [7] * 19}
    )
    edit(
        study / "protocol.yaml", "kind: log", f"probabilities: {{invalid: exclude{cap}}}, kind: log"
    )
    studylock.amend(study, "They are counted.")
    assert studylock.audit(study).passed == holds
