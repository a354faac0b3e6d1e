"""Decisions in memory as the logs of a study."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from studylock.pipeline.evaluation.held import Answers
from studylock.pipeline.stats.sample import NONE
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.tasks import Structure

NO_LABEL = "(no label)"


def write_log(protocol: Protocol, condition: Condition, answers: Answers, path: Path) -> None:
    dataset, rows = protocol.datasets[condition.dataset], answers.columns
    size = len(rows[dataset.definition.answer])
    # With leading zeros, the units keep their order, on which any random draws depend.
    columns = {"unit": pa.array(np.char.zfill(np.arange(size).astype(str), len(str(size - 1))))}
    for name, kind in dataset.definition.fields.items():
        if isinstance(kind, Structure):
            cells = pa.array([json.dumps(kind.load(text)) for text in rows[name]], pa.string())
            columns[name] = cells.cast(pa.json_())
        elif kind == "label":
            codes = np.where(rows[name] == NONE, len(dataset.labels), rows[name])
            columns[name] = pa.array([*dataset.labels, NO_LABEL]).take(codes)
        else:
            columns[name] = pa.array(rows[name])
    if (vectors := answers.vectors) is not None:
        columns["probabilities"] = pa.FixedSizeListArray.from_arrays(
            vectors.ravel(), vectors.shape[1]
        )
    if answers.subjects:
        columns["subject"] = pa.array(answers.subjects.texts())
    if "sample_weight" in rows:
        columns["sample_weight"] = pa.array(rows["sample_weight"])
    if folds := protocol.folds(condition):
        names = {number: name for name, number in folds.items()}
        columns["fold"] = pa.array([names[number] for number in rows["fold"].tolist()])
    columns |= {name: pa.array(values.texts()) for name, values in answers.attributes.items()}
    pq.write_table(pa.table(columns), path, compression="zstd")
