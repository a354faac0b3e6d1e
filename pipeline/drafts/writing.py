"""A draft as YAML, with each question as a comment beside its placeholder."""

import json
import re
from collections.abc import Iterator
from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from studylock.pipeline.drafts.columns import Ask
from studylock.specs.document import PLACEHOLDER


def questions(terms: dict[str, Any]) -> Iterator[str]:
    for name, value in terms.items():
        if isinstance(value, Ask):
            yield f"{PLACEHOLDER} {name}: {value.question}"
        elif isinstance(value, dict):
            yield from questions(value)


def protocol_text(terms: dict[str, Any]) -> str:
    """Terms that hold no question. Unlike a draft's, a 0 or a false among them is kept."""
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(json.loads(json.dumps(terms, default=float)), text)
    return text.getvalue()


def as_yaml(terms: dict[str, Any], levels: int = 9, indent: str = "") -> Iterator[str]:
    """A mapping deeper than `levels` goes on one line, unless it holds a question."""
    for name, value in terms.items():
        head = f"{indent}{flow(name)}:"
        if isinstance(value, Ask):
            comment = "".join(char if char.isprintable() else " " for char in value.question)
            yield f"{head} {PLACEHOLDER}  # {comment}\n"
        elif isinstance(value, dict) and value and (levels > 0 or any(questions(value))):
            yield f"{head}\n"
            yield from as_yaml(value, levels - 1, indent + "  ")
        elif value:
            yield f"{head} {flow(value)}\n"


def flow(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, dict):
        items = (f"{flow(key)}: {flow(item)}" for key, item in value.items() if item)
        return "{" + ", ".join(items) + "}"
    text = str(value)
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./-]*|-[0-9.]+", text) and text not in (
        "null",
        PLACEHOLDER,
    ):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else rf"\U{ord(char):08x}" for char in quoted)
