"""`verify`: execute recorded folds again from the raw data, and compare decision by decision."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import read_dataset
from studylock.pipeline.freezing import changed_protocol, require_frozen
from studylock.pipeline.inputs import read_inputs
from studylock.pipeline.learners.execution import learner, version_changes
from studylock.pipeline.learners.folds import FoldStage
from studylock.pipeline.running import RunOptions, selected
from studylock.pipeline.stages import dataset_tables
from studylock.pipeline.workspace import Workspace
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES

# Another processor may round the last bits of a number differently. Choices must be the same.
TOLERANCE = 1e-9


@dataclass
class Verification:
    compared: dict[str, int] = field(default_factory=dict)
    """The rows compared in each stage."""
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return bool(self.compared) and not self.differences


def verify(folder: Folder, options: RunOptions, folds: int | None = None) -> Verification:
    workspace, result = Workspace.open(folder), Verification()
    require_frozen(workspace)
    if workspace.study.changes:
        raise changed_protocol(workspace)
    stages = selected(workspace, options.datasets, options.models)
    populations: dict[str, Population] = {}
    for stage in stages:
        if "requests" in stage.tables:
            result.notes.append(f"{stage.name} is not asked again; the requests gate replays it")
        elif not workspace.recorded(stage):
            result.differences.append(f"{stage.name} has not been recorded")
        elif stage.condition and stage.inputs:
            _compare_tables(workspace, stage, read_inputs(workspace, stage), result)
        else:
            if stage.dataset not in populations:
                protocol = workspace.plan.protocol
                populations[stage.dataset] = read_dataset(
                    folder, protocol, stage.dataset, options.data
                )
            population = populations[stage.dataset]
            if stage.condition:
                _compare_folds(
                    workspace, FoldStage(workspace, stage, population), options, folds, result
                )
            else:
                _compare_tables(
                    workspace, stage, dataset_tables(workspace, stage, population), result
                )
    if not result.compared and not result.differences:
        raise InputError("There is nothing here that can be executed again.")
    return result


def _compare_tables(
    workspace: Workspace, stage: Stage, tables: dict[str, pa.Table], result: Verification
) -> None:
    for name, fresh in tables.items():
        recorded = workspace.table(stage, name).to_pylist()
        result.differences += _differences(stage, name, recorded, fresh.to_pylist())
        result.compared[stage.name] = result.compared.get(stage.name, 0) + len(fresh)


def _compare_folds(
    workspace: Workspace,
    folds: FoldStage,
    options: RunOptions,
    most: int | None,
    result: Verification,
) -> None:
    stage, chosen = folds.stage, folds.folds[:most]
    learner(folds.kind)
    entries = list(folds.execute([(1, fold) for fold in chosen], options.jobs, options.scheduler))
    fresh = [row for entry in entries for row in folds.decisions(entry).to_pylist()]
    units = {row["unit"] for row in fresh}
    recorded = [
        row
        for row in workspace.table(stage, "decisions").to_pylist()
        if len(chosen) == len(folds.folds) or row["unit"] in units
    ]
    differences = list(_differences(stage, "decisions", recorded, fresh))
    result.compared[stage.name] = len(fresh)
    result.differences += differences
    if len(chosen) < len(folds.folds):
        result.notes.append(
            f"{stage.name}: only {len(chosen)} of {len(folds.folds)} folds were executed"
        )
    if differences:
        then, now = workspace.table(stage, "folds").to_pylist()[0], entries[0]
        changed = version_changes(json.loads(then["libraries"]), json.loads(now["libraries"]))
        inputs = (
            "the same" if then["input_hash"] == now["input_hash"] else "not bit for bit the same"
        )
        result.notes.append(f"{stage.name}: inputs are {inputs}; {changed}")


def _differences(
    stage: Stage, table: str, recorded: list[dict[str, Any]], fresh: list[dict[str, Any]]
) -> Iterator[str]:
    key = TABLES[table].key
    then, now = (
        {" ".join(str(row[k]) for k in key): row for row in rows} for rows in (recorded, fresh)
    )
    if len(then) < len(recorded):
        yield f"{stage.name}: {table} holds a row twice"
    for name in sorted(then.keys() | now.keys()):
        where = f"{stage.name}: {table} {name}"
        if name not in then or name not in now:
            yield f"{where} is only in the {'evidence' if name in then else 'new execution'}"
        elif columns := [c for c in now[name] if not _same(then[name][c], now[name][c])]:
            column = columns[0]
            yield f"{where}: {column} was {then[name][column]!r:.80}, now {now[name][column]!r:.80}"


def _same(old: Any, new: Any) -> bool:
    if old == new or not all(isinstance(each, float | list) for each in (old, new)):
        return bool(old == new)
    a, b = np.array(old, float), np.array(new, float)
    return a.shape == b.shape and np.allclose(a, b, TOLERANCE, TOLERANCE, equal_nan=True)
