"""Whether a number stands in a sentence that cites someone, so that it may be theirs."""

import re
from itertools import takewhile

from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.page import Page

ABBREVIATED = ("al", "e.g", "i.e", "cf", "vs", "Fig", "Sec", "Tab", "Eq", "App", "Ref", "ref")
STOP = "".join(rf"(?<!\b{re.escape(word)})" for word in ABBREVIATED) + r"(?<!\b[A-Z])[.!?]"
SENTENCE_END = re.compile(rf"\n|{STOP}(?=\s|$)(?![^(\n]{{0,200}}\))")  # never inside brackets
YEAR = r"(?:19|20)[0-9]{2}[a-z]?"
IN_TEXT = re.compile(
    rf"\bet\s+al\b|[A-Z][^\W\d]+\s*[(\[]{YEAR}[)\],;]|[A-Z][^\W\d]+,?\s+{YEAR}\s*[)\];]"
    r"|\[[0-9]+(?:\s*[,–-]\s*[0-9]+)*\]|\[[A-Z][A-Za-z+]+[0-9]{2}[a-z]?[],]"
    r"|(?<!\w)@[A-Za-z][\w:-]+|\b(?:arXiv|doi)\b"
)
IN_SOURCE = re.compile(
    rf"\\[A-Za-z]*[cC]ite|\[\^[^\]]+\]|(?:<sup>|\\textsuperscript\{{)[0-9]|{YEAR}\]\(|\]\[\w+\]"
    r"|(?:\]\(|\\href\{|\\url\{)[^)}]*(?:arxiv|doi\.org|aclanthology|openreview)"
    r"|[^\W\d]{3}[.,]?[¹²³⁴-⁹]"
)
TRAILING = re.compile(r".~?(?:\\[A-Za-z]*|\[\^[^\]]+\])?", re.DOTALL)


def citation_beside(spot: Spot) -> str | None:
    """A citation in any sentence that prints the number, since a macro may print it in several."""
    page, digit = spot.reading.page, spot.first_digit
    for position in page.positions(page.origin(digit)):
        shift = position - digit
        if citation := _citation(page, range(spot.span.start + shift, spot.span.stop + shift)):
            return citation[0]
    return None


def sentence_at(page: Page, span: range) -> range:
    """Up to its full stop."""
    text = page.text
    paragraph = text.rfind("\n", 0, span.start) + 1
    ends = (match.end() for match in SENTENCE_END.finditer(text, paragraph))
    start = max(takewhile(lambda end: end <= span.start, ends), default=paragraph)
    following = SENTENCE_END.search(text, span.stop)
    return range(start, following.start() if following else page.length - 1)


def _citation(page: Page, span: range) -> re.Match[str] | None:
    text, sentence = page.text, sentence_at(page, span)
    start, stop = sentence.start, sentence.stop
    if citation := IN_TEXT.search(f"{text[start : span.start]} {text[span.stop : stop + 1]}"):
        return citation
    # A command that cites prints nothing that we read, so it is looked for where it was typed.
    file, last = page.origin(stop)
    origins = map(page.origin, range(max(start - 1, 0), stop + 1))
    first = next(offset for source, offset in origins if source is file and offset <= last)
    trailing = TRAILING.match(file.text, last)
    return IN_SOURCE.search(file.text[first if start else 0 : trailing.end() if trailing else None])
