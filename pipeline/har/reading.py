"""Finding a sensor dataset's files, or simulating them for a rehearsal."""

import logging
from collections import Counter
from importlib import import_module
from math import ceil

import numpy as np

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import DataLocation
from studylock.pipeline.datasets.sources import IncompleteData
from studylock.pipeline.har.kinds import RecordingDataset, SensorDataset, Windows
from studylock.pipeline.har.segments import Segment, cut
from studylock.specs.errors import InputError
from studylock.specs.hashing import digest

SIMULATED_SUBJECTS = 10
log = logging.getLogger("studylock")


def read(dataset: SensorDataset, location: DataLocation) -> Population:
    try:
        files = location.files(dataset.source)
        population: Population = import_module(dataset.parser).read(dataset, files)
    except IncompleteData as error:
        if not location.folder.rehearsal:
            raise InputError(f"{location.name}: {error}") from None
        log.info("%s is absent or incomplete, so its recordings are simulated", location.name)
        return _simulate(location.name, dataset)
    population.sources = files.hashes
    return population


def _simulate(name: str, dataset: SensorDataset) -> Population:
    """Each label has its own posture, frequency and amplitude, which subjects vary."""
    windows = dataset.windows if isinstance(dataset, RecordingDataset) else Windows()
    seed = digest([name, dataset.labels])
    rng = np.random.default_rng(int(seed[:8], 16))
    tested = dataset.split.test_subjects or []
    count = max(SIMULATED_SUBJECTS, dataset.split.folds or 0)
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
    population.sources, population.cleaning = {"simulated recordings": seed}, {}
    return population
