"""Text as the items on which a source and its PDF agree: letters, numbers, signs and relations."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

UNMAPPED = "\ufffd"
ITEM = re.compile(
    r"(?P<number>(?:[0-9]+(?:(?:,\u2009?|\u2009)[0-9]{3}(?![0-9]))*|(?<![\w.)])(?=\.[0-9]))"
    r"(?:[.·][0-9]+(?:\u2009[0-9]+)*)?)|(?P<dash>[-−–—]+(?=\s*\.?[0-9]))|\S|\n"
)
SIGNS = {"⩽": "≤", "⩾": "≥"} | {sign: sign for sign in f"%±<>≤≥↓↑\n{UNMAPPED}"}
SYMBOL = "?"
"""Stands for a character that a PDF may give as any other."""


def items(text: str) -> Iterator[tuple[str, int]]:
    """Each with its position."""
    for match in ITEM.finditer(text):
        if match["number"]:
            yield re.sub("[,\u2009]", "", match[0]).replace("·", "."), match.start()
        else:
            for item in "-" if match["dash"] else _of_character(match[0]):
                yield item, match.start()


@cache
def _of_character(character: str) -> str:
    if character in SIGNS:
        return SIGNS[character]
    plain = unicodedata.normalize("NFKD", character.replace("\u0131", "i")).casefold()
    if letters := re.sub(r"[\W\d_\u02b0-\u03ff]", "", plain):
        return letters
    return "" if character.isascii() or unicodedata.category(character)[0] in "PZM" else SYMBOL


def is_number(item: str) -> bool:
    return item[-1] in "0123456789"
