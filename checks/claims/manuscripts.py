"""Finding printed numbers in Markdown and LaTeX."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from os.path import relpath
from pathlib import Path

from studylock.specs import limits
from studylock.specs.claim_files import Stated
from studylock.specs.claims import Manuscript
from studylock.specs.errors import Place
from studylock.specs.folder import Folder, read_text
from studylock.specs.printed import DIGITS, FORMS, SCALES, Printed

MARKER = re.compile(r"(?:<!--|%)\s*studylock:\s*(begin|end)\b", re.IGNORECASE)
# Not the end of a name such as R1, GPT-4 or top_5, nor the middle of a longer number.
START = r"(?<![A-Za-z0-9])(?<![0-9][.,])(?<![A-Za-z][-_])(?<!\.(?=[0-9]))"
END = r"(?![0-9]|[.,][0-9])"
ANY_FORM = "|".join(FORMS[form] for form in ("interval", "ratio", "range", "number"))
TABLE_END = {".tex": r"\\end\{(?:tabular|longtable|array)", ".md": r"^\s*$"}

# Each replaces markup with what a reader sees of it.
COMMENTS = {".tex": r"\\url\{[^}]*\}|(?<!\\)%.*", ".md": r"(?s)<!--.*?(?:-->|\Z)"}
NOT_TEXT = (
    "[A-Za-z]*cite[a-z]*|[a-zC]*ref|label|claim|includegraphics|begin|end|"
    "[vh]space|c?midrule|cline|(?:text|cell|row)?color"
)
DASH_AS_MINUS = (r"(?<![\w%-])(?:–|--)(?=\.?[0-9])", "-")
MARKUP = {
    ".tex": [
        (
            r"\\begin\{(?:tabular[*x]?|longtable|array|minipage)\}(?:\[[^]]*\])?(?:\{(?:[^{}]|\{[^{}]*\})*\})+",
            " ",
        ),
        (r"\\multi(?:column|row)\{[^}]*\}\{[^}]*\}", " "),
        (rf"\\(?:{NOT_TEXT})\*?(?:\[[^]]*\]|\([a-z]*\))*\{{[^}}]*\}}", " "),
        (r"\{,\}|(?<=[0-9])\\,(?=[0-9]{3})", ","),
        (r"\\([%_])", r"\1"),
        (r"\\\\(?:\[[^]]*\])?|\\[A-Za-z]+\*?|\\.|[~&]|(?<=[A-Za-z}])[{}]+", " "),
        (r"[${}]", ""),
        DASH_AS_MINUS,
    ],
    ".md": [
        (r"\]\([^)\n]*\)|https?://[^\s|]+|\[\^[^]]*\]|</?[A-Za-z][^>\n]*>|&nbsp;", " "),
        (r"(?m)^[ \t]*(?:#+[ \t]+[1-9](?:\.[0-9])*\.?|[1-9][.)])(?=[ \t])", " "),  # numbering
        (r"\|", " "),
        (r"[*`\\]|(?<![A-Za-z0-9])_+|_+(?![A-Za-z0-9])", ""),
        DASH_AS_MINUS,
    ],
}


def _replace(pattern: str, replacement: str, text: str) -> str:
    """Line breaks stay, so that line numbers do."""
    return re.sub(
        pattern, lambda found: found.expand(replacement) + "\n" * found[0].count("\n"), text
    )


def _plain(text: str, syntax: str) -> str:
    for pattern, replacement in MARKUP[syntax]:
        text = _replace(pattern, replacement, text)
    return text


class _Page:
    def __init__(self, path: Path, raw: str) -> None:
        self.path, self.raw = path, raw
        self.syntax = ".tex" if path.suffix.lower() in (".tex", ".ltx") else ".md"
        self.uncommented = _replace(COMMENTS[self.syntax], "", self.raw)
        self.text = _plain(self.uncommented, self.syntax)
        self._breaks = [found.end() for found in re.finditer("\n", self.text)]
        self.claimed: set[int] = set()

    def place(self, position: int) -> Place:
        return Place(self.path, bisect(self._breaks, position) + 1)

    def words(self, text: str) -> str:
        words = r"\s*".join(map(re.escape, _plain(text, self.syntax).split()))
        return (
            r"(?<!\w)" * bool(re.match(r"\w", words))
            + words
            + r"(?!\w)" * bool(re.search(r"\w$", words))
        )

    def is_under(self, header: str, position: int) -> bool:
        """Whether these words come earlier in the same table. Another may have them too."""
        start = self._table_starts[bisect(self._table_starts, position) - 1]
        return bool(re.search(self.words(header), self.text[start:position], re.IGNORECASE))

    @cached_property
    def _table_starts(self) -> list[int]:
        lines = zip(self.raw.split("\n"), self._breaks, strict=False)
        return [0, *(after for line, after in lines if re.search(TABLE_END[self.syntax], line))]

    @cached_property
    def marked_lines(self) -> set[int]:
        inside, lines = False, set()
        for number, line in enumerate(self.raw.split("\n"), 1):
            markers = [each.lower() for each in MARKER.findall(line)]
            if inside or "begin" in markers:
                lines.add(number)
            inside = markers[-1] == "begin" if markers else inside
        return lines


def _from_disk(path: Path) -> str:
    return read_text(path, limits.MANUSCRIPT_BYTES)


class Manuscripts:
    def __init__(self, folder: Folder, read: Callable[[Path], str | None] = _from_disk) -> None:
        self._folder, self._pages = folder, cache(lambda path: _Page(path, read(path) or ""))

    def _page(self, name: str, named_at: Place) -> _Page:
        return self._pages(Path(relpath(self._folder.inside(name, named_at.path.parent).resolve())))

    def at_anchor(self, stated: Stated) -> Iterator[tuple[Place, str]]:
        """What stands at each place that fits, spelt as in the claim if it is the same."""
        claim = stated.claim
        assert claim.anchor and claim.printed and claim.parsed
        page = self._page(claim.anchor.file, stated.place)
        slots = {"{}": f"(?P<number>{FORMS[claim.parsed.form]})", "{_}": f"(?>{ANY_FORM})"}
        parts = [
            # Not from after a minus sign, which would lose it.
            rf"{START}(?<!(?<![0-9%])[-−]){slots[part]}{END}" if part in slots else page.words(part)
            for part in re.split(r"(\{_?\})", claim.anchor.text)
        ]
        matches = list(re.finditer(r"\s*".join(filter(None, parts)), page.text, re.IGNORECASE))
        for found in matches:
            if (header := claim.anchor.header) and not page.is_under(header, found.start()):
                yield page.place(found.start()), f"no header like {header!r} in its table"
            # Whole, with any unit that the anchor's own words took from it.
            number = re.compile(FORMS[claim.parsed.form], re.IGNORECASE).match(
                page.text, found.start("number")
            )
            assert number
            page.claimed.update(range(*number.span()))
            text = " ".join(number[0].split())
            yield (
                page.place(number.start()),
                claim.printed if _same(text, claim.parsed) else text,
            )
        if not matches:
            yield stated.place, f"no text like {claim.anchor.text!r} in {claim.anchor.file}"

    def is_marked(self, stated: Stated) -> bool:
        """Whether a claim's number stands in a marked section."""
        if not stated.claim.anchor:
            return False
        page = self._page(stated.claim.anchor.file, stated.place)
        places = [place for place, _ in self.at_anchor(stated) if place.path == page.path]
        return any(place.line in page.marked_lines for place in places)

    def unclaimed(self, manuscript: Manuscript, listed_at: Place) -> Iterator[tuple[Place, str]]:
        page = self._page(manuscript.path, listed_at)
        marked, skipped = page.marked_lines, set(page.claimed)
        if not any(
            line.strip() for n, line in enumerate(page.uncommented.split("\n"), 1) if n in marked
        ):
            yield listed_at, "no text after a `studylock: begin` comment, so nothing is checked"
        for found in re.finditer(r"\\(?:input|include)\{([^}]*)\}", page.uncommented):
            if (line := page.uncommented.count("\n", 0, found.start()) + 1) in marked:
                yield Place(page.path, line), f"{found[0]}, whose numbers are not read from here"
        for phrase in manuscript.ignore or []:
            for found in re.finditer(START + page.words(phrase) + END, page.text, re.IGNORECASE):
                skipped.update(range(*found.span()))
        for found in re.finditer(START + DIGITS, page.text):
            place = page.place(found.start())
            if place.line in marked and found.end() - 1 not in skipped:
                yield place, f"none for {found[0]}"


def _same(text: str, printed: Printed) -> bool:
    try:
        found = Printed.parse(text)
    except ValueError:
        return False
    ours, theirs = (  # a gain of 2% is not one of 2 points
        [(str(n.shown), SCALES.get(n.unit), n.unit == "%") for n in each.numbers]
        for each in (found, printed)
    )
    return ours == theirs
