"""`diff`: what differs between two studies, or between a study and its previous version."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from studylock.checks.scored import Scored
from studylock.pipeline.scores.earlier_scores import changed_conditions, scores_of
from studylock.pipeline.scores.listed import SCORE_KEY, by_key
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.tracing.merits import before_and_now
from studylock.pipeline.study.inputs import Imports, staleness
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import SHOWN_ROWS, InputError, some
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.terms import Terms, differences
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import matching, rows_of

Estimates = dict[tuple[str, ...], float | None]
SELECT_DECISIONS = (
    "SELECT unit, run, subject, truth, choice, probabilities, confidence, score, prediction, "
    "fold, sample_weight FROM "
)
# The worst news comes first.
IN_ORDER = """ORDER BY direction <> 'broken', direction <> 'fixed', abs(merit - earlier_merit) DESC,
    natural_key(unit::TEXT), run"""


@dataclass(frozen=True)
class Comparison:
    terms: list[tuple[str, Any, Any]]
    decisions: list[Row]
    """For each condition that differs: the units removed, added and changed, with examples."""
    scores: list[Row]
    changes: list[Row]
    """Each answer that differs, and whether it was fixed, broken or only changed."""
    stale: list[str]
    """Why a study's evidence is not what its files would now give."""


def compare(first: Folder, second: Folder) -> Comparison:
    old, new = Workspace.open(first), Workspace.open(second)
    decisions, changes = [], []
    with old.warehouse() as before, new.warehouse() as after:
        for study, warehouse in (old, before), (new, after):
            recorded = {stage.name for stage in study.plan.stages if study.recorded(stage)}
            if damaged := sorted(recorded.intersection(study.missing_evidence(warehouse))):
                raise InputError(
                    f"{study.folder.path} has damaged evidence: {some(damaged)}. "
                    "Restore evidence/ from version control."
                )
        then = _estimates(Results(old, before).scores())
        now = _estimates(Results(new, after).scores())
        for condition in old.plan.decisions | new.plan.decisions:
            after.db.register("earlier", before.arrow(SELECT_DECISIONS + rows_of(condition)))
            differing = _differing(after, condition, "earlier")
            decisions += differing
            if differing and differing[0]["changed"]:
                labels = old.protocol.datasets[condition.dataset].labels
                rows = old.table(old.plan.decisions[condition], "decisions")
                after.add_earlier(condition, [(1, rows, labels)])
                changes += _changes(after, condition, 1, new.protocol, old.protocol)
    stale = [f"in {study.folder.path}, {why}" for study in (old, new) for why in staleness(study)]
    for study in old, new:
        if pending := [stage.name for stage in study.plan.stages if not study.recorded(stage)]:
            stale.append(f"in {study.folder.path}, this is not recorded yet: {some(pending)}")
    terms, scores = _terms(old.terms, new.terms), _scores(then, now, decisions)
    return Comparison(terms, decisions, scores, changes, stale)


def since(scored: Scored) -> Comparison:
    """Compare with the --against commit, or else each tracked log with its previous version."""
    base, warehouse = scored.baseline, scored.warehouse
    if not (base or scored.versions.tracked):
        raise InputError("This study has no tracked log. Give a second study, or --against.")
    if crash := scored.publish_scores():
        raise crash
    # Evidence that is absent or out of date would pass for "no difference".
    study = scored.folder.argument
    if lacking := some(scored.missing_evidence):
        raise InputError(
            f"This evidence is missing or damaged: {lacking}. For the cure: studylock audit {study}"
        )
    stale = staleness(scored.workspace)
    if stale and (changed := Imports(scored.workspace).changed):
        raise InputError(f"{changed[0].why.rstrip('.')}. First: studylock run {study}")
    decisions, changes = [], []
    for condition, version in scored.versions.replaced.items():
        earlier = f"{rows_of(condition, 'earlier_decisions')} WHERE version = {version.number}"
        decisions += _differing(warehouse, condition, f"({SELECT_DECISIONS}{earlier})")
        changes += _changes(warehouse, condition, version.number, scored.protocol)
    then, now = estimates_before(scored), _estimates(warehouse.rows("FROM scores"))
    frozen = base.lock.versions if base else []
    terms = _terms(frozen[-1].protocol.resolved(), scored.workspace.terms) if frozen else []
    scores = _scores(then, now if base else {key: now.get(key) for key in then}, decisions)
    return Comparison(terms, decisions, scores, changes, stale)


