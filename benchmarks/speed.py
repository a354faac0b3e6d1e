"""Each piece of work beside its yardstick, in one run. Give names to measure only those."""

import os
import shutil
import sys
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import first_minute
import growth
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from timing import PYTHON, STUDYLOCK, call, imports, process, report, side_by_side

LABELS = [f"label_{index}" for index in range(18)]
PROTOCOL = """
format: 1
title: Simulated decisions, for timing
datasets: {{simulated: {{labels: {labels}}}}}
models:
  model:
    kind: log
    path: log.parquet
    fields: {{unit: unit, truth: truth, choice: choice, probabilities: probabilities{subject}}}
"""


def simulated_sample(units, labels, subjects=None, rivals=None):
    """Right four times in five. An error goes to one of the next `rivals` labels."""
    from simulated import sample

    random = np.random.default_rng(0)
    truth = random.integers(0, labels, units)
    choice = (
        truth + random.integers(1, rivals or labels, units) * (random.random(units) < 0.2)
    ) % labels
    return sample(truth, [choice], labels, subjects and np.arange(units) % subjects)


def our_intervals(sample):
    from simulated import bound

    from studylock.pipeline.stats import bootstrap
    from studylock.pipeline.stats.resampling import groups_for, sides_of
    from studylock.specs.scoring import Scoring

    scoring = Scoring()
    bootstrap._cached_draws.cache_clear()
    metrics = [bound("accuracy"), bound("macro_f1")]
    groups = groups_for([sample], metrics[0])
    [drawn] = bootstrap.replicates(groups, sides_of(groups, metrics), scoring.bootstrap)
    return [bootstrap.percentiles(each, scoring.level) for each in drawn]


def intervals():
    from scipy.stats import bootstrap
    from sklearn.metrics import accuracy_score, f1_score

    sample = simulated_sample(900, 18, subjects=51)
    rows = [np.flatnonzero(sample.cluster == subject) for subject in range(51)]

    def scores(subjects):
        drawn = np.concatenate([rows[each] for each in subjects])
        pair = sample.truth[drawn], sample.choice[drawn]
        return accuracy_score(*pair), f1_score(
            *pair, labels=range(18), average="macro", zero_division=0
        )

    options = {"n_resamples": 10_000, "method": "percentile", "rng": np.random.default_rng(2026)}
    theirs, expected = call(lambda: bootstrap((np.arange(51),), scores, **options))
    assert np.allclose(our_intervals(sample), np.transpose(expected.confidence_interval))
    ours = np.median([call(lambda: our_intervals(sample))[0] for _ in range(5)])
    report("intervals", ours, theirs)


def large_intervals():
    cases = {
        "5,400,000 units, 18 labels": (5_400_000, 18),
        "50,000 units, 1,000 labels": (50_000, 1000),
        "5,400,000 units, 1,000 labels with 9 rivals each": (5_400_000, 1000, None, 10),
        "1,000,000 units, 1,000 labels": (1_000_000, 1000),
        "5,400,000 units of 100,000 subjects, 18 labels": (5_400_000, 18, 100_000),
        "5,400,000 units of 10,000 subjects, 1,000 labels": (5_400_000, 1000, 10_000),
    }
    for name, arguments in cases.items():
        sample = simulated_sample(*arguments)
        cells = len(np.unique(sample.truth * len(sample.labels) + sample.choice))
        tracemalloc.start()
        seconds, _ = call(partial(our_intervals, sample))
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{name}, in {cells:,} cells: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)


def commands():
    audit = [*STUDYLOCK, "audit", "jev-har-replication"]
    side_by_side(
        "audit",
        audit,
        imports("great_expectations", "pandera.pandas", "duckdb"),
    )
    sql = [
        *STUDYLOCK,
        "sql",
        "jev-har-replication",
        "SELECT model, count(*) FROM decisions GROUP BY 1",
    ]
    process(*sql)
    side_by_side("sql", sql, imports("duckdb"), 11)
    side_by_side("--help", [*STUDYLOCK, "--help"], imports("duckdb"), 11)
    from studylock.specs.folder import BUNDLED

    shutil.copytree(BUNDLED / "jev-har-replication", "done")
    side_by_side("run with nothing to do", [*STUDYLOCK, "run", "done"], imports("sklearn"))


