"""Where a number begins and ends in the text of a page, and which digits are no number."""

import re
from collections.abc import Iterator, Sequence

from studylock.specs.printed import (
    ASIDE,
    BETWEEN_BOUNDS,
    BLANK,
    FALL,
    FORMS,
    LEVEL,
    UNITS,
    WORDS,
    Printed,
)

LONGEST_FIRST = ("interval", "spread", "ratio", "range", "bound", "number")
LEAD = re.compile(
    rf"(?:(?:[<>]=?|[≤≥⩽⩾]){BLANK}*)?(?P<sign>(?:(?:USD|\$){BLANK}*)?(?:[-+−–{FALL}]{BLANK}{{0,3}})?)\Z"
)
START = r"(?<![0-9])(?<![0-9][.,·])(?<!(?<![A-Za-z])\.(?=[0-9]))(?!(?<=[%+/])[-−–])"
END = r"(?![0-9]|[.,·][0-9])"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred(?: and)?|thousand(?: and)?"
# Prefixes and suffixes that change a number's value but are in none of its printed forms.
BEFORE = re.compile(
    r"(?:(?<![\w%)\]+/–-])[-–—]\$?|(?<![0-9%)\]+/])−\$?"
    rf"|(?<![0-9%)\]+/])(?<![0-9%)\]]{BLANK})−{BLANK}+|(?<!or )\bminus{BLANK}"
    rf"|(?<![a-z])[{FALL}]|√|[0-9]\^[-−]?|[0-9]e[-+−]?|\b(?:{_TENS})[- ])\Z",
    re.IGNORECASE,
)
AFTER = re.compile(
    rf"(?<=[0-9])(?:(?!x\b)[^\W\d_]+(?<=[a-zμ])|\u2009[0-9]+|\u2044[0-9]+|\^[-−][0-9]+)|{BLANK}*[‰‱¢]"
    rf"|(?<=ty)[- ](?:{'|'.join(WORDS)})\b|{BLANK}*[×·⋅]{BLANK}*[0-9]+\^\S+"
    rf"|(?<=%)p\b|{BLANK}*(?:[万萬亿億千百]|\((?:%|thousands?|millions?)\))|{BLANK}(?-i:B)(?![\w-])"
    rf"|{BLANK}(?:dozen|lakh|crore|mio|thousands|millions|billions|and a half)\b",
    re.IGNORECASE,
)
# What belongs to the number before it: 91.5(15), 90% (180/200), 91.5 (SD 1.5), 91.5^+2,
# 91.5_0.2, 0.90—0.93, or an interval that is typed in none of its forms.
COMPANION = re.compile(
    rf"\([0-9]+\)|\^[-+−][0-9][^A-Za-z\t\n]*|{BLANK}*[(\[]{BLANK}*"
    r"(?:(?:±|s\.?[de]\.?|std\.?)[\s=:]*[.0-9]|[-+−]?[0-9]*[./%])[^A-Za-z)\]\n]*[)\]]"
    r"|_\(?[0-9]*\.?[0-9]+|—[0-9]*\.[0-9]+"
    rf"|{BLANK}*[(\[][^A-Za-z)\]\t\n]*[0-9]\.[0-9][^)\]\t\n]*?(?:[–,]|\bto\b|[0-9]-)[^A-Za-z)\]\t\n]*[0-9]\.[0-9]+"
    rf"|{BLANK}*[(\[]{BLANK}*(?:IQR|inter-?quartile|Q1|25th|range|min)[^)\]\t\n]*"
    rf"|(?:[^0-9.\t\n]{{0,40}}?(?:[(\[][^)\]\t\n]{{0,30}}?[)\]]?[^0-9.\t\n]{{0,9}}?)?){LEVEL}"
    r"(?:[^0-9\t\n]{1,20}[0-9][0-9.]*){2}",
    re.IGNORECASE,
)
RELATION = re.compile(rf"[<>≤≥⩽⩾≪≫≲≳≦≧≠±∓]{BLANK}*\Z")
AFTER_INTEGER = re.compile(r"\^[0-9]+| [0-9]{3}(?![0-9.])")
OTHER_UNIT = re.compile(
    rf"{BLANK}*(?:[μun]s|(?:micro|nano)seconds?|mins?|minutes?|h|hrs?|hours?|cents?|bps"
    r"|basis points|per mille)\b",
    re.IGNORECASE,
)
DIGITS = re.compile(r"(?:(?<![\w.])\.)?[0-9]+(?:[.,][0-9]+)*")
# A name such as R1, GPT-4 or top_5; an address; or the mark of a footnote.
WORD = re.compile(
    r"(?P<exempt>https?://[^\s|)]+|\^[0-9](?![0-9.,][0-9]|[0-9]))"
    r"|(?<![0-9A-Za-z])[A-Za-z\u0391-\u03c9](?:[-_^]?[0-9A-Za-z]|(?<=[0-9])\.[0-9])*+"
)
MEASURED = re.compile(rf"{BLANK}*(?:{UNITS['%']}|{UNITS['points']})", re.IGNORECASE)
NUMBERS_A_THING = re.compile(
    r"(?:\b(?:v|versions?|release|python|cuda|(?:py)?torch|tensorflow|ubuntu|apache|licen[cs]e|BY|SA"
    r"|GPL|sec(?:tions?)?|chapter|tables?|fig(?:ures?)?|eq(?:uations?)?|theorem|appendix|grant|no"
    r"|vol)\b[-.:\s]*|[§/]\s*|[=>~]=\s*)\Z",
    re.IGNORECASE,
)
NAMES_A_THING = re.compile(r"[/+]|\.[0-9x]|(?![xe]\b|e[-−0-9]|m?s\b)[A-Za-z]")
BARE_INTERVAL = re.compile(
    rf"\s*[\[(]?\s*(?P<low>{FORMS['number']}){BETWEEN_BOUNDS}(?P<high>{FORMS['number']})\s*[\])]?\s*",
    re.IGNORECASE,
)


