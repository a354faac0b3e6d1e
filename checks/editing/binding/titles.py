"""The titles of the sections that a number stands in, and what they say of it."""

import re
from bisect import bisect
from functools import lru_cache

from studylock.checks.editing.binding.slices import UNCLEAR
from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.page import Page

TITLED = re.compile(
    r"(?:^ {0,3}(?P<hashes>#{1,6})\s[^\n]*|<h(?P<digit>[1-6])[^>]*>\s*"
    r"|\\(?P<command>chapter|(?:sub){0,2}section|paragraph)\*?\s*(?:\[[^\]]*\])?\{[^}\n]*)\Z",
    re.MULTILINE,
)
"""What stands before a title's text, where it is typed."""
COMMANDS = ["chapter", "section", "subsection", "subsubsection", "paragraph"]
UNDERLINED = re.compile(r"[^\n]*\n {0,3}(=+|-+) *$", re.MULTILINE)
PLAIN = """the on for in of test set data dataset benchmark task results result experiments
    experiment evaluation performance scores main"""


def titles_above(page: Page, position: int) -> list[str]:
    """The outermost comes first."""
    sections = _sections(page)
    index = bisect(sections, position, key=lambda section: section[0])
    return sections[index - 1][1] if index else []


@lru_cache(4)
def _sections(page: Page) -> list[tuple[int, list[str]]]:
    sections, by_level = [], dict[int, str]()
    for line in re.finditer(r"\S[^\n]*", page.text):
        file, offset = page.origin(line.start())
        level = _level(file.text, offset)
        if level is not None and not page.table_at(line.start()):
            by_level = {outer: title for outer, title in by_level.items() if outer < level}
            by_level[level] = line[0]
            sections.append((line.start(), list(by_level.values())))
    return sections


def _level(typed: str, offset: int) -> int | None:
    """None unless a title's text starts here."""
    if mark := TITLED.search(typed, max(offset - 100, 0), offset):
        if mark["command"]:
            return COMMANDS.index(mark["command"])
        return len(mark["hashes"]) if mark["hashes"] else int(mark["digit"])
    if underline := UNDERLINED.match(typed, offset):
        return 1 if "=" in underline[1] else 2
    return None


def keys_of_titles(vocabulary: Vocabulary, page: Page, position: int) -> Keys:
    """A model or a metric in a title may only be what others are compared with."""
    keys: Keys = {"where": {}}
    for title in titles_above(page, position):
        own = vocabulary.of_phrase(title, [*PLAIN.split(), *vocabulary.attributes])
        if own is None:  # as in "Beyond men"
            own = {"where": {attribute: UNCLEAR for attribute, *_ in vocabulary.slices_in(title)}}
        keys["where"] |= own.get("where", {})
        if "dataset" in own:
            keys["dataset"] = own["dataset"]
    return keys
