"""Simulated logs, and the rows that importing one gives."""

import json
from pathlib import Path

from samples import (
    write,
)

from studylock.pipeline.models.log.importing import import_log
from studylock.specs.folder import Folder
from studylock.specs.protocol import Protocol

FIELDS = {"unit": "id", "truth": "gold", "choice": "said", "probabilities": "p_{label}"}

CLEAN = "id,gold,said,p_no,p_yes\n010,no,no,0.75,0.25\n2,yes,no,0.93,0.07\n3e1,yes,yes,0.5,0.5\n"

EXPECTED = [
    ("010", "no", "no", [0.75, 0.25]),
    ("2", "yes", "no", [0.93, 0.07]),
    ("3e1", "yes", "yes", [0.5, 0.5]),
]


def protocol(name="log.csv", labels=("no", "yes"), dataset=None, **model):
    return {
        "format": 1,
        "title": "A log",
        "datasets": {"data": {"labels": list(labels), **(dataset or {})}},
        "models": {"m": {"kind": "log", "path": name, "fields": FIELDS, **model}},
    }


def imported(
    content, name="log.csv", columns=("unit", "truth", "choice", "probabilities"), **terms
):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    spec = Protocol.model_validate(protocol(name, **terms))
    table, _ = import_log(Folder(Path()), spec, spec.conditions[-1], "decisions")
    return sorted((tuple(row.values()) for row in table.select(list(columns)).to_pylist()), key=str)


def inspect_log(grades, reported, scorer="match", **sample):
    """`grades` has a letter for each epoch of each sample, and ! for an error."""
    samples = [
        {
            "id": index,
            "epoch": epoch,
            "target": "C",
            "metadata": {"lang": ["en", "de"][index % 2], "note": f"secret {index}"},
            "scores": {} if grade == "!" else {scorer: {"value": grade, "answer": "C"}},
            **sample,
        }
        for index, own in enumerate(grades)
        for epoch, grade in enumerate(own, 1)
    ]
    scores = [{"name": scorer, "metrics": {"accuracy": {"value": reported}}}]
    log = {
        "status": "success",
        "eval": {"run_id": "a", "task": "evals/quiz", "model": "mock/m", "config": {}},
        "results": {"total_samples": len(samples), "scores": scores},
        "samples": samples,
    }
    return write("log.json", json.dumps(log))
