"""`bind`: claims drafted from names, and never from values."""

from pathlib import Path

import pytest
from samples import cli, snapshot, verdicts, write

import studylock
from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.scored import Scored
from studylock.specs.folder import Folder

TABLE = """
Accuracy of each model.

| Model | X | Y | Overall |
|-|-|-|-|
| M | **90.0** | **60.0** | **75.0** |
| N | 70.0 | 50.0 | 60.0 |
"""


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    log = "{kind: log, path: log.csv, fields: {truth: t, choice: c}}"
    models = [
        "logreg",
        "random_forest",
        "svm",
        "resnet50",
        "resnet5",
        "bert",
        "bert_plus_crf",
        "ours",
    ]
    folder = write(
        tmp_path_factory.mktemp("names") / "protocol.yaml",
        f"""
        format: 1
        title: Names
        datasets: {{cifar10: {{labels: [cat, dog]}}, sst_2: {{labels: [0, 1]}}}}
        models: {{{", ".join(f"{each}: {log}" for each in models)}}}
        """.replace("log.csv", "'{dataset}.csv'"),
    ).parent
    with Scored.open(Folder(folder)) as scored:
        return Vocabulary(scored)


@pytest.mark.parametrize(
    ("heading", "keys"),
    [
        ("Logistic regression", {"model": "logreg"}),
        ("RF", {"model": "random_forest"}),
        ("Support vector machine [12]", {"model": "svm"}),
        ("ResNet-50†", {"model": "resnet50"}),
        ("BERT + CRF", {"model": "bert_plus_crf"}),
        ("XT (ours)", {"model": "ours"}),
        ("SVM (ours)", {"model": "svm"}),
        ("CIFAR-10 Acc. (%) ↑", {"dataset": "cifar10", "metric": "accuracy"}),
        ("SST-2", {"dataset": "sst_2"}),
        ("AUPRC [95% CI]", {"metric": "average_precision"}),
        ("Top-5", {"metric": "top_k_accuracy", "k": 5}),
        ("F1 (dog)", {"metric": "f1", "label": "dog"}),
        ("Class 1", {"label": "1"}),
        ("1", None),
        ("Weighted F1", None),
        ("Val accuracy", None),
        ("BERT-large", None),
        ("BERT+", None),
        ("BERT tuned", None),
        ("CIFAR-100", None),
        ("Δ Accuracy", None),
        ("Ours w/o dropout", None),
        ("Ours (small)", None),
        ("SVM, BERT", None),
    ],
)
def test_a_heading_is_understood_whole_or_not_at_all(vocabulary, heading, keys):
    assert vocabulary.of_heading(heading) == keys


def test_a_caption_gives_only_what_it_names_once(vocabulary):
    said = vocabulary.of_caption(
        "Balanced accuracy of BERT and SVM on CIFAR-10, ± s.e. over 5 runs"
    )
    assert said == {"metric": "balanced_accuracy", "dataset": "cifar10", "spread": "se"}


def test_a_draft_that_the_names_settle_holds_as_it_is(tidy):
    paper = write(tidy / "a.md", TABLE)
    before = snapshot()
    printed = cli("bind", tidy, paper)
    assert (snapshot(), "6 numbers held and 0 did not" in printed.stderr) == (before, True)
    write(tidy / "claims.yaml", printed.stdout)
    audit = studylock.audit(tidy)
    assert (audit.passed, len(verdicts(audit))) == (True, 6)
    assert studylock.bind(tidy, paper).text == ""


def test_values_have_no_say(tidy):
    right = studylock.bind(tidy, write(tidy / "a.md", TABLE))
    swapped = studylock.bind(tidy, write(tidy / "a.md", TABLE.replace("| X | Y |", "| Y | X |")))
    assert sorted(swapped.text) == sorted(right.text)
    assert [each.stated.number_at.line for each in swapped.failing] == [5, 5, 6, 6]
    unnamed = studylock.bind(tidy, write(tidy / "a.md", TABLE.replace("| N |", "| Other |")))
    assert ("Other: FILL_IN" in unnamed.text, unnamed.holding) == (True, 3)


@pytest.mark.parametrize(
    "existing",
    [
        "",
        "# Mine\nclaims:\n#  - id: x",
        "claims:  # mine\r\n- {id: a, model: m, metric: errors, printed: 10}\r\n\r\n# Theirs\r\nsource: Them\r\n",
        "manuscripts:\n    - path: a.md\nclaims:\n    - id: table1\n      metric: units\n      printed: 40",
    ],
)
def test_writing_keeps_what_the_claims_file_had(tidy, existing):
    paper = write(
        tidy / "a.md", f"<!-- studylock: begin -->\n{TABLE}\nM makes 10 errors, and N makes 16."
    )
    (tidy / "claims.yaml").write_bytes(existing.encode())
    assert studylock.bind(tidy, paper, write=True).in_prose == 2
    text = (tidy / "claims.yaml").read_bytes().decode()
    assert [each for each in existing.splitlines(keepends=True) if each not in text] == []
    for model in "mn":
        text = text.replace("# - {id: line", "- {id: line", 1).replace(
            "FILL_IN", f"errors, model: {model}", 1
        )
    Path(tidy / "claims.yaml").write_bytes(text.encode())
    audit = studylock.audit(tidy)
    assert audit.passed, audit.findings


def test_grouped_headings_are_drafted_and_other_tables_passed_over(tidy):
    paper = write(
        tidy / "a.tex",
        r"""
        \begin{tabular}{ll} Setting & Value \\ Rate & 0.1 \end{tabular}
        \begin{table}\begin{tabular}{lccc}
        & \multicolumn{2}{c}{Group x} & Group y \\
        Model & Acc (\%) & Correct / Errors & F1 \\
        M & 90.0 & 18 / 2 & 0.6 \\
        \end{tabular}\label{tab:groups}\end{table}
        """,
    )
    result = studylock.bind(tidy, paper)
    assert "a.tex:1: passed over" in result.notes[0]
    assert "F1: {metric: f1, label: FILL_IN}" in result.text
    assert ("id: groups" in result.text, result.holding, result.failing) == (True, 3, [])
