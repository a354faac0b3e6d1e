"""`studylock check`: a manuscript and its predictions, with no YAML."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from itertools import permutations
from pathlib import Path

import pytest
from samples import REPOSITORY, cli, edit, refusal, snapshot, write

import studylock
from studylock.checks.checking.manuscript import Manuscript
from studylock.checks.checking.running import scratch_study
from studylock.checks.manuscripts.documents import Documents
from studylock.pipeline.drafts.settling import Options, settled
from studylock.specs.folder import Folder

PAPER = REPOSITORY / "tests/cases/paper"


@contextmanager
def checker(runs):
    """Imports once, for many manuscripts."""
    with scratch_study(settled([runs], Options()).terms) as context:

        def check(path, **means):
            parts = Manuscript(context, Documents(Folder(Path())), Path(path), means).parts()
            found = sorted(
                (pair for part in parts for pair in part.numbers()),
                key=lambda pair: pair[0].span.start,
            )
            return [number for _, number in found]

        yield check


@pytest.fixture(scope="module")
def paper():
    with checker(PAPER / "runs") as check:
        yield check


def write_runs(folder):
    """Of 60 units, `old` gets 83.3% right, and `new` 78.3%."""
    for name, wrong in ("old", 10), ("new", 13):
        lines = (
            f"u{n},{'ab'[n % 3 == 0]},{'ab'[(n % 3 == 0) ^ (n < wrong)]},{'fm'[n % 2]}\n"
            for n in range(60)
        )
        write(folder / f"{name}.csv", "id,truth,prediction,sex\n" + "".join(lines))
    return folder


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with checker(write_runs(tmp_path_factory.mktemp("runs"))) as check:
        yield lambda text, name="p.md", **means: check(write(name, text), **means)


def copy_manuscript():
    shutil.copytree(PAPER, ".", ignore=shutil.ignore_patterns("runs"), dirs_exist_ok=True)


def test_the_main_table_holds_and_what_is_unsaid_is_not_checked(paper):
    copy_manuscript()
    numbers = paper("paper.tex")
    of = {
        name: [number for number in numbers if name in number.file]
        for name in ("main", "auc", "sub")
    }
    assert [number.verdict for number in of["main"]] == ["right"] * 16
    assert [("which run" in number.reason) for number in of["auc"]] == [True] * 8
    assert [("one model" in number.reason) for number in of["sub"]] == [True] * 6
    prose = {number.printed: number.verdict for number in numbers if number.file == "paper.tex"}
    assert (prose.pop("98.0%"), set(prose.values())) == ("right", {"not_checked"})


def swaps(every):
    text = (PAPER / "tables/main.tex").read_text()
    cells = list(re.finditer(r"(?<=& )(?:\\textbf\{)?\d\d\.\d[^&\n]*?(?= &| \\\\)", text))
    assert len(cells) == 16
    for cell, other in list(permutations(cells, 2))[::every]:
        yield (
            text[: cell.start()] + other[0] + text[cell.end() :],
            text.count("\n", 0, cell.start()) + 1,
            other[0],
        )


@pytest.mark.parametrize("every", [23, pytest.param(1, marks=pytest.mark.slow)])
def test_a_cell_with_anothers_value_is_named(paper, every):
    copy_manuscript()
    write("paper.tex", re.sub(r".*tables/(auc|sub).*", "", Path("paper.tex").read_text()))
    for text, line, value in swaps(every):
        write("tables/main.tex", text)
        [wrong] = [number for number in paper("paper.tex") if number.verdict == "wrong"]
        assert (wrong.file, wrong.line, wrong.printed[:4]) == (
            "tables/main.tex",
            line,
            re.search(r"[\d.]+", value)[0],
        )


def test_a_table_of_one_run_shows_which_of_its_cells_is_wrong(paper):
    copy_manuscript()
    edit(Path("tables/auc.tex"), "0.835 [", "0.935 [")
    [wrong] = [number for number in paper("paper.tex") if number.verdict == "wrong"]
    assert (wrong.line, wrong.recomputed, "run 0" in wrong.reason) == (6, "0.835", True)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Mean of ten seeds.\n\n| Model | Digits accuracy |\n|-|-|\n| RF | 96.7 |\n| ours | 97.5 |", "speaks of 10 runs"),
        ("| Model | Diabetes accuracy |\n|-|-|\n| k-NN | 77.2 ± 0.9 |", "what its ± is"),
        ("| Model | Diabetes accuracy |\n|-|-|\n| k-NN | 77.2 ± 0.4 |", "a standard error"),
        ("| Model | Diabetes accuracy |\n|-|-|\n| k-NN | 77.2 [70.1, 80.2] |", "how it made its interval"),
        ("Table 1: Median of the seeds.\n\n| Model | Diabetes accuracy |\n|-|-|\n| k-NN | 77.2 |", "only the mean"),
        ("| Model | Diabetes accuracy |\n|-|-|\n| k-NN | 77.33 |", "among its runs"),
    ],
)  # fmt: skip
def test_what_the_paper_leaves_unsaid_makes_no_number_wrong(paper, text, reason):
    numbers = paper(write("p.md", text))
    assert {(number.verdict, reason in number.reason) for number in numbers} == {
        ("not_checked", True)
    }


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        ("The old model reaches 83.3% accuracy.", "right"),
        ("The old model reaches 78.3% accuracy.", "wrong"),
        ("Old: an accuracy of 83.3, while new gets 0.783.", "right right"),
        ("The accuracy is 83.3% for old and 93.3% for new.", "right wrong"),
        ("For men, old has an accuracy of 83.3%.", "right"),
        ("Old reaches 83.3% accuracy, and is 5.0% ahead.", "right not_checked"),
        ("It reaches 83.3% accuracy.", "not_checked"),
        ("The old model reaches 83.3%.", "not_checked"),
        ("With noise, old reaches 50.0% accuracy.", "not_checked"),
        ("Old reaches 50.0% accuracy, when it is not tuned.", "not_checked"),
        ("Old improves accuracy by 5.0%.", "not_checked"),
        ("Old and new reach accuracies of 83.3% and 78.3%.", "not_checked not_checked"),
        ("Old and new have an accuracy of 83.3% and 78.3%.", "not_checked not_checked"),
        ("Old has an accuracy of 11.1%, and new 22.2% for men.", "not_checked wrong"),
        ("| Model | Accuracy |\n|-|-|\n| old | 78.3 |\n| new | 83.3 |", "wrong wrong"),
        ("| Model | Accuracy |\n|-|-|\n| old | 83.3 |\n| BERT | 78.3 |", "right not_checked"),
        ("| Model | F1 |\n|-|-|\n| old | 83.3 |", "not_checked"),
        ("| Layer | Width |\n|-|-|\n| first | 83.3 |", "not_checked"),
        ("On validation:\n\n| Model | Accuracy |\n|-|-|\n| old | 70.0 |\n| new | 71.0 |", "not_checked not_checked"),
        ("A\n\n| Model | Accuracy |\n|-|-|\n| old | 83.3 |\n| new | 78.3 |\n\nB\n\n| Method | Acc |\n|-|-|\n| old | 70.0 |\n| new | 71.0 |", "right right not_checked not_checked"),
        ("Old has an accuracy of .733, and new 78 percent.", "wrong right"),
        ("With 10% of the data, old reaches 50.0% accuracy.", "not_checked not_checked"),
        ("We move to the IMDB corpus. Old reaches 50.0% accuracy.", "not_checked"),
        ("# Related work\n\nOld reaches 50.0% accuracy.", "not_checked"),
        ("# Abstract\n\nOld reaches 83.3% accuracy.\n\n# End\n\nOld reaches 84.3% accuracy.", "right wrong"),
        ("# Women\n\nNew reaches 76.7% accuracy.\n\n# Men\n\nNew reaches 78.3% accuracy.", "right wrong"),
        ("# Women\n\n| Model | Acc |\n|-|-|\n| new | 76.7 |\n\n# Men\n\n| Model | Acc |\n|-|-|\n| new | 80.0 |", "right right"),
        ("| Model | Acc / Macro-F1 |\n|-|-|\n| old | 83.3 / 81.7 |", "right right"),
        ("| Model | Acc | Macro-F1 |\n|-|-|-|\n| old [3] | 11.1 | 22.2 |\n| new [4] | 78.3 | 33.3 |", "not_checked not_checked right wrong"),
        ("Data are from two clinical trials. The training took long. Old reaches 50.0% accuracy.", "wrong"),
        ("- Interviews with women\n\nNew reaches 78.3% accuracy.", "right"),
        ("Women\n=====\n\nNew reaches 76.7% accuracy.", "right"),
        ("Old gives +5.0% accuracy.", "not_checked"),
        ("Table 1: Accuracy and area under the curve.\n\n| Model | Acc |\n|-|-|\n| old | 70.0 |", "wrong"),
        ("| Model | Acc / Macro-F1 |\n|-|-|\n| old | 83.3 / 81.7 |\n| new | 78.3 / – |", "right right right"),
        ("# Women\n\nOverall, new reaches 78.3% accuracy.", "not_checked"),
        ("# Women\n\nThe full cohort.\n\n| Model | Acc |\n|-|-|\n| new | 76.7 |", "not_checked"),
        ("# Looking beyond men\n\nNew reaches 78.3% accuracy.", "not_checked"),
        ("# Women\n\n## Scores\n\nNew reaches 76.7% accuracy.\n\n# End\n\nNew reaches 78.3% accuracy.", "right right"),
        ("# Women\n\n## Performance\n\n| Model | Acc |\n|-|-|\n| new | 78.3 |", "wrong"),
        ("# Training and results\n\nNew reaches 50.0% accuracy.", "wrong"),
        ("Old has 93.3% accuracy.\n\n| Model | Accuracy |\n|-|-|\n| old | 83.3 |", "wrong right"),
    ],
)  # fmt: skip
def test_a_number_is_tied_by_its_words_and_never_by_its_value(pair, text, verdicts):
    assert [number.verdict for number in pair(text)] == verdicts.split()


@pytest.mark.parametrize(
    ("caption", "of_women", "of_all"),
    [
        ("Table 2. Results for women.", "right", "wrong"),
        ("Accuracy of all models on the female patients", "right", "wrong"),
        ("Scores. Women only.", "right", "wrong"),
        ("Results excluding women.", "not_checked", "not_checked"),
        ("Results for non-female patients.", "not_checked", "not_checked"),
        ("Results for men and women.", "not_checked", "not_checked"),
        ("Scores. Women are discussed below.", "not_checked", "not_checked"),
        ("Results on all patients, including women.", "not_checked", "not_checked"),
        ("Median across sexes.", "not_checked", "not_checked"),
        ("Mean accuracy over the 12 subjects.", "not_checked", "not_checked"),
    ],
)
def test_a_caption_gives_a_slice_only_where_it_plainly_does(pair, caption, of_women, of_all):
    for printed, verdict in ("76.7", of_women), ("78.3", of_all):
        *_, number = pair(f"{caption}\n\n| Model | Acc |\n|-|-|\n| new | {printed} |")
        assert number.verdict == verdict


def test_the_user_can_say_what_a_heading_means(pair):
    text = "| Model | Tickets F1 |\n|-|-|\n| BERT | 0.783 |"
    [number] = pair(text, BERT="new", Tickets="", F1="accuracy")
    assert number.verdict == "right"
    with pytest.raises(studylock.InputError, match="'nwe' is no metric, and none of new, old"):
        pair(text, BERT="nwe")


def test_a_latex_section_gives_its_slice(pair):
    text = "\\section*{Women}\\label{w}\nNew reaches 76.7\\% accuracy.\n\\subsection{Men} New reaches 80.0\\% accuracy."
    assert [number.verdict for number in pair(text, "p.tex")] == ["right", "right"]


def test_with_one_model_a_stale_abstract_is_wrong_and_a_line_with_no_owner_is_not():
    text = (
        "We reach 99.5% accuracy.\n\nWe reach 83.3% accuracy.\n\nAccuracy: 83.3%\n\nAccuracy: 70.0%"
    )
    result = studylock.check(write("p.md", text), write_runs(Path("runs")) / "old.csv")
    assert [number.verdict for number in result.numbers] == [
        "wrong",
        "right",
        "right",
        "not_checked",
    ]


def test_markup_that_cannot_be_read_leaves_its_number_unchecked(pair):
    text = r"\begin{tabular}{ll} Model & Accuracy \\ old & \half{83.3} \\ new & 78.3 \end{tabular}"
    assert [number.verdict for number in pair(text, "p.tex")] == ["not_checked", "right"]


def test_the_command_names_the_wrong_number_and_writes_nothing():
    shutil.copytree(REPOSITORY / "example", "example")
    before = snapshot()
    result = cli("check", "example/paper.tex", "example/runs", "--format", "json")
    found = json.loads(result.stdout)
    [wrong] = found["wrong"]
    assert (result.exit_code, len(found["right"]), len(found["not_checked"])) == (1, 7, 1)
    assert [wrong[key] for key in ("file", "line", "printed", "recomputed")] == [
        "example/paper.tex",
        15,
        "98.1",
        "97.9",
    ]
    assert snapshot() == before


def test_it_fails_if_no_number_could_be_checked():
    result = cli("check", write("p.md", "We get 83.3%."), write_runs(Path("runs")), "--save", "s")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (
        1,
        "1 number: 0 right, 0 wrong, 1 not checked.",
    )
    assert not Path("s").exists()
    assert "The manuscript comes first" in refusal("check", "runs", "p.md")


def test_predictions_that_fail_a_gate_check_nothing():
    edit(write_runs(Path("runs")) / "new.csv", "u59,a,a,m\n", "")
    result = cli("check", write("p.md", "Old reaches 83.3% accuracy."), "runs")
    assert (result.exit_code, result.stdout, "fail a gate" in result.stderr) == (1, "", True)


@pytest.mark.parametrize("study", ["study", "."])
def test_a_saved_study_gates_the_manuscript_and_the_predictions_themselves(study):
    table = "| Model | Accuracy | Speed |\n|-|-|-|\n| old | 83.3 | 1.5 |\n| new | 78.3 [1.0, 99.0] | 2 |\n| BERT | 9.9 | 3 |"
    gaps = "| Model | Macro-F1 | MCC |\n|-|-|-|\n| old | 81.7 | – |"
    write(
        "p.md", f"Old reaches 83.3% accuracy.\n\n{table}\n\nOld reaches 83.3% accuracy.\n\n{gaps}"
    )
    result = cli("check", "p.md", write_runs(Path("runs")), "--save", study)
    audit = re.search("Next: studylock (.*)", result.stderr)[1].split()
    assert (result.exit_code, cli(*audit).exit_code) == (0, 0)
    assert len(studylock.audit(study, root=".").outcomes) == 3
    for path, old, new in ("p.md", "| 83.3 |", "| 84.3 |"), ("runs/old.csv", "u59,a,a", "u59,a,b"):
        edit(Path(path), old, new)
        assert cli(*audit).exit_code == 1
        edit(Path(path), new, old)


def test_a_grade_on_its_own_scale_is_no_percentage():
    write("net.csv", "id,score\n" + "".join(f"{row},{7 + row % 2}\n" for row in range(20)))
    write("paper.md", "| Model | Mean score |\n|---|---|\n| net | 7.5 |\n")
    result = cli("check", "paper.md", "net.csv", "--set", "scale=1,10")
    assert "1 number: 1 right" in result.stdout


def test_queries_that_all_rank_the_same_documents_are_read_once_the_task_is_named():
    row = '{"id": ID, "truth": {"a": 1, "b": 0}, "prediction": {"a": 0.2, "b": 1.5}}\n'
    write("net.jsonl", "".join(row.replace("ID", str(query)) for query in range(20)))
    write("paper.md", "| Model | MRR |\n|---|---|\n| net | 0.50 |\n")
    assert "1 right" in cli("check", "paper.md", "net.jsonl", "--task", "ranking").stdout


def two_files():
    for name, wrong in ("extra_trees_preds", 2), ("logreg_preds", 5):
        lines = (f"{row},{row % 2},{(row + (row < wrong)) % 2}\n" for row in range(20))
        write(f"runs/{name}.csv", "id,truth,pred\n" + "".join(lines))


TABLE = """
Table 1: Scores, with the best in bold.

