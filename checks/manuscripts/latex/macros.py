"""The macros that a manuscript defines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from studylock.checks.manuscripts.latex.tokens import (
    COMMAND_KINDS,
    Stream,
    Token,
    as_text,
    tokenise,
)
from studylock.checks.manuscripts.page import Doubt

DEFINING = (
    *("def", "gdef", "edef", "xdef", "let", "newif", "DeclareMathOperator"),
    *("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand", "newrobustcmd"),
    *("NewDocumentCommand", "RenewDocumentCommand", "DeclareDocumentCommand"),
    *("newenvironment", "renewenvironment"),
)


@dataclass(frozen=True)
class Macro:
    body: tuple[Token, ...] = ()
    parameters: tuple[tuple[Token, ...] | None, ...] = ()
    """Each one's default, or None if it must be given."""
    unreadable: str | None = None
    doubt: Doubt | None = None
    """Why it may have another meaning."""
    may_print_more: bool = False
    """That other meaning may hold a number."""

    @property
    def alias(self) -> str:
        """The one command for which it is another name, if there is one."""
        is_alias = len(self.body) == 1 and self.body[0].kind in COMMAND_KINDS
        return self.body[0].text if is_alias else ""

    @property
    def is_switch(self) -> bool:
        return self.alias in ("iftrue", "iffalse")

    def expand(self, call: Token, stream: Stream) -> list[Token]:
        given: list[Sequence[Token]] = []
        for default in self.parameters:
            if default is None:
                given.append(stream.argument())
            else:
                optional = stream.optional()
                given.append(default if optional is None else optional)
        tokens, body, callers = list[Token](), iter(self.body), (*call.callers, call.text)
        for token in body:
            if token.is_char("#"):
                token = next(body, token)
                if token.is_char("123456789"[: len(given)]):
                    tokens += given[int(token.text) - 1]
                    continue
            tokens.append(token._replace(callers=callers))
        return doubted(tokens, self.doubt or call.doubt)


def doubted(tokens: Iterable[Token], doubt: Doubt | None) -> list[Token]:
    return [token._replace(doubt=doubt) for token in tokens] if doubt else list(tokens)


class Macros(dict[str, Macro]):
    def reached_from(self, tokens: Iterable[Token]) -> Iterator[Token]:
        """The tokens, and those of every macro that they may come to call."""
        waiting, seen = list(tokens), set[str]()
        for token in waiting:  # grows as it goes
            yield token
            if token.kind == "macro" and token.text in self and token.text not in seen:
                seen.add(token.text)
                waiting += self[token.text].body

    def have_digits(self, tokens: Iterable[Token]) -> bool:
        previous = ""
        for token in self.reached_from(tokens):
            if token.is_char("0123456789") and previous != "#":
                return True
            previous = token.text
        return False

    def spelt(self, tokens: Iterable[Token], within: tuple[str, ...] = ()) -> str | None:
        """The characters that some tokens expand to. None unless that is certain."""
        parts: list[str | None] = []
        for token in tokens:
            macro = self.get(token.text) if token.text not in within else None
            if token.doubt:
                return None
            if token.kind in ("char", "space"):
                parts.append(token.text)
            elif token.kind == "macro" and macro and macro == Macro(macro.body):
                parts.append(self.spelt(macro.body, (*within, token.text)))
            elif token.kind not in ("open", "close", "comment") and token.text != "detokenize":
                return None
        return None if None in parts else "".join(filter(None, parts))

    def either(self, new: Macro, old: Macro | None, doubt: Doubt) -> Macro:
        """The meaning after a definition that may not have been made."""
        if old and (as_text(old.body), old.doubt) == (as_text(new.body), new.doubt):
            return old
        if not (old and self.have_digits([*old.body, *new.body])):
            return replace(new, doubt=doubt, may_print_more=bool(old and old.may_print_more))
        if new != Macro(new.body) or old != Macro(old.body):
            return replace(new, doubt=doubt, may_print_more=True)
        opening, middle, closing = (
            Token("builtin", name, doubt.origin, doubt=doubt) for name in ("iftrue", "else", "fi")
        )
        return Macro((opening, *new.body, middle, *old.body, closing))


def definitions(command: Token, stream: Stream, known: Macros) -> dict[str, Macro]:
    """What one of the DEFINING commands defines."""
    stream.take("*")
    name = stream.text_argument().removeprefix("\\")
    if command.text == "let":
        stream.take("=")
        return {name: _copy(stream.argument(), known)}
    if command.text == "newif":
        return _switch(command, name)
    if command.text.endswith("def"):
        return {name: _primitive(command, stream, known)}
    if command.text.endswith("DocumentCommand"):
        return {name: _document_command(command, stream)}
    count, default = as_text(stream.optional() or []), stream.optional()
    arity = int(count) if re.fullmatch("[1-9]", count) else 0
    parameters: list[tuple[Token, ...] | None] = [None] * arity
    if parameters and default is not None:
        parameters[0] = tuple(default)
    defined = {name: Macro(tuple(stream.argument()), tuple(parameters))}
    if command.text.endswith("environment"):
        defined[f"end{name}"] = Macro(tuple(stream.argument()))
    return defined


def _copy(tokens: list[Token], known: Macros) -> Macro:
    if len(tokens) == 1 and tokens[0].kind == "macro":
        return known.get(tokens[0].text, Macro((tokens[0].derive("builtin", tokens[0].text),)))
    return Macro(tuple(tokens))


def _switch(command: Token, name: str) -> dict[str, Macro]:
    def calling(*macros: str) -> Macro:
        return Macro(tuple(command.derive("macro", macro) for macro in macros))

    setters = {name[2:] + value: calling("let", name, f"if{value}") for value in ("true", "false")}
    return setters | {name: calling("iffalse")}


def _primitive(command: Token, stream: Stream, known: Macros) -> Macro:
    pattern = []
    while stream.peek().kind not in ("open", "end"):
        pattern.append(next(stream))
    body = stream.argument()
    if not re.fullmatch(r"(#[1-9])*", as_text(pattern)):
        return Macro(tuple(body), unreadable="has delimited parameters")
    if command.text in ("edef", "xdef"):  # it keeps what its macros mean now
        expanded: list[Token] = []
        for token in body:
            macro = known.get(token.text) if token.kind == "macro" else None
            calls = (inner.text for inner in macro.body if inner.kind == "macro") if macro else ()
            if macro and (macro.parameters or macro.unreadable or any(map(known.get, calls))):
                return Macro(tuple(body), unreadable="is expanded where it is defined")
            expanded += doubted(macro.body, macro.doubt) if macro else [token]
        body = expanded
    return Macro(tuple(body), (None,) * as_text(pattern).count("#"))


def _document_command(command: Token, stream: Stream) -> Macro:
    letters, body = stream.text_argument(), tuple(stream.argument())
    if not re.fullmatch(r"(?:\s|\+?m|O\{[^{}]*\})*", letters):
        return Macro(body, unreadable="has parameters other than m and O")
    parameters = (
        None if match[0] == "m" else tuple(tokenise(match[1], command.origin))
        for match in re.finditer(r"m|O\{([^{}]*)\}", letters)
    )
    return Macro(body, tuple(parameters))
