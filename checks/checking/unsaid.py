"""Whether a number that differs is wrong, or only rests on something that the paper leaves unsaid.

A table's numbers are judged together: those that hold show how the others were worked out.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from studylock.checks.checking.numbers import Verdict
from studylock.checks.claims.alternatives import Alternative, Trial, alternatives
from studylock.checks.claims.outcome import Outcome, Values
from studylock.checks.manuscripts.wording import counts_of_runs
from studylock.checks.scored import Scored
from studylock.specs.printed import FORMS

MEAN = re.compile(r"(?i)\b(?:mean|averaged?|avg)\b")
DEVIATION = re.compile(r"(?i)\b(?:std|stdev|s\.?d|deviations?)\b")
PICKED = re.compile(r"(?i)\bmedian\b|\b(?:best|worst|max\w*)\s+(?:of|over|across|run|seed)\b")
IN_PLAIN_WORDS = {
    "scoring.macro_f1.classes: weighted": "the labels were weighted by their support",
    "scoring.rounding: truncate": "it was cut off, and not rounded",
    "spread: se": "the ± is a standard error",
    "spread: population_sd": "the deviation divides by n, as NumPy's does",
    "among: folds": "it is the mean of the folds' scores",
    "another number:": "it is the",
    ": write it with %, or add `percent: true`": ", with no sign of that",
}
MOST_EXPLAINED = 30  # looking for a cause takes a while


class Judged(NamedTuple):
    outcome: Outcome
    verdict: Verdict
    reason: str | None = None


class _Candidate:
    """A number that has a value, with the unsaid ways to work it out that give what is printed."""

    def __init__(self, scored: Scored, outcome: Outcome, context: str) -> None:
        self.outcome, self.claim, self._context = outcome, outcome.stated.claim, context
        assert self.claim.parsed
        self.printed, self.holds = self.claim.parsed, outcome.verdict == "reproduced"
        self.runs = scored.protocol.runs(outcome.pairs[0].target.condition)
        self.estimate = outcome
        """Of its first number alone."""
        if self.printed.form in ("interval", "spread"):
            [first, *others] = re.finditer(FORMS["number"], str(self.claim.printed), re.IGNORECASE)
            unit = "%" if "%" in others[-1][0] and "%" not in first[0] else ""
            alone = self.claim.model_copy(update={"spread": None}).printing(first[0] + unit)
            self.estimate = scored.judge.outcome(replace(outcome.stated, claim=alone))
        # No paper says enough of an interval to work it out again.
        self.trial = Trial(scored, self.estimate if self.printed.form == "interval" else outcome)
        self.spread = self.claim.spread or ("sd" if DEVIATION.search(context) else None)
        self.is_a_mean = bool(MEAN.search(context)) or self.printed.form == "spread"
        self.ways = list(self._ways()) if self.claim.metric and not self.holds else []

    def _ways(self) -> Iterator[Alternative]:
        trial = self.trial
        runs = () if self.is_a_mean else trial.runs()
        for way in chain(runs, trial.conventions(), trial.parts(), trial.selections()):
            if not any(self._contradicts(*change) for change in (*way.keys, *way.conventions)):
                yield way

    def _contradicts(self, key: str, value: object) -> bool:
        """Whether the paper says otherwise."""
        if key == "spread":
            return bool(self.spread) and not str(value).endswith(str(self.spread))
        if key in ("classes", "metric"):
            return value not in ("all", "present", "truth", self.claim.metric)
        return key in ("among", "k") and bool(getattr(self.claim, key))

    def values(self, way: Alternative) -> Values | None:
        return self.trial.values(way) if self.claim.metric else None

    def rules_out(self, way: Alternative) -> bool:
        return self.holds and bool(self.values(way)) and not self.trial.gives(way)

    def lies_among_runs(self) -> bool:
        each = (self.values(Alternative("", (("run", run),))) for run in self.runs)
        scores = [values[0] for values in each if values and values[0] is not None]
        low, high = self.printed.numbers[0].bounds("nearest")
        return bool(scores) and min(scores) <= high and low <= max(scores)


class Group:
    """The numbers of one table, or one number in prose."""

    def __init__(
        self, scored: Scored, outcomes: list[Outcome], context: str, document: str
    ) -> None:
        """`context` is the caption, or the paragraph."""
        self._scored, self._outcomes, self._context = scored, outcomes, context
        self._counts_of_runs = [*(counts_of_runs(context) or counts_of_runs(document)).values()]
        valued = (outcome for outcome in outcomes if outcome.verdict in ("reproduced", "differs"))
        self._candidates = {id(outcome): _Candidate(scored, outcome, context) for outcome in valued}
        self._holding = sum(candidate.holds for candidate in self._candidates.values())
        mends = Counter(way for candidate in self._candidates.values() for way in candidate.ways)
        self._open = {way: count for way, count in mends.most_common() if self._is_open(way, count)}
        enough = max(2, len(outcomes) / 2)
        self._usual = next((way for way, count in self._open.items() if count >= enough), None)
        """The way in which most of the table seems to be worked out, if not as it was tied."""
        self._wrong_so_far = 0

    def verdicts(self) -> Iterator[Judged]:
        for outcome in self._outcomes:
            if not (candidate := self._candidates.get(id(outcome))):
                yield Judged(outcome, "not_checked", _why_no_value(outcome))
            elif reason := self._doubt(candidate):
                yield Judged(outcome, "not_checked", reason)
            else:
                yield Judged(outcome, "right") if candidate.holds else self._wrong(candidate)

    def _is_open(self, way: Alternative, mends: int) -> bool:
        """Whether the numbers that hold leave room for it."""
        breaks = sum(candidate.rules_out(way) for candidate in self._candidates.values())
        if "rounding" in dict(way.conventions):  # or any last digit that is too low would pass
            return mends > 1 and not breaks
        return mends > 1 or breaks <= sum(bool(one.ways) for one in self._candidates.values())

    def _doubt(self, candidate: _Candidate) -> str | None:
        picked = PICKED.search(self._context)
        is_of_several = candidate.claim.among or (candidate.runs and not candidate.claim.run)
        if picked and is_of_several and not MEAN.search(self._context):
            return f"the paper says {picked[0]!r}, and only the mean is worked out"
        if not candidate.holds:
            return self._excuse(candidate)
        if self._usual and candidate.rules_out(self._usual):
            return f"it holds, and most of its table needs this: {_plainly(self._usual.words)}"
        return None

    def _excuse(self, candidate: _Candidate) -> str | None:
        """What the paper leaves unsaid, that a number which differs may rest on."""
        if candidate.claim.n not in (None, candidate.outcome.score.n):
            return None
        estimate, *bounds = (number.shown for number in candidate.printed.numbers)
        if candidate.printed.form == "interval" and not bounds[0] <= estimate <= bounds[1]:
            return None
        if candidate.claim.bound:
            return "the paper does not say how it made its interval"
        ways = [way for way in self._open if way in candidate.ways]
        if candidate.estimate.verdict == "reproduced":
            if candidate.printed.form == "interval":
                return "the estimate is right, and the paper does not say how it made its interval"
            if not (ways or candidate.spread):
                return "the estimate is right, and the paper does not say what its ± is"
        if ways and "run" in dict(ways[0].keys):
            return "the paper does not say which run it is of, and one run alone gives it"
        if words := ways[0].words if ways else next(candidate.trial.other_means(), None):
            return f"the paper does not say how it was worked out. This fits: {_plainly(words)}"
        runs, said = len(candidate.runs) or 1, self._counts_of_runs
        is_unsettled = 2 * self._holding < len(self._outcomes)
        if is_unsettled and said and runs not in said:
            return f"the paper speaks of {said[0]} runs, and the files have {runs}"
        if is_unsettled and not candidate.is_a_mean and candidate.lies_among_runs():
            return "it lies among its runs' scores, and the paper does not say how it sums them up"
        return None

    def _wrong(self, candidate: _Candidate) -> Judged:
        outcome, printed = candidate.outcome, candidate.printed
        if self._usual and (values := candidate.values(self._usual)):
            shown = printed.like(values) if values[1:] else printed.numbers[0].like(values[0])
            reason = f"worked out like the rest of its table: {_plainly(self._usual.words)}"
            return Judged(replace(outcome, recomputed=shown), "wrong", reason)
        self._wrong_so_far += 1
        if self._wrong_so_far > MOST_EXPLAINED or not candidate.claim.metric:
            return Judged(outcome, "wrong", outcome.detail)
        if causes := alternatives(self._scored, outcome)[:2]:
            return Judged(outcome, "wrong", f"likely cause: {'; or '.join(map(_plainly, causes))}")
        unexplained = "no usual slip gives it, so it may be from other predictions"
        return Judged(outcome, "wrong", outcome.detail or unexplained)


def _plainly(cause: str) -> str:
    """`explain` words a cause as the keys that would follow it, which a newcomer has not met."""
    for keys, words in IN_PLAIN_WORDS.items():
        cause = cause.replace(keys, words)
    return cause


def _why_no_value(outcome: Outcome) -> str | None:
    if outcome.artifacts > 1:
        return f"it does not say which model or dataset it is of: {outcome.unmapped}"
    if outcome.unmapped and outcome.unmapped.startswith("a spread is over several runs"):
        return "the files have one run, and the paper does not say what its ± goes over"
    return outcome.unmapped or outcome.detail
