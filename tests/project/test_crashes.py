import shutil
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from crashes import KILLED, begin, exit_code
from samples import append, cli, log_study, table_study

import studylock
from studylock.specs.folder import Folder
from studylock.specs.lock import Lock


def decisions(study):
    return [
        pq.read_table(path) for path in sorted(Path(study).glob("evidence/**/decisions.parquet"))
    ]


def deaths(original, *arguments, every=1):
    """A fresh copy of the study after each death, until the command outlives its step."""
    for step in count(1, every):
        copy = shutil.copytree(original, Path(f"death-{step}"))
        code = exit_code(begin(arguments[0], copy, *arguments[1:], step=step))
        if code != KILLED:
            assert (code, step > 3) == (0, True)
            return
        yield copy


def test_a_killed_freeze_leaves_no_lock_or_a_whole_one():
    for copy in deaths(log_study(Path("study")), "freeze"):
        assert len(Lock.read(copy / "protocol.lock").versions) in (0, 1)
        assert studylock.freeze(copy).number == 1


def test_a_killed_amendment_leaves_the_old_lock_or_the_new(log):
    append(log / "protocol.yaml", "scoring: {ece: {bins: 5}}\n")
    for copy in deaths(log, "amend", "--reason", "Fewer."):
        if len(Lock.read(copy / "protocol.lock").versions) == 1:
            studylock.amend(copy, "Fewer.")
        assert studylock.audit(copy).passed


@pytest.mark.parametrize(
    ("name", "make", "every"), [("log", log_study, 1), ("table", table_study, 5)]
)
def test_the_next_run_finishes_a_killed_one(recorded, name, make, every):
    studylock.freeze(make(Path("study")))
    for copy in deaths("study", "run", "--jobs", 1, every=every):
        studylock.run(copy, jobs=1)
        assert decisions(copy) == decisions(recorded(name))
        assert studylock.audit(copy).passed
        assert not list(copy.glob("evidence/**/journal.jsonl"))
        assert not list(copy.rglob("*.tmp"))


def test_a_killed_audit_leaves_only_whole_files(log):
    studylock.audit(log, out="whole")
    for _ in deaths(log, "audit", "--out", "out", every=25):
        for path in Path("out").rglob("[!.]*.*"):
            if path.suffix in (".csv", ".tex", ".svg", ".md"):
                assert path.read_bytes() == (Path("whole") / path.relative_to("out")).read_bytes()
    assert Path("out/report.html").read_bytes().endswith(b"</html>\n")


@pytest.mark.parametrize("room", [0, 1500, 4000, 7000])
def test_a_full_disk_stops_a_run_and_loses_nothing(recorded, room):
    study = table_study(Path("study"))
    studylock.freeze(study)
    assert exit_code(begin("run", study, "--jobs", 1, file_bytes=room)) == 3
    studylock.run(study, jobs=1)
    assert decisions(study) == decisions(recorded("table"))
    assert studylock.audit(study).passed


def test_a_full_disk_leaves_the_lock_as_it_was_and_no_report(log):
    assert exit_code(begin("audit", log, file_bytes=1000)) == 3
    assert not Path("out/study/report.html").exists()
    append(log / "protocol.yaml", "scoring: {ece: {bins: 5}}\n")
    before = (log / "protocol.lock").read_bytes()
    assert exit_code(begin("amend", log, "--reason", "x", file_bytes=1000)) == 3
    assert (log / "protocol.lock").read_bytes() == before
    fresh = log_study(Path("fresh"))
    assert exit_code(begin("freeze", fresh, file_bytes=1000)) == 3
    assert not (fresh / "protocol.lock").exists()


def test_two_at_once(recorded):
    study = table_study(Path("study"))
    for arguments in ["freeze", study], ["run", study, "--jobs", 1]:
        codes = sorted(map(exit_code, [begin(*arguments), begin(*arguments)]))
        assert codes in ([0, 0], [0, 3])
    assert decisions(study) == decisions(recorded("table"))
    assert list(map(exit_code, [begin("audit", study), begin("audit", study)])) == [0, 0]
    with Folder(study).writing():
        result = cli("run", study)
    assert (result.exit_code, "Another studylock command" in result.stderr) == (3, True)
