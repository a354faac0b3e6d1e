"""`studylock evaluate`: files as people have them, with no protocol."""

import json
import shlex
import shutil
from pathlib import Path

import click
import pytest
from samples import REPOSITORY, cli, refusal, rows, snapshot, write
from task_samples import DATASETS, task_rows, write_rows

import studylock
from studylock import questions

SHAPES = REPOSITORY / "tests/cases/shapes"
ON_TWELVE = """json-keyed-by-id.json json-by-column.json json-by-column-then-id.json
    json-wrapped-records.json truths-by-split-then-id openai-batch tabs-with-commas
    three-lines-then-no-header.csv predictions.arff weka-plain-text.txt fasttext"""


def evaluated(line, *paths):
    result = cli("evaluate", *paths, *shlex.split(line), "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def estimates(line, *paths):
    """By the dataset, the model and the metric, each only where there are several."""
    scores = evaluated(line, *paths)["scores"]
    keys = [key for key in ("dataset", "model") if len({row[key] for row in scores}) > 1]
    return {
        " ".join(row[key] for key in (*keys, "metric")): round(row["estimate"], 4) for row in scores
    }


@pytest.mark.parametrize("name", ON_TWELVE.split())
def test_a_shape_is_read_with_no_option_and_can_be_saved(name):
    [accuracy, *_] = evaluated("--save study", SHAPES / name)["scores"]
    assert (accuracy["estimate"], accuracy["n"]) == (0.75, 12)
    assert rows(
        "study", "SELECT estimate, n FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    ) == [(0.75, 12)]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("saturated-logits.csv", "--metric auc --metric ap", {"roc_auc": 0.7778, "average_precision": 0.8107}),
        ("tasks-pooled.csv", "", {"tone accuracy": 0.9, "tone macro_f1": 0.9, "theme macro_f1": 0.6}),
        ("multi-label-cells.csv", "", {"accuracy": 0.8333, "micro_f1": 0.9296, "macro_f1": 0.9287}),
        ("fold-folders", "", {"accuracy": 0.7917}),
        ("mean-sd-over-folds.csv", "", {"accuracy": 0.8333, "roc_auc": 0.9750}),
        ("standard-error.csv", "", {"accuracy": 0.7}),
        ("micro-f1-without-none.csv", "--metric '{metric: micro_f1, label: [made_of, near, part_of], name: f}'", {"f": 0.6667}),
        ("auc-from-choice-and-confidence.csv", "", {"roc_auc": 0.99}),
        ("quadratic-kappa.csv", "--metric qwk --metric kappa", {"qwk": 0.885, "kappa": 0.5833}),
        ("trapezoid-pr-auc.csv", "--metric pr_auc --set scoring.average_precision.area=trapezoid", {"average_precision": 0.9333}),
        ("auc-weighted-by-support.csv", "--set scoring.roc_auc.average=weighted", {"roc_auc": 0.8273}),
        ("sample-weights.csv", "", {"accuracy": 0.9577, "roc_auc": 0.995}),
        ("json-by-split.json", "", {"test accuracy": 0.75, "validation accuracy": 1}),
        ("json-by-split.json", "--set where.split=test", {"accuracy": 0.75}),
        ("json-by-split.json", "--set records=test", {"accuracy": 0.75}),
        ("two-tasks-side-by-side.csv", "", {"fine svm_fine accuracy": 0.75, "fine knn_fine accuracy": 0.85, "coarse knn_coarse accuracy": 0.9}),
    ],
)  # fmt: skip
def test_a_shape_gives_its_right_value(name, options, expected):
    found = estimates(options, SHAPES / name)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize(
    ("name", "named", "answer", "expected"),
    [
        ("codes-shifted-lowest-never-chosen.csv", "--set codes.choice=", "--set 'codes.choice={1: 2, 2: 3, 3: 4}'", {"accuracy": 0.7949}),
        ("padded-duplicates.csv", "--set fields.unit=", "--set fields.unit=image", {"accuracy": 0.7619}),
        ("padded-duplicates.csv", "leave it empty", "--set fields.unit=", {"accuracy": 0.7083}),
        ("label-only-predicted.csv", "--set labels=", "--set labels=ash,elm,oak,yew", {"macro_f1": 0.6188}),
        ("label-only-predicted.csv", "--set labels=", "--set 'labels=[ash, elm, oak]'", {"macro_f1": 0.825}),
        ("subtasks-mean.csv", "--by subtask", "--by subtask", {"accuracy": 0.625}),
    ],
)  # fmt: skip
def test_two_readings_are_a_question_that_names_its_option(name, named, answer, expected):
    result = cli("evaluate", SHAPES / name)
    assert (result.exit_code, result.stdout, named in result.stderr) == (2, "", True)
    found = estimates(f"{answer} --save study", SHAPES / name)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert studylock.audit("study").passed


