"""Whether a number is confirmatory, diagnostic or post hoc, given the lock's history."""

from itertools import pairwise
from os.path import normpath
from typing import Any, NamedTuple

from studylock.pipeline.plan import Plan
from studylock.pipeline.scoring.targets import Target, metric_of, sources
from studylock.specs.analyses import AnalysisStatus, Differences, Overlap, Scores
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.models import Prices
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.registry import registered
from studylock.warehouse.manifest import Stage

ORDER: tuple[AnalysisStatus, ...] = ("confirmatory", "diagnostic", "post_hoc")


def weakest(statuses: list[AnalysisStatus]) -> AnalysisStatus:
    return max(statuses, key=ORDER.index, default="diagnostic")


class Basis(NamedTuple):
    """Every term that a number depends on."""

    fingerprints: list[str | None]
    conventions: list[object]
    validity: list[tuple[float, str]]
    prices: list[Prices | None]
    intervals: dict[str, Any] | None
    fusion: dict[str, Any] | None


def basis(plan: Plan, target: Target) -> Basis | None:
    """None if the protocol does not have that number."""
    protocol, (dataset, name, _) = plan.protocol, target.condition
    conditions, scoring = sources(protocol, target.condition), protocol.scoring
    if dataset not in protocol.datasets or not all(each in plan.decisions for each in conditions):
        return None
    convention = scoring.convention(target.metric)
    if convention.metric not in registered("metrics"):
        return None
    kind, models = (
        metric_of(protocol, target.metric),
        [protocol.models[c.model] for c in conditions],
    )
    stages = [plan.units.get(dataset), *(plan.decisions[each] for each in conditions)]
    stages += [plan.benchmarks.get(dataset)] if target.scope != "population" else []
    probabilistic = (
        kind.needs in ("validity", "confidence", "vector") or target.scope == "complete_cases"
    )
    probabilistic |= "choice" in kind.conventions and (
        convention.choice == "argmax" or convention.threshold is not None
    )
    return Basis(
        [stage.fingerprint if stage else None for stage in stages],
        [convention.metric, *(getattr(convention, key) for key in kind.conventions)],
        [(m.probabilities.tolerance, m.probabilities.invalid) for m in models if probabilistic],
        [m.billing for m in models if kind.needs == "cost_usd"],
        scoring.interval_terms if kind.takes == "counts" else None,
        protocol.fusions[name].resolved("status") if target.condition in protocol.fused else None,
    )


def declared(protocol: Protocol, target: Target, minus: Target | None) -> list[AnalysisStatus]:
    """The status of each analysis that asks for this number."""
    if fusion := protocol.fusions.get(target.condition.model):
        return [fusion.status]
    if target.scope != "benchmark" or target.subject:
        return []
    found = []
    for analysis in protocol.analyses.values():
        if minus is None:
            asks = isinstance(analysis, Scores) and target.metric in analysis.metrics
        elif isinstance(analysis, Differences):
            pairs = [set(pair) for pair in analysis.pairs]
            asks = {
                target.condition.name,
                minus.condition.name,
            } in pairs and target.metric in analysis.metrics
        else:
            overlap = isinstance(analysis, Overlap) and analysis.reference == minus.condition.name
            asks = overlap and target.metric.startswith("errors_")
        found += [analysis.status] * asks
    return found


class Statuses:
    def __init__(self, plan: Plan, lock: Lock) -> None:
        self._protocol, self._stages = plan.protocol, {stage.name for stage in plan.stages}
        self._lock = lock
        self._amendments = [
            (
                Plan(old.protocol, lock.until(old.hash)),
                Plan(new.protocol, lock.until(new.hash)),
                seen,
            )
            for old, new in pairwise(lock.versions)
            if (seen := new.decisions_existed)
        ]

    @property
    def amended(self) -> bool:
        """Whether any amendment came after decisions had been recorded."""
        return bool(self._amendments)

    def of(self, target: Target, minus: Target | None = None) -> AnalysisStatus:
        if any(self._touched(*each, target, minus) for each in self._amendments):
            return "post_hoc"
        return weakest(declared(self._protocol, target, minus))

    def _touched(
        self, old: Plan, new: Plan, seen: set[str], target: Target, minus: Target | None
    ) -> bool:
        sides = [target, minus] if minus else [target]
        conditions = [each for side in sides for each in sources(self._protocol, side.condition)]
        # A model that arrives after results that have since been dropped may be theirs, renamed.
        if seen - self._stages and any(
            each in new.decisions and each not in old.decisions for each in conditions
        ):
            return True
        if any(self._is_a_new_look(old, new, seen, each) for each in conditions):
            return True
        if not conditions or not all(f"decisions/{each}" in seen for each in conditions):
            return False
        before, after = (
            ([basis(plan, side) for side in sides], set(declared(plan.protocol, target, minus)))
            for plan in (old, new)
        )
        return before != after

    def _is_a_new_look(self, old: Plan, new: Plan, seen: set[str], condition: Condition) -> bool:
        """Whether an amendment adds a condition whose results could already be known."""
        if condition in old.decisions or condition not in new.decisions:
            return False
        stage, earlier = (
            new.decisions[condition],
            [s for s in old.decisions.values() if s.name in seen],
        )
        if any(self._traits(new, stage) & self._traits(old, each) for each in earlier):
            return True
        if condition.dataset in old.protocol.datasets:
            return False
        # A new dataset may be the easy part of an old one, in the same files or under a new name.
        if files := {path for each in (stage, *stage.needs) for path in each.inputs}:
            return bool(files & set(new.lock.versions[-1].inputs_existed))
        kinds = {old.protocol.datasets[each.dataset].kind for each in earlier}
        return new.protocol.datasets[condition.dataset].kind in kinds

    def _traits(self, plan: Plan, stage: Stage) -> set[str]:
        """What shows two conditions to be one: a log, its bytes or its rows, or a model's terms."""
        assert stage.condition
        dataset, model, representation = stage.condition
        if not stage.inputs:
            spec = plan.protocol.models[model]
            terms = spec.resolved("reproduce", *spec.not_in_answers)
            return {digest([dataset, representation, terms])}
        log, seal = stage.inputs[0], self._lock.seal_of(stage.fingerprint)
        return {normpath(log), *([seal.content, seal.inputs.get(log, log)] if seal else [])}
