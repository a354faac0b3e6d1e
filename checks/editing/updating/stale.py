"""Which printed numbers the evidence has moved away from, and which it never gave."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from studylock.checks.claims.outcome import Outcome
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Reading, Spot
from studylock.checks.manuscripts.page import Origin, Page
from studylock.checks.scored import Scored
from studylock.specs.claim_files import Stated
from studylock.specs.entries import Frozen, Seal
from studylock.specs.errors import InputError


@dataclass(frozen=True, eq=False)
class Printing:
    """A claim's number at one of the places where it is typed."""

    stated: Stated
    spot: Spot


def printings(manuscripts: Manuscripts, stated: Stated) -> Iterator[Printing]:
    claim = stated.claim
    for spot in manuscripts.spots(stated):
        with suppress(ValueError):  # the audit says that it is no number
            typed = replace(stated, claim=claim.printing(spot.text)) if claim.anchor else stated
            yield Printing(typed, spot)
    file = manuscripts.documents.file(stated.place.path) if stated.typed_at else None
    if file and stated.typed_at and claim.printed:
        (line, column), page = stated.typed_at, Page()
        page.write(claim.printed, Origin(file, file.line_starts[line - 1] + column))
        yield Printing(stated, Spot(Reading(page, lambda _: Page()), range(page.length)))


def once_true(scored: Scored, stale: list[Printing]) -> set[Printing]:
    """The stale numbers that held before an amendment, or for an earlier version of a log."""
    lock, held = scored.workspace.lock, set[Printing]()
    before_changes = [
        lock.entries[parent]
        for position, entry in enumerate(lock.entries)
        if isinstance(entry, Frozen) or (isinstance(entry, Seal) and entry.origin)
        for parent in lock.ancestry.parents[position]
    ]
    for entry in reversed(before_changes):
        if not (rest := [printing for printing in stale if printing not in held]):
            break
        then = scored.workspace.at(lock.until(entry.id))
        with then.warehouse() as warehouse:
            earlier = Scored(then, warehouse, scored.claim_files, scored.written)
            if any(printing.stated.claim.sql for printing in rest):
                earlier.publish_scores()
            judge = earlier.judge_of(scored.claims)
            for printing in rest:
                with suppress(InputError):  # the claim names something that was added later
                    if holds(judge.outcome(printing.stated)):
                        held.add(printing)
    return held


def holds(outcome: Outcome) -> bool:
    return outcome.verdict in ("reproduced", "consistent", "exported")