| Method | Accuracy | Error rate |
|---|---|---|
| Logistic regression | **0.75** | 0.25 |
| Extra Trees (ours) | 0.90 | **0.10** |
"""


def test_a_model_is_known_with_ours_after_it_and_with_no_word_of_its_file():
    two_files()
    write("paper.md", f"Extra Trees attains an accuracy of 81%.\n{TABLE}")
    assert "5 numbers: 4 right, 1 wrong" in cli("check", "paper.md", "runs").stdout


def test_a_saved_table_is_held_to_the_bold_that_its_caption_promises():
    two_files()
    write("paper.md", TABLE)
    assert cli("check", "paper.md", "runs", "--save", ".").exit_code == 0
    assert "found 0.75 in bold" in cli("audit", ".").stdout


def test_the_hint_for_a_bare_f1_works():
    two_files()
    write("paper.md", "| Model | F1 |\n|---|---|\n| Extra Trees | 0.90 |\n| LogReg | 0.50 |\n")
    assert "'F1=F1 label NAME'" in cli("check", "paper.md", "runs").stdout
    result = cli("check", "paper.md", "runs", "--means", "F1=F1 label 1")
    assert "1 right, 1 wrong" in result.stdout


def test_a_percentage_with_no_sign_gets_a_hint():
    two_files()
    studylock.init("study", from_log="runs/logreg_preds.csv")
    write("study/claims.yaml", "claims: [{id: a, metric: accuracy, printed: 75.0}]")
    cli("freeze", "study"), cli("run", "study")
    assert "add `percent: true`" in cli("audit", "study").stdout


def test_run_warns_of_a_model_that_was_saved_after_its_log(caplog):
    two_files()
    write("model.py", "changed = True")
    studylock.init(".", from_log="runs/logreg_preds.csv", tracked=True, made_by=["model.py"])
    os.utime("runs/logreg_preds.csv", (0, 0))
    studylock.freeze("."), studylock.run(".")
    assert "model.py was saved after runs/logreg_preds.csv" in caplog.text
