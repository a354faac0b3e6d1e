"""The report, the summary and `diff`, for tasks other than classification."""

import csv
import json
import re
from pathlib import Path

import duckdb
import numpy as np
import pytest
from browser import opened, page_data
from samples import append, cli, edit, write
from task_samples import DATASETS, WORDS, task_rows, task_study, write_rows

import studylock
from studylock.reports.blocks import Number
from studylock.reports.html import browsing
from studylock.reports.terminal import commands

REPORT = Path("out/report.html")
PRIVATE = re.compile(rf"doc-\d|\b({'|'.join(WORDS)}) ({'|'.join(WORDS)})\b")


def recorded(study):
    studylock.freeze(study)
    studylock.run(study)
    return study


def audited(study):
    audit = studylock.audit(study, out="out")
    assert audit.passed, audit.findings
    return study


def table(name):
    with Path(f"out/tables/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def everything_written():
    files = (path for path in Path("out").rglob("*.*") if path.suffix != ".duckdb")
    texts = [path.read_text(encoding="utf-8") for path in files]
    return "".join(texts) + (page_data(REPORT) if REPORT.exists() else "")


def run_a_query_of_each_kind():
    """Without a browser. Numbers are of one kind if only digits set their names apart."""
    numbers = json.loads(page_data(REPORT))["numbers"].values()
    kinds = {re.sub(r"\d|old|new", "", number["name"]): number for number in numbers}
    with duckdb.connect("out/warehouse.duckdb", read_only=True) as db:
        for number in kinds.values():
            [(value, *_)] = db.execute(number["query"]).fetchall()
            assert value == pytest.approx(float(number["value"])), number


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1.23456e-5, "1.235e-05"),
        (0.036538, "0.03654"),
        (-2.63672, "-2.637"),
        (12_345_678.9, "12,345,679"),
        (0, "0.000"),
    ],
)
def test_an_error_of_any_size_keeps_its_digits(value, text):
    assert Number(value, places=None).text == text


def test_each_task_gets_its_own_tables_and_no_text_gets_out():
    study = task_study(Path("study"), keys="tracked: true")
    recorded(study)
    for task in DATASETS:
        write_rows(study / f"new_{task}.jsonl", task_rows(task, 0.25))
    studylock.run(study)
    audited(study)
    run_a_query_of_each_kind()

    for task in DATASETS:
        for name in "recognition", "differences", "versions":
            estimates = [
                key
                for key in table(f"{name}-{task}")[0]
                if f"{key} low" in table(f"{name}-{task}")[0]
            ]
            assert estimates
            assert all(row[key] for row in table(f"{name}-{task}") for key in estimates)
    assert "Subset accuracy" in table("recognition-multi_label")[0]
    assert table("recognition-multi_label")[0]["Unanswered"] == "0.0"
    old = task_rows("regression", 0.35)
    errors = sorted((abs(row["prediction"] - row["truth"]) for row in old), reverse=True)
    worst = [float(row["Absolute error"]) for row in table("worst-answers-regression")[:10]]
    assert worst == pytest.approx(errors[:10])
    grades = {row["Grade"]: row["Units"] for row in table("grades-graded") if "old" in row["Model"]}
    assert int(float(grades["7"])) == sum(row["score"] == 7 for row in task_rows("graded", 0.35))
    people = sum(row["truth"].count("B-PER") for row in task_rows("spans"))
    supports = {row["Label"]: row["Support"] for row in table("label-scores-spans")}
    assert supports["PER"] == str(people)

    report, summary = (Path(f"out/{name}.md").read_text() for name in ("report", "summary"))
    assert re.search(r"the RMSE is [^.]+\.\d{3} \S+ \S+ for new_regression and ", report)
    assert "Of 6 planned differences" in report
    with duckdb.connect("out/warehouse.duckdb", read_only=True) as db:
        query = (
            "SELECT estimate, signature FROM scores WHERE metric = 'bleu' AND model = 'old_text'"
        )
        [(bleu, signature)] = db.execute(query).fetchall()
    assert f"| {bleu:.2f} [" in report
    assert f"BLEU: {signature}" in REPORT.read_text()
    assert signature in summary
    assert "wrong answer" not in summary
    assert "| Unit | nDCG before | nDCG now |" in summary
    changed = {row["Dataset"]: row for row in table("changed-answers")}
    new = (task_rows("regression", noise) for noise in (0.15, 0.25))
    misses = [[abs(row["prediction"] - row["truth"]) for row in log] for log in new]
    broken = int(np.sum(np.less(*misses)))
    assert changed["regression"]["Broken"] == str(broken)
    assert f"{broken} broken" in summary
    assert all(int(changed[task]["Fixed"]) for task in DATASETS)

    comparison = studylock.diff(study)
    diff = "\n".join(commands.comparison(comparison))
    assert "Absolute error before" in diff
    assert "Token F1 now" in diff
    assert not PRIVATE.search(everything_written() + diff + str(comparison))


