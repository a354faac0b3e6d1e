"""The stages that a protocol calls for, each with a fingerprint of just what it depends on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.models import Recipe
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage

RUNNER = "studylock.pipeline.datasets.stages:DatasetStages"


class Plan:
    def __init__(
        self, protocol: Protocol, lock: Lock, rehearsal: bool = False, again: Sequence[str] = ()
    ) -> None:
        """`again` are the files that a coming amendment will let be imported again."""
        self.protocol, self.lock, self._rehearsal = protocol, lock, rehearsal
        earlier = (path for version in lock.versions for path in version.inputs_changed)
        self._imports = Counter([*earlier, *again])
        self.units = {name: self._units(name) for name in protocol.read_datasets}
        self.benchmarks = {name: self._benchmark(name) for name in protocol.benchmarks}
        self.fitted = {
            table: self._stage(table, name, None, (self.units[name],))
            for table, name in protocol.fitted.items()
        }
        texts = (name for name, dataset in protocol.read_datasets.items() if dataset.input_fields)
        self.inputs = {name: self._inputs(name) for name in texts}
        examples = {condition: self._examples(condition) for condition in protocol.conditions}
        self.examples = {condition: stage for condition, stage in examples.items() if stage}
        self.decisions = {
            condition: self._decisions(condition) for condition in protocol.conditions
        }
        self.attributes = list(self._attributes())
        self.replaced = list(self._follow_versions())
        """The earlier versions of tracked logs."""

    @property
    def stages(self) -> list[Stage]:
        """In an order in which they can run."""
        groups = self.units, self.benchmarks, self.fitted, self.inputs
        before = [stage for group in groups for stage in group.values()]
        return [*before, *self.examples.values(), *self.attributes, *self.decisions.values()]

    def stages_with_attribute(self, attribute: str, condition: Condition) -> list[Stage]:
        """The stages that read the files in which a condition's units have an attribute."""
        protocol, dataset = self.protocol, condition.dataset
        if attribute in protocol.datasets[dataset].attributes:
            return [self.units[dataset]]
        logs = {
            other: stage
            for other, stage in sorted(self.decisions.items())
            if other.dataset == dataset
            and attribute in protocol.models[other.model].attributes_on(dataset)
        }
        return [logs[condition]] if condition in logs else list(logs.values())

    def _stage(
        self,
        kind: str,
        dataset: str,
        terms: object,
        needs: tuple[Stage, ...],
        inputs: tuple[str, ...] = (),
        tables: tuple[str, ...] = (),
        algorithm: int = 1,
    ) -> Stage:
        """A stage that seals all of its tables. By default it has one, named after its kind."""
        # An amendment that lets a file be imported again makes a new stage of what reads it.
        imports = [self._imports[path] for path in inputs]
        upstream = [stage.fingerprint for stage in needs]
        fingerprint = digest([kind, algorithm, terms, upstream, imports, self._rehearsal])
        tables = tables or (kind,)
        return Stage(kind, dataset, fingerprint, tables, RUNNER, None, tables, inputs, needs)

    def _units(self, name: str) -> Stage:
        dataset = self.protocol.read_datasets[name]
        terms, tables = [name, dataset.unit_terms], ("sources", "cleaning", "units")
        return self._stage("units", name, terms, (), dataset.inputs, tables, dataset.algorithm)

    def _benchmark(self, name: str) -> Stage:
        needs, terms = (self.units[name],), self.protocol.benchmarks[name].resolved()
        stage = self._stage("benchmark", name, terms, needs, tables=("selections",))
        if self.protocol.read_datasets[name].has_features:  # features are not sealed
            return replace(stage, tables=("selections", "features"))
        return stage

    def _inputs(self, name: str) -> Stage:
        """Holds the benchmark's units only, since no model is asked about any other."""
        dataset = self.protocol.read_datasets[name]
        stage = self._stage("inputs", name, sorted(dataset.input_fields), self._unit_stages(name))
        return replace(stage, inputs=dataset.inputs)

    def _unit_stages(self, name: str) -> tuple[Stage, ...]:
        return tuple(stages[name] for stages in (self.units, self.benchmarks) if name in stages)

    def _examples(self, condition: Condition) -> Stage | None:
        name = condition.dataset
        representation = self.protocol.representations_of(name).get(condition.representation)
        template = representation.template if representation else None
        if not (template and template.examples and "requests" in self._recipe(condition).tables):
            return None
        files = self.protocol.read_datasets[name].files_read(template.examples.path)
        stage = self._stage("examples", name, template.resolved(), (self.units[name],), files)
        return replace(stage, condition=condition)

    def _follow_versions(self) -> Iterator[Stage]:
        firsts = {stage.fingerprint: condition for condition, stage in self.decisions.items()}
        for seal in self.lock.seals.values():
            if condition := firsts.get(seal.origin or ""):
                last = self.decisions[condition]
                yield last
                self.decisions[condition] = replace(
                    last, fingerprint=seal.fingerprint, origin=seal.origin
                )

    def _recipe(self, condition: Condition) -> Recipe:
        return self.protocol.models[condition.model].recipe(self.protocol.setting(condition))

    def _attributes(self) -> Iterator[Stage]:
        """Stages of their own, so that keeping one more column changes no decision's stage."""

        def stage(source: Stage, names: list[str]) -> Stage:
            attributes = self._stage("attributes", source.dataset, sorted(names), (source,))
            return replace(
                attributes,
                runner=source.runner,
                condition=source.condition,
                inputs=source.inputs,
                needs=(),
            )

        for name, dataset in self.protocol.read_datasets.items():
            if dataset.attributes:
                yield stage(self.units[name], dataset.attributes)
        for condition, source in self.decisions.items():
            if names := self.protocol.models[condition.model].attributes_on(condition.dataset):
                yield stage(source, names)

    def _decisions(self, condition: Condition) -> Stage:
        name, recipe = condition.dataset, self._recipe(condition)
        model = self.protocol.models[condition.model]
        needs = list(self._unit_stages(name))
        needs += (stage for stage in (self.inputs.get(name), self.examples.get(condition)) if stage)
        needs += (stage for table, stage in self.fitted.items() if table in recipe.upstream)
        terms = [condition, model.answer_terms, self.protocol.datasets[name].labels, *recipe.terms]
        upstream = tuple(stage for stage in needs if stage.kind in recipe.upstream)
        stage = self._stage(
            "decisions", name, terms, upstream, recipe.inputs, recipe.tables, model.algorithm
        )
        return replace(
            stage,
            runner=model.runner,
            condition=condition,
            sealed=recipe.sealed,
            needs=tuple(needs),
        )
