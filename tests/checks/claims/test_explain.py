import json

import pytest
from samples import cli, refusal, rows, start, write

import studylock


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
        for word in ("formula", "conventions", "version 1", "hash", "SELECT", "The first of")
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
    assert "did you mean 'a'" in refusal("explain", table, "aa")


def test_a_variant_that_takes_a_label_is_no_other_number_for_accuracy(log):
    with (log / "protocol.yaml").open("a") as file:
        file.write("scoring: {variants: {top_f1: {metric: f1, choice: argmax}}}\n")
    studylock.amend(log, "A variant.")
    (log / "claims.yaml").write_text("claims: [{id: a, metric: accuracy, printed: 0.123}]")
    result = cli("explain", log, "a")
    assert (result.exit_code, "None of the usual alternatives" in result.stdout) == (0, True)


def test_what_only_rounds_to_an_exact_number_is_no_alternative(log):
    claims = "{id: a, metric: accuracy, printed: one}, {id: b, metric: ece, printed: zero}"
    write(log / "claims.yaml", f"claims: [{claims}]")
    assert studylock.explain(log, "a").alternatives == []
    zeros = rows(log, "SELECT metric FROM scores WHERE estimate = 0")
    found = studylock.explain(log, "b").alternatives
    assert "another number: unanswered of tickets/router/native" in found
    assert set(found) <= {f"another number: {name} of tickets/router/native" for (name,) in zeros}
