"""Recomputing a claim, and giving it a verdict."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import Literal

from studylock.pipeline.claims.queries import query_values, rows_sql, shown
from studylock.pipeline.plan import Plan
from studylock.pipeline.scoring.metrics import Metric
from studylock.pipeline.scoring.scorer import Score, Scorer
from studylock.pipeline.scoring.status import Statuses, basis, weakest
from studylock.pipeline.scoring.targets import NoSuchNumber, Target, counterpart, metric_of, resolve
from studylock.pipeline.workspace import Workspace
from studylock.specs.analyses import AnalysisStatus
from studylock.specs.claim_files import Stated
from studylock.specs.claims import Claim
from studylock.specs.errors import InputError, some
from studylock.specs.lock import Lock
from studylock.specs.printed import Printed, Rounding, settled
from studylock.specs.protocol import Protocol
from studylock.specs.registry import built_in
from studylock.specs.scoring import Convention
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.ids import Ids

Verdict = Literal["reproduced", "within_interval", "differs", "not_comparable", "no_evidence"]
Pair = tuple[Target, Target | None]
Values = list[float | None]
LEAST_GAP = 1e-12  # anything less is a tie, but for its last bits


@dataclass
class Outcome:
    stated: Stated
    pairs: list[Pair] = field(default_factory=list)
    """Each target, with the one that is subtracted from it or compared with it."""
    named: list[Pair] = field(default_factory=list)
    """The same, with no hidden id."""
    unmapped: str | None = None
    artifacts: int = 1
    """How many things the claim could be about: numbers, a query, or a named quantity."""
    deviations: int = 0
    """For a published claim, how many of its numbers rest on other terms than its source's did."""
    values: Values = field(default_factory=list)
    """One for each printed number, or each gap of a comparison."""
    score: Score = field(default_factory=Score)
    recomputed: str | None = None
    verdict: Verdict | None = "no_evidence"
    """None in a rehearsal."""
    status: AnalysisStatus | None = None
    detail: str | None = None
    sql: str | None = None

    @property
    def printed(self) -> str:
        claim = self.stated.claim
        return claim.printed or f"always {'below' if claim.below else 'above'}"

    @property
    def evidence(self) -> str:
        claim = self.stated.claim
        joint = "minus" if claim.printed else "against"
        named = some((f"{a} {joint} {b}" if b else a for a, b in self.named), 3)
        return (
            f"the {claim.across} of {named}"
            if claim.across
            else named or claim.sql or claim.quantity or ""
        )

    @property
    def mismatch(self) -> str:
        return (
            f"{self.recomputed or 'no value'} "
            f"({'; '.join(filter(None, [self.verdict, self.detail]))})"
        )

    def row(self) -> Row:
        return {
            "id": self.stated.claim.id,
            "printed": self.printed,
            "recomputed": self.recomputed,
            "verdict": self.verdict,
            **vars(self.score),
            "published": self.stated.published,
            "blocking": self.stated.blocking,
            "status": self.status,
            "evidence": self.evidence,
            "detail": self.unmapped or self.detail,
        }


