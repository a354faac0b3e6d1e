"""The public pandera models, and evidence that outlives a change to them."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from pandera.errors import SchemaErrors
from samples import REPOSITORY, append, broken, rows, snapshot

import studylock
from studylock.warehouse.schemas import Decisions, ProbabilityVectors
from studylock.warehouse.tables import TABLES

FORMAT_1 = REPOSITORY / "tests/formats/1"


def failures(schema, frame):
    try:
        schema.validate(frame, lazy=True)
    except SchemaErrors as errors:
        return set(zip(errors.failure_cases["check"], errors.failure_cases["index"], strict=True))
    return set()


@pytest.mark.parametrize("name", sorted({*TABLES} - {"attributes", "inputs", "examples"}))
def test_a_stored_table_meets_its_model_as_pandas_reads_it(name):
    frame = pd.read_parquet(next(FORMAT_1.rglob(f"{name}.parquet")))
    assert failures(TABLES[name].contract, frame) == set()
    assert failures(TABLES[name].contract, pd.concat([frame, frame], ignore_index=True))
    assert failures(TABLES[name].contract, frame[:0])


def test_a_users_own_decisions():
    frame = pd.DataFrame({"unit": [1, 2, 3], "truth": list("abz"), "choice": ["a", None, "b"]})
    frame = frame.assign(status="answered", provenance="imported", latency_s=[1, 2, -3], mine=0)
    assert failures(Decisions.with_labels(["a", "b"]), frame) == {
        ("has a choice exactly when answered", 1),
        ("is a frozen label", 2),
        ("greater_than_or_equal_to(0)", 2),
    }


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["a", "b"]])
def test_labels_are_converted_as_columns_are(labels):
    frame = pd.DataFrame({"unit": [1, 2], "truth": labels, "choice": labels})
    frame = frame.assign(status="answered", provenance="imported")
    assert failures(Decisions.with_labels(labels), frame) == set()
    assert failures(Decisions.with_labels(labels[:1]), frame) == {("is a frozen label", 1)}


@pytest.mark.parametrize(
    "schema", [ProbabilityVectors, ProbabilityVectors.of(2), ProbabilityVectors.of([0, 1])]
)
def test_a_users_own_vectors(schema):
    vectors = [[0.5, 0.5], None, [1.0], [1.5, -0.5], [0.5, 0.49], [float("nan"), 1.0]]
    found = failures(schema, pd.DataFrame({"probabilities": vectors}))
    assert {row for _, row in found} == {1, 2, 3, 4, 5}
    assert {("is there", 1), ("is within [0, 1]", 3), ("sums to 1", 4)} < found
    assert not failures(schema.of(2, 0.01), pd.DataFrame({"probabilities": [[0.5, 0.49]]}))


def test_the_example_in_the_docs_runs(capsys):
    page = (REPOSITORY / "docs/reference/suites.md").read_text(encoding="utf-8")
    studylock.audit(shutil.copytree(FORMAT_1, "study"), out="out/study")
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, {})
    assert capsys.readouterr().out.split()[0] == "True"


def test_stored_evidence_opens_unchanged_although_the_tables_have_grown():
    study = shutil.copytree(FORMAT_1, Path("study"))
    append(study / "logs/router.jsonl", " \n")  # so that it is imported again, and held to its seal
    before = snapshot()
    assert studylock.audit(study).passed
    assert (studylock.run(study), studylock.verify(study, models=["router"]).passed) == ([], True)
    assert rows(study, "SELECT count(*), count(run), count(attributes) FROM decisions") == [
        (100, 0, 0)
    ]
    assert snapshot() == before


def test_a_study_that_uses_nothing_new_stores_nothing_new(log):
    [path] = log.rglob("*.parquet")
    assert "run" not in pq.read_schema(path).names


def test_what_was_added_is_hashed_and_sealed_once_it_is_used(repeated):
    path = next(repeated.rglob("decisions.parquet"))
    assert failures(TABLES["decisions"].contract, pd.read_parquet(path)) == set()
    attributes = pd.read_parquet(next(repeated.rglob("attributes.parquet")))
    assert failures(TABLES["attributes"].contract, attributes) == set()
    pq.write_table(pq.read_table(path).drop_columns("run"), path)
    assert {("evidence", "manifest"), ("evidence", "sealed")} <= broken(studylock.audit(repeated))
