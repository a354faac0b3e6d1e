"""Checks that need no data: printed numbers that cannot be, or cannot all be."""

from collections.abc import Hashable, Iterator
from decimal import Decimal
from itertools import pairwise
from math import ceil

from studylock.checks.claims.outcome import Outcome
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import metric_of, run_count
from studylock.pipeline.stats.metric import Metric
from studylock.specs.claim_files import Stated
from studylock.specs.protocol import Protocol

Span = tuple[Decimal, Decimal]


def contradictions(
    ours: Protocol, theirs: Protocol, outcomes: list[Outcome]
) -> Iterator[tuple[Stated, str]]:
    """A source's numbers are checked against each other, and ours against ours."""
    for published, protocol in (False, ours), (True, theirs):
        group = [
            outcome
            for outcome in outcomes
            if outcome.stated.published == published and not outcome.unmapped
            if (printed := outcome.stated.claim.parsed) and printed.form != "bound"
        ]
        sheet = _Sheet(protocol, group)
        for outcome in group:
            for check in sheet.impossible, sheet.disordered, sheet.printed_twice, sheet.bad_result:
                if problem := check(outcome):
                    yield outcome.stated, problem


class _Sheet:
    def __init__(self, protocol: Protocol, outcomes: list[Outcome]) -> None:
        self._protocol = protocol
        self._by_id = {outcome.stated.claim.id: outcome for outcome in outcomes}
        self._positions = {id(outcome): index for index, outcome in enumerate(outcomes)}
        # For each quantity, the first claim that prints it in each way.
        self._printings: dict[Hashable, dict[Hashable, Outcome]] = {}
        for outcome in outcomes:
            way = tuple(self._spans(outcome)), _uncertainty(outcome)
            self._printings.setdefault(_quantity(outcome), {}).setdefault(way, outcome)

    def impossible(self, outcome: Outcome) -> str | None:
        claim, kind = outcome.stated.claim, self._metric(outcome)
        assert claim.parsed
        first, *rest = claim.parsed.numbers
        if claim.parsed.form == "ratio":
            return (
                f"{claim.printed} is more than the whole" if first.value > rest[0].value else None
            )
        share = (
            kind.form == "share" if kind else claim.n is not None and not self._is_count(outcome)
        )
        derived = claim.across or claim.mean_of or claim.over or claim.relative or claim.spread
        if not share or derived or claim.parsed.form == "range":
            return None
        low, high = self._spans(outcome)[0]
        if low > 1 or high < (-1 if claim.minus else 0):
            return f"{claim.printed} is not a proportion"
        scoring = self._protocol.scoring
        pooled = not claim.metric or scoring.convention(claim.metric).pooling == "pooled"
        size = claim.n or self._frozen_size(outcome)
        if pooled and size and not self._is_a_mean(outcome) and ceil(low * size) > high * size:
            return f"no count over {size:,} gives {first.like(float(first.value))}"
        return None

    def disordered(self, outcome: Outcome) -> str | None:
        printed = outcome.stated.claim.parsed
        if printed is None or printed.form not in ("interval", "range"):
            return None
        spans, fault = self._spans(outcome), "runs backwards"
        if printed.form == "interval":
            spans, fault = [spans[1], spans[0], spans[2]], "has its estimate outside its interval"
        if any(lower[0] >= upper[1] and lower != upper for lower, upper in pairwise(spans)):
            return f"{outcome.printed} {fault}"
        return None

    def printed_twice(self, outcome: Outcome) -> str | None:
        for other in self._printings[_quantity(outcome)].values():
            if self._positions[id(other)] >= self._positions[id(outcome)]:
                break
            spans = self._spans(outcome)
            if _uncertainty(outcome) != _uncertainty(other):  # only the estimates must agree
                spans = spans[:1]
            if not all(map(_overlap, spans, self._spans(other))):
                return (
                    f"one quantity is printed as {outcome.printed} here and as {other.printed} in "
                    f"{other.stated.claim.id}"
                )
        return None

    def bad_result(self, outcome: Outcome) -> str | None:
        operation, wanted = self._operands(outcome)
        operands = [operand for operand in wanted if operand]
        if not operands or len(operands) < len(wanted):
            return None
        lows, highs = zip(*(self._spans(operand)[0] for operand in operands), strict=True)
        results: dict[str, list[Span]] = {
            "difference": [(lows[0] - highs[-1], highs[0] - lows[-1])],
            "sum": [(sum(lows), sum(highs))],
            "mean": [(sum(lows) / len(lows), sum(highs) / len(highs))],
            "min": [(min(lows), min(highs))],
            "max": [(max(lows), max(highs))],
        }
        results["range"] = results["min"] + results["max"]
        if all(map(_overlap, self._spans(outcome), results[operation])):
            return None
        shown = ", ".join(operand.printed for operand in operands)
        return f"{outcome.printed} cannot be the {operation} of {shown}, even with rounding"

    def _operands(self, outcome: Outcome) -> tuple[str, list[Outcome | None]]:
        claim, kind = outcome.stated.claim, self._metric(outcome)
        if ids := claim.sum_of or claim.difference_of:
            return "sum" if claim.sum_of else "difference", [self._by_id.get(name) for name in ids]
        if claim.mean_of and not claim.spread:
            return "mean", [self._by_id.get(name) for name in claim.mean_of]
        if not (kind and claim.parsed) or claim.in_place_of_estimate:
            return "", []
        if claim.across or claim.parsed.form == "range":
            operation = "range" if claim.parsed.form == "range" else str(claim.across)
            return operation, [self._most_exact(pair) for pair in outcome.pairs]
        target, other, operation, test, _ = outcome.pairs[0]
        if not other or operation != "minus" or test or kind.needs.columns or kind.compares:
            return "", []
        # A paired difference is that of its two sides only where they cover the same units.
        same_units = (
            target.scope == other.scope != "complete_cases" or target.condition == other.condition
        )
        if same_units and self._protocol.scoring.failures == "wrong" and not kind.needs.lacks:
            return "difference", [self._most_exact(Pair(target)), self._most_exact(Pair(other))]
        return "", []

    def _most_exact(self, pair: Pair) -> Outcome | None:
        def width(outcome: Outcome) -> Decimal:
            low, high = self._spans(outcome)[0]
            return high - low

        printings = self._printings.get((frozenset([pair]), None, None), {})
        return min(printings.values(), key=width, default=None)

    def _metric(self, outcome: Outcome) -> Metric | None:
        protocol, name = self._protocol, outcome.stated.claim.metric
        if name and (name in protocol.metric_names or name in protocol.scoring.variants):
            return metric_of(protocol, outcome.pairs[0].target if outcome.pairs else name)
        return None

    def _is_a_mean(self, outcome: Outcome) -> bool:
        """Whether it is a mean of several scores, or one in which some units count more."""
        return any(
            run_count(self._protocol, target) > 1
            or not target.is_pooled
            or target.condition.dataset in self._protocol.weighted
            for target in outcome.targets
        )

    def _is_count(self, outcome: Outcome) -> bool:
        claim, kind = outcome.stated.claim, self._metric(outcome)
        assert claim.parsed
        if kind:
            exact = not (self._is_a_mean(outcome) or claim.over or claim.relative)
            return kind.form == "count" and claim.across != "mean" and exact
        if claim.mean_of or claim.percent:
            return False
        return all(number.step == 1 and not number.unit for number in claim.parsed.numbers)

    def _spans(self, outcome: Outcome) -> list[Span]:
        """What each printed number may stand for. A count stands for itself alone."""
        printed, kind = outcome.stated.claim.parsed, self._metric(outcome)
        assert printed
        values = [number.value for number in printed.numbers]
        if printed.form == "ratio":
            value, total = values
            if total and (not kind or kind.is_proportion):
                value /= total
            return [(value, value)]
        if self._is_count(outcome):
            return [(value, value) for value in values]
        return [number.span(self._protocol.scoring.rounding) for number in printed.numbers]

    def _frozen_size(self, outcome: Outcome) -> int | None:
        if not outcome.pairs:
            return None
        protocol, target = self._protocol, outcome.pairs[0].target
        dataset = protocol.datasets.get(target.condition.dataset)
        benchmark = protocol.benchmarks.get(target.condition.dataset)
        convention = protocol.scoring.convention(target.metric)
        counts_all = convention.metric == "accuracy" and convention.failures == "wrong"
        is_whole = target.scope == "benchmark" and not (
            target.subject or target.where or target.fold
        )
        if counts_all and is_whole and dataset and benchmark:
            return benchmark.per_label * len(dataset.labels)
        return None


def _quantity(outcome: Outcome) -> Hashable:
    claim = outcome.stated.claim
    ranged = claim.parsed and claim.parsed.form == "range"
    what = tuple(claim.mean_of or ()) or frozenset(outcome.pairs) or claim.quantity or claim.sql
    return what, "range" if ranged else claim.across, claim.in_place_of_estimate


def _uncertainty(outcome: Outcome) -> Hashable:
    """Which kind of interval or spread follows the estimate."""
    claim = outcome.stated.claim
    assert claim.parsed
    drawn = claim.interval and claim.interval.draws and claim.id  # random, so two may differ
    return claim.parsed.form, claim.spread_kind, repr(claim.interval), drawn


def _overlap(first: Span, second: Span) -> bool:
    """Spans that only touch do not overlap, or 8 could stand for 9."""
    low, high = max(first[0], second[0]), min(first[1], second[1])
    return low < high or (low == high and (first[0] == first[1] or second[0] == second[1]))
