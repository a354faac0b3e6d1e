"""The stages that a protocol calls for, each with a fingerprint of just what it depends on."""

from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage

RUNNER = "studylock.pipeline.datasets.stages:DatasetStages"


class Plan:
    def __init__(self, protocol: Protocol, lock: Lock, rehearsal: bool = False) -> None:
        self.protocol, self.lock, self._rehearsal = protocol, lock, rehearsal
        self.units = {name: self._units(name) for name in protocol.read_datasets}
        self.benchmarks = {name: self._benchmark(name) for name in protocol.benchmarks}
        self.fitted = {table: self._fitted(table, name) for table, name in protocol.fitted.items()}
        self.decisions = {each: self._decisions(each) for each in protocol.conditions}

    @property
    def stages(self) -> list[Stage]:
        """In an order in which they can run."""
        groups = self.units, self.benchmarks, self.fitted
        return [*(stage for group in groups for stage in group.values()), *self.decisions.values()]

    def _fingerprint(
        self,
        kind: str,
        algorithm: int,
        terms: object,
        needs: tuple[Stage, ...] = (),
        inputs: tuple[str, ...] = (),
    ) -> str:
        # An amendment that lets a file be imported again makes a new stage of what reads it.
        imports = [sum(path in v.inputs_changed for v in self.lock.versions) for path in inputs]
        upstream = [stage.fingerprint for stage in needs]
        return digest([kind, algorithm, terms, upstream, imports, self._rehearsal])

    def _units(self, name: str) -> Stage:
        dataset = self.protocol.read_datasets[name]
        terms, inputs = [name, dataset.unit_terms], dataset.inputs
        fingerprint = self._fingerprint("units", dataset.algorithm, terms, inputs=inputs)
        tables = ("sources", "cleaning", "units")
        return Stage("units", name, fingerprint, tables, RUNNER, sealed=tables, inputs=inputs)

    def _benchmark(self, name: str) -> Stage:
        needs, terms = (self.units[name],), self.protocol.benchmarks[name].resolved()
        fingerprint = self._fingerprint("benchmark", 1, terms, needs)
        tables = ("selections", "features")
        return Stage("benchmark", name, fingerprint, tables, RUNNER, sealed=tables[:1], needs=needs)

    def _fitted(self, table: str, name: str) -> Stage:
        needs = (self.units[name],)
        fingerprint = self._fingerprint(table, 1, None, needs)
        return Stage(table, name, fingerprint, (table,), RUNNER, sealed=(table,), needs=needs)

    def _decisions(self, condition: Condition) -> Stage:
        name, setting = condition.dataset, self.protocol.setting(condition)
        model = self.protocol.models[condition.model]
        recipe = model.recipe(setting)
        needs = [each[name] for each in (self.units, self.benchmarks) if name in each]
        needs += [stage for table, stage in self.fitted.items() if table in recipe.upstream]
        own = model.resolved("algorithm", *model.not_in_answers)
        fingerprint = self._fingerprint(
            "decisions",
            model.algorithm,
            [condition, own, setting.dataset.labels, *recipe.terms],
            tuple(stage for stage in needs if stage.kind in recipe.upstream),
            recipe.inputs,
        )
        return Stage(
            "decisions",
            name,
            fingerprint,
            recipe.tables,
            model.runner,
            condition,
            recipe.sealed,
            recipe.inputs,
            tuple(needs),
            recipe.optional,
        )
