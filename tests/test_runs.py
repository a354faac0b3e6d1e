"""Runs, slices and comparisons, from a protocol to its verdicts."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import (
    audit_with,
    broken,
    cli,
    edit,
    git,
    repeated_frame,
    repeated_study,
    rows,
    small_study,
    start,
    table_study,
    verdicts,
    write,
)
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import studylock

FRAME = repeated_frame().assign(right=lambda f: f.truth == f.choice)
NEW, OLD = (FRAME[FRAME.model == each] for each in ("new", "old"))
OURS, THEIRS = (each.groupby("seed").right.mean() for each in (NEW, OLD))
GERMAN, FIRST = NEW[NEW.language == "de"], NEW[NEW.seed == 0]
SURE = FIRST[(FIRST.p >= 0.8) | (FIRST.p <= 0.2)]
WILSON = proportion_confint(FIRST.right.sum(), 60, method="wilson")
AGAINST = "metric: accuracy, minus: {model: old}"
TESTED = "metric: p_value, minus: {model: old}"


def p_value(language):
    first, second = (f[(f.seed == 0) & f.language.isin(language)].right for f in (NEW, OLD))
    return mcnemar(sk.confusion_matrix(first, second, labels=[True, False])).pvalue


def judged(study, *claims):
    return audit_with(study, [f"{{id: c{i}, model: new, {each}}}" for i, each in enumerate(claims)])


def test_what_can_be_claimed(repeated):
    audit = judged(
        repeated,
        f"metric: accuracy, n: 60, printed: {OURS.mean():.4f} ± {OURS.std():.4f}",
        f"metric: accuracy, percent: true, spread: se, printed: {100 * OURS.mean():.1f} +/- {100 * OURS.sem():.2f}",
        f"metric: accuracy, spread: population_sd, printed: {OURS.std(ddof=0):.4f}",
        f"metric: accuracy, run: 2, printed: {OURS[2]:.4f}",
        f"metric: errors, printed: {(~NEW.right).sum() / 3:.2f}",
        f"metric: accuracy, where: {{language: DE}}, n: 20, printed: {GERMAN.right.mean():.4f}",
        "metric: decisions, where: {language: [de, sw]}, printed: 40",
        f"metric: accuracy, where: {{language: de}}, minus: {{where: {{language: [en, sw]}}}}, printed: {GERMAN.right.mean() - NEW[NEW.language != 'de'].right.mean():.4f}",
        f"{AGAINST}, printed: {OURS.mean() - THEIRS.mean():.4f} ± {(OURS - THEIRS).std():.4f}",
        f"{AGAINST}, relative: true, printed: {OURS.mean() / THEIRS.mean() - 1:.2%}",
        f"metric: errors, over: {{model: old}}, printed: {(1 - OURS.mean()) / (1 - THEIRS.mean()):.3f}x",
        f"metric: errors_corrected, minus: {{model: old}}, printed: {(NEW.right.values & ~OLD.right.values).sum() / 3:.2f}",
        f"metric: agreement, printed: {(NEW.groupby('id').choice.nunique() == 1).sum()}/60",
        "metric: runs, printed: 3",
        f"metric: selective_accuracy, min_confidence: 0.8, run: 0, printed: {SURE.right.sum()}/{len(SURE)}",
        f"metric: recall, label: 1, run: 0, printed: {FIRST[FIRST.truth == 1].right.sum()}/30",
        f"metric: accuracy, run: 0, interval: wilson, printed: '{OURS[0]:.4f} [{WILSON[0]:.4f}, {WILSON[1]:.4f}]'",
        f"{TESTED}, test: mcnemar, run: 0, printed: {p_value(['de', 'en', 'sw']):.4f}",
        f"{TESTED}, test: permutation, of: roc_auc, printed: < 0.01",
        f"{TESTED}, test: delong, run: 1, printed: ≤ 0.2",
    )
    assert audit.passed, audit.findings
    assert set(verdicts(audit).values()) == {"reproduced"}
    assert studylock.audit(repeated, out="out").passed


REFUSED = {
    f"{TESTED}, test: mcnemar, printed: < 0.5": "use `test: permutation`",
    f"{TESTED}, test: delong, printed: < 0.5": "pick a `run`",
    f"{TESTED}, test: mcnemar, of: macro_f1, run: 0, printed: < 0.5": "mcnemar is for accuracy",
    f"{TESTED}, test: mcnemar, run: 0, adjusted: true, printed: < 0.5": "needs a `differences`",
    f"{TESTED}, test: permutation, printed: < 0.00001": "differs",
    f"metric: accuracy, printed: {OURS.mean():.3f} ± {OURS.std(ddof=0):.3f}": "differs",
    "metric: accuracy, run: 0, printed: 0.8 ± 0.1": "a spread is over several runs",
    "metric: accuracy, run: 7, printed: 0.8": "has no run '7'",
    "metric: accuracy, printed: 50/60": "pick a `run`",
    "metric: accuracy, interval: wilson, printed: '0.8 [0.7, 0.9]'": "assumes one run",
    "metric: macro_f1, run: 0, interval: wilson, printed: '0.8 [0.7, 0.9]'": "a count out of n",
    "metric: ece, printed: '0.1 [0.0, 0.2]'": "has no interval",
    "metric: decisions, where: {language: [de, fr]}, printed: 20": "has 'fr' as its language",
    "metric: accuracy, where: {langauge: de}, printed: 0.8": "did you mean 'language'",
    "metric: accuracy, printed: < 50": "could never fail",
    f"{TESTED}, test: permutation, across: mean, printed: < 0.5": "is no p-value",
    "metric: top_k_accuracy, printed: 0.8": "needs `k`",
    "metric: accuracy, k: 1, printed: 0.8": "takes no `k`",
    f"{AGAINST}, relative: true, printed: 17 points": "not measured in points",
    f"{AGAINST}, printed: 0.1x": "not measured in ×",
    "metric: errors, percent: true, printed: 1000": "not measured in %",
    f"metric: accuracy, where: {{language: de}}, status: diagnostic, printed: {GERMAN.right.mean():.2f}": "post_hoc",
}


def test_what_cannot_be_claimed(repeated):
    audit = judged(repeated, *REFUSED)
    said = {
        f.place.line: " ".join(f.rows)
        for f in audit.findings
        if f.status == "fail" and f.rule != "arithmetic"
    }
    assert [
        words for line, words in enumerate(REFUSED.values(), 2) if words not in said[line]
    ] == []


def test_a_mean_of_claims_is_of_their_recomputed_values(repeated):
    mean = (OURS + THEIRS) / 2
    parts = [f"{{id: {m}, model: {m}, metric: accuracy, printed: '> 0.5'}}" for m in ("new", "old")]
    claim = f"{{id: both, mean_of: [new, old], printed: {mean.mean():.4f} ± {mean.std():.4f}}}"
    assert audit_with(repeated, [*parts, claim]).passed
    assert not audit_with(
        repeated, [*parts, "{id: both, mean_of: [new, old], printed: 0.99}"]
    ).passed
    with pytest.raises(studylock.InputError, match="'both' is not one"):
        audit_with(repeated, [*parts, "{id: both, mean_of: [new, both], printed: 0.9}"])


def test_the_views_count_each_unit_once(repeated):
    own = "model = 'new' AND metric = 'accuracy' AND scope = 'benchmark'"
    [found] = rows(repeated, f"SELECT estimate, sd, n FROM scores WHERE {own}")
    assert found == pytest.approx((OURS.mean(), OURS.std(), 60))
    by_run = dict(rows(repeated, f"SELECT run::INT, estimate FROM run_scores WHERE {own}"))
    assert by_run == pytest.approx(OURS.to_dict())
    expected = pytest.approx(NEW.groupby("language").right.mean().to_dict())
    assert dict(rows(repeated, f"SELECT value, estimate FROM slice_scores WHERE {own}")) == expected
    query = "SELECT attributes['language'], avg(correct::INT) FROM decisions WHERE model = 'new' GROUP BY 1"
    assert dict(rows(repeated, query)) == expected
    for view, column in ("confusions", "n"), ("label_scores", "support"), ("reliability", "n"):
        [(total,)] = rows(repeated, f"SELECT sum({column}) FROM {view} WHERE model = 'new'")
        assert total == pytest.approx(60)
    assert rows(repeated, "SELECT count(*) FROM units") == [(60,)]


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


def test_dropping_a_pair_to_ease_the_correction_is_post_hoc():
    analysis = "{g: {kind: differences, status: confirmatory, test: mcnemar, correction: holm, pairs: [[m, n], [m, m2]]}}"
    models = ", ".join(
        f"{name}: {{kind: log, path: log.csv, fields: {{truth: truth, choice: {name[0]}}}}}"
        for name in ("m", "n", "m2")
    )
    study = small_study(
        {"truth": "abab", "m": "abab", "n": "aaab"}, analyses=analysis, models=f"{{{models}}}"
    )
    edit(study / "protocol.yaml", ", [m, m2]", "")
    studylock.amend(study, "Fewer tests.")
    assert rows(study, "SELECT DISTINCT status FROM differences WHERE test NOTNULL") == [
        ("post_hoc",)
    ]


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
    assert message in cli("freeze", repeated_study(Path("study"), terms)).stderr


def test_mcnemar_refuses_subjects_and_a_textbook_interval_is_doubted():
    study = small_study(
        {"truth": "ab" * 10, "m": "ab" * 10, "n": "aa" * 10, "subject": "stuvw" * 4}
    )
    low = proportion_confint(20, 20, method="wilson")[0]
    audit = audit_with(
        study,
        [
            "{id: p, model: m, minus: {model: n}, metric: p_value, test: mcnemar, printed: < 0.05}",
            f"{{id: w, model: m, metric: accuracy, interval: wilson, printed: '1.00 [{low:.2f}, 1.00]'}}",
        ],
    )
    assert "has subjects; use `test: permutation`" in audit.outcomes[0].unmapped
    assert (audit.outcomes[1].verdict, "as independent" in audit.outcomes[1].detail) == (
        "reproduced",
        True,
    )


def test_average_precision_asks_which_label_is_positive():
    study = small_study({"truth": "abab", "m": "abab", "probability": [0.1, 0.9, 0.4, 0.6]})
    claims = [
        "{id: a, metric: average_precision, printed: 1.0}",
        "{id: b, metric: average_precision, label: a, printed: 1.0}",
    ]
    first, second = audit_with(study, claims).outcomes
    assert ("the positive `label`" in first.unmapped, second.verdict) == (True, "reproduced")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: None, "new/seed1.csv does not exist"),
        (lambda f: f[1:], "new/seed1.csv: run 1 lacks 1 of the units of run 0, such as '0'"),
        (lambda f: f.assign(id=f.id + 1), "new/seed1.csv:61: run 1 has the unit '60'"),
        (lambda f: f.assign(truth=1), "new/seed1.csv:2: the unit '0' has another truth in run 1"),
        (
            lambda f: f.assign(language="de"),
            "new/seed1.csv:22: the unit '20' has another 'language'",
        ),
        (lambda f: f.drop(columns="p"), "new/seed1.csv has no field 'p'"),
        (lambda f: pd.concat([f, f[:1]]), "new/seed1.csv:62: the unit '0' is here a second time"),
    ],
)
def test_a_run_that_does_not_fit_is_named(change, message):
    path = repeated_study(Path("study")) / "new/seed1.csv"
    frame = change(pd.read_csv(path))
    path.unlink() if frame is None else frame.to_csv(path, index=False)
    studylock.freeze("study")
    result = cli("run", "study")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not Path("study/evidence").exists()


def test_a_copied_run_fails_unless_the_protocol_owns_up_to_it():
    study = repeated_study(Path("study"))
    pd.read_csv(study / "new/seed0.csv")[::-1].to_csv(study / "new/seed2.csv", index=False)
    start()
    audit = studylock.audit(study)
    assert (broken(audit), "the runs 0, 2" in str(audit.findings)) == (
        {("evidence", "own_runs")},
        True,
    )
    edit(study / "protocol.yaml", "new: {kind: log,", "new: {kind: log, as_written: true,")
    studylock.amend(study, "It is deterministic.")
    assert studylock.audit(study).passed


def test_dropping_a_seed_needs_a_revision_and_run_names_one_that_is_not_listed(repeated):
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    edit(repeated / "protocol.yaml", "0..2", "0..1")
    studylock.amend(repeated, "A bad seed.")
    assert "not among the `runs`: old/seed2.csv" in cli("run", repeated).stderr
    assert broken(studylock.audit(repeated, against="HEAD")) == {("history", "rules_kept")}


def test_runs_in_a_column_give_the_same_scores_and_a_baseline_may_have_none(repeated):
    query = "SELECT estimate, low, sd FROM scores WHERE model = 'new' AND metric = 'roc_auc' OR model = 'new' AND metric = 'macro_f1' ORDER BY ALL"
    write("other/log.csv", FRAME.sample(frac=1, random_state=0).to_csv(index=False))
    fields = "unit: id, truth: truth, choice: choice, probability: p"
    write(
        "other/protocol.yaml",
        f"""
        format: 1
        title: One file
        datasets: {{d: {{labels: [0, 1]}}}}
        models:
          new: {{kind: log, path: log.csv, where: {{model: new}}, runs: [2, 0, 1], fields: {{{fields}, run: seed}}}}
          old: {{kind: log, path: log.csv, where: {{model: old, seed: 0}}, fields: {{{fields}}}}}
        analyses:
          g: {{kind: differences, status: confirmatory, pairs: [[old, new]], test: permutation}}
          o: {{kind: overlap, status: diagnostic, reference: old}}
        """,
    )
    start("other")
    assert np.allclose(rows("other", query), rows(repeated, query))
    [found] = rows("other", "SELECT estimate, sd, n FROM differences WHERE metric = 'accuracy'")
    assert found == pytest.approx((THEIRS[0] - OURS.mean(), OURS.std(), 60))
    assert studylock.audit("other", out="out").passed
    edit("other/protocol.yaml", "[2, 0, 1]", "[0, 1]")
    studylock.amend("other", "One fewer.")
    assert "the run '2' is not among the model's `runs`" in cli("run", "other").stderr


def test_a_learners_seeds_are_runs_of_scikit_learns_stratified_folds():
    study = table_study(Path("study"))
    frame = pd.read_csv(study / "features.csv").assign(
        site=lambda f: np.where(f.person > 9, "north", "south")
    )
    frame.drop(columns="person").to_csv(study / "features.csv", index=False)
    write(
        study / "protocol.yaml",
        """
        format: 1
        title: Seeds, simulated
        datasets:
          data:
            kind: table
            path: features.csv
            labels: [billing, other, outage]
            fields: {unit: id, truth: label, attributes: site}
            split: {rule: stratified_k_fold, folds: 3}
        models:
          lr: {kind: sklearn, estimator: LogisticRegression, seed: 1..2}
          rf: {kind: sklearn, estimator: RandomForestClassifier, parameters: {n_estimators: 3}, seed: [1, 2]}
        analyses:
          mixed: {kind: fusion, status: diagnostic, base: lr, other: rf, steps: 2}
        """,
    )
    start()
    for seed in 1, 2:
        folds = StratifiedKFold(3, shuffle=True, random_state=seed)
        theirs = cross_val_predict(
            LogisticRegression(), frame[["f1", "f2", "f3"]], frame.label, cv=folds
        )
        ours = rows(
            study,
            f"SELECT choice FROM decisions WHERE model = 'lr' AND run = '{seed}' ORDER BY unit",
        )
        assert [each for (each,) in ours] == list(theirs)
    assert studylock.audit(study, out="out").passed
    assert studylock.verify(study, folds=1, jobs=1).passed
    assert rows(study, "SELECT DISTINCT value, n FROM slice_scores ORDER BY 1") == [
        ("north", 60),
        ("south", 60),
    ]
    ends = "SELECT estimate FROM fusion WHERE metric = 'accuracy' AND weight = 0"
    assert rows(study, ends) == rows(
        study,
        "SELECT estimate FROM scores WHERE model = 'lr' AND metric = 'accuracy' AND scope = 'benchmark'",
    )


def test_stratified_folds_keep_a_subject_whole():
    study = table_study(Path("study"))
    edit(
        study / "protocol.yaml",
        "benchmark: {per_label: 20}",
        "split: {rule: stratified_k_fold, folds: 2}",
    )
    start()
    assert studylock.audit(study).passed
    assert rows(study, "SELECT count(DISTINCT (subject, fold)) FROM decisions") == [(4,)]


def test_a_study_with_neither_sees_neither(log):
    studylock.audit(log, out="out")
    said = studylock.init("drafted", from_log=log / "logs/router.jsonl")
    texts = [
        *said,
        *(Path(each).read_text("utf-8") for each in ("out/report.md", "drafted/protocol.yaml")),
    ]
    assert [
        w for w in ("runs", "Run", "slice", "Slice", "attribute", "±") if w in " ".join(texts)
    ] == []
    assert "sd" not in json.loads(Path("out/values.json").read_text())["accuracy"]


def test_an_attributes_values_stay_out_of_a_report_that_does_not_ask_for_them(repeated):
    studylock.audit(repeated, out="out")
    assert not any(
        '"sw"' in each.read_text() or "is sw" in each.read_text()
        for each in Path("out").glob("report.*")
    )


def test_a_manuscript_is_held_to_a_spread_a_bound_and_a_bare_percentage(repeated):
    cell = f"{100 * OURS.mean():.1f} ± {100 * OURS.std():.1f}"
    text = "% studylock: begin\nIt gets $" + cell.replace("±", r"\pm") + "$ of them ($p < 0.05$).\n"
    claims = [
        f"{{id: a, model: new, metric: accuracy, percent: true, printed: {cell}, anchor: {{file: p.tex, text: 'gets {{}} of'}}}}",
        f"{{id: p, model: new, {TESTED}, test: permutation, printed: < 0.05, anchor: {{file: p.tex, text: '(p {{}})'}}}}",
    ]
    for old, new in (
        ("", ""),
        ("<", ">"),
        ("<", r"\leq"),
        ("0.05", "0.01"),
        ("$ of", "1$ of"),
        (r"\pm", "-"),
    ):
        write(repeated / "p.tex", text.replace(old, new))
        assert audit_with(repeated, claims).passed == (old == new), new


@pytest.mark.parametrize(
    ("after", "holds"), [("< 0.01", True), ("< 0.1", False), ("≤ 0.05", False)]
)
def test_a_looser_bound_needs_a_revision(repeated, after, holds):
    judged(repeated, f"{TESTED}, test: permutation, of: brier, printed: < 0.05")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    edit(repeated / "claims.yaml", "< 0.05", after)
    assert studylock.audit(repeated, against="HEAD").passed == holds


def test_diff_sets_run_beside_run(repeated):
    assert studylock.diff(repeated, shutil.copytree(repeated, "other")).decisions == []


def test_a_folder_is_drafted_by_its_paths():
    for (model, seed), frame in FRAME.groupby(["model", "seed"]):
        for dataset, part in ("news", frame[:40]), ("chat", frame[40:]):
            own = part[["id", "truth", "choice"]]
            write(f"results/{dataset}_{model}/seed_{seed + 41}/test.csv", own.to_csv(index=False))
            write(f"results/{dataset}_{model}/seed_{seed + 41}/config.json", '{"lr": 0.1}')
    Path("results/chat_new/seed_42/test.csv").rename("aside.csv")
    said = studylock.init("study", from_log="results")
    text = Path("study/protocol.yaml").read_text()
    assert 'path: "logs/results/{dataset}_new/seed_{run}/test.csv"\n    runs: 41..43' in text
    assert ("pairs: [[new, old]]" in text, "config.json" in said[-1]) == (True, True)
    studylock.freeze("study")
    assert "chat_new/seed_42/test.csv does not exist" in cli("run", "study").stderr
    write("study/logs/results/chat_new/seed_42/test.csv", Path("aside.csv").read_text())
    studylock.run("study")
    assert rows("study", "SELECT dataset, n FROM differences WHERE metric = 'accuracy'") == [
        ("chat", 20),
        ("news", 40),
    ]


def test_a_folder_of_folds_is_read_as_one_and_epochs_are_asked_about():
    for (seed, language), frame in NEW.groupby(["seed", "language"]):
        name = f"study/out/epoch{seed}/fold{['de', 'en', 'sw'].index(language)}.csv"
        write(name, frame[["id", "truth", "choice"]].to_csv(index=False))
    assert "FILL_IN runs: Are 0, 1, 2 repetitions" in " ".join(
        studylock.init("study", from_log="study/out")
    )
    edit("study/protocol.yaml", "FILL_IN", "[2]")
    start()
    query = "SELECT estimate, n FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    assert (rows("study", query), Path("study/logs").exists()) == ([(OURS[2], 60)], False)


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda f: f.assign(choice=f.choice + 1), "same_codes"),
        (lambda f: f.assign(p=1 - f.p), "follows_choices"),
    ],
)
def test_one_misread_run_among_good_ones_fails(change, rule):
    path = repeated_study(Path("study")) / "new/seed1.csv"
    change(pd.read_csv(path)).to_csv(path, index=False)
    start()
    found = [each for each in studylock.audit("study").findings if each.rule == rule]
    assert ["run 1" in str(each) for each in found] == [True]


def amended(study, old, new):
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    edit(*old) if new is None else edit(study / "protocol.yaml", old, new)
    studylock.amend(study, "Changed.")
    studylock.run(study)
    return studylock.audit(study, against="HEAD")


def family_study():
    models = ", ".join(
        f"{m}: {{kind: log, path: {m}.csv, fields: {{truth: t, choice: c, attributes: s}}}}"
        for m in "xyz"
    )
    for name, choices in zip("xyz", ["abababab", "aaababab", "aaaaabab"], strict=True):
        write(
            f"study/{name}.csv",
            "t,c,s\n"
            + "".join(
                f"{t},{c},{s}\n" for t, c, s in zip("ab" * 4, choices, "FFFFFFMM", strict=True)
            ),
        )
    rule = "kind: threshold, model: x, minus: {model: y}"
    return small_study(
        {"truth": "ab"},
        models=f"{{{models}}}",
        analyses="{g: {kind: differences, status: confirmatory, test: permutation, correction: holm, pairs: [[x, y], [x, z]]}}",
        rules=f"{{p: {{{rule}, metric: p_value, test: permutation, adjusted: true, at_least: 0.1}}, s: {{{rule}, metric: accuracy, by: s, at_least: 0}}}}",
        scoring="{bootstrap: {seed: 1}}",
    )


@pytest.mark.parametrize(("old", "new"), [(", [x, z]", ""), ("seed: 1", "seed: 2")])
def test_easing_a_rule_on_a_p_value_needs_a_revision(old, new):
    assert broken(amended(family_study(), old, new)) == {("history", "rules_kept")}


def test_moving_units_between_slices_needs_a_revision():
    study = family_study()
    assert ("history", "rules_kept") in broken(amended(study, (study / "x.csv", "M", "F"), None))


def test_an_adjusted_p_value_is_as_late_as_any_of_its_family():
    study = family_study()
    amended(study, (study / "z.csv", "b,a", "b,b"), None)
    claim = "{id: p, model: x, minus: {model: y}, metric: p_value, test: permutation, adjusted: true, printed: '> 0.1'}"
    assert audit_with(study, [claim]).outcomes[0].status == "post_hoc"


def test_a_mean_that_lost_a_condition_is_post_hoc_and_so_is_a_slice_in_sql():
    study = small_study({"truth": "abab", "m": "abab", "n": "aaab", "attributes": "FFMM"})
    sliced = "{id: s, sql: \"SELECT count(*) FROM units WHERE attributes['attributes'] = 'F'\", printed: 2}"
    mean = "{id: a, metric: accuracy, across: mean, printed: '> 0.5'}"
    assert [each.status for each in audit_with(study, [sliced, mean]).outcomes] == [
        "post_hoc",
        "confirmatory",
    ]
    text = (study / "protocol.yaml").read_text()
    write(study / "protocol.yaml", text[: text.index(", n: {kind")] + "}\n")
    studylock.amend(study, "Without the worst.")
    assert audit_with(study, [mean]).outcomes[0].status == "post_hoc"


def test_n_shows_a_gap_in_any_run():
    columns = {"truth": "abab", "m": "abab", "run": "1122", "latency_s": [1, 1, 1, ""]}
    model = "{m: {kind: log, path: log.csv, runs: 1..2, fields: {truth: truth, choice: m, run: run, latency_s: latency_s}}}"
    audit = audit_with(
        small_study(columns, models=model), ["{id: a, metric: latency_median, n: 2, printed: 1.0}"]
    )
    assert (audit.passed, "1 of 4 in " in str(audit.findings)) == (False, True)


def test_a_folder_pools_only_whole_sets_of_folds():
    own = FIRST[["truth", "choice"]]
    for fold in range(3):
        write(f"r/oof_fold{fold}.csv", own[fold::3].to_csv(index=False))
    write("r/oof.csv", own.to_csv(index=False))
    assert "3 files that are read as one" in " ".join(studylock.init("study", from_log="r"))
    start()
    assert {n for (n,) in rows("study", "SELECT n FROM scores WHERE metric = 'accuracy'")} == {60}
    write("r/oof_fold2.csv", own[2::3].assign(split="train").to_csv(index=False))
    assert "has no column 'split'" in cli("init", "other", "--from-log", "r").stderr
    Path("r/oof_fold1.csv").unlink()
    assert "none numbered 1" in cli("init", "other", "--from-log", "r").stderr