def test_shown_texts_are_quoted_short_and_as_text(monkeypatch):
    monkeypatch.setattr(browsing, "HELD_DECISIONS", 700)
    study = task_study(Path("study"), ("text", "ranking"), keys="tracked: true")
    edit(study / "protocol.yaml", "{task: text}", "{task: text, texts: shown, metrics: [wer]}")
    edit(study / "protocol.yaml", "{task: ranking}", "{task: ranking, texts: shown}")
    append(
        study / "protocol.yaml",
        "rules: {steady: {kind: threshold, model: new_ranking, metric: ndcg, "
        "minus: {version: previous}, at_least: 0}}",
    )
    answers, queries = task_rows("text"), task_rows("ranking")
    answers[0]["prediction"] = "<img src=x> " * 500
    for query in queries:
        query["prediction"] |= {f"doc-far{place}": -99.0 - place for place in range(1000)}
    write_rows(study / "new_text.jsonl", answers)
    write_rows(study / "new_ranking.jsonl", queries)
    audited(recorded(study))

    assert "doc-far50" not in everything_written()
    assert len(page_data(REPORT)) < 250_000
    with opened(REPORT) as page:
        assert "<img src=x> <img" in page.locator("#table-worst-answers-text").inner_text()
        assert page.locator("img").count() == 0
        assert "the WER is" in page.locator("#found-here").inner_text()
        assert not page.locator("[name=truth]").is_visible()
        for name, count in ("worst-answers-ranking", 1), ("differences-ranking", 60):
            page.locator(f"#table-{name} td a").first.click()
            page.click("#show-rows")
            page.wait_for_selector(f"#found:has-text('{count} matching')")
            assert page.locator("#rows th", has_text="nDCG").count()
    first = {max(query["prediction"], key=query["prediction"].get) for query in queries}
    quoted = [row["Prediction"] for row in table("worst-answers-ranking") if "new" in row["Model"]]
    assert {text.partition(":")[0] for text in quoted} <= first

    write_rows(study / "new_ranking.jsonl", task_rows("ranking", 0.6))
    studylock.run(study)
    [finding] = [found for found in studylock.audit(study, out="out").findings if found.rows]
    assert re.search(r"broken: .*prediction=doc-\d+: .*nDCG before=.*nDCG now=", finding.rows[-1])
    assert max(map(len, cli("diff", study).output.splitlines())) < 600


def test_folds_subjects_and_weights_of_a_regression():
    fields = "unit: id, subject: who, fold: fold, sample_weight: weight"
    study = task_study(Path("study"), ("regression",), fields, keys="folds: 0..2")
    audited(recorded(study))
    run_a_query_of_each_kind()

    def rmse(**wanted):
        own = [row for row in task_rows("regression", 0.35) if wanted.items() <= row.items()]
        squares = [(row["prediction"] - row["truth"]) ** 2 for row in own]
        return np.sqrt(np.average(squares, weights=[row["weight"] for row in own]))

    by_fold = [rmse(fold=fold) for fold in range(3)]
    assert [float(row["RMSE"]) for row in table("fold-scores")[:3]] == pytest.approx(by_fold)
    mean = table("folds")[0]
    assert (float(mean["RMSE"]), float(mean["RMSE sd"])) == pytest.approx(
        (np.mean(by_fold), np.std(by_fold, ddof=1))
    )
    by_subject = sorted((rmse(who=f"s{number}") for number in range(12)), reverse=True)
    shown = [float(row["RMSE"]) for row in table("subject-estimates")[:12]]
    assert shown == pytest.approx(by_subject)
    assert len(table("predicted-true")) == 120
    with opened(REPORT) as page:
        page.locator("#gates").evaluate("section => section.remove()")
        text = page.locator("main").inner_text()
        assert page.locator("#figure-predicted-true svg").count() == 2
    assert "scores with an interval are weighted" in text
    assert not re.findall(r"(?i)label|choice|wrong|classif|accuracy|correct", text)


def test_runs_of_pass_and_fail_get_pass_at_k():
    passes = np.random.default_rng(0).random((30, 4)) < 0.3
    log = (
        {"id": unit, "try": run, "ok": int(passes[unit, run]), "fold": unit % 2}
        for unit, run in np.ndindex(passes.shape)
    )
    write(Path("study/log.jsonl"), "".join(json.dumps(row) + "\n" for row in log))
    write(
        Path("study/protocol.yaml"),
        """
        format: 1
        title: Code
        datasets: {code: {task: graded}}
        models:
          coder: {kind: log, path: log.jsonl, runs: 0..3, folds: 0..1,
                  fields: {unit: id, run: try, score: ok, fold: fold}}
        """,
    )
    audited(recorded(Path("study")))
    run_a_query_of_each_kind()
    [row] = table("pass-at-k")
    assert float(row["pass@1"]) == pytest.approx(passes.mean())
    assert float(row["pass@4"]) == pytest.approx(passes.any(1).mean())
    assert len(table("fold-scores")) == 8
    assert not Path("out/tables/worst-answers.csv").exists()


def test_a_rules_finding_quotes_no_text_under_any_name():
    query = "SELECT unit, prediction, truth AS wanted FROM decisions WHERE merit < 0.5"
    study = task_study(
        Path("study"), ("text",), more=f"rules: {{close: {{kind: sql, query: '{query}'}}}}"
    )
    edit(study / "protocol.yaml", "{task: text}", "{task: text, ids: shown, metrics: [token_f1]}")
    [finding] = [
        found for found in studylock.audit(recorded(study), out="out").findings if found.rows
    ]
    assert re.fullmatch(
        r"unit=u\d+, prediction=\(in SQL only\), wanted=\(in SQL only\)", finding.rows[0]
    )
    assert not PRIVATE.search(everything_written())
