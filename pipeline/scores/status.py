"""Whether a number is confirmatory, diagnostic or post hoc, given the lock's history."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from os.path import normpath
from typing import Any, NamedTuple

from studylock.pipeline.scores.pairs import Pair, varies_by_run
from studylock.pipeline.scores.planned import covers, family_of, takes_in
from studylock.pipeline.scores.targets import Target, metric_of, slice_of, sources
from studylock.pipeline.study.plan import Plan
from studylock.specs.analyses import (
    Analysis,
    AnalysisStatus,
    Differences,
    Narrowed,
    Overlap,
    Scores,
    ThresholdRule,
)
from studylock.specs.entries import of_models
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.models import Prices
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage

ORDER: tuple[AnalysisStatus, ...] = ("confirmatory", "diagnostic", "post_hoc")


def weakest(statuses: list[AnalysisStatus]) -> AnalysisStatus:
    return max(statuses, key=ORDER.index, default="diagnostic")


def described(status: str | None, plan_after_log: bool) -> str | None:
    """As a reader is told. A plan can be fitted to a log that is there already."""
    late = status == "confirmatory" and plan_after_log
    return f"{status}, but planned after the log existed" if late else status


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
    attributes = {attribute for attribute, _ in target.where}
    if (
        convention.metric not in protocol.metric_names
        or not attributes <= {*protocol.attributes[dataset]}
        or target.run not in (None, *protocol.runs(target.condition))
    ):
        return None
    kind, models = (
        metric_of(protocol, target.metric),
        [protocol.models[c.model] for c in conditions],
    )
    stages = [plan.units.get(dataset), *(plan.decisions[each] for each in conditions)]
    stages += [plan.benchmarks.get(dataset)] if target.scope != "population" else []
    stages += (s for each in sorted(attributes) for s in plan.giving(each, target.condition))
    probabilistic = "valid" in kind.needs.columns or target.scope == "complete_cases"
    probabilistic |= "choice" in kind.conventions and (
        convention.choice == "argmax" or convention.threshold is not None
    )
    return Basis(
        [stage.first if stage else None for stage in stages],
        [convention.metric, *(getattr(convention, key) for key in kind.conventions)],
        [(m.probabilities.tolerance, m.probabilities.invalid) for m in models if probabilistic],
        [m.billing for m in models if "cost_usd" in kind.needs.columns],
        scoring.interval_terms if kind.has_interval else None,
        protocol.fusions[name].resolved("status") if target.condition in protocol.fused else None,
    )


def declared(protocol: Protocol, pair: Pair) -> list[AnalysisStatus]:
    """The status of each analysis that asks for this number. A slice that none planned is late."""
    parts = [*protocol.analyses.values(), *protocol.rules.values()]
    slicing = [each for each in parts if isinstance(each, Narrowed | ThresholdRule)]
    if any(t.where and not any(_slices(each, t) for each in slicing) for t in pair.sides):
        return ["post_hoc"]
    if fusion := protocol.fusions.get(pair.target.condition.model):
        narrowed = any(each.run or each.where for each in pair.sides)
        return [fusion.status, "diagnostic"] if narrowed else [fusion.status]
    if any(each.scope != "benchmark" or each.subject for each in pair.sides):
        return []
    return [each.status for each in protocol.analyses.values() if _asks(protocol, each, pair)]


def _slices(part: Narrowed | ThresholdRule, target: Target) -> bool:
    return covers(replace(target, where=slice_of(part.where, part.by)), target)


def _asks(protocol: Protocol, analysis: Analysis, pair: Pair) -> bool:
    target, names = pair.target, {each.condition.name for each in pair.sides}
    if isinstance(analysis, Overlap):
        whole = not any(each.run or each.where for each in pair.sides)
        against = pair.other is not None and analysis.reference == pair.other.condition.name
        return whole and against and target.metric.startswith("errors_")
    if isinstance(analysis, Scores):
        about = pair.other is None
    elif isinstance(analysis, Differences):
        about = pair.other is not None and pair.is_paired and names in map(set, analysis.pairs)
        about &= pair.test in (None, analysis.test)
        # Where the analysis corrects, a p-value that is not adjusted is not what it planned.
        about &= not (pair.test and analysis.correction and not pair.family)
    else:
        return False
    if not about or target.metric not in analysis.metrics or not pair.is_alike:
        return False
    runs = {t.run for t in pair.sides if protocol.runs(t.condition)}
    in_run = None not in runs if analysis.by == "run" else runs <= {analysis.run}
    own = target.parameters or (target.labels and not metric_of(protocol, target.metric).labels)
    return (
        takes_in(protocol, analysis, target.condition.dataset)
        and in_run
        and len(runs) < 2
        and not own
        and _slices(analysis, target)
    )


def _terms(plan: Plan, pair: Pair) -> object:
    """All that an amendment could change about a number."""
    protocol = plan.protocol
    if None in (bases := [basis(plan, side) for side in pair.sides]):
        return bases
    draws = protocol.scoring.bootstrap.resolved("level") if pair.test == "permutation" else None
    family = {frozenset(each.sides) for each in family_of(protocol, pair)}
    runs = protocol.scoring.runs if varies_by_run(protocol, pair) else None
    return bases, set(declared(protocol, pair)), draws, family, runs


def _plan(lock: Lock) -> Plan:
    return Plan(lock.versions[-1].protocol, lock)


class Statuses:
    def __init__(self, plan: Plan, lock: Lock) -> None:
        self._protocol, self._stages = plan.protocol, {stage.name for stage in plan.stages}
        self._lock = lock
        self._amendments = [
            (_plan(step.before), _plan(step.after), seen)
            for step in lock.steps
            if (seen := of_models(step.evidence_existed))
        ]
        self._logs_first = {
            condition
            for version in lock.versions
            for condition in version.protocol.conditions
            if f"decisions/{condition}" not in version.evidence_existed
            for path in version.protocol.models[condition.model].logs(condition.dataset)
            if path in version.inputs_existed
        }
        self._retried = {each for each, stage in plan.decisions.items() if stage.origin}

    @property
    def amended(self) -> bool:
        """Whether any amendment came after decisions had been recorded."""
        return bool(self._amendments)

    def of(self, number: Target | Pair) -> AnalysisStatus:
        pair = number if isinstance(number, Pair) else Pair(number)
        # An adjusted p-value rests on the other tests of its family too.
        family = family_of(self._protocol, pair) if self._amendments or self._retried else []
        if any(self._touched(*each, own) for each in self._amendments for own in (pair, *family)):
            return "post_hoc"
        sides = (side for own in (pair, *family) for side in own.sides)
        behind = (each for side in sides for each in sources(self._protocol, side.condition))
        # A later version of a log may have been fitted to what the earlier ones scored.
        retried: list[AnalysisStatus] = [] if self._retried.isdisjoint(behind) else ["diagnostic"]
        return weakest(declared(self._protocol, pair) + retried)

    def plan_after_log(self, pairs: Iterable[Pair]) -> bool:
        """Whether a log that these rest on was there before its terms were frozen."""
        conditions = {side.condition for pair in pairs for side in pair.sides}
        return any(self._logs_first.intersection(sources(self._protocol, c)) for c in conditions)

    def regrouped(self, members: Callable[[Protocol], object]) -> bool:
        """Whether an amendment changed what a mean or a range is over, once results were in."""
        return any(
            members(old.protocol) != members(new.protocol) for old, new, _ in self._amendments
        )

    def _touched(self, old: Plan, new: Plan, seen: set[str], pair: Pair) -> bool:
        conditions = [
            each for side in pair.sides for each in sources(self._protocol, side.condition)
        ]
        # A model that arrives after results that have since been dropped may be theirs, renamed.
        if seen - self._stages and any(
            each in new.decisions and each not in old.decisions for each in conditions
        ):
            return True
        if any(self._is_a_new_look(old, new, seen, each) for each in conditions):
            return True
        if not conditions or not all(f"decisions/{each}" in seen for each in conditions):
            return False
        return _terms(old, pair) != _terms(new, pair)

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
        logs, seal = (
            plan.protocol.models[model].logs(dataset),
            self._lock.seals.get(stage.fingerprint),
        )
        sealed = [seal.content, *(seal.inputs.get(log, log) for log in logs)] if seal else []
        return {*map(normpath, logs), *sealed}
