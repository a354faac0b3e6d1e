"""Telling the numbers that count headings and list items from those that say something."""

import re

HEADING = re.compile(r"([1-9][0-9]?(?:\.[0-9]{1,2})*)([.)]?) +(?=[^\W\d])")
TITLES = re.compile(
    r"(?:Abstract|Introduction|Background|Methods?|Setup|Data(?:sets)?|Experiments|Evaluation"
    r"|(?:Main )?Results|Analysis|Ablations?|Discussion|Limitations|Conclusions?)$",
    re.IGNORECASE,
)


class Numbering:
    def __init__(self) -> None:
        self._heading: list[int] = []
        self._items = {0}

    def heading_prefix(self, text: str) -> int:
        """The length of the number that starts a heading, if it is a place in the outline."""
        if not (match := HEADING.match(text)):
            return 0
        place, title = [int(level) for level in match[1].split(".")], text[match.end() :]
        previous = self._heading + [0] * len(place)
        follows = place == [*previous[: len(place) - 1], previous[len(place) - 1] + 1]
        if not (match[2] or (follows and title[0].isupper()) or TITLES.match(title)):
            return 0
        self._heading = place
        return match.end()

    def counts_an_item(self, number: int, first: bool) -> bool:
        """A list shows its first number as typed, which may carry on an earlier list."""
        counts = not first or number == 0 or number - 1 in self._items
        self._items.add(number)
        return counts