def test_a_mean_among_folds_or_slices_is_printed_with_its_spread():
    assert "0.829 ± 0.061" in cli("evaluate", SHAPES / "mean-sd-over-folds.csv").stdout
    assert "0.750 ± " in cli("evaluate", SHAPES / "subtasks-mean.csv", "--by", "subtask").stdout


def test_at_a_terminal_it_asks(monkeypatch):
    write(
        "wide.csv",
        "id,label,bert,svm\n"
        + "".join(
            f"{n},{'ab'[n % 2]},{'ab'[n % 2 ^ (n < 3)]},{'ab'[n % 2 ^ (n < 6)]}\n"
            for n in range(30)
        ),
    )
    assert "Answer with --prediction" in refusal("evaluate", "wide.csv")
    monkeypatch.setattr(questions, "is_at_a_terminal", lambda: True)
    monkeypatch.setattr(
        click, "prompt", lambda text, *_, **__: "label" if "true label" in text else "bert, svm"
    )
    assert estimates("wide.csv")["bert accuracy"] == 0.9
    assert estimates("wide.csv")["svm accuracy"] == 0.8


def answers(wrong, header="id,truth,prediction", size=40):
    lines = (f"u{n},{'ab'[n % 2]},{'ab'[n % 2 ^ (n < wrong)]}\n" for n in range(size))
    return f"{header}\n{''.join(lines)}"


def test_several_files_are_models_that_are_compared_by_their_ids():
    write("old.csv", answers(10))
    header, *lines = answers(4).splitlines()
    write("elsewhere/new.tsv", "\n".join([header, *lines[::-1]]).replace(",", "\t"))
    before = snapshot()
    result = evaluated("elsewhere/new.tsv old.csv")
    [accuracy, _] = result["differences"]
    assert (accuracy["model"][-3:], accuracy["p_value"]) == ("new", 2 / 2**6)
    assert accuracy["estimate"] == pytest.approx(0.15)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (answers(4, size=39), "new.csv lacks 1 of the units of old.csv, such as 'u39'"),
        (answers(4).replace("u38,a", "u38,b").replace("u39,b", "u39,a"), "'u38' has another truth"),
    ],
)
def test_models_on_other_units_are_not_compared(new, message):
    write("old.csv", answers(10))
    write("new.csv", new)
    assert message in refusal("evaluate", "old.csv", "new.csv")


def test_options_name_what_no_heading_does():
    write("log.csv", answers(4, "id,x,z"))
    assert "--truth" in refusal("evaluate", "log.csv")
    result = cli("evaluate", "log.csv", "--truth", "x", "--prediction", "z")
    assert result.stdout.startswith("Took x as the truth and z as the prediction.")
    assert "no field 'y'" in refusal("evaluate", "log.csv", "--truth", "y", "--prediction", "z")
    assert "cannot be both" in refusal("evaluate", "log.csv", "--truth", "z", "--prediction", "z")
    write("out/a.csv", "id,z\n" + "".join(f"u{n},a\n" for n in range(40)))
    assert estimates("out/a.csv --prediction z --truth log.csv --truth x")["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("header", "prefix", "options"),
    [("Key,label\n", "u", ""), (",label\n", "u", ""), ("", "u", "--prediction 2"), (",label\n", "", "--set fields.unit=1")],
)  # fmt: skip
def test_rows_that_have_ids_never_go_by_position(header, prefix, options):
    order = [7 * n % 40 for n in range(40)]
    write(
        "gold.csv",
        f"{'id' if prefix else ''},label\n"
        + "".join(f"{prefix}{n},{'abc'[n % 3]}\n" for n in range(40)),
    )
    write("sub.csv", header + "".join(f"{prefix}{n},{'abc'[(n + (n < 4)) % 3]}\n" for n in order))
    assert estimates(f"sub.csv --truth gold.csv {options}")["accuracy"] == 0.9
    if not prefix:
        assert "number their rows in different orders" in refusal(
            "evaluate", "sub.csv", "--truth", "gold.csv"
        )


