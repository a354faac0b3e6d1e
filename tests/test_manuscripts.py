import json
from pathlib import Path

import pytest
from samples import append, edit, write

import studylock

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
            header: Support {"&" if request.param.endswith("tex") else "|"} Recall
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
        ("Support", "Precision", "anchored", 8),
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
        ("a.md", "<!-- studylock: end --> \n0.99", None, {"covered"}),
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


@pytest.mark.parametrize(("text", "rules"), [("80 pp", set()), ("80%", {"anchored"})])
def test_points_are_not_percent(log, text, rules):
    write(log / "a.md", f"It gains {text}.")
    anchor = {"file": "a.md", "text": "gains {}"}
    claim = {"id": "a", "metric": "accuracy", "printed": "80 points", "anchor": anchor}
    write(log / "claims.yaml", json.dumps({"claims": [claim]}))
    assert {rule for rule, _, _ in failures(log)} == rules


def test_the_header_of_another_table_does_not_count(log, manuscript):
    edit(manuscript, "Support", "Precision")
    other = {".md": "| Support | Recall |\n", ".tex": "Support & Recall \\end{tabular}"}
    manuscript.write_text(f"{other[manuscript.suffix]}\n{manuscript.read_text()}")
    assert {rule for rule, _, _ in failures(log)} == {"anchored"}
