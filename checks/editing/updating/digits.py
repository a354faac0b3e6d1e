"""Putting other values into a printed number, in its own digits, unit and markup."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import takewhile

from studylock.checks.editing.updating.edits import Edit, LeftAlone
from studylock.checks.manuscripts.documents import Spot
from studylock.specs.printed import FORMS, WORDS, Printed, PrintedNumber, Rounding, settled

SCIENTIFIC = re.compile(
    r"([1-9](?:\.[0-9]+)?)(?:e|\s*[×x·⋅*]\s*10\^)([-+−–]?)([0-9]+)", re.IGNORECASE
)
SIGN = re.compile(r"--?|[+−–]|&(?:minus|ndash);|\\textminus(?:\{\}| *)")
UNTYPED = "its digits are not typed as they are shown"
POWER_OF_TEN = "it has a power of ten that cannot be kept"


class Retyping:
    def __init__(self, spot: Spot, printed: Printed, rounding: Rounding) -> None:
        self._spot, self._printed, self._rounding = spot, printed, rounding
        text = re.sub(r"[^\S\u2009]", " ", spot.raw_text)
        if not (match := re.search(FORMS[printed.form], text, re.IGNORECASE)):
            raise LeftAlone(UNTYPED)
        self._match = match
        self.edits: list[Edit] = []
        self.changes_sign = self.vanishes = False
        self._shown: list[tuple[int, int, str]] = []

    @property
    def text(self) -> str:
        text = self._spot.raw_text
        for start, end, new in sorted(self._shown, reverse=True):
            text = text[:start] + new + text[end:]
        return " ".join(text.split())

    def put(self, position: int, value: float) -> None:
        """Write `value` in place of the number at `position`, such as the 0.2 of "0.9 ± 0.2"."""
        number = self._printed.numbers[position]
        sign, digits = 4 * position + 1, 4 * position + 2  # each number has four groups in FORMS
        old, start = self._match[digits], self._match.start(digits)
        if scientific := SCIENTIFIC.fullmatch(old):
            new = self._put_scientific(scientific, start, number, value)
        elif re.search(r"[e^]", old, re.IGNORECASE) and not old.isalpha():
            raise LeftAlone(POWER_OF_TEN)
        else:
            new = self._rounded(number, value)
            self._replace(start, old, _format_like(old, abs(new), number.shown))
        self.vanishes |= bool(value and not new and not position)
        if (new < 0) != number.shown.is_signed():
            self.changes_sign = True
            self._put_sign(self._match.span(sign) if self._match[sign] else (start, start), new < 0)

    def _rounded(self, number: PrintedNumber, value: float) -> Decimal:
        relation = self._printed.relation
        if not relation:
            rounding = "nearest" if self._printed.form == "ratio" else self._rounding
            return number.rounded(value, rounding)
        exact = Decimal(repr(settled(value))).scaleb(-number.scale)
        bound = exact.quantize(number.shown, ROUND_CEILING if relation in "<≤" else ROUND_FLOOR)
        if bound == exact and relation in ("<", ">"):  # a strict bound cannot equal the value
            step = number.step.scaleb(-number.scale)
            return bound + step if relation == "<" else bound - step
        return bound

    def _put_scientific(
        self, old: re.Match[str], start: int, number: PrintedNumber, value: float
    ) -> Decimal:
        places = len(old[1].partition(".")[2])
        power = Decimal(repr(settled(value))).scaleb(-number.scale).adjusted()
        new = self._rounded(replace(number, shown=Decimal(1).scaleb(power - places)), value)
        power = new.adjusted()
        if not new or (power and (power < 0) != (old[2] not in ("", "+"))):
            raise LeftAlone(POWER_OF_TEN)
        self._replace(start, old[1], f"{abs(new).scaleb(-power):.{places}f}")
        width = len(old[3]) if old[3].startswith("0") or "e" in old[0] else 0
        self._replace(start + old.start(3), old[3], str(abs(power)).zfill(width))
        return new

    def _put_sign(self, span: tuple[int, int], negative: bool) -> None:
        """A plus takes the place of a minus, whose markup may not stand empty."""
        file, offset = self._spot.reading.page.origin(self._spot.span.start + span[0])
        typed = SIGN.match(file.text, offset)
        if span[1] > span[0] and not typed:
            raise LeftAlone(UNTYPED)
        end = typed.end() if typed and span[1] > span[0] else offset
        self.edits.append(Edit.of(file, offset, end, "-" if negative else "+"))
        self._shown.append((*span, "-" if negative else "+"))

    def _replace(self, start: int, old: str, new: str) -> None:
        self._shown.append((start, start + len(old), new))
        page = self._spot.reading.page
        for index, before, after in _differences(old, new):
            file, offset = page.origin(self._spot.span.start + start + index)
            if not file.text.startswith(before, offset):
                raise LeftAlone(UNTYPED)
            self.edits.append(Edit.of(file, offset, offset + len(before), after))


def _format_like(old: str, new: Decimal, shown: Decimal) -> str:
    """Format `new` with the words, separators and scale of the text `old`."""
    places = len(re.split("[.·]", f"{old}.")[1])
    figures = new.scaleb(-places - int(shown.as_tuple().exponent))
    if old.isalpha():
        word = WORDS[int(figures)] if figures < len(WORDS) else f"{figures:f}"
        return word.capitalize() if old[0].isupper() else word
    separator = next((mark for mark in ",\u2009'" if mark in old), "")
    text = f"{figures:,.{places}f}".replace(",", separator).replace(".", "·" if "·" in old else ".")
    return text.removeprefix("0") if old[0] == "." else text


def _differences(old: str, new: str) -> Iterator[tuple[int, str, str]]:
    """The smallest replacements, since markup may stand between the digits, as in 1{,}797."""
    if len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            if before != after:
                yield index, before, after
    else:
        from_the_end = zip(old[:0:-1], new[:0:-1], strict=False)
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], from_the_end)))
        yield 0, old[: len(old) - kept], new[: len(new) - kept]
