"""Which numbers of a table must be bold, and which must not."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.verdicts import LEAST_GAP
from studylock.checks.manuscripts.headings import Axis
from studylock.checks.manuscripts.tables import BoundTable, TableNumber
from studylock.pipeline.scores.targets import metric_of
from studylock.pipeline.stats.metric import Better
from studylock.specs.printed import Printed
from studylock.specs.protocol import Protocol

WANTED = {"higher": "highest", "lower": "lowest"}
WHO = ("model", "representation", "weight")
DERIVED = {"minus", "over"}
Rivals = dict[tuple[Hashable, str | None], list[TableNumber]]


@dataclass(frozen=True)
class Contest:
    """Rival numbers, such as those of one column."""

    key: Hashable
    entries: list[TableNumber]
    wanted: str | None
    """`highest` or `lowest`, or None where neither the claim nor the metric says which."""
    stated: bool
    """Otherwise the claim is silent, and bold is only taken to mark the best."""
    misplaced: list[TableNumber]
    """Each is bold and should not be, or the other way round."""


def contests(
    protocol: Protocol, table: BoundTable, outcomes: Mapping[str, Outcome]
) -> Iterator[Contest]:
    for (key, stated), entries in _rivals(table, outcomes).items():
        ours = [outcomes[each.id] for each in entries if each.keys and each.id in outcomes]
        if len(entries) < 2 or not ours or not (stated or any(e.spot.is_bold for e in entries)):
            continue
        better = _better(protocol, ours[0])
        wanted = stated if stated in WANTED.values() else WANTED.get(str(better))
        if wanted:
            wrong = _misplaced(entries, outcomes, ours[0], 1 if wanted == "highest" else -1)
            yield Contest(key, entries, wanted, bool(stated), wrong)
        elif better is None:
            yield Contest(key, entries, None, bool(stated), [])


def _gives(side: Axis, keys: tuple[str, ...]) -> bool:
    headings = (each for listed in side.headings.values() for each in listed if each)
    return any(getattr(each, key) is not None for each in headings for key in keys)


def _rivals(table: BoundTable, outcomes: Mapping[str, Outcome]) -> Rivals:
    """Models compete, along a column or a row. In a table of one model, all of a metric do."""
    rows, columns = table.sides
    of_models = _gives(rows, WHO) or _gives(columns, WHO)
    along_rows = not _gives(rows, WHO) if of_models else _gives(rows, ("metric",))
    lines: dict[tuple[Hashable, str | None], list[TableNumber]] = defaultdict(list)
    first = {(e.slot.row, e.slot.column, e.piece.position): e for e in reversed(table.entries)}
    for entry in reversed(first.values()):
        position, slot = entry.piece.position, entry.slot
        names = {name for line in entry.lines for name in line.names}
        pairs = zip(table.sides, entry.lines, strict=True)
        own = [e for side, line in pairs for e in side.said(line, position) if e and e.bold]
        stated: str | None = own[-1].bold if own else table.spec.bold
        if stated != "unchecked" and names.isdisjoint(table.spec.unranked or ()):
            line = slot.row if along_rows else (slot.column, *(box.key for box in slot.over))
            lines[(line, position, *map(id, own)), stated].append(entry)
    found: Rivals = {}
    for (key, stated), entries in lines.items():
        groups = defaultdict(list)
        for each in (each for each in entries if each.keys and each.id in outcomes):
            groups[_measure(outcomes[each.id], of_models)].append(each)
        for each in (each for each in entries if not each.keys):
            _join(each, list(groups.values()), table.sides[along_rows], along_rows)
        found |= {((key, measure), stated): rivals for measure, rivals in groups.items()}
    return found


def _measure(outcome: Outcome, of_models: bool) -> Hashable:
    """What rivals have in common."""
    claim = outcome.stated.claim
    what = {(p.target.metric, p.target.parameters, p.other and p.operation) for p in outcome.pairs}
    targets = (each.target for each in outcome.pairs if of_models)
    where = {(t.condition.dataset, t.labels, t.where, t.subject, t.scope) for t in targets}
    several = len(outcome.pairs) > 1 and (claim.across or "mean")
    return frozenset(what), frozenset(where), several, outcome.stated.claim.lone_spread


def _join(theirs: TableNumber, groups: list[list[TableNumber]], side: Axis, index: int) -> None:
    """Someone else's number competes with the nearest of ours that shares its other headings."""
    names = {
        n for n in theirs.lines[index].names if any(e and e.resolved() for e in side.headings[n])
    }
    near = [
        (abs(e.slot.row - theirs.slot.row) + abs(e.slot.column - theirs.slot.column), at)
        for at, group in enumerate(groups)
        for e in group
        if e.keys and names <= {*e.lines[index].names} and not DERIVED & e.keys.keys()
    ]
    if near or (len(groups) == 1 and not names):
        groups[min(near, default=(0, 0))[1]].append(theirs)


def _better(protocol: Protocol, outcome: Outcome) -> Better | None:
    if not outcome.pairs or outcome.pairs[0].test:
        return "neither"
    if outcome.stated.claim.lone_spread:
        return "lower"
    return metric_of(protocol, outcome.pairs[0].target.metric).better


def _misplaced(
    entries: list[TableNumber], outcomes: Mapping[str, Outcome], ours: Outcome, sign: int
) -> list[TableNumber]:
    """Of numbers that are printed alike, one that is truly worse may be bold or not."""
    shown = [(each, _shown(each, outcomes, ours)) for each in entries]
    ranked = [(each, sign * value) for each, value in shown if value is not None]
    best = max((value for _, value in ranked), default=None)
    tied = [each for each, value in ranked if value == best]
    exact = {
        each.id: sign * value
        for each in tied
        if each.keys and (outcome := outcomes.get(each.id))
        if outcome.verdict in ("reproduced", "consistent") and not outcome.stated.published
        if (value := outcome.score.estimate) is not None
    }
    if bold := [each for each in tied if each.spot.is_bold]:
        least = min((exact[each.id] for each in bold if each.id in exact), default=float("inf"))
    else:
        least = max(exact.values(), default=float("inf"))
    due = [each for each in tied if exact.get(each.id, -float("inf")) >= least - LEAST_GAP]
    lacking = [each for each in due or ([] if bold else tied) if not each.spot.is_bold]
    return [e for e, value in ranked if e.spot.is_bold and value != best] + lacking


def _shown(entry: TableNumber, outcomes: Mapping[str, Outcome], ours: Outcome) -> Decimal | None:
    """Someone else's number with no unit is in the unit of ours."""
    own = outcomes.get(entry.id) if entry.keys else None
    printed = own.stated.claim.parsed if own else Printed.reads(entry.spot.text)
    if not (printed and ours.stated.claim.parsed):
        return None
    first, *rest = printed.numbers
    if printed.form == "ratio":
        return first.value / rest[0].value if rest[0].value else None
    if own or first.unit:
        return first.value
    return first.shown.scaleb(ours.stated.claim.parsed.numbers[0].scale)
