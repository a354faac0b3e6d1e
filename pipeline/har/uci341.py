"""UCI 341 (HAPT): raw smartphone acceleration at 50 Hz, labelled by intervals of rows."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from studylock.pipeline.datasets.population import Floats, Population
from studylock.pipeline.har import text
from studylock.pipeline.har.kinds import RecordingDataset
from studylock.pipeline.har.segments import Segment, cut, resample

NATIVE_HZ = 50
G = 9.80665


def read(dataset: RecordingDataset, source: text.Contents) -> Population:
    files = text.Files(source)
    activities = files.activities(dataset.labels)
    expected = "experiment, subject, activity, and a first and last row inside the recording"
    intervals = files.numbers("labels.txt", 5, expected, int)

    @cache
    def recording(name: str) -> Floats:
        in_g: Floats = files.numbers(name, 3, "x, y and z").values
        return in_g * G

    def segments() -> Iterator[Segment]:
        for row, (experiment, subject, activity, first, last) in enumerate(intervals.values):
            samples = recording(f"acc_exp{experiment:02}_user{subject:02}.txt")
            if activity not in activities or not 1 <= first <= last <= len(samples):
                raise intervals.error(row)
            resampled = resample(samples[first - 1 : last], NATIVE_HZ, dataset.windows)
            yield Segment(f"{experiment}-{first}", str(subject), activities[activity], resampled)

    return cut(dataset, segments(), Counter())
