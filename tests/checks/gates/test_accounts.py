"""Every row of a log is scored, or left out for a reason that the protocol states. All simulated."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from browser import page_data
from samples import append, audit_with, broken, cli, edit, estimate, logged, rows, start, write
from sklearn.metrics import average_precision_score, roc_auc_score

import studylock

FIELDS = "unit: id, truth: truth, choice: choice"


def lines(size=60, text=lambda i: "fine"):
    """The last 20 are hard, and 12 of those are wrong. So accuracy is 0.8."""
    return ["id,text,part,truth,choice"] + [
        f"{i},{text(i)},{'easy' if i < 40 else 'hard'},{'ab'[i % 2]},{'ab'[(i + (i >= 48)) % 2]}"
        for i in range(size)
    ]


def test_the_suite_has_the_account_of_each_log():
    logged(lines(), FIELDS, "where: {part: easy}")
    query = "SELECT in_files, decisions, left_out, reasons FROM facts.evidence"
    assert rows("study", query) == [(60, 40, 20, "where")]
    assert "leaves out rows: 20 of 60" in str(studylock.audit("study").findings)
    append("study/log.csv", "60,fine,hard,a,a\n")  # the same decisions, from other bytes
    assert rows("study", query) == [(61, 40, 21, "where")]


@pytest.mark.parametrize("listed", ["[easy, hrad]", "hrad", "easy..hard", '"easy, hard"'])
def test_a_value_of_where_that_no_row_has_is_refused(listed):
    with pytest.raises(
        studylock.InputError, match=r"has no row with part = .*; (did you|expected)"
    ):
        logged(lines(), FIELDS, f"where: {{part: {listed}}}")


def test_where_takes_a_value_however_it_is_spelt():
    logged([*lines(4), "4,x,1,a,a", "5,x,1.0,a,b", "6,x,True,a,b"], FIELDS, "where: {part: 1}")
    assert rows("study", "SELECT count(*) FROM decisions") == [(3,)]


@pytest.mark.parametrize("delimiter", ",;|")
@pytest.mark.parametrize("closing", [10, 22, 59])
def test_stray_quotes_that_swallow_rows_are_refused(delimiter, closing):
    texts = {9: '"he said', closing: 'a screen of 15"'}
    written = [line.replace(",", delimiter) for line in lines(text=lambda i: texts.get(i, "fine"))]
    with pytest.raises(studylock.InputError, match=r"log.csv:11: a quotation mark"):
        logged(written, FIELDS)


def test_text_of_several_lines_with_commas_is_one_cell():
    prose = '"Well, yes, but, still\nno, not, so, very, much\nreally, though"'
    logged(lines(text=lambda i: prose if i % 7 == 0 else "fine"), FIELDS)
    assert estimate("accuracy") == 0.8


def test_rows_above_the_header_are_refused_and_a_title_is_not():
    header, *body = lines()
    with pytest.raises(studylock.InputError, match=r"log.csv:1: this looks like a row of data"):
        logged([*body[:20], header, *body[20:]], FIELDS)
    write("study/log.csv", "\n".join(["Results,,,,", "Model,rf", header, *body]))
    studylock.run("study")
    assert estimate("accuracy") == 0.8


def test_the_first_import_fixes_the_count():
    logged(lines(), FIELDS)
    for size in 48, 47:  # and importing again does not make the shorter log the measure
        write("study/log.csv", "\n".join(lines(size)))
        studylock.amend("study", "Retrained.")
        studylock.run("study")
        assert broken(studylock.audit("study")) == {("evidence", "expected_units")}
    edit("study/protocol.yaml", "labels: [a, b]", "labels: [a, b], expected_units: 47")
    studylock.amend("study", "Thirteen were withdrawn.")
    assert studylock.audit("study").passed


def test_a_run_that_is_not_listed_fails_until_it_has_a_reason():
    for seed in range(3):
        write(f"study/seed{seed}.csv", "\n".join(lines(50)).replace("fine", str(seed)))
    logged(None, FIELDS, "runs: 0..1", path="seed{run}.csv")
    assert broken(studylock.audit("study")) == {("evidence", "every_run")}
    edit("study/protocol.yaml", "runs: 0..1", "runs: 0..1, excluded_runs: {2: It diverged}")
    studylock.amend("study", "Says why.")
    audit = studylock.audit("study")
    assert (audit.passed, "the run 2 is in no score: It diverged" in str(audit.findings)) == (
        True,
        True,
    )


def test_an_excluded_run_in_a_column_is_counted():
    header, *body = lines(10)
    written = [f"seed,{header}", *(f"{seed},{line}" for seed in range(3) for line in body)]
    logged(written, f"{FIELDS}, run: seed", "runs: 0..1, excluded_runs: {2: It diverged}")
    assert rows("study", "SELECT in_files, left_out, reasons FROM facts.evidence") == [
        (30, 10, "excluded_runs")
    ]


@pytest.mark.parametrize(
    "moved", [lambda body: body[1:] + body[:1], lambda body: body[:9] + body[10:]]
)
def test_a_tracked_log_with_no_ids_must_keep_its_order(moved):
    header, *body = lines()
    logged([header, *body], "truth: truth, choice: choice", "tracked: true")
    write("study/log.csv", "\n".join([header, *moved(body)]))
    for result in cli("run", "study"), cli("amend", "study", "--reason", "New."):
        assert (result.exit_code, "its rows have moved" in result.stderr) == (2, True)
    write("study/log.csv", "\n".join([header, *body]).replace("easy,a,a", "easy,b,a", 2))
    assert cli("amend", "study", "--reason", "Two were mislabelled.").exit_code == 0


ANSWERED = ["id,group,truth,choice,p"] + [
    f"{i},{'xy'[i >= 20]},{i % 2}," + (f"{i % 2},{0.2 + 0.6 * (i % 2)}" if i < 10 else ",")
    for i in range(100)
]
WITH_P = f"{FIELDS}, probability: p, attributes: group"


@pytest.mark.parametrize(
    "claim",
    [
        "metric: roc_auc, printed: 1.000",
        "metric: mean_confidence, printed: 0.80",
        "metric: top_k_accuracy, k: 1, printed: 100%",
        "metric: brier, where: {group: x}, printed: 0.08",
        "metric: roc_auc, above: {metric: accuracy}",
        "metric: selective_accuracy, min_confidence: 0, printed: 100%",
        "sql: SELECT avg(confidence) FROM decisions, printed: 0.80",
        "sql: 'SELECT avg((choice = truth)::INT) FROM decisions', printed: 1.000",
        "sql: 'SELECT count_if(choice = truth) / count(choice) FROM decisions', printed: 1.000",
        "sql: SELECT estimate FROM scores WHERE metric = 'brier', printed: 0.08",
        "sql: SELECT max(roc_auc) FROM label_scores, printed: 1.000",
    ],
)
def test_a_number_that_leaves_out_unanswered_rows_does_not_hold(claim):
    study = logged(ANSWERED, WITH_P, labels="[0, 1]")
    assert broken(audit_with(study, [f"{{id: c, {claim}}}"])) == {("claims", "holds")}


@pytest.mark.parametrize(
    ("select", "printed"),
    [
        ("avg(CASE WHEN choice = truth THEN 1 ELSE 0 END)", "0.10"),
        ("count_if(choice = '0') + count_if(choice = '1')", "10"),
        ("1 - count(choice) / count(*)", "0.90"),
        ("count_if(choice = truth) / count_if(choice IS NOT NULL)", "1.00"),
    ],
)
def test_sql_that_takes_no_answer_for_a_wrong_one_or_says_what_it_leaves_out_holds(select, printed):
    study = logged(ANSWERED, WITH_P, labels="[0, 1]")
    claim = f'{{id: c, sql: "SELECT {select} FROM decisions", printed: {printed}}}'
    assert audit_with(study, [claim]).passed


def test_it_holds_where_the_claim_or_the_protocol_says_so():
    study = logged(ANSWERED, WITH_P, labels="[0, 1]")
    assert audit_with(study, ["{id: c, metric: roc_auc, n: 10, printed: 1.000}"]).passed
    query = "SELECT estimate FROM scores WHERE metric = 'brier' AND n = 10"
    assert audit_with(study, [f"{{id: c, sql: {query}, printed: 0.08}}"]).passed
    assert rows(study, "SELECT n, missing FROM scores WHERE metric = 'brier'") == [(10, 90)]
    edit(study / "protocol.yaml", "kind: log", "kind: log, probabilities: {max_invalid_share: 0.9}")
    studylock.amend(study, "It seldom answers.")
    assert audit_with(study, ["{id: c, metric: roc_auc, printed: 1.000}"]).passed


def test_a_rule_does_not_pass_on_the_answered_rows():
    rule = "rules: {auc: {kind: threshold, metric: roc_auc, at_least: 0.9}}"
    logged(ANSWERED, WITH_P, labels="[0, 1]", more=rule)
    assert broken(studylock.audit("study")) == {("rules", "auc")}


@pytest.mark.parametrize("scale", [1, 100])
def test_ranking_metrics_use_the_logits(scale):
    random = np.random.default_rng(0)
    truth = np.repeat([1, 0, 0], [20, 10, 10])
    logit = scale * (np.repeat([55, 50, -50], [20, 10, 10]) + 3 * random.normal(size=40))
    analysis = (
        "analyses: {a: {kind: scores, status: diagnostic, metrics: [roc_auc, average_precision]}}"
    )
    logged(
        ["truth,z", *map("{},{}".format, truth, logit)],
        "truth: truth, logits: z",
        labels="[0, 1]",
        more=analysis,
    )
    assert estimate("roc_auc") == pytest.approx(roc_auc_score(truth, logit))
    assert estimate("average_precision") == pytest.approx(average_precision_score(truth, logit))
    right = (logit > 0) == truth
    assert estimate("confidence_auroc") == pytest.approx(roc_auc_score(right, abs(logit)))
    assert rows("study", "SELECT count(*) FROM curves") == [(40,)]


def test_so_do_they_with_more_labels():
    random = np.random.default_rng(1)
    truth = np.arange(90) % 3
    logits = random.normal(size=(90, 3)) + np.eye(3)[truth]
    gaps = logits[:, :, None] - np.where(np.eye(3), -np.inf, logits[:, None, :]).max(
        2, keepdims=True
    )
    written = [
        "truth,z",
        *(f'{t},"{z.tolist()}"' for t, z in zip(truth, 1e5 * logits, strict=True)),
    ]
    more = (
        """scoring: {variants: {top_2: {metric: top_k_accuracy, k: 2}, auc: {metric: roc_auc}}}"""
    )
    logged(written, "truth: truth, logits: z", labels="0..2", more=more)
    areas = [roc_auc_score(truth == label, gaps[:, label, 0]) for label in range(3)]
    assert estimate("auc") == pytest.approx(np.mean(areas))
    assert estimate("top_2") == pytest.approx((logits.argmin(1) != truth).mean())


@pytest.mark.parametrize("form", ["column", "list", "mapping", "npz"])
def test_float32_gives_what_a_csv_gives(form):
    p = np.float32([0.7, 0.3, 0.1, 0.9, 0.6, 0.8] * 5)
    both, truth = (
        np.float32([[0.3, 0.7], [0.7, 0.3], [0.9, 0.1], [0.1, 0.9], [0.4, 0.6], [0.2, 0.8]] * 5),
        (p > 0.5) * 1,
    )
    cells = {"column": p, "list": list(both), "mapping": [{"0": a, "1": b} for a, b in both]}
    Path("study").mkdir()
    if form == "npz":
        np.savez("study/log.npz", truth=truth, p=both)
    else:
        pd.DataFrame({"truth": truth, "p": cells[form]}).to_parquet("study/log.parquet")
    field, path = (
        "probability" if form == "column" else "probabilities",
        f"log.{'npz' if form == 'npz' else 'parquet'}",
    )
    more = "scoring: {variants: {kept: {metric: coverage, min_confidence: 0.7}}}"
    logged(None, f"truth: truth, {field}: p", labels="[0, 1]", path=path, more=more)
    assert estimate("kept") == pytest.approx(5 / 6)
    assert rows("study", "SELECT probabilities['1'] FROM decisions WHERE unit = '1'") == [(0.7,)]


def test_a_softmax_in_float32_is_valid_by_default():
    z = np.random.default_rng(0).normal(40, 1, (200, 10)).astype(np.float32)
    p = np.exp(z - np.log(np.exp(z).sum(1, keepdims=True)))
    assert abs(p.astype(float).sum(1) - 1).max() > 1e-6
    Path("study").mkdir()
    np.savez("study/log.npz", truth=np.arange(200) % 10, p=p)
    logged(None, "truth: truth, probabilities: p", labels="0..9", path="log.npz")
    assert studylock.audit("study").passed


def test_an_array_of_another_length_is_named_and_refused_as_a_field():
    truth = np.arange(20) % 2
    np.savez("log.npz", y_true=truth, y_pred=truth, id=np.arange(20), site=truth[:19])
    assert "'site' has 19 rows, and the other arrays 20" in "".join(
        studylock.init("study", from_log="log.npz")
    )
    edit("study/protocol.yaml", "truth: y_true", "truth: y_true\n      subject: site")
    with pytest.raises(studylock.InputError, match="'site' has 19 rows"):
        start()


@pytest.mark.parametrize(
    ("saved", "flag", "refused"), [("", 1, True), ("0", 1, True), ("0", 0, False), ("1", 1, False)]
)
def test_a_formula_that_was_never_worked_out_is_refused(saved, flag, refused):
    book = openpyxl.Workbook()
    for row in [["truth", "choice", "unused"], [0, 0, "=1+1"], [1, "=A3", 2], [1, 1, 3]]:
        book.active.append(row)
    book.save("plain.xlsx")
    Path("study").mkdir()
    with ZipFile("plain.xlsx") as plain, ZipFile("study/log.xlsx", "w") as edited:
        for name in plain.namelist():
            content = (
                plain.read(name).decode().replace('fullCalcOnLoad="1"', f'fullCalcOnLoad="{flag}"')
            )
            for empty in "<v />", "<v/>", "<v></v>":
                content = content.replace(f"<f>A3</f>{empty}", f"<f>A3</f><v>{saved}</v>")
            edited.writestr(name, content)
    if refused:
        with pytest.raises(
            studylock.InputError, match="row 3: 'choice' is a formula that was never"
        ):
            logged(None, "truth: truth, choice: choice", labels="[0, 1]", path="log.xlsx")
    else:
        logged(None, "truth: truth, choice: choice", labels="[0, 1]", path="log.xlsx")
        assert estimate("accuracy") == (2 + int(saved)) / 3


@pytest.mark.parametrize("keys", ["", "indexed: [choice]"])
@pytest.mark.parametrize("size", [25, 500])
def test_codes_shifted_by_one_fail_where_the_first_label_is_never_chosen(keys, size):
    truths = [2 + i % 4 if i % 25 else 1 for i in range(size)]
    if keys:  # positions counted from 1, where the last label is never chosen
        written = [f"{'abcde'[5 - t]},{min(6 - t, 4)}" for t in truths]
    else:
        written = [f"{t},{max(t - 1, 1)}" for t in truths]
    logged(
        ["truth,choice", *written],
        "truth: truth, choice: choice",
        keys,
        labels="[a, b, c, d, e]" if keys else "1..5",
    )
    assert broken(studylock.audit("study")) == {("evidence", "same_codes")}


def table(features=""):
    write(
        "study/t.csv",
        "\n".join(
            ["x,code,y", *(f"{i % 7 + 0.5},{10 * (i % 3)},{'abc'[i % 3]}" for i in range(30))]
        ),
    )
    dataset = f"kind: table, path: t.csv, labels: [a, b, c], fields: {{truth: y{features}}}, split: {{rule: stratified_k_fold, folds: 2}}"
    write(
        "study/protocol.yaml",
        f"format: 1\ntitle: t\ndatasets: {{d: {{{dataset}}}}}\nmodels: {{m: {{kind: sklearn, estimator: DecisionTreeClassifier}}}}",
    )
    return start()


@pytest.mark.parametrize("features", ["", ', features: "*"'])
def test_a_feature_that_is_the_label_by_another_name_is_refused(features):
    with pytest.raises(studylock.InputError, match="'code' goes with the labels one for one"):
        table(features)


def test_unless_features_names_it():
    assert table(", features: [x, code]")


def test_a_plan_that_came_after_its_log_says_so_wherever_its_status_shows():
    study = logged(lines(), FIELDS)
    assert audit_with(
        study, ["{id: c, metric: accuracy, status: confirmatory, printed: 0.80}"]
    ).passed
    studylock.audit(study, out="out")
    for view in "scores", "claims", "label_scores":
        assert rows(study, f"SELECT DISTINCT plan_after_log FROM {view}") == [(True,)]
    said = "confirmatory, but planned after the log existed"
    assert said in cli("explain", study, "c").stdout
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert (said in page, said in page_data("out/report.html")) == (True, True)
    assert json.loads(Path("out/values.json").read_text())["c"]["plan_after_log"]


def test_a_plan_that_came_first_does_not():
    write(
        "study/protocol.yaml",
        f"format: 1\ntitle: t\ndatasets: {{d: {{labels: [a, b]}}}}\nmodels: {{m: {{kind: log, path: log.csv, fields: {{{FIELDS}}}}}}}",
    )
    studylock.freeze("study")
    write("study/log.csv", "\n".join(lines()))
    studylock.run("study")
    assert rows("study", "SELECT DISTINCT plan_after_log FROM scores") == [(False,)]


@pytest.mark.parametrize(("errors", "previous"), [(24, 1), (6, 2)])
def test_a_rule_that_cannot_be_worked_out_was_not_met(errors, previous):
    def version(wrong):
        body = (f"{i},{'xy'[i % 2]},a,{'ab'[i < wrong]}" for i in range(60))
        return ["id,group,truth,choice", *body]

    rule = "rules: {r: {kind: threshold, metric: accuracy, minus: {version: previous}, by: group, at_least: -0.01}}"
    study = logged(version(12), f"{FIELDS}, attributes: group", "tracked: true", more=rule)
    write(study / "log.csv", "\n".join(version(errors)))
    studylock.run(study)
    write(study / "log.csv", "\n".join(version(errors + 1)))
    studylock.run(study)
    edit(study / "protocol.yaml", ", attributes: group", "")
    edit(study / "protocol.yaml", "by: group, at_least: -0.01", "at_least: -0.21")
    studylock.amend(study, "No groups, and a wider limit.")
    studylock.run(study)
    assert rows(study, "SELECT version FROM versions WHERE is_previous") == [(previous,)]


@pytest.mark.parametrize(
    ("header", "row", "field", "message"),
    [
        ("z_a,z_b,z_c", "{0},1,-2", "'z_{label}'", "the logit 'z_c', which is no label's"),
        ("z", '"{{""a"": {0}, ""b"": 1, ""c"": -2}}"', "z", "the logit 'c', which is no label's"),
        ("z", '"{{""a"": {0}, ""b"": 1, ""c"": -2}}"', "'z.{label}'", "the logit 'c'"),
        ("z", '"[{0}, 1, -2]"', "z", "3 logits in each row, for 2 labels"),
        ("z", "{0}.5", "z", "is never negative"),
        ("z", "0.{0}", "z", "as a probability does"),
        ("z", "-0.0{0}", "z", "as a log-probability does"),
    ],
)
def test_logits_that_a_softmax_would_hide_a_slip_in_are_refused(header, row, field, message):
    with pytest.raises(studylock.InputError, match=message):
        logged(
            [f"truth,{header}", *(f"a,{row.format(i)}" for i in range(20))],
            f"truth: truth, logits: {field}",
        )


def test_a_fold_that_is_not_listed_fails_until_a_count_says_that_it_is_meant():
    header, *body = lines()
    for fold in range(3):
        write(f"study/fold{fold}.csv", "\n".join([header, *body[fold::3]]))
    logged(None, FIELDS, path="fold0.csv")
    edit("study/protocol.yaml", "'fold0.csv'", "[fold0.csv, fold1.csv]")
    studylock.amend("study", "Two folds.")
    studylock.run("study")
    assert ("evidence", "every_part") in broken(studylock.audit("study"))
    edit("study/protocol.yaml", "labels: [a, b]", "labels: [a, b], expected_units: 40")
    studylock.amend("study", "The third was for tuning.")
    assert studylock.audit("study").passed


def test_an_excluded_run_must_be_there():
    write("study/seed0.csv", "\n".join(lines()))
    logged(None, FIELDS, "runs: [0], excluded_runs: {7: It diverged}", path="seed{run}.csv")
    assert broken(studylock.audit("study")) == {("evidence", "excluded_runs")}


def test_a_path_that_names_one_seed_gets_a_note_of_the_others():
    write("study/seed1.csv", "\n".join(lines()))
    logged(lines(), FIELDS, path="seed0.csv")
    assert "not these beside it: seed1.csv" in str(studylock.audit("study").findings)
