"""Which numbers of a table must be bold, and which must not."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from math import inf

from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.verdicts import LEAST_GAP
from studylock.checks.manuscripts.headings import Axis
from studylock.checks.manuscripts.tables import BoundTable, TableNumber
from studylock.pipeline.scores.targets import metric_of
from studylock.pipeline.stats.metric import Better
from studylock.specs.printed import Printed
from studylock.specs.protocol import Protocol

WANTED = {"higher": "highest", "lower": "lowest"}
MODEL_KEYS = ("model", "representation", "weight")
DERIVING_KEYS = {"minus", "over"}
Rivals = dict[tuple[Hashable, str | None], list[TableNumber]]


@dataclass(frozen=True)
class Contest:
    """Rival numbers, such as those of one column."""

    key: Hashable
    entries: list[TableNumber]
    wanted: str | None
    """`highest` or `lowest`, or None where neither the claim nor the metric says which."""
    stated: bool
    """Whether the claim has `bold`. If not, any bold is taken to mark the best."""
    misplaced: list[TableNumber]
    """The entries that are bold and should not be, or the other way round."""


def contests(
    protocol: Protocol, table: BoundTable, outcomes: Mapping[str, Outcome]
) -> Iterator[Contest]:
    for (key, stated), entries in _rivals(table, outcomes).items():
        ours = [outcomes[entry.id] for entry in entries if entry.keys and entry.id in outcomes]
        has_bold = any(entry.spot.is_bold for entry in entries)
        if len(entries) < 2 or not ours or not (stated or has_bold):
            continue
        better = _better(protocol, ours[0])
        wanted = stated if stated in WANTED.values() else WANTED.get(str(better))
        if wanted:
            wrong = _misplaced(entries, outcomes, ours[0], 1 if wanted == "highest" else -1)
            yield Contest(key, entries, wanted, bool(stated), wrong)
        elif better is None:
            yield Contest(key, entries, None, bool(stated), [])


def _names_any(side: Axis, keys: tuple[str, ...]) -> bool:
    headings = filter(None, chain.from_iterable(side.headings.values()))
    return any(getattr(heading, key) is not None for heading in headings for key in keys)


def _rivals(table: BoundTable, outcomes: Mapping[str, Outcome]) -> Rivals:
    """Models compete, along a column or a row. In a table of one model, all of a metric do."""
    rows, columns = table.sides
    rows_are_models = _names_any(rows, MODEL_KEYS)
    has_models = rows_are_models or _names_any(columns, MODEL_KEYS)
    along_rows = not rows_are_models if has_models else _names_any(rows, ("metric",))
    axis = 1 if along_rows else 0  # the side that the rivals are spread over
    first: dict[Hashable, TableNumber] = {}
    for entry in reversed(table.entries):
        first[entry.slot.row, entry.slot.column, entry.piece.position] = entry
    lines: Rivals = defaultdict(list)
    for entry in reversed(first.values()):
        position, slot = entry.piece.position, entry.slot
        names = {name for line in entry.lines for name in line.names}
        headings = [
            heading
            for side, line in zip(table.sides, entry.lines, strict=True)
            for heading in side.headings_at(line, position)
            if heading and heading.bold
        ]
        stated: str | None = headings[-1].bold if headings else table.spec.bold
        if stated != "unchecked" and names.isdisjoint(table.spec.unranked or ()):
            line = (
                slot.row
                if along_rows
                else (slot.column, *(box.key for box in slot.column_headings))
            )
            lines[(line, position, *map(id, headings)), stated].append(entry)
    rivals: Rivals = {}
    for (key, stated), entries in lines.items():
        groups = defaultdict(list)
        for entry in entries:
            if entry.keys and entry.id in outcomes:
                groups[_measure(outcomes[entry.id], has_models)].append(entry)
        for entry in entries:
            if not entry.keys:
                _join(entry, list(groups.values()), table.sides[axis], axis)
        rivals |= {((key, measure), stated): group for measure, group in groups.items()}
    return rivals


def _measure(outcome: Outcome, has_models: bool) -> Hashable:
    """What rivals have in common."""
    claim, what, where = outcome.stated.claim, set(), set()
    for target, other, operation, *_ in outcome.pairs:
        what.add((target.metric, target.parameters, other and operation))
        if has_models:
            dataset = target.condition.dataset
            part = target.where, target.subject, target.fold
            where.add((dataset, target.labels, *part, target.scope))
    several = len(outcome.pairs) > 1 and (claim.across or "mean")
    return frozenset(what), frozenset(where), several, claim.in_place_of_estimate


def _join(cited: TableNumber, groups: list[list[TableNumber]], side: Axis, axis: int) -> None:
    """Someone else's number competes with the nearest of ours that shares its other headings."""
    names = {
        name
        for name in cited.lines[axis].names
        if any(heading and heading.resolved() for heading in side.headings[name])
    }
    near = [
        (abs(ours.slot.row - cited.slot.row) + abs(ours.slot.column - cited.slot.column), index)
        for index, group in enumerate(groups)
        for ours in group
        if ours.keys and names <= {*ours.lines[axis].names} and not DERIVING_KEYS & ours.keys.keys()
    ]
    if near or (len(groups) == 1 and not names):
        groups[min(near, default=(0, 0))[1]].append(cited)


def _better(protocol: Protocol, outcome: Outcome) -> Better | None:
    if not outcome.pairs or outcome.pairs[0].test or outcome.stated.claim.bound:
        return "neither"
    if outcome.stated.claim.lone_spread:
        return "lower"
    return metric_of(protocol, outcome.pairs[0].target).better


def _misplaced(
    entries: list[TableNumber], outcomes: Mapping[str, Outcome], ours: Outcome, sign: int
) -> list[TableNumber]:
    """Of numbers that are printed alike, one that is truly worse may be bold or not."""
    shown = [(entry, _shown(entry, outcomes, ours)) for entry in entries]
    ranked = [(entry, sign * value) for entry, value in shown if value is not None]
    best = max((value for _, value in ranked), default=None)
    tied = [entry for entry, value in ranked if value == best]
    exact = {
        entry.id: sign * estimate
        for entry in tied
        if entry.keys and (outcome := outcomes.get(entry.id))
        if outcome.verdict in ("reproduced", "consistent") and not outcome.stated.published
        if (estimate := outcome.score.estimate) is not None
    }
    if bold := [entry for entry in tied if entry.spot.is_bold]:
        least = min((exact[entry.id] for entry in bold if entry.id in exact), default=inf)
    else:
        least = max(exact.values(), default=inf)
    due = [entry for entry in tied if exact.get(entry.id, -inf) >= least - LEAST_GAP]
    if not (due or bold):
        due = tied
    undeserved = [entry for entry, value in ranked if entry.spot.is_bold and value != best]
    return undeserved + [entry for entry in due if not entry.spot.is_bold]


def _shown(entry: TableNumber, outcomes: Mapping[str, Outcome], ours: Outcome) -> Decimal | None:
    """Someone else's number with no unit is in the unit of ours."""
    outcome = outcomes.get(entry.id) if entry.keys else None
    printed = outcome.stated.claim.parsed if outcome else Printed.try_parse(entry.spot.text)
    if not (printed and ours.stated.claim.parsed):
        return None
    first, *rest = printed.numbers
    if printed.form == "ratio":
        return first.value / rest[0].value if rest[0].value else None
    if outcome or first.unit:
        return first.value
    return first.shown.scaleb(ours.stated.claim.parsed.numbers[0].scale)
