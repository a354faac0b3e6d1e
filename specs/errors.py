"""Problems that a user can fix. The command line prints them with no traceback."""

import difflib
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

SHOWN_ROWS = 5
REWORDED = {
    " If none, delete this line.": "",
    "delete this line": "leave it empty",
    " here,": ",",
    "Copy the file of truths into the study, and give its path.": "Which file has the truths?",
}


class StudylockError(Exception):
    exit_code = 3


class InputError(StudylockError):
    """Bad input or usage. Nothing on disk has changed."""

    exit_code = 2


class Unaccounted(InputError):
    """Something in a file would be dropped, ignored or guessed."""

    def __init__(self, message: str, rule: str) -> None:
        super().__init__(message)
        self.rule = rule
        """The broken rule. Unlike the message it quotes no data, so a finding may show it."""


@dataclass(frozen=True)
class Question:
    key: str
    """In the protocol."""
    option: str | None
    """The one that answers it, unless that is --set."""
    text: str

    @property
    def wording(self) -> str:
        """A draft's questions speak of lines in a file, and this one has none."""
        text = self.text
        for in_a_file, here in REWORDED.items():
            text = text.replace(in_a_file, here)
        return text

    def __str__(self) -> str:
        value = "COLUMN" if self.key.startswith("fields.") else "VALUE"
        how = f"{self.option} NAME" if self.option else f"--set {shlex.quote(self.key)}={value}"
        if self.text.startswith("Which rows are to be scored"):
            by = shlex.quote(self.key.removeprefix("where."))
            how += f", with nothing after the = for all rows, or with --by {by} for each and all"
        elif self.option == "--prediction":
            how += ", once for each model"
        elif "leave it empty" in self.wording:
            how += ", or with nothing after the ="
        return f"{self.wording}\n  Answer with {how}"


class Unsettled(InputError):
    """The files allow two readings."""

    def __init__(self, questions: list[Question]) -> None:
        super().__init__("\n".join(map(str, questions)))
        self.questions = questions


class RunError(StudylockError):
    """Something could not run. Finished work is kept, and the next run resumes."""


class GateError(StudylockError):
    """A command needs gates to pass, and one does not. Nothing on disk has changed."""

    exit_code = 1


@dataclass(frozen=True)
class Place:
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def suggest(name: str, valid: Iterable[str]) -> str:
    """Say which valid name is nearest, or list them when none is near."""
    names = {option.casefold(): option for option in map(str, valid)}
    if near := difflib.get_close_matches(name.casefold(), names, n=1):
        return f"did you mean {names[near[0]]!r}?"
    return f"expected one of: {some(names.values(), 20)}" if names else "none is defined"


def some(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
