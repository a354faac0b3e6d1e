"""Drafted claims as YAML, and their place in a claims file that a person has laid out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.writing import flow
from studylock.specs.document import PLACEHOLDER, Document
from studylock.specs.errors import InputError

WIDTH = 96


@dataclass(frozen=True, kw_only=True)
class SharedAsk(Ask):
    """One question for several headings. The first has a YAML anchor, and the rest its alias."""

    anchor: str


def inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items())
        return f"{{{pairs}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, Ask):
        return PLACEHOLDER
    if value is None:
        return "null"
    is_plain = re.fullmatch(r"[A-Za-z0-9][\w./()-]*(?: [\w./()-]+)*", str(value))
    return str(value) if is_plain and value not in ("null", PLACEHOLDER) else flow(value)


def questions_in(value: Any) -> list[Ask]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        asked = [question for item in items for question in questions_in(item)]
        shared = {question: None for question in asked if isinstance(question, SharedAsk)}
        return [*(question for question in asked if question not in shared), *shared]
    return [value] if isinstance(value, Ask) else []


def block(keys: dict[str, Any], indent: str = "") -> Iterator[str]:
    """Headings share lines, unless one of them holds a question."""
    asked: set[SharedAsk] = set()
    for name, value in keys.items():
        head, questions = f"{indent}{inline(name)}:", questions_in(value)
        if name == "table" or (name in ("rows", "columns") and questions and indent):
            yield head
            yield from block(value, indent + "  ")
        elif name in ("rows", "columns") and isinstance(value, dict) and len(indent) == 2:
            line = f"{head} {{"
            for heading, meaning in value.items():
                item = f"{inline(heading)}: {inline(meaning)}"
                if len(line) + len(item) > WIDTH and not line.endswith("{"):
                    yield line.rstrip()
                    line = " " * (len(head) + 2)
                line += f"{item}, "
            yield line.removesuffix(", ") + "}"
        elif isinstance(value, SharedAsk):
            first = f"&{value.anchor} {PLACEHOLDER}  # {value.question}"
            yield f"{head} {f'*{value.anchor}' if value in asked else first}"
            asked.add(value)
        else:
            comment = f"  # {questions[0].question}" if questions else ""
            yield f"{head} {inline(value)}{comment}"


def list_item(keys: dict[str, Any]) -> list[str]:
    first, *rest = block(keys)
    return [f"- {first}", *(f"  {line}" for line in rest)]


def section_text(section: str, lines: list[str]) -> str:
    return f"{section}:\n" + "".join(f"  {line}\n" for line in lines)


def insertion(document: Document, section: str, lines: list[str]) -> tuple[int, str]:
    """The offset at which to add list items to a section, and the text to put there."""
    text = "\n".join(document.lines)
    newline = "\n" if text and not text.endswith("\n") else ""
    if section not in document.data:
        return len(text), newline + section_text(section, lines)
    start = document.place(section).line
    if not re.fullmatch(rf"{section}:\s*(#.*)?", document.lines[start - 1]):
        raise InputError(
            f"{document.place(section)}: the draft can only join a list with one `-` for each "
            "entry. Leave out --write, and paste it in."
        )
    later = [
        place.line for key, place in document.places.items() if len(key) == 1 and place.line > start
    ]
    body = document.lines[start : min(later, default=len(document.lines) + 1) - 1]
    while body and not body[-1].partition("#")[0].strip() and not body[-1].startswith(" "):
        body.pop()  # blank lines and unindented comments belong to the next section
    indent = next((dash[1] for line in body if (dash := re.match(r"( *)-", line))), "  ")
    end = sum(len(line) + 1 for line in document.lines[: start + len(body)])
    items = "".join(f"{indent}{line}\n" for line in lines)
    return (len(text), f"\n{items}") if end > len(text) else (end, items)
