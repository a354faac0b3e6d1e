import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from samples import CASES, MARKERS, append, edit, git, log_study, start, write

import studylock
from studylock.checks.manuscripts import anchors
from studylock.specs.printed import FORMS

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
    assert {rule for rule, _, _ in failures(log)} == {"anchored", "covered", "readable"}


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
        ("a.tex", r"\unknown{red}{42}", None, {"covered", "readable"}),
        ("a.tex", r"\begin{center}{\bf 77.7}", None, {"covered"}),
        ("a.tex", r"\url{a%20b} 77.7", None, {"covered"}),
        ("a.tex", r"See \input{table}", None, {"readable"}),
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
    write(log / name, f"{MARKERS[name[2:]].format('begin')}\n{text}\n")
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
    other = {
        ".md": "| Support | Recall |\n|-|-|\n",
        ".tex": "\\begin{tabular}{ll} Support & Recall \\end{tabular}",
    }
    manuscript.write_text(f"{other[manuscript.suffix]}\n{manuscript.read_text()}")
    assert {rule for rule, _, _ in failures(log)} == {"anchored"}


@pytest.fixture(scope="session")
def two_models(tmp_path_factory):
    """Of 60 units, `old` gets 50 right and `new` 47."""
    study = tmp_path_factory.mktemp("two") / "study"
    lines = [f"{i},{i % 2},{(i + (i >= 50)) % 2},{(i + (i >= 47)) % 2}\n" for i in range(60)]
    log = write(study.parent / "log.csv", "id,truth,old_pred,new_pred\n" + "".join(lines))
    studylock.init(study, from_log=log)
    start(study)
    return study


@pytest.mark.parametrize(
    "case",
    [json.loads(line) for line in (CASES / "manuscripts.jsonl").read_text().splitlines()],
    ids=lambda case: case["name"],
)
def test_a_case_passes_exactly_when_its_numbers_are_right(case, two_models):
    study, name = shutil.copytree(two_models, Path("study")), f"paper.{case['syntax']}"
    begin, end = (MARKERS[case["syntax"]].format(each) for each in ("begin", "end"))
    write(study / name, "\n".join([case.get("before", ""), begin, case["text"], end]))
    for other, text in case.get("files", {}).items():
        write(study / other, text)
    claim = {"id": "a", **case["claim"], "anchor": {"file": name, "text": case["anchor"]}}
    listed = [{"path": name}] * case.get("listed", True)
    write(study / "claims.yaml", json.dumps({"claims": [claim], "manuscripts": listed}))
    assert studylock.audit(study).exit_code == (0 if case["passes"] else 1)


def claim_in(study, file, printed="80.0%", listed=None):
    claim = {"id": "a", "metric": "accuracy", "printed": printed}
    claim["anchor"] = {"file": file, "text": "gets {}"}
    manuscripts = [{"path": listed or file}]
    write(study / "claims.yaml", json.dumps({"claims": [claim], "manuscripts": manuscripts}))


@pytest.mark.parametrize("listed", ["paper.tex", "parts/results.tex"])
@pytest.mark.parametrize("anchored", ["paper.tex", "parts/results.tex"])
def test_an_included_file_is_read_with_its_documents_macros(log, listed, anchored):
    write(log / "mine.sty", r"\def\section{\@startsection{2}}\newcommand\best[1]{\textbf{#1}\%}")
    write(log / "parts/results.tex", "\\section{Results}\nIt gets \\best{80.0}.\n")
    write(
        log / "paper.tex",
        r"""
        \documentclass{article}\usepackage{amsmath,mine}
        \begin{document}
        % studylock: begin
        \input{parts/results}
        \end{document} It gets 99.9\%.
        """,
    )
    claim_in(log, anchored, listed=listed)
    assert failures(log) == set()
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    assert studylock.audit(log, against="HEAD").passed
    edit(log / "parts/results.tex", "80.0", "90.0")
    assert failures(log) == {("anchored", "results.tex", 2)}


def test_an_input_cannot_leave_the_root(log):
    write("secret.tex", "12345")
    write(log / "a.tex", "% studylock: begin\nIt gets 80.0\\%.\n\\input{../secret}")
    claim_in(log, "a.tex")
    [finding] = [each for each in studylock.audit(log).findings if each.status == "fail"]
    assert "leads outside the study" in finding.rows[0]
    assert "none for 12345" in str(studylock.audit(log, root=".").findings)


