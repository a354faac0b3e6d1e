"""Recomputing a claim, and giving it a verdict."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

from studylock.checks.claims.deviations import Deviations
from studylock.checks.claims.mapping import (
    combine,
    map_claim,
    mapped_or_nothing,
    scores_of,
    values_of,
)
from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.queries import query_values, shown
from studylock.pipeline.scores.pairs import Pair, has_interval
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.status import Statuses, basis, weakest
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

LEAST_GAP = 1e-12  # anything less is a tie, but for its last bits


class Judge:
    def __init__(
        self,
        workspace: Workspace,
        warehouse: Warehouse,
        scorer: Scorer,
        statuses: Statuses,
        ids: Ids,
        claims: ClaimSet,
    ) -> None:
        self._ids, self._claims, self._tracer = ids, claims, Tracer(workspace.protocol, ids)
        self._deviations = Deviations(workspace)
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
        if claim.digits is not None and not claim.printed:
            return self._exported(stated)
        if claim.sql:
            self._query(outcome)
        elif claim.metric or claim.mean_of:
            try:
                parts = [(each.claim, self._pairs(each)) for each in self._parts(stated)]
            except NoSuchNumber as error:
                outcome.unmapped, outcome.artifacts = str(error), error.fits
            else:
                self._recompute(outcome, parts)
        else:
            outcome.detail = "no metric gives this quantity"
        if self._rehearsal:
            outcome.verdict, outcome.detail = None, "simulated"
        return outcome

    def _exported(self, stated: Stated) -> Outcome:
        """It is judged as if it printed what the evidence gives."""

        def printing(text: str) -> Outcome:
            return self.outcome(replace(stated, claim=stated.claim.printing(text)))

        outcome = printing(f"{0:.{stated.claim.digits}f}")
        parsed, [value, *_] = outcome.stated.claim.parsed, outcome.values or [None]
        if parsed and value is not None:
            [number] = parsed.numbers
            shown = number.rounded(value, self._protocol.scoring.rounding)
            tiny = not shown and any(each.test for each in outcome.pairs)
            outcome = printing(
                f"< {number.step.scaleb(-number.scale):f}" if tiny else f"{shown:z,f}"
            )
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
        found = [
            (float(each.value) - LEAST_GAP, float(each.value) + LEAST_GAP)
            if each.step >= 1 and (whole or not each.value)
            else each.bounds(rounding)
            for each in printed.numbers
        ]
        if score.leeway and score.low is not None and score.high is not None:
            # Ours may lie as far from theirs as theirs could from ours.
            found[1:] = [
                (low - (most - ours), high + (ours - least))
                for (low, high), (least, most), ours in zip(
                    found[1:], score.leeway, (score.low, score.high), strict=True
                )
            ]
        return found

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
        limits = (metric_of(self._protocol, each.target.metric).limits for each in outcome.pairs)
        return all(each in ((0, 1), (-1, 1)) for each in limits)

    def _parts(self, stated: Stated) -> list[Stated]:
        return [self._claims.by_id[name] for name in stated.claim.mean_of or ()] or [stated]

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
            outcome.detail = str(error)
            return
        except InputError as error:
            raise InputError(f"{outcome.stated.place}: {claim.id}: {error}") from None
        outcome.query, outcome.score = claim.sql, Score(outcome.values[0])
        sliced = re.search(r"(?i)\b(attributes?|slice_scores)\b", claim.sql)
        outcome.status = "post_hoc" if self._statuses.amended or sliced else "diagnostic"
        self._decide(outcome)

    def _recompute(self, outcome: Outcome, parts: list[tuple[Claim, list[Pair]]]) -> None:
        claim = outcome.stated.claim
        self._name(outcome, parts)
        targets = [each for pair in outcome.pairs for each in pair.sides]
        if None in (bases := [basis(self._ours, each) for each in targets]):
            absent = targets[bases.index(None)]
            narrowed = absent.run or absent.where
            outcome.detail = f"this study does not have {absent if narrowed else absent.condition}"
            outcome.detail = outcome.detail.rstrip("/") + self._deviations.behind([absent])
            return
        try:
            slices = self._scorer.samples.slices
            parts = [(c, [one for p in pairs for one in slices.settled(p)]) for c, pairs in parts]
        except NoSuchNumber as error:
            outcome.detail = str(error)
            return
        self._name(outcome, parts)
        outcome.status = weakest([self._statuses.of(pair) for pair in outcome.pairs])
        grouped = (c for c, _ in parts if c.across or (c.parsed and c.parsed.form == "range"))
        if any(self._statuses.regrouped(partial(mapped_or_nothing, claim=c)) for c in grouped):
            outcome.status = "post_hoc"
        outcome.plan_after_log = self._statuses.plan_after_log(outcome.pairs)
        outcome.rows = self._tracer.rows(outcome.pairs)
        if not claim.printed:
            self._compare(outcome)
        else:
            scores = (
                [combine([self._scorer.score(p, False) for p in own], c.across) for c, own in parts]
                if claim.mean_of
                else scores_of(self._scorer, claim, outcome.pairs)
            )
            outcome.values, outcome.score = values_of(self._protocol, claim, scores)
            self._decide(outcome)
        outcome.query = self._value_query(outcome)
        theirs = (basis(self._theirs, each) for each in targets)
        touched = sum(b not in (None, a) for a, b in zip(bases, theirs, strict=True))
        outcome.deviations = touched if outcome.stated.published else 0
        if outcome.deviations and outcome.verdict != "no_evidence":
            outcome.verdict, outcome.detail = (
                "not_comparable",
                "a deviation changes what it rests on" + self._deviations.behind(targets),
            )

    def _value_query(self, outcome: Outcome) -> str:
        claim, pairs = outcome.stated.claim, outcome.pairs
        # A spread, or the count of a share, is not the estimate.
        plain = outcome.is_one_value and outcome.values[0] == outcome.score.estimate
        direct = from_rows(self._tracer, pairs[0]) if plain and len(pairs) == 1 else None
        column = "value" if outcome.is_one_value else "recomputed"
        return direct or f"SELECT {column} FROM claims WHERE {matching(id=claim.id)}"

    def _name(self, outcome: Outcome, parts: list[tuple[Claim, list[Pair]]]) -> None:
        outcome.pairs = [pair for _, pairs in parts for pair in pairs]
        outcome.named = [shown(self._ids, each) for each in outcome.pairs]

    def _decide(self, outcome: Outcome) -> None:
        claim, printed = outcome.stated.claim, outcome.stated.claim.parsed
        assert printed
        if (missing := outcome.score.missing) and (outcome.values[0] is None or claim.n is None):
            outcome.detail = self._left_out(outcome, missing)
            if outcome.values[0] is not None:
                outcome.detail += f"; give `n: {outcome.score.n}` to claim it of the others"
            return
        if outcome.values[0] is None:
            outcome.detail = "it is undefined, or there are no decisions to work it out from"
            if outcome.score.estimate is not None:
                outcome.detail = "its runs cannot be matched, so it has no spread"
            return
        outcome.recomputed = printed.like(outcome.values)
        fits = all(self._fit(outcome))
        if not fits and outcome.recomputed == printed.like(
            [float(n.value) for n in printed.numbers]
        ):
            outcome.recomputed = printed.like(outcome.values, extra=3)  # as for a 0 that is not one
        if problem := outcome.score.interval_problem:
            outcome.detail = f"its interval {problem}"
        if printed.form == "spread" and outcome.values[1] is None:
            outcome.detail = "its runs cannot be matched, so it has no spread"
        if fits and claim.n not in (None, outcome.score.n):
            outcome.verdict, outcome.detail = (
                "differs",
                f"n is {outcome.score.n:,}, not {claim.n:,}",
            )
        elif fits:
            outcome.verdict = "consistent" if outcome.score.leeway else "reproduced"
        else:
            outcome.verdict = (
                "within_interval" if outcome.stated.published and self._near(outcome) else "differs"
            )
            bare = outcome.pairs and not any(has_interval(self._protocol, p) for p in outcome.pairs)
            if outcome.stated.published and outcome.verdict == "differs" and bare:
                outcome.detail = "it has no interval, so even a small gap counts"

    def _left_out(self, outcome: Outcome, missing: int) -> str:
        if all(metric_of(self._protocol, p.target.metric).needs.amount for p in outcome.pairs):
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
        if printed.form != "number" or len(outcome.pairs) != 1 or outcome.stated.claim.spread:
            return False
        outcome.score = score = self._scorer.score(outcome.pairs[0])
        return (
            score.low is not None
            and score.high is not None
            and score.low <= theirs[0] <= score.high
        )

    def _compare(self, outcome: Outcome) -> None:
        scores = [[self._scorer.score(t, interval=False) for t in p.sides] for p in outcome.pairs]
        if missing := sum(score.missing for both in scores for score in both):
            outcome.score, outcome.detail = Score(missing=missing), self._left_out(outcome, missing)
            return
        sides = [[score.estimate for score in both] for both in scores]
        gaps = [a - b for a, b in sides if a is not None and b is not None]
        if len(gaps) == len(sides):
            outcome.values = [round(gap, 12) for gap in gaps]
            fit = zip(outcome.named, self._fit(outcome), strict=True)
            against = [str(pair.target) for pair, fits in fit if not fits]
            outcome.recomputed = f"holds in {len(gaps) - len(against)} of {len(gaps)}"
            outcome.verdict = "differs" if against else "reproduced"
            outcome.detail = f"not for {some(against)}" if against else None
