"""Simulated recordings, for a rehearsal of a dataset that is not at hand."""

from collections import Counter
from math import ceil

import numpy as np

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.har.kinds import RecordingDataset, Windows
from studylock.pipeline.har.segments import Segment, cut
from studylock.specs.datasets import ReadDataset
from studylock.specs.hashing import digest

SUBJECTS = 10
SOURCE = "simulated recordings"


def generate(name: str, dataset: ReadDataset) -> Population:
    """Each label has its own posture, frequency and amplitude, which subjects vary."""
    windows = dataset.windows if isinstance(dataset, RecordingDataset) else Windows()
    seed = digest([name, dataset.labels])
    rng = np.random.default_rng(int(seed[:8], 16))
    tested = dataset.split.test_subjects or []
    count = max(SUBJECTS, dataset.split.folds or 0)
    subjects = list(dict.fromkeys([*tested, *map(str, range(1, count + 1))]))
    per_label = dataset.benchmark.per_label if dataset.benchmark else 1
    per_segment = ceil(per_label / len(tested or subjects)) + 2
    time = np.arange(per_segment * windows.seconds * windows.rate_hz)[:, None] / windows.rate_hz
    motions = [
        (rng.normal(0, 4, 3), rng.uniform(0.3, 3), rng.uniform(0.1, 4, 3)) for _ in dataset.labels
    ]
    segments = []
    for subject in subjects:
        for index, (posture, hz, amplitude) in enumerate(motions):
            swing = np.sin(2 * np.pi * hz * rng.uniform(0.8, 1.2) * time + rng.random(3))
            noise = rng.normal(0, 0.5, swing.shape)
            samples = posture + rng.normal(0, 3, 3) + amplitude * swing + noise
            key = f"simulated-{subject}-{index}"
            segments.append(Segment(key, subject, dataset.labels[index], samples))
    spec = RecordingDataset.model_construct(kind="wisdm", labels=dataset.labels, windows=windows)
    population = cut(spec, segments, Counter())
    population.sources, population.cleaning = {SOURCE: seed}, {}
    return population
