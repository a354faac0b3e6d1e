import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import append, audit_with, broken, cli, edit, refusal, rows, start, verdicts, write

import studylock
from studylock.specs.printed import Printed


@pytest.mark.parametrize(
    ("printed", "holds", "fails"),
    [
        ("0.8900", 0.89004, 0.8901),
        ("0.89", 0.8949, 0.8951),
        ("94.2%", 0.9424, 94.2),
        ("0.812", 0.8125, 0.81251),
        ("0.813", 0.8125, 0.81249),
        ("0.0002", 3 / 20_000, 0.000149),
        ("−0.0103", -0.01031, 0.0103),
        ("+1.4 points", 0.0144, 1.4),
        ("5,400", 5400, 5401),
        ("USD 0.2777", 0.27771, 0.2778),
        ("291 ms", 0.2912, 291),
        ("eight", 8, 9),
        ("1.0986122886681098", 1.09861228866812, 1.0986122887),
        ("0.5", 0.5, float("nan")),
        ("0", 0, None),
    ],
)
def test_a_printed_number_holds_to_its_last_digit(printed, holds, fails):
    [number] = Printed.parse(printed).numbers
    assert number.fits(holds)
    assert not number.fits(fails)


@given(st.floats(-1e4, 1e4), st.integers(0, 7))
def test_a_rounded_value_holds_and_two_steps_away_it_does_not(value, places):
    shown = Decimal(f"{value:.{places}f}")
    assert Printed.parse(f"{shown:f}").numbers[0].fits(value)
    assert not Printed.parse(f"{shown + 2 * Decimal(10) ** -places:f}").numbers[0].fits(value)


@pytest.mark.parametrize("text", ["0,89", "about 3", "0.5/1", "1 ± 2 ± 3", "", "nan", "1e999"])
def test_what_is_not_a_printed_number(text):
    with pytest.raises(ValueError, match="cannot read"):
        Printed.parse(text)


@given(st.text("0123456789.,-−%[]/ eto", max_size=14))
def test_any_text_is_a_number_or_a_clear_error(text):
    try:
        printed = Printed.parse(text)
    except ValueError as error:
        assert "cannot read" in str(error)
    else:
        assert all(low <= n.value <= high for n in printed.numbers for low, high in [n.span()])


def test_each_kind_of_claim_holds_and_fails(table):
    query = (
        "SELECT model, estimate, low, high FROM scores WHERE metric = 'accuracy' AND scope = "
        "'benchmark' ORDER BY 2"
    )
    (worse, a, low, high), (better, b, _, _) = rows(table, query)
    [(_, d_low, d_high)] = rows(
        table, "SELECT estimate, low, high FROM differences WHERE metric = 'accuracy'"
    )
    difference = (a - b) * (1 if worse == "rf" else -1)
    right = round(a * 60)
    kinds = {
        f"model: {worse}, metric: correct": (right, right + 1),
        f"model: {worse}, metric: accuracy, n: 60": (f"{a:.1%}", f"{a + 0.002:.1%}"),
        f"model: {worse}, metric: accuracy, scope: benchmark": (f"{right}/60", f"{2 * right}/120"),
        f"model: {worse}, metric: accuracy": (
            f"{a:.3f} [{low:.3f}, {high:.3f}]",
            f"{a:.3f} [{low:.3f}, {high + 0.002:.3f}]",
        ),
        "model: rf, metric: accuracy, minus: {model: svm}": (
            f"{difference:.3f} [{d_low:.3f}, {d_high:.3f}]",
            f"{-difference:.3f} [{-d_high:.3f}, {-d_low:.3f}]",
        ),
        "metric: accuracy": (f"{a:.3f} to {b:.3f}", f"{a:.3f} to 0.999"),
        "metric: decisions, across: sum, scope: population": (240, 120),
        "metric: subjects": ("four", "five"),
        "model: rf, metric: support, label: outage": (20, 21),
        "sql: SELECT count(*) FROM decisions WHERE subject = '8'": (60, 61),
    }
    for index, verdict in enumerate(["reproduced", "differs"]):
        claims = [
            f'{{id: c{n}, {keys}, printed: "{both[index]}"}}'
            for n, (keys, both) in enumerate(kinds.items())
        ]
        claims += [
            f"{{id: order, model: {worse}, metric: accuracy, "
            f"{['below', 'above'][index]}: {{model: {better}}}}}"
        ]
        audit = audit_with(table, claims)
        assert list(verdicts(audit).values()) == [verdict] * len(claims)
        assert audit.passed == (verdict == "reproduced")


