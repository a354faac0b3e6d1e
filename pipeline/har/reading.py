"""Finding a sensor dataset's files, or simulating them for a rehearsal."""

import logging
from importlib import import_module

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import Whereabouts, fetch
from studylock.pipeline.datasets.sources import IncompleteData, SourceFiles
from studylock.pipeline.har.generated import generate
from studylock.pipeline.har.kinds import SensorDataset
from studylock.specs.errors import InputError

log = logging.getLogger("studylock")


def read(dataset: SensorDataset, where: Whereabouts) -> Population:
    try:
        files = SourceFiles(dataset.source, where.data or fetch(where, dataset.source.url))
        population: Population = import_module(dataset.parser).read(dataset, files)
    except IncompleteData as error:
        if not where.folder.rehearsal:
            raise InputError(f"{where.name}: {error}") from None
        log.info("%s is absent or incomplete, so its recordings are simulated", where.name)
        return generate(where.name, dataset)
    population.sources = files.hashes
    return population
