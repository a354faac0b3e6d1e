"""Whether a number is within a threshold rule's limits."""

from math import ceil, isfinite, log10
from typing import NamedTuple

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.stats.score import Score
from studylock.specs.analyses import ThresholdRule


class RuleResult(NamedTuple):
    holds: bool
    value: float | None
    """On the rule's own scale."""
    doubt: str | None
    """Why the value settles nothing."""
    score: Score

    def __str__(self) -> str:
        shown = "that it is undefined" if self.value is None else f"{self.value:.12g}"
        return self.doubt or shown


def check_threshold(scorer: Scorer, rule: ThresholdRule, pair: Pair) -> RuleResult:
    # A version that changed no answer is no worse, however few the units are.
    bound = "estimate" if pair.is_over_time and scorer.is_unchanged(pair) else rule.bound
    score = scorer.score(pair, bound != "estimate" and (rule.interval or True))
    value = score.spread(rule.spread) if rule.spread else getattr(score, bound)
    value = value and round(value * (100 if rule.percent else 1), _places(scorer, pair))
    doubt = score.interval_problem and f"an interval that {score.interval_problem}"
    doubt = f"no value for {score.missing:,} of the decisions" if score.missing else doubt
    holds = (
        value is not None
        and isfinite(value)
        and not doubt
        and (rule.at_least is None or value >= rule.at_least)
        and (rule.at_most is None or value <= rule.at_most)
    )
    return RuleResult(holds, value, doubt, score)


def _places(scorer: Scorer, pair: Pair) -> int:
    """Few enough that 0.9 - 0.8 meets a limit of 0.1. A tiny p-value or error keeps its digits."""
    if pair.test:
        return 300
    size = max(abs(scorer.score(side, False).estimate or 0) for side in pair.sides)
    is_small = 0 < size < 1 and pair.operation == "minus"
    return 12 - ceil(log10(size)) if is_small else 12
