"""What a change does to the base's rules: they are run as they were, on the branch's answers."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.gates.rules import judged, parts_of_rule
from studylock.checks.gates.weakening.loss import Loss, names_of_rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.scores.targets import NoSuchNumber
from studylock.pipeline.study.waivers import waiver_of
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.claim_files import ClaimSet
from studylock.specs.entries import Seal
from studylock.specs.errors import InputError, RunError
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock
from studylock.specs.protocol import Condition
from studylock.warehouse.evidence import describe
from studylock.warehouse.loading import with_labels
from studylock.warehouse.manifest import Manifest, Record, Stage

OF_THE_UNIT = ("subject", "fold", "sample_weight")


class Unanswered(Exception):
    """The branch has no answers for all of a condition's units at the base."""


def eased_rules(context: Context) -> Iterator[Loss]:
    """With no amendment since the base, the rules gate has done just this."""
    assert context.baseline
    lock = context.baseline.lock
    if not lock.versions or lock.versions[-1].id == context.workspace.lock.versions[-1].id:
        return
    then = context.workspace.at(lock)
    if not (then.protocol.rules and context.workspace.lock.extends(lock)):
        return
    heirs, answers, lacking = context.versions.heirs, {}, dict[Condition, str]()
    for condition in then.plan.decisions:
        try:
            answers[condition] = _answers(context.workspace, then, condition, heirs)
        except (Unanswered, RunError) as error:
            lacking[condition] = str(error)
    replay = _with_next_versions(then, {key: tables for key, tables in answers.items() if tables})
    with replay.warehouse() as warehouse:
        trial = Context(replay, warehouse, [], ClaimSet(), context.against)
        trial.baseline = context.baseline
        if crash := trial.publish_scores():
            raise crash
        for name in then.protocol.rules:
            for conditions, what in _failures(trial, name, lacking):
                now = [heirs.get(condition, condition) for condition in conditions]
                # A failure that the branch's own rule has too is dealt with there.
                if lacking.keys() & {*conditions} or not context.broken.get(name, set()) >= {*now}:
                    yield Loss(names_of_rule(name, [*conditions, *now]), what)


def _failures(
    trial: Context, name: str, lacking: dict[Condition, str]
) -> Iterator[tuple[list[Condition], str]]:
    try:
        for conditions, _ in parts_of_rule(trial.protocol, trial.protocol.rules[name]):
            for condition in lacking.keys() & {*conditions}:
                yield [condition], f"that it can no longer be run: {lacking[condition]}"
        for conditions, checks in judged(trial, Inspection(trial.warehouse, trial.ids), name):
            failed = next((check for check in checks if not check.holds), None)
            if failed and not waiver_of(trial.workspace, name, conditions):
                found = f"{failed.item}: expected {failed.expected}, found {failed.found}"
                yield (
                    conditions,
                    f"that it fails on the terms and units of {trial.against}: {found}",
                )
    except (InputError, NoSuchNumber) as error:
        yield trial.protocol.conditions, f"that it can no longer be run: {error}"


def _answers(
    now: Workspace, then: Workspace, condition: Condition, heirs: dict[Condition, Condition]
) -> dict[str, pa.Table] | None:
    """The branch's tables for a condition, on the base's units. None if they are the base's."""
    old = then.plan.decisions[condition]
    if not (new := now.plan.decisions.get(heirs.get(condition, condition))):
        raise Unanswered(f"{condition} is gone")
    if new == old:
        return None
    if not set(old.tables) <= set(new.tables):
        raise Unanswered(f"{condition} is another kind of model now")
    tables = {name: now.table(new, name) for name in old.tables}
    labels = now.protocol.datasets[new.dataset].labels, then.protocol.datasets[old.dataset].labels
    tables["decisions"] = rows = with_labels(tables["decisions"], *labels)
    if not then.recorded(old):
        return tables
    before = then.table(old, "decisions")
    places = pc.index_in(_keys(before), _keys(rows))
    if places.null_count:
        raise Unanswered(
            f"{condition} lacks {places.null_count:,} of its {len(before):,} decisions"
            ", by unit and truth"
        )
    rows = rows.take(places)
    for name in OF_THE_UNIT:
        rows = rows.set_column(rows.column_names.index(name), before.field(name), before[name])
    tables["decisions"] = rows
    return None if describe(tables) == then.manifest.records_of(old)[0].tables else tables


def _keys(rows: pa.Table) -> pa.ChunkedArray:
    """As in any comparison of versions, a unit with another truth is another unit."""
    parts = (rows[name].fill_null("") for name in ("unit", "run", "truth"))
    return pc.binary_join_element_wise(*parts, "\0")


def _with_next_versions(
    then: Workspace, answers: dict[Condition, dict[str, pa.Table]]
) -> Workspace:
    """The base, as if it had taken these in. Nothing is written."""
    lock, records = Lock(entries=[*then.lock.entries]), [*then.manifest.records]
    held: dict[Stage, dict[str, pa.Table]] = {}
    for condition, tables in answers.items():
        old = then.plan.decisions[condition]
        stage = replace(old, fingerprint=digest([old.fingerprint, "trial"]), origin=old.first)
        names = {"stage": stage.name, "fingerprint": stage.fingerprint}
        lock.append(Seal, entry="seal", **names, content="", inputs={}, origin=stage.origin)
        records.append(
            Record(
                stage=stage.name,
                fingerprint=stage.fingerprint,
                at="",
                lock=str(lock.head),
                tables=describe(tables),
            )
        )
        held[stage] = tables
    return replace(then, lock=lock, manifest=Manifest(records=records), held=held)
