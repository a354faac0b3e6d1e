"""What the words around a number say of how it was worked out."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

from studylock.checks.manuscripts.citations import sentence_at
from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.numbers import end_of_brackets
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
    "a credible interval": r"credible|(?-i:CrI|HDI|HPD)",
    "another kind of interval": r"(?:prediction|tolerance) interval|Agresti|Jeffreys|Newcombe",
}
# Two numbers that look like an interval, and are none.
RANGES = {"a range": r"\bIQR\b|inter-?quartile|\bmin\w*\W+max|[(\[]range\b"}
SPREADS = {
    "se": r"standard errors?|st(?:d|and)?\.? ?err\w*"
    r"|(?:±\s*(?:(?:1|one) )?|\()s\.?e\.?m?(?![\w-])|(?-i:SEM)|\As\.?e\b\.?(?![ -]?\w)|(?-i: SE)\Z",
    "sd": r"standard deviations?|st(?:d|dev)\b(?!\.? ?err)|(?:±\s*(?:(?:1|one) )?|\()s\.?d\b"
    r"|\A(?:s\.?d|\u03c3)\b\.?(?![ -]?\w)|(?-i: SD)\Z",
    "half_width": rf"{LEVEL}|half[- ]widths?|margins? of error",
}
MULTIPLE = re.compile(
    r"(?i)(?<![\w.])(?<!table )(?<!figure )(two|three|(?:twice|double) the|[23]|1\.96)\s*[×x·*]?\s*"
    r"(?:standard [de]\w+|s\.?[de]m?s?\b|\u03c3)"
)
OTHER_LEVEL = re.compile(
    r"(?i)(?<![0-9.])[89][0-9](?:\.[0-9]+)?\s*%\s*(?:(?:confidence\s+)?level|[lu]c?l\b)"
)
GAINS = {
    "relative": r"(?<![a-z])(?:relative\b(?! to\b)|relatively\b(?! (?!over|on|in|by)[a-z])|rel\b)",
    "absolute": r"(?<![a-z])(?:absolute\b(?! (?:\w+ )?(?:error|value|deviation))"
    r"|abs\b|percentage points?|pp\b)",
}
COUNT = rf"(?:\d{{1,3}}|{'|'.join(WORDS)})"
RUNS = re.compile(
    rf"(?i)\b({COUNT})[\s-]+(?:\w+\s+){{0,2}}?seeds\b"
    rf"|\b(?:over|across|of)\s+({COUNT})\s+(?:\w+\s+)?(?:runs|trials|repetitions)\b"
)
CLAUSE_WORD = r"(?!(?:and|or|but|while|vs)\b)[^\W\d_][\w-]*+"
LEADING = re.compile(rf"(?:\b{CLAUSE_WORD}(?:(?<=rel|abs)\.)?[ \u2009]+){{1,2}}\Z")
# Further off, "relative" may be about something else, such as positions.
KIND_OF_GAIN = re.compile(
    r"(?i)\b(?:relative|absolute|rel\.|abs\.) (?:\(not \w+\) |[\w-]+ ){0,2}?"
    r"(?:terms|gain|improv|increase|decrease|reduc|drop|change|differen|boost|loss|margin|rise|fall)"
)
CLAUSE_END = re.compile(r"(?s).*(?:\b(?:and|but|while|whereas|vs)\b|;|(?<!\w)[0-9])")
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
    def _own(self) -> str:
        """The number, with the rest of its brackets and any that follow."""
        text = self._page.text
        end = end_of_brackets(text, self._spot.span)
        label = LABEL.match(text, end)
        return text[self._spot.span.start : label.end() if label else end]

    @cached_property
    def _of_interval(self) -> list[str]:
        text = self._page.text
        around = " | ".join(text[span.start : span.stop] for span in self._surroundings)
        if self._table:
            notes = self._table.notes
            farther = [around, _without_intervals(text[notes.start : notes.stop])]
        else:
            farther = [_without_intervals(around)]
        return [self._own, *self._headings, *farther]

    @cached_property
    def _of_gain(self) -> list[str]:
        text, span = self._page.text, self._spot.span
        trailing = TRAILING.match(text, span.stop)
        leading = LEADING.search(text, max(0, span.start - 100), span.start)
        beside = [match[0] for match in (trailing, leading) if match]
        if not self._table:
            before = text[self._surroundings[0].start : span.start]
            beside.append(" ".join(KIND_OF_GAIN.findall(CLAUSE_END.sub("", before, 1))))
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
    def levels_of_bound(self) -> set[float]:
        """A heading such as "5%" may be its percentile, or its level."""
        alone = (re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?%", text) for text in self._headings[:1])
        shares = [float(match[1]) for match in alone if match]
        return {
            level
            for share in shares
            for level in (round(abs(100 - 2 * share), 9), share)
            if level > 50
        }

    @property
    def methods(self) -> set[str]:
        near = self._of_interval[: -1 if self._table else 1]
        said = [
            _methods(self._own) | _named(RANGES, self._own),
            *(methods_in(text) or _named(RANGES, text) for text in near[1:]),
            methods_in(self._of_interval[-1]),
        ]
        return next(filter(None, said), set())

    @property
    def spreads(self) -> set[str]:
        return next(filter(None, map(_spreads, self._of_interval)), set())

    @property
    def gains(self) -> set[str]:
        return next(filter(None, (_named(GAINS, text) for text in self._of_gain)), set())


def _named(spellings: dict[str, str], text: str) -> set[str]:
    return {name for name, spelt in spellings.items() if re.search(spelt, text, re.IGNORECASE)}


def _without_intervals(text: str) -> str:
    """Another interval's words are its own."""
    return re.sub(FORMS["interval"], " ", text, flags=re.IGNORECASE)


def _spreads(text: str) -> set[str]:
    times = {
        "half_width" if match[1] == "1.96" else "multiple" for match in MULTIPLE.finditer(text)
    }
    return _named(SPREADS, MULTIPLE.sub(" ", text)) | times


def _methods(text: str) -> set[str]:
    """The name of a test does not count."""
    methods = _named(METHODS, re.sub(r"(?i)\S+ (?:re\w+ )?tests?\b|\S+ p\s*[<=>]", " ", text))
    return methods - {"percentile"} if "bca" in methods else methods


def levels_in(text: str) -> Iterator[tuple[range, float]]:
    """Each confidence level in percent, with the span of its digits."""
    for named in chain(re.finditer(LEVEL, text, re.IGNORECASE), OTHER_LEVEL.finditer(text)):
        if digits := re.compile(r"[0-9]+(?:\.[0-9]+)?").search(text, *named.span()):
            yield range(*digits.span()), float(digits[0])


def methods_in(text: str) -> set[str]:
    """A method counts in a clause that names an interval."""
    clauses = re.split(r"[.;]\s+(?=[A-Za-z])", text)
    named = (clause for clause in clauses if re.search(rf"{LEVEL}|interval", clause, re.IGNORECASE))
    return _methods(" ".join(named))


def counts_of_folds(text: str) -> dict[range, int]:
    found = re.finditer(r"(?i)(?<![\w.])([0-9]{1,4})[ -]folds?\b", text)
    return {range(*match.span(1)): int(match[1]) for match in found}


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
