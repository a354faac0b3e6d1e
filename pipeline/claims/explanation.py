"""`explain`: from a printed number down to its rows, and what would give it if it fails."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any, get_args

from studylock.pipeline.claims.verdicts import Outcome, Pair
from studylock.pipeline.scored import Scored
from studylock.pipeline.scoring.results import scored_metrics
from studylock.pipeline.scoring.targets import Target, metric_of, sources
from studylock.specs.analyses import Scope
from studylock.specs.errors import SHOWN_ROWS, InputError, suggest
from studylock.specs.printed import Rounding, within
from studylock.specs.scoring import Convention
from studylock.warehouse.database import Row

ALTERNATIVES: dict[str, list[Any]] = {
    "bins": [5, 10, 15, 20, 25, 30, 50, 100],
    "closed": ["left", "right"],
    "edges": ["exact", "linspace"],
    # With the machine epsilons of float32 and float64, which scikit-learn clips at.
    "floor": [
        0.0,
        *(float(f"1e-{power}") for power in (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15)),
        2**-23,
        2**-52,
    ],
    "base": ["e", "2", "10"],
    "renormalise": [False, True],
    "classes": ["all", "present", "weighted"],
    "failures": ["wrong", "dropped"],
    "choice": ["native", "argmax"],
    "calibration_choice": ["native", "argmax"],
    "pooling": ["pooled", "subjects"],
    "rounding": ["nearest", "truncate"],
}
SECTIONS = {
    **dict.fromkeys(("bins", "closed", "edges"), "ece."),
    **dict.fromkeys(("floor", "base", "renormalise"), "nll."),
    "classes": "macro_f1.",
}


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


def lineage(scored: Scored, targets: list[Target]) -> Lineage:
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
        scored.scorer.convention(targets[0].metric),
    )
    conventions = {
        key: getattr(convention, key)
        for key in kind.conventions
        if getattr(convention, key) is not None
    }
    if kind.takes == "counts":
        conventions |= {f"interval {k}": v for k, v in protocol.scoring.interval_terms.items()}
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
    return Lineage(kind.formula + mixing, conventions, version, hashes)


def explain(scored: Scored, claim_id: str) -> Explanation:
    claims = {each.claim.id: each for each in scored.claims.claims}
    if claim_id not in claims:
        raise InputError(f"There is no claim {claim_id!r}; {suggest(claim_id, claims)}")
    if claims[claim_id].claim.sql:  # it may read the views of scores
        scored.publish_scores()
    outcome = scored.judge.outcome(claims[claim_id])
    targets = [each for pair in outcome.pairs for each in pair if each] if outcome.sql else []
    found = lineage(scored, targets)
    if not outcome.sql:
        return Explanation(
            outcome, replace(found, formula="none: nothing here gives it"), 0, [], []
        )
    count, rows = 0, []
    if targets:
        columns = (
            "model, unit, subject, truth, choice, confidence" if targets[0].condition.model else "*"
        )
        count = scored.warehouse.value(f"SELECT count(*) FROM ({outcome.sql})")
        rows = scored.warehouse.rows(
            f"SELECT {columns} FROM ({outcome.sql}) ORDER BY ALL LIMIT {SHOWN_ROWS}"
        )
    fails = (
        outcome.verdict in ("differs", "within_interval", "no_evidence")
        and targets
        and outcome.stated.claim.printed
    )
    alternatives = [*_conventions(scored, outcome), *_mix_ups(scored, outcome)] if fails else []
    return Explanation(outcome, found, count, rows, alternatives)


def _gives(
    scored: Scored,
    outcome: Outcome,
    pairs: list[Pair],
    convention: Convention | None,
    rounding: Rounding,
) -> bool:
    claim = outcome.stated.claim
    assert claim.parsed
    bounds = scored.judge.bounds(outcome, rounding)
    if claim.parsed.form == "interval":  # the estimate alone is quick, and rules out most
        estimate = scored.scorer.score(*pairs[0], interval=False, convention=convention).estimate
        if not within(bounds[0], estimate):
            return False
    values, _ = scored.judge.values(claim, pairs, convention)
    return all(within(*each) for each in zip(bounds, values, strict=True))


def _conventions(scored: Scored, outcome: Outcome) -> Iterator[str]:
    """Each single change, and each pair of changes, that gives the printed value."""
    name, scoring = outcome.pairs[0][0].metric, scored.protocol.scoring
    convention = scored.scorer.convention(name)
    now = vars(convention) | {"rounding": scoring.rounding}
    keys = [*metric_of(scored.protocol, name).conventions, "rounding"]
    singles = [
        (key, value) for key in keys for value in ALTERNATIVES.get(key, []) if value != now[key]
    ]
    enough: set[tuple[str, Any]] = set()
    for changes in chain(combinations(singles, 1), combinations(singles, 2)):
        changed = dict(changes)
        if len(changed) < len(changes) or enough & set(changes):
            continue
        rounding = changed.pop("rounding", scoring.rounding)
        if _gives(scored, outcome, outcome.pairs, replace(convention, **changed), rounding):
            enough.update(changes if len(changes) == 1 else ())
            home = {
                key: f"variants.{name}."
                if name in scoring.variants and key != "rounding"
                else SECTIONS.get(key, "")
                for key, _ in changes
            }
            yield " with ".join(
                f"scoring.{home[key]}{key}: {str(value).lower()}" for key, value in changes
            )


def _mix_ups(scored: Scored, outcome: Outcome) -> Iterator[str]:
    """Other numbers of this study that the printed one may have been copied from."""
    printed, protocol = outcome.stated.claim.parsed, scored.protocol
    assert printed
    first = printed.numbers[0]
    if not first.unit and outcome.values[0] is not None and first.fits(outcome.values[0] * 100):
        yield "a percentage: write it with %"
    if len(outcome.pairs) > 1:
        return
    target, minus = outcome.pairs[0]
    if minus:
        if _gives(scored, outcome, [(minus, target)], None, protocol.scoring.rounding):
            yield "the difference the other way round"
        return
    if target.weight is not None or not target.condition.model:
        return
    labels = set(target.labels)
    conditions = [
        each
        for each in protocol.conditions
        if labels <= set(protocol.datasets[each.dataset].labels)
    ]
    others = [
        replace(target, condition=each, scope=scope)
        for each in conditions
        for scope in get_args(Scope)
    ]
    if not labels and printed.form == "number":
        others += [replace(target, metric=name) for name in scored_metrics(protocol)]
    named = set()
    for other in others:
        key = (other.condition, other.metric)
        if (
            other != target
            and key not in named
            and _gives(scored, outcome, [(other, None)], None, protocol.scoring.rounding)
        ):
            named.add(key)
            yield f"another number: {other}"
