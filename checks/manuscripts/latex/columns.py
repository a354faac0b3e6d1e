"""A table's column specification, with its repeats and its own column types spelt out."""

import re

BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
PART = re.compile(rf"\s*(?:\\[A-Za-z]+|(\S))\s*(?:\[([^]]*)\])?((?:\s*{BRACED})*)")
MOST = 1000  # parts, which bounds a type that uses itself


def number_columns(spec: str, types: dict[str, str]) -> list[str | None] | None:
    """For each column, its options if it is siunitx's. None if the columns cannot be counted."""
    columns: list[str | None] = []
    for _ in range(MOST):
        if not (part := PART.match(spec)):
            return columns
        letter, spec = part[1], spec[part.end() :]
        arguments = [braced[1:-1] for braced in re.findall(BRACED, part[3])]
        if letter in types:
            given = [part[2], *arguments] if part[2] is not None else arguments
            body = types[letter]
            for number, argument in enumerate(given, 1):
                body = body.replace(f"#{number}", argument)
            spec = body + spec
        elif letter == "*" and len(arguments) == 2 and re.fullmatch("[0-9]{1,3}", arguments[0]):
            spec = arguments[1] * int(arguments[0]) + spec
        elif letter and letter.isalpha():
            columns.append((part[2] or "") if letter == "S" else None)
        elif not letter or letter not in "|:;@!<>":
            return None
    return None
