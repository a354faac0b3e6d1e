"""What `check` prints."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import get_args

from studylock.checks.checking.numbers import Checked, Number, Verdict
from studylock.reports.escaping import line
from studylock.reports.terminal.grids import to_json
from studylock.reports.words import counted
from studylock.specs.errors import some


def as_json(result: Checked) -> str:
    def plain(number: Number) -> dict[str, object]:
        return {key: value for key, value in asdict(number).items() if value and key != "verdict"}

    return to_json(
        {verdict: list(map(plain, result.that_are(verdict))) for verdict in get_args(Verdict)}
    )


def as_text(result: Checked) -> str:
    return "".join(f"{line(text)}\n" for text in _lines(result))


def _lines(result: Checked) -> Iterator[str]:
    yield from result.taken
    unchecked = defaultdict(list)
    for number in result.that_are("not_checked"):
        unchecked[number.file, number.reason].append(number)
    if unchecked:
        yield from ("", "Not checked:")
    for (file, reason), numbers in unchecked.items():
        lines = some(dict.fromkeys(number.line for number in numbers), 8)
        yield f"  {file}:{lines}: {some((number.printed for number in numbers), 3)}"
        yield f"    {reason}"
    if any(
        "that the files have" in str(reason) or "may be of one" in str(reason)
        for _, reason in unchecked
    ):
        yield "  To say what a heading stands for, add --means 'HEADING=NAME'."
    for number in result.that_are("wrong"):
        yield ""
        yield f"{number.file}:{number.line}: {number.printed} should be {number.recomputed}"
        yield from (f"    {text}" for text in (number.quantity, number.reason) if text)
    tally = (f"{len(result.that_are(one)):,} {one.replace('_', ' ')}" for one in get_args(Verdict))
    yield from ("", f"{counted(len(result.numbers), 'number')}: {', '.join(tally)}.")
