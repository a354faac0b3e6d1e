"""A draft of each task gives the right number, or asks. All simulated, but for the last test."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import CASES, rows, start, write

import studylock
from studylock.pipeline.drafts.documents import find_records
from studylock.pipeline.drafts.draft import draft

PROTOCOL = Path("study/protocol.yaml")
SHAPES = CASES / "shapes"
RANDOM = np.random.default_rng(0)
IDS = [f"u{number}" for number in range(24)]
PRICES = RANDOM.normal(50, 10, 24).round(2)
RIGHT = np.arange(24) % 4 > 0
PETS = RANDOM.choice(["cat", "dog"], 24)
GUESSES = np.where(RIGHT, PETS, np.where(PETS == "cat", "dog", "cat"))
FLAGS = RANDOM.integers(0, 2, (3, 24))
SHARES = RANDOM.random(24).round(3)
TEXTS = [f"the train to town {number} is late again" for number in range(24)]
ANSWERS = [text if right else f"{text} today" for text, right in zip(TEXTS, RIGHT, strict=True)]
TAGS = [["B-PER", "I-PER", "O", "B-LOC"]] * 24
TAGGED = [tags if right else [*tags[:3], "O"] for tags, right in zip(TAGS, RIGHT, strict=True)]
QUERIES, DOCUMENTS = np.repeat(IDS[:8], 3), np.tile(["d1", "d2", "d3"], 8)
GRADES, SCORES = np.tile([0, 2, 0], 8), np.tile([9.5, 7.5, 1.5], 8)


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def jsonl(**columns):
    table = {name: list(cells) for name, cells in columns.items()}
    return pd.DataFrame(table).to_json(orient="records", lines=True)


def lines(*columns, mark=" "):
    return "".join(mark.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def conll(*columns):
    return "\n".join(lines("abcd", *tags) for tags in zip(*columns, strict=True))


def folder(files):
    for name, content in files.items():
        write(f"out/{name}", content)
    return Path("out")


def asked(text):
    return re.findall(r'^ *"?([^"\n]+?)"?: FILL_IN', text, re.MULTILINE)


def numbered(path, **columns):
    """Three files, which have a third of the rows each."""
    thirds = ({name: cells[part::3] for name, cells in columns.items()} for part in range(3))
    return {path.format(part): csv(**third) for part, third in enumerate(thirds)}


RUN = lines(QUERIES, ["Q0"] * 24, DOCUMENTS, [1, 2, 3] * 8, SCORES, ["bm25"] * 24)
QRELS = lines(QUERIES, [0] * 24, DOCUMENTS, GRADES)
SAMPLES = {unit: [bool(right), True] for unit, right in zip(IDS, RIGHT, strict=True)}
BY_LABEL = {f"y_{name}": flags for name, flags in zip("abc", FLAGS, strict=True)}
BY_LABEL |= {f"p_{name}": abs(FLAGS[at] - 0.1 - 0.8 * ~RIGHT) for at, name in enumerate("abc")}
PLAIN = {
    "regression": ({"a.csv": csv(y_true=PRICES, old_pred=PRICES + 2, new_pred=PRICES - 2, pred_std=SHARES)}, "mae", 2),
    "arrays": ({"y_true.txt": lines(PRICES), "y_pred.txt": lines(PRICES + 2)}, "mae", 2),
    "booleans": ({"a.jsonl": jsonl(task_id=IDS, completion=TEXTS, passed=RIGHT)}, "mean_score", 0.75),
    "samples": ({"a.json": json.dumps({"model": "m", "passed": SAMPLES})}, "mean_score", 0.875),
    "samples in order": ({"a.jsonl": jsonl(task_id=np.repeat(IDS[:8], 3), completion=TEXTS, passed=RIGHT)}, "mean_score", 0.75),
    "printed sets": ({"a.csv": csv(labels=[[], ["a", "b"], ["b"]] * 8, predicted=[[], ["a"], ["b"]] * 8)}, "micro_recall", 2 / 3),
    "label columns": ({"a.csv": csv(id=IDS, **BY_LABEL)}, "accuracy", 0.75),
    "tags": ({"a.jsonl": jsonl(ner_tags=TAGS, pred_tags=TAGGED)}, "micro_recall", 0.875),
    "both tags": ({"dev.conll": conll(TAGS, TAGGED)}, "micro_recall", 0.875),
    "submissions": ({"gold/test.txt": conll(TAGS), "a/test.txt": conll(TAGGED), "b/test.txt": conll(TAGGED)}, "micro_recall", 0.875),
    "references": ({"a.csv": csv(ref1=TEXTS[::-1], ref2=TEXTS, hypothesis=ANSWERS)}, "exact_match", 0.75),
    "lines": ({"ref0.en": lines(TEXTS[::-1]), "ref1.en": lines(TEXTS), "big.en": lines(ANSWERS), "news.de": lines(["der Zug kommt"] * 24)}, "exact_match", 0.75),
    "ids and lines": ({"ref": lines(IDS[::-1], TEXTS[::-1]), "hyp": lines(IDS, ANSWERS)}, "exact_match", 0.75),
    "trec": ({"bm25.run": RUN, "qrels.txt": QRELS}, "mrr", 0.5),
    "documents": ({"a.csv": csv(qid=QUERIES, doc_id=DOCUMENTS, score=SCORES, relevance=GRADES)}, "mrr", 0.5),
    "second file": ({"test.csv": csv(id=IDS[::-1], target=PETS[::-1]), "svm.csv": csv(id=IDS, label=GUESSES)}, "accuracy", 0.75),
    "repeated folds": (numbered("seed1/fold{}.csv", id=IDS, y=PRICES, pred=PRICES + 1) | numbered("seed2/fold{}.csv", id=IDS[::-1], y=PRICES[::-1], pred=PRICES[::-1] + 3), "mae", 2),
}  # fmt: skip


@pytest.mark.parametrize("case", PLAIN)
def test_a_plain_log_of_any_task_needs_no_edit(case):
    files, metric, right = PLAIN[case]
    studylock.init("study", from_log=folder(files))
    start()
    query = f"SELECT estimate FROM scores WHERE metric = '{metric}' AND scope = 'benchmark'"
    estimates = [estimate for (estimate,) in rows("study", query)]
    assert estimates == [pytest.approx(right)] * PROTOCOL.read_text().count("kind: log")


ONE_HOT = {"y_a": FLAGS[0], "y_b": 1 - FLAGS[0], "p_a": SHARES, "p_b": 1 - SHARES}
UNCLEAR = {
    "scale": ({"a.csv": csv(id=IDS, score=np.arange(24) % 9 + 1)}, ["scale"]),
    "two grades": ({"a.csv": csv(id=IDS, correct=RIGHT, reward=SHARES)}, ["score"]),
    "lost grades": ({"a.csv": csv(id=IDS, passed=RIGHT), "b.csv": csv(id=IDS[1:], passed=RIGHT[1:])}, ["missing_rows"]),
    "a probability": ({"a.csv": csv(churn=FLAGS[0], score=SHARES)}, ["labels", "truth", "choice"]),
    "unnamed truth": ({"a.csv": csv(price=PRICES, prediction=PRICES + 1)}, ["truth"]),
    "two targets": ({"a.csv": csv(true_x=PRICES, true_z=SHARES, pred_x=PRICES, pred_z=SHARES)}, ["truth", "prediction"]),
    "a predicted score": ({"a.csv": csv(score=SHARES, pred_score=SHARES / 2)}, ["truth"]),
    "quantiles": ({"a.csv": csv(y=PRICES, pred_q10=PRICES - 1, pred_q90=PRICES + 1)}, ["prediction"]),
    "sums": ({"a.csv": csv(answer=np.arange(24) * 7, pred=np.arange(24) * 7 + ~RIGHT)}, ["task"]),
    "ranks": ({"a.csv": csv(qid=QUERIES, docid=DOCUMENTS, rank=[1, 2, 3] * 8, rel=GRADES)}, ["prediction"]),
    "half stars": ({"a.csv": csv(label=FLAGS[0] + 0.5, pred=FLAGS[1] + 0.5)}, ["task"]),
    "one-hot": ({"a.csv": csv(**ONE_HOT)}, ["task"]),
    "logits": ({"a.jsonl": jsonl(labels=FLAGS.T.tolist(), predictions=(FLAGS.T * 3.5 - 1).tolist())}, ["prediction"]),
    "tag numbers": ({"a.jsonl": jsonl(labels=[[0, 0, 3], [1, 2]] * 6, predictions=[[0, 0, 0], [1, 2]] * 6)}, ["task"]),
    "top three": ({"a.jsonl": jsonl(gold=[["a"], ["b"]] * 6, pred=[["a", "c", "b"]] * 12)}, ["task"]),
    "pairs": ({"a.csv": csv(qid=QUERIES, pid=DOCUMENTS, score=SHARES, label=GRADES // 2)}, ["task"]),
    "swapped tags": ({"a.conll": conll([["O", "I-PER", "O", "B-LOC"]] * 24, TAGS)}, ["truth", "prediction"]),
    "lost query": ({"a.run": RUN.replace("u7", "u9"), "qrels": QRELS}, ["missing_rows", "missing_truths"]),
    "no named truths": ({"hyp.txt": lines(ANSWERS), "bart.txt": lines(TEXTS)}, ["path"]),
    "the same units": ({f"fold{fold}.csv": csv(id=IDS, y=PETS, pred=GUESSES) for fold in range(3)}, ["runs"]),
    "the same units in a column": ({"a.csv": csv(id=IDS * 2, fold=[0] * 24 + [1] * 24, y=[*PETS] * 2, pred=[*GUESSES] * 2)}, ["fold"]),
}  # fmt: skip


@pytest.mark.parametrize("case", UNCLEAR)
def test_a_draft_asks_where_two_readings_fit(case):
    files, questions = UNCLEAR[case]
    log = folder(files) / min(files) if len(files) == 1 else folder(files)
    assert asked(draft([log], "logs/log").protocol) == questions


@pytest.mark.parametrize(
    ("files", "present", "absent"),
    [
        (numbered("{}/a.csv", id=IDS, y=PETS, pred=GUESSES), "folds: 0..2", "runs"),
        (numbered("shard{}.csv", id=IDS, y=PETS, pred=GUESSES), "logs/shard2.csv]", "folds"),
        ({"a.csv": csv(id=IDS * 2, repeat=[1] * 24 + [2] * 24, fold=[0, 1] * 12 + [1, 0] * 12, y=[*PETS] * 2, pred=[*GUESSES] * 2)}, "runs: [1, 2]\n    folds: [0, 1]", "FILL_IN"),
        ({"a.csv": csv(y=PETS, pred=GUESSES, weight=PRICES)}, "choice: pred", "weight"),
        ({"a.csv": csv(y=PETS, pred=GUESSES), "summary.csv": csv(epoch=[1, 2], score=[0.5, 0.7])}, "logs/a.csv", "graded"),
        ({"a.csv": csv(id=IDS, label=PETS), "labels.csv": csv(id=IDS, label=PETS)}, "choice: FILL_IN", "truth_file"),
    ],
)  # fmt: skip
def test_what_a_draft_has_and_has_not(files, present, absent):
    text = draft([folder(files)], "logs").protocol
    assert (present in text, absent in text) == (True, False), text


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("fold-folders", "metric: accuracy, among: folds, printed: 0.7917 ± 0.1076"),
        ("mean-sd-over-folds.csv", "metric: roc_auc, among: folds, printed: 0.981 ± 0.030"),
        ("sample-weights.csv", "metric: accuracy, printed: '0.9577'"),
        ("multi-label-cells.csv", "metric: micro_f1, printed: '0.9296'"),
        ("truths-by-split-then-id", "metric: accuracy, printed: '0.750'"),
        ("json-by-column.json", "metric: accuracy, printed: '0.750'"),
    ],
)
def test_a_shape_passes_its_audit_as_it_is_drafted(name, claim):
    studylock.init("study", from_log=SHAPES / name)
    write("study/claims.yaml", f"claims: [{{id: it, {claim}}}]")
    start()
    assert studylock.audit("study").passed


ROWS = [{"label": "a", "pred": "b"}] * 3
COLUMNS = {"y_true": [0, 1, 1], "y_pred": [0, 1, 0]}


@pytest.mark.parametrize(
    ("document", "records"),
    [
        (json.loads((SHAPES / "json-keyed-by-id.json").read_text()), "{id}"),
        (json.loads((SHAPES / "json-by-column-then-id.json").read_text()), "{column}"),
        (json.loads((SHAPES / "json-wrapped-records.json").read_text()), "outputs"),
        (json.loads((SHAPES / "json-by-split.json").read_text()), "{split}.{position}"),
        ({"losses": [0.5] * 90, "eval": {"rows": ROWS}}, "eval.rows"),
        ({"fold_0": ROWS, "fold_1": ROWS}, "{fold}.{position}"),
        ({"seed1": COLUMNS, "seed2": COLUMNS}, "{run}.{column}"),
        ({"svm": COLUMNS, "knn": COLUMNS}, "{subset}.{column}"),
        ({unit: {f"d{unit}": 0.5, "d0": 0.1} for unit in IDS}, "{query}.{document}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_rows_of_a_document_are_found(document, records):
    assert str(find_records(document)[0]) == records


def test_two_lists_of_rows_are_asked_about():
    log = write("a.json", json.dumps({"model": "m", "before": ROWS, "after": ROWS[:2]}))
    assert "FILL_IN records: Which rows are meant: before or after?" in draft([log]).messages


@pytest.mark.parametrize(
    ("log", "said", "questions"),
    [
        ("code-cruxeval/codellama-7b_temp0.2_output.json", "runs: 0..9", []),
        ("kfold-matbench-steels/results.json.gz", "results.{fold}.data.{id}", []),
        ("multilabel-icd-bert", "task: multi_label", ["missing_truths"] * 2),
        ("ner-wnut17/uh_ritual", "emerging.test.annotated", []),
        ("qa-xquad-en", "truth: answers.text, prediction: predicted_answers.text", []),
        ("ranking-trec-eval/results.trunc", "task: ranking", ["path", "missing_rows"]),
        ("regression-binderbench", "ddg_kcal_mol hold the truth", ["subject", "truth"]),
        ("regression-mljar-housing", "task: regression", []),
        ("score-wildbench", "from 1 to 9", ["scale", "missing_rows"]),
        ("speech-librispeech-clean", "unit: first, truth: rest, prediction: rest", []),
        ("summary-dialogsum", "truth: [summary1, summary2, summary3]", ["path"]),
        ("translation-wmt22-de-en", "reference.de-en.en", []),
    ],
)
def test_a_published_set_is_drafted(real_data, log, said, questions):
    text = draft([real_data / "tasks" / log], "logs/set").protocol
    assert (said in text, asked(text)) == (True, questions), text
