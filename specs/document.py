"""YAML as text with line numbers. Fields decide types later, so `no` and `010` stay as written."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from studylock.specs import limits
from studylock.specs.errors import InputError, Place
from studylock.specs.folder import read_text

Key = tuple[str | int, ...]
PLACEHOLDER = "FILL_IN"  # marks what a draft leaves for the user to answer
CONFLICT = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)


class Plain(str):
    """A scalar written without quotes, which a field of no fixed type may read as a number."""


@lru_cache(maxsize=16)  # the parser is slow, and a command reads the same file several times
def _compose(text: str) -> Any:
    parser = YAML(typ="base", pure=True)
    parser.max_depth = limits.SPEC_DEPTH
    return parser.compose(text)


@dataclass
class Document:
    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, Place] = field(default_factory=dict)
    problems: list[tuple[Place, str]] = field(default_factory=list)
    unfilled: list[Key] = field(default_factory=list)
    blank: list[Key] = field(default_factory=list)
    """Keys with nothing after them, which mean the same as `null`."""
    starts: dict[Key, tuple[int, int]] = field(default_factory=dict)
    """The line and the column at which each scalar's text starts."""
    lines: list[str] = field(default_factory=list, repr=False)

    @classmethod
    def read(cls, path: Path, text: str | None = None) -> "Document":
        text = read_text(path, limits.SPEC_BYTES) if text is None else text
        document = cls(path, places={(): Place(path, 1)}, lines=text.split("\n"))
        if marker := CONFLICT.search(text):
            place = Place(path, text.count("\n", 0, marker.start()) + 1)
            raise InputError(
                f"{place}: conflict markers from git. Settle them by hand, then run: "
                "studylock merge STUDY"
            )
        if len(re.findall(r"[,\n]\s*", text)) > limits.SPEC_VALUES:  # parsing it would take long
            raise InputError(
                f"{path} is past the limit of {limits.SPEC_VALUES:,} lines and commas. "
                "Move long lists of claims into table claims."
            )
        try:
            node = _compose(text.removesuffix("\n") + "\n")  # or a last `|` would differ
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            problem = ", ".join(part for part in (error.context, error.problem) if part)
            if "depth" in problem:
                problem = f"nested deeper than the limit of {limits.SPEC_DEPTH} levels"
            elif "flow" in problem:
                problem += (
                    ". Inside {...} or [...], quote a value that has braces, commas or a colon"
                )
            raise InputError(f"{path}:{mark.line + 1}: not valid YAML: {problem}") from None
        except (YAMLError, AssertionError, ValueError, OverflowError) as error:
            raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
        if node is not None and not isinstance(node, MappingNode):
            raise InputError(f"{path}:1: expected lines of the form `key: value`")
        document.data = document._convert(node, ()) if node else {}
        return document

    @classmethod
    def of(cls, data: dict[str, Any]) -> "Document":
        """For terms that are in no file. Each key has the same place."""
        document = cls(Path("terms"), data)
        place, nodes = Place(document.path, 1), list[tuple[Key, Any]]([((), data)])
        for key, node in nodes:  # grows as it goes
            document.places[key] = place
            if isinstance(node, dict):
                nodes += (((*key, name), item) for name, item in node.items())
        return document

    def require_filled_in(self) -> None:
        """Report a draft's placeholders first, since other errors may only follow from them."""
        questions, asked = [], set[object]()
        for key in self.unfilled:
            place = self.places[key]
            if (start := self.starts.get(key, key)) in asked:  # an alias of an earlier one
                continue
            asked.add(start)
            comment = self.lines[place.line - 1].partition(PLACEHOLDER)[2].partition("# ")[2]
            ask = f"put your answer in place of {PLACEHOLDER}. {comment}".strip()
            questions.append(f"{place}: {'.'.join(map(str, key))}: {ask}")
        if questions:
            raise InputError("\n".join(questions))

    def known(self, key: Key) -> Key:
        """The parts of `key` that the file has. pydantic adds others, such as a union's tag."""
        path: Key = ()
        for part in key:
            if (*path, part) in self.places:
                path = (*path, part)
        return path

    def place(self, *key: str | int) -> Place:
        return self.places[self.known(key)]

    def _convert(self, node: Node, key: Key) -> Any:
        here = self.places.setdefault(key, Place(self.path, node.start_mark.line + 1))
        if len(key) > limits.SPEC_DEPTH:
            raise InputError(f"{here}: nested deeper than the limit of {limits.SPEC_DEPTH} levels")
        if len(self.places) > limits.SPEC_VALUES:
            raise InputError(f"{here}: expands past the limit of {limits.SPEC_VALUES:,} values")
        if isinstance(node, ScalarNode):
            line, column = node.start_mark.line + 1, node.start_mark.column
            if node.style:  # quoted, or a block
                self.starts[key] = line, column + 1
                return str(node.value)
            self.starts[key] = line, column
            if node.value == PLACEHOLDER:
                self.unfilled.append(key)
            elif not node.value:
                self.blank.append(key)
            return Plain(node.value)
        if not isinstance(node, MappingNode):
            return [self._convert(item, (*key, index)) for index, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for name, item in node.value:
            place = Place(self.path, name.start_mark.line + 1)
            if not isinstance(name, ScalarNode):
                raise InputError(
                    f"{place}: expected a plain key; quote a value that starts with {{"
                )
            if name.value in mapping:
                first = self.places[(*key, name.value)].line
                self.problems.append((place, f"{name.value!r} is repeated; see line {first}"))
                continue
            self.places[(*key, name.value)] = place
            value = self._convert(item, (*key, name.value))
            empty = isinstance(value, Plain) and value in ("", "~", "null")
            mapping[name.value] = None if empty else value
        return mapping
