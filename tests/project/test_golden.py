"""What stored studies and plug-ins rest on. A failure here means that the code is wrong, not the file."""

import hashlib
import json

import numpy as np
import pyarrow as pa
import pytest
from samples import REPOSITORY

from studylock.pipeline.har.features import R2
from studylock.pipeline.models.asked.exchanges import Questions
from studylock.pipeline.models.asked.wire import exchange_hash
from studylock.pipeline.models.trained.folds import decisions_hash, fold_hash
from studylock.pipeline.stats import bootstrap
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.folder import BUNDLED, Folder
from studylock.specs.hashing import digest
from studylock.specs.scoring import Bootstrap
from studylock.warehouse.evidence import describe
from studylock.warehouse.tables import TABLES

HERE = REPOSITORY / "tests/golden"
# The columns of format 1, each with a value of its type.
TEXT, LIST, NUMBERS = "é", ["a", "b"], [0.25, None, float("nan")]
ROWS = {
    "sources": {"path": TEXT, "sha256": TEXT},
    "cleaning": {"rule": TEXT, "count": 3},
    "units": {"unit": TEXT, "position": 1, "truth": TEXT, "held_out": True, "subject": None},
    "selections": {"rule": TEXT, "unit": TEXT},
    "features": {"unit": TEXT, "position": 1, "feature": TEXT, "value": 0.1},
    "thresholds": {"feature": TEXT, "low": 0.1, "high": 0.2},
    "decisions": {"unit": TEXT, "truth": TEXT, "status": TEXT, "provenance": TEXT, "choice": TEXT, "probabilities": NUMBERS, "fold": 1, "latency_s": 0.5},
    "reproductions": {"unit": TEXT, "choice": TEXT, "fold": 1, "probabilities": NUMBERS},
    "folds": {"execution": 1, "fold": 1, "execution_id": TEXT, "seed": 1, "input_hash": TEXT, "fold_hash": TEXT, "decisions_hash": TEXT, "libraries": TEXT, "details": TEXT,
                  "test_subjects": LIST, "training_subjects": LIST, "validation_subjects": [], "normalisation_subjects": []},
    "requests": {"unit": TEXT, "sent_at": TEXT, "endpoint": TEXT, "request": b"\xff", "response": b"", "http_status": 200, "attempts": 1, "latency_s": 0.5, "exchange_hash": TEXT, "request_id": None},
}  # fmt: skip


def plan(path=HERE, rehearsal=False):
    return Workspace.open(Folder(path, rehearsal=rehearsal)).plan


def terms():
    return plan().protocol.resolved()


def bundled_terms():
    studies = [*sorted(BUNDLED.iterdir()), *sorted((REPOSITORY / "tests/formats").glob("1*"))]
    return {each.name: digest(plan(each).protocol.resolved()) for each in studies}


def stages():
    rehearsed = {stage.name: stage.fingerprint for stage in plan(rehearsal=True).stages}
    return {
        stage.name: {
            "fingerprint": stage.fingerprint,
            "rehearsed": rehearsed[stage.name],
            "tables": " ".join(stage.tables),
            "seal": stage.seal({name: name for name in ROWS}),
            "needs": " ".join(each.name for each in stage.needs),
            "inputs": " ".join(stage.inputs),
        }
        for stage in plan().stages
    }


def hashes():
    tables = {name: TABLES[name].of_rows([row]) for name, row in ROWS.items()}
    return {name: content.hash for name, content in describe(tables).items()} | {
        "exchange": exchange_hash("f", ROWS["requests"]),
        "fold": fold_hash(plan().decisions["table", "rf", "native"], "u", ROWS["folds"]),
        "a fold's decisions": decisions_hash(pa.concat_tables([tables["decisions"]] * 2)),
    }


def requests():
    protocol = plan().protocol
    rows = {
        "features": [{"unit": "u", "feature": n, "value": (i - 9) / 7} for i, n in enumerate(R2)],
        "thresholds": [{"feature": name, "low": 0.5, "high": 2.0} for name in R2],
    }
    tables = {name: pa.Table.from_pylist(each) for name, each in rows.items()}
    return {
        str(each): hashlib.sha256(Questions(protocol, each, tables.get).request("u")).hexdigest()
        for each in protocol.conditions
        if each.representation != "native"
    }


def draws():
    subjects = next(bootstrap._cluster_draws(5, 4, 2026, 4))
    cells = next(bootstrap._cell_draws(np.array([50, 30, 20]), Bootstrap(), 4))
    return {"subjects": str(subjects.T.tolist()), "cells": str(cells.T.tolist())}


PINNED = [terms, bundled_terms, stages, hashes, requests, draws]


@pytest.mark.parametrize("compute", PINNED)
def test_it_has_not_moved(compute):
    golden = json.loads((HERE / "golden.json").read_text(encoding="utf-8"))[compute.__name__]
    assert json.dumps(compute(), sort_keys=True, indent=0) == json.dumps(
        golden, sort_keys=True, indent=0
    )


def test_the_documented_imports_stay():
    from studylock import plugins, testing

    documented = (
        "Alterations Answer Gate HostedModel Metric Population Prediction Rule Service Suite Task"
    )
    assert set(documented.split()) <= set(plugins.__all__) <= set(vars(plugins))
    assert callable(testing.gate_tests)