def whole_number(text: str, start: int, form: str, in_our_units: bool, first: bool) -> range:
    """The span of the number at `start`, with any sign or unit that an anchor's words took.

    If the number comes `first` in its anchor, a relation such as < before it is taken too.
    """
    pattern = re.compile(FORMS[form], re.IGNORECASE)
    number = pattern.match(text, start)
    while number and _closes_more(number[0]):  # that bracket was opened before the number
        number = pattern.match(text, start, number.end() - 1)
    assert number
    end = number.end()
    if before := BEFORE.search(text, max(0, start - 16), start):
        start = before.start()
    if first and (before := RELATION.search(text, max(0, start - 4), start)):
        start = before.start()
    endings = [AFTER, OTHER_UNIT] if in_our_units else [AFTER]
    if number[0].isdigit():
        endings.append(AFTER_INTEGER)
    ends = [after.end() for pattern in endings if (after := pattern.match(text, end))]
    return range(start, max([end, *ends]))


def _closes_more(text: str) -> bool:
    return text.count(")") + text.count("]") > text.count("(") + text.count("[")


def end_of_brackets(text: str, span: range) -> int:
    """Where a number ends, or else the bracket that it leaves open."""
    number = text[span.start : span.stop]
    is_open = number.count("(") + number.count("[") > number.count(")") + number.count("]")
    rest = is_open and re.compile(r"[^()\[\]\t\n]{0,200}[)\]]").match(text, span.stop)
    return rest.end() if rest else span.stop


def asides(text: str, span: range) -> list[range]:
    """The other numbers in an interval's brackets. Each needs a claim of its own."""
    if not re.search("[=<>≤≥/]", text[span.start : span.stop]):
        return []
    match = re.compile(FORMS["interval"], re.IGNORECASE).search(text, span.start, span.stop)
    if not match:
        return []
    # Each number has four groups, of which the second is its digits.
    between = (match.end(2), match.start(6)), (match.end(10), match.end())
    pattern = re.compile(rf"{LEVEL}|({ASIDE})", re.IGNORECASE)
    found = (aside for start, stop in between for aside in pattern.finditer(text, start, stop))
    return [range(*aside.span()) for aside in found if aside[1]]


def bounds_in(text: str, span: range) -> list[range]:
    """The two ends of an interval that stands with no estimate."""
    match = BARE_INTERVAL.fullmatch(text, span.start, span.stop)
    return [range(*match.span(end)) for end in ("low", "high")] if match else []


def is_a_result(text: str, digits: range) -> bool:
    """Where most numbers are none: a share, a spread, or a decimal that is no version."""
    before = text[max(0, digits.start - 24) : digits.start]
    if re.compile(LEVEL, re.IGNORECASE).match(text, digits.start):
        return False
    if MEASURED.match(text, digits.stop) or before.rstrip().endswith("±"):
        return True
    is_decimal = re.fullmatch(r"[0-9]{0,3}\.[0-9]+", text[digits.start : digits.stop])
    return bool(
        is_decimal
        and not (NUMBERS_A_THING.search(before) or NAMES_A_THING.match(text, digits.stop))
    )


def in_names(text: str) -> set[int]:
    """The positions of the digits that are part of a name."""
    return {
        position
        for word in WORD.finditer(text)
        for digits in DIGITS.finditer(text, *word.span())
        if word["exempt"] or not _is_glued_result(text, word.start(), digits)
        for position in range(*digits.span())
    }


def _is_glued_result(text: str, start: int, digits: re.Match[str]) -> bool:
    """Versions look like 3.5 or v0.3, and sizes like 0.5B. Results look like 83.3, 0.99 or 7%."""
    before, after = text[start : digits.start()].lower(), text[digits.end() : digits.end() + 1]
    if before in ("x", "usd", "eur", "vs") or MEASURED.match(text, digits.end()):
        return True
    if before.endswith("sub-") or (before.endswith("^") and len(digits[0]) > 1):
        return True
    if digits[0].count(".") != 1 or after.isalpha() or re.search(r"\bv$", before):
        return False
    return before[-1] == "_" or not re.match(r"[1-9]\.", digits[0])


def spans_of_numbers(
    text: str, within: range, names: set[int], forms: Sequence[str] = LONGEST_FIRST
) -> Iterator[range]:
    """Each number in a cell, in the longest form that can be read."""
    cell, done = text[within.start : within.stop], 0
    if Printed.try_parse(cell) and not DIGITS.search(cell):  # a word, such as eight
        yield range(within.stop - len(cell.lstrip()), within.start + len(cell.rstrip()))
    for digits in DIGITS.finditer(cell):
        level = re.compile(LEVEL, re.IGNORECASE).match(cell, digits.start())
        if digits.start() < done or within.start + digits.start() in names or level:
            continue
        lead = LEAD.search(cell, done, digits.start())
        assert lead
        spans = (
            whole_number(cell, start, form, in_our_units=True, first=False)
            for form in forms
            for start in (lead.start(), lead.start("sign"))
            if re.compile(FORMS[form], re.IGNORECASE).match(cell, start)
        )
        for span in spans:
            if span.stop >= digits.end() and Printed.try_parse(cell[span.start : span.stop]):
                break
        else:
            span = range(lead.start(), len(cell.rstrip()))
        whole = range(within.start + span.start, within.start + span.stop)
        yield whole
        for aside in asides(text, whole):
            yield from spans_of_numbers(text, aside, names, forms)
        done = span.stop
