"""The files that a LaTeX document reads: its parts, its styles and those that it writes itself."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from studylock.checks.manuscripts.latex.conditions import Conditions
from studylock.checks.manuscripts.latex.engine import Engine
from studylock.checks.manuscripts.latex.tokens import Token, as_text, tokenise
from studylock.checks.manuscripts.page import Doubt, File, Origin
from studylock.specs import limits
from studylock.specs.errors import InputError

Load = Callable[[Path], File | None]
STYLES = (".sty", ".cls")
FILECONTENTS = re.compile(
    r"\\begin\{filecontents\*?\}\s*(?:\[(?P<options>[^]]*)\])?\s*\{(?P<name>[^{}]*)\}.*\n"
    r"(?P<text>(?s:.*?))(?:\\end\{filecontents\*?\})?\Z"
)


@dataclass
class OpenFile:
    file: File
    groups: int
    conditions: int
    """How many of each were open where it began."""
    is_subfile: bool = False
    doubt: Doubt | None = None
    """On the rest of it, after an end that may not be reached."""


class Files:
    def __init__(self, engine: Engine, conditions: Conditions, load: Load) -> None:
        self._engine, self._conditions, self._load = engine, conditions, load
        self.open: list[OpenFile] = []
        self.in_style = False
        """Whether the current file is a style or a class, which is read only for definitions."""
        self.always_overwrites = self.has_ended = False
        self._written: dict[Path, tuple[File, Origin, bool]] = {}
        self._characters = 0

    def read(self, file: File, tokens: Iterable[Token] | None = None) -> None:
        self._characters += len(file.text)
        if self._characters > limits.MANUSCRIPT_BYTES:
            raise InputError(
                f"With {file.path}, the manuscript is past the limit of "
                f"{limits.MANUSCRIPT_BYTES:,} bytes. "
                "Name a smaller file that holds the results."
            )
        self.open.append(OpenFile(file, len(self._engine.groups), len(self._conditions.open)))
        self.in_style = file.path.suffix in STYLES
        self._engine.page.enter(file)
        end = Token("end", "file", Origin(file, len(file.text)))
        self._engine.stream.push(chain(tokens or tokenise(file.text, Origin(file, 0)), [end]))

    def leave(self) -> None:
        engine, left = self._engine, self.open.pop()
        engine.standing = tuple(doubt for doubt in engine.standing if doubt is not left.doubt)
        if self.in_style:  # its tricks may seem to leave these open
            while len(engine.groups) > left.groups:
                engine.groups[-1].may_leak = True
                engine.end_group()
            while len(self._conditions.open) > left.conditions:
                self._conditions.leave()
        self.in_style = bool(self.open) and self.open[-1].file.path.suffix in STYLES
        engine.page.leave()
        if self.has_ended and self.open:
            self.skip_until()

    def include(self, command: Token, name: str, suffix: str = ".tex") -> str | None:
        """Looks beside the main file and the including one. Returns what went wrong."""
        if len(self.open) > limits.INCLUDE_DEPTH:
            return f"includes files past the limit of {limits.INCLUDE_DEPTH} levels"
        folders = [opened.file.path.parent for opened in self.open[:1] + self.open[-1:]]
        if command.text.startswith("sub"):
            folders.reverse()
        try:
            for path in (folder / (name + end) for folder in folders for end in (suffix, "")):
                file, tokens = self._load(path), None
                if path in self._written and (not file or self._written[path][2]):
                    file, origin, _ = self._written[path]
                    tokens = tokenise(file.text, origin)
                if file:
                    is_open = any(opened.file is file for opened in self.open)
                    if not (is_open and file.path.suffix in STYLES):
                        self.read(file, tokens)
                    return None
        except InputError as error:
            if " the limit of " in str(error):
                raise
            return f"cannot be followed: {error}"
        return f"names {name}, which is not there"

    def write(self, token: Token) -> None:
        """A filecontents environment, which leaves a file as it is unless told otherwise."""
        if self.open and (match := FILECONTENTS.match(token.text)):
            path = self.open[0].file.path.parent / match["name"].strip()
            path = path if path.suffix else path.with_name(f"{path.name}.tex")
            overwrites = self.always_overwrites or re.search(
                "overwrite|force", match["options"] or ""
            )
            origin = token.origin.after(match.start("text"))
            self._written[path] = File(path, match["text"]), origin, bool(overwrites)

    def end_input(self, token: Token) -> None:
        """TeX still reads the rest of the line."""
        if self.open and not self._doubt_rest(token, self.open[-1]):
            rest = list(self._engine.stream.rest_of_file())
            self._engine.stream.push(
                later for later in rest[:1000] if later.origin.place == token.origin.place
            )

    def end_document(self, token: Token) -> None:
        if not self.open:
            return
        is_last = not self.open[-1].is_subfile
        if not self._doubt_rest(token, self.open[0 if is_last else -1]):
            self.has_ended = is_last
            self.skip_until()

    def doubt_current(self, doubt: Doubt, opened: OpenFile | None = None) -> None:
        (opened or self.open[-1]).doubt = doubt
        self._engine.standing += (doubt,)

    def _doubt_rest(self, token: Token, opened: OpenFile) -> bool:
        """Whether a file's end is in doubt, so that it is read on."""
        doubts = self._engine.doubts_at(token)
        if doubts and not (opened.doubt or self.in_style):
            why = f"may end the text: {doubts[-1].markup} {doubts[-1].why}"
            self.doubt_current(Doubt(as_text([token]), why, token.origin, "branch"), opened)
        return any(doubt is not opened.doubt for doubt in doubts)

    def skip_until(self, text: str | None = None) -> None:
        """Pass over the rest of this file, or all that comes before some text."""
        recent = ""
        for token in self._engine.stream.rest_of_file():
            recent = (recent + as_text([token]))[-40:]
            if text and recent.endswith(text):
                return
