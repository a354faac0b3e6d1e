"""Table claims: a manuscript's numbers, found by their headings."""

from pathlib import Path

import pytest
from samples import broken, cli, edit, git, refusal, rows, verdicts, write

import studylock
from studylock.specs import limits

MODELS = "{A: {model: m}, B: {model: n}}"
METRICS = "{Acc: {metric: accuracy}, Errors: {metric: errors}}"


def bound(text, rows=MODELS, columns=METRICS, keys="", table="", section="claims"):
    name = "a.tex" if r"\begin" in text else "a.md"
    write(f"study/{name}", text)
    spec = ", ".join(
        filter(None, [f"file: {name}", rows and f"rows: {rows}", f"columns: {columns}", table])
    )
    write(
        "study/claims.yaml",
        f"{section}:\n  - {{id: t, {keys + ', ' * bool(keys)}table: {{{spec}}}}}\n",
    )
    return studylock.audit("study")


def markdown(*lines):
    first, *rest = (f"| {each} |\n" for each in lines)
    return "".join([first, "|-" * (first.count("|") - 1) + "|\n", *rest])


def latex(*lines):
    return (
        "\\begin{tabular}{llll}\n"
        + "".join(f"{each} \\\\\n" for each in lines)
        + "\\end{tabular}\n"
    )


def failures(audit):
    return {(each.rule, each.place.line) for each in audit.findings if each.status == "fail"}


@pytest.fixture(autouse=True)
def study(tidy):
    return tidy


def test_explain_lists_the_claims_of_a_table():
    audit = bound(markdown("Model | Acc | Errors", "A | 0.5 | 1", "B | 0.5 | 1"))
    said = cli("explain", "study", "t").stderr
    assert [each.stated.claim.id in said for each in audit.outcomes] == [True] * 4


