"""UCI 231 (PAMAP2): the hand's ±16 g accelerometer at 100 Hz, with dropouts."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.har import text
from studylock.pipeline.har.kinds import RecordingDataset, Windows
from studylock.pipeline.har.segments import Segment, cut_files, interpolate, resample, stretches
from studylock.specs.errors import InputError

NATIVE_HZ = 100
COLUMNS = 54
ACTIVITIES = {
    0: "transient",
    1: "lying",
    2: "sitting",
    3: "standing",
    4: "walking",
    5: "running",
    6: "cycling",
    7: "Nordic walking",
    9: "watching TV",
    10: "computer work",
    11: "car driving",
    12: "ascending stairs",
    13: "descending stairs",
    16: "vacuum cleaning",
    17: "ironing",
    18: "folding laundry",
    19: "house cleaning",
    20: "playing soccer",
    24: "rope jumping",
}


def read(dataset: RecordingDataset, source: text.Contents) -> Population:
    text.require_labels(dataset.labels, ACTIVITIES.values())
    return cut_files(dataset, source, _segments)


def _segments(
    path: str, content: bytes, windows: Windows, cleaning: Counter[str]
) -> Iterator[Segment]:
    match = re.search(r"subject([0-9]+)\.dat$", path)
    if not match:
        raise InputError(f"{path}: expected a file named like subject101.dat")
    expected = f"{COLUMNS} numbers that start with a time and an activity code"
    rows = text.Lines(path, content, expected, dtype=[("row", float, (COLUMNS,))])
    table = rows.values["row"]
    codes, samples = table[:, 1], table[:, 4:7]
    rows.require(
        np.isfinite(table[:, 0]) & np.isin(codes, list(ACTIVITIES)) & ~np.isinf(samples).any(1)
    )
    ticks = np.rint(table[:, 0] * NATIVE_HZ).astype(np.int64)
    complete = ~np.isnan(samples).any(1)  # only these three columns count; heart rate is mostly NaN
    max_gap = windows.max_gap_ms * NATIVE_HZ / 1000

    cleaning["missing triplets interpolated"] += 0  # listed even when there are none
    cleaning["transient rows removed"] += int((codes == 0).sum())
    cleaning["missing triplets removed"] += int((~complete & (codes != 0)).sum())
    for stretch in stretches(codes, ticks, max_gap, cleaning):
        if codes[stretch[0]] == 0:
            continue
        observed = stretch[complete[stretch]]
        for part in stretches(codes[observed], ticks[observed], max_gap, cleaning):
            first, last = observed[part[0]], observed[part[-1]]
            grid = np.arange(ticks[first], ticks[last] + 1)
            cleaning["missing triplets interpolated"] += len(grid) - len(part)
            cleaning["missing triplets removed"] -= int(last - first + 1) - len(part)
            filled = interpolate(grid, ticks[observed[part]], samples[observed[part]])
            key, label = f"{match[1]}-{rows.numbers[first]}", ACTIVITIES[int(codes[first])]
            yield Segment(key, match[1], label, resample(filled, NATIVE_HZ, windows))
