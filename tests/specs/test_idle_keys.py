"""A key or a listed value that names nothing, or cannot apply, is refused. All simulated."""

import pytest
from samples import append, audit_with, broken, cli, edit, logged, tidy_log, write

import studylock

FIELDS = "unit: unit, truth: truth, choice: m, attributes: group"
LINES = tidy_log().splitlines()
PEOPLE = ["who,truth,choice", *(f"{2 + i % 5},{'ab'[i % 2]},a" for i in range(20))]


@pytest.mark.parametrize(
    ("subjects", "rule"),
    [
        ("1..3", "no_leak"),
        ("[0, 5..7]", "no_leak"),
        ("[1, 2, 3]", "no_leak"),
        ("1-3", "training_ids"),
        ("1 2 3", "training_ids"),
        ("1 to 3", "training_ids"),
        ("s1..s3", "training_ids"),
        ('[0, "1, 2"]', "training_ids"),
        ("[S1, S2]", "training_ids"),
        ("7..9", None),
        ("[S7, ada]", None),
    ],
)
def test_training_subjects_are_understood_or_fail(subjects, rule):
    logged(PEOPLE, "subject: who, truth: truth, choice: choice", f"training_subjects: {subjects}")
    assert broken(studylock.audit("study")) == ({("folds", rule)} if rule else set())


def test_an_id_may_look_like_a_range_where_the_logs_do():
    lines = [PEOPLE[0], *(f"2020-{line}" for line in PEOPLE[1:])]
    logged(lines, "subject: who, truth: truth, choice: choice", "training_subjects: 2019-3")
    assert studylock.audit("study").passed


@pytest.mark.parametrize(
    ("keys", "more", "message"),
    [
        ('training_subjects: "1, 2, 3"', "", r"is one id. For several, write \[1, 2, 3\]"),
        (
            "codes: {choice: {aa: a}}",
            "",
            "has no choice 'aa', which `codes` lists; did you mean 'a'",
        ),
        ("codes: {truth: {x: a, b: b}}", "", "has no truth 'x'"),
        ("probabilities: {invalid: exclude}", "", "the model gives none"),
        ("excluded_runs: {1: Crashed}", "", "goes with `runs`"),
        ("", "scoring: {ece: {bins: 15}}", "no model has the probabilities"),
        ("", "scoring: {pooling: subjects}", "no dataset has subjects"),
        ("", "scoring: {choice: argmax}", "none has an argmax"),
        (
            "",
            "scoring: {variants: {v: {metric: f1, threshold: 0.3}}}",
            "probabilities of two labels",
        ),
        ("", "instruction: Which team?", "no model is asked"),
        ("", "representations: {plain: {template: '{text}'}}", "no model lists it"),
        (
            "",
            "rules: {r: {kind: threshold, metric: accuracy, at_least: 0.5, at_most: 95}}",
            "could never",
        ),
    ],
)
def test_a_key_with_no_effect_is_refused(keys, more, message):
    with pytest.raises(studylock.InputError, match=message):
        logged(LINES, FIELDS, keys, more=more)


@pytest.mark.parametrize(
    ("keys", "more", "message"),
    [
        ("codes: {choice: {1: a}}", "", "no `fields.choice`"),
        ("indexed: choice", "", "no `fields.choice`"),
        ("positive: a", "", "it is for two labels"),
        ("", "scoring: {brier: {columns: one}}", "it is for two labels"),
    ],
)
def test_so_is_one_that_cannot_apply_to_three_logits(keys, more, message):
    with pytest.raises(studylock.InputError, match=message):
        logged(
            ["truth,z", 'a,"[2, 1, 0]"'], "truth: truth, logits: z", keys, "[a, b, c]", more=more
        )


def test_stating_a_default_is_fine():
    keys = "probabilities: {tolerance: 1e-5, invalid: fail}, tracked: false, codes: {choice: {a: a, b: b, c: b}}"
    logged(LINES, FIELDS, keys, more="scoring: {ece: {bins: 10}, pooling: pooled, runs: random}")
    assert studylock.audit("study").passed


def test_a_harmless_key_may_stay_once_it_is_frozen(log):
    append(log / "protocol.yaml", "scoring: {ece: {bins: 15}}\n")
    studylock.amend(log, "More bins.")
    edit(log / "protocol.yaml", "      probabilities: answer.probabilities\n", "")
    assert cli("amend", log, "--reason", "No probabilities after all.").exit_code == 0