def estimates_before(scored: Scored) -> Estimates:
    """The scores at --against under the terms of that time, or those of previous versions."""
    workspace, versions = scored.workspace, scored.versions
    now = _estimates(scored.warehouse.rows("FROM scores"))
    before: Estimates = {}
    if scored.baseline and scored.baseline.lock.versions:
        then = workspace.at(scored.baseline.lock)
        dropped = then.plan.decisions.keys() - workspace.plan.decisions.keys()
        at_base = set(filter(versions.at_base, workspace.plan.decisions))
        changed = {*changed_conditions(then.plan, workspace.plan), *versions.replaced}
        before = {key: estimate for key, estimate in now.items() if key[:3] in at_base - changed}
        before |= _estimates(scores_of(then, changed & at_base | dropped).values())
    for condition, version in versions.replaced.items():
        if not versions.at_base(condition) or version.stage.condition != condition:
            where = f"{matching(**condition._asdict())} AND version = {version.number}"
            rows = scored.warehouse.rows(f"FROM version_scores WHERE {where} AND label IS NULL")
            before |= {(*condition, "benchmark", row["metric"]): row["estimate"] for row in rows}
    return before


def _estimates(scores: Iterable[Row]) -> Estimates:
    return {key: row["estimate"] for key, row in by_key(scores).items()}


def _terms(old: Terms, new: Terms) -> list[tuple[str, Any, Any]]:
    return [(change.term, change.before, change.after) for change in differences(old, new)]


def _differing(warehouse: Warehouse, condition: Condition, earlier: str) -> list[Row]:
    [row] = warehouse.rows(
        f"""SELECT count(*) FILTER (b.unit IS NULL) AS removed,
            count(*) FILTER (a.unit IS NULL) AS added,
            count(*) FILTER (a.unit = b.unit) AS changed,
            min(coalesce(a.unit, b.unit), {SHOWN_ROWS}) AS units
        FROM {earlier} AS a FULL JOIN ({SELECT_DECISIONS}{rows_of(condition)}) AS b
          ON a.unit = b.unit AND a.run IS NOT DISTINCT FROM b.run
        WHERE a IS DISTINCT FROM b"""
    )
    return [{"condition": str(condition), **row}] if row["units"] else []


def _changes(
    warehouse: Warehouse, condition: Condition, version: int, *protocols: Protocol
) -> list[Row]:
    """The answers that differ. Placeholder labels are blank, and any protocol may hide a text."""
    task = protocols[0].task(condition.dataset)
    real = "has_labels OR labels = []"
    labels = ("truth", "earlier_choice", "choice")
    answers = ", ".join(f"CASE WHEN {real} THEN {column} END AS {column}" for column in labels)
    others = ["earlier_score", "score", "earlier_prediction", "prediction", *before_and_now(task)]
    rows = warehouse.rows(
        f"""SELECT direction, unit, run, {answers}, {", ".join(others)}
        FROM changes JOIN conditions USING (dataset, model, representation)
        WHERE {matching(**condition._asdict())} AND version = {version} {IN_ORDER}"""
    )
    if not task.has_choices:
        hiding = (
            terms for terms in protocols if terms.datasets[condition.dataset].texts != "shown"
        )
        ids = Ids(next(hiding, protocols[0]), warehouse)
        for row in rows:
            for name in "truth", "earlier_prediction", "prediction":
                row[name] = ids.answer(name, row[name], condition.dataset)
    return [{"condition": str(condition), **row} for row in rows]


def _scores(then: Estimates, now: Estimates, decisions: list[Row]) -> list[Row]:
    differing = {row["condition"] for row in decisions if not row["changed"]}
    return [
        {**dict(zip(SCORE_KEY, key, strict=True)), "before": then.get(key), "after": now.get(key)}
        for key in then | now
        # A condition that only one study has is already listed whole.
        if then.get(key) != now.get(key)
        and (key in then.keys() & now.keys() or "/".join(key[:3]) not in differing)
    ]
