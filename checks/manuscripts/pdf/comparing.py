"""Finding a manuscript's numbers in its PDF, each among the same words or in the same row."""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from studylock.checks.manuscripts.page import Doubt, Page, Unread
from studylock.checks.manuscripts.pdf.items import SYMBOL, UNMAPPED, is_number, items
from studylock.checks.manuscripts.pdf.reading import NO_FONT_MAP, Pdf

CONTEXT = 20  # items on each side of a number: a few words
WORD = 5  # items
JUMP = 12_000  # items that floats and footnotes may put between two lines of a sentence
ATTACHED = ("-", "±", "<", ">", "≤", "≥", "↓", UNMAPPED)


class Gap(NamedTuple):
    """What the PDF may have where the source's text is not worked out."""

    longest: int
    admits: re.Pattern[str]


GAPS = {
    "citation": Gap(200, re.compile(rf"[^\W\d]|[-\n{UNMAPPED}]|[0-9]+")),
    "reference": Gap(24, re.compile(r"[^\W\d]|[-\n]|[0-9]+(?:\.[0-9]+)?|\.[0-9]+")),
    "symbol": Gap(2, re.compile(rf"[^\W\d]|{UNMAPPED}|[0-9]")),
    "unit": Gap(3, re.compile(r"[^\W\d]|%")),
    "unknown": Gap(60, re.compile(r"[^\W\d]|\n")),
}


@dataclass(frozen=True)
class Window:
    """Items of the source that must follow each other in the PDF."""

    indexes: range
    firm: range
    """The part that must be there even if it is in doubt."""
    without: range = range(0)
    is_strict: bool = False
    """It passes over no number, and never leaves its place."""


