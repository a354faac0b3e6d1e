"""Deciding what to rewrite, and reading the result again before anything is written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from studylock.checks.claims import values
from studylock.checks.editing.updating.bolding import bolded, unbolded
from studylock.checks.editing.updating.edited import NAME_IT, Edited, Rewrite
from studylock.checks.editing.updating.edits import Edit, LeftAlone, Revision
from studylock.checks.editing.updating.numbers import number_rewrites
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
    known = [name for stated in scored.claims.claims for name in (stated.claim.id, *stated.within)]
    for name in forced:
        if name not in known:
            raise InputError(f"There is no claim {name!r}; {suggest(name, known)}")
    original = Edited(scored, Revision())
    rewrites = [
        Rewrite(misfit.item, misfit.place, misfit.found, None, f"expected {misfit.expected}")
        for misfit in original.manuscripts.mismatches
    ]
    retyped, numbers = _apply_checked(original, number_rewrites(original, forced), _number_holds)
    final, bold = _apply_checked(retyped, [*_bold_rewrites(original, retyped)], _bold_shows)
    copies = [*_values_rewrites(final, forced)]
    rewrites = [*dict.fromkeys([*rewrites, *numbers, *bold, *copies])]
    rewrites.sort(key=lambda rewrite: (rewrite.place.path, rewrite.place.line))
    changed = [rewrite for rewrite in rewrites if not rewrite.why_not]
    left = [rewrite for rewrite in rewrites if rewrite.why_not]
    return Update(changed, left, final.revision.edited(_edits(copies)))


def _edits(rewrites: list[Rewrite]) -> list[Edit]:
    return [edit for rewrite in rewrites if not rewrite.why_not for edit in rewrite.edits]


def _apply_checked(
    start: Edited, rewrites: list[Rewrite], worked: Callable[[Edited, Rewrite], bool]
) -> tuple[Edited, list[Rewrite]]:
    """Markup can defeat an edit, so each must read back as it was meant."""
    while planned := [rewrite for rewrite in rewrites if not rewrite.why_not]:
        after = Edited(start.scored, start.revision.edited(_edits(planned)))
        if not (failed := {rewrite for rewrite in planned if not worked(after, rewrite)}):
            return after, rewrites
        why = "its markup would not show the change; retype it by hand"
        rewrites = [
            replace(rewrite, why_not=why) if rewrite in failed else rewrite for rewrite in rewrites
        ]
    return start, rewrites


def _number_holds(state: Edited, rewrite: Rewrite) -> bool:
    stated = state.manuscripts.claims.by_id.get(rewrite.claim)
    typed = printings(state.manuscripts, stated) if stated else ()
    here = [printing.stated for printing in typed if printing.spot.place == rewrite.place]
    return any(holds(state.judge.outcome(claim)) for claim in here)


def _bold_shows(state: Edited, rewrite: Rewrite) -> bool:
    tables = [table for table in state.manuscripts.tables if not table.mismatches]
    spots = [entry.spot for table in tables for entry in table.entries if entry.id == rewrite.claim]
    return any(_describe(spot, spot.is_bold) == rewrite.new for spot in spots)


def _describe(spot: Spot, bold: bool) -> str:
    return f"{spot.text} in bold" if bold else spot.text


def _bold_rewrites(before: Edited, now: Edited) -> Iterator[Rewrite]:
    for key, (table, contest) in now.contests.items():
        was_right = key in before.contests and not before.contests[key][1].misplaced
        outcomes = (now.outcomes.get(entry.id) for entry in contest.entries)
        why_not = None
        if not (contest.stated or was_right):
            why_not = "its bold did not mark the best; if it should, give the table `bold: best`"
        elif not all(holds(outcome) for outcome in outcomes if outcome):
            why_not = "a number that it competes with does not hold"
        examples = [entry for entry in (*contest.entries, *table.entries) if entry.spot.is_bold]
        edits = {}
        try:
            for entry in contest.misplaced:
                edits[entry] = unbolded(entry) if entry.spot.is_bold else bolded(entry, examples)
        except LeftAlone as why:
            why_not = why_not or str(why)
        for entry in contest.misplaced:
            spot = entry.spot
            old, new = _describe(spot, spot.is_bold), _describe(spot, not spot.is_bold)
            yield Rewrite(entry.id, spot.place, old, new, why_not, tuple(edits.get(entry, ())))


def _values_rewrites(state: Edited, forced: Sequence[str]) -> Iterator[Rewrite]:
    """A copy of values.tex gets the values that its document prints."""
    documents = state.manuscripts.documents
    for reading in state.manuscripts.named_readings:
        if not (copies := values.copies(documents, reading)):
            continue
        published = (outcome for outcome in state.scored.outcomes if outcome.stated.published)
        outcomes = [*state.outcomes.values(), *published]
        known = values.exported(outcomes, state.scored.protocol.scoring.rounding)
        for name, text, file, match in values.outdated(documents, reading, known):
            edit = Edit.of(file, *match.span(2), values.in_latex(known[name]))
            forms = {(value[:1] in "-−", value[:1] == "<") for value in (text, known[name])}
            why_not = None
            if len(forms) > 1 and name not in forced and name.rpartition(".")[0] not in forced:
                why_not = f"its sign or its bound would change; {NAME_IT}"
            place = Origin(file, match.start()).place
            yield Rewrite(name, place, text, known[name], why_not, (edit,))
        defined = [
            (copy, match) for copy in copies for match in values.DEFINITION.finditer(copy.text)
        ]
        file, last = defined[-1]
        lacking = {name for name, _, _ in reading.page.values} - {match[1] for _, match in defined}
        end = last.end()
        for name in sorted(lacking & known.keys()):
            edit = Edit.of(file, end, end, "\n" + values.definition(name, known[name]))
            yield Rewrite(name, Origin(file, end).place, "nothing", known[name], None, (edit,))
