"""TeX's tokens, from pylatexenc, and a stream of them from which macros take their arguments."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream
from pylatexenc.macrospec import LatexContextDb

from studylock.checks.manuscripts.page import Doubt, Origin

Kind = Literal[
    "char",
    "space",
    "macro",
    "builtin",  # a command with LaTeX's own meaning, whatever has been defined since
    "open",
    "close",
    "math",
    "comment",
    "literal",
    "weight",
    "file",  # a filecontents environment
    "end",
]
KINDS: dict[str, Kind] = {
    "brace_open": "open",
    "brace_close": "close",
    "mathmode_inline": "math",
    "mathmode_display": "math",
    "comment": "comment",
    "char": "char",
}
# In these, % and braces are text. A group is shown as typed, and the rest is not shown.
VERBATIM = re.compile(
    r"\\(?:verb\*?|lstinline(?:\[[^]\n]*\])?)([^a-zA-Z{\s*])(?P<inline>.*?)\1"
    r"|\\begin\{(?P<name>[vV]erbatim\*?|lstlisting|minted)\}.*(?P<block>(?s:.*?))"
    r"(?:\\end\{(?P=name)\}|\Z)"
    r"|\\begin\{(?P<hidden>comment|CCSXML|filecontents\*?)\}(?s:.*?)(?:\\end\{(?P=hidden)\}|\Z)"
    r"|\\(?:url|nolinkurl|href)\{[^{}]*\}"
)
COMMAND_KINDS = ("macro", "builtin")
LONGEST_OPTION = 2000  # tokens
NAME = re.compile(r"[A-Za-z@]+")
WORDS = re.compile(r"(?: ?[A-Za-z0-9.,])+")
LENGTH = re.compile(
    r"[ =]*[-+ ]*[0-9.,]* *(?:pt|em|ex|[cm]m|in|bp|mu|sp|\\)?"
    r"(?: *(?:plus|minus) *[-0-9.]+ *[a-z]{2,5})*"
)
ASSIGNMENT = re.compile(r" ?= ?-?[0-9.]+ ?(?:pt|em|ex|[cm]m|in|bp|sp)(?![a-z])")


class Token(NamedTuple):
    kind: Kind
    text: str
    origin: Origin
    callers: tuple[str, ...] = ()
    """The macros whose expansion produced it, the outermost first."""
    doubt: Doubt | None = None

    def is_char(self, characters: str) -> bool:
        return self.kind == "char" and self.text in characters

    def derive(self, kind: Kind, text: str) -> "Token":
        """Another token with this one's origin, callers and doubt."""
        return self._replace(kind=kind, text=text)

    def group(self, code: str, tokens: list["Token"]) -> list["Token"]:
        """`tokens` between braces that have this token's origin. `code` is a signature's letter."""
        return [self.derive("open", code), *tokens, self.derive("close", "}")]


def tokenise(text: str, origin: Origin, comments: bool = True) -> Iterator[Token]:
    walker = LatexWalker(text, latex_context=LatexContextDb())
    state, position = walker.make_parsing_state(), 0
    while True:
        if plain := WORDS.match(text, position):  # most of a paper, and the walker is slow
            for offset, character in enumerate(plain[0], origin.offset + position):
                yield Token(
                    "space" if character == " " else "char", character, Origin(origin.file, offset)
                )
            position = plain.end()
        try:
            raw = walker.get_token(position, environments=False, parsing_state=state)
        except LatexWalkerEndOfStream as end:
            if end.final_space:
                yield Token("space", " ", origin.after(position))
            return
        if raw.pre_space:
            blank = " " if raw.pre_space.strip(" \t\r\n") == "" else raw.pre_space[-1]
            yield Token("space", blank, origin.after(position))
        here, position = origin.after(raw.pos), raw.pos + raw.len
        if raw.tok == "comment" and not comments:
            yield Token("char", "%", here)
            position = raw.pos + 1
        elif raw.tok != "macro" and raw.arg == "\n\n":
            yield Token("macro", "par", here)
        elif raw.tok != "macro":
            yield Token(KINDS[raw.tok], raw.arg, here)
        elif verbatim := VERBATIM.match(text, raw.pos):
            part = "inline" if verbatim["inline"] else "block"
            start = origin.after(max(verbatim.start(part), raw.pos))
            if (verbatim["hidden"] or "").startswith("filecontents"):
                yield Token("file", verbatim[0], here)
            else:
                yield Token("literal", verbatim[part] or " ", start)
            position = verbatim.end()
        elif name := NAME.match(text, raw.pos + 1):  # @ is a letter wherever macros are defined
            word = "@" if name[0][0] == "@" and len(name[0]) < 3 else name[0]
            yield Token("macro", word, here)
            position = position if word == raw.arg else raw.pos + 1 + len(word)
        else:
            yield Token("macro", " " if raw.arg.isspace() else raw.arg, here)


