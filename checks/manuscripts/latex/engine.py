"""TeX's own machinery: groups, arguments, macros, conditionals and files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from studylock.checks.manuscripts.latex import siunitx
from studylock.checks.manuscripts.latex.macros import Macro, definitions
from studylock.checks.manuscripts.latex.tokens import Stream, Token, as_text, tokenise
from studylock.checks.manuscripts.page import File, Origin, Page
from studylock.specs import limits
from studylock.specs.errors import InputError

Load = Callable[[Path], File | None]
CONDITIONALS = {
    *("iftrue", "iffalse", "ifmmode", "ifdefined", "if", "ifx", "ifnum", "ifdim", "ifcase"),
    *("ifodd", "ifcat", "ifcsname", "ifhmode", "ifvmode", "ifpdf", "ifxetex", "ifluatex"),
}
STYLES = (".sty", ".cls")
DOUBTFUL = "?"
UNSURE = Macro(unreadable="is defined or changed in a way that cannot be worked out")


@dataclass
class Group:
    name: str
    """The environment's name, or `{`."""
    start: int = 0
    maths: str = ""
    """The delimiter or environment that began maths mode. Empty in text mode."""
    numbers: siunitx.Options = field(default_factory=dict)
    shadowed: dict[str, Macro | None] = field(default_factory=dict)
    doubtful: bool = False
    """An argument of an unknown command, which may run it, and not as a group."""
    bold: frozenset[str] = frozenset()
    """The modes, of `text` and `maths`, in which it sets bold."""
    captioned: bool = False
    labels: list[str] = field(default_factory=list)


