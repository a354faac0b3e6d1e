"""The macros that a manuscript defines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from studylock.checks.manuscripts.latex.tokens import Stream, Token, as_text, tokenise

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
        given: list[Sequence[Token]] = []
        for default in self.parameters:
            if default is None:
                given.append(stream.argument())
            else:
                optional = stream.optional()
                given.append(default if optional is None else optional)
        tokens, body = list[Token](), iter(self.body)
        for token in body:
            if token.is_char("#"):
                token = next(body, token)
                if token.is_char("123456789"[: len(given)]):
                    tokens += given[int(token.text) - 1]
                    continue
            tokens.append(token._replace(depth=call.depth + 1))
        return tokens


def definitions(command: Token, stream: Stream, known: dict[str, Macro]) -> dict[str, Macro]:
    """What one of the DEFINING commands defines."""
    stream.take("*")
    name = stream.text_argument().removeprefix("\\")
    if name == "csname":  # as in \expandafter\def\csname best\endcsname
        name = stream.word()
        stream.argument()
    if command.text == "let":
        stream.take("=")
        body = tuple(stream.argument())
        return {name: known.get(as_text(body).removeprefix("\\"), Macro(body))}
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
    return {} if command.text == "providecommand" and name in known else defined


def _switch(command: Token, name: str) -> dict[str, Macro]:
    def calling(*macros: str) -> Macro:
        return Macro(tuple(command.derive("macro", macro) for macro in macros))

    setters = {name[2:] + value: calling("let", name, f"if{value}") for value in ("true", "false")}
    return setters | {name: calling("iffalse")}


def _primitive(command: Token, stream: Stream, known: dict[str, Macro]) -> Macro:
    pattern = []
    while stream.peek().kind not in ("open", "end"):
        pattern.append(next(stream))
    body = stream.argument()
    if not re.fullmatch(r"(#[1-9])*", as_text(pattern)):
        return Macro(unreadable="has delimited parameters")
    if command.text in ("edef", "xdef"):  # it keeps what its macros mean now
        expanded: list[Token] = []
        for token in body:
            macro = known.get(token.text) if token.kind == "macro" else None
            calls = (inner.text for inner in macro.body if inner.kind == "macro") if macro else ()
            if macro and (macro.parameters or any(name in known for name in calls)):
                return Macro(unreadable="is expanded where it is defined")
            expanded += macro.body if macro else [token]
        body = expanded
    return Macro(tuple(body), (None,) * as_text(pattern).count("#"))


def _document_command(command: Token, stream: Stream) -> Macro:
    letters, body = stream.text_argument(), tuple(stream.argument())
    if not re.fullmatch(r"(?:\s|\+?m|O\{[^{}]*\})*", letters):
        return Macro(unreadable="has parameters other than m and O")
    parameters = (
        None if match[0] == "m" else tuple(tokenise(match[1], command.origin))
        for match in re.finditer(r"m|O\{([^{}]*)\}", letters)
    )
    return Macro(body, tuple(parameters))