@pytest.mark.parametrize(("header", "size"), [("true", 20), ("false", 21)])
def test_a_series_header_is_a_question_that_either_answer_settles(header, size):
    write("preds.csv", "0\n" + "0\n1\n1\n1\n" * 5)
    write("labels.csv", "0\n" + "0\n1\n0\n1\n" * 5)
    assert "--set header=" in refusal("evaluate", "preds.csv")
    assert evaluated(f"preds.csv --set header={header}")["scores"][0]["n"] == size


def test_judgments_may_have_one_document_for_each_query():
    write("bm25", "q1 E1 a 1 2.0 r\nq2 E1 a 1 2.0 r\nq2 E1 b 2 1.0 r\n")
    write("qrels", "q1 00 a 1\nq2 00 b 2\n")
    assert estimates("qrels bm25")["mrr"] == 0.75


@pytest.mark.parametrize("study", ["runs", "runs/study"])
def test_a_saved_studys_copies_are_no_further_models(study):
    write("runs/old.csv", answers(10))
    write("runs/new.csv", answers(4))
    assert evaluated(f"runs --save {study}") == evaluated("runs")


@pytest.mark.parametrize("spelt", ["im{}.png", "photos/IM_{:03}.jpg"])
def test_ids_that_are_spelt_apart_still_show_that_the_rows_are_in_another_order(spelt):
    rows = (f"{spelt.format(n)},{'ab'[n % 2]}\n" for n in range(40))
    write("gold.csv", "qq,label\n" + "".join(rows))
    write("sub.csv", "zz,label\n" + "".join(f"im{n},{'ab'[n % 2]}\n" for n in range(40)[::-1]))
    assert "ids that are spelt alike" in refusal("evaluate", "sub.csv", "--truth", "gold.csv")


def test_a_bare_file_named_for_a_model_holds_its_choices():
    write("gold.txt", "".join(f"{'ab'[n % 2]}\n" for n in range(40)))
    write("model.txt", "".join(f"{'ab'[n % 2 ^ (n < 4)]}\n" for n in range(40)))
    assert estimates("model.txt --truth gold.txt")["accuracy"] == 0.9


def test_neither_file_needs_a_header():
    write("gold.csv", "".join(f"u{n},{'ab'[n % 2]}\n" for n in range(40)))
    write("sub.csv", "".join(f"u{n},{'ab'[n % 2 ^ (n < 4)]}\n" for n in range(40)[::-1]))
    assert estimates("sub.csv --truth gold.csv --truth 2 --prediction 2")["accuracy"] == 0.9


def test_a_row_with_true_in_it_is_no_header():
    write(
        "log.csv",
        "ill,marker\n" + "".join(f"{str(n > 8).upper()},{n / 21:.2f}\n" for n in range(20)),
    )
    assert "--truth" in refusal("evaluate", "log.csv")


def test_a_models_probabilities_are_not_taken_for_anothers():
    lines = (
        f"{n % 2},{n % 2 ^ (n < 4)},{n % 2 ^ (n < 8)},{0.1 + n / 100 + (n % 2 ^ (n < 4)) * 0.45}\n"
        for n in range(40)
    )
    write("log.csv", "truth,pred_a,pred_b,prob_a\n" + "".join(lines))
    assert "roc_auc" in estimates("log.csv --prediction pred_a")
    assert "roc_auc" not in estimates("log.csv --prediction pred_b")


@pytest.mark.parametrize("task", DATASETS)
def test_each_task_has_the_digits_of_its_saved_study(task):
    for name, noise in ("old", 0.35), ("new", 0.15):
        logged = [
            {key: row[key] for key in row if key not in ("who", "weight")}
            for row in task_rows(task, noise)
        ]
        write_rows(Path("runs", f"{name}.jsonl"), logged)
    scale = "--set scale=1,10" if task == "graded" else ""
    result = evaluated(f"runs --task {task} {scale} --save study")
    for view in "scores", "differences", "slice_scores":
        columns = ["model", "metric", "estimate", "low", "high", "n"]
        stored = rows("study", f"SELECT {', '.join(columns)} FROM {view}")
        assert result[view]
        assert {tuple(row[name] for name in columns) for row in result[view]} <= set(stored)


