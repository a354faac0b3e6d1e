"""Numbers as they are printed. How many digits they show is part of what they say."""

import math
import re
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal
from typing import Literal

SIGNIFICANT_DIGITS = 12
WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
]
BLANK = "[ \u2009]"  # within a cell or a paragraph
POWERS = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "m": 6, "mn": 6}
POWERS |= {"billion": 9, "b": 9, "bn": 9, "trillion": 12}
UNITS = {
    "points": rf"(?:%|percent(?:age)?)?(?:{BLANK}|-)*(?:points?|pts?)\b|pp\b|p\.p\.",
    "%": rf"%|per{BLANK}?cent\b|pct\b",
    "ms": r"(?:ms|msecs?|milliseconds?)\b",
    "s": r"(?:s|secs?|seconds?)\b",
    "×": rf"[x×](?!\w|{BLANK}*[0-9])",
}
SCALES = {"%": -2, "points": -2, "ms": -3}

FALL = "↓▼▽⇓"
# An arrow that ends a word, as in ECE↓, says which way is better.
_SIGN = rf"[-+−–]{BLANK}{{0,3}}|(?<![a-z])[{FALL}]{BLANK}?|(?<!or )\bminus{BLANK}"
_EXPONENT = "(?:[-−–][0-9]{1,3}|[+]?[0-9]{1,2})(?![0-9])"
_DIGITS = (
    rf"10\^{_EXPONENT}"
    r"|(?:[1-9][0-9]{0,2}(?:[,\u2009'][0-9]{3})+(?![0-9])|[0-9]{1,30}|(?<![a-z])(?=\.[0-9]))"
    rf"(?:[.·](?!10\^)[0-9]{{1,40}})?(?:e{_EXPONENT}|{BLANK}*[×x·⋅*]{BLANK}*10\^{_EXPONENT})?"
)
_POWER = (
    rf"(?:{BLANK}|-)*(?:{'|'.join(word for word in POWERS if len(word) > 1)})\b"
    rf"|(?-i:[kKMB]\b|{BLANK}+[kKM](?![\w-]))"
)
_ONE = (
    rf"(?:(?:USD|\$)\s*)?({_SIGN})?({_DIGITS}|\b(?:{'|'.join(WORDS)})\b)({_POWER})?"
    rf"(?:{BLANK}*({'|'.join(UNITS.values())}))?"
)
_WORD = rf"[a-z][a-z–'-]*+{BLANK}++"
_PERCENT = r"[0-9]{2}(?:\.[0-9]+)?\s*(?:%|per ?cent\b)"
_NAME = r"C\.I\.|CIs?|CrI|conf\.? int\b\.?|(?:confidence|credible)[\s-]+(?:interval|limit|bound)s?"
LEVEL = (
    rf"(?:(?<![0-9.]){_PERCENT}[\s-]*+(?:(?!with\b|and\b){_WORD}){{0,3}}?(?:{_NAME}|intervals?)"
    rf"|(?<![a-z])(?:{_NAME})(?:[\s_]*(?:9[059]{BLANK}?%(?!\s*(?:[-–]|to\b))|(?<=[I_])9[059]))?)"
    r"(?![a-z])(?:\s*[(\[]CI[)\]])?"
)
"""The words that name an interval, such as "95% bootstrap CI"."""
ASIDE = (
    r"(?:[a-z][a-z -]{0,20}(?:[<>]=?|[=≤≥])[^a-z,;()\[\]\t\n]+(?:(?:,(?=[0-9]{3})|e-?)[0-9]+)*"
    r"|[0-9]+/[0-9]+)"
)
"""Another number in an interval's brackets, such as p < 0.01 or 50/60."""
_NAMED = rf"(?:{_WORD}){{0,3}}?{LEVEL}{BLANK}*+(?:{_WORD}){{0,2}}?[:,=]?\s*+"
_OPENING = (
    rf"(?:(?:{BLANK}++(?:{_WORD}){{1,6}}?(?=[\[(](?:{_WORD}){{0,3}}?{LEVEL}))?"
    rf"\s*+_?[\[(]\s*+(?:{ASIDE}[,;]\s*+)?(?:{_NAMED}[\[(]?)?|[,;]?{BLANK}*+{_NAMED}[\[(]?)\s*+"
)
_CLOSING = (
    rf"(?:(?:{BLANK}*[\])])?(?:\s*[,;]?\s*(?:(?:{_WORD}){{0,2}}?{LEVEL}|(?<=[,; ]){ASIDE}))+"
    rf"\s*[\])]|\s*[\])](?:{BLANK}*[\])])?)?"
)
_TO = r"\s*(?:–|--|to)\s*|[-−]|\s+-\s+"  # 0.8 -0.2 is two numbers
BETWEEN_BOUNDS = rf"(?:\s*[,;]\s*|{_TO}|\s*[—~]\s*| and )"
FORMS = {
    "number": _ONE,
    "interval": rf"{_ONE}{_OPENING}{_ONE}{BETWEEN_BOUNDS}{_ONE}{_CLOSING}",
    "ratio": rf"{_ONE}\s*(?:/|of|out of)\s*{_ONE}",
    "range": rf"{_ONE}(?:{_TO}){_ONE}",
    "spread": rf"{_ONE}\s*_?(?:±|\+/?[-−])\s*{_ONE}",
    "bound": rf"(?:[<>]=?|[≤≥⩽⩾])\s*{_ONE}",
}
RELATIONS = {"<=": "≤", "⩽": "≤", ">=": "≥", "⩾": "≥"}
LAYOUTS = {"interval": "{} [{}, {}]", "ratio": "{}/{}", "range": "{} to {}", "spread": "{} ± {}"}
Form = Literal["number", "interval", "ratio", "range", "spread", "bound"]
Rounding = Literal["nearest", "truncate"]


