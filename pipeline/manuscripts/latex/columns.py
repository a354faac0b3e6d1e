"""A table's columns may change what their cells show."""

import re
from collections.abc import Callable

from studylock.pipeline.manuscripts.latex import siunitx
from studylock.pipeline.manuscripts.page import Page

INSERTED = re.compile(r"[@!<>]\{((?:[^{}]|\{[^{}]*\})*)\}")


def column_problem(
    spec: str, types: dict[str, str], numbers: siunitx.Options, seen: Callable[[str], Page]
) -> str | None:
    """`types` holds what \\newcolumntype defined, and `seen` sets a piece of LaTeX."""
    used, named = [spec], set[str]()
    for each in used:  # grows as it goes, since one type may use another
        fresh = set(_letters(each)) & types.keys() - named
        used += [types[name] for name in sorted(fresh)]
        named |= fresh
    for each in used:
        for page in map(seen, INSERTED.findall(each)):
            if page.unread or re.search(r"[-−–.%\w]", page.text):
                return "adds to the numbers in its cells"
        for own in re.findall(r"S(?:\[([^]]*)\])?", _letters(each)):
            settings = numbers | siunitx.options(own)
            if siunitx.rounds(settings) or siunitx.changes_digits(settings):
                return "rounds the numbers in its cells"
    return None


def _letters(spec: str) -> str:
    return re.sub(r"\\[A-Za-z]+", "", spec)