def test_a_table_of_claims_knows_each_rows_line(log):
    write(
        log / "claims.yaml",
        """
        claims:
          - id: t
            columns: [label, support, {metric: recall, name: r}]
            rows: |
              billing | 14 | 0.786
              outage  | 13 | 0.999
              other   | -  | 0.769
        """,
    )
    audit = studylock.audit(log)
    assert [name for name, verdict in verdicts(audit).items() if verdict != "reproduced"] == [
        "t.outage.r"
    ]
    assert len(audit.outcomes) == 5
    assert [each.place.line for each in audit.findings if each.status == "fail"] == [6]


def test_trailing_zeros_count(log):
    assert audit_with(log, ["{id: a, metric: recall, label: billing, printed: 0.79}"]).passed
    audit = audit_with(log, ["{id: a, metric: recall, label: billing, printed: 0.7900}"])
    assert verdicts(audit) == {"a": "differs"}


def test_a_metric_over_no_rows_is_undefined(log):
    audit = audit_with(
        log,
        [
            "{id: a, metric: errors, subject: nobody, printed: 0}",
            "{id: b, metric: cost_usd, printed: 0}",
        ],
    )
    assert verdicts(audit) == {"a": "no_evidence", "b": "no_evidence"}
    assert not audit.passed


def test_published_claims_get_verdicts_and_block_only_when_expected(log):
    claims = [
        "{id: same, metric: accuracy, printed: 0.80}",
        "{id: near, metric: macro_f1, printed: '0.85 [0.70, 0.90]'}",
        "{id: far, metric: ece, printed: 0.9}",
        "{id: elsewhere, quantity: GPU hours, printed: 3}",
    ]
    audit = audit_with(log, claims, "published")
    assert list(verdicts(audit).values()) == [
        "reproduced",
        "within_interval",
        "differs",
        "no_evidence",
    ]
    assert audit.passed
    edit(log / "claims.yaml", "id: near,", "id: near, expect: reproduced,")
    assert broken(studylock.audit(log)) == {("claims", "holds")}


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (
            "{id: a, metric: acuracy, printed: 1}",
            "claims.yaml:2: claims.0.metric: unknown metric 'acuracy'; did you mean 'accuracy'?",
        ),
        ("{id: a, model: ruoter, metric: accuracy, printed: 1}", "did you mean 'router'?"),
        ("{id: a, metric: accuracy}", "exactly one of `printed`"),
        ("{id: a, quantity: hours, printed: 1}", "needs `metric` or `sql`"),
        ("{id: a, sql: SELECT 0.8, printed: 0.8}", "reads no evidence"),
        ("{id: a, sql: SELECT 0.8 FROM decisions LIMIT 1, printed: 0.8}", "a constant"),
        (
            "{id: a, sql: 'WITH t AS (SELECT 0.4 + 0.4 AS v FROM decisions) SELECT max(v) FROM t', "
            "printed: 0.8}",
            "a constant",
        ),
        ("{id: a, sql: 'SELECT 0.8 + 0 * count(*) FROM decisions', printed: 0.8}", "a constant"),
        (
            "{id: a, sql: 'WITH decisions AS (SELECT 0.8 AS v) SELECT v FROM decisions', printed: "
            "0.8}",
            "reads no evidence",
        ),
        ("{id: a, sql: 'SELECT max(estimate) FROM claims', printed: 0.8}", "no table 'claims'"),
        ("{id: a, sql: 'SELECT confidence FROM decisions', printed: 0.8}", "one row"),
    ],
)
def test_a_bad_claim_is_bad_input(log, claim, message):
    write(log / "claims.yaml", f"claims:\n  - {claim}\n")
    result = cli("audit", log)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_misnamed_claims_file_is_not_passed_over(log):
    (log / "claims.yaml").rename(log / "claims.yml")
    assert "Name it claims.yaml" in refusal("audit", log)


