"""Which stale numbers are rewritten, and why the others are not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from studylock.checks.claims.outcome import Outcome
from studylock.checks.editing.updating.digits import Retyping
from studylock.checks.editing.updating.edited import NAME_IT, Edited, Rewrite
from studylock.checks.editing.updating.edits import Edit, LeftAlone
from studylock.checks.editing.updating.stale import Printing, holds, once_true, printings
from studylock.checks.manuscripts.citations import citation_beside
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.page import Origin


def numbers(state: Edited, forced: Sequence[str]) -> list[Rewrite]:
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
    _leave_entangled(found, every, manuscripts)
    unprinted = (o for o in state.outcomes.values() if not (o.stated.shown_at or o.stated.typed_at))
    return [*found.values()] + [
        Rewrite(o.stated.claim.id, o.stated.place, o.printed, None, o.unmapped or o.mismatch)
        for o in unprinted
        if not holds(o)
    ]


def _leave_entangled(
    found: dict[Printing, Rewrite], every: list[Printing], manuscripts: Manuscripts
) -> None:
    """One macro may print several claims' numbers, and a number may have an unclaimed half."""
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
    citation = claim.anchor and citation_beside(spot)
    doubts = {
        "the inequality no longer holds": claim.parsed.form == "bound",
        "no recorded version of the evidence gave the old number": not once_held,
        f"its sentence seems to cite someone (at `{citation}`), so it may be theirs": citation,
        "its sign would change": retyping.changes_sign,
        "it would round to zero": retyping.vanishes,
    }
    doubt = next((why for why, applies in doubts.items() if applies and not named), None)
    why_not = doubt and f"{doubt}; {NAME_IT}"
    return replace(rewrite, new=retyping.text, edits=tuple(retyping.edits), why_not=why_not)
