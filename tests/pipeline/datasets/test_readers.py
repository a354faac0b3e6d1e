import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import cli, edit, refusal, rows, sensor_study, snapshot, uci341_files, write
from scipy import signal, stats

import studylock
from studylock.pipeline.datasets.benchmark import select
from studylock.pipeline.har import pamap2, representations, uci341, wisdm
from studylock.pipeline.har.features import R1, R2, r2_features
from studylock.pipeline.har.kinds import RecordingDataset
from studylock.specs import limits
from studylock.warehouse.tables import TABLES

SVM = "\n  svm: {kind: sklearn, estimator: SVC}\n"
MS = 10**6


def dataset(kind, labels):
    return RecordingDataset(kind=kind, labels=labels, source={"files": {"x": "first_use"}})


def read_uci341(files):
    return uci341.read(
        dataset("uci341", ["WALKING", "SITTING"]), [(k, v.encode()) for k, v in files.items()]
    )


@pytest.mark.parametrize(("samples", "windows"), [(251, 1), (500, 1), (501, 2)])
def test_uci341_windows_need_their_endpoint(samples, windows):
    files = uci341_files(1, samples)
    population = read_uci341(files)
    assert population.truths == ["WALKING"] * windows + ["SITTING"] * windows
    raw = (
        np.loadtxt(io.StringIO(files["RawData/acc_exp01_user01.txt"]))[samples : 2 * samples]
        * 9.80665
    )
    assert np.array_equal(
        population.signals[windows], signal.resample_poly(raw, 2, 5, window=("kaiser", 5.0))[:100]
    )


@pytest.mark.parametrize("line", ["1 1 1 1 9999", "1 1 1 1", "1 1 9 1 300", "1 1 1 x 300"])
def test_a_bad_uci341_interval_is_located(line):
    files = uci341_files(1)
    with pytest.raises(studylock.InputError, match=r"labels\.txt:5: expected"):
        read_uci341(files | {"RawData/labels.txt": files["RawData/labels.txt"] + f"\n{line}\n"})


def wisdm_lines(times_ms, code="A"):
    return [f"1600,{code},{90_000_000 * MS + t * MS},{t / 1000},1.5,-2;" for t in times_ms]


def read_wisdm(lines):
    labels = ["walking", "kicking", "catch", "folding"]
    return wisdm.read(dataset("wisdm", labels), [("data_1600.txt", "\n".join(lines).encode())])


def test_wisdm_codes_skip_n():
    lines = [line for code in "MOS" for line in wisdm_lines(range(0, 5001, 50), code)]
    population = read_wisdm(lines)
    assert population.truths == ["kicking", "catch", "folding"]
    assert population.cleaning["splits at a change of activity"] == 2


@pytest.mark.parametrize("step", [20, 50, 125])
def test_wisdm_goes_by_timestamp_not_by_row(step):
    population = read_wisdm(wisdm_lines(range(0, 10_001, step)))
    assert population.signals[:, :, 0].ravel() == pytest.approx(np.arange(200) * 0.05)


def test_wisdm_duplicates_go_before_they_can_split_a_segment():
    lines = wisdm_lines(range(0, 5001, 50))
    population = read_wisdm(lines[:50] + lines[49:] + lines)
    assert len(population.units) == 1
    assert population.cleaning["duplicate rows removed"] == 102
    assert population.cleaning["splits at non-increasing time"] == 0


@pytest.mark.parametrize(
    ("step", "windows", "rule"),
    [
        (499, 3, None),
        (500, 2, "splits at a gap"),
        (0, 2, "splits at non-increasing time"),
        (-7, 2, "splits at non-increasing time"),
    ],
)
def test_wisdm_splits(step, windows, rule):
    later = [
        line.replace(",1.5,", ",2.5,")
        for line in wisdm_lines(range(8000 + step, 16_001 + step, 50))
    ]
    population = read_wisdm(wisdm_lines(range(0, 8001, 50)) + later)
    assert len(population.units) == windows
    assert {name for name, count in population.cleaning.items() if count} == {rule} - {None}


@pytest.mark.parametrize(
    "line",
    [
        "1600,N,1,0,0,0;",
        "1600,A,1,0,0;",
        "1600,A,1,0,0,nan;",
        "1601,A,1,0,0,0;",
        "1600,A,1,0,0,0;1600,A,2,0,0,0;",
    ],
)
def test_a_bad_wisdm_line_is_located(line):
    with pytest.raises(studylock.InputError, match=r"data_1600\.txt:3: expected"):
        read_wisdm([*wisdm_lines([0, 50]), line])


