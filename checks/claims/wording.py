"""Where a manuscript's words say something other than what was worked out."""

import re
from collections.abc import Iterator

from studylock.checks.manuscripts.documents import Reading, Spot
from studylock.checks.manuscripts.tables import BoundTable
from studylock.checks.manuscripts.wording import Wording, counts_of_folds, counts_of_runs
from studylock.pipeline.scores.targets import Target, run_count
from studylock.specs.claims import Claim
from studylock.specs.errors import some
from studylock.specs.printed import Printed
from studylock.specs.protocol import Protocol
from studylock.specs.scoring import Scoring

Contradiction = tuple[str, str]
"""What was worked out, and what the words say."""
SPREADS = {"sd": "a standard deviation", "se": "a standard error", "half_width": "half an interval"}
SPREADS["multiple"] = "a multiple of one"
CAPTION_UNITS = {
    "%": r"\((?:in )?%\)|\bin (?:%|per ?cent\b)",
    "ms": r"\((?:in )?ms\)|\bin (?:ms|milliseconds)\b",
}


def level_of(claim: Claim, scoring: Scoring) -> float:
    """In percent."""
    return round(100 * ((claim.interval and claim.interval.level) or scoring.level), 9)


def is_of_interval(claim: Claim) -> bool:
    form = claim.parsed and claim.parsed.form
    is_half_width = claim.spread_kind == "half_width" and (form == "spread" or claim.spread)
    return bool(form == "interval" or claim.bound or is_half_width)


def contradictions(
    claim: Claim, scoring: Scoring, spot: Spot, words: Wording
) -> Iterator[Contradiction]:
    form = claim.parsed and claim.parsed.form
    spread = (
        claim.spread_kind.removeprefix("population_") if form == "spread" or claim.spread else None
    )
    if is_of_interval(claim):
        levels = (claim.bound and words.levels_of_bound) or words.levels
        if levels and (level := level_of(claim, scoring)) not in levels:
            yield f"a level of {level:g}%", f"a level of {min(levels):g}%"
        method = claim.interval.method if claim.interval else scoring.intervals.method
        if claim.metric and words.methods and method not in words.methods:
            yield f"an interval by {method}", f"words for {some(sorted(words.methods))}"
    if spread and not claim.sql and words.spreads and spread not in words.spreads:
        yield SPREADS[spread], f"words for {SPREADS[min(words.spreads)]}"
    if claim.minus and not claim.test and words.gains:
        gain = "relative" if claim.relative else "absolute"
        if gain not in words.gains:
            yield f"words for the {gain} difference", f"words for the {min(words.gains)} one"
    before = spot.reading.page.text[max(0, spot.span.start - 4) : spot.span.start]
    if re.match(r"[-–]\s", spot.text) and re.search(r"[^\s(\[=:][ \u2009]+\Z", before):
        found = "a dash that may be punctuation; close the space, or put the dash in the anchor"
        yield "a sign that touches its number", found


def caption_contradictions(table: BoundTable) -> Iterator[Contradiction]:
    """A caption's unit need not be that of every column, but it must be that of one."""
    ours = [entry for entry in table.entries if entry.keys is not None]
    if not ours or any(entry.lines[1].theirs for entry in table.entries):
        return
    printed = [Printed.parse(entry.keys["printed"]) for entry in ours if entry.keys]
    units = {number.unit for one in printed for number in one.numbers}
    if "points" in units or any(entry.keys and entry.keys.get("percent") for entry in ours):
        units.add("%")
    for unit, spelt in CAPTION_UNITS.items():
        if unit not in units and re.search(spelt, table.caption, re.IGNORECASE):
            yield f"some number in {unit}, as its caption says", "none"


def right_counts(
    protocol: Protocol, targets: list[Target], reading: Reading, span: range
) -> Iterator[int]:
    """The positions of a caption's counts of runs or folds, where some of its numbers have them."""
    text = reading.page.text[span.start : span.stop]
    runs = {run_count(protocol, target) for target in targets}
    folds = {len(protocol.folds(target.condition) or ()) for target in targets}
    for said, true in (counts_of_runs(text), runs), (counts_of_folds(text), folds):
        for digits, count in said.items():
            if count in true:
                yield from (span.start + offset for offset in digits)