class Comparison:
    def __init__(self, page: Page, pdf: Pdf) -> None:
        """Erases from the page what was in doubt, and is shown not to be printed."""
        self._page, self._pdf = page, pdf
        self._taken: dict[int, int] = {}
        self._index()
        branches = [
            (doubt, spans) for doubt, spans in page.doubted.items() if doubt.kind != "value"
        ]
        if unprinted := [
            span for doubt, spans in branches for span in spans if self._lacks(doubt, span)
        ]:
            page.erase(unprinted)
            self._index()

    def _index(self) -> None:
        page = self._page
        placed: list[tuple[float, str | Gap]] = [
            (at, GAPS["symbol"] if item == SYMBOL else item) for item, at in items(page.text)
        ]
        placed += ((at - 0.5, GAPS.get(kind, "\n")) for at, kind in page.gaps)
        # Letters right after a number may be its unit.
        unknown = (one.position for one in page.unread)
        placed += (
            (at - 0.5, GAPS["unknown"])
            for at in unknown
            if not page.text[max(at - 2, 0) : at].rstrip(" \u2009")[-1:].isdigit()
        )
        placed.sort(key=lambda pair: pair[0])
        self._positions, self._items = [at for at, _ in placed], [item for _, item in placed]
        self._skips: dict[tuple[int, int], list[int]] = {}
        """From each end of a doubted stretch, in the direction into it, to the item past it."""
        for doubt, spans in page.doubted.items():
            for stretch in map(self._indexes, spans if doubt.kind != "value" else ()):
                if stretch:
                    self._skips.setdefault((stretch.start, 1), []).append(stretch.stop)
                    self._skips.setdefault((stretch.stop - 1, -1), []).append(stretch.start - 1)

    def _indexes(self, span: range) -> range:
        return range(
            bisect_left(self._positions, span.start), bisect(self._positions, span.stop - 1)
        )

    def _numbers(self, indexes: range) -> list[int]:
        return [
            at for at in indexes if isinstance(item := self._items[at], str) and is_number(item)
        ]

    def _around(self, core: range) -> range:
        """Some more items on each side, within the paragraph. In a table, the whole row."""
        start, stop = core.start, core.stop
        reach = len(self._items) if self._items and self._is_in_a_row(start) else CONTEXT
        while start > max(core.start - reach, 0) and self._items[start - 1] != "\n":
            start -= 1
        if reach == CONTEXT and core.start - start >= CONTEXT / 2:  # those before it say enough
            reach = CONTEXT // 4
        while stop < min(core.stop + reach, len(self._items)) and self._items[stop] != "\n":
            stop += 1
        return range(start, stop)

    def shows(self, number: range, words: range) -> bool:
        """One number of the PDF vouches for only one of the source."""
        firm = self._indexes(range(min(number.start, words.start), max(number.stop, words.stop)))
        own = self._indexes(number)
        seed = next(iter(self._numbers(own)), own.start)
        window = Window(self._around(firm), firm)
        places = self._pdf.places.get(str(self._items[seed]), [])
        free = [place for place in places if self._taken.get(place, seed) == seed]
        if (place := next(self._places(window, seed, free), None)) is not None:
            self._taken[place] = seed
        return place is not None

    def shows_words(self, span: range) -> bool:
        indexes = self._indexes(span)
        has_words = any(str(self._items[index]).isalpha() for index in indexes)
        return not has_words or self._stands(Window(indexes, range(0)))

    def why_not(self, number: range) -> str:
        """What the PDF has in place of a number that it does not show."""
        digits = (str(self._items[at]) for at in self._numbers(self._indexes(number)))
        places = self._pdf.places.get(next(digits, ""), [])
        if any(UNMAPPED in self._pdf.items[max(at - WORD, 0) : at + WORD] for at in places):
            return f"that {NO_FONT_MAP}"
        return "that number only in other places" if places else "no such number"

    def prints_no_number_at(self, unread: Unread) -> bool:
        """Only amid other text can it be told where an unknown command's own begins and ends."""
        at = bisect_left(self._positions, unread.position)
        indexes = self._around(range(at, at))
        sides = range(indexes.start, at), range(at, indexes.stop)
        is_amid = all(any(isinstance(self._items[index], str) for index in side) for side in sides)
        in_table = self._page.table_at(unread.position)
        return bool(is_amid or in_table) and self._stands(Window(indexes, range(0), is_strict=True))

    def _lacks(self, doubt: Doubt, span: range) -> bool:
        """No number of it may be there, and something must show that the whole was left out."""
        stretch = self._indexes(span)
        numbers = self._numbers(stretch)
        present = [at for at in numbers if self._items[at] in self._pdf.places]
        is_branch = doubt.kind == "branch"
        # An argument may be printed elsewhere, as a note is.
        if not numbers or any(not is_branch or self._may_stand(at) for at in present):
            return False
        absent = (int(self._positions[at]) for at in set(numbers).difference(present))
        doubts = (self._page.doubts_on(range(at, at + 1), range(at, at + 1)) for at in absent)
        if is_branch and [doubt] in doubts:
            return True
        around = self._around(stretch)
        has_sides = around.start < stretch.start and stretch.stop < around.stop
        return has_sides and self._stands(Window(around, range(0), stretch, is_strict=True))

    def _may_stand(self, number: int) -> bool:
        """Whether the PDF has it anywhere with the same word before it, or after it."""
        sides = range(max(number - WORD, 0), number + 1), range(number, number + WORD + 1)
        windows = (
            Window(range(side.start, min(side.stop, len(self._items))), range(number, number + 1))
            for side in sides
        )
        return any(next(self._places(window, number), None) is not None for window in windows)

    def _stands(self, window: Window) -> bool:
        in_doubt = {
            index
            for start in window.indexes
            for stop in self._skips.get((start, 1), ())
            for index in range(start, min(stop, window.indexes.stop))
        }
        seeds = [
            index
            for index in window.indexes
            if isinstance(self._items[index], str) and self._items[index] != "\n"
            if index in window.firm or index not in in_doubt
            if index not in window.without
        ]
        seed = min(
            seeds, key=lambda at: len(self._pdf.places.get(str(self._items[at]), ())), default=None
        )
        return seed is not None and next(self._places(window, seed), None) is not None

    def _places(self, window: Window, seed: int, places: list[int] | None = None) -> Iterator[int]:
        """Where the PDF has the seed, with all the rest of the window around it."""
        if places is None:
            places = self._pdf.places.get(str(self._items[seed]), [])
        for may_jump in (False,) if window.is_strict else (False, True):
            for place in places:
                if all(
                    self._follows(window, seed + step, place + step, step, may_jump)
                    for step in (-1, 1)
                ):
                    yield place

    def _follows(self, window: Window, index: int, place: int, step: int, may_jump: bool) -> bool:
        """Whether the window's items, from `index` on in one direction, stand from `place` on."""
        shown, noise = self._pdf.items, self._pdf.noise
        waiting, seen = [(index, place, may_jump)], set[tuple[int, int, bool]]()
        while waiting:
            index, place, may_jump = state = waiting.pop()
            if state in seen or not 0 <= place < len(shown):
                continue
            seen.add(state)
            if index not in window.indexes:
                if self._ends_cleanly(index, place, step):
                    return True
                continue
            item = self._items[index]
            if index not in window.firm:
                waiting += ((past, place, may_jump) for past in self._skips.get((index, step), ()))
            if index in window.without or item == "\n":
                waiting.append((index + step, place, may_jump))
            elif isinstance(item, Gap):
                waiting += ((index + step, end, may_jump) for end in self._ends(item, place, step))
            elif shown[place] == item:
                waiting.append((index + step, place + step, may_jump))
            elif item == "-" and shown[place] == "\n" and self._is_hyphen(index):
                waiting.append((index + step, place, may_jump))
            if shown[place] == "\n" or (
                place in noise and not (window.is_strict and is_number(shown[place]))
            ):
                waiting.append((index, place + step, may_jump))
            if may_jump and shown[place] == "\n" and not self._is_in_a_row(index):
                breaks = self._pdf.places["\n"]
                ends = sorted((place, place + step * JUMP))
                near = breaks[bisect(breaks, ends[0]) : bisect_left(breaks, ends[1])]
                waiting += ((index, other, False) for other in near)
        return False

    def _is_in_a_row(self, index: int) -> bool:
        position = int(self._positions[min(index, len(self._items) - 1)] + 0.5)
        table = self._page.table_at(position)
        return bool(table and position in table.cells)

    def _is_hyphen(self, index: int) -> bool:
        """As in GPT-4, where a line may end."""
        position = int(self._positions[index])
        return self._page.text[position - 1 : position].isalnum()

    def _ends(self, gap: Gap, place: int, step: int) -> Iterator[int]:
        shown = self._pdf.items
        for end in range(place, place + step * (gap.longest + 1), step):
            yield end
            if not (0 <= end < len(shown) and gap.admits.fullmatch(shown[end])):
                return

    def _ends_cleanly(self, index: int, place: int, step: int) -> bool:
        """A number that begins or ends its paragraph has no sign or unit that the source lacks."""
        is_the_edge = not 0 <= index < len(self._items) or self._items[index] == "\n"
        if not (is_the_edge and is_number(self._pdf.items[place - step])):
            return True
        return self._pdf.items[place] not in (ATTACHED if step < 0 else ("%", "±"))
