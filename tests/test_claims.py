import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import append, broken, cli, edit, rows, start, verdicts, write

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


@pytest.mark.parametrize("text", ["0,89", "about 3", "0.5/1", "1 ± 2", "", "nan", "1e999"])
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


def audit_with(study, claims, section="claims"):
    write(study / "claims.yaml", f"{section}:\n" + "".join(f"  - {each}\n" for each in claims))
    return studylock.audit(study)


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
    assert not audit_with(log, ["{id: a, metric: recall, label: billing, printed: 0.7900}"]).passed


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
    assert "Name it claims.yaml" in cli("audit", log).stderr


CONTRADICTIONS = {
    "no count over 40 gives 0.81": ["{id: a, metric: accuracy, n: 40, printed: 0.81}"],
    "outside its interval": ["{id: a, metric: accuracy, printed: '0.80 [0.81, 0.90]'}"],
    "printed as 0.79 here and as 80% in a": [
        "{id: a, metric: accuracy, printed: 80%}",
        "{id: b, metric: accuracy, printed: 0.79}",
    ],
    "printed as 9 here and as eight": [
        "{id: a, metric: errors, printed: eight}",
        "{id: b, metric: errors, printed: 9}",
    ],
    "cannot be the sum": [
        "{id: a, metric: errors, printed: 8}",
        "{id: b, metric: correct, printed: 32}",
        "{id: c, metric: decisions, printed: 41, sum_of: [a, b]}",
    ],
    "cannot be the difference": [
        "{id: a, metric: recall, label: billing, printed: 0.786}",
        "{id: b, metric: recall, label: other, printed: 0.769}",
        "{id: c, metric: recall, label: billing, minus: {label: other}, printed: 0.019}",
    ],
}


@pytest.mark.parametrize("message", CONTRADICTIONS)
def test_a_contradiction_is_reported_in_published_claims_and_blocks_in_own(log, message):
    audit = audit_with(log, CONTRADICTIONS[message], "published")
    assert audit.passed
    assert any(message in each.message for each in audit.findings)
    assert ("claims", "arithmetic") in broken(audit_with(log, CONTRADICTIONS[message]))


def contradictions(study):
    return [
        each.message for each in studylock.audit(study).findings if "contradicts" in each.message
    ]


def test_the_paper_is_consistent_and_planted_errors_in_it_are_found():
    studylock.init("paper", from_study="jev-har")
    assert contradictions("paper") == []
    planted = {
        "0.1278 [": ("0.1281 [", "no count over 900"),
        "0.0507 [0.0428": ("0.0507 [0.0528", "outside its interval"),
        "| 0.6679": ("| 0.6682", "cannot be the difference"),
        "printed: 96": ("printed: 97", "cannot be the sum"),
        "wisdm  | 0.038\n": ("wisdm  | 0.039\n", "one quantity"),
        "0.291–0.300": ("0.291–0.302", "cannot be the range"),
    }
    for old, (new, _) in planted.items():
        edit("paper/claims.yaml", old, new)
    found = contradictions("paper")
    assert [message for _, message in planted.values() if message not in " ".join(found)] == []


MANUSCRIPTS = {
    "paper.md": """
        # 1. Results in 2026
        <!-- studylock: begin -->
        1. On [tickets](https://example.org/v2/7), GPT-4 with R1 reaches
           **80.0%** accuracy (95% interval). <!-- was 79% -->

        | Label | Support | Recall |
        |---|--:|--:|
        | billing | 14 | 0.786 |
        <!-- studylock: end -->
        Outside, 12 is no finding.
        """,
    "paper.tex": r"""
        \section{Results in 2026}
        % studylock: begin
        On tickets~\cite{smith2020} (Table~\ref{t:1}), GPT-4 with R1 reaches
        \textbf{80.0}\% accuracy (95\% interval). % was 79
        \begin{tabular}{lp{2cm}r}
        Label & Support & Recall \\[2pt]
        \cmidrule(lr){2-3}
        billing & $14$ & 0.786 \\ \end{tabular}
        % studylock: end
        Outside, 12 is no finding.
        """,
}


@pytest.fixture(params=MANUSCRIPTS)
def manuscript(log, request):
    write(
        log / "claims.yaml",
        f"""
        manuscripts: [{{path: {request.param}, ignore: 95% interval}}]
        claims:
          - {{id: accuracy, metric: accuracy, printed: 80.0%,
             anchor: {{file: {request.param}, text: "reaches {{}} accuracy"}}}}
          - id: t
            file: {request.param}
            columns: [anchor, label, support, recall]
            rows: billing | billing | 14 | 0.786
        """,
    )
    return write(log / request.param, MANUSCRIPTS[request.param])


