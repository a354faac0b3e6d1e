"""A typical paper: three datasets, four methods, six seeds and one file a run."""

import re
import shutil
from pathlib import Path

import pytest
from samples import CASES, append, audit_with, start, verdicts

import studylock

PAPER = CASES / "paper"
MODELS = ["logreg", "knn", "rf", "ours"]
ANALYSIS = """
analyses:
  rivals: {kind: differences, status: confirmatory, dataset: digits, run: 0, test: mcnemar,
           pairs: [[ours, rf], [ours, knn], [ours, logreg]], correction: holm}
"""
OURS = "dataset: digits, model: ours"
TESTED = f"{OURS}, minus: {{model: rf}}, run: 0, metric: p_value, test: mcnemar"
PROSE = [
    f"{OURS}, metric: runs, printed: 6",
    "dataset: digits, metric: units, printed: 1797",
    f"{OURS}, metric: accuracy, printed: 98.0%",
    f"{OURS}, metric: accuracy, minus: {{model: rf}}, relative: true, printed: 2.0%",
    f"{OURS}, metric: accuracy, minus: {{model: rf}}, printed: 1.9 points",
    f"{TESTED}, adjusted: true, status: confirmatory, printed: < 0.001",
    f"{TESTED}, adjusted: true, printed: 4.8×10^-7",
    "dataset: digits, model: logreg, run: 0, metric: top_k_accuracy, k: 5, printed: 99.9%",
]


def cells(name):
    lines = (PAPER / f"tables/{name}.tex").read_text().splitlines()[4:-2]
    plain = (re.sub(r"\\textbf|[{}]|\\\\", "", each.replace(r"$\pm$", "±")) for each in lines)
    return [[cell.strip() for cell in each.split("&")[1:]] for each in plain]


def claims():
    yield from PROSE
    for model, row in zip(MODELS, cells("main"), strict=True):
        columns = [f"dataset: {each}" for each in ("digits", "cancer", "diabetes")] + [
            "across: mean"
        ]
        for keys, cell in zip(columns, row, strict=True):
            yield f"model: {model}, {keys}, metric: accuracy, percent: true, printed: {cell}"
    own = "dataset: diabetes, run: 0"
    for model, row in zip(MODELS, cells("auc"), strict=True):
        for metric, cell in zip(["roc_auc", "average_precision"], row, strict=True):
            drawn = "interval: {method: percentile, draws: 100}"
            yield f"model: {model}, {own}, metric: {metric}, {drawn}, printed: '{cell}'"
    for sex, row in zip("FM", cells("sub"), strict=True):
        for keys, cell in zip(
            ["decisions", "accuracy, percent: true", "roc_auc"], row, strict=True
        ):
            yield f"model: ours, {own}, where: {{sex: {sex}}}, metric: {keys}, printed: {cell}"


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    study = tmp_path_factory.mktemp("paper") / "study"
    studylock.init(study, from_log=PAPER / "runs")
    append(study / "protocol.yaml", ANALYSIS)
    start(study)
    return study


def test_its_draft_is_short_and_every_result_is_a_claim_that_holds(drafted):
    study = shutil.copytree(drafted, Path("study"))
    assert len((study / "protocol.yaml").read_text().splitlines()) < 40
    audit = audit_with(study, [f"{{id: c{i}, {each}}}" for i, each in enumerate(claims())])
    found = list(verdicts(audit).values())
    assert audit.passed, audit.findings
    assert (found.count("reproduced"), found.count("consistent"), len(found)) == (30, 8, 38)
    studylock.audit(study, out="out")
    report = Path("out/report.md").read_text(encoding="utf-8")
    assert "The bounds of 8 intervals from the author's own bootstrap" in report.replace("\\", "")
    assert "0.854" not in Path("out/values.json").read_text()


def test_a_bound_that_no_bootstrap_could_give_fails(drafted):
    keys = (
        "model: logreg, dataset: diabetes, run: 0, metric: roc_auc, interval: {method: percentile"
    )
    audit = audit_with(
        shutil.copytree(drafted, Path("study")),
        [
            f"{{id: narrow, {keys}, draws: 100}}, printed: '0.854 [0.844, 0.864]'}}",
            f"{{id: wide, {keys}, draws: 100}}, printed: '0.854 [0.754, 0.888]'}}",
            f"{{id: estimate, {keys}, draws: 100}}, printed: '0.856 [0.824, 0.888]'}}",
            f"{{id: more_draws, {keys}, draws: 10000}}, printed: '0.854 [0.824, 0.888]'}}",
        ],
    )
    assert set(verdicts(audit).values()) == {"differs"}
