"""From a dataset to its population."""

import logging
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.sources import IncompleteData, Source, SourceFiles
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.protocol import Protocol
from studylock.specs.registry import lookup


class DataLocation(NamedTuple):
    folder: Folder
    name: str
    data: Path | None
    """What was given to --data."""

    def files(self, source: Source) -> SourceFiles:
        """The source's files, from --data or else from its download."""
        if self.data:
            return SourceFiles(source, self.data)
        if self.folder.rehearsal or source.url is None:
            raise IncompleteData("the protocol gives no `source.url`; pass the files with --data.")
        from studylock.pipeline.datasets.download import download

        logging.getLogger("studylock").info("fetching %s from %s", self.name, source.url)
        return SourceFiles(source, download(source.url))


def read_dataset(folder: Folder, protocol: Protocol, name: str, data: Path | None) -> Population:
    dataset = protocol.read_datasets[name]
    population: Population = resolve_name(dataset.reader)(dataset, DataLocation(folder, name, data))
    if tested := dataset.split.test_subjects:
        subjects = population.subjects or population.units
        if absent := sorted(set(tested) - set(subjects)):
            raise InputError(
                f"{name}: `test_subjects` names {some(absent)}, not in the data. "
                "Spell each as the data does."
            )
        population.held_out = np.isin(subjects, tested)
    return population


def read_with_plugin(dataset: ReadDataset, location: DataLocation) -> Population:
    population: Population = lookup("readers", dataset.kind)(dataset, location.data)
    return population