def read_pamap2(size, missing=(), codes=None, ticks=None):
    table = np.full((size, 54), np.nan)  # so heart rate and every other sensor is NaN
    table[:, 0] = (np.arange(size) if ticks is None else ticks) / 100 + 8.38
    table[:, 1] = 4 if codes is None else codes
    table[:, 4:7] = np.arange(size)[:, None] * [1, 2, 3]
    table[list(missing), 5] = np.nan
    text = "\n".join(
        " ".join(f"{value:.8g}".replace("nan", "NaN") for value in row) for row in table
    )
    return pamap2.read(
        dataset("pamap2", ["walking", "running"]), [("Protocol/subject101.dat", text.encode())]
    )


def test_pamap2_uses_only_its_three_columns():
    population = read_pamap2(1001)
    assert population.subjects == ["101", "101"]
    expected = signal.resample_poly(np.arange(1001.0) * 3, 1, 5, window=("kaiser", 5.0))[:200]
    assert population.signals[:, :, 2].ravel() == pytest.approx(expected)


def test_pamap2_fills_a_gap_whose_flanks_are_under_500_ms_apart():
    population = read_pamap2(1001, missing=range(300, 348))
    assert population.signals == pytest.approx(read_pamap2(1001).signals)
    assert (
        population.cleaning["missing triplets interpolated"],
        population.cleaning["missing triplets removed"],
    ) == (48, 0)


def test_pamap2_splits_at_a_longer_gap_and_discards_incomplete_ends():
    population = read_pamap2(1001, missing=[0, *range(300, 349), 1000])
    assert population.units == ["101-350-1"]
    counts = [
        population.cleaning[k]
        for k in ("missing triplets interpolated", "missing triplets removed", "splits at a gap")
    ]
    assert counts == [0, 51, 1]


def test_pamap2_leaves_out_code_0_and_splits_on_activity_and_time():
    population = read_pamap2(
        2400, codes=np.repeat([4, 0, 5, 5], 600), ticks=np.r_[:1800, 1700:2300]
    )
    assert population.truths == ["walking", "running", "running"]
    assert (
        population.cleaning["transient rows removed"],
        population.cleaning["splits at non-increasing time"],
    ) == (600, 1)


@given(st.integers(0, 10**6))
def test_features_agree_with_scipy(seed):
    window = np.random.default_rng(seed).normal(1, 3, (100, 3))
    found = dict(zip(R2, r2_features(window[None], 5)[0], strict=True))
    for name, values in zip(
        ["x", "y", "z", "magnitude"], [*window.T, np.linalg.norm(window, axis=1)], strict=True
    ):
        frequencies, power = signal.periodogram(values, 20, return_onesided=False)
        expected = {
            "mean": values.mean(),
            "std": stats.tstd(values, ddof=0),
            "min": values.min(),
            "max": values.max(),
            "energy": values @ values / 100,
            "dominant_frequency": abs(frequencies[1:51][power[1:51].argmax()]),
            "spectral_entropy": stats.entropy(power[1:51], base=50),
        }
        assert {key: found[f"{key}_{name}"] for key in expected} == pytest.approx(expected)
    assert found["correlation_xz"] == pytest.approx(stats.pearsonr(window[:, 0], window[:, 2])[0])
    assert found["signal_magnitude_area"] == pytest.approx(np.abs(window).sum() / 100)
    assert (len(R1), len(R2), R2[:20]) == (20, 32, R1)


def test_a_constant_signal_gets_the_zero_sentinels():
    assert not r2_features(np.full((1, 100, 3), 9.81 / 7), 5)[0, 20:31].any()


def test_r3_is_prose_then_all_of_r2():
    columns = representations.fit_thresholds(np.tile(np.arange(-3.0, 4)[:, None], 32))
    fitted = TABLES["thresholds"].of(columns).to_pylist()
    cuts = {row["feature"]: (row["low"], row["high"]) for row in fitted}
    assert (len(cuts), cuts["std_x"], cuts["correlation_xy"]) == (20, (-1, 1), (1, 2))
    features = dict.fromkeys(R2, 1 / 3) | {
        "std_x": -1.0,
        "std_y": 1.0,
        "std_z": 1.01,
        "correlation_xy": -2.5,
        "mean_x": 1e-7,
    }
    prose, numbers = (
        representations.REPRESENTATIONS["R3"]
        .payload(features, {"thresholds": fitted})
        .split("\n\n")
    )
    assert numbers == json.dumps(features)
    for words in (
        "low variation (-1.00)",
        "moderate variation (1.00)",
        "high variation (1.01)",
        "strong correlation (-2.50)",
        "1.00e-07",
    ):
        assert words in prose


