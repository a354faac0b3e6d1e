"""Deciding what to rewrite, and reading the result again before anything is written."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from studylock.pipeline.claims import values
from studylock.pipeline.claims.bold import Contest, contests
from studylock.pipeline.claims.outcome import Outcome
from studylock.pipeline.manuscripts.claimed import Manuscripts
from studylock.pipeline.manuscripts.documents import Documents, Spot
from studylock.pipeline.manuscripts.page import Origin
from studylock.pipeline.manuscripts.tables import BoundTable
from studylock.pipeline.scored import Scored
from studylock.pipeline.updating.bolding import bolded, unbolded
from studylock.pipeline.updating.digits import Retyping
from studylock.pipeline.updating.edits import Edit, LeftAlone, Revision
from studylock.pipeline.updating.stale import Printing, holds, once_true, printings
from studylock.specs.claim_files import ClaimSet
from studylock.specs.errors import InputError, Place, suggest

NAME_IT = "if the claim is right, name it with --claim"


@dataclass(frozen=True)
class Rewrite:
    claim: str
    place: Place
    old: str
    new: str | None
    why_not: str | None = None
    edits: tuple[Edit, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Update:
    changed: list[Rewrite]
    left: list[Rewrite]
    """What does not hold, and was left alone."""
    revision: Revision = field(repr=False)


class Edited:
    """The claims and the manuscripts as some edits leave them."""

    def __init__(self, scored: Scored, revision: Revision) -> None:
        self.scored, self.revision = scored, revision
        written = ClaimSet.read(
            scored.folder, scored.claim_files, scored.written.names, revision.read
        )
        self.manuscripts = Manuscripts(Documents(scored.folder, revision.read), written)
        self.judge = scored.judge_of(self.manuscripts.claims)

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        own = (each for each in self.manuscripts.claims.claims if not each.published)
        return {each.claim.id: self.judge.outcome(each) for each in own}

    @cached_property
    def contests(self) -> dict[Hashable, tuple[BoundTable, Contest]]:
        return {
            (table.stated.claim.id, each.key): (table, each)
            for table in self.manuscripts.tables
            if not (table.misfits or table.stated.published)
            for each in contests(self.scored.protocol, table, self.outcomes)
        }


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
    second, numbers = _settled(first, _numbers(first, forced), _prints)
    third, bold = _settled(second, [*_bold(first, second)], _is_ranked)
    copied = [*_copies(third, forced)]
    revision = third.revision.edited(
        edit for each in copied if not each.why_not for edit in each.edits
    )
    rewrites = [*dict.fromkeys([*rewrites, *numbers, *bold, *copied])]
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


def _numbers(state: Edited, forced: Sequence[str]) -> list[Rewrite]:
    manuscripts = state.manuscripts
    broken = {each.stated.claim.id for each in manuscripts.tables if each.misfits}
    every = [
        each for stated in manuscripts.claims.claims for each in printings(manuscripts, stated)
    ]
    judged = {
        each: outcome
        for each in every
        if not (each.stated.published or broken & {*each.stated.within})
        and not holds(outcome := state.judge.outcome(each.stated))
    }
    named = {each for each in judged if {each.stated.claim.id, *each.stated.within} & {*forced}}
    unsure = [each for each, outcome in judged.items() if each not in named and outcome.recomputed]
    known = once_true(state.scored, unsure)
    found = {
        each: _retyped(state, each, outcome, each in named, each in known)
        for each, outcome in judged.items()
    }
    # One macro may print several claims' numbers, or someone else's.
    sharing: dict[Origin, list[tuple[Edit, ...]]] = defaultdict(list)
    spots = [(each.spot, found.get(each)) for each in every] + [
        (e.spot, None) for e in manuscripts.theirs
    ]
    for spot, rewrite in spots:
        for origin in _origins(spot):
            edits = rewrite.edits if rewrite and not rewrite.why_not else ()
            sharing[origin].append(edits)
    starts = {(spot.reading, spot.first_digit) for spot, _ in spots}
    for printing, rewrite in found.items():
        spot = printing.spot
        if spot.companion and starts.isdisjoint((spot.reading, at) for at in spot.companion):
            why = "the digits right after it have no claim, and would be out of step"
            found[printing] = replace(rewrite, why_not=rewrite.why_not or why)
        origins = {(o.file.path.resolve(), o.offset): o for o in _origins(printing.spot)}
        shared = ((e, origins.get((e.path, e.start))) for e in rewrite.edits)
        if any(edit not in others for edit, at in shared if at for others in sharing[at]):
            why = "the same typed digits print another number too"
            found[printing] = replace(rewrite, why_not=rewrite.why_not or why)
    unprinted = (o for o in state.outcomes.values() if not (o.stated.shown_at or o.stated.typed_at))
    return [*found.values()] + [
        Rewrite(o.stated.claim.id, o.stated.place, o.printed, None, o.unmapped or o.mismatch)
        for o in unprinted
        if not holds(o)
    ]


def _origins(spot: Spot) -> Iterator[Origin]:
    return map(spot.reading.page.origin, spot.span)


def _retyped(
    state: Edited, printing: Printing, outcome: Outcome, named: bool, once_held: bool
) -> Rewrite:
    claim, spot = printing.stated.claim, printing.spot
    rewrite = Rewrite(claim.id, spot.place, spot.text, outcome.recomputed)
    try:
        if not (claim.parsed and outcome.recomputed) or None in outcome.values:
            raise LeftAlone(outcome.unmapped or outcome.detail or "the evidence gives no value")
        if claim.interval and claim.interval.draws:
            raise LeftAlone("only your own bootstrap gives its bounds")
        if claim.n not in (None, outcome.score.n):
            raise LeftAlone(f"its n is now {outcome.score.n:,}, and not {claim.n:,}")
        retyping = Retyping(spot, claim.parsed, state.scored.protocol.scoring.rounding)
        for position, (low, value, high) in enumerate(state.judge.spans(outcome)):
            if value is not None and not low <= value <= high:
                retyping.put(position, value)
    except LeftAlone as why:
        return replace(rewrite, why_not=str(why))
    doubts = {
        "the inequality no longer holds": claim.parsed.form == "bound",
        "no recorded version of the evidence gave it": not once_held,
        "its sign would change": retyping.changes_sign,
        "it would round to zero": retyping.vanishes,
    }
    doubt = next((why for why, applies in doubts.items() if applies and not named), None)
    why_not = doubt and f"{doubt}; {NAME_IT}"
    return replace(rewrite, new=retyping.text, edits=tuple(retyping.edits), why_not=why_not)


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
