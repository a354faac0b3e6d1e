"""Where a number begins and ends in the text of a page, and which digits are no number."""

import re
from collections.abc import Iterator, Sequence

from studylock.specs.printed import BLANK, FORMS, LEVEL, UNITS, WORDS, Printed

LONGEST_FIRST = ("interval", "spread", "ratio", "range", "bound", "number")
LEAD = re.compile(
    rf"(?:(?:[<>]=?|[≤≥⩽⩾]){BLANK}*)?(?P<sign>(?:(?:USD|\$){BLANK}*)?(?:[-+−–]{BLANK}{{0,3}})?)\Z"
)
START = r"(?<![0-9])(?<![0-9][.,·])(?<!(?<![A-Za-z])\.(?=[0-9]))(?!(?<=[%+/])[-−–])"
END = r"(?![0-9]|[.,·][0-9])"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred(?: and)?|thousand(?: and)?"
# Prefixes and suffixes that change a number's value but are in none of its printed forms.
BEFORE = re.compile(
    r"(?:(?<![\w%)\]+/–-])[-–—]\$?|(?<![0-9%)\]+/])−\$?"
    rf"|(?<![0-9%)\]+/])(?<![0-9%)\]]{BLANK})−{BLANK}+|(?<!or )\bminus{BLANK}"
    rf"|√|[0-9]\^[-−]?|[0-9]e[-+−]?|\b(?:{_TENS})[- ])\Z",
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
    rf"|[,;]?{BLANK}*+[(\[]?{BLANK}*{LEVEL}(?:[^0-9\t\n]{{1,8}}[0-9][0-9.]*){{2}}",
    re.IGNORECASE,
)
RELATION = re.compile(rf"[<>≤≥±]{BLANK}*\Z")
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


def whole_number(text: str, start: int, form: str, in_our_units: bool, first: bool) -> range:
    """The span of the number at `start`, with any sign or unit that an anchor's words took.

    If the number comes `first` in its anchor, a relation such as < before it is taken too.
    """
    number = re.compile(FORMS[form], re.IGNORECASE).match(text, start)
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


def in_names(text: str) -> set[int]:
    """The positions of the digits that are part of a name."""
    return {
        position
        for word in WORD.finditer(text)
        for digits in DIGITS.finditer(text, *word.span())
        if word["exempt"] or not _is_a_result(text, word.start(), digits)
        for position in range(*digits.span())
    }


def _is_a_result(text: str, start: int, digits: re.Match[str]) -> bool:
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
        yield range(within.start + span.start, within.start + span.stop)
        done = span.stop