class Judge:
    def __init__(
        self,
        workspace: Workspace,
        warehouse: Warehouse,
        scorer: Scorer,
        statuses: Statuses,
        ids: Ids,
    ) -> None:
        self._ids = ids
        self._warehouse, self._scorer, self._statuses = warehouse, scorer, statuses
        self._protocol, self._rehearsal = workspace.protocol, workspace.folder.rehearsal
        self.reference = workspace.base or self._protocol
        """The protocol that published numbers came from."""
        frozen = [version.protocol for version in workspace.lock.versions]
        self._origins = [each for each in (workspace.base, *frozen) if each]
        self._ours, self._theirs = (
            Plan(each, Lock(entries=[])) for each in (self._protocol, self.reference)
        )

    def outcome(self, stated: Stated) -> Outcome:
        outcome, claim = Outcome(stated), stated.claim
        if claim.sql:
            self._query(outcome)
        elif claim.metric:
            try:
                outcome.pairs = self._pairs(stated)
                ids = self._ids
                outcome.named = [(shown(ids, a), b and shown(ids, b)) for a, b in outcome.pairs]
            except NoSuchNumber as error:
                outcome.unmapped, outcome.artifacts = str(error), error.fits
            else:
                self._recompute(outcome)
        if self._rehearsal:
            outcome.verdict, outcome.detail = None, "simulated"
        return outcome

    def values(
        self, claim: Claim, pairs: list[Pair], convention: Convention | None = None
    ) -> tuple[Values, Score]:
        """What the evidence gives for each printed number."""
        printed = claim.parsed
        assert printed
        scores = [
            self._scorer.score(a, b, printed.form == "interval", convention) for a, b in pairs
        ]
        estimates = [each.estimate for each in scores if each.estimate is not None]
        size, missing = sum(each.n for each in scores), sum(each.missing for each in scores)
        if len(estimates) < len(scores):
            return [None] * len(printed.numbers), Score(missing=missing)
        if printed.form == "range":
            return [min(estimates), max(estimates)], Score(n=size, missing=missing)
        if claim.across:
            combine = {"sum": sum, "mean": fmean, "min": min, "max": max}[claim.across]
            scores = [Score(combine(estimates), n=size, missing=missing)]  # type: ignore[operator]
        [score] = scores
        if printed.form == "ratio":
            share = metric_of(self._protocol, pairs[0][0].metric).form == "share"
            return [(score.estimate or 0) * (score.n if share else 1), score.n], score
        return [score.estimate, score.low, score.high][: len(printed.numbers)], score

    def bounds(self, outcome: Outcome, rounding: Rounding) -> list[tuple[float, float]]:
        """The lowest and the highest value that each printed number stands for."""
        printed = outcome.stated.claim.parsed
        assert printed
        rounding = "nearest" if printed.form == "ratio" else rounding
        whole = printed.form != "ratio" and self._is_all_or_nothing(outcome)
        return [
            (float(each.value) - LEAST_GAP, float(each.value) + LEAST_GAP)
            if each.step >= 1 and (whole or not each.value)
            else each.bounds(rounding)
            for each in printed.numbers
        ]

    def spans(self, outcome: Outcome) -> list[tuple[float, float | None, float]]:
        """Each value between the lowest and the highest that its claim allows."""
        claim = outcome.stated.claim
        known = outcome.values if outcome.recomputed or not claim.printed else []
        if claim.parsed:
            bounds = self.bounds(outcome, self._protocol.scoring.rounding)
        else:
            bounds = [(-inf, -LEAST_GAP) if claim.below else (LEAST_GAP, inf)] * (len(known) or 1)
        values = known or [None] * len(bounds)
        return [
            (low, None if value is None else settled(value), high)
            for (low, high), value in zip(bounds, values, strict=True)
        ]

    def _is_all_or_nothing(self, outcome: Outcome) -> bool:
        """Whether the metric lies between 0 and 1, where a whole number is no rounding of it."""
        claim = outcome.stated.claim
        if not (claim.metric and outcome.recomputed) or claim.across == "sum":
            return False
        return metric_of(self._protocol, claim.metric).limits in ((0, 1), (-1, 1))

    def _fit(self, outcome: Outcome) -> list[bool]:
        return [v is not None and low <= v <= high for low, v, high in self.spans(outcome)]

    def _pairs(self, stated: Stated) -> list[Pair]:
        """A published total or range is over what its source had, whatever was dropped since."""
        for protocol in self._origins if stated.published else ():
            with suppress(NoSuchNumber, InputError):
                return map_claim(protocol, stated.claim)
        return map_claim(self._protocol, stated.claim)

    def _query(self, outcome: Outcome) -> None:
        claim = outcome.stated.claim
        assert claim.sql and claim.parsed
        try:
            outcome.values = query_values(self._warehouse, self._protocol, claim.sql, claim.parsed)
        except NoSuchNumber as error:
            outcome.detail, outcome.sql = str(error), claim.sql
            return
        except InputError as error:
            raise InputError(f"{outcome.stated.place}: {claim.id}: {error}") from None
        outcome.sql, outcome.score = claim.sql, Score(outcome.values[0])
        outcome.status = "post_hoc" if self._statuses.amended else "diagnostic"
        self._decide(outcome)

    def _recompute(self, outcome: Outcome) -> None:
        claim = outcome.stated.claim
        targets = [each for pair in outcome.pairs for each in pair if each]
        bases = [basis(self._ours, each) for each in targets]
        if None in bases:
            outcome.detail = (
                f"this study does not have {targets[bases.index(None)].condition}".rstrip("/")
            )
            return
        outcome.status = weakest([self._statuses.of(*pair) for pair in outcome.pairs])
        outcome.sql = rows_sql(self._protocol, self._ids, targets)
        if claim.printed:
            outcome.values, outcome.score = self.values(claim, outcome.pairs)
            self._decide(outcome)
        else:
            self._compare(outcome)
        theirs = (basis(self._theirs, each) for each in targets)
        touched = sum(b not in (None, a) for a, b in zip(bases, theirs, strict=True))
        outcome.deviations = touched if outcome.stated.published else 0
        if outcome.deviations and outcome.verdict != "no_evidence":
            outcome.verdict, outcome.detail = (
                "not_comparable",
                "a listed deviation changes what it rests on",
            )

    def _decide(self, outcome: Outcome) -> None:
        claim, printed = outcome.stated.claim, outcome.stated.claim.parsed
        assert printed
        if (missing := outcome.score.missing) and (outcome.values[0] is None or claim.n is None):
            hint = "; give `n` to claim it of the others" * (outcome.values[0] is not None)
            outcome.detail = f"{missing:,} of its decisions have no value{hint}"
            return
        if outcome.values[0] is None:
            outcome.detail = "it is undefined, or there are no decisions to work it out from"
            return
        outcome.recomputed = printed.like(outcome.values)
        fits = all(self._fit(outcome))
        if problem := outcome.score.interval_problem:
            outcome.detail = f"its interval {problem}"
        if fits and claim.n not in (None, outcome.score.n):
            outcome.verdict, outcome.detail = (
                "differs",
                f"n is {outcome.score.n:,}, not {claim.n:,}",
            )
        elif fits:
            outcome.verdict = "reproduced"
        else:
            outcome.verdict = (
                "within_interval" if outcome.stated.published and self._near(outcome) else "differs"
            )

    def _near(self, outcome: Outcome) -> bool:
        """Ours lies in the published interval or, where none is printed, theirs lies in ours."""
        printed, ours = outcome.stated.claim.parsed, outcome.values[0]
        assert printed and ours is not None
        theirs = [float(number.value) for number in printed.numbers]
        if printed.form == "interval":
            return theirs[1] <= ours <= theirs[2]
        if printed.form != "number" or len(outcome.pairs) != 1:
            return False
        outcome.score = score = self._scorer.score(*outcome.pairs[0])
        return (
            score.low is not None
            and score.high is not None
            and score.low <= theirs[0] <= score.high
        )

    def _compare(self, outcome: Outcome) -> None:
        sides = [
            [self._scorer.score(each, interval=False).estimate for each in pair if each]
            for pair in outcome.pairs
        ]
        gaps = [a - b for a, b in sides if a is not None and b is not None]
        if len(gaps) == len(sides):
            outcome.values = [round(gap, 12) for gap in gaps]
            fit = zip(outcome.named, self._fit(outcome), strict=True)
            against = [str(a) for (a, _), fits in fit if not fits]
            outcome.recomputed = f"holds in {len(gaps) - len(against)} of {len(gaps)}"
            outcome.verdict = "differs" if against else "reproduced"
            outcome.detail = f"not for {some(against)}" if against else None


