"""What is wrong with a protocol whatever its evidence. `freeze` and `amend` refuse it."""

from typing import Any

from studylock.checks.idle_terms import backwards_rules, idle_terms
from studylock.checks.ignored_terms import Problems, ignored_terms
from studylock.pipeline.scores.planned import compared
from studylock.pipeline.scores.targets import (
    NoSuchNumber,
)
from studylock.specs import analyses
from studylock.specs.document import Key
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.specs.protocol import Protocol
from studylock.specs.registry import built_in, lookup
from studylock.specs.study import Study


def problems(study: Study, protocol: Protocol) -> Problems:
    yield from ignored_terms(protocol)
    frozen = study.protocol if study.lock.versions else None
    inherited = [earlier.resolved() for earlier in (study.base, frozen) if earlier]
    terms = protocol.resolved()
    for key, problem in idle_terms(protocol):
        if all(_term_at(earlier, key) != _term_at(terms, key) for earlier in inherited):
            yield key, f"{problem}, so it would have no effect"
    for name, problem in backwards_rules(protocol):
        if all(_term_at(earlier, ("rules", name)) != terms["rules"][name] for earlier in inherited):
            yield ("rules", name), problem
    for name in protocol.scoring.variants:
        key = "scoring", "variants", name
        # A metric of this name may have come since the variant was frozen.
        if name in protocol.metric_names and not any(_term_at(old, key) for old in inherited):
            yield key, "a variant needs a name that no metric has"
    if protocol.rules:
        yield from _unworkable_rules(study.folder, protocol)


def _term_at(terms: Any, key: Key) -> Any:
    for part in key:
        terms = (terms or {}).get(part)
    return terms


def plug_in_gate(rule: analyses.GateRule) -> Any:
    """A Gate, or only its `inspect` function."""
    if rule.plugin in built_in("gates"):
        raise InputError(f"the gate {rule.plugin} always runs, and needs no rule")
    return lookup("gates", rule.plugin)


def _unworkable_rules(folder: Folder, protocol: Protocol) -> Problems:
    from studylock.warehouse import sandbox
    from studylock.warehouse.database import build
    from studylock.warehouse.manifest import Manifest

    with build(folder, protocol, [], Manifest(records=[])) as empty:
        for name, spec in protocol.rules.items():
            try:
                if isinstance(spec, analyses.ThresholdRule):
                    compared(protocol, spec)
                elif isinstance(spec, analyses.GateRule):
                    plug_in_gate(spec)
                elif isinstance(spec, analyses.SqlRule):
                    with sandbox.limited(empty.db):
                        sandbox.parse(empty.db, spec.query)
                        empty.db.sql(spec.query)  # binds its names, and runs nothing
                else:
                    from studylock.checks.gates.frame_rules import vet

                    vet(empty, spec)
            except (InputError, NoSuchNumber) as error:
                yield ("rules", name), str(error)
