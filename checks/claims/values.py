"""The numbers that a manuscript may print by their ids."""

import re
from collections.abc import Iterable, Iterator

from studylock.checks.claims.outcome import Outcome
from studylock.checks.manuscripts.documents import Documents, Mismatch, Reading
from studylock.checks.manuscripts.latex.own_macros import EXPORTED
from studylock.checks.manuscripts.page import File, Origin
from studylock.specs.errors import suggest
from studylock.specs.printed import FALL, Printed, Rounding

DEFINITION = re.compile(rf"{re.escape(EXPORTED)}\{{([^{{}}#]*)\}}\\endcsname\{{(.*)\}}")
PREAMBLE = (
    r"% \studyvalue{ID} prints a verified number, and stops the build if that id has none.",
    r"\def\studyvalue#1{\ifcsname claim@\detokenize{#1}\endcsname"
    r"\csname claim@\detokenize{#1}\endcsname\else\errmessage{No verified claim "
    r"\detokenize{#1}}\fi}",
    r"% So does \claim{ID}, unless the class or a theorem has that name.",
    r"\AtBeginDocument{\providecommand{\claim}{\studyvalue}}",
)
TEXT = {"%": r"\%", "$": r"\$", "_": " ", "[": "{[}", "]": "{]}", "\u2009": r"\,"}
MATHS = {"-": "-", "±": r"\pm", "×": r"\times", "<": "<", ">": ">", "·": r"\cdot", "⋅": r"\cdot"}
MATHS |= dict.fromkeys(FALL, r"\downarrow")
MATHS |= {"≤": r"\leq", "⩽": r"\leq", "≥": r"\geq", "⩾": r"\geq"}
SIGNS = re.compile(rf"\^[-−–+]?[0-9]+|[][%$_\u2009±×<>≤⩽≥⩾·⋅−{FALL}]|(?<![\w%+/-])[-–](?=[.0-9])")


def exported(outcomes: Iterable[Outcome], rounding: Rounding) -> dict[str, str]:
    """A claim with `digits` also gives its bounds and its spread over runs."""
    values, parts = {}, {}
    for outcome in outcomes:
        claim, score = outcome.stated.claim, outcome.score
        if outcome.verdict in ("reproduced", "exported") and claim.printed and claim.parsed:
            values[claim.id] = claim.printed
            bounds = {} if score.interval_problem else {"low": score.low, "high": score.high}
            for name, value in (bounds | {"sd": score.spread()}).items():
                if outcome.verdict == "exported" and value is not None:
                    shown = claim.parsed.numbers[0].rounded(value, rounding)
                    parts[f"{claim.id}.{name}"] = f"{shown:z,f}"
    return values | {name: text for name, text in parts.items() if name not in values}


def values_tex(values: dict[str, str]) -> str:
    return "\n".join([*PREAMBLE, *map(definition, values, values.values()), ""])


def definition(name: str, number: str) -> str:
    return rf"\expandafter\def{EXPORTED}{{{name}}}\endcsname{{{in_latex(number)}}}"


def in_latex(number: str) -> str:
    """LaTeX for a printed number, which works both in text and in maths."""

    def typeset(match: re.Match[str]) -> str:
        sign = re.sub("[−–]", "-", match[0])
        return TEXT.get(sign) or rf"\ensuremath{{{MATHS.get(sign, f'^{{{sign[1:]}}}')}}}"

    return SIGNS.sub(typeset, " ".join(re.split(r"[^\S\u2009]+", number)))


def copies(documents: Documents, reading: Reading) -> list[File]:
    """The files of exported values that a document includes."""
    files = filter(None, map(documents.file, reading.page.extents))
    return [file for file in files if DEFINITION.search(file.text)]


def outdated(
    documents: Documents, reading: Reading, values: dict[str, str]
) -> Iterator[tuple[str, str, File, re.Match[str]]]:
    """The id, the text and the place of each value that a document prints from an old copy."""
    used = {name for name, _, _ in reading.page.values}
    for file in copies(documents, reading):
        for match in DEFINITION.finditer(file.text):
            if (name := match[1]) in used and name in values:
                text = " ".join(reading.render(match[2]).split())
                copied = Printed.try_parse(text)
                if not (copied and copied.says_the_same(Printed.parse(values[name]))):
                    yield name, text, file, match


def unverified(
    documents: Documents, reading: Reading, values: dict[str, str]
) -> Iterator[Mismatch]:
    for name, origin, sections in reading.page.values:
        # Outside our sections, an id may be another study's.
        if name not in values and (
            documents.sections_of_study(sections) or len(documents.studies) == 1
        ):
            yield Mismatch(name, "a verified value", f"none; {suggest(name, values)}", origin.place)
    for name, text, file, match in outdated(documents, reading, values):
        yield Mismatch(name, values[name], text, Origin(file, match.start()).place)
