"""A study's texts with some edits made in memory, and what one rewrite is."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

from studylock.checks.claims.bold import Contest, contests
from studylock.checks.claims.outcome import Outcome
from studylock.checks.editing.updating.edits import Edit, Revision
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents
from studylock.checks.manuscripts.tables import BoundTable
from studylock.checks.scored import Scored
from studylock.specs.claim_files import ClaimSet
from studylock.specs.errors import Place

NAME_IT = "if the claim is right, name it with --claim"


@dataclass(frozen=True)
class Rewrite:
    claim: str
    place: Place
    old: str
    new: str | None
    why_not: str | None = None
    edits: tuple[Edit, ...] = field(default=(), repr=False)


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
        unpublished = (stated for stated in self.manuscripts.claims.claims if not stated.published)
        return {stated.claim.id: self.judge.outcome(stated) for stated in unpublished}

    @cached_property
    def contests(self) -> dict[Hashable, tuple[BoundTable, Contest]]:
        return {
            (table.stated.claim.id, contest.key): (table, contest)
            for table in self.manuscripts.tables
            if not (table.mismatches or table.stated.published)
            for contest in contests(self.scored.protocol, table, self.outcomes)
        }
