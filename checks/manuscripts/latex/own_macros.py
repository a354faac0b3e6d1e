"""Which of a document's definitions count, and which of its macros are run."""

from collections.abc import Callable

from studylock.checks.manuscripts.latex import vocabulary
from studylock.checks.manuscripts.latex.conditions import is_conditional
from studylock.checks.manuscripts.latex.engine import Engine
from studylock.checks.manuscripts.latex.including import STYLES, Files
from studylock.checks.manuscripts.latex.macros import DEFINING, Macro
from studylock.checks.manuscripts.latex.tokens import Token
from studylock.checks.manuscripts.page import UNDEFINED

VALUES = ("claim", "studyvalue")
"""The commands that print a value which the audit exported."""
EXPORTED = r"\csname claim@\detokenize"


class OwnMacros:
    def __init__(self, engine: Engine, files: Files, is_command: Callable[[str], bool]) -> None:
        self._engine, self._macros, self._files = engine, engine.macros, files
        self._is_command, self.is_global = is_command, False

    def call(self, token: Token) -> None:
        macro = self._macros[token.text]
        if self._files.in_style and (macro.is_switch or token.text.endswith(("true", "false"))):
            return self._engine.expand(token)
        if self._files.in_style or self.is_opaque(macro):
            if not self._files.in_style:
                self._engine.cannot_read(token, UNDEFINED)
            self._doubt_what_it_sets(token, macro)
            return self._engine.pass_unknown(token, UNDEFINED)
        # TeX drops a space after a macro. Without it, a number would look like part of a name.
        ends_in_letter = (
            macro.body and macro.body[-1].kind == "char" and macro.body[-1].text.isalpha()
        )
        if ends_in_letter and self._engine.stream.peek().text.isdigit():
            self._engine.stream.push([token.derive("space", " ")])
        self._engine.expand(token)

    def _is_known(self, name: str) -> bool:
        is_listed = self._is_command(name) or name in vocabulary.symbols()
        return is_listed or vocabulary.signature(name) is not None or is_conditional(name)

    def is_opaque(self, macro: Macro) -> bool:
        """Whether a style made it of LaTeX's internals. It is then as unknown as with no style."""
        if not macro.body or macro.body[0].origin.file.path.suffix not in STYLES:
            return False
        if macro.unreadable or (macro.doubt and macro.body[0].origin.file.path.suffix == ".cls"):
            return True
        return any(
            token.kind == "macro"
            and not (token.text in self._macros or self._is_known(token.text))
            and ("@" in token.text or token.origin.file.path.suffix == ".cls")
            for token in self._macros.reached_from(macro.body)
        )

    def _doubt_what_it_sets(self, call: Token, macro: Macro) -> None:
        """For a macro that is not run: those that it defines, or hands to an unknown command."""
        changed, previous = [], ""
        for token in self._macros.reached_from(macro.body):
            if token.kind == "macro":
                is_unknown = not (previous in self._macros or self._is_known(previous))
                if token.text in self._macros and (
                    previous in DEFINING or (previous and is_unknown)
                ):
                    changed.append(token.text)
                previous = token.text
            elif token.kind != "open":
                previous = ""
        self._engine.doubt_macros(changed, call)

    def define(self, command: Token) -> None:
        """A document may give a usual command another meaning. A style only restyles it."""

        def is_fixed(name: str) -> bool:
            provides = command.text == "providecommand"
            if provides and name in self._macros:
                return not self.is_opaque(self._macros[name])
            usual = self._is_known(name) and not is_conditional(name)
            usual |= vocabulary.is_environment(name) or vocabulary.is_environment(
                name.removeprefix("end")
            )
            is_exported = name in VALUES and EXPORTED in command.origin.file.text
            return is_exported or (usual and (self._files.in_style or provides))

        self._engine.define(command, is_fixed, self.is_global)
        self.is_global = False

    def theorem(self, token: Token) -> None:
        self._engine.stream.take("*")
        name = self._engine.stream.text_argument()
        self._engine.apply("omo" if token.text == "newtheorem" else "omomm", token)
        if name not in VALUES:
            title = (
                token.derive("char", "#"),
                token.derive("char", "1"),
                token.derive("space", " "),
            )
            self._macros[name] = Macro(title, ((),))
