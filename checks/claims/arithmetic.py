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
    """A source's numbers are held against each other, and ours against ours."""
    printed = [
        each
        for each in outcomes
        if (parsed := each.stated.claim.parsed) and parsed.form != "bound" and not each.unmapped
    ]
    for published, protocol in (False, ours), (True, theirs):
        sheet = _Sheet(protocol, [each for each in printed if each.stated.published == published])
        for outcome in sheet.outcomes:
            for check in (
                sheet.impossible,
                sheet.outside,
                sheet.printed_twice,
                sheet.not_the_result,
            ):
                if problem := check(outcome):
                    yield outcome.stated, problem


class _Sheet:
    def __init__(self, protocol: Protocol, outcomes: list[Outcome]) -> None:
        self._protocol, self.outcomes = protocol, outcomes
        self._by_id = {each.stated.claim.id: each for each in outcomes}
        # Of each quantity, the first claim that prints it in each way.
        self._by_key: dict[Hashable, dict[Hashable, Outcome]] = {}
        self._places = {id(each): at for at, each in enumerate(outcomes)}
        for each in outcomes:
            way = tuple(self._spans(each)), _trimmings(each)
            self._by_key.setdefault(_key(each), {}).setdefault(way, each)

    def impossible(self, outcome: Outcome) -> str | None:
        claim, kind = outcome.stated.claim, self._metric(outcome)
        assert claim.parsed
        numbers = claim.parsed.numbers
        if claim.parsed.form == "ratio":
            return (
                f"{claim.printed} is more than the whole"
                if numbers[0].value > numbers[1].value
                else None
            )
        share = kind.form == "share" if kind else claim.n is not None and not self._counts(outcome)
        derived = claim.across or claim.mean_of or claim.over or claim.relative or claim.spread
        if not share or derived or claim.parsed.form == "range":
            return None
        low, high = self._spans(outcome)[0]
        if low > 1 or high < (-1 if claim.minus else 0):
            return f"{claim.printed} is not a proportion"
        pooled = (
            not claim.metric or self._protocol.scoring.convention(claim.metric).pooling == "pooled"
        )
        size = claim.n or self._frozen_size(outcome)
        if pooled and size and not self._is_a_mean(outcome) and ceil(low * size) > high * size:
            return (
                f"no count over {size:,} gives "
                f"{claim.parsed.numbers[0].like(float(numbers[0].value))}"
            )
        return None

    def outside(self, outcome: Outcome) -> str | None:
        printed = outcome.stated.claim.parsed
        if printed is None or printed.form not in ("interval", "range"):
            return None
        spans = self._spans(outcome)
        ordered = [spans[1], spans[0], spans[2]] if printed.form == "interval" else spans
        if any(a[0] >= b[1] and a != b for a, b in pairwise(ordered)):
            fault = (
                "has its estimate outside its interval"
                if printed.form == "interval"
                else "runs backwards"
            )
            return f"{outcome.printed} {fault}"
        return None

    def printed_twice(self, outcome: Outcome) -> str | None:
        for other in self._by_key[_key(outcome)].values():
            if self._places[id(other)] >= self._places[id(outcome)]:
                break
            # What follows the estimate can be an interval by another method, or a spread.
            alike = len({_trimmings(each) for each in (outcome, other)}) == 1
            spans = (self._spans(each)[: None if alike else 1] for each in (outcome, other))
            if not all(map(_meet, *spans)):
                return (
                    f"one quantity is printed as {outcome.printed} here and as {other.printed} in "
                    f"{other.stated.claim.id}"
                )
        return None

    def not_the_result(self, outcome: Outcome) -> str | None:
        operation, operands = self._operands(outcome)
        if not operands or None in operands:
            return None
        lows, highs = zip(*(self._spans(each)[0] for each in operands if each), strict=True)
        results: dict[str, list[Span]] = {
            "difference": [(lows[0] - highs[-1], highs[0] - lows[-1])],
            "sum": [(sum(lows), sum(highs))],
            "mean": [(sum(lows) / len(lows), sum(highs) / len(highs))],
            "min": [(min(lows), min(highs))],
            "max": [(max(lows), max(highs))],
        }
        results["range"] = results["min"] + results["max"]
        if all(map(_meet, self._spans(outcome), results[operation])):
            return None
        shown = ", ".join(each.printed for each in operands if each)
        return f"{outcome.printed} cannot be the {operation} of {shown}, even with rounding"

    def _operands(self, outcome: Outcome) -> tuple[str, list[Outcome | None]]:
        claim, kind = outcome.stated.claim, self._metric(outcome)
        if ids := claim.sum_of or claim.difference_of:
            return "sum" if claim.sum_of else "difference", [self._by_id.get(each) for each in ids]
        if claim.mean_of and not claim.spread:
            return "mean", [self._by_id.get(each) for each in claim.mean_of]
        if not (kind and claim.parsed) or claim.lone_spread:
            return "", []
        if claim.across or claim.parsed.form == "range":
            operation = "range" if claim.parsed.form == "range" else str(claim.across)
            return operation, [self._single(pair) for pair in outcome.pairs]
        target, minus, operation, test, _ = outcome.pairs[0]
        if operation != "minus" or test:
            return "", []
        # A paired difference is that of its two sides only where they cover the same units.
        same_units = (
            minus
            and not kind.needs.columns
            and (
                target.scope == minus.scope != "complete_cases"
                or target.condition == minus.condition
            )
        )
        if (
            minus
            and same_units
            and not kind.compares
            and self._protocol.scoring.failures == "wrong"
        ):
            return "difference", [self._single(Pair(target)), self._single(Pair(minus))]
        return "", []

    def _single(self, pair: Pair) -> Outcome | None:
        """The most exact printing of one number."""
        found = self._by_key.get((frozenset([pair]), None, None), {}).values()
        return min(
            found, key=lambda each: self._spans(each)[0][1] - self._spans(each)[0][0], default=None
        )

    def _metric(self, outcome: Outcome) -> Metric | None:
        name = outcome.stated.claim.metric
        known = name and (
            name in self._protocol.metric_names or name in self._protocol.scoring.variants
        )
        return metric_of(self._protocol, name) if name and known else None

    def _is_a_mean(self, outcome: Outcome) -> bool:
        return any(run_count(self._protocol, t) > 1 for pair in outcome.pairs for t in pair.sides)

    def _counts(self, outcome: Outcome) -> bool:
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
            value = (
                values[0] / values[1]
                if values[1] and (not kind or kind.is_proportion)
                else values[0]
            )
            return [(value, value)]
        if self._counts(outcome):
            return [(value, value) for value in values]
        return [number.span(self._protocol.scoring.rounding) for number in printed.numbers]

    def _frozen_size(self, outcome: Outcome) -> int | None:
        if not outcome.pairs:
            return None
        target = outcome.pairs[0].target
        dataset, rule = (
            self._protocol.datasets.get(target.condition.dataset),
            self._protocol.scoring.convention(target.metric),
        )
        whole = (
            rule.metric == "accuracy"
            and rule.failures == "wrong"
            and target.scope == "benchmark"
            and not (target.subject or target.where)
        )
        benchmark = self._protocol.benchmarks.get(target.condition.dataset)
        return (
            benchmark.per_label * len(dataset.labels) if whole and dataset and benchmark else None
        )


def _key(outcome: Outcome) -> Hashable:
    claim = outcome.stated.claim
    ranged = claim.parsed and claim.parsed.form == "range"
    what = tuple(claim.mean_of or ()) or frozenset(outcome.pairs) or claim.quantity or claim.sql
    return what, "range" if ranged else claim.across, claim.lone_spread


def _trimmings(outcome: Outcome) -> Hashable:
    claim = outcome.stated.claim
    assert claim.parsed
    drawn = claim.interval and claim.interval.draws and claim.id  # two such need not agree
    return claim.parsed.form, claim.spread or "sd", repr(claim.interval), drawn


def _meet(first: Span, second: Span) -> bool:
    """Spans that only touch do not meet, or 8 could stand for 9."""
    low, high = max(first[0], second[0]), min(first[1], second[1])
    return low < high or (low == high and (first[0] == first[1] or second[0] == second[1]))
