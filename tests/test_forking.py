import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from samples import cli, edit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork")


def start_audit(study, out="forked"):
    command = [sys.executable, "-m", "studylock", "audit", study, "--out", out]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def fork_of(audit):
    children = Path(f"/proc/{audit.pid}/task/{audit.pid}/children")
    while not children.read_text():
        assert audit.poll() is None
        time.sleep(0.01)
    return int(children.read_text().split()[0])


@pytest.mark.parametrize(("printed", "code"), [("80.0%", 0), ("81.0%", 1)])
def test_an_audit_writes_the_same_with_and_without_a_fork(log, printed, code):
    edit(log / "claims.yaml", "80.0%", printed)
    audit = start_audit(log)
    assert fork_of(audit)
    assert cli("audit", log, "--out", "here").exit_code == code
    audit.communicate()
    assert audit.returncode == code
    forked, here = (
        {each.name: each.read_bytes() for each in Path(out).glob("*.*") if each.suffix != ".duckdb"}
        for out in ("forked", "here")
    )
    assert (forked, "findings.json" in here) == (here, True)


def test_no_gate_passes_once_the_fork_has_died(log):
    audit = start_audit(log)
    os.kill(fork_of(audit), signal.SIGKILL)
    printed, _ = audit.communicate()
    assert (audit.returncode, "Great Expectations has ended" in printed) == (3, True)
    assert not Path("forked/report.html").exists()


def test_the_fork_ends_with_a_killed_audit(log):
    audit = start_audit(log)
    fork_of(audit)
    audit.kill()
    assert audit.communicate(timeout=120) == ("", None)  # the fork too holds this pipe open
