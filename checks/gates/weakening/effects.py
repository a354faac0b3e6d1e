"""What a change does to the base's rules: they are run as they were, on the branch's answers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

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


class Answers(NamedTuple):
    """The branch's tables for a condition, on those of the base's units that it has."""

    tables: dict[str, pa.Table] | None = None
    """None if they are the base's, or if there are none."""
    lack: str | None = None


def eased_rules(context: Context) -> Iterator[Loss]:
    """With no amendment since the base, the rules gate has done just this."""
    assert context.baseline
    lock = context.baseline.lock
    if not lock.versions or lock.versions[-1].id == context.workspace.lock.versions[-1].id:
        return
    then = context.workspace.at(lock)
    if not (then.protocol.rules and context.workspace.lock.extends(lock)):
        return
    heirs = context.versions.heirs
    answers = {key: _answers(context.workspace, then, key, heirs) for key in then.plan.decisions}
    replay = _with_next_versions(
        then, {key: own.tables for key, own in answers.items() if own.tables}
    )
    with replay.warehouse() as warehouse:
        trial = Context(replay, warehouse, [], ClaimSet(), context.against)
        trial.baseline = context.baseline
        if crash := trial.publish_scores():
            raise crash
        for name, rule in then.protocol.rules.items():
            try:
                for conditions, _ in parts_of_rule(then.protocol, rule):
                    for condition in filter(lambda key: answers[key].lack, conditions):
                        names = names_of_rule(name, [condition, heirs.get(condition, condition)])
                        yield Loss(
                            names, f"that it can no longer be run: {answers[condition].lack}"
                        )
                yield from _failures(trial, name, heirs, context.broken.get(name, set()))
            except (InputError, NoSuchNumber) as error:
                yield Loss(names_of_rule(name), f"that it can no longer be run: {error}")


def _failures(
    trial: Context, name: str, heirs: dict[Condition, Condition], broken: set[Condition]
) -> Iterator[Loss]:
    """Where the branch's own rule is `broken` too, the rules gate deals with it."""
    for conditions, checks in judged(trial, Inspection(trial.warehouse, trial.ids), name):
        now = [heirs.get(condition, condition) for condition in conditions]
        failed = next((check for check in checks if not check.holds), None)
        if failed and not (broken >= {*now} or waiver_of(trial.workspace, name, conditions)):
            found = f"{failed.item}: expected {failed.expected}, found {failed.found}"
            what = f"that it fails on the terms and units of {trial.against}: {found}"
            yield Loss(names_of_rule(name, [*conditions, *now]), what)


def _answers(
    now: Workspace, then: Workspace, condition: Condition, heirs: dict[Condition, Condition]
) -> Answers:
    old = then.plan.decisions[condition]
    if not (new := now.plan.decisions.get(heirs.get(condition, condition))):
        return Answers(lack=f"{condition} is gone")
    if new == old:
        return Answers()
    if not set(old.tables) <= set(new.tables):
        return Answers(lack=f"{condition} is another kind of model now")
    try:
        tables = {name: now.table(new, name) for name in old.tables}
        before = then.table(old, "decisions") if then.recorded(old) else None
    except RunError as error:
        return Answers(lack=str(error))
    labels = now.protocol.datasets[new.dataset].labels, then.protocol.datasets[old.dataset].labels
    rows, lack = with_labels(tables["decisions"], *labels), None
    if before is not None:
        places = pc.index_in(_keys(before), _keys(rows))
        if lost := places.null_count:
            lack = (
                f"{lost:,} of the {len(before):,} decisions of {condition} are gone or relabelled"
            )
        rows, before = rows.take(places.drop_null()), before.filter(places.is_valid())
        for name in OF_THE_UNIT:
            rows = rows.set_column(rows.column_names.index(name), before.field(name), before[name])
    tables["decisions"] = rows
    record = then.manifest.record_of(old)
    is_idle = not len(rows) or (record and describe(tables) == record.tables)
    return Answers(None if is_idle else tables, lack)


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
