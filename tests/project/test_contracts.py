"""What we assume about other people's libraries and platforms."""

import json
import os
import subprocess
import sys
import tomllib
from importlib.metadata import metadata
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from logs import imported
from packaging.specifiers import SpecifierSet
from samples import REPOSITORY, append, edit, failure, git, refusal, rows, start, write
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import studylock

PLAIN = {"unit": "id", "truth": "gold", "choice": "said"}


def table_of(frame, model, labels="[1, 2, 3]", fields=""):
    frame.assign(part=["train", "test"] * (len(frame) // 2)).to_csv(
        write("study/t.csv", ""), index=False
    )
    dataset = f"kind: table, path: t.csv, labels: {labels}, fields: {{truth: y{fields}}}"
    dataset += ", split: {rule: fixed, test_rows: {part: test}}"
    head = f"format: 1\ntitle: t\ndatasets: {{d: {{{dataset}}}}}\n"
    write("study/protocol.yaml", head + f"models: {{m: {{kind: sklearn, {model}}}}}\n")


@pytest.fixture
def noise():
    return pd.DataFrame(
        {"x": np.random.default_rng(0).normal(size=120), "y": np.arange(120) // 40 + 1}
    )


@pytest.mark.parametrize(
    ("model", "theirs"),
    [
        ("LogisticRegression, parameters: {class_weight: {1: 5, 3: 2}}", LogisticRegression(class_weight={1: 5, 3: 2})),
        ("GaussianNB, parameters: {priors: {1: 0.7, 2: 0.2, 3: 0.1}}", GaussianNB(priors=[0.7, 0.2, 0.1])),
    ],
)  # fmt: skip
def test_scikit_learns_parameters_name_labels(noise, model, theirs):
    table_of(noise, f"estimator: {model}", "[3, 1, 2]")
    start()
    expected = theirs.fit(noise[["x"]][::2], noise["y"][::2]).predict_proba(noise[["x"]][1::2])
    found = rows("study", "SELECT probabilities['1'] FROM decisions ORDER BY unit")
    assert np.ravel(found) == pytest.approx(expected[:, 0], abs=1e-3)


def test_a_constant_is_a_label(noise):
    table_of(noise, "estimator: DummyClassifier, parameters: {strategy: constant, constant: 0}")
    assert "0 is no label" in refusal("freeze", "study")
    edit("study/protocol.yaml", "constant: 0", "constant: 1")
    start()
    assert rows("study", "SELECT DISTINCT choice FROM decisions") == [("1",)]


@pytest.mark.parametrize(
    ("name", "values"),
    [("Id", range(120)), ("n", range(500, 380, -1)), ("case", np.arange(120) ** 2), ("recordId", np.arange(120) * 10 + np.resize([15, 0], 120))],
)  # fmt: skip
@pytest.mark.parametrize("named", [False, True])
def test_a_row_counter_is_no_feature_unless_it_is_named(noise, name, values, named):
    fields = f", features: [x, {name}]" * named
    table_of(noise.assign(**{name: values}), "estimator: DecisionTreeClassifier", fields=fields)
    start()
    assert (rows("study", "SELECT avg(correct::INT) FROM decisions")[0][0] > 0.9) == named
    assert (f"row counter {name} left out" in str(rows("study", "FROM cleaning"))) != named


def test_a_parquet_column_may_be_called_rowid():
    pd.DataFrame({"rowid": [7, 7, 1], "gold": ["no", "yes", "yes"], "said": "no"}).to_parquet(
        "a.parquet"
    )
    found = imported(
        None, "a.parquet", ("unit", "truth"), fields={"truth": "gold", "choice": "said"}
    )
    assert found == [("1", "no"), ("2", "yes"), ("3", "yes")]


@pytest.mark.parametrize("blank", [0, 3])
@pytest.mark.parametrize("before", [0, 2])
def test_a_bad_json_line_has_its_own_number(before, blank):
    good = json.dumps({"gold": "no"}) + "\n"
    with pytest.raises(
        studylock.InputError, match=rf"a\.jsonl:{before + blank + 1}: this is not valid JSON"
    ):
        imported(good * before + "\n" * blank + '{"gold": no}\n' + good, "a.jsonl")


@pytest.mark.parametrize("title", ["", "Results\n"])
@pytest.mark.parametrize("cell", [' "no"', '   "no"', '"no" ', ' "no"  '])
def test_spaces_around_a_quoted_cell_make_no_difference(title, cell):
    content = f'{title}id, "gold",said\n1,{cell},{cell}\n'
    assert imported(content, fields=PLAIN) == [("1", "no", "no", None)]


def test_the_warehouse_is_in_a_format_that_older_duckdbs_open(log):
    studylock.audit(log, out="out")
    with duckdb.connect("out/warehouse.duckdb", read_only=True) as db:
        [(tags,)] = db.execute("SELECT tags FROM duckdb_databases() WHERE NOT internal").fetchall()
    assert tags["storage_version"] == "v1.4.0+"


def command(*arguments, **variables):
    words = [sys.executable, "-m", "studylock", *map(str, arguments)]
    return subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)


def test_violations_keep_their_rows_under_panderas_other_backend(log):
    edit(log / "logs/router.jsonl", '"other": 0.25', '"other": 0.75')
    studylock.amend(log, "A bad vector.")
    studylock.run(log)
    done = command("audit", log, PANDERA_USE_NARWHALS_BACKEND="True")
    assert (done.returncode, "unit=hidden-A, vector_problem=sum is not 1" in done.stdout) == (
        1,
        True,
    )


def test_any_title_can_be_printed_in_any_encoding(log):
    edit(log / "protocol.yaml", "title: ", "title: F1 ≥ 0.8 in ")
    studylock.amend(log, "A title.")
    done = command("audit", log, PYTHONIOENCODING="cp1252")
    assert (done.returncode, r"F1 \u2265 0.8" in done.stdout) == (0, True)


def test_an_annotations_path_starts_at_the_repository(log, monkeypatch):
    git("init")
    append(
        log / "claims.yaml", "published: [{id: b, metric: errors, printed: 1, expect: reproduced}]"
    )
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.chdir(log)
    assert "::error file=study/claims.yaml,line=3," in failure("audit", ".")


def test_we_admit_no_python_that_great_expectations_refuses():
    project = tomllib.loads(Path(REPOSITORY, "pyproject.toml").read_text())["project"]
    versions = [f"3.{minor}" for minor in range(9, 30)]
    ours = set(SpecifierSet(project["requires-python"]).filter(versions))
    assert (
        {"3.11"}
        <= ours
        <= set(SpecifierSet(metadata("great_expectations")["Requires-Python"]).filter(versions))
    )
