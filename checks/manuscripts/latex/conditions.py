"""TeX's conditionals. Where a condition is unknown, every branch is read, and in doubt."""

import operator
import re

from studylock.checks.manuscripts.latex.engine import Engine
from studylock.checks.manuscripts.latex.macros import Macro
from studylock.checks.manuscripts.latex.tokens import COMMAND_KINDS, Token, as_text
from studylock.checks.manuscripts.page import Doubt

# Tests of ifthen and etoolbox, whose branches are arguments; and the sign \iff.
NO_CONDITIONALS = re.compile(
    r"if(?:f|thenelse|toggle|bool\w*|blank|undef|str\w+|inlist\w*|(?:num|dim)(?:comp|equal|greater"
    r"|less|odd)|def(?!ined)\w*|cs(?!name)\w+)"
)
RELATIONS = {"=": operator.eq, "<": operator.lt, ">": operator.gt}
UNKNOWN = "has a condition that cannot be worked out"


def is_conditional(name: str) -> bool:
    return name.startswith("if") and not NO_CONDITIONALS.fullmatch(name)


class Conditions:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._stream, self._macros = engine, engine.stream, engine.macros
        self.open: list[Doubt | None] = []
        """For each open conditional, the doubt on its branch."""

    def begin(self, token: Token, is_followed: bool = True) -> None:
        holds = self._test(token)
        if holds is None or token.doubt or not is_followed:
            name = f"\\{token.callers[-1]}" if token.callers else as_text([token])
            name = as_text([token]) if not is_conditional(name[1:]) else name
            cause = token.doubt or Doubt(name, UNKNOWN, token.origin, "branch")
            self._enter(Doubt(cause.markup, cause.why, cause.origin, "branch"))
        elif holds or self._skip_branch(token) == "else":
            self.open.append(None)

    def end_branch(self, token: Token) -> None:
        if not self.open:  # some unknown command began it
            if token.text != "fi":
                self._enter(Doubt(as_text([token]), UNKNOWN, token.origin, "branch"))
            return
        doubt = self.leave()
        if doubt and token.text != "fi":
            if self._engine.page.last.isalnum():
                self._engine.space(token.origin)
            self._enter(Doubt(doubt.markup, doubt.why, doubt.origin, "branch"))
        elif token.text == "else":
            self._skip_branch(token)

    def leave(self) -> Doubt | None:
        doubt = self.open.pop()
        self._engine.standing = tuple(one for one in self._engine.standing if one is not doubt)
        return doubt

    def _enter(self, doubt: Doubt) -> None:
        self.open.append(doubt)
        self._engine.standing += (doubt,)

    def _test(self, token: Token) -> bool | None:
        """Take the condition's own tokens. None if it cannot be told whether it holds."""
        match token.text:
            case "iftrue" | "iffalse":
                return token.text == "iftrue"
            case "ifmmode":
                return bool(self._engine.groups[-1].maths)
            case "ifdefined":  # a name that we lack may come from the command line
                macro = self._macros.get(self._stream.text_argument()[1:])
                return True if macro and not macro.doubt else None
            case "if":
                first, second = self._character(), self._character()
                return first == second if first and second else None
            case "ifnum":
                left = self._integer()
                relation = self._stream.take("=<>")
                right = self._integer()
                if relation and left is not None and right is not None:
                    return bool(RELATIONS[relation.text](left, right))
            case "ifodd" | "ifcase":
                number = self._integer()
                if token.text == "ifodd" and number is not None:
                    return number % 2 == 1
            case "ifdim":
                self._stream.skip_length()
                self._stream.take("=<>")
                self._stream.skip_length()
            case "ifx":
                self._stream.argument(), self._stream.argument()
            case "ifcsname":
                self._stream.until("endcsname")
        return None

    def _character(self) -> str | None:
        """The next token, with macros expanded as \\if does."""
        while self._stream.peek().kind in ("char", "space", "comment", "macro"):
            token = next(self._stream)
            macro = self._macros.get(token.text)
            if token.kind in ("char", "space"):
                return None if token.doubt else token.text
            if token.kind == "macro" and macro and macro == Macro(macro.body):
                self._engine.expand(token)
            elif token.kind == "macro":
                return "par" if token.text == "par" else None
        return None

    def _integer(self) -> int | None:
        self._stream.skip_blanks()
        typed = []
        while self._stream.peek().is_char("-0123456789"):
            typed.append(next(self._stream))
        if not typed and self._stream.peek().kind == "macro":
            typed.append(next(self._stream))
            if typed[0].text == "value":
                self._stream.argument()
        ahead = self._stream.peek()
        if ahead.kind == "space":
            next(self._stream)
        elif ahead.text.isdigit() or (ahead.kind == "macro" and ahead.text in self._macros):
            return None  # TeX reads on for more digits
        digits = self._macros.spelt(typed) or ""
        return int(digits) if re.fullmatch(r"-?[0-9]{1,9}", digits) else None

    def _skip_branch(self, opening: Token) -> str:
        depth, previous = 0, ""
        for token in self._stream.rest_of_file():
            if token.kind not in COMMAND_KINDS:
                continue
            macro = self._macros.get(token.text) if token.kind == "macro" else None
            meaning = macro.alias if macro else token.text
            if not depth and meaning in ("else", "fi"):
                return meaning
            is_new = previous == "newif" and not macro
            depth += (is_conditional(meaning) and not is_new) - (meaning == "fi")
            previous = token.text
        self._stream.unclosed.append(opening)
        return "fi"
