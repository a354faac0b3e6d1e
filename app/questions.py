"""The options with which `evaluate` and `check` read their files, and the questions left open."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from studylock.specs.errors import InputError, Unsettled

if TYPE_CHECKING:
    from studylock.pipeline.drafts.settling import Options

T = TypeVar("T")
READING = [
    click.option(
        "--truth",
        multiple=True,
        metavar="COLUMN_OR_FILE",
        help="Where the truths are. Twice, for a file and its column.",
    ),
    click.option(
        "--prediction", multiple=True, metavar="COLUMN", help="A model's answers. Repeatable."
    ),
    click.option(
        "--task",
        metavar="TASK",
        help="classification, regression, graded, multi_label, spans, text or ranking.",
    ),
    click.option(
        "--by", multiple=True, metavar="COLUMN", help="Also score each of its values. Repeatable."
    ),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="KEY=VALUE",
        help="A key of a log, a dataset or `scoring`, such as fields.subject=patient. Repeatable.",
    ),
]


def reading(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(READING):
        command = option(command)
    return command


def pairs(
    option: str, texts: Sequence[str], part: Callable[[str, str], Sequence[str]]
) -> dict[str, str]:
    parts = [part(text, "=") for text in texts]
    for text, (key, mark, _) in zip(texts, parts, strict=True):
        if not (key and mark):
            raise InputError(f"{option} takes two things with = between them, and got {text!r}.")
    return {key.strip(): value.strip() for key, _, value in parts}


def is_at_a_terminal() -> bool:
    return sys.stdin.isatty()


def asking(work: Callable[["Options"], T], settings: Sequence[str], **given: Any) -> T:
    """At a terminal, each question is put to the user, and the work begins again."""
    from studylock.pipeline.drafts.settling import Options
    from studylock.reports.escaping import line

    options = Options(settings=pairs("--set", settings, str.partition), **given)
    asked = set()
    while True:
        try:
            return work(options)
        except Unsettled as error:
            if not is_at_a_terminal() or (question := error.questions[0]) in asked:
                raise
            asked.add(question)
            answer = click.prompt(
                line(question.wording), "", show_default=False, prompt_suffix=" ", err=True
            )
            options = options.answered(question, answer.strip())
        except InputError as error:
            if "`" in str(error):
                raise InputError(f"{error}\nGive such a key as --set KEY=VALUE.") from None
            raise
