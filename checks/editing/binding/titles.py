"""The title of the section that a number stands in, and what that says of it."""

import re
from bisect import bisect
from functools import lru_cache

from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.page import Page

TITLED = re.compile(
    r"(?:^ {0,3}#{1,6}\s[^\n]*|<h[1-6][^>]*>\s*"
    r"|\\(?:chapter|(?:sub)*section|paragraph)\*?\s*(?:\[[^\]]*\])?\{[^}\n]*)\Z",
    re.MULTILINE,
)
"""What stands before a title's text, where it is typed."""
UNDERLINED = re.compile(r"[^\n]*\n {0,3}(?:=+|-+) *$", re.MULTILINE)
PLAIN = """the on for in of test set data dataset benchmark task results result experiments
    experiment evaluation performance scores main"""


def title_above(page: Page, position: int) -> str:
    titles = _titles(page)
    index = bisect(titles, position, key=lambda title: title[0])
    return titles[index - 1][1] if index else ""


@lru_cache(4)
def _titles(page: Page) -> list[tuple[int, str]]:
    titles = []
    for line in re.finditer(r"\S[^\n]*", page.text):
        file, offset = page.origin(line.start())
        is_a_title = TITLED.search(file.text, max(offset - 100, 0), offset)
        if (is_a_title or UNDERLINED.match(file.text, offset)) and not page.table_at(line.start()):
            titles.append((line.start(), line[0]))
    return titles


def keys_of_title(vocabulary: Vocabulary, page: Page, position: int) -> Keys:
    """A model or a metric in a title may only be what others are compared with."""
    keys = vocabulary.of_phrase(title_above(page, position), PLAIN.split()) or {}
    return {key: keys[key] for key in ("dataset", "where") if key in keys}
