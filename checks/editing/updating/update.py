"""Deciding what to rewrite, and reading the result again before anything is written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from studylock.checks.claims import values
from studylock.checks.editing.updating.bolding import bolded, unbolded
from studylock.checks.editing.updating.edited import NAME_IT, Edited, Rewrite
from studylock.checks.editing.updating.edits import Edit, LeftAlone, Revision
from studylock.checks.editing.updating.numbers import numbers
from studylock.checks.editing.updating.stale import holds, printings
from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.page import Origin
from studylock.checks.scored import Scored
from studylock.specs.errors import InputError, suggest


@dataclass(frozen=True)
class Update:
    changed: list[Rewrite]
    left: list[Rewrite]
    """What does not hold, and was left alone."""
    revision: Revision = field(repr=False)


def update(scored: Scored, forced: Sequence[str]) -> Update:
    """The scores must have been published."""
    known = [name for each in scored.claims.claims for name in (each.claim.id, *each.within)]
    for name in (each for each in forced if each not in known):
        raise InputError(f"There is no claim {name!r}; {suggest(name, known)}")
    first = Edited(scored, Revision())
    rewrites = [
        Rewrite(each.item, each.place, each.found, None, f"expected {each.expected}")
        for each in first.manuscripts.misfits
    ]
    second, retyped = _settled(first, numbers(first, forced), _prints)
    third, bold = _settled(second, [*_bold(first, second)], _is_ranked)
    copied = [*_copies(third, forced)]
    revision = third.revision.edited(
        edit for each in copied if not each.why_not for edit in each.edits
    )
    rewrites = [*dict.fromkeys([*rewrites, *retyped, *bold, *copied])]
    rewrites.sort(key=lambda each: (each.place.path, each.place.line))
    changed, left = ([each for each in rewrites if bool(each.why_not) == b] for b in (False, True))
    return Update(changed, left, revision)


def _settled(
    start: Edited, rewrites: list[Rewrite], worked: Callable[[Edited, Rewrite], bool]
) -> tuple[Edited, list[Rewrite]]:
    """Markup can defeat an edit, so each must read back as it was meant."""
    while planned := [each for each in rewrites if not each.why_not]:
        after = Edited(start.scored, start.revision.edited(e for r in planned for e in r.edits))
        if not (failed := {each for each in planned if not worked(after, each)}):
            return after, rewrites
        why = "its markup would not show the change; retype it by hand"
        rewrites = [replace(each, why_not=why) if each in failed else each for each in rewrites]
    return start, rewrites


def _prints(state: Edited, rewrite: Rewrite) -> bool:
    stated = state.manuscripts.claims.by_id.get(rewrite.claim)
    found = printings(state.manuscripts, stated) if stated else ()
    here = [each.stated for each in found if each.spot.place == rewrite.place]
    return any(holds(state.judge.outcome(each)) for each in here)


def _is_ranked(state: Edited, rewrite: Rewrite) -> bool:
    tables = [each for each in state.manuscripts.tables if not each.misfits]
    found = [e.spot for table in tables for e in table.entries if e.id == rewrite.claim]
    return any(_weighted(each, each.is_bold) == rewrite.new for each in found)


def _weighted(spot: Spot, bold: bool) -> str:
    return spot.text + " in bold" * bold


def _bold(before: Edited, now: Edited) -> Iterator[Rewrite]:
    for key, (table, contest) in now.contests.items():
        was_right = key in before.contests and not before.contests[key][1].misplaced
        ours = (now.outcomes.get(each.id) for each in contest.entries)
        why_not = None
        if not (contest.stated or was_right):
            why_not = "its bold did not mark the best; if it should, give the table `bold: best`"
        elif not all(holds(each) for each in ours if each):
            why_not = "a number that it competes with does not hold"
        examples = [each for each in (*contest.entries, *table.entries) if each.spot.is_bold]
        edits = {}
        try:
            for each in contest.misplaced:
                edits[each] = unbolded(each) if each.spot.is_bold else bolded(each, examples)
        except LeftAlone as why:
            why_not = why_not or str(why)
        for each in contest.misplaced:
            old, new = (_weighted(each.spot, each.spot.is_bold == same) for same in (True, False))
            yield Rewrite(each.id, each.spot.place, old, new, why_not, tuple(edits.get(each, ())))


def _copies(state: Edited, forced: Sequence[str]) -> Iterator[Rewrite]:
    """A copy of values.tex gets the values that its document prints."""
    documents = state.manuscripts.documents
    for reading in state.manuscripts.named_readings:
        if not (copies := values.copies(documents, reading)):
            continue
        outcomes = [
            *state.outcomes.values(),
            *(o for o in state.scored.outcomes if o.stated.published),
        ]
        known = values.exported(outcomes, state.scored.protocol.scoring.rounding)
        for name, text, file, found in values.outdated(documents, reading, known):
            edit = Edit.of(file, *found.span(2), values.in_latex(known[name]))
            turns = {(each[:1] in "-−", each[:1] == "<") for each in (text, known[name])}
            doubted = (
                len(turns) > 1 and name not in forced and name.rpartition(".")[0] not in forced
            )
            why_not = f"its sign or its bound would change; {NAME_IT}" if doubted else None
            place = Origin(file, found.start()).place
            yield Rewrite(name, place, text, known[name], why_not, (edit,))
        defined = [
            (each, found) for each in copies for found in values.DEFINITION.finditer(each.text)
        ]
        file, last = defined[-1]
        lacking = {name for name, _, _ in reading.page.values} - {found[1] for _, found in defined}
        for name in sorted(lacking & known.keys()):
            edit = Edit.of(
                file, last.end(), last.end(), "\n" + values.definition(name, known[name])
            )
            yield Rewrite(
                name, Origin(file, last.end()).place, "nothing", known[name], None, (edit,)
            )
