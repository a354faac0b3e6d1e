import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pandera.pandas as pdr
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import REPOSITORY, cli, edit, rows, snapshot, write

import studylock
from studylock.pipeline.scores.results import Results
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.datasets import LogDataset
from studylock.specs.folder import Folder
from studylock.specs.hashing import natural_key
from studylock.warehouse import content
from studylock.warehouse.contracts import Part, checked, table_violations, violations
from studylock.warehouse.database import Warehouse
from studylock.warehouse.query import SCORED
from studylock.warehouse.tables import TABLES
from studylock.warehouse.vectors import judge

NAN = float("nan")
REPRODUCTIONS = TABLES["reproductions"]
TEXT = st.text(st.characters(codec="utf-8"), max_size=4)
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "unit": TEXT,
            "choice": TEXT,
            "fold": st.integers(0, 9),
            "probabilities": st.none() | st.lists(st.none() | st.floats(), max_size=3),
        }
    ),
    min_size=1,
    max_size=8,
    unique_by=lambda row: row["unit"],
)


def hash_of(listed):
    return content.content_hash(REPRODUCTIONS.of_rows(listed), REPRODUCTIONS)


@given(ROWS)
def test_a_hash_survives_duckdb_parquet_row_order_and_batches(tmp_path_factory, listed):
    path = tmp_path_factory.getbasetemp() / "rows.parquet"
    duckdb.from_arrow(REPRODUCTIONS.of_rows(listed[::-1])).write_parquet(str(path))
    stream = content.ContentHash(REPRODUCTIONS)
    for batch in content.read_batches(path, REPRODUCTIONS):
        for start in range(0, len(batch), 3):
            stream.add(batch.slice(start, 3))
    assert stream.hexdigest() == hash_of(listed)


def test_every_difference_in_content_changes_the_hash():
    vectors = [None, [], [None], [NAN], [0.0], [0.0, None], [None, 0.0], [5e-324]]
    tables = [[{"unit": "a", "choice": "b", "fold": 1, "probabilities": each}] for each in vectors]
    tables += [
        [{"unit": "ab", "choice": "", "fold": 1}],
        [{"unit": "ab", "choice": None, "fold": 1}],
    ]
    assert len({hash_of(each) for each in tables}) == len(tables)


def test_a_duplicate_is_found_across_batches(monkeypatch):
    monkeypatch.setattr(content, "BATCH_ROWS", 2)
    pq.write_table(
        REPRODUCTIONS.of({"unit": list("abbc"), "choice": ["x"] * 4, "fold": [1] * 4}),
        "rows.parquet",
    )
    batches = content.read_batches(Path("rows.parquet"), REPRODUCTIONS)
    broken = table_violations("reproductions", list(batches), LogDataset(labels=["x", "y"]))
    assert {key for own in broken for _, key in own} == {"b"}


def test_short_tables_that_are_checked_together_are_each_judged_alone(log):
    def part(units, choice=None):
        columns = {"unit": list(units), "choice": [choice] * len(units), "fold": [1] * len(units)}
        return Part(stage, "reproductions", REPRODUCTIONS.of(columns))

    workspace = Workspace.open(Folder(log))
    [stage] = workspace.plan.stages
    label = workspace.protocol.datasets[stage.dataset].labels[0]
    parts = [part("ab", label), part("bcc", label), part(""), part("a", "?"), part("a", label)]
    found = [{key for _, key in own} for _, own in checked(parts, workspace.protocol)]
    assert found == [set(), {"c"}, {""}, {"a"}, set()]


def test_loading_lets_go_of_each_batch(log, monkeypatch):
    held, insert = [], Warehouse._insert

    def watched(self, *arguments, **shared):
        insert(self, *arguments, **shared)
        held.append(pa.total_allocated_bytes())

    monkeypatch.setattr(Warehouse, "_insert", watched)
    filler = {"unit": [f"{row:05}" for row in range(40_000)], "reason": ["x" * 500] * 40_000}
    filler |= {"truth": ["other"] * 40_000, "status": ["missing"] * 40_000}
    rows = TABLES["decisions"].of(filler | {"provenance": ["imported"] * 40_000})
    pq.write_table(rows, next(log.rglob("decisions.parquet")))
    monkeypatch.setattr(content, "BATCH_ROWS", 4_000)
    with Workspace.open(Folder(log)).warehouse():
        assert len(held) == 11
    assert max(held) - held[1] < rows.nbytes / 3