class Engine:
    def __init__(self, page: Page, load: Load, macros: dict[str, Macro]) -> None:
        self.page, self.stream, self.macros, self._load = page, Stream(), macros, load
        self.groups, self.files = [Group("")], list[File]()
        self._decided: list[bool] = []
        """For each open conditional, whether its branch is known."""
        self._expanded = self._characters = 0

    @property
    def in_style(self) -> bool:
        """Whether the current file is a style or a class, which is read only for definitions."""
        return bool(self.files) and self.files[-1].path.suffix in STYLES

    @property
    def environment(self) -> Group:
        return next(group for group in reversed(self.groups) if group.name != "{")

    def space(self, origin: Origin, text: str = " ") -> None:
        if not self.page.last.isspace():
            self.page.write(text, origin)

    def apply(self, signature: str, command: Token) -> list[Token]:
        """Take a command's arguments, and set the shown ones. Returns the last in braces."""
        shown, last = list[Token](), list[Token]()
        for code in signature:
            if code == "s":
                self.stream.take("*")
            elif code == "d":
                self.stream.skip_length()
            elif code in "op":
                self.stream.optional("()" if code == "p" else "[]")
            elif code == "O":
                shown += self.stream.optional() or []
            elif code == "m":
                last = self.stream.argument()
            elif code in "MTE":
                last = self.stream.argument()
                shown += command.group(code, last)
            else:
                shown.append(command.derive("space" if code == " " else "literal", code))
        self.stream.push(shown)
        return last

    def cannot_read(self, token: Token, why: str) -> None:
        self.page.cannot_read(as_text([token]), why, token.origin)

    def begin_group(self, name: str, maths: str | None = None) -> None:
        outer = self.groups[-1]
        maths = outer.maths if maths is None else maths
        self.groups.append(
            Group(name, self.page.length, maths, outer.numbers, {}, outer.doubtful, outer.bold)
        )

    def end_group(self) -> None:
        for name, macro in self.groups.pop().shadowed.items():
            self.macros.pop(name, None)
            if macro:
                self.macros[name] = macro

    def define(self, command: Token, is_fixed: Callable[[str], bool], everywhere: bool) -> None:
        """Apply a definition, except to the names that `is_fixed` keeps as they are built in."""
        for name, macro in definitions(command, self.stream, self.macros).items():
            if is_fixed(name):
                continue
            earlier = self.macros.get(name)
            unsure = self.in_style or self.groups[-1].doubtful or not all(self._decided)
            if earlier and unsure and as_text(earlier.body) != as_text(macro.body):
                macro = UNSURE
            if everywhere or self.groups[-1].doubtful or command.text in ("gdef", "xdef"):
                for group in self.groups:
                    group.shadowed.pop(name, None)
            else:
                self.groups[-1].shadowed.setdefault(name, earlier)
            self.macros[name] = macro

    def doubt_arguments(self) -> None:
        if self.stream.peek().kind == "open":
            self.stream.push([next(self.stream).derive("open", DOUBTFUL)])

    def patch(self, command: Token) -> None:
        name = self.stream.text_argument().removeprefix("\\")
        self.macros[f"if{name}" if "bool" in command.text else name] = UNSURE
        self.doubt_arguments()

    def expand(self, call: Token) -> None:
        macro = self.macros[call.text]
        if macro.unreadable or call.depth >= limits.MACRO_DEPTH:
            deep = f"expands past the limit of {limits.MACRO_DEPTH} levels"
            return self.cannot_read(call, macro.unreadable or deep)
        tokens = macro.expand(call, self.stream)
        self._expanded += len(tokens) + 1
        if self._expanded > limits.MACRO_TOKENS:
            raise InputError(
                f"{call.origin.place}: macros expand past the limit of "
                f"{limits.MACRO_TOKENS:,} tokens."
            )
        self.stream.push(tokens)

    def conditional(self, token: Token) -> None:
        holds = {"iftrue": True, "iffalse": False, "ifmmode": bool(self.groups[-1].maths)}
        known = holds.get(token.text)
        if token.text == "ifdefined":  # a name that we lack may come from the command line
            known = self.stream.text_argument()[1:] in self.macros or None
        elif token.text == "if" and self.stream.take("0"):  # a usual way to comment out
            known = bool(self.stream.take("0"))
        if known is None:
            self.cannot_read(token, "has a condition that cannot be worked out")
        if known is not False or self._skip_branch() == "else":
            self._decided.append(known is not None)

    def end_branch(self, token: Token) -> None:
        """Where the condition is unknown, every branch is read."""
        if not self._decided:
            return
        if not self._decided[-1] and token.text != "fi":
            return self.cannot_read(token, "has a condition that cannot be worked out")
        if token.text == "else":
            self._skip_branch()
        self._decided.pop()

    def _skip_branch(self) -> str:
        depth = 0
        for token in self.stream.rest_of_file():
            if token.kind != "macro":
                continue
            if not depth and token.text in ("else", "fi"):
                return token.text
            macro = self.macros.get(token.text)
            meaning = as_text(macro.body)[1:] if macro else token.text
            depth += (meaning in CONDITIONALS) - (token.text == "fi")
        return "fi"

    def read(self, file: File, tokens: Iterable[Token] | None = None) -> None:
        self._characters += len(file.text)
        if self._characters > limits.MANUSCRIPT_BYTES:
            raise InputError(
                f"With {file.path}, the manuscript is past the limit of "
                f"{limits.MANUSCRIPT_BYTES:,} bytes."
            )
        self.files.append(file)
        self.page.enter(file)
        end = Token("end", "file", Origin(file, len(file.text)))
        self.stream.push(chain(tokens or tokenise(file.text, Origin(file, 0)), [end]))

    def include(self, command: Token, name: str, suffix: str = ".tex") -> str | None:
        """Looks beside the main file and the including one. Returns what went wrong."""
        if len(self.files) > limits.INCLUDE_DEPTH:
            return f"includes files past the limit of {limits.INCLUDE_DEPTH} levels"
        folders = [file.path.parent for file in self.files[:1] + self.files[-1:]]
        if command.text.startswith("sub"):
            folders.reverse()
        try:
            for path in (folder / (name + end) for folder in folders for end in (suffix, "")):
                if file := self._load(path):
                    if file not in self.files or file.path.suffix not in STYLES:
                        self.read(file)
                    return None
        except InputError as error:
            if " the limit of " in str(error):
                raise
            return f"cannot be followed: {error}"
        return f"names {name}, which is not there"

    def skip_until(self, text: str | None = None) -> None:
        """Pass over the rest of this file, or all that comes before some text."""
        recent = ""
        for token in self.stream.rest_of_file():
            recent = (recent + as_text([token]))[-40:]
            if text and recent.endswith(text):
                return