def failures(study):
    return {
        (each.rule, each.place.path.name, each.place.line)
        for each in studylock.audit(study).findings
        if each.status == "fail"
    }


def test_a_manuscript_that_agrees_passes(log, manuscript):
    assert failures(log) == set()


@pytest.mark.parametrize(
    ("old", "new", "rule", "line"),
    [
        ("80.0", "80.1", "anchored", 4),
        ("80.0", "80.00", "anchored", 4),
        ("80.0", "-80.0", "anchored", 4),
        ("0.786", "0.7861", "anchored", 8),
        ("interval)", "interval), 3x more", "covered", 4),
    ],
)
def test_a_number_edited_or_added_in_a_manuscript_fails_at_its_line(
    log, manuscript, old, new, rule, line
):
    edit(manuscript, old, new)
    assert failures(log) == {(rule, manuscript.name, line)}


def test_a_lost_anchor_or_marker_fails(log, manuscript):
    edit(manuscript, "studylock: begin", "")
    edit(manuscript, "reaches", "has")
    assert {rule for rule, _, _ in failures(log)} == {"anchored", "covered"}


def test_verified_values_are_exported(log):
    append(log / "claims.yaml", "published:\n  - {id: theirs, metric: ece, printed: 0.9}\n")
    studylock.audit(log, out="out")
    values = json.loads(Path("out/values.json").read_text())
    assert {
        name: (each["printed"], each["estimate"], each["n"]) for name, each in values.items()
    } == {"accuracy": ("80.0%", 0.8, 40)}
    assert r"\detokenize{accuracy}\endcsname{80.0\%}" in Path("out/values.tex").read_text()


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Confidences on bin edges, unequal subjects, an unused label, a silence and a stray choice."""
    lines = ["s,y,c,p_a,p_b,p_c"]
    for index in range(37):
        top, wrong = (
            (0.6, 0.7, 0.8, 0.9, 1.0, 0.65, 0.72, 0.68)[index % 8],
            index % 8 in (1, 5) or index in (2, 12, 30),
        )
        truth, choice = "ab"[index % 3 == 0], "ab"[(index % 3 == 0) != wrong]
        pair = (top, round(1 - top, 2))[:: 1 if choice == "a" else -1]
        said = {5: "", 6: "c", 10: "c"}.get(index, choice)
        lines.append(f"{min(index // 5, 3)},{truth},{said},{pair[0]},{pair[1]},0")
    study = tmp_path_factory.mktemp("awkward")
    write(study / "log.csv", "\n".join(lines))
    variants = {
        name: {"metric": name.split("-")[0], **changes}
        for name, (changes, _) in ALTERNATIVES.items()
    }
    model = {
        "kind": "log",
        "path": "log.csv",
        "fields": {"subject": "s", "truth": "y", "choice": "c", "probabilities": "p_{label}"},
    }
    terms = {
        "format": 1,
        "title": "t",
        "datasets": {"d": {"labels": list("abc")}},
        "models": {"m": model},
        "scoring": {"variants": variants},
    }
    write(study / "protocol.yaml", json.dumps(terms))
    start(study)
    return study, dict(rows(study, "SELECT metric, estimate FROM scores WHERE scope = 'benchmark'"))


ALTERNATIVES = {
    "ece-bins": ({"bins": 20}, "scoring.ece.bins: 20"),
    "ece-closed": ({"closed": "right"}, "scoring.ece.closed: right"),
    "ece-edges": ({"edges": "linspace"}, "scoring.ece.edges: linspace"),
    "nll-base": ({"base": "2"}, "scoring.nll.base: 2"),
    "nll-pair": (
        {"floor": 1e-3, "renormalise": True},
        "scoring.nll.floor: 0.001 with scoring.nll.renormalise: true",
    ),
    "macro_f1-weighted": ({"classes": "weighted"}, "scoring.macro_f1.classes: weighted"),
    "macro_f1-pair": (
        {"classes": "present", "choice": "argmax"},
        "scoring.choice: argmax with scoring.macro_f1.classes: present",
    ),
    "accuracy-dropped": ({"failures": "dropped"}, "scoring.failures: dropped"),
    "accuracy-subjects": ({"pooling": "subjects"}, "scoring.pooling: subjects"),
}


@pytest.mark.parametrize("name", ALTERNATIVES)
def test_explain_names_the_convention_that_gives_the_printed_value(awkward, name):
    study, values = awkward
    write(
        study / "claims.yaml",
        f"claims: [{{id: a, metric: {name.split('-')[0]}, printed: {values[name]:.6f}}}]",
    )
    found = studylock.explain(study, "a")
    assert found.outcome.verdict == "differs"
    assert ALTERNATIVES[name][1] in found.alternatives


@pytest.mark.parametrize(
    ("claim", "alternative"),
    [
        ("metric: recall, label: billing, printed: 0.785", "scoring.rounding: truncate"),
        ("metric: accuracy, printed: 80.0", "a percentage"),
        ("metric: accuracy, printed: 0.675", "another number: mean_confidence"),
    ],
)
def test_explain_finds_slips(log, claim, alternative):
    write(log / "claims.yaml", f"claims: [{{id: a, {claim}}}]")
    output = cli("explain", log, "a").stdout
    assert alternative in output
    assert all(
        word in output
        for word in ("formula", "conventions", "version 1", "hash", "SELECT", "40 rows")
    )


def test_explain_finds_another_models_or_scopes_value(table):
    [(value,)] = rows(
        table,
        "SELECT estimate FROM scores WHERE (model, scope, metric) = ('svm', 'population', "
        "'macro_f1')",
    )
    write(
        table / "claims.yaml",
        f"claims: [{{id: a, model: rf, metric: macro_f1, printed: {value:.5f}}}]",
    )
    assert studylock.explain(table, "a").alternatives == [
        "another number: macro_f1 of data/svm/native on population"
    ]
    assert "did you mean 'a'" in cli("explain", table, "aa").stderr


@pytest.mark.parametrize(
    "keys",
    [
        "model: rf, metric: accuracy, below: {model: [svm, rf]}",
        "metric: units, subject: 8, printed: 120",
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
    for keys in (
        "model: svm, metric: by_argmax, printed: 0.0",
        "model: rf, metric: by_subject, printed: 40/60",
        f"model: rf, metric: accuracy, subject: 8, printed: '{own:.2f} [{own:.2f}, {own:.2f}]'",
    ):
        assert not audit_with(table, [f"{{id: a, {keys}}}"]).passed


def test_dropped_failures_are_still_counted_and_a_comparison_takes_each_side_whole():
    lines = ["y,c,a,b", "x,x,0.5,0.4", "x,x,0.5,2", "x,x,2,1", "x,x,2,1", "x,,2,1"]
    write("study/log.csv", "\n".join(lines))
    models = {
        name: {
            "kind": "log",
            "path": "log.csv",
            "fields": {"truth": "y", "choice": "c", "confidence": name},
            "probabilities": {"invalid": "exclude"},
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
    ("name", "text", "anchor", "rules"),
    [
        ("a.tex", r"\textcolor{red}{99.9}", None, {"covered"}),
        ("a.tex", r"{\color{blue}42}", None, {"covered"}),
        ("a.tex", r"\unknown{red}{42}", None, {"covered"}),
        ("a.tex", r"\begin{center}{\bf 77.7}", None, {"covered"}),
        ("a.tex", r"\url{a%20b} 77.7", None, {"covered"}),
        ("a.tex", r"\input{table}", None, {"covered"}),
        ("a.tex", r"\cellcolor{gray!20}0.80 right", "{} right", set()),
        ("a.tex", "--0.80 right", "{} right", {"anchored"}),
        ("a.md", "–0.80 right", "{} right", {"anchored"}),
        ("a.md", "of 0.80%", "of {}%", {"anchored"}),
        ("a.md", "## 0.99 macro F-score", None, {"covered"}),
        ("a.md", "42. It", None, {"covered"}),
        ("a.md", "|http://example.org/m|99.9|", None, {"covered"}),
        ("a.md", "| Ours | 0.5 | -0.2 | 0.80 |", "Ours {_} {_} {}", {"covered"}),
    ],
)
def test_markup_hides_no_number_sign_or_unit(log, name, text, anchor, rules):
    write(log / name, f"<!-- studylock: begin -->\n{text}\n")
    claim = {
        "id": "a",
        "metric": "accuracy",
        "printed": "0.80",
        "anchor": anchor and {"file": name, "text": anchor},
    }
    write(log / "claims.yaml", json.dumps({"manuscripts": [{"path": name}], "claims": [claim]}))
    assert {rule for rule, _, _ in failures(log)} == rules
