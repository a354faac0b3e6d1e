"""Trained and asked models on tables of other tasks than classification."""

import csv
import json
import re
import shutil
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pytest
from samples import broken, edit, output_text, rows, start, verdicts, write
from server import ScriptedServer, answer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import studylock
from studylock.checks.drill.copy import Copy, NotApplicable
from studylock.checks.drill.running import blocking_gates, catalogue
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import read_dataset
from studylock.pipeline.models.asked.claude import ClaudeModel
from studylock.pipeline.models.asked.openai import OpenAiModel
from studylock.pipeline.models.asked.wire import Reply, encode
from studylock.pipeline.models.log.importing import import_log
from studylock.pipeline.models.trained.sklearn import REGRESSORS, SklearnModel
from studylock.pipeline.models.trained.splits import make_folds
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.datasets import Split
from studylock.specs.folder import Folder

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(31, 2)).round(3)
PRICES = (FEATURES @ [30, -20] + RNG.normal(200, 9, 31)).round()
RIDGE = make_pipeline(StandardScaler(), Ridge(alpha=2))
PRICED = {"representation": "plain", "prices": {"input": 1, "output": 1}}


def write_table(path, **columns):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def houses(folder, **more):
    ids, (area, age) = range(len(PRICES)), FEATURES.T
    write_table(folder / "houses.csv", id=ids, area=area, age=age, price=map(int, PRICES), **more)
    write_table(folder / "old.csv", id=ids, y=map("{:.3e}".format, PRICES), guess=PRICES + area)
    write(
        folder / "protocol.yaml",
        """
        format: 1
        title: Houses, simulated
        datasets:
          houses:
            kind: table
            task: regression
            path: houses.csv
            fields: {unit: id, truth: price}
            split: {rule: k_fold, folds: 3}
        models:
          ridge: {kind: sklearn, estimator: Ridge, parameters: {alpha: 2}, standardise: true}
          forest:
            kind: sklearn
            estimator: RandomForestRegressor
            parameters: {n_estimators: 3}
            seed: [0, 1]
          old: {kind: log, path: old.csv, fields: {unit: id, truth: y, prediction: guess}}
        """,
    )
    return folder


def quiz(folder, size=6):
    for name, count in ("quiz", size), ("solved", 3):
        lines = [
            {
                "id": i,
                "question": f"{name} secret {i}?",
                "gold": {"texts": [f"{name}word{i}", "éé"]},
            }
            for i in range(count)
        ]
        logged = (json.dumps(line | {"said": "éé"}) for line in lines)
        write(folder / f"{name}.jsonl", "\n".join(logged))
    write(
        folder / "protocol.yaml",
        """
        format: 1
        title: A quiz, simulated
        datasets:
          quiz:
            kind: table
            task: text
            path: quiz.jsonl
            fields: {unit: id, truth: gold.texts, inputs: [question]}
            metrics: [exact_match]
        instruction: Be brief.
        representations:
          plain: {template: "Q: {question}"}
          few_shot: {template: "Q: {question}", examples: {path: solved.jsonl, count: 2}}
        models:
          claude:
            kind: claude
            model: pinned
            representation: plain
            max_cut_off_share: 0.2
            prices: {input: 1, output: 4}
          gpt:
            kind: openai
            model: pinned
            representation: few_shot
            extract: "Answer: (.+)"
            max_cut_off_share: 0.2
            prices: {input: 1, output: 4}
          old: {kind: log, path: quiz.jsonl, fields: {unit: id, truth: gold.texts, prediction: said}}
        """,
    )
    return folder


def reply(seen, text, stop=None):
    status, headers, body = answer(seen)
    if "choices" in body:
        stop = {"max_tokens": "length", "refusal": "content_filter"}.get(stop, "stop")
        body["choices"] = [{"finish_reason": stop, "message": {"content": text}}]
        body["usage"] = {"prompt_tokens": 100, "completion_tokens": 50}
    else:
        body |= {"content": [{"type": "text", "text": text}], "stop_reason": stop or "end_turn"}
        body["usage"] = {"input_tokens": 100, "output_tokens": 50}
    return status, headers, body


def quizzed(seen):
    """Right about units 0 and 1, wrong about 2 and silent on 3. It refuses 4, and is cut off at 5."""
    unit = int(re.search(r"\d+", seen.json["messages"][-1]["content"])[0])
    text = {2: "hidden\nguess", 3: ""}.get(unit, f"quizword{unit}")
    prefix = "Let me see. Answer: " if seen.path.endswith("completions") else ""
    return reply(seen, prefix + text, {4: "refusal", 5: "max_tokens"}.get(unit))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    study = houses(tmp_path_factory.mktemp("houses"))
    start(study)
    return study


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    study = quiz(tmp_path_factory.mktemp("quiz"))
    with ScriptedServer() as server, pytest.MonkeyPatch.context() as patch:
        server.stand_in_for_services(patch)
        server.default = quizzed
        start(study, confirm=lambda _: True)
    return study


