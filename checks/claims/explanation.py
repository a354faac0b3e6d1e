"""`explain`: from a printed number down to its rows, and what would give it if it fails."""

from dataclasses import dataclass, replace
from typing import Any

from studylock.checks.claims.alternatives import alternatives
from studylock.checks.claims.outcome import Outcome
from studylock.checks.scored import Scored
from studylock.pipeline.scores.pairs import Pair, has_interval, is_weighted, varies_by_run
from studylock.pipeline.scores.targets import metric_of, run_count, sources
from studylock.pipeline.study.inputs import staleness
from studylock.specs.errors import SHOWN_ROWS, InputError, some, suggest
from studylock.warehouse.database import Row
from studylock.warehouse.manifest import Stage

MAIN_TABLES = {"decisions": "decisions", "units": "units", "benchmark": "selections"}
OPERATIONS = {"minus": "; one side minus the other", "over": "; one side over the other"}


@dataclass(frozen=True)
class Lineage:
    """How a number is worked out, and from what."""

    formula: str
    conventions: dict[str, Any]
    version: str
    hashes: dict[str, str]


@dataclass(frozen=True)
class Explanation:
    outcome: Outcome
    lineage: Lineage
    count: int
    rows: list[Row]
    alternatives: list[str]
    """What would give the printed value."""
    stale: list[str]
    """Why the evidence is not what the study's files would now give."""
    lacking: list[str]
    """The evidence that is missing or damaged."""


def lineage(scored: Scored, pairs: list[Pair]) -> Lineage:
    protocol, plan = scored.protocol, scored.workspace.plan
    versions = scored.workspace.lock.versions
    version = f"version {versions[-1].number}, {versions[-1].hash}" if versions else "not frozen"
    if not pairs:
        return Lineage("the claim's own SQL", {}, version, {})
    first, targets = pairs[0], [side for pair in pairs for side in pair.sides]
    kind, stated = metric_of(protocol, first.target), scored.scorer.convention(first.target)
    conventions = {
        key: value for key in kind.conventions if (value := getattr(stated, key)) is not None
    }
    if kind.library:
        conventions[kind.library] = (protocol.scoring.libraries or {}).get(kind.library)
    if is_weighted(protocol, first.target):
        conventions["sample_weights"] = "used"
    if has_interval(protocol, Pair(first.target)) and not first.test:
        for key, value in protocol.scoring.interval_terms.items():
            conventions[f"interval {key}"] = value
    if varies_by_run(protocol, first):
        conventions["runs"] = protocol.scoring.runs

    stages: list[Stage] = []
    for target in targets:
        stages += (plan.decisions[source] for source in sources(protocol, target.condition))
    for dataset in (target.condition.dataset for target in targets):
        stages += (inputs[dataset] for inputs in (plan.units, plan.benchmarks) if dataset in inputs)
    hashes = {
        stage.name: scored.loaded_hash(stage, MAIN_TABLES[stage.kind]) or "not recorded"
        for stage in stages
    }

    formula = kind.formula
    if first.test and conventions.get("runs") == "random":
        tests = f"the {first.test} and the Obuchowski–Rockette test"
        formula = f"the larger p-value of {tests}, on {formula}"
    elif first.test:
        formula = f"the p-value of the {first.test} test, on {formula}"
    if first.target.weight is not None:
        formula += "; on the argmax of (1 − weight) × base + weight × other"
    if first.other and not kind.compares and not first.test:
        formula += OPERATIONS.get(first.operation, "; the gain over the other side")
    if any(run_count(protocol, target) > 1 for target in targets) and not kind.spans_runs:
        formula += "; the mean over runs"
    if not first.target.is_pooled:
        formula += f"; the mean among {first.target.among}"
    return Lineage(formula, conventions, version, hashes)


def explain(scored: Scored, claim_id: str) -> Explanation:
    workspace, warehouse = scored.workspace, scored.warehouse
    claims = {stated.claim.id: stated for stated in scored.claims.claims}
    if parts := [name for name, stated in claims.items() if claim_id in stated.within]:
        raise InputError(f"{claim_id!r} has several numbers. Name one: {some(parts, 20)}")
    if claim_id not in claims:
        raise InputError(f"There is no claim {claim_id!r}; {suggest(claim_id, claims)}")
    if claims[claim_id].claim.sql:  # it may read the views of scores
        scored.publish_scores()
    outcome = scored.judge.outcome(claims[claim_id])
    origin = lineage(scored, outcome.pairs if outcome.sql else [])
    count, rows, hints = 0, [], []
    if not outcome.sql:
        origin = replace(origin, formula="none: nothing here gives it")
    elif outcome.pairs:
        claim, selection = outcome.stated.claim, outcome.rows[0]
        columns, clause = selection.source.columns, selection.clause
        count = warehouse.value(f"SELECT count(*) FROM ({outcome.sql})")
        rows = warehouse.rows(
            f"SELECT {', '.join(columns)} {clause} ORDER BY ALL LIMIT {SHOWN_ROWS}"
        )
        filled = [name for name in columns if any(row[name] is not None for row in rows)]
        quoted = scored.ids.answer
        rows = [
            {name: quoted(name, row[name], row.get("dataset")) for name in filled} for row in rows
        ]
        fails = outcome.verdict in ("differs", "within_interval", "no_evidence")
        if fails and claim.printed and claim.metric:
            hints = alternatives(scored, outcome)
    stale, lacking = staleness(workspace), workspace.missing_evidence(warehouse)
    return Explanation(outcome, origin, count, rows, hints, stale, lacking)
