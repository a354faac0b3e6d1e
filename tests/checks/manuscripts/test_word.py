"""Word documents and notebooks as manuscripts."""

import json
from pathlib import Path

import docx
import nbformat
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from papers import audited, claim, rules, table
from samples import cli, refusal, snapshot, write

import studylock

pytestmark = pytest.mark.usefixtures("paper_study")
CLAIM, LISTED = claim("p.docx"), {"path": "p.docx"}


def run(text, properties="", tag="t"):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


def document(*paragraphs):
    made = docx.Document()
    for inner in paragraphs:
        made.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w', 'm')}>{inner}</w:p>"))
    made.save("study/p.docx")
    return made


def with_table(*rows):
    made = document(run("Table 1. Scores."))
    grid = made.add_table(len(rows), len(rows[0]))
    for row, texts in zip(grid.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    made.save("study/p.docx")
    return made, grid


@pytest.mark.parametrize(
    ("typed", "holds"),
    [
        (run("8") + run("3.", "<w:b/>") + run("3%"), True),
        (run("93.3%"), False),
        (f"<w:del>{run('93.3%', tag='delText')}</w:del><w:ins>{run('83.3%')}</w:ins>", True),
        (f"<w:del>{run('83.3%', tag='delText')}</w:del><w:ins>{run('93.3%')}</w:ins>", False),
        (f"<w:moveFrom>{run('83.3%')}</w:moveFrom>", False),
        (run("83.3%", "<w:vanish/>") + run("93.3%"), False),
        (run("83.3%", "<w:strike/>"), False),
        (run("83.3%", '<w:color w:val="FFFFFF"/>'), False),
        ("<w:r><w:noBreakHyphen/></w:r>" + run("83.3%"), False),
        ('<w:r><w:sym w:font="Symbol" w:char="F03C"/></w:r>' + run("83.3%"), False),
        ("<m:oMath><m:r><m:t>83.3%</m:t></m:r></m:oMath>", True),
        (f"<w:hyperlink>{run('83.3%')}</w:hyperlink>" + run("12,14", '<w:vertAlign w:val="superscript"/>'), True),
    ],
)  # fmt: skip
def test_a_claim_holds_on_what_word_prints(typed, holds):
    document(run("It gets ") + typed + run(" of them."))
    assert bool(audited([CLAIM], LISTED)) != holds


def test_a_comment_is_not_printed_and_may_be_a_marker():
    made = docx.Document()
    made.add_paragraph("Others reach 71.2%.")
    for text, comment in [
        ("It gets 83.3% of them", "studylock: begin"),
        ("on 12 sets.", "Was it 0.99?"),
    ]:
        made.add_comment(made.add_paragraph(text).runs, comment)
    made.save("study/p.docx")
    assert audited([CLAIM], LISTED) == [("covered", "none for 12")]


def test_with_no_markers_all_that_looks_like_a_result_needs_a_claim():
    document(run("In 2020 it gets 83.3% of them."), run("Its F1 is 0.99."))
    assert audited([CLAIM], LISTED) == [("covered", "none for 0.99")]


@pytest.mark.parametrize(("last", "passes"), [("0.783", True), ("0.883", False)])
def test_a_word_table_is_bound_by_its_headings(last, passes):
    with_table(["Model", "Accuracy"], ["Old", "0.833"], ["New", last])
    assert studylock.bind("study", "study/p.docx", write=True).questions == 0
    assert studylock.audit("study").passed == passes


def test_merged_cells_head_all_that_they_span():
    made, grid = with_table(
        ["Model", "Old", "", "New"],
        ["", "Accuracy", "Errors", "Errors"],
        ["All", "0.833", "10", "13"],
    )
    grid.cell(0, 0).merge(grid.cell(1, 0))
    grid.cell(0, 1).merge(grid.cell(0, 2))
    made.save("study/p.docx")
    columns = {
        "Old": {"model": "old"},
        "New": {"model": "new"},
        "Accuracy": {"metric": "accuracy"},
        "Errors": {"metric": "errors"},
    }
    assert audited([table("p.docx", columns, rows={"All": {}})], LISTED) == []


def test_update_lists_the_changes_to_make_in_word():
    with_table(["Model", "Accuracy"], ["Old", "0.833"], ["New", "0.883"])
    assert audited([table("p.docx")])
    before = snapshot("study")
    result = cli("update", "study", "--claim", "t")
    assert result.exit_code == 1 and snapshot("study") == before
    assert all(words in result.output for words in ("0.883", "0.783", "in Word"))


@pytest.mark.parametrize("name", ["p.docx", "p.ipynb", "p.doc", "p.pdf"])
def test_a_file_that_is_something_else_is_refused(name):
    write(f"study/{name}", "It gets 83.3%.")
    write("study/claims.yaml", json.dumps({"claims": [claim(name)]}))
    assert name in refusal("audit", "study")


def notebook(text, **dumping):
    cells = [
        nbformat.v4.new_code_cell("print('It gets 83.3%')"),
        nbformat.v4.new_markdown_cell(f'# Results\n\n"Naïve" as it is, it gets {text} of them.'),
        nbformat.v4.new_markdown_cell(
            "| Model | Accuracy |\n|-|-|\n| Old | 0.833 |\n| New | 0.783 |"
        ),
    ]
    made = json.loads(nbformat.writes(nbformat.v4.new_notebook(cells=cells)))
    Path("study/p.ipynb").write_text(json.dumps(made, **dumping), encoding="utf-8")
    return audited([claim("p.ipynb"), table("p.ipynb")], {"path": "p.ipynb"})


def test_a_notebook_is_its_text_cells():
    assert notebook("83.3%") == []
    assert rules(notebook("some")) == {"anchored"}


@pytest.mark.parametrize("dumping", [{}, {"indent": 1, "ensure_ascii": False}])
def test_update_changes_only_a_notebooks_number(dumping):
    assert notebook("**93.3**%", **dumping)
    before = Path("study/p.ipynb").read_bytes()
    assert cli("update", "study", "--claim", "a").exit_code == 0
    assert Path("study/p.ipynb").read_bytes() == before.replace(b"93.3", b"83.3")


def test_a_comment_ends_with_its_cell():
    cells = map(nbformat.v4.new_markdown_cell, ["It gets 83.3%.\n\n<!-- draft", "Or 91.2%. -->"])
    write("study/p.ipynb", nbformat.writes(nbformat.v4.new_notebook(cells=list(cells))))
    assert audited([claim("p.ipynb")], {"path": "p.ipynb"}) == [("covered", "none for 91.2")]