@dataclass(frozen=True)
class PrintedNumber:
    shown: Decimal
    unit: str = ""
    percent: bool = False
    """In hundredths, although no unit says so."""
    in_points: bool = False
    """Its metric counts in points, so that its unit rescales nothing."""

    @property
    def scale(self) -> int:
        return 0 if self.in_points else SCALES.get(self.unit, -2 if self.percent else 0)

    @property
    def value(self) -> Decimal:
        return self.shown.scaleb(self.scale)

    @property
    def step(self) -> Decimal:
        """The place value of the last significant digit."""
        exponent = int(self.shown.as_tuple().exponent)
        if self.shown:
            exponent = max(exponent, self.shown.adjusted() - SIGNIFICANT_DIGITS + 1)
        return Decimal(1).scaleb(exponent + self.scale)

    def span(self, rounding: Rounding = "nearest") -> tuple[Decimal, Decimal]:
        """The lowest and highest value that could be printed like this."""
        value, step = self.value, self.step
        if rounding == "nearest" or len(self.shown.as_tuple().digits) > SIGNIFICANT_DIGITS:
            return value - step / 2, value + step / 2
        almost = step * (1 - Decimal("1e-20"))
        return (value - almost if value <= 0 else value), (value + almost if value >= 0 else value)

    def bounds(self, rounding: Rounding = "nearest") -> tuple[float, float]:
        """The span, as the outermost doubles that lie in it."""
        low, high = self.span(rounding)
        lowest, highest = float(low), float(high)
        return (
            math.nextafter(lowest, math.inf) if Decimal(repr(lowest)) < low else lowest,
            math.nextafter(highest, -math.inf) if Decimal(repr(highest)) > high else highest,
        )

    def fits(self, value: float | None, rounding: Rounding = "nearest") -> bool:
        return within(self.bounds(rounding), value)

    def rounded(self, value: float, rounding: Rounding) -> Decimal:
        """A value as it would be shown in this number's place."""
        mode = ROUND_HALF_UP if rounding == "nearest" else ROUND_DOWN
        scaled = Decimal(repr(settled(value))).scaleb(-self.scale)
        return scaled.quantize(self.shown, mode, Context(prec=1000))

    def like(self, value: float | None, extra: int = 0) -> str:
        """A value in this number's unit, with `extra` more places."""
        if value is None:
            return "undefined"
        places = max(0, -int(self.shown.as_tuple().exponent))
        scaled = value * 10**-self.scale
        if places or scaled % 1:
            places += extra
        digits = f"{scaled:z,.{places}f}"
        if self.shown and self.shown.adjusted() < -4:  # as a p-value is
            digits = f"{scaled:.{len(self.shown.as_tuple().digits) - 1 + extra}e}"
        return f"{digits} {self.unit}" if self.unit.isalpha() else digits + self.unit


