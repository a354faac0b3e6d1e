"""From a claim's keys to its numbers, and from their scores to one value for each printed one."""

import re
from collections.abc import Callable
from statistics import fmean

from studylock.checks.claims.outcome import Values
from studylock.pipeline.scores.pairs import (
    Pair,
    has_interval,
    is_proportion,
    span_of,
    why_no_spread,
)
from studylock.pipeline.scores.planned import numbers_of
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import NoSuchNumber, metric_of, run_count
from studylock.pipeline.stats.score import Score, part_by_part
from studylock.specs.claims import Claim
from studylock.specs.errors import InputError, some
from studylock.specs.protocol import Protocol
from studylock.specs.scoring import Convention

Aggregate = Callable[[list[float]], float]
ACROSS: dict[str, Aggregate] = {"sum": sum, "mean": fmean, "min": min, "max": max}


def map_claim(protocol: Protocol, claim: Claim) -> list[Pair]:
    pairs = numbers_of(protocol, claim, claim.below or claim.above)
    unprinted_form = "range" if claim.compares else "number"
    form = claim.parsed.form if claim.parsed else unprinted_form
    first = pairs[0]
    if len(pairs) > 1 and not claim.across and form != "range":
        raise NoSuchNumber(f"it fits {some(pair.target.condition for pair in pairs)}", len(pairs))
    if first.test and claim.across in ("sum", "mean"):
        raise NoSuchNumber(f"the {claim.across} of several p-values is no p-value")
    if claim.across and len(pairs) == 1:
        pooled = any(len(values) > 1 for _, values in first.target.where)
        hint = ". A list under `where` pools its slices: claim each, and take their `mean_of`"
        raise NoSuchNumber(
            f"`across` goes over conditions, and only {first.target.condition} fits"
            + (hint if pooled else ". Take it out")
        )
    if claim.across and form == "range":
        raise NoSuchNumber("a range is the lowest and the highest, and takes no `across`")
    kind = metric_of(protocol, first.target)
    claim = claim.in_points() if is_in_points(protocol, first) else claim
    if kind.compares and not claim.minus:
        raise NoSuchNumber(f"{claim.metric} needs `minus`")
    if unit := _stray_unit(protocol, claim, first):
        raise NoSuchNumber(f"{first} is not measured in {unit}")
    if claim.parsed and form == "bound" and claim.across != "sum":
        [(low, high)], (least, most) = claim.parsed.bounds("nearest"), span_of(protocol, first)
        if low <= least and high >= most:
            raise NoSuchNumber(f"{claim.printed} could never fail. Write a percentage with %")
    runs = max(run_count(protocol, side) for pair in pairs for side in pair.sides)
    if form == "ratio":
        counts = kind.form == "count" and claim.across in (None, "sum") and not claim.over
        if claim.relative or not (counts or (is_proportion(protocol, first) and not claim.across)):
            raise NoSuchNumber(f"{claim.metric} is not a count out of n")
        if not first.target.is_pooled:
            raise NoSuchNumber(f"a mean among {first.target.among} is not a count out of n")
        if runs > 1 and not kind.spans_runs:
            raise NoSuchNumber("a count out of n is of one run; pick a `run`")
    if _needs_interval(claim) and (claim.across or not has_interval(protocol, first)):
        raise NoSuchNumber(f"{claim.metric} has no interval here")
    if (form == "spread" or claim.spread) and not _needs_interval(claim):
        problems = [why_no_spread(protocol, pair, claim.spread_kind) for pair in pairs]
        if all(problems):
            raise NoSuchNumber(str(problems[0]))
    if claim.across and first.target.among == "units":
        raise NoSuchNumber("several conditions have no units in common to be `among`")
    return pairs


def is_in_points(protocol: Protocol, pair: Pair) -> bool:
    is_own_scale = pair.operation == "minus" and not pair.test
    return is_own_scale and metric_of(protocol, pair.target).is_in_points


def _needs_interval(claim: Claim) -> bool:
    form = claim.parsed and claim.parsed.form
    return (
        form == "interval"
        or bool(claim.bound)
        or claim.spread == "half_width"
        or (form == "spread" and bool(claim.interval))
    )


def mapped_or_nothing(protocol: Protocol, claim: Claim) -> set[Pair]:
    """The same keys can fit other conditions, or none, under another version of the protocol."""
    try:
        return set(map_claim(protocol, claim)) if claim.metric else set()
    except (NoSuchNumber, InputError):
        return set()


def _stray_unit(protocol: Protocol, claim: Claim, pair: Pair) -> str | None:
    name, kind = pair.target.metric, metric_of(protocol, pair.target)
    if not claim.parsed:
        return None
    unit = claim.parsed.numbers[0].unit or ("%" if claim.percent else "")
    if re.search(r"USD|\$", str(claim.printed), re.IGNORECASE):
        unit = "USD"
    allowed = kind.units
    if pair.operation != "minus" or pair.test:
        allowed = ("%", "×") if pair.operation == "over" else ("%",)
    elif allowed is None:
        allowed = () if kind.form == "count" else ("%", "points")
    # Percentage points measure a gap, between two scores or after a ±. A score may have "points".
    is_gap = pair.other or claim.lone_spread or name == "subject_std"
    estimate = re.split(r"±|\+/?[-−]", str(claim.printed))[0]
    if unit == "points" and not is_gap and re.search(r"(?i)p\.?p|%|percent", estimate):
        return "percentage points, which are for a difference"
    return None if unit in ("", *allowed) else unit


def scores_of(
    scorer: Scorer, claim: Claim, pairs: list[Pair], convention: Convention | None = None
) -> list[Score]:
    assert claim.parsed
    interval = claim.interval or _needs_interval(claim) or claim.digits is not None
    return [scorer.score(pair, interval, convention) for pair in pairs]


def combine(scores: list[Score], across: str | None) -> Score:
    estimates = [score.estimate for score in scores if score.estimate is not None]
    size, missing = sum(score.n for score in scores), sum(score.missing for score in scores)
    if len(estimates) < len(scores):
        whys = (score.why_undefined for score in scores)
        return Score(missing=missing, why_undefined=next(filter(None, whys), None))
    if not across:
        return scores[0] if len(scores) == 1 else Score(n=size, missing=missing)
    parts = part_by_part(scores, ACROSS[across]) if across in ("sum", "mean") else {}
    return Score(ACROSS[across](estimates), n=size, missing=missing, parts=parts)


def values_of(protocol: Protocol, claim: Claim, scores: list[Score]) -> tuple[Values, Score]:
    """What the evidence gives for each printed number."""
    printed = claim.parsed
    assert printed
    estimates = [score.estimate for score in scores if score.estimate is not None]
    if printed.form == "range" and len(estimates) == len(scores):
        whole = combine(scores, "sum")
        return [min(estimates), max(estimates)], Score(n=whole.n, missing=whole.missing)
    score = combine(scores, "mean" if claim.mean_of else claim.across)
    if score.estimate is None:
        return [None] * len(printed.numbers), score
    spread = score.spread(claim.spread_kind)
    if printed.form == "ratio":
        if metric_of(protocol, str(claim.metric)).form == "count":
            return [score.estimate, score.n], score
        return [score.estimate * (score.out_of or 0), score.out_of], score
    if printed.form == "interval":
        return [score.estimate, score.low, score.high], score
    if printed.form == "spread":
        return [score.estimate, spread], score
    if claim.bound:
        return [getattr(score, claim.bound)], score
    return [spread if claim.spread else score.estimate], score
