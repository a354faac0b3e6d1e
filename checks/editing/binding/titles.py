"""The titles of the sections that a number stands in, and what they say of it."""

from bisect import bisect
from functools import lru_cache

from studylock.checks.editing.binding.slices import UNCLEAR
from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.page import Page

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
    for start, level in page.titles:
        by_level = {outer: title for outer, title in by_level.items() if outer < level}
        by_level[level] = page.text[start : start + 500].strip().partition("\n")[0]
        sections.append((start, list(by_level.values())))
    return sections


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