def test_a_regressor_predicts_what_scikit_learn_does_on_the_same_folds(trained):
    expected = {("ridge", None): (RIDGE, 2026)}
    for seed in 0, 1:
        expected["forest", str(seed)] = RandomForestRegressor(3, random_state=seed), seed
    decisions = rows(trained, "SELECT model, run, prediction FROM decisions ORDER BY unit")
    for key, (estimator, seed) in expected.items():
        folds = KFold(3, shuffle=True, random_state=seed)
        ours = [prediction for *whose, prediction in decisions if tuple(whose) == key]
        assert ours == cross_val_predict(estimator, FEATURES, PRICES, cv=folds).tolist()
    assert studylock.verify(trained, jobs=1).passed


def test_a_mean_over_a_regressors_folds_can_be_claimed(trained):
    study, folds = (
        shutil.copytree(trained, Path("study")),
        KFold(3, shuffle=True, random_state=2026),
    )
    errors = -cross_val_score(RIDGE, FEATURES, PRICES, cv=folds, scoring="neg_mean_absolute_error")
    printed = f"{errors.mean():.4f} ± {errors.std(ddof=1):.4f}"
    claim = {"id": "mae", "model": "ridge", "metric": "mae", "among": "folds", "printed": printed}
    write(study / "claims.yaml", json.dumps({"format": 1, "claims": [claim]}, ensure_ascii=False))
    audit = studylock.audit(study, out="out")
    assert (broken(audit), audit.passed, verdicts(audit)) == (set(), True, {"mae": "reproduced"})


def test_verify_allows_another_processors_last_bits_and_no_more(trained, monkeypatch):
    predict = Ridge.predict
    for error, passes in (1e-13, True), (1e-6, False):
        monkeypatch.setattr(Ridge, "predict", lambda *given, e=error: predict(*given) * (1 + e))
        assert studylock.verify(trained, models=["ridge"], jobs=1).passed == passes


def test_a_predicted_number_is_spelt_as_a_logged_one():
    numbers = [0.0, -0.0, 3.0, 1e15, 1e16, 1e-4, 1e-5, *np.exp(RNG.normal(0, 30, 200)).tolist()]
    [(spelt,)] = duckdb.execute("SELECT ?::DOUBLE[]::TEXT[]", [numbers]).fetchall()
    assert spelt == list(map(repr, numbers))


def test_shuffled_folds_keep_each_subject_whole():
    subjects = np.arange(40) % 12
    units = list(map(str, range(40)))
    population = Population([], units, list(map(str, subjects)), units, ["x"], np.zeros((40, 1)))
    model = SklearnModel(kind="sklearn", estimator="Ridge", seed=7)
    ours = make_folds(population, Split(rule="k_fold", folds=5), model)
    theirs = GroupKFold(5, shuffle=True, random_state=7).split(units, groups=subjects)
    assert [set(map(int, fold.test_subjects)) for fold in ours] == [
        set(subjects[tested]) for _, tested in theirs
    ]


@pytest.mark.parametrize("estimator", REGRESSORS)
def test_each_listed_regressor_can_be_built(estimator):
    model = SklearnModel(kind="sklearn", estimator=estimator)
    assert (list(model.parameter_problems([])), model.vectors) == ([], "none")


def test_a_text_is_the_prediction_and_no_answer_counts_as_an_empty_one(asked):
    query = "SELECT status, prediction FROM decisions WHERE model = '{}' ORDER BY unit"
    right = [("answered", "quizword0"), ("answered", "quizword1")]
    silent = [("refused", None), ("failed", None)]
    assert rows(asked, query.format("claude")) == [
        *right,
        ("answered", "hidden\nguess"),
        ("answered", ""),
        *silent,
    ]
    assert rows(asked, query.format("gpt")) == [
        *right,
        ("answered", "hidden"),
        ("invalid", None),
        *silent,
    ]
    scores = "SELECT model, estimate FROM scores WHERE metric = 'exact_match' ORDER BY 1"
    assert dict(rows(asked, scores)) == pytest.approx({"claude": 1 / 3, "gpt": 1 / 3, "old": 1})
    costs = rows(asked, "SELECT DISTINCT cost_usd FROM decisions WHERE model <> 'old'")
    assert costs == [(pytest.approx(300e-6),)]
    assert studylock.audit(asked, out="out").passed
    assert not re.search("quizword|quiz secret|hidden.{0,2}guess", output_text("out"))


