"""What the words around a number say of how it was worked out."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from studylock.checks.manuscripts.citations import sentence_at
from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.page import Grid
from studylock.specs.printed import FORMS, LEVEL, WORDS

METHODS = {
    "bca": r"BCa|bias[- ]corrected",
    "percentile": r"bootstrap\w*|percentile",
    "wilson": r"Wilson",
    "clopper_pearson": r"Clopper|exact(?= (?:binomial|CI|conf|[0-9]{2}\s*%))",
    "normal": r"Wald|normal[- ]approx\w*",
    "delong": r"DeLong",
    "jackknife": r"jackknife",
}
SPREADS = {
    "se": r"standard errors?|st(?:d|and)?\.? ?err\w*"
    r"|(?:±\s*(?:(?:1|one) )?|\()s\.?e\.?m?(?![\w-])|(?-i:SEM)",
    "sd": r"standard deviations?|st(?:d|dev)\b(?!\.? ?err)|(?:±\s*(?:(?:1|one) )?|\()s\.?d\b",
    "half_width": rf"{LEVEL}|half[- ]widths?|margins? of error",
}
GAINS = {
    "relative": r"\b(?:relative(?:ly)?\b(?! to\b)|rel\b)",
    "absolute": r"\b(?:absolute\b(?! (?:\w+ )?(?:error|value|deviation))"
    r"|abs\b|percentage points?|pp\b)",
}
COUNT = rf"(?:\d{{1,3}}|{'|'.join(WORDS)})"
RUNS = re.compile(
    rf"(?i)\b({COUNT})[\s-]+(?:\w+\s+){{0,2}}?seeds\b"
    rf"|\b(?:over|across|of)\s+({COUNT})\s+(?:\w+\s+)?(?:runs|trials|repetitions)\b"
)
CLAUSE_WORD = r"(?!(?:and|or|but|while|vs)\b)[^\W\d_]+"
LEADING = re.compile(rf"(?:\b{CLAUSE_WORD}\.?[ \u2009]+){{1,4}}\Z")
TRAILING = re.compile(rf"(?:[ \u2009]*\(?{CLAUSE_WORD}){{1,2}}")
LABEL = re.compile(r"[ \u2009]*[(\[][^()\[\]\t\n]*[)\]]")


class Wording:
    """Each thing is as the nearest words say. Those of several numbers may say several."""

    def __init__(self, spot: Spot, headings: Sequence[str] = (), table: Grid | None = None) -> None:
        self._spot, self._headings, self._table = spot, headings[::-1], table
        self._page = spot.reading.page

    @cached_property
    def _surroundings(self) -> list[range]:
        """Its table's caption, or the rest of its sentence."""
        if self._table:
            return self._page.caption_spans(self._table)
        span, sentence = self._spot.span, sentence_at(self._page, self._spot.span)
        return [range(sentence.start, span.start), range(span.stop, sentence.stop)]

    @cached_property
    def _of_interval(self) -> list[str]:
        text = self._page.text
        label = LABEL.match(text, self._spot.span.stop)
        around = " | ".join(text[span.start : span.stop] for span in self._surroundings)
        if not self._table:  # another interval's words are its own
            around = re.sub(FORMS["interval"], " ", around, flags=re.IGNORECASE)
        return [self._spot.raw_text + (label[0] if label else ""), *self._headings, around]

    @cached_property
    def _of_gain(self) -> list[str]:
        text, span = self._page.text, self._spot.span
        trailing = TRAILING.match(text, span.stop)
        leading = LEADING.search(text, max(0, span.start - 60), span.start)
        beside = [match[0] for match in (trailing, leading) if match]
        return [*beside, *self._headings, self._page.caption(self._table) if self._table else ""]

    def spans_of_level(self, level: float) -> Iterator[range]:
        """Where its caption or its sentence states this level."""
        for span in self._surroundings:
            for digits, stated in levels_in(self._page.text[span.start : span.stop]):
                if stated == level:
                    yield range(span.start + digits.start, span.start + digits.stop)

    @property
    def levels(self) -> set[float]:
        said = ({level for _, level in levels_in(text)} for text in self._of_interval)
        return next(filter(None, said), set())

    @property
    def methods(self) -> set[str]:
        return next(filter(None, map(methods_in, self._of_interval)), set())

    @property
    def spreads(self) -> set[str]:
        return next(filter(None, (_named(SPREADS, text) for text in self._of_interval)), set())

    @property
    def gains(self) -> set[str]:
        return next(filter(None, (_named(GAINS, text) for text in self._of_gain)), set())


def _named(spellings: dict[str, str], text: str) -> set[str]:
    return {name for name, spelt in spellings.items() if re.search(spelt, text, re.IGNORECASE)}


def levels_in(text: str) -> Iterator[tuple[range, float]]:
    """Each confidence level in percent, with the span of its digits."""
    for named in re.finditer(LEVEL, text, re.IGNORECASE):
        if digits := re.compile(r"[0-9]+(?:\.[0-9]+)?").search(text, *named.span()):
            yield range(*digits.span()), float(digits[0])


def methods_in(text: str) -> set[str]:
    """A method counts in a clause that names an interval, and not as the name of a test."""
    clauses = re.split(r"[.;]\s+(?=[A-Za-z])", re.sub(r"(?i)\S+ (?:re\w+ )?tests?\b", " ", text))
    named = (clause for clause in clauses if re.search(rf"{LEVEL}|interval", clause, re.IGNORECASE))
    methods = _named(METHODS, " ".join(named))
    return methods - {"percentile"} if "bca" in methods else methods


def counts_of_runs(text: str) -> dict[range, int]:
    """What phrases such as "over five seeds" say, by the span of each count."""
    counts = {
        range(*match.span(match.lastindex or 0)): match[1] or match[2]
        for match in RUNS.finditer(text)
    }
    return {
        span: int(count) if count.isdigit() else WORDS.index(count.lower())
        for span, count in counts.items()
    }
