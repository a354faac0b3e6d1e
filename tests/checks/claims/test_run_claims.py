"""Claims on runs, slices and comparisons."""

import pytest
from samples import (
    audit_with,
    small_study,
    verdicts,
    write,
)
from seeded import AGAINST, FIRST, GERMAN, NEW, OLD, OURS, TESTED, THEIRS, judged, p_value
from statsmodels.stats.proportion import proportion_confint

import studylock

SURE = FIRST[(FIRST.p >= 0.8) | (FIRST.p <= 0.2)]
WILSON = proportion_confint(FIRST.right.sum(), 60, method="wilson")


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
        f"{TESTED}, test: permutation, of: roc_auc, printed: < 0.05",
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


def test_n_shows_a_gap_in_any_run():
    columns = {"truth": "abab", "m": "abab", "run": "1122", "latency_s": [1, 1, 1, ""]}
    model = "{m: {kind: log, path: log.csv, runs: 1..2, fields: {truth: truth, choice: m, run: run, latency_s: latency_s}}}"
    audit = audit_with(
        small_study(columns, models=model), ["{id: a, metric: latency_median, n: 2, printed: 1.0}"]
    )
    assert (audit.passed, "1 of 4 in " in str(audit.findings)) == (False, True)
