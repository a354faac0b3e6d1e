"""A draft gives the right value or asks, and the gates catch a log that is misread by hand."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CASES, broken, cli, edit, refusal, rows, start, write

import studylock
from studylock.pipeline.drafts.columns import count_pairs
from studylock.pipeline.drafts.draft import draft
from studylock.pipeline.models.log.misreading import displaced_columns, other_codes

PROTOCOL = Path("study/protocol.yaml")


def asked(text):
    return re.findall(r'^ *"?([^"\n]+?)"?: FILL_IN', text, re.MULTILINE)


def score(metric):
    query = f"SELECT estimate FROM scores WHERE metric = '{metric}' AND scope = 'benchmark'"
    return rows("study", query)[0][0]


@pytest.mark.parametrize(
    ("name", "answers", "metric", "right"),
    [
        ("label-is-the-answer.csv", {}, "accuracy", 0.6),
        ("answer-is-the-truth.csv", {}, "accuracy", 0.75),
        ("whose-probability.csv", {"positive": "positive: fraud"}, "accuracy", 0.8),
        ("whose-probability-with-choice.csv", {}, "brier", 0.204),
        ("top-score.csv", {"positive": None}, "mean_confidence", 0.75),
        ("label-and-score.csv", {"positive": None, "truth": "truth: churn", "choice": "choice: Label"}, "accuracy", 0.75),
        ("weka.csv", {}, "ece", 0.225),
        ("key-order.jsonl", {}, "accuracy", 0.75),
        ("list-order.jsonl", {}, "brier", 0.31),
        ("counted-from-one.csv", {"choice": "choice: {0: 1, 1: 2, 2: 3}"}, "accuracy", 0.8),
        ("r-factor-codes.csv", {"choice": "choice: {1: 0, 2: 1}"}, "accuracy", 0.75),
        ("train-and-test.csv", {"split": "split: test"}, "accuracy", 0.5),
        ("two-datasets.csv", {"dataset": "dataset: chat"}, "accuracy", 0.5),
        ("seeds.csv", {}, "accuracy", 11 / 15),
        ("lines-pred.txt", {}, "accuracy", 0.8),
        ("log.csv.gz", {}, "accuracy", 0.75),
        ("log.xlsx", {}, "accuracy", 0.75),
        ("probs.npy", {}, "accuracy", 0.75),
        ("numpy-cells.csv", {}, "accuracy", 0.75),
        ("tensor-cells.csv", {}, "accuracy", 0.75),
        ("logits.csv", {}, "accuracy", 0.75),
        ("r-na.csv", {}, "accuracy", 0.6),
        ("group-is-an-arm.csv", {}, "accuracy", 5 / 6),
        ("truth-is-na.csv", {"y_true": "y_true: [0, 1]"}, "macro_f1", (0.8 + 2 / 3) / 2),
        ("tidymodels.csv", {}, "accuracy", 0.75),
    ],
)  # fmt: skip
def test_a_case_gives_its_right_value_once_its_questions_are_answered(name, answers, metric, right):
    studylock.init("study", from_log=CASES / "logs" / name)
    text = PROTOCOL.read_text()
    assert (asked(text), "subject" in text) == (list(answers), False)
    if answers:
        refused = cli("freeze", "study")
        assert (refused.exit_code, refused.stderr.count("in place of FILL_IN")) == (2, len(answers))
    for key, line in answers.items():
        text = re.sub(rf"{key}: FILL_IN.*", line or "", text)
        text = text if line else text.replace("probability:", "confidence:")
    PROTOCOL.write_text(text)
    start()
    assert studylock.audit("study").passed
    assert score(metric) == pytest.approx(right)


def test_a_column_with_no_name_goes_by_its_number():
    said = studylock.init("study", from_log=CASES / "logs/r-blank-header.csv")
    assert (asked(PROTOCOL.read_text()), said[-1].endswith("cls, 4")) == (
        ["labels", "truth", "choice"],
        True,
    )
    answers = iter(["[0, 1]", "4", "cls\n    codes: {choice: {1: 0, 2: 1}}"])
    PROTOCOL.write_text(re.sub("FILL_IN.*", lambda _: next(answers), PROTOCOL.read_text()))
    start()
    assert (studylock.audit("study").passed, score("accuracy")) == (True, 0.75)


def test_answers_with_no_truths_beside_them_ask_for_those():
    studylock.init("study", from_log=write("out/pred.txt", "0\n1\n1\n"))
    assert asked(PROTOCOL.read_text()) == ["labels", "path"]
    result = cli("init", "other", "--from-log", CASES / "logs/lines-gold.txt")
    assert (result.exit_code, "is named like the truths" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Prediction,Reference,Freq\na,a,50\nb,a,0\na,b,2\nb,b,9\n", "a table of counts"),
        ("a.json", '{"y_true": [0, 1, 1], "y_pred": [0, 0]}', "a single object"),
        ("a.csv", "truth,pred\na,a\ntruth,pred\nb,a\n", "has it twice"),
    ],
)
def test_a_file_that_has_no_row_for_each_decision_is_refused(name, content, message):
    assert message in refusal("init", "study", "--from-log", write(name, content))


def simulated():
    """The columns of 60 decisions, by the names that `log_of` knows. Four in five are right."""
    random, names = np.random.default_rng(0), np.array(["spam", "ham", "eggs"])
    truth = random.permutation(np.arange(60) % 2)
    choice = truth ^ (np.arange(60) % 5 == 0)
    top = random.uniform(0.55, 0.99, 60).round(3)
    p1 = np.where(choice, top, 1 - top).round(3)
    truth3 = random.permutation(np.arange(60) % 3)
    choice3 = (truth3 + (np.arange(60) % 5 == 0)) % 3
    vectors = np.where(np.arange(3) == choice3[:, None], 0.8, 0.1)
    return {
        "id": np.arange(60), "t": truth, "c": choice, "p1": p1, "p0": (1 - p1).round(3), "top": top,
        "T": names[truth], "C": names[choice], "c+1": choice + 1, "ok": truth == choice,
        "t3": truth3, "c3": choice3, "t3+1": truth3 + 1, "T3": names[truth3], "C3": names[choice3],
        "rotated": (choice3 + 1) % 3, "v0": vectors[:, 0], "v1": vectors[:, 1], "v2": vectors[:, 2],
        "list": [f'"{each}"' for each in vectors.tolist()],
        "short": np.array(["sp", "ham", "eggs"])[choice3], "tuned": (p1 > 0.2).astype(int),
        "flag": random.integers(0, 2, 60), "other": names[truth ^ (np.arange(60) % 4 == 0)],
        "split": random.choice(["train", "test"], 60), "halves": np.repeat(["x", "y"], 30),
        "round": np.arange(60) % 3, "thirds": np.arange(60) // 3, "tens": np.arange(60) % 10,
        "fold": np.arange(60) // 12, "unknown": np.where(np.arange(60) == 7, -1, truth),
        "gap": np.where(np.arange(60) == 7, "", names[truth]), "logit": np.log(p1 / (1 - p1)),
        "pending": np.where(np.arange(60) == 7, "Not reviewed", names[truth]), "setting": np.repeat([0.1, 0.7], 30),
        "paths": [f"{'test' if i % 3 else 'train'}/{i}.png" for i in range(60)],
        "twice": np.tile(truth[:30], 2), "each_thrice": np.repeat(truth[:20], 3),
        "ranked": [f'"{[each, 0.7 * (1 - each), 0.3 * (1 - each)]}"' for each in top.tolist()],
        **{f"r{i}": (vectors[:, i] * 0.9 + 0.1 / 3).round(3) for i in range(3)},
    }  # fmt: skip


def log_of(header):
    """`name=column` for each column of the log."""
    names, keys = zip(*(each.split("=") for each in header.split()), strict=True)
    cells = zip(*map(simulated().get, keys), strict=True)
    return write("log.csv", "\n".join(",".join(map(str, row)) for row in (names, *cells)))


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ("id=id y_true=t y_pred=c is_member=flag correct=ok", "choice: y_pred"),
        ("idx=id label=t prediction=c smoker=flag fold=fold", "unit: idx"),
        ("Actual=T Predicted=C Confidence=top", "confidence: Confidence"),
        ("gt=T label=C score=p0", "positive: spam"),
        ("gt=T yhat=C risk_score=p1", "positive: ham"),
        ("reference=t guess=tuned proba=p1", "positive: 1"),
        ("target=t y_score=p1", "positive: 1"),
        ("class=T prob_spam=p0", "positive: spam"),
        ("label=t pred=c confidence=p1", "probability: confidence"),
        ("label_id=t label_name=T pred=c", "truth: label_id"),
        ("label=t3 label_text=T3 predicted_label=C3", "truth: label_text"),
        ("trueIntent=T3 predictedIntent=C3 output_tokens=tens", "choice: predictedIntent"),
        ("correct_answer=T3 model_answer=C3", "truth: correct_answer"),
        ("y=t3+1 p_spam=v0 p_ham=v1 p_eggs=v2", "truth codes: {1: spam, 2: ham, 3: eggs}"),
        ("y=t3 pred=c3 p_spam=v0 p_ham=v1 p_eggs=v2", "choice is a position"),
        ("obs=T3 spam=v0 ham=v1 eggs=v2", "probabilities: {label}"),
        ("gold=T3 spam_prob=v0 ham_prob=v1 eggs_prob=v2", "probabilities: {label}_prob"),
        ("gold=T3 pred=C3 probs=list", "breaks ties: spam, ham, eggs"),
        ("label=t3 p0=r0 p1=r1 p2=r2", "tolerance: 0.0015"),
        ("label=t3 top1=c3 top2_pred=rotated", "choice: top1"),
        ("gold=T3 pred=C3 scores=ranked", "unused: scores"),
        ("label=t3 probs=list", "breaks ties: 0, 1, 2"),
        ("patient_id=tens label=t pred=c email=id", "unused: email"),
    ],
)
def test_a_plain_log_needs_no_edit(header, said):
    assert said in "\n".join(studylock.init("study", from_log=log_of(header)))
    start()
    assert studylock.audit("study").passed
    assert score("accuracy") == pytest.approx(0.8, abs=0.25 * ("tuned" in header) + 1e-9)


@pytest.mark.parametrize(
    ("header", "question"),
    [
        ("gold=T label=other pred=C", "truth"),
        ("label=C diagnosis=T pred=other", "truth"),
        ("label=t answer=c", "truth"),
        ("truth=T pred=C output=other", "choice"),
        ("target=T answer=T", "choice"),
        ("defaulted=t label=c score=top", "truth"),
        ("species=T predicted=C", "truth"),
        ("label=T score=p1", "positive"),
        ("label=t score=p0", "positive"),
        ("label=t score=top", "positive"),
        ("label=t decision_score=logit", "choice"),
        ("label=T3 probs=list", "labels"),
        ("label=t3 p_spam=v2 p_ham=v0 p_eggs=v1", "labels"),
        ("label=t pred=c+1", "choice"),
        ("label=t3 pred=rotated", "choice"),
        ("label=T3 pred=short", "choice"),
        ("label=T3 pred=c3", "choice"),
        ("label=t pred=c portion=split", "portion"),
        ("label=t pred=c is_train=flag", "is_train"),
        ("label=t pred=c random_seed=round", "random_seed"),
        ("label=t pred=c origin=halves", "origin"),
        ("idx=thirds label=t pred=c k=round", "k"),
        ("id=thirds label=t pred=c", "unit"),
        ("label=t pred=c doctor_id=tens", "subject"),
        ("label=t pred=c group=tens", "subject"),
        ("label=unknown pred=c", "label"),
        ("label=gap pred=C", "label"),
        ("label=pending pred=C", "label"),
        ("label=C p_spam=p0 p_ham=p1", "truth"),
        ("label=tuned score=p1", "truth"),
        ("is_fraud=t prediction=c outcome=ok", "truth"),
        ("label=t prob_correct=top", "choice"),
        ("temperature=setting label=t pred=c", "temperature"),
        ("path=paths label=t pred=c", "path"),
        ("label=twice pred=c", "unit"),
        ("question=thirds gold=each_thrice pred=c", "subject"),
    ],
)
def test_a_draft_asks_where_the_rows_allow_two_readings(header, question):
    assert question in asked(draft([log_of(header)]).protocol)


def test_an_evaluation_tools_own_answer_is_not_the_models():
    lines = ({"doc_id": i, "doc": {"answer": "AB"[i % 2]}, "target": "AB"[i % 2]} for i in range(6))
    assert asked(draft([write("a.jsonl", "\n".join(map(json.dumps, lines)))]).protocol) == [
        "choice"
    ]


def test_freeze_asks_before_it_names_any_other_error():
    studylock.init("study", from_log=log_of("label=T score=p1"))
    edit(PROTOCOL, "format: 1", "format: 1\ntitel: x")
    [line] = cli("freeze", "study").stderr.splitlines()
    assert "Whose probability is score: ham or spam?" in line


def by_hand(header, labels, fields, more=""):
    log_of(header).rename(write("study/log.csv", ""))
    model = f"{{kind: log, path: log.csv, fields: {{{fields}}}, {more}}}"
    write(
        PROTOCOL,
        f"format: 1\ntitle: t\ndatasets: {{d: {{labels: {labels}}}}}\nmodels: {{m: {model}}}\n",
    )
    start()
    return studylock.audit("study")


BOTH = "truth: y, choice: c"


@pytest.mark.parametrize(
    ("header", "labels", "fields", "rule", "cause"),
    [
        ("y=t3+1 c=c3", "0..3", BOTH, "same_codes", "'0' seems to stand for '1'"),
        ("y=t c=c+1", "0..1", BOTH, "same_codes", "'2' seems to stand for '1'"),
        ("y=t3 c=rotated", "0..2", BOTH, "same_codes", "'1' seems to stand for '0'"),
        ("y=T3 c=short", "[spam, ham, eggs]", BOTH, "same_codes", "an unknown answer seems to stand for 'spam'"),
        ("y=T p=p1", "[ham, spam]", "truth: y, probability: p", "same_codes", "'ham' seems to stand for 'spam'"),
        ("y=T3 c=C3 p=list", "[eggs, ham, spam]", BOTH + ", probabilities: p", "follows_choices", "read for 'spam' follows 'eggs'"),
        ("y=t c=tuned p=p0", "0..1", BOTH + ", probability: p", "follows_choices", "follows"),
        ("y=c c=t p=p1", "0..1", BOTH + ", probability: p", "follows_choices", "two fields were swapped"),
        ("y=t p=top", "0..1", "truth: y, probability: p", "follows_choices", "never below a half"),
        ("y=t3 c=c3 p=ranked", "0..2", BOTH + ", probabilities: p", "follows_choices", "sorted by size"),
        ("y=t c=c p=top", "0..1", BOTH + ", probability: p", "follows_choices", "like a `confidence`"),
        ("y=t c=c p=p1", "0..1", BOTH + ", confidence: p", "follows_choices", "one label's probability"),
    ],
)  # fmt: skip
def test_a_log_misread_by_hand_fails_with_its_cause(header, labels, fields, rule, cause):
    finding, *_ = [
        each for each in by_hand(header, labels, fields).findings if each.status == "fail"
    ]
    assert (finding.rule, cause in finding.rows[0]) == (rule, True), finding.rows
    edit(PROTOCOL, "kind: log", "as_written: true, kind: log")
    studylock.amend("study", "It is so.")
    assert studylock.audit("study").passed


@pytest.mark.parametrize(
    ("header", "fields", "more"),
    [
        ("y=t c=tuned p=p1", BOTH + ", probability: p", ""),
        ("y=t c=c p=p0", BOTH + ", probability: p", "positive: 0"),
        ("y=t c=c+1", BOTH, "codes: {choice: {1: 0, 2: 1}}"),
        ("y=t c=flag", BOTH, ""),
    ],
)
def test_a_tuned_threshold_or_a_poor_model_is_no_misreading(header, fields, more):
    assert broken(by_hand(header, "0..1", fields, more)) == set()


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(5, 300), st.floats(0, 1))
def test_no_model_from_chance_to_perfect_is_taken_for_misread(seed, labels, size, skill):
    random = np.random.default_rng(seed)
    truth = random.integers(0, labels, size)
    vectors = random.dirichlet(np.ones(labels), size) + skill * np.eye(labels)[truth]
    choice = (vectors * random.uniform(0.5, 2, labels)).argmax(1)  # a cost for each label
    names = [f"label {each}" for each in range(labels)]
    assert other_codes(count_pairs(truth, names, choice, names)) == {}
    assert size < 50 or displaced_columns(vectors, choice) == {}


@given(st.integers(0, 10**6), st.permutations(range(5)))
def test_any_other_order_of_a_good_models_labels_is_found(seed, order):
    random, order = np.random.default_rng(seed), np.array(order)
    truth = random.integers(0, 5, 300)
    vectors = random.dirichlet(np.ones(5), 300) + 0.5 * np.eye(5)[truth]
    moved = {int(new): old for old, new in enumerate(order) if new != old}
    names, choice = list("abcde"), vectors.argmax(1)
    assert displaced_columns(vectors, order[choice]) == moved
    found = other_codes(count_pairs(truth, names, order[choice], names))
    assert found == {names[new]: names[old] for new, old in moved.items()}


def test_any_label_is_drafted_as_it_is_written():
    labels = ["FILL_IN", "a #b: 'c'", "\U0001f469\u200d\U0001f52c", "x\x85y"]
    lines = (json.dumps({"truth": each, "pred": each}) for each in labels)
    studylock.init("study", from_log=write("log.jsonl", "\n".join(lines)))
    start()
    assert sorted(rows("study", "SELECT truth FROM decisions")) == [
        (each,) for each in sorted(labels)
    ]


WIDE = """,id,y_true,{0}_negative,{0}_positive,{1},{2}
0,a,positive,0.1,0.9,positive,negative
1,b,negative,0.4,0.6,positive,positive
"""


@pytest.mark.parametrize(
    "content",
    [
        WIDE.format("bert_prob", "bert_pred", "bert_small_pred"),
        WIDE.format("bert p", "pred_bert", "pred_bert small"),
        "id,Model,label,prediction\na,bert,x,x\nb,bert,y,x\na,bert-small,x,y\nb,bert-small,y,x\n",
    ],
    ids=["prefixes", "suffixes", "rows"],
)
def test_a_log_of_two_models_gets_a_draft_with_both(content):
    studylock.init("study", from_log=write("log.csv", content))
    start()
    assert studylock.audit("study").passed
    assert rows(
        "study", "SELECT model, avg(correct::INT) FROM decisions GROUP BY 1 ORDER BY 1"
    ) == [
        ("bert", 0.5),
        ("bert_small", 0),
    ]
    vectors = rows("study", "SELECT count(probabilities) FROM decisions")
    assert vectors == [(0 if "Model" in content else 2,)]


@pytest.mark.parametrize("content", ["truth,mine\na,a\nb,a\n", "answer\na\nb\n"])
def test_a_draft_with_a_gap_cannot_be_frozen(content):
    assert "Name " in cli("init", "study", "--from-log", write("log.csv", content)).stdout
    result = cli("freeze", "study")
    assert (result.exit_code, "in place of FILL_IN" in result.stderr) == (2, True)
    assert not Path("study/protocol.lock").exists()


def test_models_whose_names_come_out_alike_are_all_drafted():
    lines = [
        f"{model},{unit},{unit % 2},{unit % 3 % 2}"
        for model in ("a 3", "a+", "a-")
        for unit in range(20)
    ]
    studylock.init(
        "study", from_log=write("log.csv", "\n".join(["model,id,truth,prediction", *lines]))
    )
    assert Path("study/protocol.yaml").read_text(encoding="utf-8").count("kind: log") == 3
