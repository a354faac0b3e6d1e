"""The macros that a manuscript defines."""

import re
from dataclasses import dataclass

from studylock.checks.manuscripts.latex.tokens import Stream, Token, tokenise, typed

DEFINING = (
    *("def", "gdef", "edef", "xdef", "let", "newif", "DeclareMathOperator"),
    *("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand", "newrobustcmd"),
    *("NewDocumentCommand", "RenewDocumentCommand", "DeclareDocumentCommand"),
    *("newenvironment", "renewenvironment"),
)
# Each changes the macro or the switch that its first argument names.
PATCHING = (
    *("csdef", "csgdef", "csedef", "csxdef", "cslet", "csletcs", "undef", "patchcmd", "setbool"),
    *("preto", "appto", "gpreto", "gappto", "pretocmd", "apptocmd"),
    *("setboolean", "booltrue", "boolfalse"),
)


@dataclass(frozen=True)
class Macro:
    body: tuple[Token, ...] = ()
    parameters: tuple[tuple[Token, ...] | None, ...] = ()
    """Each one's default, or None if it must be given."""
    unreadable: str | None = None

    def expand(self, call: Token, stream: Stream) -> list[Token]:
        given = [
            stream.argument() if default is None else _or(stream.optional(), default)
            for default in self.parameters
        ]
        tokens, body = list[Token](), iter(self.body)
        for token in body:
            if token.is_char("#"):
                token = next(body, token)
                if token.is_char("123456789"[: len(given)]):
                    tokens += given[int(token.text) - 1]
                    continue
            tokens.append(token._replace(depth=call.depth + 1))
        return tokens


def _or(given: list[Token] | None, default: tuple[Token, ...]) -> list[Token]:
    return list(default) if given is None else given


def definitions(command: Token, stream: Stream, known: dict[str, Macro]) -> dict[str, Macro]:
    """What one of the DEFINING commands defines."""
    stream.take("*")
    name = typed(stream.argument()).removeprefix("\\")
    if name == "csname":  # as in \expandafter\def\csname best\endcsname
        name = ""
        while stream.peek().kind == "char":
            name += next(stream).text
        stream.argument()
    if command.text == "let":
        stream.take("=")
        body = tuple(stream.argument())
        return {name: known.get(typed(body).removeprefix("\\"), Macro(body))}
    if command.text == "newif":
        return _switch(command, name)
    if command.text.endswith("def"):
        return {name: _primitive(command, stream, known)}
    if command.text.endswith("DocumentCommand"):
        return {name: _document_command(command, stream)}
    count, default = typed(stream.optional() or []), stream.optional()
    parameters: list[tuple[Token, ...] | None] = [None] * int(
        count if count in "123456789" and len(count) == 1 else 0
    )
    if parameters and default is not None:
        parameters[0] = tuple(default)
    defined = {name: Macro(tuple(stream.argument()), tuple(parameters))}
    if command.text.endswith("environment"):
        defined[f"end{name}"] = Macro(tuple(stream.argument()))
    return {} if command.text == "providecommand" and name in known else defined


def _switch(at: Token, name: str) -> dict[str, Macro]:
    def calling(*names: str) -> Macro:
        return Macro(tuple(at.says("macro", each) for each in names))

    setters = {name[2:] + value: calling("let", name, f"if{value}") for value in ("true", "false")}
    return setters | {name: calling("iffalse")}


def _primitive(command: Token, stream: Stream, known: dict[str, Macro]) -> Macro:
    pattern = []
    while stream.peek().kind not in ("open", "end"):
        pattern.append(next(stream))
    body = stream.argument()
    if not re.fullmatch(r"(#[1-9])*", typed(pattern)):
        return Macro(unreadable="has delimited parameters")
    if command.text in ("edef", "xdef"):  # it keeps what its macros mean now
        inner = [known.get(token.text) if token.kind == "macro" else None for token in body]
        if any(
            m and (m.parameters or any(t.text in known for t in m.body if t.kind == "macro"))
            for m in inner
        ):
            return Macro(unreadable="is expanded where it is defined")
        body = [t for token, m in zip(body, inner, strict=True) for t in (m.body if m else [token])]
    return Macro(tuple(body), (None,) * typed(pattern).count("#"))


def _document_command(command: Token, stream: Stream) -> Macro:
    letters, body = typed(stream.argument()), tuple(stream.argument())
    if not re.fullmatch(r"(?:\s|\+?m|O\{[^{}]*\})*", letters):
        return Macro(unreadable="has parameters other than m and O")
    parameters = (
        None if found[0] == "m" else tuple(tokenise(found[1], command.origin))
        for found in re.finditer(r"m|O\{([^{}]*)\}", letters)
    )
    return Macro(body, tuple(parameters))
