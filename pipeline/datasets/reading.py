"""From a dataset's `kind` to its reader."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from studylock.pipeline.datasets import generated, pamap2, uci341, uci_har, wisdm
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.sources import IncompleteData, SourceFiles
from studylock.specs.datasets import LogDataset, PluginDataset, TableDataset
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.protocol import Protocol
from studylock.specs.registry import lookup

log = logging.getLogger("studylock")

READERS: dict[str, Callable[[Any, SourceFiles], Population]] = {
    "pamap2": pamap2.read,
    "uci341": uci341.read,
    "uci_har": uci_har.read,
    "wisdm": wisdm.read,
}


def read_dataset(folder: Folder, protocol: Protocol, name: str, data: Path | None) -> Population:
    dataset = protocol.datasets[name]
    assert not isinstance(dataset, LogDataset)
    if isinstance(dataset, TableDataset):
        from studylock.pipeline.logs.table import read_table

        population = read_table(folder, dataset)
    elif isinstance(dataset, PluginDataset):
        population = lookup("readers", dataset.kind)(dataset, data)
    else:
        try:
            files = SourceFiles(dataset.source, data or _fetch(folder, name, dataset.source.url))
            population = READERS[dataset.kind](dataset, files)
            population.sources = files.hashes
        except IncompleteData as error:
            if not folder.rehearsal:
                raise InputError(f"{name}: {error}") from None
            log.info("%s is absent or incomplete, so its recordings are simulated", name)
            population = generated.generate(name, dataset)
    if tested := dataset.split.test_subjects:
        subjects = population.subjects or population.units
        if absent := sorted(set(tested) - set(subjects)):
            raise InputError(f"{name}: `test_subjects` names {some(absent)}, not in the data.")
        population.held_out = np.isin(subjects, tested)
    return population


def _fetch(folder: Folder, name: str, url: str | None) -> Path:
    if folder.rehearsal or url is None:
        raise IncompleteData("the protocol gives no `source.url`; pass the files with --data.")
    from studylock.pipeline.datasets.download import download

    log.info("fetching %s from %s", name, url)
    return download(url)
