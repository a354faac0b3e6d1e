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
        self._imports = Counter(path for each in lock.versions for path in each.inputs_changed)
        self._imports.update(again)
        self.units = {name: self._units(name) for name in protocol.read_datasets}
        self.benchmarks = {name: self._benchmark(name) for name in protocol.benchmarks}
        self.fitted = {table: self._fitted(table, name) for table, name in protocol.fitted.items()}
        texts = (name for name, each in protocol.read_datasets.items() if each.input_fields)
        self.inputs = {name: self._inputs(name) for name in texts}
        self.examples = {c: stage for c in protocol.conditions if (stage := self._examples(c))}
        self.decisions = {each: self._decisions(each) for each in protocol.conditions}
        self.attributes = list(self._attributes())
        self.replaced = list(self._follow_versions())
        """The earlier versions of tracked logs."""

    @property
    def stages(self) -> list[Stage]:
        """In an order in which they can run."""
        groups = self.units, self.benchmarks, self.fitted, self.inputs
        before = [stage for group in groups for stage in group.values()]
        return [*before, *self.examples.values(), *self.attributes, *self.decisions.values()]

    def giving(self, attribute: str, condition: Condition) -> list[Stage]:
        """The stages that read the files in which a condition's units have an attribute."""
        protocol, dataset = self.protocol, condition.dataset
        if attribute in protocol.datasets[dataset].attributes:
            return [self.units[dataset]]
        logs = [
            each
            for each in sorted(self.decisions)
            if each.dataset == dataset
            and attribute in protocol.models[each.model].attributes_on(dataset)
        ]
        return [self.decisions[each] for each in ([condition] if condition in logs else logs)]

    def _fingerprint(
        self,
        kind: str,
        algorithm: int,
        terms: object,
        needs: tuple[Stage, ...] = (),
        inputs: tuple[str, ...] = (),
    ) -> str:
        # An amendment that lets a file be imported again makes a new stage of what reads it.
        imports = [self._imports[path] for path in inputs]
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
        tables = ("selections", "features")[: 1 + self.protocol.read_datasets[name].has_features]
        return Stage("benchmark", name, fingerprint, tables, RUNNER, sealed=tables[:1], needs=needs)

    def _fitted(self, table: str, name: str) -> Stage:
        needs = (self.units[name],)
        fingerprint = self._fingerprint(table, 1, None, needs)
        return Stage(table, name, fingerprint, (table,), RUNNER, sealed=(table,), needs=needs)

    def _inputs(self, name: str) -> Stage:
        """Of the benchmark's units only, since no other is asked about."""
        dataset, own = self.protocol.read_datasets[name], ("inputs",)
        needs = tuple(each[name] for each in (self.units, self.benchmarks) if name in each)
        fingerprint = self._fingerprint("inputs", 1, sorted(dataset.input_fields), needs)
        return Stage("inputs", name, fingerprint, own, RUNNER, None, own, dataset.inputs, needs)

    def _examples(self, condition: Condition) -> Stage | None:
        shown = self.protocol.representations_of(name := condition.dataset)
        template = (
            shown[condition.representation].template if condition.representation in shown else None
        )
        if not (template and template.examples and "requests" in self._recipe(condition).tables):
            return None
        needs, own = (self.units[name],), ("examples",)
        files = self.protocol.read_datasets[name].files_read(template.examples.path)
        fingerprint = self._fingerprint("examples", 1, template.resolved(), needs, files)
        return Stage("examples", name, fingerprint, own, RUNNER, condition, own, files, needs)

    def _follow_versions(self) -> Iterator[Stage]:
        firsts = {stage.fingerprint: condition for condition, stage in self.decisions.items()}
        for seal in self.lock.seals.values():
            if condition := firsts.get(seal.origin or ""):
                yield (last := self.decisions[condition])
                self.decisions[condition] = replace(
                    last, fingerprint=seal.fingerprint, origin=seal.origin
                )

    def _recipe(self, condition: Condition) -> Recipe:
        return self.protocol.models[condition.model].recipe(self.protocol.setting(condition))

    def _attributes(self) -> Iterator[Stage]:
        """Stages of their own, so that keeping one more column changes no decision's stage."""

        def stage(source: Stage, names: list[str]) -> Stage:
            fingerprint = self._fingerprint("attributes", 1, sorted(names), (source,))
            own = ("attributes",)
            return replace(
                source,
                kind=own[0],
                fingerprint=fingerprint,
                tables=own,
                sealed=own,
                needs=(),
            )

        for name, dataset in self.protocol.read_datasets.items():
            if dataset.attributes:
                yield stage(self.units[name], dataset.attributes)
        for condition, source in self.decisions.items():
            if names := self.protocol.models[condition.model].attributes_on(condition.dataset):
                yield stage(source, names)

    def _decisions(self, condition: Condition) -> Stage:
        name, setting = condition.dataset, self.protocol.setting(condition)
        model = self.protocol.models[condition.model]
        recipe = model.recipe(setting)
        needs = [each[name] for each in (self.units, self.benchmarks) if name in each]
        needs += filter(None, [self.inputs.get(name), self.examples.get(condition)])
        needs += [stage for table, stage in self.fitted.items() if table in recipe.upstream]
        fingerprint = self._fingerprint(
            "decisions",
            model.algorithm,
            [condition, model.answer_terms, setting.dataset.labels, *recipe.terms],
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
        )
