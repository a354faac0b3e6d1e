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


def number_rewrites(state: Edited, forced: Sequence[str]) -> list[Rewrite]:
    manuscripts = state.manuscripts
    broken = {table.stated.claim.id for table in manuscripts.tables if table.mismatches}
    typed, stale, named = list[Printing](), dict[Printing, Outcome](), set[Printing]()
    for stated in manuscripts.claims.claims:
        for printing in printings(manuscripts, stated):
            typed.append(printing)
            if stated.published or broken.intersection(stated.within):
                continue
            if not holds(outcome := state.judge.outcome(printing.stated)):
                stale[printing] = outcome
            if {stated.claim.id, *stated.within}.intersection(forced):
                named.add(printing)
    unsure = [number for number in stale if number not in named and stale[number].recomputed]
    once_held = once_true(state.scored, unsure)
    rewrites = {
        printing: _retyped(state, printing, outcome, printing in named, printing in once_held)
        for printing, outcome in stale.items()
    }
    _leave_entangled(rewrites, typed, manuscripts)
    untyped = []
    for outcome in state.outcomes.values():
        stated = outcome.stated
        if not (stated.shown_at or stated.typed_at or holds(outcome)):
            why_not = outcome.unmapped or outcome.mismatch
            untyped.append(Rewrite(stated.claim.id, stated.place, outcome.printed, None, why_not))
    return [*rewrites.values(), *untyped]


def _leave_entangled(
    rewrites: dict[Printing, Rewrite], typed: list[Printing], manuscripts: Manuscripts
) -> None:
    """One macro may print several claims' numbers, and a number may have an unclaimed half."""
    edits_at: dict[Origin, list[tuple[Edit, ...]]] = defaultdict(list)
    spots = [(printing.spot, rewrites.get(printing)) for printing in typed]
    spots += [(entry.spot, None) for entry in manuscripts.cited_numbers]
    for spot, rewrite in spots:
        for origin in _origins(spot):
            edits_at[origin].append(rewrite.edits if rewrite and not rewrite.why_not else ())
    starts = {(spot.reading, spot.first_digit) for spot, _ in spots}
    for printing, rewrite in rewrites.items():
        spot, why_not = printing.spot, None
        origins = {(origin.file.path.resolve(), origin.offset): origin for origin in _origins(spot)}
        partners = filter(None, [spot.companion, *spot.asides])
        if any(all((spot.reading, index) not in starts for index in span) for span in partners):
            why_not = "the digits right after it have no claim, and would be out of step"
        for edit in rewrite.edits:
            edited = origins.get((edit.path, edit.start))
            if edited and any(edit not in edits for edits in edits_at[edited]):
                why_not = "the same typed digits print another number too"
        rewrites[printing] = replace(rewrite, why_not=rewrite.why_not or why_not)


def _origins(spot: Spot) -> Iterator[Origin]:
    return map(spot.reading.page.origin, spot.own_positions)


def _retyped(
    state: Edited, printing: Printing, outcome: Outcome, is_forced: bool, once_held: bool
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
    doubt = next((why for why, applies in doubts.items() if applies and not is_forced), None)
    why_not = doubt and f"{doubt}; {NAME_IT}"
    return replace(rewrite, new=retyping.text, edits=tuple(retyping.edits), why_not=why_not)