def map_claim(protocol: Protocol, claim: Claim) -> list[Pair]:
    targets, other = resolve(protocol, claim), claim.minus or claim.below or claim.above
    form = claim.parsed.form if claim.parsed else "range"
    if len(targets) > 1 and not claim.across and form != "range":
        raise NoSuchNumber(f"it fits {some(each.condition for each in targets)}", len(targets))
    kind = metric_of(protocol, targets[0].metric)
    if kind.takes == "pair" and not claim.minus:
        raise NoSuchNumber(f"{claim.metric} needs `minus`")
    ours = protocol.scoring.convention(targets[0].metric).metric in built_in("metrics")
    if ours and claim.parsed and (unit := _stray_unit(claim.parsed, str(claim.printed), kind)):
        raise NoSuchNumber(f"{claim.metric} is not measured in {unit}")
    pooled = protocol.scoring.convention(targets[0].metric).pooling == "pooled"
    counts = kind.form == "count" and claim.across in (None, "sum")
    if form == "ratio" and not (counts or (kind.form == "share" and pooled and not claim.across)):
        raise NoSuchNumber(f"{claim.metric} is not a count out of n")
    if form == "interval" and (kind.takes != "counts" or claim.across):
        raise NoSuchNumber(f"{claim.metric} has no interval here")
    return [(target, counterpart(protocol, target, other) if other else None) for target in targets]


def _stray_unit(printed: Printed, text: str, kind: Metric) -> str | None:
    unit = "USD" if re.search(r"USD|\$", text, re.IGNORECASE) else printed.numbers[0].unit
    own = {"latency_s": ("s", "ms"), "cost_usd": ("USD",)}.get(kind.needs, ("%", "points"))
    return None if not unit or (unit in own and kind.form != "count") else unit
