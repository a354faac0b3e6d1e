"""The title of the section that a number stands in, and what that says of it."""

from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.manuscripts.cells import Keys
from studylock.checks.manuscripts.page import Page

LONGEST_TITLE = 8  # words
REACH = 20_000  # characters


def title_above(page: Page, position: int) -> str:
    """The nearest short line that is no sentence, and in no table."""
    end = page.text.rfind("\n", 0, position)
    while end > max(position - REACH, 0):
        start = page.text.rfind("\n", 0, end)
        line = page.text[start + 1 : end].strip()
        is_short = 0 < len(line.split()) <= LONGEST_TITLE and line[-1] not in ".!?,;%"
        if is_short and not page.table_at(end - 1):
            return line
        end = start
    return ""


def keys_of_title(vocabulary: Vocabulary, page: Page, position: int) -> Keys:
    """A model or a metric in a title may only be what others are compared with."""
    keys = vocabulary.of_caption(title_above(page, position))
    return {key: keys[key] for key in ("dataset", "where") if key in keys}
