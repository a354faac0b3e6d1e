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


class Retyping:
    def __init__(self, spot: Spot, printed: Printed, rounding: Rounding) -> None:
        self._spot, self._printed, self._rounding = spot, printed, rounding
        found = re.search(
            FORMS[printed.form], re.sub(r"[^\S\u2009]", " ", spot.seen), re.IGNORECASE
        )
        if not found:
            raise LeftAlone(UNTYPED)
        self._found = found
        self.edits: list[Edit] = []
        self.changes_sign = self.vanishes = False
        self._shown: list[tuple[int, int, str]] = []

    @property
    def text(self) -> str:
        text = self._spot.seen
        for start, end, new in sorted(self._shown, reverse=True):
            text = text[:start] + new + text[end:]
        return " ".join(text.split())

    def put(self, position: int, value: float) -> None:
        """In place of one of its numbers."""
        number, (sign, digits) = self._printed.numbers[position], (4 * position + i for i in (1, 2))
        old, start = self._found[digits], self._found.start(digits)
        if scientific := SCIENTIFIC.fullmatch(old):
            new = self._put_scientific(scientific, start, number, value)
        elif re.search(r"[e^]", old, re.IGNORECASE) and not old.isalpha():
            raise LeftAlone("it has a power of ten that cannot be kept")
        else:
            new = self._rounded(number, value)
            self._replace(start, old, _spelt(old, abs(new), number.shown))
        self.vanishes |= bool(value and not new and not position)
        if (new < 0) != number.shown.is_signed():
            self.changes_sign = True
            self._put_sign(self._found.span(sign) if self._found[sign] else (start, start), new < 0)

    def _rounded(self, number: PrintedNumber, value: float) -> Decimal:
        relation = self._printed.relation
        if not relation:
            return number.rounded(
                value, "nearest" if self._printed.form == "ratio" else self._rounding
            )
        exact, step = (
            Decimal(repr(settled(value))).scaleb(-number.scale),
            number.step.scaleb(-number.scale),
        )
        bound = exact.quantize(number.shown, ROUND_CEILING if relation in "<≤" else ROUND_FLOOR)
        return bound + {"<": step, ">": -step}.get(relation, 0) * (bound == exact)

    def _put_scientific(
        self, old: re.Match[str], start: int, number: PrintedNumber, value: float
    ) -> Decimal:
        places = len(old[1].partition(".")[2])
        power = Decimal(repr(settled(value))).scaleb(-number.scale).adjusted()
        new = self._rounded(replace(number, shown=Decimal(1).scaleb(power - places)), value)
        power = new.adjusted()
        if not new or (power and (power < 0) != (old[2] not in ("", "+"))):
            raise LeftAlone("it has a power of ten that cannot be kept")
        self._replace(start, old[1], f"{abs(new).scaleb(-power):.{places}f}")
        padded = str(abs(power)).zfill(len(old[3]) * (old[3][0] == "0" or old[0].count("e")))
        self._replace(start + old.start(3), old[3], padded)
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
        for at, before, after in _differences(old, new):
            file, offset = page.origin(self._spot.span.start + start + at)
            if not file.text.startswith(before, offset):
                raise LeftAlone(UNTYPED)
            self.edits.append(Edit.of(file, offset, offset + len(before), after))


def _spelt(old: str, new: Decimal, shown: Decimal) -> str:
    """With the old one's words, separators and scale."""
    places = len(re.split("[.·]", f"{old}.")[1])
    figures = new.scaleb(-places - int(shown.as_tuple().exponent))
    if old.isalpha():
        word = WORDS[int(figures)] if figures < len(WORDS) else f"{figures:f}"
        return word.capitalize() if old[0].isupper() else word
    separator = next((each for each in ",\u2009'" if each in old), "")
    text = f"{figures:,.{places}f}".replace(",", separator).replace(".", "·" if "·" in old else ".")
    return text.removeprefix("0") if old[0] == "." else text


def _differences(old: str, new: str) -> Iterator[tuple[int, str, str]]:
    """As small as can be, since markup may stand between the characters, as in 1{,}797."""
    if len(old) == len(new):
        yield from ((at, a, b) for at, (a, b) in enumerate(zip(old, new, strict=True)) if a != b)
    else:
        ends = zip(old[:0:-1], new[:0:-1], strict=False)
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], ends)))
        yield 0, old[: len(old) - kept], new[: len(new) - kept]
