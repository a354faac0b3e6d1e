"""`update` and the exported values: numbers that follow the evidence."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from samples import broken, cli, edit, refusal, snapshot, tidy_log, verdicts, write

import studylock

ACCURACY = "model: m, metric: accuracy"


@pytest.fixture(scope="module")
def retrained(recorded, tmp_path_factory):
    """m falls from 30 to 19 of 40, and so behind n, which has 24."""
    study = shutil.copytree(recorded("tidy"), tmp_path_factory.mktemp("retrained") / "study")
    write(study / "log.csv", tidy_log(m=(10, 9)))
    studylock.amend(study, "Retrained")
    studylock.run(study)
    return study


@pytest.fixture(autouse=True)
def study(retrained):
    return shutil.copytree(retrained, Path("study"))


def anchored(name, text, keys=ACCURACY, section="claims"):
    write(f"study/{name}", f"It gets {text} here.\n")
    write(
        "study/claims.yaml",
        f"{section}:\n  - {{id: a, {keys}, anchor: {{file: {name}, text: '{{}} here'}}}}\n",
    )


def shown(name):
    return Path("study", name).read_text(encoding="utf-8")[8:-7]


@pytest.mark.parametrize(
    ("name", "keys", "old", "new"),
    [
        ("a.md", ACCURACY, "**75.00**%", "**47.50**%"),
        ("a.md", ACCURACY, ".750", ".475"),
        ("a.md", ACCURACY, "30 of 40", "19 of 40"),
        ("a.md", f"{ACCURACY}, interval: wilson", "0.750 (0.598–0.858)", "0.475 (0.329–0.625)"),
        ("a.md", "model: m, metric: errors, where: {group: x}", "Two", "Ten"),
        ("a.md", "model: m, metric: errors, where: {group: x}", "2", "10"),
        ("a.md", f"{ACCURACY}, interval: wilson", "75%, 95% CI [60, 86]", "48%, 95% CI [33, 63]"),
        ("a.md", "model: m, metric: errors", "ten", "21"),
        ("a.tex", ACCURACY, r"\SI{75.0}{\percent}", r"\SI{47.5}{\percent}"),
        ("a.tex", f"{ACCURACY}, percent: true", r"$\mathbf{75}{.}0$", r"$\mathbf{47}{.}5$"),
        ("a.tex", ACCURACY, r"\def\best{0.750}\best{}", r"\def\best{0.475}\best{}"),
        ("a.tex", "sql: SELECT 100 * sum(correct::INT) FROM decisions", "5{,}400", "4{,}300"),
        ("a.tex", "sql: SELECT 0.5 ^ sum(correct::INT) FROM decisions", r"$5.6\times10^{-17}$", r"$1.1\times10^{-13}$"),
    ],
)  # fmt: skip
def test_a_number_keeps_its_digits_unit_and_markup(name, keys, old, new):
    anchored(name, old, keys)
    assert (studylock.update("study").left, shown(name)) == ([], new)
    assert studylock.audit("study").passed


def test_no_other_byte_changes():
    anchored("a.md", "")
    text = "\ufeff# Tïtle\r\n\r\nIt gets\r75.0% here, of 75.0.  \nIt gets 75.0% here"
    Path("study/a.md").write_bytes(text.encode())
    Path("study/a.md").chmod(0o640)
    before = snapshot()
    checked = cli("update", "study", "--check")
    assert (checked.exit_code, snapshot()) == (1, before)
    done = cli("update", "study")
    assert (done.exit_code, "study/a.md:4: a: 75.0% -> 47.5%" in done.stdout) == (0, True)
    assert snapshot() == before | {"study/a.md": text.replace("75.0%", "47.5%").encode()}
    assert Path("study/a.md").stat().st_mode & 0o777 == 0o640
    assert cli("update", "study", "--check").exit_code == 0


def test_a_number_that_is_typed_twice_changes_in_both_places():
    anchored("a.md", "75.0%", f"{ACCURACY}, printed: '75.0%'")
    listed = "  - id: b\n    columns: [model, errors, accuracy]\n    rows: |\n      | m | 10 |  0.750 |\n"
    text = Path("study/claims.yaml").read_text() + listed
    Path("study/claims.yaml").write_text(text)
    assert len(studylock.update("study").changed) == 4
    new = text.replace("75.0", "47.5").replace("| 10 |  0.750", "| 21 |  0.475")
    assert (Path("study/claims.yaml").read_text(), shown("a.md")) == (new, "47.5%")


@pytest.mark.parametrize(
    ("keys", "old", "why", "new"),
    [
        (ACCURACY, "60.0%", "no recorded version", "47.5%"),
        (f"{ACCURACY}, minus: {{model: n}}", "15.0 points", "its sign", "-12.5 points"),
        ("model: n, metric: accuracy, minus: {model: m}", "$-$0.150", "its sign", "$+$0.125"),
        (ACCURACY, "$>0.7$", "the inequality", "$>0.4$"),
        ("model: m, metric: errors", "$< 11$", "the inequality", "$< 22$"),
    ],
)
def test_a_doubtful_number_is_left_unless_it_is_named(keys, old, why, new):
    old, new = (each.replace("%", r"\%") for each in (old, new))
    anchored("a.tex", old, keys)
    left = cli("update", "study")
    assert (left.exit_code, why in left.stdout, shown("a.tex")) == (1, True, old)
    assert (cli("update", "study", "--claim", "a").exit_code, shown("a.tex")) == (0, new)


@pytest.mark.parametrize(
    ("name", "keys", "text", "section"),
    [
        ("a.md", ACCURACY, "75.0%", "published"),
        ("a.md", f"{ACCURACY}, expect: reproduced", "75.0%", "published"),
        ("a.md", f"{ACCURACY}, n: 41", "75.0%", "claims"),
        ("a.md", f"{ACCURACY}, interval: {{method: percentile, draws: 100}}", "0.75 [0.62, 0.88]", "claims"),
        ("a.tex", ACCURACY, r"\num[round-mode=places,round-precision=3]{0.7496}", "claims"),
    ],
)  # fmt: skip
def test_some_numbers_are_never_rewritten(name, keys, text, section):
    anchored(name, text, keys, section)
    result = studylock.update("study", forced=["a"])
    assert (result.changed, len(result.left), shown(name)) == ([], section == "claims", text)


@pytest.mark.parametrize("text", ["75.0% (30/40)", "30/40 (75%)", "0.75 (± 0.1)", "0.75(10)"])
def test_half_of_a_number_is_neither_passed_nor_rewritten(text):
    anchored("a.md", text)
    edit("study/claims.yaml", "{} here", "gets {}")
    assert (studylock.update("study", forced=["a"]).changed, shown("a.md")) == ([], text)
    assert ("claims", "covered") in broken(studylock.audit("study"))


def test_digits_that_a_published_claim_shares_are_left():
    anchored("a.tex", r"\def\x{0.750}\x{} there, and \x{}")
    theirs = (
        f"published: [{{id: b, {ACCURACY}, anchor: {{file: a.tex, text: '{{}} there'}}}}]\nclaims:"
    )
    edit("study/claims.yaml", "claims:", theirs)
    assert [each.why_not for each in studylock.update("study").left] == [
        "the same typed digits print another number too"
    ]


def test_it_refuses_while_another_gate_fails():
    anchored("a.md", "75.0%")
    assert "did you mean 'a'" in refusal("update", "study", "--claim", "aa")
    write("study/log.csv", tidy_log(m=(20, 20)))
    result = cli("update", "study")
    assert (result.exit_code, "do not pass: " in result.stderr, shown("a.md")) == (1, True, "75.0%")


def tabled(name, a, b, bold="bold: best"):
    rows = [["", "Acc"], ["A", a], ["B", b]]
    lines = ["| " + " | ".join(each) + " |\n" for each in rows]
    text = "".join([lines[0], "|-|-|\n", *lines[1:]])
    if name == "a.tex":
        body = "".join(" & ".join(each) + " \\\\\n" for each in rows)
        text = (
            r"\def\best#1{\underline{\textbf{#1}}}\begin{tabular}{ll}"
            + f"\n{body}\\end{{tabular}}\n"
        )
    write(f"study/{name}", text)
    table = (
        f"file: {name}, rows: {{A: {{model: m}}, B: {{model: n}}}}, columns: {{Acc: {{}}}}, {bold}"
    )
    write(
        "study/claims.yaml",
        f"claims: [{{id: t, metric: accuracy, interval: wilson, table: {{{table}}}}}]",
    )
    return text


@pytest.mark.parametrize(
    ("name", "plain", "bold"),
    [
        ("a.md", "@%", "**@%**"),
        ("a.md", "@%", "<b>@</b>%"),
        ("a.tex", r"@\%", r"\textbf{@}\%"),
        ("a.tex", r"$@\%$", r"$\mathbf{@\%}$"),
        ("a.tex", r"$@\%$", r"{\boldmath $@\%$}"),
        ("a.tex", r"@\%$^*$", r"{\bf @\%}$^*$"),
        ("a.tex", r"@\%", r"\best{@\%}"),
        ("a.tex", r"@\%", r"\bfseries @\%"),
        ("a.tex", r"@\% [#]", r"\textbf{@\% [#]}"),
    ],
)
@pytest.mark.parametrize("stated", ["bold: best", ""])
def test_bold_moves_in_the_markup_that_it_had(name, plain, bold, stated):
    def cell(template, value):
        bounds = {"75.0": "59.8, 85.8", "60.0": "44.6, 73.7", "47.5": "32.9, 62.5"}
        return template.replace("@", value).replace("#", bounds[value])

    wanted = tabled(name, cell(plain, "47.5"), cell(bold, "60.0"))
    tabled(name, cell(bold, "75.0"), cell(plain, "60.0"), stated)
    assert (studylock.update("study").left, Path("study", name).read_text()) == ([], wanted)


def test_bold_that_never_marked_the_best_is_left():
    tabled("a.md", "**47.5%**", "60.0%", "")
    result = studylock.update("study")
    assert (result.changed, len(result.left)) == ([], 2)


EXPORTS = f"""
claims:
  - {{id: acc, {ACCURACY}, digits: 1, percent: true}}
  - {{id: gain, {ACCURACY}, minus: {{model: n}}, digits: 3}}
  - {{id: p, model: m, metric: p_value, minus: {{model: n}}, test: mcnemar, digits: 2}}
  - {{id: tiny, sql: SELECT 0.5 ^ sum(correct::INT) FROM decisions, printed: 1.1×10^-13}}
  - {{id: here, {ACCURACY}, anchor: {{file: a.tex, text: '{{}} here'}}}}