def as_text(tokens: Iterable[Token]) -> str:
    """Tokens as source text again, for a name, a path or a list of options."""
    kept = (token for token in tokens if token.kind != "comment")
    return "".join("\\" * (token.kind in COMMAND_KINDS) + token.text for token in kept).strip()


class Stream(Iterator[Token]):
    """A file ends with a token of its own, which no argument reaches past."""

    def __init__(self) -> None:
        self._sources: list[Iterator[Token]] = []
        self.unclosed: list[Token] = []

    def __next__(self) -> Token:
        while self._sources:
            if (token := next(self._sources[-1], None)) is not None:
                return token
            self._sources.pop()
        raise StopIteration

    def push(self, tokens: Iterable[Token]) -> None:
        self._sources.append(iter(tokens))

    def peek(self) -> Token:
        token = next(self)
        self.push([token])
        return token

    def rest_of_file(self) -> Iterator[Token]:
        for token in self:
            if token.kind == "end":
                self.push([token])
                return
            yield token

    def take(self, character: str) -> Token | None:
        """The character, if it is the next thing after any spaces."""
        passed = self._through_blanks()
        if passed[-1].is_char(character):
            self.push(token for token in passed if token.kind == "comment")
            return passed[-1]
        self.push(passed)
        return None

    def argument(self) -> list[Token]:
        """A group without its braces, or else one token."""
        first = self._through_blanks()[-1]
        if first.kind in ("close", "end"):
            self.push([first])
            return []
        return self._until(first, "}") if first.kind == "open" else [first]

    def skip_blanks(self) -> None:
        self.push(self._through_blanks()[-1:])

    def text_argument(self) -> str:
        return as_text(self.argument())

    def word(self) -> str:
        """The characters up to the next token of another kind."""
        word = ""
        while self.peek().kind == "char":
            word += next(self).text
        return word

    def optional(self, brackets: str = "[]") -> list[Token] | None:
        opening = self.take(brackets[0])
        return self._until(opening, brackets[1]) if opening else None

    def until(self, command: str) -> list[Token]:
        """The tokens before a command, such as \\endcsname, which is dropped."""
        return list(takewhile(lambda token: token[:2] != ("macro", command), self.rest_of_file()))

    def possible_argument(self, bare: bool) -> list[Token]:
        """What an unknown command may take next, as typed. If `bare`, that may be a macro."""
        *blanks, first = self._through_blanks()
        taken, depth = [first], int(first.kind == "open")
        if first.kind == "macro" and bare and not blanks:
            return taken
        if depth or first.is_char("["):
            for token in self.rest_of_file():
                taken.append(token)
                depth += (token.kind == "open") - (token.kind == "close")
                if not depth and (first.kind == "open" or token.is_char("]")):
                    return blanks + taken
                if depth < 0 or (first.kind != "open" and len(taken) > LONGEST_OPTION):
                    break
        self.push(blanks + taken)
        return []

    def skip_length(self, spelt: re.Pattern[str] = LENGTH) -> bool:
        """Pass over a length that stands with no braces, such as `= -2.5pt plus 1fil`."""
        ahead: list[Token] = []
        while len(ahead) < 60 and (not ahead or ahead[-1].kind in ("char", "space")):
            ahead.append(next(self))
        marks = {"macro": "\\", "char": None, "space": " "}  # one character for each token
        match = spelt.match("".join(marks.get(token.kind, "|") or token.text for token in ahead))
        self.push(ahead[match.end() if match else 0 :])
        return bool(match)

    def _through_blanks(self) -> list[Token]:
        """Any spaces and comments, and the token after them."""
        passed = [next(self)]
        while passed[-1].kind in ("space", "comment"):
            passed.append(next(self))
        return passed

    def _until(self, opening: Token, closing: str) -> list[Token]:
        inner, depth = list[Token](), 0
        for token in self.rest_of_file():
            if not depth and token.text == closing and token.kind in ("char", "close"):
                return inner
            depth += (token.kind == "open") - (token.kind == "close")
            inner.append(token)
        self.unclosed.append(opening)
        return inner