def test_two_studies_share_a_readme(log):
    other = log_study(Path("other"))
    edit(other / "logs/router.jsonl", '"gold": "billing"', '"gold": "outage"')
    start(other)
    readme = write(
        "README.md",
        """
        <!-- studylock: begin study -->
        It gets 80.0%.
        <!-- studylock: end -->
        <!-- studylock: begin other -->
        It gets 82.5%.
        <!-- studylock: end other -->
        """,
    )
    claim_in(log, "../README.md")
    claim_in(other, "../README.md", "82.5%")

    def passing():
        return [studylock.audit(each, root=".").passed for each in (log, other)]

    assert passing() == [True, True]
    edit(readme, "82.5%", "82.5% of 99")
    assert passing() == [True, False]
    append(readme, "<!-- studylock: begin ohter -->\nF1 is 0.99.\n")
    assert "did you mean 'other'" in str(studylock.audit(log, root=".").findings)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    ("preamble", "macro"),
    [
        (r"\input{values}", "claim"),
        (r"\input{values}\newtheorem{claim}{Claim}", "studyvalue"),
        (r"\newtheorem{claim}{Claim}\input{values}", "studyvalue"),
    ],
)
def test_an_exported_value_is_printed_whatever_else_is_called_claim(log, preamble, macro):
    studylock.audit(log, out="out")

    def compiled(name):
        body = rf"\setbox0\hbox{{\{macro}{{{name}}}}}"
        body += r"\showboxbreadth=99\showboxdepth=1\tracingonline=1\showbox0"
        write(
            "out/a.tex",
            rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}",
        )
        command = ["pdflatex", "-interaction=nonstopmode", "a"]
        return subprocess.run(command, cwd="out", capture_output=True, text=True).stdout

    shown = [line[-1] for line in compiled("accuracy").splitlines() if line.startswith(".\\OT1")]
    assert "".join(shown) == "80.0%"
    assert "No verified claim" in compiled("missing")


def test_a_number_to_the_left_of_its_header_fails(log, manuscript):
    joint = " & " if manuscript.suffix == ".tex" else " | "
    edit(manuscript, f"Label{joint}Support", f"Label{joint}Chosen{joint}Support")
    manuscript.write_text(manuscript.read_text().replace("|---|", "|---|---|"))
    assert {rule for rule, _, _ in failures(log)} == {"anchored"}


PIECES = st.sampled_from(["is", "IS ", "this", " ", "-", "–", "|", "0.5", "7", "%", "±", "<", "/"])


@given(st.lists(PIECES, max_size=12), st.sampled_from(["is ", "is - ", "is 7 ", "is | "]))
@example(["is --0.5"], "is - ")
def test_the_short_cuts_to_an_anchor_find_what_its_whole_pattern_does(pieces, lead):
    text, seen = lead + "".join(pieces), lead + anchors.SLOTS["{}"]
    for form, pattern in FORMS.items():
        whole = f"{anchors.words(lead)}{anchors.GAP}{anchors.START}(?:{pattern}){anchors.END}"
        expected = [each.span() for each in re.finditer(whole, text, re.IGNORECASE)]
        assert [(fit.start, fit.stop) for fit, _ in anchors._fits(text, seen, form)] == expected


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("0.75 (95% CI 0.60-0.86)", True),
        ("0.75 (95% CI = 0.60-0.86)", True),
        ("0.75 (95% confidence interval 0.60 to 0.86)", True),
        ("0.75 (CI = [0.60, 0.86])", True),
        ("0.75, and CI passes", True),
        ("0.75 (99% CI 0.60-0.86)", False),
        ("0.75 (95.5% CI 0.60-0.86)", False),
        ("0.75 (95% CI = 0.60-0.99)", False),
        ("0.75 (95% confidence interval 0.60 to 0.99)", False),
        ("0.75 (CI = [0.60, 0.99])", False),
        ("0.75 (95% CI from 0.60 to 0.99)", False),
        ("0.75, 95% CI 0.60-0.99", False),
        ("0.75<sub>0.2</sub>", False),
        ("0.75\u20140.99", False),
    ],
)
def test_what_belongs_to_an_anchored_number_is_checked_outside_markers(tidy, text, holds):
    marked = "<!-- studylock: begin -->\nNo result.\n<!-- studylock: end -->"
    write(tidy / "a.md", f"It gets {text} here.\n\n{marked}\n")
    keys = "model: m, metric: accuracy" + ", interval: wilson" * ("(" in text)
    write(
        tidy / "claims.yaml",
        f"""manuscripts: [{{path: a.md, ignore: [99% CI]}}]
claims: [{{id: a, {keys}, anchor: {{file: a.md, text: 'gets {{}}'}}}}]""",
    )
    assert studylock.audit(tidy).passed == holds