def test_a_request_for_text_has_the_instruction_the_examples_and_the_input_only(asked):
    sent = rows(asked, "SELECT request FROM evidence.requests WHERE unit = '0' ORDER BY model")
    question = {"role": "user", "content": "Q: quiz secret 0?"}
    examples = [f"Q: solved secret {i}?\nAnswer: solvedword{i}" for i in (0, 1)]
    system = {"role": "system", "content": "\n\n".join(["Be brief.", "Examples:", *examples])}
    settings = {"max_tokens": 256, "thinking": {"type": "disabled"}, "system": "Be brief."}
    assert [json.loads(request) for (request,) in sent] == [
        {"model": "pinned", **settings, "messages": [question]},
        {"model": "pinned", "messages": [system, question]},
    ]


def test_a_text_is_read_from_each_shape_of_response():
    claude = ClaudeModel(kind="claude", model="m", extract="(?s)<a>(.*)</a>", **PRICED)
    blocks = [
        {"type": "thinking", "thinking": "<a>no</a>"},
        {"type": "text", "text": "<a>1\n2</a>"},
    ]
    body = {"model": "m", "stop_reason": "stop_sequence", "content": blocks}
    assert claude.answer([], Reply(encode(body))).prediction == "1\n2"
    gpt = OpenAiModel(kind="openai", model="m", **PRICED)
    for content, text in (blocks, "<a>1\n2</a>"), (None, ""), (" half \ud83d", " half ?"):
        body = {
            "model": "m",
            "choices": [{"finish_reason": "stop", "message": {"content": content}}],
        }
        assert gpt.answer([], Reply(encode(body))).prediction == text


def test_a_model_that_writes_nothing_is_stopped_early(server):
    server.default, bills = lambda seen: reply(seen, ""), []
    study = quiz(Path("study"), size=100)
    edit(study / "protocol.yaml", "{input: 1, output: 4}", "{input: 0, output: 100}")
    with pytest.raises(studylock.RunError, match=r"first 10 answers gave a text \(empty\)"):
        start(study, confirm=lambda bill: bills.append(bill) or True)
    assert (len(server.seen), "USD 2.56" in bills[0]) == (10, True)


@pytest.mark.parametrize("make", [houses, quiz])
def test_a_rehearsal_passes(make):
    study = make(Path("study"))
    if make is quiz:  # its table is simulated too
        source = "path: absent.csv\n    source: {files: {absent.csv: first_use}}"
        edit(study / "protocol.yaml", "path: quiz.jsonl", source)
        edit(study / "protocol.yaml", "  old:", "  # old:")
    start(study, rehearse=True)
    assert studylock.audit(study, rehearse=True).passed


@cache
def audited(study):
    folder = Folder(study)
    assert blocking_gates(folder) == []
    return folder


def planted(study, name):
    """The gates that block a copy with this fault, once its manifest is made to fit."""
    [fault] = [alteration for alteration, _ in catalogue() if alteration.name == name]
    fault.plant(copy := Copy(audited(study), Path("copy").absolute()))
    copy.update_manifest()
    return blocking_gates(copy.folder)


@pytest.mark.parametrize(
    ("study", "fault", "gates"),
    [
        ("trained", "a changed prediction", ["folds"]),
        ("trained", "one differing prediction in the second execution", ["folds", "reproduction"]),
        ("asked", "a decision that is not what its response says", ["requests"]),
        ("asked", "a unit's truth added to its text", ["requests"]),
    ],
)
def test_an_edited_prediction_or_a_leaked_reference_is_caught(request, study, fault, gates):
    assert planted(request.getfixturevalue(study), fault) == gates


def test_a_fault_in_the_labels_does_not_apply(asked):
    with pytest.raises(NotApplicable):
        planted(asked, "labels in another order")


RIDGE_TERMS = "kind: sklearn, estimator: Ridge, parameters: {alpha: 2}, standardise: true"
ASKED = "model: m, representation: plain, prices: {input: 1, output: 1}"
LOCAL = "kind: local, model: m, representation: plain, max_input_tokens: 9"


