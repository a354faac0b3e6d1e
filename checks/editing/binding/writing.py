"""Drafted claims as YAML, and their place in a claims file that a person has laid out."""

import re
from collections.abc import Iterator
from typing import Any

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.writing import flow
from studylock.specs.document import PLACEHOLDER, Document
from studylock.specs.errors import InputError

WIDTH = 96


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(k)}: {inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, Ask):
        return PLACEHOLDER
    words = re.fullmatch(r"[A-Za-z0-9][\w./()-]*(?: [\w./()-]+)*", str(value))
    return str(value) if words and value not in ("null", PLACEHOLDER) else flow(value)


def asked(value: Any) -> list[Ask]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [each for one in inner for each in asked(one)]
    return [value] if isinstance(value, Ask) else []


def block(keys: dict[str, Any], indent: str = "") -> Iterator[str]:
    """Headings share lines, unless one of them holds a question."""
    for name, value in keys.items():
        head, questions = f"{indent}{inline(name)}:", asked(value)
        if name == "table" or (name in ("rows", "columns") and questions and indent):
            yield head
            yield from block(value, indent + "  ")
        elif name in ("rows", "columns") and isinstance(value, dict) and len(indent) == 2:
            lines = [f"{head} {{"]
            for item in (inline({k: v})[1:-1] for k, v in value.items()):
                if len(lines[-1]) + len(item) > WIDTH and lines[-1][-1] != "{":
                    lines[-1:] = [lines[-1].rstrip(), " " * (len(head) + 2)]
                lines[-1] += f"{item}, "
            yield from [*lines[:-1], lines[-1].removesuffix(", ") + "}"]
        else:
            yield f"{head} {inline(value)}" + "".join(f"  # {e.question}" for e in questions[:1])


def item(keys: dict[str, Any]) -> list[str]:
    return [f"{'  ' if at else '- '}{line}" for at, line in enumerate(block(keys))]


def added(document: Document, section: str, lines: list[str]) -> tuple[int, str]:
    """Where some list items go in a file's text, and how they are written there."""
    text = "\n".join(document.lines)
    fresh = "\n" * (bool(text) and not text.endswith("\n"))
    if section not in document.data:
        return len(text), fresh + "".join([f"{section}:\n", *(f"  {each}\n" for each in lines)])
    start = document.place(section).line
    if not re.fullmatch(rf"{section}:\s*(#.*)?", document.lines[start - 1]):
        raise InputError(
            f"{document.place(section)}: the draft can only join a list with one `-` for each "
            "entry. Leave out --write, and paste it in."
        )
    later = [
        place.line for key, place in document.places.items() if len(key) == 1 and place.line > start
    ]
    own = document.lines[start : min(later, default=len(document.lines) + 1) - 1]
    while own and not own[-1].partition("#")[0].strip() and not own[-1].startswith(" "):
        own.pop()  # these stand before what comes next
    indent = next((found[1] for each in own if (found := re.match(r"( *)-", each))), "  ")
    end = sum(len(each) + 1 for each in document.lines[: start + len(own)])
    return min(end, len(text)), "\n" * (end > len(text)) + "".join(
        f"{indent}{each}\n" for each in lines
    )
