"""Where a table's files are: in the study, or at the source that pins them."""

import csv
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from studylock.pipeline.datasets.kinds import TableDataset
from studylock.pipeline.datasets.reading import DataLocation
from studylock.pipeline.datasets.sources import IncompleteData
from studylock.specs.errors import InputError

SIMULATED_PER_LABEL = 3


@contextmanager
def table_file(dataset: TableDataset, name: str, location: DataLocation) -> Iterator[Path]:
    if not (dataset.source and name in dataset.source.files):
        yield location.folder.inside(name)
        return
    source = dataset.source.model_copy(update={"files": {name: dataset.source.files[name]}})
    with TemporaryDirectory() as scratch:
        path = Path(scratch, PurePosixPath(name).name)
        try:
            [(_, content)] = location.files(source)
            path.write_bytes(content)
        except IncompleteData as error:
            if not (location.folder.rehearsal and dataset.fields.inputs):
                raise InputError(f"{location.name}: {error}") from None
            logging.getLogger("studylock").info("%s is absent, so its rows are simulated", name)
            path = path.with_suffix(".csv")
            _simulate(dataset, name, path)
        yield path


def _simulate(dataset: TableDataset, name: str, path: Path) -> None:
    fields = dataset.fields
    others = [fields.unit, fields.subject, *(fields.inputs or ()), *dataset.attributes]
    columns = list(dict.fromkeys(filter(None, others)))
    size = max(SIMULATED_PER_LABEL, dataset.benchmark.per_label if dataset.benchmark else 0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*dataset.truth_columns, *columns])
        for number, (_, label) in enumerate(product(range(size), dataset.labels or [""]), 1):
            truths = [label or number] * len(dataset.truth_columns)
            writer.writerow([*truths, *[f"Simulated row {number} of {name}"] * len(columns)])
