"""Whether a number that differs is wrong, or only rests on something that the paper leaves unsaid.

A table's numbers are judged together: those that hold show how the others were worked out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from studylock.checks.checking.numbers import Verdict
from studylock.checks.claims.alternatives import Alternative, Trial, alternatives
from studylock.checks.claims.outcome import Outcome
from studylock.checks.scored import Scored
from studylock.specs.printed import FORMS, WORDS, within

COUNT = rf"(\d+|{'|'.join(WORDS)})"
RUNS = re.compile(rf"(?i)\b{COUNT}[\s-]+(?:\w+\s+){{0,2}}?(?:seeds|runs|trials|repetitions)\b")
MEAN = re.compile(r"(?i)\b(?:mean|averaged?|avg)\b")
DEVIATION = re.compile(r"(?i)\b(?:std|stdev|s\.?d|deviations?)\b")
OTHER_SETTING = re.compile(
    r"(?i)\b(?:val|valid\w*(?<!cross-validation)|dev|development|train|training|ablations?|without"
    r"|w/o|\w+-shot|nois[ey]|corrupt\w*|subsets?|before|after|under|when|reported|taken|original)\b"
)
"""Words with which a table may be about other predictions than those at hand."""
IN_PLAIN_WORDS = {
    "scoring.macro_f1.classes: weighted": "the labels were weighted by their support",
    "scoring.rounding: truncate": "it was cut off, and not rounded",
    "spread: se": "the ± is a standard error",
    "spread: population_sd": "the deviation divides by n, as NumPy's does",
    "among: folds": "it is the mean of the folds' scores",
    "another number:": "it is the",
}
MOST_EXPLAINED = 30  # looking for a cause takes a while


class Judged(NamedTuple):
    outcome: Outcome
    verdict: Verdict
    reason: str | None = None


@dataclass
class Group:
    """The numbers of one table, or one number in prose."""

    scored: Scored
    outcomes: list[Outcome]
    context: str
    """The caption, or the paragraph."""
    document: str

    def verdicts(self) -> Iterator[Judged]:
        holding = [outcome for outcome in self.outcomes if outcome.verdict == "reproduced"]
        differing = [outcome for outcome in self.outcomes if outcome.verdict == "differs"]
        trials = {
            id(one): self._trial(one) for one in (*holding, *differing) if one.stated.claim.metric
        }
        found = {
            id(one): self._unsaid(one, trials[id(one)]) for one in differing if id(one) in trials
        }
        adopted = self._adopted(found, [trials[id(one)] for one in holding if id(one) in trials])
        explained = 0
        for outcome in self.outcomes:
            trial = trials.get(id(outcome))
            if outcome.verdict == "reproduced":
                yield Judged(outcome, "right")
            elif outcome.verdict != "differs":
                yield Judged(outcome, "not_checked", _why_no_value(outcome))
            elif reason := self._doubt(
                outcome,
                trial,
                [one for one in found.get(id(outcome), ()) if one in adopted],
                len(holding),
            ):
                yield Judged(outcome, "not_checked", reason)
            else:
                explained += 1
                yield self._wrong(outcome, trial, adopted, explained <= MOST_EXPLAINED)

    def _trial(self, outcome: Outcome) -> Trial:
        """No paper says enough of an interval to work it out again, so only the estimate counts."""
        claim = outcome.stated.claim
        if claim.parsed and claim.parsed.form == "interval":
            outcome = self._of_estimate(outcome)
        return Trial(self.scored, outcome)

    def _of_estimate(self, outcome: Outcome) -> Outcome:
        claim = outcome.stated.claim
        [first, *others] = re.finditer(FORMS["number"], str(claim.printed), re.IGNORECASE)
        unit = "%" if others and "%" in others[-1][0] and "%" not in first[0] else ""
        alone = claim.model_copy(update={"spread": None}).printing(first[0] + unit)
        return self.scored.judge.outcome(replace(outcome.stated, claim=alone))

    def _unsaid(self, outcome: Outcome, trial: Trial) -> list[Alternative]:
        """The ways to get the printed number that contradict nothing in its headings."""
        claim = outcome.stated.claim
        is_a_mean = MEAN.search(self.context) or (claim.parsed and claim.parsed.form == "spread")
        ways = chain(
            () if is_a_mean else trial.runs(),
            trial.conventions(),
            trial.parts(),
            trial.selections(),
        )
        spread = claim.spread or ("sd" if DEVIATION.search(self.context) else None)

        def contradicts(key: str, value: object) -> bool:
            if key == "spread":
                return bool(spread) and not str(value).endswith(str(spread))
            if key in ("classes", "metric"):
                return value not in ("all", "present", "truth", claim.metric)
            return key in ("among", "k") and bool(getattr(claim, key))

        return [
            way
            for way in ways
            if not any(contradicts(*pair) for pair in (*way.keys, *way.conventions))
        ]

    def _adopted(
        self, found: dict[int, list[Alternative]], holding: list[Trial]
    ) -> dict[Alternative, int]:
        """Those that the numbers which hold do not rule out, each with how many it would mend."""
        explained, adopted = sum(map(bool, found.values())), {}
        for way in dict.fromkeys(chain(*found.values())):
            mends = sum(way in ways for ways in found.values())
            breaks = sum(bool(trial.values(way)) and not trial.gives(way) for trial in holding)
            if "rounding" in dict(way.conventions):  # or any last digit that is too low would pass
                is_open = mends > 1 and not breaks
            else:
                is_open = mends > 1 or breaks <= explained
            if is_open:
                adopted[way] = mends
        return dict(sorted(adopted.items(), key=lambda item: -item[1]))

    def _doubt(
        self, outcome: Outcome, trial: Trial | None, ways: list[Alternative], holding: int
    ) -> str | None:
        claim, condition = outcome.stated.claim, outcome.pairs[0].target.condition
        runs, form = self.scored.protocol.runs(condition), claim.parsed and claim.parsed.form
        if outcome.detail and outcome.detail.startswith("n is"):
            return None
        estimate = (
            outcome
            if form == "number"
            else self._of_estimate(outcome)
            if form in ("interval", "spread")
            else None
        )
        if estimate and estimate.verdict == "reproduced":
            if form == "interval":
                return "the estimate is right, and the paper does not say how it made its interval"
            if not (ways or claim.spread or DEVIATION.search(self.context)):
                return "the estimate is right, and the paper does not say what its ± is"
        if ways:
            return self._reason(ways)
        if Trial(self.scored, outcome).is_mean_of_rounded():
            return "it is the mean of rounded numbers, and the paper does not say how it averages"
        counts = _counts_of_runs(self.context) or _counts_of_runs(self.document)
        if counts and (len(runs) or 1) not in counts:
            return f"the paper speaks of {counts[0]} runs, and the files have {len(runs) or 1}"
        is_unsettled = 2 * holding < len(self.outcomes) and not MEAN.search(self.context)
        if (
            trial
            and runs
            and is_unsettled
            and form != "spread"
            and self._is_among_runs(outcome, trial, runs)
        ):
            return "it lies among its runs' scores, and the paper does not say how it sums them up"
        if not holding and len(self.outcomes) > 1 and (word := OTHER_SETTING.search(self.context)):
            return f"none of its table fits, and {word[0]!r} may mean other predictions than these"
        return None

    def _reason(self, ways: list[Alternative]) -> str:
        if "run" in dict(ways[0].keys):
            return "the paper does not say which run it is of, and one run alone gives it"
        way = _plainly(ways[0].words)
        return f"the paper does not say how it was worked out. It holds with this: {way}"

    def _is_among_runs(self, outcome: Outcome, trial: Trial, runs: list[str]) -> bool:
        each = (trial.values(Alternative("", (("run", run),))) for run in runs)
        scores = [values[0] for values in each if values and values[0] is not None]
        low, high = self.scored.judge.bounds(outcome, "nearest")[0]
        return (
            bool(scores)
            and min(scores) <= high
            and low <= max(scores)
            and not within((low, high), outcome.values[0])
        )

    def _wrong(
        self,
        outcome: Outcome,
        trial: Trial | None,
        adopted: dict[Alternative, int],
        is_explained: bool,
    ) -> Judged:
        way, mends = next(iter(adopted.items()), (None, 0))
        printed = outcome.stated.claim.parsed
        if (
            trial
            and printed
            and way
            and 2 * mends >= len(self.outcomes)
            and (values := trial.values(way))
        ):
            shown = (
                printed.like(values)
                if len(values) == len(printed.numbers)
                else printed.numbers[0].like(values[0])
            )
            reason = f"the table's other numbers are those of {way.words}, and so is this value"
            return Judged(replace(outcome, recomputed=shown), "wrong", reason)
        causes = alternatives(self.scored, outcome) if trial and is_explained else []
        reason = outcome.detail or "no usual slip gives it, so it may be from other predictions"
        return Judged(
            outcome,
            "wrong",
            "likely cause: " + "; or ".join(map(_plainly, causes[:2])) if causes else reason,
        )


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


def _counts_of_runs(text: str) -> list[int]:
    counts = (match[1].lower() for match in RUNS.finditer(text))
    return [WORDS.index(count) if count in WORDS else int(count[:9]) for count in counts]
