"""Whether a number is confirmatory, diagnostic or post hoc, given the lock's history."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os.path import normpath
from typing import Any, NamedTuple

from studylock.pipeline.scores.pairs import Pair, varies_by_run
from studylock.pipeline.scores.planned import covers, covers_dataset, family_of, sliceable
from studylock.pipeline.scores.targets import (
    Target,
    is_by_label,
    metric_of,
    slice_of,
    sources,
    why_unscorable,
)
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
from studylock.specs.entries import Forgotten, decision_stages
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.models import Prices
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage

ORDER: tuple[AnalysisStatus, ...] = ("confirmatory", "diagnostic", "post_hoc")


def weakest(statuses: list[AnalysisStatus]) -> AnalysisStatus:
    return max(statuses, key=ORDER.index, default="diagnostic")


def described(status: str | None, plan_after_log: bool) -> str | None:
    """A status in words, with a warning where the plan could have been fitted to the log."""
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
    if dataset not in protocol.datasets or not plan.decisions.keys() >= set(conditions):
        return None
    convention, attributes = protocol.convention(target.metric, dataset), set(target.attributes)
    if (
        convention.metric not in protocol.metric_names
        or not attributes <= {*protocol.attributes[dataset]}
        or target.run not in (None, *protocol.runs(target.condition))
        or ((target.fold or target.among) and why_unscorable(protocol, target))
    ):
        return None
    metric = metric_of(protocol, target)
    models = [protocol.models[condition.model] for condition in conditions]
    stages = [plan.units.get(dataset), *(plan.decisions[condition] for condition in conditions)]
    if target.scope != "population":
        stages.append(plan.benchmarks.get(dataset))
    for attribute in sorted(attributes):
        stages += plan.stages_with_attribute(attribute, target.condition)
    probabilistic = "valid" in metric.needs.columns or target.scope == "complete_cases"
    probabilistic |= "choice" in metric.conventions and (
        convention.choice == "argmax" or convention.threshold is not None
    )
    checks = [model.probabilities for model in models] if probabilistic else []
    return Basis(
        [stage.first if stage else None for stage in stages],
        [
            convention.metric,
            *(getattr(convention, key) for key in metric.conventions),
            (scoring.libraries or {}).get(metric.library or ""),
        ],
        [(check.tolerance, check.invalid) for check in checks],
        [model.billing for model in models] if "cost_usd" in metric.needs.columns else [],
        scoring.interval_terms if metric.has_interval else None,
        protocol.fusions[name].resolved("status") if target.condition in protocol.fused else None,
    )


def _declared(protocol: Protocol, pair: Pair) -> list[AnalysisStatus]:
    """The status of each analysis that asks for this number. An unplanned slice is post hoc."""
    for side in pair.sides:
        if side.where and not any(
            _plans_slice(protocol, spec, side) for spec in sliceable(protocol)
        ):
            return ["post_hoc"]
    if fusion := protocol.fusions.get(pair.target.condition.model):
        return [fusion.status, "diagnostic"] if _is_narrowed(pair) else [fusion.status]
    if any(side.scope != "benchmark" or side.subject or side.fold for side in pair.sides):
        return []
    if pair.target.among not in (None, "folds", "units"):
        return []
    return [spec.status for spec in protocol.analyses.values() if _asks(protocol, spec, pair)]


def _is_narrowed(pair: Pair) -> bool:
    return any(side.run or side.where for side in pair.sides)


def _plans_slice(protocol: Protocol, spec: Narrowed | ThresholdRule, target: Target) -> bool:
    return covers(replace(target, where=slice_of(protocol, spec.where, spec.by)), target)


def _asks(protocol: Protocol, analysis: Analysis, pair: Pair) -> bool:
    target, names = pair.target, {side.condition.name for side in pair.sides}
    if isinstance(analysis, Overlap):
        against = pair.other is not None and analysis.reference == pair.other.condition.name
        return against and not _is_narrowed(pair) and target.metric.startswith("errors_")
    if isinstance(analysis, Scores):
        about = pair.other is None
    elif isinstance(analysis, Differences):
        about = pair.is_paired and names in map(set, analysis.pairs)
        about &= pair.test in (None, analysis.test)
        # Where the analysis corrects, a p-value that is not adjusted is not what it planned.
        about &= not (pair.test and analysis.correction and not pair.family)
    else:
        return False
    if not about or target.metric not in analysis.metrics or not pair.is_alike:
        return False
    runs = {side.run for side in pair.sides if protocol.runs(side.condition)}
    in_run = None not in runs if analysis.by == "run" else runs <= {analysis.run}
    labels = 1 if is_by_label(protocol, analysis.by) else metric_of(protocol, target).labels
    varied = target.parameters or len(target.labels) != labels
    return (
        covers_dataset(protocol, analysis, target.condition.dataset)
        and in_run
        and len(runs) < 2
        and not varied
        and _plans_slice(protocol, analysis, target)
    )


def _terms(plan: Plan, pair: Pair) -> object:
    """All that an amendment could change about a number."""
    protocol = plan.protocol
    if None in (bases := [basis(plan, side) for side in pair.sides]):
        return bases
    family = {frozenset(test.sides) for test in family_of(protocol, pair)}
    return bases, set(_declared(protocol, pair)), family, chance(protocol, pair)


def chance(protocol: Protocol, pair: Pair) -> object:
    """The terms of its draws and its runs, on which its interval or its p-value rests."""
    draws = protocol.scoring.bootstrap.resolved("level") if pair.test == "permutation" else None
    return draws, protocol.scoring.runs if varies_by_run(protocol, pair) else None


def _plan(lock: Lock) -> Plan:
    return Plan(lock.versions[-1].protocol, lock)


class Statuses:
    def __init__(self, plan: Plan, lock: Lock, forgotten: Sequence[Forgotten] = ()) -> None:
        self._protocol, self._stages = plan.protocol, {stage.name for stage in plan.stages}
        self._lock = lock
        self._amendments = [
            (_plan(step.before), _plan(step.after), seen)
            for step in lock.steps
            if (seen := decision_stages(step.evidence_existed))
        ]
        self._retried = {condition for condition, stage in plan.decisions.items() if stage.origin}
        for known in (*lock.forgotten, *forgotten):
            then = Plan(known.protocol, Lock(entries=[]), again=known.inputs_changed)
            self._amendments.append((then, plan, decision_stages(known.evidence_existed)))
            self._retried |= {
                condition
                for condition, stage in plan.decisions.items()
                if (seal := lock.seals.get(stage.fingerprint))
                and known.sealed.get(stage.name, seal.content) != seal.content
            }
        self._logs_first = {
            condition
            for version in lock.versions
            for condition in version.protocol.conditions
            if f"decisions/{condition}" not in version.evidence_existed
            for path in version.protocol.models[condition.model].logs(condition.dataset)
            if path in version.inputs_existed
        }

    @property
    def amended(self) -> bool:
        """Whether any amendment came after decisions had been recorded."""
        return bool(self._amendments)

    def of(self, number: Target | Pair) -> AnalysisStatus:
        pair = number if isinstance(number, Pair) else Pair(number)
        # An adjusted p-value rests on the other tests of its family too.
        family = family_of(self._protocol, pair) if self._amendments or self._retried else []
        pairs = [pair, *family]
        if any(self._touched(*amendment, one) for amendment in self._amendments for one in pairs):
            return "post_hoc"
        statuses = _declared(self._protocol, pair)
        # A later version of a log may have been fitted to what the earlier ones scored.
        if self._retried & self._sources(pairs):
            statuses.append("diagnostic")
        return weakest(statuses)

    def plan_after_log(self, pairs: Iterable[Pair]) -> bool:
        """Whether a log that these rest on was there before its terms were frozen."""
        return bool(self._logs_first & self._sources(pairs))

    def regrouped(self, members: Callable[[Protocol], object]) -> bool:
        """Whether an amendment changed what a mean or a range is over, once results were in."""
        return any(
            members(old.protocol) != members(new.protocol) for old, new, _ in self._amendments
        )

    def _sources(self, pairs: Iterable[Pair]) -> set[Condition]:
        sides = (side for pair in pairs for side in pair.sides)
        return {source for side in sides for source in sources(self._protocol, side.condition)}

    def _touched(self, old: Plan, new: Plan, seen: set[str], pair: Pair) -> bool:
        """Whether an amendment bears on a number, given the stages that were recorded by then."""
        conditions = self._sources([pair])
        for added in (conditions & new.decisions.keys()) - old.decisions.keys():
            # A model that arrives after results that were since dropped may be theirs, renamed.
            if seen - self._stages or self._could_be_known(old, new, seen, added):
                return True
        if not conditions or any(f"decisions/{condition}" not in seen for condition in conditions):
            return False
        return _terms(old, pair) != _terms(new, pair)

    def _could_be_known(self, old: Plan, new: Plan, seen: set[str], condition: Condition) -> bool:
        """Whether the results of a condition that an amendment adds could already be known."""
        stage = new.decisions[condition]
        recorded = [earlier for earlier in old.decisions.values() if earlier.name in seen]
        if any(self._traits(new, stage) & self._traits(old, earlier) for earlier in recorded):
            return True
        if condition.dataset in old.protocol.datasets:
            return False
        # A new dataset may be the easy part of an old one, in the same files or under a new name.
        if files := {path for reader in (stage, *stage.needs) for path in reader.inputs}:
            return bool(files & set(new.lock.versions[-1].inputs_existed))
        kinds = {old.protocol.datasets[earlier.dataset].kind for earlier in recorded}
        return new.protocol.datasets[condition.dataset].kind in kinds

    def _traits(self, plan: Plan, stage: Stage) -> set[str]:
        """What shows two conditions to be one: a log, its bytes or its rows, or a model's terms."""
        assert stage.condition
        dataset, model, representation = stage.condition
        spec = plan.protocol.models[model]
        if not stage.inputs:
            terms = spec.resolved("reproduce", *spec.not_in_answers)
            return {digest([dataset, representation, terms])}
        logs, seal = spec.logs(dataset), self._lock.seals.get(stage.fingerprint)
        sealed = [seal.content, *(seal.inputs.get(log, log) for log in logs)] if seal else []
        return {*map(normpath, logs), *sealed}
