"""What is done another way for a long or a wide input gives the same result."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from branches import tracked_repository, write_log
from hypothesis import given
from hypothesis import strategies as st
from samples import refusal, repeated_frame, rows, start, write

import studylock
from studylock.pipeline.drafts import columns
from studylock.pipeline.files import rows as formats
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.models.log import importing
from studylock.specs.datasets import LogDataset
from studylock.specs.folder import Folder
from studylock.warehouse import content, scratch
from studylock.warehouse.evidence import Spool
from studylock.warehouse.manifest import Manifest
from studylock.warehouse.scratch import scratch_catalog
from studylock.warehouse.tables import TABLES


def hashes(study):
    return {each.stage: each.tables for each in Manifest.read(Folder(study)).records}


def again(study):
    shutil.rmtree(study / "evidence")
    (study / "protocol.lock").unlink()
    start(study)
    return hashes(study)


@pytest.fixture
def short_batches(monkeypatch):
    return lambda: [monkeypatch.setattr(each, "BATCH_ROWS", 7) for each in (importing, content)]


def test_a_long_log_is_recorded_in_batches_with_the_same_hash(repeated, short_batches):
    whole = hashes(repeated)
    short_batches()
    assert again(repeated) == whole
    assert studylock.audit(repeated).passed
    assert studylock.verify(repeated).passed
    assert rows(repeated, "SELECT count(*) FROM decisions") == [(len(repeated_frame()),)]


def test_a_long_tracked_log_keeps_its_units(short_batches):
    short_batches()
    study = tracked_repository()
    write_log([], range(199))
    assert "1 dropped" in refusal("run", study)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xy")), max_size=6), st.booleans()
)
def test_rows_are_streamed_only_if_their_keys_rise(keys, sort):
    keys = sorted(keys) if sort else keys
    table = pa.table({n: pa.array([k[i] for k in keys], pa.string()) for i, n in enumerate("ur")})
    assert content._ascending(table.to_batches(2)) == (keys == sorted(set(keys)))


def test_a_wide_table_is_read_in_parts_with_the_same_hash(monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 9)).round(2)).add_prefix("x")
    frame = frame.assign(
        index=range(20), share=[f"{each}%" for each in range(5, 45, 2)], truth=[0, 1] * 10
    )
    write("study/t.csv", frame.to_csv(index=False))
    dataset = "{kind: table, path: t.csv, labels: [0, 1], fields: {truth: truth}, split: {rule: stratified_k_fold, folds: 2}}"
    write(
        "study/protocol.yaml",
        f"format: 1\ntitle: Simulated\ndatasets: {{d: {dataset}}}\nmodels: {{m: {{kind: sklearn, estimator: GaussianNB}}}}",
    )
    start(study := Path("study"))
    whole = hashes(study)["units/d"]
    monkeypatch.setattr(formats, "NARROW_WIDTH", 2)
    assert again(study)["units/d"] == whole
    assert rows(study, "SELECT rule FROM cleaning WHERE rule LIKE 'row%'") == [
        ("row counter index left out",)
    ]
    write("study/t.csv", frame.assign(x7=["1"] * 19 + ["many"]).to_csv(index=False))
    with pytest.raises(studylock.InputError, match=r"t\.csv:21: 'x7' should be a number"):
        again(study)


def test_a_view_that_a_first_query_did_not_fill_never_reads_as_empty(log):
    assert rows(log, "SELECT count(*) FROM decisions") == [(40,)]
    with pytest.raises(studylock.InputError, match="scores could not be filled"):
        rows(log, "SELECT count(*) FROM query_table('sco' || 'res')")
    assert rows(log, "SELECT count(*) > 0 FROM scores") == [(True,)]


@pytest.mark.parametrize(("units", "choices"), [("abbc", "xxxx"), ("abcd", "xxxz")])
def test_a_spool_is_held_to_its_contract_across_its_batches(units, choices):
    rows = TABLES["reproductions"].of({"unit": [*units], "choice": [*choices], "fold": [1] * 4})
    spool = Spool("reproductions", [rows[:2], rows[2:]], (), LogDataset(labels=["x", "y"]))
    assert {key for _, key in spool.broken} == {"b" if units == "abbc" else "d"}


def test_a_wide_logs_columns_are_typed_as_they_would_be_alone(monkeypatch):
    frame = pd.DataFrame({"truth": ["a", "b"] * 10, "pred": ["a", "b", "b", "b"] * 5})
    frame = frame.assign(late=[None] * 19 + [0.5], blank=None, padded=" x", listed="[0.5, 0.5]")
    write("log.csv", frame.to_csv(index=False))
    monkeypatch.setattr(columns, "TYPED_BY_ROWS", 3)

    def shapes():
        with scratch_catalog() as db:
            found = columns.read_columns(Rows(db, "log", [Path("log.csv")]))
            return [(each.name, each.fractional, each.list, list(each.values)) for each in found]

    alone = shapes()
    monkeypatch.setattr("studylock.pipeline.files.rows.NARROW_WIDTH", 2)
    assert shapes() == alone
    assert alone[2:5] == [
        ("late", True, False, ["0.5"]),
        ("blank", False, False, []),
        ("padded", False, False, ["x"]),
    ]


def test_labels_that_never_repeat_are_known_by_their_columns_of_probabilities():
    labels = [f"species{index}" for index in range(200)]
    frame = pd.DataFrame(np.eye(200) * 0.801 + 0.000995, columns=labels).add_prefix("p_")
    write("log.csv", frame.assign(truth=labels, pred=labels).to_csv(index=False))
    assert "guessed probabilities: p_{label}" in studylock.init("study", from_log="log.csv")


def test_imports_that_start_together_each_have_a_folder_to_spill_into():
    def has_folder(_):
        with scratch_catalog() as db:
            [(spill,)] = db.execute("SELECT current_setting('temp_directory')").fetchall()
            return Path(spill).parent.exists()

    scratch._shared.cache_clear()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(has_folder, range(4)))
