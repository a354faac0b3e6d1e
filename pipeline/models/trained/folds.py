"""The stage of a supervised model: its folds, their journal, and their tables."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tqdm import tqdm

from studylock.pipeline.datasets.population import Floats, Population
from studylock.pipeline.models.trained.execution import execute, version_changes
from studylock.pipeline.models.trained.fold import FoldData, Labelled
from studylock.pipeline.models.trained.kind import Learner
from studylock.pipeline.models.trained.splits import Fold, make_folds
from studylock.pipeline.study.runner import Runner
from studylock.pipeline.study.verification import Verification
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.hashing import digest
from studylock.warehouse.content import content_hash
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES

ROLES = ("test_subjects", "training_subjects", "validation_subjects", "normalisation_subjects")
Entry = dict[str, Any]


def fold_hash(stage: Stage, units_hash: str, fold: Mapping[str, Any]) -> str:
    """A hash of all that went into a fold. The audit recomputes it from the evidence."""
    terms = [fold[key] for key in ("fold", "seed", "input_hash", *ROLES)]
    return digest([stage.fingerprint, units_hash, terms])


def decisions_hash(rows: pa.Table) -> str:
    """A hash of all that came out of a fold."""
    answers = rows.select(["unit", "choice", "prediction", "probabilities"])
    return content_hash(answers, TABLES["decisions"])


def _with_numbers(rows: pa.Table) -> pa.Table:
    """As numbers, predictions may differ in their last bits, as probabilities may."""
    return rows.drop_columns("prediction").append_column(
        "prediction", rows["prediction"].cast(pa.float64())
    )


def _run_and_unit(rows: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(rows["run"].fill_null(""), rows["unit"], " ")


class Folding(Runner):
    turn = 2

    def read(self) -> None:
        self._fold_stages = [self._folds(stage) for stage in self.stages]

    def record(self) -> None:
        for folds in self._fold_stages:
            folds.run(self.workspace, self.job.options.jobs, self.job.options.scheduler)

    def repeat(self, stage: Stage, result: Verification) -> None:
        folds, options = self._folds(stage), self.job.options
        chosen = [(1, fold) for fold in folds.folds if fold.fold <= (options.folds or inf)]
        entries = list(folds.execute(chosen, options.jobs, options.scheduler))
        fresh = pa.concat_tables(map(folds.decisions, entries))
        recorded = self.workspace.table(stage, "decisions")
        if len(chosen) < len(folds.folds):
            recorded = recorded.filter(pc.is_in(_run_and_unit(recorded), _run_and_unit(fresh)))
            result.notes.append(
                f"{stage.name}: only {len(chosen)} of {len(folds.folds)} folds were executed"
            )
        if self.protocol.task(stage.dataset).has_numbers:
            recorded, fresh = _with_numbers(recorded), _with_numbers(fresh)
        if result.compare(stage, "decisions", recorded, fresh):
            then, now = self.workspace.table(stage, "folds").to_pylist()[0], entries[0]
            changed = version_changes(json.loads(then["libraries"]), json.loads(now["libraries"]))
            same = then["input_hash"] == now["input_hash"]
            inputs = "the same" if same else "not bit for bit the same"
            result.notes.append(f"{stage.name}: inputs are {inputs}; {changed}")

    def _folds(self, stage: Stage) -> "FoldStage":
        folds = FoldStage(self.workspace, stage, self.job.population(stage.dataset))
        if not folds.simulated:
            folds.model.learner()  # a missing library is found before anything is recorded
        return folds


class FoldStage:
    def __init__(self, workspace: Workspace, stage: Stage, population: Population) -> None:
        assert stage.condition
        model = workspace.protocol.models[stage.condition.model]
        dataset = workspace.protocol.read_datasets[stage.dataset]
        assert isinstance(model, Learner)
        self.stage, self.model, self.population = stage, model, population
        self.simulated, self._dataset = workspace.folder.rehearsal, dataset
        self.folds = make_folds(population, dataset.split, model)
        self._subjects = np.array(population.subjects or population.units)

    def run(self, workspace: Workspace, jobs: int, scheduler: str | None) -> None:
        journal = workspace.journal(self.stage).open()
        done = {(entry["execution"], entry["fold"], entry.get("run")) for entry in journal.read()}
        todo = [
            (execution, fold)
            for execution in range(1, self.model.executions + 1)
            for fold in self.folds
            if (execution, fold.fold, fold.run) not in done
        ]
        for entry in self.execute(todo, jobs, scheduler):
            journal.append(entry)
        workspace.record({self.stage: self._tables(journal.read())})

    def execute(
        self, todo: list[tuple[int, Fold]], jobs: int, scheduler: str | None = None
    ) -> Iterator[Entry]:
        ids = {execution: uuid.uuid4().hex for execution, _ in todo}
        tasks = (
            (index, self.model.for_run(fold.run), self._data(fold), self.simulated)
            for index, (_, fold) in enumerate(todo)
        )
        results = execute(tasks, jobs if len(todo) > 1 else 1, scheduler)
        progress = tqdm(results, str(self.stage.condition), len(todo), unit="fold", disable=None)
        for index, prediction, libraries in progress:
            execution, fold = todo[index]
            vectors = prediction.probabilities
            yield {
                **asdict(fold),
                "execution": execution,
                "execution_id": ids[execution],
                "seed": self.model.for_run(fold.run).seed,
                "input_hash": self._input_hash,
                "libraries": json.dumps(libraries),
                "details": json.dumps(prediction.details),
                "choices": list(map(self._as_stored, prediction.choices)),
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
                self._dataset.definition.answer: entry["choices"],
                "probabilities": entry["probabilities"] or [None] * len(rows),
                "status": ["answered"] * len(rows),
                "fold": [entry["fold"]] * len(rows),
                "run": [entry.get("run")] * len(rows),
                "provenance": ["simulated" if self.simulated else "computed"] * len(rows),
            }
        )

    def _as_stored(self, answer: Any) -> str:
        labels = self.population.labels
        return str(labels[answer]) if labels else repr(float(answer))

    @cached_property
    def _inputs(self) -> Floats:
        if self.simulated and self.model.takes_signals:  # the stand-in takes features
            return self.population.features
        return self.model.inputs_of(self.population, self._dataset)

    @cached_property
    def _input_hash(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self._inputs, "<f8").data).hexdigest()

    def _rows(self, subjects: list[str]) -> NDArray[np.int64]:
        return np.flatnonzero(np.isin(self._subjects, subjects))

    def _data(self, fold: Fold) -> FoldData:
        def labelled(subjects: list[str]) -> Labelled:
            rows = self._rows(subjects)
            return Labelled(self._inputs[rows], self.population.targets[rows])

        return FoldData(
            self.population.labels,
            labelled(fold.training_subjects),
            labelled(fold.validation_subjects) if fold.validation_subjects else None,
            self._inputs[self._rows(fold.test_subjects)],
        )

    def _tables(self, entries: list[Entry]) -> dict[str, pa.Table]:
        units_hash = content_hash(self.population.tables()["units"], TABLES["units"])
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
