"""The stages that a protocol calls for, each with a fingerprint of just what it depends on."""

from studylock.specs.datasets import LogDataset, ReadDataset, TableDataset
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.models import AskedModel, Learner, LogModel
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage

# These decide how answers are fetched or judged, not what they are.
NOT_IN_ANSWERS = (
    "as_written",
    "dataset",
    "representation",
    "probabilities",
    "prices",
    "transport",
    "training_subjects",
)


class Plan:
    def __init__(self, protocol: Protocol, lock: Lock, rehearsal: bool = False) -> None:
        self.protocol, self.lock, self._rehearsal = protocol, lock, rehearsal
        self.units: dict[str, Stage] = {}
        self.benchmarks: dict[str, Stage] = {}
        for name, dataset in protocol.datasets.items():
            if isinstance(dataset, ReadDataset):
                self.units[name] = self._units(name, dataset)
                if dataset.benchmark:
                    self.benchmarks[name] = self._benchmark(name, dataset)
        self.thresholds = self._thresholds()
        self.decisions = {each: self._decisions(each) for each in protocol.conditions}

    @property
    def stages(self) -> list[Stage]:
        """In an order in which they can run."""
        fitted = [self.thresholds] if self.thresholds else []
        return [*self.units.values(), *self.benchmarks.values(), *fitted, *self.decisions.values()]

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

    def _units(self, name: str, dataset: ReadDataset) -> Stage:
        terms = dataset.resolved("algorithm", "benchmark", "expected_units", "ids")
        terms.get("source", {}).pop("url", None)
        if dataset.split.rule != "fixed":  # only a fixed split keeps units from being held out
            del terms["split"]
        inputs = (dataset.path,) if isinstance(dataset, TableDataset) else ()
        fingerprint = self._fingerprint("units", dataset.algorithm, [name, terms], inputs=inputs)
        tables = ("sources", "cleaning", "units")
        return Stage("units", name, fingerprint, tables, sealed=tables, inputs=inputs)

    def _benchmark(self, name: str, dataset: ReadDataset) -> Stage:
        needs = (self.units[name],)
        fingerprint = self._fingerprint("benchmark", 1, dataset.resolved()["benchmark"], needs)
        tables = ("selections", "features")
        return Stage("benchmark", name, fingerprint, tables, sealed=("selections",), needs=needs)

    def _thresholds(self) -> Stage | None:
        if self.protocol.thresholds is None:
            return None
        name, tables = self.protocol.thresholds.dataset, ("thresholds",)
        needs = (self.units[name],)
        fingerprint = self._fingerprint("thresholds", 1, None, needs)
        return Stage("thresholds", name, fingerprint, tables, sealed=tables, needs=needs)

    def _decisions(self, condition: Condition) -> Stage:
        name = condition.dataset
        model, dataset = self.protocol.models[condition.model], self.protocol.datasets[name]
        terms = [condition, model.resolved("algorithm", *NOT_IN_ANSWERS), dataset.labels]
        needs = tuple(each[name] for each in (self.units, self.benchmarks) if name in each)
        tables: tuple[str, ...] = ("decisions",)
        if isinstance(model, LogModel):
            inputs = (model.path, *([model.truth_file.path] if model.truth_file else []))
            fingerprint = self._fingerprint("decisions", model.algorithm, terms, inputs=inputs)
            return Stage("decisions", name, fingerprint, tables, condition, tables, inputs, needs)
        assert not isinstance(dataset, LogDataset)
        if isinstance(model, Learner):
            tables += ("folds", "reproductions") if model.reproduce else ("folds",)
            # A fold waits for the benchmark's seal, but its decisions do not depend on it.
            fingerprint = self._fingerprint(
                "decisions", model.algorithm, [*terms, dataset.split.resolved()], needs[:1]
            )
        else:
            assert isinstance(model, AskedModel)
            tables += ("requests",)
            if condition.representation == "R3" and self.thresholds:
                needs += (self.thresholds,)
            fingerprint = self._fingerprint(
                "decisions", model.algorithm, [*terms, self.protocol.instruction], needs
            )
        return Stage("decisions", name, fingerprint, tables, condition, needs=needs)