@pytest.mark.parametrize(
    "keys",
    [
        "model: rf, metric: accuracy, below: {model: [svm, rf]}",
        "metric: units, subject: 8, printed: 120",
        "model: rf, metric: accuracy, printed: 875 ms",
        "model: rf, metric: accuracy, printed: USD 0.87",
        "metric: units, printed: 12000%",
        "metric: errors, across: max, printed: 1/120",
        "metric: units, minus: {metric: errors, model: rf}, printed: 1",
        "model: rf, metric: errors, minus: {metric: errors_shared}, printed: 1",
        "model: rf, subject: 8, metric: errors_shared, minus: {subject: 9}, printed: 1",
    ],
)
def test_a_claim_that_names_no_one_number_fails(table, keys):
    assert broken(audit_with(table, [f"{{id: a, {keys}}}"])) == {("claims", "mapped")}


def test_conventions_cannot_make_a_false_number_true(table):
    variants = (
        "{by_argmax: {metric: accuracy, choice: argmax}, by_subject: {metric: accuracy, pooling: "
        "subjects}}"
    )
    append(table / "protocol.yaml", f"scoring: {{variants: {variants}}}\n")
    studylock.amend(table, "Variants.")
    [(own,)] = rows(
        table, "SELECT accuracy FROM subject_scores WHERE model = 'rf' AND subject = '8'"
    )
    interval = f"'{own:.2f} [{own:.2f}, {own:.2f}]'"
    for keys, rule, cause in (
        (
            "model: svm, metric: by_argmax, printed: 0.0",
            "holds",
            "needs probabilities",
        ),
        ("model: rf, metric: by_subject, printed: 40/60", "mapped", "not a count out of n"),
        (f"model: rf, metric: accuracy, subject: 8, printed: {interval}", "holds", "one subject"),
    ):
        audit = audit_with(table, [f"{{id: a, {keys}}}"])
        assert (broken(audit), cause in str(audit.findings)) == ({("claims", rule)}, True), keys


def test_dropped_failures_are_still_counted_and_a_comparison_takes_each_side_whole():
    lines = ["y,c,a,b", "x,x,0.5,0.4", "x,x,0.5,2", "x,x,2,1", "x,x,2,1", "x,,2,1"]
    write("study/log.csv", "\n".join(lines))
    models = {
        name: {
            "kind": "log",
            "path": "log.csv",
            "fields": {"truth": "y", "choice": "c", "confidence": name},
            "probabilities": {"invalid": "exclude", "max_invalid_share": 0.6},
        }
        for name in "ab"
    }
    terms = {"format": 1, "title": "t", "datasets": {"d": {"labels": ["x", "z"]}}, "models": models}
    write("study/protocol.yaml", json.dumps(terms | {"scoring": {"failures": "dropped"}}))
    start()
    claims = [
        "{id: a, model: a, metric: unanswered, printed: 1}",
        "{id: b, model: a, metric: mean_confidence, below: {model: b}}",
    ]
    assert verdicts(audit_with(Path("study"), claims)) == {"a": "reproduced", "b": "reproduced"}


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ("metric: accuracy, printed: one", "differs"),
        ("metric: accuracy, printed: 1", "differs"),
        ("metric: ece, printed: zero", "differs"),
        ("metric: errors, printed: 0k", "differs"),
        ("metric: accuracy, subject: 5, minus: {subject: 6}, printed: zero", "reproduced"),
        ("metric: accuracy, printed: 32/40", "reproduced"),
        ("metric: unanswered, printed: zero", "reproduced"),
    ],
)
def test_zero_and_a_whole_share_are_exact(log, keys, verdict):
    assert verdicts(audit_with(log, [f"{{id: a, {keys}}}"])) == {"a": verdict}
