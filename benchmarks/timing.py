"""Timing a piece of work beside its yardstick."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryFile

import numpy as np

PYTHON = sys.executable


STUDYLOCK = [PYTHON, "-m", "studylock"]


def process(*command):
    """Seconds, and the peak gigabytes of the process."""
    start = time.perf_counter()
    with TemporaryFile("w+") as said:
        child = subprocess.Popen(command, stdout=said, stderr=said)
        _, status, usage = os.wait4(child.pid, 0)
        said.seek(0)
        assert status == 0, (command, said.read())
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def call(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def side_by_side(name, ours, theirs, repeats=5):
    """The two take turns, and the median of each is kept."""
    times = np.median([(process(*ours)[0], process(*theirs)[0]) for _ in range(repeats)], axis=0)
    report(name, *times)


def report(name, ours, theirs):
    ratio = (
        f"{theirs / ours:,.1f} times faster"
        if ours < theirs
        else f"{ours / theirs:.2f} times as long"
    )
    print(f"{name}: {ours:.3f} s beside {theirs:.3f} s, {ratio}", flush=True)


def imports(*modules):
    return [PYTHON, "-c", f"import {', '.join(modules)}"]