@pytest.mark.parametrize(
    ("make", "old", "new", "says"),
    [
        (houses, "Ridge,", "RidgeClassifier,", "is regression, and RidgeClassifier is a classifier"),
        (houses, "task: regression", "labels: [a, b]", "is classification, and Ridge is a regressor"),
        (houses, "task: regression", "task: text", "is text, and Ridge is a regressor"),
        (houses, "task: regression", "task: graded", "the task graded has none"),
        (houses, RIDGE_TERMS, "kind: cnn, blocks: [{channels: 1, kernel: 1}]", "cnn can only choose"),
        (houses, RIDGE_TERMS, f"kind: claude, {ASKED}", "is regression, and a model of the kind claude"),
        (houses, "k_fold", "stratified_k_fold", "no one label to stratify by; use `rule: k_fold`"),
        (houses, "path: houses.csv", "path: houses.csv\n    benchmark: {per_label: 2}", "`benchmark` needs"),
        (houses, "truth: price", "truth: [price, age]", "is one field for the task regression"),
        (houses, "alpha: 2", "alpha: -2", "'alpha' parameter of Ridge"),
        (quiz, "models:", f"models:\n  other: {{{LOCAL}}}", "is text, and a model of the kind local"),
        (quiz, "models:", f"models:\n  other: {{kind: jev, {ASKED}}}", "jev can only choose a label"),
        (quiz, "task: text", "task: text\n    descriptions: {a: b}", "`descriptions` needs"),
        (quiz, "count: 2", "per_label: 2", "`examples` take `count`"),
        (quiz, ", count: 2", "", "give either `per_label` or"),
        (quiz, "[question]", "[question, gold]", "the input 'gold' would show the truth"),
        (quiz, "[question]", "[question, gold.texts.0]", "would show the truth"),
        (quiz, "truth: gold.texts,", "truth: [said, question],", "`inputs` has the truth"),
        (quiz, "kind: claude", "kind: claude\n    extract: 'no group'", "in a .group."),
    ],
)  # fmt: skip
def test_what_cannot_work_is_refused_when_freezing(make, old, new, says):
    study = make(Path("study"))
    edit(study / "protocol.yaml", old, new)
    with pytest.raises(studylock.InputError, match=says):
        studylock.freeze(study)


@pytest.mark.parametrize(
    ("make", "file", "old", "new", "says"),
    [
        (quiz, "protocol.yaml", "[question]", "[question, said]", "the input 'said' is a reference"),
        (quiz, "protocol.yaml", "solved.jsonl", "quiz.jsonl", "this example is also a test unit"),
        (quiz, "protocol.yaml", "count: 2", "count: 4", "has 3 examples, and 4 are needed"),
        (quiz, "quiz.jsonl", '"texts"', '"other"', "quiz.jsonl:1: 'gold.texts' has no value"),
        (houses, "houses.csv", f",{PRICES[0]:.0f}\n", ",NaN\n", "houses.csv:2: 'price' should be finite"),
        (houses, "houses.csv", f",{PRICES[0]:.0f}\n", ",\n", "houses.csv:2: 'price' has no value"),
    ],
)  # fmt: skip
def test_a_leak_or_a_bad_truth_is_refused_before_any_model_runs(server, make, file, old, new, says):
    study = make(Path("study"))
    edit(study / file, old, new)
    with pytest.raises(studylock.InputError, match=says):
        start(study, confirm=lambda _: True)
    assert server.seen == []


def population_of(study):
    workspace = Workspace.open(Folder(study))
    [name] = workspace.protocol.datasets
    return read_dataset(workspace.folder, workspace.protocol, name, None)


@pytest.mark.parametrize("leak", [PRICES, np.log(PRICES), 1 / PRICES])
def test_a_feature_that_is_the_true_number_in_disguise_must_be_named(leak):
    study = houses(Path("study"), hint=leak)
    with pytest.raises(studylock.InputError, match="'hint' goes with the truths one for one"):
        population_of(study)
    edit(study / "protocol.yaml", "truth: price", "truth: price, features: [area, hint]")
    assert population_of(study).feature_names == ["area", "hint"]


@pytest.mark.parametrize(
    ("task", "truth", "columns", "stored"),
    [
        ("regression", "y", {"y": ["1", "2.50", "1e3"]}, ["1.0", "2.5", "1000.0"]),
        ("text", "[y, z]", {"y": ["a\u00a0b", "c", "d"], "z": ["e", "", "f"]}, ['["a\u00a0b", "e"]', '["c"]', '["d", "f"]']),
        ("multi_label, labels: [a, b]", "'y_{label}'", {"y_a": "101", "y_b": "100"}, ['["a", "b"]', "[]", '["a"]']),
        ("spans", "y", {"y": ["O B-X", "B-X", "O"]}, ["O B-X", "B-X", "O"]),
    ],
)  # fmt: skip
def test_a_table_stores_its_truths_as_a_log_does(task, truth, columns, stored):
    study = Path("study")
    write_table(study / "table.csv", id="abc", x=[0.5, 0.1, 0.3], **columns)
    fields = f"unit: id, truth: {truth}"
    answers = "y" if truth == "[y, z]" else truth
    write(
        study / "protocol.yaml",
        f"""
        format: 1
        title: Alike
        datasets:
          table: {{kind: table, task: {task}, path: table.csv, fields: {{{fields}}}}}
        models:
          old: {{kind: log, path: table.csv, fields: {{{fields}, prediction: {answers}}}}}
        """,
    )
    protocol, population = Workspace.open(Folder(study)).protocol, population_of(study)
    logged, _ = import_log(Folder(study), protocol, protocol.conditions[0], "decisions")
    assert population.truths == logged["truth"].to_pylist() == stored
    assert population.feature_names == ["x"]