"""


def test_a_claim_needs_no_printed_to_be_exported():
    write("study/claims.yaml", EXPORTS)
    body = r"It gets 0.475 here. \studyvalue{acc} [\claim{acc.low}] $\claim{gain} < \claim{tiny}$ \claim{tiny}"
    write(
        "study/a.tex",
        rf"\documentclass{{article}}\input{{values}}\begin{{document}}{body}\end{{document}}",
    )
    audit = studylock.audit("study", out="out")
    assert (broken(audit), verdicts(audit)["acc"]) == (set(), "exported"), audit.findings
    values = json.loads(Path("out/values.json").read_text())
    assert [values[each]["printed"] for each in ("acc", "gain")] == ["47.5", "-0.125"]
    assert r"{gain.low}\endcsname{\ensuremath{-}0.255}" in Path("out/values.tex").read_text()
    shutil.copy("out/values.tex", "study")
    assert studylock.audit("study").passed
    if shutil.which("pdflatex"):
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "a"], cwd="study", capture_output=True, input=b""
        )
        assert done.returncode == 0, done.stdout

    fresh = Path("study/values.tex").read_text()
    Path("study/values.tex").write_text(
        re.sub(r".*\{gain\}.*\n", "", fresh.replace("47.5", "75.0"))
    )
    assert broken(studylock.audit("study")) == {("claims", "exported")}
    assert [each.new for each in studylock.update("study").changed] == ["47.5", "-0.125"]
    assert sorted(Path("study/values.tex").read_text().split("\n")) == sorted(fresh.split("\n"))
    edit("study/values.tex", r"\ensuremath{-}0.125", "0.150")
    assert [each.claim for each in studylock.update("study").left] == ["gain"]
    assert studylock.update("study", forced=["gain"]).left == []
    edit("study/a.tex", "{acc}", "{accuracy}")
    assert broken(studylock.audit("study")) == {("claims", "exported")}


def test_a_documents_own_claim_macro_hides_no_number():
    anchored("a.tex", "0.475")
    text = "\\newcommand\\claim[1]{#1}\n% studylock: begin\n0.475 here. \\claim{F1 is 0.99}"
    write("study/a.tex", text)
    assert broken(studylock.audit("study")) == {("claims", "covered")}