def test_the_benchmark_rule():
    sizes = {"10": 10, "2": 1, "3": 10}
    units = [
        (f"{subject}.{index}", subject) for subject, size in sizes.items() for index in range(size)
    ]
    table = pa.table(
        {
            "unit": [u for u, _ in units],
            "subject": [s for _, s in units],
            "position": range(21),
            "truth": ["a"] * 21,
            "held_out": [True] * 21,
        }
    )
    assert select(table, ["a"], 6) == {
        "v1": ["2.0", "3.0", "3.1", "3.2", "10.0", "10.1"],
        "v2": ["2.0", "3.1", "3.4", "3.7", "10.2", "10.6"],
    }
    with pytest.raises(studylock.InputError, match="needs 22 units of 'a', and the data has 21"):
        select(table, ["a"], 22)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def frozen():
    study = sensor_study(Path("study"), SVM)
    studylock.freeze(study)
    Path("zips").mkdir()
    return study


@pytest.mark.parametrize("layout", ["folder", "zip", "nested", "the zip itself"])
def test_files_are_found_wherever_they_lie(frozen, layout):
    archive = zipped({"other/activity_labels.txt": "1 OTHER\n", **uci341_files()})
    Path("zips/any.zip").write_bytes(
        zipped({"inner/data.zip": archive}) if layout == "nested" else archive
    )
    Path("zips/a-broken.zip").write_bytes(b"not ours")
    data = {"folder": "data", "the zip itself": "zips/any.zip"}.get(layout, "zips")
    assert cli("run", frozen, "--data", data, "--jobs", 1).exit_code == 0
    assert rows(frozen, "SELECT count(*), count(*) FILTER (in_benchmark) FROM decisions") == [
        (24, 12)
    ]


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (lambda files: zipped(files)[:-500], "cut short or not a zip"),
        (
            lambda files: zipped(files | {"RawData/labels.txt": "1 1 1 1 300\n"}),
            "SHA-256 is not the frozen one",
        ),
        (
            lambda files: zipped({k: v for k, v in files.items() if "exp02" not in k}),
            "lacks 1 of 5 files",
        ),
        (
            lambda files: zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped(files)})})}),
            "limit of 3 archives",
        ),
    ],
)
def test_bad_data_changes_nothing(frozen, archive, message):
    Path("zips/any.zip").write_bytes(archive(uci341_files()))
    before = snapshot()
    result = cli("run", frozen, "--data", "zips")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert snapshot() == before


def test_an_archive_that_expands_past_the_limit_is_refused(frozen, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_MEMBER_BYTES", 10**6)
    Path("zips/any.zip").write_bytes(zipped({"RawData/labels.txt": " " * 10**7}))
    assert "expands past the limit" in refusal("run", frozen, "--data", "zips")


def test_a_file_with_no_known_hash_is_sealed_on_first_use(frozen):
    pinned = studylock.freeze(frozen).terms["datasets"]["sensor"]["source"]["files"][
        "RawData/labels.txt"
    ]
    edit(frozen / "protocol.yaml", pinned, "first_use")
    edit(
        frozen / "protocol.yaml", "models:", "models:\n  nb: {kind: sklearn, estimator: GaussianNB}"
    )
    studylock.amend(frozen, "No hash is known.")
    studylock.run(frozen, data="data", models=["svm"], jobs=1)
    write("data/RawData/labels.txt", Path("data/RawData/labels.txt").read_text() + "\n")
    assert "differently from what was sealed" in refusal("run", frozen, "--data", "data")


def test_with_no_data_the_archive_is_downloaded_once(server):
    study = sensor_study(Path("study"), SVM)
    edit(study / "protocol.yaml", "source:", f"source:\n      url: {server.url}/data.zip")
    studylock.freeze(study)
    archive = zipped(uci341_files())
    cut_short = (200, {"Content-Length": str(len(archive)), "Connection": "close"}, archive[:100])
    server.script = [
        (404, {}, b""),
        (200, {}, b"<html>"),
        cut_short,
        (302, {"Location": "/moved.zip"}, b""),
        (200, {}, archive),
    ]
    assert [cli("run", study, "--jobs", 1).exit_code for _ in range(4)] == [3, 3, 3, 0]
    assert studylock.verify(study, jobs=1).passed
    assert len(server.seen) == 5
