"""Printed numbers are what the evidence gives."""

from dataclasses import replace
from shlex import quote

from studylock.checks.claims.arithmetic import contradictions
from studylock.checks.context import Context
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.checks.manuscripts.anchors import Manuscripts
from studylock.checks.manuscripts.documents import Reading
from studylock.pipeline.scoring.status import ORDER

MAPPED = Rule(
    "mapped",
    "Each claim must map to exactly one piece of evidence.",
    "Add or fix the keys that tell which.",
)
HOLDS = Rule("holds", "The recomputed value must round to the printed one.")
STATUS = Rule(
    "status",
    "A number must not be presented as stronger than its analysis is.",
    "Say what it is in the text, and in the claim.",
)
ARITHMETIC = Rule(
    "arithmetic",
    "Printed numbers must be possible, and agree with each other.",
    "Fix the printed number.",
)
ANCHORED = Rule(
    "anchored",
    "The manuscript must print the number that its claim checks.",
    "Fix the manuscript, or the claim.",
)
COVERED = Rule(
    "covered",
    "Every number in a marked section must have a claim.",
    "Mark the text that holds results. Anchor a claim to each number, or list it under `ignore`.",
)
READABLE = Rule(
    "readable",
    "Markers must be exact, and all that a marked section prints must be readable.",
    "Fix the marker, or define the macro with \\providecommand. If it prints no result, list it "
    "under `ignore`.",
)


def inspect(context: Context, inspection: Inspection) -> None:
    for outcome in context.outcomes:
        stated, claim = outcome.stated, outcome.stated.claim
        inspection.examined += 1
        why_not = f"that {outcome.unmapped}"
        inspection.require(
            MAPPED, claim.id, "one number", not outcome.unmapped, why_not, place=stated.place
        )
        if outcome.unmapped or not stated.blocking or context.folder.rehearsal:
            continue
        found = outcome.printed if outcome.verdict == "reproduced" else outcome.mismatch
        why = replace(
            HOLDS,
            next_step=f"See why: studylock explain {context.folder.argument} {quote(claim.id)}",
        )
        inspection.compare(
            why, claim.id, outcome.printed, found, place=stated.place, sql=outcome.sql
        )
        if outcome.verdict == "reproduced" and outcome.score.interval_problem:
            inspection.note(f"{claim.id}: {outcome.detail}.", stated.place)
        if claim.status and outcome.status:
            weaker = ORDER.index(outcome.status) > ORDER.index(claim.status)
            inspection.require(
                STATUS, claim.id, claim.status, not weaker, outcome.status, place=stated.place
            )

    for stated, problem in contradictions(
        context.protocol, context.judge.reference, context.outcomes
    ):
        if stated.published:
            inspection.note(
                f"The source contradicts itself. {stated.claim.id}: {problem}", stated.place
            )
        else:
            inspection.compare(
                ARITHMETIC,
                stated.claim.id,
                "no contradiction",
                f"that {problem}",
                place=stated.place,
            )
    inspect_manuscripts(context, inspection)


def inspect_manuscripts(context: Context, inspection: Inspection) -> None:
    """Markers count in every document that the claims name, whether it is listed or not."""
    manuscripts = Manuscripts(context.folder)
    ignored: dict[Reading, list[str]] = {}
    for manuscript, listed_at in context.claims.manuscripts:
        path = manuscripts.path(manuscript.path, listed_at)
        for reading in manuscripts.readings(path):
            ignored.setdefault(reading, []).extend(manuscript.ignore or [])
        if not manuscripts.has_marked_text(path):
            nothing = "none after a `studylock: begin` comment, so nothing is checked"
            inspection.compare(COVERED, manuscript.path, "marked text", nothing, place=listed_at)
    for stated in context.claims.claims:
        if anchor := stated.claim.anchor:
            for reading in manuscripts.readings(manuscripts.path(anchor.file, stated.place)):
                ignored.setdefault(reading, [])
            for place, found in manuscripts.at_anchor(stated):
                inspection.compare(
                    ANCHORED, stated.claim.id, stated.claim.printed, found, place=place
                )
    for reading, ignore in ignored.items():
        for place, found in dict.fromkeys(manuscripts.unread(reading, ignore)):
            inspection.compare(READABLE, place.path.name, "readable text", found, place=place)
        for place, found in dict.fromkeys(manuscripts.unclaimed(reading, ignore)):
            inspection.compare(COVERED, place.path.name, "a claim", found, place=place)


GATE = Gate(
    "claims",
    "Every claim maps to exactly one piece of evidence, and each one that blocks holds.",
    "claims",
    inspect,
    lambda context: context.claims.claims or context.claims.manuscripts,
)
