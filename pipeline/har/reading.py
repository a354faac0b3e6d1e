"""Finding a sensor dataset's files, or simulating them for a rehearsal."""

import logging
from importlib import import_module
from pathlib import Path

from studylock.pipeline.datasets.download import download
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import Whereabouts
from studylock.pipeline.datasets.sources import IncompleteData, SourceFiles
from studylock.pipeline.har.generated import generate
from studylock.pipeline.har.kinds import SensorDataset
from studylock.specs.errors import InputError

log = logging.getLogger("studylock")


def read(dataset: SensorDataset, where: Whereabouts) -> Population:
    try:
        files = SourceFiles(dataset.source, where.data or _fetch(where, dataset.source.url))
        population: Population = import_module(dataset.parser).read(dataset, files)
    except IncompleteData as error:
        if not where.folder.rehearsal:
            raise InputError(f"{where.name}: {error}") from None
        log.info("%s is absent or incomplete, so its recordings are simulated", where.name)
        return generate(where.name, dataset)
    population.sources = files.hashes
    return population


def _fetch(where: Whereabouts, url: str | None) -> Path:
    if where.folder.rehearsal or url is None:
        raise IncompleteData("the protocol gives no `source.url`; pass the files with --data.")
    log.info("fetching %s from %s", where.name, url)
    return download(url)
