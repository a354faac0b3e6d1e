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
from studylock.specs.entries import Seal
from studylock.specs.errors import InputError

HOLDING = ("reproduced", "consistent", "exported")


@dataclass(frozen=True, eq=False)
class Printing:
    """A claim's number at one of the places where it is typed."""

    stated: Stated
    spot: Spot


def printings(manuscripts: Manuscripts, stated: Stated) -> Iterator[Printing]:
    claim = stated.claim
    for spot in manuscripts.spots(stated):
        with suppress(ValueError):  # the audit says that it is no number
            own = replace(stated, claim=claim.printing(spot.text)) if claim.anchor else stated
            yield Printing(own, spot)
    file = manuscripts.documents.file(stated.place.path) if stated.typed_at else None
    if file and stated.typed_at and claim.printed:
        (line, column), page = stated.typed_at, Page()
        page.write(claim.printed, Origin(file, file.line_starts[line - 1] + column))
        yield Printing(stated, Spot(Reading(page, lambda _: Page()), range(page.length)))


def once_true(scored: Scored, stale: list[Printing]) -> set[Printing]:
    """Those that held before an amendment, or for an earlier version of a log."""
    lock, found = scored.workspace.lock, set[Printing]()
    replacing = (at for at, e in enumerate(lock.entries) if not isinstance(e, Seal) or e.origin)
    for at in reversed([parent for each in replacing for parent in lock.ancestry.parents[each]]):
        if not (rest := [each for each in stale if each not in found]):
            break
        then = scored.workspace.at(lock.until(lock.entries[at].id))
        with then.warehouse() as warehouse:
            earlier = Scored(then, warehouse, scored.claim_files, scored.written)
            if any(each.stated.claim.sql for each in rest):
                earlier.publish_scores()
            judge = earlier.judge_of(scored.claims)
            for each in rest:
                with suppress(InputError):  # it names something that came later
                    found.update([each] * holds(judge.outcome(each.stated)))
    return found


def holds(outcome: Outcome) -> bool:
    return outcome.verdict in HOLDING
