"""Whether a number stands in a sentence that cites someone, so that it may be theirs."""

import re
from itertools import takewhile

from studylock.checks.manuscripts.documents import Spot
from studylock.checks.manuscripts.page import Page

SHORTENED = ("al", "e.g", "i.e", "cf", "vs", "Fig", "Sec", "Tab", "Eq", "App", "Ref", "ref")
STOP = "".join(rf"(?<!\b{re.escape(word)})" for word in SHORTENED) + r"(?<!\b[A-Z])[.!?]"
END = re.compile(rf"\n|{STOP}(?=\s|$)(?![^(\n]{{0,200}}\))")
"""Of a sentence, which is never inside brackets."""
YEAR = r"(?:19|20)[0-9]{2}[a-z]?"
SEEN = re.compile(
    rf"\bet\s+al\b|[A-Z][^\W\d]+\s*[(\[]{YEAR}[)\],;]|[A-Z][^\W\d]+,?\s+{YEAR}\s*[)\];]"
    r"|\[[0-9]+(?:\s*[,–-]\s*[0-9]+)*\]|\[[A-Z][A-Za-z+]+[0-9]{2}[a-z]?[],]"
    r"|(?<!\w)@[A-Za-z][\w:-]+|\b(?:arXiv|doi)\b"
)
TYPED = re.compile(
    rf"\\[A-Za-z]*[cC]ite|\[\^[^\]]+\]|(?:<sup>|\\textsuperscript\{{)[0-9]|{YEAR}\]\(|\]\[\w+\]"
    r"|(?:\]\(|\\href\{|\\url\{)[^)}]*(?:arxiv|doi\.org|aclanthology|openreview)"
    r"|[^\W\d]{3}[.,]?[¹²³⁴-⁹]"
)
TRAILING = re.compile(r".~?(?:\\[A-Za-z]*|\[\^[^\]]+\])?", re.DOTALL)


def citation_beside(spot: Spot) -> str | None:
    """Wherever its digits are printed, since a macro may print them in several places."""
    page = spot.reading.page
    shifts = (at - spot.first_digit for at in page.positions(page.origin(spot.first_digit)))
    found = (_citation(page, range(spot.span.start + by, spot.span.stop + by)) for by in shifts)
    return next((match[0] for match in found if match), None)


def _citation(page: Page, span: range) -> re.Match[str] | None:
    paragraph = page.text.rfind("\n", 0, span.start) + 1
    ends = (end.end() for end in END.finditer(page.text, paragraph))
    start = max(takewhile(lambda at: at <= span.start, ends), default=paragraph)
    stop = found.start() if (found := END.search(page.text, span.stop)) else page.length - 1
    if seen := SEEN.search(f"{page.text[start : span.start]} {page.text[span.stop : stop + 1]}"):
        return seen
    # A command that cites prints nothing that we read, so it is looked for where it was typed.
    last = page.origin(stop)
    origins = (page.origin(at) for at in range(max(start - 1, 0), stop + 1))
    first = next(o for o in origins if o.file is last.file and o.offset <= last.offset)
    trailing = TRAILING.match(last.file.text, last.offset)
    typed = last.file.text[first.offset if start else 0 : trailing.end() if trailing else None]
    return TYPED.search(typed)