@pytest.mark.parametrize("metric", ["roc_auc", "latency_median", "subject_mean", "errors_shared"])
def test_a_planned_score_that_nothing_gives_fails(metric):
    logged(
        LINES,
        FIELDS,
        more=f"analyses: {{a: {{kind: scores, status: confirmatory, metrics: [accuracy, {metric}]}}}}",
    )
    assert broken(studylock.audit("study")) == {("evidence", "analysed")}


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("model: m, where: {group: [x, y]}, across: min, printed: 0.75", "pools its slices"),
        ("model: m, across: mean, printed: 0.75", "only d/m/native fits"),
        ("across: mean, printed: 0.60 to 0.75", "takes no `across`"),
        ("model: m, printed: 75.0 pp", "which are for a difference"),
        ("model: m, printed: 75.0 percentage points", "which are for a difference"),
    ],
)
def test_a_claims_key_that_cannot_apply_fails(tidy, claim, message):
    audit = audit_with(tidy, [f"{{id: c, metric: accuracy, {claim}}}"])
    assert (broken(audit), message in str(audit.findings)) == ({("claims", "mapped")}, True)


def test_points_and_across_hold_where_they_apply(tidy):
    claims = ["model: m, minus: {model: n}, printed: 15.0 pp", "across: min, printed: 0.60"]
    assert audit_with(
        tidy, [f"{{id: c{at}, metric: accuracy, {c}}}" for at, c in enumerate(claims)]
    ).passed


def tabled(tidy, cell, more="", heading="Errors"):
    write(
        tidy / "p.md",
        f"| Model | Accuracy | {heading} | Gap |\n|-|-|-|-|\n| M | 0.75 | 10 | – |\n| N | 0.60 | {cell} | -0.15 |\n",
    )
    columns = f"{{Accuracy: {{metric: accuracy}}, '{heading}': {{metric: errors}}, Gap: {{metric: accuracy, minus: {{model: m}}}}}}"
    table = f"file: p.md, rows: {{M: {{model: m}}, N: {{model: n}}}}, columns: {columns}, {more}"
    return audit_with(tidy, [f"{{id: t, table: {{{table}}}}}"])


@pytest.mark.parametrize("cell", ["–", "-", "n/a", "OOM", ""])
def test_a_claimed_cell_with_no_number_fails_where_the_evidence_has_one(tidy, cell):
    audit = tabled(tidy, cell)
    assert (broken(audit), "N / Errors: expected 16" in str(audit.findings)) == (
        {("claims", "printed")},
        True,
    )
    for name in "N / Errors", "N", "Errors":
        assert tabled(tidy, cell, f"omitted: {name}").passed


def test_omitted_must_name_such_a_cell(tidy):
    assert tabled(tidy, "16").passed
    assert broken(tabled(tidy, "16", "omitted: N / Errors")) == {("claims", "anchored")}


@pytest.mark.parametrize("size", [2**63, 10**30])
def test_a_huge_n_is_an_input_error(tidy, size):
    with pytest.raises(studylock.InputError, match="less than or equal"):
        audit_with(tidy, [f"{{id: c, model: m, metric: accuracy, n: {size}, printed: 0.75}}"])
    with pytest.raises(studylock.InputError, match="less than or equal"):
        tabled(tidy, "16", heading=f"Errors (n = {size})")


@pytest.mark.parametrize(
    "arguments",
    [["--max-usd", "nan"], ["--dataset", "d", "--dataset", "e", "--model", "m"]],
    ids=" ".join,
)
def test_an_option_with_no_effect_is_refused(tidy, arguments):
    edit(tidy / "protocol.yaml", "datasets: {", "datasets: {e: {labels: [a, b]}, ")
    edit(tidy / "protocol.yaml", "m: {", "m: {dataset: d, ")
    edit(tidy / "protocol.yaml", "n: {", "n: {dataset: e, ")
    studylock.amend(tidy, "Another dataset.")
    assert cli("run", tidy, *arguments).exit_code == 2


def test_a_row_or_a_column_of_dashes_is_judged_by_its_cells(tidy):
    write(tidy / "p.md", "| Model | Accuracy | ECE |\n|-|-|-|\n| M | 0.75 | - |\n| N | - | - |\n")
    table = "file: p.md, rows: {M: {model: m}, N: {model: n}}, columns: {Accuracy: {metric: accuracy}, ECE: {metric: ece}}"
    assert broken(audit_with(tidy, [f"{{id: t, table: {{{table}}}}}"])) == {("claims", "printed")}
    assert audit_with(tidy, [f"{{id: t, table: {{{table}, omitted: N}}}}"]).passed
