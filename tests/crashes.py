"""Running a command in a process that dies, or finds the disk full, at a chosen point."""

import gc
import multiprocessing
import os
import resource
import signal
import sys
from itertools import count
from pathlib import Path

from studylock.cli import main

KILLED = -signal.SIGKILL
# Forked from a process that has done the slow imports, so that each death is cheap.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "studylock.reports.report",
        "studylock.pipeline.models.log.importing",
        "studylock.pipeline.study.merging",
        "studylock.warehouse.contracts",
        "studylock.pipeline.models.trained.estimator",
        "studylock.pipeline.study.running",
        "studylock.checks.gates.claims",
        "studylock.checks.gates.rules",
        "studylock.checks.vetting",
        "studylock.cli",
        "sklearn.ensemble",
        "pyarrow.dataset",
        "dask.dataframe",  # pandera imports this and the next as it first validates
        "pandera.strategies.pandas_strategies",
        "pytest",
    ]
)


def _child(folder, arguments, step, file_bytes):
    gc.freeze()  # or collecting would copy all the memory that it shares with its parent
    gc.set_threshold(100_000)  # as in the command
    os.chdir(folder)
    os.environ["TMPDIR"] = folder
    steps = count(1)

    def before_each_change(event, details):
        writes = (
            event == "open"
            and isinstance(details[0], str | os.PathLike)
            and details[2] & (os.O_WRONLY | os.O_RDWR)
        )
        if (writes or event in ("os.rename", "os.remove")) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    if file_bytes is not None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    sys.dont_write_bytecode = True
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    sys.addaudithook(before_each_change)
    main(arguments)


def begin(*arguments, step=None, file_bytes=None):
    """`step` counts changes to files, and the process is killed just before that one."""
    process = CONTEXT.Process(
        target=_child, args=(str(Path.cwd()), list(map(str, arguments)), step, file_bytes)
    )
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode
