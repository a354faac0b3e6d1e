"""The stages of a dataset: its units, its benchmark, and what is fitted on it."""

import pyarrow as pa

from studylock.pipeline.benchmark import benchmark_tables
from studylock.pipeline.formats.attributes import attributes_table
from studylock.pipeline.runner import Runner
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES


class DatasetStages(Runner):
    def tables(self, stage: Stage) -> dict[str, pa.Table]:
        population = self.job.population(stage.dataset)
        if stage.kind == "units":
            return population.tables()
        if stage.kind == "attributes":
            return {
                "attributes": attributes_table(pa.array(population.units), population.attributes)
            }
        if stage.kind == "benchmark":
            return benchmark_tables(population, self.protocol.benchmarks[stage.dataset].per_label)
        fit = self.protocol.read_datasets[stage.dataset].fits[stage.kind]
        return {stage.kind: TABLES[stage.kind].of(fit(population.features))}
