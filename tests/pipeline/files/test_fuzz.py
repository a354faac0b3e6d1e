"""Any damage to a file gives rows or a clear error, and never a crash."""

import gzip
import io
import json
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import inspect_log
from samples import REPOSITORY

from studylock.checks.gates.protocol import _inspect_chain
from studylock.checks.inspection import Inspection
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.files.tools import reading
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.warehouse.scratch import scratch_database

FRAME = pd.DataFrame({"truth": [0, 1, 1], "choice": [0, 1, 0], "p": [0.1, 0.9, 0.4]})


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


FILES = {
    "log.csv.gz": gzip.compress(FRAME.to_csv().encode(), mtime=0),
    "log.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode(), mtime=0),
    "log.xlsx": written(FRAME.to_excel),
    "log.npy": written(lambda file: np.save(file, FRAME.to_numpy())),
    "log.npz": written(lambda file: np.savez(file, **FRAME)),
    "log.parquet": written(FRAME.to_parquet),
}
DAMAGE = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=3)), min_size=1, max_size=3
)


def damaged(content, damage):
    for place, lost, noise in damage:
        at = int(place * len(content))
        content = content[:at] + noise + content[at + (lost if lost < 4 else len(noise)) :]
    return content


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=25)
@given(DAMAGE)
def test_a_damaged_file_gives_all_its_rows_or_an_error(name, damage):
    Path(name).write_bytes(damaged(FILES[name], damage))
    with scratch_database() as (db, _), suppress(InputError):
        assert Rows(db, "log", [Path(name)], ["truth"]).all("count(*)")[0][0] == len(FRAME)


def replace_a_value(data, holder, texts=()):
    while True:
        key = data.draw(
            st.sampled_from(sorted(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 3))
        ):
            break
        holder = holder[key]
    others = [None, "", "text", 7, float("nan"), [], {}, [{}], *texts]
    holder[key] = data.draw(st.sampled_from([each for each in others if each != holder[key]]))


@given(st.data())
def test_a_tools_log_with_any_value_replaced(data):
    log = inspect_log(["C", "I"], 0.5)
    document = json.loads(log.read_text())
    replace_a_value(data, document)
    log.write_text(json.dumps(document))
    model = LogModel(kind="log", path=str(log), tool="inspect")
    with scratch_database() as (db, _), suppress(InputError):
        assert Rows(db, "log", [log], (), partial(reading.load, model)).all("count(*)")[0][0] == 2


@given(st.data())
def test_a_lock_with_any_value_replaced(data):
    study = shutil.copytree(REPOSITORY / "tests/formats/2", Path("study"), dirs_exist_ok=True)
    lock = json.loads((study / "protocol.lock").read_text())
    replace_a_value(data, lock["entries"], [each["hash"] for each in lock["entries"]])
    (study / "protocol.lock").write_text(json.dumps(lock))
    with suppress(InputError):
        workspace, inspection = Workspace.open(Folder(study)), Inspection(None, None)
        assert workspace.superseded is not None
        _inspect_chain(workspace.lock, inspection)
        assert not all(each.holds for each in inspection.checks)
