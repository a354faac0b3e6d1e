"""A change that makes a comparison easier to pass is post hoc, or needs a revision."""

import pytest
from samples import (
    audit_with,
    broken,
    cli,
    edit,
    git,
    rows,
    small_study,
    write,
)
from seeded import TESTED, judged

import studylock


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


def test_dropping_a_seed_needs_a_revision_and_run_names_one_that_is_not_listed(repeated):
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    edit(repeated / "protocol.yaml", "0..2", "0..1")
    studylock.amend(repeated, "A bad seed.")
    assert "`runs` or `excluded_runs`: old/seed2.csv" in cli("run", repeated).stderr
    edit(repeated / "protocol.yaml", "0..1", "0..1, excluded_runs: {2: It diverged.}")
    studylock.amend(repeated, "With its reason.")
    studylock.run(repeated)
    assert broken(studylock.audit(repeated, against="HEAD")) == {("history", "rules_kept")}


@pytest.mark.parametrize(
    ("after", "holds"), [("< 0.01", True), ("< 0.1", False), ("≤ 0.05", False)]
)
def test_a_looser_bound_needs_a_revision(repeated, after, holds):
    judged(repeated, f"{TESTED}, test: permutation, of: brier, run: 0, printed: < 0.05")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    edit(repeated / "claims.yaml", "< 0.05", after)
    assert studylock.audit(repeated, against="HEAD").passed == holds


@pytest.mark.parametrize(("old", "new"), [(", [x, z]", ""), ("seed: 1", "seed: 2")])
def test_easing_a_rule_on_a_p_value_needs_a_revision(old, new):
    assert broken(amended(family_study(), old, new)) == {("history", "rules_kept")}


def test_an_adjusted_p_value_is_as_late_as_any_of_its_family():
    study = family_study()
    amended(study, (study / "z.csv", "b,a", "b,b"), None)
    claim = "{id: p, model: x, minus: {model: y}, metric: p_value, test: permutation, adjusted: true, printed: '> 0.1'}"
    assert audit_with(study, [claim]).outcomes[0].status == "post_hoc"
