"""`explain`: from a printed number down to its rows, and what would give it if it fails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from studylock.checks.claims.alternatives import alternatives
from studylock.checks.claims.outcome import Outcome
from studylock.checks.scored import Scored
from studylock.pipeline.scores.pairs import Pair, varies_by_run
from studylock.pipeline.scores.targets import metric_of, run_count, sources
from studylock.pipeline.study.inputs import staleness
from studylock.specs.errors import SHOWN_ROWS, InputError, some, suggest
from studylock.warehouse.database import Row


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
    stale: Sequence[str] = ()
    """Why the evidence is not what the study's files would now give."""
    lacking: Sequence[str] = ()
    """The evidence that is missing or damaged."""


def lineage(scored: Scored, pairs: list[Pair]) -> Lineage:
    targets = [each for pair in pairs for each in pair.sides]
    protocol, plan, versions = (
        scored.protocol,
        scored.workspace.plan,
        scored.workspace.lock.versions,
    )
    version = f"version {versions[-1].number}, {versions[-1].hash}" if versions else "not frozen"
    if not targets:
        return Lineage("the claim's own SQL", {}, version, {})
    kind, convention = (
        metric_of(protocol, targets[0].metric),
        scored.scorer.convention(targets[0]),
    )
    conventions = {
        key: getattr(convention, key)
        for key in kind.conventions
        if getattr(convention, key) is not None
    }
    if kind.has_interval and not pairs[0].test:
        conventions |= {f"interval {k}": v for k, v in protocol.scoring.interval_terms.items()}
    if varies_by_run(protocol, pairs[0]):
        conventions["runs"] = protocol.scoring.runs
    stages = [
        plan.decisions[each] for target in targets for each in sources(protocol, target.condition)
    ]
    for target in targets:
        stages += filter(
            None, (each.get(target.condition.dataset) for each in (plan.units, plan.benchmarks))
        )
    main = {"decisions": "decisions", "units": "units", "benchmark": "selections"}
    hashes = {
        stage.name: scored.found_hash(stage, main[stage.kind]) or "not recorded" for stage in stages
    }
    mixing = "; on the argmax of (1 − weight) × base + weight × other" * (
        targets[0].weight is not None
    )
    repeated = any(run_count(protocol, each) > 1 for each in targets) and not kind.spans_runs
    test = f"the p-value of the {pairs[0].test} test, on " if pairs[0].test else ""
    if test and conventions.get("runs") == "random":
        test = "the larger p-value of the permutation and the Obuchowski–Rockette test, on "
    both = {"minus": "; one side minus the other", "over": "; one side over the other"}
    compared = pairs[0].other and not kind.compares and not test
    joint = both.get(pairs[0].operation, "; the gain over the other side") * bool(compared)
    formula = test + kind.formula + mixing + joint + "; the mean over runs" * repeated
    return Lineage(formula, conventions, version, hashes)


def explain(scored: Scored, claim_id: str) -> Explanation:
    workspace, found = scored.workspace, _explained(scored, claim_id)
    return replace(found, stale=staleness(workspace), lacking=workspace.lacking(scored.warehouse))


def _explained(scored: Scored, claim_id: str) -> Explanation:
    claims = {each.claim.id: each for each in scored.claims.claims}
    if parts := [name for name, each in claims.items() if claim_id in each.within]:
        raise InputError(f"{claim_id!r} has several numbers. Name one: {some(parts, 20)}")
    if claim_id not in claims:
        raise InputError(f"There is no claim {claim_id!r}; {suggest(claim_id, claims)}")
    if claims[claim_id].claim.sql:  # it may read the views of scores
        scored.publish_scores()
    outcome = scored.judge.outcome(claims[claim_id])
    targets = [each for pair in outcome.pairs for each in pair.sides] if outcome.sql else []
    found = lineage(scored, outcome.pairs if outcome.sql else [])
    if not outcome.sql:
        return Explanation(
            outcome, replace(found, formula="none: nothing here gives it"), 0, [], []
        )
    count, rows = 0, []
    if targets:
        own = outcome.rows[0]
        count = scored.warehouse.value(f"SELECT count(*) FROM ({outcome.sql})")
        rows = scored.warehouse.rows(
            f"SELECT {', '.join(own.source.columns)} {own.clause} ORDER BY ALL LIMIT {SHOWN_ROWS}"
        )
        filled = [name for name in own.source.columns if any(r[name] is not None for r in rows)]
        rows = [{name: row[name] for name in filled} for row in rows]
    fails = (
        outcome.verdict in ("differs", "within_interval", "no_evidence")
        and targets
        and outcome.stated.claim.printed
        and outcome.stated.claim.metric
    )
    return Explanation(outcome, found, count, rows, alternatives(scored, outcome) if fails else [])