def problems(vectors, tolerance=1e-6):
    size = len(vectors)
    columns = {
        "unit": list(map(str, range(size))),
        "truth": ["a"] * size,
        "status": ["x"] * size,
        "provenance": ["x"] * size,
    }
    table = TABLES["decisions"].of(columns | {"probabilities": vectors})
    return judge(table, ["a", "b"], "full", tolerance)["vector_problem"].to_pylist()


def test_each_kind_of_invalid_vector_is_named():
    found = {
        None: [[0.5, 0.5], [1.0, 0.0], [0.5, 0.500001]],
        "absent": [None],
        "labels missing or extra": [[1.0], [1.0, None], [0.5, 0.5, 0.0], []],
        "not finite": [[NAN, NAN], [1.0, NAN], [float("inf"), 0.0]],
        "outside [0, 1]": [[1.5, -0.5]],
        "sum is not 1": [[0.5, 0.49], [0.5, 0.500002]],
    }
    assert problems([v for each in found.values() for v in each]) == [
        k for k, each in found.items() for _ in each
    ]
    assert problems([[0.5, 0.49], [0.5, 0.48]], tolerance=0.01) == [None, "sum is not 1"]


@pytest.mark.parametrize(
    "variable", ["PANDERA_VALIDATION_ENABLED=False", "PANDERA_VALIDATION_DEPTH=SCHEMA_ONLY"]
)
def test_no_variable_switches_pandera_off(variable, monkeypatch):
    monkeypatch.setenv(*variable.split("="))
    monkeypatch.setenv(
        "PYTHONPATH", os.pathsep.join(map(str, [Path(__file__).parent, REPOSITORY / "tests"]))
    )
    code = "import test_warehouse; print(test_warehouse.problems([[1.5, -0.5]]))"
    assert (
        "outside [0, 1]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    )


def test_pandera_passes_neither_an_empty_frame_nor_a_lazy_one():
    schema = pdr.DataFrameSchema({"p": pdr.Column(checks=pdr.Check.le(1))})
    assert list(violations(schema, pd.DataFrame({"p": []}))["rule"]) == ["has rows"]
    with pytest.raises(TypeError, match="pandas"):
        violations(schema, duckdb.sql("SELECT 1.5 AS p"))


def test_nan_is_invalid_by_either_route():
    frame = pd.DataFrame(
        {
            "unit": ["a"],
            "truth": ["a"],
            "status": ["answered"],
            "choice": ["a"],
            "provenance": ["imported"],
        }
    )
    for confidence in pa.array([NAN]), pa.array(np.array([NAN]), from_pandas=True):
        table = TABLES["decisions"].of({**frame.to_dict("list"), "confidence": confidence})
        assert not judge(table, ["a", "b"], "top", 1e-6)["probabilities_valid"].any()


def test_the_views_have_their_documented_columns(log):
    wanted = {
        "decisions": "dataset model representation unit subject in_benchmark truth choice "
        "status correct probabilities "
        "probabilities_valid argmax confidence latency_s cost_usd provenance",
        "scores": "dataset model representation scope metric estimate low high n",
        "claims": "id printed recomputed verdict",
        "findings": "gate status message",
    }
    for view, columns in wanted.items():
        result = studylock.sql(log, f"FROM {view}")
        assert set(columns.split()) <= set(result.columns)
        assert result.rows
    assert rows(
        log, "SELECT probabilities['outage'], argmax, correct FROM decisions WHERE unit = '1'"
    ) == [(0.5, "outage", False)]


def test_ids_are_text_and_sort_naturally(log):
    assert [s for (s,) in rows(log, "SELECT DISTINCT subject FROM decisions ORDER BY subject")] == [
        str(n) for n in range(5, 13)
    ]
    assert rows(log, "SELECT count(*) FROM decisions WHERE unit LIKE '1%' OR unit = 'absent'") == [
        (11,)
    ]
    ids = ["a10", "a2", "010", "9", "10", "1-250-10", "1-250-9", "", "0", "x" + "9" * 25, "x100"]
    found = rows(log, f"SELECT id FROM unnest({ids}) AS ids(id) ORDER BY natural_key(id), id")
    assert [each for (each,) in found] == sorted(ids, key=natural_key)


def test_sql_formats(log):
    query = "SELECT '=1+1' AS a, -1 AS b, NULL AS c, 'nan'::DOUBLE AS d"
    assert cli("sql", log, query, "--format", "csv").stdout == "a,b,c,d\n'=1+1,-1,,nan\n"
    assert json.loads(cli("sql", log, query, "--format", "json").stdout) == [
        {"a": "=1+1", "b": -1, "c": None, "d": "nan"}
    ]
    assert cli("sql", log, query).stdout.splitlines()[2].split() == ["=1+1", "-1", "NULL", "nan"]


@pytest.mark.parametrize(
    "query",
    [
        "SELEC 1",
        "SELECT nope FROM decisions",
        "DELETE FROM scores",
        "COPY decisions TO 'x.csv'",
        "FROM read_text('study/protocol.yaml')",
        "SELECT 1; SELECT 2",
        "",
    ],
)
def test_bad_sql_is_bad_input(log, query):
    before = snapshot()
    result = cli("sql", log, query)
    assert (result.exit_code, result.stdout, result.stderr[:6]) == (2, "", "error:")
    assert snapshot() == before


def test_sql_never_answers_from_a_stale_cache(log):
    assert rows(log, "SELECT verdict FROM claims") == [("reproduced",)]
    edit(log / "claims.yaml", "80.0%", "81.0%")
    assert rows(log, "SELECT verdict FROM claims") == [("differs",)]
    next(log.rglob("decisions.parquet")).unlink()
    result = studylock.sql(log, "SELECT count(*) FROM decisions")
    assert (result.rows, result.lacking) == ([(0,)], ["decisions/tickets/router/native"])
    with pytest.raises(studylock.InputError, match="damaged evidence"):
        studylock.diff(log, log)


@pytest.mark.parametrize("first", ["SELECT 1", "FROM scores", "FROM findings"])
@pytest.mark.parametrize("ending", ["", "WHERE verdict = 'differs'", "WHERE id = 'a' LIMIT 0"])
def test_claims_that_could_not_be_judged_never_read_as_none(log, first, ending):
    write("paper.md", "It gets 81.0% right.")
    anchor = "{file: ../paper.md, text: 'gets {} right'}"
    write(log / "claims.yaml", f"claims: [{{id: a, metric: accuracy, anchor: {anchor}}}]")
    assert cli("sql", log, first).exit_code == 0
    result = cli("sql", log, f"SELECT count(*) FROM CLAIMS {ending}")
    assert (result.exit_code, "--root" in result.stderr) == (2, True)
    assert rows(log, "SELECT gate, rule FROM checks WHERE NOT holds") == [("claims", "ran")]
    assert studylock.sql(log, "SELECT verdict FROM claims", root=".").rows == [("differs",)]


def test_scores_that_could_not_be_worked_out_never_read_as_none(log, monkeypatch):
    monkeypatch.setattr(Results, "scores", lambda _: 1 / 0)
    assert cli("sql", log, "FROM findings").exit_code == 0
    for view in SCORED:
        result = cli("sql", log, f"SELECT count(*) FROM {view} WHERE dataset = 'tickets'")
        assert (result.exit_code, "ZeroDivisionError" in result.stderr) == (2, True)


def test_an_open_or_edited_warehouse_neither_stops_nor_sways_an_audit(log):
    edit(log / "claims.yaml", "80.0%", "100.0%")
    assert cli("audit", log).exit_code == 1
    code = (
        "import duckdb; db = duckdb.connect('out/study/warehouse.duckdb'); db.execute('UPDATE "
        "evidence.decisions SET choice = truth'); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        assert writer.stdout.readline()
        assert cli("audit", log).exit_code == 1
        assert rows(log, "SELECT count(*) FROM decisions WHERE correct") == [(32,)]
        writer.kill()
    with duckdb.connect("out/study/warehouse.duckdb", read_only=True) as db:
        assert db.sql("SELECT count(*) FROM decisions WHERE correct").fetchall() == [(32,)]
