"""UCI 507 (WISDM): smartwatch acceleration with timestamps in nanoseconds."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.har import text
from studylock.pipeline.har.kinds import RecordingDataset, Windows
from studylock.pipeline.har.segments import Segment, cut_files, interpolate, stretches

NAMES = (
    "walking jogging stairs sitting standing typing teeth soup chips pasta drinking sandwich "
    "kicking catch dribbling writing clapping folding"
)
ACTIVITIES = dict(zip("ABCDEFGHIJKLMOPQRS", NAMES.split(), strict=True))  # there is no N
LAYOUT = [
    ("subject", int),
    ("activity", "U2"),
    ("time", np.int64),
    *((axis, float) for axis in "xyz"),
]
SECOND = 10**9


def read(dataset: RecordingDataset, source: text.Contents) -> Population:
    text.require_labels(dataset.labels, ACTIVITIES.values())
    return cut_files(dataset, source, _segments)


def _segments(
    path: str, content: bytes, windows: Windows, cleaning: Counter[str]
) -> Iterator[Segment]:
    expected = "this file's subject, an activity code, a timestamp, x, y and z"
    rows = text.Lines(path, content, expected, dtype=LAYOUT, delimiter=",")
    frame = pd.DataFrame(rows.values).assign(line=rows.numbers)
    subject = frame["subject"].iloc[0]
    known = frame["activity"].isin(ACTIVITIES) & (frame["subject"] == subject)
    rows.require(known.to_numpy() & np.isfinite(frame[["x", "y", "z"]].to_numpy()).all(1))

    frame = frame.drop_duplicates([name for name, _ in LAYOUT])
    cleaning["duplicate rows removed"] += len(rows.values) - len(frame)
    activities, times = frame["activity"].to_numpy(), frame["time"].to_numpy()
    samples, lines = frame[["x", "y", "z"]].to_numpy(), frame["line"].to_numpy()
    for stretch in stretches(activities, times, windows.max_gap_ms * 10**6, cleaning):
        first = stretch[0]
        elapsed = times[stretch] - times[first]
        seconds = elapsed[-1] // (windows.seconds * SECOND) * windows.seconds
        grid = np.arange(seconds * windows.rate_hz) * SECOND / windows.rate_hz
        resampled = interpolate(grid, elapsed, samples[stretch])
        label = ACTIVITIES[activities[first]]
        yield Segment(f"{subject}-{lines[first]}", str(subject), label, resampled)
