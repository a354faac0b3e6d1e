"""Unbroken stretches of one activity, and the windows that are cut from them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studylock.pipeline.datasets.population import Floats, Population
from studylock.pipeline.har.features import R2, r2_features
from studylock.pipeline.har.kinds import RecordingDataset, Windows
from studylock.pipeline.har.text import Contents
from studylock.specs.errors import InputError
from studylock.specs.hashing import natural_key


@dataclass(frozen=True)
class Segment:
    key: str
    """Where it starts in the source files. A unit's id is this and the window's number."""
    subject: str
    label: str
    samples: Floats
    """Acceleration in m/s² on the protocol's grid, trimmed to whole windows."""


def resample(samples: Floats, native_hz: int, windows: Windows) -> Floats:
    """Filter a whole segment, then keep each window whose endpoint was observed."""
    from scipy.signal import resample_poly

    whole = (len(samples) - 1) // (windows.seconds * native_hz)
    kaiser = ("kaiser", windows.kaiser_beta)
    resampled: Floats = resample_poly(samples, windows.rate_hz, native_hz, window=kaiser)
    return resampled[: whole * windows.seconds * windows.rate_hz]


def interpolate(grid: NDArray[Any], times: NDArray[Any], samples: Floats) -> Floats:
    return np.column_stack([np.interp(grid, times, axis) for axis in samples.T])


def stretches(
    activities: NDArray[Any], times: NDArray[np.int64], max_gap: float, cleaning: Counter[str]
) -> list[NDArray[np.int64]]:
    """The rows of each stretch with one activity, increasing time and no long gap."""
    steps, changes = np.diff(times), activities[1:] != activities[:-1]
    backward, gaps = ~changes & (steps <= 0), ~changes & (steps >= max_gap)
    cleaning["splits at a change of activity"] += int(changes.sum())
    cleaning["splits at non-increasing time"] += int(backward.sum())
    cleaning["splits at a gap"] += int(gaps.sum())
    parts = np.split(np.arange(len(times)), np.flatnonzero(changes | backward | gaps) + 1)
    return [rows for rows in parts if len(rows)]


def cut_files(
    dataset: RecordingDataset,
    files: Contents,
    segments_of: Callable[[str, bytes, Windows, Counter[str]], Iterable[Segment]],
) -> Population:
    """Cut files that each hold one subject. The order of the files makes no difference."""
    cleaning: Counter[str] = Counter()
    segments: list[Segment] = []
    for path, content in files:
        segments += segments_of(path, content, dataset.windows, cleaning)
    return cut(dataset, sorted(segments, key=lambda segment: natural_key(segment.key)), cleaning)


def cut(
    dataset: RecordingDataset, segments: Iterable[Segment], cleaning: Counter[str]
) -> Population:
    size = dataset.windows.seconds * dataset.windows.rate_hz
    units, subjects, truths, pieces = [], [], [], []
    cleaning.update({"segments of other activities removed": 0, "segments too short removed": 0})
    for segment in segments:
        count = len(segment.samples) // size
        if segment.label not in dataset.labels:
            cleaning["segments of other activities removed"] += 1
        elif not count:
            cleaning["segments too short removed"] += 1
        else:
            units += [f"{segment.key}-{number}" for number in range(1, count + 1)]
            subjects += [segment.subject] * count
            truths += [segment.label] * count
            pieces.append(segment.samples.reshape(count, size, 3))
    if not pieces:
        raise InputError(
            f"The {dataset.kind} files hold no whole window of the frozen labels. "
            "Check `labels` and `windows`."
        )
    signals = np.concatenate(pieces)
    features = r2_features(signals, dataset.windows.seconds)
    return Population(
        dataset.labels, units, subjects, truths, R2, features, signals, cleaning=dict(cleaning)
    )