def test_runs_and_datasets_have_the_digits_of_their_saved_study():
    for model in "rf", "ours":
        for dataset in "cancer", "diabetes":
            shutil.copytree(
                REPOSITORY / "tests/cases/paper/runs" / dataset / model,
                Path("runs", dataset, model),
            )
    result = evaluated("runs --save study")
    columns = ["dataset", "metric", "estimate", "low", "sd", "p_value"]
    stored = rows("study", f"SELECT {', '.join(columns)} FROM differences")
    assert {tuple(row[name] for name in columns) for row in result["differences"]} == set(stored)
    assert len(stored) == 6


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("log.csv", "truth,p_a,p_b\na,0.9,0.1\nb,0.2,0.8\nb,0.2,0.7\n", "", "the unit '3': the probabilities sum to 0.9"),
        ("log.csv", answers(4), "--set nonsense=1", "unknown key"),
        ("log.csv", answers(4), "--set labels", "with = between them"),
        ("log.csv", answers(4), "--by site", "no field 'site'"),
        ("log.csv", answers(4), "--metric rmse", "has no metric 'rmse'"),
        ("log.csv", answers(4) + "u0,a,a\n", "--set fields.unit=id --set copies=left_out", "'u0' is here a second time"),
        ("log.csv", answers(4, "0,a,a"), "--set skip=2 --truth 2 --prediction 3", "`skip` leaves it out"),
        ("log.arff", "@attribute truth {a,b}\n@attribute pred {a,b}\n@data\n{0 a}\n", "", "log.arff:4: this row is sparse"),
        ("log.txt", "inst# actual predicted error prediction\n1 1:a 1:a 0.9\noops\n", "", "log.txt:3: this is no row"),
        ("log.csv", "id,truth,prediction\n" + "".join(f"u{n},{n}.5,{n}.7\n" for n in range(9)) + "Total,40.5,42.3\n", "", "log.csv:11: 'total' seems to sum up"),
        ("log.csv", "truth,prediction\n" + "a,A\nA,a\nb,b\nB,B\nc,C\nC,c\n" * 3, "", "letters in both cases"),
        ("log.csv", answers(4), "--set expected_units=41", "has 40 units"),
        ("log.csv", answers(4), "--set analyses.x.kind=scores", "unknown key"),
        ("log.csv", "id,truth,prediction\na,1.5,1.25\nb,2.5,\nc,3.5,3.75\n", "", "`scoring.failures: dropped`"),
        ("log.csv", "truth,prediction\n" + "".join(f"{n}.5,{n}.7\n" for n in range(12)) + "72,74.4\n", "", "log.csv:14: this is the sum"),
        ("log.csv", "truth,prediction\n" + "a,A\nA,a\nb,b\nB,B\n" * 3, "", "letters in both cases"),
        ("log.bin", "\0\0", "", "--set KEY=VALUE"),
    ],
)  # fmt: skip
def test_bad_input_names_its_cause(name, text, options, message):
    write(name, text)
    assert message in refusal("evaluate", name, *options.split())


def test_rows_with_no_answer_count_as_wrong_and_are_told():
    write("log.csv", answers(0).replace("u7,b,b", "u7,b,"))
    printed = cli("evaluate", "log.csv").stdout
    assert "0.975" in printed
    assert "1 of the rows of log have no valid answer, and count as wrong." in printed


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.arff", "@relation r\r\n@Attribute 'true label' string\r\n@attribute pred{x}\r\n@DATA\r\n'a, b', \"a, b\" % why\r\n% note\r\n'it\\'s',?\r\n'a, b','a, b'\r\n'it\\'s','a, b'\r\n", {"accuracy": 0.5}),
        ("a.txt", "inst#  actual predicted error distribution\n 1 1:Iris-v 2:Iris-v + 0.1,*0.9\n 2 2:Iris-v 2:Iris-v *0.2,0.8\n 1 1:Iris-v 1:Iris-v *1,0\n 2 2:Iris-v 2:Iris-v 0,*1\n\n=== Summary ===\n3", {"accuracy": 0.75}),
        ("a.txt", "inst#  actual predicted error\n 1 2.5 3 0.5\n 2 -1.5 -3 -1.5\n 3 1.25 1.25 0\n 4 7.5 7.5 0\n", {"mae": 0.5}),
    ],
)  # fmt: skip
def test_what_weka_saves_in_its_other_forms(name, text, expected):
    Path(name).write_bytes(text.encode())
    assert expected.items() <= estimates(name).items()
