"""Recording pending stages. All input is read and checked before anything is written."""

import pyarrow as pa

from studylock.pipeline.asking.stage import Asking
from studylock.pipeline.benchmark import benchmark_tables
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import read_dataset
from studylock.pipeline.inputs import read_inputs
from studylock.pipeline.learners.execution import learner
from studylock.pipeline.learners.folds import FoldStage
from studylock.pipeline.representations import fit_thresholds
from studylock.pipeline.running import RunOptions
from studylock.pipeline.workspace import Workspace
from studylock.specs.datasets import ReadDataset
from studylock.warehouse.manifest import Stage


def record_stages(workspace: Workspace, pending: list[Stage], options: RunOptions) -> None:
    plan = workspace.plan
    asking = Asking(workspace, [stage for stage in pending if "requests" in stage.tables], options)
    needed = {each.dataset for each in pending if each.condition is None or "folds" in each.tables}
    populations = {}
    for name, stage in plan.units.items():
        if name in needed:
            populations[name] = read_dataset(workspace.folder, plan.protocol, name, options.data)
            workspace.check_seal(stage, populations[name].tables())

    ready, learning = {}, []
    for stage in pending:
        if stage.condition is None:
            ready[stage] = dataset_tables(workspace, stage, populations[stage.dataset])
        elif stage.inputs:
            ready[stage] = read_inputs(workspace, stage)
        elif "folds" in stage.tables:
            learning.append(FoldStage(workspace, stage, populations[stage.dataset]))
            learner(learning[-1].kind)

    for stage, tables in ready.items():
        workspace.record(stage, tables)
    asking.run()  # before the folds, so that its question comes while the user is watching
    for each in learning:
        each.run(workspace, options.jobs, options.scheduler)


def dataset_tables(
    workspace: Workspace, stage: Stage, population: Population
) -> dict[str, pa.Table]:
    if stage.kind == "units":
        return population.tables()
    if stage.kind == "thresholds":
        return {"thresholds": fit_thresholds(population.features)}
    dataset = workspace.plan.protocol.datasets[stage.dataset]
    assert isinstance(dataset, ReadDataset) and dataset.benchmark
    return benchmark_tables(population, dataset.benchmark.per_label)
