"""The logs of evaluation tools. Each is read into the same flat rows, which `fields` can name."""

from dataclasses import field
from math import isnan
from pathlib import Path
from typing import Any

from pydantic.dataclasses import dataclass

from studylock.specs.errors import InputError, some, suggest
from studylock.specs.hashing import digest


@dataclass
class Answer:
    """One sample in one epoch."""

    id: str
    score: float | None
    """The tool's grade, or None if the sample ended in an error."""
    question: object
    """Content that tells this sample from another with the same id."""
    epoch: int = 1
    options: list[str] | None = None
    """For multiple choice, with the positions of the right one and of the model's."""
    right: int | None = None
    picked: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def recomputed(self) -> float | None:
        known = self.options and self.score is not None
        return float(self.picked == self.right) if known else None

    def row(self) -> dict[str, Any]:
        names = ("id", "epoch", "score", "recomputed", "input_tokens", "output_tokens", "seconds")
        row = {name: getattr(self, name) for name in names}
        row["question"] = f"{self.id}:{digest(self.question)[:8]}"
        if self.options:
            row["target"] = None if self.right is None else self.options[self.right]
            row["answer"] = None if self.picked is None else self.options[self.picked]
        taken = {*names, "question", "target", "answer"}
        extra = {key: value for key, value in self.metadata.items() if key.lower() not in taken}
        return extra | row


@dataclass
class ToolLog:
    task: str
    model: str
    answers: list[Answer]
    reported: float | None = None
    """The tool's own figure, where it is a mean."""
    expected: int | None = None
    """The rows that the tool says it scored."""
    reducer: str = "mean"
    """How the tool makes one grade of a sample's epochs."""
    files: list[Path] = field(default_factory=list)
    """Other files that were read with the log."""
    left_out: dict[str, int] = field(default_factory=dict)
    """Rows of the file, by the protocol's key that leaves them out."""
    gaps: list[tuple[int, int]] = field(default_factory=list)
    """Where ids count up, the first and the last one of each gap."""

    @property
    def misgraded(self) -> list[Answer]:
        """The answers whose grade differs from the one recomputed from pick and target."""
        return [answer for answer in self.answers if answer.recomputed not in (None, answer.score)]


class Undecided(InputError):
    """The log has several of something, and the protocol must name one."""

    def __init__(self, path: Path, key: str, options: list[str]) -> None:
        super().__init__(f"{path} has several values of `{key}`. Name one: {some(options, 20)}")
        self.key, self.options = key, options


def one_of(path: Path, key: str, options: list[str], choices: dict[str, str | None]) -> str:
    """The option that the protocol names under `key`, or else the only one."""
    if (named := choices.get(key)) and named not in options:
        raise InputError(f"{path} has no {key} {named!r}; {suggest(named, options)}")
    if not options:
        raise InputError(
            f"{path} has no {key}, so nothing in it was scored. Score it with its tool first."
        )
    if not named and len(options) > 1:
        raise Undecided(path, key, options)
    return named or options[0]


def grade(path: Path, name: str, value: object) -> float | None:
    """NaN is a tool's word for no grade."""
    if isinstance(value, float) and isnan(value):
        return None
    if isinstance(value, int | float) and 0 <= value <= 1:
        return float(value)
    raise InputError(
        f"{path}: the score of {name} is {value!r:.60}, and no grade from 0 to 1. "
        "Name another `scorer` or `metric`."
    )
