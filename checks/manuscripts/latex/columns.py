"""A table's columns may change what their cells show."""

import re
from collections.abc import Callable

from studylock.checks.manuscripts.latex import siunitx, vocabulary
from studylock.checks.manuscripts.page import Page

INSERTED = re.compile(r"[@!<>]\{((?:[^{}]|\{[^{}]*\})*)\}")


def column_problem(
    spec: str, types: dict[str, str], numbers: siunitx.Options, typeset: Callable[[str], Page]
) -> str | None:
    """How a column spec changes its numbers, if so. `types` holds what \\newcolumntype defined."""
    for part in _with_types(spec, types):
        for page in map(typeset, INSERTED.findall(part)):
            if page.unread or re.search(r"[-−–.%\w]", page.text):
                return "adds to the numbers in its cells"
        for options in re.findall(r"S(?:\[([^]]*)\])?", _letters(part)):
            settings = numbers | siunitx.options(options)
            if siunitx.rounds(settings) or siunitx.changes_digits(settings):
                return "rounds the numbers in its cells"
    return None


def has_bold_numbers(spec: str, types: dict[str, str]) -> bool:
    """Whether a spec sets bold anywhere but in the first row or column, which hold headings."""
    spec = re.sub(r"(?:row|column)\{1\}\s*=\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,]*)", "", spec)
    spec = re.sub(r"^(?:[|\s]|@\{[^{}]*\})*>\{[^{}]*\}", "", spec)
    return any(map(vocabulary.BOLD.search, _with_types(spec, types)))


def _with_types(spec: str, types: dict[str, str]) -> list[str]:
    used, named = [spec], set[str]()
    for part in used:  # grows as it goes, since one type may use another
        fresh = set(_letters(part)) & types.keys() - named
        used += [types[name] for name in sorted(fresh)]
        named |= fresh
    return used


def _letters(spec: str) -> str:
    return re.sub(r"\\[A-Za-z]+", "", spec)