SLICES = "X: {where: {group: x}}, Y: {where: {group: y}}"
LAYOUTS = {
    "plain": (markdown("Model | Acc | Errors", "A | 0.75 | 10", "B | 0.60 | 16"), MODELS, METRICS, 4),
    "the other way round": (markdown(" | B | A", "Errors | 16 | ten", "Acc | .6 | 75%"), METRICS, MODELS, 4),
    "no rows": (markdown("A | B", "0.75 | 0.60"), "", "{A: {model: m, metric: accuracy}, B: {model: n, metric: accuracy}}", 2),
    "empty cells": (latex("& Acc & Errors & Notes", "A & OOM & 10 & slow", "B & 0.60 & -- & n/a"), MODELS, f"{{Notes: null, {METRICS[1:]}, omitted: [A / Acc, Errors]", 2),
    "side by side": (markdown("Model | Acc | Model | Acc", "A | 0.75 | B | 0.60"), MODELS, "{Acc: {metric: accuracy}}", 2),
    "a label on the right": (markdown("Model | Acc | Errors | Group", "A | 0.9 | 2 | X", "B | 0.5 | 10 | Y"), f"{{{SLICES}, {MODELS[1:]}", METRICS, 4),
    "ticks": (
        latex("A & B & Acc & Errors", r"\ding{51} & \ding{55} & 0.75 & 10", r"& \checkmark & 0.6 & 16"), MODELS, METRICS, 4,
    ),
    "grouped headers": (
        latex(r"\multirow{2}{*}{Model} & \multicolumn{2}{c}{X} & Y", r"\cmidrule(lr){2-3} & Acc & Errors & Acc", "A & 0.9 & 2 & 0.6", "B & 0.7 & 6 & 0.5"),
        MODELS, f"{{{SLICES}, {METRICS[1:]}", 6,
    ),
    "multirow": (
        latex("Group & Model & Acc & Errors", r"\multirow{2}{*}{X} & A & 0.9 & 2", "& B & 0.7 & 6", "& A & 0.6 & 8", r"\multirow{-2}{*}{Y} & B & 0.5 & 10"),
        f"{{{SLICES}, {MODELS[1:]}", METRICS, 8,
    ),
    "blank labels": (
        markdown("Group | Model | Acc | Errors", "X | A | 0.9 | 2", " | B | 0.7 | 6", "Y | A | 0.6 | 8"),
        f"{{{SLICES}, {MODELS[1:]}", METRICS, 6,
    ),
    "group rows": (
        latex("& Acc & Errors", r"\multicolumn{3}{c}{\textit{X}}", "A & 0.9 & 2", "B & 0.7 & 6", "Y & &", "B & 0.5 & 10", r"\multicolumn{3}{l}{A note.}"),
        f"{{{SLICES}, {MODELS[1:]}", METRICS, 6,
    ),
    "a second header": (latex("& Acc", "A & 0.75", "& Errors", "A & 10", "B & 16"), MODELS, METRICS, 3),
    "html": (
        "<table><tr><th colspan=2></th><th>Acc</th><th>Errors</th></tr>\n<tr><td rowspan=2>X</td><td>A</td><td>0.9</td><td>2</td></tr>\n<tr><td>B</td><td>0.7</td><td>6</td></tr></table>\n",
        f"{{X: {{where: {{group: x}}}}, {MODELS[1:]}", METRICS, 4,
    ),
    "numbers as headings": (
        markdown("Run | 1 | 2", "10 | 10 | 16"), "{10: {metric: errors}}", "{1: {model: m}, 2: {model: n}}", 2,
    ),
    "paths": (
        markdown("Kind | Size | Acc | Errors", "Tree | small | 0.75 | 10", "Net | small | 0.6 | 16"),
        "{Tree / small: {model: m}, Net / small: {model: n}}", METRICS, 4,
    ),
    "typed names": (
        latex(r"& $F_1$~(\%) $\uparrow$", r"$k$--NN~\cite{a2020}$^\dagger$ & 75"), "{K-NN†: {model: m}}", r"{'$F_1$ (\%) ↑': {metric: accuracy}}", 1,
    ),
    "means": (
        markdown(" | X | Y | Avg.", "A | 90 | 60 | 75.0"), "{A: {model: m, metric: accuracy, percent: true}}", f"{{{SLICES}, Avg.: {{mean_of: [X, Y]}}}}", 3,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_number_is_found_by_its_headings(name):
    text, rows, columns, count = LAYOUTS[name]
    audit = bound(text, rows, columns)
    assert (failures(audit), list(verdicts(audit).values())) == (set(), ["reproduced"] * count)


@pytest.mark.parametrize(
    ("cell", "keys", "wrong"),
    [
        ("75.0% (30/40)", "{metric: accuracy}", "75.0% (31/40)"),
        ("30/40 (75%)", "{metric: accuracy, percent: true}", "30/40 (76%)"),
        ("0.75 [0.60, 0.86]", "{metric: accuracy, interval: wilson}", "0.75 [0.60, 0.87]"),
        ("0.75 (0.60--0.86)", "{metric: accuracy, interval: wilson}", "0.75 (0.61--0.86)"),
        (
            "0.75 (95% CI 0.60-0.86)",
            "{metric: accuracy, interval: wilson}",
            "0.75 (99% CI 0.60-0.86)",
        ),
        ("0.75 / 10", "[{metric: accuracy}, {metric: errors}]", "10 / 0.75"),
        ("30 / 10", "[{metric: correct}, {metric: errors}]", "30 / 40"),
        ("– / 10", "[null, {metric: errors}]", "– / 0.75"),
        (
            "0.75 (+0.15)",
            "{metric: accuracy}, {metric: accuracy, minus: {model: n}}",
            "0.75 (−0.15)",
        ),
        ("0.75 (0.80)", "[{metric: accuracy}, null]", "0.80 (0.75)"),
        ("0.75<sup>1</sup>", "{metric: accuracy}", "0.75 (0.99)"),
        ("0.75", "{metric: accuracy}", "0.75GB"),
        ("0.75 *", "{metric: accuracy}", "F1: 0.75"),
        ("↑0.15", "{metric: accuracy, minus: {model: n}}", "↓0.15"),
    ],
)
def test_every_number_in_a_cell_is_checked(cell, keys, wrong):
    keys = f"[{keys}]" if "}, {" in keys and keys[0] != "[" else keys
    tables = (markdown(" | Score", f"A | {each}") for each in (cell, wrong))
    right, other = (bound(each, "{A: {model: m}}", f"{{Score: {keys}}}") for each in tables)
    assert (failures(right), {line for _, line in failures(other)}) == (set(), {3})


@pytest.mark.parametrize(
    ("heading", "row", "cell", "holds"),
    [
        ("Acc (%)", "A", "75.0", True),
        ("Acc (%)", "A", "0.75", False),
        ("Acc", "A", "75.0", False),
        ("Acc", "A (n = 40)", "0.75", True),
        ("Acc", "A (n = 41)", "0.75", False),
    ],
)
def test_a_headings_unit_and_size_count(heading, row, cell, holds):
    text = markdown(f" | {heading}", f"{row} | {cell}")
    assert (
        bound(text, f"{{{row}: {{model: m}}}}", f"{{{heading}: {{metric: accuracy}}}}").passed
        == holds
    )


@pytest.mark.parametrize(
    ("lines", "found"),
    [
        (["& Errors & Acc", "A & 0.75 & 10", "B & 16 & 0.6"], {("holds", 3), ("arithmetic", 3)}),
        (["& Acc & Errors", "A & 0.75 & 10", "B & 0.6 & 16", "A+ & 0.75 & 10"], {("anchored", 5)}),
        (["& Acc & Errors & F1", "A & 0.75 & 10 & 0.7", "B & 0.6 & 16"], {("anchored", 2)}),
        (["& Acc & Errors", "A & 0.75 & 10 & 0.7", "B & 0.6 & 16"], {("anchored", 3)}),
        (["& Acc & Errors", "A & 0.75 & 10", "B & 0.6 & 16", "& 0.99 &"], {("anchored", 5)}),
        (["& Acc & Errors", "A & 0.75 & 10"], {("anchored", 2)}),
        (["& Acc & Errors", "A & 0.75 & 10", "Model & F1 & Loss", "B & 0.6 & 16"], {("anchored", 4)}),
        (["& Acc & Errors & Split", "A & 0.75 & 10 & dev", "B & 0.6 & 16 & dev"], {("anchored", 3), ("anchored", 4)}),
        (["& Acc & Errors", "A & nan & 10", "B & 0.6 & 16"], {("anchored", 3)}),
        (["& Acc & Errors", "A & 0.75 & 10", "B & 0.6 & 16", "C & TBD & TBD"], {("anchored", 5)}),
        (["Top 3 & Acc & Errors", "A & 0.75 & 10", "B & 0.6 & 16"], {("covered", 2)}),
        (["& Acc & Errors", r"A & \best & 10", "B & 0.6 & 16"], {("readable", 3), ("printed", 3)}),
        (["& Acc & Errors", r"\multicolumn{3}{c}{Y}", "A & 0.75 & 10", "B & 0.6 & 16"], {("anchored", 3)}),
        (["& Acc & Errors", r"A & \multicolumn{2}{c}{10}", "B & 0.6 & 16"], {("holds", 3), ("arithmetic", 3)}),
    ],
)  # fmt: skip
def test_what_no_heading_accounts_for_is_named_by_its_line(lines, found):
    assert failures(bound(latex(*lines))) == found


def test_someone_elses_numbers_are_listed_as_unchecked():
    text = latex(
        "& Acc & Size", "A & 0.75 & 3M", "Prior work & &", "Theirs & 0.7 & 1B", "B & 0.6 &"
    )
    names = "{A: {model: m}, Prior work: null, %s: {model: n}}"
    columns = "{Acc: {metric: accuracy}, Size: null}"
    assert "no number of yours" in str(bound(text, names % "B", columns).findings)
    assert list(verdicts(bound(text, names % "Prior work / B", columns))) == [
        "t.A.Acc",
        "t.Prior_work.B.Acc",
    ]
    studylock.audit("study", out="out")
    assert "3 numbers in its tables, declared someone" in Path("out/report.md").read_text(
        encoding="utf-8"
    )
    assert "Prior work / Theirs,Acc,0.7" in Path("out/tables/unchecked.csv").read_text()
    assert broken(bound(text, "{A: null, Prior work: null}", columns)) == {("claims", "anchored")}


@pytest.mark.parametrize(
    ("names", "says"),
    [
        ("{A: , B: {model: n}}", "give 'A' its keys"),
        ("{A: m, B: {model: n}}", r"as in \{model: m\}"),
        ("{A: FILL_IN, B: {model: n}}", "put your answer"),
        ("{A: {model: m, metric: mcc}, B: {model: n}}", "both give `metric`"),
        ("{A: {model: mm}, B: {model: n}}", "did you mean 'm'"),
        ("{A: {model: m}, B: {mean_of: [A, C]}}", "no heading is named 'C'"),
    ],
)
def test_a_slip_in_the_claim_is_an_error_with_its_line(names, says):
    with pytest.raises(studylock.InputError, match=f"claims.yaml:2: .*{says}"):
        bound(LAYOUTS["plain"][0], names)


def test_a_table_is_told_by_its_caption_or_its_label():
    def floated(caption, name, value):
        body = latex("& Acc", f"A & {value}")
        return rf"\begin{{table}}\begin{{center}}{body}\end{{center}}\caption{{{caption}}}\label{{{name}}}\end{{table}}"

    text = floated("First", "tab:a", 0.99) + floated("Second", "tab:b", 0.75)
    paged = (
        "First\n\n"
        + markdown(" | Acc", "A | 0.99")
        + "\n## Second\n"
        + markdown(" | Acc", "A | 0.75")
    )
    tried = [(text, each) for each in ("Second", "'tab:b'", "First", "Acc", "Third")] + [
        (paged, "Second"),
        (paged, "First"),
    ]
    found = [
        bound(t, "{A: {model: m}}", "{Acc: {metric: accuracy}}", table=f"containing: {c}").passed
        for t, c in tried
    ]
    assert found == [True, True, False, False, False, True, False]


def test_a_shared_caption_does_not_pick_the_first_of_its_tables():
    tables = latex("& Acc", "A & 0.75") + latex("& Acc", "A & 0.99")
    text = rf"\begin{{table}}\caption{{Results}}{tables}\end{{table}}"
    names = "{A: {model: m}}", "{Acc: {metric: accuracy}}"
    audit = bound(text, *names, table="containing: Results")
    assert broken(audit) == {("claims", "anchored")}
    assert "expected one table in a.tex containing 'Results', found 2" in str(audit.findings)


def test_a_mean_tells_apart_columns_whose_names_begin_alike():
    x, y = (f"Accuracy on the held-out part of the test set {name}" for name in "XY")
    columns = (
        f"{{{SLICES.replace('X:', x + ':').replace('Y:', y + ':')}, Avg: {{mean_of: [{x}, {y}]}}}}"
    )
    rows = "{A: {model: m, metric: accuracy, percent: true}}"
    for mean, passes in ("75.0", True), ("90.0", False):
        audit = bound(markdown(f" | {x} | {y} | Avg", f"A | 90 | 60 | {mean}"), rows, columns)
        assert (audit.passed, list(verdicts(audit).values())[:2]) == (passes, ["reproduced"] * 2)


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_CELLS", 8)
    with pytest.raises(studylock.InputError, match="past the limit of 8 cells"):
        bound(LAYOUTS["plain"][0])


@pytest.mark.parametrize(
    ("a", "b", "table", "lines"),
    [
        (r"\textbf{0.75} & {\bf 10}", "0.60 & 16", "", set()),
        (r"$\mathbf{0.75}$ & \bfseries 10", "0.60 & 16", "bold: best", set()),
        (r"\bfseries 0.75 & 10", "0.60 & 16", "", set()),
        (r"\bfseries 0.75 & 10", "0.60 & 16", "bold: best", {3}),
        (r"\bfseries 0.75 & 10", "0.60 & 16", "bold: best, unranked: Errors", set()),
        (r"\textbf{0.75} & 10", r"0.60 & \textbf{16}", "", {3, 4}),
        (r"\textbf{0.75} & 10", r"0.60 & \textbf{16}", "bold: highest", set()),
        (r"\textbf{0.75} & 10", r"\textbf{0.60} & 16", "", {4}),
        (r"0.75 & 10", r"\textbf{0.60} & 16", "bold: unchecked", set()),
        (r"\textbf{$0.75$} & {\boldmath$10$}", "0.60 & 16", "bold: best", {3}),
        (r"\bf 0.75 & $\bf 10$", r"\rowfont{\bfseries} 0.60 & 16", "", {4}),
        (r"\bf 0.75 & 10", r"\multicolumn{1}{>{\bfseries}c}{0.60} & 16", "", {4}),
    ],
)
def test_bold_marks_the_best_of_each_column(a, b, table, lines):
    audit = bound(latex("& Acc & Errors", f"A & {a}", f"B & {b}"), table=table)
    assert failures(audit) == {("bold", each) for each in lines}


@pytest.mark.parametrize(
    ("cells", "holds"),
    [
        ("**0.75** | **0.75** | 0.7", True),
        ("**0.75** | 0.75 | 0.7", False),
        ("**0.75** | **0.75** | 0.75", True),
        ("**0.75** | **0.75** | 0.8", False),
        ("0.75 | 0.75 | <b>0.8</b>", True),
    ],
)
def test_ties_and_someone_elses_numbers_count_for_bold_along_a_row(cells, holds):
    columns = "{A: {model: m}, Again: {model: m}, Theirs: null}"
    text = markdown(" | A | Again | Theirs", f"Acc | {cells}")
    assert bound(text, "{Acc: {metric: accuracy}}", columns).passed == holds


def test_bold_that_a_style_sets_is_not_missed():
    text = latex("& Acc & Errors", "A & 0.75 & 10", "B & 0.60 & 16")
    specs = [r"{>{\bfseries}lll}", r"{l>{\bfseries}ll}"]
    assert [failures(bound(text.replace("{llll}", e))) for e in specs] == [set(), {("bold", 1)}]
    styled = markdown(
        " | Acc | Errors", "A | 0.75 | 10", "B | <span style='font-weight: bold'>0.6</span> | 16"
    )
    assert failures(bound(styled)) == {("bold", 3), ("bold", 4)}


def test_a_key_that_only_one_row_spells_out_does_not_set_it_apart():
    text = markdown(" | Acc", "A | 0.75", "B | **0.60**", "C | 0.70")
    names = "{A: {model: m, dataset: d}, B: {model: n}, C: null}"
    assert failures(bound(text, names, "{Acc: {metric: accuracy}}")) == {("bold", 3), ("bold", 4)}


def test_each_group_of_rows_has_its_own_best():
    text = markdown(" | | Acc", "X | A | **0.9**", "X | B | 0.7", "Y | A | **0.6**", "Y | B | 0.5")
    assert bound(
        text, f"{{{SLICES}, {MODELS[1:]}", "{Acc: {metric: accuracy}}", table="bold: best"
    ).passed


def test_a_published_table_gets_verdicts_and_notes():
    audit = bound(
        markdown(" | Acc | Errors", "A | 0.70 | 10", "B | **0.60** | 16"), section="published"
    )
    assert (audit.passed, verdicts(audit)["t.A.Acc"]) == (True, "within_interval")
    assert "The source has 0.60 in bold" in str(audit.findings)


def test_an_anchored_number_is_typed_once():
    write(
        "study/claims.yaml",
        "claims: [{id: a, model: m, metric: accuracy, anchor: {file: a.md, text: 'gets {}'}}]",
    )
    found = {}
    for text in (
        "75% of 40",
        "30 of 40",
        "> 70%",
        "76%",
        "75%, and gets 76%",
        "75 minutes",
        "all",
    ):
        write("study/a.md", f"# Title\nIt gets {text}.")
        found[text] = sorted(failures(studylock.audit("study")))
    assert list(found.values()) == [
        [],
        [],
        [],
        [("holds", 2)],
        [("anchored", 2)],
        [("anchored", 2)],
        [("anchored", 1)],
    ]


def test_the_claims_view_says_why_it_cannot_be_filled():
    bound(LAYOUTS["plain"][0])
    assert rows("study", "SELECT count(*) FROM claims") == [(4,)]
    Path("study/a.md").unlink()
    assert rows("study", "SELECT count(*) FROM decisions") == [(80,)]
    assert "a.md does not exist" in refusal("sql", "study", "SELECT count(*) FROM claims")


MARKED = "<!-- studylock: begin -->\nResults.\n\n" + markdown(
    " | Acc | Errors", "A | **0.750** | **10**", "B | 0.600 | 16"
)


@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ([("a.md", "0.600", "0.6")], "fewer digits"),
        (
            [("a.md", "0.600", "–"), ("claims.yaml", "bold: best", "bold: best, omitted: B")],
            "it removed",
        ),
        ([("a.md", "Results.", "Results.\n<!-- studylock: end -->")], "no longer in a marked"),
        ([("claims.yaml", "{model: n}", "null")], "'B' newly declared someone else's"),
        ([("claims.yaml", "bold: best", "bold: unchecked")], "its bold"),
        ([("claims.yaml", "bold: best", "bold: best, unranked: B")], "its bold"),
        ([("a.md", "0.600", "0.6000")], None),
        ([("a.md", "| B ", "| Better "), ("claims.yaml", "B:", "Better:")], None),
        (
            [
                ("a.md", "0.600", "0.6"),
                ("claims.yaml", "claims:", "revisions: {t: Shorter}\nclaims:"),
            ],
            None,
        ),
    ],
)
def test_against_sees_a_table_weakened(edits, says):
    bound(MARKED, table="bold: best")
    for command in ["init"], ["add", "."], ["commit", "-m", "Start"]:
        git(*command)
    for name, old, new in edits:
        edit(f"study/{name}", old, new)
    audit = studylock.audit("study", against="HEAD")
    assert broken(audit) == ({("history", "claims_kept")} if says else set())
    assert (says or "") in "".join(row for each in audit.findings for row in each.rows)
