"""The stages of a dataset: its units, its benchmark, its texts, and what is fitted on it."""

import pyarrow as pa

from studylock.pipeline.datasets.benchmark import benchmark_tables, select
from studylock.pipeline.datasets.kinds import TableDataset
from studylock.pipeline.datasets.reading import DataLocation
from studylock.pipeline.datasets.texts import examples_table, inputs_table
from studylock.pipeline.files.attributes import attributes_table
from studylock.pipeline.study.runner import Runner
from studylock.specs.protocol import Condition
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES


class DatasetStages(Runner):
    def tables(self, stage: Stage) -> dict[str, pa.Table]:
        population = self.job.population(stage.dataset)
        if stage.kind == "units":
            return population.tables()
        if stage.kind == "attributes":
            units = pa.array(population.units)
            return {"attributes": attributes_table(units, population.attributes)}
        if stage.kind == "benchmark":
            rule = self.protocol.benchmarks[stage.dataset]
            tables = benchmark_tables(population, rule.per_label)
            return {name: tables[name] for name in stage.tables}
        if stage.kind == "inputs":
            return {"inputs": inputs_table(population, self._asked_units(stage.dataset))}
        if stage.condition:
            return {"examples": self._examples(stage.condition)}
        fit = self.protocol.read_datasets[stage.dataset].fits[stage.kind]
        return {stage.kind: TABLES[stage.kind].of(fit(population.features))}

    def _asked_units(self, name: str) -> set[str]:
        population = self.job.population(name)
        units = population.tables()["units"]
        if rule := self.protocol.benchmarks.get(name):
            return set(select(units, population.labels, rule.per_label)["v2"])
        return set(units.filter(units["held_out"])["unit"].to_pylist())

    def _examples(self, condition: Condition) -> pa.Table:
        name, dataset = condition.dataset, self.protocol.datasets[condition.dataset]
        template = self.protocol.representations_of(name)[condition.representation].template
        assert template and isinstance(dataset, TableDataset)
        location = DataLocation(self.workspace.folder, name, self.job.options.data)
        return examples_table(dataset, template, self.job.population(name), location)
