"""UCI 240 (UCI HAR): ready-made windows of 128 samples by nine inertial channels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.har import text
from studylock.pipeline.har.features import statistic_names, statistics
from studylock.pipeline.har.kinds import UciHarDataset
from studylock.specs.errors import InputError

SAMPLES = 128
CHANNELS = [f"{kind}_{axis}" for kind in ("body_acc", "body_gyro", "total_acc") for axis in "xyz"]


def read(dataset: UciHarDataset, source: text.Contents) -> Population:
    files = text.Files(source)
    activities = files.activities(dataset.labels)
    units, subjects, truths = [], [], []
    parts: list[NDArray[Any]] = []
    for part in ("train", "test"):  # the official split is ignored: folds are made by subject
        codes = files.numbers(f"y_{part}.txt", 1, "one known code", int)
        people = files.numbers(f"subject_{part}.txt", 1, "one known code", int).values
        codes.require(np.isin(codes.values[:, 0], list(activities)))
        channels = [
            files.numbers(f"{channel}_{part}.txt", SAMPLES, f"{SAMPLES} numbers").values
            for channel in CHANNELS
        ]
        if {len(rows) for rows in (people, *channels)} != {len(codes.values)}:
            raise InputError(
                f"The {part} files of UCI HAR differ in their number of rows. Download them again."
            )
        labels = [activities[code] for code in codes.values[:, 0]]
        kept = [row for row, label in enumerate(labels) if label in dataset.labels]
        units += [f"{part}-{row + 1}" for row in kept]
        subjects += [str(people[row, 0]) for row in kept]
        truths += [labels[row] for row in kept]
        parts.append(np.stack(channels, axis=2)[kept])
    signals = np.concatenate(parts)
    names = statistic_names(CHANNELS)
    return Population(dataset.labels, units, subjects, truths, names, statistics(signals), signals)