def write_log(folder, units, subjects):
    random = np.random.default_rng(0)
    Path(folder).mkdir()
    subject = ", subject: subject" if subjects else ""
    Path(folder, "protocol.yaml").write_text(PROTOCOL.format(labels=LABELS, subject=subject))
    writer, names = None, np.array(LABELS)
    for start in range(0, units, 270_000):
        ids = np.arange(start, min(start + 270_000, units))
        truth, weights = random.integers(0, 18, len(ids)), random.exponential(1, (len(ids), 18))
        weights[np.arange(len(ids)), truth] += random.exponential(8, len(ids))
        vectors = weights / weights.sum(1, keepdims=True)
        columns = {
            "unit": ids.astype(str),
            "subject": (ids % (subjects or 1)).astype(str),
            "truth": names[truth],
            "choice": names[vectors.argmax(1)],
            "probabilities": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 18).cast(
                pa.list_(pa.float64())
            ),
        }
        writer = writer or pq.ParquetWriter(Path(folder, "log.parquet"), pa.table(columns).schema)
        writer.write_table(pa.table(columns))
    writer.close()
    process(*STUDYLOCK, "freeze", folder)
    return process(*STUDYLOCK, "run", folder)


def scale():
    times = {}
    for units in 540_000, 5_400_000:
        imported = write_log(str(units), units, subjects=51)
        audits = [process(*STUDYLOCK, "audit", str(units)) for _ in range(3)]
        times[units], gigabytes = np.median(audits, axis=0)
        print(
            f"{units:,} decisions: import {imported[0]:.1f} s in {imported[1]:.2f} GB, audit "
            f"{times[units]:.1f} s in {gigabytes:.2f} GB",
            flush=True,
        )
    report("audit beside a tenth", times[5_400_000], times[540_000])
    load = "import duckdb; duckdb.sql(\"CREATE TABLE log AS FROM '5400000/log.parquet'\")"
    report("import beside DuckDB's own load", imported[0], process(PYTHON, "-c", load)[0])
    if earlier := os.environ.get("STUDYLOCK_EARLIER"):  # the program of another release
        Path("earlier").mkdir()
        shutil.copy("5400000/protocol.yaml", "earlier")
        Path("earlier/log.parquet").hardlink_to("5400000/log.parquet")
        for command in "freeze", "run":
            process(earlier, command, "earlier")
        ours, theirs = [*STUDYLOCK, "audit", "5400000"], [earlier, "audit", "earlier"]
        side_by_side("audit beside the earlier release", ours, theirs, 2)
    plain = Path(__file__).with_name("plain_audit.py")
    seconds, gigabytes = process(PYTHON, plain, "5400000/log.parquet")
    name = f"audit beside plain code in {gigabytes:.1f} GB"
    report(name, times[5_400_000], seconds)


def tasks():
    from task_speed import USUAL, table

    table(list(USUAL))


def drill():
    audit, drilled = ([*STUDYLOCK, each, "jev-har-replication"] for each in ("audit", "drill"))
    once = np.median([process(*audit)[0] for _ in range(3)])
    report("drill beside one audit", process(*drilled)[0], once)


def forest():
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

    from studylock.pipeline.datasets.reading import read_dataset
    from studylock.pipeline.models.trained.folds import FoldStage
    from studylock.pipeline.study.workspace import Workspace
    from studylock.specs.folder import Folder

    if DATA is None:
        return print("forest: skipped, since STUDYLOCK_DATA is not set")
    workspace = Workspace.open(Folder.find("jev-har"))
    population = read_dataset(workspace.folder, workspace.protocol, "uci341", DATA)
    stage = FoldStage(workspace, workspace.plan.decisions["uci341", "rf", "native"], population)
    model = RandomForestClassifier(**stage.model.parameters, random_state=stage.model.seed)
    options = {"groups": population.subjects, "cv": LeaveOneGroupOut(), "n_jobs": 2}
    arguments = population.features, population.codes
    cross_val_predict(RandomForestClassifier(1), *arguments, **options)  # starts the workers
    work, times = [(1, fold) for fold in stage.folds], []
    for _ in range(3):
        ours, entries = call(lambda: list(stage.execute(work, jobs=2)))
        theirs, expected = call(lambda: cross_val_predict(model, *arguments, **options))
        times.append((ours, theirs))
    found = {
        row["unit"]: row["choice"]
        for entry in entries
        for row in stage.decisions(entry).to_pylist()
    }
    assert [found[unit] for unit in population.units] == [
        population.labels[code] for code in expected
    ]
    return report("forest, with the same predictions", *np.median(times, axis=0))


DATA = Path(os.environ["STUDYLOCK_DATA"]).resolve() if os.environ.get("STUDYLOCK_DATA") else None

if __name__ == "__main__":
    every = (
        *first_minute.PARTS,
        commands,
        *growth.PARTS,
        scale,
        tasks,
        intervals,
        large_intervals,
        drill,
        forest,
    )
    parts = {each.__name__: each for each in every}
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_CACHE_HOME"] = scratch
        for name in sys.argv[1:] or parts:
            parts[name]()
