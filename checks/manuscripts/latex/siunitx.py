"""Numbers and units as siunitx sets them."""

import re
from decimal import ROUND_HALF_UP, Decimal

Options = dict[str, str]

# For each command: `n` is a number, `u` a unit, and `-` joins a range.
COMMANDS = {"num": "n", "tablenum": "n", "numprint": "n", "si": "u", "unit": "u"}
COMMANDS |= {"SI": "nu", "qty": "nu", "numrange": "n-n", "SIrange": "n-nu", "qtyrange": "n-nu"}
UNITS = {"percent": "%", "second": "s", "milli": "m", "micro": "μ", "nano": "n", "kilo": "k"}
UNITS |= {"mega": "M", "giga": "G", "minute": "min", "hour": "h", "hertz": "Hz", "byte": "B"}
UNITS |= {"metre": "m", "meter": "m", "per": "/", "squared": "^2", "%": "%", "us": "μs"}
CHANGING = re.compile(
    r"auto-round|(?:drop|omit)-(?:exponent|zero-decimal)|minimum-decimal|evaluate|round-(?:half|direction|minimum|pad)|zero-decimal"
)
NUMBER = re.compile(r"([-+]?[0-9]{0,30}(?:\.[0-9]{1,30})?)([eEdD][-+]?[0-9]{1,3})?")


def options(text: str) -> Options:
    pairs = (option.partition("=") for option in re.sub(r"[{}\s]", "", text).split(","))
    return {key: value for key, _, value in pairs if key}


def changes_digits(settings: Options) -> bool:
    """Whether the options change a number's digits other than by plain rounding."""
    mode = settings.get("round-mode", "none")
    return mode not in ("none", "off", "places", "figures") or any(map(CHANGING.search, settings))


def rounds(settings: Options) -> bool:
    return settings.get("round-mode") in ("places", "figures")


def number(text: str, settings: Options) -> str:
    """A comma is a decimal mark to siunitx, unless it is told to ignore it."""
    comma = "" if "," in settings.get("input-ignore", "") else "."
    text = re.sub(r"\s", "", text).replace(",", comma).replace("+-", "±").replace("−", "-")
    match, precision = NUMBER.fullmatch(text), settings.get("round-precision", "2")
    if not (match and re.search("[0-9]", match[1])):
        return text.replace("-", "−")
    value = Decimal(match[1])
    if rounds(settings) and re.fullmatch("[0-9]", precision) and len(match[1]) < 19:
        figures = value.adjusted() + 1 if settings["round-mode"] == "figures" else 0
        value = value.quantize(Decimal(1).scaleb(figures - int(precision)), ROUND_HALF_UP)
    exponent = f"e{match[2][1:]}" if match[2] else ""
    return f"{value:f}{exponent}".replace("-", "−")


def unit(text: str) -> str:
    return re.sub(r"\\([A-Za-z]+|%)\s*", lambda macro: UNITS.get(macro[1], macro[1]), text)
