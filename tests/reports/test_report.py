import csv
import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import shapes
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from samples import HOSTILE, cli, edit, hostile_study, snapshot, write

import studylock
from studylock.checks.audit import Passed
from studylock.reports.html.plotting import told_apart
from studylock.reports.report import render


def test_only_a_passed_audit_can_be_rendered(log):
    audit = studylock.audit(log)
    with pytest.raises(TypeError):
        render(audit)
    with pytest.raises(TypeError):
        Passed(object(), audit, None)


def test_the_same_evidence_gives_the_same_bytes(sensor, recorded):
    studylock.audit(sensor, out="a")
    studylock.audit(recorded("sensor"), out="b")
    first, second = (
        {Path(k).name: v for k, v in snapshot(out).items() if not k.endswith(".duckdb")}
        for out in "ab"
    )
    assert {
        "report.html",
        "report.md",
        "recognition.csv",
        "recognition.tex",
        "fusion-fusion-sensor-scores.svg",
    } <= set(first)
    assert [name for name in first if first[name] != second[name]] == []


def test_post_hoc_numbers_are_marked_in_every_form(sensor):
    studylock.audit(sensor, out="out")
    marks = {
        "report.html": "†</sup>",
        "report.md": "† Post hoc",
        "tables/fusion-fusion-sensor.csv": ",post_hoc",
        "tables/fusion-fusion-sensor.tex": r"\textdagger",
        "figures/fusion-fusion-sensor-scores.svg": "post hoc",
    }
    for name, mark in marks.items():
        assert mark in Path("out", name).read_text(encoding="utf-8")
    assert "†" not in Path("out/tables/recognition.tex").read_text(encoding="utf-8")


def test_a_failure_removes_the_earlier_report_and_nothing_of_the_users(log):
    mine = write("paper/figures/mine.svg", "<svg/>")
    assert cli("audit", log, "--out", "paper").exit_code == 0
    edit(log / "protocol.yaml", "title:", "title: [")
    assert cli("audit", log, "--out", "paper").exit_code == 2
    assert [path for path in Path("paper").rglob("[!.]*") if path.is_file()] == [mine]


def test_users_text_stays_text(monkeypatch):
    study = hostile_study(Path("study"))
    assert cli("audit", study, "--out", "out").exit_code == 0
    assert "<img" not in Path("out/report.html").read_text(encoding="utf-8")

    page = (
        MarkdownIt("commonmark")
        .enable("table")
        .render(Path("out/report.md").read_text(encoding="utf-8"))
    )
    assert "<img" not in page
    assert all(html.escape(text, quote=False) in page for text in HOSTILE)

    with Path("out/tables/labels.csv").open(encoding="utf-8") as file:
        assert [row["Label"] for row in csv.DictReader(file)] == [
            text.replace("=1", "'=1") for text in HOSTILE
        ]

    latex = Path("out/tables/labels.tex").read_text(encoding="utf-8")
    assert r"50\%\_\textbackslash{}x" in latex
    assert r"a\textbar{}b" in latex

    drawn = [
        each.text
        for each in ElementTree.parse("out/figures/confusions-d-m-native.svg").findall(".//{*}text")
    ]
    assert set(HOSTILE[1:]) <= set(drawn)

    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    title = "x\n::error::\x1b[2J\x00" + "".join(HOSTILE)
    terms = json.loads((study / "protocol.yaml").read_text(encoding="utf-8"))
    write(study / "protocol.yaml", json.dumps(terms | {"title": title, title: 1}))
    assert "\x1b" not in cli("audit", study, "--out", "out").stderr
    write(study / "protocol.yaml", json.dumps(terms | {"title": title}))
    output = cli("audit", study, "--out", "out").stdout
    assert len(re.findall(r"(?m)^\s*::", output)) == 1
    assert "50%25_" in output
    assert HOSTILE[0] in ElementTree.parse("out/junit.xml").find(".//failure").text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_latex_table_compiles_and_fits_a_page(recorded):
    studies = [
        shapes.two_models(),
        hostile_study(Path("hostile")),
        recorded("sensor"),
        "jev-har-replication",
    ]
    for index, study in enumerate(studies):
        assert studylock.audit(study, out=f"out{index}").passed
    tables = sorted(Path().glob("out*/tables/*.tex"))
    inputs = "".join(f"\\input{{{each}}}\\clearpage\n" for each in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    write("all.tex", f"{preamble}\\begin{{document}}\n{inputs}\\end{{document}}")
    for _ in range(2):  # longtable settles its widths in the second pass
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert (done.returncode, len(tables) > 50) == (0, True), done.stdout[-2000:]
    assert (
        re.findall(
            r"Overfull.*|Float too large.*|Missing character.*",
            Path("all.log").read_text("latin-1"),
        )
        == []
    )


@given(st.lists(st.text("ab网", max_size=40), unique=True, max_size=6))
def test_names_in_a_figure_are_short_and_told_apart(endings):
    names = told_apart([f"one_long_beginning_{each}_and_one_long_end" for each in endings])
    assert len({*names}) == len(names)
    assert all(len(each) <= 21 for each in names)


def test_a_users_own_report_is_neither_removed_nor_overwritten(log):
    mine = write("docs/report.md", "Mine.")
    assert [cli("audit", each, "--out", "docs").exit_code for each in ("typo", log)] == [2, 2]
    assert mine.read_text() == "Mine."