@dataclass(frozen=True)
class Printed:
    form: Form
    numbers: tuple[PrintedNumber, ...]
    relation: str = ""
    """Of a bound: <, ≤, > or ≥."""

    @classmethod
    def parse(cls, text: str) -> "Printed":
        spaced = re.sub(r"[^\S\u2009]+", " ", text.strip())
        for form, pattern in FORMS.items():
            if match := re.fullmatch(pattern, spaced, re.IGNORECASE):
                parts = match.groups("")
                numbers = [_number(*parts[i : i + 4]) for i in range(0, len(parts), 4)]
                unit = next((number.unit for number in numbers if number.unit), "")
                if form == "ratio" and (unit or any(number.step != 1 for number in numbers)):
                    break
                is_open = spaced.count("(") + spaced.count("[") > spaced.count(")") + spaced.count(
                    "]"
                )
                if is_open and not re.search(LEVEL, spaced, re.IGNORECASE):  # as in 5 (1, 2, 3)
                    break
                sign = re.sub(r"[^<>=≤≥⩽⩾]", "", spaced[:2])
                with_units = tuple(replace(number, unit=number.unit or unit) for number in numbers)
                return cls(form, with_units, RELATIONS.get(sign, sign))  # type: ignore[arg-type]
        raise ValueError(
            f"cannot read {text!r:.60} as a printed number. Examples: 0.8900, 94.2%, 5,400, "
            "882/900, 0.89 [0.85, 0.93], 0.29 to 0.30, 98.0 ± 0.2, < 0.001"
        )

    @classmethod
    def try_parse(cls, text: str) -> "Printed | None":
        try:
            return cls.parse(text)
        except ValueError:
            return None

    def in_percent(self) -> "Printed":
        numbers = tuple(replace(number, percent=True) for number in self.numbers)
        return replace(self, numbers=numbers)

    def in_points(self) -> "Printed":
        numbers = tuple(replace(number, in_points=True) for number in self.numbers)
        return replace(self, numbers=numbers)

    def bounds(self, rounding: Rounding) -> list[tuple[float, float]]:
        """The lowest and the highest value that each number stands for."""
        if self.form != "bound":
            return [number.bounds(rounding) for number in self.numbers]
        limit = float(self.numbers[0].value)
        far = -math.inf if self.relation in "<≤" else math.inf
        near = math.nextafter(limit, far) if self.relation in "<>" else limit
        return [(min(near, far), max(near, far))]

    def says_the_same(self, other: "Printed") -> bool:
        """Whether both mean the same, however spelt. A gain of 2% is not one of 2 points."""
        left, right = (
            [(num.value, num.step, num.unit if num.unit in SCALES else "") for num in numbers]
            for numbers in (self.numbers, other.numbers)
        )
        return (self.form, self.relation, left) == (other.form, other.relation, right)

    def like(self, values: list[float | None], extra: int = 0) -> str:
        texts = [
            number.like(value, extra) for number, value in zip(self.numbers, values, strict=True)
        ]
        if self.form == "bound" and values[0] is not None:  # its own digits would hide the value
            [number] = self.numbers
            return f"{values[0] * 10**-number.scale:.{3 + extra}g}{number.unit}"
        return LAYOUTS.get(self.form, "{}").format(*texts)


def settled(value: float) -> float:
    """Round to 15 digits, so that binary noise cannot tip a value that lies on a half."""
    return float(f"{value:.15g}")


def within(bounds: tuple[float, float], value: float | None) -> bool:
    return value is not None and bounds[0] <= settled(value) <= bounds[1]


def _number(sign: str, digits: str, power: str, unit: str) -> PrintedNumber:
    digits = str(WORDS.index(digits.lower())) if digits.isalpha() else digits
    digits = re.sub(r"\s*[×xX·⋅*]\s*10\^", "e", re.sub(r"^10\^", "1e", digits))
    digits = re.sub("[−–]", "-", re.sub("[,\u2009']", "", digits)).replace("·", ".")
    _, figures, exponent = Decimal(digits).as_tuple()
    exponent = int(exponent) + POWERS.get(re.sub(r"\W", "", power).lower(), 0)
    named = (name for name, spelt in UNITS.items() if re.fullmatch(spelt, unit, re.IGNORECASE))
    return PrintedNumber(
        Decimal((sign.strip() not in ("", "+"), figures, exponent)), next(named, "")
    )
