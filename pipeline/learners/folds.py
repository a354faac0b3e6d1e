"""The stage of a supervised model: its folds, their journal, and their tables."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tqdm import tqdm

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.features import R1, Floats
from studylock.pipeline.learners.execution import execute
from studylock.pipeline.learners.fold import FoldData, Labelled
from studylock.pipeline.learners.splits import Fold, make_folds
from studylock.pipeline.workspace import Workspace
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import InputError
from studylock.specs.hashing import digest
from studylock.specs.models import CnnModel, Learner, SklearnModel
from studylock.warehouse.content import content_hash
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES

ROLES = ("test_subjects", "training_subjects", "validation_subjects", "normalisation_subjects")
Entry = dict[str, Any]


def fold_hash(stage: Stage, units_hash: str, fold: Mapping[str, Any]) -> str:
    """Of everything that went into a fold. The audit works it out again from the evidence."""
    terms = [fold[key] for key in ("fold", "seed", "input_hash", *ROLES)]
    return digest([stage.fingerprint, units_hash, terms])


def decisions_hash(rows: pa.Table) -> str:
    """Of everything that came out of a fold."""
    return content_hash(rows.select(["unit", "choice", "probabilities"]), ("unit",))


class FoldStage:
    def __init__(self, workspace: Workspace, stage: Stage, population: Population) -> None:
        protocol = workspace.plan.protocol
        assert stage.condition
        model, dataset = protocol.models[stage.condition.model], protocol.datasets[stage.dataset]
        assert isinstance(model, Learner) and isinstance(dataset, ReadDataset)
        self.stage, self.model, self.population = stage, model, population
        self.simulated = workspace.folder.rehearsal
        self.kind = "stand_in" if self.simulated else model.kind
        self.folds = make_folds(population, dataset.split, model)
        self._subjects = np.array(population.subjects or population.units)

    def run(self, workspace: Workspace, jobs: int, scheduler: str | None) -> None:
        journal = workspace.journal(self.stage).open()
        done = {(entry["execution"], entry["fold"]) for entry in journal.read()}
        executions = range(1, self.model.executions + 1)
        todo = [(n, fold) for n in executions for fold in self.folds if (n, fold.fold) not in done]
        for entry in self.execute(todo, jobs, scheduler):
            journal.append(entry)
        workspace.record(self.stage, self._tables(journal.read()))

    def execute(
        self, todo: list[tuple[int, Fold]], jobs: int, scheduler: str | None = None
    ) -> Iterator[Entry]:
        ids = {execution: uuid.uuid4().hex for execution, _ in todo}
        tasks = ((i, self.kind, self.model, self._data(fold)) for i, (_, fold) in enumerate(todo))
        results = execute(tasks, jobs if len(todo) > 1 else 1, scheduler)
        name = str(self.stage.condition)
        for index, prediction, libraries in tqdm(
            results, name, len(todo), unit="fold", disable=None
        ):
            execution, fold = todo[index]
            vectors = prediction.probabilities
            yield {
                **asdict(fold),
                "execution": execution,
                "execution_id": ids[execution],
                "seed": self.model.seed,
                "input_hash": self._input_hash,
                "libraries": json.dumps(libraries),
                "details": json.dumps(prediction.details),
                "choices": [self.population.labels[choice] for choice in prediction.choices],
                "probabilities": None if vectors is None else vectors.tolist(),
            }

    def decisions(self, entry: Entry) -> pa.Table:
        population, rows = self.population, self._rows(entry["test_subjects"])
        subjects = population.subjects
        return TABLES["decisions"].of(
            {
                "unit": [population.units[row] for row in rows],
                "subject": [subjects[row] if subjects else None for row in rows],
                "truth": [population.truths[row] for row in rows],
                "choice": entry["choices"],
                "probabilities": entry["probabilities"] or [None] * len(rows),
                "status": ["answered"] * len(rows),
                "fold": [entry["fold"]] * len(rows),
                "provenance": ["simulated" if self.simulated else "computed"] * len(rows),
            }
        )

    @cached_property
    def _inputs(self) -> Floats:
        model, population = self.model, self.population
        if isinstance(model, SklearnModel) and model.features == "R1":
            return population.features[:, : len(R1)]
        if not isinstance(model, CnnModel) or self.simulated:
            return population.features
        if population.signals is None:
            raise InputError(f"A CNN needs signals, which {self.stage.dataset} does not have.")
        if model.normalisation == "global":
            return population.signals
        scaled = np.empty_like(population.signals)
        for subject in np.unique(self._subjects):
            own = population.signals[self._subjects == subject]
            spread = own.std((0, 1))
            scaled[self._subjects == subject] = (own - own.mean((0, 1))) / np.where(
                spread, spread, 1
            )
        return scaled

    @cached_property
    def _input_hash(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self._inputs, "<f8").data).hexdigest()

    def _rows(self, subjects: list[str]) -> NDArray[np.int64]:
        return np.flatnonzero(np.isin(self._subjects, subjects))

    def _data(self, fold: Fold) -> FoldData:
        def labelled(subjects: list[str]) -> Labelled:
            rows = self._rows(subjects)
            return Labelled(self._inputs[rows], self.population.codes[rows])

        return FoldData(
            self.population.labels,
            labelled(fold.training_subjects),
            labelled(fold.validation_subjects) if fold.validation_subjects else None,
            self._inputs[self._rows(fold.test_subjects)],
        )

    def _tables(self, entries: list[Entry]) -> dict[str, pa.Table]:
        units_hash = content_hash(self.population.tables()["units"], TABLES["units"].key)
        by_execution: dict[int, list[pa.Table]] = {1: [], 2: []}
        for entry in entries:
            rows = self.decisions(entry)
            by_execution[entry["execution"]].append(rows)
            entry["fold_hash"] = fold_hash(self.stage, units_hash, entry)
            entry["decisions_hash"] = decisions_hash(rows)
        tables = {
            "decisions": pa.concat_tables(by_execution[1]),
            "folds": TABLES["folds"].of_rows(entries),
        }
        if by_execution[2]:
            columns = TABLES["reproductions"].schema.names
            tables["reproductions"] = pa.concat_tables(by_execution[2]).select(columns)
        return tables
