"""Numbers and units as siunitx sets them."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

Options = dict[str, str]

# For each command: `n` is a number, `u` a unit, and `-` joins a range.
COMMANDS = {"num": "n", "tablenum": "n", "numprint": "n", "si": "u", "unit": "u"}
COMMANDS |= {"SI": "nu", "qty": "nu", "numrange": "n-n", "SIrange": "n-nu", "qtyrange": "n-nu"}
UNITS = {"percent": "%", "second": "s", "milli": "m", "micro": "μ", "nano": "n", "kilo": "k"}
UNITS |= {"mega": "M", "giga": "G", "minute": "min", "hour": "h", "hertz": "Hz", "byte": "B"}
UNITS |= {"metre": "m", "meter": "m", "per": "/", "squared": "^2", "%": "%", "us": "μs"}
# Settings of fonts, spacing, alignment and units, and the two of plain rounding.
UNDERSTOOD = re.compile(
    r"(?:detect|reset|group|range|list|per|inter|unit|number-unit|quantity|space|bracket|text|math"
    r"|propagate|tight|free|binary|load|sticky|fraction|forbid|table(?!-auto|-omit|-fixed))-[\w-]+"
    r"|mode|color|locale=U[KS]|(?:output-)?(?:exponent-)?product|separate-uncertainty|version-1\S*"
    r"|uncertainty-mode|multi-part-units|product-units|retain-explicit-plus|abbreviations"
    r"|input-(?:ignore|symbols|(?:open|close)-uncertainty)|input-decimal-markers=\.|parse-numbers"
    r"|output-decimal-marker=\.|round-mode=(?:none|off|places|figures)|round-precision=[0-9]"
)
NUMBER = re.compile(r"([-+]?[0-9]{0,30}(?:\.[0-9]{1,30})?)([eEdD][-+]?[0-9]{1,3})?")


def options(text: str) -> Options:
    listed = re.findall(r"(?:[^,{}]|\{(?:[^{}]|\{[^{}]*\})*\})+", text)
    pairs = (re.sub(r"[{}\s]", "", option).partition("=") for option in listed)
    return {key: value for key, _, value in pairs if key}


def not_understood(settings: Options, text: str) -> str | None:
    """A setting that may give a number other digits than `number` does."""
    for key, value in settings.items():
        if not (UNDERSTOOD.fullmatch(key) or UNDERSTOOD.fullmatch(f"{key}={value}")):
            return key
    if not (rounds(settings) and re.search("[0-9]", text)):
        return None
    has_figures = settings["round-mode"] == "places" or re.search("[1-9]", text)
    return None if has_figures and _parts(text, settings) else "round-mode"


def rounds(settings: Options) -> bool:
    is_parsed = settings.get("parse-numbers") != "false"
    return is_parsed and settings.get("round-mode") in ("places", "figures")


def _cleaned(text: str, settings: Options) -> str:
    """A comma is a decimal mark to siunitx, unless it is told to ignore it."""
    comma = "" if "," in settings.get("input-ignore", "") else "."
    return re.sub(r"\s", "", text).replace(",", comma).replace("+-", "±").replace("−", "-")


def _parts(text: str, settings: Options) -> re.Match[str] | None:
    match = NUMBER.fullmatch(_cleaned(text, settings))
    return match if match and re.search("[0-9]", match[1]) else None


def _uncertain(text: str, settings: Options) -> str:
    """89.5(15) is set as 89.5 ± 1.5, if the settings say so."""
    is_separate = settings.get("separate-uncertainty") in ("", "true")
    is_separate |= settings.get("uncertainty-mode") == "separate"
    match = re.fullmatch(r"([-+]?[0-9]*\.?([0-9]*))\(([0-9]{1,30}(\.[0-9]{1,30})?)\)", text)
    if not (match and is_separate):
        return text
    return f"{match[1]} ± {Decimal(match[3]).scaleb(0 if match[4] else -len(match[2])):f}"


def number(text: str, settings: Options) -> str:
    match, precision = _parts(text, settings), settings.get("round-precision", "2")
    if not match:
        return _uncertain(_cleaned(text, settings), settings).replace("-", "−")
    value = Decimal(match[1])
    if rounds(settings) and re.fullmatch("[0-9]", precision):
        # Twice, since a carry gives 9.99 one figure more.
        for _ in range(2):
            figures = value.adjusted() + 1 if settings["round-mode"] == "figures" else 0
            step = Decimal(1).scaleb(figures - int(precision))
            value = value.quantize(step, ROUND_HALF_UP, Context(prec=100))
    exponent = f"e{match[2][1:]}" if match[2] else ""
    return f"{value:zf}{exponent}".replace("-", "−")


def unit(text: str) -> str:
    return re.sub(r"\\([A-Za-z]+|%)\s*", lambda macro: UNITS.get(macro[1], macro[1]), text)
