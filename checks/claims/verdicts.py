"""Recomputing a claim, and giving it a verdict."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from math import inf

from studylock.checks.claims.deviations import Deviations
from studylock.checks.claims.mapping import (
    combine,
    is_in_points,
    map_claim,
    mapped_or_nothing,
    scores_of,
    values_of,
)
from studylock.checks.claims.outcome import Outcome, Values
from studylock.checks.claims.queries import query_values, shown
from studylock.pipeline.scores.pairs import Pair, has_interval
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.scorer import OTHER_FOLDS
from studylock.pipeline.scores.status import basis, weakest
from studylock.pipeline.scores.targets import NoSuchNumber, metric_of
from studylock.pipeline.scores.tracing.tracer import Tracer
from studylock.pipeline.scores.tracing.values import from_rows
from studylock.pipeline.stats.score import Score
from studylock.pipeline.study.plan import Plan
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.claim_files import ClaimSet, Stated
from studylock.specs.claims import Claim
from studylock.specs.errors import InputError, some
from studylock.specs.lock import Lock
from studylock.specs.printed import Rounding, settled
from studylock.warehouse.database import Warehouse
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import matching

LEAST_GAP = 1e-12  # a smaller gap is floating-point noise
NO_DECISIONS = "there are no decisions to work it out from"
Parts = list[tuple[Claim, list[Pair]]]
"""A claim, or each claim that it is the mean of, with its numbers."""


class Judge:
    def __init__(
        self,
        workspace: Workspace,
        warehouse: Warehouse,
        results: Results,
        ids: Ids,
        claims: ClaimSet,
    ) -> None:
        self._ids, self._claims, self._tracer = ids, claims, Tracer(workspace.protocol, ids)
        self._deviations = Deviations(workspace)
        self._warehouse, self._scorer, self._statuses = warehouse, results.scorer, results.statuses
        self._protocol, self._rehearsal = workspace.protocol, workspace.folder.rehearsal
        self.reference = workspace.base or self._protocol
        """The protocol that published numbers came from."""
        frozen = [version.protocol for version in workspace.lock.versions]
        self._origins = [workspace.base, *frozen] if workspace.base else frozen
        self._plan = Plan(self._protocol, Lock(entries=[]))
        self._reference_plan = Plan(self.reference, Lock(entries=[]))

    def outcome(self, stated: Stated) -> Outcome:
        outcome, claim = Outcome(stated), stated.claim
        if claim.digits is not None and not claim.printed:
            return self._exported(stated)
        if claim.sql:
            self._query(outcome)
        elif claim.metric or claim.mean_of:
            averaged = [self._claims.by_id[name] for name in claim.mean_of or ()]
            try:
                parts = [(part.claim, self._pairs(part)) for part in averaged or [stated]]
            except NoSuchNumber as error:
                outcome.unmapped, outcome.artifacts = str(error), error.fits
            else:
                first = parts[0][1][0]
                if is_in_points(self._protocol, first):
                    outcome.stated = replace(stated, claim=claim.in_points())
                self._recompute(outcome, parts)
        else:
            outcome.detail = "no metric gives this quantity"
        if self._rehearsal:
            outcome.verdict, outcome.detail = None, "simulated"
        return outcome

    def _exported(self, stated: Stated) -> Outcome:
        """A claim with only `digits` is judged as if it printed what the evidence gives."""

        def printing(text: str) -> Outcome:
            return self.outcome(replace(stated, claim=stated.claim.printing(text)))

        outcome = printing(f"{0:.{stated.claim.digits}f}")
        parsed, value = outcome.stated.claim.parsed, next(iter(outcome.values), None)
        if parsed and value is not None:
            [number] = parsed.numbers
            rounded = number.rounded(value, self._protocol.scoring.rounding)
            if not rounded and any(pair.test for pair in outcome.pairs):  # a p-value is never 0
                outcome = printing(f"< {number.step.scaleb(-number.scale):f}")
            else:
                outcome = printing(f"{rounded:z,f}")
        if outcome.verdict == "reproduced":
            outcome.verdict = "exported"
        return outcome

    def bounds(self, outcome: Outcome, rounding: Rounding) -> list[tuple[float, float]]:
        """The lowest and the highest value that each printed number stands for."""
        printed, score = outcome.stated.claim.parsed, outcome.score
        assert printed
        if printed.form == "bound":
            return printed.bounds(rounding)
        rounding = "nearest" if printed.form == "ratio" else rounding
        whole = printed.form != "ratio" and self._is_all_or_nothing(outcome)
        bounds = [
            (float(number.value) - LEAST_GAP, float(number.value) + LEAST_GAP)
            if number.step >= 1 and (whole or not number.value)
            else number.bounds(rounding)
            for number in printed.numbers
        ]
        if score.leeway and score.low is not None and score.high is not None:
            # Our end of an interval may lie as far from theirs as theirs could from ours.
            ends = {"low": (score.low, *score.leeway[0]), "high": (score.high, *score.leeway[1])}
            alone = outcome.stated.claim.bound
            for position, end in [(0, alone)] if alone else enumerate(ends, 1):
                (low, high), (ours, least, most) = bounds[position], ends[end]
                bounds[position] = low - (most - ours), high + (ours - least)
        return bounds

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
        if not (outcome.pairs and outcome.recomputed) or claim.across == "sum" or claim.over:
            return False
        kinds = (metric_of(self._protocol, pair.target) for pair in outcome.pairs)
        return all(kind.limits[1] == 1 for kind in kinds)

    def _fits(self, outcome: Outcome) -> list[bool]:
        spans = self.spans(outcome)
        return [value is not None and low <= value <= high for low, value, high in spans]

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
            outcome.detail = str(error)
            return
        except InputError as error:
            raise InputError(f"{outcome.stated.place}: {claim.id}: {error}") from None
        outcome.query, outcome.score = claim.sql, Score(outcome.values[0])
        sliced = re.search(r"(?i)\b(attributes?|slice_scores)\b", claim.sql)
        outcome.status = "post_hoc" if self._statuses.amended or sliced else "diagnostic"
        self._decide(outcome)

    def _recompute(self, outcome: Outcome, parts: Parts) -> None:
        claim = outcome.stated.claim
        self._set_pairs(outcome, parts)
        targets = outcome.targets
        bases = [basis(self._plan, target) for target in targets]
        if None in bases:
            absent = targets[bases.index(None)]
            name = str(absent if absent.run or absent.where else absent.condition).rstrip("/")
            outcome.detail = f"this study does not have {name}{self._deviations.mention([absent])}"
            return
        try:
            settle = self._scorer.samples.slices.each_slice
            parts = [(part, list(chain(*map(settle, pairs)))) for part, pairs in parts]
        except NoSuchNumber as error:
            outcome.detail = str(error)
            return
        self._set_pairs(outcome, parts)
        outcome.status = weakest([self._statuses.of(pair) for pair in outcome.pairs])
        for part, _ in parts:
            is_group = part.across or (part.parsed and part.parsed.form == "range")
            if is_group and self._statuses.regrouped(partial(mapped_or_nothing, claim=part)):
                outcome.status = "post_hoc"
                break
        outcome.plan_after_log = self._statuses.plan_after_log(outcome.pairs)
        outcome.rows = self._tracer.rows(outcome.pairs)
        if not claim.printed:
            self._compare(outcome)
        else:
            if claim.mean_of:
                scores = [
                    combine([self._scorer.score(pair, False) for pair in pairs], part.across)
                    for part, pairs in parts
                ]
            else:
                scores = scores_of(self._scorer, claim, outcome.pairs)
            outcome.values, outcome.score = values_of(self._protocol, claim, scores)
            self._decide(outcome)
        outcome.query = self._value_query(outcome)
        if outcome.stated.published:
            outcome.deviations = sum(
                basis(self._reference_plan, target) not in (None, ours)
                for target, ours in zip(targets, bases, strict=True)
            )
        if outcome.deviations and outcome.verdict != "no_evidence":
            outcome.verdict = "not_comparable"
            mention = self._deviations.mention(targets)
            outcome.detail = f"a deviation changes what it rests on{mention}"

    def _value_query(self, outcome: Outcome) -> str:
        claim, pairs = outcome.stated.claim, outcome.pairs
        # A spread, or the count of a share, is not the estimate.
        plain = outcome.is_one_value and outcome.values[0] == outcome.score.estimate
        direct = from_rows(self._tracer, pairs[0]) if plain and len(pairs) == 1 else None
        column = "value" if outcome.is_one_value else "recomputed"
        return direct or f"SELECT {column} FROM claims WHERE {matching(id=claim.id)}"

    def _set_pairs(self, outcome: Outcome, parts: Parts) -> None:
        outcome.pairs = [pair for _, pairs in parts for pair in pairs]
        outcome.named = [shown(self._ids, pair) for pair in outcome.pairs]

    def _decide(self, outcome: Outcome) -> None:
        claim, printed = outcome.stated.claim, outcome.stated.claim.parsed
        assert printed
        if outcome.score.missing and (outcome.values[0] is None or claim.n is None):
            outcome.detail = self._left_out(outcome)
            if outcome.values[0] is not None:
                outcome.detail += f"; give `n: {outcome.score.n}` to claim it of the others"
            return
        if outcome.values[0] is None:
            outcome.detail = outcome.score.why_undefined or NO_DECISIONS
            if outcome.score.estimate is not None:
                problem = outcome.score.interval_problem
                outcome.detail = f"its interval {problem}" if claim.bound else _no_spread(outcome)
            return
        outcome.recomputed = printed.like(outcome.values)
        fits = all(self._fits(outcome))
        as_printed: Values = [float(number.value) for number in printed.numbers]
        if not fits and outcome.recomputed == printed.like(as_printed):
            outcome.recomputed = printed.like(outcome.values, extra=3)  # so that the gap shows
        if problem := outcome.score.interval_problem:
            outcome.detail = f"its interval {problem}"
        if printed.form == "spread" and outcome.values[1] is None:
            outcome.detail = outcome.detail or _no_spread(outcome)
        if fits and claim.n not in (None, outcome.score.n):
            outcome.verdict = "differs"
            outcome.detail = f"n is {outcome.score.n:,}, not {claim.n:,}"
        elif fits:
            outcome.verdict = "consistent" if outcome.score.leeway else "reproduced"
        elif outcome.stated.published and self._near(outcome):
            outcome.verdict = "within_interval"
        else:
            outcome.verdict = "differs"
            intervals = [has_interval(self._protocol, pair) for pair in outcome.pairs]
            if outcome.stated.published and intervals and not any(intervals):
                outcome.detail = "it has no interval, so even a small gap counts"
            first = printed.numbers[0]
            is_bare = not (first.unit or claim.percent)
            if is_bare and first.like(100 * outcome.values[0]) == first.like(as_printed[0]):
                outcome.detail = "if it is a percentage, add `percent: true`"

    def _left_out(self, outcome: Outcome) -> str:
        missing, protocol = outcome.score.missing, self._protocol
        if all(metric_of(protocol, pair.target).needs.lacks for pair in outcome.pairs):
            return f"{missing:,} of its decisions have no value"
        return (
            f"{missing:,} of its decisions have no valid probabilities, which is more than the "
            "model's `max_invalid_share` allows"
        )

    def _near(self, outcome: Outcome) -> bool:
        """Ours lies in the published interval or, where none is printed, theirs lies in ours."""
        printed, ours = outcome.stated.claim.parsed, outcome.values[0]
        assert printed and ours is not None
        theirs = [float(number.value) for number in printed.numbers]
        if printed.form == "interval":
            return theirs[1] <= ours <= theirs[2]
        is_estimate = printed.form == "number" and not outcome.stated.claim.in_place_of_estimate
        if not is_estimate or len(outcome.pairs) != 1:
            return False
        outcome.score = self._scorer.score(outcome.pairs[0])
        low, high = outcome.score.low, outcome.score.high
        return low is not None and high is not None and low <= theirs[0] <= high

    def _compare(self, outcome: Outcome) -> None:
        if any(pair.target.fold and self._scorer.has_other_folds(pair) for pair in outcome.pairs):
            outcome.detail = OTHER_FOLDS
            return
        scores = [
            [self._scorer.score(side, False) for side in pair.sides] for pair in outcome.pairs
        ]
        if missing := sum(score.missing for both in scores for score in both):
            outcome.score = Score(missing=missing)
            outcome.detail = self._left_out(outcome)
            return
        sides = [[score.estimate for score in both] for both in scores]
        gaps = [
            first - second for first, second in sides if first is not None and second is not None
        ]
        if len(gaps) == len(sides):
            outcome.values = [round(gap, 12) for gap in gaps]
            fit = zip(outcome.named, self._fits(outcome), strict=True)
            against = [str(pair.target) for pair, fits in fit if not fits]
            outcome.recomputed = f"holds in {len(gaps) - len(against)} of {len(gaps)}"
            outcome.verdict = "differs" if against else "reproduced"
            outcome.detail = f"not for {some(against)}" if against else None


def _no_spread(outcome: Outcome) -> str:
    among = next((target.among for target in outcome.targets if target.among), None)
    if among:
        unmatched = ", or its sides do not share them" if outcome.pairs[0].other else ""
        return f"it has no spread among {among}{unmatched}"
    return "its runs cannot be matched, so it has no spread"
