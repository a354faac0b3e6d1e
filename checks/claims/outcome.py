"""A claim, with what the evidence gives for it."""

from dataclasses import dataclass, field
from typing import Literal

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target
from studylock.pipeline.scores.tracing.rows import Selection, listing
from studylock.pipeline.stats.score import Score
from studylock.specs.analyses import AnalysisStatus
from studylock.specs.claim_files import Stated
from studylock.specs.errors import some
from studylock.warehouse.database import Row

Verdict = Literal[
    "reproduced",
    "exported",
    "consistent",
    "within_interval",
    "differs",
    "not_comparable",
    "no_evidence",
]
Values = list[float | None]


@dataclass
class Outcome:
    stated: Stated
    pairs: list[Pair] = field(default_factory=list)
    """Each target, with the one that it is set against or compared with."""
    named: list[Pair] = field(default_factory=list)
    """The pairs, with hidden ids masked."""
    unmapped: str | None = None
    artifacts: int = 1
    """How many things the claim could be about: numbers, a query, or a named quantity."""
    deviations: int = 0
    """For a published claim, how many of its numbers rest on other terms than its source's did."""
    values: Values = field(default_factory=list)
    """One for each printed number, or each gap of a comparison."""
    score: Score = field(default_factory=Score)
    recomputed: str | None = None
    verdict: Verdict | None = "no_evidence"
    """None in a rehearsal."""
    status: AnalysisStatus | None = None
    plan_after_log: bool = False
    detail: str | None = None
    query: str | None = None
    """SQL that gives its value."""
    rows: tuple[Selection, ...] = ()

    @property
    def targets(self) -> list[Target]:
        return [side for pair in self.pairs for side in pair.sides]

    @property
    def sql(self) -> str | None:
        """Lists its rows, or is the claim's own query."""
        return listing(self.rows) or self.stated.claim.sql

    @property
    def is_one_value(self) -> bool:
        """Whether it has one recomputed value, as opposed to a range or a comparison."""
        parsed = self.stated.claim.parsed
        return bool(self.recomputed and parsed and parsed.form != "range")

    @property
    def printed(self) -> str:
        claim = self.stated.claim
        return claim.printed or f"always {'below' if claim.below else 'above'}"

    @property
    def evidence(self) -> str:
        claim = self.stated.claim
        pairs = (
            pair if claim.printed else f"{pair.target} against {pair.other}" for pair in self.named
        )
        named = some(pairs, 3)
        if across := "mean" if claim.mean_of else claim.across:
            named = f"the {across} of {named}"
        if claim.spread and claim.parsed and claim.parsed.form != "spread":
            over = (
                ""
                if claim.spread == "half_width" or any(target.among for target in self.targets)
                else " over runs"
            )
            named = f"the {claim.spread}{over} of {named}"
        if claim.bound:
            named = f"the {claim.bound} bound of {named}"
        return named or claim.sql or claim.quantity or ""

    @property
    def mismatch(self) -> str:
        reasons = "; ".join(filter(None, [self.verdict, self.detail]))
        return f"{self.recomputed or 'no value'} ({reasons})"

    def row(self) -> Row:
        return {
            "id": self.stated.claim.id,
            "printed": self.printed,
            "recomputed": self.recomputed,
            "value": self.values[0] if self.is_one_value else None,
            "verdict": self.verdict,
            **self.score.row(),
            "published": self.stated.published,
            "blocking": self.stated.blocking,
            "status": self.status,
            "plan_after_log": self.plan_after_log,
            "evidence": self.evidence,
            "detail": self.unmapped or self.detail,
        }
