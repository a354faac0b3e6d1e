"""Telling the numbers that count headings and list items from those that say something."""

import re

HEADING = re.compile(r"([0-9][0-9]?(?:\.[0-9]{1,2})*)([.)]?) +(?=[^\W\d])")


class Numbering:
    def __init__(self) -> None:
        self._heading: list[int] = []
        self._items = {0}

    def heading_prefix(self, text: str) -> int:
        """The length of the number that starts a heading, if it is a place in the outline."""
        if not (match := HEADING.match(text)):
            return 0
        place, title = [int(level) for level in match[1].split(".")], text[match.end() :]
        if not (match[2] or title[0].isupper()) or (place[0] == 0 and len(place) > 1):
            return 0
        previous = self._heading + [0] * len(place)
        # One level counts on, and any below it start again.
        successors = (
            [*previous[:level], previous[level] + 1, *[1] * (len(place) - level - 1)]
            for level in range(len(place))
        )
        follows = place in successors or place in ([0], [1])
        if follows or match[2]:
            self._heading = place
        return match.end() if follows else 0

    def counts_an_item(self, number: int, first: bool) -> bool:
        """A list shows its first number as typed, which may carry on an earlier list."""
        counts = not first or number == 0 or number - 1 in self._items
        self._items.add(number)
        return counts
